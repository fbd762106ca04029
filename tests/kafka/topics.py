"""What a test does to Kafka: making topics, writing, reading what is committed, and offsets."""

import functools
import uuid

from confluent_kafka import (
    OFFSET_BEGINNING,
    Consumer,
    ConsumerGroupTopicPartitions,
    IsolationLevel,
    KafkaError,
    KafkaException,
    Producer,
    TopicPartition,
)
from confluent_kafka.admin import (
    AdminClient,
    AlterConfigOpType,
    ConfigEntry,
    ConfigResource,
    NewPartitions,
    NewTopic,
    OffsetSpec,
)
from waiting import PATIENCE_S, wait_until


def unique(prefix):
    return f"{prefix}-{uuid.uuid4().hex[:8]}"


def client_config(bootstrap):
    return {
        "bootstrap.servers": bootstrap,
        "log_level": 2,
        "retry.backoff.ms": 10,
        "reconnect.backoff.max.ms": 500,
        "enable.sparse.connections": False,
    }


def results(futures):
    return [future.result(PATIENCE_S) for future in futures.values()]


def succeeds(call):
    """Repeats `call` while Kafka refuses it, as it does while a topic or a group is changing."""
    errors = []

    def attempt():
        try:
            return [call()]
        except KafkaException as error:
            errors[:] = [error]
            return None

    return wait_until(attempt, lambda: f"Kafka to stop saying {errors}")[0]


class Topics:
    def __init__(self, bootstrap):
        self.bootstrap = bootstrap
        self.readers = []
        self.outsiders = {}

    @functools.cached_property
    def admin(self):
        return AdminClient(client_config(self.bootstrap))

    def close(self):
        """Ends every client; the next call makes new ones. Do it before a broker stops, since an
        admin client that loses its coordinator may hang, or abort the process."""
        while self.readers:
            self.readers.pop().consumer.close()
        while self.outsiders:
            self.outsiders.popitem()[1].close()
        vars(self).pop("admin", None)

    def _ask_coordinator(self, method, request):
        return results(method(self.admin, [request]))[0]

    def names(self):
        return set(self.admin.list_topics(timeout=PATIENCE_S).topics)

    def partitions(self, topic):
        """0 if there is no such topic."""
        found = self.admin.list_topics(timeout=PATIENCE_S).topics.get(topic)
        return len(found.partitions) if found else 0

    def create(self, topic, partitions=1, config=None):
        config = {"retention.ms": "-1"} | (config or {})
        new = NewTopic(topic, partitions, config=config)
        succeeds(lambda: results(self.admin.create_topics([new])))
        self._wait_for_partitions(topic, partitions)

    def grow(self, topic, partitions):
        results(self.admin.create_partitions([NewPartitions(topic, partitions)]))
        self._wait_for_partitions(topic, partitions)

    def _wait_for_partitions(self, topic, partitions):
        wait_until(lambda: self.partitions(topic) == partitions, f"the partitions of {topic}")
        self.ends(topic)

    def delete(self, *topics):
        if existing := self.names() & set(topics):
            results(self.admin.delete_topics(list(existing)))
            wait_until(lambda: not self.names() & existing, f"{existing} to be deleted")

    def config(self, topic, key):
        (found,) = results(self.admin.describe_configs([ConfigResource("topic", topic)]))
        return found[key].value

    def configure(self, topic, config):
        """As an administrator would."""
        changes = [
            ConfigEntry(key, str(value), incremental_operation=AlterConfigOpType.SET)
            for key, value in config.items()
        ]
        resource = ConfigResource("topic", topic, incremental_configs=changes)
        results(self.admin.incremental_alter_configs([resource]))
        wait_until(
            lambda: all(self.config(topic, key) == str(value) for key, value in config.items()),
            f"{topic} to have {config}",
        )

    def _offsets(self, topic, spec, level=IsolationLevel.READ_UNCOMMITTED):
        places = {TopicPartition(topic, number): spec for number in range(self.partitions(topic))}
        found = succeeds(lambda: results(self.admin.list_offsets(places, isolation_level=level)))
        return [info.offset for info in found]

    def starts(self, topic):
        return self._offsets(topic, OffsetSpec.earliest())

    def ends(self, topic):
        """By partition. They count markers, and records that are not committed."""
        return self._offsets(topic, OffsetSpec.latest())

    def has_open_transaction(self, topic):
        stable = self._offsets(topic, OffsetSpec.latest(), IsolationLevel.READ_COMMITTED)
        return stable != self.ends(topic)

    def delete_records(self, topic, partition, before):
        results(self.admin.delete_records([TopicPartition(topic, partition, before)]))

    def committed(self, group, topic):
        """The group's offsets by partition, as TopicPartition; a missing one is negative."""
        places = [TopicPartition(topic, number) for number in range(self.partitions(topic))]
        found = succeeds(lambda: self.outsider(group).committed(places, timeout=5))
        return sorted(found, key=lambda place: place.partition)

    def outsider(self, group):
        """A consumer that never joins. An admin client would crash if the coordinator moved."""
        if group not in self.outsiders:
            config = {
                "group.id": group,
                "enable.auto.commit": False,
                "isolation.level": "read_uncommitted",
                "retry.backoff.ms": 100,
            }
            self.outsiders[group] = Consumer(client_config(self.bootstrap) | config)
        return self.outsiders[group]

    def offsets(self, group, topic):
        return [max(place.offset, 0) for place in self.committed(group, topic)]

    def set_offsets(self, group, topic, offsets, metadata=""):
        """As an operator would. It waits for the group to be empty."""
        places = [TopicPartition(topic, *place, metadata) for place in enumerate(offsets)]
        request = ConsumerGroupTopicPartitions(group, places)

        def alter():
            done = self._ask_coordinator(AdminClient.alter_consumer_group_offsets, request)
            for place in done.topic_partitions:
                if place.error:
                    raise KafkaException(place.error)

        succeeds(alter)

    def delete_group(self, group):
        """It waits for the group to be empty."""

        def delete():
            try:
                self._ask_coordinator(AdminClient.delete_consumer_groups, group)
            except KafkaException as error:
                if error.args[0].code() != KafkaError.GROUP_ID_NOT_FOUND:
                    raise

        succeeds(delete)

    def producer(self, config=None):
        """A new one, as an old one would remember topics that have since been made again."""
        defaults = {"partitioner": "murmur2_random", "enable.idempotence": True}
        return Producer(client_config(self.bootstrap) | defaults | (config or {}))

    def write(self, topic, records, config=None):
        """Each record is (key, value), or the keyword arguments of Producer.produce()."""
        send(self.producer(config), topic, records)

    def reader(self, topic, committed=True):
        self.readers.append(Reader(self, topic, committed))
        return self.readers[-1]

    def read(self, topic, committed=True):
        """All that the topic has now."""
        return self.reader(topic, committed).read()


