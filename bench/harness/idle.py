"""The CPU of two nodes with no input, each of which has tasks and the other's standbys."""

import time

from . import changelog, inputs, tables, throughput
from .bench import Application, Bench, Job
from .common import PARTITIONS, BenchError, Mismatch, say, wait_until
from .node import cpu_seconds
from .report import Result, at_most, describe

KEYS = 1_000_000
SPAN_S = 20  # The slowest of a node's usual chores comes every 10 s.
TARGET_PERCENT = 1


def idle(bench: Bench) -> Result:
    keys = bench.options.scaled(KEYS)
    span_s = min(SPAN_S, max(SPAN_S / 4, bench.options.scaled(SPAN_S)))
    source = inputs.keyed(bench, "resting", "in-turn", keys, keys)
    job = Job("count", source.topic, "counts")
    result = Result(f"{keys:,} keys in {PARTITIONS} tasks, each with a standby")
    with bench.application("leat", job) as application:
        _start_pair(application)
        application.await_input()
        changelog.await_rest(application, application.nodes[0])
        nodes = sorted(application.nodes, key=lambda node: -node.metric("leat_leader"))
        rows = dict(zip(("leader", "other"), nodes, strict=True))
        for _ in range(bench.options.rounds):
            broker_s = cpu_seconds(bench.broker.pid)
            before_s = {row: cpu_seconds(node.pid) for row, node in rows.items()}
            time.sleep(span_s)
            for row, node in rows.items():
                figures = {
                    "core_percent": (cpu_seconds(node.pid) - before_s[row]) / span_s * 100,
                    "rss_mb": node.process_status("VmRSS") / 1024,
                    "threads": node.process_status("Threads"),
                    "broker_percent": (cpu_seconds(bench.broker.pid) - broker_s) / span_s * 100,
                }
                say(f"  {row}: {describe(figures)}")
                result.add(row, figures)
        if not _is_settled(application):
            raise BenchError("the tasks moved while the nodes were idle")
        if mistake := throughput.miscount("leat", tables.summarize(bench, job), source):
            raise Mismatch(mistake)
    result.targets = [
        at_most(f"core_percent, {row}", result.samples(row, "core_percent"), TARGET_PERCENT)
        for row in rows
    ]
    return result


def _start_pair(application: Application) -> None:
    """Returns once each of two nodes has half of the tasks, and standbys of the rest."""
    for rack in "ab":
        application.start_node(f"rack={rack}", "standby.replicas=1")
    wait_until("two nodes to share the tasks", lambda: _is_settled(application), every_s=0.25)


def _is_settled(application: Application) -> bool:
    return all(
        node.tasks("active") == node.tasks("standby") == PARTITIONS // 2 and node.caught_up()
        for node in application.nodes
    )
