"""Nexmark's queries on leat, Kafka Streams and Flink. Each must give the model's answers."""

import time
from dataclasses import dataclass

from . import inputs, rounds, shares, span, tables
from .bench import Bench, Job
from .common import Mismatch, run_program
from .inputs import Input
from .report import Figures, Result
from .throughput import figures_of

BID_EVENTS = 10_000_000
SELLER_EVENTS = 50_000_000  # Only four in fifty are persons or auctions.
LAST_RESULTS_TIMEOUT_S = 30

Answers = dict[str, str] | tuple[int, int]  # A table's rows, or a stream's count and digest.


@dataclass(frozen=True)
class Nexmark:
    query: str

    @property
    def is_table(self) -> bool:
        return self.query in ("q5", "q7")

    def __call__(self, bench: Bench) -> Result:
        if self.query in ("q3", "q8"):
            events = bench.options.scaled(SELLER_EVENTS)
            persons = inputs.nexmark(bench, "persons", events)
            source = persons.joined(inputs.nexmark(bench, "auctions", events))
        else:
            events = bench.options.scaled(BID_EVENTS)
            source = inputs.nexmark(bench, "bids", events)
        expected = self._modelled(bench, events)
        sides = [bench.options.side] if bench.options.side else ["leat", "peer", "flink"]
        result = Result(source.description, optional=sides[1:])
        rounds.beside_peers(
            bench, result, sides, lambda variant, side: self._run(variant, side, source, expected)
        )
        result.compared += [("leat", side) for side in sides[1:]]
        return result

    def _run(self, bench: Bench, side: str, source: Input, expected: Answers) -> Figures:
        name = f"nexmark-{self.query}"
        job = Job(name, source.topic, name, source.right)
        with bench.application(side, job) as application:
            node = application.start_node()
            with shares.profiler(application, node) as start_perf:
                measured = span.measure(application, source, start_perf)
            peak_rss_mb = node.peak_rss_mb()
            # Flink commits its output apart from its offsets, and its last watermark comes later.
            deadline = time.monotonic() + LAST_RESULTS_TIMEOUT_S
            while True:
                is_last_try = time.monotonic() > deadline
                node.check()
                bench.broker.await_markers(job.output)
                if (found := self._written(bench, job.output)) == expected:
                    break
                if is_last_try:
                    raise Mismatch(
                        f"{side}'s {_count(found):,} results are not the model's "
                        f"{_count(expected):,}"
                    )
                time.sleep(0.5)
        figures = figures_of(side, measured, source.records - measured.first.records, peak_rss_mb)
        figures["whole_run_records_per_cpu_s"] = source.records / measured.last.node_cpu_s[0]
        return figures

    def _modelled(self, bench: Bench, events: int) -> Answers:
        form = "rows" if self.is_table else "digest"
        printed = run_program(bench.programs["bench-answers"], form, self.query, str(events))
        if self.is_table:
            return dict(line.split(" ", 1) for line in printed.splitlines())
        records, digest = map(int, printed.split())
        return records, digest

    def _written(self, bench: Bench, topic: str) -> Answers:
        if self.is_table:
            return {key.decode(): value.decode() for key, value in tables.rows(bench, topic)}
        stream = tables.summarize_stream(bench, topic, "--contents")
        return stream.counted, stream.digest


def _count(answers: Answers) -> int:
    return len(answers) if isinstance(answers, dict) else answers[0]
