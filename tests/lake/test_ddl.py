"""`leat lake ddl`. With --full, Spark and Hive run what it prints; test_trino.py has Trino."""

import json
import os
import re
import subprocess
from contextlib import closing
from pathlib import Path

import pytest
from catalogs import SalesSink, ddl, sales
from readers import BUNDLES, META_COLUMNS, PATIENCE_S, _installed, ordered
from tables import Sink, record

CITIES = ["a é/", "it's a\\b\";${env:HOME}\n", None]
NULL = "__HIVE_DEFAULT_PARTITION__"
VISITS = [
    {"id": f"k{number}", "seq": 1, "city": city, "floor": number or None}
    for number, city in enumerate(CITIES)
]


@pytest.fixture(scope="module")
def appended(bin_dir, tmp_path_factory):
    with closing(SalesSink(bin_dir, tmp_path_factory.mktemp("lake") / "it's 100%;")) as sink:
        sink.add(sales(1) + sales(2))
    return sink.table


@pytest.fixture(scope="module")
def merged(bin_dir, tmp_path_factory):
    """Merge-on-read, with a change that only a log has."""
    schema = record(id="string", city="string?", floor="int?", seq="long")
    options = {"key": ["id"], "ordering": "seq", "partition_by": ["floor", "city"], "buckets": 1}
    with closing(Sink(bin_dir, tmp_path_factory.mktemp("lake"), schema, **options)) as sink:
        sink.publish(*VISITS)
        sink.publish(VISITS[1] | {"seq": 2})
    return sink.table


def test_hive_gets_every_type_and_partition(leat, appended):
    options = ["--database", "shop", "--name", "sales", "--location", "hdfs://name:1/it's/"]
    database, table, partitions = ddl(leat, appended, "hive", *options)
    assert database == "CREATE DATABASE IF NOT EXISTS `shop`"
    assert table.startswith("CREATE EXTERNAL TABLE IF NOT EXISTS `shop`.`sales` (")
    columns = re.findall(r"(?m)^  `(\w+)` (.*)[,)]$", table)
    assert columns == [(name, "string") for name in META_COLUMNS] + [
        *(("id", "bigint"), ("flag", "boolean"), ("small", "int"), ("real", "float")),
        *(("wide", "double"), ("select", "string"), ("raw", "binary"), ("price", "decimal(12,3)")),
        *(("day", "date"), ("time", "timestamp"), ("tags", "array<string>")),
        *(("counts", "map<string,bigint>"), ("place", "struct<`street`:string,`order`:int>")),
        ("month", "string"),
    ]
    assert "PARTITIONED BY (\n  `month` string)" in table
    assert "INPUTFORMAT 'org.apache.hudi.hadoop.HoodieParquetInputFormat'" in table
    parts = re.findall(r"schema\.part\.\d+' = '(.*)'", table)
    schema = json.loads("".join(parts).replace('\\"', '"'))
    assert [field["name"] for field in schema["fields"]] == [name for name, _ in columns]
    assert partitions.split("\n  ") == ["ALTER TABLE `shop`.`sales` ADD IF NOT EXISTS"] + [
        rf"PARTITION (`month` = '{month}') LOCATION 'hdfs://name:1/it\'s/month={month}'"
        for month in ("2011-01", "2011-02")
    ]


def test_merge_on_read_is_two_tables_and_values_stay_text(leat, merged):
    statements = ddl(leat, merged, "hive")
    assert ddl(leat, merged, "presto") == statements
    assert ddl(leat, merged, "trino", "--connector", "hudi") == statements
    base, partitions, _, repair, live, live_partitions, _, live_repair = statements[2:-2]
    assert "`default`.`rows_ro`" in base and "hadoop.HoodieParquetInputFormat" in base
    assert "`default`.`rows_rt`" in live and "HoodieParquetRealtimeInputFormat" in live
    assert partitions.split("\n  PARTITION ")[1:] == [
        f"(`floor` = '2', `city` = '{NULL}') LOCATION 'file://{merged}/floor=2/city={NULL}'",
        f"(`floor` = '{NULL}', `city` = 'a é/') "
        f"LOCATION 'file://{merged}/floor={NULL}/city=a é%2F'",
    ]
    assert repair == "MSCK REPAIR TABLE `default`.`rows_ro`"
    assert (partitions + repair).replace("rows_ro", "rows_rt") == live_partitions + live_repair


@pytest.mark.full
def test_many_partitions_on_s3(bin_dir, leat, s3):
    with closing(
        Sink(bin_dir, s3.url, record(id="int", x="int"), env=s3.direct_env, partition_by=["id"])
    ) as sink:
        sink.publish(*({"id": number, "x": 0} for number in range(101)))
    _, *additions = ddl(leat, sink.table, "hive", env=s3.direct_env)
    assert [each.count("PARTITION (") for each in additions] == [100, 1]
    assert set(re.findall("LOCATION '(.*)'", "\n".join(additions))) == {
        f"s3a://{s3.name}/data/rows/id={number}" for number in range(101)
    }


