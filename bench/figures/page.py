"""The blocks of docs/performance.md that hold figures. Each is a chart and a table, between marks.

A table's first column names a workload in the first of its rows, and is empty in the others.
"""

import re
from dataclasses import dataclass

Row = list[str]

NOTHING = "There are no figures."


class PageError(Exception):
    """The message is for the user."""


@dataclass
class Table:
    headings: Row
    rows: dict[str, list[Row]]  # By workload.

    def to_markdown(self) -> str:
        rows = [row for rows in self.rows.values() for row in rows]
        lines = [
            ("| " + " | ".join(row) + " |").replace("|  ", "| ") for row in [self.headings, *rows]
        ]
        return "\n".join([lines[0], "|---" * len(self.headings) + "|", *lines[1:]])


class Page:
    def __init__(self, text: str) -> None:
        self.text = text

    def table(self, name: str, headings: Row) -> Table:
        """What the block has now, under those headings."""
        lines = [line for line in self._block(name)[1].splitlines() if line.startswith("|")]
        cells = [[cell.strip() for cell in line[1:-1].split("|")] for line in lines]
        table, workload = Table(headings, {}), ""
        for row in cells[2:]:
            if len(row) != len(cells[0]) or not (row[0] or workload):
                raise PageError(f"the table '{name}' has a broken row: {' | '.join(row)}")
            workload = row[0].split("`")[1] if "`" in row[0] else workload
            found = dict(zip(cells[0], row, strict=True))
            table.rows.setdefault(workload, []).append([found.get(it, "") for it in headings])
        return table

    def write(self, name: str, table: Table, chart: str = "", nothing: str = NOTHING) -> None:
        """`chart` is a link in Markdown."""
        parts = [chart, table.to_markdown()] if any(table.rows.values()) else [nothing]
        start, end = self._block(name).span(1)
        body = "".join(f"\n{part}\n" for part in parts if part)
        self.text = f"{self.text[:start]}{body}\n{self.text[end:]}"

    def _block(self, name: str) -> re.Match[str]:
        opening = f"<!-- figures: {name} -->"
        if block := re.search(rf"{opening}\n(.*?)<!-- end -->", self.text, re.DOTALL):
            return block
        raise PageError(f"the page has no {opening} with an <!-- end --> after it")
