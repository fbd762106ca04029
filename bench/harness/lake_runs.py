"""One run of either side from a topic to a lake table."""

import shutil
import time
from collections.abc import Callable
from dataclasses import dataclass, replace

from . import shares
from .bench import Application, Bench, Job
from .common import Mismatch, wait_until
from .inputs import Input
from .lake_table import LakeTable
from .node import Node, compiling_seconds, cpu_seconds
from .report import Figures

# Spark merges no small files either.
SETTINGS = {"lake.commit.interval.ms": 1000, "lake.cluster.files": 0}
TIMEOUT_S = 1800
POLL_S = 0.02
# A node is at rest after so long with no commit, and with no more CPU time than this.
REST_S = 4
REST_CPU_S = 0.6


@dataclass(frozen=True)
class Plan:
    """With a `load`, the table is keyed, and has those rows before it gets `source`."""

    source: Input
    load: Input | None
    # The rows of each of Spark's micro-batches, and how many it commits between compactions.
    warm_up: list[int]
    batches: list[int]
    cycle: int = 0


@dataclass(frozen=True)
class _Mark:
    time_of_day: float
    time_s: float
    cpu_s: float
    broker_cpu_s: float


def run(bench: Bench, side: str, plan: Plan) -> Figures:
    job = Job("lake-upsert" if plan.load else "lake-append", plan.source.topic, "orders")
    if plan.load and side == "leat":
        job = replace(job, right=plan.load.topic)
    with bench.application(side, job) as application:
        lake = bench.folder / "state" / f"{application.id}-lake"
        lake.mkdir(parents=True)
        table = LakeTable(lake / job.output, keyed=bool(plan.load))
        try:
            figures = (_run_leat if side == "leat" else _run_spark)(application, plan, table)
            application.kill()
            records = plan.source.records if side == "leat" else sum(plan.warm_up + plan.batches)
            kind, keys = ("changes", plan.load.records) if plan.load else ("late", records)
            auditor = bench.programs["bench-audit"]
            if mistake := table.audit(str(auditor), kind, str(records), str(keys)):
                raise Mismatch(f"{side}'s table {mistake}")
        finally:
            application.kill()
            shutil.rmtree(lake)
    return figures


def _run_leat(application: Application, plan: Plan, table: LakeTable) -> Figures:
    """Its first step can be far ahead of its commits, so the span is all of a node's work."""
    bench = application.bench
    tried = {setting.partition("=")[0] for setting in bench.options.set}
    settings = [f"lake.url={table.path.parent.as_uri()}"]
    settings += [f"{key}={value}" for key, value in SETTINGS.items() if key not in tried]
    loading_rss_mb = 0.0
    if plan.load:
        loading = replace(application.job, input=plan.load.topic, right="")
        loader = replace(application, job=loading, nodes=[])
        try:
            node = loader.start_node(*settings)
            _await_rows(bench, node, table, plan.load)
            loading_rss_mb = node.peak_rss_mb()
            node.terminate()
        finally:
            loader.kill()
    node = application.start_node(*settings)
    with shares.profiler(application, node) as start_perf:
        started = _mark(bench, node)
        _await("an active task", lambda: node.tasks("active") > 0)
        first = replace(started, time_s=time.monotonic())
        start_perf()
        last = _await_rows(bench, node, table, plan.source)
    peak_rss_mb = max(loading_rss_mb, node.peak_rss_mb())
    return _figures(table, first, last, plan.source.records, peak_rss_mb)


def _await_rows(bench: Bench, node: Node, table: LakeTable, source: Input) -> _Mark:
    """Marks the last commit. Other writers and a compaction may follow the one that gets to the
    input's end, so that is known only once the node is at rest."""

    def reached_end() -> bool:
        node.check()
        return sum(table.offsets(source.topic)) == source.records

    _await(f"the end of {source.topic} to be in the table", reached_end)
    commits, last = table.commits(), _mark(bench, node)
    resting = last
    while True:
        time.sleep(POLL_S)
        node.check()
        listed, now = table.commits(), _mark(bench, node)
        if listed != commits:
            commits, last, resting = listed, now, now
        elif now.cpu_s - resting.cpu_s > REST_CPU_S:
            resting = now
        elif now.time_s - resting.time_s > REST_S:
            return last


def _run_spark(application: Application, plan: Plan, table: LakeTable) -> Figures:
    settings = [
        f"lake.url={table.path.parent.as_uri()}",
        f"warm.up={','.join(map(str, plan.warm_up))}",
        f"span={','.join(map(str, plan.batches))}",
    ]
    if load := plan.load:
        settings += [f"load.topic={load.topic}", f"load={load.records}", f"cycle={plan.cycle}"]
    node = application.add_node(*settings, env={"SPARK_LOCAL_IP": "127.0.0.1"})
    node.start()
    _await("Spark to warm up", lambda: bool(node.logged("^The span opens")))
    first, compiled_s = _mark(application.bench, node), compiling_seconds(node.pid)
    _await("Spark's last commit", lambda: bool(node.logged("^The span closes")))
    last = _mark(application.bench, node)
    figures = _figures(table, first, last, sum(plan.batches), node.peak_rss_mb())
    return figures | {"compiling_cpu_s": compiling_seconds(node.pid) - compiled_s}


def _await(what: str, holds: Callable[[], bool]) -> None:
    wait_until(what, holds, TIMEOUT_S, POLL_S)


def _mark(bench: Bench, node: Node) -> _Mark:
    return _Mark(
        time.time(), time.monotonic(), cpu_seconds(node.pid), cpu_seconds(bench.broker.pid)
    )


def _figures(table: LakeTable, first: _Mark, last: _Mark, records: int, rss_mb: float) -> Figures:
    seconds, cpu_s = last.time_s - first.time_s, last.cpu_s - first.cpu_s
    broker_cpu_s = last.broker_cpu_s - first.broker_cpu_s
    return {
        "records_per_s": records / seconds,
        "records_per_cpu_s": records / cpu_s,
        "peak_rss_mb": rss_mb,
        "seconds": seconds,
        "cpu_s": cpu_s,
        "broker_cpu_s": broker_cpu_s,
        "broker_us_per_record": broker_cpu_s * 1e6 / records,
        "records": records,
        **table.figures(first.time_of_day, records),
    }
