"""A real Kafka Streams application (java/Original.java) to move from, and `import`."""

import functools
import subprocess
import tempfile

from brokers import ROOT
from nodes import run_program, set_flags
from serdes import JAVA, java_with
from topics import unique
from waiting import FULL, PATIENCE_S, wait_until

PEER = ROOT / "bench" / "peer"
STORES = f"BuiltInDslStoreSuppliers${'RocksDB' if FULL else 'InMemory'}DslStoreSuppliers"


@functools.cache
def compile_original():
    """The command that runs it, and the folder of its classes, which lasts while it is held."""
    java, jars = java_with(PEER / "pom.xml" if FULL else "pom.xml")
    classes = tempfile.TemporaryDirectory()
    sources = [JAVA / "Original.java", PEER / "src/main/java/leat/bench/Profile.java"]
    quick = [f"-J{option}" for option in java[1:]]
    words = [f"{java[0]}c", *quick, "-proc:none", "-cp", f"{jars}/*", "-d", classes.name, *sources]
    subprocess.run(words, check=True)
    quiet = "-Dorg.slf4j.simpleLogger.defaultLogLevel=warn"
    return [*java, quiet, "-cp", f"{classes.name}:{jars}/*", "leat.bench.Original"], classes


class Streams:
    """It runs inside `with`, and then stops cleanly. Its topics must exist. Only a full run fetches
    RocksDB for Java; stores in memory write the same changelogs."""

    def __init__(self, topics, folder, job, source, output, application=None, settings=()):
        self.topics = topics
        self.id = application or unique("streams")
        self.input = source
        self.arguments = [
            job,
            source,
            output,
            f"application.id={self.id}",
            f"bootstrap.servers={topics.bootstrap}",
            f"state.dir={folder / 'streams'}",
            "processing.guarantee=exactly_once_v2",
            f"dsl.store.suppliers.class=org.apache.kafka.streams.state.{STORES}",
            *settings,
        ]

    def __enter__(self):
        command, _ = compile_original()
        self.process = subprocess.Popen([*command, *self.arguments], stdin=subprocess.PIPE)
        return self

    def __exit__(self, failure, *_):
        try:
            if not failure:
                self.process.communicate(timeout=PATIENCE_S)
                assert self.process.returncode == 0
        finally:
            self.process.kill()
            self.process.wait()

    def drain(self):
        """Until it has committed all of its input, and then of its repartitions."""
        self._reach(self.input, self.topics.ends(self.input))
        for topic in self.topics.names():
            if topic.startswith(self.id) and topic.endswith("-repartition"):
                ends = [0] * self.topics.partitions(topic)
                for record in self.topics.read(topic):
                    ends[record.partition()] = record.offset() + 1
                self._reach(topic, ends)

    def _reach(self, topic, ends):
        seen = self.topics.offsets(self.id, topic)

        def has_moved():
            nonlocal seen
            assert self.process.poll() is None, "Kafka Streams has failed"
            before, seen = seen, self.topics.offsets(self.id, topic)
            return seen != before

        while any(offset < end for offset, end in zip(seen, ends, strict=True)):
            wait_until(has_moved, f"Kafka Streams to reach {ends} in {topic}")


def run_import(app, *arguments, status=0, environment=None):
    """Returns all that it printed."""
    result = run_program(
        app.program,
        "import",
        *arguments,
        *set_flags(app.settings),
        status=status,
        environment=app.environment | (environment or {}),
    )
    return (result.stdout + result.stderr).decode()


def move_in(customer360, folder, sales, application=None):
    """Runs `sales` through Kafka Streams, and imports that into `customer360`."""
    topics = customer360.topics
    customer360.create_input()
    topics.create("profiles", customer360.PARTITIONS)
    with Streams(topics, folder, "profiles", "sales", "profiles", application) as streams:
        topics.write("sales", sales)
        streams.drain()
    assert "Imported" in run_import(customer360, "--from", streams.id, "--yes")
