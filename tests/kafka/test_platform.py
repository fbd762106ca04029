"""The real platform and the public producer. tests/apps/platform_check.c has the checks."""

import pytest
from platforms import platform_check
from proxy import END_TXN
from topics import unique


def switch(proxy, mode):
    """Makes the network behave as the program asks."""

    def cut_once(request):
        if request.api_key != END_TXN:
            return True
        proxy.admit = rules["up"]
        request.cut()
        return False

    rules = {
        "up": lambda request: True,
        "down": lambda request: False,
        "freeze": lambda request: False,
        "swallow-end-txn": lambda request: request.api_key != END_TXN,
        "cut-end-txn": cut_once,
    }
    proxy.admit = rules[mode]
    if mode == "down":
        proxy.down()
    else:
        proxy.up()


def check(bin_dir, scenario, bootstrap, proxy=None):
    with platform_check(bin_dir, scenario, bootstrap, unique(scenario)) as program:
        for request in program.stdout:
            switch(proxy, request.strip())
            program.stdin.write("done\n")


@pytest.fixture(params=["direct", "librdkafka"])
def transport(request, monkeypatch):
    monkeypatch.setenv("LEAT_TRANSPORT", request.param)


@pytest.mark.tsan
@pytest.mark.parametrize("scenario", ["threads", "settings", "topics", "producer"])
def test_what_carries_no_records_of_a_task(kafka, bin_dir, scenario):
    check(bin_dir, scenario, kafka.bootstrap)


@pytest.mark.tsan
@pytest.mark.parametrize(
    "scenario",
    [
        "records",
        "listed-twice",
        "ends",
        "gone",
        "hold",
        "offsets",
        "fencing",
        "refusals",
        "members",
    ],
)
def test_with_a_sound_broker(kafka, bin_dir, scenario, transport):
    check(bin_dir, scenario, kafka.bootstrap)


@pytest.mark.tsan
def test_an_end_that_was_overtaken_is_not_reported(kafka, bin_dir):
    check(bin_dir, "stale-ends", kafka.bootstrap)


def test_wrong_security_is_named_and_no_secret_is_logged(kafka, bin_dir, capfd, monkeypatch):
    monkeypatch.setenv("LEAT_LOG_LEVEL", "debug")
    check(bin_dir, "wrong-security", kafka.bootstrap)
    log = capfd.readouterr().err
    assert "librdkafka FAIL" in log
    assert "hunter2" not in log


@pytest.mark.tsan
@pytest.mark.parametrize(
    "scenario", ["lost-commit", "outage", "stop-while-down", "stop-while-frozen"]
)
def test_with_a_failing_network(proxy, bin_dir, scenario, transport):
    check(bin_dir, scenario, proxy.bootstrap, proxy)


@pytest.mark.tsan
def test_the_producer_in_an_outage(proxy, bin_dir):
    check(bin_dir, "producer-outage", proxy.bootstrap, proxy)
