"""`leat lake replicate --follow` is driven by events, and a sink fails over to its replica."""

import shutil
import subprocess

import pytest
from lakes import Customer360WithLake, Table, first_lines, whole_records
from nodes import SANITIZER_REPORT, clean_environment
from profiles import generated_sales
from waiting import PATIENCE_S, wait_until


@pytest.fixture
def follow(bin_dir, tmp_path):
    """Starts a follower that looks only once a day by itself. Gives it, and its log."""
    started = []

    def follow(table, replica, bootstrap):
        log = tmp_path / f"follow-{table.name}.log"
        words = [bin_dir / "leat", "lake", "replicate", table.url, replica.url, "--follow"]
        words += ["--interval", "1d", "--set", f"bootstrap.servers={bootstrap}"]
        with log.open("wb") as out:
            started.append(subprocess.Popen(words, env=clean_environment(), stdout=out, stderr=out))
        return started[-1], log

    yield follow
    for process in started:
        process.kill()
        process.wait()


def wait_for_rows(table, count, *logs):
    def has_them():
        return (table.folder / ".hoodie/hoodie.properties").exists() and table.count() == count

    wait_until(has_them, lambda: [table.url, *(log.read_text() for log in logs)])


def stop(process, log):
    process.terminate()
    assert process.wait(PATIENCE_S) == 0 and not SANITIZER_REPORT.search(log.read_text())


@pytest.fixture
def app(topics, nodes, bin_dir, tmp_path):
    return Customer360WithLake(topics, nodes, bin_dir, tmp_path / "lake")


@pytest.fixture
def sales(bin_dir):
    return first_lines(generated_sales(bin_dir, 6000), 300)


@pytest.mark.tsan
def test_events_drive_it_through_an_outage(topics, app, sales, tmp_path, proxy, follow):
    records, replica = whole_records(sales), Table(tmp_path / "far", "sales")
    process, log = follow(app.sales, replica, proxy.bootstrap)
    topics.write("sales", records[:100])
    node = app.start()
    wait_for_rows(replica, 100, log)
    wait_until(lambda: f"following the events in '{app.id}-" in log.read_text(), log.read_text)
    topics.write("sales", records[100:200])
    wait_for_rows(replica, 200, log)

    proxy.down()
    topics.write("sales", records[200:])
    wait_for_rows(app.sales, 300)
    proxy.up()
    wait_for_rows(replica, 300, log)
    proxy.down()
    stop(process, log)
    node.kill()


@pytest.mark.full
def test_an_application_fails_over(topics, app, sales, tmp_path, follow):
    records = whole_records(sales)
    pairs = [(table, Table(tmp_path / "far", table.name)) for table in (app.sales, app.profiles)]
    followers = [follow(table, replica, topics.bootstrap) for table, replica in pairs]
    topics.write("sales", records[:200])
    node = app.start()
    wait_for_rows(pairs[0][1], 200)
    app.check_lake([node], first_lines(sales, 200))
    node.stop()

    node.start({"lake.commit.interval.ms": 3_600_000})  # So that it stops within a round.
    topics.write("sales", records[200:250])
    app.wait_for_offsets("sales", node)
    node.stop()
    for follower, (table, replica) in zip(followers, pairs, strict=True):
        stop(*follower)
        assert app.readers[1].run("replicate", table.url, replica.url).returncode == 0

    shutil.rmtree(tmp_path / "lake")
    app.sales, app.profiles = (replica for _, replica in pairs)
    topics.write("sales", records[250:])
    node.start({"lake.url": (tmp_path / "far").as_uri()})
    app.check_lake([node], sales)
    node.stop()
