"""Long restores, while the plan changes."""

import pytest
from clusters import LONG_CHANGELOG_KEYS as KEYS
from clusters import LONG_CHANGELOG_PARTITIONS as PARTITIONS
from clusters import SMALL_FETCHES, STEADY, Cluster, counting, is_caught_up, restore_a_little
from waiting import hold


@pytest.fixture
def cluster(tally, proxy):
    return Cluster(tally, settings=STEADY | SMALL_FETCHES | {"bootstrap.servers": proxy.bootstrap})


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


@pytest.mark.full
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
