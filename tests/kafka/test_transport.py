"""The direct transport. What a node copies must be what librdkafka reads, on both sides."""

import random
from collections import defaultdict

import pytest
from apps import App
from brokers import PROMPT_RETENTION, RELEASE_TO_CRASH, Kafka
from confluent_kafka import ElectionType, TopicPartition
from proxy import FETCH, PRODUCE, Proxy
from topics import Topics, send, unique
from waiting import PATIENCE_S, wait_for_equal, wait_until

CODECS = ["gzip", "snappy", "lz4", "zstd"]


def by_key(records):
    found = defaultdict(list)
    for record in records:
        found[record.key()].append((record.value(), record.timestamp()[1], record.headers()))
    return found


class Relay(App):
    def __init__(self, topics, nodes, bin_dir):
        super().__init__(topics, nodes, bin_dir / "relay")
        self.input, self.output = f"{self.id}-input", f"{self.id}-output"
        self.environment = {"LEAT_TEST_INPUT": self.input, "LEAT_TEST_OUTPUT": self.output}
        self.settings["transport"] = "direct"

    def check(self, node):
        """Returns how many records there are."""
        self.wait_for_offsets(self.input, node)
        records = self.topics.read(self.input)
        assert by_key(self.topics.read(self.output)) == by_key(records)
        return len(records)


@pytest.fixture
def relay(topics, nodes, bin_dir):
    return Relay(topics, nodes, bin_dir)


def some_records(dice, count):
    def value():
        size = dice.choice([0, 1, 63, 64, 200, 9000 if dice.random() < 0.1 else 5])
        return dice.choice([None, dice.randbytes(size), b"ab" * size])

    return [
        {
            "key": b"key-%d" % dice.randrange(50),
            "value": value(),
            "timestamp": dice.randrange(1, 1_700_000_000_000),
            "headers": [(f"h{n}", value()) for n in range(dice.choice([0, 0, 0, 1, 3]))],
        }
        for _ in range(count)
    ]


def test_every_codec_of_librdkafka_and_of_java_is_read(relay, topics):
    dice = random.Random(1)
    topics.create(relay.input, 2)
    for codec in ["none", *CODECS]:
        topics.write(relay.input, some_records(dice, 1000), {"compression.type": codec})
    for codec in CODECS:  # The broker then compresses, as a Java producer would.
        topics.configure(relay.input, {"compression.type": codec})
        topics.write(relay.input, some_records(dice, 1000))
    topics.configure(relay.input, {"message.timestamp.type": "LogAppendTime"})
    topics.write(relay.input, some_records(dice, 1000))
    assert relay.check(relay.start({"kafka.compression.type": "zstd"})) == 10000


@pytest.mark.tsan
def test_transactions_that_overlap_and_abort(relay, topics):
    dice = random.Random(2)
    topics.create(relay.input, 2)
    producers = [topics.producer({"transactional.id": unique("t"), "linger.ms": 1}) for _ in "abc"]
    for producer in producers:
        producer.init_transactions(PATIENCE_S)
        producer.begin_transaction()
    open_records, committed = [0, 0, 0], 0
    for _ in range(120):
        number = dice.randrange(3)
        count = dice.choice([1, 5, 300])
        send(producers[number], relay.input, some_records(dice, count))
        open_records[number] += count
        if dice.random() < 0.4:
            if dice.random() < 0.5:
                producers[number].abort_transaction(PATIENCE_S)
            else:
                producers[number].commit_transaction(PATIENCE_S)
                committed += open_records[number]
            open_records[number] = 0
            producers[number].begin_transaction()
    node = relay.start({"memory.bytes": "32M"})  # Small fetches begin inside transactions.
    for producer in producers:
        producer.abort_transaction(PATIENCE_S)
    wait_until(lambda: not topics.has_open_transaction(relay.input), "the markers")
    assert relay.check(node) == committed > 0


@pytest.mark.tsan
def test_records_whose_answers_are_lost_are_written_once(relay, topics, proxy):
    cuts = []

    def write_but_never_answer(request):
        if request.api_key != PRODUCE or relay.output.encode() not in request.frame:
            return True
        cuts.append(len(cuts) % 2 == 0)
        if cuts[-1]:
            request.deliver()
            request.cut()
        return not cuts[-1]

    proxy.admit = write_but_never_answer
    topics.create(relay.input, 2)
    topics.write(relay.input, some_records(random.Random(3), 20000))
    assert relay.check(relay.start({"bootstrap.servers": proxy.bootstrap})) == 20000
    assert sum(cuts) > 2
    assert len(topics.read(relay.output, committed=False)) == 20000


