"""A sink goes on with a replica in its table's place."""

import pytest
from replicas import KINDS, PAST_RETENTION, check, contents, refusal, replicate, slow
from tables import ADOPT_FIELDS, SinkError

STAGING = ".hoodie/.temp/leat"


def fail_over(source, replica):
    """The sink goes on with the replica in its table's place. Gives where the original is."""
    original = source.table.rename(source.table.with_name("original"))
    replica.rename(source.table)
    return original


@pytest.mark.full
@pytest.mark.parametrize("kind", KINDS)
def test_a_sink_takes_over_a_current_replica(leat, hudi_rs, source_of, replica, kind):
    source = source_of(kind)
    for rounds in (2, PAST_RETENTION):
        source.cluster()
        source.play(rounds)
        replicate(leat, source.table, replica)
    original = fail_over(source, replica)
    source.sink.restart()
    source.play(8)
    check(leat, hudi_rs, source.table, source.state())
    assert "is no replica" in refusal(leat, original, source.table)


def test_a_sink_waits_for_a_replica_to_catch_up(leat, source_of, replica):
    source = source_of("append-only", flags=ADOPT_FIELDS)
    source.play(1)
    replicate(leat, source.table, replica)
    source.sink.publish({"id": "new", "seq": 2, "city": "a", "extra": 1})
    original = fail_over(source, replica)
    with pytest.raises(SinkError, match=r"is a replica that lacks the commit \d+"):
        source.sink.restart()
        source.sink.publish({"id": "later", "seq": 3, "city": "a"})
    replicate(leat, original, source.table)
    source.sink.restart()
    source.sink.publish()
    assert sorted(row["id"] for row in leat.read(source.table) if row["seq"] > 1) == [
        "later",
        "new",
    ]
    columns = ".hoodie/.leat/columns"
    assert contents(source.table / columns) == contents(original / columns) != {}


def leave_unpublished(source):
    """Plays a round that is decided, and whose files stay staged in the source."""
    obstacle = source.table / ".hoodie/29990101000000123.rollback.requested"
    obstacle.touch()
    with pytest.raises(SinkError, match="has another writer"):
        source.play(1)
    obstacle.unlink()


@pytest.mark.parametrize("kind", ["append-only", slow("merge-on-read")])
def test_the_last_pass_brings_a_round_that_is_yet_to_be_published(
    leat, hudi_rs, source_of, replica, kind
):
    source = source_of(kind)
    source.play(1)
    leave_unpublished(source)
    replicate(leat, source.table, replica)
    assert source.round_in(leat.read(replica)) == 1
    original = fail_over(source, replica)

    max((source.table / STAGING).glob("*")).unlink()
    with pytest.raises(SinkError, match=r"is a replica that lacks the commit \d+"):
        source.sink.restart()
        source.sink.publish()
    assert " 1 file " in replicate(leat, original, source.table)
    source.sink.restart()
    source.play(1)
    check(leat, hudi_rs, source.table, source.state())


@pytest.mark.full
def test_staged_files_go_once_the_replica_has_their_commit(leat, source_of, replica):
    source = source_of("append-only")
    source.play(1)
    leave_unpublished(source)
    replicate(leat, source.table, replica)
    assert contents(replica / STAGING)
    source.play(1)
    replicate(leat, source.table, replica)
    assert source.round_in(leat.read(replica)) == 3 and not contents(replica / STAGING)


@pytest.mark.full
def test_a_round_that_only_moves_the_watermark_takes_a_replica_over(leat, source_of, replica):
    source = source_of("merge-on-read", partitions=1)
    source.play(1)
    replicate(leat, source.table, replica)
    fail_over(source, replica)
    source.sink.restart()
    source.sink.send({"id": "k0", "seq": 0, "city": "a"}, timestamp_ms=5000)  # It loses.
    source.sink.publish()
    assert not source.sink.written()
    assert source.sink.commit()["extraMetadata"]["leat.watermark"] == "1970-01-01T00:00:05.000Z"


def test_a_sink_refuses_a_replica_of_some_partitions(leat, source_of, replica):
    source = source_of("append-only")
    source.play(1)
    replicate(leat, source.table, replica, "--partition", "city=a")
    fail_over(source, replica)
    before = contents(source.table)
    with pytest.raises(SinkError, match="is a replica of only some partitions"):
        source.sink.restart()
        source.play(1)
    assert contents(source.table) == before
