"""`leat new` makes a project, or changes nothing. tests/packaging builds what it makes."""

import resource
import signal
import subprocess

import pytest


@pytest.fixture
def new(release_build, tmp_path):
    def new(*arguments, **options):
        command = [release_build / "bin/leat", "new", *arguments]
        return subprocess.run(
            command, cwd=tmp_path, env={}, capture_output=True, text=True, check=False, **options
        )

    return new


@pytest.mark.parametrize("folder", [None, ".", "my café"])
def test_fills_a_new_or_empty_folder(new, tmp_path, folder):
    assert new("shop-2", *(["--dir", folder] if folder else [])).returncode == 0
    texts = {path.name: path.read_text() for path in (tmp_path / (folder or "shop-2")).iterdir()}
    assert 'leat_topology_new("shop-2")' in texts["topology.c"]
    assert "add_test(" in texts["CMakeLists.txt"]
    assert not [name for name, text in texts.items() if "@" in text]


@pytest.mark.parametrize(
    "name", ["", "Shop", "2shop", "shop-", "a b", "a/b", "..", 'a"b', "café", "a" * 51, "test"]
)
def test_refuses_a_bad_name(new, tmp_path, name):
    result = new(name)
    assert result.returncode == 2 and "leat new NAME" in result.stderr
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("file", "complaint"),
    [("shop/main.c", "not empty"), ("shop/.hidden", "not empty"), ("shop", "Not a directory")],
)
def test_leaves_existing_files_alone(new, tmp_path, file, complaint):
    (tmp_path / file).parent.mkdir(exist_ok=True)
    (tmp_path / file).write_text("mine")
    result = new("shop")
    assert result.returncode == 1 and complaint in result.stderr
    files = {path: path.read_text() for path in tmp_path.rglob("*") if path.is_file()}
    assert files == {tmp_path / file: "mine"}


def test_removes_what_it_made_when_a_write_fails(new, tmp_path):
    def limit_files():
        signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
        resource.setrlimit(resource.RLIMIT_FSIZE, (1200, 1200))

    result = new("shop", preexec_fn=limit_files)
    assert result.returncode == 1 and "cannot write 'test.c'" in result.stderr
    assert not list(tmp_path.iterdir())
