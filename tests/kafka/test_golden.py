"""Today's build opens all that each release stored, and goes on from it."""

from collections import Counter
from concurrent.futures import ThreadPoolExecutor

import golden_input as given
import golden_look
import pytest
from golden_halfway import CLONE, FAULTY, FILL, FIRST, MORE, OVERWRITE, SEEDS, Halfway
from golden_sets import RELEASES, json_lines, recorded, unpacked


@pytest.fixture(params=RELEASES)
def release(request):
    return request.param


@pytest.fixture
def site(release, bin_dir, nodes, tmp_path):
    with unpacked(release, tmp_path / "set", bin_dir, nodes) as site:
        yield site


def as_far_as(known, found):
    """`found`, less the fields that later releases have added to its objects."""
    if isinstance(known, dict) and isinstance(found, dict):
        return {name: as_far_as(known[name], found[name]) for name in known if name in found}
    if isinstance(known, list) and isinstance(found, list):
        return [*map(as_far_as, known, found), *found[len(known) :]]
    return found


def check(found, known):
    for name in known:
        assert as_far_as(known[name], found[name]) == known[name], name


def check_against_the_input(found):
    """What follows from the input alone, so that no release's mistake is taken for the truth."""
    orders = given.orders(given.EVERY_EVENT)

    def store(name):
        return {each["key"]: each["value"] for each in found["stores"] if each["store"] == name}

    def told(name):
        return [(key, value) for source, key, value in found["results"] if source == name]

    assert store("counts") == Counter(order["customer"] for order in orders)
    assert store("befriended") == Counter(order["friend"] for order in orders)
    assert len(set(told("counts"))) == len(told("counts")) == len(orders)
    assert store("memos")["jo"] == "".join(f"{o['id']};" for o in orders if o["customer"] == "jo")
    assert not {"finn", "ida"} & set(store("memos"))
    numbers = sorted(order["id"] for order in orders)
    assert sorted(int(value) for _, value in told("lake")) == numbers
    for table in ("orders", "replica"):
        assert sorted(row["id"] for row in found[f"table {table}"]) == numbers
    latest = {order["customer"]: order for order in sorted(orders, key=lambda order: order["id"])}
    latest = {name: order["id"] for name, order in latest.items() if "last" not in order}
    assert {row["customer"]: row["id"] for row in found["table merged"]} == latest
    del latest[given.ERASED_FROM_THE_LAKE]
    assert {row["customer"]: row["id"] for row in found["table copied"]} == latest
    assert sorted(row["id"] for row in found["table imported"]) == list(range(10))
    tallies = Counter(each["key"] for each in 2 * given.TALLIES)
    assert {key: count for _, key, count in found["rescaled"]} == tallies


def texts_of(records):
    keys = {each["key"] for each in records}
    return {key: "".join(each["value"] for each in records if each["key"] == key) for key in keys}


def texts_after_a_run(application):
    application.run_to_the_end()
    entries = json_lines(application.own("state", "dump", "texts"))
    return {each["key"]: each["value"] for each in entries}


def ids_in_the_table(application):
    table = f"{application.settings['lake.url']}/rows"
    application.leat("lake", "verify", table)
    return sorted(row["id"] for row in json_lines(application.leat("lake", "read", table)))


def test_a_set_opens_whole(release, site):
    check(golden_look.opened(site), recorded(release, "opened"))


@pytest.mark.parametrize("base", ["folder", pytest.param("snapshots", marks=pytest.mark.full)])
def test_a_set_goes_on_exactly(release, site, base):
    found = golden_look.resumed(site, from_snapshots=base == "snapshots")
    check_against_the_input(found)
    check(found, recorded(release, "resumed"))


def finish_the_import(site):
    assert "has not finished" in site.imported.run_to_the_end(status=1)
    site.imported.own("import", "--topic", "texts=seeds", "--yes")
    assert texts_after_a_run(site.imported) == texts_of(SEEDS + FIRST + MORE)


def finish_the_store(site):
    """The faulty build loses records, so the right result can come only from the set's work."""
    site.filled.own(*FILL, environment=FAULTY)
    assert texts_after_a_run(site.filled) == texts_of(FIRST + MORE)


def finish_the_table(site):
    site.overwritten.own(*OVERWRITE, environment=FAULTY)
    assert ids_in_the_table(site.overwritten) == list(range(len(FIRST)))


def follow_the_clone(site):
    """Its original had the faulty build's state. A repeat must not copy it again."""
    site.cloned.own(*CLONE)
    assert texts_after_a_run(site.cloned) == texts_of(FIRST[1::2] + MORE)


def follow_the_reset(site):
    site.released.run_to_the_end()
    assert ids_in_the_table(site.released) == list(range(len(FIRST + MORE)))


def test_commands_that_stopped_halfway_are_finished(release, bin_dir, nodes, tmp_path):
    jobs = finish_the_import, finish_the_store, finish_the_table, follow_the_clone, follow_the_reset
    with (
        unpacked(release, tmp_path / "set", bin_dir, nodes, Halfway) as site,
        site.broker() as topics,
        ThreadPoolExecutor(len(jobs)) as pool,
    ):
        # Before more input, which the task that is not held back could commit, leaving the faulty
        # build to catch up on it. With no bound, since the next run would inherit that.
        refused = site.filled.node().start()
        assert refused.wait_for_exit() == 1
        assert "has not finished" in refused.log
        topics.write("notes", MORE)
        list(pool.map(lambda job: job(site), jobs))
        assert not [name for name in topics.names() if "backfill" in name]
