"""Running tests/apps/platform_check.c, and brokers that mislead its direct reader."""

import contextlib
import os
import struct
import subprocess
import threading
from pathlib import Path

from proxy import FETCH, LIST_OFFSETS, METADATA, Proxy

TESTS = Path(__file__).resolve().parents[1]
TIMEOUT_S = 180
DIRECT_METADATA_VERSION = 9  # librdkafka uses a later one.
NO_TAGS = NULL = b"\0"


@contextlib.contextmanager
def platform_check(bin_dir, scenario, bootstrap, name, **variables):
    """Gives the process. At the end it must exit with 0."""
    environment = {
        "TSAN_OPTIONS": f"suppressions='{TESTS / 'tsan.supp'}'",
        "LSAN_OPTIONS": f"suppressions='{TESTS / 'lsan.supp'}'",
        **os.environ,
        **variables,
    }
    with subprocess.Popen(
        [bin_dir / "platform_check", scenario, bootstrap, name],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        text=True,
        bufsize=1,
        env=environment,
    ) as program:
        watchdog = threading.Timer(TIMEOUT_S, program.kill)
        watchdog.start()
        try:
            yield program
            program.stdin.close()
            assert program.wait() == 0
        finally:
            watchdog.cancel()
            program.kill()


def text(value):
    return bytes([len(value) + 1]) + value.encode()


def array(*structs):
    return bytes([len(structs) + 1]) + b"".join(item + NO_TAGS for item in structs)


class Broker(Proxy):
    """One address of a made-up cluster, whose topic is the real broker's.

    `view` gives the cluster as this broker would describe it: a Broker for each id, the id that
    leads the topic's one partition, and that leader's epoch. `on_fetch` is given each fetch, and
    may answer it.
    """

    def __init__(self, kafka, topic):
        super().__init__(kafka)
        self.topic = topic
        self.view = lambda request: ({1: self}, 1, 0)
        self.on_fetch = lambda request: None
        self.surveys = 0
        self.served = 0  # Fetches that went on to the real broker.
        self.admit = self._admit

    def _admit(self, request):
        if request.api_key == METADATA and request.api_version == DIRECT_METADATA_VERSION:
            self.surveys += 1
            request.answer(self._metadata(*self.view(request)))
        if request.api_key in (FETCH, LIST_OFFSETS):  # The real broker knows no such epochs.
            at = request.frame.index(text(self.topic)) + len(text(self.topic)) + 5
            request.frame = request.frame[:at] + struct.pack(">i", -1) + request.frame[at + 4 :]
        if request.api_key == FETCH:
            self.on_fetch(request)
            self.served += not request.answered
        return True

    def _metadata(self, brokers, leader, epoch):
        listed = [
            struct.pack(">i", id_) + text("127.0.0.1") + struct.pack(">i", port) + NULL
            for id_, broker in brokers.items()
            for port in broker.ports.values()
        ]
        partition = struct.pack(">hiii", 0, 0, leader, epoch) + 3 * array()
        topic = bytes(2) + text(self.topic) + bytes(1) + array(partition) + bytes(4)
        cluster = array(*listed) + NULL + struct.pack(">i", leader)
        return NO_TAGS + bytes(4) + cluster + array(topic) + bytes(4) + NO_TAGS

    def answer_fetch(self, request, code=0, end=-1, replica=-1):
        """With no records."""
        partition = struct.pack(">ihqqq", 0, code, end, end, 0) + NULL
        partition += struct.pack(">i", replica) + NULL
        request.answer(NO_TAGS + bytes(10) + array(text(self.topic) + array(partition)) + NO_TAGS)

    @staticmethod
    def throttle_fetch(request, duration_ms):
        request.answer(NO_TAGS + struct.pack(">ihi", duration_ms, 0, 0) + array() + NO_TAGS)
