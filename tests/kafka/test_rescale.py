"""`rescale` moves all of a drained application's state, and loses none when it is killed."""

import random
import signal
import threading
from pathlib import Path

import pytest
from apps import some_keys
from keeper import HOUR_MS, random_texts
from lakes import Customer360WithLake, whole_records
from moves import (
    CREATE_TOPICS,
    DELETE_TOPICS,
    Killer,
    begin,
    command,
    drain,
    refusal,
    rescale,
    resize,
)
from profiles import generated_sales, retail_sales
from proxy import END_TXN, OFFSET_FETCH
from test_erase import CUSTOMER, SECRET, Eraser
from test_operators import Twins
from test_retail import split
from timely import Timely
from waiting import PATIENCE_S, wait_until


@pytest.fixture
def outgrown(tally, tmp_path):
    """A stopped node that has counted two partitions, of an input which now has three."""
    tally.environment["TMPDIR"] = str(tmp_path)
    tally.create_input(2)
    node = tally.run_through(some_keys(100))
    node.stop()
    tally.topics.grow(tally.input, 3)
    return node


def test_a_split(tally):
    tally.create_input(2)
    node = tally.run_through(some_keys(200))
    assert "is running" in command(tally, "rescale", "--partitions", 3, status=1)
    node.stop()
    tally.topics.grow(tally.input, 3)
    tally.count(some_keys(100, distinct=40))
    assert "run this program's `rescale`" in refusal(node)

    assert "counts: 20 entries" in command(tally, "rescale")
    assert tally.topics.partitions(tally.changelog) == 2
    assert "nodes can start" in command(
        tally, "rescale", "--yes", settings={"start.from": "latest"}
    )
    tally.check(node.start())
    node.stop()


@pytest.mark.full
def test_the_retail_profiles_from_8_partitions_to_12_and_then_to_3(customer360, tmp_path):
    sales = retail_sales()
    head, *lines = sales.csv.splitlines(keepends=True)
    node = customer360.node()
    for part, partitions in zip(split(lines, 3), (12, 3, None), strict=True):
        (tmp_path / "part.csv").write_bytes(b"".join([head, *part]))
        customer360.load(tmp_path / "part.csv")
        node.start()
        if partitions:
            drain(customer360, node)
            rescale(customer360, partitions)
    customer360.check(node, sales.profiles)
    node.stop()
    copies = Path(node.settings["state.dir"]) / customer360.id / "tasks"
    assert sorted(path.name for path in copies.glob("sales*")) == [f"sales-{n}" for n in range(3)]


@pytest.mark.full
def test_lake_tables_go_on(topics, nodes, bin_dir, tmp_path):
    app = Customer360WithLake(topics, nodes, bin_dir, tmp_path / "lake")
    sales = generated_sales(bin_dir, 3000)
    node = app.node()
    for part, partitions in zip(split(whole_records(sales), 3), (12, 3, None), strict=True):
        topics.write("sales", part)
        node.start()
        if partitions:
            drain(app, node)
            text = command(app, "rescale", "--partitions", 5, status=1, settings={"lake.url": None})
            assert "this topology does not declare it" in text
            rescale(app, partitions)
    app.check_lake([node], sales, input_is_new=True)
    app.check(node, sales.profiles)
    node.stop()


@pytest.mark.full
def test_windows_joins_and_timers_agree_with_the_driver(topics, nodes, bin_dir):
    app = Timely(topics, nodes, bin_dir, "everything")
    twins = Twins(app, random.Random(1))
    twins.STORES += ("distinct",)
    node = app.node()
    for partitions in 5, 2, None:
        for topic, records in twins.draw(500).items():
            topics.write(topic, records)
        node.start()
        if partitions:
            drain(app, node, app.input, app.other)
            rescale(app, partitions, app.input, app.other)
    before = twins.check(node)
    twins.end_the_grace()
    after = twins.check(node)
    assert after[app.output] == before["windows"]
    assert after[app.pairs] > before[app.pairs] + 1500
    assert topics.read(app.dead_letters) == []
    node.stop()


