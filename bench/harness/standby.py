"""What a standby costs: one node has every task, and another every standby."""

from . import inputs, span, tables
from .bench import Bench, Job
from .common import PARTITIONS, BenchError, say, wait_until
from .inputs import Input
from .node import cpu_seconds
from .report import Figures, Result, at_most, describe
from .throughput import miscount

TARGET_SHARE = 0.25


def standby_cost(bench: Bench) -> Result:
    wide, sales = inputs.wide(bench), inputs.sales(bench)
    cases = {
        "count-wide": (Job("count", wide.topic, "counts"), wide),
        "profiles": (Job("profiles", sales.topic, "profiles"), sales),
    }
    result = Result(f"{wide.description}; {sales.description}")
    for name, (job, source) in cases.items():
        for number in range(1, bench.options.rounds + 1):
            say(f"Round {number} of {bench.options.rounds}: {name}")
            figures, table = _run(bench, job, source)
            result.mismatch = miscount("leat", table, source)
            if result.mismatch:
                return result
            say(f"  {describe(figures)}")
            result.add(name, figures)
        shares = result.samples(name, "share")
        result.targets.append(at_most(f"{name}, standby's CPU / active's", shares, TARGET_SHARE))
    return result


def _run(bench: Bench, job: Job, source: Input) -> tuple[Figures, tables.Summary]:
    with bench.application("leat", job) as application:
        active = application.start_node("standby.replicas=1", "rack=a", "capacity=1000")
        wait_until("the first node's tasks", lambda: active.tasks("active") > 0)
        standby = application.start_node("standby.replicas=1", "rack=b", "capacity=1")

        def check_roles() -> None:
            if active.tasks("active") != PARTITIONS or standby.tasks("active"):
                raise BenchError("the tasks are not all on the node with the larger capacity")

        first = span.measure(application, source, check_roles).first
        # The standby pays for all that it has yet to apply, whenever it joined.
        wait_until(
            "the standby to catch up",
            lambda: standby.tasks("standby") == PARTITIONS and standby.caught_up(),
        )
        cpu_s = cpu_seconds(active.pid) - first.node_cpu_s[0]
        standby_cpu_s = cpu_seconds(standby.pid) - first.node_cpu_s[1]
        check_roles()
        bench.broker.await_markers(job.output)
        application.kill()
        figures = {"cpu_s": cpu_s, "standby_cpu_s": standby_cpu_s, "share": standby_cpu_s / cpu_s}
        return figures, tables.summarize(bench, job)
