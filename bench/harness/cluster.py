"""Workloads that disturb three nodes under a steady input, and time the gaps in the output."""

import time
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass

from . import inputs, rounds, tables
from .bench import Application, Bench, Job
from .common import PARTITIONS, Mismatch, say, wait_until
from .node import Node
from .report import Result, at_most
from .traffic import RECORDS_PER_S, Traffic

JOB = Job("count", "steady", "counts")
RACKS = "abc"
SESSION_TIMEOUT_S = 6
STATE_KEYS = 500_000
LARGE_STATE_KEYS = 5_000_000
KILLS_PER_RUN = 2
FAILOVER_TARGET_S = SESSION_TIMEOUT_S + 1
RESTART_TARGET_S = 0.5

# A cluster that looks settled may be between two steps of a move, so it must stay so this long.
CALM_S = 1.0


@dataclass(frozen=True)
class Cluster:
    application: Application
    traffic: Traffic

    def await_output(self) -> None:
        """Waits for output, on every partition, that cannot have been on its way before now."""
        from_s = time.monotonic() + CALM_S
        wait_until("output on every partition", lambda: self.traffic.flowed_since(from_s))

    def await_calm(self) -> None:
        """Waits until all nodes are caught up, no task moves, and the output flows."""
        nodes = self.application.nodes
        since_s, placement = time.monotonic(), [0] * len(nodes)

        def calm() -> bool:
            nonlocal since_s, placement
            time.sleep(0.15)  # Answering costs the nodes, whose pauses are being timed.
            before, placement = placement, [node.tasks("active") for node in nodes]
            ready = sum(placement) == PARTITIONS and all(node.caught_up() for node in nodes)
            if not ready or placement != before:
                since_s = time.monotonic()
            return self.traffic.flowed_since(since_s + CALM_S)

        wait_until("the cluster to settle", calm, timeout_s=300)

    def gap_since(self, from_s: float) -> float:
        to_s = time.monotonic()
        wait_until("output on every partition", lambda: self.traffic.flowed_since(to_s))
        gap_s = self.traffic.longest_gap(from_s, to_s)
        say(f"  longest gap {gap_s:.2f} s")
        return gap_s


def failover(bench: Bench) -> Result:
    keys, large = bench.options.scaled(STATE_KEYS), bench.options.scaled(LARGE_STATE_KEYS)
    cases = {side: (side, keys) for side in bench.sides}
    description = f"{RECORDS_PER_S:,} records/s over {keys:,} keys"
    if "leat" in bench.sides:
        cases["leat-large"] = ("leat", large)
        description += f" (leat-large: {large:,})"
    kills = 1 if bench.options.quick else KILLS_PER_RUN
    result = _measure(bench, description, cases, lambda cluster: _kill(cluster, kills))
    result.targets = [
        at_most(f"{row}, median gap in seconds", result.samples(row, "seconds"), FAILOVER_TARGET_S)
        for row in result.runs
        if row != "peer"
    ]
    return result


def rolling_restart(bench: Bench) -> Result:
    keys = bench.options.scaled(STATE_KEYS)
    cases = {side: (side, keys) for side in bench.sides}
    result = _measure(bench, f"{RECORDS_PER_S:,} records/s over {keys:,} keys", cases, _restart)
    if "leat" in result.runs:
        gaps = result.samples("leat", "seconds")
        result.targets = [
            at_most("leat, worst gap in seconds", gaps, RESTART_TARGET_S, always=True)
        ]
    return result


def _kill(cluster: Cluster, kills: int) -> list[float]:
    gaps = []
    victim: Node | None = None
    for _ in range(kills):
        if victim:
            victim.start()
            cluster.await_calm()
        # Nodes take turns, so that leaders die too; one without tasks would prove nothing.
        nodes = cluster.application.nodes
        turn = nodes.index(victim) + 1 if victim else 0
        victim = next(node for node in nodes[turn:] + nodes[:turn] if node.tasks("active"))
        from_s = time.monotonic()
        victim.kill()
        cluster.await_output()
        cluster.await_output()  # Taking over may pause the survivors' own tasks afterwards.
        gaps.append(cluster.gap_since(from_s))
    return gaps


def _restart(cluster: Cluster) -> list[float]:
    from_s = time.monotonic()
    for node in cluster.application.nodes:
        node.terminate()
        node.start()
        cluster.await_calm()
    return [cluster.gap_since(from_s)]


Disturbance = Callable[[Cluster], list[float]]


def _measure(
    bench: Bench, description: str, cases: dict[str, tuple[str, int]], disturb: Disturbance
) -> Result:
    """`cases` has the side and the number of keys of each row of the table."""
    result = Result(description, optional=bench.sides[1:])
    for row in rounds.turns(bench, result, cases):
        side, keys = cases[row]
        with rounds.attempt(result, row):
            with bench.application(side, JOB) as application:
                with steady(application, keys, [[] for _ in RACKS]) as cluster:
                    gaps = disturb(cluster)
                application.kill()
                if mistake := miscount(application, keys, cluster.traffic.sent):
                    raise Mismatch(mistake)
            for gap_s in gaps:
                result.add(row, {"seconds": gap_s, "worst_seconds": gap_s})
    return result


@contextmanager
def steady(application: Application, keys: int, settings: list[list[str]]) -> Iterator[Cluster]:
    """A node in each rack, with its own `settings`. Afterwards all of the traffic is committed."""
    broker = application.bench.broker
    broker.create(JOB.input)
    session = f"session.timeout.ms={SESSION_TIMEOUT_S * 1000}"
    nodes = [
        application.start_node(f"rack={rack}", "standby.replicas=1", session, *own)
        for rack, own in zip(RACKS, settings, strict=True)
    ]
    # Without state, tasks spread at once. With it, Kafka Streams moves them once a minute.
    wait_until("every node to have tasks", lambda: all(node.tasks("active") for node in nodes))
    inputs.fill_keys(application.bench, JOB.input, "in-turn", keys, keys)
    application.await_input()
    with closing(Traffic(broker, JOB, keys)) as traffic:
        cluster = Cluster(application, traffic)
        cluster.await_calm()
        yield cluster
    application.await_input()
    broker.await_markers(JOB.output)


def miscount(application: Application, keys: int, sent: Counter[bytes]) -> str | None:
    """Every key was filled in once, and then sent as often as `sent` says."""
    found = 0
    for key, value in tables.rows(application.bench, JOB.output):
        found += 1
        count, expected = int.from_bytes(value), 1 + sent.get(key, 0)
        if count != expected:
            return f"{application.side} counted {key!r} {count} times, not {expected}"
    return None if found == keys else f"{application.side} has {found:,} keys, not {keys:,}"
