"""A steady input, and the times at which a read-committed consumer sees each partition's output."""

import bisect
import itertools
import random
import threading
import time
from collections import Counter
from collections.abc import Callable
from contextlib import closing

from confluent_kafka import Consumer, KafkaException, Producer, TopicPartition

from .bench import Job
from .broker import TIMEOUT_S, Broker
from .common import PARTITIONS, BenchError
from .inputs import key_name

RECORDS_PER_S = 2000


class Traffic:
    """Runs until close(), on the first `keys` keys of bench/fill.c."""

    def __init__(self, broker: Broker, job: Job, keys: int) -> None:
        self.sent: Counter[bytes] = Counter()
        self._broker = broker
        self._job = job
        self._keys = keys
        self._arrivals: list[list[float]] = [[] for _ in range(PARTITIONS)]
        self._stop = threading.Event()
        self._failure: Exception | None = None
        self._threads = [
            threading.Thread(target=self._guard, args=[work], daemon=True)
            for work in (self._send, self._watch)
        ]
        for thread in self._threads:
            thread.start()

    def close(self) -> None:
        self._stop.set()
        for thread in self._threads:
            thread.join()
        self._check()

    def flowed_since(self, time_s: float) -> bool:
        self._check()
        return all(times and times[-1] > time_s for times in self._arrivals)

    def longest_gap(self, from_s: float, to_s: float) -> float:
        """The longest silence of any partition that overlaps that time, at its whole length."""
        assert self.flowed_since(to_s)
        longest = 0.0
        for times in self._arrivals:
            first = max(bisect.bisect(times, from_s) - 1, 0)
            around = times[first : bisect.bisect(times, to_s) + 1]
            longest = max(longest, *(end - start for start, end in itertools.pairwise(around)))
        return longest

    def _check(self) -> None:
        if self._failure:
            raise BenchError(f"the steady traffic failed: {self._failure}")

    def _guard(self, work: Callable[[], None]) -> None:
        try:
            work()
        except Exception as failure:
            self._failure = failure

    def _send(self) -> None:
        def raise_failure(error: object, _message: object) -> None:
            if error:
                raise KafkaException(error)

        producer = Producer(
            {
                "bootstrap.servers": self._broker.address,
                "enable.idempotence": True,
                "partitioner": "murmur2_random",
                "compression.type": "lz4",
                "linger.ms": 2,
            }
        )
        numbers = random.Random(0)
        began_s, count = time.monotonic(), 0
        while not self._stop.wait(0.02):
            while count < (time.monotonic() - began_s) * RECORDS_PER_S:
                key = key_name(numbers.randrange(self._keys))
                producer.produce(self._job.input, key, key, on_delivery=raise_failure)
                self.sent[key] += 1
                count += 1
            producer.poll(0)
        if producer.flush(TIMEOUT_S):
            raise BenchError("Kafka did not take the last records")

    def _watch(self) -> None:
        settings = {
            "bootstrap.servers": self._broker.address,
            "group.id": "bench-watcher",
            "enable.auto.commit": "false",
            "isolation.level": "read_committed",
            "fetch.wait.max.ms": "20",
        }
        output = self._job.output
        with closing(Consumer(settings)) as consumer:
            ends = enumerate(self._broker.ends(output))
            consumer.assign([TopicPartition(output, partition, end) for partition, end in ends])
            while not self._stop.is_set():
                if (message := consumer.poll(0.1)) is None:
                    continue
                if message.error() or (partition := message.partition()) is None:
                    raise KafkaException(message.error())
                self._arrivals[partition].append(time.monotonic())
