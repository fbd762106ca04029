"""Nodes die, stall, are cut off, and return."""

import shutil
import signal
import threading

import pytest
from clusters import (
    STEADY,
    ChangelogGate,
    Cluster,
    Placement,
    counting,
    key_for_each_partition,
    routes,
)
from nodes import key_path
from proxy import ADD_PARTITIONS_TO_TXN, END_TXN, TXN_OFFSET_COMMIT
from waiting import PATIENCE_S, hold

MORTAL = {"session.timeout.ms": 3000}


@pytest.fixture
def keys(tally):
    tally.create_input(6)
    return key_for_each_partition(tally.topics, tally.input)


def count_and_replicate(tally, cluster, keys):
    """Afterwards every copy has every record."""
    tally.count(keys)
    tally.wait_for_offsets(tally.input)
    for node in cluster.members:
        tally.check_store(node)


def forbid_full_restores(tally, cluster, keys):
    """Deletes the start of the changelog, once no copy needs it."""
    count_and_replicate(tally, cluster, keys)
    ends = tally.topics.ends(tally.changelog)
    count_and_replicate(tally, cluster, keys)
    for partition, end in enumerate(ends):
        tally.topics.delete_records(tally.changelog, partition, end)


@pytest.mark.parametrize("victim_is", ["the leader", "a follower"])
def test_standbys_take_over_after_a_kill(tally, keys, victim_is):
    cluster = Cluster(tally, settings=STEADY | {"standby.replicas": 2})
    if victim_is == "a follower":
        cluster.form("a")
    victim = cluster.add("b", MORTAL)
    cluster.settle()
    cluster.form("c" if victim_is == "a follower" else "ac")
    forbid_full_restores(tally, cluster, keys)
    with counting(tally, keys):
        before = cluster.settle()
        cluster.wait_for_commits(before.active.items())
        closed = cluster.closings()
        cluster.kill(victim)
        after = cluster.settle()
        cluster.wait_for_commits(after.active.items())
    assert after.loads(cluster.members) == [3, 3]
    assert after.moved_since(before) == before.actives_on(victim)
    assert set(cluster.closings() - closed) <= before.actives_on(victim)
    tally.check(cluster.members[0])


@pytest.mark.full
def test_a_restarted_node_gets_its_tasks_back_from_its_disk(tally, keys):
    cluster = Cluster(tally, settings=STEADY | {"standby.replicas": 2})
    nodes = cluster.form("abc")
    forbid_full_restores(tally, cluster, keys)
    before = cluster.settle()
    with counting(tally, keys):
        for node in nodes:
            cluster.stop(node)
            cluster.wait_for_commits(cluster.settle().active.items())
            cluster.start(node)
            assert cluster.settle().active == before.active
            assert node.log_lines("dropping|parked") == []
    tally.check(nodes[0])


class HeldRequest:
    """A proxy's `admit` that holds a lane's requests of one kind until release()."""

    def __init__(self, api_key):
        self.api_key = api_key
        self.arrived = threading.Event()
        self.released = threading.Event()

    def __call__(self, request):
        if request.api_key == self.api_key and b"-leat-leader" not in request.frame:
            self.arrived.set()
            self.released.wait(3 * PATIENCE_S)
        return True

    def release(self):
        self.released.set()


@pytest.mark.parametrize(
    "api_key",
    [TXN_OFFSET_COMMIT, ADD_PARTITIONS_TO_TXN, END_TXN],
    ids=["before its offsets", "before its records", "before its commit"],
)
def test_a_zombie_commits_nothing(tally, keys, proxy, api_key):
    cluster = Cluster(tally, settings=STEADY)
    zombie = cluster.add("a", MORTAL | {"bootstrap.servers": proxy.bootstrap})
    (successor,) = cluster.form("b")
    count_and_replicate(tally, cluster, keys)
    old_identity = zombie.status()["member_id"]

    with counting(tally, keys):
        held = proxy.admit = HeldRequest(api_key)
        zombie.wait(held.arrived.is_set, "a transaction")
        zombie.send(signal.SIGSTOP)
        cluster.members.remove(zombie)
        cluster.wait_for_commits(cluster.settle().active.items())

        held.release()
        zombie.send(signal.SIGCONT)
        cluster.members.append(zombie)
        after = cluster.settle()
        cluster.wait_for_commits(after.active.items())
    assert zombie.status()["member_id"] != old_identity
    assert zombie.log_lines("lost its place in the group")
    assert after.loads([zombie, successor]) == [3, 3]
    tally.check(zombie)
    tally.check_store(successor)


def test_a_node_that_is_cut_off_admits_that_it_is_stale(tally, keys, proxy):
    cluster = Cluster(tally, settings=STEADY)
    (successor,) = cluster.form("a")
    lonely = cluster.add("b", MORTAL | {"bootstrap.servers": proxy.bootstrap})
    cluster.settle()
    count_and_replicate(tally, cluster, keys)
    placement = cluster.settle()
    key = keys[list(placement.active.values()).index(lonely)]

    proxy.down()
    cluster.members.remove(lonely)
    cluster.settle()
    count_and_replicate(tally, cluster, keys)
    assert successor.lookup("counts", key) == 2
    stale = lonely.get(key_path("counts", key) + "?max_staleness_ms=3600000")
    assert (stale.status, stale.json()) == (200, 1)
    assert int(stale.headers["Leat-Staleness-Ms"]) >= 1000
    assert lonely.get(key_path("counts", key) + "?max_staleness_ms=1000").status in (307, 503)

    proxy.up()
    cluster.members.append(lonely)
    assert cluster.settle().active == placement.active
    tally.count(keys)
    tally.check(lonely)


@pytest.mark.parametrize("end", [signal.SIGTERM, signal.SIGKILL], ids=["stopped", "killed"])
@pytest.mark.full
def test_a_whole_cluster_returns_to_its_disks(tally, keys, proxy, end):
    settings = {"bootstrap.servers": proxy.bootstrap, "return.wait.ms": 600000}
    cluster = Cluster(tally, settings=(MORTAL if end == signal.SIGKILL else STEADY) | settings)
    nodes = first, *later = cluster.form("abc")
    count_and_replicate(tally, cluster, keys)
    before = cluster.settle()

    # Else the node that the signal reaches last might get a copy of everything.
    gate = proxy.admit = ChangelogGate(tally.topics, tally.changelog)
    for node in nodes:
        node.send(end)
    for node in nodes:
        assert node.wait_for_exit() == (0 if end == signal.SIGTERM else -end)
    cluster.members.clear()
    # It ran every task while it was alone, and what that left on its disk would count as a copy.
    for folder in (first.settings["state.dir"] / tally.id / "tasks").iterdir():
        if folder.name not in before.copies_on(first):
            shutil.rmtree(folder)
    gate.open()
    tally.count(keys)

    cluster.start(first)
    first.wait_for_log("many nodes are missing")
    if end == signal.SIGTERM:
        first.wait(lambda: set(first.tasks("active")) == before.copies_on(first), "its tasks")

    def keeps_to_its_disk():
        owned = Placement(routes(first), "counts", tally.nodes).actives_on(first)
        return owned | set(first.tasks()) <= before.copies_on(first)

    first.wait(cluster.agreed_routes, "a plan")
    hold(keeps_to_its_disk, "the first node restores what others have on their disks", seconds=2)
    for node in later:
        cluster.start(node)
        cluster.wait(cluster.agreed_routes, "a plan with the node")
    assert cluster.settle().active == before.active
    tally.check(first)
