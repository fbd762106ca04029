"""`leat erase`: the key is gone at once, and its bytes once the report says so."""

import itertools
import json

import pytest
from clusters import STEADY, Cluster, flowing
from keeper import HOUR_MS, random_texts
from lakes import Customer360WithLake, first_lines, wait_for_a_round, whole_records
from nodes import run_program
from profiles import generated_sales
from queries import metric
from readers import Leat
from remnants import files_with
from test_two_phase import Filer
from timely import Timely, history, record
from traces import traces
from upkeep import run_json
from waiting import PATIENCE_S, wait_for_equal

MARKER = b"Qx7JmarkerV2kW9p"
# They sort last, and RocksDB's manifest and the ledger both name the last key of a file.
CUSTOMER, DORMANT = b"zy-" + MARKER, b"zz-" + MARKER
SECRET = f"lives at {MARKER.decode()}"


class Eraser:
    """The command, and the places where an application's bytes lie."""

    def __init__(self, app, kafka, bin_dir, deadline_ms):
        self.app, self.kafka, self.leat = app, kafka, bin_dir / "leat"
        self.archive = None
        app.settings["erase.deadline.ms"] = deadline_ms

    def use_archive(self, folder):
        folder.mkdir()
        self.archive = folder
        self.app.settings["archive.url"] = folder.as_uri()

    def run(self, node, *arguments, status=0):
        words = ["--url", node.url, "--timeout", int(2 * PATIENCE_S), *arguments]
        result = run_program(self.leat, "erase", *words, status=status)
        return (result.stderr if status else result.stdout).decode()

    def erase(self, node, key, *stores, flags=("--yes",)):
        named = [f"--store={store}" for store in stores]
        return json.loads(self.run(node, key, *named, *flags, "--json"))["entries"]

    def report(self, node, *flags):
        return json.loads(self.run(node, "--report", "--json", *flags))

    def places(self, nodes):
        """Where the marker is. `segments` are the broker's own files, if they are in reach."""
        changelog = self.app.topics.read(self.app.changelog, committed=False)
        found = {"changelog": any(MARKER in each.value() for each in changelog)}
        for node in nodes:
            found[node.folder.name] = bool(files_with(MARKER, node.settings["state.dir"]))
        for folder in ("snapshots", "chunks", "cold") if self.archive else ():
            found[folder] = bool(files_with(MARKER, self.archive, f"**/{folder}/*"))
        found["segments"] = bool(self.segments())
        return {place for place, has_it in found.items() if has_it}

    def segments(self, topic=None):
        folder = getattr(self.kafka, "folder", None)
        pattern = f"data/{topic or self.app.changelog}-*/*.log*"
        return folder and files_with(MARKER, folder, pattern)

    def expect_everywhere(self, nodes, *more):
        self.app.topics.configure(self.app.changelog, {"file.delete.delay.ms": 0})
        expected = {"changelog", *(node.folder.name for node in nodes), *more}
        expected |= {"segments"} if hasattr(self.kafka, "folder") else set()
        nodes[0].wait(lambda: self.places(nodes) == expected, f"the marker in {expected}")

    def expect_nowhere(self, nodes):
        """Only the broker, which deletes segments in its own time, may lag behind the report."""
        assert self.report(nodes[0], "--wait")["remaining"] == []
        assert self.places(nodes) <= {"segments"}
        nodes[0].wait(lambda: not self.segments(), "the broker to delete its segments")


def scrub_of(node):
    (task,) = node.get("/v1/erasures").json()["tasks"]
    return task


def test_a_key_is_erased_from_the_disk_and_the_changelog(keeper, kafka, bin_dir):
    eraser = Eraser(keeper, kafka, bin_dir, deadline_ms=2000)
    keeper.create_input()
    keeper.put(random_texts(50) | {CUSTOMER: SECRET})
    node = keeper.start(STEADY)
    keeper.finish(node)

    assert "Would erase 1 entry from 'entries'" in eraser.run(node, CUSTOMER, "--store=entries")
    refusal = eraser.run(node, CUSTOMER, "--store=entries", "--store=nil", "--yes", status=1)
    assert "there is no store 'nil'" in refusal
    assert "--store" in eraser.run(node, CUSTOMER, "--yes", status=2)
    keeper.check(node)
    eraser.expect_everywhere([node])

    assert eraser.erase(node, CUSTOMER, "entries") == {"entries": 1}
    assert node.lookup("entries", CUSTOMER) is None
    keeper.forget([CUSTOMER])
    eraser.expect_nowhere([node])
    keeper.check(node)
    assert f"topic {keeper.input}: an input topic" in eraser.run(node, "--report")

    node.stop()
    node.wipe()
    keeper.check(node.start())
    assert keeper.sources(node) == {"log"} and eraser.places([node]) == set()


