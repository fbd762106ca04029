"""`plan` and `check`, and life on a Kafka with an authorizer, TLS, SCRAM and OAuth."""

import json
import re
import subprocess
import threading
from collections import Counter
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
import trustme
from apps import Customer360, Tally, some_keys
from lakes import Customer360WithLake, first_lines, whole_records
from locked import PASSWORD, LockedKafka, Tenant, unsigned_token
from nodes import run_program
from profiles import generated_sales
from topics import Topics
from waiting import hold, wait_until

BY_RETENTION = {"topics.trimmed.by": "retention"}


@pytest.fixture(scope="module")
def locked(tmp_path_factory):
    with LockedKafka(tmp_path_factory.mktemp("locked")) as broker:
        yield broker


@pytest.fixture
def topics(locked):
    topics = Topics(locked.bootstrap)
    yield topics
    topics.close()


class Lodger(Tally):
    """tests/apps/lodger.c"""

    def __init__(self, topics, nodes, bin_dir):
        super().__init__(topics, nodes, bin_dir)
        self.program = bin_dir / "lodger"
        self.repartition = f"{self.id}-leat-repartition-back"
        self.changelog = f"{self.id}-leat-changelog-back"


@pytest.fixture
def lodger(topics, nodes, bin_dir):
    return Lodger(topics, nodes, bin_dir)


def move_in(app, login, partitions=1):
    tenant = Tenant(app, login)
    plan = tenant.plan(partitions)
    tenant.provide(plan)
    return tenant, plan


def right(item):
    return item["resource"], item["name"], item["operation"]


def find_acl(plan, *wanted):
    return next(acl for acl in plan["acls"] if right(acl) == wanted)


def troubles(node):
    return node.log_lines(r"(?i)authoriz|lacks|log in|\berror\b")


def test_customer360_runs_with_just_the_rights_of_its_plan(locked, topics, nodes, bin_dir):
    app = Customer360(topics, nodes, bin_dir)
    tenant, plan = move_in(app, locked.scram(topics, app.id), 2)
    assert {acl["operation"] for acl in plan["acls"]} == {
        "Read",
        "Write",
        "Delete",
        "DescribeConfigs",
    }
    sales = generated_sales(bin_dir, 600)
    topics.write("sales", sales.records)
    node = app.start()
    app.check(node, sales.profiles)

    version = node.get("/v1/routes").json()["version"]
    assert tenant.findings() == []
    assert node.get("/v1/routes").json()["version"] == version
    assert troubles(node) == []
    node.stop()

    taken = [acl for acl in plan["acls"] if acl["operation"] != "DescribeConfigs"]
    tenant.revoke(*taken)
    assert {right(finding) for finding in tenant.findings(1)} == set(map(right, taken))


@pytest.mark.full
def test_check_names_each_right_that_is_taken_away(locked, topics, nodes, bin_dir):
    app = Customer360(topics, nodes, bin_dir)
    tenant, plan = move_in(app, locked.scram(topics, app.id), 2)
    assert len(plan["acls"]) == 17
    for acl in plan["acls"]:
        tenant.revoke(acl)
        found = [(finding["verdict"], *right(finding)) for finding in tenant.findings(1)]
        assert found == [("missing", *right(acl))]
        tenant.grant(acl)
    assert tenant.command("check").stdout == b"Nothing is missing: 23 checks passed.\n"


@pytest.mark.full
def test_a_lake_with_no_right_to_delete_and_a_takeover(locked, topics, nodes, bin_dir, tmp_path):
    app = Customer360WithLake(topics, nodes, bin_dir, tmp_path / "lake")
    topics.delete("sales")
    tenant, plan = move_in(app, locked.scram(topics, app.id) | BY_RETENTION, 2)
    assert "Delete" not in {acl["operation"] for acl in plan["acls"]}
    roles = Counter(topic["role"] for topic in plan["topics"])
    assert roles["lake events"] == 1 and roles["repartition"] >= 4
    for topic in plan["topics"]:
        if topic["role"] in ("changelog", "repartition"):
            assert topic["settings"]["retention.ms"] == "604800000"

    sales = first_lines(generated_sales(bin_dir, 6000), 600)
    records = whole_records(sales)
    topics.write("sales", records[:300])
    first = app.start()
    app.wait_for_offsets("sales", first)
    assert tenant.findings() == []
    first.kill()
    topics.write("sales", records[300:])
    second = app.start()
    app.check_lake([second], sales)
    app.check(second, sales.profiles)
    assert topics.read(f"{app.id}-lake-events")
    second.stop()
    assert troubles(first) == troubles(second) == []


