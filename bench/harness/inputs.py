"""Input topics. One that an earlier call filled in the same way is used again."""

import json
import os
import shutil
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from pathlib import Path

from confluent_kafka import Producer

from .bench import Bench
from .broker import TIMEOUT_S
from .common import PARTITIONS, ROOT, BenchError, run_program, say

RETAIL = ROOT.parent / "shared/retail/online-retail.csv.gz"
REPLAYS = 30
GENERATED_SALES = 540_000
WIDE_RECORDS = 10_000_000
WIDE_KEYS = 1_000_000


@dataclass(frozen=True)
class Input:
    topic: str
    description: str
    records: int
    counted: int  # What a job counts, which sales without a customer are not; or a join's outputs.
    right: str = ""  # A join's second topic, whose records are among `records`.

    def joined(self, right: "Input") -> "Input":
        description = f"{self.description}, with {right.records:,} more"
        records = self.records + right.records
        return Input(self.topic, description, records, self.counted, right.topic)


def sales(bench: Bench) -> Input:
    replays = bench.options.scaled(REPLAYS)
    file = bench.options.input or (RETAIL if RETAIL.is_file() else None)
    source = file.name if file else "generated sales (the retail data is absent)"
    version = f"{file.resolve()} {file.stat().st_mtime_ns}" if file else ""

    def fill() -> int:
        customer360 = bench.programs["customer360"]
        csv = file or _generate(bench)
        address = f"bootstrap.servers={bench.broker.address}"
        for _ in range(replays):
            run_program(customer360, "load", csv, "--set", address)
        profiles = run_program(customer360, "local", csv).splitlines()
        return replays * sum(int(json.loads(profile)["lines"]) for profile in profiles)

    return _filled(bench, "sales", f"{source} x {replays}", fill, version)


def wide(bench: Bench) -> Input:
    records, keys = bench.options.scaled(WIDE_RECORDS), bench.options.scaled(WIDE_KEYS)
    return keyed(bench, "wide", "uniform", records, keys)


def keyed(
    bench: Bench, topic: str, kind: str, records: int, keys: int, partitions: int = PARTITIONS
) -> Input:
    """`kind` is one of bench/fill.c's."""

    def fill() -> int:
        fill_keys(bench, topic, kind, records, keys)
        return records

    cleanup = "compact" if kind == "ones" else "delete"
    return _filled(
        bench,
        topic,
        f"{records:,} records over {keys:,} keys",
        fill,
        cleanup=cleanup,
        partitions=partitions,
    )


def timed(bench: Bench, topic: str, kind: str, full_records: int, full_keys: int) -> Input:
    """`kind` is one of bench/events.c's. The sizes are those at scale 1."""
    records, keys = bench.options.scaled(full_records), bench.options.scaled(full_keys)

    def fill() -> int:
        program = bench.programs["bench-events"]
        return int(run_program(program, bench.broker.address, topic, kind, str(records), str(keys)))

    return _filled(bench, topic, f"{records:,} records over {keys:,} keys", fill)


def orders(bench: Bench, topic: str, kind: str, records: int, keys: int) -> Input:
    """`kind` is one of bench/orders.h's."""

    def fill() -> int:
        program = bench.programs["bench-orders"]
        run_program(program, bench.broker.address, topic, kind, str(records), str(keys))
        return records

    return _filled(bench, topic, f"{records:,} records over {keys:,} keys", fill)


def nexmark(bench: Bench, topic: str, events: int) -> Input:
    """The persons, auctions or bids among so many events."""

    def fill() -> int:
        address = f"bootstrap.servers={bench.broker.address}"
        run_program(bench.programs["nexmark"], "load", topic, str(events), "--set", address)
        return sum(bench.broker.ends(topic))

    return _filled(bench, topic, f"the {topic} among {events:,} events", fill)


def forget(bench: Bench, topic: str) -> None:
    """The topic will be filled anew."""
    _receipt(bench, topic).unlink(missing_ok=True)


def new_producer(bench: Bench) -> Producer:
    return Producer(
        {
            "bootstrap.servers": bench.broker.address,
            "enable.idempotence": True,
            "partitioner": "murmur2_random",
            "compression.type": "lz4",
            "queue.buffering.max.messages": 0,
        }
    )


def send_keys(bench: Bench, topic: str, keys: Iterable[bytes]) -> None:
    producer = new_producer(bench)
    expected = sum(bench.broker.ends(topic))
    for key in keys:
        producer.produce(topic, key, key)
        expected += 1
    if producer.flush(TIMEOUT_S) or sum(bench.broker.ends(topic)) != expected:
        raise BenchError(f"Kafka did not take all the records for {topic}")


def fill_keys(bench: Bench, topic: str, kind: str, records: int, keys: int) -> None:
    program = bench.programs["bench-fill"]
    run_program(program, bench.broker.address, topic, kind, str(records), str(keys))


def key_name(number: int) -> bytes:
    """The key that bench/keys.h makes of `number`."""
    number = (number ^ (number >> 30)) * 0xBF58476D1CE4E5B9 % 2**64
    number = (number ^ (number >> 27)) * 0x94D049BB133111EB % 2**64
    return b"%016x" % (number ^ (number >> 31))


def delete_leftovers(bench: Bench) -> None:
    """Deletes the topics and the state that an interrupted benchmark left in a kept folder."""
    shutil.rmtree(bench.folder / "state", ignore_errors=True)
    topics = bench.broker.topics()
    bench.broker.delete(topic for topic in topics if not _receipt(bench, topic).exists())


def _generate(bench: Bench) -> Path:
    csv = bench.folder / "generated.csv"
    csv.write_text(run_program(bench.programs["customer360"], "generate", str(GENERATED_SALES)))
    return csv


def _receipt(bench: Bench, topic: str) -> Path:
    return bench.folder / f"input-{topic}.json"


def _filled(
    bench: Bench,
    topic: str,
    description: str,
    fill: Callable[[], int],
    version: str = "",
    cleanup: str = "delete",
    partitions: int = PARTITIONS,
) -> Input:
    """`fill` returns how many of its records a job counts."""
    receipt = _receipt(bench, topic)
    wanted = [description, version]
    kept = receipt.exists() and topic in bench.broker.topics()
    if kept:
        bench.broker.await_topic(topic)
    if not kept or json.loads(receipt.read_text())["holds"] != wanted:
        say(f"Filling {topic}: {description}")
        receipt.unlink(missing_ok=True)
        bench.broker.delete([topic])
        bench.broker.create(topic, cleanup, partitions)
        receipt.write_text(json.dumps({"holds": wanted, "counted": fill()}))
        os.sync()  # Or the kernel would write the input out during the first run.
    counted = json.loads(receipt.read_text())["counted"]
    return Input(topic, description, sum(bench.broker.ends(topic)), counted)
