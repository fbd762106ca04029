"""Workloads in which one node works through a filled topic."""

from collections.abc import Callable
from dataclasses import dataclass

from . import rounds, shares, span, tables
from .bench import Bench, Job
from .common import BenchError, Mismatch
from .inputs import Input
from .report import Figures, Result, Target, at_least, at_most


@dataclass(frozen=True)
class Throughput:
    """The targets are leat's figure over the peer's."""

    job: str
    output: str
    fill: Callable[[Bench], Input]
    per_cpu_second: float
    memory: float
    per_second: float | None = None

    def __call__(self, bench: Bench) -> Result:
        source = self.fill(bench)
        job = Job(self.job, source.topic, self.output, source.right)
        result = Result(source.description)
        summaries: list[tables.Summary] = []

        def checked_run(variant: Bench, side: str) -> Figures:
            figures, table = run(variant, side, job, source)
            summaries.append(table)
            if table != summaries[0]:
                raise Mismatch(f"{side}'s output is not that of {bench.sides[0]}'s first run")
            return figures

        rounds.beside_peers(bench, result, bench.sides, checked_run)
        if len(bench.sides) == 2:
            result.targets = self._targets(result)
        return result

    def _targets(self, result: Result) -> list[Target]:
        targets = [at_least(*result.ratios("records_per_cpu_s"), self.per_cpu_second)]
        if self.per_second:
            targets.append(at_least(*result.ratios("records_per_s"), self.per_second))
        return [*targets, at_most(*result.ratios("peak_rss_mb"), self.memory)]


def miscount(side: str, table: tables.Summary, source: Input) -> str | None:
    if table.counted == source.counted:
        return None
    return f"{side} counted {table.counted:,} records of {source.counted:,}"


def run(
    bench: Bench, side: str, job: Job, source: Input, *settings: str
) -> tuple[Figures, tables.Summary]:
    """The output is checked to account for all of the input."""
    with bench.application(side, job) as application:
        node = application.start_node(*settings)
        sweeps: list[float] = []

        def count_sweeps() -> None:
            if side == "leat":
                sweeps.append(node.metric("leat_sweeps_total") / job.partitions)

        with shares.profiler(application, node) as start_perf:

            def on_open() -> None:
                start_perf()
                count_sweeps()

            measured = span.measure(application, source, on_open)
            count_sweeps()
        peak_rss_mb = node.peak_rss_mb()
        state_mb = node.metric("leat_disk_bytes") / 2**20 if side == "leat" else None
        bench.broker.await_markers(job.output)
        node.kill()
        table = tables.summarize(bench, job)
        if mistake := miscount(side, table, source):
            raise Mismatch(mistake)
        done_before: float = measured.first.records
        if job.name == "rekey":
            # A record is half done in the repartition topic, and done once it is counted.
            counted_before = tables.summarize(bench, job, measured.first_output_ends).counted
            done_before = (done_before + counted_before) / 2

    figures = figures_of(side, measured, source.records - done_before, peak_rss_mb)
    figures["whole_run_records_per_cpu_s"] = source.records / measured.last.node_cpu_s[0]
    if state_mb is not None:
        figures["state_mb"] = state_mb
        figures["sweeps_per_task"] = sweeps[1] - sweeps[0]
    return figures, table


def figures_of(side: str, measured: span.Span, records: float, peak_rss_mb: float) -> Figures:
    first, last = measured.first, measured.last
    seconds = last.time_s - first.time_s
    cpu_s = last.node_cpu_s[0] - first.node_cpu_s[0]
    if not cpu_s:
        raise BenchError(f"{side} was done within one tick of the CPU clock; raise --scale")
    return {
        "records_per_s": records / seconds,
        "records_per_cpu_s": records / cpu_s,
        "peak_rss_mb": peak_rss_mb,
        "seconds": seconds,
        "cpu_s": cpu_s,
        "broker_cpu_s": last.broker_cpu_s - first.broker_cpu_s,
        "records": records,
        "timing_error_s": max(first.error_s, last.error_s),
    }
