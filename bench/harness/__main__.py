"""Builds what the workloads need, starts a broker, runs them and reports."""

import fcntl
import json
import shutil
import signal
import sys
import tempfile
import time
import traceback
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from . import inputs
from .bench import Bench
from .broker import running_broker
from .common import FAILURES, ROOT, BenchError, Mismatch, run_script, say
from .options import Options, parse
from .report import Figures
from .workloads import GROUPS, WORKLOADS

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


def build(options: Options, names: list[str]) -> dict[str, Path]:
    """The programs that those workloads need."""
    needed = sorted({program for name in names for program in WORKLOADS[name].programs})
    if needed and not options.bin:
        run_script(ROOT / "scripts/build", *needed)
    folder = (options.bin or ROOT / "build/release/bin").resolve()
    if missing := [program for program in needed if not (folder / program).is_file()]:
        raise BenchError(f"{folder} lacks {', '.join(missing)}")
    return {program: folder / program for program in needed}


def run_workload(bench: Bench, name: str) -> dict[str, object]:
    """Returns its entry in the JSON, whatever goes wrong."""
    try:
        inputs.delete_leftovers(bench)
        result = WORKLOADS[name].run(bench)
        print(result.to_text(name), flush=True)
        return result.to_json()
    except Mismatch as mismatch:
        print(f"{name}: RESULTS DIFFER, so there are no figures: {mismatch}\n", flush=True)
        return {"agree": False, "mismatch": str(mismatch)}
    except Exception as failure:
        if not isinstance(failure, FAILURES):
            traceback.print_exc()
        print(f"{name}: FAILED: {failure}\n", flush=True)
        return {"agree": False, "error": str(failure)}


def run_workloads(options: Options, folder: Path) -> bool:
    """Returns whether all of them ran and agreed. A broker that dies is started again."""
    waiting = []
    for name in options.workloads:
        if options.side in (None, *WORKLOADS[name].sides):
            waiting.append(name)
        else:
            say(f"Skipping {name}, which has no side '{options.side}'")
    programs = build(options, waiting)
    (folder / "logs").mkdir(exist_ok=True)
    results: dict[str, dict[str, object]] = {}
    shared_runs: dict[str, list[Figures]] = {}
    while waiting:
        with running_broker(folder / "kafka") as broker:
            while waiting:
                name, began_s = waiting.pop(0), time.monotonic()
                say(f"Workload {name}")
                own = {program: programs[program] for program in WORKLOADS[name].programs}
                results[name] = run_workload(Bench(options, broker, folder, own, shared_runs), name)
                results[name] |= conditions(options, time.monotonic() - began_s)
                if options.json:
                    options.json.write_text(json.dumps(results, indent=2) + "\n")
                if not broker.is_running():
                    break
    if failed := [name for name, entry in results.items() if not entry["agree"]]:
        say(f"No figures for {', '.join(failed)}")
    if partial := [name for name, entry in results.items() if "dropped" in entry]:
        say(f"A peer has no figures in {', '.join(partial)}")
    return not failed and not partial


def conditions(options: Options, took_s: float) -> dict[str, object]:
    known = {"rounds": options.rounds, "scale": options.scale, "minutes": round(took_s / 60, 2)}
    return {**known, "leat_settings": options.set} if options.set else {**known}


def interrupt(_signal: int, _frame: object) -> None:
    """Only the first signal interrupts: another would cut the cleaning up short."""
    for ending in ENDINGS:
        signal.signal(ending, lambda *_: None)
    raise KeyboardInterrupt


def main() -> int:
    options = parse(WORKLOADS, GROUPS)
    for ending in ENDINGS:
        signal.signal(ending, interrupt)
    try:
        if options.perf and not shutil.which("perf"):
            raise BenchError("--perf needs the perf command, which Debian has in linux-perf")
        with work_folder(options.keep) as folder:
            return 0 if run_workloads(options, folder) else 1
    except FAILURES as failure:
        print(f"bench: {failure}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        return 130


sys.exit(main())
