"""How leat's cost grows: short counting runs, each of which differs from the base in one way."""

from dataclasses import dataclass

from . import inputs, rounds, throughput
from .bench import Bench, Job
from .common import PARTITIONS, Mismatch
from .report import Figures, Result

RECORDS = 6_000_000
KEYS = 500_000


@dataclass(frozen=True)
class Case:
    keys: int = KEYS
    partitions: int = PARTITIONS
    threads: int = 1
    memory: str = "256M"


@dataclass(frozen=True)
class Growth:
    """Each row is compared with the first. Workloads that have a case in common share its runs."""

    cases: dict[str, Case]

    def __call__(self, bench: Bench) -> Result:
        keys = sorted({bench.options.scaled(case.keys) for case in self.cases.values()})
        described = " and ".join(f"{count:,}" for count in keys)
        result = Result(f"{bench.options.scaled(RECORDS):,} records over {described} keys")
        digests: dict[int, float] = {}

        def run(row: str) -> Figures:
            case, number = self.cases[row], len(result.runs.get(row, []))
            runs = bench.shared_runs.setdefault(repr(case), [])
            if len(runs) <= number:
                runs.append(_run(bench, case))
            figures = dict(runs[number])
            if digests.setdefault(case.keys, figures["digest"]) != figures.pop("digest"):
                raise Mismatch(f"the table of {row} is not that of the first run")
            return figures

        rounds.alternate(bench, result, self.cases, run)
        base, *others = self.cases
        result.compared = [(row, base) for row in others]
        return result


def _run(bench: Bench, case: Case) -> Figures:
    records, keys = bench.options.scaled(RECORDS), bench.options.scaled(case.keys)
    topic = f"growth-{case.keys}-{case.partitions}"
    source = inputs.keyed(bench, topic, "uniform", records, keys, case.partitions)
    job = Job("count", topic, "counts", partitions=case.partitions)
    settings = f"threads={case.threads}", f"memory.bytes={case.memory}"
    figures, table = throughput.run(bench, "leat", job, source, *settings)
    return figures | {"digest": table.digest}


GROWTH = {
    "growth-keys": Growth({"keys": Case(), "10x-keys": Case(keys=10 * KEYS)}),
    "growth-partitions": Growth({f"{n}-partitions": Case(partitions=n) for n in (8, 80, 512)}),
    "growth-lanes": Growth({"1-lane": Case(), "2-lanes": Case(threads=2)}),
    "growth-memory": Growth(
        {f"cap-{cap}": Case(keys=10 * KEYS, memory=cap) for cap in ("2G", "256M", "32M")}
    ),
}
