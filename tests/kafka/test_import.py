"""Moving in: `import`, from Kafka Streams and from keyed topics."""

import json
import os
import random
import signal
import struct
import subprocess
import time
from collections import Counter

import pytest
from apps import App
from confluent_kafka import Consumer
from nodes import clean_environment, run_program, set_flags
from profiles import generated_sales, retail_sales
from streams import Streams, move_in, run_import
from topics import client_config, java_long, send, unique
from waiting import PATIENCE_S, wait_for_equal, wait_until

PARTITIONS = 2
SESSIONS = "sessions-of-each-key-with-a-gap-of-two-seconds"


class Mover(App):
    """tests/apps/mover.c."""

    def __init__(self, topics, nodes, bin_dir, shape="table", source=None):
        super().__init__(topics, nodes, bin_dir / "mover")
        self.input = source or unique("input")
        self.output = unique("output")
        self.environment = {
            "LEAT_TEST_INPUT": self.input,
            "LEAT_TEST_OUTPUT": self.output,
            "LEAT_TEST_SHAPE": shape,
        }
        if not source:
            topics.create(self.input, PARTITIONS)

    def emitted(self, store):
        records = self.topics.read(f"{self.output}-{store}")
        return Counter((record.key(), java_long(record.value())) for record in records)

    def dump(self, node, store):
        settings = set_flags(node.settings)
        words = [self.program, "state", "dump", store, *settings]
        lines = run_program(*words, environment=self.environment).stdout.splitlines()
        return [json.loads(line) for line in lines]


@pytest.fixture
def mover(topics, nodes, bin_dir):
    return Mover(topics, nodes, bin_dir)


def check_latest(node, expected):
    wait_for_equal(lambda: node.lookup_all("latest", expected), expected)


@pytest.mark.full
def test_a_changelog_and_its_offsets_are_taken_over(mover, topics):
    source = unique("streams")
    changelog = f"{source}-newest-changelog"
    topics.create(changelog, PARTITIONS)
    topics.write(changelog, [("a", "1"), ("a", "2"), ("b", "1"), ("b", None), ("drop", "1")])
    aborter = topics.producer({"transactional.id": source})
    aborter.init_transactions(PATIENCE_S)
    aborter.begin_transaction()
    send(aborter, changelog, [("a", "aborted")])
    aborter.abort_transaction(PATIENCE_S)
    astray = {f"key-{number}": "astray" for number in range(8)}
    topics.write(changelog, [{"key": key, "value": "astray", "partition": 0} for key in astray])
    topics.write(mover.input, [("a", "read before")])
    topics.set_offsets(source, mover.input, topics.ends(mover.input))
    topics.write(mover.input, [("c", "3")])

    arguments = ["--from", source, "--store", "latest=newest"]
    told = run_import(mover, *arguments)
    assert f"13 records from {changelog} (1 deletions, 1 dropped)" in told
    assert "set input.partitioner" in told
    assert "2 of 2 partitions, 1 from their ends" in told
    assert mover.own_topics() == []
    assert "Imported" in run_import(mover, *arguments, "--yes")
    assert "finished already" in run_import(mover, *arguments, "--yes")

    node = mover.start()
    check_latest(node, {"a": "2", "b": None, "c": "3", "drop": None} | astray)
    assert "is running" in run_import(mover, *arguments, "--yes", status=1)
    node.stop()
    assert "has state already" in run_import(mover, *arguments, "--yes", status=1)


