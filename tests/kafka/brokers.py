"""Real Kafka brokers, through scripts/kafka."""

import os
import random
import signal
import socket
import subprocess
from pathlib import Path

from waiting import wait_until

ROOT = Path(__file__).resolve().parents[2]

# A topic that has a retention loses its segments on time. The others keep records of any age.
PROMPT_RETENTION = {
    "log.retention.check.interval.ms": 500,
    "log.initial.task.delay.ms": 0,
    "log.retention.ms": -1,
}

# For a broker that goes down while transactions end. 4.3.0 to 4.4.0 can then lose their markers,
# which no client survives: docs/recovery.md, "A transaction that never ends".
RELEASE_TO_CRASH = "4.2.2"


def _our_ports():
    """Below the ephemeral range, so that no client takes a port while its server restarts. Each
    of pytest's workers has a share of its own."""
    worker = int(os.environ.get("PYTEST_XDIST_WORKER", "gw0").removeprefix("gw"))
    workers = int(os.environ.get("PYTEST_XDIST_WORKER_COUNT", "1"))
    ports = range(10000, 19000, 4)[worker::workers]
    return iter(random.SystemRandom().sample(ports, len(ports)))


_ports = _our_ports()


def _is_free(port):
    with socket.socket() as probe:
        try:
            probe.bind(("127.0.0.1", port))
        except OSError:
            return False
    return True


def free_port(count=1):
    """The first of up to four free ports in a row. None is given twice."""
    return next(first for first in _ports if all(map(_is_free, range(first, first + count))))


class Kafka:
    """A broker, or a cluster of `size`. As a context manager it starts and stops."""

    def __init__(self, folder, size=1, settings=None, release=None):
        self.folder = Path(folder)
        self.size = size
        self.settings = settings or {}
        self.release = release
        first = free_port(size)
        self.ports = list(range(first, first + size))
        self.bootstrap = ",".join(f"127.0.0.1:{port}" for port in self.ports)

    def __enter__(self):
        settings = [f"{key}={value}" for key, value in self.settings.items()]
        options = [word for setting in settings for word in ("--set", setting)]
        options += ["--release", self.release] if self.release else []
        self._script("start", None, "--port", self.ports[0], "--brokers", self.size, *options)
        return self

    def __exit__(self, *_):
        self.kill()

    def _script(self, action, only, *options):
        chosen = [] if only is None else ["--only", only]
        words = [ROOT / "scripts" / "kafka", action, "--dir", self.folder, *chosen, *options]
        # A test's broker does not live long enough to repay the optimising compiler.
        java = {"LEAT_KAFKA_JAVA_OPTIONS": "-XX:TieredStopAtLevel=1"}
        subprocess.run(list(map(str, words)), check=True, env=java | os.environ)

    def start(self, only=None):
        """Starts again, with the data that it had."""
        self._script("start", only)

    def stop(self, only=None):
        self._script("stop", only)

    def kill(self, only=None):
        for broker in range(self.size) if only is None else [only]:
            if pid := self.pid(broker):
                os.kill(pid, signal.SIGKILL)
                wait_until(lambda broker=broker: not self.pid(broker), "the broker to die")

    def pid(self, broker=0):
        """The process id, if that broker runs."""
        home = self.folder if self.size == 1 else self.folder / f"broker-{broker}"
        try:
            pid = int((home / "pid").read_text())
            command = Path(f"/proc/{pid}/cmdline").read_bytes()
        except OSError:
            return None
        return pid if bytes(home.resolve() / "server.properties") in command else None


class RunningKafka:
    """A broker that somebody else started, and will stop."""

    def __init__(self, bootstrap):
        self.bootstrap = bootstrap
        self.ports = [int(address.rpartition(":")[2]) for address in bootstrap.split(",")]
