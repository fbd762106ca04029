"""What librdkafka does alone, which nothing that carries its records through it can beat."""

import json

from . import inputs
from .bench import Bench
from .common import run_program, say
from .node import cpu_seconds
from .report import Result, describe

OUTPUT = "copies"


def ceiling(bench: Bench) -> Result:
    source = inputs.wide(bench)
    result = Result(source.description)
    for _ in range(bench.options.rounds):
        for mode, topics in (("consume", [source.topic]), ("produce", [source.topic, OUTPUT])):
            bench.broker.create(OUTPUT)
            try:
                broker_cpu_s = cpu_seconds(bench.broker.pid)
                program = bench.programs["bench-ceiling"]
                answer = json.loads(run_program(program, mode, bench.broker.address, *topics))
                broker_cpu_s = cpu_seconds(bench.broker.pid) - broker_cpu_s
            finally:
                bench.broker.delete([OUTPUT])
            figures = {
                "records_per_s": answer["records"] / answer["seconds"],
                "records_per_cpu_s": answer["records"] / answer["cpu_seconds"],
                "seconds": answer["seconds"],
                "cpu_s": answer["cpu_seconds"],
                # The program times its own span, which gets its share of the broker's work.
                "broker_cpu_s": broker_cpu_s * answer["records"] / source.records,
            }
            say(f"  {mode}: {describe(figures)}")
            result.add(mode, figures)
    return result
