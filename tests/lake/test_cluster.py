"""Clustering changes which files hold a table's rows, and nothing that a reader is told."""

import gzip
import random
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from datetime import UTC, date, datetime
from decimal import Decimal

import pyarrow.parquet
import pytest
from profiles import RETAIL, customer_of, rows_of
from readers import Query, ordered
from tables import ADOPT_FIELDS, HILBERT, Sink, record

PLAIN = record(id="long", city="string", x="int", y="int?")
NO_BACKGROUND = {"lake.cluster.files": 0}
START_MS = 1_700_000_000_000


def some_rows(first, count, cities=("a", "b/c")):
    chance = random.Random(first)
    return [
        {
            "id": id,
            "city": chance.choice(cities),
            "x": chance.randrange(-500, 500),
            "y": id % 7 or None,
        }
        for id in range(first, first + count)
    ]


def cluster(leat, table, *words, env=None):
    done = leat.run("cluster", table, *words, env=env)
    assert done.returncode == 0, done.stderr
    return done.stdout


def live_files(leat, table):
    return [table / file["name"] for file in leat.show(table)["files"]]


def column(path, name):
    return pyarrow.parquet.ParquetFile(path).read([name])[name].to_pylist()


def replacements(table):
    return sorted(path.stem for path in (table / ".hoodie").glob("*.replacecommit"))


def leftovers(table):
    return [path for path in (table / ".hoodie" / ".temp").rglob("*") if path.is_file()]


@pytest.fixture(scope="module")
def history(bin_dir, leat, tmp_path_factory):
    """Rows, a clustering, a wider schema, more rows, and another. By commit: the rows so far."""
    root, rows, states = tmp_path_factory.mktemp("history"), [], {}
    options = {"partition_by": ["city"], "flags": ADOPT_FIELDS}
    with closing(Sink(bin_dir, root, PLAIN, NO_BACKGROUND, **options)) as sink:
        for step in range(6):
            if step % 3 == 2:
                cluster(leat, sink.table, "--by", "x,y", "--curve", "hilbert")
            else:
                extra = {"note": "n"} if step > 2 else {}
                rows += (new := [row | extra for row in some_rows(len(rows), 40)])
                sink.publish(*new)
            states[leat.commits(sink.table)[-1]] = list(rows)
    assert len(states) == 6 and len(live_files(leat, sink.table)) == 2
    return sink.table, states


def without_nulls(rows):
    return ordered([{k: v for k, v in row.items() if v is not None} for row in rows])


def test_every_reader_finds_the_same_rows_at_every_commit(reader, history):
    table, states = history
    times = list(states)
    queries = [Query(), *(Query(as_of=time) for time in times)]
    expected = [states[times[-1]], *states.values()]
    for since, until in ((0, 1), (0, 2), (1, 2), (2, 4), (0, 5), (3, 5)):
        queries.append(Query("incremental", since=times[since], until=times[until]))
        expected.append(states[times[until]][len(states[times[since]]) :])
    for query, found, rows in zip(queries, reader.read_each(table, queries), expected, strict=True):
        if reader.name == "spark-1.1.1" and query.kind == "incremental":  # See docs/lake.md.
            rows = [row | {"city": row["city"].replace("/", "%2F")} for row in rows]
        assert without_nulls(found) == without_nulls(rows), query


def test_a_row_keeps_its_commit_time_and_key_and_names_its_new_file(leat, history):
    table, states = history
    *_, before, _ = states
    old, new = leat.read_each(table, [Query(as_of=before, meta=True), Query(meta=True)])
    assert {row.pop("_hoodie_file_name") for row in new} == {
        path.name for path in live_files(leat, table)
    }
    for row in old:
        del row["_hoodie_file_name"]
    assert ordered(new) == ordered(old)


