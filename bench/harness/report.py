"""A workload's figures, and how they are shown."""

import statistics
from dataclasses import asdict, dataclass, field

Figures = dict[str, float]

# The heading, divisor and decimals of each figure in the table. Others are only in the JSON.
_COLUMNS = {
    "records_per_s": ("k records/s", 1000, 1),
    "records_per_cpu_s": ("k records/CPU-s", 1000, 1),
    "p50_ms": ("p50, ms", 1, 2),
    "p99_ms": ("p99, ms", 1, 2),
    "peak_rss_mb": ("peak RSS, MB", 1, 0),
    "seconds": ("seconds", 1, 2),
    "commit_seconds": ("to a commit", 1, 2),
    "whole_seconds": ("with the join", 1, 2),
    "worst_seconds": ("worst", 1, 2),
    "cpu_s": ("CPU-s", 1, 2),
    "standby_cpu_s": ("standby CPU-s", 1, 2),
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
    return Target(name, value, min(samples), max(samples), f"at most {bound:g}", value <= bound)


@dataclass
class Result:
    """`runs` has each run's figures under its row of the table, which is usually a side."""

    input: str
    runs: dict[str, list[Figures]] = field(default_factory=dict)
    targets: list[Target] = field(default_factory=list)
    mismatch: str | None = None
    # Pairs of rows whose records per CPU-second are shown as a ratio, with no target.
    compared: list[tuple[str, str]] = field(default_factory=list)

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
        return {"agree": True, **self.medians(), **details}

    def to_text(self, workload: str) -> str:
        lines = [f"{workload}: {self.input}"]
        if self.mismatch:
            return f"{lines[0]}\n  RESULTS DIFFER, so there are no figures: {self.mismatch}\n"
        lines += _table(self.medians())
        lines += [
            f"  {target.name}: {target.value:.2f} ({target.lowest:.2f} to {target.highest:.2f}); "
            f"target {target.bound}: {'met' if target.met else 'MISSED'}"
            for target in self.targets
        ]
        for over, under in self.compared:
            name, ratios = self.ratios("records_per_cpu_s", over, under)
            median = statistics.median(ratios)
            lines.append(f"  {name}: {median:.2f} ({min(ratios):.2f} to {max(ratios):.2f})")
        return "\n".join(lines) + "\n"


def describe(figures: Figures) -> str:
    shown = [name for name in _COLUMNS if name in figures]
    return "; ".join(f"{_COLUMNS[name][0]} {_cell(figures, name)}" for name in shown)


def _cell(figures: Figures, name: str) -> str:
    _, divisor, decimals = _COLUMNS[name]
    return f"{figures[name] / divisor:,.{decimals}f}" if name in figures else ""


def _table(rows: dict[str, Figures]) -> list[str]:
    shown = [name for name in _COLUMNS if any(name in figures for figures in rows.values())]
    cells = [["", *(_COLUMNS[name][0] for name in shown)]]
    cells += [[row, *(_cell(figures, name) for name in shown)] for row, figures in rows.items()]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    return [
        "  " + "   ".join([line[0].ljust(widths[0]), *map(str.rjust, line[1:], widths[1:])])
        for line in cells
    ]
