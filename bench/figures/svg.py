"""Small charts. They bring their own background, so they read the same on light and dark pages."""

from dataclasses import dataclass
from html import escape

WIDTH = 820
MARGIN = 14
TOP = 34
LINE = 17
LABELS = 270
# Okabe and Ito's colours, which colour-blind readers can tell apart.
BLUE, SKY, ORANGE, GREEN, PINK, GREY = [
    "#0072b2",
    "#56b4e9",
    "#e69f00",
    "#009e73",
    "#cc79a7",
    "#999999",
]


@dataclass(frozen=True)
class Bar:
    """A line of a chart, with a value for each panel or part. The first of a group has its name."""

    group: str
    label: str
    values: list[float | None]
    colour: str = BLUE


def panels(title: str, headings: list[str], bars: list[Bar]) -> str:
    """Each panel has its own scale, from 0."""
    shapes, tops, height = _labels(bars)
    width = (WIDTH - LABELS - MARGIN) / len(headings)
    for index, heading in enumerate(headings):
        left = LABELS + index * width
        largest = max(bar.values[index] or 0 for bar in bars) or 1
        shapes.append(_text(left, 22, heading, 'font-weight="bold"'))
        for bar, top in zip(bars, tops, strict=True):
            if (value := bar.values[index]) is not None:
                length = max(1, value / largest * (width - 62))
                shapes.append(_box(left, top, length, bar.colour))
                shapes.append(_text(left + length + 4, top + 11, f"{value:,g}"))
    return _chart(title, height, shapes)


def stacked(title: str, parts: list[str], bars: list[Bar]) -> str:
    """Each bar is a whole, divided among the parts."""
    shapes, tops, height = _labels(bars)
    colours = [BLUE, SKY, ORANGE, GREEN, PINK, GREY]
    left = 2.0 * MARGIN
    for part, colour in zip(parts, colours, strict=True):
        shapes += [_box(left, 11, 13, colour), _text(left + 17, 22, part)]
        left += 40 + 7 * len(part)
    for bar, top in zip(bars, tops, strict=True):
        left, values = LABELS, [value or 0 for value in bar.values]
        for value, colour in zip(values, colours, strict=True):
            length = value / sum(values) * (WIDTH - LABELS - MARGIN)
            shapes.append(_box(left, top, length, colour))
            left += length
    return _chart(title, height, shapes)


def lines(title: str, minutes: list[float], series: dict[str, list[float]]) -> str:
    """A panel for each series, three abreast, from 0 to its peak."""
    width, height, shapes = (WIDTH - MARGIN) / 3, 130, []
    for index, (heading, values) in enumerate(series.items()):
        left, top = MARGIN + index % 3 * width, index // 3 * height
        across, bottom, peak = width - 2 * MARGIN, top + height - 20, max(values) or 1
        points = " ".join(
            f"{left + minute / minutes[-1] * across:.0f},{bottom - value / peak * 76:.0f}"
            for minute, value in zip(minutes, values, strict=True)
        )
        shapes += [
            _text(left, top + 22, heading, 'font-weight="bold"'),
            f'<path d="M{left:.0f} {top + 30}V{bottom}h{across:.0f}" fill="none" stroke="{GREY}"/>',
            f'<polyline points="{points}" fill="none" stroke="{BLUE}" stroke-width="1.5"/>',
            _text(left, bottom + 14, "0"),
            _text(left + across, bottom + 14, f"{minutes[-1]:.3g} min", 'text-anchor="end"'),
        ]
    return _chart(title, (len(series) + 2) // 3 * height + 6, shapes)


def _labels(bars: list[Bar]) -> tuple[list[str], list[int], int]:
    """Also gives the top of each bar, and the chart's height."""
    shapes, tops, top = [], [], TOP - 8
    for bar in bars:
        if bar.group:
            top += 8
            shapes.append(_text(MARGIN, top + 11, bar.group, 'font-weight="bold"'))
        shapes.append(_text(LABELS - 8, top + 11, bar.label, 'text-anchor="end"'))
        tops.append(top)
        top += LINE
    return shapes, tops, top + 10


def _text(x: float, y: float, words: str, style: str = "") -> str:
    return f'<text x="{x:.0f}" y="{y:.0f}"{" " * bool(style)}{style}>{escape(words)}</text>'


def _box(x: float, y: float, width: float, colour: str) -> str:
    return f'<rect x="{x:.1f}" y="{y:.0f}" width="{width:.1f}" height="13" fill="{colour}"/>'


def _chart(title: str, height: int, shapes: list[str]) -> str:
    opening = [
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{WIDTH}" height="{height}" '
        f'viewBox="0 0 {WIDTH} {height}" font-family="sans-serif" font-size="12" fill="#1f2328">',
        f"<title>{escape(title)}</title>",
        '<rect width="100%" height="100%" rx="6" fill="#fff"/>',
    ]
    return "\n".join([*opening, *shapes, "</svg>\n"])
