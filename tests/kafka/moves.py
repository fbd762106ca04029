"""Running `rescale`, `clone` and `export`, and killing them at each of their steps."""

import signal
import subprocess

from nodes import SANITIZER_REPORT, clean_environment, run_program, set_flags
from proxy import END_TXN
from waiting import PATIENCE_S

CREATE_TOPICS, DELETE_TOPICS = 19, 20
NAMES = (b"-leat-leader", b"-leat-seeder", b"-leat-rescale", b"-leat-changelog")


def flags_of(app, settings=None):
    return set_flags({"memory.bytes": "128M"} | app.settings | (settings or {}))


def command(app, *arguments, status=0, settings=None):
    """Returns all that it printed."""
    flags = flags_of(app, settings)
    done = run_program(app.program, *arguments, *flags, status=status, environment=app.environment)
    return (done.stdout + done.stderr).decode()


def begin(app, proxy, *arguments):
    """Starts a command that reaches Kafka through the proxy."""
    flags = flags_of(app, {"bootstrap.servers": proxy.bootstrap})
    return subprocess.Popen(
        [app.program, *map(str, arguments), *flags],
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        env=clean_environment(app.environment),
    )


def drain(app, node, *inputs):
    for topic in inputs or [app.input]:
        app.wait_for_offsets(topic, node)
    node.wait(lambda: (node.status() or {}).get("lag") == 0, "no lag")
    node.stop()


def resize(topics, topic, partitions):
    if partitions > topics.partitions(topic):
        topics.grow(topic, partitions)
    else:
        topics.delete(topic)
        topics.close()  # Its clients would remember the old one.
        topics.create(topic, partitions)


def rescale(app, partitions, *inputs):
    """As docs/rescaling.md has it."""
    arguments = ["rescale", "--partitions", partitions, "--yes"]
    assert "run this again" in command(app, *arguments)
    for topic in inputs or [app.input]:
        resize(app.topics, topic, partitions)
    assert "the nodes can start" in command(app, *arguments)


def refusal(node):
    assert node.start().wait_for_exit() == 1
    return node.log


class Killer:
    """Runs a command through the proxy again and again. It kills it just before, and then just
    after, the first request that changes Kafka and has not come by the same way before."""

    def __init__(self, app, proxy):
        self.app = app
        self.proxy = proxy
        self.kills = []

    def _admit(self, request):
        if request.api_key not in (CREATE_TOPICS, DELETE_TOPICS, END_TXN):
            return True
        self.way += ((request.api_key, *(name in request.frame for name in NAMES)),)
        if (count := self.kills.count(self.way)) == 2:
            return True
        self.kills.append(self.way)
        if count:
            request.deliver()
        self.process.kill()
        return False

    def run(self, *arguments, after_kill=lambda: None):
        """Returns what the first run that ended by itself printed."""
        self.proxy.admit = self._admit
        while True:
            self.way = ()
            self.process = begin(self.app, self.proxy, *arguments)
            try:
                text = self.process.communicate(timeout=3 * PATIENCE_S)[0].decode()
            finally:
                self.process.kill()
            assert not SANITIZER_REPORT.search(text), text
            if self.process.returncode != -signal.SIGKILL:
                assert self.process.returncode == 0, text
                return text
            after_kill()
