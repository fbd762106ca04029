"""Trino queries a sink's table, through the catalog and as `leat lake ddl` registers it."""

from contextlib import closing

import pytest
from catalogs import Catalog, SalesSink, ddl, sales
from readers import Refused, ordered
from s3 import Bucket
from tables import COPY_ON_WRITE, Sink, record
from trino import Trino

pytestmark = pytest.mark.full

TOKEN = "r-3f9c2a7be14d60d8"


def catalogs(url, folder, s3):
    storage = {
        "hive.s3.endpoint": s3.server.endpoint,
        "hive.s3.region": s3.env["AWS_REGION"],
        "hive.s3.path-style-access": "true",
        "hive.s3.aws-access-key": s3.server.access_key,
        "hive.s3.aws-secret-key": s3.server.secret_key,
    }
    return {
        "leat": storage
        | {
            "connector.name": "iceberg",
            "iceberg.catalog.type": "rest",
            "iceberg.rest-catalog.uri": url,
            "iceberg.rest-catalog.security": "OAUTH2",
            "iceberg.rest-catalog.oauth2.token": TOKEN,
        },
        "delta": storage
        | {
            "connector.name": "delta_lake",
            "hive.metastore": "file",
            "hive.metastore.catalog.dir": (folder / "delta").as_uri(),
            "delta.register-table-procedure.enabled": "true",
        },
        "iceberg": storage
        | {
            "connector.name": "iceberg",
            "iceberg.catalog.type": "TESTING_FILE_METASTORE",
            "hive.metastore.catalog.dir": (folder / "iceberg").as_uri(),
            "iceberg.register-table-procedure.enabled": "true",
        },
    }


def in_milliseconds(rows):
    """As Trino's Delta connector has timestamps."""
    return [row | {"time": row["time"].replace(microsecond=250000)} for row in rows]


@pytest.fixture(scope="module")
def bucket(s3_server):
    with Bucket(s3_server) as bucket:
        yield bucket


@pytest.fixture(scope="module")
def lakes(tmp_path_factory, bucket):
    folders = {name: tmp_path_factory.mktemp("lake") / "it's" for name in ("east", "north")}
    for folder in folders.values():
        folder.mkdir()
    return folders | {"west": bucket.url}


@pytest.fixture(scope="module")
def trino(bin_dir, tmp_path_factory, lakes, bucket):
    folder = tmp_path_factory.mktemp("trino")
    (tokens := folder / "tokens").write_text(f"read {TOKEN}\n")
    with (
        Catalog(bin_dir, folder, lakes, {"http.tokens.file": tokens}, bucket.env) as catalog,
        Trino(folder, catalogs(catalog.url, folder, bucket)) as trino,
    ):
        yield trino


def read(trino, table, where="true"):
    return ordered(trino.query(f"SELECT * FROM {table} WHERE {where}"))


def register(trino, leat, table, connector, database, env=None):
    options = ["--connector", connector, "--database", database, "--name", "o'clock"]
    for statement in ddl(leat, table, "trino", *options, env=env):
        trino.query(statement)
    return f'{connector}.{database}."o\'clock"'


@pytest.mark.parametrize("lake", ["east", "west"])
def test_a_new_month_and_column_need_no_manual_step(bin_dir, leat, trino, lakes, bucket, lake):
    served, env = f"leat.{lake}.rows", bucket.env
    with closing(SalesSink(bin_dir, lakes[lake], env)) as sink:
        first = sink.add(sales(1)) + sink.add(sales(2))
        delta = register(trino, leat, sink.table, "delta", lake, env)
        pinned = register(trino, leat, sink.table, "iceberg", lake, env)
        assert {"Schema": lake} in trino.query("SHOW SCHEMAS FROM leat")
        assert trino.query(f"SHOW TABLES FROM leat.{lake}") == [{"Table": "rows"}]
        assert read(trino, served) == ordered(first)
        assert read(trino, delta) == ordered(in_milliseconds(first))
        march = sink.add([row | {"till": 7} for row in sales(3)])
    assert leat.run("cluster", sink.table, "--by", "price,id", env=env).returncode == 0
    assert "replacecommit" in [each["action"] for each in leat.show(sink.table, env)["timeline"]]
    with pytest.raises(Refused, match="read-only"):
        trino.query(f"DROP TABLE {served}")

    every = [row | {"till": None} for row in first] + march
    assert read(trino, served) == ordered(every)
    assert read(trino, delta) == ordered(in_milliseconds(every))
    assert read(trino, pinned) == ordered(first)
    # These skip files by their partitions and their statistics.
    for where in ("month = '2011-03'", "time >= TIMESTAMP '2011-03-01 00:00 UTC'"):
        assert read(trino, served, where) == ordered(march)
        assert read(trino, delta, where) == ordered(in_milliseconds(march))


def test_updates_in_awkward_partitions_after_cleaning(bin_dir, leat, trino, lakes):
    cities = ["a b+é/", "it's 100%", None]
    schema = record(id="int", seq="long", city="string?")
    options = {"key": ["id"], "partition_by": ["city"], "type": COPY_ON_WRITE, "buckets": 1}
    latest = {}
    with closing(
        Sink(bin_dir, lakes["north"], schema, {"lake.retention.ms": 0}, **options)
    ) as sink:
        for seq in range(35):
            latest[seq % 6] = {"id": seq % 6, "seq": seq, "city": cities[seq % 3]}
            sink.publish(latest[seq % 6])
    assert list(sink.table.glob("_delta_log/*.checkpoint.parquet"))
    assert list(sink.table.glob(".hoodie/*.clean"))
    for table in ("leat.north.rows", register(trino, leat, sink.table, "delta", "north")):
        assert read(trino, table) == ordered(latest.values())
        assert read(trino, table, "city IS NULL") == ordered([latest[2], latest[5]])
        assert read(trino, table, "city = 'it''s 100%'") == ordered([latest[1], latest[4]])
