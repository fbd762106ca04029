"""From produce to a read-committed consumer: at the usual commit interval, and at each side's best.

The first round tries the shorter intervals, and later ones repeat only a side's best of those.
"""

import json

from . import rounds
from .bench import Bench, Job
from .common import PARTITIONS, Mismatch, run_program, say
from .node import cpu_seconds
from .report import Figures, Result, at_most, describe

JOB = Job("count", "paced", "counts")
RECORDS_PER_S = 20_000
INTERVAL_MS = 100
SHORTER_INTERVALS_MS = (20, 5)
ALLOWANCE_MS = 30
SPAN_S = 15
WARM_UP_S = 3
JVM_WARM_UP_S = 15  # The peer's at each start, and the broker's before the first run.


def latency(bench: Bench) -> Result:
    rate = min(RECORDS_PER_S, bench.options.scaled(5 * RECORDS_PER_S))
    result = Result(f"{rate:,} records/s, counted by key")

    def run(row: str) -> Figures:
        side = row.removesuffix("-best")
        warm_up_s = JVM_WARM_UP_S if side == "peer" or not result.runs else WARM_UP_S
        if row == side:
            return _run(bench, side, rate, INTERVAL_MS, warm_up_s)
        if row in result.runs:
            best_ms = int(result.runs[row][0]["commit_interval_ms"])
            return _run(bench, side, rate, best_ms, warm_up_s)
        tries = [result.runs[side][0]]
        for interval_ms in SHORTER_INTERVALS_MS:
            tries.append(_run(bench, side, rate, interval_ms, warm_up_s))
            say(f"  tried {describe(tries[-1])}")
        return min(tries, key=lambda figures: figures["p99_ms"])

    rounds.alternate(bench, result, [*bench.sides, *(f"{it}-best" for it in bench.sides)], run)
    for row, runs in result.runs.items():
        if row.startswith("leat"):
            bound = runs[0]["commit_interval_ms"] + ALLOWANCE_MS
            result.targets.append(at_most(f"p99_ms, {row}", result.samples(row, "p99_ms"), bound))
    return result


def _run(bench: Bench, side: str, rate: int, interval_ms: int, warm_up_s: int) -> Figures:
    seconds = [min(full, max(2, bench.options.scaled(full))) for full in (warm_up_s, SPAN_S)]
    with bench.application(side, JOB) as application:
        bench.broker.create(JOB.input)
        node = application.start_node(f"commit.interval.ms={interval_ms}")
        topics = [bench.broker.address, JOB.input, JOB.output]
        numbers = map(str, [PARTITIONS, rate, *seconds])
        try:
            answer = json.loads(run_program(bench.programs["bench-latency"], *topics, *numbers))
        finally:
            node.check()
        if "mismatch" in answer:
            raise Mismatch(f"in {side}'s output, {answer['mismatch']}")
        return {
            "commit_interval_ms": interval_ms,
            **answer,
            "peak_rss_mb": node.peak_rss_mb(),
            "whole_run_cpu_s": cpu_seconds(node.pid),
        }
