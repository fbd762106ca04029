"""Runs the applications of a golden set, and stops them with as much as can be half done."""

import http.server
import os
import shutil
import threading
import time
from contextlib import contextmanager
from datetime import UTC, datetime
from pathlib import Path
from unittest import mock

import golden_input as given
import pyarrow
import pyarrow.parquet
from brokers import PROMPT_RETENTION
from golden_sets import GOLDEN, HERE, LAKE, wait_until_settled
from nodes import http_get
from toolchain import run
from waiting import wait_until

MADE_AT = datetime(2024, 1, 15, 9, tzinfo=UTC)
HURRIED = {"erase.deadline.ms": 8000, "lake.retention.ms": 0}


@contextmanager
def elsewhere(folder):
    """Programs that start meanwhile have another clock and host name."""
    library = folder / "elsewhere.so"
    run("gcc", "-shared", "-fPIC", "-D_GNU_SOURCE", GOLDEN / "elsewhere.c", "-o", library)
    variables = {
        "LD_PRELOAD": str(library),
        "GOLDEN_BEHIND_S": str(int(time.time() - MADE_AT.timestamp())),
        "ASAN_OPTIONS": "verify_asan_link_order=0",
    }
    with mock.patch.dict(os.environ, variables):
        yield


@contextmanager
def eavesdropper(node):
    """Stands before `node`, and keeps the first message that a peer posts to each route."""

    class Relay(http.server.BaseHTTPRequestHandler):
        def relay(self):
            body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
            answer = http_get(node.url + self.path, method=self.command, body=body or None)
            kept = Path("messages", self.path.rpartition("/")[2])
            if self.path.startswith("/v1/peer/") and body and not kept.exists():
                kept.write_bytes(body)
            self.send_response_only(answer.status if answer else 503)
            self.send_header("Content-Length", str(len(answer.body) if answer else 0))
            self.end_headers()
            self.wfile.write(answer.body if answer else b"")

        do_GET = do_POST = relay

    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), Relay) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        node.settings["http.advertise"] = f"127.0.0.1:{server.server_port}"
        yield
        server.shutdown()


def wait_for_files(node, *patterns):
    for pattern in patterns:
        node.wait(lambda pattern=pattern: any(Path().glob(pattern)), pattern)


def wait_until_read(application, topics, topic):
    wait_until(lambda: topics.offsets(application.name, topic) == topics.ends(topic), topic)


def age(elder, topics):
    """Leaves cold files, scrubbed copies, cleaned tables and a letter that has been replayed."""
    bad = given.event("bo", None, 0) | {"value": "{", "headers": {"by": "bo"}}
    topics.write("events", [*given.FIRST, bad])
    node = elder.node(HURRIED).start()
    wait_for_files(node, "archive/elder/*/*/cold/*", "lake/copied/*.parquet")
    topics.write("events", given.SECOND)
    elder.leat("dead-letters", "replay", "elder", "--yes")
    wait_until_read(elder, topics, "events")
    elder.leat("erase", "--report", "--wait", "--url", node.url)
    wait_for_files(node, "state/elder/tasks/*/SCRUBBED", "lake/*/.hoodie/.leat/inventory/*")
    node.stop()
    # The short deadline has left a segment to a second, which would make thousands of files.
    for topic in topics.names():
        if topic.startswith(("elder-leat-changelog-", "elder-leat-repartition-")):
            topics.configure(topic, {"segment.ms": 86_400_000})


def take_snapshots(elder, topics):
    topics.write("events", given.SNAPSHOTTED)
    elder.run_to_the_end()
    node = elder.node()
    with eavesdropper(node):
        wait_until_settled(node.start())
        elder.leat("snapshot", "take", "--url", node.url)
        page = node.get("/v1/stores/counts/entries?limit=3").json()
        Path("messages/cursor").write_text(page["next"])
        peer = elder.node({"restore.from": "peer"})
        peer.settings["state.dir"] = peer.folder / "state"
        peer.start().wait(lambda: asks_its_peer(peer), "the messages of a peer")
        peer.stop()
        node.stop()


def asks_its_peer(node):
    node.get("/v1/stores/counts/entries?role=active")
    return Path("messages/read").exists() and Path("messages/copy").exists()


