"""The C in the README and in every page compiles. docs/development.md says how blocks are taken."""

import re
import shlex
from collections import defaultdict

import pytest
from pages import PAGES, c_blocks, read
from toolchain import INCLUDE, ROOT, STRICT, run

COMPILER = ["gcc", "-std=c11", *STRICT, f"-I{INCLUDE}"]
CHECKER = [*COMPILER, "-fsyntax-only", "-xc"]
# An excerpt does not use all that it declares, and may declare what excerpts.h has too.
EXCERPT = [
    *("-include", ROOT / "tests/checks/excerpts.h"),
    *("-Wno-unused", "-Wno-unused-parameter", "-Wno-shadow"),
]
FILE_NAME = re.compile(r"/\* (\w+\.c)\b")
DEFINITION = re.compile(r"^(#|typedef |static |\{$)", re.MULTILINE)


def is_excerpt(code):
    return not (code.startswith("#include") or FILE_NAME.match(code))


def whole_files(page, text):
    files = defaultdict(str)
    for line, code in c_blocks(text):
        if not is_excerpt(code):
            named = FILE_NAME.match(code)
            files[named[1] if named else f"line_{line}.c"] += f'#line {line} "{page}"\n{code}'
    return files


def as_function(name, statements):
    """Its type follows from what the statements return. The last may lack its semicolon."""
    result = "leat_error *"
    if "return leat_main" in statements:
        result = "int"
    elif "return;" in statements:
        result = "void"
    return f"{result} {name}(void) {{\n{statements}\n; return {'' if result == 'void' else 0}; }}\n"


def excerpts(page, text):
    """One source file: the definitions, then a function for each block's loose statements."""
    definitions, functions = "", ""
    for first_line, code in c_blocks(text):
        if not is_excerpt(code):
            continue
        line, statements = first_line, ""
        for paragraph in re.split(r"(?<=\n\n)(?=\S)", code):
            placed = f'#line {line} "{page}"\n{paragraph}'
            line += paragraph.count("\n")
            if DEFINITION.search(paragraph):
                definitions += placed
            else:
                statements += placed
        if statements:
            functions += as_function(f"excerpt_{first_line}", statements)
    return definitions + functions


def compile_page(page, text):
    for source in whole_files(page, text).values():
        run(*CHECKER, "-", input=source)
    if source := excerpts(page, text):
        run(*CHECKER, *EXCERPT, "-", input=source)


@pytest.mark.parametrize("page", [page for page in PAGES if any(c_blocks(read(page)))])
def test_c_blocks_compile(page):
    """If a name is undeclared because the page takes it for granted, add it to excerpts.h."""
    compile_page(page, read(page))


@pytest.mark.parametrize(
    "code",
    [
        "#include <leat/leat.h>\nint main(void) { return leat_mane(); }",
        "static int half = 1;\nstatic leat_steam *stream;",
        'leat_sink(orders, "a", NULL);\nleat_sink(topology, "b", NULL);',
        'leat_source(topology, "a",\n            LEAT_SOURCE(.no_such_option = 1))',
    ],
)
def test_a_mistake_is_found_at_its_line(code):
    with pytest.raises(AssertionError, match=r"page\.md:5:\d+: error"):
        compile_page("page.md", f"# Title\n\n```c\n{code}\n```\n")


def test_the_tutorial_passes_its_test(release_build, tmp_path):
    page = "docs/tutorial.md"
    for name, source in whole_files(page, read(page)).items():
        (tmp_path / name).write_text(source)
    library = release_build / "lib"
    flags = run(
        "pkg-config", "--libs", f"--define-variable=libdir={library}", release_build / "leat.pc"
    )
    linking = [*shlex.split(flags), f"-Wl,-rpath,{library}"]
    run(*COMPILER, "takings.c", "test.c", *linking, "-o", "test", cwd=tmp_path)
    assert f"./test\n{run(tmp_path / 'test')}```" in read(page)
