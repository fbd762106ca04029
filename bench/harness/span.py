"""Timing a run from outside, by its committed offsets.

The span opens at the first commit seen at or past a quarter of the input, and closes at the last.
Asking costs the broker CPU that the node could use, so samples are 5 ms apart only near those two
commits. Each is timed to within the interval before the sample that saw it, which is kept.
"""

import time
from collections.abc import Callable
from contextlib import closing
from dataclasses import dataclass

from .bench import Application
from .broker import GroupOffsets
from .common import BenchError, say
from .inputs import Input
from .node import cpu_seconds

WARM_UP_SHARE = 0.25
STALL_TIMEOUT_S = 120
REPORT_EVERY_S = 15
FINE_INTERVAL_S = 0.005
COARSE_INTERVAL_S = 0.25


@dataclass(frozen=True)
class Moment:
    """A commit, and the CPU seconds spent until it was seen."""

    time_s: float
    error_s: float  # It happened at most so long before.
    offsets: list[int]
    node_cpu_s: list[float]
    broker_cpu_s: float

    @property
    def records(self) -> int:
        return sum(self.offsets)


@dataclass(frozen=True)
class Span:
    first: Moment
    last: Moment
    first_output_ends: list[int]


def measure(application: Application, source: Input, on_open: Callable[[], None]) -> Span:
    """`source.records` are the last of its topics: any before them are committed already."""
    broker = application.bench.broker
    with closing(GroupOffsets(broker, application.id)) as offsets:
        topics = application.job.inputs
        input_ends = [end for topic in topics for end in broker.ends(topic)]
        watch = _Watch(application, offsets, topics, input_ends)
        first = watch.until_share(1 - (1 - WARM_UP_SHARE) * source.records / sum(input_ends))
        first_output_ends = broker.ends(application.job.output)
        on_open()
        last = watch.until_share(1)
        for topic in broker.topics():
            if topic.startswith(application.id) and "repartition" in topic:
                broker.await_markers(topic)
                # Each partition ends with a marker, which a consumer may or may not step over.
                ends = [end - 1 for end in broker.ends(topic)]
                last = _Watch(application, offsets, [topic], ends).until_share(1)
    if first.records == sum(input_ends):
        raise BenchError(f"{application.side} had nothing left after warming up; raise --scale")
    return Span(first, last, first_output_ends)


class _Watch:
    """Follows the commits on some topics towards `ends`."""

    def __init__(
        self, application: Application, offsets: GroupOffsets, topics: list[str], ends: list[int]
    ) -> None:
        self._application = application
        self._offsets = offsets
        self._topics = topics
        self._ends = ends
        self._sampled_s = self._reported_s = time.monotonic()
        self._latest = self._sample()
        self._earliest = self._latest

    def until_share(self, share: float) -> Moment:
        goal = share * sum(self._ends)
        while (left := goal - sum(map(min, self._latest.offsets, self._ends))) > 0:
            time.sleep(self._interval_s(left))
            moment = self._sample()
            if moment.offsets != self._latest.offsets:
                self._latest = moment
                if not self._earliest.records:
                    self._earliest = moment
            self._report(moment.time_s)
        return self._latest

    def _interval_s(self, left: float) -> float:
        """Well within the time that is left at the pace so far, since commits come in lumps."""
        done = self._latest.records - self._earliest.records
        if not done:
            return FINE_INTERVAL_S * (1 if self._latest.records else 4)
        left_s = left / done * (self._latest.time_s - self._earliest.time_s)
        return min(max((left_s - 0.3) / 4, FINE_INTERVAL_S), COARSE_INTERVAL_S)

    def _sample(self) -> Moment:
        self._application.check()
        earlier_s, self._sampled_s = self._sampled_s, time.monotonic()
        offsets = self._offsets.committed(*self._topics)
        now_s = time.monotonic()
        node_cpu_s = [cpu_seconds(node.pid) for node in self._application.nodes]
        broker_cpu_s = cpu_seconds(self._application.bench.broker.pid)
        return Moment(now_s, now_s - earlier_s, offsets, node_cpu_s, broker_cpu_s)

    def _report(self, now_s: float) -> None:
        if now_s - self._latest.time_s > STALL_TIMEOUT_S:
            raise self._application.nodes[0].failure(f"committed nothing for {STALL_TIMEOUT_S} s")
        if now_s - self._reported_s > REPORT_EVERY_S:
            self._reported_s = now_s
            share = self._latest.records / sum(self._ends)
            say(f"  {share:.0%} of {' and '.join(self._topics)} is committed")
