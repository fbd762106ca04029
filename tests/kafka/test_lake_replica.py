"""`leat lake replicate --follow` is driven by events, and an application fails over to its replica."""

import shutil
import subprocess

import pytest
from lakes import Customer360WithLake, Table, first_lines, wait_for_a_round, whole_records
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


@pytest.mark.tsan
def test_following_through_an_outage_and_failing_over(
    topics, nodes, bin_dir, tmp_path, proxy, follow
):
    app = Customer360WithLake(topics, nodes, bin_dir, tmp_path / "lake")
    sales = first_lines(generated_sales(bin_dir, 6000), 400)
    records = whole_records(sales)
    replicas = [Table(tmp_path / "far", name) for name in ("sales", "profiles")]
    pairs = list(zip((app.sales, app.profiles), replicas, strict=True))
    followers = [follow(table, replica, proxy.bootstrap) for table, replica in pairs]

    def wait_for_rows(table, count):
        def has_them():
            return (table.folder / ".hoodie/hoodie.properties").exists() and table.count() == count

        wait_until(has_them, lambda: [table.url, *(log.read_text() for _, log in followers)])

    topics.write("sales", records[:100])
    node = app.start()
    wait_for_rows(replicas[0], 100)
    for _, log in followers:
        wait_until(lambda log=log: f"events in '{app.id}-lake-events'" in log.read_text(), log)
    topics.write("sales", records[100:200])
    wait_for_rows(replicas[0], 200)

    proxy.down()
    topics.write("sales", records[200:300])
    wait_for_rows(app.sales, 300)
    proxy.up()
    wait_for_rows(replicas[0], 300)

    app.wait_for_offsets("sales", node)
    wait_for_a_round([node])
    node.stop()
    proxy.down()
    for (process, log), (table, replica) in zip(followers, pairs, strict=True):
        process.terminate()
        assert process.wait(PATIENCE_S) == 0 and not SANITIZER_REPORT.search(log.read_text())
        assert app.readers[1].run("replicate", table.url, replica.url).returncode == 0

    shutil.rmtree(tmp_path / "lake")
    app.sales, app.profiles = replicas
    topics.write("sales", records[300:])
    node.start({"lake.url": (tmp_path / "far").as_uri()})
    wait_for_rows(app.sales, 400)
    app.check_lake([node], sales)
    node.stop()
