"""`leat lake gc`, `verify` and `savepoint` beside a sink, a clustering and readers. Where the order
of events matters, the proxy in front of S3 decides it."""

import itertools
from contextlib import closing

import pytest
from readers import Query, ordered
from s3_proxy import error
from tables import Sink, SinkError, record
from upkeep import Looping, findings, gc, orphans, orphans_in, run_json

ROW = record(id="int", seq="long")
KINDS = {
    "merge-on-read": {"key": ["id"], "ordering": "seq", "buckets": 1, "writers": 1},
    "append-only": {"writers": 1},
}
BRIEF = {"lake.retention.ms": 1000}
DENIED = error(403, "AccessDenied")


class Feed:
    """A sink, and the rows that its table should have."""

    def __init__(self, bin_dir, root, kind, env=None):
        self.sink = Sink(bin_dir, root, ROW, BRIEF, env, **KINDS[kind])
        self.table = self.sink.table
        self.is_keyed = "key" in KINDS[kind]
        self.numbers = itertools.count()
        self.entries = {}

    def publish(self, rounds=1):
        for number in itertools.islice(self.numbers, rounds):
            keys = range(6) if number == 0 else (number % 6, (number + 3) % 6)
            rows = [{"id": key, "seq": number} for key in keys]
            self.entries |= {(row["id"], self.is_keyed or number): row for row in rows}
            self.sink.publish(*rows)

    def rows(self):
        return ordered(self.entries.values())

    def close(self):
        self.sink.close()


def read(reader, table, as_of=None, env=None):
    rows = reader.read(table, Query(as_of=as_of), env)
    return ordered([{"id": row["id"], "seq": row["seq"]} for row in rows])


def cluster(leat, table, column, env=None):
    """With no grace, gc may take its files, which costs only the work."""
    done = leat.run("cluster", table, "--by", column, env=env)
    assert not done.returncode or "collected" in done.stderr or "as it worked" in done.stderr, done
    return "replaced" in done.stdout


def faults(leat, table, env=None):
    return {each for each in findings(leat, table, env=env) if each[1] != "unchecked"}


def check_bucket(leat, hudi_rs, s3, feed):
    env = s3.direct_env
    gc(leat, feed.table, "--yes", env=env)
    assert read(leat, feed.table, env=env) == read(hudi_rs, feed.table, env=env) == feed.rows()
    assert findings(leat, feed.table, env=env) == set()
    names = [name.removeprefix("rows/") for name in s3.list("rows/")]
    assert orphans(names, lambda name: s3.get(f"rows/{name}")) == []


@pytest.mark.parametrize(
    ("kind", "turns"),
    [("append-only", 2), *(pytest.param(kind, 12, marks=pytest.mark.full) for kind in KINDS)],
)
def test_gc_loops_beside_everything_else(bin_dir, leat, hudi_rs, tmp_path, kind, turns):
    with closing(Feed(bin_dir, tmp_path, kind)) as feed:
        table, columns = feed.table, itertools.cycle(["id", "seq"])
        feed.publish(3)
        instant, saved = run_json(leat, "savepoint", "create", table)["instant"], feed.rows()

        def travel():
            assert read(leat, table, instant) == saved

        def verify():
            assert faults(leat, table) == set()

        with (
            Looping(lambda: gc(leat, table, "--yes")) as collector,
            Looping(travel) as traveller,
            Looping(verify) as verifier,
            Looping(lambda: feed.is_keyed or cluster(leat, table, next(columns)), 0.05) as sorter,
        ):
            for done in itertools.count(1):
                made = collector.turns
                feed.publish(5)
                collector.wait_for(made + 1)
                loops = (collector, traveller, verifier, sorter)
                if done >= 4 and all(each.has_made(turns) for each in loops):
                    break
    assert read(hudi_rs, table, instant) == saved
    assert leat.run("savepoint", "delete", table, instant).returncode == 0
    gc(leat, table, "--yes")
    assert read(leat, table) == read(hudi_rs, table) == feed.rows()
    assert orphans_in(table) == [] and findings(leat, table) == set()


def before_each_request(s3, step):
    def handle(request):
        try:
            step()
        except BaseException as failure:
            failures.append(failure)
        return request.deliver()

    failures = []
    s3.proxy.inject(handle)
    return failures


@pytest.mark.full
@pytest.mark.parametrize("kind", KINDS)
def test_gc_and_verify_run_between_any_two_of_a_sinks_requests(bin_dir, leat, hudi_rs, s3, kind):
    def look():
        assert faults(leat, feed.table, s3.direct_env) == set()
        seen.update(gc(leat, feed.table, "--yes", env=s3.direct_env).values())

    seen = set()
    with closing(Feed(bin_dir, s3.url, kind, s3.env)) as feed:
        feed.publish(12)
        failures = before_each_request(s3, look)
        feed.publish(3)
    assert not failures, failures[0]
    pending = {(each, "pending") for each in ("staged", "instant", "stray")}
    assert seen >= pending | {("staged", "removed")}
    assert any(name.endswith(".clean") for name in s3.list("rows/"))
    check_bucket(leat, hudi_rs, s3, feed)


