"""The README and the pages under docs/, as prose and blocks of code."""

import re
import textwrap
from collections.abc import Iterator

from toolchain import ROOT

PAGES = ["README.md", *sorted(str(path.relative_to(ROOT)) for path in ROOT.glob("docs/**/*.md"))]
FENCED = re.compile(r"^ *```(\w*)\n(.*?)^ *```$", re.MULTILINE | re.DOTALL)


def read(page: str) -> str:
    return (ROOT / page).read_text(encoding="utf-8")


def prose(text: str) -> str:
    return FENCED.sub("", text)


def c_blocks(text: str) -> Iterator[tuple[int, str]]:
    """Each block of C, with the number of its first line."""
    for block in FENCED.finditer(text):
        if block[1] == "c":
            yield text.count("\n", 0, block.start(2)) + 1, textwrap.dedent(block[2])
