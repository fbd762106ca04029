"""What a workload is given, and one run of an application within it."""

import secrets
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path

from .broker import Broker
from .node import Node
from .options import Options

LEAT_SETTINGS = ["threads=1", "memory.bytes=256M"]


@dataclass(frozen=True)
class Job:
    """A topology that both sides have, on its topics."""

    name: str
    input: str
    output: str


@dataclass(frozen=True)
class Bench:
    options: Options
    broker: Broker
    folder: Path
    programs: Path
    peer: list[str]

    @property
    def sides(self) -> list[str]:
        return [self.options.side] if self.options.side else ["leat", "peer"]

    def command(self, side: str, job: Job) -> list[str]:
        arguments = [job.name, job.input, job.output, "run"]
        if side == "peer":
            return [*self.peer, *arguments]
        settings = _flags([*LEAT_SETTINGS, *self.options.set])
        if job.name == "profiles":
            return [str(self.programs / "customer360"), "run", *settings]
        return [str(self.programs / "bench-count"), *arguments, *settings]

    @contextmanager
    def application(self, side: str, job: Job) -> Iterator["Application"]:
        """A new application. Afterwards its nodes, its state and the new topics are gone."""
        application = Application(self, side, job, f"{side}-{job.name}-{secrets.token_hex(4)}")
        earlier_topics = self.broker.topics()
        self.broker.create(job.output)
        try:
            yield application
        finally:
            application.kill()
            shutil.rmtree(self.folder / "state", ignore_errors=True)
            self.broker.delete(self.broker.topics() - earlier_topics)


@dataclass(frozen=True)
class Application:
    bench: Bench
    side: str
    job: Job
    id: str
    nodes: list[Node] = field(default_factory=list)

    def start_node(self, *settings: str) -> Node:
        name = f"{self.id}-{len(self.nodes)}"
        common = [
            f"bootstrap.servers={self.bench.broker.address}",
            f"application.id={self.id}",
            f"state.dir={self.bench.folder / 'state' / name}",
        ]
        command = [*self.bench.command(self.side, self.job), *_flags([*common, *settings])]
        self.nodes.append(Node(command, self.bench.folder / "logs" / f"{name}.log"))
        return self.nodes[-1]

    def check(self) -> None:
        for node in self.nodes:
            node.check()

    def kill(self) -> None:
        for node in self.nodes:
            node.kill()


def _flags(settings: list[str]) -> list[str]:
    return [word for setting in settings for word in ("--set", setting)]
