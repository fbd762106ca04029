"""A node as its operator sees it: settings, folders, addresses, memory, signals and HTTP."""

import random
import signal

import pytest
from apps import Tally, some_keys
from nodes import key_path
from waiting import wait_for_equal

MIB = 1 << 20


@pytest.mark.parametrize(
    ("settings", "status", "words"),
    [
        ({"thread": 2}, 2, "did you mean 'threads'"),
        ({"commit.interval.ms": "soon"}, 2, "commit.interval.ms"),
        ({"on.bad.record": "ignore"}, 2, "dead-letter"),
        ({"http.listen": "127.0.0.1:70000"}, 2, "http.listen"),
        ({"kafka.no.such.property": 1}, 2, "no.such.property"),
        ({"kafka.isolation.level": "read_uncommitted"}, 2, "isolation.level"),
        ({"state.dir": "/dev/null/state"}, 1, "state.dir"),
        ({"replication.factor": 3}, 1, "replication"),
        ({"session.timeout.ms": 3600000}, 1, "session.timeout.ms"),
    ],
    ids=lambda value: next(iter(value)) if isinstance(value, dict) else "",
)
def test_a_wrong_setting_is_named(tally, settings, status, words):
    tally.create_input()
    node = tally.start(settings)
    assert node.wait_for_exit() == status
    assert words in node.log.splitlines()[-1]


def test_a_transaction_timeout_that_the_broker_refuses_is_named(tally):
    tally.create_input()
    node = tally.start({"transaction.timeout.ms": 2000000000})
    node.wait_for_log("To fix: set 'transaction.timeout.ms'")
    node.stop()


def test_a_folder_or_an_address_serves_one_node(tally):
    tally.create_input(2)
    first = tally.run_through(some_keys(100))
    for setting, value, words in [
        ("state.dir", first.settings["state.dir"], "state.dir"),
        ("http.listen", first.settings["http.listen"], "http.listen"),
        ("http.advertise", first.url, "belongs to member"),
    ]:
        second = tally.start({setting: value})
        assert second.wait_for_exit() == 1
        assert words in second.log.splitlines()[-1]
    tally.count(some_keys(100))
    tally.check(first)


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGINT], ids=lambda it: it.name)
def test_a_signal_commits_what_was_processed(tally, topics, number):
    tally.create_input()
    node = tally.start({"commit.interval.ms": 600000})
    node.wait_for_active(1)
    tally.count(some_keys(100))
    topics.write(tally.input, [(b"last", b"reject")])
    node.wait_for_log("told to reject")
    node.send(number)
    assert node.wait_for_exit() == 0
    assert topics.offsets(tally.id, tally.input) == [101]
    tally.check_output()


@pytest.mark.full
def test_memory_holds_with_many_tasks_and_more_state(topics, nodes, release_bin_dir):
    allowed_bytes, tasks, entries, entry_bytes = 128 * MIB, 48, 100000, 4096
    tally = Tally(topics, nodes, release_bin_dir)
    tally.create_input(tasks)
    keys = some_keys(entries, distinct=entries)

    def text(key):
        return random.Random(key).randbytes(entry_bytes // 2).hex()

    for first in range(0, entries, 10000):
        tally.order([(key, "append " + text(key)) for key in keys[first : first + 10000]])
    node = tally.node({"memory.bytes": allowed_bytes})
    for _ in ("processing", "restoring"):
        node.wipe()
        node.start().wait_for_active(tasks)
        tally.wait_for_offsets(tally.input, node)
        tally.check_store(node)
        assert all(node.lookup("texts", key) == text(key) for key in keys[::1000])
        # The setting covers caches and buffers. The rest is code, stacks and the libraries' own.
        assert node.peak_memory_bytes() < allowed_bytes + 64 * MIB
        node.stop()
    topics.delete(*tally.own_topics())


def test_any_key_can_be_read(tally):
    keys = [b"a/b", b"/", b"%", b"%2F", b"a+b", b"a b", b"..", b".", b"../x", b"a\x00b", b"\x00"]
    keys += [b"a", b"?#&=", b"\xff\xfe", "é🙂".encode(), b"", b"x" * 2000, b"a\r\nb"]
    tally.create_input(4)
    # Each gets another count, so that one key cannot be answered for with another's.
    first = tally.run_through([key for count, key in enumerate(keys, 1) for _ in range(count)])
    tally.check(first)
    assert first.get("/v1/stores/counts/keys/a+b").json() == tally.expected[b"a+b"]

    second = tally.start({"standby.replicas": 0})
    second.wait(lambda: second.tasks("active"), "a share of the tasks")
    for node in (first, second):

        def from_the_active(key, node=node):
            answer = node.get(key_path("counts", key) + "?role=active", follow=True)
            return answer.json() if answer.status == 200 else answer.status

        wait_for_equal(lambda: {key: from_the_active(key) for key in keys}, tally.expected)


def test_status_and_answers_say_where_they_stand(tally):
    tally.create_input()
    node = tally.run_through([b"key"] * 7, {"rack": 'rack "1"'})
    node.wait(lambda: node.status()["lag"] == 0, "no lag")
    status = node.status()
    assert (status["application"], status["url"]) == (tally.id, node.url)
    assert (status["rack"], status["leader"], status["draining"]) == ('rack "1"', True, False)
    (task,) = status["tasks"]
    position = f"{tally.input}:0:6"
    assert (task["task"], task["role"], task["position"]) == ("tally-0", "active", [position])
    assert (task["lag"], task["records"], task["parked"]) == (0, 7, None)

    answer = node.get(key_path("counts", b"key"))
    assert (answer.status, answer.json()) == (200, 7)
    assert answer.headers["Content-Type"].startswith("application/json")
    assert (answer.headers["Leat-Role"], answer.headers["Leat-Position"]) == ("active", position)
    assert 0 <= int(answer.headers["Leat-Staleness-Ms"]) <= 30000
    assert node.get("/healthz").status == node.get("/readyz").status == 200

    for path, expected in [
        (key_path("counts", b"absent"), 404),
        (key_path("nothing", b"key"), 404),
        ("/v1/nothing", 404),
        ("/v1/stores/counts/keys/%zz", 400),
        (key_path("counts", b"key") + "?max_staleness_ms=soon", 400),
    ]:
        problem = node.get(path)
        assert problem.status == problem.json()["status"] == expected, path
        assert problem.headers["Content-Type"] == "application/problem+json"
