"""Types, partition values, schema changes and statistics, as pyiceberg and delta-rs see them."""

import base64
import json
import math
import operator
from contextlib import closing
from datetime import UTC, date, datetime
from decimal import Decimal

import pyarrow
import pyarrow.dataset
import pytest
from deltalake import QueryBuilder
from every_type import EVERY_TYPE, typed_row
from mirrors import Delta, Iceberg
from pyarrow.parquet import read_schema
from pyiceberg import expressions
from readers import Query, ordered
from tables import ADOPT_FIELDS, Sink, record

ICEBERG, DELTA = MIRRORS = Iceberg(), Delta()
NO_BACKGROUND = {"lake.cluster.files": 0}
DATE = {"type": "int", "logicalType": "date"}
TIME = {"type": "long", "logicalType": "timestamp-micros"}
COMPARISONS = {
    "=": (operator.eq, expressions.EqualTo),
    "<": (operator.lt, expressions.LessThan),
    ">": (operator.gt, expressions.GreaterThan),
    "<=": (operator.le, expressions.LessThanOrEqual),
    ">=": (operator.ge, expressions.GreaterThanOrEqual),
}


def decimal(precision, scale):
    return {"type": "bytes", "logicalType": "decimal", "precision": precision, "scale": scale}


def test_every_type(bin_dir, tmp_path):
    deep = {"type": "array", "items": ["null", {"type": "map", "values": record("leaf", n="int?")}]}
    schema = EVERY_TYPE | {"fields": EVERY_TYPE["fields"] + record(deep=deep)["fields"]}
    rows = [typed_row(n, n) | {"deep": [None, {"k": {"n": n}}][:n]} for n in range(4)]
    with closing(Sink(bin_dir, tmp_path, schema)) as sink:
        sink.publish(*rows[1:], rows[0] | {"raw": base64.b64encode(b"\xff\0").decode()})
    rows[0]["raw"] = b"\xff\0"
    for mirror in MIRRORS:
        assert ordered(mirror.read(sink.table)) == ordered(rows), mirror.name
    metadata = ICEBERG.open(sink.table).metadata
    assert metadata.last_column_id == metadata.schema().highest_field_id < 2**31 - 201


def test_odd_partition_values(bin_dir, tmp_path):
    values = [
        "a b",
        "a=",
        "a%",
        "%41",
        "a/b",
        "..",
        ".hoodie",
        "a+b",
        "a#?;",
        "é😀",
        "null",
        "",
        None,
    ]
    schema = record(id="int", text="string?")
    with closing(Sink(bin_dir, tmp_path, schema, partition_by=["text"])) as sink:
        sink.publish(*({"id": n, "text": value} for n, value in enumerate(values)))
    for mirror in MIRRORS:
        found = {row["id"]: row["text"] for row in mirror.read(sink.table)}
        assert found == {n: value or None for n, value in enumerate(values)}, mirror.name
    tasks = ICEBERG.open(sink.table).scan().plan_files()
    assert {task.file.partition[0] for task in tasks} == {value or None for value in values}


def test_partitions_of_each_type_prune(bin_dir, tmp_path):
    schema = record(id="int", n="int?", big="long", on="boolean", day=DATE, s="string", time=TIME)
    time = datetime(2011, 3, 4, tzinfo=UTC)
    rows = [
        {"id": 0, "n": -7, "big": -(2**63), "on": True, "day": date(1969, 12, 31), "s": ""},
        {"id": 1, "n": None, "big": 2**40, "on": False, "day": date(2011, 1, 2), "s": "x"},
        {"id": 2, "n": 300, "big": 0, "on": False, "day": date(1, 1, 1), "s": "y"},
    ]
    partitions = ["n", "big", "on", "day", "s", "month=month(time)"]
    with closing(Sink(bin_dir, tmp_path, schema, partition_by=partitions)) as sink:
        sink.publish(*(row | {"time": time} for row in rows))
    rows = [row | {"time": time, "month": "2011-03"} for row in rows]
    assert ordered(ICEBERG.read(sink.table)) == ordered(rows)
    # Delta has no empty partition value.
    assert ordered(DELTA.read(sink.table)) == ordered([rows[0] | {"s": None}, *rows[1:]])
    filters = ["n < 0", "n is null", "n = 300", "big < 0", "big > 5", "on = true", "s = ''"]
    for where in [*filters, "day = '1969-12-31'", "day < '1900-01-01'", "s > 'x'"]:
        assert len(ICEBERG.files(sink.table, where=where)) == 1, where


