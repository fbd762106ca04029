"""Java's readers of Iceberg and Delta, on every type, widened columns and awkward statistics."""

import math
from contextlib import closing

import pytest
from catalogs import ddl
from every_type import EVERY_TYPE, typed_row
from readers import ordered
from tables import Sink
from test_mirrors_columns import COMPARISONS, sample_table, widened_table
from trino import Trino

pytestmark = pytest.mark.full

CONNECTORS = {
    "iceberg": {
        "connector.name": "iceberg",
        "iceberg.catalog.type": "TESTING_FILE_METASTORE",
        "iceberg.register-table-procedure.enabled": "true",
    },
    "delta": {
        "connector.name": "delta_lake",
        "hive.metastore": "file",
        "delta.register-table-procedure.enabled": "true",
    },
}


@pytest.fixture(scope="module")
def trino(tmp_path_factory):
    folder = tmp_path_factory.mktemp("trino")
    catalogs = {
        name: properties | {"hive.metastore.catalog.dir": (folder / name).as_uri()}
        for name, properties in CONNECTORS.items()
    }
    with Trino(folder, catalogs) as trino:
        yield trino


def register(trino, leat, table, database):
    """Its name in each connector."""
    for connector in CONNECTORS:
        for statement in ddl(
            leat, table, "trino", "--connector", connector, "--database", database
        ):
            trino.query(statement)
    return [f"{connector}.{database}.rows" for connector in CONNECTORS]


def test_every_type(bin_dir, tmp_path, leat, trino):
    rows = [typed_row(n, n) for n in range(4)]
    rows = [row | {"time": row["time"].replace(microsecond=250000)} for row in rows]
    with closing(Sink(bin_dir, tmp_path, EVERY_TYPE, partition_by=["day", "flag"])) as sink:
        sink.publish(*rows)
    for name in register(trino, leat, sink.table, "types"):
        assert ordered(trino.query(f"SELECT * FROM {name}")) == ordered(rows), name
    for view in ("files", "partitions"):
        found = trino.query(f'SELECT sum(record_count) n FROM iceberg.types."rows${view}"')
        assert found == [{"n": 4}]


def test_widened_columns(bin_dir, tmp_path, leat, trino):
    table, rows = widened_table(bin_dir, tmp_path, leat)
    for name in register(trino, leat, table, "widened"):
        assert ordered(trino.query(f"SELECT * FROM {name}")) == ordered(rows), name
        where = "n < 3 AND part = 0"  # Trino 434 fails on a filter on a widened float.
        assert trino.query(f"SELECT * FROM {name} WHERE {where}") == [rows[1]], name


@pytest.mark.parametrize(
    ("sample", "kind"), [("wide", "double"), ("text", "varchar"), ("price", "decimal(38,3)")]
)
def test_statistics_lose_no_row(bin_dir, tmp_path, leat, trino, sample, kind):
    table, values = sample_table(bin_dir, tmp_path, sample)
    probes = [v for v in values if v is not None and v == v and v not in (math.inf, -math.inf)]
    for name in register(trino, leat, table, sample):
        for probe in probes:
            for sign in ("<=", ">="):
                compare = COMPARISONS[sign][0]
                wanted = [n for n, v in enumerate(values) if v is not None and compare(v, probe)]
                where = f"v {sign} CAST('{probe}' AS {kind})"
                found = trino.query(f"SELECT id FROM {name} WHERE {where} ORDER BY id")
                assert [row["id"] for row in found] == wanted, (name, where)
