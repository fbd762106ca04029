"""A clone goes on where its original stopped, on the same Kafka or another."""

import random

import pytest
from apps import Tally, some_keys
from brokers import Kafka
from keeper import HOUR_MS, Keeper, random_texts
from lakes import Customer360WithLake, whole_records
from moves import Killer, command, drain
from profiles import Sales, generated_sales, profiles_of
from test_operators import Twins
from timely import Timely
from topics import Topics, unique


@pytest.fixture(scope="module")
def second_kafka(tmp_path_factory):
    with Kafka(tmp_path_factory.mktemp("second")) as kafka:
        yield kafka


@pytest.fixture
def elsewhere(second_kafka):
    topics = Topics(second_kafka.bootstrap)
    yield topics
    topics.close()


def origin(app, *keys):
    keys = ("bootstrap.servers", "application.id", *keys)
    return [word for key in keys for word in ("--from-set", f"{key}={app.settings[key]}")]


def rename(app):
    """From now on it is another application, on the same topics. Returns the old id."""
    old, app.id = app.id, unique("clone")
    app.settings["application.id"] = app.id
    app.dead_letters = f"{app.id}-dead-letters"
    return old


@pytest.mark.full
def test_a_clone_beside_its_original_is_killed_at_each_step(tally, proxy, tmp_path):
    tally.environment["TMPDIR"] = str(tmp_path)
    tally.create_input(2)
    node = tally.run_through(some_keys(100))
    assert "clone of itself" in command(tally, "clone", "--from", tally.id, status=1)
    arguments = ["clone", "--from", rename(tally)]
    assert "is running" in command(tally, *arguments, status=1)
    node.stop()
    tally.count(some_keys(50))
    assert "count twice" in command(tally, *arguments, "--offsets", "start", status=1)
    text = command(tally, *arguments)
    assert "counts: 20 entries" in text and f"writes to the topic '{tally.output}'" in text
    assert tally.own_topics() == []

    killer = Killer(tally, proxy)
    assert "the nodes can start" in killer.run(*arguments, "--yes")
    assert len(killer.kills) >= 6
    clone = tally.start()
    tally.check(clone)
    clone.stop()
    assert "has state already" in command(tally, *arguments, "--yes", status=1)


@pytest.mark.full
def test_windows_joins_and_timers_go_on_in_a_clone(topics, nodes, bin_dir):
    app = Timely(topics, nodes, bin_dir, "everything")
    twins = Twins(app, random.Random(2))
    for topic, records in twins.draw(400).items():
        topics.write(topic, records)
    drain(app, app.start(), app.input, app.other)
    asks = f"{app.id}-leat-repartition-foreign.asks"
    original = rename(app)
    assert "--assume-drained" in command(
        app, "clone", "--from", original, "--snapshots-only", status=1
    )
    topics.write(asks, [(b"", b"on its way")])
    assert "is not drained" in command(app, "clone", "--from", original, "--yes", status=1)
    topics.set_offsets(original, asks, topics.ends(asks))
    command(app, "clone", "--from", original, "--yes")
    for topic, records in twins.draw(400).items():
        topics.write(topic, records)
    node = app.start()
    twins.check(node)
    twins.end_the_grace()
    assert twins.check(node)[app.output]
    node.stop()


