"""Nodes as child processes: their logs, their HTTP servers and their ends."""

import http.client
import json
import os
import re
import shutil
import signal
import subprocess
from contextlib import closing, suppress
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import quote, urlsplit

from brokers import free_port
from waiting import PATIENCE_S, wait_until

SANITIZER_REPORT = re.compile(r"(ERROR|WARNING|SUMMARY): \w+Sanitizer|: runtime error: ")
SHOWN_LINES = 150


def clean_environment(extra=None):
    """Ours, less anything that a program would take for a setting."""
    kept = {name: value for name, value in os.environ.items() if not name.startswith("LEAT_")}
    return kept | (extra or {})


def set_flags(settings):
    pairs = [f"{key}={value}" for key, value in settings.items() if value is not None]
    return [word for pair in pairs for word in ("--set", pair)]


def run_program(program, *arguments, given=b"", status=0, environment=None):
    """Runs a program to its end, and checks its exit status."""
    result = subprocess.run(
        [program, *(word if isinstance(word, bytes) else str(word) for word in arguments)],
        input=given,
        capture_output=True,
        env=clean_environment(environment),
        timeout=3 * PATIENCE_S,
    )
    log = result.stderr.decode(errors="replace")
    assert result.returncode == status and not SANITIZER_REPORT.search(log), log
    return result


@dataclass
class Answer:
    status: int
    headers: http.client.HTTPMessage
    body: bytes

    def json(self):
        return json.loads(self.body)


def connect(url, tls=None):
    parts = urlsplit(url)
    assert parts.hostname == "127.0.0.1", url
    if parts.scheme == "https":
        return http.client.HTTPSConnection(parts.netloc, timeout=PATIENCE_S, context=tls)
    return http.client.HTTPConnection(parts.netloc, timeout=PATIENCE_S)


def http_get(url, follow=False, *, method="GET", body=None, headers=None, tls=None):
    """Sends the path exactly as it is written. None if nothing listens there."""
    for _ in range(5):
        connection = connect(url, tls)
        try:
            connection.request(method, url.partition(urlsplit(url).netloc)[2], body, headers or {})
            response = connection.getresponse()
            answer = Answer(response.status, response.headers, response.read())
        except ConnectionError:
            return None
        finally:
            connection.close()
        if not follow or answer.status != 307:
            return answer
        url = answer.headers["Location"]
    raise AssertionError(f"a loop of redirects, at {url}")


def bearer(token):
    return {"Authorization": f"Bearer {token}"} if token else {}


def key_path(store, key):
    # Dots too, since clients and servers may take "." and ".." for folders.
    return f"/v1/stores/{store}/keys/" + quote(key, safe="").replace(".", "%2E")