@pytest.mark.full
def test_check_names_topics_that_are_absent_or_wrong(locked, topics, lodger):
    tenant = Tenant(lodger, locked.scram(topics, lodger.id) | BY_RETENTION)
    plan = tenant.plan(2)
    made = {topic["name"]: topic for topic in plan["topics"]}
    del made[lodger.dead_letters]
    made[lodger.changelog]["partitions"] = 3
    made[lodger.changelog]["settings"] |= {"cleanup.policy": "compact", "segment.ms": "60000"}
    made[lodger.repartition]["settings"] |= {"retention.ms": "-1"}
    tenant.provide(plan | {"topics": made.values()})
    lines = tenant.command("check", status=1).stdout.decode().replace(lodger.id, "APP").splitlines()
    assert sorted(lines) == [
        "missing  topic 'APP-dead-letters' does not exist",
        "note     topic 'APP-leat-changelog-back' has segment.ms=60000, and the plan says 86400000",
        "wrong    topic 'APP-leat-changelog-back' has 3 partitions, and needs 2",
        "wrong    topic 'APP-leat-changelog-back' has cleanup.policy=compact, and the plan says "
        "delete: records would be lost",
        "wrong    topic 'APP-leat-repartition-back' has retention.ms=-1, and the plan says "
        "604800000: it would grow for ever",
    ]

    tenant.grant(find_acl(plan, "topic", lodger.dead_letters, "Write") | {"operation": "Create"})
    (absent,) = [found for found in tenant.findings(1) if found["name"] == lodger.dead_letters]
    assert absent["verdict"] == "note" and lodger.dead_letters not in topics.names()


@pytest.mark.full
def test_a_node_that_lacks_a_right_ends_and_names_it(locked, topics, lodger):
    tenant, plan = move_in(lodger, locked.scram(topics, lodger.id))
    for resource, name, operation, words in [
        ("topic", lodger.input, "Read", f"'{lodger.input}'.*TOPIC_AUTHORIZATION_FAILED"),
        ("topic", f"{lodger.id}-leat-plan", "Read", "lacks Read on topic '.*-leat-plan'"),
        ("topic", f"{lodger.id}-leat-status", "Write", "lacks Write on topic '.*-leat-status'"),
        ("group", lodger.id, "Read", "GROUP_AUTHORIZATION_FAILED"),
        ("transactional-id", f"{lodger.id}-leat-", "Write", "TRANSACTIONAL_ID_AUTHORIZATION"),
    ]:
        acl = find_acl(plan, resource, name, operation)
        tenant.revoke(acl)
        node = lodger.start()
        assert node.wait_for_exit() == 1
        assert node.log_lines(f"{words}.*To fix: allow it in the ACLs"), node.log
        tenant.grant(acl)


@pytest.mark.full
def test_a_right_that_goes_and_comes_back_loses_nothing(locked, topics, lodger):
    tenant, plan = move_in(lodger, locked.scram(topics, lodger.id))
    node = lodger.run_through(some_keys(40))
    topics.reader(lodger.output).wait_for(40)
    acl = find_acl(plan, "topic", lodger.output, "Write")
    tenant.revoke(acl)
    lodger.count(some_keys(40))
    assert "To fix: allow it in the ACLs" in node.wait_for_parked("back-0")
    tenant.grant(acl)
    topics.reader(lodger.output).wait_for(80)
    lodger.check(node)
    node.stop()


@pytest.mark.full
def test_a_retention_that_takes_unread_records_is_never_silent(locked, topics, lodger):
    brief = BY_RETENTION | {"repartition.retention.ms": 2000}
    move_in(lodger, locked.scram(topics, lodger.id) | brief)
    lodger.environment["LEAT_TEST_JAM"] = "1"
    node = lodger.run_through(some_keys(10))
    waited = f"records in '{lodger.repartition}' have waited"
    node.wait_for_log(waited)
    assert waited in " ".join(node.get("/healthz").json()["warnings"])
    node.stop()
    wait_until(lambda: topics.starts(lodger.repartition) > [0], "the broker to delete them")

    del lodger.environment["LEAT_TEST_JAM"]
    node = lodger.start()
    assert re.search(r"offsets 0 to \d+ were deleted unread", node.wait_for_parked("back-0"))
    assert topics.read(lodger.output) == []
    node.stop()


