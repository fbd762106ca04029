"""A table at rest, for the tests of `gc`, `verify` and `savepoint`."""

import shutil
import time
from contextlib import closing
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from pathlib import Path

import pytest
from readers import ordered
from tables import Sink, record
from upkeep import run_json

ROW = record(id="int", seq="long", city="string")
KEYED = {"key": ["id"], "ordering": "seq", "buckets": 1, "writers": 1}
BRIEF = {"lake.retention.ms": 1000}
CITY = "city=a b"


def rows_of(number):
    """The first round has six keys, and each later one changes two."""
    keys = range(6) if number == 0 else (number % 6, (number + 3) % 6)
    return [{"id": key, "seq": number, "city": "a b" if key % 2 else "é"} for key in keys]


def visible(rows):
    return ordered([{name: row[name] for name in ("id", "seq", "city")} for row in rows])


def shifted(instant, seconds):
    moment = datetime.strptime(instant[:14], "%Y%m%d%H%M%S").replace(tzinfo=UTC)
    return f"{moment + timedelta(seconds=seconds):%Y%m%d%H%M%S}"


@dataclass
class Table:
    """Merge-on-read and partitioned. It has been compacted, and cleaned up to its savepoint."""

    folder: Path
    commits: list  # Those on the timeline.
    earliest: str
    files: list  # The snapshot's, in CITY: a base file and its logs.
    pinned: str  # A base file that only the savepoint needs.

    def put(self, name, like=None):
        path = self.folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes((self.folder / like).read_bytes() if like else b"text")
        return name

    def stray_base(self, instant, folder=CITY):
        return self.put(f"{folder}/stray-0_0-0-0_{instant}.parquet", like=self.files[0])

    def stray_log(self, instant):
        """The newest slice's next log, as the commit at `instant` would write it."""
        stem, _, ending = self.files[-1].rpartition(".log.")
        name = f"{stem}.log.{int(ending.partition('_')[0]) + 1}_0-0-0"
        content = (self.folder / self.files[-1]).read_bytes()
        start = content.index(b"\0\0\0\0\0\0\0\x0e", 18) + 8
        (self.folder / name).write_bytes(content[:start] + instant.encode() + content[start + 14 :])
        return name

    def commit_file(self, index):
        return f".hoodie/{self.commits[index]}.deltacommit"


@pytest.fixture(scope="session")
def original(bin_dir, leat, tmp_path_factory):
    root = tmp_path_factory.mktemp("upkeep")
    hour_ago_ms = int(time.time() - 3600) * 1000
    options = KEYED | {"partition_by": ["city"], "wall_time_ms": hour_ago_ms}
    with closing(Sink(bin_dir, root, ROW, BRIEF, **options)) as sink:
        for number in range(100):
            sink.publish(*rows_of(number))
            if number == 2:
                run_json(leat, "savepoint", "create", sink.table)
                pinned = min(name for name in sink.files() if name.startswith(f"{CITY}/0"))
            if number >= 21 and any(f"{CITY}/." in name for name in sink.written()):
                break
    files = [each["name"] for each in leat.show(sink.table)["files"] if each["partition"] == CITY]
    earliest = sink.commit()["extraMetadata"]["leat.earliest"]
    assert len(files) > 1 and pinned not in files and sink.instants()[5] < earliest
    return Table(sink.table, sink.instants(), earliest, files, pinned)


@pytest.fixture
def table(original, tmp_path):
    """Iceberg's metadata has the table's path, so it stays behind."""
    folder = tmp_path / "my 100% rows"
    shutil.copytree(original.folder, folder, ignore=shutil.ignore_patterns("metadata"))
    return Table(**vars(original) | {"folder": folder})


def refusal(leat, *words, status=1):
    done = leat.run(*words)
    assert done.returncode == status, done.stdout + done.stderr
    return done.stderr
