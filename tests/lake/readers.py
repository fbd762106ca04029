"""Three readers of Hudi tables behind one interface. It needs no pytest.

    rows = reader.read(folder, Query(as_of="20240517093000"))
    rows = reader.read(bucket.url + "/sales", env=bucket.direct_env)
    assert ordered(rows) == ordered(expected)

A row is a dict, and every reader gives the same values: None, bool, int, float, str, bytes,
Decimal, date, datetime in UTC, list, and dict for a struct or a map.
"""

import base64
import json
import os
import pickle
import select
import shutil
import struct
import subprocess
import tempfile
from dataclasses import dataclass
from datetime import UTC, date, datetime
from decimal import Decimal
from pathlib import Path

from brokers import ROOT
from nodes import clean_environment
from waiting import PATIENCE_S

BUNDLES = ("1.1.1", "0.15.0")
META_COLUMNS = (
    "_hoodie_commit_time",
    "_hoodie_commit_seqno",
    "_hoodie_record_key",
    "_hoodie_partition_path",
    "_hoodie_file_name",
)


@dataclass(frozen=True)
class Query:
    """Times are instants. `since` is exclusive, and the other two are inclusive."""

    kind: str = "snapshot"  # Or "read_optimized", or "incremental".
    as_of: str | None = None
    since: str | None = None
    until: str | None = None
    meta: bool = False

    def __post_init__(self):
        assert self.kind in ("snapshot", "read_optimized", "incremental"), self.kind
        ranged = self.since or self.until
        assert not (self.as_of if self.kind == "incremental" else ranged), self


SNAPSHOT = Query()
READ_OPTIMIZED = Query("read_optimized")


class Refused(Exception):
    """The reader answered with an error."""


def ordered(rows):
    """The rows in an order that depends only on their values."""
    return sorted(rows, key=_sort_key)


def _sort_key(value):
    if isinstance(value, dict):
        return str([(name, _sort_key(value[name])) for name in sorted(value)])
    if isinstance(value, list):
        return str([_sort_key(item) for item in value])
    if isinstance(value, datetime):
        value = value.astimezone(UTC)
    if isinstance(value, int | float | Decimal):
        return repr(float(value) + 0.0) + (str(int(value)) if abs(value) < 1e300 else "")
    return str(value)


class Reader:
    """`table` is a folder, or an s3:// URL with the AWS variables in `env`."""

    name: str
    table_versions = (6, 8, 9)

    def read(self, table, query=SNAPSHOT, env=None):
        return self.read_each(table, [query], env)[0]

    def read_each(self, table, queries, env=None):
        """The rows of each query. For Spark, this copies the table only once."""
        answers = self._answer(str(table), queries, env or {})
        return [
            rows if query.meta else [_without_meta(row) for row in rows]
            for query, rows in zip(queries, answers, strict=True)
        ]

    def _answer(self, table, queries, env):
        raise NotImplementedError

    def close(self):
        """Ends the reader's processes, if it has any."""

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.close()


def _without_meta(row):
    return {name: value for name, value in row.items() if name not in META_COLUMNS}


class Leat(Reader):
    name = "leat"

    def __init__(self, bin_dir):
        self.program = Path(bin_dir) / "leat"

    def run(self, *words, env=None):
        """Runs `leat lake WORDS`. The output keeps its line ends."""
        done = subprocess.run(
            [self.program, "lake", *map(str, words)],
            env=clean_environment() | {"AWS_EC2_METADATA_DISABLED": "true"} | (env or {}),
            capture_output=True,
            timeout=PATIENCE_S,
        )
        done.stdout, done.stderr = done.stdout.decode(), done.stderr.decode()
        assert done.returncode in (0, 1, 2) and "Sanitizer" not in done.stderr, done.stderr
        assert "runtime error:" not in done.stderr, done.stderr
        return done

    def _output(self, words, env):
        done = self.run(*words, env=env)
        if done.returncode:
            raise Refused(done.stderr)
        return done.stdout

    def show(self, table, env=None):
        """What `leat lake show --json` prints."""
        return json.loads(self._output(["show", table, "--json"], env))

    def commits(self, table, env=None):
        """The instants of the completed commits, oldest first."""
        return [
            each["instant"]
            for each in self.show(table, env)["timeline"]
            if each["state"] == "completed" and each["action"].endswith("commit")
        ]

    def _answer(self, table, queries, env):
        texts = [self._output(["read", table, *self._flags(query)], env) for query in queries]
        # Asked last, so that it has every column even if a writer is adding some.
        schema = self.show(table, env)["schema"] if any(texts) else None
        return [
            [
                _from_json(json.loads(line, parse_float=Decimal), schema)
                for line in text.split("\n")[:-1]
            ]
            for text in texts
        ]

    @staticmethod
    def _flags(query):
        flags = ["--meta"] * query.meta + ["--read-optimized"] * (query.kind == "read_optimized")
        for name in ("as_of", "since", "until"):
            if value := getattr(query, name):
                flags += ["--" + name.replace("_", "-"), value]
        return flags


