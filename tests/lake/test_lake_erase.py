"""`leat lake erase` takes rows out of any table, and the sink then takes their bytes."""

import random
import subprocess
import time
from contextlib import closing

import pyarrow.parquet
import pytest
from mirrors import Delta, Iceberg, visible
from readers import Query, ordered
from tables import ADOPT_FIELDS, COPY_ON_WRITE, DELETE, INSERT, PARTIAL, Sink, record
from traces import traces
from upkeep import Looping, findings, orphans_in, run_json

MARKER = "!marker"  # It is the least value, so statistics have it too.
SCHEMA = record(id="string", seq="long", city="string", who="string?", note="string?")
START_MS = 1_700_000_000_000
HOUR_MS = 3_600_000
DEADLINE_MS = 14 * 24 * HOUR_MS
KEYED = {"key": ["id"], "buckets": 3}
ORDERED = KEYED | {"ordering": "seq"}
KINDS = {
    "append-only": {"partition_by": ["city"]},
    "ordered": ORDERED,
    "partial": ORDERED | {"partition_by": ["city"], "operation": PARTIAL},
    "unordered": KEYED,
    "partitioned": KEYED | {"partition_by": ["city"]},
    "copy-on-write": ORDERED | {"type": COPY_ON_WRITE},
    "insert": KEYED | {"operation": INSERT},
}
EVERY_KIND = [
    pytest.param(kind, marks=[pytest.mark.full] if at > 2 else []) for at, kind in enumerate(KINDS)
]


def row(id, seq=1, city="a", who="ann", note=None):
    return {"id": str(id), "seq": seq, "city": city, "who": who, "note": note}


