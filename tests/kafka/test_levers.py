"""`leat pause`, `resume` and `skip`, and the limit on dead letters."""

import pytest
from apps import some_keys
from clusters import Cluster
from levers import task_of
from queries import metric
from test_openapi import check_answer


def wait_until_stuck(node, place, task="tally-0"):
    node.wait(lambda: task_of(node, task).get("stuck_at") == place, f"{task} to be at {place}")


def test_too_many_dead_letters_pause_a_task_until_it_is_resumed(picky, topics):
    operator = picky.operator
    picky.create_input()
    picky.count([b"key"])
    picky.order([(key, b"reject") for key in some_keys(50)])
    node = picky.start({"dead.letters.per.minute": 10})
    wait_until_stuck(node, f"{picky.input}:0:12")
    node.wait(lambda: not task_of(node)["pause_pending"], "the pause to be kept")
    assert topics.offsets(picky.id, picky.input) == [12]
    health = node.get("/healthz")
    assert health.status == 200 and health.json()["paused_tasks"] == 1
    assert "dead.letters.per.minute" in health.json()["warnings"][0]
    assert metric([node], "leat_task_over_dead_letter_limit") == 1
    assert "s behind (paused): it had more dead letters" in operator.ask(node, "status")

    wait_until_stuck(picky.mend(node), f"{picky.input}:0:12")
    assert task_of(node)["paused"]["by"] == "dead-letters"
    assert node.lookup("counts", b"key") == 1
    assert operator.ask(node, "resume", "tally-0") == "Resumed tally-0\n"
    assert "Replayed 11 letters" in operator.replay("--yes")
    picky.check(node)
    assert node.get("/healthz").json()["paused_tasks"] == 0


@pytest.mark.full
def test_a_task_that_is_resumed_unmended_pauses_again(picky, topics):
    picky.create_input()
    picky.order([(key, b"reject") for key in some_keys(50)])
    node = picky.start({"dead.letters.per.minute": 3})
    wait_until_stuck(node, f"{picky.input}:0:4")
    node.wait(lambda: not task_of(node)["pause_pending"], "the pause to be kept")
    picky.operator.ask(node, "resume", "--all")
    wait_until_stuck(node, f"{picky.input}:0:8")


@pytest.mark.full
def test_a_pause_follows_its_task_and_outlasts_every_node(picky, topics):
    operator = picky.operator
    picky.create_input(2)
    cluster = Cluster(picky, settings={"session.timeout.ms": 6000})
    first, second = cluster.form("ab")
    owner = cluster.settle().active["tally-0"]
    other = second if owner is first else first
    assert operator.ask(other, "pause", "tally-0") == "Paused tally-0\n"

    def check_that_only_the_other_runs(node):
        picky.count(some_keys(100))
        expected = [0, topics.ends(picky.input)[1]]
        wait_until_stuck(node, f"{picky.input}:0:0")
        node.wait(lambda: topics.offsets(picky.id, picky.input) == expected, "the other task")

    check_that_only_the_other_runs(owner)
    assert operator.task(other, "tally-0")["paused"]["by"] == "operator"
    cluster.stop(owner)
    check_that_only_the_other_runs(other)
    cluster.stop(other)
    other.wipe()
    check_that_only_the_other_runs(cluster.start(other))

    assert operator.ask(other, "pause", "--all") == "Paused every task\n"
    assert other.get("/healthz").json()["paused_tasks"] == 4
    operator.ask(other, "resume", "--all")
    picky.check(other)


@pytest.mark.full
@pytest.mark.parametrize(("order", "task"), [(b"fail", "tally-0"), (b"fail-later", "again-0")])
def test_a_parked_task_skips_one_record(picky, order, task):
    operator = picky.operator
    picky.create_input()
    picky.order([(b"key", b"before"), (b"bad", order), (b"key", b"after")])
    node = picky.start()
    node.wait_for_parked(task)
    place = node.wait(lambda: task_of(node, task)["stuck_at"], "the record")
    assert f"leat skip {task} --at {place} --yes" in operator.ask(node, "skip", task)
    assert "--at or --to" in operator.ask(node, "skip", task, "--yes", status=2)
    assert operator.task(node, task)["behind"]["cause"] == "parked" and not operator.letters()

    for _ in range(2):
        assert "is past" in operator.ask(node, "skip", task, "--at", place, "--yes")
    picky.finish(node)
    assert picky.emitted() == {b"key": [1, 2]} and not task_of(node, task)["parked"]
    (letter,) = operator.letters()
    assert (letter["key"], letter["reason"]) == ("bad", "an operator skipped it")

    picky.mend(node)
    operator.replay("--yes")
    picky.check(node)


@pytest.mark.full
def test_a_busy_task_is_paused_and_skips_a_range(picky, topics):
    operator = picky.operator
    picky.create_input()
    picky.order([(key, b"slow") for key in some_keys(5000)])
    picky.count([b"last"])
    node = picky.start()
    node.wait(lambda: (task_of(node).get("behind") or {}).get("step"), "a backlog")

    def skip(flag, place, status=0):
        return operator.ask(node, "skip", "tally-0", flag, place, "--yes", status=status)

    assert "pause it first" in skip("--to", f"{picky.input}:0:5000", status=1)
    assert "no task 'nope-0'" in operator.ask(node, "pause", "nope-0", status=1)
    assert "either a TASK or --all" in operator.ask(node, "pause", status=2)
    said = operator.ask(node, "pause", "tally-0")
    (done,) = topics.offsets(picky.id, picky.input)
    assert said == f"Paused tally-0 at {picky.input}:0:{done}\n" and done < 5000

    for flag, place, complaint in [
        ("--to", "5000", "is not a position"),
        ("--to", "other:0:5", "does not read"),
        ("--to", f"{picky.input}:1:5", "does not read"),
        ("--to", f"{picky.input}:0:5000:1", "has no packs"),
        ("--to", f"{picky.input}:0:5002", "ends at offset 5001"),
        ("--at", f"{picky.input}:0:5000", "not stuck at that record"),
    ]:
        assert complaint in skip(flag, place, status=1)
    assert "It stays paused" in skip("--to", f"{picky.input}:0:5000")
    assert [each["offset"] for each in operator.letters()] == [*range(done, 5000)]

    document = node.get("/openapi.json").json()
    for method, path, query in [
        ("POST", "/v1/tasks/{task}/skip", f"?to={picky.input}:0:5000"),
        ("PUT", "/v1/pause", ""),
        ("DELETE", "/v1/pause", ""),
        ("PUT", "/v1/tasks/{task}/pause", ""),
        ("DELETE", "/v1/tasks/{task}/pause", ""),
    ]:
        answer = node.get(path.format(task="tally-0") + query, method=method)
        assert answer.status == 200
        check_answer(document, document["paths"][path][method.lower()], answer)

    picky.mend(node)
    operator.replay("--yes")
    picky.check(node)