@pytest.mark.full
def test_what_would_lose_or_double_state_is_refused(mover, topics):
    source = unique("streams")

    def refusal(*arguments, shape="table", status=1):
        words = ["--from", source, *arguments, "--yes"]
        return run_import(mover, *words, status=status, environment={"LEAT_TEST_SHAPE": shape})

    topics.create(f"{source}-other-changelog", PARTITIONS + 1)
    told = refusal(shape="refused")
    assert f"store 'latest' has no topic '{source}-latest-changelog'" in told
    assert "store 'held' holds a suppress buffer" in told and "'history' holds versions" in told
    assert "no store takes 'other'" in told
    told = refusal("--store", "latest=other", "--store", "lost=other", "--skip", "nothing")
    assert "store 'latest' has 2 partitions" in told
    assert "'lost=other' does not begin" in told and "nothing called 'nothing'" in told
    assert "needs a value" in refusal("--skip", status=2)

    topics.delete(f"{source}-other-changelog")
    topics.create(f"{source}-latest-changelog", PARTITIONS)
    topics.write(f"{source}-latest-changelog", [("a", b"\xff")])
    topics.write(mover.input, [("a", "1")])
    assert "has no offsets of its own" in refusal()
    assert "the value is no 'string'" in refusal("--new-input", mover.input)

    topics.set_offsets(source, mover.input, [5, 5])
    assert "but its log goes from 0 to" in refusal()
    topics.delete_group(source)
    topics.set_offsets(source, mover.input, [0])
    for topic in (mover.input, f"{source}-latest-changelog"):
        topics.write(topic, [{"key": "b", "value": "1", "partition": 1}])
    assert "partition 1, though it has state there" in refusal()

    topics.set_offsets(source, mover.input, topics.ends(mover.input))
    writer = topics.producer({"transactional.id": source})
    writer.init_transactions(PATIENCE_S)
    writer.begin_transaction()
    send(writer, f"{source}-latest-changelog", [("a", "undecided")])
    assert "a transaction is open" in refusal()
    writer.abort_transaction(PATIENCE_S)

    topics.create(f"{source}-keys-repartition")
    topics.write(f"{source}-keys-repartition", [("a", "1")])
    assert "is not drained" in refusal()

    member = Consumer(client_config(topics.bootstrap) | {"group.id": source})
    member.subscribe([mover.input])
    wait_until(lambda: member.poll(0.05) or member.assignment(), "a member")
    assert f"'{source}' is running" in refusal()
    assert "the value is no 'string'" in run_import(mover, "--from", source, status=1)
    topics.delete_records(f"{source}-latest-changelog", 0, -1)
    told = run_import(mover, "--from", source, status=1)
    assert "Store latest: 1 records" in told and "can be imported, but not now" in told
    member.close()
    assert mover.own_topics() == []


@pytest.mark.full
def test_a_source_that_runs_during_the_import_is_noticed(mover, topics):
    source = unique("streams")
    changelog = f"{source}-latest-changelog"
    topics.create(changelog, PARTITIONS)
    topics.write(changelog, [("a", "1")])
    topics.set_offsets(source, mover.input, [0, 0])
    arguments = ["--from", source, "--yes"]
    words = [mover.program, "import", *arguments, *set_flags(mover.settings)]
    environment = clean_environment(mover.environment | {"LEAT_TEST_STOP_AT": "2"})
    with subprocess.Popen(words, env=environment, stderr=subprocess.PIPE) as process:
        try:
            assert os.waitid(os.P_PID, process.pid, os.WSTOPPED | os.WEXITED | os.WNOWAIT)
            topics.write(changelog, [("a", "2")])
        finally:
            process.send_signal(signal.SIGCONT)
        assert b"has run meanwhile" in process.communicate(timeout=PATIENCE_S)[1]
    assert "Imported" in run_import(mover, *arguments)
    check_latest(mover.start(), {"a": "2"})


@pytest.mark.full
def test_a_killed_import_is_refused_by_nodes_and_leaves_nothing_behind(mover, topics):
    first, second = unique("first"), unique("second")
    topics.create(first, 3)
    topics.create(second, 3)
    topics.write(first, [(f"key-{number}", "x" * 20000) for number in range(600)])
    topics.write(second, [(f"old-key-{number}", str(number)) for number in range(0, 600, 2)])

    late_in_the_second_pass = {"LEAT_TEST_DIE_AT": "1190"}
    arguments = ["--topic", f"latest={first}", "--yes"]
    run_import(mover, *arguments, status=-signal.SIGKILL, environment=late_in_the_second_pass)
    written = topics.read(f"{mover.id}-leat-changelog-input")
    assert sum(len(record.value()) for record in written) > 100 * 20000
    node = mover.start()
    assert node.wait_for_exit() == 1 and "has not finished" in node.log

    assert "Imported" in run_import(mover, "--topic", f"latest={second}", "--yes")
    check_latest(node.start(), {f"key-{n}": None if n % 2 else str(n) for n in range(600)})
    assert not node.log_lines("other partitions")


