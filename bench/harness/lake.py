"""From a topic to a Hudi table, beside Spark, and what a table ten times larger costs."""

from . import inputs, lake_runs, rounds, shares
from .bench import Bench
from .common import PARTITIONS
from .inputs import Input
from .lake_runs import Plan
from .report import Result, at_least, at_most

APPENDED_ROWS = 6_000_000
TABLE_ROWS = 500_000
CHANGES = 6_000_000
LARGE_TABLE_CHANGES = 12_000_000
# Spark's micro-batches.
APPEND_WARM_UP = [50_000, 50_000, 100_000, 400_000]
APPEND_BATCHES = [500_000] * 3
UPSERT_CYCLE = 2
UPSERT_WARM_UP = [50_000, 300_000]
UPSERT_BATCHES = [400_000] * UPSERT_CYCLE

PER_CPU_SECOND = 20
MEMORY = 0.2
FILE_SIZE = 1.1
FLAT_SHARE = 0.8


def lake_append(bench: Bench) -> Result:
    rows = _scaled(bench, APPENDED_ROWS)
    source = inputs.orders(bench, "late-orders", "late", rows, rows)
    plan = _plan(bench, source, None, APPEND_WARM_UP, APPEND_BATCHES)
    return _beside_spark(bench, plan, f"{rows:,} rows over 100 daily partitions")


def lake_upsert(bench: Bench) -> Result:
    plan = _upserts(bench, "order", TABLE_ROWS, CHANGES)
    return _beside_spark(bench, plan, plan.source.description)


def lake_growth(bench: Bench) -> Result:
    plans = {
        "small": _upserts(bench, "order", TABLE_ROWS, CHANGES),
        "large": _upserts(bench, "many-order", 10 * TABLE_ROWS, LARGE_TABLE_CHANGES),
    }
    result = Result("; ".join(plan.source.description for plan in plans.values()))
    rounds.alternate(bench, result, plans, lambda row: lake_runs.run(bench, "leat", plans[row]))
    result.targets = [at_least(*result.ratios("records_per_cpu_s", "large", "small"), FLAT_SHARE)]
    return result


def _scaled(bench: Bench, rows: int) -> int:
    """As many for each partition."""
    return PARTITIONS * bench.options.scaled(rows // PARTITIONS)


def _upserts(bench: Bench, name: str, full_keys: int, full_changes: int) -> Plan:
    keys, changes = _scaled(bench, full_keys), _scaled(bench, full_changes)
    load = inputs.orders(bench, f"{name}-load", "load", keys, keys)
    source = inputs.orders(bench, f"{name}-changes", "changes", changes, keys)
    return _plan(bench, source, load, UPSERT_WARM_UP, UPSERT_BATCHES)


def _plan(bench: Bench, source: Input, load: Input | None, *batches: list[int]) -> Plan:
    warm_up, measured = ([_scaled(bench, rows) for rows in sizes] for sizes in batches)
    return Plan(source, load, warm_up, measured, UPSERT_CYCLE)


def _beside_spark(bench: Bench, plan: Plan, description: str) -> Result:
    result = Result(description)
    rounds.alternate(bench, result, bench.sides, lambda side: lake_runs.run(bench, side, plan))
    if "leat" in bench.sides:
        shares.add(bench, result, "leat", lambda profiled: lake_runs.run(profiled, "leat", plan))
    if len(bench.sides) == 2:
        result.targets = [
            at_least(*result.ratios("records_per_cpu_s"), PER_CPU_SECOND),
            at_most(*result.ratios("peak_rss_mb"), MEMORY),
            at_most(*result.ratios("bytes_per_row"), FILE_SIZE),
        ]
    return result
