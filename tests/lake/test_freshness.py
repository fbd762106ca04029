"""Each commit's watermark, and how stale the base files of a merge-on-read table get."""

import json
import random
import string
from contextlib import closing
from datetime import datetime

import pytest
from mirrors import Delta, Iceberg
from readers import READ_OPTIMIZED
from tables import COPY_ON_WRITE, DELETE, Sink, record

SCHEMA = record(id="string", seq="long", part="string?")
KEYED = {"key": ["id"], "ordering": "seq"}
SHAPES = {
    "append": {},
    "append-partitioned": {"partition_by": ["part"]},
    "merge-on-read": KEYED,
    "copy-on-write": KEYED | {"type": COPY_ON_WRITE},
    "resolved": KEYED | {"partition_by": ["part"]},
}
MINUTE_MS = 60_000
START_MS = 1_700_000_040_000  # A round ends here.


def row(key, seq=1, part="a"):
    return {"id": str(key), "seq": seq, "part": part}


def key_for(partition, partitions):
    """A letter that murmur2 sends there."""

    def hashed(letter):
        value = 0x9747B28C ^ 1 ^ ord(letter)
        for shift in (13, 15):
            value = value * 0x5BD1E995 % 2**32
            value ^= value >> shift
        return value % 2**31

    return next(each for each in string.ascii_letters if hashed(each) % partitions == partition)


class Clocked(Sink):
    def __init__(self, bin_dir, root, settings=None, partitions=2, **options):
        self.now_ms, self.partitions = START_MS, partitions
        options |= {"partitions": partitions, "wall_time_ms": START_MS}
        super().__init__(bin_dir, root, SCHEMA, settings, **options)
        self.publish()

    def send_at(self, partition, time_ms, value=None):
        value = value or row(f"{partition}-{time_ms}")
        self.send(value, key=key_for(partition, self.partitions), timestamp_ms=time_ms)

    def pass_minutes(self, count):
        for _ in range(count):
            self.now_ms += MINUTE_MS
            self.publish(wall_time_ms=self.now_ms)

    def watermark(self, instant=None):
        text = self.commit(instant)["extraMetadata"].get("leat.watermark")
        return text and round(datetime.fromisoformat(text).timestamp() * 1000)

    def assert_at_rest(self):
        last = self.instants()[-1]
        self.pass_minutes(10)
        self.restart()
        self.pass_minutes(10)
        assert self.instants()[-1] == last


@pytest.mark.parametrize("shape", ["append-partitioned", "resolved"])
def test_the_watermark_follows_the_slowest_partition(bin_dir, tmp_path, shape):
    with closing(Clocked(bin_dir, tmp_path, partitions=3, writers=4, **SHAPES[shape])) as sink:
        sink.send_at(0, 9000)
        sink.send_at(1, 5000)
        sink.publish()
        assert sink.watermark() is None

        sink.restart()
        sink.send_at(2, 1250)
        sink.publish()
        assert sink.commit()["extraMetadata"]["leat.watermark"] == "1970-01-01T00:00:01.250Z"

        sink.send_at(2, 7000)
        sink.restart()
        sink.publish()
        assert sink.watermark() == 5000
        sink.assert_at_rest()


def test_a_late_row_is_kept_and_a_bad_one_moves_nothing(bin_dir, tmp_path, leat):
    with closing(Clocked(bin_dir, tmp_path, partitions=1)) as sink:
        sink.send_at(0, 5000)
        sink.publish()
        sink.send_at(0, 1000)
        sink.send_at(0, 9000, {"id": "with no seq"})
        sink.publish()
        assert (sink.watermark(), len(sink.dead), len(sink.written())) == (5000, 1, 1)
    assert {each["id"] for each in leat.read(sink.table)} == {"0-5000", "0-1000"}


def test_an_idle_partition_is_passed_over_only_after_the_timeout(bin_dir, tmp_path, reader):
    settings = {"idle.timeout.ms": 3 * MINUTE_MS}
    with closing(Clocked(bin_dir, tmp_path, settings, 3, **SHAPES["resolved"])) as sink:
        sink.send_at(0, 1000)
        for time_ms, expected in ((2000, None), (3000, None), (4000, 1000), (5000, 5000)):
            sink.send_at(1, time_ms)
            sink.pass_minutes(1)
            assert sink.watermark() == expected

        sink.send_at(2, 500)
        sink.send_at(1, 9000)
        sink.pass_minutes(1)
        assert sink.watermark() == 5000
        sink.pass_minutes(3)
        assert (sink.watermark(), sink.written()) == (9000, [])
        sink.assert_at_rest()
    assert len(reader.read(sink.table)) == 7


