"""`leat status` names each cause of lag, and says how long the input has waited."""

import resource
import threading
import time

import pytest
from apps import some_keys
from clusters import SMALL_FETCHES, STEADY
from confluent_kafka import TopicPartition
from keeper import HOUR_MS
from levers import Operator, task_of
from proxy import END_TXN
from queries import metric
from test_archival import is_cold_read, start_cold
from topics import send
from waiting import PATIENCE_S

pytestmark = pytest.mark.full


def wait_for_cause(app, node, cause, task="tally-0"):
    """Returns what the node says. The command must say so too."""

    def behind():
        found = task_of(node, task).get("behind")
        return found if found and found["cause"] == cause else None

    found = node.wait(behind, f"{task} to be behind for {cause}")
    node.wait(lambda: f"s behind ({cause}): " in Operator(app).ask(node, "status"), "the command")
    return found


def wait_for_no_cause(node):
    node.wait(lambda: not any(task["behind"] for task in node.tasks().values()), "no lag")


def begin_transaction(app):
    config = {"transactional.id": f"other-{app.id}", "transaction.timeout.ms": 600000}
    producer = app.topics.producer(config)
    producer.init_transactions(PATIENCE_S)
    producer.begin_transaction()
    return producer


def test_a_slow_callback_and_the_task_that_shares_its_thread(picky, topics):
    picky.create_input(2)
    node = picky.run_through(some_keys(10), {"threads": 1})
    slow = [{"key": key, "value": b"slow", "partition": 0} for key in some_keys(5000, 1000)]
    began = time.monotonic()
    topics.write(picky.input, [record | {"timestamp": 1} for record in slow])
    behind = wait_for_cause(picky, node, "callback")
    assert behind["step"] == "dawdle" and 2 <= behind["seconds"] <= time.monotonic() - began
    assert metric([node], "leat_task_behind_seconds") > behind["seconds"]

    topics.write(picky.input, [{"key": b"other", "value": b"", "partition": 1}])
    assert "of task tally-0" in wait_for_cause(picky, node, "callback", "tally-1")["detail"]


def test_a_hot_key(picky):
    picky.create_input()
    keys = [b"hot\xff" if number % 5 else b"%d" % number for number in range(5000)]
    picky.order([(key, b"slow") for key in keys])
    assert wait_for_cause(picky, picky.start(), "hot-key")["key"] == "hot%FF"


def test_a_commit(picky, proxy):
    picky.create_input()
    node = picky.run_through(some_keys(10), {"bootstrap.servers": proxy.bootstrap})
    released = threading.Event()
    proxy.admit = lambda request: request.api_key != END_TXN or released.wait(PATIENCE_S)
    picky.count(some_keys(10))
    wait_for_cause(picky, node, "commit")
    released.set()
    picky.check(node)
    wait_for_no_cause(node)


def test_an_open_transaction_in_the_input(picky):
    picky.create_input()
    node = picky.run_through(some_keys(10))
    producer = begin_transaction(picky)
    send(producer, picky.input, [(b"key", b"count")])
    wait_for_cause(picky, node, "input")
    producer.abort_transaction(PATIENCE_S)
    wait_for_no_cause(node)


def test_a_restore(tally, proxy, veteran, gate):
    veteran.stop()
    tally.count(some_keys(100))
    node = tally.start(STEADY | SMALL_FETCHES | {"bootstrap.servers": proxy.bootstrap})
    wait_for_cause(tally, node, "restore")
    node.wait(lambda: task_of(node)["behind"]["seconds"] > 0, "the input to have waited")
    gate.open()
    tally.check(node)
    wait_for_no_cause(node)


def check_that_it_waits_for(producer, reason, tally):
    """`producer` has a transaction that outlasts the node's patience, as one that is lost would."""
    tally.count(some_keys(10))
    node = tally.start(STEADY | {"transaction.timeout.ms": 3000})
    node.wait_for_log(f"warning task tally-0 has waited [0-9]+ s to start: .*{reason}.* To fix: ")
    assert reason in wait_for_cause(tally, node, "restore")["detail"]
    assert reason in Operator(tally).ask(node, "status")
    producer.abort_transaction(PATIENCE_S)
    tally.check(node)
    wait_for_no_cause(node)
    assert len(node.log_lines("has waited")) == 1


def test_an_open_transaction_in_the_offsets(tally, topics):
    tally.create_input()
    tally.run_through(some_keys(10)).stop()
    producer = begin_transaction(tally)
    group = topics.outsider(tally.id).consumer_group_metadata()
    producer.send_offsets_to_transaction([TopicPartition(tally.input, 0, 15)], group, PATIENCE_S)
    check_that_it_waits_for(producer, "an open transaction has an offset pending", tally)


def test_an_open_transaction_in_the_changelog(tally):
    tally.create_input()
    node = tally.run_through(some_keys(10))
    producer = begin_transaction(tally)
    send(producer, tally.changelog, [(None, b"never committed")])
    tally.count(some_keys(10))
    tally.wait_for_offsets(tally.input, node)
    node.stop()
    check_that_it_waits_for(producer, f"Kafka holds back '{tally.changelog}'", tally)


def test_the_archive(keeper, s3):
    keeper.use_archive(s3)
    keeper.settings |= STEADY
    keeper.set_policy(archive_after_ms=HOUR_MS)
    keeper.create_input()
    node = start_cold(keeper, {b"key": "cold"})
    released = threading.Event()

    def answer_late(request):
        released.wait(PATIENCE_S)

    s3.proxy.inject(answer_late, when=is_cold_read)
    keeper.append({b"key": " and warm"})
    wait_for_cause(keeper, node, "archive", "keeper-0")
    s3.proxy.heal()
    released.set()
    keeper.check(node)


def test_a_disk_that_takes_no_more(picky):
    picky.create_input()
    node = picky.run_through([b"key"], {"memory.bytes": "32M", "threads": 1})
    _, most = resource.prlimit(node.process.pid, resource.RLIMIT_FSIZE)
    resource.prlimit(node.process.pid, resource.RLIMIT_FSIZE, (30000, most))
    picky.order([(key, b"hoard") for key in some_keys(1500, distinct=1500)])
    assert "File too large" in wait_for_cause(picky, node, "disk")["detail"]
    resource.prlimit(node.process.pid, resource.RLIMIT_FSIZE, (most, most))
    picky.check(node)


def test_a_disk_that_is_slow_to_read(picky):
    picky.create_input()
    keys = some_keys(1000, distinct=1000)
    picky.order([(key, b"hoard") for key in keys])
    node = picky.start()
    picky.finish(node)
    node.stop()
    picky.order([(key, b"fetch") for key in keys])
    node.environment = node.environment | {"LEAT_TEST_SLOW_DISK": "1"}
    behind = wait_for_cause(picky, node.start(), "disk")
    assert behind["step"] == "dawdle" and "reads entries" in behind["detail"]