def test_a_damaged_batch_is_named_and_not_stepped_over(relay, topics, proxy):
    topics.create(relay.input)
    for value in b"before", b"fragile", b"after":
        topics.write(relay.input, [(b"key", value)])
    proxy.alter = lambda api, frame: (
        frame.replace(b"fragile", b"fragil!") if api == FETCH else frame
    )
    node = relay.start({"bootstrap.servers": proxy.bootstrap})
    node.wait_for_log("fails its checksum")
    assert topics.offsets(relay.id, relay.input)[0] <= 1
    proxy.alter = lambda api, frame: frame
    node.stop()
    assert relay.check(node.start()) == 3


def test_a_setting_that_needs_librdkafka(relay, topics):
    topics.create(relay.input)
    topics.write(relay.input, some_records(random.Random(4), 100))
    refused = relay.start({"kafka.linger.ms": 7})
    assert refused.wait_for_exit() != 0
    assert refused.log_lines("'kafka.linger.ms' as it is set needs librdkafka")
    node = relay.start({"kafka.linger.ms": 7, "transport": "auto"})
    assert relay.check(node) == 100
    assert node.log_lines("records go through librdkafka.*kafka.linger.ms")


@pytest.mark.full
def test_a_compacted_input_with_gaps(nodes, bin_dir, tmp_path):
    with Kafka(tmp_path / "kafka", settings={"log.cleaner.backoff.ms": 200}) as kafka:
        topics = Topics(kafka.bootstrap)
        relay = Relay(topics, nodes, bin_dir)
        config = {
            "cleanup.policy": "compact",
            "min.cleanable.dirty.ratio": "0",
            "segment.ms": "100",
        }
        topics.create(relay.input, config=config)
        producer = topics.producer({"transactional.id": unique("t")})
        producer.init_transactions(PATIENCE_S)
        for round_ in range(20):
            producer.begin_transaction()
            send(producer, relay.input, [(b"%d" % (n % (25 - round_)), b"v") for n in range(50)])
            (producer.abort_transaction if round_ % 3 == 0 else producer.commit_transaction)()

        def is_compacted():
            topics.write(relay.input, [(unique("last").encode(), b"v")])
            return all(len(found) == 1 for found in by_key(topics.read(relay.input)).values())

        wait_until(is_compacted, "the cleaner")
        node = relay.start()
        assert relay.check(node) > 24
        node.stop()
        topics.close()


@pytest.mark.full
def test_a_replica_in_the_rack_is_read_and_leaders_may_move(nodes, bin_dir, tmp_path):
    selector = {
        "replica.selector.class": "org.apache.kafka.common.replica.RackAwareReplicaSelector"
    }
    trio = Kafka(tmp_path / "kafka", 3, PROMPT_RETENTION | selector, RELEASE_TO_CRASH)
    with trio as kafka, Proxy(kafka) as proxy:
        topics = Topics(kafka.bootstrap)
        relay = Relay(topics, nodes, bin_dir)
        topics.create(relay.input, 3)
        asked = []

        def note(request):
            if request.api_key == FETCH and relay.input.encode() in request.frame:
                asked.append(request.broker_port)
            return True

        proxy.admit = note
        dice = random.Random(5)
        topics.write(relay.input, some_records(dice, 1000))
        node = relay.start({"bootstrap.servers": proxy.bootstrap, "rack": "rack-2"})
        relay.check(node)
        wait_for_equal(lambda: set(asked[-10:]), {kafka.ports[2]})

        for broker, end in (2, kafka.kill), (0, kafka.stop):
            topics.write(relay.input, some_records(dice, 1000))
            topics.close()
            end(broker)
            topics.write(relay.input, some_records(dice, 1000))
            relay.wait_for_offsets(relay.input, node)
            kafka.start(broker)
        places = [TopicPartition(name, n) for name in (relay.input, relay.output) for n in range(3)]
        topics.admin.elect_leaders(ElectionType.PREFERRED, places).result(PATIENCE_S)
        topics.write(relay.input, some_records(dice, 1000))
        assert relay.check(node) == 6000
        node.stop()
        topics.close()