class Node:
    """One node, which may be started many times on the same folder and port."""

    def __init__(self, program, folder, settings, environment=None):
        self.program = program
        self.folder = Path(folder)
        self.folder.mkdir(parents=True)
        self.settings = {
            "state.dir": self.folder / "state",
            "http.listen": f"127.0.0.1:{free_port()}",
            "session.timeout.ms": 2000,
            "threads": 2,
            "memory.bytes": "128M",
        } | settings
        self.environment = environment or {}
        scheme = "https" if self.settings.get("http.tls.cert.file") else "http"
        self.url = f"{scheme}://{self.settings['http.listen']}"
        self.token = None  # These two are for the test's own requests.
        self.tls = None
        self.process = None
        self.logs = []
        self.end_is_known = True

    def start(self, settings=None, arguments=()):
        """`settings` hold for this run only."""
        assert not self.running
        self.logs.append(self.folder / f"run-{len(self.logs) + 1}.log")
        with self.logs[-1].open("wb") as log:
            self.process = subprocess.Popen(
                [self.program, "run", *arguments, *set_flags(self.settings | (settings or {}))],
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                env=clean_environment(self.environment),
            )
        self.end_is_known = False
        return self

    @property
    def running(self):
        return self.process is not None and self.process.poll() is None

    def check_running(self):
        assert self.running, f"{self.folder.name} ended with status {self.process.returncode}"

    def wait_for_exit(self):
        status = self.process.wait(PATIENCE_S)
        self.end_is_known = True
        return status

    def send(self, number):
        self.check_running()
        self.process.send_signal(number)

    def kill(self):
        self.send(signal.SIGKILL)
        self.wait_for_exit()

    def stop(self):
        self.send(signal.SIGTERM)
        assert self.wait_for_exit() == 0

    def wipe(self):
        assert not self.running
        shutil.rmtree(self.settings["state.dir"], ignore_errors=True)

    @property
    def log(self):
        """Of the latest run."""
        return self.logs[-1].read_text(errors="replace")

    def log_lines(self, pattern):
        return [line for line in self.log.splitlines() if re.search(pattern, line)]

    def wait(self, condition, what):
        """Like wait_until(), but fails at once if the node ends."""

        def alive_and_true():
            return condition() or self.check_running()

        return wait_until(alive_and_true, lambda: f"{what}; the status is {self.status()}")

    def wait_for_log(self, pattern):
        return self.wait(lambda: re.search(pattern, self.log), f"'{pattern}' in the log")

    def get(self, path, follow=False, *, headers=None, **request):
        headers = bearer(self.token) if headers is None else headers
        return http_get(self.url + path, follow, headers=headers, tls=self.tls, **request)

    def post(self, path, document):
        return self.get(path, method="POST", body=json.dumps(document))

    def status(self):
        answer = self.get("/v1/status")
        return answer.json() if answer and answer.status == 200 else None

    def tasks(self, role=None):
        """This node's tasks by name; none while it does not answer."""
        tasks = (self.status() or {}).get("tasks", [])
        return {task["task"]: task for task in tasks if role in (None, task["role"])}

    def wait_for_active(self, count):
        """Each task that starts renews the patience, since a busy machine restores slowly."""
        while (active := len(self.tasks("active"))) != count:
            self.wait(lambda: len(self.tasks("active")) != active, f"{count} active tasks")

    def wait_for_parked(self, task):
        """Returns the reason."""
        return self.wait(lambda: self.tasks().get(task, {}).get("parked"), f"{task} to be parked")

    def lookup(self, store, key):
        """The value, or None if it is absent. Follows redirects, and waits out a 503."""

        def settled():
            answer = self.get(key_path(store, key), follow=True)
            return answer if answer and answer.status != 503 else None

        answer = self.wait(settled, f"an answer for {key!r}")
        assert answer.status in (200, 404), answer
        return answer.json() if answer.status == 200 else None

    def lookup_all(self, store, keys):
        """lookup() for many keys, on one connection where this node has the answer."""
        values = {}
        with closing(connect(self.url, self.tls)) as connection:
            for key in keys:
                with suppress(ConnectionError):
                    connection.request("GET", key_path(store, key), headers=bearer(self.token))
                    response = connection.getresponse()
                    body = response.read()
                    if response.status == 200:
                        values[key] = json.loads(body)
                        continue
                connection.close()
                values[key] = self.lookup(store, key)
        return values

    def peak_memory_bytes(self):
        status = Path(f"/proc/{self.process.pid}/status").read_text()
        return int(re.search(r"VmHWM:\s*(\d+) kB", status)[1]) * 1024


class Nodes:
    """Every node of one test."""

    def __init__(self, folder):
        self.folder = folder
        self.all = []

    def add(self, program, settings, environment=None):
        """A node that has not been started yet."""
        node = Node(program, self.folder / f"node-{len(self.all) + 1}", settings, environment)
        self.all.append(node)
        return node

    def report(self):
        """The ends of the last few logs of each node."""
        parts = []
        for log in (log for node in self.all for log in node.logs[-3:]):
            lines = log.read_text(errors="replace").splitlines()
            parts += [f"--- {log}", *lines[-SHOWN_LINES:]]
        return "\n".join(parts)

    def close(self):
        """Kills what still runs. Fails after a sanitizer's report, or an end nobody waited for."""
        surprises = [node for node in self.all if not node.running and not node.end_is_known]
        for node in self.all:
            if node.running:
                node.process.kill()
                node.process.wait()
        for log in (log for node in self.all for log in node.logs):
            text = log.read_text(errors="replace")
            assert not SANITIZER_REPORT.search(text), f"{log}:\n{text[-20000:]}"
        for node in surprises:
            node.check_running()
