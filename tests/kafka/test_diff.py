"""`diff` says of a build what its nodes then do."""

import json
import re

import pytest
from apps import some_keys
from clusters import STEADY
from lakes import wait_for_a_round
from nodes import run_program
from test_lake_upgrade import Ledger, build
from test_upgrade import Versions

ROLLING, MIGRATION, REFUSAL = 0, 3, 4


@pytest.fixture
def app(topics, nodes, bin_dir):
    return Versions(topics, nodes, bin_dir)


def save(app, path, environment):
    """Under another application.id, and with no Kafka."""
    words = "diff", "--save", "--set", "bootstrap.servers=127.0.0.1:1"
    path.write_bytes(run_program(app.program, *words, environment=environment).stdout)
    return path


def test_against_a_saved_description(app, tmp_path):
    cases = [
        ("old", "old", ROLLING, []),
        ("old", "new", ROLLING, ["store 'recounts' is new", "sub-topology 'extra' is new"]),
        ("new", "new", ROLLING, []),
        ("new", "old", MIGRATION, ["repartition '.*-regroup' is not", "store 'recounts' is not"]),
        ("old", "moved", REFUSAL, ["'counts' is in sub-topology 'elsewhere' here and in 'tally'"]),
        ("old", "retyped", REFUSAL, ["format 'string' here and 'int64' in the description"]),
        ("old", "upgraded", MIGRATION, ["version 1 here and 0"]),
        ("prepared", "upgraded", ROLLING, ["version 1 here and 0"]),
        ("upgraded", "prepared", ROLLING, ["version 0 here and 1"]),
        ("upgraded", "old", REFUSAL, ["version 0 here and 1"]),
    ]
    for before, after, status, reasons in cases:
        environment = app.environment | {"LEAT_TEST_VERSION": before}
        path = tmp_path / before
        found = app.diff(after, path if path.exists() else save(app, path, environment))
        assert found[0] == status and bool(found[1]) == bool(reasons), (before, after, found)
        for reason in reasons:
            assert re.search(reason, found[1]), (before, after, found)

    later = json.dumps(json.loads((tmp_path / "old").read_text()) | {"format": 2})
    for text, complaint in [("", "no build's description"), ("{}", "--save"), (later, "format 2")]:
        (tmp_path / "wrong").write_text(text)
        done = run_program(
            app.program, "diff", tmp_path / "wrong", status=1, environment=app.environment
        )
        assert complaint in done.stderr.decode()


@pytest.mark.full
def test_against_the_deployed_application(app):
    app.settings |= STEADY
    assert app.diff("old") == (ROLLING, f"'{app.id}' has not run on this Kafka cluster")
    assert set(app.own_topics()) == {app.input, app.second_input}
    app.topics.set_offsets(app.id, app.input, [0] * 6)
    assert app.diff("old")[0] == MIGRATION
    app.topics.delete_group(app.id)

    node = app.run_through(some_keys(30))
    assert app.diff("old") == (ROLLING, "")
    for version in ["moved", "retyped"]:
        status, reason = app.diff(version)
        misfit = app.node()
        misfit.environment = app.environment | {"LEAT_TEST_VERSION": version}
        assert status == REFUSAL and misfit.start().wait_for_exit() == 1
        assert reason.splitlines()[0] in misfit.log

    assert app.diff("new")[0] == ROLLING
    node.stop()
    app.environment["LEAT_TEST_VERSION"] = "new"
    app.count(some_keys(30))
    app.check(node.start())
    app.wait_for_offsets(f"{app.id}-leat-repartition-regroup", node)
    assert app.diff("old")[0] == MIGRATION
    node.stop()
    assert app.diff("old")[0] == ROLLING

    app.topics.grow(app.input, 8)
    status, reason = app.diff("new")
    assert status == MIGRATION and "'tally' has 8 partitions here and 6" in reason
    assert node.start().wait_for_exit() == 1

    app.topics.delete(app.changelog)
    assert app.diff("new")[0] == REFUSAL


@pytest.mark.full
def test_lake_tables(topics, nodes, bin_dir, tmp_path):
    app = Ledger(topics, nodes, bin_dir, tmp_path / "lake")
    assert app.diff_with({})[0] == ROLLING
    node = app.start()
    app.put("early", 1)
    app.check()
    wait_for_a_round([node])
    saved = save(app, tmp_path / "saved", app.environment | {"LEAT_LAKE_URL": "file:///nowhere"})
    for against in [], [saved]:
        assert app.diff_with(build(balance="long", note="string"), *against)[0] == ROLLING
        status, reason = app.diff_with(build(balance="string"), *against)
        assert status == REFUSAL and "its type cannot change from int to string" in reason
        status, reason = app.diff_with(build(key="owner"), *against)
        assert status == REFUSAL and "key id" in reason
