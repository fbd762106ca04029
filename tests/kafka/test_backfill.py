"""Filling stores and overwriting tables."""

import signal
import subprocess
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

import pytest
from keeper import HOUR_MS
from mirrors import Delta, Iceberg
from moves import command, drain
from nodes import clean_environment, set_flags
from readers import HudiRs, Query
from refill import COLUMNS, Refill, latest_of, spoilt, time_of
from waiting import wait_until


@pytest.fixture
def app(topics, nodes, bin_dir, tmp_path):
    return Refill(topics, nodes, bin_dir, tmp_path / "lake")


def mended(rows, parts):
    return [row for row in rows if row["part"] in parts] + [
        row for row in spoilt(rows) if row["part"] not in parts
    ]


def test_partitions_are_overwritten_in_one_commit(app):
    app.build("faulty")
    rows = app.send(90)
    app.run()
    before = app.leat.commits(app.rows.url)

    app.build("")
    words = ("backfill", "--table", "rows", "--partition", "part=[01]")
    assert "Would replace 51 rows in 2 partitions" in app.call(*words)
    assert "Replaced 51 rows in 2 partitions of the table rows with 60" in app.call(*words, "--yes")
    app.check_table(app.rows, mended(rows, (0, 1)))
    assert app.leat.commits(app.rows.url)[:-1] == before
    assert Iceberg().history(app.rows.url)[-1]["operation"] == "overwrite"
    assert Delta().history(app.rows.url)[-1]["operation"] == "WRITE"
    assert len(app.rows.read(HudiRs(), Query("incremental", since=before[-1]))) == 60
    assert len(app.rows.read(HudiRs(), Query(as_of=before[-1]))) == len(spoilt(rows))
    app.check_counts(rows)
    app.check_no_scratch()
    assert app.rows.names(".hoodie/.temp/") == []


@pytest.mark.full
def test_beside_the_sink_a_reader_sees_the_old_rows_or_the_new(
    topics, nodes, bin_dir, s3, tmp_path
):
    app = Refill(topics, nodes, bin_dir, s3)
    app.build("faulty")
    rows = app.send(90)
    app.run()
    app.build("")
    node = app.node({"lake.commit.interval.ms": 1000, "threads": 1}).start()
    node.wait_for_log("is active")

    def old_part(found):
        return sorted(COLUMNS(row) for row in found if row["part"] < 2)

    old, new, seen = old_part(spoilt(rows)), old_part(rows), []
    words = ("backfill", "--table", "rows", "--partition", "part=[01]", "--yes")
    with ThreadPoolExecutor(1) as pool:
        done = pool.submit(app.call, *words)
        while not done.done():
            app.send(1, parts=[3])
            seen.append([old, new].index(old_part(app.rows.read(HudiRs()))))
        done.result()
    assert seen == sorted(seen) and seen[0] == 0
    node.stop()
    app.run()
    app.check_table(app.rows, mended(rows, (0, 1)) + app.sent[90:])
    assert [event["operation"] for event in app.events(app.rows)].count("overwrite") == 1

    replica = tmp_path / "replica"
    assert app.leat.run("replicate", app.rows.url, replica, env=app.rows.env).returncode == 0
    assert old_part(HudiRs().read(replica)) == old_part(Delta().read(replica)) == new


def start_backfill(app, *words):
    """It stops at the row that waits for the gate."""
    log = app.home.folder / "backfill.log"
    with log.open("wb") as file:
        process = subprocess.Popen(
            [app.program, "backfill", *words, *set_flags(app.home.settings)],
            stdout=file,
            stderr=file,
            env=clean_environment(app.environment | {"LEAT_TEST_BUILD": "slow more"}),
        )
    wait_until(lambda: "is active" in log.read_text() or process.poll(), "the scratch run")
    return process, log


@pytest.mark.full
def test_rows_that_the_sink_adds_meanwhile_are_not_lost(app):
    app.build("more")
    app.send(30)
    app.send(1, note="wait")
    app.run()
    words = ("--table", "rows", "--partition", "*", "--yes")
    process, log = start_backfill(app, *words)
    try:
        app.send(5)
        app.run()
    finally:
        app.gate.touch()
    assert process.wait() == 1 and "has added rows to the partition" in log.read_text()
    app.check_table(app.rows, app.sent)
    assert "is unfinished" in app.call("backfill", "--store", "counts", "--yes", status=1)
    assert "with 36" in app.call("backfill", *words)
    app.check_table(app.rows, app.sent)