@pytest.mark.full
def test_a_login_that_fails_is_an_error_and_shows_no_secret(locked, topics, lodger, tmp_path):
    tenant, _ = move_in(lodger, locked.scram(topics, lodger.id))
    strangers, token = tmp_path / "strangers.pem", tmp_path / "token"
    trustme.CA().cert_pem.write_to_path(strangers)
    token.write_text(unsigned_token(lodger.id, algorithm="RS256"))
    mutual = locked.certificate(lodger.id, tmp_path / "client.pem")
    assert tenant.findings(settings=mutual) == []
    nameless = mutual | {"kafka.ssl.certificate.location": None, "kafka.ssl.key.location": None}
    for settings, words in [
        ({"kafka.sasl.password": PASSWORD + "x"}, "invalid credentials.*To fix: check the auth"),
        ({"kafka.sasl.mechanism": "PLAIN"}, "supported mechanisms: .*SCRAM-SHA-512"),
        ({"kafka.ssl.ca.location": strangers}, "certificate verify failed.*To fix: check the TLS"),
        (nameless, "To fix: .*client certificate"),
        (locked.oauth() | {"oauth.token.file": token}, "invalid_token.*To fix: .*OAuth token"),
    ]:
        node = lodger.start(settings | {"log.level": "debug"})
        assert node.wait_for_exit() == 1
        assert re.search(f"cannot log in to Kafka at .*{words}", node.log.splitlines()[-1])
        assert PASSWORD not in node.log and token.read_text() not in node.log
    for words in ["check"], ["put", "key"]:
        failed = tenant.command(*words, status=1, settings={"kafka.sasl.password": "wrong"})
        assert b"cannot log in to Kafka" in failed.stderr


@pytest.mark.full
def test_the_callbacks_tokens_reach_every_client_and_are_renewed(locked, topics, lodger):
    tenant, plan = move_in(lodger, locked.oauth())
    tenant.grant(find_acl(plan, "topic", lodger.input, "Read") | {"operation": "Write"})
    refused = tenant.command("check", status=1).stderr
    assert b"from the application's callback: nobody is logged in" in refused

    lodger.environment["LEAT_TEST_USER"] = lodger.id
    assert tenant.findings() == []
    tenant.command("put", "key-0")
    lodger.expected[b"key-0"] += 1
    node = lodger.run_through(some_keys(40))
    # By then the broker has ended each session that began with the first token.
    node.wait(lambda: len(node.log_lines("made a token")) >= 4, "four tokens")
    lodger.count(some_keys(40))
    topics.reader(lodger.output).wait_for(81)
    lodger.check(node)
    node.stop()
    times = [int(line.split()[-1]) for line in node.log_lines("made a token")]
    assert len(set(times)) == len(times), "the clients do not share their tokens"


@pytest.mark.full
def test_a_token_file_that_lapses_and_is_renewed(locked, topics, lodger, tmp_path):
    file = tmp_path / "token"
    move_in(lodger, locked.oauth() | {"oauth.token.file": file})
    node = lodger.node()
    file.write_text(unsigned_token(lodger.id, 10) + "\n")
    node.start()
    node.wait_for_log("from oauth.token.file: its token expired")
    lodger.count(some_keys(40))
    hold(lambda: node.running, "the node waits for a token", 1)
    (tmp_path / "new").write_text(unsigned_token(lodger.id))
    (tmp_path / "new").rename(file)
    topics.reader(lodger.output).wait_for(40)
    lodger.check(node)
    node.stop()


@pytest.fixture
def provider(lodger):
    """An OIDC token endpoint. librdkafka reads past the end of claims whose base64 needs no
    padding (rd_kafka_jwt_b64_decode_payload), so these need some."""
    tokens = (unsigned_token(lodger.id, note=note) for note in ("", "x"))
    token = next(token for token in tokens if len(token.split(".")[1]) % 4)

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            self.rfile.read(int(self.headers["Content-Length"]))
            body = json.dumps({"access_token": token}).encode()
            self.send_response(200)
            self.send_header("Content-Type", "application/json")
            self.send_header("Content-Length", str(len(body)))
            self.end_headers()
            self.wfile.write(body)

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.05,), daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}/token"
        server.shutdown()


