"""An application on four nodes, struck by one fault after another while records flow.

LEAT_TEST_SEED decides the order of the faults, their victims and their moments. Each fault strikes
once. The loss of a broker needs LEAT_FULL=1, which also brings three rounds and the sanitizers,
and the runs with storage policies.
"""

import itertools
import os
import random
import signal
import time
from collections import Counter

import pytest
from apps import Customer360
from brokers import RELEASE_TO_CRASH, Kafka
from clusters import ChangelogGate, Cluster, flowing
from confluent_kafka.admin import AdminClient
from keeper import HOUR_MS, Keeper, random_texts
from profiles import RETAIL, generated_sales, retail_sales
from proxy import Proxy
from queries import metric
from s3_proxy import cut_body, error, lose_answer
from topics import Topics, client_config, results, succeeds
from waiting import FULL

SEED = int(os.environ.get("LEAT_TEST_SEED", "1"))
ROUNDS = 3 if FULL else 1


class Chaos:
    """Each fault waits until the cluster works without what it took, and then gives that back."""

    def __init__(self, app, store, kafka, proxy, chance):
        self.app = app
        self.kafka = kafka
        self.proxy = proxy
        self.chance = chance
        self.cluster = Cluster(app, store, {"commit.interval.ms": 50, "return.wait.ms": 1000})
        self.proxied = self.cluster.add("a", {"bootstrap.servers": proxy.bootstrap})
        self.nodes = [self.proxied, *self.cluster.form("abc")]

    def wait_for_progress(self):
        """Until all that has been written so far is committed."""
        topics = self.app.topics
        ends = topics.ends(self.app.input)
        self.cluster.wait(
            lambda: all(map(int.__ge__, topics.offsets(self.app.id, self.app.input), ends)),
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
        gate = self.proxy.admit = ChangelogGate(self.app.topics, self.app.changelog)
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

    def wipe_every_disk(self):
        for node in self.nodes:
            self.cluster.kill(node)
            node.wipe()
        for node in self.nodes:
            self.cluster.start(node)

    def lose_the_archive_and_a_disk(self):
        """Tasks may have to wait for the archive, so it returns once one has missed it."""
        archive = self.app.bucket.proxy
        archive.down()
        self.wipe_a_disk()

        def is_missed():
            tasks = [task for node in self.nodes for task in node.tasks().values()]
            return any(task["archive_error"] for task in tasks)

        self.cluster.wait(is_missed, "a task to miss the archive")
        archive.up()

    def spoil_the_archives_answers(self):
        archive = self.app.bucket.proxy
        faults = [
            archive.inject(lose_answer, 10, lambda request: request.method != "GET"),
            archive.inject(cut_body, 5, lambda request: request.method == "GET"),
            archive.inject(error(503, "SlowDown"), 10),
        ]
        self.cluster.wait(lambda: not any(fault.left for fault in faults), "the bad answers")
        self.kill()

    NODE_FAULTS = (
        kill,
        zombie,
        kill_the_leader_in_a_move,
        lose_a_rack,
        wipe_a_disk,
        cut_a_node_off,
    )
    FAULTS = (*NODE_FAULTS, *[lose_a_broker] * FULL)
    ARCHIVE_FAULTS = (lose_the_archive_and_a_disk, spoil_the_archives_answers)


def dwindling(records):
    """Takes ever smaller slices off the list, so that they last however long a fault does."""
    while records:
        size = len(records) // 200 + 1
        part, records[:size] = records[:size], []
        yield part


@pytest.fixture
def brokers(tmp_path):
    with Kafka(tmp_path / "kafka", size=3 if FULL else 1, release=RELEASE_TO_CRASH) as kafka:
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
        chaos = Chaos(app, "profiles", brokers, proxy, chance)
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


class Lifetimes:
    """Orders for a Keeper with a TTL and a compactor, and what they must lead to."""

    TTL_MS = 400000
    STEP_MS = 1000
    KEPT_BYTES = 300

    def __init__(self, keeper, chance):
        self.keeper = keeper
        self.chance = chance
        self.texts = random_texts(2000, size=200)
        self.deadlines = {}
        self.expired = Counter()

    def expire(self, key):
        if key in self.keeper.expected and self.deadlines[key] <= self.keeper.time_ms:
            del self.keeper.expected[key]
            self.expired[key, self.deadlines[key]] += 1

    def order(self, key, number):
        self.expire(key)
        expected = self.keeper.expected
        verb = self.chance.choices(["put", "append", "delete"], [3, 6, 1])[0]
        if verb == "delete":
            expected.pop(key, None)
            return key, verb
        text = f"{self.texts[key]} {number}"
        earlier = expected.get(key, "") if verb == "append" else ""
        expected[key] = (earlier + text)[-self.KEPT_BYTES :]
        self.deadlines[key] = self.keeper.time_ms + self.TTL_MS
        return key, f"{verb} {text}"

    def slices(self):
        keys = list(self.texts)
        for number in itertools.count():
            self.keeper.time_ms += self.STEP_MS
            chosen = self.chance.sample(keys, 5)
            yield self.keeper.records([self.order(key, number) for key in chosen])

    def check(self, node):
        self.keeper.pass_time(self.STEP_MS)
        for key in self.texts:
            self.expire(key)
        self.keeper.check(node)


@pytest.fixture
def patient_broker(tmp_path):
    """With a proxy and its topics. It never applies a retention, so a short one only makes leat
    sweep and trim all the time, and a fault may last however long."""
    settings = {"log.initial.task.delay.ms": 24 * HOUR_MS}
    with Kafka(tmp_path / "kafka", settings=settings) as kafka, Proxy(kafka) as proxy:
        topics = Topics(kafka.bootstrap)
        yield kafka, proxy, topics
        topics.close()


@pytest.mark.full
@pytest.mark.parametrize("mode", ["sweeps", "snapshots"])
def test_entries_stay_exact_under_policies(patient_broker, nodes, bin_dir, request, mode):
    print(f"LEAT_TEST_SEED={SEED}")
    chance = random.Random(SEED)
    kafka, proxy, topics = patient_broker
    app = Keeper(topics, nodes, bin_dir)
    app.create_input(4)
    lifetimes = Lifetimes(app, random.Random(SEED))
    policy = {"ttl_ms": lifetimes.TTL_MS, "keep_last": lifetimes.KEPT_BYTES, "expired": app.expired}
    faults = [*Chaos.NODE_FAULTS, Chaos.wipe_every_disk]
    app.settings["changelog.retention.ms"] = 6000
    if mode == "snapshots":
        app.use_archive(request.getfixturevalue("s3"))
        app.settings["archive.grace.ms"] = 5000
        policy["archive_after_ms"] = lifetimes.TTL_MS // 4
        faults += Chaos.ARCHIVE_FAULTS
    app.set_policy(**policy)
    chaos = Chaos(app, "entries", kafka, proxy, chance)

    slices = lifetimes.slices()
    for fault in chance.sample(faults, len(faults)):
        with flowing(topics, app.input, slices):
            time.sleep(chance.uniform(0.3, 1))
            print(time.strftime("%H:%M:%S", time.gmtime()), fault.__name__, flush=True)
            fault(chaos)
            chaos.cluster.settle().check_racks()

    lifetimes.check(chance.choice(chaos.nodes))
    assert lifetimes.expired and all(topics.starts(app.changelog))
    assert mode == "sweeps" or metric(chaos.nodes, "leat_archived_entries")
    reports = topics.reader(app.expired)
    reports.wait_for(lifetimes.expired.total())
    chaos.wipe_every_disk()
    chaos.cluster.settle()
    lifetimes.check(chance.choice(chaos.nodes))
    reports.wait_for(lifetimes.expired.total())  # A check moves the time, so more may have expired.
    for node in chaos.nodes:
        chaos.cluster.stop(node)
    assert lifetimes.expired == Counter(
        (record.key(), int(dict(record.headers())["leat.entry.timestamp"]) + lifetimes.TTL_MS)
        for record in reports.read()
    )
