"""The `leat` command, against real nodes and against stand-ins that answer badly."""

import fcntl
import http.server
import json
import socket
import subprocess
import threading
from collections import Counter

import pytest
from apps import App, some_keys
from nodes import SANITIZER_REPORT, clean_environment, set_flags
from topics import java_long, last_values
from waiting import PATIENCE_S, wait_for_equal, wait_until

NOON_MS = 1715947200000  # 2024-05-17T12:00:00Z
LOOK_ALIKE = {"segment.bytes": "67108864"}


@pytest.fixture
def closed_address():
    """A port of ours that refuses connections."""
    with socket.socket() as holder:
        holder.bind(("127.0.0.1", 0))
        yield f"127.0.0.1:{holder.getsockname()[1]}"


@pytest.fixture
def leat(bin_dir, tmp_path, closed_address):
    """Runs the command, and returns its output, or its errors if it is expected to fail."""
    harmless = {
        "LEAT_BOOTSTRAP_SERVERS": closed_address,
        "LEAT_HTTP_LISTEN": closed_address,
        "LEAT_STATE_DIR": str(tmp_path / "no-state"),
    }

    def run(*arguments, status=0, environment=None):
        result = subprocess.run(
            [bin_dir / "leat", *map(str, arguments)],
            capture_output=True,
            text=True,
            env=clean_environment(harmless | (environment or {})),
            timeout=PATIENCE_S,
        )
        assert result.returncode == status, result.stdout + result.stderr
        assert not SANITIZER_REPORT.search(result.stderr), result.stderr
        return result.stderr if status else result.stdout

    return run


@pytest.fixture
def stand_in():
    """Makes servers that answer each path with (status, body) from their `answers`."""
    servers = []

    class Handler(http.server.BaseHTTPRequestHandler):
        def answer(self):
            self.server.requests.append(f"{self.command} {self.path}")
            status, body = self.server.answers.get(self.path, (404, {}))
            self.send_response(status)
            self.end_headers()
            try:
                self.wfile.write(body if isinstance(body, bytes) else json.dumps(body).encode())
            except ConnectionError:
                self.close_connection = True

        do_GET = do_PUT = do_DELETE = answer  # noqa: N815

        def log_message(self, *_):
            pass

    def make():
        server = http.server.ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        server.answers, server.requests = {}, []
        server.address = f"127.0.0.1:{server.server_port}"
        server.url = f"http://{server.address}"
        threading.Thread(target=server.serve_forever, args=[0.02], daemon=True).start()
        servers.append(server)
        return server

    yield make
    for server in servers:
        server.shutdown()
        server.server_close()


def test_help_and_version(leat):
    assert leat("--version").split()[0] == "leat"
    for command, flag in {"status": "--json", "drain": "--undo", "reset": "--yes"}.items():
        assert f"\n  {command} " in leat("--help")
        assert f"\n  {flag} " in leat(command, "--help") == leat("help", command)


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("", "a command is needed"),
        ("stauts", "did you mean 'status'?"),
        ("status --jsno", "did you mean '--json'?"),
        ("status --json=1", "--json takes no value"),
        ("status --url", "--url needs a value"),
        ("status --url nowhere", "not the address of a node"),
        ("status --set http.lisen=1", "http.listen"),
        ("status --set http.listen=127.0.0.1:0", "no fixed port"),
        ("drain", "NODE is missing"),
        ("drain a b", "unexpected argument 'b'"),
        ("drain a --timeout soon", "--timeout takes"),
        ("reset --yes", "APPLICATION is missing"),
        ("reset a/b", "not a valid name"),
        ("reset a --to 1 --to 2", "given twice"),
        ("reset a --to 2023-02-29", "--to cannot be"),
        ("reset a --to 2024-05-17T24:00", "--to cannot be"),
        ("reset a --to 1969-12-31", "--to cannot be"),
        ("reset a --to -1", "--to cannot be"),
    ],
)
def test_wrong_command_line(leat, line, message):
    assert message in leat(*line.split(), status=2)


def held(partition, role, granted, **more):
    fields = {"task": f"t-{partition}", "subtopology": "t", "partition": partition}
    return fields | {"role": role, "granted": granted, "lag": 7} | more