@pytest.mark.full
def test_oidc_for_a_node_and_a_token_command_for_an_operator(locked, lodger, provider, bin_dir):
    tenant, plan = move_in(lodger, locked.oauth())
    oidc = {
        "method": "oidc",
        "client.id": "a",
        "client.secret": "b",
        "token.endpoint.url": provider,
    }
    oidc = {f"kafka.sasl.oauthbearer.{key}": value for key, value in oidc.items()}
    node = lodger.run_through(some_keys(20), oidc)
    lodger.topics.reader(lodger.output).wait_for(20)
    node.stop()

    reset = "reset", lodger.id, "--yes"
    lacking = tenant.command(*reset, status=2, program=bin_dir / "leat").stderr
    assert b"nothing gives a token. To fix: set oauth.token.file" in lacking

    tenant.revoke(*plan["acls"])
    tenant.provide(next(party for party in plan["operators"] if party["commands"] == "leat reset"))
    answer = json.dumps({"access_token": unsigned_token(lodger.id), "expires_in": 300})
    settings = {"oauth.token.command": f"echo '{answer}'", "state.dir": node.settings["state.dir"]}
    tenant.command(*reset, settings=settings, program=bin_dir / "leat")
    assert set(lodger.own_topics()) == {lodger.input, lodger.output, lodger.dead_letters}
    assert lodger.topics.offsets(lodger.id, lodger.input) == [0]


def test_the_script_orders_what_the_json_lists(bin_dir, tmp_path):
    principal = 'User:CN=o\'Brien $(false), O="x"\n'
    words = ["plan", "--principal", principal, "--set", f"lake.url=file://{tmp_path}/lake"]
    plan = json.loads(run_program(bin_dir / "customer360", *words, "--json").stdout)
    script = run_program(bin_dir / "customer360", *words, "--commands").stdout
    tool = tmp_path / "tool"
    tool.write_text("#!/bin/sh\nprintf '%s\\0' \"$@\" END\n")
    tool.chmod(0o755)
    given = {"KAFKA_TOPICS": tool, "KAFKA_ACLS": tool, "PARTITIONS": "5"}
    done = subprocess.run(["/bin/sh"], input=script, env=given, capture_output=True, check=True)

    made, allowed = {}, set()
    for call in done.stdout.decode().split("\0END\0")[:-1]:
        words = [part for word in call.split("\0") for part in re.split("(?<=^--topic)=", word)]
        pairs = list(zip(words, words[1:], strict=False))
        options = dict(pairs)
        assert options["--bootstrap-server"] == "127.0.0.1:9092"
        if words[0] == "--create":
            settings = dict(value.split("=") for key, value in pairs if key == "--config")
            made[options["--topic"]] = int(options["--partitions"]), settings
            continue
        assert options["--allow-principal"] == principal
        resource, name = ("topic", words[4]) if words[3] == "--topic" else words[3][2:].split("=")
        pattern = options.get("--resource-pattern-type", "literal")
        allowed |= {
            (resource, name, value, pattern) for key, value in pairs if key == "--operation"
        }
    assert made == {
        topic["name"]: (topic["partitions"] or 5, topic["settings"])
        for topic in plan["topics"]
        if topic["create"]
    }
    assert allowed == {(*right(acl), acl["pattern"]) for acl in plan["acls"]}


@pytest.mark.full
def test_an_operator_replays_with_just_the_rights_of_the_plan(locked, topics, tally, bin_dir):
    tenant, plan = move_in(tally, locked.scram(topics, tally.id))
    tally.order([(b"key", b"reject")])
    node = tally.start()
    topics.reader(tally.dead_letters).wait_for(1)
    node.stop()

    tenant.revoke(*plan["acls"])
    tenant.provide(next(party for party in plan["operators"] if "letters" in party["commands"]))
    tenant.command("dead-letters", "replay", tally.id, "--yes", program=bin_dir / "leat")
    assert [record.value() for record in topics.read(tally.input)] == [b"reject"] * 2


@pytest.mark.full
def test_a_rescale_with_the_rights_of_the_plan(locked, topics, tally):
    tenant, plan = move_in(tally, locked.scram(topics, tally.id) | BY_RETENTION)
    tally.run_through(some_keys(40)).stop()
    (rescaler,) = [party for party in plan["operators"] if party["commands"] == "rescale"]
    tenant.provide(rescaler)
    tenant.command("rescale", "--partitions", 2, "--yes")
    topics.grow(tally.input, 2)
    tenant.command("rescale", "--partitions", 2, "--yes")
    tenant.revoke(*(acl for acl in rescaler["acls"] if acl not in plan["acls"]))
    assert tenant.findings() == []
    node = tally.run_through(some_keys(40))
    tally.check_store(node)
    node.stop()
