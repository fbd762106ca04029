"""A node under a modest steady load for half an hour: does anything keep growing?

It counts a bounded set of keys, in all and in windows that expire, answers queries, takes snapshots
and trims its changelog. Caches fill during the first third. A measure is flat if its peak in the
last third is little above its peak in the middle one; steady growth from nothing would give 1.5.
"""

import os
import random
import shutil
import time
from collections import Counter
from contextlib import suppress
from pathlib import Path

from . import changelog, inputs, tables
from .bench import Application, Bench, Job
from .broker import TIMEOUT_S
from .common import PARTITIONS, BenchError, Mismatch, say, wait_until
from .node import Node, cpu_seconds
from .report import Figures, Result, at_most, describe
from .restore_runs import await_active

JOB = Job("soak", "soak-events", "counts")
DURATION_S = 1800
SHORTEST_S = 30
RECORDS_PER_S = 1000
KEYS = 5000
WINDOW_MS = 10_000
TICK_S = 1  # Each costs the broker a transaction.
LOOKUPS_PER_TICK = 8
SAMPLES = 180
SNAPSHOTS = 60
# Disks rise and fall with compactions and trimming, so they are allowed more.
FLAT = {
    "rss_mb": 1.1,
    "descriptors": 1.1,
    "threads": 1.1,
    "state_mb": 1.25,
    "log_mb": 1.25,
    "archive_mb": 1.25,
}


def soak(bench: Bench) -> Result:
    duration_s = max(SHORTEST_S, bench.options.scaled(DURATION_S))
    result = Result(f"{RECORDS_PER_S:,} records/s over {KEYS:,} keys, for {duration_s:,} s")
    archive = bench.folder / "state" / "soak-archive"
    archive.mkdir(parents=True)
    snapshot_ms = max(2000, duration_s * 1000 // SNAPSHOTS)
    try:
        with bench.application("leat", JOB) as application:
            bench.broker.create(JOB.input)
            node = application.start_node(
                "memory.bytes=32M",
                f"archive.url={archive.as_uri()}",
                f"snapshot.interval.ms={snapshot_ms}",
                f"archive.grace.ms={snapshot_ms}",
            )
            await_active(node)
            load = _Load(application, node)
            result.series = _run(application, load, archive, duration_s)
            if node.metric("leat_snapshots_total") < PARTITIONS:
                raise BenchError("the tasks took no snapshots")
            load.check()
    finally:
        shutil.rmtree(archive, ignore_errors=True)
    _judge(result, duration_s)
    return result


def _run(application: Application, load: "_Load", archive: Path, duration_s: int) -> list[Figures]:
    pids = [os.getpid(), application.bench.broker.pid, application.nodes[0].pid]
    ticks = round(duration_s / TICK_S)
    series: list[Figures] = []
    began_s = sampled_s = time.monotonic()
    spent_s = sum(map(cpu_seconds, pids))
    for tick in range(1, ticks + 1):
        load.tick()
        time.sleep(max(0, began_s + tick * TICK_S - time.monotonic()))
        if tick % max(5, ticks // SAMPLES) == 0:
            load.browse()
            before_s, spent_s = spent_s, sum(map(cpu_seconds, pids))
            earlier_s, sampled_s = sampled_s, time.monotonic()
            percent = (spent_s - before_s) / (sampled_s - earlier_s) * 100
            sample = _sample(application, archive) | {"core_percent": percent}
            series.append({"minute": tick * TICK_S / 60, **sample})
            if len(series) % 12 == 0:
                say(f"  minute {series[-1]['minute']:.1f}: {describe(sample)}")
    return series


def _sample(application: Application, archive: Path) -> Figures:
    bench, (node,) = application.bench, application.nodes
    return {
        "rss_mb": node.process_status("VmRSS") / 1024,
        "descriptors": len(os.listdir(f"/proc/{node.pid}/fd")),
        "threads": node.process_status("Threads"),
        "state_mb": _megabytes(bench.folder / "state" / node.name),
        "log_mb": changelog.megabytes(bench.broker, changelog.topic_of(application)),
        "archive_mb": _megabytes(archive),
    }


def _megabytes(folder: Path) -> float:
    """Files come and go meanwhile, and a snapshot's are links to others."""
    sizes = {}
    for parent, _, names in os.walk(folder):
        for name in names:
            with suppress(FileNotFoundError):
                status = os.stat(os.path.join(parent, name))
                sizes[status.st_ino] = status.st_size
    return sum(sizes.values()) / 2**20


def _judge(result: Result, duration_s: int) -> None:
    for number, row in enumerate(("first-third", "middle-third", "last-third")):
        third = [it for it in result.series if 0 < it["minute"] * 180 / duration_s - number <= 1]
        peaks = {name: max(sample[name] for sample in third) for name in FLAT}
        percent = sum(sample["core_percent"] for sample in third) / len(third)
        result.add(row, peaks | {"core_percent": percent})
    result.targets = [
        at_most(*result.ratios(name, "last-third", "middle-third"), bound)
        for name, bound in FLAT.items()
    ]


class _Load:
    """Sends records and queries, and knows what the counts must be."""

    def __init__(self, application: Application, node: Node) -> None:
        self._application = application
        self._node = node
        self._producer = inputs.new_producer(application.bench)
        self._keys = [inputs.key_name(number) for number in range(KEYS)]
        self._draws = random.Random(0)
        self._totals: Counter[bytes] = Counter()
        self._digest = 0  # The sum of each output row's hash times its count.
        self._time_ms = 0

    def tick(self) -> None:
        self._time_ms = max(self._time_ms, int(time.time() * 1000))
        window = (self._time_ms - self._time_ms % WINDOW_MS).to_bytes(8)
        for key in self._draws.choices(self._keys, k=round(RECORDS_PER_S * TICK_S)):
            self._producer.produce(JOB.input, key, key, timestamp=self._time_ms)
            self._totals[key] += 1
            self._digest += hash(key + window)
        self._producer.poll(0)
        for key in self._draws.choices(self._keys, k=LOOKUPS_PER_TICK):
            body = self._node.get(_path_of(key))
            if body and not 0 < int(body) <= self._totals[key]:
                raise Mismatch(f"a lookup of {key!r} gave {int(body)} of {self._totals[key]}")

    def browse(self) -> None:
        """What a dashboard and a monitor would ask."""
        for path in ("/metrics", "/v1/cluster", "/v1/stores/counts/entries"):
            if self._node.get(path) is None:
                say(f"  the node did not answer {path}")

    def check(self) -> None:
        application, bench = self._application, self._application.bench
        sent = self._totals.total()
        if self._producer.flush(TIMEOUT_S) or sum(bench.broker.ends(JOB.input)) != sent:
            raise BenchError("Kafka did not take all the records")
        application.await_input()
        # A commit shows in the group's offsets a moment before the node's queries see it.
        wait_until("the node to have no lag", lambda: self._node.metric("leat_lag") == 0)
        bench.broker.await_markers(JOB.output)
        counted = digest = 0
        for key, value in tables.rows(bench, JOB.output):
            counted += int.from_bytes(value)
            digest += hash(key) * int.from_bytes(value)
        if (counted, digest) != (sent, self._digest):
            raise Mismatch(f"the windows' counts are wrong; they have {counted:,} of {sent:,}")
        for key, total in self._totals.items():
            if (found := int(self._node.get(_path_of(key)) or 0)) != total:
                raise Mismatch(f"a lookup of {key!r} gave {found}, not {total}")


def _path_of(key: bytes) -> str:
    return f"/v1/stores/totals/keys/{key.decode()}"
