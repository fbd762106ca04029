"""pyiceberg and delta-rs read what the Hudi readers do."""

import json
import random
import shutil
from contextlib import closing

import pytest
from mirrors import Delta, Iceberg, visible
from readers import READ_OPTIMIZED, Query, Refused, ordered
from tables import COPY_ON_WRITE, DELETE, MERGE_ON_READ, Sink, SinkError, record

ICEBERG, DELTA = MIRRORS = Iceberg(), Delta()
SCHEMA = record(id="string", seq="long", region="string?", amount="double?")
SHORT = {"lake.retention.ms": 1000}
KINDS = {
    "append": {},
    "cow": {"key": ["id"], "ordering": "seq", "type": COPY_ON_WRITE, "buckets": 2},
    "mor": {"key": ["id"], "ordering": "seq", "type": MERGE_ON_READ, "buckets": 2},
}


def row(key, seq=1, region="north"):
    return {"id": str(key), "seq": seq, "region": region, "amount": seq / 4}


def agree(table, *hudi_readers, as_of=None, env=None):
    """The rows that all of them read."""
    query = Query("read_optimized", as_of=as_of)
    expected = ordered(visible(hudi_readers[0].read(table, query, env)))
    for reader in (*hudi_readers[1:], *MIRRORS):
        assert ordered(visible(reader.read(table, query, env))) == expected, reader.name
    return expected


def churn(sink, rounds, keyed, start=1):
    for seq in range(start, start + rounds):
        chance = random.Random(seq)
        keys = chance.sample(range(12), 5)
        if keyed:
            sink.send(row(keys.pop(), seq), action=DELETE)
        sink.publish(*(row(key, seq, chance.choice(["north", "south", None])) for key in keys))


@pytest.mark.parametrize("kind", KINDS)
def test_each_kind_of_table_through_compaction_and_cleaning(bin_dir, tmp_path, leat, hudi_rs, kind):
    options = KINDS[kind] | {"partition_by": ["region"]}
    with closing(Sink(bin_dir, tmp_path, SCHEMA, SHORT, **options)) as sink:
        churn(sink, 2, kind != "append")
        assert agree(sink.table, leat, hudi_rs)
        first = sink.instants()[1]
        churn(sink, 20, kind != "append", start=3)
    assert agree(sink.table, leat, hudi_rs)
    oldest, *_, recent, _ = leat.commits(sink.table)
    assert oldest > first
    for instant in (oldest, recent):
        assert agree(sink.table, leat, as_of=instant)
    for mirror in MIRRORS:
        assert [each["leat.instant"] <= oldest for each in mirror.history(sink.table)].count(True) == 1
        with pytest.raises(Refused):
            mirror.read(sink.table, Query(as_of=first))