@pytest.mark.parametrize("format", ["iceberg", "delta"])
def test_an_adopted_column_is_null_in_older_files(bin_dir, tmp_path, format):
    mirror, other = (ICEBERG, "_delta_log") if format == "iceberg" else (DELTA, "metadata")
    settings = {"lake.formats": format}
    with closing(Sink(bin_dir, tmp_path, record(id="int"), settings, flags=ADOPT_FIELDS)) as sink:
        sink.publish({"id": 1})
        sink.publish({"id": 2, "note": "n"})
    now, then = mirror.read_each(sink.table, [Query(), Query(as_of=sink.instants()[1])])
    assert ordered(now) == [{"id": 1, "note": None}, {"id": 2, "note": "n"}]
    assert then == [{"id": 1}] and not (sink.table / other).exists()


def widened_table(bin_dir, root, leat):
    """It has files of ints and floats, and one of longs and doubles. With its rows."""
    schema = record(part="int", n="int", real="float", inner=record("inner", m="int"))
    rows = [{"part": n % 2, "n": n, "real": n / 4, "inner": {"m": -n}} for n in range(1, 7)]
    with closing(Sink(bin_dir, root, schema, NO_BACKGROUND, partition_by=["part"])) as sink:
        sink.publish(rows[0], rows[1])
        sink.publish(rows[2])
        # As if another node had committed with a later build's schema.
        commit = sink.commit()
        notes = commit["extraMetadata"]
        notes["schema"] = notes["schema"].replace('"int"', '"long"')
        notes["schema"] = notes["schema"].replace('"float"', '["null","double"]')
        (sink.table / ".hoodie" / f"{sink.instants()[-1]}.commit").write_text(json.dumps(commit))
        sink.restart()
        assert leat.run("cluster", sink.table).returncode == 0
        sink.publish(*rows[3:])
    return sink.table, rows


def test_widened_columns_read_from_narrow_files(bin_dir, tmp_path, leat):
    table, rows = widened_table(bin_dir, tmp_path, leat)
    widths = {str(read_schema(table / path).field("n").type) for path in DELTA.files(table)}
    assert widths == {"int32", "int64"}
    for mirror in MIRRORS:
        assert ordered(mirror.read(table)) == ordered(rows), mirror.name
    assert str(ICEBERG.open(table).schema().find_type("inner.m")) == "long"
    assert DELTA.open(table).schema().fields[2].type.type == "double"
    for where in ("n = 6", "real < 0.3", "inner.m = -6", "part = 1 and n > 4"):
        assert len(ICEBERG.files(table, where=where)) == 1, where


# A file for each list.
LONG = "x" * 70
SAMPLES = {
    "n": ("long", [[-(2**63), -5], [2**53 + 1], [0, None, 2**63 - 1]]),
    "real": ("float", [[0.1], [-0.0, 0.0], [-3.5, 16777216.0]]),
    "wide": ("double", [[0.1, 0.3], [5.0, math.nan], [-math.inf, -1e300], [1e300, math.inf]]),
    "text": ("string", [[LONG + "a", LONG + "b"], ["", 'a"\n'], ["é" * 40], ["\U0010ffff" * 20]]),
    "price": (
        decimal(38, 3),
        [
            ["-0.129", "0.128"],
            ["-" + "9" * 35],
            ["5", "6"],
            ["7"],
            ["8"],
            ["1" + "0" * 30 + ".001"],
        ],
    ),
    "day": (DATE, [[date(1, 1, 1), date(1969, 12, 31)], [date(9999, 12, 31)]]),
    "time": (
        TIME,
        [
            [datetime(1969, 12, 31, 23, 59, 59, 999001, UTC)],
            [datetime(2011, 1, 1, 0, 0, 0, micros, UTC) for micros in (1, 1999)],
            [datetime(9999, 12, 31, 23, 59, 59, 999999, UTC)],
        ],
    ),
}


