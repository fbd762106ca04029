"""What sweeping costs: count-wide on a longer input, with sweeps and without."""

from . import inputs, rounds, throughput
from .bench import Bench, Job
from .common import BenchError, Mismatch
from .report import Figures, Result, at_least

RECORDS = 20_000_000
TARGET_SHARE = 0.9
CASES = {"sweeping": [], "not-sweeping": ["changelog.sweep.ratio=0"]}


def sweep_cost(bench: Bench) -> Result:
    records, keys = bench.options.scaled(RECORDS), bench.options.scaled(inputs.WIDE_KEYS)
    source = inputs.keyed(bench, "long", "uniform", records, keys)
    job = Job("count", source.topic, "counts")
    result = Result(source.description)
    summaries = set()

    def run(row: str) -> Figures:
        figures, table = throughput.run(bench, "leat", job, source, *CASES[row])
        summaries.add(table)
        if len(summaries) > 1:
            raise Mismatch(f"the table of {row} is not that of the first run")
        return figures

    rounds.alternate(bench, result, CASES, run)
    if not all(result.samples("sweeping", "sweeps_per_task")):
        raise BenchError("a run had no sweep within its span; raise --scale")
    result.targets = [at_least(*result.ratios("records_per_s", *CASES), TARGET_SHARE)]
    return result
