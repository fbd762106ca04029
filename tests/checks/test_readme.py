"""The C in the README, and in the page on queries, compiles."""

import re

import pytest
from toolchain import INCLUDE, ROOT, STRICT, run


@pytest.mark.parametrize("page", ["README.md", "docs/queries.md"])
def test_c_blocks_compile(page):
    """Each block is a source file of its own, which may leave out <leat/leat.h>."""
    text = (ROOT / page).read_text(encoding="utf-8")
    blocks = list(re.finditer(r"^```c\n(.*?)^```", text, re.MULTILINE | re.DOTALL))
    assert blocks, f"{page} shows no C"
    compiler = ["gcc", "-xc", "-std=c11", *STRICT, f"-I{INCLUDE}", "-fsyntax-only", "-"]
    for block in blocks:
        line = text.count("\n", 0, block.start(1)) + 1
        run(*compiler, input=f'#include <leat/leat.h>\n#line {line} "{page}"\n{block[1]}')
