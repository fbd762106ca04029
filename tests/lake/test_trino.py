"""Trino queries a sink's table, through the catalog and as `leat lake ddl` registers it."""

from contextlib import closing

import pytest
from catalogs import Catalog, SalesSink, ddl, sales
from readers import Refused, ordered
from trino import Trino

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


@pytest.mark.full
def test_trino_sees_a_new_month_and_column_with_no_manual_step(bin_dir, leat, tmp_path, s3):
    (folder := tmp_path / "it's").mkdir()
    (tokens := tmp_path / "tokens").write_text(f"read {TOKEN}\n")
    lakes = {"east": folder, "west": s3.url}
    with (
        Catalog(bin_dir, tmp_path, lakes, {"http.tokens.file": tokens}, s3.env) as catalog,
        Trino(tmp_path / "trino", catalogs(catalog.url, tmp_path, s3)) as trino,
    ):

        def read(table, where="true"):
            return ordered(trino.query(f"SELECT * FROM {table} WHERE {where}"))

        assert {"east", "west"} < {row["Schema"] for row in trino.query("SHOW SCHEMAS FROM leat")}
        for lake, root in lakes.items():
            served, registered = f"leat.{lake}.rows", f'delta.{lake}."o\'clock"'
            with closing(SalesSink(bin_dir, root, s3.env)) as sink:
                first = sink.add(sales(1)) + sink.add(sales(2))
                for connector in ("delta", "iceberg"):
                    options = ["--connector", connector, "--database", lake, "--name", "o'clock"]
                    for statement in ddl(leat, sink.table, "trino", *options, env=s3.env):
                        trino.query(statement)
                assert trino.query(f"SHOW TABLES FROM leat.{lake}") == [{"Table": "rows"}]
                assert read(served) == ordered(first)
                assert read(registered) == ordered(in_milliseconds(first))

                march = sink.add([row | {"till": 7} for row in sales(3)])
            every = [row | {"till": None} for row in first] + march
            assert read(served) == ordered(every)
            assert read(registered) == ordered(in_milliseconds(every))
            assert read(f'iceberg.{lake}."o\'clock"') == ordered(first)
            # These skip files by their partitions and their statistics.
            for where in ("month = '2011-03'", "time >= TIMESTAMP '2011-03-01 00:00 UTC'"):
                assert read(served, where) == ordered(march)
                assert read(registered, where) == ordered(in_milliseconds(march))

        with pytest.raises(Refused, match="read-only"):
            trino.query("DROP TABLE leat.east.rows")
        assert len(read("leat.east.rows")) == 12
