"""`leat lake import`, of files as people write them and of tables that Spark wrote."""

import json
import random
import shutil
import subprocess
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from datetime import UTC, date, datetime
from decimal import Decimal

import pyarrow
import pyarrow.parquet
import pytest
from mirrors import Delta, Iceberg
from readers import BUNDLES, Query, ordered
from s3_proxy import error
from tables import COPY_ON_WRITE, DELETE, PUT, Model, Sink, SinkError, record

PLAIN = record(id="long", city="string")
KEYED = record(id="string", seq="long", city="string?", note="string?")
IMPORTED = {"lake.imported": "rows"}
NOON = datetime(2011, 3, 4, 12, 0, 0, 123456, UTC)


def write(path, rows, schema=None, **options):
    path.parent.mkdir(parents=True, exist_ok=True)
    pyarrow.parquet.write_table(pyarrow.Table.from_pylist(rows, schema), path, **options)
    return rows


def plain_rows(first, count):
    return [{"id": id, "city": "ab"[id % 2]} for id in range(first, first + count)]


def load(leat, source, table, *words, env=None):
    done = leat.run("import", source, table, *words, "--yes", env=env)
    assert done.returncode == 0, done.stderr
    return done.stdout


def refusal(leat, source, table, *words):
    done = leat.run("import", source, table, *words, "--yes")
    assert done.returncode == 1, done.stdout
    return done.stderr


def check(readers, table, rows):
    for reader in readers:
        assert ordered(reader.read(table)) == ordered(rows), reader.name


def check_sound(leat, table):
    done = leat.run("verify", table, "--json")
    assert json.loads(done.stdout)["findings"] == []
    assert not [path for path in (table / ".hoodie" / ".temp").rglob("*") if path.is_file()]


def without(rows, *names):
    return [{name: value for name, value in row.items() if name not in names} for row in rows]


def now_ms():
    return int(time.time()) * 1000


def test_a_folder_of_files_that_differ(leat, hudi_rs, tmp_path):
    source, table = tmp_path / "sales.parquet", tmp_path / "sales"
    narrow = pyarrow.schema(
        [
            ("id", pyarrow.int32()),
            ("Unit Price", pyarrow.decimal128(5, 2)),
            ("qty", pyarrow.int64()),
        ]
        + [("at", pyarrow.timestamp("ns")), ("note", pyarrow.null())]
    )
    old = [{"id": 1, "Unit Price": Decimal("2.55"), "qty": 3, "at": NOON, "note": None}]
    write(
        source / "day=2011-03-04/shop=007/000000_0",
        old,
        narrow,
        use_deprecated_int96_timestamps=True,
    )
    new = {"ID": 2**40, "qty": 1.5, "at": NOON, "note": "é", "tags": [{"a": 1}, None]}
    write(source / "day=2011-03-05/shop=a%2Fb/part-0.snappy.parquet", [new], compression="gzip")
    write(source / "day=2011-03-05/shop=__HIVE_DEFAULT_PARTITION__/part-0.parquet", [{"id": 3}])
    write(source / "_temporary/0/part-9.parquet", [{"id": 666}])
    for name in ["_SUCCESS", ".part-0.parquet.crc", "README.txt"]:
        (source / name).write_text("" if name == "_SUCCESS" else "not Parquet")

    done = leat.run("import", source, table)
    assert "Would import 3 rows from 3 files" in done.stdout and "README.txt" in done.stdout
    assert "partitioned by day,shop" in done.stdout and not table.exists()

    load(leat, source, table)
    blank = dict.fromkeys(["Unit_Price", "qty", "at", "note", "tags", "shop"])
    blank["day"] = date(2011, 3, 5)
    first = {"Unit_Price": Decimal("2.55"), "qty": 3.0, "at": NOON, "day": date(2011, 3, 4)}
    rows = [
        blank | first | {"id": 1, "shop": "007"},
        blank | without([new], "ID")[0] | {"id": 2**40, "shop": "a/b"},
        blank | {"id": 3},
    ]
    check([leat, hudi_rs], table, rows)

    moved = source.rename(tmp_path / "moved")
    write(moved / "day=2011-03-06/shop=x/part-0.parquet", [{"id": 3, "late": True}])
    assert "rows of 1 file already" in load(leat, moved / "day=2011-03-04", table)
    assert "rows of 3 files already" in load(leat, moved, table)
    late = blank | {"id": 3, "day": date(2011, 3, 6), "shop": "x", "late": True}
    check([leat], table, [row | {"late": None} for row in rows] + [late])
    assert leat.read(table, Query("incremental", since=leat.commits(table)[-2])) == [late]
    check_sound(leat, table)


