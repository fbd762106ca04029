"""Each format in docs/formats.md has a golden file, and no set is rewritten."""

import json
import os
import re
import subprocess
from fnmatch import fnmatch

import pytest
from golden_sets import RELEASES, members, recorded, this_release
from pages import read
from toolchain import ROOT

LOG = "kafka/data/{}/*.log".format
PRIVATE = "lake/*/.hoodie/.leat/"


def store(name):
    return "opened/state folder", f'"store": "{name}"'


# For each row: files of the set, or findings about it, and a text that one of them must hold.
EVIDENCE = {
    "Changelog records": [(LOG("elder-leat-changelog-events-0"), "")],
    "A task's progress": [(LOG("elder-leat-changelog-events-0"), "events")],
    "Packs": [(LOG("elder-leat-repartition-befriended-*"), "\xf5LP\x01")],
    "An offset's metadata": [("resumed/offsets", "leat1:")],
    "Plans, statuses, orders, a run's bounds, crash reports": [
        (LOG("elder-leat-status-0"), ""),
        *(("resumed/plan's keys", key) for key in ("plan", "pause/", "skip/", "bounds", "deaths/")),
    ],
    "How far a rescale has come": [(LOG("minor-leat-plan-0"), "")],
    "Its sorted entries": [(LOG("minor-leat-rescale-*"), "")],
    "An epoch that a command wrote": [
        (f"halfway/{LOG(f'{name}-leat-changelog-notes-0')}", "")
        for name in ("imported", "cloned", "filled")
    ],
    "An unfinished backfill": [
        (f"halfway/{LOG('filled-leat-backfill-leat-plan-0')}", ""),
        ("halfway/lake/overwritten/rows/.hoodie/.temp/backfill/*.parquet", ""),
    ],
    "A dead letter's headers": [(LOG("elder-dead-letters-0"), "leat.reason")],
    "Marks of replayed letters": [("resumed/dead letters", '"replayed"')],
    "Exported entries": [(LOG("exported-*"), "leat.export")],
    "A node's name": [("state/elder/node", "leat-node 1")],
    "A copy": [(f"state/elder/tasks/{name}/*.sst", "") for name in ("events-0", "towns.global")],
    "How far a copy is scrubbed": [("state/elder/tasks/*/SCRUBBED", "leat-scrubbed 1")],
    "The ledger": [("state/*/tasks/*/*.sst", "!leat")],
    "Snapshots' manifests": [("archive/*/snapshots/*", "CURRENT")],
    "Cold files": [("archive/*/cold/*", "leat-cold 1")],
    "Timers": [store("remind.timers")],
    "Keys by time": [store("hopping.expiry")],
    "What joins, windows, suppress and deduplicate hold": [
        *map(store, ["hopping", "sessions", "sessions.open", "sliding.records", "sliding.number"]),
        *map(store, ["near.left", "near.left-chunks", "near.right", "then.grace.timers"]),
        *map(store, ["foreign.pointers", "versions", "held", "seen"]),
        *((LOG(f"elder-leat-repartition-foreign.{name}-*"), "") for name in ("asks", "answers")),
    ],
    "A two-phase sink's rounds": [store("lake.orders.rounds")],
    "The last round that a writer has committed": [store("lake.orders.promise")],
    "Its writers' reports": [(LOG("elder-leat-repartition-lake.orders.publish-0"), "")],
    "Lake rows on their way": [(LOG("elder-leat-repartition-lake.orders.write-0"), "")],
    "Each bucket's files; receipts": [store("lake.merged.slices"), ("lake/*/.temp/leat/*", "")],
    "Each key's entry": [store("lake.merged.keys")],
    "The schemas that a task knows": [store("lake.orders.schema")],
    "The deletes that a copy-on-write table remembers": [(PRIVATE + "deletes/*", "")],
    "A table's owner; adopted columns' types": [
        (PRIVATE + "owner.json", '"format":1'),
        (PRIVATE + "columns/tip", "long"),
    ],
    "What has been imported": [(PRIVATE + "imports/*", "leat-import 1")],
    "What the cleaner needs": [("lake/*/.hoodie/*commit", "leat.earliest")],
    "That a reset has released a table": [("halfway/lake/*/.hoodie/*commit", '"released"')],
    "A table's files as of its oldest commit": [(PRIVATE + "inventory/*", '"format":1')],
    "Whose turn it is to commit": [("lake/*/leat-turns/*", '"copies":[[')],
    "A command's staged files": [("lake/*/leat-work/*/verdict", "")],
    "Requests to erase": [(PRIVATE + "erasures/*", "")],
    "A replica's source and partitions": [(PRIVATE + "replica.json", '"format":1')],
    "When a replica showed a commit": [("lake/replica/*/seen-*", None)],
    "Lake events; the last that was told": [(LOG("elder-lake-events-0"), '"format":1')],
    "A lake source's cursor": [store("lake-source.orders.cursor")],
    "Hudi": [("lake/*/hoodie.properties", "version=6"), ("lake/merged/*.log.*", "#HUDI#")],
    "Iceberg; Delta": [("lake/*/metadata/*.metadata.json", ""), ("lake/*/_delta_log/*.json", "")],
    "A build's description": [("messages/build.json", '"format"')],
    "Topics and ACLs": [("opened/topics and rights", '"acls"')],
    "Reads and loans between nodes": [("messages/read", "counts"), ("messages/copy", "")],
    "A scan's cursor": [("messages/cursor", "")],
}


def documented_formats():
    table = read("docs/formats.md").partition("|---|\n")[2].partition("\n\n")[0]
    return [re.sub(r"\[|\]\(.*?\)", "", row.split("|")[1]).strip() for row in table.splitlines()]


@pytest.fixture(scope="module")
def contents():
    findings = {
        f"{look}/{name}": json.dumps(items).encode()
        for look in ("opened", "resumed")
        for name, items in recorded(RELEASES[-1], look).items()
    }
    halfway = members(RELEASES[-1], "halfway.tar.xz")
    return members(RELEASES[-1]) | findings | {f"halfway/{name}": halfway[name] for name in halfway}


def test_every_format_has_a_golden_file(contents):
    assert sorted(documented_formats()) == sorted(EVIDENCE), "see docs/compatibility.md"

    def is_there(pattern, text):
        """With a text of None, the file may be empty."""
        files = (data for name, data in contents.items() if fnmatch(name, pattern))
        return any(text is None or (data and text.encode("latin-1") in data) for data in files)

    lacking = [(row, *each) for row in EVIDENCE for each in EVIDENCE[row] if not is_there(*each)]
    assert lacking == []


def test_this_release_has_a_set():
    assert this_release() in RELEASES, "run `scripts/golden set`"


def test_a_set_is_not_rewritten(release_build):
    before = members(this_release())
    environment = os.environ | {"LEAT_BIN": str(release_build / "bin")}
    command = [ROOT / "scripts/golden", "set"]
    done = subprocess.run(command, env=environment, capture_output=True, text=True)
    assert done.returncode == 1 and "never rewritten" in done.stderr, done.stderr
    assert members(this_release()) == before
