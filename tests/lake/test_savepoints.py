"""`leat lake savepoint`, and what the cleaner and `gc` leave of a pinned commit."""

import json
from contextlib import closing

import fastavro
import pytest
from readers import SNAPSHOT, Query, Refused
from resting import BRIEF, KEYED, ROW, refusal, rows_of, visible
from tables import COPY_ON_WRITE, DELETE, Sink
from upkeep import findings, gc, orphans_in, run_json


def test_a_savepoint_is_hudis_and_is_shown(leat, table):
    instant, comment = table.commits[-2], 'before "é😀"\x1b[0m\nnext'
    words = ["savepoint", "create", table.folder, instant + "500", "--comment", comment]
    assert run_json(leat, *words, env={"USER": "ann"}) == {"instant": instant, "is_new": True}
    assert run_json(leat, *words[:4]) == {"instant": instant, "is_new": False}

    with (table.folder / f".hoodie/{instant}.savepoint").open("rb") as file:
        (body,) = fastavro.reader(file)
    assert (body["savepointedBy"], body["comments"]) == ("ann", comment)
    partitions = body["partitionMetadata"].values()
    named = {f"{p['partitionPath']}/{name}" for p in partitions for name in p["savepointDataFile"]}
    shown = run_json(leat, "show", table.folder, "--as-of", instant)
    last = (table.folder / table.commit_file(-1)).read_text()
    later = {
        s["path"] for stats in json.loads(last)["partitionToWriteStats"].values() for s in stats
    }
    assert named == {each["name"] for each in shown["files"]} - later

    listed = run_json(leat, "savepoint", "list", table.folder)["savepoints"]
    assert listed == shown["savepoints"]
    assert [(each["instant"], each["state"], each["comment"]) for each in listed] == [
        (table.commits[0], "completed", ""),
        (instant, "completed", comment),
    ]
    for words in (["savepoint", "list"], ["show"]):
        text = leat.run(*words, table.folder).stdout
        assert 'before "é😀"' in text and "\x1b" not in text and "\nnext" not in text


def test_an_unfinished_savepoint_can_only_be_deleted(leat, table):
    instant = table.commits[-1]
    name = table.put(f".hoodie/{instant}.savepoint.inflight")
    assert findings(leat, table.folder, "--quick") == {("note", "savepoint", name)}
    assert "delete it and create it again" in refusal(leat, "savepoint", "create", table.folder)
    assert leat.run("savepoint", "delete", table.folder, instant).returncode == 0
    assert run_json(leat, "savepoint", "create", table.folder)["is_new"]


def test_deleting_a_savepoint_lets_gc_finish_the_clean(leat, table):
    rows = leat.read(table.folder)
    assert leat.run("savepoint", "delete", table.folder, table.commits[0]).returncode == 0
    with pytest.raises(Refused, match="cleaned"):
        leat.read(table.folder, Query(as_of=table.commits[0]))
    assert gc(leat, table.folder, "--yes", "--grace", "2h")[table.pinned] == (
        "superseded",
        "recent",
    )
    assert run_json(leat, "gc", table.folder, "--grace", "0")["unfinished"] == ["clean"]
    assert table.pinned in orphans_in(table.folder)
    assert gc(leat, table.folder, "--yes")[table.pinned] == ("superseded", "removed")
    assert orphans_in(table.folder) == [] and findings(leat, table.folder) == set()
    assert leat.commits(table.folder)[0] == table.earliest and leat.read(table.folder) == rows


KINDS = {
    "merge-on-read": KEYED,
    "copy-on-write": KEYED | {"type": COPY_ON_WRITE},
    "append-only": {"partition_by": ["city"], "writers": 1},
}


@pytest.fixture(
    scope="module",
    params=["merge-on-read", *(pytest.param(k, marks=pytest.mark.full) for k in list(KINDS)[1:])],
)
def pinned(request, bin_dir, leat, tmp_path_factory):
    """A table with two savepoints far behind its cleaner, and by instant the rows of each."""
    options, states = KINDS[request.param], {}
    with closing(Sink(bin_dir, tmp_path_factory.mktemp("pinned"), ROW, BRIEF, **options)) as sink:
        written = set()
        for number in range(28):
            if "key" in options and number % 4 == 1:
                sink.send(rows_of(number + 1)[0] | {"seq": number}, action=DELETE)
            sink.publish(*rows_of(number))
            written |= set(sink.files())
            if "key" not in options and number in (5, 9, 13):
                assert leat.run("cluster", sink.table, "--by", "id").returncode == 0
            if number in (4, 9):
                instant = run_json(leat, "savepoint", "create", sink.table)["instant"]
                states[instant] = visible(leat.read(sink.table))
            if number == 12:
                opened = run_json(leat, "show", sink.table, "--as-of", min(states))["files"]
    assert {each["name"] for each in opened} <= set(sink.files()), "a reader may be at them"
    assert max(states) < sink.commit()["extraMetadata"]["leat.earliest"]
    assert written - set(sink.files()), "nothing was cleaned"
    gc(leat, sink.table, "--yes")
    assert findings(leat, sink.table) == set()
    return sink.table, states


def test_a_savepoint_outlasts_the_cleaner(pinned, leat, hudi_rs):
    table, states = pinned
    queries = [SNAPSHOT, *(Query(as_of=instant) for instant in states)]
    ours, theirs = (list(map(visible, each.read_each(table, queries))) for each in (leat, hudi_rs))
    assert ours == theirs and ours[1:] == list(states.values())


def test_spark_reads_a_table_that_has_savepoints(pinned, leat, spark):
    table, states = pinned
    queries = [SNAPSHOT, Query(as_of=leat.commits(table)[-3])]
    ours, theirs = (list(map(visible, each.read_each(table, queries))) for each in (leat, spark))
    assert ours == theirs
    with pytest.raises(Refused, match="Cleaner cleaned up"):
        spark.read(table, Query(as_of=min(states)))


@pytest.mark.full
def test_the_sink_frees_what_a_deleted_savepoint_held(bin_dir, leat, tmp_path):
    with closing(Sink(bin_dir, tmp_path, ROW, BRIEF, **KINDS["copy-on-write"])) as sink:
        states = {}
        for number in range(20):
            sink.publish(*rows_of(number))
            if number in (1, 3):
                instant = run_json(leat, "savepoint", "create", sink.table)["instant"]
                states[instant] = sink.written(), leat.read(sink.table)
        first, second = states
        for instant, following in ((first, second), (second, None)):
            assert set(states[instant][0]) <= set(sink.files())
            assert leat.read(sink.table, Query(as_of=instant)) == states[instant][1]
            assert leat.run("savepoint", "delete", sink.table, instant).returncode == 0
            sink.publish(*rows_of(20))
            assert not set(states[instant][0]) & set(sink.files())
            assert sink.instants()[0] == (
                following or sink.commit()["extraMetadata"]["leat.earliest"]
            )
    assert orphans_in(sink.table) == []