def run_commands(elder):
    elder.own("export", "counts", "--topic", "exported", "--yes")
    Path("messages/build.json").write_text(elder.own("diff", "--save"))
    elder.leat("lake", "savepoint", "create", f"{LAKE}/merged")
    elder.leat("lake", "replicate", f"{LAKE}/orders", f"{LAKE}/replica")
    Path("parquet").mkdir()
    for part in range(2):
        numbers = list(range(part, 10, 2))
        rows = pyarrow.table({"id": numbers, "word": [f"w{number}" for number in numbers]})
        pyarrow.parquet.write_table(rows, f"parquet/{part}.parquet")
        elder.leat("lake", "import", f"{HERE}/parquet", f"{LAKE}/imported", "--yes")
    words = ["lake", "cluster", f"{LAKE}/imported", "--by", "id"]
    elder.leat(*words, status=9, environment={"GOLDEN_DIE_AT_LINK": "1"})


def leave_work_undone(elder, topics):
    """Leaves rounds that are not published, packs that are not read, orders, and a crash."""
    node = wait_until_settled(elder.node().start())
    tasks = set(node.tasks())
    readers = {task for task in tasks if task.startswith("events-")}
    publishers = {task for task in tasks if ".publish-" in task}

    def pause(chosen):
        for task in chosen:
            elder.leat("pause", task, "--url", node.url)

    pause(publishers)
    topics.write("events", given.STAGED)
    wait_for_files(
        node, *(f"lake/{t}/.hoodie/.temp/leat/*" for t in ("orders", "merged", "copied"))
    )
    pause(tasks - readers - publishers)
    topics.write("events", given.IN_TRANSIT)
    wait_until_read(elder, topics, "events")

    pause(["events-1"])
    position = f"events:1:{topics.ends('events')[1]}"
    topics.write("events", [given.order(666, "nobody", 0) | {"partition": 1}])
    elder.leat("skip", "events-1", "--at", position, "--yes", "--url", node.url)
    topics.write("events", [given.event("nobody", "crash", 0) | {"partition": 0}])
    assert node.wait_for_exit() != 0

    words = ["--column", "customer", "--value", given.ERASED_FROM_THE_LAKE, "--timeout", 1]
    elder.leat("lake", "erase", f"{LAKE}/copied", *words, "--yes", status=1)


def begin_a_rescale(minor, topics):
    """With no archive, an erasure makes a task sweep."""
    topics.write("tallies", [*given.TALLIES, given.event("erased", 1, 0)])
    node = minor.node(HURRIED).start()
    wait_until_read(minor, topics, "tallies")
    minor.leat("erase", "erased", "--store", "counts", "--yes", "--url", node.url)
    minor.leat("erase", "--report", "--wait", "--url", node.url)
    node.stop()
    minor.own("rescale", "--partitions", 3, "--yes")


def stop_the_broker(site, topics):
    """Leaves only its data, and returns every record."""
    records = [
        (record.key() or b"") + (record.value() or b"") + repr(record.headers()).encode()
        for topic in topics.names() - {"__transaction_state"}
        for record in topics.read(topic)
    ]
    topics.close()
    site.kafka.stop()
    for path in Path("kafka").iterdir():
        if path.name != "data":
            path.unlink()
    return records


def make(site, spare):
    Path("messages").mkdir()
    Path("archive").mkdir()
    Path("lake").mkdir()
    with elsewhere(spare), site.broker(PROMPT_RETENTION) as topics:
        for topic in ("events", "towns", "tallies"):
            topics.create(topic, 2)
        topics.write("towns", [given.event(name, name * 2, 0) for name in given.CUSTOMERS])
        age(site.elder, topics)
        take_snapshots(site.elder, topics)
        run_commands(site.elder)
        # The set gets the folder as it is now, so that it trails the changelog.
        shutil.copytree("state/elder", spare / "state")
        leave_work_undone(site.elder, topics)
        shutil.rmtree("state/elder")
        shutil.move(spare / "state", "state/elder")
        begin_a_rescale(site.minor, topics)
        return stop_the_broker(site, topics)
