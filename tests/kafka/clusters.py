"""Several nodes of one application: their plan, records that flow meanwhile, and slow restores."""

import contextlib
import random
import re
import threading
from collections import Counter

from apps import some_keys
from confluent_kafka import TopicCollection
from proxy import FETCH
from topics import results, send
from waiting import PATIENCE_S, wait_until

# For a node that the test does not kill, so that a slow machine cannot expel it.
STEADY = {"session.timeout.ms": 60000}
# For a node behind a ChangelogGate, so that one fetch brings only a part of the changelog.
SMALL_FETCHES = {"kafka.max.partition.fetch.bytes": 1024}

LONG_CHANGELOG_PARTITIONS = 4
LONG_CHANGELOG_KEYS = some_keys(40, distinct=40)


class Cluster:
    """`members` are the nodes that should be in the plan."""

    def __init__(self, app, store="counts", settings=None):
        self.app = app
        self.store = store
        self.settings = settings or {}
        self.members = []

    def add(self, rack, settings=None):
        return self.start(self.app.node({"rack": rack} | self.settings | (settings or {})))

    def form(self, racks="abc"):
        nodes = [self.add(rack) for rack in racks]
        self.settle()
        return nodes

    def start(self, node, settings=None):
        self.members.append(node)
        return node.start(settings)

    def kill(self, node):
        self.members.remove(node)
        node.kill()

    def stop(self, node):
        self.members.remove(node)
        node.stop()

    def wait(self, condition, what):
        """Like wait_until(), but fails at once if a member ends."""

        def alive_and_true():
            for node in self.members:
                node.check_running()
            return condition()

        def describe():
            views = [f"{node.folder.name}: {node.status()} {routes(node)}" for node in self.members]
            return "\n".join([what, *views])

        return wait_until(alive_and_true, describe)

    def agreed_routes(self):
        """The routes, if all members have the same, and they list just the members."""
        first, *others = [routes(node) for node in self.members]
        urls = sorted(node["url"] for node in first["nodes"]) if first else None
        fits = urls == sorted(node.url for node in self.members)
        return first if fits and all(other == first for other in others) else None

    def settle(self):
        """Waits until nothing moves and every copy is warm. Returns the Placement."""

        def settled():
            before = self.agreed_routes()
            ready = before and before["settled"] and all(map(is_caught_up, self.members))
            return ready and self.agreed_routes() == before and before

        return Placement(self.wait(settled, "the cluster to settle"), self.store, self.app.nodes)

    def leader(self):
        def leaders():
            found = [node for node in self.members if (node.status() or {}).get("leader")]
            return found if len(found) == 1 else None

        return self.wait(leaders, "one leader")[0]

    def wait_for_commits(self, tasks, count=2):
        """Until each task, given with its node, has committed that many more epochs."""

        def sequences():
            return [node.tasks("active").get(task, {}).get("sequence", 0) for task, node in tasks]

        tasks = list(tasks)
        goals = [sequence + count for sequence in sequences()]
        self.wait(lambda: all(map(int.__ge__, sequences(), goals)), f"the epochs {goals}")

    def closings(self):
        """How often each task has been closed so far, on any node."""
        logs = [log.read_text(errors="replace") for node in self.app.nodes.all for log in node.logs]
        closed = r"task (\S+) is (?:committed and released|no longer ours)"
        return Counter(re.findall(closed, "".join(logs)))


class Placement:
    """Of one store's tasks, by the names that the sub-topology `tally` gives them."""

    def __init__(self, table, store, nodes):
        by_url = {node.url: node for node in nodes.all}
        tasks = {f"tally-{n}": task for n, task in enumerate(table["stores"][store]["partitions"])}
        self.table = table
        self.racks = {by_url[node["url"]]: node["rack"] for node in table["nodes"]}
        self.active = {name: by_url.get(task["active"]) for name, task in tasks.items()}
        self.standbys = {name: [by_url[url] for url in tasks[name]["standbys"]] for name in tasks}

    def actives_on(self, node):
        return {task for task, owner in self.active.items() if owner is node}

    def copies_on(self, node):
        return self.actives_on(node) | {task for task in self.active if node in self.standbys[task]}

    def loads(self, nodes):
        return [len(self.actives_on(node)) for node in nodes]

    def moved_since(self, earlier):
        return {task for task, owner in self.active.items() if owner is not earlier.active[task]}

    def check_racks(self, copies=2):
        for task, owner in self.active.items():
            racks = [self.racks[node] for node in (owner, *self.standbys[task])]
            assert len(racks) == len(set(racks)) == copies, f"{task} is in the racks {racks}"


