"""Fixtures for tests on real Kafka."""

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
    "platforms",
    "profiles",
    "queries",
    "streams",
    "refill",
    "timely",
    "topics",
    "waiting",
)

from apps import Customer360, Tally  # noqa: E402
from clusters import ChangelogGate, write_long_changelog  # noqa: E402
from fixtures import (  # noqa: E402
    bin_dir,
    kafka,
    nodes,
    pytest_runtest_makereport,
    pytest_runtest_setup,
    release_bin_dir,
    s3,
    s3_server,
    topics,
)
from keeper import Keeper  # noqa: E402
from levers import Picky  # noqa: E402
from nodes import Nodes  # noqa: E402
from objects import Objects  # noqa: E402
from proxy import Proxy  # noqa: E402
from queries import Shop  # noqa: E402
from topics import Topics  # noqa: E402


@pytest.fixture
def proxy(kafka):
    with Proxy(kafka) as proxy:
        yield proxy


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