def visits(start_ms, count):
    """Out of order, but by less than the grace."""
    chance = random.Random(start_ms % 5000)
    return [
        {
            "key": f"key-{chance.randrange(12)}",
            "value": f"value-{chance.randrange(7)}",
            "timestamp": start_ms + 100 * number - chance.randrange(2000),
        }
        for number in range(count)
    ]


@pytest.mark.full
def test_windows_and_sessions_go_on_as_if_nothing_had_happened(topics, nodes, bin_dir, tmp_path):
    moved = Mover(topics, nodes, bin_dir, "counts")
    steady = Mover(topics, nodes, bin_dir, "counts", moved.input)
    stores = ("windows", "sessions")
    for store in stores:
        topics.create(f"{moved.output}-{store}", PARTITIONS)
    start_ms = (int(time.time()) - 3600) // 10 * 10000  # Kafka would delete older changelogs.
    with Streams(topics, tmp_path, "counts", moved.input, moved.output) as streams:
        topics.write(moved.input, visits(start_ms, 300))
        streams.drain()
        time.sleep(1)  # So that it emits again, though not the windows that close last.
        topics.write(moved.input, visits(start_ms + 30000, 300))
        streams.drain()
    run_import(moved, "--from", streams.id, "--store", f"sessions={SESSIONS}", "--yes")
    before = {store: moved.emitted(store) for store in stores}

    late = [{"key": f"late-{n}", "value": "late", "timestamp": start_ms} for n in range(6)]
    topics.write(moved.input, late + visits(start_ms + 60000, 600))
    values = Counter(record.value().decode() for record in topics.read(moved.input))
    running = [app.start() for app in (moved, steady)]
    for app, node in zip((moved, steady), running, strict=True):
        app.wait_for_offsets(app.input, node)
        wait_for_equal(lambda node=node: node.lookup_all("values", values), values)
    for store in stores:
        assert moved.emitted(store) == steady.emitted(store)
        assert before[store] and before[store] < moved.emitted(store)
        assert set(moved.emitted(store).values()) == {1}

    running[0].stop()
    for store in stores:
        oldest_ms = min(entry["timestamp_ms"] for entry in moved.dump(running[0], store))
        assert oldest_ms > start_ms + 60000, "what was imported has not been removed in its time"


def window_key(key, start_ms, number=0):
    return key.encode() + struct.pack(">qi", start_ms, number)


def count_of(number):
    return struct.pack(">q", number)


@pytest.mark.full
def test_open_windows_are_emitted_once_in_place_of_a_suppress_buffer(topics, nodes, bin_dir):
    mover = Mover(topics, nodes, bin_dir, "windows")
    source = unique("streams")
    changelog = f"{source}-windows-changelog"
    topics.create(changelog, PARTITIONS)
    topics.create(f"{source}-buffer-changelog", PARTITIONS)
    topics.set_offsets(source, mover.input, [0, 0])
    arguments = ["--from", source, "--skip", "latest", "--skip", "buffer", "--yes"]

    def row(key, start_ms, time_ms, number=0):
        key = window_key(key, start_ms, number)
        return {"key": key, "value": count_of(7), "timestamp": time_ms, "partition": 0}

    topics.write(changelog, [row("a", 0, 1, number=1)])
    assert "keeps duplicates" in run_import(mover, *arguments, status=1)
    topics.delete_records(changelog, 0, 1)
    # Only the entry that the converter drops shows that the first window had closed.
    rows = [row("a", 10000, 19000), row("a", 15000, 19000), row("drop", 15000, 23000)]
    topics.write(changelog, rows)
    run_import(mover, *arguments)

    later = [("a", 24000), ("b", 60000)]
    topics.write(mover.input, [{"key": k, "timestamp": t, "partition": 0} for k, t in later])
    mover.wait_for_offsets(mover.input, mover.start())
    expected = [(window_key("a", 15000)[:-4], 8), (window_key("a", 20000)[:-4], 1)]
    assert mover.emitted("windows") == Counter(expected)


