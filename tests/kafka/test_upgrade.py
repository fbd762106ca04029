"""Builds of tests/apps/versions.c that run side by side, and builds that may not."""

from collections import Counter, defaultdict

import pytest
from apps import Tally, some_keys
from clusters import STEADY, Cluster, counting, is_caught_up, key_for_each_partition
from topics import java_long
from waiting import wait_for_equal


class Versions(Tally):
    def __init__(self, topics, nodes, bin_dir):
        super().__init__(topics, nodes, bin_dir)
        self.program = bin_dir / "versions"
        self.second_input = f"{self.id}-second-input"
        self.second_output = f"{self.id}-second-output"
        self.environment |= {
            "LEAT_TEST_VERSION": "old",
            "LEAT_TEST_SECOND_INPUT": self.second_input,
            "LEAT_TEST_SECOND_OUTPUT": self.second_output,
        }
        self.extras = Counter()
        self.create_input(6)
        topics.create(self.second_input, 2)

    def diff(self, version, *words):
        return self.diff_with({"LEAT_TEST_VERSION": version}, *words)

    def count_extras(self, keys):
        self.topics.write(self.second_input, [(key, b"") for key in keys])
        self.extras.update(keys)

    def check_novelties(self, node):
        """The new stores agree with all that new builds have put out. Returns those counts."""
        emitted = defaultdict(list)
        for record in self.topics.read(self.second_output):
            emitted[record.key()].append(java_long(record.value()))
        recounts = Counter({key: len(counts) for key, counts in emitted.items()})
        assert emitted == {key: [*range(1, count + 1)] for key, count in recounts.items()}
        stores = {"recounts": recounts, "regrouped": recounts, "extras": self.extras}
        wait_for_equal(
            lambda: {
                name: {key: node.lookup(name, key) for key in stores[name]} for name in stores
            },
            stores,
        )
        return recounts


@pytest.fixture
def app(topics, nodes, bin_dir):
    return Versions(topics, nodes, bin_dir)


def roll(app, cluster, version, keys):
    """As the manual says: one node at a time, and the next once this one has caught up."""
    app.environment["LEAT_TEST_VERSION"] = version
    with counting(app, keys):
        for node in list(cluster.members):
            app.count_extras(keys)
            cluster.stop(node)
            cluster.start(node)
            cluster.wait(lambda node=node: is_caught_up(node), "the node to catch up")
            cluster.wait_for_commits(
                (task, node) for task in node.tasks("active") if "tally" in task
            )
    app.check(cluster.members[0])


@pytest.mark.full
def test_upgrade_roll_back_and_upgrade_again(app):
    keys = key_for_each_partition(app.topics, app.input)
    cluster = Cluster(app, settings=STEADY)
    app.count(keys)
    node, *_ = cluster.form("abc")
    app.check(node)

    roll(app, cluster, "new", keys)
    upgraded = app.check_novelties(node)
    app.count(keys * 5)
    app.check(node)
    kept = app.check_novelties(node)
    assert kept == upgraded + Counter(keys * 5)

    roll(app, cluster, "old", keys)
    assert node.get("/v1/stores/recounts/keys/key").json()["title"] == "No such store"
    assert {task["subtopology"] for task in node.tasks().values()} == {"tally"}

    roll(app, cluster, "new", keys)
    assert app.check_novelties(node) > kept
    assert app.topics.read(app.dead_letters) == []
    cluster.settle().check_racks()


def test_builds_that_do_not_fit_are_refused(app):
    cluster = Cluster(app, settings=STEADY)
    app.count(some_keys(100))
    first, _ = cluster.form("ab")
    app.check(first)
    wider = f"{app.id}-wider"
    app.topics.create(wider, 8)
    before, closed, own_topics = cluster.settle(), cluster.closings(), set(app.own_topics())

    differences = [
        ({"LEAT_TEST_INPUT": wider}, f"'{app.changelog}' has 6 partitions, but 8 are needed"),
        (
            {"LEAT_TEST_VERSION": "moved"},
            "store 'counts' is in sub-topology 'elsewhere' here and in 'tally' in the cluster",
        ),
        (
            {"LEAT_TEST_VERSION": "retyped"},
            "store 'counts' has values of format 'string' here and 'int64' in the cluster",
        ),
    ]
    with counting(app, some_keys(20)):
        for build, difference in differences:
            misfit = app.node()
            misfit.environment = app.environment | build
            assert misfit.start().wait_for_exit() != 0
            assert difference in misfit.log and "To fix: " in misfit.log
    app.check(first)
    assert cluster.settle().table == before.table
    assert cluster.closings() == closed
    assert set(app.own_topics()) == own_topics
