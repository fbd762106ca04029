"""Public headers stand alone, and the shared library exports exactly what they declare."""

import re

import pytest
from toolchain import INCLUDE, STRICT, run

HEADERS = sorted(path.relative_to(INCLUDE).as_posix() for path in INCLUDE.rglob("*.h"))
LANGUAGES = {
    # Padding in a public struct could later hide a new field from `struct_size`.
    "c11": ["gcc", "-xc", "-std=c11", "-Wpadded", "-Wstrict-prototypes"],
    "c++11": ["g++", "-xc++", "-std=c++11"],
}
EVERY_HEADER = "".join(f"#include <{header}>\n" for header in HEADERS)


def declared_symbols():
    """The names that follow LEAT_API, read after the preprocessor has dropped the comments."""
    text = run("gcc", "-E", "-P", "-xc", f"-I{INCLUDE}", "-", input=EVERY_HEADER)
    declarations = re.findall(r'visibility\("default"\)([^;]*;)', text)
    return {re.search(r"\b(leat_\w+)\s*(\((?!\*)|\[|;)", each)[1] for each in declarations}


@pytest.mark.parametrize("language", LANGUAGES)
@pytest.mark.parametrize("header", HEADERS)
def test_header_compiles_alone_and_twice(header, language):
    source = f"#include <{header}>\n#include <{header}>\nextern int not_empty;\n"
    run(*LANGUAGES[language], *STRICT, f"-I{INCLUDE}", "-fsyntax-only", "-", input=source)


def test_leat_h_includes_every_header():
    included = run("gcc", "-MM", f"-I{INCLUDE}", INCLUDE / "leat/leat.h")
    assert [header for header in HEADERS if header not in included] == []


def test_exported_symbols_are_the_declared_ones(release_build):
    listing = run("nm", "--dynamic", "--defined-only", release_build / "lib/libleat.so")
    exported = {line.split()[-1] for line in listing.splitlines()}
    declared = declared_symbols()
    assert "leat_version" in declared
    assert sorted(exported - declared) == [], "exported, but in no public header"
    assert sorted(declared - exported) == [], "declared, but not in the library"


def test_cplusplus_links_every_symbol(release_build, tmp_path):
    """A declaration outside `extern "C"` would ask for a mangled name."""
    uses = "".join(f"auto *use_{name} = &{name};\n" for name in declared_symbols())
    library = release_build / "lib/libleat.so"
    compiler = ["g++", f"-I{INCLUDE}", "-o", tmp_path / "program", "-xc++", "-", "-xnone"]
    options = run("pkg-config", "--libs-only-other", release_build / "leat.pc").split()
    source = f"{EVERY_HEADER}{uses}int main() {{}}\n"
    run(*compiler, library, *options, f"-Wl,-rpath,{library.parent}", input=source)
    run(tmp_path / "program")
