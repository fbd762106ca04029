"""A node of either side as a process: starting, stopping, its costs and its HTTP answers."""

import http.client
import json
import os
import re
import subprocess
from contextlib import suppress
from pathlib import Path
from typing import Any

from .common import ENVIRONMENT, BenchError, flags, free_port

STOP_TIMEOUT_S = 90


def _spent_s(stat: str) -> float:
    fields = stat.rpartition(")")[2].split()
    return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")


def cpu_seconds(pid: int) -> float:
    """User and system time of all threads, those that have ended included."""
    return _spent_s(Path(f"/proc/{pid}/stat").read_text())


def compiling_seconds(pid: int) -> float:
    """The part of that which a JVM's compiler threads took."""
    spent_s = 0.0
    for thread in Path(f"/proc/{pid}/task").iterdir():
        with suppress(OSError):
            stat = (thread / "stat").read_text()
            spent_s += _spent_s(stat) if "CompilerThre" in stat else 0
    return spent_s


def fetch(address: str, path: str, method: str = "GET") -> bytes | None:
    """The body, or None unless the answer is 200."""
    connection = http.client.HTTPConnection(address, timeout=10)
    try:
        connection.request(method, path)
        response = connection.getresponse()
        return response.read() if response.status == 200 else None
    except (OSError, http.client.HTTPException):
        return None
    finally:
        connection.close()


class Node:
    """Each start uses the same state folder and address."""

    def __init__(self, command: list[str], log: Path, env: dict[str, str]) -> None:
        self.name = log.stem
        self.address = f"127.0.0.1:{free_port()}"
        self._command = [*command, "--set", f"http.listen={self.address}"]
        self._log = log
        self._env = ENVIRONMENT | env
        self.is_up = False  # As the harness means it to be.

    @property
    def pid(self) -> int:
        return self._process.pid

    def start(self, *settings: str) -> None:
        """The settings hold for this start alone."""
        command = [*self._command, *flags(settings)]
        with self._log.open("ab") as log:
            self._log_start = log.tell()
            self._process = subprocess.Popen(
                command, stdin=subprocess.DEVNULL, stdout=log, stderr=log, env=self._env
            )
        self.is_up = True

    def kill(self) -> None:
        if self.is_up:
            self._process.kill()
            self._process.wait()
        self.is_up = False

    def terminate(self) -> None:
        self._process.terminate()
        try:
            self._process.wait(STOP_TIMEOUT_S)
        except subprocess.TimeoutExpired:
            raise self.failure(f"was still there {STOP_TIMEOUT_S} s after SIGTERM") from None
        self.is_up = False

    def check(self) -> None:
        if (status := self._process.poll()) is not None:
            raise self.failure(f"exited with {status}")

    def failure(self, what: str) -> BenchError:
        tail = "\n".join(self._log.read_text(errors="replace").splitlines()[-25:])
        return BenchError(f"{self.name} {what}. Its log ends:\n{tail}")

    def peak_rss_mb(self) -> float:
        return self.process_status("VmHWM") / 1024

    def process_status(self, name: str) -> int:
        """A number from /proc/PID/status, where sizes are in KB."""
        self.check()
        status = Path(f"/proc/{self.pid}/status").read_text()
        return int(status.partition(f"\n{name}:")[2].split()[0])

    def caught_up(self) -> bool:
        return self.get("/readyz?caught_up") is not None

    def tasks(self, role: str) -> int:
        """How many tasks it has in that role."""
        return sum(task["role"] == role for task in self.copies())

    def copies(self) -> list[dict[str, Any]]:
        """The tasks in its status; none while it does not answer."""
        return list(json.loads(self.get("/v1/status") or '{"tasks": []}')["tasks"])

    def metric(self, name: str) -> float:
        """The sum of that metric's samples."""
        if (page := self.get("/metrics")) is None:
            raise self.failure("does not answer /metrics")
        samples = re.findall(rf"^{name}(?:{{.*}})? (\S+)$", page.decode(), re.MULTILINE)
        return sum(map(float, samples))

    def logged(self, pattern: str) -> list[re.Match[str]]:
        """The matches in the whole lines that it has logged since its last start."""
        self.check()
        text = self._log.read_bytes()[self._log_start :].rpartition(b"\n")[0]
        return list(re.finditer(pattern, text.decode(errors="replace"), re.MULTILINE))

    def get(self, path: str) -> bytes | None:
        self.check()
        return fetch(self.address, path)
