"""`leat lake replicate`: a replica shows whole commits, whatever becomes of its source."""

import json
import random
import shutil

import pytest
from mirrors import Iceberg
from readers import Query
from replicas import (
    KINDS,
    NO_GRACE,
    PAST_RETENTION,
    check,
    contents,
    data_files,
    refusal,
    replicate,
    slow,
)
from waiting import FULL

TEMPORARY = ".hoodie/.temp/leat-replica"


@pytest.mark.parametrize("kind", ["copy-on-write", slow("append-only"), slow("merge-on-read")])
def test_a_replica_keeps_up_and_outlives_its_source(leat, hudi_rs, source_of, replica, kind):
    source = source_of(kind)
    for rounds in (3, 8, 8):
        source.play(rounds - 1)
        source.cluster()
        source.play(1)
        said = replicate(leat, source.table, replica, *NO_GRACE)
        assert data_files(replica) == data_files(source.table)
        assert f"The replica is at {leat.commits(source.table)[-1]}." in said
    assert leat.commits(replica) == leat.commits(source.table)
    assert list(replica.glob(".hoodie/*.clean"))
    untouched = contents(replica)
    assert "0 commits and 0 files" in replicate(leat, source.table, replica, *NO_GRACE)
    assert contents(replica) == untouched
    assert not [name for name in untouched if "/.temp/" in name]
    assert not [name for name, data in untouched.items() if b"/source/rows" in data]

    earlier = source.sink.instants()[-4]
    shutil.rmtree(source.table)
    check(leat, hudi_rs, replica, source.state())
    assert source.round_in(leat.read(replica, Query(as_of=earlier))) == source.round - 3


@pytest.mark.full
@pytest.mark.parametrize("kind", KINDS)
def test_a_late_start_and_a_long_absence(leat, hudi_rs, source_of, replica, kind):
    source = source_of(kind)
    source.play(PAST_RETENTION)
    replicate(leat, source.table, replica)
    assert leat.commits(replica) == leat.commits(source.table)
    assert source.round_in(hudi_rs.read(replica)) == source.round
    being_read = [replica / file["name"] for file in leat.show(replica)["files"]]

    source.cluster()
    source.play(PAST_RETENTION)
    assert "had cleaned some commits" in replicate(leat, source.table, replica)
    check(leat, hudi_rs, replica, source.state())
    assert being_read and all(path.exists() for path in being_read)
    steps = {each.snapshot_id % 1000: each for each in Iceberg().open(replica).snapshots()}
    assert steps[998].summary.operation.value != "replace"  # Incremental readers pass over those.

    source.play(1)
    replicate(leat, source.table, replica, *NO_GRACE)
    assert data_files(replica).keys() <= data_files(source.table).keys()
    assert leat.commits(replica) == leat.commits(source.table)
    check(leat, hudi_rs, replica, source.state())


@pytest.mark.full
def test_catching_up_from_a_replica_that_is_new(leat, hudi_rs, source_of, replica, tmp_path):
    source, new = source_of("copy-on-write"), tmp_path / "new"
    source.play(2)
    replicate(leat, source.table, replica)
    source.play(PAST_RETENTION)
    replicate(leat, source.table, new)
    assert "had cleaned some commits" in replicate(leat, new, replica)
    check(leat, hudi_rs, replica, source.state())


@pytest.mark.full
def test_old_commits_go_once_their_grace_is_over(leat, source_of, replica):
    source = source_of("copy-on-write")
    source.play(8)
    replicate(leat, source.table, replica)
    source.play(8)
    replicate(leat, source.table, replica)
    assert leat.commits(replica)[0] < leat.commits(source.table)[0]

    (sighting,) = (replica / TEMPORARY).iterdir()
    name, _, time_ms = sighting.name.rpartition("-")
    sighting.rename(sighting.with_name(f"{name}-{int(time_ms) - 301_000}"))
    source.play(1)
    replicate(leat, source.table, replica)
    assert leat.commits(replica) == leat.commits(source.table)


@pytest.mark.parametrize("kind", ["append-only", slow("merge-on-read")])
def test_some_partitions_are_a_whole_table(leat, hudi_rs, source_of, tmp_path, kind):
    source = source_of(kind)
    filters = {"b c": ["--partition", "city=b*", "--partition", "city=z"], "a": ["--exclude", "*c"]}
    for rounds in (2, 2, PAST_RETENTION) if FULL else (2, 2):
        source.cluster()
        source.play(rounds)
        for city, words in filters.items():
            replicate(leat, source.table, tmp_path / city, *words)
    said = refusal(leat, source.table, tmp_path / "b c", "--partition", "city=b*")
    assert "made with --partition 'city=b*' --partition 'city=z'" in said
    assert "made with --exclude '*c'" in refusal(leat, source.table, tmp_path / "a")
    assert "only some partitions" in refusal(leat, tmp_path / "a", tmp_path / "onward")
    shutil.rmtree(source.table)
    for city in filters:
        check(leat, hudi_rs, tmp_path / city, source.state(cities=[city]))
        assert [path.name for path in (tmp_path / city).glob("city=*")] == [f"city={city}"]


