"""Builds of tests/apps/versions.c that keep their counts in different formats."""

import json
import time

import pytest
from apps import some_keys
from clusters import STEADY, Cluster, counting, is_caught_up, key_for_each_partition
from moves import command, refusal
from nodes import key_path, run_program, set_flags
from queries import Watch, metric
from test_upgrade import Versions, roll
from topics import last_values
from waiting import wait_for_equal

HOUR_MS = 3_600_000


@pytest.fixture
def app(topics, nodes, bin_dir):
    return Versions(topics, nodes, bin_dir)


def restart_as(app, cluster, node, version):
    cluster.stop(node)
    node.environment = app.environment | {"LEAT_TEST_VERSION": version}
    cluster.start(node)


def scan(node):
    """None while it has no answer."""
    answer = node.get("/v1/stores/counts/entries?limit=1000")
    if not answer or answer.status != 200:
        return None
    return {entry["key"].encode(): entry["value"] for entry in answer.json()["entries"]}


def upgraded_tasks(node):
    return len(node.log_lines("the store 'counts' has been upgraded to version 1"))


@pytest.mark.full
def test_mixed_versions_in_a_rolling_upgrade_lose_nothing(app):
    keys = key_for_each_partition(app.topics, app.input)
    cluster = Cluster(app, settings=STEADY)
    app.count(some_keys(60, prefix="idle") + keys)
    new, old = cluster.form("ab")
    app.check(old)

    with counting(app, keys):
        restart_as(app, cluster, new, "upgraded")
        theirs = cluster.settle().actives_on(new)
        cluster.wait_for_commits((task, new) for task in theirs)
    assert 0 < len(theirs) < len(keys)
    app.check(new)
    app.check_store(old)
    wait_for_equal(lambda: scan(new), app.expected)
    assert old.get("/v1/stores/counts/entries?role=active").status == 503

    # The old node has a warm copy of every task, and must neither run nor show the upgraded ones.
    cluster.stop(new)
    app.count(keys)
    old.wait(
        lambda: "no node reads the value version" in str(old.status()["warnings"]), "a warning"
    )
    assert not theirs & set(old.tasks("active")) and not is_caught_up(old)
    for task in theirs:
        assert old.get(key_path("counts", keys[int(task[-1])])).status == 503

    cluster.start(new)
    with counting(app, keys):
        cluster.settle()
        restart_as(app, cluster, old, "upgraded")
        cluster.settle()
    app.check(old)
    assert app.topics.read(app.dead_letters) == []

    rolled_back = app.node()
    assert rolled_back.start().wait_for_exit() == 1
    assert "store 'counts' has values of a later version" in rolled_back.log
    assert app.diff("old")[0] == 4


@pytest.mark.full
def test_a_prepared_build_takes_over_from_a_later_one_and_rolls_back(app):
    keys = key_for_each_partition(app.topics, app.input)
    cluster = Cluster(app, settings={"session.timeout.ms": 10000})
    app.count(some_keys(60, prefix="idle") + keys)
    first, second = cluster.form("ab")
    assert app.diff("upgraded")[0] == 3
    roll(app, cluster, "prepared", keys)
    cluster.settle()
    assert app.diff("upgraded")[0] == 0

    with counting(app, keys):
        restart_as(app, cluster, first, "upgraded")
        theirs = cluster.settle().actives_on(first)
        first.wait(lambda: upgraded_tasks(first) >= len(theirs), "the walks")
        with Watch(second, "counts", key=keys[int(min(theirs)[-1])].decode()) as watch:
            assert watch.change()["value"] + 1 <= watch.change()["value"]
        assert scan(second).keys() == app.expected.keys()
        cluster.kill(first)
        second.wait_for_active(len(keys))
    app.check(second)
    wait_for_equal(lambda: scan(second), app.expected)
    assert app.diff("prepared")[0] == 0 and app.diff("old")[0] == 4


