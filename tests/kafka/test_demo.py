"""scripts/demo, as a newcomer runs it."""

import contextlib
import fcntl
import os
import re
import shlex
import signal
import subprocess
from pathlib import Path

import pytest
from brokers import ROOT
from nodes import clean_environment, http_get, run_program
from profiles import generated_sales
from waiting import PATIENCE_S

SCRIPT = ROOT / "scripts" / "demo"
PRESET = [] if os.environ.get("LEAT_FULL") == "1" else ["--preset", "brisk"]


class Demo:
    """Runs the script with a temporary folder of its own, which all its processes name."""

    def __init__(self, folder):
        self.folder = folder
        self.environment = clean_environment({"TMPDIR": str(folder)})

    def start(self, *arguments):
        return subprocess.Popen(
            [SCRIPT, *PRESET, *arguments],
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            env=self.environment,
            # A background job inherits an ignored SIGINT, which a shell could not trap.
            preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
        )

    def run(self, *arguments, status=0):
        with self.start(*arguments) as script:
            output = script.stdout.read()
        assert script.returncode == status, output
        return output

    def left_behind(self):
        found = list(self.folder.glob("leat-demo.*"))
        for command in Path("/proc").glob("[0-9]*/cmdline"):
            with contextlib.suppress(OSError):
                found += [command] * (bytes(self.folder) in command.read_bytes())
        return found


@pytest.fixture
def turn(tmp_path_factory):
    """Demos that start at the same moment would pick the same ports."""
    with (tmp_path_factory.getbasetemp().parent / "demo.lock").open("a") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        yield


@pytest.fixture
def demo(tmp_path, turn):
    (tmp_path / "temporary files").mkdir()
    demo = Demo(tmp_path / "temporary files")
    yield demo
    left = demo.left_behind()
    for folder in demo.folder.glob("leat-demo.*"):
        demo.run("--stop", folder)
    assert left == []


def test_it_survives_its_kill_and_can_be_kept(demo):
    output = demo.run("--keep")
    assert "in mid-flow" in output and "no sale was lost" in output
    assert "lake/sales    # 200000 rows" in output and "MERGE_ON_READ" in output
    read = shlex.split(re.search(r"To read: +(.*)", output)[1])
    assert run_program(*read).stdout.count(b"\n") == 200000
    url = re.search(r"To query: +curl -L (\S+)", output)[1]
    assert http_get(url, follow=True).json()["customer"] == url.rpartition("/")[2]
    demo.run(*shlex.split(re.search(r"To stop: +(.*)", output)[1])[1:])


@pytest.mark.full
def test_it_leaves_a_borrowed_kafka_as_it_was(demo, topics, bin_dir, tmp_path):
    sales = generated_sales(bin_dir, 40000)
    (tmp_path / "my sales.csv").write_bytes(sales.csv)
    topics.delete("sales", "profiles")
    before = topics.names()
    output = demo.run("--input", tmp_path / "my sales.csv", "--bootstrap", topics.bootstrap)
    lines = sum(profile["lines"] for profile in sales.profiles.values())
    assert f"{len(sales.profiles)} profiles, from {lines} sales" in output
    assert "lake/sales    # 40000 rows" in output
    assert f"lake/profiles    # {len(sales.profiles)} rows" in output
    assert topics.names() == before


@pytest.mark.parametrize("topic", ["sales", "profiles"])
def test_it_does_not_touch_topics_that_it_finds(demo, topics, topic):
    topics.delete("sales", "profiles")
    topics.create(topic)
    topics.write(topic, [(b"mine", b"precious")])
    before = topics.names()
    assert f"already has '{topic}'" in demo.run("--bootstrap", topics.bootstrap, status=1)
    assert (topics.names(), topics.ends(topic)) == (before, [1])


@pytest.mark.full
def test_it_cleans_up_when_it_is_interrupted(demo, topics):
    topics.delete("sales", "profiles")
    before = topics.names()
    with demo.start("--keep", "--bootstrap", topics.bootstrap) as script:
        assert any("kill -9" in line for line in script.stdout)
        script.send_signal(signal.SIGINT)
        assert script.wait(PATIENCE_S) == 130
    assert topics.names() == before


def test_a_bad_input_is_named_before_anything_starts(demo, tmp_path):
    assert "cannot read" in demo.run("--input", tmp_path / "missing.csv", status=1)
    (tmp_path / "bad.csv").write_text("a,b\n1,2\n")
    output = demo.run("--input", tmp_path / "bad.csv", status=1)
    assert "bad.csv" in output and "Starting" not in output
