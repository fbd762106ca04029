"""Timing a run from outside, by its committed offsets.

The span opens at the first commit seen at or past a quarter of the input, and closes at the last.
Offsets are sampled every 5 ms, or every 0.2% of the time run so far if that is longer, which bounds
both the error and the load on the broker.
"""

import signal
import subprocess
import time
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from pathlib import Path

from .bench import Application
from .broker import GroupOffsets
from .common import BenchError, say
from .inputs import Input
from .node import cpu_seconds

WARM_UP_SHARE = 0.25
STALL_TIMEOUT_S = 120
REPORT_EVERY_S = 15
SETTLE_S = 0.3


@dataclass(frozen=True)
class Moment:
    """A commit, and the CPU seconds spent until it was seen."""

    time_s: float
    records: int
    node_cpu_s: list[float]
    broker_cpu_s: float


@dataclass(frozen=True)
class Span:
    first: Moment
    last: Moment
    first_output_ends: list[int]


def measure(application: Application, source: Input, on_open: Callable[[], None]) -> Span:
    broker = application.bench.broker
    with closing(GroupOffsets(broker, application.id)) as offsets:
        watch = _Watch(application, source, offsets)
        first = watch.until(lambda: watch.latest.records >= source.records * WARM_UP_SHARE)
        first_output_ends = broker.ends(application.job.output)
        on_open()
        last = watch.until(watch.finished)
    if last is first:
        raise BenchError(f"{application.side} had nothing left after warming up; raise --scale")
    return Span(first, last, first_output_ends)


@contextmanager
def profiler(file: Path | None, pid: int) -> Iterator[Callable[[], None]]:
    """Gives a function that starts perf, which then runs to the end of the block."""
    started: list[subprocess.Popen[bytes]] = []

    def start() -> None:
        if file:
            command = ["perf", "record", "--quiet", "-F", "1999", "-p", str(pid), "-o", str(file)]
            started.append(subprocess.Popen(command))

    try:
        yield start
    finally:
        for perf in started:
            if perf.poll() is not None:
                say(f"perf stopped early, with {perf.returncode}; {file} is not complete")
            perf.send_signal(signal.SIGINT)
            perf.wait()


class _Watch:
    def __init__(self, application: Application, source: Input, offsets: GroupOffsets) -> None:
        self._application = application
        self._broker = application.bench.broker
        self._source = source
        self._offsets = offsets
        self._repartitions: list[str] | None = None
        self._committed: dict[str, list[int]] = {}
        self._began_s = self._reported_s = time.monotonic()
        self.latest = self._moment(0)

    def until(self, reached: Callable[[], bool]) -> Moment:
        while not reached():
            time.sleep(max(0.005, (time.monotonic() - self._began_s) * 0.002))
            self._sample()
        return self.latest

    def finished(self) -> bool:
        """Whether all input is committed, and all that it sent through a repartition.

        That topic ends with a transaction's marker, which a consumer may or may not count. The last
        marker may also be still on its way, hence the moment of quiet.
        """
        if self.latest.records < self._source.records:
            return False
        if self._repartitions and time.monotonic() - self.latest.time_s < SETTLE_S:
            return False
        return all(self._lag(topic) <= 1 for topic in self._repartitions or [])

    def _lag(self, topic: str) -> int:
        ends = self._broker.ends(topic, committed=False)
        return max(end - offset for end, offset in zip(ends, self._committed[topic], strict=True))

    def _sample(self) -> None:
        self._application.check()
        committed = {self._source.topic: self._offsets.committed(self._source.topic)}
        records = sum(committed[self._source.topic])
        if records and self._repartitions is None:
            own = [name for name in self._broker.topics() if name.startswith(self._application.id)]
            self._repartitions = [name for name in own if "repartition" in name]
        if records >= self._source.records:
            committed |= {name: self._offsets.committed(name) for name in self._repartitions or []}
        if committed != self._committed:
            self._committed = committed
            self.latest = self._moment(records)

        now_s = time.monotonic()
        if now_s - self.latest.time_s > STALL_TIMEOUT_S:
            raise self._application.nodes[0].failure(f"committed nothing for {STALL_TIMEOUT_S} s")
        if now_s - self._reported_s > REPORT_EVERY_S:
            self._reported_s = now_s
            say(f"  {records / self._source.records:.0%} of the input is committed")

    def _moment(self, records: int) -> Moment:
        node_cpu_s = [cpu_seconds(node.pid) for node in self._application.nodes]
        return Moment(time.monotonic(), records, node_cpu_s, cpu_seconds(self._broker.pid))