@pytest.mark.full
@pytest.mark.parametrize(
    "options",
    [{"partition_by": ["city"]}, {}, {"type": COPY_ON_WRITE}],
    ids=["partitioned", "plain", "copy-on-write"],
)
def test_a_sink_carries_on_in_a_keyed_table(bin_dir, leat, hudi_rs, tmp_path, options):
    chance, model, table = random.Random(1), Model(), tmp_path / "rows"

    def some_row():
        id, city = f"k{chance.randrange(300)}", chance.choice("abc")
        return {"id": id, "seq": chance.randrange(9), "city": city, "note": str(chance.random())}

    for number in range(2):
        rows = [some_row() | {"extra": number} for _ in range(1500)]
        for row in write(tmp_path / f"source/{number}.parquet", rows):
            model.apply(PUT, row)
    words = ["--key", "id", "--ordering", "seq", "--buckets", 3, "--buffer-bytes", "64K"]
    words += ["--partition-by", ",".join(options.get("partition_by", []))]
    words += ["--type", "copy-on-write"] if "type" in options else []
    assert f"Left out {3000 - len(model.rows())} " in load(leat, tmp_path / "source", table, *words)

    options = options | {"key": ["id"], "ordering": "seq", "buckets": 3, "wall_time_ms": now_ms()}
    with closing(Sink(bin_dir, tmp_path, KEYED, IMPORTED, **options)) as sink:
        sink.erase("k1")
        model.erase("k1")
        sink.publish()
        for _ in range(4):
            for _ in range(150):
                action, row = chance.choice([PUT, PUT, DELETE]), some_row()
                row["id"] += "0"
                sink.send(row, action=action)
                model.apply(action, row | {"extra": None})
            sink.publish()
            sink.restart()
    for reader in leat, hudi_rs:
        assert ordered(without(reader.read(table), "_hoodie_is_deleted")) == ordered(model.rows())
    check_sound(leat, table)
    assert "already" in load(leat, tmp_path / "source", table)
    write(tmp_path / "source/2.parquet", [some_row()])
    assert "has a key, and has been written" in refusal(leat, tmp_path / "source", table)


@pytest.mark.full
@pytest.mark.parametrize(
    "name",
    [
        "v6_cow_nonpartitioned",
        "v6_cow_complexkey_hivestyle",
        "v6_cow_overwrite",
        "v6_mor_avro_delete",
        "v6_mor_parquet_rollback",
        "v8_mor_avro",
        "v9_mor_compacted_clustered",
    ],
)
def test_tables_that_spark_wrote(leat, hudi_rs, sample, tmp_path, name):
    source, table = sample(name), tmp_path / "copy"
    load(leat, source, table)
    assert "already" in load(leat, source, table)
    for reader in leat, hudi_rs:
        rows = without(reader.read(table), "_hoodie_is_deleted")
        assert rows and ordered(rows) == ordered(leat.read(source))
    assert "hoodie.table.recordkey.fields" in (table / ".hoodie/hoodie.properties").read_text()


@pytest.mark.full
def test_beside_a_running_sink(bin_dir, leat, hudi_rs, tmp_path):
    settings = {"lake.retention.ms": 0, "lake.cluster.files": 4}
    rows, done = plain_rows(0, 4), threading.Event()
    for number in range(6):
        rows += write(tmp_path / f"source/{number}.parquet", plain_rows(10_000 * (number + 1), 50))
    with closing(Sink(bin_dir, tmp_path, PLAIN, settings, partition_by=["city"])) as sink:
        sink.publish(*rows[:4])

        def publish():
            rounds = 0
            while not done.wait(0.1) or rounds < 20:
                rounds += 1
                rows.extend(batch := plain_rows(4 * rounds, 4))
                sink.publish(*batch)

        def import_all():
            """Two of these race, so either may be told to try again."""
            words = "import", tmp_path / "source", sink.table, "--commit-bytes", 1, "--yes"
            while (attempt := leat.run(*words)).returncode:
                assert any(
                    why in attempt.stderr for why in ("another import", "again", "collected")
                )

        with ThreadPoolExecutor() as pool:
            publishing = pool.submit(publish)
            try:
                for importing in [pool.submit(import_all) for _ in range(2)]:
                    importing.result()
            finally:
                done.set()
            publishing.result()
        for number in range(16):
            rows += (batch := plain_rows(90_000 + number, 1))
            sink.publish(*batch)
    assert not list((sink.table / ".hoodie").glob("?????????????????.commit")), "not trimmed"
    assert "rows of 6 files already" in load(leat, tmp_path / "source", sink.table)
    check([leat, hudi_rs, Iceberg(), Delta()], sink.table, rows)

    write(tmp_path / "wider.parquet", [{"id": 1, "city": "a", "more": 1}])
    assert "has the column 'more'" in refusal(leat, tmp_path / "wider.parquet", sink.table)
    write(tmp_path / "null.parquet", [{"id": 1, "city": "a"}, {"id": None, "city": "a"}])
    assert "null.parquet: row 2: field 'id'" in refusal(leat, tmp_path / "null.parquet", sink.table)
    load(leat, tmp_path / "wider.parquet", sink.table, "--without", "more")
    check([leat], sink.table, [*rows, {"id": 1, "city": "a"}])


