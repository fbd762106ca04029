"""pyiceberg and delta-rs read what the Hudi readers do."""

import random
import shutil
from contextlib import closing
from urllib.parse import quote

import pyarrow
import pytest
from mirrors import Delta, Iceberg, visible
from readers import Query, Refused, ordered
from tables import COPY_ON_WRITE, DELETE, MERGE_ON_READ, Sink, SinkError, record

ICEBERG, DELTA = MIRRORS = Iceberg(), Delta()
SCHEMA = record(id="string", seq="long", region="string?", amount="double?")
NO_BACKGROUND = {"lake.cluster.files": 0}
SHORT = {"lake.retention.ms": 1000}
FULL = pytest.mark.full
KINDS = {
    "append": {},
    "cow": {"key": ["id"], "ordering": "seq", "type": COPY_ON_WRITE, "buckets": 2},
    "mor": {"key": ["id"], "ordering": "seq", "type": MERGE_ON_READ, "buckets": 2},
}


def row(key, seq=1, region="north"):
    return {"id": str(key), "seq": seq, "region": region, "amount": seq / 4}


def agree(table, *hudi_readers, as_of=None, env=None):
    """The rows that all of them read."""
    query = Query("read_optimized", as_of=as_of)
    expected = ordered(visible(hudi_readers[0].read(table, query, env)))
    for reader in (*hudi_readers[1:], *MIRRORS):
        assert ordered(visible(reader.read(table, query, env))) == expected, reader.name
    return expected


def churn(sink, rounds, keyed, start=1):
    for seq in range(start, start + rounds):
        chance = random.Random(seq)
        keys = chance.sample(range(12), 5)
        if keyed:
            sink.send(row(keys.pop(), seq), action=DELETE)
        sink.publish(*(row(key, seq, chance.choice(["north", "south", None])) for key in keys))


def cluster(leat, table, env=None):
    done = leat.run("cluster", table, "--by", "id", env=env)
    assert done.returncode == 0, done.stderr


@pytest.mark.parametrize(
    "kind", [pytest.param("append", marks=FULL), pytest.param("cow", marks=FULL), "mor"]
)
def test_each_kind_of_table_through_compaction_and_cleaning(bin_dir, tmp_path, leat, hudi_rs, kind):
    options = KINDS[kind] | {"partition_by": ["region"]}
    with closing(Sink(bin_dir, tmp_path, SCHEMA, SHORT, **options)) as sink:
        churn(sink, 2, kind != "append")
        assert agree(sink.table, leat, hudi_rs)
        first = sink.instants()[1]
        churn(sink, 15, kind != "append", start=3)
    assert agree(sink.table, leat, hudi_rs)
    oldest = sink.instants()[0]
    assert oldest > first and agree(sink.table, leat, as_of=oldest)
    for mirror in MIRRORS:
        assert sum(each["leat.instant"] <= oldest for each in mirror.history(sink.table)) == 1
        with pytest.raises(Refused):
            mirror.read(sink.table, Query(as_of=first))


def test_clustering_changes_files_and_no_rows(bin_dir, tmp_path, leat, hudi_rs):
    with closing(Sink(bin_dir, tmp_path, SCHEMA, NO_BACKGROUND, partition_by=["region"])) as sink:
        churn(sink, 3, keyed=False)
        before = sink.instants()[-1]
        cluster(leat, sink.table)
        assert agree(sink.table, leat, hudi_rs) == agree(sink.table, leat, as_of=before)
        assert ICEBERG.files(sink.table) == DELTA.files(sink.table)
        assert len(DELTA.files(sink.table)) == 3
        sink.publish(row("last"))
    assert len(agree(sink.table, leat)) == 16
    *_, replaced, appended = ICEBERG.history(sink.table)
    assert (replaced["operation"], appended["operation"]) == ("replace", "append")
    assert replaced["added-records"] == replaced["deleted-records"] == replaced["total-records"]
    assert replaced["version"] == int(before + "002")
    *_, rewritten, _ = sorted((sink.table / "_delta_log").glob("*.json"))
    text = rewritten.read_text()
    assert '"dataChange":false' in text and '"dataChange":true' not in text


def test_a_moved_table_and_a_folder_with_an_odd_name(bin_dir, tmp_path, leat):
    with closing(Sink(bin_dir, tmp_path / "old", SCHEMA, NO_BACKGROUND)) as sink:
        churn(sink, 2, keyed=False)
    table = sink.table.rename(tmp_path / "é a+b")
    cluster(leat, f"file://{quote(str(table))}/")
    assert len(agree(table, leat)) == 10
    assert len(agree(table, leat, as_of=leat.commits(table)[1])) == 5
    assert ICEBERG.open(table).location() == f"file://{table}"


