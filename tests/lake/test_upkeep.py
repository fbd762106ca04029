"""`leat lake gc`, `verify` and `savepoint`, on tables at rest."""

import json
import os
import re
import shutil
import time
from contextlib import closing
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from pathlib import Path

import fastavro
import pytest
from mirrors import Delta, Iceberg
from readers import SNAPSHOT, Query, Refused, ordered
from tables import COPY_ON_WRITE, DELETE, Sink, record
from upkeep import CHECKPOINTS, DELETES, findings, gc, names_in, orphans_in, run_json

ROW = record(id="int", seq="long", city="string")
KEYED = {"key": ["id"], "ordering": "seq", "buckets": 1, "writers": 1}
BRIEF = {"lake.retention.ms": 1000}
CITY = "city=a b"
STAGING = ".hoodie/.temp/leat/"
FULL = pytest.mark.full
OLD = "20200101000000"


def rows_of(number):
    """The first round has six keys, and each later one changes two."""
    keys = range(6) if number == 0 else (number % 6, (number + 3) % 6)
    return [{"id": key, "seq": number, "city": "a b" if key % 2 else "é"} for key in keys]


def visible(rows):
    return ordered([{name: row[name] for name in ("id", "seq", "city")} for row in rows])


def shifted(instant, seconds):
    moment = datetime.strptime(instant[:14], "%Y%m%d%H%M%S").replace(tzinfo=UTC)
    return f"{moment + timedelta(seconds=seconds):%Y%m%d%H%M%S}"


@dataclass
class Table:
    """Merge-on-read and partitioned. It has been compacted, and cleaned up to its savepoint."""

    folder: Path
    commits: list  # Those on the timeline.
    earliest: str
    files: list  # The snapshot's, in CITY: a base file and its logs.
    pinned: str  # A base file that only the savepoint needs.

    def put(self, name, like=None):
        path = self.folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes((self.folder / like).read_bytes() if like else b"text")
        return name

    def stray_base(self, instant, folder=CITY):
        return self.put(f"{folder}/stray-0_0-0-0_{instant}.parquet", like=self.files[0])

    def stray_log(self, instant):
        """The newest slice's next log, as the commit at `instant` would write it."""
        stem, _, ending = self.files[-1].rpartition(".log.")
        name = f"{stem}.log.{int(ending.partition('_')[0]) + 1}_0-0-0"
        content = (self.folder / self.files[-1]).read_bytes()
        start = content.index(b"\0\0\0\0\0\0\0\x0e", 18) + 8
        (self.folder / name).write_bytes(content[:start] + instant.encode() + content[start + 14 :])
        return name

    def commit_file(self, index):
        return f".hoodie/{self.commits[index]}.deltacommit"


@pytest.fixture(scope="module")
def original(bin_dir, leat, tmp_path_factory):
    root = tmp_path_factory.mktemp("upkeep")
    hour_ago_ms = int(time.time() - 3600) * 1000
    options = KEYED | {"partition_by": ["city"], "wall_time_ms": hour_ago_ms}
    with closing(Sink(bin_dir, root, ROW, BRIEF, **options)) as sink:
        for number in range(100):
            sink.publish(*rows_of(number))
            if number == 2:
                run_json(leat, "savepoint", "create", sink.table)
                pinned = min(name for name in sink.files() if name.startswith(f"{CITY}/0"))
            if number >= 21 and any(f"{CITY}/." in name for name in sink.written()):
                break
    files = [each["name"] for each in leat.show(sink.table)["files"] if each["partition"] == CITY]
    earliest = sink.commit()["extraMetadata"]["leat.earliest"]
    assert len(files) > 1 and pinned not in files and sink.instants()[5] < earliest
    return Table(sink.table, sink.instants(), earliest, files, pinned)


@pytest.fixture
def table(original, tmp_path):
    """Iceberg's metadata has the table's path, so it stays behind."""
    folder = tmp_path / "my 100% rows"
    shutil.copytree(original.folder, folder, ignore=shutil.ignore_patterns("metadata"))
    return Table(**vars(original) | {"folder": folder})


def refusal(leat, *words, status=1):
    done = leat.run(*words)
    assert done.returncode == status, done.stdout + done.stderr
    return done.stderr


def test_a_sound_table_has_no_fault_and_no_garbage(leat, original):
    done = leat.run("verify", original.folder)
    assert (done.returncode, done.stderr) == (0, "")
    assert done.stdout.startswith(f"Verified {len(original.commits)} commits, 1 savepoint, and")
    assert not [kind for kind, _ in gc(leat, original.folder).values() if kind != "mirror"]


