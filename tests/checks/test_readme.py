"""The C in the README compiles."""

import re

from toolchain import INCLUDE, ROOT, STRICT, run


def test_c_blocks_compile():
    """Each block is a source file of its own, which may leave out <leat/leat.h>."""
    text = (ROOT / "README.md").read_text(encoding="utf-8")
    blocks = list(re.finditer(r"^```c\n(.*?)^```", text, re.MULTILINE | re.DOTALL))
    assert blocks, "the README shows no C"
    compiler = ["gcc", "-xc", "-std=c11", *STRICT, f"-I{INCLUDE}", "-fsyntax-only", "-"]
    for block in blocks:
        line = text.count("\n", 0, block.start(1)) + 1
        run(*compiler, input=f'#include <leat/leat.h>\n#line {line} "README.md"\n{block[1]}')
