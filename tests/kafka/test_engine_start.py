"""A task never starts empty, or at the wrong place, by accident."""

import pytest
from apps import some_keys


def refusal(node):
    """The message that a node ends with."""
    assert node.wait_for_exit() == 1
    message = node.log.splitlines()[-1]
    assert "To fix" in message
    return message


def delete_everything(tally):
    tally.topics.delete(*tally.own_topics())
    tally.topics.delete_group(tally.id)
    tally.expected.clear()


@pytest.mark.parametrize("meanwhile", ["nothing ran", "another node got further"])
def test_all_topics_are_made_again_under_a_state_folder(tally, meanwhile):
    tally.create_input()
    old = tally.run_through([b"old", b"both"] * 50)
    old.stop()
    delete_everything(tally)

    tally.create_input()
    tally.count([b"new", b"both"] * 50)
    if meanwhile == "another node got further":
        other = tally.start()
        for _ in range(3):
            tally.count([b"new", b"both"])
            tally.wait_for_offsets(tally.input, other)
        other.stop()
    tally.count([b"new", b"both"])
    tally.check(old.start())
    assert old.lookup("counts", b"old") is None
    assert old.log_lines("dropping the local copy")


def test_the_input_is_made_again(tally, topics):
    tally.create_input()
    node = tally.run_through(some_keys(100))
    node.stop()
    topics.delete(tally.input)
    tally.create_input()
    tally.count(some_keys(150))

    message = refusal(node.start())
    assert tally.input in message and "start.accept=new-input" in message
    assert len(topics.read(tally.output)) == 100
    tally.check(node.start({"start.accept": "new-input"}))


def test_the_input_is_made_again_while_the_node_runs(tally, topics):
    tally.create_input()
    node = tally.run_through(some_keys(100))
    topics.delete(tally.input)
    tally.create_input()
    node.wait_for_log("parked|made again")
    topics.write(tally.input, [(b"new", b"count")] * 150)
    assert "made again" in refusal(node)
    tally.check_output()


def test_the_changelog_is_made_again(tally, topics):
    tally.create_input()
    node = tally.run_through(some_keys(100))
    node.stop()
    topics.delete(tally.changelog)
    topics.create(tally.changelog)
    topics.write(tally.input, [(b"key-0", b"count")])
    assert "changelog" in refusal(node.start())
    tally.check_output()


@pytest.mark.parametrize("when", ["running", "stopped"])
def test_the_input_gains_partitions(tally, topics, when):
    # From two to three, some keys move to the other partition that already has a task.
    tally.create_input(2)
    keys = some_keys(100, distinct=100)
    node = tally.run_through(keys)
    if when == "stopped":
        node.stop()
    topics.grow(tally.input, 3)
    tally.count(keys)
    if when == "stopped":
        node.start()
    assert "partitions" in refusal(node)
    assert [counts for counts in tally.emitted().values() if counts not in ([1], [1, 2])] == []


def test_the_group_has_another_applications_offsets(tally, topics):
    tally.create_input()
    topics.write(tally.input, [(b"key", b"count")] * 60)
    tally.count([b"key"] * 40)
    # As Kafka Streams writes them: a version, a stream time and no processor metadata, in base64.
    topics.set_offsets(tally.id, tally.input, [60], metadata="AgAAAYzzAAAAAAAAAA==")

    node = tally.start()
    assert "start.accept=foreign-offsets" in refusal(node)
    assert topics.offsets(tally.id, tally.input) == [60]
    assert topics.read(tally.output) == []
    tally.check(node.start({"start.accept": "foreign-offsets"}))


def test_expired_offsets_fall_back_on_the_local_copy(tally, topics):
    tally.create_input(3)
    node = tally.run_through(some_keys(100))
    node.stop()
    topics.delete_group(tally.id)
    assert topics.offsets(tally.id, tally.input) == [0, 0, 0]
    tally.count(some_keys(100))
    tally.check(node.start())


def test_no_offsets_and_an_emptied_changelog(tally, topics):
    tally.create_input()
    tally.run_through(some_keys(100)).stop()
    topics.delete_group(tally.id)
    topics.delete_records(tally.changelog, 0, topics.ends(tally.changelog)[0])

    node = tally.start()
    assert "start.accept=missing-offsets" in node.wait_for_parked("tally-0")
    node.stop()
    tally.check_output()
    tally.wait_for_offsets(tally.input, node.start({"start.accept": "missing-offsets"}))
    tally.check_store(node)


@pytest.mark.parametrize(("offset", "total"), [(4, 21), (13, 12)], ids=["back", "forward"])
def test_an_operator_moves_the_offsets(tally, topics, offset, total):
    tally.create_input()
    node = tally.run_through([b"key"] * 10)
    node.stop()
    tally.count([b"key"] * 5)
    topics.set_offsets(tally.id, tally.input, [offset])
    tally.expected[b"key"] = total
    node.wipe()
    tally.check(node.start())


def test_input_is_deleted_unread(tally, topics):
    def write(key, partition, count):
        topics.write(tally.input, [{"key": key, "value": "count", "partition": partition}] * count)

    tally.create_input(2)
    settings = {"input.partitioner": "none"}
    write(b"lossy", 0, 10)
    node = tally.run_through([], settings)
    node.stop()
    write(b"lossy", 0, 10)
    write(b"sound", 1, 5)
    topics.delete_records(tally.input, 0, 17)

    reason = node.start().wait_for_parked("tally-0")
    assert "10 to 16" in reason and "start.accept=deleted-input" in reason
    assert node.log_lines("10 to 16")
    node.wait(lambda: topics.offsets(tally.id, tally.input) == [10, 5], "the other task's work")
    node.stop()

    tally.expected.update({b"lossy": 13, b"sound": 5})
    tally.check(node.start({"start.accept": "deleted-input"}))


def test_a_new_application_may_start_from_the_end(tally, topics):
    tally.create_input()
    topics.write(tally.input, [(b"key", b"count")] * 10)
    node = tally.run_through([], {"start.from": "latest"})
    node.kill()
    tally.count([b"key"] * 3)
    tally.check(node.start())
