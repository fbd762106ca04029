"""The fixtures and hooks that several folders of tests share. Each conftest imports its own.

LEAT_TEST_BOOTSTRAP names a scratch broker on 127.0.0.1 to use instead of starting the shared one.
The tests delete topics there, and those of retention need the settings PROMPT_RETENTION.
"""

import os
from pathlib import Path

import pytest
from brokers import PROMPT_RETENTION, ROOT, Kafka, RunningKafka
from nodes import Nodes
from s3 import Bucket, S3Server
from topics import Topics
from waiting import FULL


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
def nodes(tmp_path):
    nodes = Nodes(tmp_path)
    yield nodes
    nodes.close()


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


def pytest_runtest_setup(item):
    if item.get_closest_marker("full") and not FULL:
        pytest.skip("it runs with --full")


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item):
    report = yield
    if report.failed and (nodes := (item.funcargs or {}).get("nodes")):
        report.sections.append(("Logs of the nodes", nodes.report()))
    return report