@pytest.mark.full
def test_imported_times_make_no_record_late(topics, nodes, bin_dir):
    """Neither a table's, for an input that is read anew, nor one in the year 2099."""
    mover = Mover(topics, nodes, bin_dir, "windows")
    source = unique("streams")
    far_ms = 4070908800000
    for store, key, value, time_ms in [
        ("latest", "a", "1", 900000),
        ("windows", window_key("a", far_ms), count_of(1), far_ms),
    ]:
        config = {"message.timestamp.after.max.ms": str(far_ms)}
        topics.create(f"{source}-{store}-changelog", PARTITIONS, config)
        record = {"key": key, "value": value, "timestamp": time_ms, "partition": 0}
        topics.write(f"{source}-{store}-changelog", [record])
    topics.write(mover.input, [{"key": "b", "timestamp": t, "partition": 0} for t in (1, 60000)])
    topics.set_offsets(source, mover.input, topics.ends(mover.input))
    told = run_import(mover, "--from", source, "--new-input", mover.input, "--yes")
    assert "start.from leaves 2 to read" in told
    mover.wait_for_offsets(mover.input, mover.start())
    assert mover.emitted("windows") == Counter([(window_key("b", 0)[:-4], 1)])


@pytest.mark.full
def test_a_table_is_read_from_its_input_and_again_after_a_reset(mover, topics, bin_dir):
    source = unique("streams")
    topics.write(mover.input, [("a", "1"), ("drop", "1"), (None, "no key")])
    topics.set_offsets(source, mover.input, topics.ends(mover.input))
    topics.write(mover.input, [("old-b", "2")])
    arguments = ["--from", source, "--topic", f"latest={mover.input}", "--yes"]
    assert "3 records" in run_import(mover, *arguments)

    topics.write(mover.input, [("old-c", "3")])
    topics.set_offsets(source, mover.input, topics.ends(mover.input))
    assert "have changed since" in run_import(mover, *arguments, status=1)
    bootstrap = f"bootstrap.servers={topics.bootstrap}"
    reset = ["reset", mover.id, "--input", mover.input, "--yes", "--set", bootstrap]
    run_program(bin_dir / "leat", *reset, "--set", f"state.dir={mover.node().folder}")
    assert "5 records" in run_import(mover, *arguments)
    topics.write(mover.input, [("old-d", "4")])
    check_latest(mover.start(), {"a": "1", "b": "2", "c": "3", "old-d": "4", "drop": None})


@pytest.mark.full
def test_a_replayed_dead_letter_replaces_no_later_value(mover, topics):
    keyed = unique("keyed")
    topics.create(keyed, 1)
    topics.write(keyed, [("a", "old"), ("a", "new")])
    topics.write(keyed, [{"key": "a", "value": "old", "headers": [("leat.replay", b"other:0")]}])
    assert "2 records" in run_import(mover, "--topic", f"latest={keyed}", "--yes")
    check_latest(mover.start(), {"a": "new"})


@pytest.mark.full
def test_a_group_of_the_streams_protocol_is_seen_to_run(customer360, bin_dir, tmp_path):
    topics, sales = customer360.topics, generated_sales(bin_dir, 4000)
    customer360.create_input()
    topics.create("profiles", customer360.PARTITIONS)
    job = ["profiles", "sales", "profiles", customer360.id, ["group.protocol=streams"]]
    with Streams(topics, tmp_path, *job) as streams:
        topics.write("sales", sales.records[:2000])
        streams.drain()
        told = run_import(customer360, "--from", streams.id, "--yes", status=1)
        assert "is running: its group has members" in told
    run_import(customer360, "--from", streams.id, "--yes")
    assert all(
        p.offset < 0 for p in topics.committed(streams.id, f"{streams.id}-profiles-changelog")
    )
    topics.write("sales", sales.records[2000:])
    customer360.check(customer360.start(), sales.profiles)


def test_profiles_are_exact_under_the_same_application_id(customer360, bin_dir, tmp_path):
    sales = generated_sales(bin_dir, 4000)
    move_in(customer360, tmp_path, sales.records[:2000], customer360.id)
    customer360.topics.write("sales", sales.records[2000:])
    customer360.check(customer360.start(), sales.profiles)


@pytest.mark.full
def test_retail_profiles_are_exact(customer360, tmp_path):
    sales = retail_sales()
    half = len(sales.records) // 2
    move_in(customer360, tmp_path, sales.records[:half])
    customer360.topics.write("sales", sales.records[half:])
    customer360.check(customer360.start(), sales.profiles)
