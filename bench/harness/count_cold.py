"""Counting Zipf keys on a state five times the memory.

Each side builds that state once, with a count of 1 for every key. Every run then adds the same
records, so after a side's nth run each count has grown by n times what the very first run added.
"""

import time
from collections import Counter
from contextlib import ExitStack
from dataclasses import replace

from . import changelog, inputs, rounds, shares, span, tables, throughput
from .bench import Application, Bench, Job
from .common import Mismatch, say, wait_until
from .inputs import Input
from .node import Node, cpu_seconds
from .report import Figures, Result, at_least
from .restore_runs import TIMEOUT_S, await_peer

KEYS = 50_000_000
RECORDS = 5_000_000
PER_CPU_SECOND = 3
SETTLING_STEP_S, LONGEST_SETTLING_S = 3, 180


def count_cold(bench: Bench) -> Result:
    keys, records = bench.options.scaled(KEYS), bench.options.scaled(RECORDS)
    result = Result(f"{records:,} records with Zipf keys, over {keys:,} keys")
    runs: Counter[str] = Counter()
    summaries: list[tables.Summary] = []
    with ExitStack() as stack:
        applications = {}
        for side in bench.sides:
            job = Job("count", f"zipf-of-{side}", f"counts-of-{side}")
            applications[side] = stack.enter_context(bench.application(side, job))
            _begin_loading(applications[side], keys)
        for application in applications.values():
            _finish_loading(application, keys)

        def checked_run(variant: Bench, side: str) -> Figures:
            runs[side] += 1
            figures, table = _run(replace(applications[side], bench=variant), records, keys)
            summaries.append(table)
            if table.counted != (expected := table.keys + runs[side] * records):
                raise Mismatch(f"{side}'s counts add up to {table.counted:,}, not {expected:,}")
            if not _has_grown(table, summaries[0], runs[side]):
                raise Mismatch(f"{side}'s table does not follow from {bench.sides[0]}'s first")
            return figures

        rounds.beside_peers(bench, result, bench.sides, checked_run)
    if len(bench.sides) == 2:
        result.targets = [at_least(*result.ratios("records_per_cpu_s"), PER_CPU_SECOND)]
    return result


def _has_grown(table: tables.Summary, first: tables.Summary, times: int) -> bool:
    """A digest is linear in the counts."""
    digest = (first.key_digest + times * (first.digest - first.key_digest)) % 2**64
    return (table.key_digest, table.digest) == (first.key_digest, digest)


def _begin_loading(application: Application, keys: int) -> None:
    """Loading is not timed, so the sides do it at once."""
    bench, job = application.bench, application.job
    say(f"Giving {application.side} {keys:,} keys")
    bench.broker.create(job.input)
    if application.side == "leat":
        application.start_node()
        inputs.fill_keys(bench, job.input, "in-turn", keys, keys)
    else:
        topic = f"{application.id}-counts-changelog"
        bench.broker.create(topic, "compact")
        inputs.fill_keys(bench, topic, "ones", keys, keys)
        application.start_node("restores=true")


def _finish_loading(application: Application, keys: int) -> None:
    (node,) = application.nodes
    if application.side == "leat":
        application.await_input(every_s=0.5)
        changelog.await_rest(application, node)
    else:
        await_peer(node, keys)
        _await_compactions(node)
    node.terminate()
    say(f"  {application.side} has them")


def _await_compactions(peer: Node) -> None:
    """Or its first run would pay for those of the restore. One takes most of a core."""
    for _ in range(LONGEST_SETTLING_S // SETTLING_STEP_S):
        before_s = cpu_seconds(peer.pid)
        time.sleep(SETTLING_STEP_S)
        if cpu_seconds(peer.pid) - before_s < SETTLING_STEP_S / 3:
            return
    say(f"  The peer is still busy, {LONGEST_SETTLING_S} s after its restore")


def _run(application: Application, records: int, keys: int) -> tuple[Figures, tables.Summary]:
    """The table has only the keys that this run touches."""
    bench, job, (node,) = application.bench, application.job, application.nodes
    bench.broker.delete([job.output])
    bench.broker.create(job.output)
    inputs.fill_keys(bench, job.input, "zipf", records, keys)
    node.start(*bench.options.set if application.side == "leat" else [])
    try:
        if application.side == "peer":
            # One that did not close in time restores again, which would look like a stall.
            wait_until("the peer to run", lambda: bool(node.logged(" state RUNNING")), TIMEOUT_S)
        with shares.profiler(application, node) as start_perf:
            measured = span.measure(application, Input(job.input, "", records, records), start_perf)
        within = measured.last.records - measured.first.records
        figures = throughput.figures_of(application.side, measured, within, node.peak_rss_mb())
        bench.broker.await_markers(job.output)
    finally:
        node.terminate()
    return figures, tables.summarize(bench, job)
