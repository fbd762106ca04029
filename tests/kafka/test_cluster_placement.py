"""Where tasks go, and how planned moves take them there."""

import signal

import pytest
from apps import some_keys
from clusters import STEADY, Cluster, counting, key_for_each_partition, routes
from nodes import http_get, key_path
from waiting import FULL


@pytest.fixture
def cluster(tally):
    return Cluster(tally, settings=STEADY)


def test_work_spreads_over_three_racks(tally, cluster):
    tally.create_input(6)
    tally.count(some_keys(600, distinct=60))
    nodes = cluster.form("abc")
    placement = cluster.settle()
    assert [placement.racks[node] for node in nodes] == ["a", "b", "c"]
    assert placement.loads(nodes) == [2, 2, 2]
    placement.check_racks()
    assert sum(node["leader"] for node in placement.table["nodes"]) == 1
    for node in nodes:
        assert set(node.tasks("active")) == placement.actives_on(node)
        assert set(node.tasks()) == placement.copies_on(node)
        assert len(node.tasks("standby")) == 2
        assert node.get("/healthz").json()["warnings"] == []
        tally.check(node)


def test_any_node_answers_in_at_most_one_redirect(tally, cluster):
    tally.create_input(6)
    keys = key_for_each_partition(tally.topics, tally.input)
    tally.count(keys)
    nodes = cluster.form("abc")
    tally.check(nodes[0])
    placement = cluster.settle()
    for node in nodes:
        tally.check_store(node)
        for task, key in zip(placement.active, keys, strict=True):
            owner = placement.active[task]
            for query, answering in (
                ("", placement.copies_on),
                ("?role=active", placement.actives_on),
            ):
                path = key_path("counts", key) + query
                answer = node.get(path)
                if task not in answering(node):
                    assert (answer.status, answer.headers["Location"]) == (307, owner.url + path)
                    answer = http_get(answer.headers["Location"])
                assert (answer.status, answer.json()) == (200, 1)
                by_standby = node is not owner and task in answering(node)
                assert answer.headers["Leat-Role"] == ("standby" if by_standby else "active")


def test_copies_share_a_rack_only_while_there_is_no_other(tally, cluster):
    tally.create_input(6)
    tally.count(some_keys(600, distinct=60))
    first, _ = cluster.form("aa")
    assert all(len(standbys) == 1 for standbys in cluster.settle().standbys.values())
    (warning,) = first.get("/healthz").json()["warnings"]
    assert "share a rack" in warning

    cluster.form("b")
    cluster.settle().check_racks()
    assert first.get("/healthz").json()["warnings"] == []
    tally.check(first)


def test_tasks_are_shared_out_by_capacity(tally, cluster):
    tally.create_input(12)
    tally.count(some_keys(600, distinct=60))
    nodes = [cluster.add(rack, {"capacity": n}) for n, rack in enumerate("abc", 1)]
    placement = cluster.settle()
    assert placement.loads(nodes) == [2, 4, 6]
    placement.check_racks()
    tally.check(nodes[0])


@pytest.mark.tsan
def test_sigterm_hands_over_while_records_flow(tally, cluster):
    tally.create_input(6)
    keys = key_for_each_partition(tally.topics, tally.input)
    cluster.form("abc")
    with counting(tally, keys):
        for _ in range(2):
            before = cluster.settle()
            cluster.wait_for_commits(before.active.items())
            leaving = cluster.leader()
            closed = cluster.closings()
            cluster.stop(leaving)
            after = cluster.settle()
            assert after.moved_since(before) == before.actives_on(leaving)
            assert set(cluster.closings() - closed) == before.actives_on(leaving)
            assert leaving.log_lines("no longer ours") == []
        cluster.wait_for_commits(after.active.items())
    (last,) = cluster.members
    tally.check(last)
    cluster.stop(last)


@pytest.mark.full
def test_a_node_that_comes_and_goes_leaves_other_tasks_alone(tally, cluster):
    tally.create_input(8)
    keys = key_for_each_partition(tally.topics, tally.input)
    nodes = cluster.form("abc")
    visitor = tally.node({"rack": "d"} | STEADY)
    with counting(tally, keys):
        for _ in range(10 if FULL else 3):
            before = cluster.settle()
            closed = cluster.closings()
            cluster.start(visitor)
            during = cluster.settle()
            borrowed = during.actives_on(visitor)
            assert len(borrowed) == 2 and during.moved_since(before) == borrowed
            assert cluster.closings() - closed == dict.fromkeys(borrowed, 1)
            cluster.wait_for_commits(during.active.items())

            cluster.stop(visitor)
            cluster.wait_for_commits(cluster.settle().active.items())
            assert set(cluster.closings() - closed) == borrowed
    tally.check(nodes[0])


@pytest.mark.full
def test_tasks_commit_while_the_group_waits_for_a_member(tally, cluster):
    tally.create_input(6)
    keys = key_for_each_partition(tally.topics, tally.input)
    *others, stalled = cluster.form("ab") + cluster.form("c")
    placement = cluster.settle()
    closed = cluster.closings()

    def group_state():
        return tally.topics.admin.describe_consumer_groups([tally.id])[tally.id].result().state.name

    with counting(tally, keys):
        stalled.send(signal.SIGSTOP)
        cluster.members.remove(stalled)
        cluster.add("d")
        cluster.wait(lambda: group_state() == "PREPARING_REBALANCING", "a rebalance")
        running = [(task, node) for task, node in placement.active.items() if node in others]
        cluster.wait_for_commits(running, count=10)
        assert group_state() == "PREPARING_REBALANCING"
        assert cluster.closings() == closed
        stalled.send(signal.SIGCONT)
        cluster.members.append(stalled)
        cluster.settle()
    tally.check(stalled)


def test_a_second_node_with_the_same_address_is_refused(tally, cluster):
    tally.create_input(4)
    tally.count(some_keys(100))
    first, second = cluster.form("ab")
    before, closed = cluster.settle(), cluster.closings()
    for holder in first, second:
        twin = tally.start({"http.advertise": holder.url} | STEADY)
        assert twin.wait_for_exit() != 0
        assert f"the address {holder.url}" in twin.log
        assert "its own http.advertise" in twin.log
        assert twin.log_lines("is active") == []
    tally.count(some_keys(100))
    tally.check(first)
    assert cluster.settle().active == before.active
    assert cluster.closings() == closed
    assert len(routes(first)["nodes"]) == 2
