"""Tables that a lake sink writes in the test driver, and a model of what they should hold."""

import json
import subprocess
from pathlib import Path

from nodes import clean_environment

COPY_ON_WRITE, MERGE_ON_READ = 1, 2
UPSERT, INSERT, PARTIAL = 0, 1, 2
PUT, DELETE, SOFT_DELETE = 0, 1, 2
DEBEZIUM, ADOPT_FIELDS = 1, 2
SNAPPY = 1
Z_ORDER, HILBERT = 1, 2


def record(name="row", **fields):
    """An Avro record. A type's name that ends with '?' is nullable."""

    def field(name, kind):
        if isinstance(kind, str) and kind.endswith("?"):
            kind = ["null", kind[:-1]]
        return {"name": name, "type": kind} | ({"default": None} if isinstance(kind, list) else {})

    return {"type": "record", "name": name, "fields": [field(*each) for each in fields.items()]}


class SinkError(Exception):
    pass


class Sink:
    """One run of the program `lake_script`, which writes the table `rows` below `root`."""

    def __init__(self, bin_dir, root, schema, settings=None, env=None, **options):
        url = root if isinstance(root, str) else Path(root).as_uri()
        self.table = f"{root}/rows" if isinstance(root, str) else Path(root) / "rows"
        self.dead = []
        options = {"writers": 2, "partitions": 2, "wall_time_ms": 1_700_000_000_000} | options
        words = [
            bin_dir / "lake_script",
            "rows",
            json.dumps(options | {"schema": json.dumps(schema)}),
        ]
        for key, value in ({"lake.url": url} | (settings or {})).items():
            words += ["--set", f"{key}={value}"]
        self.process = subprocess.Popen(
            words,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            env=clean_environment(env),
        )

    def _write(self, **order):
        self.process.stdin.write(json.dumps(order).encode() + b"\n")

    def send(self, *rows, action=PUT, key="all", timestamp_ms=1):
        """Rows with one `key` stay in order."""
        for row in rows:
            value = json.dumps(row, default=str)
            self._write(key=key, value=value, action=action, timestamp_ms=timestamp_ms)

    def erase(self, key):
        self._write(key=key, value=None, timestamp_ms=1)

    def _do(self, verb, wall_time_ms=0):
        self._write(do=verb, wall_time_ms=wall_time_ms)
        self.process.stdin.flush()
        answer = json.loads(self.process.stdout.readline())
        self.dead += answer["dead"]
        if answer["error"]:
            raise SinkError(answer["error"])

    def publish(self, *rows, action=PUT, wall_time_ms=0):
        self.send(*rows, action=action)
        self._do("publish", wall_time_ms)

    def restart(self):
        self._do("restart")

    def close(self):
        self.process.stdin.close()
        self.process.stdout.close()
        assert self.process.wait(60) == 0

    def instants(self):
        names = (path.name.split(".") for path in (self.table / ".hoodie").iterdir())
        return sorted(name[0] for name in names if name[1:] in (["commit"], ["deltacommit"]))

    def commit(self, instant=None):
        (path,) = (self.table / ".hoodie").glob(f"{instant or self.instants()[-1]}.*commit")
        return json.loads(path.read_text())

    def written(self, instant=None):
        """The paths of a commit's files."""
        stats = self.commit(instant)["partitionToWriteStats"]
        return [stat["path"] for partition in stats.values() for stat in partition]

    def files(self):
        """The paths of all base files and logs."""
        paths = (str(path.relative_to(self.table)) for path in self.table.rglob("*_0-0-0*"))
        return sorted(path for path in paths if not path.startswith(".hoodie/"))


class Model:
    """The rules of docs/lake.md, for the key `id` and perhaps the ordering field `seq`."""

    def __init__(self, operation=UPSERT, ordered=True):
        self.operation = operation
        self.ordered = ordered
        self.entries = {}  # By key: the last action that counted, and its row.

    def apply(self, action, row):
        last, old = self.entries.get(row["id"], (None, None))
        loses = self.ordered and old and row["seq"] < old["seq"]
        if action == PUT and self.operation == INSERT and last in (PUT, SOFT_DELETE):
            return
        if action == PUT and self.operation == PARTIAL and last == PUT:
            winner, other = (old, row) if loses else (row, old)
            row = {name: other[name] if value is None else value for name, value in winner.items()}
        elif loses:
            return
        if action == SOFT_DELETE:
            row = row | {"note": None, "amount": None}
        self.entries[row["id"]] = action, row

    def erase(self, key):
        self.entries.pop(key, None)

    def rows(self):
        return [row for action, row in self.entries.values() if action != DELETE]
