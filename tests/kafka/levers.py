"""tests/apps/picky.c, and the `leat` command as an operator would point it at an application."""

import json
import subprocess

from apps import Tally
from clusters import STEADY
from nodes import clean_environment, run_program

MENDED = {"LEAT_TEST_MENDED": "1"}


class Operator:
    def __init__(self, app):
        self.app = app
        self.program = app.program.with_name("leat")
        self.environment = {
            "LEAT_BOOTSTRAP_SERVERS": app.topics.bootstrap,
            "LEAT_STATE_DIR": str(app.nodes.folder / "no-state"),
        }

    def run(self, *words, status=0):
        """Returns its output, or its errors if it is expected to fail."""
        result = run_program(self.program, *words, status=status, environment=self.environment)
        return (result.stderr if status else result.stdout).decode()

    def ask(self, node, *words, status=0):
        return self.run(*words, "--url", node.url, status=status)

    def task(self, node, name):
        tasks = json.loads(self.ask(node, "status", "--json"))["tasks"]
        return next(task for task in tasks if task["task"] == name)

    def letters(self, *options):
        lines = self.run("dead-letters", "list", self.app.id, "--json", *options).splitlines()
        return [json.loads(line) for line in lines]

    def replay(self, *options, status=0):
        return self.run("dead-letters", "replay", self.app.id, *options, status=status)

    def start_replay(self, bootstrap=None):
        """The process, which the caller must end."""
        through = {"LEAT_BOOTSTRAP_SERVERS": bootstrap} if bootstrap else {}
        return subprocess.Popen(
            [self.program, "dead-letters", "replay", self.app.id, "--yes"],
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            env=clean_environment(self.environment | through),
        )


class Picky(Tally):
    def __init__(self, topics, nodes, bin_dir):
        super().__init__(topics, nodes, bin_dir)
        self.program = bin_dir / "picky"
        self.repartition = f"{self.id}-leat-repartition-again"
        self.settings |= STEADY
        self.operator = Operator(self)

    def finish(self, node):
        self.wait_for_offsets(self.input, node)
        self.wait_for_offsets(self.repartition, node)

    def check(self, node):
        self.finish(node)
        super().check(node)

    def mend(self, node):
        node.stop()
        node.environment = node.environment | MENDED
        return node.start()


def task_of(node, name="tally-0"):
    return node.tasks().get(name, {})