def send(producer, topic, records):
    failures = []

    def delivered(error, _):
        if error:
            failures.append(error)

    for count, record in enumerate(records, 1):
        fields = record if isinstance(record, dict) else {"key": record[0], "value": record[1]}
        producer.produce(topic, on_delivery=delivered, **fields)
        if count % 20000 == 0:
            producer.flush(PATIENCE_S)
    assert producer.flush(PATIENCE_S) == 0 and not failures, failures[:3]


class Reader:
    """Follows a topic from its start, and keeps what it has read in `records`."""

    def __init__(self, topics, topic, committed):
        self.topics = topics
        self.topic = topic
        self.records = []
        self.reached = [0] * wait_until(lambda: topics.partitions(topic), f"the topic {topic}")
        config = {
            "group.id": unique("reader"),
            "enable.auto.commit": False,
            "enable.partition.eof": True,
            "isolation.level": "read_committed" if committed else "read_uncommitted",
            "fetch.wait.max.ms": 20,
            "fetch.queue.backoff.ms": 10,
        }
        self.consumer = Consumer(client_config(topics.bootstrap) | config)
        self.consumer.list_topics(topic, timeout=PATIENCE_S)
        numbers = range(len(self.reached))
        self.consumer.assign([TopicPartition(topic, n, OFFSET_BEGINNING) for n in numbers])

    def poll(self):
        """Takes what has arrived, and returns all records so far."""
        while messages := self.consumer.consume(10000, 0.01):
            for message in messages:
                if not message.error():
                    self.records.append(message)
                elif message.error().code() == KafkaError._PARTITION_EOF:
                    self.reached[message.partition()] = message.offset()
        return self.records

    def read(self):
        """Reads to the present end, which waits for open transactions, and returns all records."""
        ends = self.topics.ends(self.topic)

        def at_end():
            self.poll()
            return all(reached >= end for reached, end in zip(self.reached, ends, strict=True))

        wait_until(at_end, lambda: f"the end of {self.topic}: {self.reached} of {ends}")
        return self.records

    def wait_for(self, count):
        wait_until(lambda: len(self.poll()) >= count, f"{count} records on {self.topic}")
        return self.read()


def last_values(records, decode=bytes):
    return {record.key(): decode(record.value()) for record in records}


def java_long(value):
    return int.from_bytes(value, "big", signed=True)
