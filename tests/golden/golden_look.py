"""What a build finds in a golden set. The release that made a set records its own findings, and
every later build must find the same."""

import json
import shutil
from pathlib import Path

import golden_input as given
from golden_sets import HERE, LAKE, json_lines, wait_until_settled
from mirrors import Delta, Iceberg, visible
from readers import HudiRs, Leat

SINKS = ["orders", "merged", "copied"]
TABLES = [*SINKS, "replica", "imported"]
# The others are the operators' own, whose layout a later release may move on from.
USERS_STORES = {
    *("counts", "befriended", "memos", "leases", "hopping", "sliding", "sessions", "minutes"),
    *("versions", "lefts", "rights", "both", "foreign", "regrouped"),
}
PLANNED = ["format", "group", "transactional_id_prefix", "topics", "acls"]
SURVIVING = {"poison.max.deaths": 1, "on.poison.record": "dead-letter"}


def in_order(items):
    return sorted(items, key=lambda item: json.dumps(item, sort_keys=True))


def text(data):
    return data if data is None else data.decode(errors="backslashreplace")


def table_rows(elder, table, *flags):
    return in_order(json_lines(elder.leat("lake", "read", f"{LAKE}/{table}", *flags)))


def opened(site):
    """All that can be read with no Kafka."""
    elder = site.elder
    found = {
        "state folder": json_lines(elder.own("state", "dump")),
        "snapshots": json_lines(elder.own("state", "dump", "--archive")),
        "snapshots verified": json.loads(elder.leat("snapshot", "verify", "--json"))["snapshots"],
        "swept state folder": json_lines(site.minor.own("state", "dump")),
        "saved build": [json.loads(elder.own("diff", "messages/build.json", "--json"))],
    }
    plan = json.loads(elder.own("plan", "--json"))
    found["topics and rights"] = [{name: plan[name] for name in PLANNED}]
    for table in TABLES:
        found[f"table {table}"] = table_rows(elder, table, "--meta")
    return found


def rows_of_reply(reply):
    """The field `rows` of a peer's Reply, whose fields are all varints or bytes."""
    rest = iter(reply)

    def varint():
        first = next(rest, 0)
        return first if first < 128 else first - 128 + (varint() << 7)

    rows = []
    while tag := varint():
        value = varint()
        if tag & 7 == 2:
            value = bytes(next(rest) for _ in range(value))
        if tag >> 3 == 3:
            rows.append(value.hex())
    return rows


def ask(node):
    """What the node answers to a client and to peers of the set's release."""
    cursor = Path("messages/cursor").read_text()
    read, copy = (
        node.get(f"/v1/peer/{name}", method="POST", body=Path("messages", name).read_bytes())
        for name in ("read", "copy")
    )
    assert (read.status, copy.status) == (200, 200) and copy.body, (read, copy)
    return {
        "node": [node.status()["node"]],
        "paused": sorted(name for name, task in node.tasks().items() if task.get("paused")),
        "page after the cursor": node.get(f"/v1/stores/counts/entries?after={cursor}").json()[
            "entries"
        ],
        "rows for a peer": rows_of_reply(read.body),
    }


def carry_on(elder, topics):
    node = wait_until_settled(elder.node(SURVIVING | {"restore.from": "snapshot,log"}).start())
    found = ask(node)
    elder.leat("resume", "--all", "--url", node.url)
    requests = Path("lake/copied/.hoodie/.leat/erasures")
    node.wait(lambda: not any(requests.glob("*")), "the sink to take the request to erase")
    node.stop()
    topics.write("events", given.RESUMED)
    elder.run_to_the_end(SURVIVING)

    entries = json_lines(elder.own("state", "dump"))
    # After a repartition, a row's timestamp depends on the order of arrival.
    kept = [each | {"timestamp_ms": 0} for each in entries if each["store"] in USERS_STORES]
    letters = json_lines(elder.leat("dead-letters", "list", "elder", "--all", "--json"))
    wording = {"reason", "obstacle", "written_ms", "id"}
    return found | {
        "stores": in_order(kept),
        "results": in_order(
            [text(dict(each.headers())["from"]), text(each.key()), text(each.value())]
            for each in topics.read("results")
        ),
        "dead letters": in_order({k: each[k] for k in each.keys() - wording} for each in letters),
    }


def carry_on_tables(site):
    """Each command finds what the set's release left, and each reader then agrees with leat."""
    elder = site.elder
    elder.leat("lake", "replicate", f"{LAKE}/orders", f"{LAKE}/replica")
    elder.leat("lake", "gc", f"{LAKE}/imported", "--yes")
    elder.leat("lake", "import", f"{HERE}/parquet", f"{LAKE}/imported", "--yes")
    leat = Leat(site.bin_dir)
    timeline = leat.show(f"{LAKE}/imported")["timeline"]
    found = {"clustered": [each["action"] for each in timeline if each["state"] == "completed"]}
    for table in TABLES:
        elder.leat("lake", "verify", f"{LAKE}/{table}")
        rows = found[f"table {table}"] = table_rows(elder, table)
        assert in_order(HudiRs().read(site.folder / "lake" / table)) == rows, table
        if table == "merged":
            rows = table_rows(elder, table, "--read-optimized")
        for reader in (Iceberg(), Delta()):
            mirrored = reader.read(site.folder / "lake" / table)
            assert in_order(mirrored) == in_order(visible(rows)), (table, reader.name)
    return found


def finish_the_rescale(minor, topics):
    topics.grow("tallies", 3)
    minor.own("rescale", "--partitions", 3, "--yes")
    topics.write("tallies", given.TALLIES)
    minor.run_to_the_end()
    entries = json_lines(minor.own("state", "dump"))
    return {"rescaled": in_order([e["partition"], e["key"], e["value"]] for e in entries)}


def resumed(site, from_snapshots=False):
    """Goes on from where the set was stopped."""
    if from_snapshots:
        shutil.rmtree("state/elder/tasks")
    with site.broker() as topics:
        found = {
            "plan's keys": sorted({text(each.key()) for each in topics.read("elder-leat-plan")}),
            "offsets": [place.metadata for place in topics.committed("elder", "events")],
        }
        found |= carry_on(site.elder, topics)
        # It refuses a topic with records that no export of this store wrote.
        site.elder.own("export", "counts", "--topic", "exported")
        found |= finish_the_rescale(site.minor, topics)
    return found | carry_on_tables(site)