@pytest.mark.full
def test_where_a_clone_goes_on_in_a_mirror(tally, elsewhere, nodes, bin_dir):
    tally.create_input(2)
    tally.run_through(some_keys(100)).stop()
    mirror = Tally(elsewhere, nodes, bin_dir)
    mirror.input, mirror.environment = tally.input, tally.environment
    arguments = ["clone", *origin(tally), "--yes"]
    mirror.create_input(1)
    assert "rescale it afterwards" in command(mirror, *arguments, status=1)
    elsewhere.grow(mirror.input, 2)
    assert "not the topic that the original read" in command(mirror, *arguments, status=1)
    assert "wait for the mirror" in command(mirror, *arguments, "--offsets", "same", status=1)
    mirror.count(some_keys(100))
    assert "has no offset" in command(mirror, *arguments, "--offsets", "group", status=1)

    read = elsewhere.ends(mirror.input)
    for choice in "end", "same", "group":
        rename(mirror)
        if choice == "group":
            elsewhere.set_offsets(mirror.id, mirror.input, read)
        command(mirror, *arguments, "--offsets", choice)
        assert elsewhere.offsets(mirror.id, mirror.input) == read
        mirror.count(some_keys(30))
    node = mirror.start()
    mirror.check_store(node)
    node.stop()
    tally.count([b"unread"])
    rename(mirror)
    assert "is not drained" in command(mirror, *arguments, "--offsets", "end", status=1)


@pytest.mark.full
def test_a_clone_from_snapshots_alone(keeper, elsewhere, nodes, bin_dir, tmp_path):
    keeper.settings["archive.url"] = (tmp_path / "archive").as_uri()
    keeper.set_policy(archive_after_ms=HOUR_MS)
    keeper.create_input(2)
    keeper.put(random_texts(200))
    node = keeper.start()
    keeper.pass_time(HOUR_MS)
    keeper.wait_for_archived(node, 200)
    keeper.append({b"key-00008": " and more"})
    keeper.take_snapshots(node)
    node.stop()
    keeper.topics.delete(*keeper.own_topics())

    clone = Keeper(elsewhere, nodes, bin_dir)
    clone.input, clone.expected = keeper.input, keeper.expected
    clone.environment["LEAT_TEST_INPUT"] = clone.input
    clone.create_input(2)
    clone.append({b"key-00009": " and the rest"})
    arguments = ["clone", *origin(keeper, "archive.url"), "--snapshots-only", "--offsets", "start"]
    assert "no snapshot" in command(clone, *arguments, "--from", "nobody", status=1)
    assert "entries: 200 entries" in command(clone, *arguments, "--yes")
    node = clone.start()
    clone.check(node)
    node.stop()


@pytest.mark.full
def test_customer360_moves_to_another_kafka_with_its_lake(
    topics, elsewhere, nodes, bin_dir, tmp_path
):
    sales = generated_sales(bin_dir, 3000)
    head, *lines = sales.csv.splitlines(keepends=True)
    first, rest = (b"".join([head, *part]) for part in (lines[:2000], lines[2000:]))
    old = Customer360WithLake(topics, nodes, bin_dir, tmp_path / "lake")
    topics.write("sales", whole_records(sales)[:2000])
    node = old.start()
    old.check_lake([node], Sales(first, profiles_of(first)))
    node.stop()

    new = Customer360WithLake(elsewhere, nodes, bin_dir, tmp_path / "lake")
    elsewhere.write("sales", whole_records(sales)[2000:])
    arguments = ["clone", *origin(old), "--offsets", "start", "--yes"]
    assert "only one owner" in command(new, *arguments, status=1)
    assert "belongs to" in command(new, *arguments, "--sinks", "keep", status=1)
    new.id, new.dead_letters = old.id, old.dead_letters
    new.settings["application.id"] = new.id
    command(new, *arguments, "--sinks", "keep")
    node = new.start()
    new.check_lake([node], sales, input_is_new=True)
    assert node.lookup_all("profiles", sales.profiles) == sales.profiles
    node.stop()

    # Tables of its own get only what comes later.
    fresh = Customer360WithLake(elsewhere, nodes, bin_dir, tmp_path / "fresh")
    elsewhere.write("sales", whole_records(sales)[2000:])
    command(fresh, *arguments, "--sinks", "fresh")
    node = fresh.start()
    changed = {customer: sales.profiles[customer] for customer in profiles_of(rest)}
    fresh.check_lake([node], Sales(rest, changed))
    node.stop()