def test_gc_removes_each_kind_of_garbage_and_nothing_else(leat, table):
    gc(leat, table.folder, "--yes")
    sound, rows = names_in(table.folder), leat.read(table.folder)
    latest, unused = table.commits[-1], table.commits[-2] + "500"
    future = shifted(latest, 10)
    old_slice = table.files[0].rpartition("_")[0] + f"_{OLD}.parquet"
    garbage = {
        table.stray_base(OLD): "stray",
        table.stray_base(latest): "stray",
        table.stray_base(unused, "city=new"): "stray",
        table.put(old_slice, like=table.pinned): "stray",
        table.put(f"{CITY}/.torn-0_{latest}.log.1_0-0-0"): "stray",
        table.put(f"{DELETES}gone-0_{OLD}"): "stray",
        table.put(f".hoodie/{unused}.replacecommit.inflight"): "instant",
        table.put(f"{STAGING}{latest}-0-a-0"): "staged",
        table.put(f".hoodie/.temp/leat-replica/{latest}-1"): "staged",
        table.put(f".hoodie/.temp/leat-turns/{table.commits[-2]}"): "turn",
        table.put(f".hoodie/.temp/leat-work/{OLD}-a/1"): "workshop",
        table.put(f".hoodie/.temp/leat-work/{latest}-b/1"): "workshop",
        table.put(f".hoodie/.temp/leat-work/{latest}-b/2"): "workshop",
        table.put(f"{CHECKPOINTS}{OLD}"): "checkpoint",
        table.put(".leat-staging/old"): "upload",
    }
    os.utime(table.folder / ".leat-staging/old", (0, 0))
    verdict = table.put(f".hoodie/.temp/leat-work/{latest}-c/verdict")
    (table.folder / verdict).write_text(table.files[0])
    pending = {
        table.stray_base(future): "stray",
        table.stray_log(future): "stray",
        table.put(f".hoodie/{future}.deltacommit.inflight"): "instant",
        table.put(f"{STAGING}{future}-0-a-0"): "staged",
        table.put(f".hoodie/.temp/leat-replica/{future}-1"): "staged",
        verdict: "workshop",
    }
    foreign = [
        table.put("README.md"),
        table.put(f"{CITY}/notes\n.txt"),
        table.put(".hoodie/.temp/mine"),
        table.put(f"{STAGING}mine"),
        table.stray_base(future, "backup"),
        table.stray_base(unused, f"{CITY}/backup"),
    ]
    unlisted = {table.put(".leat-staging/new"), table.put(".hoodie/.leat/later-release")}
    others = {name: (kind, "pending") for name, kind in pending.items()}
    others |= dict.fromkeys(foreign, ("foreign", "foreign"))

    before = names_in(table.folder)
    assert gc(leat, table.folder) == others | {n: (kind, "garbage") for n, kind in garbage.items()}
    text = leat.run("gc", table.folder, "--grace", "0").stdout
    assert f"Would remove {len(garbage)} files" in text and "notes\\n.txt" in text
    assert names_in(table.folder) == before

    removed = {name: (kind, "removed") for name, kind in garbage.items()}
    assert gc(leat, table.folder, "--yes") == others | removed
    assert names_in(table.folder) == sound | set(others) | unlisted
    assert leat.read(table.folder) == rows


def test_the_grace_counts_from_when_a_file_was_written(leat, table):
    latest = table.commits[-1]
    old, new, log = table.stray_base(OLD), table.stray_base(latest), table.stray_log(latest)
    sorting = table.put(f".hoodie/.temp/leat-work/{latest}-a/1")
    answer = run_json(leat, "gc", table.folder, "--yes")
    fates = {each["name"]: each["fate"] for each in answer["files"] if each["kind"] != "mirror"}
    assert fates == {old: "removed", new: "recent", log: "recent", sorting: "pending"}
    assert answer["grace_ms"] == 24 * 3600 * 1000
    assert set(gc(leat, table.folder, "--yes", "--grace", "30m")) == {new, log, sorting}
    assert not {old, new, log, sorting} & names_in(table.folder)


