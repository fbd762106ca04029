"""`leat lake replicate`: a replica shows whole commits, whatever becomes of its source."""

import json
import os
import random
import shutil
import signal
import subprocess
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing
from pathlib import Path

import pytest
from mirrors import Delta, Iceberg, visible
from readers import PATIENCE_S, READ_OPTIMIZED, Query, Refused, ordered
from s3 import Bucket
from s3_proxy import error
from tables import ADOPT_FIELDS, COPY_ON_WRITE, Sink, SinkError, record
from waiting import FULL, wait_until

SCHEMA = record(id="string", seq="long", city="string")
KEYED = {"key": ["id"], "ordering": "seq", "buckets": 1}
BY_CITY = {"partition_by": ["city"]}
KINDS = {
    "append-only": BY_CITY,
    "merge-on-read": KEYED | BY_CITY,
    "copy-on-write": KEYED | {"type": COPY_ON_WRITE},
}
CITIES = ["a", "b c"]
TEMPORARY = ".hoodie/.temp/leat-replica"
STAGING = ".hoodie/.temp/leat"
PAST_RETENTION = 17  # So many rounds, and none from before is left.
NO_GRACE = ("--grace", "0")


def slow(*values):
    return pytest.param(*values, marks=pytest.mark.full)


class Source:
    """Each round writes the same few keys, and moves one to another city."""

    def __init__(self, leat, root, kind, env=None, **more):
        self.leat, self.env, self.keyed = leat, env, "key" in KINDS[kind]
        options = KINDS[kind] | {"writers": 1} | more
        self.sink = Sink(
            leat.program.parent, root, SCHEMA, {"lake.retention.ms": 1000}, env, **options
        )
        self.table, self.round = self.sink.table, 0

    def close(self):
        self.sink.close()

    @staticmethod
    def rows_of(number):
        rows = [{"id": f"k{i}", "seq": number, "city": CITIES[i % 2]} for i in range(20)]
        mover = {"id": "mover", "seq": number, "city": CITIES[number // 3 % 2]}
        return [*(rows if number == 1 else rows[:2]), mover]

    def play(self, count):
        for _ in range(count):
            self.round += 1
            self.sink.publish(*self.rows_of(self.round))

    def cluster(self):
        if self.round and not self.keyed:
            done = self.leat.run("cluster", self.table, "--by", "id", env=self.env)
            assert done.returncode == 0, done.stderr

    def state(self, last=None, cities=CITIES):
        last = self.round if last is None else last
        rows = [row for number in range(1, last + 1) for row in self.rows_of(number)]
        rows = {row["id"]: row for row in rows}.values() if self.keyed else rows
        return ordered(row for row in rows if row["city"] in cities)

    def round_in(self, rows):
        """The round of which these are exactly the rows."""
        number = max((row["seq"] for row in rows), default=0)
        assert ordered(visible(rows)) == self.state(number)
        return number


@pytest.fixture
def source_of(leat, tmp_path):
    with ExitStack() as stack:

        def source_of(kind, root=tmp_path / "source", **more):
            return stack.enter_context(closing(Source(leat, root, kind, **more)))

        yield source_of


@pytest.fixture
def replica(tmp_path):
    return tmp_path / "far" / "copy"


def replicate(leat, *words, env=None):
    done = leat.run("replicate", *words, env=env)
    assert (done.returncode, done.stderr) == (0, "")
    return done.stdout


def refusal(leat, *words, status=2):
    done = leat.run("replicate", *words)
    assert done.returncode == status, done.stdout + done.stderr
    return done.stderr


@pytest.fixture
def start(leat):
    """Starts the command, for the test to end."""
    started = []

    def start(*words, env=None):
        inherited = {key: value for key, value in os.environ.items() if not key.startswith("LEAT_")}
        started.append(
            subprocess.Popen(
                [leat.program, "lake", "replicate", *map(str, words)],
                env=inherited | (env or {}),
                stdout=subprocess.PIPE,
                stderr=subprocess.PIPE,
                text=True,
            )
        )
        return started[-1]

    yield start
    for process in started:
        process.kill()
        process.communicate()


def contents(folder):
    paths = (path for path in Path(folder).rglob("*") if path.is_file())
    return {str(path.relative_to(folder)): path.read_bytes() for path in paths}


def data_files(folder):
    names = contents(folder).items()
    return {name: data for name, data in names if "_0-0-0" in name and "/.temp/" not in name}


def check(leat, hudi_rs, table, expected, env=None):
    """Every reader has the rows, and the table is sound."""
    for reader in (leat, hudi_rs):
        assert ordered(visible(reader.read(table, env=env))) == expected, reader.name
    bases = ordered(visible(hudi_rs.read(table, READ_OPTIMIZED, env=env)))
    for reader in (Iceberg(), Delta()):
        assert ordered(reader.read(table, env=env)) == bases, reader.name
    done = leat.run("verify", table, env=env)
    assert done.returncode == 0, done.stdout + done.stderr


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


def fail_over(source, replica):
    """The sink goes on with the replica in its table's place. Gives where the original is."""
    original = source.table.rename(source.table.with_name("original"))
    replica.rename(source.table)
    return original


@pytest.mark.full
@pytest.mark.parametrize("kind", KINDS)
def test_a_sink_takes_over_a_current_replica(leat, hudi_rs, source_of, replica, kind):
    source = source_of(kind)
    for rounds in (2, PAST_RETENTION):
        source.cluster()
        source.play(rounds)
        replicate(leat, source.table, replica)
    original = fail_over(source, replica)
    source.sink.restart()
    source.play(8)
    check(leat, hudi_rs, source.table, source.state())
    assert "is no replica" in refusal(leat, original, source.table)


def test_a_sink_waits_for_a_replica_to_catch_up(leat, source_of, replica):
    source = source_of("append-only", flags=ADOPT_FIELDS)
    source.play(1)
    replicate(leat, source.table, replica)
    source.sink.publish({"id": "new", "seq": 2, "city": "a", "extra": 1})
    original = fail_over(source, replica)
    with pytest.raises(SinkError, match=r"is a replica that lacks the commit \d+"):
        source.sink.restart()
        source.sink.publish({"id": "later", "seq": 3, "city": "a"})
    replicate(leat, original, source.table)
    source.sink.restart()
    source.sink.publish()
    assert sorted(row["id"] for row in leat.read(source.table) if row["seq"] > 1) == [
        "later",
        "new",
    ]
    columns = ".hoodie/.leat/columns"
    assert contents(source.table / columns) == contents(original / columns) != {}


def leave_unpublished(source):
    """Plays a round that is decided, and whose files stay staged in the source."""
    obstacle = source.table / ".hoodie/29990101000000123.rollback.requested"
    obstacle.touch()
    with pytest.raises(SinkError, match="has another writer"):
        source.play(1)
    obstacle.unlink()


@pytest.mark.parametrize("kind", ["append-only", slow("merge-on-read")])
def test_the_last_pass_brings_a_round_that_is_yet_to_be_published(
    leat, hudi_rs, source_of, replica, kind
):
    source = source_of(kind)
    source.play(1)
    leave_unpublished(source)
    replicate(leat, source.table, replica)
    assert source.round_in(leat.read(replica)) == 1
    original = fail_over(source, replica)

    max((source.table / STAGING).glob("*")).unlink()
    with pytest.raises(SinkError, match=r"is a replica that lacks the commit \d+"):
        source.sink.restart()
        source.sink.publish()
    assert " 1 file " in replicate(leat, original, source.table)
    source.sink.restart()
    source.play(1)
    check(leat, hudi_rs, source.table, source.state())


@pytest.mark.full
def test_staged_files_go_once_the_replica_has_their_commit(leat, source_of, replica):
    source = source_of("append-only")
    source.play(1)
    leave_unpublished(source)
    replicate(leat, source.table, replica)
    assert contents(replica / STAGING)
    source.play(1)
    replicate(leat, source.table, replica)
    assert source.round_in(leat.read(replica)) == 3 and not contents(replica / STAGING)


@pytest.mark.full
def test_a_round_that_only_moves_the_watermark_takes_a_replica_over(leat, source_of, replica):
    source = source_of("merge-on-read", partitions=1)
    source.play(1)
    replicate(leat, source.table, replica)
    fail_over(source, replica)
    source.sink.restart()
    source.sink.send({"id": "k0", "seq": 0, "city": "a"}, timestamp_ms=5000)  # It loses.
    source.sink.publish()
    assert not source.sink.written()
    assert source.sink.commit()["extraMetadata"]["leat.watermark"] == "1970-01-01T00:00:05.000Z"


def test_a_sink_refuses_a_replica_of_some_partitions(leat, source_of, replica):
    source = source_of("append-only")
    source.play(1)
    replicate(leat, source.table, replica, "--partition", "city=a")
    fail_over(source, replica)
    before = contents(source.table)
    with pytest.raises(SinkError, match="is a replica of only some partitions"):
        source.sink.restart()
        source.play(1)
    assert contents(source.table) == before


@pytest.mark.parametrize("kind", ["append-only", slow("merge-on-read"), slow("copy-on-write")])
def test_a_polling_reader_sees_whole_commits_among_kills(
    leat, hudi_rs, source_of, replica, start, kind
):
    """Each kill comes after a random number of changes to the replica's folders."""
    source, chance, seen, over = source_of(kind), random.Random(kind), [0], threading.Event()

    def is_table():
        return (replica / ".hoodie/hoodie.properties").exists()

    def poll():
        while not over.wait(0.001):
            try:
                seen.append(source.round_in(leat.read(replica)) if is_table() else 0)
            except Refused as refused:  # Its files may go in mid-query, with so little grace.
                assert "no such object" in str(refused) or "read again" in str(refused)

    def look():
        return [name for _, _, names in os.walk(replica) for name in names]

    kills = 0
    with ThreadPoolExecutor(1) as pool:
        polling = pool.submit(poll)
        try:
            for turn in range(24 if FULL else 4):
                source.play(PAST_RETENTION if turn % 4 == 2 else 2)
                source.cluster()
                process, last = start(source.table, replica, *NO_GRACE), look()
                for _ in range(chance.randrange(1, 40)):
                    while (now := look()) == last and process.poll() is None:
                        pass
                    last = now
                process.kill()
                assert process.wait() in (0, -signal.SIGKILL), process.stderr.read()
                kills += process.returncode != 0
                if is_table():
                    source.round_in(hudi_rs.read(replica))
                if is_table() and FULL and turn % 3 == 0:
                    done = leat.run("gc", replica, "--grace", "0", "--yes")
                    assert done.returncode == 0, done.stdout + done.stderr
            replicate(leat, source.table, replica, *NO_GRACE)
            wait_until(lambda: seen[-1] == source.round or polling.done(), "the last round")
        finally:
            over.set()
        polling.result()
    assert kills and seen == sorted(seen)
    check(leat, hudi_rs, replica, source.state())
    assert not [name for name in contents(replica) if "/.temp/" in name]


@pytest.mark.full
def test_several_at_once_and_a_replica_of_a_replica(leat, hudi_rs, source_of, replica, start):
    source, onward = source_of("append-only"), replica.with_name("onward")
    for rounds in (PAST_RETENTION, 6, PAST_RETENTION, 6, PAST_RETENTION):
        source.cluster()
        source.play(rounds)
        for process in [start(source.table, replica, *NO_GRACE) for _ in range(3)]:
            assert process.wait(PATIENCE_S) == 0, process.stderr.read()
        replicate(leat, replica, onward)
        for table in (replica, onward):
            check(leat, hudi_rs, table, source.state())


@pytest.mark.full
@pytest.mark.parametrize("kind", KINDS)
def test_hudi_rs_just_before_and_after_each_change_to_the_commits(
    leat, hudi_rs, source_of, s3, kind
):
    source, table, seen, faults = source_of(kind), f"{s3.url}/copy", [], []

    def read(request):
        try:
            if s3.list("copy/.hoodie/hoodie.properties"):
                seen.append(source.round_in(hudi_rs.read(table, env=s3.direct_env)))
        except Exception as fault:
            faults.append((request.method, request.path, fault))

    def deliver(request):
        read(request)
        answer = request.deliver()
        read(request)
        return answer

    s3.proxy.inject(
        deliver, when=lambda each: each.method != "GET" and each.path.endswith("commit")
    )
    for rounds in (3, PAST_RETENTION):
        source.cluster()
        source.play(rounds)
        replicate(leat, source.table, table, "--jobs", "1", *NO_GRACE, env=s3.env)
    assert faults == []
    assert seen == sorted(seen) and 3 in seen and 4 not in seen
    check(leat, hudi_rs, table, source.state(), s3.direct_env)


@pytest.mark.parametrize("kind", ["append-only", "merge-on-read"])
def test_spark_at_each_stage_of_catching_up(leat, spark, source_of, replica, kind):
    source = source_of(kind)
    source.play(3)
    replicate(leat, source.table, replica)
    old = {path: path.read_bytes() for path in replica.glob(".hoodie/2*")}
    source.cluster()
    source.play(PAST_RETENTION)
    replicate(leat, source.table, replica)
    assert source.round_in(spark.read(replica)) == source.round

    bridge = leat.commits(replica)[0]
    for path in replica.glob(".hoodie/2*"):
        if not path.name.startswith(bridge):
            path.unlink()
    assert source.round_in(spark.read(replica)) == source.round_in(leat.read(replica)) > 4
    for path, content in old.items():
        path.write_bytes(content)
    assert source.round_in(spark.read(replica)) == 3


def test_between_two_endpoints_without_copying_twice(leat, hudi_rs, source_of, s3, replica, start):
    source = source_of("merge-on-read", s3.url, env=s3.direct_env)
    source.play(3)
    with Bucket(s3.server) as far:
        table, reached = f"{far.url}/copy", threading.Event()
        words = [source.table, table, "--jobs", "1", "--dst-endpoint", far.proxy.endpoint]
        words += ["--dst-region", "eu-west-1"]
        files = sorted(name for name in s3.list() if "_0-0-0" in name)

        done = leat.run("replicate", *words, "--dst-profile", "far", env=s3.env)
        assert done.returncode == 2 and "DST: " in done.stderr and "'far'" in done.stderr

        def hold(request):
            reached.set()
            s3.proxy.stall(request)

        s3.proxy.inject(hold, times=1, when=lambda each: each.path.endswith(files[0]))
        process = start(*words, env=s3.env)
        assert reached.wait(PATIENCE_S)
        process.kill()
        process.wait()
        assert s3.proxy.count("GET", "_0-0-0") > 1
        replicate(leat, *words, env=s3.env)
        assert [s3.proxy.count("GET", name) for name in files] == [2] + [1] * (len(files) - 1)

        for bucket, region in ((s3, "us-east-1"), (far, "eu-west-1")):
            for request in bucket.proxy.requests:
                assert bucket.name in request.path
                assert f"/{region}/s3/" in request.headers["authorization"]
        assert {request.method for request in s3.proxy.requests} == {"GET"}
        listed = {request.query.get("prefix") for request in s3.proxy.requests} - {None}
        assert not [prefix for prefix in listed if "data/rows/city=".startswith(prefix[:15])]
        assert not [name for name in far.list() if s3.name.encode() in far.get(name)]
        for name in s3.list():
            s3.delete(name)
        check(leat, hudi_rs, table, source.state(), far.direct_env)
        replicate(leat, table, replica, env=far.direct_env)
        assert source.round_in(leat.read(replica)) == 3


@pytest.mark.full
def test_a_file_of_many_pieces(leat, source_of, s3):
    source, chance = source_of("append-only"), random.Random(1)
    rows = [{"id": chance.randbytes(50_000).hex(), "seq": i, "city": "a"} for i in range(400)]
    source.sink.publish(*rows)
    replicate(leat, source.table, f"{s3.url}/copy", env=s3.env)
    ((name, content),) = data_files(source.table).items()
    assert len(content) > 16 << 20 and s3.get(f"copy/{name}") == content


@pytest.mark.full
def test_following_without_events_rides_out_trouble(leat, source_of, s3, start):
    source, table = source_of("copy-on-write"), f"{s3.url}/copy"
    process = start(source.table, table, "--follow", "--no-events", "--interval", "1s", env=s3.env)
    assert "trying again" in process.stderr.readline()  # There is no table yet.

    def wait_for_round():
        latest = source.sink.instants()[-1]
        assert any(latest in line for line in process.stdout)
        assert source.round_in(leat.read(table, env=s3.direct_env)) == source.round

    source.play(1)
    wait_for_round()
    s3.proxy.inject(error(403, "AccessDenied"))
    source.play(1)
    assert any("AccessDenied" in line for line in process.stderr)
    s3.proxy.heal()
    wait_for_round()

    stalled = s3.proxy.inject(s3.proxy.stall)
    wait_until(lambda: stalled.hits, "a request that hangs")
    process.terminate()
    assert process.wait(PATIENCE_S) == 0


def test_following_ends_with_an_error_that_waiting_will_not_mend(leat, source_of, replica):
    source = source_of("copy-on-write")
    source.play(1)
    (source.table / source.sink.written()[0]).write_bytes(b"")
    assert "is damaged" in refusal(leat, source.table, replica, "--follow", "--no-events", status=1)