@pytest.mark.full
@pytest.mark.parametrize("words", [["--commit-bytes", 1], ["--key", "id", "--buckets", 2]])
def test_it_is_killed_at_each_write_and_repeated(leat, s3, tmp_path, words):
    """Every run gets one write further than the last, and is killed as that takes effect."""
    files = [write(tmp_path / f"{n}.parquet", plain_rows(10 * n, 10)) for n in range(2)]
    wholes = [[], files[0] + files[1]] + ([] if "--key" in words else [files[0]])
    table, allowed, process = f"{s3.url}/rows", 0, None
    words = ["import", tmp_path, table, *words, "--set", "lake.formats=hudi", "--yes"]

    def is_fatal(request):
        nonlocal left
        left -= request.method != "GET"
        return left < 0

    def kill(request):
        process.kill()
        process.wait()
        if left == -1:
            request.deliver()
        return error(503, "Gone")(request)

    while not process or process.returncode:
        left, allowed = allowed, allowed + 1
        s3.proxy.inject(kill, when=is_fatal)
        process = subprocess.Popen(
            [leat.program, "lake", *map(str, words)],
            env=s3.env | {"AWS_EC2_METADATA_DISABLED": "true"},
            stdout=subprocess.DEVNULL,
        )
        assert process.wait() in (0, -9)
        s3.proxy.heal()
        if any(name.endswith("hoodie.properties") for name in s3.list()):
            rows = without(leat.read(table, env=s3.env), "_hoodie_is_deleted")
            assert ordered(rows) in map(ordered, wholes)
    assert ordered(rows) == ordered(wholes[1]) and allowed > 5
    assert not [name for name in s3.list() if "/.temp/" in name]
    assert leat.run("verify", table, env=s3.env).returncode == 0


@pytest.mark.full
def test_what_is_refused_leaves_nothing(leat, sample, tmp_path):
    source, table = tmp_path / "source", tmp_path / "rows"
    source.mkdir()
    assert "nothing to import" in refusal(leat, source, table)
    write(source / "a.parquet", [{"id": 1, "x": 1}, {"id": None, "x": 2}])
    assert "a.parquet: row 2" in refusal(leat, source, table, "--key", "id")
    assert "'nope'" in refusal(leat, source, table, "--key", "nope")
    assert "within the source" in refusal(leat, source, source / "rows")
    assert "no table of leat's" in refusal(leat, source, sample("v6_cow_overwrite"))
    write(source / "b.parquet", [{"id": 1, "x": "one"}])
    assert "b.parquet: the column 'x' is string here, and long" in refusal(leat, source, table)
    (source / "b.parquet").write_bytes((source / "a.parquet").read_bytes()[:-20])
    assert "b.parquet" in refusal(leat, source, table)
    (source / "b.parquet").unlink()
    write(source / "_delta_log/0.checkpoint.parquet", [{"id": 1}])
    assert "a Delta table" in refusal(leat, source, table)
    shutil.rmtree(source / "_delta_log")
    assert not table.exists()

    load(leat, source, table)
    assert "cannot become" in refusal(leat, sample("v6_mor_avro_update"), table, "--key", "uuid")
    write(source / "a.parquet", [{"id": 1, "x": 1}, {"id": 7, "x": 2}])
    assert "a.parquet has changed" in refusal(leat, source, table)
    assert len(leat.read(table)) == 2