@pytest.mark.full
def test_archived_entries_and_dumps_are_upgraded(app, tmp_path):
    (tmp_path / "archive").mkdir()
    app.environment["LEAT_TEST_ARCHIVES"] = "1"
    app.settings |= STEADY | {"archive.url": (tmp_path / "archive").as_uri()}
    keys, cold = key_for_each_partition(app.topics, app.input), some_keys(90, 30, "cold")
    long_ago = int(time.time() * 1000) - 2 * HOUR_MS
    app.topics.write(app.input, [{"key": key, "value": b"", "timestamp": long_ago} for key in cold])
    app.expected.update(cold)
    node = app.run_through(keys)
    node.wait(lambda: scan(node) and metric([node], "leat_archived_entries") == 30, "cold files")
    node.wait(
        lambda: node.lookup("counts", b"cold-9") and metric([node], "leat_archive_reads_total"),
        "entries to leave the disk",
    )
    node.stop()

    app.environment["LEAT_TEST_VERSION"] = "upgraded"
    flags = set_flags(app.settings | {"state.dir": node.settings["state.dir"]})
    dump = run_program(app.program, "state", "dump", *flags, environment=app.environment)
    entries = map(json.loads, dump.stdout.splitlines())
    assert {entry["key"].encode(): entry["value"] for entry in entries} == app.expected

    node.start()
    node.wait(lambda: upgraded_tasks(node) == len(keys), "the walks")
    wait_for_equal(lambda: scan(node), app.expected)
    app.check_store(node)
    app.count(cold[:10])
    app.check(node)


@pytest.mark.full
def test_rescale_keeps_each_version_and_export_upgrades(app):
    app.settings |= STEADY
    app.run_through(some_keys(40, prefix="old")).stop()
    app.environment["LEAT_TEST_VERSION"] = "upgraded"

    def run(*words):
        run_program(app.program, *words, *set_flags(app.settings), environment=app.environment)

    def check_export(topic):
        run("export", "counts", "--topic", topic, "--yes")
        assert last_values(app.topics.read(topic), int) == app.expected

    check_export(f"{app.id}-before")
    app.run_through(some_keys(40, prefix="new")).stop()
    app.topics.grow(app.input, 8)
    assert app.diff("upgraded")[0] == 3
    run("rescale", "--yes")
    assert app.diff("upgraded")[0] == 0 and app.diff("old")[0] == 4
    check_export(f"{app.id}-after")
    app.check_store(app.run_through(some_keys(20, prefix="old") + some_keys(20, prefix="new")))


@pytest.mark.full
def test_imported_values_have_the_builds_version(app):
    app.settings |= STEADY
    app.environment["LEAT_TEST_VERSION"] = "upgraded"
    app.topics.create(f"{app.id}-counts")
    app.topics.write(f"{app.id}-counts", [(key, b"41") for key in some_keys(20)])
    app.expected.update(some_keys(20 * 41))
    words = "import", "--topic", f"counts={app.id}-counts", "--yes", *set_flags(app.settings)
    run_program(app.program, *words, environment=app.environment)

    old = app.node()
    old.environment = app.environment | {"LEAT_TEST_VERSION": "prepared"}
    app.count(some_keys(10))
    app.wait_for_offsets(app.input, old.start())
    app.check_store(old)


@pytest.mark.full
def test_a_backfill_keeps_older_builds_from_the_values_that_it_wrote(app):
    node = app.run_through(some_keys(60))
    node.stop()
    app.environment["LEAT_TEST_VERSION"] = "upgraded"
    command(app, "backfill", "--store", "counts", "--yes", settings=node.settings)
    assert app.diff("old")[0] == 4
    node.environment = app.environment | {"LEAT_TEST_VERSION": "old"}
    assert "store 'counts' has values of a later version" in refusal(node)

    node.environment = app.environment
    app.count(some_keys(60))
    app.check(node.start())
    node.stop()
