"""An installed leat builds a user's program, through pkg-config and through CMake."""

import os
import shlex

import pytest
from toolchain import ROOT, run

EXAMPLE = ROOT / "examples/word_count.c"
CONSUMER = """\
cmake_minimum_required(VERSION 3.16)
project(consumer C)
find_package(leat 0.1 REQUIRED)
add_executable(word_count "${EXAMPLE}")
target_link_libraries(word_count PRIVATE ${LIBRARY})
"""


@pytest.fixture(scope="module")
def prefix(release_build, tmp_path_factory):
    folder = tmp_path_factory.mktemp("prefix")
    run("cmake", "--install", release_build, "--prefix", folder)
    return folder


def assert_runs(program, *, shared):
    assert ("libleat.so" in run("readelf", "--dynamic", program)) == shared
    assert "run" in run(program, "--help")


def test_pkg_config(prefix, tmp_path):
    [description] = prefix.rglob("leat.pc")
    environment = {**os.environ, "PKG_CONFIG_PATH": str(description.parent)}
    flags = shlex.split(run("pkg-config", "--cflags", "--libs", "leat", env=environment))
    program = tmp_path / "word_count"
    run("cc", EXAMPLE, *flags, f"-Wl,-rpath,{description.parents[1]}", "-o", program)
    assert_runs(program, shared=True)


@pytest.mark.parametrize("library", ["leat::leat", "leat::static"])
def test_cmake_package(prefix, tmp_path, library):
    (tmp_path / "CMakeLists.txt").write_text(CONSUMER)
    build = tmp_path / "build"
    variables = [f"-DCMAKE_PREFIX_PATH={prefix}", f"-DEXAMPLE={EXAMPLE}", f"-DLIBRARY={library}"]
    run("cmake", "-GNinja", "-S", tmp_path, "-B", build, *variables)
    run("cmake", "--build", build)
    assert_runs(build / "word_count", shared=library == "leat::leat")


def test_installed_command_runs(prefix):
    assert "leat" in run(prefix / "bin/leat", "--help")