def test_a_damaged_file_is_named_and_stays_out(leat, source_of, replica):
    source = source_of("append-only")
    source.play(2)
    victim = source.table / source.sink.written()[-1]
    whole = victim.read_bytes()
    for damage, word in [
        (whole[:9] + bytes([whole[9] ^ 1]) + whole[10:], "checksum"),
        (whole[:-1], "size"),
        (whole + b"x", "size"),
        (None, "no such object"),
    ]:
        victim.unlink()
        if damage:
            victim.write_bytes(damage)
        said = refusal(leat, source.table, replica, status=1)
        assert victim.name in said and word in said
        assert source.round_in(leat.read(replica)) == 1
        assert damage not in contents(replica).values()
    victim.write_bytes(whole)
    assert "1 commit and 1 file " in replicate(leat, source.table, replica)
    assert source.round_in(leat.read(replica)) == 2


def test_places_that_do_not_belong_together(leat, source_of, replica, tmp_path):
    source, other = source_of("append-only"), source_of("copy-on-write", tmp_path / "other")
    source.play(1)
    other.play(1)
    replicate(leat, source.table, replica)
    (tmp_path / "link").symlink_to(source.table)
    (tmp_path / "used").mkdir()
    (tmp_path / "used" / "notes.txt").write_text("mine")
    foreign = shutil.copytree(source.table, tmp_path / "foreign")
    shutil.rmtree(foreign / ".hoodie" / ".leat")
    before, new = contents(tmp_path), tmp_path / "new"
    for words, part in [
        ((source.table, source.table.as_uri() + "/"), "is the source itself"),
        ((source.table, tmp_path / "link" / "a" / "b"), "is inside the source"),
        ((source.table, source.table.parent), "is not empty"),
        ((source.table, tmp_path / "used"), "it has notes.txt"),
        ((source.table, other.table), "is no replica"),
        ((replica, source.table), "is no replica"),
        ((other.table, replica), "the replica of another table"),
        ((foreign, new), "leat did not write"),
        ((tmp_path / "nowhere", new), "nowhere"),
        ((source.table, replica, "--partition", "city=a"), "made with no patterns"),
        ((source.table, new, "--partition", "a*"), "no partition can match 'a*'"),
        ((source.table, new, "--exclude", "city=a/b=c"), "no partition can match"),
        ((other.table, new, "--partition", "*"), "has no partitions"),
        ((source.table, new, "--jobs", "65"), "--jobs takes 1 to 64"),
        ((source.table, new, "--grace", "soon"), "--grace cannot be 'soon'"),
        ((source.table, new, "--topic", "t"), "need --follow"),
        ((source.table, new, "--dst-region", "eu-west-1"), "is a folder"),
        ((source.table,), "DST is missing"),
    ]:
        assert part in refusal(leat, *words), words
    assert "holds no table" in refusal(leat, tmp_path / "used", new, status=1)
    assert contents(tmp_path) == before and not new.exists()


def test_a_replica_that_has_gone_its_own_way_is_refused(leat, source_of, replica):
    source = source_of("append-only")
    source.play(2)
    replicate(leat, source.table, replica)
    assert "replica" in leat.run("cluster", replica, "--by", "seq").stderr
    marker = replica / ".hoodie" / ".leat" / "replica.json"
    content = marker.read_bytes()
    marker.unlink()
    assert leat.run("cluster", replica, "--by", "seq").returncode == 0
    marker.write_bytes(content)
    assert "only the replica has that commit" in refusal(leat, source.table, replica, status=1)
    source.cluster()
    assert leat.commits(replica) == leat.commits(source.table)
    assert "gone different ways" in refusal(leat, source.table, replica, status=1)

    marker.write_text(json.dumps(json.loads(content) | {"format": 2}))
    assert "replica.json" in refusal(leat, source.table, replica, status=1)


@pytest.mark.full
def test_a_savepoint_is_the_replica_s_own(leat, source_of, replica):
    source = source_of("copy-on-write")
    source.play(2)
    replicate(leat, source.table, replica)
    saved = leat.commits(replica)[-1]
    assert leat.run("savepoint", "create", replica, saved).returncode == 0
    for _ in range(2):
        source.play(8)
        replicate(leat, source.table, replica, *NO_GRACE)
    source.play(PAST_RETENTION)
    assert f"its savepoint at {saved}" in refusal(leat, source.table, replica, status=1)
    assert source.round_in(leat.read(replica, Query(as_of=saved))) == 2
    assert source.round_in(leat.read(replica)) == 18


@pytest.mark.full
def test_a_file_of_many_pieces(leat, source_of, s3):
    source, chance = source_of("append-only"), random.Random(1)
    rows = [{"id": chance.randbytes(50_000).hex(), "seq": i, "city": "a"} for i in range(400)]
    source.sink.publish(*rows)
    replicate(leat, source.table, f"{s3.url}/copy", env=s3.env)
    ((name, content),) = data_files(source.table).items()
    assert len(content) > 16 << 20 and s3.get(f"copy/{name}") == content
