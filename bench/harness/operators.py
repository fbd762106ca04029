"""The inputs of the windows and joins, and what ten times the open windows cost."""

from . import inputs, rounds, throughput
from .bench import Bench, Job
from .inputs import Input
from .report import Figures, Result, at_least

KEYS = 100_000
# At six records a key and minute, these three give spans of whole minutes, which close as many
# windows as they open.
WINDOW_RECORDS = 4_800_000
LONG_GRACE_RECORDS = 21_600_000
MANY_WINDOWS_RECORDS = 16_000_000
SESSION_RECORDS = 2_400_000
JOIN_SIDE_RECORDS = 1_200_000
ENRICHED_RECORDS = 8_000_000
FLAT_SHARE = 0.8


def window_events(bench: Bench) -> Input:
    return inputs.timed(bench, "window-events", "events", WINDOW_RECORDS, KEYS)


def session_events(bench: Bench) -> Input:
    return inputs.timed(bench, "session-events", "events", SESSION_RECORDS, KEYS)


def two_streams(bench: Bench) -> Input:
    left = inputs.timed(bench, "left", "left", JOIN_SIDE_RECORDS, KEYS)
    return left.joined(inputs.timed(bench, "right", "right", JOIN_SIDE_RECORDS, KEYS))


def stream_and_table(bench: Bench) -> Input:
    events = inputs.timed(bench, "lookup-events", "events", ENRICHED_RECORDS, KEYS)
    return events.joined(inputs.timed(bench, "rows", "rows", KEYS, KEYS))


def open_windows(bench: Bench) -> Result:
    """Ten times the windows are open with a longer grace, and with ten times the keys."""
    sources = {
        "few": window_events(bench),
        "grace": inputs.timed(bench, "long-events", "events", LONG_GRACE_RECORDS, KEYS),
        "many": inputs.timed(bench, "many-events", "events", MANY_WINDOWS_RECORDS, 10 * KEYS),
    }
    result = Result("; ".join(source.description for source in sources.values()))

    def run(row: str) -> Figures:
        job = Job("late-windows" if row == "grace" else "windows", sources[row].topic, "counts")
        return throughput.run(bench, "leat", job, sources[row])[0]

    rounds.alternate(bench, result, sources, run)
    result.targets = [
        at_least(*result.ratios("records_per_cpu_s", row, "few"), FLAT_SHARE)
        for row in ("grace", "many")
    ]
    return result
