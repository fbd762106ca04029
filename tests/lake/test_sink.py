"""Other people's readers find in a sink's tables just what the model says."""

import json
import random
from contextlib import closing
from dataclasses import dataclass
from datetime import UTC, datetime

import pyarrow.parquet
import pytest
from every_type import EVERY_TYPE, typed_row
from readers import READ_OPTIMIZED, SNAPSHOT, Query, ordered
from tables import (
    ADOPT_FIELDS,
    COPY_ON_WRITE,
    DELETE,
    INSERT,
    MERGE_ON_READ,
    PARTIAL,
    PUT,
    SNAPPY,
    SOFT_DELETE,
    UPSERT,
    Model,
    Sink,
    record,
)

PLAIN = record(id="string", seq="long", city="string", note="string?", amount="int?")
ORDERED = {"key": ["id"], "ordering": "seq", "buckets": 2}
KINDS = {
    "merge-on-read": ORDERED,
    "copy-on-write": ORDERED | {"type": COPY_ON_WRITE},
    "unordered": {"key": ["id"], "buckets": 2, "compression": SNAPPY},
    "partitioned": ORDERED | {"partition_by": ["city"]},
    "partitioned-copy": ORDERED | {"partition_by": ["city"], "type": COPY_ON_WRITE},
    "partial": ORDERED | {"partition_by": ["city"], "operation": PARTIAL},
    "insert": ORDERED | {"operation": INSERT},
}
ROUNDS = 8


def own(rows):
    """Without the column that marks deletes, which no row that is read may have set."""
    assert not any(row.get("_hoodie_is_deleted") for row in rows)
    return ordered([{k: v for k, v in row.items() if k != "_hoodie_is_deleted"} for row in rows])


def play_round(sink, model, chance, erases):
    for _ in range(chance.randrange(10, 40)):
        key = f"k{chance.randrange(30)}"
        row = {
            "id": key,
            "seq": chance.randrange(-2, 12),
            "city": chance.choice(["a", "b c"]),
            "note": chance.choice([None, "x", "é😀"]),
            "amount": chance.choice([None, chance.randrange(100)]),
        }
        action = chance.choices([PUT, DELETE, SOFT_DELETE, None], [12, 3, 1, erases])[0]
        if action is None:
            sink.erase(key)
            model.erase(key)
        else:
            sink.send(row, action=action, key=key)
            model.apply(action, row)
    sink.publish()


@dataclass
class History:
    sink: Sink
    states: dict  # By instant: the rows that the table should have,
    highest: dict  # and each key's highest ordering value.
    logs_late_rows: bool


@pytest.fixture(scope="module", params=KINDS)
def history(request, bin_dir, tmp_path_factory):
    """A table that has had random rounds."""
    options = KINDS[request.param]
    model = Model(options.get("operation", UPSERT), "ordering" in options)
    chance = random.Random(request.param)
    states, highest = {}, {}
    with closing(Sink(bin_dir, tmp_path_factory.mktemp("lake"), PLAIN, **options)) as sink:
        for number in range(ROUNDS):
            play_round(sink, model, chance, erases=number in (2, 6))
            states[sink.instants()[-1]] = ordered(model.rows())
            highest[sink.instants()[-1]] = {
                key: each[1]["seq"] for key, each in model.entries.items()
            }
            if number % 3 == 1:
                sink.restart()
    assert len(states) == ROUNDS and not sink.dead
    return History(sink, states, highest, logs_late_rows=request.param == "merge-on-read")


def test_every_commit_reads_as_the_model_says(history, reader):
    sink, states = history.sink, history.states
    queries = [SNAPSHOT, *(Query(as_of=instant) for instant in states)]
    expected = [states[max(states)], *states.values()]
    assert [own(rows) for rows in reader.read_each(sink.table, queries)] == expected


def test_an_incremental_query_has_the_rows_that_changed(history, reader):
    sink, states = history.sink, history.states
    instants = list(states)
    for since, until in ((instants[2], instants[5]), (instants[-2], instants[-1])):
        changed, whole = reader.read_each(
            sink.table,
            [Query("incremental", since=since, until=until), Query(as_of=until, meta=True)],
        )
        keys = {row["id"] for row in whole if row["_hoodie_commit_time"] > since}
        assert keys >= {row["id"] for row in states[until] if row not in states[since]}
        if history.logs_late_rows and reader.name != "leat":
            # Hudi's readers merge only the range's files, so they miss what a late row lost to.
            late = [row for row in changed if row["id"] not in keys]
            assert all(row["seq"] < history.highest[until][row["id"]] for row in late)
            changed = [row for row in changed if row not in late]
        assert own(changed) == [row for row in states[until] if row["id"] in keys]


def test_a_read_optimized_query_has_the_newest_base_files(history, reader):
    sink, states = history.sink, history.states
    newest = {path.rsplit("_", 2)[0]: path for path in sink.files() if path.endswith(".parquet")}
    rows = []
    for path in newest.values():
        found = pyarrow.parquet.ParquetFile(sink.table / path).read().to_pylist()
        assert {row["_hoodie_file_name"] for row in found} <= {path.rpartition("/")[2]}
        rows += [{name: row[name] for name in states[max(states)][0]} for row in found]
    assert len(newest) < sum(path.endswith(".parquet") for path in sink.files()), "none compacted"
    assert own(reader.read(sink.table, READ_OPTIMIZED)) == ordered(rows)