def test_status_of_a_troubled_cluster(leat, stand_in, closed_address):
    a, b, proxy = stand_in(), stand_in(), stand_in()
    urls = {"a": a.url, "b": b.url, "c": f"http://{closed_address}", "d": "", "e": a.url}
    members = [{"name": name, "url": url, "rack": "r\x1b[2J"} for name, url in urls.items()]
    owners = [{"active": url} for url in (a.url, b.url, None, urls["c"])]
    routes = {"version": 3, "nodes": members, "stores": {"s": {"partitions": owners}}}
    restore = {"done": 10, "total": 40, "seconds_left": 3.2}
    tasks = {
        "a": [held(0, "active", True, parked="poison\n\x9b"), held(2, "standby", False)],
        "b": [held(1, "restoring", True, restore=restore), held(0, "standby", False)],
    }
    a.answers["/v1/routes"] = 200, routes
    for name, server in {"a": a, "b": b}.items():
        status = {"application": "shop", "node": name, "tasks": tasks[name], "warnings": ["few"]}
        server.answers["/v1/status"] = 200, status

    environment = {"http_proxy": proxy.url, "no_proxy": "", "NO_PROXY": ""}
    text = leat("status", "--set", f"http.listen={a.address}", environment=environment)
    assert proxy.requests == []
    assert text.isascii() and "\x1b" not in text
    assert text.count("Warning: few") == 1
    for expected in [
        "shop: 5 nodes (3 not answering), 3 tasks, plan 3, not settled",
        f"parked on {a.address}: poison\\n",
        f"restoring on {b.address}: 10 of 40, 3 s left",
        "no answer: it has no HTTP server",
        "no answer: another node has that address",
        "No owner: store 's', partition 2",
        "Owner does not answer: store 's', partition 3",
    ]:
        assert expected in text, text

    text = leat("status", "--json", "--url", a.url + "/")
    cluster = json.loads(text)
    assert text.isascii() and "\x1b" not in text
    assert [task["active"] for task in cluster["tasks"]] == ["a", "b", None]
    assert [bool(node["error"]) for node in cluster["nodes"]] == [False, False, True, True, True]

    assert "leads to 'a', not to 'e'" in leat("drain", "e", "--url", a.url, status=1)
    assert "no node called 'z'" in leat("drain", "z", "--url", a.url, status=1)
    assert "PUT /v1/drain" not in a.requests


def test_status_of_something_else(leat, stand_in):
    assert "check that a node runs" in leat("status", status=1)
    server = stand_in()
    for answer, message in [
        ((404, b"gone"), "HTTP status 404"),
        ((200, b""), "not that of a leat node"),
        ((200, b"[" * 100000), "not that of a leat node"),
        ((200, b" " * (65 << 20)), "more than 67108864 bytes"),
    ]:
        server.answers["/v1/routes"] = answer
        assert message in leat("status", "--url", server.url, status=1)

    server.answers["/v1/routes"] = 200, {"nodes": [1, {"url": server.url}], "stores": {"s": 1}}
    server.answers["/v1/status"] = 200, {"tasks": [None, {"restore": {}}], "warnings": [2]}
    assert "2 nodes" in leat("status", "--url", server.url)
    server.answers["/v1/routes"] = 503, {}
    assert "no plan yet" in leat("status", "--url", server.url)


def test_drain_gives_up_waiting(leat, stand_in):
    server = stand_in()
    status = {"node": "a", "draining": True, "tasks": [held(0, "active", True)]}
    server.answers = {
        "/v1/drain": (200, status),
        "/v1/status": (200, status),
        "/v1/routes": (200, {"nodes": [{"name": "a", "draining": True}, {"name": "b"}]}),
    }
    assert "with 1 active task" in leat("drain", server.address, "--timeout", 0, status=1)
    assert "cannot be undone" in leat("drain", server.address, "--undo", status=1)


def test_status_and_drain(leat, tally):
    tally.create_input(4)
    first = tally.run_through(some_keys(100), {"rack": "east"})
    assert "no other node can take the 4 tasks" in leat("drain", first.url, status=1)
    assert "takes tasks again" in leat("drain", first.url, "--undo")

    second = tally.start({"rack": "west"})

    def roles():
        cluster = json.loads(leat("status", "--json", "--url", first.url))
        return {node["rack"]: (node["active"], node["standby"]) for node in cluster["nodes"]}

    wait_for_equal(roles, {"east": (2, 2), "west": (2, 2)})
    text = leat("status", "--url", second.url)
    print(text)
    assert f"{tally.id}: 2 nodes, 4 tasks" in text and text.count("leader") == 1

    assert "can be stopped" in leat("drain", first.status()["node"], "--url", second.url)
    assert not any(task["granted"] for task in first.tasks().values())
    assert "draining" in leat("status", "--url", second.url)
    second.wait_for_active(4)
    tally.count(some_keys(100))
    tally.check(second)

    leat("drain", first.url.removeprefix("http://"), "--undo")
    first.wait_for_active(2)


