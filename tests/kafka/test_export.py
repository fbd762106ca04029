"""`export` leaves a compacted topic with just a store's entries."""

import json
import struct

import pytest
from apps import some_keys
from keeper import HOUR_MS, random_texts
from moves import Killer, command, drain
from profiles import generated_sales
from streams import Streams
from test_import import SESSIONS, Mover
from timely import START_MS, Timely, record
from topics import java_long, unique


def latest(topics, topic):
    """As compaction would leave it."""
    values = {each.key(): each.value() for each in topics.read(topic)}
    return {key: value for key, value in values.items() if value is not None}


def timed(key, *times_ms):
    return key + b"".join(struct.pack(">q", START_MS + time_ms) for time_ms in times_ms)


def test_an_export_is_read_back(tally):
    topics, topic = tally.topics, unique("counts")
    tally.create_input(2)
    tally.run_through(some_keys(110)).stop()
    assert "20 entries" in command(tally, "export", "counts", "--topic", topic)
    assert topic not in topics.names()
    command(tally, "export", "counts", "--topic", topic, "--yes")
    assert topics.config(topic, "cleanup.policy") == "compact"
    records = topics.read(topic)
    assert {each.key(): java_long(each.value()) for each in records} == tally.expected
    homes = {each.key(): each.partition() for each in topics.read(tally.input)}
    assert {each.key(): each.partition() for each in records} == homes


@pytest.mark.full
def test_a_topic_that_has_records(keeper, proxy, tmp_path):
    topics, topic = keeper.topics, unique("entries")
    keeper.environment["TMPDIR"] = str(tmp_path)
    keeper.set_policy(ttl_ms=100 * HOUR_MS)
    keeper.create_input(2)
    keeper.put(random_texts(100))
    keeper.put({b"brief": "gone soon"}, ttl_ms=HOUR_MS)
    node = keeper.start()
    drain(keeper, node)

    def export(name, *more, store="entries", status=0):
        return command(keeper, "export", store, "--topic", name, "--yes", *more, status=status)

    def check():
        assert latest(topics, topic) == {k: text.encode() for k, text in keeper.expected.items()}

    assert "no store 'entry'" in export(topic, store="entry", status=1)
    assert "the topology uses" in export(keeper.input, status=1)
    topics.create(topic, 1)
    assert "has 1 partitions" in export(topic, status=1)
    topics.grow(topic, 2)
    assert "not compacted" in export(topic, status=1)
    topics.configure(topic, {"cleanup.policy": "compact"})
    killer = Killer(keeper, proxy)
    killer.run("export", "entries", "--topic", topic, "--yes")
    assert len(killer.kills) == 2
    check()

    keeper.delete([b"key-00003"])
    keeper.pass_time(HOUR_MS)
    keeper.forget([b"brief"])
    drain(keeper, node.start())
    export(topic)
    check()
    topics.write(topic, [(b"stranger", b"kept"), (b"key-00004", b"wrong")])
    assert "--replace" in export(topic, status=1)
    assert latest(topics, topic)[b"stranger"] == b"kept"
    export(topic, "--replace")
    check()


@pytest.mark.full
def test_changelogs_and_offsets_for_kafka_streams(topics, nodes, bin_dir):
    app, streams = Timely(topics, nodes, bin_dir, "stores"), unique("streams")
    topics.create(app.input, 2)
    app.send([("a", "one", 100), ("a", "two", 700), ("a", None, 5000), ("b", "three", 5100)])
    drain(app, app.start())
    read = topics.ends(app.input)
    app.send([("a", "unread", 6000)])
    text = command(
        app, "export", "windows", "sessions=visits", "versions", "--to", streams, "--yes"
    )
    assert "sessions.open: stays behind" in text
    assert topics.offsets(streams, app.input) == read

    def counts(name):
        found = latest(topics, f"{streams}-{name}-changelog")
        return {key: java_long(value) for key, value in found.items()}

    windows = {timed(b"a", 0): 2, timed(b"a", 5000): 1, timed(b"b", 5000): 1}
    assert counts("windows") == {key + bytes(4): count for key, count in windows.items()}
    assert counts("visits") == {
        timed(b"a", 700, 100): 2,
        timed(b"a", 5000, 5000): 1,
        timed(b"b", 5100, 5100): 1,
    }
    versions = topics.read(f"{streams}-versions-changelog")
    history = [(each.value(), each.timestamp()[1]) for each in versions if each.key() == b"a"]
    assert history == [(b"one", START_MS + 100), (b"two", START_MS + 700), (None, START_MS + 5000)]


@pytest.mark.full
def test_profiles_as_json(customer360, bin_dir):
    sales, topic = generated_sales(bin_dir, 3000), unique("profiles")
    customer360.create_input()
    customer360.topics.write("sales", sales.records)
    drain(customer360, customer360.start())
    command(customer360, "export", "profiles", "--topic", topic, "--json", "--yes")
    found = latest(customer360.topics, topic)
    assert {key.decode(): json.loads(value) for key, value in found.items()} == sales.profiles


@pytest.mark.full
def test_kafka_streams_goes_on_from_an_export(topics, nodes, bin_dir, tmp_path):
    app = Mover(topics, nodes, bin_dir, "counts")
    keys = [b"a", b"b", b"c", b"d", b"wrapped", b"secret"]
    topics.write(app.input, [record(key, "red", time_ms) for time_ms in (10, 20) for key in keys])
    drain(app, app.start())
    topics.write(app.input, [record(key, "red", 30) for key in keys[:4]])
    streams = Streams(topics, tmp_path, "counts", app.input, app.output)
    stores = ["latest", "windows", f"sessions={SESSIONS}", "values"]
    command(app, "export", *stores, "--to", streams.id, "--yes")
    with streams:
        streams.drain()

    def rows(store, decode=java_long):
        found = latest(topics, f"{streams.id}-{store}-changelog")
        return {key: decode(value) for key, value in found.items()}

    counts = dict.fromkeys(keys[:4], 3) | {b"wrapped": 2}
    assert rows("latest", bytes) == dict.fromkeys(keys[:4], b"red") | {b"wrapped": b"[red]"}
    assert rows("values") == {b"red": 16}
    assert rows("windows") == {
        timed(key, start_ms) + bytes(4): count
        for key, count in counts.items()
        for start_ms in (-5000, 0)
    }
    assert rows(SESSIONS) == {timed(key, 10 * count, 10): count for key, count in counts.items()}


@pytest.mark.full
def test_a_running_group_of_the_streams_protocol_keeps_its_changelog(
    topics, nodes, bin_dir, tmp_path
):
    app = Mover(topics, nodes, bin_dir, "counts")
    topics.write(app.input, [record(b"a", "red", 10)])
    drain(app, app.start())
    topics.write(app.input, [record(b"a", "green", 20), record(b"b", "blue", 30)])
    job = ["counts", app.input, app.output, None, ["group.protocol=streams"]]
    with Streams(topics, tmp_path, *job) as streams:
        streams.drain()
        arguments = ["export", "latest", "--to", streams.id, "--replace", "--yes"]
        text = command(app, *arguments, status=1)
        assert latest(topics, f"{streams.id}-latest-changelog") == {b"a": b"green", b"b": b"blue"}
        assert "is running" in text
    command(app, *arguments)
    assert latest(topics, f"{streams.id}-latest-changelog") == {b"a": b"red"}
