"""Every relative link in the README and the pages leads to a file, and to a heading of it."""

import re
from collections import Counter
from urllib.parse import unquote, urlsplit

import pytest
from pages import PAGES, prose, read
from toolchain import ROOT


def links(text):
    """The targets of inline links, images and references."""
    text = re.sub(r"`[^`]*`", "", prose(text))
    inline = re.findall(r"\]\(<?([^)\s>]+)", text)
    return inline + re.findall(r"^\[[^\]]+\]: +(\S+)", text, re.MULTILINE)


def anchors(text):
    """As GitHub makes them from headings."""
    headings = re.findall(r"^#+ +(.*?) *$", re.sub(r"\]\([^)]*\)", "", prose(text)), re.MULTILINE)
    slugs = Counter(re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-") for title in headings)
    return {f"{slug}-{n}" if n else slug for slug, count in slugs.items() for n in range(count)}


def is_broken(page, link):
    parts = urlsplit(link)
    if parts.scheme:
        return False
    target = (page.parent / unquote(parts.path)).resolve() if parts.path else page
    if not target.exists():
        return True
    if not parts.fragment or target.suffix != ".md":
        return False
    return unquote(parts.fragment) not in anchors(target.read_text(encoding="utf-8"))


def broken_links(page):
    return [link for link in links(page.read_text(encoding="utf-8")) if is_broken(page, link)]


@pytest.mark.parametrize("page", PAGES)
def test_links_resolve(page):
    assert broken_links(ROOT / page) == []


def test_broken_links_are_found(tmp_path):
    (tmp_path / "other.md").write_text("# A `task`'s end\n## Twice\n## Twice\n```\n# Code\n```\n")
    (tmp_path / "page.md").write_text(
        "# Top\n[a](#top) [b](other.md#a-tasks-end) [`c`](other.md#twice-1) `f[0](x)`\n"
        "[d](#bottom) [e\nf](other.md#code) ![g](gone.png)\n\n[h]: gone.md\n"
    )
    assert broken_links(tmp_path / "page.md") == ["#bottom", "other.md#code", "gone.png", "gone.md"]


def test_the_readme_lists_every_page():
    _, table = read("README.md").split("\n## Docs\n")
    assert set(PAGES) - set(links(table)) == {"README.md"}
