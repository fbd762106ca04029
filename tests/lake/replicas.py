"""What the tests of `leat lake replicate` share."""

from contextlib import ExitStack, closing
from pathlib import Path

import pytest
from mirrors import Delta, Iceberg, visible
from readers import READ_OPTIMIZED, ordered
from tables import COPY_ON_WRITE, Sink, record

SCHEMA = record(id="string", seq="long", city="string")
KEYED = {"key": ["id"], "ordering": "seq", "buckets": 1}
BY_CITY = {"partition_by": ["city"]}
KINDS = {
    "append-only": BY_CITY,
    "merge-on-read": KEYED | BY_CITY,
    "copy-on-write": KEYED | {"type": COPY_ON_WRITE},
}


CITIES = ["a", "b c"]
PAST_RETENTION = 17  # So many rounds, and none from before is left.
NO_GRACE = ("--grace", "0")


def slow(*values):
    return pytest.param(*values, marks=pytest.mark.full)


class Source:
    """Each round writes the same few keys, and moves one to another city."""

    def __init__(self, leat, root, kind, env=None, **more):
        self.leat, self.env, self.keyed = leat, env, "key" in KINDS[kind]
        options = KINDS[kind] | {"writers": 1} | more
        self.sink = Sink(
            leat.program.parent, root, SCHEMA, {"lake.retention.ms": 1000}, env, **options
        )
        self.table, self.round = self.sink.table, 0

    def close(self):
        self.sink.close()

    @staticmethod
    def rows_of(number):
        rows = [{"id": f"k{i}", "seq": number, "city": CITIES[i % 2]} for i in range(20)]
        mover = {"id": "mover", "seq": number, "city": CITIES[number // 3 % 2]}
        return [*(rows if number == 1 else rows[:2]), mover]

    def play(self, count):
        for _ in range(count):
            self.round += 1
            self.sink.publish(*self.rows_of(self.round))

    def cluster(self):
        if self.round and not self.keyed:
            done = self.leat.run("cluster", self.table, "--by", "id", env=self.env)
            assert done.returncode == 0, done.stderr

    def state(self, last=None, cities=CITIES):
        last = self.round if last is None else last
        rows = [row for number in range(1, last + 1) for row in self.rows_of(number)]
        rows = {row["id"]: row for row in rows}.values() if self.keyed else rows
        return ordered(row for row in rows if row["city"] in cities)

    def round_in(self, rows):
        """The round of which these are exactly the rows."""
        number = max((row["seq"] for row in rows), default=0)
        assert ordered(visible(rows)) == self.state(number)
        return number


@pytest.fixture
def source_of(leat, tmp_path):
    with ExitStack() as stack:

        def source_of(kind, root=tmp_path / "source", **more):
            return stack.enter_context(closing(Source(leat, root, kind, **more)))

        yield source_of


@pytest.fixture
def replica(tmp_path):
    return tmp_path / "far" / "copy"


def replicate(leat, *words, env=None):
    done = leat.run("replicate", *words, env=env)
    assert (done.returncode, done.stderr) == (0, "")
    return done.stdout


def refusal(leat, *words, status=2):
    done = leat.run("replicate", *words)
    assert done.returncode == status, done.stdout + done.stderr
    return done.stderr


def contents(folder):
    paths = (path for path in Path(folder).rglob("*") if path.is_file())
    return {str(path.relative_to(folder)): path.read_bytes() for path in paths}


def data_files(folder):
    names = contents(folder).items()
    return {name: data for name, data in names if "_0-0-0" in name and "/.temp/" not in name}


def check(leat, hudi_rs, table, expected, env=None):
    """Every reader has the rows, and the table is sound."""
    for reader in (leat, hudi_rs):
        assert ordered(visible(reader.read(table, env=env))) == expected, reader.name
    bases = ordered(visible(hudi_rs.read(table, READ_OPTIMIZED, env=env)))
    for reader in (Iceberg(), Delta()):
        assert ordered(reader.read(table, env=env)) == bases, reader.name
    done = leat.run("verify", table, env=env)
    assert done.returncode == 0, done.stdout + done.stderr
