"""An application outside the checkout builds and runs, from the packages and from a git URL."""

import os
import re
import shlex
import ssl
import tarfile
from pathlib import Path

import pytest
import trustme
import yaml
from installed import DEPLOY, ROOT, container, files_of_debian_packages, run, write_script
from nodes import clean_environment, run_program
from topics import java_long, last_values, unique
from waiting import wait_for_equal

NAME = "page-views"
PROBES = ["startupProbe", "livenessProbe", "readinessProbe"]


def new_project(leat, parent):
    run(*leat, "new", NAME, cwd=parent, env=clean_environment())
    return parent / NAME


def build_and_test(project, *options, through=()):
    """Returns the program."""
    build = project / "build"
    run(*through, "cmake", "-GNinja", "-S", project, "-B", build, *options)
    run(*through, "cmake", "--build", build, "--target", NAME, f"{NAME}-test")
    assert "100% tests passed" in run(*through, "ctest", "--test-dir", build, "--no-tests=error")
    return build / NAME


@pytest.fixture
def project(prefix, without_cache, tmp_path):
    return new_project([without_cache, prefix / "bin/leat"], tmp_path)


@pytest.fixture(scope="module")
def starter(prefix, without_cache, tmp_path_factory):
    """The starter's program, built from the package, and run without the cache."""
    folder = tmp_path_factory.mktemp("starter")
    project = new_project([without_cache, prefix / "bin/leat"], folder)
    options = [f"-DCMAKE_PREFIX_PATH={prefix}", "-DCMAKE_COMPILE_WARNING_AS_ERROR=ON"]
    program = build_and_test(project, *options, through=[without_cache])
    return write_script(folder / "run", without_cache, program)


@pytest.fixture
def run_job(topics, nodes):
    """Has a starter's program count some visits, and returns its node, which still runs."""

    def run_job(program, more_settings=None, tls=None):
        topics.delete("visits", "view-counts")
        topics.create("visits", 2)
        topics.create("view-counts", 2)
        topics.write("visits", [("ada", "/docs"), ("ada", "/pricing"), ("grace", "/docs")])
        settings = {"bootstrap.servers": topics.bootstrap, "application.id": unique(NAME)}
        node = nodes.add(program, settings | (more_settings or {})).start()
        node.tls = tls
        output = topics.reader("view-counts")
        node.wait(output.poll, "the first counts")
        expected = {b"/docs": 2, b"/pricing": 1}
        wait_for_equal(lambda: last_values(output.poll(), java_long), expected)
        assert node.lookup("views", "/docs") == 2
        return node

    return run_job


def test_job_needs_only_the_package_and_its_depends(starter, run_job, prefix, deb):
    node = run_job(starter)
    maps = Path(f"/proc/{node.process.pid}/maps").read_text()
    loaded = {Path(path) for path in re.findall(r" (/.*\.so[.\d]*)$", maps, re.MULTILINE)}
    ours = {path for path in loaded if path.is_relative_to(prefix)}
    stems = {path.name.split(".")[0] for path in ours}
    assert stems >= {"libleat", "librdkafka", "librocksdb", "libmimalloc"}
    depends = [need.split()[0] for need in run("dpkg-deb", "--field", deb, "Depends").split(",")]
    assert not loaded - ours - files_of_debian_packages(depends)

    for path in {container()[probe]["httpGet"]["path"] for probe in PROBES}:
        node.wait(lambda path=path: node.get(path).status == 200, f"the probe {path}")
    node.stop()


def test_settings_in_deploy_are_accepted(starter):
    services = yaml.safe_load((DEPLOY / "compose.yaml").read_text())["services"]
    pod = {
        variable["name"]: re.sub(r"\$\(\w+\)", "x", variable.get("value", "x"))
        for variable in container()["env"]
    }
    for variables in [pod, pod | {"LEAT_RACK": ""}, services["node-a"]["environment"]]:
        listing = run(starter, "settings", env=clean_environment(variables))
        assert variables["LEAT_HTTP_ADVERTISE"] in listing


