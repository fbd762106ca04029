"""What a lookup may demand of a copy, and how it finds a key that could be on any node."""

import pytest
from apps import App, some_keys
from clusters import STEADY, Cluster, key_for_each_partition
from nodes import key_path, run_program, set_flags
from queries import requests_to, run_command, scan
from topics import send


def test_min_position_refuses_a_copy_that_lacks_the_write(tally):
    tally.create_input(2)
    key, _ = key_for_each_partition(tally.topics, tally.input)
    node = tally.run_through([key] * 3, STEADY)

    def ask(position):
        return node.get(f"{key_path('counts', key)}?min_position={position}")

    node.wait(lambda: ask(f"{tally.input}:0:2").status == 200, "the third write")
    answer = ask(f"{tally.input}:0:2")
    assert (answer.json(), answer.headers["Leat-Position"]) == (3, f"{tally.input}:0:2")
    early = ask(f"{tally.input}:0:3")
    assert (early.status, early.headers["Retry-After"]) == (503, "1")
    for wrong in [f"{tally.input}:1:0", f"{tally.input}:2:0", f"{tally.output}:0:0", "x", ""]:
        assert ask(wrong).status == 400, wrong


def test_scattered_keys_are_found_from_any_node(tally):
    tally.create_input(6)
    cluster = Cluster(tally, settings=STEADY | {"standby.replicas": 0})
    nodes = cluster.form("abc")
    tally.count(some_keys(120, distinct=60), {"partitioner": "consistent"})
    tally.wait_for_offsets(tally.input)

    def all_know():
        table = cluster.agreed_routes()
        return table and table["stores"]["counts"]["partitioner"] == "none"

    cluster.wait(all_know, "routes that name no partitioner")
    for node in nodes:
        assert {key: node.lookup("counts", key) for key in tally.expected} == tally.expected
        assert node.lookup("counts", b"nobody") is None
        assert scan(node, "counts", limit=7) == sorted(tally.expected.items())
    found = run_command(tally, "get", "counts", "key-1", "key-2", "--url", nodes[0].url)
    assert found.stdout == b"2\n2\n"


@pytest.mark.tsan
def test_a_writer_reads_its_own_writes_from_any_copy(tally):
    tally.create_input(1)
    nodes = Cluster(tally, settings=STEADY).form("abc")
    producer = tally.topics.producer({"linger.ms": 0})
    roles = set()
    for offset in range(12):
        send(producer, tally.input, [(b"key", b"count")])
        query = f"?min_position={tally.input}:0:{offset}&wait_ms=10000"
        answer = nodes[offset % 3].get(key_path("counts", b"key") + query, follow=True)
        assert (answer.status, answer.json()) == (200, offset + 1)
        roles.add(answer.headers["Leat-Role"])
    assert roles == {"active", "standby"}


@pytest.fixture
def directory(topics, nodes, bin_dir):
    app = App(topics, nodes, bin_dir / "directory")
    app.input = f"{app.id}-input"
    app.environment = {"LEAT_TEST_INPUT": app.input}
    topics.create(app.input, 5)
    return app


def test_a_partitioner_and_a_key_serde_of_its_own(directory):
    numbers = range(20)
    records = [{"key": n.to_bytes(8), "value": f"name-{n}", "partition": n % 5} for n in numbers]
    directory.topics.write(directory.input, records)
    cluster = Cluster(directory, "names", STEADY | {"standby.replicas": 0})
    nodes = cluster.form("ab")
    directory.wait_for_offsets(directory.input)
    store = cluster.agreed_routes()["stores"]["names"]
    assert (store["partitioner"], store["key_format"]) == ("remainder", "int64")
    for n in numbers:
        answers = {node.url: node.get(f"/v1/stores/names/keys/{n}") for node in nodes}
        assert answers.pop(store["partitions"][n % 5]["active"]).json() == f"name-{n}"
        assert [answer.status for answer in answers.values()] == [307]
    assert nodes[0].get("/v1/stores/names/keys/seven").status == 400
    page = nodes[0].get("/v1/stores/names/entries?from=8&to=11").json()
    assert page["entries"] == [{"key": n, "value": f"name-{n}"} for n in (8, 9, 10)]

    before = requests_to(nodes)
    asked = run_program(
        directory.program, "ask", nodes[0].url, *numbers, environment=directory.environment
    )
    assert asked.stdout.decode().splitlines() == [f"get {n} name-{n}" for n in numbers]
    assert requests_to(nodes) - before == len(numbers)
    for n in range(5):  # The command does not know the partitioner, and is redirected.
        found = run_command(directory, "get", "names", n, "--url", nodes[0].url)
        assert found.stdout == f'"name-{n}"\n'.encode()


@pytest.mark.tsan
def test_a_program_reads_its_own_node(directory, tmp_path):
    flags = set_flags(directory.settings | STEADY | {"state.dir": tmp_path / "state"})
    run = run_program(directory.program, "embed", 10, *flags, environment=directory.environment)
    gets = [f"get {n} name-{n}" for n in reversed(range(10))]
    scans = [f"scan {n} name-{n}" for n in range(10)]
    assert run.stdout.decode().splitlines() == [*gets, *scans, "999 is absent"]


def test_a_proxying_node_fetches_what_it_lacks(tally):
    tally.create_input(4)
    settings = STEADY | {"standby.replicas": 0, "http.proxy.lookups": "true"}
    nodes = Cluster(tally, settings=settings).form("ab")
    keys = key_for_each_partition(tally.topics, tally.input)
    tally.count(keys)
    tally.wait_for_offsets(tally.input)
    for node in nodes:
        for partition, key in enumerate(keys):
            position = f"{tally.input}:{partition}:0"
            answer = node.get(f"{key_path('counts', key)}?min_position={position}")
            assert (answer.json(), answer.headers["Leat-Position"]) == (1, position)
            run_command(tally, "get", "counts", key, "--no-routing", "--url", node.url)
        absent = node.get(key_path("counts", b"nobody"))
        assert (absent.status, absent.headers["Leat-Role"]) == (404, "active")
    assert requests_to(nodes, status="307") == 0
