"""Updates the page's tables, and then draws the charts from them, so the two cannot differ."""

import argparse
import json
import re
import sys
from pathlib import Path

from harness.report import SHARES

from . import rows, svg
from .groups import GROUPS, OTHER_TRANSPORT, Group
from .page import Page, PageError, Table
from .rows import Entry

DOCS = Path(__file__).resolve().parents[2] / "docs"
WORKLOADS = [workload for group in GROUPS.values() for workload in group.workloads]


def read_entries(files: list[Path]) -> dict[str, Entry]:
    entries = {}
    for file in files:
        try:
            found = dict(json.loads(file.read_text()))
            agreed = {workload: entry["agree"] for workload, entry in found.items()}
        except (ValueError, TypeError, KeyError):
            raise PageError(f"{file} is not what scripts/bench --json writes") from None
        for workload, entry in found.items():
            if workload not in WORKLOADS:
                raise PageError(f"{workload}, in {file}, has no table in bench/figures/groups.py")
            if agreed[workload]:
                entries[workload] = entry
                for row in entry.get("dropped", {}):
                    print(f"{workload} of {file} has no row {row}, which failed", file=sys.stderr)
            else:
                print(f"Leaving out {workload} of {file}, which failed", file=sys.stderr)
    return entries


def update(page: Page, entries: dict[str, Entry]) -> dict[str, str]:
    """Returns the charts that it has drawn, by name."""
    charts = {}
    shares = page.table("shares", rows.SHARE_HEADINGS)
    missed = page.table("missed", rows.MISSED_HEADINGS)
    for name, group in GROUPS.items():
        table = page.table(name, rows.headings(group))
        for workload in entries.keys() & group.workloads:
            entry = entries[workload]
            table.rows[workload] = rows.figures(group, workload, entry)
            shares.rows[workload] = rows.shares(workload, entry)
            if entry["targets"]:  # A run of one side may have judged none.
                missed.rows[workload] = rows.missed(group, workload, entry)
            if "series" in entry:
                charts[name] = _over_time(group, entry["series"])
        _write(page, name, group.title, table)
        if group.charted and table.rows:
            charted = [rows.heading(group, figure) for figure in group.charted]
            charts[name] = svg.panels(group.title, charted, _bars(group, table, charted))
    _write(page, "shares", "Shares of the CPU", shares)
    if bars := _bars(GROUPS["throughput"], shares, shares.headings[2:]):
        charts["shares"] = svg.stacked("Shares of the CPU", list(SHARES.values()), bars)
    page.write("missed", _in_order(missed), nothing="Every target that was measured is met.")
    return charts


def _in_order(table: Table) -> Table:
    table.rows = dict(sorted(table.rows.items(), key=lambda item: WORKLOADS.index(item[0])))
    return table


def _write(page: Page, name: str, title: str, table: Table) -> None:
    page.write(name, _in_order(table), f"![{title}](charts/{name}.svg)")


def _bars(group: Group, table: Table, headings: list[str]) -> list[svg.Bar]:
    colours = {group.peer: svg.ORANGE, "Flink": svg.GREEN, OTHER_TRANSPORT: svg.SKY}
    bars = []
    for workload, found in table.rows.items():
        name = workload
        for row in found:
            values = [_number(row[table.headings.index(heading)]) for heading in headings]
            colour = colours.get(row[1].partition(",")[0], svg.BLUE)
            if rows.RATIO not in row[1] and any(value is not None for value in values):
                bars.append(svg.Bar(name, row[1], values, colour))
                name = ""
    return bars


def _number(cell: str) -> float | None:
    found = re.search(r"\d[\d,.]*", cell)
    return float(found[0].replace(",", "")) if found else None


def _over_time(group: Group, samples: list[dict[str, float]]) -> str:
    series = {rows.heading(group, it): [sample[it] for sample in samples] for it in group.figures}
    return svg.lines(group.title, [sample["minute"] for sample in samples], series)


def main() -> int:
    parser = argparse.ArgumentParser(
        prog="bench/publish",
        description="Writes figures into the tables of performance.md, and draws its charts. "
        "A workload that no file has, or that failed, keeps its rows.",
    )
    add = parser.add_argument
    add("files", nargs="*", type=Path, metavar="FILE", help="from --json; later ones win")
    add("--docs", type=Path, default=DOCS, metavar="DIR", help="where the page is (docs)")
    given = parser.parse_args()
    file, folder = given.docs / "performance.md", given.docs / "charts"
    try:
        entries = read_entries(given.files)
        page = Page(file.read_text(encoding="utf-8"))
        charts = update(page, entries)
        folder.mkdir(exist_ok=True)
        for name, chart in charts.items():
            (folder / f"{name}.svg").write_text(chart, encoding="utf-8")
        file.write_text(page.text, encoding="utf-8")
    except (PageError, OSError) as failure:
        print(f"publish: {failure}", file=sys.stderr)
        return 1
    print(f"Wrote {len(entries)} workloads to {file}, and {len(charts)} charts to {folder}")
    return 0


sys.exit(main())