def _from_json(value, avro):
    if value is None:
        return None
    if isinstance(avro, list):
        return _from_json(value, avro[1])
    if isinstance(avro, str):
        avro = {"type": avro}
    match avro.get("logicalType", avro["type"]):
        case "record":
            types = {field["name"]: field["type"] for field in avro["fields"]}
            return {key: _from_json(item, types.get(key, "string")) for key, item in value.items()}
        case "array":
            return [_from_json(item, avro["items"]) for item in value]
        case "map":
            return {key: _from_json(item, avro["values"]) for key, item in value.items()}
        case "decimal":
            return Decimal(value)
        case "date":
            return date.fromisoformat(value)
        case "timestamp-micros":
            return datetime.fromisoformat(value)
        case "bytes":
            return base64.b64decode(value)
        case "float":
            return struct.unpack("f", struct.pack("f", float(value)))[0]
        case "double":
            return float(value)
    return value


def _endpoint(env):
    return env.get("AWS_ENDPOINT_URL_S3") or env["AWS_ENDPOINT_URL"]


def rust_options(env):
    """How hudi-rs and delta-rs are told to reach a bucket."""
    names = ("AWS_REGION", "AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY")
    options = {name.lower(): env[name] for name in names}
    return options | {"aws_endpoint": _endpoint(env), "aws_allow_http": "true"}


class HudiRs(Reader):
    name = "hudi-rs"

    def _answer(self, table, queries, env):
        import hudi

        options = rust_options(env) if table.startswith("s3://") else {}
        try:
            opened = hudi.HudiTable(table, options)
            answers = [opened.read(self._options(hudi, query)) for query in queries]
        except Exception as error:
            raise Refused(str(error)) from error
        return [[row for batch in batches for row in _from_arrow(batch)] for batches in answers]

    @staticmethod
    def _options(hudi, query):
        options = hudi.HudiReadOptions()
        if query.kind == "read_optimized":
            options = options.with_hudi_option("hoodie.read.use.read_optimized.mode", "true")
        if query.as_of:
            options = options.with_as_of_timestamp(query.as_of)
        if query.kind == "incremental":
            options = options.with_query_type(hudi.HudiQueryType.Incremental)
            options = options.with_start_timestamp(query.since or "19700101000000000")
        return options.with_end_timestamp(query.until) if query.until else options


def _from_arrow(batch):
    return [_in_utc(row) for row in batch.to_pylist(maps_as_pydicts="strict")]


def _in_utc(value):
    if isinstance(value, dict):
        return {name: _in_utc(item) for name, item in value.items()}
    if isinstance(value, list):
        return [_in_utc(item) for item in value]
    if isinstance(value, datetime):
        return value.astimezone(UTC) if value.tzinfo else value.replace(tzinfo=UTC)
    return value


def _installed(function, *arguments):
    words = ["bash", "-c", 'source "$0" && "$@"', ROOT / "scripts/lib/common.sh", function]
    done = subprocess.run([*words, *arguments], check=True, stdout=subprocess.PIPE, text=True)
    return done.stdout.strip()


def copy_table(table, copy, env=None):
    """Copies a table to a folder, newest name first, so that the files' times mislead."""
    if str(table).startswith("s3://"):
        import pyarrow.fs

        source = pyarrow.fs.S3FileSystem(
            access_key=env["AWS_ACCESS_KEY_ID"],
            secret_key=env["AWS_SECRET_ACCESS_KEY"],
            region=env["AWS_REGION"],
            endpoint_override=_endpoint(env),
        )
        root = str(table).removeprefix("s3://").rstrip("/")
        found = source.get_file_info(pyarrow.fs.FileSelector(root, recursive=True))
        paths = [each.path for each in found if each.is_file]

        def open_file(path):
            return source.open_input_stream(path, compression=None)
    else:
        root = str(Path(str(table).removeprefix("file://")))
        paths = [str(path) for path in Path(root).rglob("*") if path.is_file()]

        def open_file(path):
            return open(path, "rb")

    for path in sorted(paths, reverse=True):
        target = Path(copy) / path.removeprefix(root + "/")
        target.parent.mkdir(parents=True, exist_ok=True)
        with open_file(path) as original, target.open("wb") as duplicate:
            shutil.copyfileobj(original, duplicate)