@pytest.mark.full
def test_a_processor_erases_though_its_node_dies_at_once(keeper, kafka, bin_dir):
    eraser = Eraser(keeper, kafka, bin_dir, deadline_ms=24 * HOUR_MS)
    keeper.create_input()
    keeper.put(random_texts(50) | {CUSTOMER: SECRET})
    node = keeper.start()
    keeper.finish(node)
    eraser.expect_everywhere([node])
    assert metric([node], "leat_erasure_age_seconds") == 0

    keeper.order([(CUSTOMER, "erase")])
    keeper.forget([CUSTOMER])
    keeper.finish(node)
    node.wait(lambda: metric([node], "leat_erasure_age_seconds") > 0, "the erasure to age")
    node.kill()
    node.start({"erase.deadline.ms": 2000}).wait_for_active(1)
    eraser.expect_nowhere([node])
    keeper.check(node)
    assert metric([node], "leat_erasure_age_seconds") == 0


@pytest.mark.full
def test_the_report_says_what_remains_and_a_restart_forgets_nothing(keeper, kafka, bin_dir):
    eraser = Eraser(keeper, kafka, bin_dir, deadline_ms=24 * HOUR_MS)
    keeper.create_input(3)
    keeper.put(random_texts(50) | {CUSTOMER: SECRET})
    node = keeper.start()
    keeper.finish(node)
    assert eraser.report(node)["remaining"] == []
    escaped = "".join(f"%{byte:02x}" for byte in CUSTOMER)
    assert eraser.erase(node, escaped, "entries", flags=["--raw-key", "--yes"]) == {"entries": 1}
    keeper.forget([CUSTOMER])
    node.kill()

    node.start().wait_for_active(3)
    assert eraser.erase(node, CUSTOMER, "entries") == {"entries": 0}
    log, disk = eraser.report(node)["remaining"]
    (asked,) = [each for each in node.get("/v1/erasures").json()["tasks"] if each["waiting_ms"]]
    assert (log["task"], log["what"], disk["what"]) == (asked["task"], "changelog", "disk")
    assert log["due_ms"] == asked["waiting_ms"] + 24 * HOUR_MS
    waited = ["erase", "--report", "--wait", "--timeout=0", "--url", node.url]
    assert b"has not begun" in run_program(eraser.leat, *waited, status=1).stdout
    eraser.expect_everywhere([node])
    node.stop()

    node.start({"erase.deadline.ms": 2000}).wait_for_active(3)
    eraser.expect_nowhere([node])
    keeper.check(node)