def test_a_link_to_the_folder_is_no_move(bin_dir, tmp_path, leat):
    (tmp_path / "disk").mkdir()
    (tmp_path / "lake").symlink_to("disk")
    with closing(Sink(bin_dir, tmp_path / "lake", SCHEMA, NO_BACKGROUND)) as sink:
        churn(sink, 2, keyed=False)
    done = leat.run("verify", sink.table)
    assert done.returncode == 0, done.stdout
    cluster(leat, sink.table)
    assert len(agree(sink.table, leat)) == 10
    assert ICEBERG.open(sink.table).location() == f"file://{sink.table}"


def test_hudi_alone_keeps_no_other_metadata(bin_dir, tmp_path, leat):
    with closing(Sink(bin_dir, tmp_path, SCHEMA, NO_BACKGROUND | {"lake.formats": "hudi"})) as sink:
        churn(sink, 2, keyed=False)
    cluster(leat, sink.table)
    assert not (sink.table / "metadata").exists() and not (sink.table / "_delta_log").exists()


def write_delta(table):
    from deltalake import write_deltalake

    rows = pyarrow.Table.from_pylist([row("theirs")])
    write_deltalake(
        table, rows.cast(pyarrow.schema(DELTA.open(table).schema().to_arrow())), mode="append"
    )
    return "_delta_log"


def write_iceberg(table, name):
    """What an engine does to change a property."""
    from pyiceberg.serializers import ToOutputFile

    opened = ICEBERG.open(table)
    name = name.format(int(opened.properties["leat.version"]) + 1)
    ToOutputFile.table_metadata(opened.metadata, opened.io.new_output(f"{table}/metadata/{name}"))
    return "metadata"


@pytest.mark.parametrize(
    "write",
    [
        write_delta,
        lambda table: write_iceberg(table, "v{}.metadata.json"),
        pytest.param(lambda table: write_iceberg(table, "{:05}-5f0c.metadata.json"), marks=FULL),
    ],
    ids=["delta", "iceberg-by-path", "iceberg-by-catalog"],
)
def test_an_engines_commit_is_refused_until_the_folder_is_removed(bin_dir, tmp_path, leat, write):
    with closing(Sink(bin_dir, tmp_path, SCHEMA)) as sink:
        sink.publish(row(1))
        folder = write(sink.table)
        with pytest.raises(SinkError, match=f"another writer.*remove the folder {folder},"):
            sink.publish(row(2))
        shutil.rmtree(sink.table / folder)
        for path in sink.table.glob("part-*"):
            path.unlink()
        sink.restart()
        sink.publish(row(3))
    assert agree(sink.table, leat) == [row(1), row(2), row(3)]


@pytest.mark.parametrize("rounds", [2, pytest.param(17, marks=FULL)])
def test_a_table_on_s3(bin_dir, s3, leat, hudi_rs, rounds):
    settings = SHORT | NO_BACKGROUND
    with closing(Sink(bin_dir, s3.url, SCHEMA, settings, s3.env, partition_by=["region"])) as sink:
        sink.publish(row("odd", region="a b/%+é"))
        churn(sink, rounds - 1, keyed=False)
    cluster(leat, sink.table, s3.env)
    assert len(agree(sink.table, leat, hudi_rs, env=s3.direct_env)) == 5 * rounds - 4


@FULL
def test_both_folders_stay_bounded(bin_dir, tmp_path, leat):
    def count(folder):
        return len(list((sink.table / folder).iterdir()))

    with closing(Sink(bin_dir, tmp_path, SCHEMA, SHORT, **KINDS["cow"])) as sink:
        for start in range(1, 80, 4):
            churn(sink, 4, keyed=True, start=start)
            assert count("metadata") <= 60 and count("_delta_log") <= 20
    for instant in sink.instants():
        assert agree(sink.table, leat, as_of=instant)


@pytest.mark.parametrize("partitions", [[], pytest.param(["region"], marks=FULL)])
def test_hudi_readers_pass_over_the_two_folders(bin_dir, tmp_path, reader, partitions):
    with closing(Sink(bin_dir, tmp_path, SCHEMA, partition_by=partitions)) as sink:
        for key in range(10):
            sink.publish(row(key))
    assert list(sink.table.glob("_delta_log/*.parquet"))
    assert agree(sink.table, reader) == ordered(map(row, range(10)))