VALUES = {
    "boolean": ("boolean", [False, True]),
    "long": ("long", [-(2**63), -1, 0, 255, 256, 2**63 - 1]),
    "float": ("float", [-3e38, -1.5, 0.0, 0.25, 2.0]),
    "double": ("double", [-1e300, -1e-300, 0.0, 1e-300, 1.0, 1e300]),
    "string": ("string", ["", "\0", "\0\0", "\1", "a", "a\0", "ab", "é", "😀"]),
    "date": ({"type": "int", "logicalType": "date"}, [date(1969, 1, 1), date(2011, 1, 1)]),
    "timestamp": (
        {"type": "long", "logicalType": "timestamp-micros"},
        [datetime(year, 1, 1, tzinfo=UTC) for year in (1960, 1970, 2011)],
    ),
    "decimal": (
        {"type": "bytes", "logicalType": "decimal", "precision": 12, "scale": 3},
        [Decimal(text) for text in ("-1000.5", "-0.001", "0", "0.255", "0.256", "99")],
    ),
}


def test_every_type_sorts_by_its_value_with_nulls_first(bin_dir, leat, tmp_path):
    schema = record(n="int", **{name: ["null", kind] for name, (kind, _) in VALUES.items()})
    chance = random.Random(1)
    rows = [
        {name: chance.choice([None, *values]) for name, (_, values) in VALUES.items()}
        | {"n": chance.randrange(3)}
        for _ in range(200)
    ]
    with closing(Sink(bin_dir, tmp_path, schema)) as sink:
        sink.publish(*rows)
    assert not sink.dead
    for name in VALUES:
        cluster(leat, sink.table, "--by", f"{name},n")
        (path,) = live_files(leat, sink.table)
        found = list(zip(column(path, name), column(path, "n"), strict=True))
        assert len(found) == len(rows) and len({value for value, _ in found}) > 2
        assert found == sorted(found, key=lambda pair: (pair[0] is not None, pair)), name


def test_a_sort_that_spills_gives_files_of_the_size_asked_for(bin_dir, leat, tmp_path):
    rows = some_rows(0, 20_000)
    with closing(Sink(bin_dir, tmp_path, PLAIN)) as sink:
        sink.publish(*rows)
    words = ["--by", "x", "--file-bytes", "32K", "--buffer-bytes", "64K"]
    assert "Would rewrite 1 file" in cluster(leat, sink.table, *words, "--dry-run")
    assert not replacements(sink.table)

    (tmp_path / "file").touch()
    failed = leat.run("cluster", sink.table, *words, env={"TMPDIR": str(tmp_path / "file")})
    assert failed.returncode == 1 and "temporary file" in failed.stderr
    assert not replacements(sink.table) and not leftovers(sink.table)

    cluster(leat, sink.table, *words)
    paths = sorted(live_files(leat, sink.table), key=lambda path: column(path, "x"))
    assert len(paths) > 3 and all(24_000 < path.stat().st_size < 44_000 for path in paths[:-1])
    found = [pair for path in paths for pair in zip(column(path, "x"), column(path, "id"))]  # noqa: B905
    assert found == sorted((row["x"], row["id"]) for row in rows)
    assert cluster(leat, sink.table, *words) == "Nothing needs clustering.\n"
    assert not leftovers(sink.table)


def test_small_files_are_merged_in_the_background_and_then_cleaned(
    bin_dir, leat, hudi_rs, tmp_path
):
    settings = {"lake.retention.ms": 0, "lake.cluster.files": 4}
    rows = some_rows(0, 400, ["a"])
    with closing(Sink(bin_dir, tmp_path, PLAIN, settings, partition_by=["city"])) as sink:
        for first in range(0, len(rows), 10):
            sink.publish(*rows[first : first + 10])
            if first == 200:
                sink.restart()
    assert len(live_files(leat, sink.table)) < 12 and len(sink.files()) < 30
    assert replacements(sink.table)[0] > sink.instants()[0] > "20231114221340"
    for reader in (leat, hudi_rs):
        assert ordered(reader.read(sink.table)) == ordered(rows)


def test_a_partition_that_falls_quiet_is_sorted_once(bin_dir, leat, tmp_path):
    rows = some_rows(0, 90)
    options = {"partition_by": ["city"], "cluster_by": ["x"], "curve": HILBERT}
    with closing(Sink(bin_dir, tmp_path, PLAIN, **options)) as sink:
        for first in range(0, len(rows), 30):
            sink.publish(*rows[first : first + 30])
        assert not replacements(sink.table)
        for hour in range(1, 6):
            sink.publish(wall_time_ms=START_MS + hour * 3_600_000)
    assert len(replacements(sink.table)) == 1 and not leftovers(sink.table)
    for path in live_files(leat, sink.table):
        city = column(path, "city")[0]
        assert column(path, "x") == sorted(row["x"] for row in rows if row["city"] == city)
    assert cluster(leat, sink.table) == "Nothing needs clustering.\n"


