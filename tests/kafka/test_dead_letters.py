"""`leat dead-letters`: each letter is replayed once, whatever happens to the command."""

import base64
import threading
from collections import Counter

import pytest
from apps import some_keys
from levers import Operator
from nodes import SANITIZER_REPORT
from profiles import by_customer, generated_sales, retail_sales
from proxy import END_TXN
from topics import last_values
from waiting import PATIENCE_S, wait_for_equal, wait_until

MANY = 1200  # Three transactions.


@pytest.mark.parametrize("data", ["generated", pytest.param("retail", marks=pytest.mark.full)])
def test_every_tenth_sale_is_rejected_and_replayed(customer360, topics, bin_dir, tmp_path, data):
    app, operator = customer360, Operator(customer360)
    sales = retail_sales() if data == "retail" else generated_sales(bin_dir, 6000)
    (tmp_path / "sales.csv").write_bytes(sales.csv)
    app.load(tmp_path / "sales.csv")
    node = app.node()
    node.program = bin_dir / "customer360_faulty"
    app.wait_for_offsets("sales", node.start())
    node.stop()

    def profiles():
        return by_customer(last_values(topics.read("profiles")).values())

    lines = sum(profile["lines"] for profile in sales.profiles.values())
    lacking = lines - sum(profile["lines"] for profile in profiles().values())
    assert lines / 12 < lacking < lines / 8

    node.program = app.program
    node.start()
    ends = topics.ends("sales")
    assert f"Would replay {lacking} letters" in operator.replay()
    assert topics.ends("sales") == ends
    assert f"Replayed {lacking} letters" in operator.replay("--yes")
    assert f"Replayed 0 letters\nReplayed before: {lacking}" in operator.replay("--yes")
    app.wait_for_offsets("sales", node)
    assert profiles() == sales.profiles
    wait_for_equal(lambda: node.lookup_all("profiles", sales.profiles), sales.profiles)


@pytest.mark.full
def test_listing_showing_and_choosing(picky, topics):
    operator = picky.operator
    assert "there is no topic" in operator.replay(status=1)
    picky.create_input()
    headers = [("trace", b"\x00\xff"), ("empty", b""), ("null", None)]
    odd = {"key": b"\x1b[2J\xff", "value": b"reject", "headers": headers, "timestamp": 1234}
    topics.write(picky.input, [odd])
    picky.expected[odd["key"]] += 1
    picky.order([(b"", b"reject"), (b"a", b"aside"), (b"b", b"reject-later")])
    node = picky.start()
    picky.finish(node)
    topics.write(picky.dead_letters, [(b"stray", b"")])

    letters = operator.letters()
    assert Counter(each["state"] for each in letters) == {"waiting": 3, "unreplayable": 2}
    (first,) = (each for each in letters if "key_base64" in each)
    assert base64.b64decode(first["key_base64"]) == odd["key"]
    assert (first["topic"], first["offset"], first["timestamp_ms"]) == (picky.input, 0, 1234)
    assert [header["name"] for header in first["headers"]] == ["trace", "empty", "null"]
    table = operator.run("dead-letters", "list", picky.id)
    shown = operator.run("dead-letters", "show", picky.id, first["id"])
    assert len(table.splitlines()) == 6 and "told to reject" in shown and "dawdle" in shown
    assert "\x1b" not in table + shown
    assert "no such letter" in operator.run("dead-letters", "show", picky.id, "0:999", status=1)
    assert "PARTITION:OFFSET" in operator.run("dead-letters", "show", picky.id, "one", status=2)
    assert [each["key"] for each in operator.letters("--step", "recount")] == ["b"]
    assert [each["key"] for each in operator.letters("--reason", "aside")] == ["a"]
    assert not operator.letters("--until", "2020-01-01")

    # Unmended, it becomes a new letter.
    assert "Replayed 1 letter\n" in operator.replay("--id", first["id"], "--yes")
    picky.finish(node)
    assert len(operator.letters()) == 5 and len(operator.letters("--all")) == 6

    picky.mend(node)
    assert "Replayed 1 letter\n" in operator.replay("--limit", 1, "--yes")
    account = operator.replay("--yes")
    assert "Replayed 2 letters" in account and "a step set it aside" in account
    picky.check(node)
    (output,) = (each for each in topics.read(picky.output) if each.key() == odd["key"])
    assert (output.headers(), output.timestamp()[1]) == (headers, 1234)


@pytest.fixture
def mended(picky):
    """A node of the mended build, after MANY letters."""
    picky.create_input(2)
    picky.order([(key, b"reject") for key in some_keys(MANY)])
    node = picky.start()
    picky.finish(node)
    return picky.mend(node)


class SecondCommit:
    """A proxy's `admit` that holds a replay at the end of its second transaction."""

    def __init__(self):
        self.requests = []
        self.released = threading.Event()

    def __call__(self, request):
        if request.api_key != END_TXN:
            return True
        self.requests.append(request)
        return len(self.requests) < 2 or self.released.wait(PATIENCE_S)

    def wait(self):
        wait_until(lambda: len(self.requests) >= 2, "the second commit")
        return self.requests[1]


@pytest.mark.full
@pytest.mark.parametrize("committed", [False, True], ids=["before a commit", "after one"])
def test_a_replay_is_killed(picky, mended, proxy, committed):
    proxy.admit = gate = SecondCommit()
    with picky.operator.start_replay(proxy.bootstrap) as replay:
        try:
            request = gate.wait()
        finally:
            replay.kill()
    if committed:
        request.deliver()
    assert f"Replayed {200 if committed else 700} letters" in picky.operator.replay("--yes")
    gate.released.set()
    picky.check(mended)
    assert picky.operator.letters() == []


@pytest.mark.full
def test_replays_at_once(picky, mended, proxy):
    proxy.admit = gate = SecondCommit()
    replays = [picky.operator.start_replay(proxy.bootstrap)]
    try:
        gate.wait()
        replays += [picky.operator.start_replay() for _ in range(3)]
        wait_until(lambda: any(each.poll() == 0 for each in replays[1:]), "one to get through")
        gate.released.set()
        said = [each.communicate(timeout=PATIENCE_S)[0] for each in replays]
    finally:
        for each in replays:
            each.kill()
    assert replays[0].returncode == 1 and "stopped after 500 letters" in said[0]
    assert not SANITIZER_REPORT.search("".join(said))
    picky.check(mended)


@pytest.mark.full
def test_state_that_is_built_anew_has_each_record_once(picky, topics, mended):
    assert "Replayed 500 letters" in picky.operator.replay("--limit", 500, "--yes")
    picky.finish(mended)
    mended.stop()
    picky.operator.run("reset", picky.id, "--yes")
    topics.delete(picky.output)
    picky.check(mended.start())
    account = picky.operator.replay("--yes")
    assert "Replayed 0 letters" in account and "Cannot replay 700" in account


@pytest.mark.full
def test_a_compacted_input_takes_no_replay(picky, topics):
    topics.create(picky.input, config={"cleanup.policy": "compact"})
    picky.order([(b"key", b"reject"), (b"key", b"newer")])
    picky.finish(picky.start())
    assert "its topic is compacted" in picky.operator.replay("--yes")
    assert topics.ends(picky.input) == [2]
