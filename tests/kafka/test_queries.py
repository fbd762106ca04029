"""The routes, the client and the command, on a cluster at rest."""

import base64
import re
import sys
from urllib.parse import urlencode

import pytest
from brokers import ROOT
from nodes import key_path, run_program
from queries import ODD_KEYS, json_lines, key_of, metric, pages, requests_to, samples, scan

PLAIN_KEYS = [f"key-{number:03}" for number in range(150)]


def read_with_client(shop, rack, keys):
    reader = shop.tally.program.with_name("reader")
    return json_lines(run_program(reader, shop.nodes[0].url, rack, 0, "counts", *keys).stdout)


def test_a_key_lies_where_java_puts_it(shop):
    answer = shop.nodes[0].get(key_path("counts", b"100:48069"), follow=True)
    assert answer.headers["Leat-Position"].startswith(f"{shop.tally.input}:9:")
    outputs = shop.tally.topics.read(shop.tally.output)
    assert [record.partition() for record in outputs if record.key() == b"100:48069"] == [9]
    owner = shop.placement.active["tally-9"]
    for node in set(shop.nodes) - {owner}:
        location = node.get(key_path("counts", b"100:48069") + "?role=active").headers["Location"]
        assert location.startswith(owner.url + "/")


def test_odd_keys_survive_a_redirect(shop):
    for key in ODD_KEYS:
        path = key_path("counts", key) + "?role=active"
        assert sorted(node.get(path).status for node in shop.nodes) == [200, 307, 307], key
        for node in shop.nodes:
            answer = node.get(path, follow=True)
            assert (answer.json(), answer.headers["Leat-Role"]) == (1, "active"), key


def test_curl_follows_a_redirect_for_dots(shop):
    for node in shop.nodes:
        url = f"{node.url}/v1/stores/counts/keys/?key=..&role=active"
        assert run_program("curl", "-sfL", "--noproxy", "*", url).stdout == b"1\n"


def test_each_copy_says_what_it_is(shop):
    for key, status in [(b"key-001", 200), (b"nobody", 404)]:
        answers = [node.get(key_path("counts", key)) for node in shop.nodes]
        assert sorted(answer.status for answer in answers) == sorted([status, status, 307])
        copies = [answer.headers for answer in answers if answer.status == status]
        assert sorted(headers["Leat-Role"] for headers in copies) == ["active", "standby"]
        assert len({headers["Leat-Position"] for headers in copies}) == 1
        assert all(0 <= int(headers["Leat-Staleness-Ms"]) <= 30000 for headers in copies)


def test_raw_bytes_on_request(shop):
    node, path = shop.nodes[0], key_path("counts", b"key-002")
    by_header = node.get(path, follow=True, headers={"Accept": "application/octet-stream"})
    for answer in [by_header, node.get(path + "?format=raw", follow=True)]:
        assert answer.body == (3).to_bytes(8, "big")
        assert answer.headers["Content-Type"] == "application/octet-stream"
    (page,) = pages(node, "counts", prefix="key-002", format="raw")
    assert page["entries"] == [{"key": "a2V5LTAwMg==", "value": "AAAAAAAAAAM="}]


@pytest.mark.parametrize("limit", [1, 7, 1000])
def test_a_scan_merges_the_cluster_in_key_order(shop, limit):
    for node in shop.nodes:
        assert scan(node, "counts", limit=limit) == list(shop.counts.items())
    assert max(len(page["entries"]) for page in pages(node, "counts", limit=limit)) == min(
        limit, len(shop.counts)
    )


@pytest.mark.parametrize(
    "bounds",
    [
        {"from": b"key-020", "to": b"key-047"},
        {"prefix": b"key-1"},
        {"prefix": b"a"},
        {"prefix": b"\xff"},
        {"prefix": b"key-0", "from": b"key-09", "to": b"zzz"},
        {"to": b""},
        {"from": b"z", "to": b"a"},
    ],
)
def test_a_scan_keeps_to_its_bounds(shop, bounds):
    def within(key):
        begun = key >= bounds.get("from", b"") and key.startswith(bounds.get("prefix", b""))
        return begun and ("to" not in bounds or key < bounds["to"])

    expected = [(key, count) for key, count in shop.counts.items() if within(key)]
    assert scan(shop.nodes[1], "counts", limit=5, **bounds) == expected


