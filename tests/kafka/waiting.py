"""Waiting for a condition, and how long and large the tests are."""

import os
import time

FULL = os.environ.get("LEAT_FULL") == "1"
PATIENCE_S = float(os.environ.get("LEAT_TEST_PATIENCE_S", "120"))


def _pause(deadline, patience_s):
    """Ever longer, since asking takes CPU from what is awaited."""
    waited_s = time.monotonic() - (deadline - patience_s)
    time.sleep(min(0.02 + waited_s / 8, 0.25))


def wait_until(condition, what, patience_s=PATIENCE_S):
    """Returns the first true result of `condition`. `what` is text, or a function that gives it."""
    deadline = time.monotonic() + patience_s
    while not (result := condition()):
        if time.monotonic() > deadline:
            awaited = what() if callable(what) else what
            raise AssertionError(f"waited {patience_s:g} s for {awaited}")
        _pause(deadline, patience_s)
    return result


def wait_for_equal(read, expected, patience_s=PATIENCE_S):
    """Waits until `read()` gives `expected`. A failure shows how they differ."""
    deadline = time.monotonic() + patience_s
    while (actual := read()) != expected and time.monotonic() < deadline:
        _pause(deadline, patience_s)
    assert actual == expected


def hold(condition, what, seconds):
    """Checks that `condition` stays true for that long."""
    deadline = time.monotonic() + seconds
    while time.monotonic() < deadline:
        assert condition(), what
        time.sleep(0.05)