def test_trino_gets_a_connector_that_the_table_has(bin_dir, leat, appended, tmp_path):
    assert ddl(leat, appended, "trino", "--database", 'a"b', "--name", "o'clock") == [
        'CREATE SCHEMA IF NOT EXISTS "delta"."a""b"',
        'CALL "delta".system.register_table(\n  schema_name => \'a"b\',\n'
        "  table_name => 'o''clock',\n"
        f"  table_location => 'file://{appended.parents[1]}/it''s 100%;/rows')",
    ]
    with closing(Sink(bin_dir, tmp_path, record(id="int"), {"lake.formats": "iceberg"})) as sink:
        sink.publish({"id": 1})
    assert ddl(leat, sink.table, "trino")[1].startswith('CALL "iceberg".')
    assert ddl(leat, sink.table, "trino", "--catalog", "ice")[1].startswith('CALL "ice".')
    done = leat.run("ddl", sink.table, "--engine", "trino", "--connector", "delta")
    assert done.returncode == 2 and "lake.formats" in done.stderr
    (table,) = ddl(leat, sink.table, "hive")
    assert "PARTITION" not in table


@pytest.mark.parametrize(
    ("words", "complaint"),
    [
        ([], "--engine is missing"),
        (["--engine", "hvie"], "no engine 'hvie'"),
        (["--engine", "trino", "--connector", "x"], "no connector 'x'"),
        (["--engine", "hive", "--connector", "delta"], "only for --engine trino"),
        (["--engine", "spark", "--catalog", "x"], "only for Trino"),
        (["--engine", "spark", "--name", "a`; DROP"], "letters, digits"),
        (["--engine", "hive", "--database", "a.b"], "letters, digits"),
        (["--engine", "trino", "--location", "a\nb"], "control character"),
    ],
)
def test_wrong_options_print_nothing(leat, appended, words, complaint):
    done = leat.run("ddl", appended, *words)
    assert (done.returncode, done.stdout) == (2, "") and complaint in done.stderr


def contents(table):
    return {path: path.read_bytes() for path in table.rglob("*") if path.is_file()}


def own(rows):
    return ordered({k: v for k, v in row.items() if not k.startswith("_hoodie")} for row in rows)


def test_spark_runs_them_and_leaves_the_table_alone(bin_dir, leat, spark, merged, tmp_path):
    with closing(SalesSink(bin_dir, tmp_path / "it's;")) as sink:
        rows = sink.add(sales(1))
        before = contents(sink.table), contents(merged)
        for table, name in ((sink.table, "sales"), (merged, "visits")):
            for statement in ddl(leat, table, "spark", "--database", "shop", "--name", name):
                spark.sql(statement)
        assert own(spark.sql("SELECT * FROM shop.sales")) == ordered(rows)
        assert (contents(sink.table), contents(merged)) == before
        rows += sink.add(sales(2))
    spark.sql("REFRESH TABLE shop.sales")
    assert own(spark.sql("SELECT * FROM shop.sales")) == ordered(rows)
    for name, changed in (("visits_ro", 1), ("visits_rt", 2)):
        found = spark.sql(f"SELECT id, seq FROM shop.{name} ORDER BY id")
        assert [row["seq"] for row in found] == [1, changed, 1]


def run_in_hive(folder, script):
    """Hive's own shell, from the jars that come with Spark. It has no engine for queries."""
    spark = Path(_installed("ensure_spark")).parents[1]
    (jars,) = spark.glob("lib/*/site-packages/pyspark/jars")
    (folder / "script.sql").write_text(script)
    words = [Path(_installed("ensure_java_17")) / "bin/java", "-Xmx768m", "-XX:TieredStopAtLevel=1"]
    words += [f"-Djava.io.tmpdir={folder}", "--add-opens=java.base/java.net=ALL-UNNAMED"]
    words += ["-cp", f"{jars}/*:{_installed('ensure_hudi_bundle', BUNDLES[1])}"]
    words += ["org.apache.hadoop.hive.cli.CliDriver", "-S", "-f", "script.sql"]
    for setting in (
        f"hive.metastore.warehouse.dir={folder}/warehouse",
        f"hive.exec.scratchdir={folder}/scratch",
        "hive.metastore.schema.verification=false",
        "datanucleus.schema.autoCreateAll=true",
        "hive.cbo.enable=false",
    ):
        words += ["--hiveconf", setting]
    env = {"PATH": os.defpath, "HOME": str(folder), "LC_ALL": "C.UTF-8"}
    done = subprocess.run(
        words, cwd=folder, env=env, capture_output=True, text=True, timeout=3 * PATIENCE_S
    )
    assert done.returncode == 0, done.stderr[-5000:]
    return done.stdout


@pytest.mark.full
def test_hive_runs_them_twice(leat, appended, merged, tmp_path):
    script = "".join(
        leat.run("ddl", table, "--engine", "hive", "--database", "shop").stdout
        for table in (appended, merged)
    )
    before = sorted(merged.rglob("*")), sorted(appended.rglob("*"))
    questions = "SHOW PARTITIONS shop.`rows`;\nSHOW PARTITIONS shop.rows_rt;\n"
    answer = run_in_hive(tmp_path, 2 * script + questions)
    folders = [path.relative_to(merged) for path in merged.glob("floor=*/city=*")]
    assert sorted(re.findall(r"(?m)^(?:month|floor)=.*", answer)) == sorted(
        ["month=2011-01", "month=2011-02", *map(str, folders)]
    )
    # Hive makes the folder of a location that is not there.
    assert (sorted(merged.rglob("*")), sorted(appended.rglob("*"))) == before
