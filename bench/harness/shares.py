"""Whose code takes leat's CPU, by `perf record` over the span of a run that is not timed."""

import functools
import re
import signal
import subprocess
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path

from .bench import Application, Bench
from .common import FAILURES, BenchError, run_program, say
from .node import Node
from .report import SHARES, Result

RECORD = ["perf", "record", "--quiet", "--no-buildid-cache", "-e", "cpu-clock"]
SHARES_FILE = "shares.data"
SHARES_HZ = 499
DETAILED_HZ = 1999
WIRE = "runtime/wire/"

_SAMPLE = re.compile(r"^ *(.+?) +([0-9a-f]+) (.*) \((.*)\)$", re.MULTILINE)
_MAPPING = re.compile(r"MMAP2.*\[0x(\w+)\(\w+\) @ (\w+) .*\]: r-xp (.*)$", re.MULTILINE)
_COMPRESSION = re.compile(r"lib(lz4|zstd|snappy|z)\.so|(LZ4|ZSTD|HUF|FSE)[A-Z]*_")


@dataclass(frozen=True)
class Sample:
    thread: str
    address: int
    symbol: str
    file: str


@contextmanager
def profiler(application: Application, node: Node) -> Iterator[Callable[[], None]]:
    """Gives a function that starts perf, if one of leat's runs is to have it. It then runs to the
    end of the block."""
    file = application.bench.options.perf if application.side == "leat" else None
    started: list[subprocess.Popen[bytes]] = []

    def start() -> None:
        if file:
            rate = SHARES_HZ if file.name == SHARES_FILE else DETAILED_HZ
            command = [*RECORD, "-F", str(rate), "-p", str(node.pid), "-o", str(file)]
            started.append(subprocess.Popen(command))

    try:
        yield start
    finally:
        for perf in started:
            if perf.poll() is not None:
                say(f"perf stopped early, with {perf.returncode}; {file} is not complete")
            perf.send_signal(signal.SIGINT)
            perf.wait()


def add(bench: Bench, result: Result, row: str, run: Callable[[Bench], object]) -> None:
    """Makes one more run for that row. If it fails, the row only goes without shares."""
    if not bench.options.shares or bench.options.perf:
        return
    file = bench.folder / SHARES_FILE
    if obstacle := _obstacle(file):
        say(f"No CPU shares, since perf cannot run here: {obstacle}")
        return
    say(f"Profiling {row}")
    try:
        run(replace(bench, options=replace(bench.options, perf=file)))
        parts = _parts(file, {str(program) for program in bench.programs.values()})
    except FAILURES as failure:
        say(f"No CPU shares for {row}: {failure}")
        return
    finally:
        file.unlink(missing_ok=True)
    total = parts.total()
    result.shares[row] = {part: parts[part] / total for part in SHARES} | {"samples": total}


def part_of(sample: Sample, is_wire: bool) -> str:
    """libc and the allocator go to the thread's owner, and so does the kernel in a library's."""
    library = Path(sample.file).name
    if _COMPRESSION.match(library) or _COMPRESSION.match(sample.symbol):
        return "compression"
    if sample.thread.startswith("rdk:") or library.startswith("librdkafka"):
        return "librdkafka"
    if sample.thread.startswith("rocksdb") or library.startswith(("librocksdb", "libstdc++")):
        return "rocksdb"
    if library.startswith("[kernel"):
        return "kernel"
    return "wire" if is_wire else "leat"


@functools.cache
def _obstacle(file: Path) -> str | None:
    try:
        run_program(*RECORD, "-o", file, "true")
    except (BenchError, OSError) as failure:
        return str(failure).strip()
    finally:
        file.unlink(missing_ok=True)
    return None


def _parts(file: Path, programs: set[str]) -> Counter[str]:
    fields = ["-F", "comm,ip,sym,dso", "--show-mmap-events", "--no-demangle"]
    script = run_program("perf", "script", "-i", file, *fields)
    lines = "\n".join(line for line in script.splitlines() if "PERF_RECORD" not in line)
    samples = [
        Sample(thread, int(address, 16), symbol, where)
        for thread, address, symbol, where in _SAMPLE.findall(lines)
    ]
    if not samples:
        raise BenchError("the span was too short for a sample")
    wire: set[int] = set()
    for start, offset, program in _MAPPING.findall(script):
        if program in programs:
            addresses = {sample.address for sample in samples if sample.file == program}
            wire |= _in_wire(program, int(start, 16) - int(offset, 16), addresses)
    return Counter(part_of(sample, sample.address in wire) for sample in samples)


def _in_wire(program: str, base: int, addresses: set[int]) -> set[int]:
    """By source lines, since link-time optimisation leaves few of the functions' names."""
    asked = "".join(f"{address - base:#x}\n" for address in addresses)
    command = ["addr2line", "--addresses", "--inlines", "-e", program]
    done = subprocess.run(command, input=asked, capture_output=True, text=True, check=False)
    if done.returncode:
        raise BenchError(f"addr2line exited with {done.returncode}: {done.stderr}")
    places = re.split(r"^0x", done.stdout, flags=re.MULTILINE)
    return {int(place.split()[0], 16) + base for place in places if WIRE in place}
