"""The packages of the build in LEAT_RELEASE_BIN, unpacked where no build expects them."""

import pytest
from fixtures import kafka, nodes, pytest_runtest_makereport, release_bin_dir, topics
from installed import run, script_output, write_script


@pytest.fixture(scope="session")
def build(release_bin_dir):
    return release_bin_dir.parent


@pytest.fixture(scope="session")
def packages(build, tmp_path_factory):
    folder = tmp_path_factory.mktemp("packages")
    run("cpack", "--config", build / "CPackConfig.cmake", "-B", folder)
    return folder


@pytest.fixture(scope="session")
def deb(packages):
    [path] = packages.glob("leat_*.deb")
    return path


@pytest.fixture(scope="session")
def prefix(deb, tmp_path_factory):
    root = tmp_path_factory.mktemp("root")
    run("dpkg-deb", "--extract", deb, root)
    return root / "usr"


@pytest.fixture(scope="session")
def native():
    """The cache's libraries."""
    return script_output("native_prefix")


@pytest.fixture(scope="session")
def without_cache(native, tmp_path_factory):
    """Runs a command in a mount namespace in which the cache's libraries are gone."""
    hide = '[ ! -d "$0" ] || mount -t tmpfs none "$0" && exec "$@"'
    path = tmp_path_factory.mktemp("scripts") / "without-cache"
    write_script(path, "unshare", "--map-root-user", "--mount", "sh", "-c", hide, native)
    run(path, "test", "!", "-e", native / "lib")
    return path