@pytest.mark.full
def test_it_leaves_the_archive_and_every_node_despite_a_crash(keeper, kafka, bin_dir, tmp_path):
    eraser = Eraser(keeper, kafka, bin_dir, deadline_ms=16000)
    eraser.use_archive(tmp_path / "archive")
    keeper.set_policy(archive_after_ms=HOUR_MS)
    keeper.create_input()
    # So large a file is not worth rewriting for a few keys, unless they are erased.
    filler = {f"key-{number:05}".encode(): f"{number:0200}" for number in range(2000)}
    keeper.put(filler | {b"returns": SECRET, CUSTOMER: SECRET, DORMANT: SECRET})
    cluster = Cluster(keeper, "entries", {"standby.replicas": 2})
    nodes = cluster.form()
    keeper.pass_time(HOUR_MS)
    keeper.wait_for_archived(nodes[0], len(keeper.expected))
    keeper.append({CUSTOMER: " still"})
    (active,) = [node for node in nodes if node.tasks("active")]
    standby, absent = [node for node in nodes if node is not active]
    keeper.take_snapshots(active)
    eraser.expect_everywhere(nodes, "chunks", "cold")
    cluster.stop(absent)

    for key in (b"returns", CUSTOMER, DORMANT):
        assert eraser.erase(standby, key, "entries") == {"entries": 1}
        keeper.forget([key])
        if key == b"returns":
            keeper.put({key: "anew"})
    keeper.check_copies([active, standby])
    active.wait(lambda: scrub_of(active)["clean_sequence"], "the scrub to be under way")
    cluster.kill(active)
    standby.wait_for_active(1)
    eraser.expect_nowhere([standby])
    assert metric([standby], "leat_archived_entries") == len(filler)

    assert absent.folder.name in eraser.places([absent])
    assert [each["url"] for each in eraser.report(standby)["departed"]] == [active.url, absent.url]
    assert absent.url in eraser.run(standby, "--report")
    cluster.start(absent)
    cluster.start(active)
    cluster.settle()
    eraser.expect_nowhere(nodes)
    assert eraser.report(standby)["departed"] == []
    keeper.check_copies(nodes)

    for node in nodes:
        cluster.kill(node)
    fresh = keeper.start()
    keeper.check(fresh)
    assert keeper.sources(fresh) == {"snapshot"} and eraser.places([fresh]) == set()
    assert scrub_of(fresh)["scrubbed_sequence"] == scrub_of(fresh)["clean_sequence"]


@pytest.mark.full
def test_windows_sessions_and_versions_go_with_their_key(topics, nodes, kafka, bin_dir):
    app = Timely(topics, nodes, bin_dir, "stores")
    eraser = Eraser(app, kafka, bin_dir, deadline_ms=2000)
    stores, customer = ("windows", "sessions", "versions"), CUSTOMER.decode()
    topics.create(app.input, 2)
    times = (0, 2500, 5000)
    app.send([(key, f"at {ms}", ms) for ms in times for key in (customer, "zy", "z")])
    node = app.start(STEADY)
    app.wait_for_offsets(app.input, node)
    kept = {store: history(node, store, "zy") for store in stores}
    eraser.expect_everywhere([node])

    assert "operator's own" in eraser.run(node, customer, "--store=sessions.open", status=1)
    for key in (customer, "z"):
        assert eraser.erase(node, key, *stores, flags=()) == dict.fromkeys(stores, 3)
        assert eraser.erase(node, key, *stores) == dict.fromkeys(stores, 3)
        assert [history(node, store, key) for store in stores] == [[], [], []]
    eraser.expect_nowhere([node])
    assert {store: history(node, store, "zy") for store in stores} == kept
    assert "store" not in {each["kind"] for each in eraser.report(node)["not_covered"]}

    app.send([("z", "back", 5100)])
    app.wait_for_offsets(app.input, node)
    assert history(node, "sessions", "z") == [(5100, 5100, 1)]


@pytest.mark.full
def test_a_session_that_keeps_growing_does_not_outrun_its_erasure(topics, nodes, kafka, bin_dir):
    app = Timely(topics, nodes, bin_dir, "stores")
    eraser = Eraser(app, kafka, bin_dir, deadline_ms=24 * HOUR_MS)
    topics.create(app.input, 1)
    node = app.start(STEADY)
    node.wait_for_active(1)
    with flowing(topics, app.input, ([record("busy", "", ms)] for ms in itertools.count())):
        for _ in range(3):
            ((_, end_ms, _),) = node.wait(lambda: history(node, "sessions", "busy"), "a session")
            assert eraser.erase(node, "busy", "sessions") == {"sessions": 1}
            assert all(start > end_ms for start, _, _ in history(node, "sessions", "busy"))