class Running:
    """A sink whose clock moves on with each round."""

    def __init__(self, bin_dir, root, schema=SCHEMA, settings=None, **options):
        self.sink = Sink(bin_dir, root, schema, settings, **options)
        self.table, self.now_ms = self.sink.table, START_MS

    def round(self, *rows, after_ms=60_000, **options):
        self.now_ms += after_ms
        self.sink.publish(*rows, wall_time_ms=self.now_ms, **options)

    def rest(self, span_ms):
        for _ in range(span_ms // (12 * HOUR_MS)):
            self.round(after_ms=12 * HOUR_MS)

    def erase(self, leat, *words):
        with Looping(self.round, pause_s=0.1):
            return erase(leat, self.table, *words, "--yes")

    def close(self):
        self.sink.close()


def erase(leat, table, column, *words):
    return run_json(leat, "erase", table, "--column", column, "--value", *words)


def reasons(answer):
    return {each["why"] for each in answer["remaining"]}


def rows_in(reader, table):
    return ordered(visible(reader.read(table)))


@pytest.mark.parametrize("kind", EVERY_KIND)
def test_rows_go_at_once_and_bytes_by_the_deadline(bin_dir, leat, hudi_rs, tmp_path, kind):
    with closing(Running(bin_dir, tmp_path / "lake", **KINDS[kind])) as sink:
        table, replica = sink.table, tmp_path / "replica"
        others = [row(id, city="ab"[id % 2], who=[None, "bo"][id % 2]) for id in range(20)]
        sink.round(*others, row("x", who=MARKER), row("y", city="c", who=MARKER))
        sink.round(row("z", city="b", who=MARKER), row("gone", who=MARKER))
        sink.round(row("gone", 2, who="cy"))
        assert leat.run("replicate", table, replica).returncode == 0
        before = rows_in(leat, table)
        expected = [each for each in before if each["who"] != MARKER]

        dry = erase(leat, table, "who", MARKER)
        assert dry["dry_run"] and dry["rows"] == len(before) - len(expected) >= 3
        assert "current" in reasons(dry) and rows_in(leat, table) == before

        done = sink.erase(leat, "who", MARKER)
        assert done["rows"] == dry["rows"] and reasons(done) == {"superseded"}
        for reader in leat, hudi_rs:
            assert rows_in(reader, table) == expected
        for mirror in Iceberg(), Delta():
            assert MARKER not in {each["who"] for each in mirror.read(table)}
        assert traces(table, MARKER) and traces(replica, MARKER)

        sink.sink.restart()
        sink.rest(DEADLINE_MS * 3 // 4)
        assert leat.run("replicate", table, replica, "--grace", "0").returncode == 0
        for copy in table, replica:
            assert traces(copy, MARKER) == []
            assert rows_in(hudi_rs, copy) == expected and findings(leat, copy) == set()
        assert orphans_in(table) == []
        assert erase(leat, table, "who", MARKER)["remaining"] == []

        # Nothing of the erased row is remembered, and its key is not banned.
        fresh = row("x", 0, city="b", who=None, note="new")
        sink.round(fresh)
        assert rows_in(hudi_rs, table) == ordered([*expected, fresh])


@pytest.mark.full
@pytest.mark.parametrize("kind", ["append-only", "ordered"])
def test_spark_reads_what_is_left(bin_dir, leat, spark, tmp_path, kind):
    with closing(Running(bin_dir, tmp_path, **KINDS[kind])) as sink:
        sink.round(row(1), row(2, who=MARKER), row(3, city="c", who=MARKER))
        sink.erase(leat, "who", MARKER)
        assert rows_in(spark, sink.table) == [row(1)]
        sink.rest(DEADLINE_MS // 2)
        assert rows_in(spark, sink.table) == [row(1)]


@pytest.mark.full
@pytest.mark.parametrize("kind", ["ordered", "copy-on-write", "partial"])
def test_the_key_of_a_deleted_row_goes_too(bin_dir, leat, tmp_path, kind):
    with closing(Running(bin_dir, tmp_path, **KINDS[kind])) as sink:
        sink.round(row(MARKER), row(1), row(2))
        sink.round(row(MARKER, 5), row(2, 5), action=DELETE)
        sink.rest(DEADLINE_MS // 2)
        assert sink.erase(leat, "id", MARKER)["rows"] == 0
        sink.rest(DEADLINE_MS * 3 // 4)
        assert traces(sink.table, MARKER) == []
        sink.round(row(MARKER, 2), row(2, 2))
        assert rows_in(leat, sink.table) == ordered([row(1), row(MARKER, 2)])


@pytest.mark.parametrize(
    "kind", ["ordered", "partitioned", pytest.param("partial", marks=pytest.mark.full)]
)
def test_a_request_waits_for_the_sink_and_spares_a_row_that_has_changed(
    bin_dir, leat, tmp_path, kind
):
    with closing(Running(bin_dir, tmp_path, **KINDS[kind])) as sink:
        sink.round(*(row(id, who=MARKER) for id in (1, 2, 3)))
        words = "--column", "who", "--value", MARKER, "--yes", "--timeout", 1
        done = leat.run("erase", sink.table, *words)
        assert done.returncode == 1 and "let it run" in done.stderr
        assert erase(leat, sink.table, "who", MARKER)["requests"] == 1
        changed = [row(2, 2, who="bo"), row(3, 1, who="cy")]
        sink.round(*changed, after_ms=0)
        for _ in range(3):
            sink.round()
        assert rows_in(leat, sink.table) == changed
        assert erase(leat, sink.table, "who", MARKER)["requests"] == 0


@pytest.mark.full
def test_a_remembered_row_is_known_after_its_schema_has_widened(bin_dir, leat, tmp_path):
    narrow = record(id="string", seq="int", city="string", who="string?")
    with closing(
        Running(bin_dir, tmp_path, narrow, **KINDS["partitioned"], flags=ADOPT_FIELDS)
    ) as sink:
        sink.round({"id": "1", "seq": 1, "city": "a", "who": MARKER})
        sink.round(row(2, note="a new column"))
        assert sink.erase(leat, "who", MARKER)["rows"] == 1
        assert rows_in(leat, sink.table) == [row(2, note="a new column")]


@pytest.mark.full
def test_an_imported_row_goes_like_any_other(bin_dir, leat, tmp_path):
    rows = [row(1, note="n"), row(2, who=MARKER, note="n")]
    pyarrow.parquet.write_table(pyarrow.Table.from_pylist(rows), tmp_path / "old.parquet")
    words = "--key", "id", "--buckets", 3, "--partition-by", "city", "--yes"
    assert leat.run("import", tmp_path / "old.parquet", tmp_path / "rows", *words).returncode == 0
    schema = record(id="string", seq="long?", city="string?", who="string?", note="string?")
    now_ms, settings = int(time.time() + 2) * 1000, {"lake.imported": "rows"}
    options = KINDS["partitioned"] | {"wall_time_ms": now_ms}
    with closing(Running(bin_dir, tmp_path, schema, settings, **options)) as sink:
        sink.now_ms = now_ms
        sink.round()
        assert sink.erase(leat, "who", MARKER)["rows"] == 1
        sink.rest(DEADLINE_MS * 3 // 4)
        assert rows_in(leat, sink.table) == rows[:1] and traces(sink.table, MARKER) == []


def test_a_savepoint_keeps_the_bytes_and_is_named(bin_dir, leat, tmp_path):
    with closing(Running(bin_dir, tmp_path)) as sink:
        sink.round(row(1), row(2, who=MARKER))
        instant = run_json(leat, "savepoint", "create", sink.table)["instant"]
        assert reasons(erase(leat, sink.table, "who", MARKER, "--yes")) == {"savepoint"}
        sink.rest(DEADLINE_MS * 3 // 4)
        assert len(leat.read(sink.table, Query(as_of=instant))) == 2
        assert leat.run("savepoint", "delete", sink.table, instant).returncode == 0
        sink.round()
        assert traces(sink.table, MARKER) == []


def test_values_are_written_as_they_are_printed(bin_dir, leat, tmp_path):
    price = {"type": "bytes", "logicalType": "decimal", "precision": 9, "scale": 2}
    day = {"type": "int", "logicalType": "date"}
    schema = record(n="long", price=price, day=day, text="string", real="double")
    rows = [
        {"n": n, "price": f"{n}.50", "day": f"2024-01-0{n}", "text": text, "real": 0.5}
        for n, text in enumerate(["a", "b", "c", "d", 'é"\n', "", "1"], 1)
    ]
    with closing(Running(bin_dir, tmp_path, schema)) as sink:
        sink.round(*rows)
    assert erase(leat, sink.table, "n", "01", "--value", "+2", "--yes")["rows"] == 2
    for column, value in ("price", "3.50"), ("day", "2024-01-04"), ("text", 'é"\n'), ("text", ""):
        assert erase(leat, sink.table, column, value, "--yes")["rows"] == 1
    assert [each["n"] for each in leat.read(sink.table)] == [7]

    for words, message in [
        (["--column", "nope", "--value", "1"], "has no column 'nope'"),
        (["--column", "n", "--value", "seven"], "give a whole number"),
        (["--column", "real", "--value", "0.5"], "no float, double"),
        (["--column", "text", *["--value", "x" * 1000] * 140], "several runs"),
        (["--column", "n"], "expected a column and a value"),
    ]:
        done = leat.run("erase", sink.table, *words, "--yes")
        assert done.returncode == 2 and message in done.stderr


def test_another_spelling_finds_the_row_or_is_refused(bin_dir, leat, tmp_path):
    price = {"type": "bytes", "logicalType": "decimal", "precision": 9, "scale": 2}
    day = {"type": "int", "logicalType": "date"}
    seen = {"type": "long", "logicalType": "timestamp-micros"}
    schema = record(price=price, day=day, seen=seen, vip="boolean?", token="bytes")
    values = ["3.50", "2024-01-04", "2024-01-04T10:00:00Z", True, "YW5uYQ=="]
    columns = ["price", "day", "seen", "vip", "token"]
    with closing(Running(bin_dir, tmp_path, schema)) as sink:
        sink.round(dict(zip(columns, values, strict=True)))
    spellings = ["3.5", "2024-01-04", "2024-01-04T11:00:00+01:00", "true", "YW5uYQ"]
    for column, value in zip(columns, spellings, strict=True):
        assert erase(leat, sink.table, column, value)["rows"] == 1
    for column, value in zip(columns, ["3.505", "4/1/2024", "noon", "True", "ann@"], strict=True):
        done = leat.run("erase", sink.table, "--column", column, "--value", value)
        assert done.returncode == 2 and f"cannot be '{value}'" in done.stderr


@pytest.mark.full
def test_replicas_and_other_writers_tables_are_refused(bin_dir, leat, sample, tmp_path):
    with closing(Running(bin_dir, tmp_path / "lake")) as sink:
        sink.round(row(1))
    assert leat.run("replicate", sink.table, tmp_path / "replica").returncode == 0
    for table, message in [
        (tmp_path / "replica", "change the original"),
        (sample("v6_mor_avro_update"), "not leat's to change"),
    ]:
        done = leat.run("erase", table, "--column", "id", "--value", "1", "--yes")
        assert done.returncode and message in done.stderr


@pytest.mark.full
def test_more_keys_than_one_request_holds(bin_dir, leat, tmp_path):
    with closing(Running(bin_dir, tmp_path, **KINDS["partial"])) as sink:
        sink.round(row(1), *(row(f"{id:0200}", who=MARKER) for id in range(3000)))
        assert sink.erase(leat, "who", MARKER)["rows"] == 3000
        assert rows_in(leat, sink.table) == [row(1)]


@pytest.mark.full
@pytest.mark.parametrize("kind", ["append-only", "partial"])
def test_killed_beside_ingestion_it_takes_no_other_row(bin_dir, leat, hudi_rs, tmp_path, kind):
    chance, sent = random.Random(7), []
    settings = {"lake.cluster.files": 2}
    with closing(Running(bin_dir, tmp_path, settings=settings, **KINDS[kind])) as sink:

        def ingest():
            sent.append(row(f"kept-{len(sent)}", city=chance.choice("abc")))
            sink.round(sent[-1])

        sink.round(*(row(id, city="abc"[id % 3], who=f"gone-{id % 8}") for id in range(80)))
        with Looping(ingest, pause_s=0.2):
            for who in range(8):
                words = "erase", sink.table, "--column", "who", "--value", f"gone-{who}", "--yes"
                started = time.monotonic()
                assert leat.run(*words[:-1]).returncode == 0
                span_s = time.monotonic() - started
                command = [leat.program, "lake", *words]
                with subprocess.Popen(command, stdout=subprocess.DEVNULL) as victim:
                    time.sleep(span_s * (1 + who / 4))
                    victim.kill()
                assert leat.run(*words).returncode == 0
        sink.rest(DEADLINE_MS * 3 // 4)
        assert rows_in(hudi_rs, sink.table) == ordered(sent)
        assert traces(sink.table, "gone-") == []
