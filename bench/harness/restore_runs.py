"""One timed restore of each kind. Times are the wall clock's, since the nodes' logs give some."""

import itertools
import re
import time
from datetime import datetime

from . import changelog
from .bench import Application, Bench, Job
from .common import PARTITIONS, BenchError, Mismatch, wait_until
from .node import Node, cpu_seconds, fetch
from .probes import Counts, Probe
from .report import Figures

PEER_ID = "peer-restore"
PEER_CHANGELOG = f"{PEER_ID}-counts-changelog"
TIMEOUT_S = 1800
FINE_S = 0.005
LOG_INTERVAL_S = 0.02


def await_active(node: Node) -> list[float]:
    """When each of leat's tasks became active."""
    active = r"^(\S+) info +task (\S+) is active"
    wait_until(
        "every task to be active",
        lambda: len({line[2] for line in node.logged(active)}) == PARTITIONS,
        TIMEOUT_S,
        LOG_INTERVAL_S,
    )
    return list(map(_time_of, node.logged(active)))


def await_peer(node: Node, keys: int) -> float:
    """When Kafka Streams had restored that many keys, and was running."""
    ended, running = r"^(\S+) restored (\d+) ", r"^(\S+) state RUNNING"
    wait_until(
        "the peer to restore",
        lambda: len(node.logged(ended)) >= PARTITIONS and bool(node.logged(running)),
        TIMEOUT_S,
        LOG_INTERVAL_S,
    )
    if (restored := sum(int(line[2]) for line in node.logged(ended))) < keys:
        raise Mismatch(f"peer restored {restored:,} records of {keys:,}")
    return max(map(_time_of, [*node.logged(ended), node.logged(running)[0]]))


def from_nothing(application: Application, node: Node, counts: Counts, source: str) -> Figures:
    """Wipes and starts `node`. No node may be running, and this one is afterwards."""
    application.wipe(node)
    log_mb = changelog.megabytes(application.bench.broker, changelog.topic_of(application))
    probe = Probe(application, counts)
    node.start()
    began_s, figures = _restore(node, source)
    application.await_input(every_s=FINE_S)
    figures["commit_seconds"] = time.time() - began_s
    probe.check()
    return figures | {"log_mb": log_mb}


def from_peer(application: Application, holder: Node, node: Node, counts: Counts) -> Figures:
    """Wipes and starts `node`, which takes every task over from `holder`."""
    if fetch(holder.address, "/v1/drain", "PUT") is None:
        raise holder.failure("refused to drain")
    application.wipe(node)
    node.start()
    _, figures = _restore(node, "peer")
    Probe(application, counts).check()
    return figures


def after_kill(node: Node) -> Figures:
    """Copies on the disk catch up while the node joins the group. So this counts from the start of
    the process, less the time in which all have caught up and no task is granted."""
    node.kill()
    began_s = time.time()
    node.start()
    samples: list[tuple[float, int]] = []  # When so many copies were all waiting; -1 if not all.

    def is_active() -> bool:
        copies = node.copies()
        busy = any(copy["role"] == "restoring" or copy["granted"] for copy in copies)
        samples.append((time.time(), -1 if busy else len(copies)))
        return sum(copy["role"] == "active" for copy in copies) == PARTITIONS

    wait_until("the node to answer", lambda: node.get("/healthz") is not None, every_s=FINE_S)
    wait_until("every task to be active", is_active, every_s=LOG_INTERVAL_S)
    whole_s = max(await_active(node)) - began_s
    # A copy that was killed before its first flush has nothing on the disk.
    from_disk = sum(copy["restored_from"] == "disk" for copy in node.copies())
    waited_s = sum(
        to_s - from_s
        for (from_s, before), (to_s, after) in itertools.pairwise(samples)
        if min(before, after) >= from_disk
    )
    return {"seconds": whole_s - waited_s, "whole_seconds": whole_s, "tasks_from_disk": from_disk}


def of_peer(bench: Bench, counts: Counts) -> Figures:
    """Kafka Streams restores `counts`, which is its changelog."""
    job = Job("count", "peer-probes", "peer-counts")
    with bench.application("peer", job, PEER_ID) as application:
        bench.broker.create(job.input)
        log_mb = changelog.megabytes(bench.broker, counts.topic)
        probe = Probe(application, counts)
        node = application.start_node("restores=true")
        began = r"^(\S+) restoring "
        wait_until("the peer to begin", lambda: bool(node.logged(began)), every_s=LOG_INTERVAL_S)
        cpu_before_s = cpu_seconds(node.pid)
        ended_s = await_peer(node, counts.keys)
        cpu_s = cpu_seconds(node.pid) - cpu_before_s
        application.await_input(every_s=FINE_S)
        committed_s = time.time()
        began_s = min(map(_time_of, node.logged(began)))
        peak_rss_mb = node.peak_rss_mb()
        node.terminate()  # It leaves the group, which the next run would otherwise wait for.
        probe.check()
    return {
        "seconds": ended_s - began_s,
        "commit_seconds": committed_s - began_s,
        "cpu_s": cpu_s,
        "peak_rss_mb": peak_rss_mb,
        "log_mb": log_mb,
    }


def _restore(node: Node, source: str) -> tuple[float, Figures]:
    """An empty node restores nothing until it is in a plan, so the clock starts with the last
    request that finds it in none."""
    began_s, cpu_before_s = time.time(), 0.0

    def is_placed() -> bool:
        nonlocal began_s, cpu_before_s
        asked = time.time(), cpu_seconds(node.pid)
        if node.get("/readyz") is not None:
            return True
        began_s, cpu_before_s = asked
        return False

    wait_until("the node to be in a plan", is_placed, every_s=FINE_S)
    seconds = max(await_active(node)) - began_s
    cpu_s = cpu_seconds(node.pid) - cpu_before_s
    _check_source(node, source)
    return began_s, {"seconds": seconds, "cpu_s": cpu_s, "peak_rss_mb": node.peak_rss_mb()}


def _check_source(node: Node, source: str) -> None:
    sources = [copy["restored_from"] for copy in node.copies()]
    if sources != [source] * PARTITIONS:
        raise BenchError(f"the tasks were to restore from the {source}, but used {sources}")


def _time_of(line: re.Match[str]) -> float:
    return datetime.fromisoformat(line[1]).timestamp()
