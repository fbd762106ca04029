"""The benchmark's own broker, and questions to it."""

import functools
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from confluent_kafka import Consumer, IsolationLevel, KafkaError, KafkaException, TopicPartition
from confluent_kafka.admin import AdminClient, OffsetSpec  # type: ignore[attr-defined]
from confluent_kafka.cimpl import NewTopic

from .common import PARTITIONS, ROOT, free_port, run_script, wait_until

TIMEOUT_S = 60

# What the broker answers while it is creating a topic, or taking one up after a start.
_NOT_YET = {
    KafkaError.UNKNOWN_TOPIC_OR_PART,
    KafkaError.NOT_LEADER_FOR_PARTITION,
    KafkaError.LEADER_NOT_AVAILABLE,
    KafkaError.UNKNOWN_LEADER_EPOCH,
}


class Broker:
    def __init__(self, address: str, pid: int, data: Path) -> None:
        self.address = address
        self.pid = pid
        self.data = data
        self._admin = AdminClient({"bootstrap.servers": address, "log_level": 0})

    def topics(self) -> set[str]:
        names = self._admin.list_topics(timeout=TIMEOUT_S).topics
        return {name for name in names if not name.startswith("__")}

    def partitions_of(self, topic: str) -> list[TopicPartition]:
        found = self._admin.list_topics(topic, timeout=TIMEOUT_S).topics[topic]
        if found.error:
            raise KafkaException(found.error)
        return [TopicPartition(topic, partition) for partition in range(len(found.partitions))]

    def is_running(self) -> bool:
        try:
            return bool(Path(f"/proc/{self.pid}/cmdline").read_bytes())
        except OSError:
            return False

    def create(self, topic: str, cleanup: str = "delete", partitions: int = PARTITIONS) -> None:
        # Retention goes by record timestamps, and those of the sales are years old.
        wanted = NewTopic(
            topic, partitions, config={"retention.ms": "-1", "cleanup.policy": cleanup}
        )
        self._admin.create_topics([wanted])[topic].result(TIMEOUT_S)
        self.await_topic(topic)

    def await_topic(self, topic: str) -> None:
        wait_until(f"topic {topic} to be served", lambda: self._is_served(topic))

    def delete(self, topics: Iterable[str]) -> None:
        doomed = self.topics().intersection(topics)
        if doomed:
            for deletion in self._admin.delete_topics(list(doomed)).values():
                deletion.result(TIMEOUT_S)
            wait_until("topics to be deleted", lambda: not doomed & self.topics())

    def ends(self, topic: str, *, committed: bool = True) -> list[int]:
        """Where each partition ends: by default, for a read-committed consumer."""
        level = IsolationLevel.READ_COMMITTED if committed else IsolationLevel.READ_UNCOMMITTED
        return self._offsets(topic, OffsetSpec.latest(), level)  # type: ignore[no-untyped-call]

    def starts(self, topic: str) -> list[int]:
        earliest = OffsetSpec.earliest()  # type: ignore[no-untyped-call]
        return self._offsets(topic, earliest, IsolationLevel.READ_UNCOMMITTED)

    def _offsets(self, topic: str, which: OffsetSpec, level: IsolationLevel) -> list[int]:
        answers = self._admin.list_offsets(
            dict.fromkeys(self.partitions_of(topic), which),
            isolation_level=level,
        )
        ends = {key.partition: answer.result(TIMEOUT_S).offset for key, answer in answers.items()}
        return [ends[partition] for partition in range(len(ends))]

    def await_markers(self, topic: str) -> None:
        """A commit can show in a group's offsets a moment before it does in its other topics."""
        wait_until(
            f"the transactions on {topic} to end",
            lambda: self.ends(topic) == self.ends(topic, committed=False),
        )

    def _is_served(self, topic: str) -> bool:
        try:
            return topic in self.topics() and bool(self.ends(topic))
        except KafkaException as error:
            if error.args[0].code() not in _NOT_YET:
                raise
            return False


class GroupOffsets:
    """Reads a group's committed offsets without joining it."""

    def __init__(self, broker: Broker, group: str) -> None:
        self._partitions_of = functools.cache(broker.partitions_of)
        # A read-committed consumer would wait for open transactions. This one is told at once of
        # the last that ended.
        self._consumer = Consumer(
            {
                "bootstrap.servers": broker.address,
                "group.id": group,
                "enable.auto.commit": False,
                "isolation.level": "read_uncommitted",
                "log_level": 0,
            }
        )

    def committed(self, *topics: str) -> list[int]:
        partitions = [partition for topic in topics for partition in self._partitions_of(topic)]
        answers = self._consumer.committed(partitions, timeout=TIMEOUT_S)
        return [max(answer.offset, 0) for answer in answers]

    def close(self) -> None:
        self._consumer.close()


@contextmanager
def running_broker(folder: Path) -> Iterator[Broker]:
    kafka = ROOT / "scripts/kafka"
    port = free_port()
    # Deleted topics leave the disk at once, and not in the middle of the next run.
    prompt_deletes = ["--set", "log.segment.delete.delay.ms=0"]
    if (folder / "pid").exists():
        run_script(kafka, "stop", "--dir", folder)
    try:
        run_script(kafka, "start", "--dir", folder, "--port", str(port), *prompt_deletes)
        yield Broker(f"127.0.0.1:{port}", int((folder / "pid").read_text()), folder / "data")
    finally:
        run_script(kafka, "stop", "--dir", folder)
