"""`leat reset` on an application that writes lake tables."""

import pytest
from moves import resize
from readers import HudiRs, Query
from refill import Refill, latest_of, spoilt, time_of
from s3_proxy import error


@pytest.fixture
def app(topics, nodes, bin_dir, tmp_path):
    app = Refill(topics, nodes, bin_dir, tmp_path / "lake")
    app.settings["lake.commit.interval.ms"] = app.home.settings["lake.commit.interval.ms"] = 1000
    return app


def check_events(app, table):
    assert [event["instant"] for event in app.events(table)] == app.leat.commits(table.url)


@pytest.mark.full
def test_it_refuses_until_told_and_then_overwrites(app):
    app.build("faulty")
    rows = app.send(60)
    app.run()
    before = app.leat.commits(app.rows.url)[-1]
    assert "--lake rollback" in app.reset("--yes", status=1)
    assert "'rows'" in app.reset("--lake", "latest=append", "--yes", status=1)
    assert "drop every row" in app.reset("--lake", "overwrite")
    assert app.leat.commits(app.rows.url)[-1] == before

    app.reset("--lake", "overwrite", "--yes")
    assert app.rows.read(app.leat) == app.latest.read(app.leat) == []
    app.build("")
    app.run()
    app.check_lake(rows)
    assert len(app.rows.read(HudiRs(), Query(as_of=before))) == len(spoilt(rows))
    check_events(app, app.rows)


@pytest.mark.full
def test_appending_keeps_the_rows_and_the_sinks(app):
    app.build("moving")
    rows = app.send(60)
    app.run()
    app.reset("--lake", "append", "--to", time_of(50), "--yes")
    more = app.send(3)
    app.run()
    app.check_table(app.rows, rows + rows[50:] + more)
    app.check_table(app.latest, latest_of(app.sent), mirrors=False)
    check_events(app, app.latest)
    for words, complaint in [
        (("--lake", "keep"), "cannot be 'keep'"),
        (("--lake", "other=append"), "names no lake table"),
        (("--lake", "overwrite", "--keep-state"), "keeps the sink"),
    ]:
        assert complaint in app.reset(*words, status=2)


@pytest.mark.full
def test_rolling_back_gives_each_row_once(app):
    app.send(40)
    app.run()
    good = app.leat.commits(app.rows.url)[-1]
    app.build("faulty")
    app.send(40)
    app.run()
    assert app.leat.run("cluster", app.rows.url).returncode == 0
    app.run("committed")
    assert "since it has a key" in app.reset("--lake", "rollback", status=1)

    # Rows from before that time came in the same commit as later ones, so they are read again too.
    words = ("--lake", "rows=rollback", "--lake", "latest=overwrite", "--to", time_of(60), "--yes")
    assert "from 40 to 20" in app.reset(*words)
    app.check_table(app.rows, app.sent[:40])
    assert good in app.leat.commits(app.rows.url)
    app.build("")
    app.run()
    app.check_table(app.rows, app.sent)
    app.check_table(app.latest, latest_of(app.sent[40:]), mirrors=False)
    check_events(app, app.rows)


@pytest.mark.full
def test_an_interrupted_reset_is_repeated_and_a_half_published_round_is_dropped(
    topics, nodes, bin_dir, s3
):
    app = Refill(topics, nodes, bin_dir, s3)
    app.settings["lake.commit.interval.ms"] = app.home.settings["lake.commit.interval.ms"] = 1000
    app.send(40)
    app.run()
    app.send(40)
    app.run()
    words = ("--lake", "rows=rollback", "--lake", "latest=overwrite", "--to", time_of(60), "--yes")

    def refuse(pattern):
        blocked = [True]
        s3.proxy.inject(
            error(403, "AccessDenied"),
            times=10**6,
            when=lambda request: blocked and request.method == "PUT" and pattern(request.path),
        )
        return blocked

    blocked = refuse(lambda path: "/rows/metadata/" in path)
    assert "can be run again" in app.reset(*words, status=1)
    blocked.clear()
    assert " to 20" in app.reset(*words)
    app.run()
    app.check_table(app.rows, app.sent)

    blocked = refuse(lambda path: path.endswith(".commit") and "/rows/" in path)
    app.send(10)
    node = app.home.start()
    node.wait_for_log("cannot publish")
    node.stop()
    blocked.clear()
    assert "has not published" in app.reset(*words, status=1)
    app.reset("--lake", "overwrite", "--yes")
    app.run()
    app.check_lake(app.sent)


@pytest.mark.full
def test_no_rollback_past_an_input_that_was_made_again(app):
    app.send(30)
    app.run()
    resize(app.topics, app.input, 2)
    modes = ("--lake", "rows=rollback", "--lake", "latest=append")
    assert "has been made again" in app.reset(*modes, "--yes", status=1)
    app.check_table(app.rows, app.sent, mirrors=False)

    # Its offsets now cover the old one's.
    app.send(40)
    assert "has been made again" in app.reset(*modes, "--yes", status=1)
    app.run(settings={"start.accept": "new-input"})
    assert "has been made again" in app.reset(*modes, "--yes", status=1)
    app.check_table(app.rows, app.sent, mirrors=False)
