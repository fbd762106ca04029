"""A table's events, and applications that copy it by them, through kills and clusterings."""

import itertools
import json
import re
from collections import Counter

import pytest
from apps import App
from clusters import Cluster, flowing
from lakes import Table, use_lake, wait_for_a_round
from nodes import run_program
from waiting import wait_for_equal

ANY_COMMIT = re.compile(r"\.hoodie/(\d+)\.(commit|replacecommit)")
PARTS = 4


class Copier(App):
    """tests/apps/copier.c, on the table in `place`, a folder or a bucket."""

    def __init__(self, topics, nodes, bin_dir, place):
        super().__init__(topics, nodes, bin_dir / "copier")
        use_lake(self, place)
        self.table = Table(place, "rows")
        self.input, self.output = f"{self.id}-input", f"{self.id}-output"
        self.events = f"{self.id}-lake-events"
        self.sent = 0

    def writing(self):
        self.environment["LEAT_TEST_INPUT"] = self.input
        self.topics.create(self.input, 2)
        return self

    def copying(self, writer=None):
        self.environment["LEAT_TEST_OUTPUT"] = self.output
        self.environment |= {"LEAT_TEST_EVENTS": writer.events} if writer else {}
        return self

    def rows(self, count, note=""):
        ids = range(self.sent, self.sent + count)
        self.sent += count
        return [(None, json.dumps({"id": id, "part": id % PARTS, "note": note})) for id in ids]

    def cluster(self):
        run_program(self.program.parent / "leat", "lake", "cluster", self.table.url, "--by", "id")

    def commits(self):
        matches = map(ANY_COMMIT.fullmatch, self.table.names(".hoodie/"))
        return sorted(match.groups() for match in matches if match)

    def check_events(self):
        """They are the table's commits, each once. Returns those."""
        reader = self.topics.reader(self.events)

        def told(kind):
            events = (json.loads(record.value()) for record in reader.poll())
            return [event for event in events if event["event"] == kind]

        def untold_or_twice():
            commits = [(event["instant"], event["action"]) for event in told("commit")]
            return commits != self.commits() and (commits, self.commits())

        wait_for_equal(untold_or_twice, False)
        commits = told("commit")
        assert [event["previous"] for event in commits] == [
            None,
            *(event["instant"] for event in commits[:-1]),
        ]
        assert sum(event["rows"] for event in commits if event["action"] == "commit") == self.sent
        partitions = sorted(event["partition"] for event in told("partition"))
        assert partitions == [f"part={part}" for part in range(PARTS)]
        assert len(told("schema")) == 1
        assert {record.key() for record in reader.records} == {b"rows"}
        return commits

    def check_copy(self, writer):
        records = self.topics.reader(self.output).wait_for(writer.sent)
        ids = Counter(json.loads(record.value())["id"] for record in records)
        assert ids == Counter(range(writer.sent))
        assert self.topics.read(self.dead_letters) == []


@pytest.fixture
def new_app(topics, nodes, bin_dir, tmp_path):
    return lambda: Copier(topics, nodes, bin_dir, tmp_path / "lake")


def catch_up(app, nodes):
    nodes[0].wait(lambda: app.table.count() >= app.sent, f"{app.sent} rows in the table")
    wait_for_a_round(nodes)


@pytest.mark.tsan
def test_an_application_copies_its_own_table(new_app, topics):
    app = new_app().writing().copying()
    topics.write(app.input, app.rows(200))
    node = app.start()
    app.check_copy(app)
    app.check_events()
    assert topics.config(app.events, "retention.ms") == "-1"
    node.stop()


@pytest.mark.full
def test_a_table_in_a_bucket_is_copied(topics, nodes, bin_dir, s3):
    app = Copier(topics, nodes, bin_dir, s3).writing().copying()
    node = app.start()
    for _ in range(2):
        topics.write(app.input, app.rows(200))
        app.check_copy(app)
    app.check_events()
    node.stop()


@pytest.mark.full
def test_events_and_a_copy_outlast_kills_of_the_publisher(new_app, topics):
    app = new_app().writing()
    copier = new_app().copying(app)
    cluster = Cluster(app, "lake.rows.schema")
    cluster.form("ab")
    reader = copier.start()

    def publisher():
        found = (n for n in cluster.members if "lake.rows.publish-0" in n.tasks("active"))
        return next(found, None)

    def wait_for_a_commit():
        before = len(app.commits())
        cluster.wait(lambda: len(app.commits()) > before, "another commit")

    with flowing(topics, app.input, (app.rows(10) for _ in itertools.count())):
        for _ in range(3):
            victim = cluster.wait(publisher, "a publisher")
            wait_for_a_commit()
            cluster.kill(victim)  # Mostly between the commit and its event.
            wait_for_a_commit()
            cluster.start(victim)
        reader.kill()
        reader.start()
    catch_up(app, cluster.members)
    app.check_events()
    copier.check_copy(app)

    # An idle table's clustering is told, and gives no row again.
    app.cluster()
    assert app.check_events()[-1]["action"] == "replacecommit"
    topics.write(app.input, app.rows(10))
    copier.check_copy(app)
    for node in [reader, *cluster.members]:
        node.stop()


@pytest.mark.full
def test_a_large_snapshot_outlasts_kills_and_a_clustering(new_app, topics, tmp_path):
    app = new_app().writing()
    topics.write(app.input, app.rows(60000, "x" * 400))
    writer = app.start()
    catch_up(app, [writer])
    writer.stop()

    last_part, away = app.table.folder / f"part={PARTS - 1}", tmp_path / "away"
    last_part.rename(away)
    copier = new_app().copying(app)
    node = copier.start()
    output = topics.reader(copier.output)
    node.wait(output.poll, "the first rows")
    node.kill()
    node.wipe()
    node.start()
    node.wait(lambda: len(output.poll()) >= app.sent - app.sent // PARTS, "all that can be read")
    node.kill()

    away.rename(last_part)
    app.cluster()
    topics.write(app.input, app.rows(10))
    node.start()
    writer.start()
    copier.check_copy(app)
    assert "replacecommit" in [event["action"] for event in app.check_events()]
    node.stop()
    writer.stop()