def test_a_batch_answers_each_key_in_order(shop):
    keys = [*reversed(PLAIN_KEYS), "nobody", "key-000"]
    entries = shop.nodes[2].post("/v1/stores/counts/keys", {"keys": keys}).json()["entries"]
    expected = [(key, shop.counts.get(key.encode())) for key in keys]
    assert [(entry["key"], entry.get("value")) for entry in entries] == expected
    assert [entry["status"] for entry in entries] == [200] * 150 + [404, 200]

    encoded = [base64.b64encode(key).decode() for key in ODD_KEYS]
    odd = shop.nodes[0].post("/v1/stores/counts/keys?keys=raw", {"keys": encoded}).json()["entries"]
    assert [(key_of(entry), entry["value"]) for entry in odd] == [(key, 1) for key in ODD_KEYS]


def test_the_list_of_stores(shop):
    stores = {store["name"]: store for store in shop.nodes[0].get("/v1/stores").json()["stores"]}
    assert set(stores) == {"counts", "texts"}
    facts = [stores["counts"][name] for name in ("value_format", "partitions", "inputs")]
    assert facts == ["int64", shop.PARTITIONS, [shop.tally.input]]


def test_a_wrong_request_is_told_why(shop):
    batch = "/v1/stores/counts/keys"
    for path, body, status, reason in [
        ("/v1/stores/nothing/keys/a", None, 404, "no store 'nothing'"),
        ("/v1/stores/counts/keys/a/b", None, 404, "%2F"),
        ("/v1/stores/counts/keys/100%", None, 400, "%25"),
        ("/v1/stores/counts/keys/a?max_stalenes_ms=1", None, 400, "takes key, "),
        ("/v1/stores/counts/keys/a?max_staleness_ms=-1", None, 400, "whole number"),
        ("/v1/stores/counts/keys/a?role=boss", None, 400, "'any' or 'active'"),
        ("/v1/stores/counts/keys/a?wait_ms=10001", None, 400, "at most 10000"),
        ("/v1/stores/counts/entries?limit=0", None, 400, "from 1 to 10000"),
        ("/v1/stores/counts/entries?limit=10001", None, 400, "at most 10000"),
        ("/v1/stores/counts/entries?limit=1&limit=2", None, 400, "twice"),
        ("/v1/stores/counts/entries?after=key-001", None, 400, "`next` of a page"),
        ("/v1/stores/counts/watch?key=a&prefix=b", None, 400, "not both"),
        (batch, "keys=a", 400, '{"keys"'),
        (batch, '{"keys": [null]}', 400, "keys[0]"),
        (batch, '{"keys": ' + "[" * 100000, 400, "the body"),
        (batch, '{"keys": [' + '"a",' * 1000 + '"a"]}', 413, "at most 1000"),
        (batch, " " * (2 << 20), 413, "http.max.body.bytes"),
        ("/v1/peer/read", "nonsense", 400, ""),
        ("/v1/routes", "", 405, "use GET"),
    ]:
        answer = shop.nodes[0].get(path, method="GET" if body is None else "POST", body=body)
        assert answer.headers["Content-Type"] == "application/problem+json", path
        assert answer.status == status and reason in answer.json()["detail"], (path, answer.body)


def test_the_client_makes_one_request_a_lookup(shop):
    routes = ["/v1/stores/{store}/keys/{key}", "/v1/routes", "/v1/peer/read"]
    before = [requests_to(shop.nodes, route) for route in routes]
    keys = [*PLAIN_KEYS, "nobody", "a/b", "..", ""]
    rows = read_with_client(shop, "", keys)
    made = [requests_to(shop.nodes, route) - was for route, was in zip(routes, before, strict=True)]
    assert made == [len(keys), 1, 0]
    assert [row["value"] for row in rows] == [shop.counts.get(key.encode()) for key in keys]
    assert {row["role"] for row in rows} == {1}


def test_the_client_prefers_its_own_rack(shop):
    near = shop.nodes[1]
    before = requests_to([near]), requests_to(shop.nodes)
    rows = read_with_client(shop, near.settings["rack"], PLAIN_KEYS)
    held = shop.placement.copies_on(near)
    tasks = [f"tally-{row['position'].split(':')[1]}" for row in rows]
    assert requests_to([near]) - before[0] == sum(task in held for task in tasks)
    assert requests_to(shop.nodes) - before[1] == len(rows)
    assert {row["role"] for row in rows} == {1, 2}


