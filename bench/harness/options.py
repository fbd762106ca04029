"""The command line."""

import argparse
import math
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

QUICK_SCALE = 0.2
LIBRDKAFKA = "transport=librdkafka"


@dataclass(frozen=True)
class Options:
    workloads: list[str]
    quick: bool
    json: Path | None
    side: str | None
    rounds: int
    scale: float
    input: Path | None
    keep: Path | None
    perf: Path | None
    bin: Path | None
    set: list[str]
    librdkafka: bool
    shares: bool

    def scaled(self, full_size: int) -> int:
        return max(1, round(full_size * self.scale))


def parse(workloads: Iterable[str], groups: dict[str, list[str]]) -> Options:
    """The group `all` is the default."""
    known = list(workloads)
    parser = argparse.ArgumentParser(
        prog="scripts/bench",
        description="Runs leat beside Kafka Streams, Flink or Spark, checks that their results "
        "agree, and prints a table. Exits with 1 if a run fails or results differ; a missed target "
        "is only reported.",
    )
    add = parser.add_argument
    choices = f"{', '.join(known)}; or the groups {', '.join(groups)}"
    add(
        "workloads", nargs="*", metavar="WORKLOAD", help=f"{choices}. The default, all, has no soak"
    )
    add("--quick", action="store_true", help=f"one round, at scale {QUICK_SCALE}")
    add("--json", type=Path, metavar="FILE", help="write the figures there after each workload")
    add("--side", choices=["leat", "peer", "flink"], help="run only this side")
    add("--rounds", type=int, metavar="N", help="how often each side runs (3)")
    add("--scale", type=float, metavar="F", help="multiplies records and keys (1)")
    add("--input", type=Path, metavar="FILE", help="the CSV of sales for profiles")
    add("--keep", type=Path, metavar="DIR", help="keep the filled input and the logs in DIR")
    add("--perf", type=Path, metavar="FILE", help="perf record of leat's last measured span")
    add("--bin", type=Path, metavar="DIR", help="use the programs in DIR instead of building")
    add("--set", action="append", default=[], metavar="KEY=VALUE", help="try a setting of leat's")
    add("--librdkafka", action="store_true", help=f"add a row for leat with {LIBRDKAFKA}")
    add("--no-shares", dest="shares", action="store_false", help="skip the runs for CPU shares")
    given = parser.parse_intermixed_args()

    asked = [groups.get(word, [word]) for word in given.workloads or ["all"]]
    given.workloads = list(dict.fromkeys(name for names in asked for name in names))
    if given.rounds is None:
        given.rounds = 1 if given.quick else 3
    if given.scale is None:
        given.scale = QUICK_SCALE if given.quick else 1.0
    options = Options(**vars(given))
    if mistake := _mistake(options, known):
        parser.error(mistake)
    return options


def _mistake(options: Options, known: list[str]) -> str | None:
    if unknown := [name for name in options.workloads if name not in known]:
        return f"there is no workload '{unknown[0]}'; choose from {', '.join(known)}"
    if options.rounds < 1:
        return "--rounds must be at least 1"
    if not (math.isfinite(options.scale) and options.scale > 0):
        return "--scale must be a number above 0"
    if options.input and not options.input.is_file():
        return f"--input: there is no file {options.input}"
    if options.bin and not options.bin.is_dir():
        return f"--bin: there is no folder {options.bin}"
    for output in (options.json, options.perf):
        if output and (output.is_dir() or not output.parent.is_dir()):
            return f"cannot write {output}: name a file in a folder that exists"
    if any("=" not in setting for setting in options.set):
        return "--set takes KEY=VALUE"
    return None
