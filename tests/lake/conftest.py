"""Fixtures for the tests of the lake, which need no Kafka."""

import zipfile

import pytest

pytest.register_assert_rewrite("readers", "replicas", "resting")

from fixtures import bin_dir, pytest_runtest_setup, s3, s3_server  # noqa: E402
from readers import BUNDLES, ROOT, HudiRs, Leat, Spark  # noqa: E402
from replicas import replica, source_of  # noqa: E402
from resting import original, table  # noqa: E402

SAMPLES = ROOT.parent / "shared" / "hudi" / "samples"
SPARKS = [pytest.param(bundle, id=f"spark-{bundle}", marks=pytest.mark.full) for bundle in BUNDLES]


@pytest.fixture(scope="session")
def leat(bin_dir):
    return Leat(bin_dir)


@pytest.fixture(scope="session")
def hudi_rs():
    return HudiRs()


@pytest.fixture(scope="session")
def sparks(tmp_path_factory):
    """By bundle. Each starts when it is first asked, and stays."""
    sparks = {bundle: Spark(bundle, tmp_path_factory.mktemp("spark")) for bundle in BUNDLES}
    yield sparks
    for spark in sparks.values():
        spark.close()


@pytest.fixture(params=SPARKS)
def spark(request, sparks):
    return sparks[request.param]


@pytest.fixture(params=["leat", "hudi-rs", *SPARKS])
def reader(request, leat, hudi_rs, sparks):
    return {"leat": leat, "hudi-rs": hudi_rs, **sparks}[request.param]


@pytest.fixture
def sample(tmp_path):
    """Unpacks a table that Spark wrote, and gives its folder."""
    if not SAMPLES.is_dir():
        pytest.skip(f"it needs {SAMPLES}")

    def unpack(name):
        with zipfile.ZipFile(SAMPLES / f"{name}.zip") as archive:
            archive.extractall(tmp_path)
        return tmp_path / name

    return unpack