def test_verify_reports_every_damaged_file(leat, table):
    base, log = table.files[0], table.files[-1]
    (table.folder / table.pinned).unlink()
    os.truncate(table.folder / log, 20)
    content = bytearray((table.folder / base).read_bytes())
    content[len(content) // 2] ^= 1
    (table.folder / base).write_bytes(content)
    lost, spoilt = (f"{folder}/.hoodie_partition_metadata" for folder in (CITY, "city=é"))
    (table.folder / lost).unlink()
    table.put(spoilt)

    quick = {("missing", table.pinned), ("size", log), ("marker", lost)}
    thorough = quick | {("checksum", base), ("marker", spoilt)}
    for words, expected in ((["--quick"], quick), ([], thorough)):
        assert findings(leat, table.folder, *words) == {("fault", *each) for each in expected}
    done = leat.run("verify", table.folder)
    assert "has 5 faults" in done.stderr and done.stdout.count("To fix: ") == 5

    stray = table.stray_base(OLD)
    assert f"{table.pinned} is missing" in refusal(leat, "gc", table.folder, "--yes")
    assert (table.folder / stray).exists()


def test_verify_tells_strays_that_are_read_from_those_that_are_not(leat, hudi_rs, table):
    rows = ordered(leat.read(table.folder))
    unused = table.commits[-2] + "500"
    harmless = {
        ("note", "orphan", table.stray_base(unused)),
        ("note", "orphan", table.put(table.files[0][:-22] + f"{OLD}.parquet", like=table.pinned)),
        ("note", "orphan", table.put(f".hoodie/{unused}.replacecommit.inflight")),
        ("note", "foreign", table.put("README.md")),
    }
    table.stray_log(shifted(table.commits[-1], 10))
    assert findings(leat, table.folder) == harmless
    assert ordered(leat.read(table.folder)) == ordered(hudi_rs.read(table.folder)) == rows

    harmful = [table.stray_base(OLD), table.stray_base(table.commits[-1], "backup")]
    assert len(leat.read(table.folder)) == len(rows) + 2 * 3
    harmful += [table.stray_log(table.commits[-1]), table.put(f"{CITY}/export.parquet")]
    assert findings(leat, table.folder) == harmless | {("fault", "stray", name) for name in harmful}


def remove(index):
    return lambda table: (table.folder / table.commit_file(index)).unlink()


def overwrite(index, content):
    return lambda table: (table.folder / table.commit_file(index)).write_text(content)


def remove_all(pattern):
    return lambda table: [path.unlink() for path in table.folder.glob(pattern)]


def spoil_all(pattern):
    return lambda table: [os.truncate(path, 60) for path in table.folder.glob(pattern)]


DAMAGE = {
    "a hole": (remove(-3), "is missing"),
    "a hole before the checkpoint": (remove(2), "is missing"),
    "the newest commit": (remove(-1), "has lost what would complete it"),
    "the savepoint's commit": (remove(0), "the commit of the savepoint"),
    "a torn commit": (overwrite(-2, '{"partitionTo'), "is damaged"),
    "an empty commit": (overwrite(-2, ""), "is empty"),
    "another's commit": (overwrite(-1, "{}"), "leat did not make"),
    "a torn clean": (spoil_all(".hoodie/*.clean"), "is damaged"),
    "a torn savepoint": (spoil_all(".hoodie/*.savepoint"), "is damaged"),
    "a torn checkpoint": (spoil_all(f"{CHECKPOINTS}*"), "is damaged"),
    "the checkpoint": (remove_all(f"{CHECKPOINTS}*"), CHECKPOINTS),
    "the timeline": (remove_all(".hoodie/2*"), "is missing"),
}


@pytest.mark.parametrize(("damage", "words"), DAMAGE.values(), ids=DAMAGE)
def test_a_damaged_timeline_is_found_and_stops_gc(leat, table, damage, words):
    table.stray_base(table.commits[-4] + "500")
    damage(table)
    before = names_in(table.folder)
    done = leat.run("verify", table.folder, "--quick")
    faults = [line for line in done.stdout.splitlines() if line.startswith("fault: ")]
    assert done.returncode == 1 and faults
    assert all(words in line and "To fix: " in line for line in faults), faults
    assert words in refusal(leat, "gc", table.folder, "--grace", "0", "--yes")
    assert names_in(table.folder) == before


def test_verify_goes_on_past_a_fault_in_the_timeline(leat, table):
    for damage in (remove(2), remove(-5), overwrite(-2, "[")):
        damage(table)
    assert run_json(leat, "verify", table.folder, status=1)["faults"] == 3


def test_files_with_no_timeline_at_all_are_a_fault_and_stay(leat, table):
    remove_all(".hoodie/2*")(table)
    remove_all(f"{CHECKPOINTS}*")(table)
    before = names_in(table.folder)
    assert findings(leat, table.folder) == {("fault", "timeline", None)}
    gc(leat, table.folder, "--yes")
    assert {name for name in before - names_in(table.folder) if "city=" in name} == set()


def test_iceberg_and_delta_are_collected_and_checked(bin_dir, leat, tmp_path):
    with closing(Sink(bin_dir, tmp_path, ROW, writers=1)) as sink:
        for number in range(2):
            sink.publish(*rows_of(number))
    manifest = min((sink.table / "metadata").glob("*.avro"))
    loser = manifest.with_name(re.sub("[0-9a-f]{8}(?=[^-]*$)", "0" * 8, manifest.name, count=1))
    shutil.copy(manifest, loser)
    assert gc(leat, sink.table, "--yes") == {f"metadata/{loser.name}": ("mirror", "removed")}
    assert len(Iceberg().read(sink.table)) == len(Delta().read(sink.table)) == 8

    entry = max((sink.table / "_delta_log").glob("*.json"))
    entry.write_text(entry.read_text().replace("_0-0-0_", "_0-0-1_"))
    assert findings(leat, sink.table) == {("fault", "mirror", None)}
    shutil.rmtree(entry.parent)
    assert findings(leat, sink.table) == set()
    for path in manifest.parent.glob("*.avro"):
        os.truncate(path, 10)
    assert findings(leat, sink.table) == {("fault", "mirror", None)}


@FULL
@pytest.mark.parametrize("name", ["v6_mor_parquet_rollback", "v9_mor_compacted_clustered"])
def test_sparks_tables_are_only_read(leat, sample, name):
    folder = sample(name)
    before, rows = names_in(folder), len(leat.read(folder))
    assert f"Read {rows} rows" in leat.run("verify", folder).stdout
    assert "leat did not write it" in refusal(leat, "gc", folder, "--grace", "0", "--yes")
    assert names_in(folder) == before


def add_property(line):
    def change(table):
        path = table.folder / ".hoodie/hoodie.properties"
        path.write_text(path.read_text() + line + "\n")

    return change


STRANGERS = {
    "no owner": remove_all(".hoodie/.leat/owner.json"),
    "a write": lambda table: table.put(f".hoodie/{table.commits[-1]}123.deltacommit.requested"),
    "a clustering": lambda table: table.put(".hoodie/29990101000000123.replacecommit.requested"),
    "a metadata table": add_property("hoodie.table.metadata.partitions=files"),
}


@pytest.mark.parametrize("change", STRANGERS.values(), ids=STRANGERS)
def test_another_writers_table_is_only_read(leat, table, change):
    change(table)
    before = names_in(table.folder)
    for words in (["gc", table.folder, "--yes"], ["savepoint", "create", table.folder]):
        assert "is not leat's to change" in refusal(leat, *words)
    assert names_in(table.folder) == before
    text = leat.run("verify", table.folder).stdout
    assert "only what a read of its snapshot can find" in text and "Read 6 rows" in text
    os.truncate(table.folder / table.files[0], 100)
    assert ("fault", "read", None) in findings(leat, table.folder)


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


def test_show_has_each_commits_watermark(leat, table):
    marks = {table.commits[-2]: "2011-12-09T00:00:00Z", table.commits[-1]: "2011-12-10T00:00:00Z"}
    for index in (-2, -1):
        path = table.folder / table.commit_file(index)
        commit = json.loads(path.read_text())
        commit["extraMetadata"]["leat.watermark"] = marks[table.commits[index]]
        path.write_text(json.dumps(commit))
    shown = run_json(leat, "show", table.folder, "--as-of", table.commits[-2])
    assert shown["watermark"] == marks[table.commits[-2]]
    assert {
        each["instant"]: each["watermark"] for each in shown["timeline"]
    }.items() >= marks.items()
    lines = [line.split() for line in leat.run("show", table.folder).stdout.splitlines()]
    assert ["watermark", marks[table.commits[-1]]] in lines
    assert all(
        [instant, "deltacommit", "completed", mark] in lines for instant, mark in marks.items()
    )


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


def test_wrong_words_are_explained(leat, table):
    before = names_in(table.folder)
    for words, status, message in (
        (["gc", "TABLE", "--grace", "5"], 2, "as in 90s"),
        (["gc", "TABLE", "--grace", "-1h"], 2, "--grace cannot be '-1h'"),
        (["gc", "TABLE", "--grace", "9" * 18 + "d"], 2, "--grace cannot be"),
        (["verify", table.folder.parent], 1, "there is no Hudi table here"),
        (["savepoint", "TABLE"], 2, "create, list or delete"),
        (["savepoint", "create", "TABLE", "noon"], 2, "TIME cannot be 'noon'"),
        (["savepoint", "create", "TABLE", "--comment", "x" * 1025], 2, "up to 1024 bytes"),
        (["savepoint", "create", "TABLE", "2020-01-01"], 1, f"ask for {table.earliest} or later"),
        (["savepoint", "create", "TABLE", table.commits[1]], 1, "no longer reaches back"),
        (["savepoint", "delete", "TABLE", "../hoodie"], 2, "is no instant"),
        (["savepoint", "delete", "TABLE", table.commits[1]], 1, "there is no savepoint"),
    ):
        filled = [table.folder if word == "TABLE" else word for word in words]
        assert message in refusal(leat, *filled, status=status)
    assert names_in(table.folder) == before


KINDS = {
    "merge-on-read": KEYED,
    "copy-on-write": KEYED | {"type": COPY_ON_WRITE},
    "append-only": {"partition_by": ["city"], "writers": 1},
}


@pytest.fixture(
    scope="module",
    params=["merge-on-read", *(pytest.param(k, marks=FULL) for k in list(KINDS)[1:])],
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


@FULL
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
