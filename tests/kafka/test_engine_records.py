"""What happens to records: bad ones, their times and sizes, merges and repartitions."""

import random
import time
from collections import Counter

import pytest
from apps import App, some_keys
from topics import java_long, last_values
from waiting import wait_for_equal

YEAR_2099_MS = 4070908800000
INT64_MAX = 2**63 - 1


def at(key, timestamp):
    return {"key": key, "value": "count", "timestamp": timestamp}


def header(record, name):
    return dict(record.headers())[name].decode()


def test_a_bad_record_becomes_a_dead_letter_and_leaves_no_trace(tally, topics):
    tally.create_input()
    own_headers = [("trace", b"\x00\xff"), ("empty", b""), ("null", None)]
    bad = [
        {"key": b"key", "value": b"reject", "headers": own_headers, "timestamp": 1234},
        {"key": b"never\xfe", "value": b"not UTF-8 \xff\x00", "timestamp": 5678},
        {"key": b"never", "value": b"reject", "timestamp": 9},
    ]
    tally.count([b"key"])
    topics.write(tally.input, bad)
    node = tally.run_through([b"key"])
    tally.check(node)
    assert node.lookup("counts", b"never") is None
    assert node.tasks()["tally-0"]["dead_letters"] == 3

    letters = topics.read(tally.dead_letters)
    assert [(it.key(), it.value()) for it in letters] == [(it["key"], it["value"]) for it in bad]
    assert letters[0].headers()[:3] == own_headers
    assert "told to reject" in header(letters[0], "leat.reason")
    assert "UTF-8" in header(letters[1], "leat.reason")
    for offset, (letter, record) in enumerate(zip(letters, bad, strict=True), 1):
        origin = [header(letter, f"leat.{name}") for name in ("topic", "partition", "offset")]
        assert origin == [tally.input, "0", str(offset)]
        assert header(letter, "leat.timestamp") == str(record["timestamp"])
        assert letter.timestamp()[1] > (time.time() - 3600) * 1000


@pytest.mark.parametrize("choice", ["stop", "park"])
def test_a_bad_record_may_halt_instead(tally, topics, choice):
    tally.create_input(2)
    node = tally.start({"input.partitioner": "none"})
    node.wait_for_active(2)
    node.stop()
    orders = ["count", "reject", "count"]
    topics.write(tally.input, [{"key": "key", "value": it, "partition": 0} for it in orders])

    node.start({"on.bad.record": choice})
    if choice == "stop":
        assert node.wait_for_exit() == 1
        reason = node.log.splitlines()[-1]
    else:
        reason = node.wait_for_parked("tally-0")
        topics.write(tally.input, [{"key": "other", "value": "count", "partition": 1}])
        tally.expected[b"other"] = 1
        node.wait(lambda: topics.offsets(tally.id, tally.input)[1] == 1, "the other task's work")
        assert node.status()["lag"] > 0
        node.stop()
    assert "told to reject" in reason and f"{tally.input}:0:1" in reason
    assert topics.offsets(tally.id, tally.input)[0] <= 1
    assert topics.read(tally.dead_letters) == []

    tally.expected[b"key"] = 2
    tally.check(node.start())
    assert len(topics.read(tally.dead_letters)) == 1


def test_times_far_ahead_do_not_poison_stream_time(tally, topics):
    topics.create(tally.input, config={"message.timestamp.after.max.ms": str(INT64_MAX)})
    now = int(time.time() * 1000)
    records = [at("a", now), at("b", YEAR_2099_MS), at("c", INT64_MAX), at("a", now + 1000)]
    topics.write(tally.input, records)
    tally.expected[b"a"] = 2
    node = tally.start()
    tally.check(node)
    letters = topics.read(tally.dead_letters)
    assert [letter.key() for letter in letters] == [b"b", b"c"]
    assert all("timestamp.max.ahead.ms" in header(letter, "leat.reason") for letter in letters)

    node.kill()
    node.wipe()
    topics.write(tally.input, [at("a", now - 5000)])
    tally.expected[b"a"] = 3
    tally.check(node.start())
    stream_times = [int(header(it, "stream-time")) for it in topics.read(tally.output)]
    assert stream_times == [now, now + 1000, now + 1000]


def test_an_output_at_time_zero_is_moved_by_a_millisecond_and_counted(tally, topics):
    tally.create_input()
    topics.create(tally.output)  # With no retention, which would delete a record this old.
    tally.order([(b"key", b"emit-at-zero")])
    node = tally.start()
    tally.check(node)
    assert [record.timestamp()[1] for record in topics.read(tally.output)] == [1]
    wait_for_equal(lambda: node.tasks()["tally-0"]["zero_timestamps"], 1)


