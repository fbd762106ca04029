"""`leat lake replicate` while it runs: read, killed, raced, and following its source."""

import os
import random
import signal
import subprocess
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
from nodes import clean_environment
from readers import PATIENCE_S, Refused
from replicas import (
    KINDS,
    NO_GRACE,
    PAST_RETENTION,
    check,
    contents,
    refusal,
    replicate,
    slow,
)
from s3 import Bucket
from s3_proxy import error
from waiting import FULL, wait_until


@pytest.fixture
def start(leat):
    """Starts the command, for the test to end."""
    started = []

    def start(*words, env=None):
        started.append(
            subprocess.Popen(
                [leat.program, "lake", "replicate", *map(str, words)],
                env=clean_environment(env),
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