@pytest.mark.parametrize("kind", [MERGE_ON_READ, COPY_ON_WRITE])
def test_every_type_reads_back_from_logs_and_after_compaction(bin_dir, tmp_path, reader, kind):
    options = {"key": ["id"], "ordering": "time", "buckets": 1, "type": kind}
    with closing(Sink(bin_dir, tmp_path, EVERY_TYPE, **options)) as sink:
        for small in (1, 2):
            sink.publish(*(typed_row(number, small) for number in range(4)))
        logged = sink.instants()[-1]
        sink.publish(typed_row(0, 2))
    assert any(path.endswith(".parquet") for path in sink.written())
    queries = [Query(as_of=logged), SNAPSHOT, READ_OPTIMIZED]
    for rows in reader.read_each(sink.table, queries):
        assert own(rows) == ordered([typed_row(number, 2) for number in range(4)])


def test_late_rows_fan_out_in_bounded_memory_to_a_file_each(bin_dir, tmp_path, reader):
    schema = record(time={"type": "long", "logicalType": "timestamp-millis"}, text="string")
    rows = [
        {"time": datetime(2011, 1 + number % 12, 5, tzinfo=UTC), "text": f"{number % 700:0200}"}
        for number in range(1500)
    ]
    settings = {"lake.buffer.bytes": "64K"}
    with closing(Sink(bin_dir, tmp_path, schema, settings, partition_by=["month(time)"])) as sink:
        sink.publish(*rows[:1400])
        sink.publish(*rows[1400:])
    first, second = sink.instants()[1:]
    assert len(sink.written(first)) == 12
    assert sum(json.loads(sink.commit()["extraMetadata"]["leat.offsets"])["rows"].values()) == 1500
    expected = [row | {"month": f"{row['time']:%Y-%m}"} for row in rows]
    queries = [
        SNAPSHOT,
        READ_OPTIMIZED,
        Query(as_of=first),
        Query("incremental", since=first, until=second),
    ]
    answers = [ordered(found) for found in reader.read_each(sink.table, queries)]
    assert answers == [
        ordered(part) for part in (expected, expected, expected[:1400], expected[1400:])
    ]


@pytest.mark.parametrize("kind", [MERGE_ON_READ, COPY_ON_WRITE])
def test_adopted_fields_reach_old_files_and_logs_as_nulls(bin_dir, tmp_path, reader, kind):
    options = ORDERED | {"buckets": 1, "flags": ADOPT_FIELDS, "type": kind}
    with closing(Sink(bin_dir, tmp_path, record(id="string", seq="long"), **options)) as sink:
        sink.publish(*({"id": key, "seq": 1} for key in "abcd"))
        sink.publish({"id": "b", "seq": 2})
        sink.restart()
        sink.publish(
            {"id": "e", "seq": 1},
            {"id": "c", "seq": 2, "size": 7},
            {"id": "x", "seq": 1, "size": "large"},
        )
        widened = sink.instants()[-1]
        sink.publish({"id": "e", "seq": 1})
        sink.publish({"id": "e", "seq": 1})
    assert ["'size'" in each["reason"] for each in sink.dead] == [True]
    assert any(path.endswith(".parquet") for path in sink.written())
    expected = [
        {"id": key, "seq": 1 + (key in "bc"), "size": 7 if key == "c" else None} for key in "abcde"
    ]
    for rows in reader.read_each(sink.table, [Query(as_of=widened), SNAPSHOT]):
        assert own(rows) == ordered(expected)


def test_a_table_on_s3(bin_dir, s3, reader):
    model, chance = Model(), random.Random(3)
    options = KINDS["partitioned"]
    with closing(Sink(bin_dir, s3.url, PLAIN, env=s3.env, **options)) as sink:
        for _ in range(4):
            play_round(sink, model, chance, erases=0)
    assert own(reader.read(sink.table, env=s3.env)) == ordered(model.rows())
    assert not [name for name in s3.list() if "/.temp/" in name]


@pytest.mark.parametrize("kind", ["merge-on-read", "copy-on-write", "partitioned"])
def test_spark_takes_a_table_over(bin_dir, tmp_path, spark, leat, kind):
    model, chance = Model(), random.Random(kind)
    settings = {"lake.retention.ms": 1000}
    with closing(Sink(bin_dir, tmp_path, PLAIN, settings, **KINDS[kind])) as sink:
        for _ in range(16):
            play_round(sink, model, chance, erases=0)
    assert list(sink.table.glob(".hoodie/*.clean"))
    rows = [row | {"seq": 50, "note": "spark"} for row in model.rows()[:5]]
    rows.append(rows[0] | {"id": "new"})
    for row in rows:
        model.apply(PUT, row)
    spark.upsert(sink.table, rows, buckets=2)
    assert own(spark.read(sink.table)) == own(leat.read(sink.table)) == ordered(model.rows())


@pytest.mark.parametrize(
    "layout",
    [
        {"key": ["id", "number"]},
        {"key": ["number", "id"], "partition_by": ["city"]},
        {"key": ["id"], "partition_by": ["city", "number"]},
    ],
    ids=["composite", "composite-partitioned", "two-partition-fields"],
)
def test_spark_finds_each_key_in_its_bucket(bin_dir, tmp_path, spark, leat, layout):
    schema = record(id="string", number="int", seq="long", city="string")
    rows = [{"id": f"é😀{i}", "number": i % 2 - 1, "seq": 1, "city": "a b"} for i in range(24)]
    with closing(Sink(bin_dir, tmp_path, schema, ordering="seq", buckets=3, **layout)) as sink:
        sink.publish(*rows[:12])
        sink.publish(*rows[12:])
    rows = [row | {"seq": 2} for row in rows]
    bare_keys = {
        "hoodie.write.complex.keygen.new.encoding": "true",
        "hoodie.write.complex.keygen.validation.enable": "false",
    }
    spark.upsert(sink.table, rows, buckets=3, options=bare_keys)
    assert own(spark.read(sink.table)) == own(leat.read(sink.table)) == ordered(rows)