def routes(node):
    answer = node.get("/v1/routes")
    return answer.json() if answer and answer.status == 200 else None


def is_caught_up(node):
    answer = node.get("/readyz?caught_up")
    return answer is not None and answer.status == 200


@contextlib.contextmanager
def flowing(topics, topic, slices):
    """Writes a slice of records every 20 ms, for as long as the block runs."""
    done = threading.Event()
    failures = []

    def feed():
        producer = topics.producer({"linger.ms": 1})
        try:
            while not done.wait(0.02) and (records := next(slices, None)):
                send(producer, topic, records)
        except Exception as failure:
            failures.append(failure)

    feeder = threading.Thread(target=feed)
    feeder.start()
    try:
        yield
    finally:
        done.set()
        feeder.join()
    assert not failures


def counting(tally, keys, order=b"count"):
    """For `with`: a flow of these keys into a Tally."""

    def slices():
        while True:
            tally.expected.update(keys)
            yield [(key, order) for key in keys]

    return flowing(tally.topics, tally.input, slices())


def key_for_each_partition(topics, topic):
    """Keys by their partition, as a producer places them. They are tried on another topic."""
    count = topics.partitions(topic)
    trial = f"trial-{topic}"
    topics.create(trial, count)
    topics.write(trial, [(f"key-{number}".encode(), b"") for number in range(20 * count)])
    keys = {record.partition(): record.key() for record in topics.read(trial)}
    topics.delete(trial)
    return [keys[partition] for partition in range(count)]


class ChangelogGate:
    """A proxy's `admit` that makes a restore as long as a test likes. It starts closed."""

    def __init__(self, topics, changelog):
        (found,) = results(topics.admin.describe_topics(TopicCollection([changelog])))
        uuid = found.topic_id
        halves = uuid.get_most_significant_bits(), uuid.get_least_significant_bits()
        topic_id = b"".join(half.to_bytes(8, "big", signed=True) for half in halves)
        self.marks = topic_id, changelog.encode()  # Which of them depends on the version of Fetch.
        self.changed = threading.Condition()
        self.allowance = 0
        self.waiting = 0

    def __call__(self, request):
        if request.api_key != FETCH or not any(mark in request.frame for mark in self.marks):
            return True
        with self.changed:
            self.waiting += 1
            admitted = self.changed.wait_for(lambda: self.allowance > 0, 3 * PATIENCE_S)
            self.waiting -= 1
            self.allowance -= admitted
        return admitted

    def allow(self, fetches):
        with self.changed:
            self.allowance = fetches
            self.changed.notify_all()

    def open(self):
        self.allow(float("inf"))


def write_long_changelog(tally, epochs=12):
    """Returns the node that wrote it. Each epoch has one record for each key."""
    tally.create_input(LONG_CHANGELOG_PARTITIONS)
    # Once idle it would sweep and trim the log, and others would copy its state instead.
    node = tally.start(STEADY | {"rack": "a", "commit.interval.ms": 10, "changelog.sweep.ratio": 0})
    chance = random.Random(1)
    for _ in range(epochs):
        texts = {key: chance.randbytes(200).hex().encode() for key in LONG_CHANGELOG_KEYS}
        tally.order([(key, b"append " + text) for key, text in texts.items()])
        tally.wait_for_offsets(tally.input, node)
    return node


def restore_a_little(node, gate):
    """Lets one fetch through at a time, until every task has begun. Returns their sequences."""

    def sequences():
        return {name: task["sequence"] for name, task in node.tasks().items()}

    node.wait(lambda: len(sequences()) == LONG_CHANGELOG_PARTITIONS, "a copy of every task")
    while not all((reached := sequences()).values()):
        gate.allow(1)
        node.wait(lambda: gate.allowance == 0 and gate.waiting, "the next fetch")
    return reached
