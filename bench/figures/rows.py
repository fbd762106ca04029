"""A workload's entry in the JSON, as rows of the page's tables."""

import re
import statistics
from typing import Any

from harness.report import COLUMNS, SHARES, Result, cell

from .groups import Group
from .page import Row

Entry = dict[str, Any]

RATIO = " ÷ "
USUAL_ROUNDS = 3
SHARE_HEADINGS = ["Workload", "Side", *(f"{heading}, %" for heading in SHARES.values())]
MISSED_HEADINGS = ["Workload", "Figure", "Target"]


def heading(group: Group, figure: str) -> str:
    text = COLUMNS[figure][0].replace("records", group.unit)
    return text if re.match(r"k |p\d", text) else text[0].upper() + text[1:]


def headings(group: Group) -> Row:
    return ["Workload", "Run", *(heading(group, figure) for figure in group.figures)]


def figures(group: Group, workload: str, entry: Entry) -> list[Row]:
    result, rows = Result(entry["input"], entry["runs"]), []
    for row, medians in result.medians().items():
        cells = [cell(medians, figure) for figure in group.figures]
        for figure in group.ranged:
            ends = (cell({figure: end(result.samples(row, figure))}, figure) for end in (min, max))
            cells[group.figures.index(figure)] += _range(*ends)
        rows.append(["", _label(group, row), *cells])
    for over, under in group.pairs:
        if over in result.runs and under in result.runs:
            cells = [
                _ratio(result.ratios(figure, over, under)[1]) if figure in group.compared else ""
                for figure in group.figures
            ]
            rows.append(["", _label(group, over) + RATIO + _label(group, under), *cells])
    rows[0][0] = ", ".join([f"`{workload}`", *_conditions(workload, entry)])
    return rows


def shares(workload: str, entry: Entry) -> list[Row]:
    rows = [
        ["", row, *(f"{parts[part] * 100:.0f}" for part in SHARES)]
        for row, parts in entry.get("shares", {}).items()
    ]
    return _named(workload, rows)


def missed(group: Group, workload: str, entry: Entry) -> list[Row]:
    def in_words(word: re.Match[str]) -> str:
        return heading(group, word[0]) if "_" in word[0] else _label(group, word[0])

    def described(target: str) -> str:
        words = re.sub(r"[\w-]+", in_words, target.replace(" / ", RATIO))
        return words.replace(f"k {group.unit}", group.unit.capitalize())

    rows = [["", described(it["name"]), it["bound"]] for it in entry["targets"] if not it["met"]]
    return _named(workload, rows)


def _named(workload: str, rows: list[Row]) -> list[Row]:
    if rows:
        rows[0][0] = f"`{workload}`"
    return rows


def _conditions(workload: str, entry: Entry) -> list[str]:
    """Whatever was not as the page says."""
    notes = [f"`{setting}`" for setting in entry.get("leat_settings", [])]
    if (rounds := entry.get("rounds", USUAL_ROUNDS)) != USUAL_ROUNDS and workload != "soak":
        notes.append("1 round" if rounds == 1 else f"{rounds} rounds")
    if (scale := entry.get("scale", 1)) != 1:
        notes.append(f"at scale {scale:g}")
    return notes


def _label(group: Group, row: str) -> str:
    names = {"peer": group.peer, "flink": "Flink"}
    side, _, kind = row.partition("-")
    return ", ".join(filter(None, [names[side], kind])) if side in names else row


def _ratio(samples: list[float]) -> str:
    median = statistics.median(samples)
    decimals = 1 if median >= 10 else 2
    lowest, middle, highest = (f"{it:.{decimals}f}" for it in (min(samples), median, max(samples)))
    return f"**{middle}**{_range(lowest, highest)}"


def _range(lowest: str, highest: str) -> str:
    return "" if lowest == highest else f" ({lowest}–{highest})"