@pytest.mark.full
def test_archived_entries_and_deadlines(keeper, tmp_path):
    archive = tmp_path / "archive"
    keeper.settings["archive.url"] = archive.as_uri()
    keeper.set_policy(archive_after_ms=HOUR_MS, ttl_ms=100 * HOUR_MS, expired=keeper.expired)
    keeper.create_input(2)
    brief = random_texts(20, prefix="brief")
    keeper.put(random_texts(300))
    keeper.put(brief, ttl_ms=10 * HOUR_MS)
    node = keeper.start()
    keeper.pass_time(HOUR_MS)
    keeper.wait_for_archived(node, 320)
    keeper.take_snapshots(node)
    keeper.delete([b"key-00007"])
    keeper.append({b"key-00008": " and more"})
    drain(keeper, node)
    old_objects = [path for path in archive.rglob("*-*-*") if path.is_file()]
    assert any(path.parent.name == "cold" for path in old_objects)

    command(keeper, "rescale", "--partitions", 1, status=1, settings={"archive.url": None})
    rescale(keeper, 1)
    assert not any(path.exists() for path in old_objects)
    keeper.spread = [b"-"]
    keeper.check(node.start())
    keeper.pass_time(10 * HOUR_MS)
    keeper.forget(brief)
    keeper.check(node)
    keeper.wait_for_archived(node, len(keeper.expected))
    expired = keeper.topics.reader(keeper.expired).wait_for(len(brief))
    assert sorted(record.key() for record in expired) == sorted(brief)
    node.stop()


@pytest.mark.full
def test_kills_at_each_step(tally, proxy, tmp_path):
    tally.environment["TMPDIR"] = str(tmp_path)
    tally.create_input(3)
    node = tally.run_through(some_keys(300, distinct=100))
    node.stop()
    tally.settings["transaction.timeout.ms"] = 4000  # A repeat waits out a killed deletion's guard.
    arguments = ["rescale", "--partitions", 2, "--yes"]
    staging = Killer(tally, proxy)
    assert "run this again" in staging.run(*arguments)
    assert "a rescale has begun" in refusal(node)
    resize(tally.topics, tally.input, 2)
    tally.count(some_keys(100, distinct=100))

    replacing = Killer(tally, proxy)

    def look_once_the_changelog_is_gone():
        if not tally.topics.partitions(tally.changelog):
            assert "a rescale has begun" in refusal(node)
            assert "finish it" in command(tally, "rescale", "--cancel", "--yes", status=1)

    replacing.run(*arguments, after_kill=look_once_the_changelog_is_gone)
    assert len(staging.kills) >= 10 and len(replacing.kills) >= 14
    assert len({way[-1] for way in replacing.kills if way[-1][0] == DELETE_TOPICS}) == 2
    assert f"{tally.id}-leat-rescale" not in tally.own_topics()
    tally.check(node.start())
    node.stop()
    assert "has those partitions already" in command(tally, *arguments)


@pytest.mark.full
def test_one_that_was_overtaken_leaves_the_only_copy_alone(tally, proxy, outgrown):
    processes, signalled = [], []

    def run_until(api_key, name, number):
        def admit(request):
            if request.api_key != api_key or name not in request.frame:
                return True
            proxy.admit = lambda request: True
            processes[-1].send_signal(number)
            request.deliver()
            signalled.append(processes[-1])
            return number == signal.SIGSTOP

        proxy.admit = admit
        processes.append(begin(tally, proxy, "rescale", "--yes"))
        wait_until(lambda: processes[-1] in signalled, f"a request about {name}")
        return processes[-1]

    try:
        overtaken = run_until(CREATE_TOPICS, b"-leat-rescale", signal.SIGSTOP)
        run_until(END_TXN, b"-leat-seeder", signal.SIGKILL).communicate()
        assert tally.topics.partitions(tally.changelog) == 3
        overtaken.send_signal(signal.SIGCONT)
        text = overtaken.communicate(timeout=3 * PATIENCE_S)[0].decode()
        assert overtaken.returncode == 1, text
    finally:
        for process in processes:
            process.kill()
    assert f"{tally.id}-leat-rescale" in tally.own_topics(), text
    assert "nodes can start" in command(tally, "rescale", "--yes")
    tally.check(outgrown.start())
    outgrown.stop()


@pytest.mark.full
def test_a_second_waits_for_the_deletion_that_the_first_has_begun(tally, proxy, outgrown):
    tally.settings["transaction.timeout.ms"] = 120000
    deletions, waits, release = [], [], threading.Event()

    def admit(request):
        if request.api_key == DELETE_TOPICS and not deletions:
            deletions.append(request)
            release.wait(PATIENCE_S)
        elif request.api_key == OFFSET_FETCH and deletions:
            waits.append(request)
        return True

    proxy.admit = admit
    processes = [begin(tally, proxy, "rescale", "--yes")]
    try:
        wait_until(lambda: deletions, "the first to delete the changelog")
        processes.append(begin(tally, proxy, "rescale", "--yes"))
        wait_until(lambda: len(waits) >= 5 or processes[1].poll() is not None, "the second to wait")
        release.set()
        texts = [process.communicate(timeout=PATIENCE_S)[0].decode() for process in processes]
    finally:
        release.set()
        for process in processes:
            process.kill()
    assert [process.returncode for process in processes] == [1, 0], texts
    assert tally.topics.partitions(tally.changelog) == 3
    tally.check(outgrown.start())
    outgrown.stop()


