"""Reading a job's output back: the last committed value of each key, or a join's every record."""

import hashlib
import json
import subprocess
from collections.abc import Iterator
from dataclasses import dataclass

from .bench import Bench, Job
from .common import BenchError, run_program


@dataclass(frozen=True)
class Summary:
    """Equal for equal tables, in whatever order their rows and JSON fields come."""

    keys: int
    counted: int  # The input records that the rows account for.
    digest: int
    key_digest: int = 0  # Of counts: what `digest` would be if each were 1.


def rows(bench: Bench, topic: str, ends: list[int] | None = None) -> Iterator[tuple[bytes, bytes]]:
    """The table as it stood at `ends`; by default, now."""
    offsets = map(str, ends or bench.broker.ends(topic))
    command = [str(bench.programs["bench-finals"]), bench.broker.address, topic, *offsets]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as reader:
        assert reader.stdout
        for line in reader.stdout:
            key, _, value = line.partition(" ")
            yield bytes.fromhex(key), bytes.fromhex(value)
    if reader.returncode:
        raise BenchError(f"could not read {topic} back")


def summarize(bench: Bench, job: Job, ends: list[int] | None = None) -> Summary:
    if job.right:
        return summarize_stream(bench, job.output)
    if job.name != "profiles":
        offsets = map(str, ends or bench.broker.ends(job.output))
        program = bench.programs["bench-finals"]
        printed = run_program(program, "--counts", bench.broker.address, job.output, *offsets)
        return Summary(*map(int, printed.split()))
    keys = counted = digest = 0
    for key, value in rows(bench, job.output, ends):
        profile = json.loads(value)
        counted += profile["lines"]
        value = json.dumps(profile, sort_keys=True).encode()
        keys += 1
        row = b"%d %b%b" % (len(key), key, value)
        digest ^= int.from_bytes(hashlib.blake2b(row, digest_size=16).digest())
    return Summary(keys, counted, digest)


def summarize_stream(bench: Bench, topic: str, *flags: str) -> Summary:
    """Each record is a row, and accounts for itself."""
    ends = map(str, bench.broker.ends(topic))
    program = bench.programs["bench-digest"]
    printed = run_program(program, *flags, bench.broker.address, topic, *ends)
    records, digest = map(int, printed.split())
    return Summary(records, records, digest)
