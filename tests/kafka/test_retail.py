"""customer360 through Kafka gives the exact profiles, whatever dies on the way."""

import os
import random
import time

import pytest
from apps import Customer360
from brokers import RELEASE_TO_CRASH, Kafka
from profiles import generated_sales, retail_sales
from topics import Topics, send
from waiting import FULL

KILLS = 20 if FULL else 3
SEED = int(os.environ.get("LEAT_TEST_SEED", "1"))
SLICES = 50
SLICE_INTERVAL_S = 0.01


@pytest.fixture
def sales(request, bin_dir):
    return retail_sales() if request.param == "retail" else generated_sales(bin_dir, 40000)


def split(records, parts):
    size = len(records)
    return [records[size * part // parts : size * (part + 1) // parts] for part in range(parts)]


def strike_in_mid_flow(app, node, records, chance, strike):
    """Feeds `records` a slice at a time. Once the node has committed some, calls `strike` at a
    random moment of the flow. Returns those that it has not fed."""
    producer = app.topics.producer({"linger.ms": 1})
    first, *slices = split(records, SLICES)
    send(producer, "sales", first)
    app.wait_for_offsets("sales", node)
    struck = chance.randrange(5, len(slices))
    for part in slices[:struck]:
        time.sleep(SLICE_INTERVAL_S)
        send(producer, "sales", part)
    time.sleep(chance.uniform(0, SLICE_INTERVAL_S))
    strike()
    return [record for part in slices[struck:] for record in part]


@pytest.mark.parametrize(
    "sales", ["retail", pytest.param("generated", marks=pytest.mark.tsan)], indirect=True
)
def test_loaded_sales_give_their_profiles(customer360, sales, tmp_path):
    (tmp_path / "sales.csv").write_bytes(sales.csv)
    customer360.load(tmp_path / "sales.csv")
    node = customer360.start()
    node.wait_for_active(customer360.PARTITIONS)
    node.wait(lambda: node.status()["lag"] == 0, "no lag")
    topics = customer360.topics
    assert topics.offsets(customer360.id, "sales") == topics.ends("sales")
    customer360.check(node, sales.profiles)
    node.stop()


@pytest.mark.parametrize("folder", ["kept", "wiped"])
@pytest.mark.parametrize(
    "sales", [pytest.param("retail", marks=pytest.mark.full), "generated"], indirect=True
)
def test_kills_at_random_moments(customer360, sales, folder):
    chance = random.Random(f"{SEED} {folder} {len(sales.csv)}")
    customer360.create_input()
    # Short commits, so that many kills fall inside one.
    node = customer360.node({"commit.interval.ms": 20, "session.timeout.ms": 1500})
    for share in split(sales.records, KILLS):
        if node.logs and chance.random() < 0.25:
            node.start().wait_for_log("restored|is active")
            node.kill()
        node.start()
        rest = strike_in_mid_flow(customer360, node, share, chance, node.kill)
        customer360.topics.write("sales", rest)
        if folder == "wiped":
            node.wipe()
    customer360.check(node.start(), sales.profiles)
    node.stop()


@pytest.fixture(scope="module")
def own_kafka(tmp_path_factory):
    with Kafka(tmp_path_factory.mktemp("restarted"), release=RELEASE_TO_CRASH) as kafka:
        yield kafka


@pytest.mark.parametrize(
    ("sales", "end"),
    [pytest.param("retail", Kafka.stop, marks=pytest.mark.full), ("generated", Kafka.kill)],
    indirect=["sales"],
)
def test_a_broker_restart(own_kafka, nodes, bin_dir, sales, end):
    app = Customer360(Topics(own_kafka.bootstrap), nodes, bin_dir)
    app.create_input()
    node = app.start({"commit.interval.ms": 20})
    chance = random.Random(SEED)

    def strike():
        app.topics.close()
        end(own_kafka)

    rest = strike_in_mid_flow(app, node, sales.records, chance, strike)
    own_kafka.start()
    app.topics.write("sales", rest)
    app.check(node, sales.profiles)
    node.stop()
    app.topics.close()