def test_the_command_takes_the_sinks_order_and_the_partitions_named(bin_dir, leat, tmp_path):
    options = {"partition_by": ["city"], "cluster_by": ["x"]}
    with closing(Sink(bin_dir, tmp_path, PLAIN, NO_BACKGROUND, **options)) as sink:
        sink.publish(*some_rows(0, 50))
    assert "1 file with 1 in 1 partition" in cluster(leat, sink.table, "--partition", "city=b*")
    is_sorted = {
        path.parent.name: column(path, "x") == sorted(column(path, "x"))
        for path in live_files(leat, sink.table)
    }
    assert is_sorted == {"city=a": False, "city=b%2Fc": True}


def test_commands_and_a_live_sink_take_turns_on_s3(bin_dir, leat, hudi_rs, s3):
    env, rows = s3.direct_env, some_rows(0, 10)
    with closing(Sink(bin_dir, s3.url, PLAIN, {"lake.cluster.files": 3}, env)) as sink:
        sink.publish(*rows)

        def cluster_thrice(by):
            runs = [leat.run("cluster", sink.table, "--by", by, env=env) for _ in range(3)]
            assert all(not run.returncode or "replaced or cleaned" in run.stderr for run in runs)
            return sum("replaced" in run.stdout for run in runs)

        with ThreadPoolExecutor() as pool:
            commands = [pool.submit(cluster_thrice, by) for by in ("x", "y")]
            while not all(command.done() for command in commands):
                rows += (new := some_rows(len(rows), 5))
                sink.publish(*new)
                assert sorted(row["id"] for row in hudi_rs.read(sink.table, env=env)) == list(
                    range(len(rows))
                )
            assert sum(command.result() for command in commands) > 0
    assert ordered(leat.read(sink.table, env=env)) == ordered(rows)


def test_a_damaged_file_is_not_replaced_and_rows_still_come(bin_dir, leat, tmp_path):
    with closing(
        Sink(bin_dir, tmp_path, PLAIN, {"lake.cluster.files": 2, "lake.formats": "hudi"})
    ) as sink:
        sink.publish(*some_rows(0, 100))
        (path,) = live_files(leat, sink.table)
        whole = path.read_bytes()
        path.write_bytes(whole[:40] + bytes(60) + whole[100:])
        for first in range(100, 400, 100):
            sink.publish(*some_rows(first, 100))
        done = leat.run("cluster", sink.table)
        assert done.returncode == 1 and path.name in done.stderr
        path.write_bytes(whole)
    assert path in live_files(leat, sink.table)
    assert len(leat.read(sink.table)) == 400


@pytest.mark.parametrize(
    ("words", "reason"),
    [
        (["--by", "z"], "no column 'z'"),
        (["--by", "x,x"], "'x' twice"),
        (["--by", "x;y"], "cannot be sorted by 'x;y'"),
        (["--by", ","], "no columns"),
        (["--by", "a,b,c,d,e,f,g,h,i"], "8 columns at most"),
        (["--curve", "hilbert"], "no columns"),
        (["--by", "x", "--curve", "peano"], "use linear, z-order or hilbert"),
        (["--file-bytes", "1"], "from 16K to 4G"),
        (["--partition", "city=z"], "no partition matches"),
    ],
)
def test_a_wrong_command_line_is_refused(leat, history, words, reason):
    done = leat.run("cluster", history[0], *words)
    assert done.returncode == 2 and reason in done.stderr


def test_only_our_own_append_only_tables_are_clustered(bin_dir, leat, tmp_path):
    with closing(Sink(bin_dir, tmp_path, PLAIN, key=["id"])) as sink:
        sink.publish(*some_rows(0, 5))
    assert "has a key" in leat.run("cluster", sink.table).stderr
    for options, reason in (
        ({"key": ["id"], "cluster_by": ["x"]}, "cannot have `cluster_by`"),
        ({"cluster_by": ["z"]}, "no column 'z'"),
        ({"curve": HILBERT}, "a curve needs columns"),
    ):
        refused = Sink(bin_dir, tmp_path, PLAIN, **options)
        answer, _ = refused.process.communicate()
        assert refused.process.returncode == 1 and reason in answer.decode()


