"""The applications under test, each with an id of its own and the checks of its results."""

import json
import subprocess
from collections import Counter, defaultdict

from nodes import clean_environment, run_program, set_flags
from profiles import by_customer
from topics import java_long, last_values, unique
from waiting import wait_for_equal, wait_until


class App:
    def __init__(self, topics, nodes, program):
        self.topics = topics
        self.nodes = nodes
        self.program = program
        self.id = unique(program.name)
        self.dead_letters = f"{self.id}-dead-letters"
        self.environment = {}
        self.settings = {
            "bootstrap.servers": topics.bootstrap,
            "application.id": self.id,
            # Else a node with an empty folder would wait for the one that had the state.
            "return.wait.ms": 0,
        }

    def node(self, settings=None):
        """A new node with a folder of its own, not started yet."""
        return self.nodes.add(self.program, self.settings | (settings or {}), self.environment)

    def start(self, settings=None):
        return self.node(settings).start()

    def diff_with(self, environment, *words):
        """The exit status of `diff` for such a build, and its differences, a line each."""
        words = [self.program, "diff", *map(str, words), "--json", *set_flags(self.settings)]
        environment = clean_environment(self.environment | environment)
        done = subprocess.run(words, env=environment, capture_output=True, text=True)
        assert done.returncode in (0, 3, 4) and not done.stderr, done.stderr
        found = json.loads(done.stdout)["differences"]
        return done.returncode, "\n".join(difference["what"] for difference in found)

    def own_topics(self):
        return [name for name in self.topics.names() if name.startswith(self.id)]

    def wait_for_offsets(self, topic, node=None):
        """Until the group has committed all of `topic`. Patience counts from the last commit."""
        ends = self.topics.ends(topic)
        wait = node.wait if node else wait_until
        seen = None

        def has_moved():
            nonlocal seen
            before, seen = seen, self.topics.offsets(self.id, topic)
            return seen != before

        while seen != ends:
            wait(has_moved, f"the offsets {ends} of {topic}")


class Tally(App):
    """tests/apps/tally.c. `expected` holds the counts that count() and order() have asked for."""

    def __init__(self, topics, nodes, bin_dir):
        super().__init__(topics, nodes, bin_dir / "tally")
        self.input = f"{self.id}-input"
        self.output = f"{self.id}-output"
        self.changelog = f"{self.id}-leat-changelog-tally"
        self.environment = {"LEAT_TEST_INPUT": self.input, "LEAT_TEST_OUTPUT": self.output}
        self.expected = Counter()

    def create_input(self, partitions=1):
        self.topics.create(self.input, partitions)

    def count(self, keys, config=None):
        self.order([(key, b"count") for key in keys], config)

    def order(self, records, config=None):
        self.topics.write(self.input, records, config)
        self.expected.update(key for key, _ in records)

    def run_through(self, keys, settings=None):
        """Counts `keys` on a new node, and returns it still running."""
        self.count(keys)
        node = self.start(settings)
        self.wait_for_offsets(self.input, node)
        return node

    def emitted(self):
        """Each key's committed counts, in their order."""
        counts = defaultdict(list)
        for record in self.topics.read(self.output):
            counts[record.key()].append(java_long(record.value()))
        return counts

    def check_output(self):
        assert self.emitted() == {key: [*range(1, n + 1)] for key, n in self.expected.items()}

    def check_store(self, node, most=200):
        expected = dict(list(self.expected.items())[:: len(self.expected) // most + 1])
        wait_for_equal(lambda: node.lookup_all("counts", expected), expected)

    def check(self, node):
        """Waits for the input to be done. The output and the store then have each record once."""
        self.wait_for_offsets(self.input, node)
        self.check_output()
        self.check_store(node)


def some_keys(count, distinct=20, prefix="key"):
    return [f"{prefix}-{number % distinct}".encode() for number in range(count)]


class Customer360(App):
    """Its topics have fixed names, so making one deletes those of the last."""

    PARTITIONS = 8

    def __init__(self, topics, nodes, bin_dir):
        super().__init__(topics, nodes, bin_dir / "customer360")
        self.input = "sales"
        self.changelog = f"{self.id}-leat-changelog-sales"
        topics.delete("sales", "profiles")

    def create_input(self):
        self.topics.create("sales", self.PARTITIONS)

    def load(self, path):
        bootstrap = f"bootstrap.servers={self.topics.bootstrap}"
        run_program(self.program, "load", path, "--set", bootstrap)

    def check(self, node, expected):
        """Waits for the input to be done. The topic and the store then have these profiles."""
        self.wait_for_offsets("sales", node)
        updates = self.topics.read("profiles")
        assert by_customer(last_values(updates).values()) == expected

        lines = Counter()
        for update in updates:
            ((customer, profile),) = by_customer([update.value()]).items()
            assert update.key() == customer.encode()
            assert profile["lines"] > lines[customer], f"{customer} went backwards, or repeated"
            lines[customer] = profile["lines"]

        wait_for_equal(lambda: node.lookup_all("profiles", expected), expected)
        assert node.lookup("profiles", "nobody") is None
        assert self.topics.read(self.dead_letters) == []