class Spark(Reader):
    """One JVM, which starts at the first request. Its log and its copies go in `folder`."""

    def __init__(self, bundle, folder):
        self.name = f"spark-{bundle}"
        self.bundle = bundle
        self.folder = Path(folder)
        self.table_versions = (6,) if bundle.startswith("0.") else (6, 8, 9)
        self.process = None
        self.wrote_local_time = False

    def _start(self):
        python = _installed("ensure_spark")
        env = {
            "PATH": os.defpath,
            "HOME": str(self.folder),
            "JAVA_HOME": _installed("ensure_java_17"),
            "LC_ALL": "C.UTF-8",
            "TZ": "Asia/Kolkata",  # It has no summer time, so each local time is one moment.
            "SPARK_LOCAL_IP": "127.0.0.1",
            "SPARK_LOCAL_HOSTNAME": "localhost",
            "PYSPARK_PYTHON": python,
            "AWS_EC2_METADATA_DISABLED": "true",
        }
        jar = _installed("ensure_hudi_bundle", self.bundle)
        self.folder.mkdir(parents=True, exist_ok=True)
        with (self.folder / "spark.log").open("ab") as log:
            self.process = subprocess.Popen(
                [python, Path(__file__).with_name("spark_server.py"), jar],
                cwd=self.folder,
                env=env,
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=log,
            )

    def _ask(self, action, **arguments):
        if not self.process:
            self._start()
        pickle.dump((action, arguments), self.process.stdin)
        self.process.stdin.flush()
        if not select.select([self.process.stdout], [], [], 3 * PATIENCE_S)[0]:
            self.process.kill()
        try:
            error, answer = pickle.load(self.process.stdout)
        except EOFError:
            self.close()
            log = (self.folder / "spark.log").read_text(errors="replace")
            raise RuntimeError("Spark has ended, or gave no answer:\n" + log[-5000:]) from None
        if error:
            raise Refused(error)
        return answer

    def _answer(self, table, queries, env):
        self.folder.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(prefix="copy-", dir=self.folder) as copy:
            copy_table(table, copy, env)
            return [self._ask("read", path=copy, options=self._options(each)) for each in queries]

    @staticmethod
    def _options(query):
        options = {"hoodie.datasource.query.type": query.kind}
        if query.as_of:
            options["as.of.instant"] = query.as_of
        if query.kind == "incremental":
            options["hoodie.datasource.read.begin.instanttime"] = query.since or "19700101000000000"
        if query.until:
            options["hoodie.datasource.read.end.instanttime"] = query.until
        return options

    def sql(self, statement):
        return self._ask("sql", statement=statement)

    def upsert(self, folder, rows, buckets=None, options=None):
        """Writes into the table itself, which no other writer may have open. `buckets` is its
        number of buckets, if it has them. `options` are Hudi's, and override the others."""
        settings = {}
        if buckets:
            settings["hoodie.index.type"] = "BUCKET"
            settings["hoodie.bucket.index.num.buckets"] = str(buckets)
        if not self.bundle.startswith("0."):
            settings["hoodie.write.table.version"] = "6"
            settings["hoodie.write.auto.upgrade"] = "false"
        # A JVM's instants only grow, so after one in local time it would wait for UTC to pass it.
        in_utc = "timezone=UTC" in (Path(folder) / ".hoodie/hoodie.properties").read_text()
        if in_utc and self.wrote_local_time:
            self.close()
        self.wrote_local_time = not in_utc
        path = str(Path(folder).resolve())
        self._ask("upsert", path=path, rows=list(rows), options=settings | (options or {}))

    def close(self):
        process, self.process = self.process, None
        if not process:
            return
        process.stdin.close()  # The server then stops, and the JVM does when the server has gone.
        try:
            process.wait(PATIENCE_S)
        finally:
            process.kill()
            process.stdout.close()