@pytest.mark.full
def test_a_sink_takes_over_only_when_told_and_alone(bin_dir, leat, hudi_rs, tmp_path):
    timed = record(id="long", at={"type": "long", "logicalType": "timestamp-micros"})
    (tmp_path / "schema.avsc").write_text(json.dumps(timed))
    rows = write(tmp_path / "source/month=wrong/a.parquet", [{"id": 1, "at": NOON}])
    words = "--partition-by", "month(at)", "--schema", tmp_path / "schema.avsc"
    load(leat, tmp_path / "source", tmp_path / "rows", *words)
    options = {"partition_by": ["month(at)"], "wall_time_ms": now_ms()}
    later = {"id": 2, "at": NOON}
    untold = Sink(bin_dir, tmp_path, timed, **options)
    with closing(untold), pytest.raises(SinkError, match=r"lake\.imported"):
        untold.publish(later)
    with closing(Sink(bin_dir, tmp_path, timed, IMPORTED, **options)) as sink:
        sink.publish(later)
        rows += write(tmp_path / "source/b.parquet", [{"id": 3, "at": NOON}])
        load(leat, tmp_path / "source", sink.table)
        sink.publish(later)
    second = Sink(bin_dir, tmp_path, timed, IMPORTED, **options)
    with closing(second), pytest.raises(SinkError, match="another sink"):
        second.publish(later, wall_time_ms=now_ms() + 3_600_000)
    rows = [row | {"month": "2011-03"} for row in [*rows, later, later]]
    check([leat, hudi_rs, Iceberg(), Delta()], sink.table, rows)


@pytest.mark.full
def test_the_other_commands_bear_an_imported_table(leat, hudi_rs, tmp_path):
    source, table, replica = tmp_path / "source", tmp_path / "rows", tmp_path / "replica"
    replica.mkdir()
    rows = []
    for number in range(3):
        rows += write(source / f"{number}.parquet", plain_rows(10 * number, 10))
        load(leat, source, table, "--partition-by", "city")
        assert leat.run("replicate", table, replica).returncode == 0
    for words in [["cluster"], ["erase", "--column", "id", "--value", 0, "--yes"], ["gc", "--yes"]]:
        done = leat.run(words[0], table, *words[1:])
        assert done.returncode == 0, done.stderr
    assert len(leat.show(table)["files"]) == 2
    assert "rows of 3 files already" in load(leat, source, table)
    assert leat.run("replicate", table, replica).returncode == 0
    assert "is a replica" in refusal(leat, source, replica)
    for place in table, replica:
        check([leat, hudi_rs], place, rows[1:])
    check_sound(leat, table)


@pytest.mark.full
def test_spark_reads_what_an_import_and_a_sink_wrote(bin_dir, leat, sparks, tmp_path):
    spark = sparks[BUNDLES[0]]
    rows = [{"id": f"k{n}", "seq": 1, "city": "ab"[n % 2], "note": "old"} for n in range(10)]
    write(tmp_path / "source/a.parquet", rows)
    load(leat, tmp_path / "source", tmp_path / "appended", "--partition-by", "city")
    check([spark], tmp_path / "appended", rows)
    load(leat, tmp_path / "source", tmp_path / "rows", "--key", "id", "--ordering", "seq")
    options = {"key": ["id"], "ordering": "seq", "wall_time_ms": now_ms()}
    with closing(Sink(bin_dir, tmp_path, KEYED, IMPORTED, **options)) as sink:
        rows[0] |= {"seq": 2, "note": "new"}
        sink.publish(rows[0], rows[1] | {"seq": 0, "note": "late"})
    assert ordered(without(spark.read(sink.table), "_hoodie_is_deleted")) == ordered(rows)


@pytest.mark.full
def test_a_sink_knows_every_key_before_its_first_row(bin_dir, leat, tmp_path):
    """The file has more keys than are read at a time, and the last of them moves at once."""
    rows = [{"id": f"k{n:05}", "seq": 1, "city": "a", "note": None} for n in range(9000)]
    write(tmp_path / "a.parquet", rows)
    words = "--key", "id", "--ordering", "seq", "--partition-by", "city", "--buckets", 1
    load(leat, tmp_path / "a.parquet", tmp_path / "rows", *words)
    options = {"key": ["id"], "ordering": "seq", "partition_by": ["city"], "buckets": 1}
    with closing(
        Sink(bin_dir, tmp_path, KEYED, IMPORTED, wall_time_ms=now_ms(), **options)
    ) as sink:
        for row in rows[-1], rows[4096], rows[4095]:
            row |= {"seq": 2, "city": "b"}
            sink.send(row)
        sink.publish(rows[0] | {"seq": 0, "city": "b"})
    assert ordered(without(leat.read(sink.table), "_hoodie_is_deleted")) == ordered(rows)
