"""`leat lake gc` and `verify`, on tables at rest."""

import json
import os
import re
import shutil
from contextlib import closing

import pytest
from mirrors import Delta, Iceberg
from readers import ordered
from resting import CITY, ROW, refusal, rows_of, shifted
from tables import Sink
from upkeep import CHECKPOINTS, DELETES, findings, gc, names_in, run_json

STAGING = ".hoodie/.temp/leat/"
OLD = "20200101000000"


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


@pytest.mark.full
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


def test_a_later_releases_table_is_only_read(leat, table):
    rows, stray = leat.read(table.folder), table.stray_base(OLD)
    owner = table.folder / ".hoodie/.leat/owner.json"
    owner.write_text(json.dumps(json.loads(owner.read_text()) | {"format": 2}))
    before = names_in(table.folder)
    for words in (
        ["gc", table.folder, "--grace", "0", "--yes"],
        ["savepoint", "create", table.folder],
        ["verify", table.folder],
    ):
        assert "has format 2. To fix: run the release" in refusal(leat, *words)
    assert names_in(table.folder) == before
    (table.folder / stray).unlink()
    assert leat.read(table.folder) == rows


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
