"""Every workload. One is a function from a Bench to a Result; list it here to add it."""

from collections.abc import Callable

from . import inputs, lake, operators
from .bench import NEXMARK_JOBS, Bench
from .ceiling import ceiling
from .cluster import failover, rolling_restart
from .cold_reads import cold_reads
from .count_cold import count_cold
from .lookups import lookups
from .nexmark import Nexmark
from .report import Result
from .restore import restore_log, restore_snapshot, restore_updates
from .standby import standby_cost
from .sweeps import sweep_cost
from .throughput import Throughput

WORKLOADS: dict[str, Callable[[Bench], Result]] = {
    "profiles": Throughput(
        "profiles", "profiles", inputs.sales, per_cpu_second=3, per_second=4, memory=0.25
    ),
    "count-wide": Throughput(
        "count", "counts", inputs.wide, per_cpu_second=5, per_second=6, memory=0.5
    ),
    "count-cold": count_cold,
    "rekey": Throughput("rekey", "counts", inputs.wide, per_cpu_second=5, per_second=6, memory=0.5),
    "windows": Throughput(
        "windows", "counts", operators.window_events, per_cpu_second=5, memory=0.5
    ),
    "open-windows": operators.open_windows,
    "sessions": Throughput(
        "sessions", "counts", operators.session_events, per_cpu_second=5, memory=0.5
    ),
    "join-stream": Throughput(
        "join-stream", "joined", operators.two_streams, per_cpu_second=5, memory=0.5
    ),
    "join-table": Throughput(
        "join-table", "joined", operators.stream_and_table, per_cpu_second=3, memory=0.5
    ),
    **{job: Nexmark(job.removeprefix("nexmark-")) for job in NEXMARK_JOBS},
    "ceiling": ceiling,
    "failover": failover,
    "rolling-restart": rolling_restart,
    "standby-cost": standby_cost,
    "lookups": lookups,
    "restore-log": restore_log,
    "restore-snapshot": restore_snapshot,
    "restore-updates": restore_updates,
    "sweep-cost": sweep_cost,
    "cold-reads": cold_reads,
    "lake-append": lake.lake_append,
    "lake-upsert": lake.lake_upsert,
    "lake-growth": lake.lake_growth,
}

WITHOUT_PEER = {
    "open-windows",
    "ceiling",
    "standby-cost",
    "restore-updates",
    "sweep-cost",
    "cold-reads",
    "lake-growth",
}
