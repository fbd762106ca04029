"""tests/apps/refill.c, and what its stores and tables must hold."""

import json
from collections import Counter
from operator import itemgetter

from apps import App
from lakes import Table, use_lake
from mirrors import Delta, Iceberg
from nodes import run_program, set_flags
from readers import HudiRs, Leat
from topics import java_long, last_values

FIRST_MS = 1_700_000_000_000
COLUMNS = itemgetter("id", "slot", "part", "note")


def time_of(number):
    return FIRST_MS + 1000 * number


def spoilt(rows):
    return [row | {"slot": row["slot"] + 10} for row in rows if row["id"] % 7]


def latest_of(rows):
    return list({row["slot"]: row for row in rows}.values())


class Refill(App):
    """`sent` has the rows in the input. The one with the id N has the time time_of(N)."""

    def __init__(self, topics, nodes, bin_dir, lake=None):
        super().__init__(topics, nodes, bin_dir / "refill")
        self.input, self.output = f"{self.id}-input", f"{self.id}-output"
        self.gate = nodes.folder / "gate"
        self.environment |= {"LEAT_TEST_INPUT": self.input, "LEAT_TEST_OUTPUT": self.output}
        self.environment["LEAT_TEST_GATE"] = str(self.gate)
        self.leat, self.sent = Leat(bin_dir), []
        if lake:
            use_lake(self, lake)
            self.settings["lake.commit.interval.ms"] = 3_600_000  # Only flushing ends a round.
            self.rows, self.latest = Table(lake, "rows"), Table(lake, "latest")
        self.home = self.node({"threads": 1})
        for topic in (self.input, self.output):  # Their records are years old.
            topics.create(topic, 2, {"retention.ms": "-1"})

    def build(self, words):
        self.environment["LEAT_TEST_BUILD"] = words

    def send(self, count, parts=(0, 1, 2), note="plain"):
        ids = range(len(self.sent), len(self.sent) + count)
        rows = [{"id": n, "slot": n % 20, "part": parts[n % len(parts)], "note": note} for n in ids]
        self.topics.write(
            self.input,
            [
                {"key": f"k{row['slot']}", "value": json.dumps(row), "partition": row["id"] % 2}
                | {"timestamp": time_of(row["id"])}
                for row in rows
            ],
        )
        self.sent += rows
        return rows

    def call(self, *words, status=0, settings=None):
        """A subcommand, with the settings and the folder of `home`. Gives all that it printed."""
        flags = set_flags(self.home.settings | (settings or {}))
        done = run_program(
            self.program, *words, *flags, status=status, environment=self.environment
        )
        return (done.stdout + done.stderr).decode()

    def run(self, until="end", *words, **options):
        return self.call("run", "--until", until, *words, **options)

    def reset(self, *words, status=0):
        keys = ("bootstrap.servers", "lake.url", "state.dir")
        flags = set_flags({key: self.home.settings.get(key) for key in keys})
        words = ("reset", self.id, *words, *flags)
        done = run_program(self.leat.program, *words, status=status, environment=self.environment)
        return (done.stdout + done.stderr).decode()

    def counts(self):
        return last_values(self.topics.read(self.output), java_long)

    def check_counts(self, rows):
        assert self.counts() == Counter(f"k{row['slot']}".encode() for row in rows)

    def store(self, name):
        """As the folder of `home` has it."""
        flags = set_flags(self.home.settings)
        done = run_program(
            self.program, "state", "dump", name, *flags, environment=self.environment
        )
        return [json.loads(line) for line in done.stdout.splitlines()]

    def check_table(self, table, rows, mirrors=True):
        expected = sorted(map(COLUMNS, rows))
        for reader in [self.leat, HudiRs(), *([Iceberg(), Delta()] if mirrors else [])]:
            assert sorted(map(COLUMNS, table.read(reader))) == expected, reader.name
        verified = self.leat.run("verify", table.url, env=table.env)
        assert verified.returncode == 0, verified.stdout

    def check_lake(self, rows):
        self.check_table(self.rows, rows)
        self.check_table(self.latest, latest_of(rows), mirrors=False)

    def events(self, table):
        records = self.topics.read(f"{self.id}-lake-events")
        events = [json.loads(record.value()) for record in records]
        return [each for each in events if (each["table"], each["event"]) == (table.name, "commit")]

    def check_no_scratch(self):
        assert [name for name in self.own_topics() if "backfill" in name] == []