def test_the_python_in_the_docs_takes_one_hop(shop):
    (program,) = re.findall(r"```python\n(.*?)```", (ROOT / "docs/queries.md").read_text(), re.S)
    keys = [*PLAIN_KEYS[:40], "100:48069", "a/b", "a b", "", "nobody", "né"]
    before = requests_to(shop.nodes), requests_to(shop.nodes, status="307")
    output = run_program(sys.executable, "-c", program, shop.nodes[0].url, "counts", *keys).stdout
    assert output.decode().split() == [str(shop.counts.get(key.encode())) for key in keys]
    after = requests_to(shop.nodes), requests_to(shop.nodes, status="307")
    assert after == (before[0] + len(keys), before[1])


def test_leat_get(shop):
    assert shop.command("get", "counts", "key-002").stdout == b"3\n"
    assert shop.command("get", "counts", "key-002", "--raw").stdout == (3).to_bytes(8, "big")
    assert shop.command("get", "counts", b"\xff\xfe", "", "--active").stdout == b"1\n1\n"
    several = shop.command("get", "counts", "key-001", "nobody", "key-000", status=1)
    assert several.stdout == b"2\nnull\n1\n" and b"'nobody'" in several.stderr
    position = f"{shop.tally.input}:9:0"  # It bears on only some of the keys.
    assert shop.command("get", "counts", *PLAIN_KEYS[:4], "--min-position", position).stdout
    assert b"no store 'count'" in shop.command("get", "count", "a", status=1).stderr
    assert shop.command("get", "counts", "k" * 100000, status=1).stdout == b""


def test_leat_scan(shop):
    rows = json_lines(shop.command("scan", "counts", "--prefix", "key-").stdout)
    assert rows == [{"key": key, "value": shop.counts[key.encode()]} for key in PLAIN_KEYS]
    some = shop.command("scan", "counts", "--from", "key-010", "--limit", 2).stdout
    assert json_lines(some) == rows[10:12]
    last = json_lines(shop.command("scan", "counts").stdout)[-1]
    assert key_of(last) == b"\xff\xfe"
    raw = json_lines(shop.command("scan", "counts", "--raw").stdout)
    assert [base64.b64decode(row["key"]) for row in raw] == list(shop.counts)


def test_redirects_end_whatever_plan_they_name(shop):
    version = shop.placement.table["version"]
    for plan, status in [(version - 1, 307), (version, 503), (version + 1, 503)]:
        query = urlencode({"role": "active", "wait_ms": 0, "leat_plan": plan, "leat_rank": 0})
        answers = [node.get(f"{key_path('counts', b'a')}?{query}") for node in shop.nodes]
        assert sorted(answer.status for answer in answers) == sorted([404, status, status])


def test_metrics_add_up_and_are_documented(shop):
    assert shop.nodes[0].get(key_path("counts", b"key-001"), follow=True).status == 200
    total = shop.tally.expected.total()
    assert metric(shop.nodes, "leat_records_total") == total
    assert metric(shop.nodes, "leat_outputs_total") == total
    assert metric(shop.nodes, "leat_task_role", role="standby") == shop.PARTITIONS
    assert (metric(shop.nodes, "leat_lag"), metric(shop.nodes, "leat_leader")) == (0, 1)
    assert metric(shop.nodes, "leat_commit_duration_seconds_count") >= 3
    assert metric(shop.nodes, "leat_cache_hits_total") > 0
    timed = metric(
        shop.nodes, "leat_query_duration_seconds_count", route="/v1/stores/{store}/keys/{key}"
    )
    assert timed == requests_to(shop.nodes) > 0

    declared = re.findall(r"^# TYPE (\w+)", shop.nodes[0].get("/metrics").body.decode(), re.M)
    documented = re.findall(r"`(leat_\w+)`", (ROOT / "docs/metrics.md").read_text())
    assert set(declared) == set(documented)
    series = [(sample.name, *sorted(sample.labels.items())) for sample in samples(shop.nodes[0])]
    assert len(series) == len(set(series))
