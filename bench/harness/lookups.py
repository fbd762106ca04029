"""Random key lookups on three nodes, while they process.

Three JVMs on few cores take minutes to warm up, so each side has all its rounds on one cluster.
"""

import json
from collections import Counter
from dataclasses import dataclass
from typing import Any

from . import cluster
from .bench import Application, Bench
from .common import BenchError, free_port, run_program, say, wait_until
from .inputs import key_name
from .node import Node, compiling_seconds, cpu_seconds, fetch
from .report import Figures, Result, at_least, at_most, describe
from .traffic import RECORDS_PER_S

PACED_PER_S = 2000
SPAN_S = 10
WARM_COMPILING_S = 1.0  # In a span, by all the JVMs together.
LONGEST_WARM_UP_S = 900
CHECKED_KEYS = 500

# A row of the table, and whether its callers go straight to a key's owner.
ROWS = {"leat": {"leat": True}, "peer": {"peer": False, "peer-routed": True}}


def lookups(bench: Bench) -> Result:
    keys = bench.options.scaled(cluster.STATE_KEYS)
    result = Result(f"{keys:,} keys, updated {RECORDS_PER_S:,} times a second")
    for side in bench.sides:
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
        rows = {
            row: _Load(application, keys, owners, routed)
            for row, routed in ROWS[application.side].items()
        }
        say(f"Warming up: {application.side}")
        rows[application.side].warm_up()
        for number in range(1, application.bench.options.rounds + 1):
            for row, load in rows.items():
                result.add(row, figures := load.measure())
                say(f"Round {number}: {row}: {describe(figures)}")
        if _owners(application.nodes[0]) != owners:
            raise BenchError(f"{application.side}'s tasks moved while it was measured")
    wrong = _wrong_answer(owners, keys, running.traffic.sent)
    application.kill()
    return wrong or cluster.miscount(application, keys, running.traffic.sent)


def _owners(node: Node) -> list[str]:
    """Each partition's active copy, as host:port."""
    routes = json.loads(node.get("/v1/routes") or "{}")
    partitions = routes["stores"]["counts"]["partitions"]
    return [partition["active"].removeprefix("http://") for partition in partitions]


@dataclass(frozen=True)
class _Load:
    application: Application
    keys: int
    owners: list[str]
    routed: bool

    def _run(self, seconds: int, rate: int) -> Any:
        nodes = self.owners if self.routed else sorted(set(self.owners))
        arguments = ["routed" if self.routed else "any", str(self.keys), str(seconds), str(rate)]
        program = self.application.bench.programs["bench-lookups"]
        return json.loads(run_program(program, *arguments, *(it.partition(":")[2] for it in nodes)))

    def warm_up(self) -> None:
        """Until the JVMs, the broker's included, have little left to compile. Mostly at the fixed
        rate, which leaves the compilers some CPU."""
        bench = self.application.bench
        pids = [bench.broker.pid, *(node.pid for node in self.application.nodes)]

        def is_warm() -> bool:
            before_s = sum(map(compiling_seconds, pids))
            self._run(2, 0)
            self._run(SPAN_S - 2, PACED_PER_S)
            spent_s = sum(map(compiling_seconds, pids)) - before_s
            say(f"  compilers took {spent_s:.1f} CPU-s")
            return spent_s < WARM_COMPILING_S or bench.options.quick

        wait_until("the JVMs to warm up", is_warm, LONGEST_WARM_UP_S)

    def measure(self) -> Figures:
        nodes = self.application.nodes
        before_s = sum(cpu_seconds(node.pid) for node in nodes)
        flat_out = self._run(SPAN_S, 0)
        cpu_s = sum(cpu_seconds(node.pid) for node in nodes) - before_s
        paced = self._run(SPAN_S, PACED_PER_S)
        return {
            "records_per_s": flat_out["lookups"] / flat_out["seconds"],
            "records_per_cpu_s": flat_out["lookups"] / cpu_s,
            "p50_ms": paced["p50_ms"],
            "p99_ms": paced["p99_ms"],
            "peak_rss_mb": max(node.peak_rss_mb() for node in nodes),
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
