"""What a lookup may demand of a copy, and how it finds a key that could be on any node."""

from apps import some_keys
from clusters import STEADY, Cluster, key_for_each_partition
from nodes import key_path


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