@pytest.mark.parametrize("compiler", ["cc", "c++"])
def test_pkg_config(project, prefix, without_cache, compiler):
    [description] = prefix.rglob("leat.pc")
    environment = {**os.environ, "PKG_CONFIG_PATH": str(description.parent)}
    flags = shlex.split(run("pkg-config", "--cflags", "--libs", "leat", env=environment))
    sources = ["-xc", project / "test.c", "-xc", project / "topology.c"]
    options = ["-Wl,--no-as-needed", *flags, "-lmimalloc", "-o", project / "test"]
    run(without_cache, compiler, *sources, *options)
    run(without_cache, project / "test")


def test_static_library(project, prefix, without_cache):
    lists = project / "CMakeLists.txt"
    lists.write_text(lists.read_text().replace("leat::leat", "leat::static"))
    program = build_and_test(project, f"-DCMAKE_PREFIX_PATH={prefix}", through=[without_cache])
    assert "libleat.so" not in run("readelf", "--dynamic", program)
    assert "run" in run(without_cache, program, "--help")


def test_every_bundled_library_has_its_licence(prefix):
    bundle, licences = prefix / "lib/leat", prefix / "share/doc/leat/bundled"
    rows = [line.split("\t") for line in (licences / "libraries.tsv").read_text().splitlines()[1:]]
    files = {path for path in bundle.rglob("*.so*") if not path.is_symlink()}
    assert files == {bundle / library for library, *_ in rows}
    for _, package, *_ in rows:
        assert any(path.stat().st_size > 500 for path in (licences / package).iterdir()), package


def test_nothing_points_into_the_cache(prefix, native):
    programs = [prefix / "bin/leat", prefix / "lib/libleat.so"]
    assert str(native) not in run("readelf", "--dynamic", *programs)
    for pattern in ["leat/**/*.so*", "cmake/leat/*", "pkgconfig/*"]:
        for path in (prefix / "lib").glob(pattern):
            assert bytes(native) not in path.read_bytes(), path


def test_the_systems_authorities_are_trusted(starter, prefix, without_cache, run_job, tmp_path):
    authority, certificates = trustme.CA(), tmp_path / "certs"
    certificates.mkdir()
    authority.cert_pem.write_to_path(certificates / "ca-certificates.crt")
    authority.issue_cert("127.0.0.1").private_key_and_cert_chain_pem.write_to_path(tmp_path / "pem")
    tls = ssl.create_default_context(cafile=certificates / "ca-certificates.crt")
    node = run_job(starter, {"http.tls.cert.file": tmp_path / "pem"}, tls)

    status = [prefix / "bin/leat", "status", "--url", node.url]
    refusal = run_program(without_cache, *status, status=1).stderr
    assert b"local issuer" in refusal and b"Usage" not in refusal
    trust = ["sh", "-c", 'mount --bind "$0" /etc/ssl/certs && exec "$@"', certificates]
    run_program(without_cache, *trust, *status)


def test_archive_and_install_have_the_same_files(build, packages, prefix, without_cache, tmp_path):
    def files_in(folder):
        return {path.relative_to(folder) for path in folder.rglob("*") if not path.is_dir()}

    [path] = packages.glob("leat-*.tar.gz")
    with tarfile.open(path) as archive:
        archived = {Path(*Path(entry.name).parts[1:]) for entry in archive if not entry.isdir()}
    run("cmake", "--install", build, "--prefix", tmp_path / "a folder")
    assert archived == files_in(tmp_path / "a folder") == files_in(prefix)
    assert run(without_cache, tmp_path / "a folder/bin/leat", "--version").startswith("leat ")


def test_fetch_content(build, run_job, tmp_path):
    """The repository is made of the working tree, so it has changes that are not committed."""
    repository = tmp_path / "leat.git"
    run("git", "init", "--bare", "--initial-branch=main", repository)
    git = ["git", f"--git-dir={repository}", f"--work-tree={ROOT}"]
    run(*git, "add", "--all", cwd=ROOT)
    run(*git, "-c", "user.name=test", "-c", "user.email=test@localhost", "commit", "-m", "leat")

    project = new_project([build / "bin/leat"], tmp_path)
    run_job(build_and_test(project, f"-DLEAT_GIT_URL={repository.as_uri()}")).stop()
