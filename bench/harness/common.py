"""What every part of the harness uses: messages, failure, commands and waiting."""

import os
import random
import socket
import subprocess
import sys
import time
from collections.abc import Callable, Iterable
from contextlib import suppress
from pathlib import Path

from confluent_kafka import KafkaException

ROOT = Path(__file__).resolve().parents[2]
PARTITIONS = 8

# leat reads settings from LEAT_* variables, and the benchmark is of its defaults.
ENVIRONMENT = {name: value for name, value in os.environ.items() if not name.startswith("LEAT_")}

# Below the ephemeral range, so that no client takes a port before its server listens there.
_PORTS = range(24000, 30000)
_UNUSED_PORTS = iter(random.SystemRandom().sample(_PORTS, len(_PORTS)))


class BenchError(Exception):
    """A run cannot go on. The message is for the user."""


class Mismatch(Exception):
    """A result is wrong, so the workload has no figures."""


FAILURES = (BenchError, KafkaException, OSError)  # Anything else is a fault of the harness.


def say(message: str) -> None:
    print(f"{time.strftime('%H:%M:%S')} {message}", file=sys.stderr, flush=True)


def run_script(*command: str | Path) -> str:
    """Runs one of the project's scripts, which may talk to the user, and returns its output."""
    done = subprocess.run(command, stdout=subprocess.PIPE, text=True, check=False)
    if done.returncode:
        raise BenchError(f"{command[0]} failed; its message is above")
    return done.stdout


def run_program(*command: str | Path) -> str:
    """Runs a program quietly, and returns its output."""
    done = subprocess.run(command, capture_output=True, text=True, check=False, env=ENVIRONMENT)
    if done.returncode:
        raise BenchError(f"{command[0]} exited with {done.returncode}: {done.stderr[-2000:]}")
    return done.stdout


def flags(settings: Iterable[str]) -> list[str]:
    return [word for setting in settings for word in ("--set", setting)]


def wait_until(
    what: str, holds: Callable[[], bool], timeout_s: float = 180, every_s: float = 0.05
) -> None:
    deadline = time.monotonic() + timeout_s
    while not holds():
        if time.monotonic() > deadline:
            raise BenchError(f"waited {timeout_s:.0f} s for {what}")
        time.sleep(every_s)


def free_port() -> int:
    """None is given twice."""
    for port in _UNUSED_PORTS:
        with socket.socket() as probe, suppress(OSError):
            probe.bind(("127.0.0.1", port))
            return port
    raise BenchError(f"no port from {_PORTS[0]} to {_PORTS[-1]} is free")
