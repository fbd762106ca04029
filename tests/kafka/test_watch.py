"""Streams of committed changes."""

import json
import random
import subprocess

import pytest
from clusters import STEADY, Cluster, is_caught_up, key_for_each_partition
from nodes import SANITIZER_REPORT, clean_environment
from queries import Watch, metric, run_command
from waiting import PATIENCE_S


def test_any_node_streams_a_key_or_a_prefix(shop):
    tally = shop.tally
    for number, node in enumerate(shop.nodes):
        key = f"w{number}/line\nbreak"
        with (
            Watch(node, "texts", key=key) as one,
            Watch(node, "texts", prefix=f"w{number}") as many,
        ):
            others = [f"w{number}-{n}" for n in range(20)]
            tally.order([(name.encode(), b"append x") for name in ["unwatched", *others]])
            assert sorted(many.change()["key"] for _ in others) == sorted(others)
            for order, expected in [
                (b"append a\n\ndata: b", {"value": "a\n\ndata: b"}),
                (b"forget", {"deleted": True}),
            ]:
                tally.order([(key.encode(), order)])
                change = one.change()
                assert change == many.change()
                assert change.pop("position").startswith(f"{tally.input}:")
                assert change == {"key": key} | expected


def test_a_watcher_that_comes_back_is_told_what_that_means(shop):
    with Watch(shop.nodes[0], "texts", headers={"Last-Event-ID": "1"}) as watch:
        assert watch.next()[0] == "missed"


@pytest.mark.tsan
def test_a_slow_watcher_holds_nothing_up_and_is_told(tally):
    tally.create_input(2)
    node = tally.run_through([b"first"], STEADY)
    chance = random.Random(1)
    with (
        Watch(node, "texts", window_bytes=65536) as slow,
        Watch(node, "counts", key="last") as quick,
    ):
        written = 0
        while not metric([node], "leat_watch_misses_total"):
            texts = [chance.randbytes(10000).hex().encode() for _ in range(100)]
            tally.order(
                [(b"%d" % (written + n), b"append " + text) for n, text in enumerate(texts)]
            )
            written += len(texts)
            tally.wait_for_offsets(tally.input, node)
            assert written < 5000
        tally.count([b"last"])
        assert quick.change()["value"] == 1

        received = 0
        while (event := slow.next())[0] == "change":
            received += 1
        assert event[0] == "missed" and received < written
        tally.order([(b"last", b"append end")])
        while (event := slow.next())[1].get("key") != "last":
            pass
        assert event[1]["value"] == "end"
    node.wait(lambda: metric([node], "leat_watchers") == 0, "the watchers to be dropped")
    with Watch(node, "counts") as last:
        node.stop()
        assert last.next() is None


def test_a_key_is_followed_into_another_partition(tally):
    tally.create_input(2)
    key, _ = key_for_each_partition(tally.topics, tally.input)
    node = tally.start(STEADY)
    node.wait(lambda: is_caught_up(node), "the tasks to run")
    with Watch(node, "counts", key=key) as watch:
        stray = {"key": key, "value": b"count", "partition": 1}
        tally.topics.write(tally.input, [stray])
        assert watch.next()[0] == "missed"
        tally.topics.write(tally.input, [stray])
        assert watch.change()["value"] == 2


def test_leat_watch_gives_up_when_no_node_takes_it(tally):
    tally.create_input(1)
    node = tally.run_through([b"key"], STEADY | {"http.max.watchers": 0})
    refused = run_command(tally, "watch", "counts", "--timeout", 1, "--url", node.url, status=1)
    assert b"http.max.watchers" in refused.stderr


def test_leat_watch_goes_on_when_its_node_dies(tally):
    tally.create_input(1)
    cluster = Cluster(tally)
    nodes = cluster.form("ab")
    command = [tally.program.with_name("leat"), "watch", "counts", "--key", "key", "--limit", "2"]
    with subprocess.Popen(
        [*command, "--url", nodes[0].url],
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        env=clean_environment(),
    ) as watcher:
        try:
            events = map(json.loads, watcher.stdout)
            assert next(events) == {"event": "ready"}
            tally.count([b"other", b"key"])
            assert next(events) == {"event": "change", "key": "key", "value": 1}
            cluster.kill(next(node for node in nodes if metric([node], "leat_watchers")))
            assert next(event for event in events if event["event"] != "ready") == {
                "event": "missed"
            }
            tally.count([b"key"])
            assert list(events) == [{"event": "change", "key": "key", "value": 2}]
            assert watcher.wait(PATIENCE_S) == 0
            assert not SANITIZER_REPORT.search(watcher.stderr.read().decode())
        finally:
            watcher.kill()
