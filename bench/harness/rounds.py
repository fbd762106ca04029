"""Taking turns: the rows of a workload run one after the other in each round."""

from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager

from . import shares
from .bench import Bench
from .common import say
from .options import LIBRDKAFKA
from .report import Figures, Result, describe

OTHER_TRANSPORT = "leat-librdkafka"


def turns(bench: Bench, result: Result, rows: Collection[str]) -> Iterator[str]:
    for number in range(1, bench.options.rounds + 1):
        for row in rows:
            if row not in result.dropped:
                say(f"Round {number} of {bench.options.rounds}: {row}")
                yield row


@contextmanager
def attempt(result: Result, row: str) -> Iterator[None]:
    """An optional row that fails loses all of its runs, and the workload goes on."""
    try:
        yield
    except Exception as failure:
        if row not in result.optional:
            raise
        say(f"Going on without {row}: {failure}")
        result.runs.pop(row, None)
        result.dropped[row] = str(failure)


def alternate(
    bench: Bench, result: Result, rows: Collection[str], run: Callable[[str], Figures]
) -> None:
    for row in turns(bench, result, rows):
        with attempt(result, row):
            figures = run(row)
            say(f"  {describe(figures)}")
            result.add(row, figures)


def beside_peers(
    bench: Bench, result: Result, sides: list[str], run: Callable[[Bench, str], Figures]
) -> None:
    """A row for each side, and for --librdkafka. Afterwards each row of leat's is profiled."""
    leats = {"leat": bench} if "leat" in sides else {}
    peers = [side for side in sides if side != "leat"]
    if leats and bench.options.librdkafka:
        leats[OTHER_TRANSPORT] = bench.with_settings(LIBRDKAFKA)
        result.compared += [(OTHER_TRANSPORT, peer) for peer in peers]
        result.compared.append(("leat", OTHER_TRANSPORT))

    def run_row(row: str) -> Figures:
        return run(leats[row], "leat") if row in leats else run(bench, row)

    def run_leat(variant: Bench) -> Figures:
        return run(variant, "leat")

    alternate(bench, result, [*leats, *peers], run_row)
    for row, variant in leats.items():
        shares.add(variant, result, row, run_leat)
