"""Today's build opens all that each release stored, and goes on from it."""

from collections import Counter

import golden_input as given
import golden_look
import pytest
from golden_sets import RELEASES, recorded, unpacked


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


def test_a_set_opens_whole(release, site):
    check(golden_look.opened(site), recorded(release, "opened"))


@pytest.mark.parametrize("base", ["folder", pytest.param("snapshots", marks=pytest.mark.full)])
def test_a_set_goes_on_exactly(release, site, base):
    found = golden_look.resumed(site, from_snapshots=base == "snapshots")
    check_against_the_input(found)
    check(found, recorded(release, "resumed"))