@pytest.mark.full
def test_import_and_clone_keep_out_of_an_unfinished_one(tally, proxy, outgrown):

    def admit(request):
        if request.api_key == CREATE_TOPICS and b"-leat-changelog" in request.frame:
            process.kill()
            return False
        return True

    proxy.admit = admit
    process = begin(tally, proxy, "rescale", "--yes")
    process.communicate(timeout=PATIENCE_S)
    assert not tally.topics.partitions(tally.changelog)
    for words in ("import", "--topic", f"counts={tally.output}"), ("clone", "--from", "other"):
        assert "a rescale has begun" in command(tally, *words, "--yes", status=1)
    assert "nodes can start" in command(tally, "rescale", "--yes")
    tally.check(outgrown.start())
    outgrown.stop()


@pytest.mark.full
def test_an_erasure_is_still_owed_afterwards(keeper, kafka, bin_dir):
    eraser = Eraser(keeper, kafka, bin_dir, deadline_ms=24 * HOUR_MS)
    keeper.create_input(2)
    keeper.put(random_texts(50) | {CUSTOMER: SECRET})
    node = keeper.start()
    keeper.finish(node)
    assert eraser.erase(node, CUSTOMER, "entries") == {"entries": 1}
    keeper.forget([CUSTOMER])
    (due_ms,) = {each["due_ms"] for each in eraser.report(node)["remaining"]}
    drain(keeper, node)

    rescale(keeper, 1)
    keeper.spread = [b"-"]
    keeper.check(node.start())
    assert {each["due_ms"] for each in eraser.report(node)["remaining"]} == {due_ms}
    node.stop()
    node.start({"erase.deadline.ms": 2000}).wait_for_active(1)
    eraser.expect_nowhere([node])
    node.stop()


@pytest.mark.full
def test_refusals_and_a_cancelled_rescale_leave_it_able_to_run(tally):
    tally.create_input(2)
    node = tally.run_through(some_keys(100))
    node.stop()
    arguments = ["rescale", "--partitions", 3, "--yes"]

    def refused(*more, **settings):
        return command(tally, *arguments, *more, status=1, settings=settings)

    assert "no partitioner says" in refused(**{"input.partitioner": "none"})
    assert "puts elsewhere" in refused(**{"input.partitioner": "crc32"})
    assert "moves no store 'count'" in refused("--drop", "count")
    assert "has no source 'other'" in refused("--input", "other")

    tally.topics.write(tally.dead_letters, [(b"key", b"a letter")])
    text = command(tally, *arguments)
    assert "grow the topic" in text and "cannot be replayed" in text
    assert "to 3 partitions has begun" in command(tally, "rescale", "--partitions", 4, status=1)
    tally.count(some_keys(100))
    assert "is not drained" in refused()
    assert "cancelled" in command(tally, "rescale", "--cancel", "--yes")
    assert "is not drained" in refused()
    tally.check(node.start())
    node.stop()

    # Too late: these lie where two partitions put them.
    tally.count(some_keys(100))
    tally.topics.grow(tally.input, 3)
    assert "belongs in another partition now" in refused()


@pytest.mark.full
def test_an_input_that_was_replaced_first_and_a_dropped_store(tally):
    tally.create_input(3)
    node = tally.run_through(some_keys(100))
    node.stop()
    resize(tally.topics, tally.input, 2)
    assert "start.accept=new-input" in command(tally, "rescale", "--yes", status=1)
    command(tally, "rescale", "--yes", settings={"start.accept": "new-input"})
    tally.count(some_keys(100))
    tally.check(node.start())
    node.stop()

    tally.topics.grow(tally.input, 4)
    assert "counts: dropped" in command(tally, "rescale", "--drop", "counts", "--yes")
    tally.expected.clear()
    tally.count(some_keys(10))
    tally.check_store(node.start())
    assert node.lookup("counts", b"key-15") is None
    node.stop()