def test_clustering_carries_the_watermark(bin_dir, tmp_path, leat):
    with closing(Clocked(bin_dir, tmp_path)) as sink:
        for partition, time_ms in ((0, 3000), (1, 2000)):
            sink.send_at(partition, time_ms)
            sink.publish()
        assert leat.run("cluster", sink.table, "--by", "id").returncode == 0
        assert sink.watermark(max(leat.commits(sink.table))) == 2000
        assert max(leat.commits(sink.table)).endswith("002")
        sink.send_at(1, 4000)
        sink.publish()
        assert sink.watermark() == 3000


def check_promise(sink, leat, times):
    """`times` has those of all rows that were ever sent. Gives the last watermark."""
    rows = leat.run("read", str(sink.table), "--meta").stdout.splitlines()
    committed = {each["id"]: each["_hoodie_commit_time"] for each in map(json.loads, rows)}
    assert committed.keys() == times.keys()
    last_ms = -1
    for instant in sink.instants():
        watermark_ms = sink.watermark(instant) or -1
        assert watermark_ms >= last_ms
        last_ms = watermark_ms
        assert [key for key in times if times[key] < last_ms and committed[key] > instant] == []
    return last_ms


@pytest.mark.parametrize(
    "seed", [*range(5), *(pytest.param(seed, marks=pytest.mark.full) for seed in range(5, 40))]
)
def test_the_promise_holds_at_every_commit(bin_dir, tmp_path, leat, seed):
    dice = random.Random(seed)
    partitions = dice.randint(2, 5)
    options = [*SHAPES.values()][seed % len(SHAPES)] | {"writers": dice.randint(1, 4)}
    settings = {"lake.staleness.ms": dice.choice([0, 3_600_000]), "lake.cluster.files": 2}
    reached, times = [0] * partitions, {}

    def send(partition):
        reached[partition] += dice.choice([0, 1, 50, 1000]) if reached[partition] else 1
        key = str(len(times))
        times[key] = reached[partition]
        sink.send_at(partition, times[key], row(key, part=dice.choice("aab")))

    with closing(Clocked(bin_dir, tmp_path, settings, partitions, **options)) as sink:
        for _ in range(14):
            for partition in dice.sample(range(partitions), dice.randint(0, partitions)):
                for _ in range(dice.choice([1, 1, 6])):
                    send(partition)
            dice.choice([sink.restart, sink.publish, lambda: sink.pass_minutes(1)])()
        for partition in range(partitions):
            send(partition)
        sink.publish()
    assert check_promise(sink, leat, times) == min(reached)


def in_base_files(sink, reader):
    return {each["id"]: each["seq"] for each in reader.read(sink.table, READ_OPTIMIZED)}


@pytest.mark.parametrize(("minutes", "restarts"), [(0, True), (5, False), (5, True)])
def test_changes_reach_the_base_files_of_an_idle_table(bin_dir, tmp_path, leat, minutes, restarts):
    settings = {"lake.staleness.ms": minutes * MINUTE_MS}
    before = {str(key): 1 for key in range(40)}
    with closing(Clocked(bin_dir, tmp_path, settings, buckets=3, **KEYED)) as sink:
        sink.publish(*map(row, before))
        sink.send(row(0, 2), row("new"))
        sink.send(row(1), action=DELETE)
        sink.publish()
        for _ in range(minutes):
            sink.pass_minutes(1)
            if restarts:
                sink.restart()
        assert in_base_files(sink, leat) == before

        if restarts:
            sink.restart()
        sink.pass_minutes(2)
        del before["1"]
        for reader in (leat, Iceberg(), Delta()):
            assert in_base_files(sink, reader) == before | {"0": 2, "new": 1}
        sink.assert_at_rest()


def test_a_busy_group_is_compacted_once_in_each_span(bin_dir, tmp_path, leat):
    """A log that is copied past a compaction keeps its age."""
    settings = {"lake.staleness.ms": 3 * MINUTE_MS}
    with closing(Clocked(bin_dir, tmp_path, settings, buckets=1, **KEYED)) as sink:
        sink.publish(*(row(key, 0) for key in range(50)))
        for minute in range(1, 13):
            sink.send(row(0, minute))
            sink.pass_minutes(1)
            assert minute - in_base_files(sink, leat)["0"] <= 4
    assert sum(path.endswith(".parquet") for path in sink.files()) == 4


@pytest.mark.full
def test_more_stale_groups_than_a_writer_keeps_in_hand(bin_dir, tmp_path, leat):
    groups = 2100
    settings = {"lake.staleness.ms": MINUTE_MS, "lake.formats": "hudi"}
    options = SHAPES["resolved"] | {"writers": 1, "buckets": 1}
    with closing(Clocked(bin_dir, tmp_path, settings, **options)) as sink:
        sink.publish(*(row(key, 1, str(key // 2)) for key in range(2 * groups)))
        sink.publish(*(row(key, 2, str(key // 2)) for key in range(0, 2 * groups, 2)))
        sink.restart()
        sink.pass_minutes(2)
    assert in_base_files(sink, leat) == {str(key): 2 - key % 2 for key in range(2 * groups)}