def sample_table(bin_dir, root, name):
    """The table, and the values of its column `v` by `id`."""
    kind, files = SAMPLES[name]
    values = []
    with closing(Sink(bin_dir, root, record(id="int", v=["null", kind]), NO_BACKGROUND)) as sink:
        for file in [*files, [None]]:
            texts = [
                json.dumps(v) if isinstance(v, float) and not math.isfinite(v) else v for v in file
            ]
            sink.publish(*({"id": len(values) + n, "v": v} for n, v in enumerate(texts)))
            values += file
        assert not sink.dead
    if name == "price":
        values = [value and Decimal(value if "." in value else value + ".000") for value in values]
    if name == "real":
        values = pyarrow.array(values, pyarrow.float32()).to_pylist()
    return sink.table, values


def select(delta, sign, probe):
    """The ids that delta-rs's own engine finds."""
    query = QueryBuilder().register("t", delta)
    text = f"select id from t where v {sign} cast_to_type('{probe}', v)"
    return sorted(pyarrow.table(query.execute(text).read_all())["id"].to_pylist())


@pytest.mark.parametrize(
    "name",
    [
        name if name in ("wide", "time") else pytest.param(name, marks=pytest.mark.full)
        for name in SAMPLES
    ],
)
def test_statistics_prune_and_never_wrongly(bin_dir, tmp_path, name):
    table, values = sample_table(bin_dir, tmp_path, name)
    iceberg, delta = ICEBERG.open(table), DELTA.open(table)
    dataset = delta.to_pyarrow_dataset()
    files = len(SAMPLES[name][1]) + 1
    fewest = {"iceberg": files, "delta": files}
    for probe in {value for value in values if value is not None and value == value}:
        for sign, (compare, expression) in COMPARISONS.items():
            wanted = [n for n, v in enumerate(values) if v is not None and compare(v, probe)]
            scan = iceberg.scan(row_filter=expression("v", probe), selected_fields=("id",))
            assert sorted(scan.to_arrow()["id"].to_pylist()) == wanted, (sign, probe)
            literal = pyarrow.scalar(probe, dataset.schema.field("v").type)
            where = compare(pyarrow.dataset.field("v"), literal)
            assert sorted(dataset.to_table(filter=where)["id"].to_pylist()) == wanted, (sign, probe)
            # DataFusion puts NaN above all numbers.
            above = [n for n, v in enumerate(values) if v != v and ">" in sign]
            assert select(delta, sign, probe) == sorted(wanted + above), (sign, probe)
            if wanted:
                fewest["iceberg"] = min(fewest["iceberg"], len(list(scan.plan_files())))
                fewest["delta"] = min(fewest["delta"], len(list(dataset.get_fragments(where))))
    # Delta has no bounds for two files of prices.
    assert fewest["iceberg"] <= 2 < files and fewest["delta"] <= 2 + (name == "price"), fewest
    nulls = [n for n, value in enumerate(values) if value is None]
    assert len(ICEBERG.files(table, where="v is null")) == len(nulls)
    found = dataset.to_table(filter=pyarrow.dataset.field("v").is_null())
    assert sorted(found["id"].to_pylist()) == nulls
    for mirror in MIRRORS:
        found = {row["id"]: row["v"] for row in mirror.read(table)}
        assert [str(found[n]) for n in range(len(values))] == list(map(str, values))
