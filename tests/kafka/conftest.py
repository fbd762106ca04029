"""Fixtures for tests on real Kafka.

LEAT_TEST_BOOTSTRAP names a scratch broker on 127.0.0.1 to use instead of starting the shared one.
The tests delete topics there, and those of retention need the settings PROMPT_RETENTION.
"""

import os
from pathlib import Path

import pytest

pytest.register_assert_rewrite(
    "apps",
    "keeper",
    "lakes",
    "lake_witness",
    "levers",
    "moves",
    "locked",
    "nodes",
    "objects",
    "profiles",
    "queries",
    "streams",
    "refill",
    "timely",
    "topics",
    "waiting",
)

from apps import Customer360, Tally  # noqa: E402
from brokers import PROMPT_RETENTION, ROOT, Kafka, RunningKafka  # noqa: E402
from clusters import ChangelogGate, write_long_changelog  # noqa: E402
from keeper import Keeper  # noqa: E402
from levers import Picky  # noqa: E402
from nodes import Nodes  # noqa: E402
from objects import Objects  # noqa: E402
from proxy import Proxy  # noqa: E402
from queries import Shop  # noqa: E402
from s3 import Bucket, S3Server  # noqa: E402
from topics import Topics  # noqa: E402
from waiting import FULL  # noqa: E402


@pytest.fixture(scope="session")
def bin_dir():
    return Path(os.environ.get("LEAT_BIN", ROOT / "build" / "asan" / "bin")).resolve()


@pytest.fixture(scope="session")
def release_bin_dir():
    return Path(os.environ.get("LEAT_RELEASE_BIN", ROOT / "build" / "release" / "bin")).resolve()


@pytest.fixture(scope="session")
def kafka(tmp_path_factory):
    """The broker that tests share. None may stop it."""
    if bootstrap := os.environ.get("LEAT_TEST_BOOTSTRAP"):
        yield RunningKafka(bootstrap)
    else:
        with Kafka(tmp_path_factory.mktemp("kafka"), settings=PROMPT_RETENTION) as broker:
            yield broker


@pytest.fixture
def topics(kafka):
    topics = Topics(kafka.bootstrap)
    yield topics
    topics.close()


@pytest.fixture
def proxy(kafka):
    with Proxy(kafka) as proxy:
        yield proxy


@pytest.fixture(scope="session")
def s3_server(tmp_path_factory):
    """The S3 server that tests share. None may stop it."""
    with S3Server(tmp_path_factory.mktemp("s3")) as server:
        yield server


@pytest.fixture
def s3(s3_server):
    """An empty bucket, behind a proxy of its own."""
    with Bucket(s3_server) as bucket:
        yield bucket


@pytest.fixture
def open_objects(s3, bin_dir, tmp_path):
    """Opens `s3` through leat. `env` changes the variables; the rest are leat_objects_options."""
    opened = []

    def open_objects(url=s3.url, env=None, **options):
        opened.append(Objects(bin_dir / "objects", tmp_path, url, s3.env | (env or {}), options))
        opened[-1].answer()
        return opened[-1]

    yield open_objects
    assert [objects.close() for objects in opened] == [0] * len(opened)


@pytest.fixture
def nodes(tmp_path):
    nodes = Nodes(tmp_path)
    yield nodes
    nodes.close()


@pytest.fixture
def tally(topics, nodes, bin_dir):
    return Tally(topics, nodes, bin_dir)


@pytest.fixture
def picky(topics, nodes, bin_dir):
    return Picky(topics, nodes, bin_dir)


@pytest.fixture
def keeper(topics, nodes, bin_dir):
    return Keeper(topics, nodes, bin_dir)


@pytest.fixture
def customer360(topics, nodes, bin_dir):
    return Customer360(topics, nodes, bin_dir)


@pytest.fixture
def veteran(tally):
    """A running node, which has written a changelog that takes many small fetches to read."""
    return write_long_changelog(tally)


@pytest.fixture
def gate(tally, proxy, veteran):
    proxy.admit = ChangelogGate(tally.topics, tally.changelog)
    yield proxy.admit
    proxy.admit.open()


@pytest.fixture(scope="module")
def shop(kafka, bin_dir, tmp_path_factory):
    """A cluster that a module's tests share. None may disturb it."""
    topics, nodes = Topics(kafka.bootstrap), Nodes(tmp_path_factory.mktemp("shop"))
    try:
        yield Shop(Tally(topics, nodes, bin_dir))
    finally:
        topics.close()
        nodes.close()


def pytest_runtest_setup(item):
    if item.get_closest_marker("full") and not FULL:
        pytest.skip("it runs with --full")


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item):
    report = yield
    if report.failed and (nodes := (item.funcargs or {}).get("nodes")):
        report.sections.append(("Logs of the nodes", nodes.report()))
    return report