@pytest.mark.full
def test_it_leaves_repartition_topics_that_have_gone_quiet(topics, nodes, kafka, bin_dir, tmp_path):
    app = Customer360WithLake(topics, nodes, bin_dir, tmp_path / "lake")
    eraser = Eraser(app, kafka, bin_dir, deadline_ms=16000)
    node = app.start(STEADY | {"threads": 1})
    node.wait(lambda: node.tasks("active"), "its topics")
    carriers = f"{app.id}-leat-repartition"
    for topic in app.own_topics():
        topics.configure(topic, {"file.delete.delay.ms": 0})
    records = whole_records(first_lines(generated_sales(bin_dir, 6000), 40))
    sale = json.loads(records[0]["value"]) | {"customer": CUSTOMER.decode()}
    topics.write("sales", [*records, records[0] | {"key": CUSTOMER, "value": json.dumps(sale)}])
    app.wait_for_offsets("sales", node)
    assert not hasattr(kafka, "folder") or eraser.segments(carriers)

    assert eraser.erase(node, CUSTOMER, "profiles") == {"profiles": 1}
    assert "repartition" in {each["what"] for each in eraser.report(node)["remaining"]}
    eraser.expect_nowhere([node])
    node.wait(lambda: not eraser.segments(f"{app.id}-leat"), "the broker to delete its segments")
    assert app.sales.count() == len(records) + 1
    assert topics.read(app.dead_letters) == []


@pytest.mark.full
def test_a_customer_leaves_the_stores_the_lake_and_its_replica(
    topics, nodes, kafka, bin_dir, tmp_path
):
    app = Customer360WithLake(topics, nodes, bin_dir, tmp_path / "lake")
    eraser, leat = Eraser(app, kafka, bin_dir, deadline_ms=16000), Leat(bin_dir)
    eraser.use_archive(tmp_path / "archive")
    node = app.start(STEADY | {"threads": 1, "snapshot.interval.ms": 1000})
    others = first_lines(generated_sales(bin_dir, 6000), 200)
    records = whole_records(others)
    sale = json.loads(records[0]["value"]) | {"customer": CUSTOMER.decode(), "country": SECRET}
    topics.write("sales", [*records, records[0] | {"key": CUSTOMER, "value": json.dumps(sale)}])
    tables, replicas = (app.sales, app.profiles), tmp_path / "replicas"
    for table, rows in zip(tables, [len(records) + 1, len(others.profiles) + 1], strict=True):
        node.wait(lambda table=table, rows=rows: table.count() == rows, "the rows")
    topics.configure(app.changelog, {"file.delete.delay.ms": 0})
    node.wait(lambda: eraser.places([node]) >= {node.folder.name, "chunks"}, "a snapshot")

    def lake_traces():
        for table in tables:
            done = leat.run("replicate", table.url, replicas / table.name, "--grace", 0)
            assert done.returncode == 0, done.stderr
        folders = [each for table in tables for each in (table.folder, replicas / table.name)]
        return [traces(folder, MARKER.decode()) for folder in folders]

    assert all(lake_traces())
    assert eraser.erase(node, CUSTOMER, "profiles") == {"profiles": 1}
    assert "sink lake.sales: `leat lake erase`" in eraser.run(node, "--report")
    for table in tables:
        words = "--column", "customer", "--value", CUSTOMER.decode(), "--yes"
        assert run_json(leat, "erase", table.url, *words)["rows"] == 1
    eraser.expect_nowhere([node])
    node.wait(lambda: not any(lake_traces()), "the tables and their replicas to be cleaned")

    node.stop()
    node.wipe()
    node.start()
    wait_for_equal(lambda: node.lookup_all("profiles", others.profiles), others.profiles)
    assert node.lookup("profiles", CUSTOMER) is None
    wait_for_a_round([node])
    assert eraser.places([node]) == set() and not any(lake_traces())
    for reader in app.readers:
        assert len(reader.read(replicas / "sales")) == len(records)
        assert len(reader.read(replicas / "profiles")) == len(others.profiles)


@pytest.mark.full
def test_a_busy_writer_of_a_sink_scrubs_between_its_rounds(topics, nodes, kafka, bin_dir, tmp_path):
    app = Filer(topics, nodes, bin_dir, tmp_path / "lake")
    app.changelog = f"{app.id}-leat-changelog-files.write"
    eraser = Eraser(app, kafka, bin_dir, deadline_ms=8000)
    node = app.start(STEADY)
    topics.write(app.input, [(CUSTOMER, f"keep {SECRET}")])
    app.wait_for_offsets(app.input, node)
    eraser.expect_everywhere([node])

    with flowing(topics, app.input, itertools.repeat([(key, "line") for key in "abcdefgh"])):
        topics.write(app.input, [(CUSTOMER, "erase")])
        node.wait(lambda: eraser.report(node)["remaining"], "the request to commit")
        eraser.expect_nowhere([node])
