"""customer360 on four nodes, struck by one fault after another while sales flow.

LEAT_TEST_SEED decides the order of the faults, their victims and their moments. Each fault strikes
once. The loss of a broker needs LEAT_FULL=1, which also brings three rounds and the sanitizers.
"""

import os
import random
import signal
import time

import pytest
from apps import Customer360
from brokers import Kafka
from clusters import ChangelogGate, Cluster, flowing
from confluent_kafka.admin import AdminClient
from profiles import RETAIL, generated_sales, retail_sales
from proxy import Proxy
from topics import Topics, client_config, results, succeeds
from waiting import FULL

SEED = int(os.environ.get("LEAT_TEST_SEED", "1"))
ROUNDS = 3 if FULL else 1


class Chaos:
    """Each fault waits until the cluster works without what it took, and then gives that back."""

    def __init__(self, app, kafka, proxy, chance):
        self.app = app
        self.kafka = kafka
        self.proxy = proxy
        self.chance = chance
        self.cluster = Cluster(app, "profiles", {"commit.interval.ms": 50, "return.wait.ms": 1000})
        self.proxied = self.cluster.add("a", {"bootstrap.servers": proxy.bootstrap})
        self.nodes = [self.proxied, *self.cluster.form("abc")]

    def wait_for_progress(self):
        """Until all that has been written so far is committed."""
        topics = self.app.topics
        ends = topics.ends("sales")
        self.cluster.wait(
            lambda: all(map(int.__ge__, topics.offsets(self.app.id, "sales"), ends)),
            f"the offsets {ends}",
        )

    def carry_on(self):
        self.cluster.wait(self.cluster.agreed_routes, "a plan for those that are left")
        self.wait_for_progress()

    def kill(self):
        victim = self.chance.choice(self.nodes)
        self.cluster.kill(victim)
        if self.chance.random() < 0.5:  # Or else it is back before its session has expired.
            self.carry_on()
        self.cluster.start(victim)

    def zombie(self):
        victim = self.chance.choice(self.nodes)
        victim.send(signal.SIGSTOP)
        self.cluster.members.remove(victim)
        self.carry_on()
        victim.send(signal.SIGCONT)
        self.cluster.members.append(victim)

    def kill_the_leader_in_a_move(self):
        """Tasks are moving to a node that is still warming up, or that has just got the first."""
        target = self.proxied
        self.cluster.stop(target)
        target.wipe()
        self.cluster.settle()
        leader = self.cluster.leader()
        gate = self.proxy.admit = ChangelogGate(
            self.app.topics, f"{self.app.id}-leat-changelog-sales"
        )
        self.cluster.start(target)
        self.cluster.wait(lambda: target.tasks("restoring"), "a warm-up")
        if self.chance.random() < 0.5:
            gate.open()
            self.cluster.wait(lambda: any(t["granted"] for t in target.tasks().values()), "a grant")
        self.cluster.kill(leader)
        gate.open()
        self.carry_on()
        self.cluster.start(leader)

    def lose_a_rack(self):
        rack = [node for node in self.nodes if node.settings["rack"] == "a"]
        for node in rack:
            self.cluster.kill(node)
        self.carry_on()
        for node in rack:
            self.cluster.start(node)

    def wipe_a_disk(self):
        victim = self.chance.choice(self.nodes)
        self.cluster.kill(victim)
        victim.wipe()
        self.cluster.start(victim)

    def cut_a_node_off(self):
        if self.chance.random() < 0.5:
            self.proxy.down()
        else:
            self.proxy.admit = lambda request: False
        self.cluster.members.remove(self.proxied)
        self.carry_on()
        self.proxy.admit = lambda request: True
        self.proxy.down()
        self.proxy.up()
        self.cluster.members.append(self.proxied)

    def lose_a_broker(self):
        """The group's coordinator, since that loss touches every commit and every member."""
        topics = self.app.topics
        # A client of its own, since one that has asked before remembers the earlier coordinator.
        admin = AdminClient(client_config(topics.bootstrap))
        (group,) = succeeds(lambda: results(admin.describe_consumer_groups([self.app.id])))
        broker = group.coordinator.id
        self.kafka.kill(broker)
        self.wait_for_replicas(lambda in_sync: broker not in in_sync)
        topics.admin = AdminClient(client_config(topics.bootstrap))  # It knows the new leaders.
        self.carry_on()
        self.kafka.start(broker)
        self.wait_for_replicas(lambda in_sync: len(in_sync) == self.kafka.size)

    def wait_for_replicas(self, fit):
        def all_fit():
            # The question may go to the dead broker, and then waits for its whole timeout.
            topics = succeeds(lambda: self.app.topics.admin.list_topics(timeout=3)).topics.values()
            return all(fit(part.isrs) for topic in topics for part in topic.partitions.values())

        self.cluster.wait(all_fit, "Kafka's replicas")

    FAULTS = (
        kill,
        zombie,
        kill_the_leader_in_a_move,
        lose_a_rack,
        wipe_a_disk,
        cut_a_node_off,
        *[lose_a_broker] * FULL,
    )


def dwindling(records):
    """Takes ever smaller slices off the list, so that they last however long a fault does."""
    while records:
        size = len(records) // 200 + 1
        part, records[:size] = records[:size], []
        yield part


@pytest.fixture
def brokers(tmp_path):
    with Kafka(tmp_path / "kafka", size=3 if FULL else 1) as kafka:
        yield kafka


def test_profiles_stay_exact(brokers, nodes, bin_dir, release_bin_dir):
    print(
        f"LEAT_TEST_SEED={SEED}, with {'the retail data' if RETAIL.exists() else 'made-up sales'}"
    )
    sales = retail_sales() if RETAIL.exists() else generated_sales(bin_dir, 200000)
    records = sales.records
    chance = random.Random(SEED)
    faults = [
        fault for _ in range(ROUNDS) for fault in chance.sample(Chaos.FAULTS, len(Chaos.FAULTS))
    ]
    topics = Topics(brokers.bootstrap)
    app = Customer360(topics, nodes, bin_dir if FULL else release_bin_dir)
    app.create_input()

    with Proxy(brokers) as proxy:
        chaos = Chaos(app, brokers, proxy, chance)
        witness = topics.reader("profiles")
        for number, fault in enumerate(faults):
            start, end = (len(records) * n // len(faults) for n in (number, number + 1))
            share = records[start:end]
            with flowing(topics, "sales", dwindling(share)):
                time.sleep(chance.uniform(0.3, 1))
                print(time.strftime("%H:%M:%S", time.gmtime()), fault.__name__, flush=True)
                fault(chaos)
                witness.poll()
                chaos.cluster.settle().check_racks()
            topics.write("sales", share)

        app.check(chance.choice(chaos.nodes), sales.profiles)
        # check() has found that no count goes backwards or repeats in what a late reader gets.
        assert updates_of(witness.read()) == updates_of(topics.read("profiles"))
        for node in chaos.nodes:
            chaos.cluster.stop(node)
    topics.close()


def updates_of(records):
    return sorted((record.partition(), record.offset(), record.value()) for record in records)