@pytest.mark.full
def test_a_span_of_time_fills_and_empties_partitions(app):
    old = app.send(20, parts=[0])
    wanted = app.send(20, parts=[1])
    app.send(20, parts=[2])
    app.run()
    span = ("--from", time_of(20), "--until", time_of(40), "--yes")
    app.call("backfill", "--table", "rows", "--partition", "part=[12]", *span)
    app.check_table(app.rows, old + wanted)

    app.send(2)
    for words, complaint in [
        (("--table", "rows"), "no partitions"),
        (("--table", "nothing", "--partition", "*"), "no lake table"),
        (("--table", "latest", "--partition", "part=1"), "overwritten whole"),
        (("--table", "rows", "--partition", "*", "--until", "end"), "has yet to read"),
        (("--store", "counts", "--until", "end"), "must end where"),
        (("--store", "nothing"), "none of the topology's stores"),
        (("--store", "counts", "--table", "rows"), "one kind of target"),
    ]:
        assert complaint in app.call("backfill", *words, "--yes", status=2)


@pytest.mark.full
@pytest.mark.parametrize("kind", ["", "moving"])
def test_a_table_with_a_key_is_overwritten_by_one_round(app, kind):
    app.build(f"faulty {kind}")
    rows = app.send(90)
    app.run()
    before = app.leat.commits(app.latest.url)
    app.build(kind)
    words = ("backfill", "--table", "latest", "--partition", "*", "--yes")
    assert "next run replaces every row of the table latest with 20" in app.call(*words)
    app.check_table(app.latest, latest_of(spoilt(rows)), mirrors=False)
    app.run("committed")
    app.check_table(app.latest, latest_of(rows))
    assert app.leat.commits(app.latest.url)[:-1] == before
    app.send(7)
    app.run()
    app.check_table(app.latest, latest_of(app.sent), mirrors=False)
    app.check_no_scratch()


@pytest.mark.full
def test_new_stores_are_filled(topics, nodes, bin_dir):
    app = Refill(topics, nodes, bin_dir)
    app.send(450)
    app.send(1, note="wait")
    app.run()
    app.build("more")
    words = ("--store", "parts", "--store", "windows", "--yes")
    assert "run --until committed" in app.call("backfill", *words, status=1)
    app.send(9)
    app.run()  # The stores get a few entries, which are to be replaced.
    outputs = len(topics.read(app.output))

    process, _ = start_backfill(app, *words)
    process.send_signal(signal.SIGKILL)
    process.wait()
    node = app.home.start()
    node.wait_for_log("is active")
    assert "cannot finish while" in app.call(
        "backfill", *words, status=1, settings={"state.dir": node.folder / "other"}
    )
    node.stop()
    assert "Replaced 12 entries" in app.call("backfill", *words)
    assert len(topics.read(app.output)) == outputs
    app.check_no_scratch()

    def check():
        app.run()
        parts = {entry["key"]: entry["value"] for entry in app.store("parts")}
        assert parts == Counter(str(row["part"]) for row in app.sent)
        app.check_counts(app.sent)
        return app.store("windows")

    app.send(40)
    windows = check()
    assert [entry["value"] for entry in windows] == [5] * len(windows) and len(windows) >= 40
    app.home.wipe()
    app.send(600)
    assert len(check()) <= 80  # The filled windows have expired.


@pytest.mark.full
def test_entries_keep_their_own_ttls_and_a_rescale_is_not_disturbed(keeper, tmp_path):
    keeper.set_policy(ttl_ms=10 * HOUR_MS)
    keeper.create_input()
    keeper.put({b"usual": "one"})
    keeper.put({b"brief": "two"}, ttl_ms=HOUR_MS)
    keeper.put({b"lasting": "three"}, ttl_ms=0)
    node = keeper.start()
    drain(keeper, node)
    words, folder = ("backfill", "--store", "entries", "--yes"), {"state.dir": tmp_path / "scratch"}
    command(keeper, *words, settings=folder)
    keeper.check(node.start())
    for hours, key in (2, b"brief"), (10, b"usual"):
        keeper.pass_time(hours * HOUR_MS)
        keeper.forget([key])
        keeper.check(node)
    drain(keeper, node)

    command(keeper, "rescale", "--partitions", 2, "--yes")
    assert "a rescale has begun" in command(keeper, *words, settings=folder, status=1)


@pytest.mark.full
def test_cancelling(app):
    app.build("more")
    app.send(1, note="wait")
    app.run()
    process, _ = start_backfill(app, "--table", "rows", "--partition", "*", "--yes")
    process.send_signal(signal.SIGKILL)
    process.wait()
    app.call("backfill", "--cancel")
    assert any("backfill" in name for name in app.own_topics())
    app.call("backfill", "--cancel", "--yes")
    app.check_no_scratch()
    assert app.rows.names(".hoodie/.temp/") == []
