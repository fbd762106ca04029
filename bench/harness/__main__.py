"""Builds both sides, starts a broker, runs the workloads and reports them."""

import fcntl
import json
import shutil
import signal
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from confluent_kafka import KafkaException

from . import inputs
from .bench import LAKE_JOBS, NEXMARK_JOBS, Bench
from .broker import running_broker
from .common import ROOT, BenchError, Mismatch, run_script, say
from .options import Options, parse
from .workloads import WITHOUT_PEER, WORKLOADS

FAILURES = (BenchError, KafkaException, OSError)
ENDINGS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)


@contextmanager
def work_folder(keep: Path | None) -> Iterator[Path]:
    """A kept folder must be the benchmark's own, since topics and state in it get deleted."""
    if not keep:
        # Not /tmp, which may be in memory.
        (ROOT / "build").mkdir(exist_ok=True)
        with tempfile.TemporaryDirectory(prefix="bench-", dir=ROOT / "build") as name:
            yield Path(name)
        return
    keep.mkdir(parents=True, exist_ok=True)
    mark = keep / "bench.lock"
    if not mark.exists() and any(keep.iterdir()):
        raise BenchError(f"{keep} holds other files; give --keep a new or empty folder")
    with mark.open("a") as lock:
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise BenchError(f"another benchmark is using {keep}") from None
        yield keep.resolve()


def _workloads_of(side: str, options: Options) -> set[str]:
    """Those that this call runs on that side."""
    if options.side not in (None, side):
        return set()
    asked = set(options.workloads)
    return {"leat": asked, "peer": asked - WITHOUT_PEER, "flink": asked & set(NEXMARK_JOBS)}[side]


@contextmanager
def prepared(options: Options) -> Iterator[Bench]:
    if options.perf and not shutil.which("perf"):
        raise BenchError("--perf needs the perf command, which Debian has in linux-perf")
    with work_folder(options.keep) as folder:
        if not options.bin:
            run_script(ROOT / "scripts/build")
        programs = (options.bin or ROOT / "build/release/bin").resolve()
        compared = _workloads_of("peer", options)
        peer = run_script(ROOT / "bench/peer/build").splitlines() if compared - LAKE_JOBS else []
        spark = run_script(ROOT / "bench/spark/build").splitlines() if compared & LAKE_JOBS else []
        with_flink = _workloads_of("flink", options)
        flink = run_script(ROOT / "bench/flink/build").splitlines() if with_flink else []
        (folder / "logs").mkdir(exist_ok=True)
        with running_broker(folder / "kafka") as broker:
            bench = Bench(options, broker, folder, programs, peer, spark, flink)
            inputs.delete_leftovers(bench)
            yield bench


def run_workloads(bench: Bench) -> bool:
    """Returns whether all of them ran and agreed. One that fails does not stop the rest."""
    options = bench.options
    results: dict[str, dict[str, object]] = {}
    for name in options.workloads:
        if options.side and name not in _workloads_of(options.side, options):
            say(f"Skipping {name}, which has no side '{options.side}'")
            continue
        say(f"Workload {name}")
        try:
            result = WORKLOADS[name](bench)
            results[name] = result.to_json()
            print(result.to_text(name), flush=True)
        except Mismatch as mismatch:
            results[name] = {"agree": False, "mismatch": str(mismatch)}
            print(f"{name}: RESULTS DIFFER, so there are no figures: {mismatch}\n", flush=True)
        except FAILURES as failure:
            results[name] = {"agree": False, "error": str(failure)}
            print(f"{name}: FAILED: {failure}\n", flush=True)
        if options.set:
            results[name]["leat_settings"] = options.set
        if options.json:
            options.json.write_text(json.dumps(results, indent=2) + "\n")
    return all(entry["agree"] for entry in results.values())


def interrupt(_signal: int, _frame: object) -> None:
    """Only the first signal interrupts: another would cut the cleaning up short."""
    for ending in ENDINGS:
        signal.signal(ending, lambda *_: None)
    raise KeyboardInterrupt


def main() -> int:
    options = parse(WORKLOADS)
    for ending in ENDINGS:
        signal.signal(ending, interrupt)
    try:
        with prepared(options) as bench:
            return 0 if run_workloads(bench) else 1
    except FAILURES as failure:
        print(f"bench: {failure}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        return 130


sys.exit(main())
