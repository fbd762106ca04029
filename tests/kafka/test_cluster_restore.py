"""Long restores, while the plan changes."""

import random

import pytest
from apps import some_keys
from clusters import SMALL_FETCHES, STEADY, ChangelogGate, Cluster, counting, is_caught_up
from waiting import hold

PARTITIONS = 4
EPOCHS = 12
KEYS = some_keys(40, distinct=40)


@pytest.fixture
def veteran(tally):
    """A running node, which has written a changelog that takes many small fetches to read."""
    tally.create_input(PARTITIONS)
    node = tally.start(STEADY | {"rack": "a", "commit.interval.ms": 10})
    chance = random.Random(1)
    for _ in range(EPOCHS):
        tally.order([(key, b"append " + chance.randbytes(200).hex().encode()) for key in KEYS])
        tally.wait_for_offsets(tally.input, node)
    return node


@pytest.fixture
def gate(tally, proxy, veteran):
    proxy.admit = ChangelogGate(tally.topics, tally.changelog)
    yield proxy.admit
    proxy.admit.open()


@pytest.fixture
def cluster(tally, proxy):
    return Cluster(tally, settings=STEADY | SMALL_FETCHES | {"bootstrap.servers": proxy.bootstrap})


def restore_a_little(node, gate):
    """Lets one fetch through at a time, until every task has begun. Returns their sequences."""

    def sequences():
        return {name: task["sequence"] for name, task in node.tasks().items()}

    node.wait(lambda: len(sequences()) == PARTITIONS, "a copy of every task")
    while not all((reached := sequences()).values()):
        gate.allow(1)
        node.wait(lambda: gate.allowance == 0 and gate.waiting, "the next fetch")
    return reached


def test_a_newcomer_warms_up_before_anything_moves(tally, cluster, veteran, gate):
    cluster.members.append(veteran)
    newcomer = cluster.add("b")
    restore_a_little(newcomer, gate)

    def progress():
        reports = [task["restore"] for task in newcomer.tasks("restoring").values()]
        return reports if all(report["seconds_left"] for report in reports) else None

    reports = newcomer.wait(progress, "the time left of every restore")
    assert len(reports) == PARTITIONS
    assert all(0 < report["done"] < report["total"] for report in reports)
    assert {report["total"] for report in reports} == set(tally.topics.ends(tally.changelog))
    assert newcomer.get("/readyz").status == 200
    assert not is_caught_up(newcomer)
    veteran.wait(lambda: not is_caught_up(veteran), "the veteran to ask for time")

    with counting(tally, KEYS):
        cluster.wait_for_commits([(task, veteran) for task in veteran.tasks()], count=5)
        assert not cluster.closings() and not is_caught_up(newcomer)
        gate.open()
        assert cluster.settle().loads([veteran, newcomer]) == [2, 2]
    assert [task["restore"] for task in newcomer.tasks().values()] == [None] * PARTITIONS
    tally.check(newcomer)


def test_four_nodes_start_during_a_long_restore(tally, cluster, veteran, gate):
    veteran.stop()
    tally.count(KEYS)
    first = cluster.add("a")
    reached = {(first, name): epoch for name, epoch in restore_a_little(first, gate).items()}

    def nothing_starts_again():
        for node in cluster.members:
            for name, task in node.tasks().items():
                assert task["sequence"] >= reached.get((node, name), 0)
                assert task["sequence"] > 0 or not task["granted"]
                reached[node, name] = task["sequence"]
        return True

    for rack in "bcd":
        cluster.add(rack)
        cluster.wait(lambda: nothing_starts_again() and cluster.agreed_routes(), "a new plan")
        gate.allow(2)
        hold(nothing_starts_again, "a restore began again", seconds=2)
    assert not any(node.tasks("active") for node in cluster.members)

    gate.open()
    placement = cluster.settle()
    assert placement.loads(cluster.members) == [1, 1, 1, 1]
    placement.check_racks()
    assert not any(node.log_lines("dropping|parked") for node in cluster.members)
    tally.check(first)