class WordCount(App):
    """Its topics have fixed names. Partition 2 of its input stays empty."""

    LINES = ("to be", "or not", "to be", "that is")

    def __init__(self, topics, nodes, bin_dir, leat):
        super().__init__(topics, nodes, bin_dir / "word_count")
        self.leat = leat
        topics.delete("lines", "word-counts")
        topics.create("lines", 3)
        lines = [
            {"value": line, "partition": number // 3, "timestamp": NOON_MS + 1000 * (number % 3)}
            for number, line in enumerate(self.LINES)
        ]
        topics.write("lines", lines)
        self.main = self.node()
        self.once = Counter(" ".join(self.LINES).split())

    def reset(self, *arguments, status=0):
        settings = {key: self.main.settings[key] for key in ("bootstrap.servers", "state.dir")}
        return self.leat("reset", self.id, *arguments, *set_flags(settings), status=status)

    def run(self, expected, node=None):
        """Until the input is done and the store has exactly these counts."""
        node = (node or self.main).start()
        self.wait_for_offsets("lines", node)
        node.wait(lambda: (node.status() or {}).get("lag") == 0, "no lag")
        counts = {word: node.lookup("counts", word) for word in self.once}
        assert counts == {word: expected.get(word) for word in self.once}
        return node

    def offsets(self):
        """Their metadata shows in what a node does next: Python's client reads past its end."""
        return self.topics.offsets(self.id, "lines")

    def internal(self, kind=""):
        return sorted(name for name in self.own_topics() if f"-leat-{kind}" in name)


@pytest.fixture
def words(topics, nodes, bin_dir, leat):
    return WordCount(topics, nodes, bin_dir, leat)


def test_reset_to_the_start(words, topics):
    assert "--input TOPIC" in words.reset(status=1)
    words.run(words.once)
    assert "is running: its group has 1 member" in words.reset("--yes", status=1)
    words.main.stop()
    internal = words.internal()
    topics.create(f"{words.id}-leat-changelog-sink")
    for other in (
        "2-leat-plan",
        "leat-changelog-2-leat-changelog-a",
        "leat-changelog-dead-letters",
    ):
        topics.create(f"{words.id}-{other}", config=LOOK_ALIKE)
    before = topics.names(), words.offsets()
    tasks = words.main.settings["state.dir"] / words.id / "tasks"

    text = words.reset()
    print(text)
    assert sorted(line.split()[-1] for line in text.splitlines() if "delete" in line) == internal
    assert "move lines partition 0 from 3 to 0" in text and f"remove folder {tasks}" in text
    assert (topics.names(), words.offsets()) == before and any(tasks.iterdir())

    assert words.reset("--yes").splitlines()[:-1] == text.splitlines()[:-1]
    assert topics.names() == before[0] - set(internal) and not tasks.exists()
    assert words.offsets() == [0, 0, 0]
    words.run(words.once)
    output = last_values(topics.read("word-counts"), java_long)
    assert {word.decode(): count for word, count in output.items()} == words.once


def test_reset_to_a_time_with_the_plan_gone_and_the_folder_kept(words, topics):
    words.run(words.once).stop()
    topics.delete(f"{words.id}-leat-plan")
    assert "--input TOPIC" in words.reset("--yes", status=1)
    assert "'lnies' does not exist" in words.reset("--input", "lnies", "--yes", status=1)

    folder = words.main.settings["state.dir"] / words.id
    with (folder / "node").open() as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        text = words.reset("--input=lines", "--to", "2024-05-17T13:30:00.5+01:30", "--yes")
    assert "to 2024-05-17T12:00:00.500Z" in text and "a node has it locked" in text
    assert "partition 1 from 1 to 1 (its end" in text
    assert words.internal() == [] and any((folder / "tasks").iterdir())
    words.run(Counter(["or", "not", "to", "be"]))


def test_reset_keeping_the_state(words):
    words.run(words.once).stop()
    before = words.internal()
    assert "delete" not in words.reset("--keep-state", "--to", NOON_MS + 2000, "--yes")
    assert words.offsets() == [2, 1, 0] and words.internal() == before
    node = words.run(words.once + Counter(["to", "be"]))
    assert node.status()["warnings"] == []


def test_reset_after_a_kill_and_an_interrupted_reset(words, topics):
    words.run(words.once).kill()

    def is_empty():
        (group,) = topics.admin.describe_consumer_groups([words.id]).values()
        return not group.result(PATIENCE_S).members

    def check_refusal():
        assert words.main.start().wait_for_exit() == 1
        assert "leat reset" in words.main.log

    wait_until(is_empty, "the node's session to end")
    topics.delete(words.internal("changelog")[0])
    check_refusal()
    topics.delete(*set(words.internal()) - {f"{words.id}-leat-plan"})
    topics.set_offsets(words.id, "lines", [0, 0, 0], "leat1:0:0:0")
    check_refusal()

    assert "no state to keep" in words.reset("--keep-state", status=1)
    words.reset("--yes")
    words.run(words.once)