def test_an_output_that_is_too_large_is_named_and_work_goes_on(tally, topics):
    tally.create_input()
    tally.order([(b"key", b"append " + b"x" * 700000)] * 2)
    topics.write(tally.input, [(b"key", b"emit-text")])
    node = tally.run_through([b"key"])
    tally.check(node)
    (letter,) = topics.read(tally.dead_letters)
    assert letter.value() == b"emit-text"
    complaint = rf"1400\d\d\d bytes.*too large for the topic '{tally.output}'"
    assert header(letter, "leat.reason") in node.log_lines(complaint)[0]


def test_inputs_are_merged_in_timestamp_order(tally, topics):
    second = tally.environment["LEAT_TEST_SECOND_INPUT"] = f"{tally.id}-second"
    tally.create_input()
    topics.create(second)
    topics.create(tally.output)  # With no retention, which would delete records this old.
    # The second input begins far ahead, and is larger than what a node fetches at a time.
    chance = random.Random(3)
    early = [*range(1000, 61000, 2), *range(5000000, 5020000, 2)]
    late = range(5000001, 5060001, 2)
    for topic, times in ((tally.input, early), (second, late)):
        records = [at("key", it) | {"value": chance.randbytes(200).hex()} for it in times]
        topics.write(topic, records)

    node = tally.start({"memory.bytes": "32M"})
    tally.wait_for_offsets(second, node)
    tally.expected[b"key"] = len(early) + len(late)
    tally.check(node)
    assert [it.timestamp()[1] for it in topics.read(tally.output)] == sorted([*early, *late])

    # An input with nothing to read holds nothing back.
    topics.write(second, [at("key", 6000000)])
    tally.wait_for_offsets(second, node)


def test_aborted_input_is_skipped(tally, topics):
    tally.create_input()
    producer = topics.producer({"transactional.id": f"{tally.id}-writer"})
    producer.init_transactions()
    for end in (producer.commit_transaction, producer.abort_transaction) * 2:
        producer.begin_transaction()
        producer.produce(tally.input, key=b"key", value=b"count")
        producer.flush()
        end()
    topics.read(tally.input)  # Waits for the last marker.
    tally.expected[b"key"] = 2
    node = tally.start()
    tally.check(node)
    node.wait(lambda: node.status()["lag"] == 0, "no lag")


def test_input_from_another_partitioner(tally):
    tally.create_input(6)
    tally.count(some_keys(400, distinct=200), {"partitioner": "consistent"})
    node = tally.start()
    tally.wait_for_offsets(tally.input, node)

    node.wait(lambda: node.status()["lag"] == 0, "no lag")
    assert node.lookup_all("counts", tally.expected) == tally.expected
    assert node.log_lines("input.partitioner=crc32")
    node.kill()
    node.start().wait_for_active(6)
    assert node.lookup_all("counts", tally.expected) == tally.expected

    node.stop()
    tally.count(some_keys(200, distinct=200), {"partitioner": "consistent"})
    tally.check(node.start({"input.partitioner": "crc32"}))
    assert not node.log_lines("partitioner")


@pytest.mark.tsan
def test_word_count_through_its_repartition(topics, nodes, bin_dir):
    app = App(topics, nodes, bin_dir / "word_count")
    repartition = f"{app.id}-leat-repartition-counts"
    topics.delete("lines", "word-counts")
    topics.create("lines", 3)
    chance = random.Random(4)
    vocabulary = [f"word{number}" for number in range(300)] + ["naïve"]
    expected = Counter()

    def write_lines():
        lines = [chance.choices(vocabulary, k=8) for _ in range(3000)]
        expected.update(word.encode() for line in lines for word in line)
        topics.write("lines", [(None, ", ".join(line).replace("w", "W")) for line in lines])

    write_lines()
    node = app.start()
    app.wait_for_offsets("lines", node)
    write_lines()
    node.kill()
    write_lines()
    app.wait_for_offsets("lines", node.start())

    updates = topics.reader("word-counts")
    wait_for_equal(lambda: last_values(updates.read(), java_long), expected)
    seen = Counter()
    for update in updates.records:
        assert java_long(update.value()) > seen[update.key()]
        seen[update.key()] = java_long(update.value())
    wait_for_equal(lambda: node.lookup_all("counts", expected), expected)

    app.wait_for_offsets(repartition, node)
    wait_for_equal(lambda: topics.starts(repartition), topics.ends(repartition))
    node.stop()
