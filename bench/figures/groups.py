"""Which figures go into which table and chart."""

from dataclasses import dataclass, field

CPU, RATE, RSS = "records_per_cpu_s", "records_per_s", "peak_rss_mb"
PEER = "Kafka Streams"
OTHER_TRANSPORT = "leat-librdkafka"


@dataclass(frozen=True)
class Group:
    title: str
    workloads: list[str]
    figures: list[str]
    charted: list[str]  # Each is a panel of the chart.
    # Pairs of rows that get a row of ratios, and the figures in that.
    pairs: list[tuple[str, str]] = field(default_factory=list)
    compared: list[str] = field(default_factory=list)
    ranged: list[str] = field(default_factory=list)  # Shown with their range.
    unit: str = "records"
    peer: str = PEER


_LEATS = [("leat", "peer"), (OTHER_TRANSPORT, "peer"), ("leat", "flink")]
_RATES = [RATE, CPU, RSS]

GROUPS = {
    "throughput": Group(
        "Throughput",
        [
            "profiles",
            "count-wide",
            "rekey",
            "count-cold",
            "windows",
            "sessions",
            "join-stream",
            "join-table",
        ],
        [*_RATES, "broker_cpu_s"],
        [CPU, RSS],
        _LEATS,
        _RATES,
    ),
    "ceiling": Group("librdkafka alone", ["ceiling"], [RATE, CPU, "broker_cpu_s"], [CPU]),
    "nexmark": Group(
        "Nexmark",
        [f"nexmark-q{number}" for number in (1, 2, 3, 5, 7, 8)],
        [*_RATES, "broker_cpu_s"],
        [CPU, RSS],
        _LEATS,
        _RATES,
    ),
    "latency": Group(
        "Latency",
        ["latency"],
        ["commit_interval_ms", "p50_ms", "p99_ms"],
        ["p50_ms", "p99_ms"],
        ranged=["p99_ms"],
    ),
    "growth": Group(
        "Growth",
        ["growth-keys", "growth-partitions", "growth-lanes", "growth-memory"],
        [*_RATES, "state_mb", "broker_cpu_s"],
        _RATES,
        [
            ("10x-keys", "keys"),
            ("80-partitions", "8-partitions"),
            ("512-partitions", "8-partitions"),
            ("2-lanes", "1-lane"),
            ("cap-256M", "cap-2G"),
            ("cap-32M", "cap-2G"),
        ],
        [RATE, CPU],
    ),
    "upkeep": Group(
        "Open windows, sweeps and cold reads",
        ["open-windows", "sweep-cost", "cold-reads", "lake-growth"],
        [RATE, CPU, "archived_touched", "archive_reads"],
        [RATE, CPU],
        [("grace", "few"), ("many", "few"), ("sweeping", "not-sweeping"), ("large", "small")],
        [RATE, CPU],
    ),
    "idle": Group("Idle nodes", ["idle"], ["core_percent", "rss_mb", "threads"], ["core_percent"]),
    # Its chart is of the samples over time.
    "soak": Group(
        "The soak",
        ["soak"],
        ["rss_mb", "descriptors", "threads", "state_mb", "log_mb", "archive_mb"],
        [],
    ),
    "lookups": Group(
        "Lookups",
        ["lookups"],
        [RATE, CPU, "p50_ms", "p99_ms"],
        [CPU, "p99_ms"],
        _LEATS,
        [CPU, "p99_ms"],
        unit="lookups",
    ),
    "gaps": Group(
        "Gaps in the output",
        ["failover", "rolling-restart"],
        ["seconds", "worst_seconds"],
        ["seconds", "worst_seconds"],
        ranged=["seconds"],
    ),
    "standby": Group(
        "A standby's CPU", ["standby-cost"], ["cpu_s", "standby_cpu_s", "share"], ["share"]
    ),
    "restores": Group(
        "Restores",
        ["restore-snapshot", "restore-log", "restore-updates"],
        ["seconds", "whole_seconds", RSS, "log_mb"],
        ["seconds", RSS],
        [("peer", "leat"), ("peer", "leat-from-peer"), ("often", "once")],
        ["seconds"],
    ),
    "lake": Group(
        "The lake",
        ["lake-append", "lake-upsert"],
        [*_RATES, "bytes_per_row", "broker_us_per_record"],
        [CPU, RSS],
        _LEATS,
        [CPU, RSS, "bytes_per_row"],
        unit="rows",
        peer="Spark",
    ),
}