@pytest.mark.parametrize(
    ("name", "text"),
    [("29990101000000123.commit.requested", ""), ("hoodie.properties", "hoodie.table.version=8")],
    ids=["a write", "an upgrade"],
)
def test_a_table_that_another_writer_has_taken_is_left_alone(bin_dir, leat, tmp_path, name, text):
    with closing(Sink(bin_dir, tmp_path, PLAIN, NO_BACKGROUND)) as sink:
        sink.publish(*some_rows(0, 5))
    path = sink.table / ".hoodie" / name
    path.write_text(path.read_text().replace("hoodie.table.version=6", text) if text else "")
    before = sink.files()
    done = leat.run("cluster", sink.table, "--by", "x")
    assert done.returncode == 1 and "is not leat's to change" in done.stderr
    assert sink.files() == before


SORT_COLUMNS = ("customer", "stock_code", "unit_price")


def bounds_of(path):
    """Each sort column's least and greatest value, as an engine has them from the footer."""
    footer = pyarrow.parquet.ParquetFile(path).metadata
    (group,) = (footer.row_group(index) for index in range(footer.num_row_groups))
    chunks = (group.column(index) for index in range(group.num_columns))
    return {
        chunk.path_in_schema: (chunk.statistics.min, chunk.statistics.max)
        for chunk in chunks
        if chunk.path_in_schema in SORT_COLUMNS and chunk.statistics.has_min_max
    }


def mean_reads(paths, probes):
    """By column: the files and the bytes that a query for one value cannot rule out."""
    files = [(bounds_of(path), path.stat().st_size) for path in paths]
    means = {}
    for name, values in probes.items():
        sizes = [
            size
            for value in values
            for bounds, size in files
            if name in bounds and bounds[name][0] <= value <= bounds[name][1]
        ]
        means[name] = (len(sizes) / len(values), sum(sizes) / len(values))
    return means


@pytest.mark.full
def test_clustering_the_retail_data_spares_selective_queries(bin_dir, leat, tmp_path):
    """With -s it prints the table of docs/lake-clustering.md."""
    if not RETAIL.exists():
        pytest.skip(f"the retail data is not in {RETAIL}")
    rows = [
        {
            "invoice": row["InvoiceNo"],
            "stock_code": row["StockCode"],
            "description": row["Description"],
            "quantity": int(row["Quantity"]),
            "time": row["InvoiceDate"],
            "unit_price": float(row["UnitPrice"]),
            "customer": customer_of(row) or None,
        }
        for row in rows_of(gzip.decompress((RETAIL / "online-retail.csv.gz").read_bytes()))
    ]
    schema = record(
        invoice="string",
        stock_code="string",
        description="string",
        quantity="int",
        time={"type": "long", "logicalType": "timestamp-micros"},
        unit_price="double",
        customer="string?",
    )
    with closing(
        Sink(bin_dir, tmp_path, schema, NO_BACKGROUND | {"lake.file.bytes": "128K"})
    ) as sink:
        sink.publish(*rows)
    assert not sink.dead
    drawn = random.Random(0).sample([row for row in rows if row["customer"]], 1000)
    probes = {name: [row[name] for row in drawn] for name in SORT_COLUMNS}
    reads = {}
    for curve in ("none", "linear", "z-order", "hilbert"):
        if curve != "none":
            cluster(leat, sink.table, "--by", ",".join(SORT_COLUMNS), "--curve", curve)
        paths = live_files(leat, sink.table)
        assert sum(len(column(path, "quantity")) for path in paths) == len(rows) == 541_909
        reads[curve] = mean_reads(paths, probes)
        cells = [(len(paths), sum(path.stat().st_size for path in paths)), *reads[curve].values()]
        print(
            f"| {curve} |", *(f"{files:.1f} files, {size / 1e6:.2f} MB |" for files, size in cells)
        )

    for measure in (0, 1):
        assert reads["linear"]["customer"][measure] * 10 <= reads["none"]["customer"][measure]
        for name in SORT_COLUMNS:
            for curve in ("z-order", "hilbert"):
                assert reads[curve][name][measure] < reads["none"][name][measure], (curve, name)
