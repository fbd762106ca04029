"""An application's changelog: how large it is, and when its upkeep has come to rest."""

import struct
import time
from contextlib import suppress

from .bench import Application
from .broker import Broker
from .common import wait_until
from .node import Node, cpu_seconds

# Longer than it takes a task to count as idle, and then the leader to hear that it may trim.
REST_S = 6
RESTING_CPU_SHARE = 0.1

# The start of a record batch: its first offset, the size of all that follows that size, and its
# last offset less the first.
_BATCH = struct.Struct(">qi11xi")
_UNCOUNTED_BYTES = 12


def topic_of(application: Application) -> str:
    topics = application.bench.broker.topics()
    (topic,) = (name for name in topics if name.startswith(application.id) and "changelog" in name)
    return topic


def megabytes(broker: Broker, topic: str) -> float:
    """The batches that can still be read, as the broker stores them. Its oldest segments may also
    hold some that were trimmed."""
    total = 0
    for partition, start in enumerate(broker.starts(topic)):
        for path in (broker.data / f"{topic}-{partition}").glob("*.log"):
            # A running broker may delete a segment that has been trimmed.
            with suppress(FileNotFoundError), path.open("rb") as segment:
                while len(head := segment.read(_BATCH.size)) == _BATCH.size:
                    first, size, further = _BATCH.unpack(head)
                    total += _UNCOUNTED_BYTES + size if first + further >= start else 0
                    segment.seek(_UNCOUNTED_BYTES + size - _BATCH.size, 1)
    return total / 2**20


def await_rest(application: Application, node: Node) -> None:
    """Waits until an idle node has stopped sweeping, taking snapshots, trimming and compacting."""
    broker, topic = application.bench.broker, topic_of(application)
    since_s, extent = time.monotonic(), ([0], [0])

    def rests() -> bool:
        nonlocal since_s, extent
        node.check()
        cpu_s = cpu_seconds(node.pid)
        time.sleep(1)
        before, extent = extent, (broker.starts(topic), broker.ends(topic))
        if extent != before or cpu_seconds(node.pid) - cpu_s > RESTING_CPU_SHARE:
            since_s = time.monotonic()
        return time.monotonic() - since_s >= REST_S

    wait_until("the changelog to come to rest", rests, 1200, every_s=0)
