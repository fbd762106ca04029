"""A workload's figures, and how they are shown."""

import statistics
from dataclasses import asdict, dataclass, field

Figures = dict[str, float]

# The heading, divisor and decimals of each figure in the table. Others are only in the JSON.
COLUMNS = {
    "records_per_s": ("k records/s", 1000, 1),
    "records_per_cpu_s": ("k records/CPU-s", 1000, 1),
    "commit_interval_ms": ("commit interval, ms", 1, 0),
    "p50_ms": ("p50, ms", 1, 2),
    "p99_ms": ("p99, ms", 1, 2),
    "peak_rss_mb": ("peak RSS, MB", 1, 0),
    "seconds": ("seconds", 1, 2),
    "commit_seconds": ("to a commit", 1, 2),
    "whole_seconds": ("with the join", 1, 2),
    "worst_seconds": ("worst", 1, 2),
    "cpu_s": ("CPU-s", 1, 2),
    "standby_cpu_s": ("standby CPU-s", 1, 2),
    "share": ("standby's share", 1, 2),
    "broker_cpu_s": ("broker CPU-s", 1, 2),
    "broker_us_per_record": ("broker µs/record", 1, 2),
    "records_per_commit": ("k records/commit", 1000, 0),
    "compactions": ("compactions", 1, 1),
    "bytes_per_row": ("bytes/row", 1, 1),
    "log_mb": ("changelog, MB", 1, 1),
    "tasks_from_disk": ("tasks from disk", 1, 0),
    "sweeps_per_task": ("sweeps a task", 1, 1),
    "archived_touched": ("archived keys touched", 1, 0),
    "archive_reads": ("archive reads", 1, 0),
    "core_percent": ("% of a core", 1, 2),
    "rss_mb": ("RSS, MB", 1, 1),
    "descriptors": ("descriptors", 1, 0),
    "threads": ("threads", 1, 0),
    "state_mb": ("state, MB", 1, 1),
    "archive_mb": ("archive, MB", 1, 1),
}

# The parts that a profile is divided into, with their headings.
SHARES = {
    "leat": "leat",
    "wire": "leat's Fetch and Produce",
    "librdkafka": "librdkafka",
    "rocksdb": "RocksDB",
    "compression": "Compression",
    "kernel": "Kernel",
}


@dataclass(frozen=True)
class Target:
    name: str
    value: float
    lowest: float
    highest: float
    bound: str
    met: bool


def at_least(name: str, samples: list[float], bound: float) -> Target:
    value = statistics.median(samples)
    return Target(name, value, min(samples), max(samples), f"at least {bound:g}", value >= bound)


def at_most(name: str, samples: list[float], bound: float, *, always: bool = False) -> Target:
    """Judges the median, or with `always` the worst."""
    value = max(samples) if always else statistics.median(samples)
    return Target(name, value, min(samples), max(samples), f"at most {bound:.3g}", value <= bound)


@dataclass
class Result:
    """`runs` has each run's figures under its row of the table, which is usually a side."""

    input: str
    runs: dict[str, list[Figures]] = field(default_factory=dict)
    targets: list[Target] = field(default_factory=list)
    mismatch: str | None = None
    # Pairs of rows whose rates and memory are shown as ratios, with no target.
    compared: list[tuple[str, str]] = field(default_factory=list)
    # By row, what shares.py finds in a profile.
    shares: dict[str, Figures] = field(default_factory=dict)
    # Samples over time, each with its `minute`.
    series: list[Figures] = field(default_factory=list)
    # Rows that the others can do without, since no target needs them and each is checked alone.
    optional: list[str] = field(default_factory=list)
    # Those of them that failed, and why.
    dropped: dict[str, str] = field(default_factory=dict)

    def add(self, row: str, figures: Figures) -> None:
        self.runs.setdefault(row, []).append(figures)

    def samples(self, row: str, figure: str) -> list[float]:
        return [figures[figure] for figures in self.runs[row]]

    def ratios(
        self, figure: str, over: str = "leat", under: str = "peer"
    ) -> tuple[str, list[float]]:
        """Round by round, since the machine's speed drifts less within a round than between."""
        pairs = zip(self.samples(over, figure), self.samples(under, figure), strict=True)
        return f"{figure}, {over} / {under}", [above / below for above, below in pairs]

    def medians(self) -> dict[str, Figures]:
        medians = {
            row: {figure: statistics.median(self.samples(row, figure)) for figure in runs[0]}
            for row, runs in self.runs.items()
        }
        for row, figures in medians.items():
            if "worst_seconds" in figures:
                figures["worst_seconds"] = max(self.samples(row, "worst_seconds"))
        return medians

    def to_json(self) -> dict[str, object]:
        if self.mismatch:
            return {"agree": False, "input": self.input, "mismatch": self.mismatch}
        targets = [asdict(target) for target in self.targets]
        details = {"input": self.input, "targets": targets, "runs": self.runs}
        extras = {
            "ratios": self._compared(),
            "shares": self.shares,
            "series": self.series,
            "dropped": self.dropped,
        }
        present = {name: extra for name, extra in extras.items() if extra}
        return {"agree": True, **self.medians(), **details, **present}

    def _compared(self) -> dict[str, Figures]:
        ratios = dict(
            self.ratios(figure, over, under)
            for over, under in self.compared
            if under not in self.dropped
            for figure in ("records_per_cpu_s", "records_per_s", "peak_rss_mb")
        )
        return {
            name: {"value": statistics.median(each), "lowest": min(each), "highest": max(each)}
            for name, each in ratios.items()
        }

    def to_text(self, workload: str) -> str:
        lines = [f"{workload}: {self.input}"]
        if self.mismatch:
            return f"{lines[0]}\n  RESULTS DIFFER, so there are no figures: {self.mismatch}\n"
        lines += _table(self.medians())
        lines += [f"  {row} FAILED: {why}" for row, why in self.dropped.items()]
        lines += [
            f"  {target.name}: {target.value:.2f} ({target.lowest:.2f} to {target.highest:.2f}); "
            f"target {target.bound}: {'met' if target.met else 'MISSED'}"
            for target in self.targets
        ]
        lines += [
            f"  {name}: {ratio['value']:.2f} ({ratio['lowest']:.2f} to {ratio['highest']:.2f})"
            for name, ratio in self._compared().items()
        ]
        for row, shares in self.shares.items():
            parts = ", ".join(f"{part} {shares[part]:.0%}" for part in SHARES)
            lines.append(f"  CPU of {row}, by {shares['samples']:,.0f} samples: {parts}")
        return "\n".join(lines) + "\n"


def describe(figures: Figures) -> str:
    shown = [name for name in COLUMNS if name in figures]
    return "; ".join(f"{COLUMNS[name][0]} {cell(figures, name)}" for name in shown)


def cell(figures: Figures, name: str) -> str:
    _, divisor, decimals = COLUMNS[name]
    return f"{figures[name] / divisor:,.{decimals}f}" if name in figures else ""


def _table(rows: dict[str, Figures]) -> list[str]:
    shown = [name for name in COLUMNS if any(name in figures for figures in rows.values())]
    cells = [["", *(COLUMNS[name][0] for name in shown)]]
    cells += [[row, *(cell(figures, name) for name in shown)] for row, figures in rows.items()]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    return [
        "  " + "   ".join([line[0].ljust(widths[0]), *map(str.rjust, line[1:], widths[1:])])
        for line in cells
    ]
