"""Random key lookups on three nodes, while they process."""

import json
from collections import Counter
from typing import Any

from . import cluster
from .bench import Application, Bench
from .common import BenchError, free_port, run_program, say
from .inputs import key_name
from .node import Node, cpu_seconds, fetch
from .report import Figures, Result, at_least, at_most, describe
from .traffic import RECORDS_PER_S

PACED_PER_S = 2000
# Three JVMs that share the cores with their callers take this long to compile.
WARM_UP_S = {"leat": 20, "peer": 150, "peer-routed": 5}
SPAN_S = 10
CHECKED_KEYS = 500

# A row of the table, and whether its callers go straight to a key's owner.
ROWS = {"leat": {"leat": True}, "peer": {"peer": False, "peer-routed": True}}


def lookups(bench: Bench) -> Result:
    keys = bench.options.scaled(cluster.STATE_KEYS)
    result = Result(f"{keys:,} keys, updated {RECORDS_PER_S:,} times a second")
    for number in range(1, bench.options.rounds + 1):
        for side in bench.sides:
            say(f"Round {number} of {bench.options.rounds}: {side}")
            with bench.application(side, cluster.JOB) as application:
                result.mismatch = _run(application, keys, result)
            if result.mismatch:
                return result
    if len(bench.sides) == 2:
        result.targets = [
            at_least(*result.ratios("records_per_cpu_s"), 3),
            at_most(*result.ratios("p99_ms"), 1 / 3),
        ]
    return result


def _run(application: Application, keys: int, result: Result) -> str | None:
    """Adds the side's rows, and returns what is wrong with its answers."""
    own_ports = application.side == "peer"
    settings = [[f"lookups.listen=127.0.0.1:{free_port()}"] * own_ports for _ in cluster.RACKS]
    with cluster.steady(application, keys, settings) as running:
        owners = _owners(application.nodes[0])
        for row, routed in ROWS[application.side].items():
            figures = _measure(application, keys, owners, routed, WARM_UP_S[row])
            say(f"  {row}: {describe(figures)}")
            result.add(row, figures)
    wrong = _wrong_answer(owners, keys, running.traffic.sent)
    application.kill()
    return wrong or cluster.miscount(application, keys, running.traffic.sent)


def _owners(node: Node) -> list[str]:
    """Each partition's active copy, as host:port."""
    routes = json.loads(node.get("/v1/routes") or "{}")
    partitions = routes["stores"]["counts"]["partitions"]
    return [partition["active"].removeprefix("http://") for partition in partitions]


def _measure(
    application: Application, keys: int, owners: list[str], routed: bool, warm_up_s: int
) -> Figures:
    bench = application.bench
    ports = [owner.partition(":")[2] for owner in (owners if routed else sorted(set(owners)))]

    def load(seconds: int, rate: int) -> Any:
        arguments = ["routed" if routed else "any", keys, bench.options.scaled(seconds), rate]
        return json.loads(
            run_program(bench.programs / "bench-lookups", *map(str, arguments), *ports)
        )

    def spent_s() -> float:
        return sum(cpu_seconds(node.pid) for node in application.nodes)

    load(warm_up_s, 0)
    before_s = spent_s()
    flat_out = load(SPAN_S, 0)
    cpu_s = spent_s() - before_s
    paced = load(SPAN_S, PACED_PER_S)
    if _owners(application.nodes[0]) != owners:
        raise BenchError(f"{application.side}'s tasks moved while it was measured")
    return {
        "records_per_s": flat_out["lookups"] / flat_out["seconds"],
        "records_per_cpu_s": flat_out["lookups"] / cpu_s,
        "p50_ms": paced["p50_ms"],
        "p99_ms": paced["p99_ms"],
        "peak_rss_mb": max(node.peak_rss_mb() for node in application.nodes),
    }


def _wrong_answer(owners: list[str], keys: int, sent: Counter[bytes]) -> str | None:
    """Asks every node. One of leat's may redirect, but some node must know."""
    updated = [key for key, _ in sent.most_common(CHECKED_KEYS)]
    for key in [*updated, *map(key_name, range(min(keys, CHECKED_KEYS)))]:
        path = f"/v1/stores/counts/keys/{key.decode()}?role=active"
        counts = {int(body) for owner in set(owners) if (body := fetch(owner, path))}
        if counts != {1 + sent[key]}:
            return f"lookups of {key!r} gave {counts}, not {1 + sent[key]}"
    return None
