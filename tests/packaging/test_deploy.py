"""The files in deploy/ pass their linters and schemas, and each alert fires when it should."""

import json
import re

import pytest
import yaml
from installed import DEPLOY, ROOT, container, kubernetes, run, script_output

RULES = yaml.safe_load((DEPLOY / "alerts.yaml").read_text())["groups"][0]["rules"]
SLOW = {"1": "0x60", "2.5": "0x60", "10": "0+9x60", "+Inf": "0+9x60"}
QUICK = dict.fromkeys(SLOW, "0+9x60")


def commits(buckets):
    return {f'leat_commit_duration_seconds_bucket,le="{le}"': v for le, v in buckets.items()}


def gauge(name, bad, *good):
    return [{name: f"{value}x60"} for value in (bad, *good)]


def excused(case, *flags):
    """Adds cases that are as bad as the first, but have one of `flags` set."""
    return case + [case[0] | {flag: "1x60"} for flag in flags]


STOPPED = ("leat_task_paused", "leat_task_parked")
# An hour of series, a sample a minute. The first set must fire the alert, and the others must not.
CASES = {
    "LeatNodeDown": [*gauge("up", 0, 1), {"up": "1x58 0 0"}],
    "LeatNoLeader": [
        {"leat_leader": "0x60"},
        {'leat_leader,node="a"': "0x60", 'leat_leader,node="b"': "1x60"},
    ],
    "LeatTaskParked": gauge("leat_task_parked", 1, 0),
    "LeatTaskOverDeadLetterLimit": gauge("leat_task_over_dead_letter_limit", 1, 0),
    "LeatTaskLeftPaused": [
        *excused(gauge("leat_task_paused", 1, 0), "leat_task_over_dead_letter_limit"),
        {"leat_task_paused": "0x40 1x19"},
    ],
    "LeatTaskBehind": excused(gauge("leat_task_behind_seconds", 301, 300), *STOPPED),
    "LeatCopyStale": excused(gauge("leat_task_staleness_seconds", 301, 300), *STOPPED),
    "LeatGlobalTableStale": gauge("leat_global_staleness_seconds", 301, 300),
    "LeatDeadLetters": [
        {"leat_dead_letters_total": values} for values in ("0x55 1x4", "7x60", "7x55 0x4")
    ],
    "LeatCommitsSlow": [commits(SLOW), commits(QUICK)],
    "LeatChangelogNearRetention": gauge("leat_survivable_outage_seconds", 21599, 21600),
    "LeatErasureNearDeadline": gauge("leat_erasure_age_seconds", 11 * 86400, 10 * 86400),
    "LeatSinkFailing": gauge("leat_sink_failing", 1, 0),
    "LeatSinkDelayed": gauge("leat_sink_delay_seconds", 901, 900),
}


@pytest.fixture(scope="module")
def tools():
    return script_output("ensure_deploy_tools")


def test_dockerfile(tools):
    run(tools / "venv/bin/hadolint", DEPLOY / "Dockerfile")


def test_compose_file(tools):
    command = [tools / "bin/docker-compose", "--file", DEPLOY / "compose.yaml"]
    services = json.loads(run(*command, "config", "--format", "json"))["services"]
    ports = [port for service in services.values() for port in service.get("ports", [])]
    assert {port["host_ip"] for port in ports} == {"127.0.0.1"}


def test_kubernetes_schemas(tools):
    validator = tools / "venv/bin/kubernetes-validate"
    report = run(validator, "--strict", "-k", "1.35", DEPLOY / "kubernetes.yaml")
    assert report.count(" passed ") == len(kubernetes()) == 3, report


def test_kubernetes_objects_refer_to_each_other():
    objects = kubernetes()
    pods = objects["StatefulSet"]["spec"]
    labels = pods["template"]["metadata"]["labels"]
    assert objects["Service"]["spec"]["selector"] == labels
    assert objects["PodDisruptionBudget"]["spec"]["selector"]["matchLabels"] == labels
    assert objects["Service"]["metadata"]["name"] == pods["serviceName"]
    [advertised] = [v["value"] for v in container()["env"] if v["name"] == "LEAT_HTTP_ADVERTISE"]
    assert advertised.split(".")[1] == pods["serviceName"]


def test_alerts_use_metrics_that_exist():
    sources = "".join(path.read_text() for path in (ROOT / "queryserver").glob("*.c"))
    used = {name for rule in RULES for name in re.findall(r"leat_\w+", rule["expr"])}
    assert used and not {
        name for name in used if f'"{name.removesuffix("_bucket")}"' not in sources
    }


def promtool_test(alert, series, fires):
    inputs = []
    for selector, values in series.items():
        name, _, labels = selector.partition(",")
        inputs.append({"series": f'{name}{{job="leat-shop",{labels}}}', "values": values})
    check = {
        "expr": f'count(ALERTS{{alertname="{alert}",alertstate="firing"}})',
        "eval_time": "60m",
        "exp_samples": [{"labels": "{}", "value": 1}] if fires else [],
    }
    return {"name": alert, "interval": "1m", "input_series": inputs, "promql_expr_test": [check]}


def test_alerts_fire(tools, tmp_path):
    assert [rule["alert"] for rule in RULES] == list(CASES)
    run(tools / "bin/promtool", "check", "rules", DEPLOY / "alerts.yaml")
    tests = [
        promtool_test(alert, series, fires=number == 0)
        for alert, cases in CASES.items()
        for number, series in enumerate(cases)
    ]
    suite = {"rule_files": [str(DEPLOY / "alerts.yaml")], "tests": tests}
    (tmp_path / "tests.yaml").write_text(yaml.safe_dump(suite))
    run(tools / "bin/promtool", "test", "rules", tmp_path / "tests.yaml")
