"""One record kills whoever processes it, in a cluster of three."""

import signal

import pytest
from apps import Tally
from clusters import Cluster, key_for_each_partition
from nodes import key_path
from waiting import hold, wait_for_equal, wait_until

POISONED = 2
TASK = f"tally-{POISONED}"
CALLBACK_TIMEOUT_MS = 2000
CAUSES = {
    "null": f"crashed with signal {signal.SIGSEGV:d}",
    "overflow": f"crashed with signal {signal.SIGSEGV:d}",
    "loop": f"ran for over callback.timeout.ms ({CALLBACK_TIMEOUT_MS})",
}


@pytest.fixture(
    params=["null", *(pytest.param(it, marks=pytest.mark.full) for it in ("overflow", "loop"))]
)
def poison(request):
    return request.param


@pytest.fixture
def app(topics, nodes, bin_dir, release_bin_dir, poison):
    app = Tally(topics, nodes, bin_dir)
    # To a sanitizer a crash is a finding. It would also bring a signal stack of its own.
    app.program = (bin_dir if poison == "loop" else release_bin_dir) / "fragile"
    if poison == "loop":
        app.settings["callback.timeout.ms"] = CALLBACK_TIMEOUT_MS
    app.create_input(6)
    return app


@pytest.fixture
def keys(app):
    return key_for_each_partition(app.topics, app.input)


def place_of(app, poison):
    record = f"topic '{app.input}', partition {POISONED}, offset 3"
    return f"step 'stumble' {CAUSES[poison]} on the record at {record}"


def poison_the_cluster(app, cluster, keys, poison):
    """The poison is the fourth record of its partition. Returns the two nodes that it kills."""
    nodes = cluster.form("abc")
    app.count(keys * 2)
    app.wait_for_offsets(app.input)
    cluster.settle()
    app.expected.update(keys)
    app.topics.write(app.input, [*((key, b"count") for key in keys), (keys[POISONED], poison)])

    wait_until(lambda: sum(node.running for node in nodes) <= 1, "two deaths")
    dead = [node for node in nodes if not node.running]
    for node in dead:
        cluster.members.remove(node)
        assert node.wait_for_exit() == (1 if poison == "loop" else -signal.SIGSEGV)
        assert f"task {TASK}: {place_of(app, poison)}" in node.log
    assert sorted(len(node.log_lines(r"\(death 2 there\)")) > 0 for node in dead) == [False, True]
    return dead


def test_the_task_is_parked_and_the_rest_runs_on(app, keys, poison):
    cluster = Cluster(app)
    dead = poison_the_cluster(app, cluster, keys, poison)
    (survivor,) = cluster.members
    assert place_of(app, poison) in survivor.wait_for_parked(TASK)
    assert place_of(app, poison) in " ".join(survivor.get("/healthz").json()["warnings"])

    for node in dead:
        cluster.start(node)
    owner = cluster.settle().active[TASK]
    assert place_of(app, poison) in owner.wait_for_parked(TASK)
    app.count(keys)
    offsets = [3 if partition == POISONED else 4 for partition in range(len(keys))]
    wait_for_equal(lambda: app.topics.offsets(app.id, app.input), offsets)
    for node in cluster.members:
        wait_for_equal(lambda node=node: [node.lookup("counts", key) for key in keys], offsets)

    # It commits nothing, and must still not grow too stale to answer.
    hold(lambda: all(node.running for node in cluster.members), "another death", seconds=2)
    fresh = key_path("counts", keys[POISONED]) + "?role=active&max_staleness_ms=2000"
    owner.wait(lambda: owner.get(fresh, follow=True).status == 200, "a fresh answer")
    assert app.topics.read(app.dead_letters) == []

    app.environment["LEAT_TEST_MENDED"] = "1"
    for node in list(cluster.members):
        cluster.stop(node)
        cluster.start(node, {"poison.max.deaths": 3})
        cluster.settle()
    app.expected[keys[POISONED]] += 1
    app.check(survivor)


@pytest.mark.full
def test_the_record_becomes_a_dead_letter(app, keys, poison):
    cluster = Cluster(app, settings={"on.poison.record": "dead-letter"})
    dead = poison_the_cluster(app, cluster, keys, poison)
    app.count(keys)
    app.check(cluster.members[0])

    for node in dead:
        cluster.start(node)
    cluster.settle()
    app.count(keys)
    app.check(dead[0])
    (letter,) = app.topics.read(app.dead_letters)
    assert (letter.key(), letter.value()) == (keys[POISONED], poison.encode())
    headers = {name: value.decode() for name, value in letter.headers()}
    assert place_of(app, poison) in headers["leat.reason"]
    place = [headers[f"leat.{name}"] for name in ("topic", "partition", "offset")]
    assert place == [app.input, str(POISONED), "3"]


@pytest.mark.full
def test_a_node_that_is_stopped_in_an_endless_callback_leaves(topics, nodes, bin_dir):
    app = Tally(topics, nodes, bin_dir)
    app.program = bin_dir / "fragile"
    app.create_input()
    node = app.run_through([b"key"], {"handover.timeout.ms": 1000, "session.timeout.ms": 60000})
    app.topics.write(app.input, [(b"key", b"loop")])
    node.wait(lambda: node.status()["lag"] > 0, "the record to be seen")

    node.send(signal.SIGTERM)
    assert node.wait_for_exit() == 1
    assert node.log_lines("stumble had not returned when the node stopped")


@pytest.fixture
def loner(topics, nodes, release_bin_dir):
    """One partition, for a node that dies of its first attempt."""
    app = Tally(topics, nodes, release_bin_dir)
    app.program = release_bin_dir / "fragile"
    app.settings |= {"poison.max.deaths": 1, "session.timeout.ms": 1000}
    app.create_input()
    return app


@pytest.mark.parametrize(
    ("order", "setting", "cause"),
    [
        (b"flood", {"callback.memory.bytes": "64M"}, "took over callback.memory.bytes (64M) on"),
        (b"linger", {"callback.timeout.ms": 1000}, "callback.timeout.ms (1000) while its task"),
    ],
    ids=["flood", "linger"],
)
def test_other_endless_loops_are_caught(loner, order, setting, cause):
    loner.order([(b"key", order)])
    node = loner.start(setting)
    assert node.wait_for_exit() == 1 and cause in node.log
    assert cause in node.start().wait_for_parked("tally-0")


def test_a_poison_is_set_aside_for_good_before_the_next_strikes(loner):
    loner.topics.write(loner.input, [(b"key", b"null")] * 3)
    loner.count([b"key"])
    node = loner.node({"on.poison.record": "dead-letter", "commit.interval.ms": 5000})
    for passed in range(3):
        assert node.start().wait_for_exit() == -signal.SIGSEGV
        assert loner.topics.offsets(loner.id, loner.input) == [passed]
    loner.check(node.start())
    assert len(loner.topics.read(loner.dead_letters)) == 3


def test_a_topic_that_is_made_again_has_no_poison(loner):
    loner.topics.write(loner.input, [(b"key", b"null")])
    node = loner.start()
    assert node.wait_for_exit() == -signal.SIGSEGV
    loner.topics.delete(loner.input)
    loner.create_input()
    loner.count([b"key"])
    loner.check(node.start({"start.accept": "new-input"}))