@pytest.mark.full
@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("action", ["gc", "verify"])
def test_a_sink_commits_between_any_two_of_their_requests(bin_dir, leat, hudi_rs, s3, kind, action):
    with closing(Feed(bin_dir, s3.url, kind, s3.direct_env)) as feed:
        feed.publish(16)
        requests = itertools.count()
        failures = before_each_request(s3, lambda: next(requests) < 80 and feed.publish())
        if action == "gc":
            gc(leat, feed.table, "--yes", env=s3.env)
        else:
            assert faults(leat, feed.table, s3.env) == set()
        s3.proxy.heal()
    assert not failures and next(requests) > 20, failures
    check_bucket(leat, hudi_rs, s3, feed)


def puts(ending):
    return lambda request: request.method == "PUT" and request.path.endswith(ending)


@pytest.mark.full
@pytest.mark.parametrize("ending", ["_0-0-0", ".deltacommit"])
def test_gc_leaves_a_round_that_kafka_has_committed(bin_dir, leat, hudi_rs, s3, ending):
    """The sink's clock is years behind, so no grace protects it."""
    with closing(Feed(bin_dir, s3.url, "merge-on-read", s3.env)) as feed:
        feed.publish()
        s3.proxy.inject(DENIED, when=puts(ending))
        with pytest.raises(SinkError, match="AccessDenied"):
            feed.publish()
        spares = gc(leat, feed.table, "--yes", env=s3.direct_env)
        assert {fate for kind, fate in spares.values() if kind != "mirror"} == {"pending"}
        assert findings(leat, feed.table, env=s3.direct_env) == set()
        s3.proxy.heal()
        feed.sink.restart()
        feed.publish()
    check_bucket(leat, hudi_rs, s3, feed)


@pytest.mark.parametrize(
    ("ending", "unfinished"),
    [pytest.param("/verdict", [], marks=pytest.mark.full), (".replacecommit", ["clustering"])],
)
def test_gc_ends_a_clustering_that_was_cut_short(bin_dir, leat, hudi_rs, s3, ending, unfinished):
    with closing(Feed(bin_dir, s3.url, "append-only", s3.direct_env)) as feed:
        feed.publish(2)
    s3.proxy.inject(DENIED, when=puts(ending))
    assert leat.run("cluster", feed.table, "--by", "id", env=s3.env).returncode == 1
    s3.proxy.heal()
    before = s3.list()
    assert any("/leat-work/" in name for name in before)
    assert run_json(leat, "gc", feed.table, env=s3.env)["unfinished"] == unfinished
    assert s3.list() == before
    check_bucket(leat, hudi_rs, s3, feed)
    assert len(leat.show(feed.table, s3.env)["files"]) == (1 if unfinished else 2)


@pytest.mark.full
@pytest.mark.parametrize("ending", [".savepoint.inflight", ".savepoint"])
def test_a_savepoint_races_the_cleaner(bin_dir, leat, hudi_rs, s3, ending):
    """The cleaner passes its commit just before one of its two files is written."""
    # The command may give up on a held request. So its retry writes the file, and none lands late.
    busy = error(503, "SlowDown")

    def hold(request):
        feed.publish(20)
        s3.proxy.heal()
        return busy(request)

    with closing(Feed(bin_dir, s3.url, "merge-on-read", s3.direct_env)) as feed:
        feed.publish(3)
        instant, saved = leat.commits(feed.table, s3.env)[-1], feed.rows()
        s3.proxy.inject(hold, 1, puts(ending))
        s3.proxy.inject(busy, when=puts(ending))
        done = leat.run("savepoint", "create", feed.table, env=s3.env)
        feed.publish()
    if ending == ".savepoint":
        assert done.returncode == 0, done.stderr
        for reader in (leat, hudi_rs):
            assert read(reader, feed.table, instant, s3.direct_env) == saved
        assert leat.run("savepoint", "delete", feed.table, instant, env=s3.env).returncode == 0
    else:
        assert done.returncode == 1 and "no longer reaches back" in done.stderr
    assert not [name for name in s3.list() if ".savepoint" in name]
    check_bucket(leat, hudi_rs, s3, feed)


@pytest.mark.full
@pytest.mark.parametrize(
    "stops",
    [
        puts(".clean"),
        lambda request: (
            request.method == "DELETE"
            and "_0-0-0" in request.path
            and request.path.endswith(".parquet")
        ),
        lambda request: request.method == "PUT" and "/inventory/" in request.path,
        lambda request: request.method == "DELETE" and request.path.endswith(".deltacommit"),
    ],
    ids=["instant", "files", "checkpoint", "trimming"],
)
def test_gc_finishes_a_clean_that_was_cut_short(bin_dir, leat, hudi_rs, s3, stops):
    with closing(Feed(bin_dir, s3.url, "merge-on-read", s3.env)) as feed:
        s3.proxy.inject(DENIED, when=stops)
        with pytest.raises(SinkError, match="cleaning"):
            feed.publish(30)
    assert findings(leat, feed.table, env=s3.direct_env) == set()
    assert run_json(leat, "gc", feed.table, env=s3.direct_env)["unfinished"] == ["clean"]
    check_bucket(leat, hudi_rs, s3, feed)
