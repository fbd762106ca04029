"""Kafka is late, out of reach, or lacks the input."""

import pytest
from apps import Tally, some_keys
from brokers import RELEASE_TO_CRASH, Kafka
from proxy import ADD_PARTITIONS_TO_TXN, END_TXN, TXN_OFFSET_COMMIT
from topics import Topics
from waiting import FULL, hold

OUTAGE_S = 60 if FULL else 5
COMPLAINT = r"(?i)\b(warning|error)\b"


class LateEnd:
    """A proxy's `admit` for KAFKA-17754. It keeps one EndTxn back, and gives it to the broker in
    the next transaction, between the offsets and the records."""

    def __init__(self, ending, failure):
        self.spoil_offsets = ending == "abort"
        self.failure = failure
        self.held = None
        self.answer = None

    def __call__(self, request):
        if request.api_key == TXN_OFFSET_COMMIT and self.spoil_offsets:
            self.spoil_offsets = False
            request.frame = with_wrong_generation(request.frame)
        elif request.api_key == END_TXN and not self.held:
            self.held = request
            if self.failure == "cut":
                request.cut()
            return False
        elif request.api_key == ADD_PARTITIONS_TO_TXN and self.held and not self.answer:
            self.answer = self.held.deliver()
        return True

    @property
    def ending(self):
        tagged = self.held.api_version >= 3
        return "commit" if self.held.frame[-2 if tagged else -1] else "abort"

    @property
    def error_code(self):
        start = 13 if self.held.api_version >= 3 else 12
        return int.from_bytes(self.answer[start : start + 2], "big")


def with_wrong_generation(frame):
    """Of a TxnOffsetCommit, version 3 or later. The broker then makes the client abort."""
    at = 14 + int.from_bytes(frame[12:14], "big") + 1
    for _ in ("transactional id", "group id"):
        size = frame[at] if frame[at] < 128 else frame[at] - 128 + 128 * frame[at + 1] + 1
        at += size
    at += 8 + 2  # The producer's id and epoch.
    return frame[:at] + (1 << 20).to_bytes(4, "big") + frame[at + 4 :]


@pytest.mark.parametrize("failure", ["timeout", "cut"])
@pytest.mark.parametrize("ending", ["commit", "abort"])
@pytest.mark.parametrize(
    "transport", ["direct", pytest.param("librdkafka", marks=pytest.mark.full)]
)
def test_a_late_end_of_transaction_cannot_end_the_next(tally, proxy, ending, failure, transport):
    tally.settings["transport"] = transport
    tally.create_input()
    settings = {"bootstrap.servers": proxy.bootstrap, "transaction.timeout.ms": 5000}
    node = tally.run_through(some_keys(100), settings)
    late = proxy.admit = LateEnd(ending, failure)
    tally.count(some_keys(100))
    node.wait(lambda: late.held, "an EndTxn")
    assert late.ending == ending
    if ending == "commit":
        tally.count(some_keys(100))
    node.wait(lambda: late.answer, "the next transaction")
    assert late.error_code != 0, "the broker took the late request"
    tally.check(node)

    node.kill()
    tally.count(some_keys(100))
    tally.check(tally.start())


def wait_out_the_outage(node):
    """It says once what is wrong, and stays alive."""
    node.wait_for_log("out of reach")
    hold(lambda: node.get("/healthz").status == 200, "it is not healthy", OUTAGE_S)
    assert len(node.log_lines("out of reach")) == 1
    assert len(node.log_lines(COMPLAINT)) <= 3


@pytest.mark.full
def test_the_broker_is_down_at_the_start_and_later(nodes, bin_dir, tmp_path):
    with Kafka(tmp_path / "kafka", release=RELEASE_TO_CRASH) as kafka:
        tally = Tally(Topics(kafka.bootstrap), nodes, bin_dir)
        tally.create_input(2)
        tally.count(some_keys(100))
        tally.topics.close()
        kafka.stop()
        node = tally.start()
        wait_out_the_outage(node)
        assert kafka.bootstrap in node.log_lines("out of reach")[0]
        assert node.get("/readyz").status == 503
        assert node.status()["lag"] > 0
        kafka.start()
        tally.check(node)
        node.stop()

        node.start().wait_for_active(2)
        tally.count(some_keys(100))
        tally.topics.close()
        kafka.kill()
        wait_out_the_outage(node)
        kafka.start()
        tally.count(some_keys(100))
        tally.check(node)
        assert len(node.log_lines("is back")) == 1
        node.stop()
        tally.topics.close()


def test_the_input_does_not_exist_yet(tally):
    node = tally.start()
    node.wait_for_log(f"'{tally.input}' does not exist")
    hold(lambda: len(node.log_lines(COMPLAINT)) == 1, "a flood of messages", seconds=2)
    assert node.get("/healthz").status == 200
    assert node.get("/readyz").status == 503
    assert node.get("/v1/stores/counts/keys/key").status == 503
    assert tally.own_topics() == []

    tally.create_input(2)
    tally.count(some_keys(100))
    tally.check(node)
    assert node.get("/readyz").status == 200


@pytest.mark.parametrize("kafka_is", ["never there", "gone", "gone in a commit", "silent"])
def test_sigterm_without_a_broker(tally, proxy, kafka_is):
    tally.create_input()
    settings = {"bootstrap.servers": proxy.bootstrap, "handover.timeout.ms": 2000}
    if kafka_is == "never there":
        proxy.down()
        node = tally.start(settings)
        node.wait_for_log("out of reach")
    else:
        node = tally.run_through(some_keys(100), settings)
    if kafka_is == "gone in a commit":
        withheld = proxy.withhold(END_TXN)
        tally.count(some_keys(100))
        node.wait(lambda: withheld, "a commit")
    if kafka_is == "silent":
        proxy.admit = lambda request: False
    else:
        proxy.down()
    tally.count(some_keys(100))
    node.stop()
    tally.check(node.start({"bootstrap.servers": tally.topics.bootstrap}))
