"""Every workload. One is a function from a Bench to a Result; list it here to add it."""

from collections.abc import Callable
from dataclasses import dataclass

from . import inputs, lake, operators
from .bench import NEXMARK_JOBS, Bench
from .ceiling import ceiling
from .cluster import failover, rolling_restart
from .cold_reads import cold_reads
from .count_cold import count_cold
from .growth import GROWTH
from .idle import idle
from .latency import latency
from .lookups import lookups
from .nexmark import Nexmark
from .report import Result
from .restore import restore_log, restore_snapshot, restore_updates
from .soak import soak
from .standby import standby_cost
from .sweeps import sweep_cost
from .throughput import Throughput

ALONE = ("leat",)
THIRD = 1 / 3

# The programs that workloads need, as CMake targets.
COUNTS = {"bench-count", "bench-fill", "bench-finals"}
PROFILES = {"customer360", "bench-finals"}
WINDOWS = {"bench-operators", "bench-events", "bench-finals"}
JOINS = {"bench-operators", "bench-events", "bench-digest"}
NEXMARK = {"nexmark", "bench-answers", "bench-digest", "bench-finals"}
LAKE = {"bench-lake", "bench-orders", "bench-audit"}


@dataclass(frozen=True)
class Workload:
    run: Callable[[Bench], Result]
    programs: set[str]
    sides: tuple[str, ...] = ("leat", "peer")


# A Throughput's numbers are its targets: records per CPU-second, memory, and records per second.
_THROUGHPUT = {
    "profiles": Workload(Throughput("profiles", "profiles", inputs.sales, 4.5, 0.25, 4), PROFILES),
    "count-wide": Workload(Throughput("count", "counts", inputs.wide, 8, THIRD, 6), COUNTS),
    "rekey": Workload(Throughput("rekey", "counts", inputs.wide, 10, THIRD, 6), COUNTS),
    "windows": Workload(
        Throughput("windows", "counts", operators.window_events, 8, THIRD), WINDOWS
    ),
    "sessions": Workload(
        Throughput("sessions", "counts", operators.session_events, 8, THIRD), WINDOWS
    ),
    "join-stream": Workload(
        Throughput("join-stream", "joined", operators.two_streams, 8, THIRD), JOINS
    ),
    "join-table": Workload(
        Throughput("join-table", "joined", operators.stream_and_table, 4.5, THIRD), JOINS
    ),
}
_LAKE = {
    "lake-append": Workload(lake.lake_append, LAKE),
    "lake-upsert": Workload(lake.lake_upsert, LAKE),
    "lake-growth": Workload(lake.lake_growth, LAKE, ALONE),
}

# In the order of running: the headlines first, and the longest last.
WORKLOADS = {
    **_THROUGHPUT,
    "latency": Workload(latency, {"bench-count", "bench-latency"}),
    "idle": Workload(idle, COUNTS, ALONE),
    **{name: Workload(growth, COUNTS, ALONE) for name, growth in GROWTH.items()},
    **{
        job: Workload(Nexmark(job.removeprefix("nexmark-")), NEXMARK, ("leat", "peer", "flink"))
        for job in NEXMARK_JOBS
    },
    **_LAKE,
    "ceiling": Workload(ceiling, {"bench-ceiling", "bench-fill"}, ALONE),
    "open-windows": Workload(operators.open_windows, WINDOWS, ALONE),
    "sweep-cost": Workload(sweep_cost, COUNTS, ALONE),
    "standby-cost": Workload(standby_cost, COUNTS | PROFILES, ALONE),
    "restore-log": Workload(restore_log, COUNTS),
    "restore-snapshot": Workload(restore_snapshot, COUNTS),
    "restore-updates": Workload(restore_updates, COUNTS, ALONE),
    "cold-reads": Workload(cold_reads, COUNTS, ALONE),
    "failover": Workload(failover, COUNTS),
    "rolling-restart": Workload(rolling_restart, COUNTS),
    "lookups": Workload(lookups, COUNTS | {"bench-lookups"}),
    "count-cold": Workload(count_cold, COUNTS),
    "soak": Workload(soak, {"bench-operators", "bench-finals"}, ALONE),
}

GROUPS = {
    "all": [name for name in WORKLOADS if name != "soak"],
    "throughput": list(_THROUGHPUT),
    "growth": list(GROWTH),
    "nexmark": NEXMARK_JOBS,
    "lake": list(_LAKE),
}
