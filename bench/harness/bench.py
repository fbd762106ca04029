"""What a workload is given, and one run of an application within it."""

import functools
import secrets
import shutil
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path

from .broker import Broker, GroupOffsets
from .common import PARTITIONS, ROOT, flags, run_script, wait_until
from .node import Node
from .options import Options
from .report import Figures

LEAT_SETTINGS = ["threads=1", "memory.bytes=256M"]
OPERATOR_JOBS = {"windows", "late-windows", "sessions", "join-stream", "join-table", "soak"}
LAKE_JOBS = {"lake-append", "lake-upsert"}
NEXMARK_JOBS = [f"nexmark-q{number}" for number in (1, 2, 3, 5, 7, 8)]
# Kafka Streams outgrows its usual heap on q8, and is slower in it on these others.
LARGE_HEAP_JOBS = ("nexmark-q3", "nexmark-q5", "nexmark-q7", "nexmark-q8")


@functools.cache
def _built(peer: str) -> list[str]:
    """The command that runs the peer in that folder of bench/."""
    return run_script(ROOT / "bench" / peer / "build").splitlines()


@dataclass(frozen=True)
class Job:
    """A topology that both sides have, on its topics."""

    name: str
    input: str
    output: str
    right: str = ""  # A second input, such as a join's.
    partitions: int = PARTITIONS  # Of the output.

    @property
    def inputs(self) -> list[str]:
        return [self.input, self.right] if self.right else [self.input]


@dataclass(frozen=True)
class Bench:
    options: Options
    broker: Broker
    folder: Path
    programs: dict[str, Path]  # Those that the workload has declared.
    # Runs that one workload has made, and another may use.
    shared_runs: dict[str, list[Figures]] = field(default_factory=dict)

    @property
    def sides(self) -> list[str]:
        return [self.options.side] if self.options.side else ["leat", "peer"]

    def with_settings(self, *settings: str) -> "Bench":
        return replace(self, options=replace(self.options, set=[*self.options.set, *settings]))

    def command(self, side: str, job: Job) -> list[str]:
        arguments = [job.name, ",".join(job.inputs), job.output, "run"]
        if side == "peer":
            java, options, *rest = _built("spark" if job.name in LAKE_JOBS else "peer")
            heap = ["-Xms768m", "-Xmx768m"] if job.name in LARGE_HEAP_JOBS else []
            return [java, options, *heap, *rest, *arguments]
        if side == "flink":
            return [*_built("flink"), *arguments]
        settings = flags([*LEAT_SETTINGS, *self.options.set])
        if job.name == "profiles":
            return [str(self.programs["customer360"]), "run", *settings]
        if job.name in NEXMARK_JOBS:
            query = job.name.removeprefix("nexmark-")
            return [str(self.programs["nexmark"]), query, "run", *settings]
        if job.name in LAKE_JOBS:
            return [str(self.programs["bench-lake"]), *arguments, *settings]
        program = "bench-operators" if job.name in OPERATOR_JOBS else "bench-count"
        return [str(self.programs[program]), *arguments, *settings]

    @contextmanager
    def application(self, side: str, job: Job, name: str = "") -> Iterator["Application"]:
        """A new application. Afterwards its nodes, its state and the new topics are gone."""
        name = name or f"{side}-{job.name}-{secrets.token_hex(4)}"
        application = Application(self, side, job, name)
        earlier_topics = self.broker.topics()
        self.broker.create(job.output, partitions=job.partitions)
        try:
            yield application
        finally:
            application.kill()
            for node in application.nodes:
                application.wipe(node)
            self.broker.delete(self.broker.topics() - earlier_topics)


@dataclass(frozen=True)
class Application:
    bench: Bench
    side: str
    job: Job
    id: str
    nodes: list[Node] = field(default_factory=list)

    def start_node(self, *settings: str) -> Node:
        node = self.add_node(*settings)
        node.start()
        return node

    def add_node(self, *settings: str, env: dict[str, str] | None = None) -> Node:
        """One that has yet to be started."""
        name = f"{self.id}-{len(self.nodes)}"
        common = [
            f"bootstrap.servers={self.bench.broker.address}",
            f"application.id={self.id}",
            f"state.dir={self.bench.folder / 'state' / name}",
        ]
        command = [*self.bench.command(self.side, self.job), *flags([*common, *settings])]
        self.nodes.append(Node(command, self.bench.folder / "logs" / f"{name}.log", env or {}))
        return self.nodes[-1]

    def wipe(self, node: Node) -> None:
        shutil.rmtree(self.bench.folder / "state" / node.name, ignore_errors=True)

    def await_input(self, share: float = 1, every_s: float = 0.05) -> int:
        """Waits until that share of the input is committed. Returns how many records are not."""
        topic = self.job.input
        left = records = sum(self.bench.broker.ends(topic))
        with closing(GroupOffsets(self.bench.broker, self.id)) as offsets:

            def is_committed() -> bool:
                nonlocal left
                self.check()
                left = records - sum(offsets.committed(topic))
                return left <= (1 - share) * records

            wait_until("the input to be committed", is_committed, 1800, every_s)
        return left

    def check(self) -> None:
        for node in self.nodes:
            if node.is_up:
                node.check()

    def kill(self) -> None:
        for node in self.nodes:
            node.kill()
