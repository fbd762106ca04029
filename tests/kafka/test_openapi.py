"""/openapi.json is valid, and the server does what it says."""

import json
import re

import jsonschema
import pytest
from brokers import ROOT
from openapi_spec_validator import validate
from queries import Watch

EXAMPLES = {"store": "counts", "key": "key-001", "file": "dashboard.css"}
# Asked by other tests, since they need more than a request.
APART = {"history", "watch", "drain", "peerRead", "peerCopy", "takeSnapshots", "erase"}
APART |= {"pause", "resume", "pauseAll", "resumeAll", "skip"}


@pytest.fixture(scope="module")
def document(shop):
    return shop.nodes[0].get("/openapi.json").json()


def resolved(document, item):
    while "$ref" in item:
        path, item = item["$ref"].split("/")[1:], document
        for part in path:
            item = item[part]
    return item


def operations(document):
    for path, methods in document["paths"].items():
        for method, operation in methods.items():
            yield method.upper(), path, operation


def check_schema(document, value, schema):
    jsonschema.validate(value, schema | {"components": document["components"]})


def check_answer(document, operation, answer):
    responses = operation["responses"]
    response = resolved(document, responses.get(str(answer.status), responses["default"]))
    media_type = answer.headers["Content-Type"].partition(";")[0]
    content = response["content"][media_type]
    if "json" in media_type:
        check_schema(document, answer.json(), content["schema"])
    ours = {name for name in answer.headers if name.startswith("Leat-")}
    assert ours <= set(response.get("headers", {})) or answer.status == 307


def test_it_is_valid_and_has_every_route(document):
    validate(document)
    source = (ROOT / "queryserver/routes.c").read_text()
    served = re.findall(r'\{"(\w+)", "(/\S*)", LEAT__SCOPE_(\w+),', source)
    described = [
        (method, path, "".join(each["token"][0] for each in operation["security"]) or "none")
        for method, path, operation in operations(document)
    ]
    assert sorted(described) == sorted((m, path, scope.lower()) for m, path, scope in served)


def test_answers_fit_their_schemas(shop, document):
    for method, path, operation in operations(document):
        if operation["operationId"] in APART:
            continue
        body = json.dumps({"keys": ["key-001", "nobody"]}) if method == "POST" else None
        statuses = set()
        for examples in [EXAMPLES, dict.fromkeys(EXAMPLES, "nothing"), EXAMPLES | {"key": "no"}]:
            for node in shop.nodes:
                answer = node.get(path.format(**examples), method=method, body=body)
                check_answer(document, operation, answer)
                statuses.add(answer.status)
        assert 200 in statuses, path


def test_each_route_takes_just_the_parameters_described(shop, document):
    for method, path, operation in operations(document):
        if "{store}" not in path:
            continue
        parameters = [resolved(document, each) for each in operation["parameters"]]
        answer = shop.nodes[0].get(path.format(**EXAMPLES) + "?unknown=1", method=method)
        taken = re.split(", | and ", answer.json()["detail"].partition("route takes ")[2])
        assert set(taken) == {each["name"] for each in parameters if each["in"] == "query"}


def test_a_change_fits_its_schema(shop, document):
    with Watch(shop.nodes[0], "texts", key="watched") as watch:
        for order in [b"append text", b"forget"]:
            shop.tally.order([(b"watched", order)])
            check_schema(document, watch.change(), {"$ref": "#/components/schemas/Change"})


def test_asking_for_snapshots_fits_its_schema(shop, document, tally, tmp_path):
    operation = document["paths"]["/v1/snapshots"]["post"]
    refusal = shop.nodes[0].post("/v1/snapshots", {})
    assert refusal.status == 400 and "archive.url" in refusal.body.decode()
    check_answer(document, operation, refusal)

    (tmp_path / "archive").mkdir()
    tally.create_input()
    node = tally.run_through([b"key"], {"archive.url": (tmp_path / "archive").as_uri()})
    node.post("/v1/snapshots", {})
    node.wait(lambda: node.tasks()["tally-0"]["snapshot"], "a snapshot")
    answer = node.post("/v1/snapshots", {})
    assert answer.status == 200
    check_answer(document, operation, answer)
    assert list((tmp_path / "archive").glob(f"{tally.id}/tally-0/*/snapshots/*"))


@pytest.mark.parametrize("body", [b"", b"{}", b"\xff" * 12, b"\x08\x7f"])
def test_a_bad_question_about_a_copy_is_refused(shop, document, body):
    answer = shop.nodes[0].get("/v1/peer/copy", method="POST", body=body)
    assert answer.status == 400
    check_answer(document, document["paths"]["/v1/peer/copy"]["post"], answer)
