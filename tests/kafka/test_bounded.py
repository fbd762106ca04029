"""Runs that end."""

import signal

import pytest
from apps import App
from refill import Refill, time_of


@pytest.fixture
def app(topics, nodes, bin_dir):
    return Refill(topics, nodes, bin_dir)


@pytest.mark.full
@pytest.mark.parametrize("number", [signal.SIGKILL, signal.SIGTERM])
def test_an_interrupted_run_goes_on_to_the_same_end(topics, nodes, bin_dir, tmp_path, number):
    app = Refill(topics, nodes, bin_dir, tmp_path / "lake")
    app.build("slow more")
    wanted = app.send(50) + app.send(1, note="wait") + app.send(50)
    app.home.start(arguments=["--until", "end"]).wait_for_log("is active")
    app.send(30)
    app.home.send(number)
    if number == signal.SIGTERM:
        app.home.wait_for_log("stopping")
    app.gate.touch()
    assert app.home.wait_for_exit() == (1 if number == signal.SIGTERM else -number)

    app.run()
    app.check_counts(wanted)
    app.check_lake(wanted)
    assert sum(entry["value"] for entry in app.store("parts")) == len(wanted)
    watermark = app.rows.last_commit()["extraMetadata"]["leat.watermark"]
    assert watermark == "2023-11-14T22:14:59.000Z"  # Of the id 99, the slower partition's last.


@pytest.mark.full
def test_times_and_offsets(app):
    rows = app.send(100)
    app.run(time_of(60), "--from", time_of(20))
    app.check_counts(rows[20:60])
    app.run(time_of(60), "--from", time_of(20))
    app.check_counts(rows[20:60])
    assert "has read input already" in app.run("end", "--from", "earliest", status=1)

    app.run(f"{app.input}:0:40")
    app.check_counts(rows[20:60] + rows[60:80:2])
    app.run("committed")
    assert app.topics.offsets(app.id, app.input) == [40, 30]
    app.run()
    app.check_counts(rows[20:])


@pytest.mark.full
def test_wrong_bounds(app):
    for bound, complaint in [
        ("soon", "--until cannot be 'soon'"),
        ("earliest", "cannot end at 'earliest'"),
        ("a:b:c", "is no list of offsets"),
        (f"{app.input}:2:0", "is no input"),
        (f"{app.input}:0:1", "ends at 0, before 1"),
        ("2999-01-01", "yet to come"),
    ]:
        assert complaint in app.run(bound, status=2)
    assert "no end" in app.call("run", "--from", "earliest", status=2)


@pytest.mark.full
def test_two_nodes_end_together(topics, nodes, bin_dir, tmp_path):
    app = Refill(topics, nodes, bin_dir, tmp_path / "lake")
    app.build("slow")
    rows = app.send(1, note="wait") + app.send(99)
    pair = [app.home, app.node()]
    for node in pair:
        node.start(arguments=["--until", "end"])
    for node in pair:
        node.wait_for_log("is joining")
    app.send(10)
    app.gate.touch()
    assert [node.wait_for_exit() for node in pair] == [0, 0]
    app.check_counts(rows)
    app.check_lake(rows)


@pytest.mark.full
def test_a_lake_source_is_read_to_its_end_and_told_of_an_overwrite(
    topics, nodes, bin_dir, tmp_path
):
    app = Refill(topics, nodes, bin_dir, tmp_path / "lake")
    app.send(100)
    app.run()
    copier = App(topics, nodes, bin_dir / "copier")
    output = f"{copier.id}-output"
    copier.environment = {"LEAT_TEST_OUTPUT": output, "LEAT_TEST_EVENTS": f"{app.id}-lake-events"}
    node = copier.node({"lake.url": app.settings["lake.url"]})
    assert node.start(arguments=["--until", "end"]).wait_for_exit() == 0
    assert len(topics.read(output)) == 100

    app.call("backfill", "--table", "rows", "--partition", "part=1", "--yes")
    assert node.start(arguments=["--until", "end"]).wait_for_exit() == 1
    assert "has overwritten rows" in node.log
    assert len(topics.read(output)) == 100
