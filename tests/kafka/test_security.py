"""TLS, tokens and the server's limits."""

import contextlib
import socket
import ssl
from urllib.parse import urlsplit

import pytest
import trustme
from apps import some_keys
from clusters import STEADY, Cluster
from nodes import bearer, connect, http_get, key_path, run_program, set_flags
from queries import Watch, metric, run_command, scan
from waiting import PATIENCE_S

READ, PEER, ADMIN, LATER = (f"{name}-3f9c2a7be14d60d8" for name in ("r", "p", "a", "l"))
TOKENS = f"read {READ}\npeer {PEER}\nadmin {ADMIN}\n"


class Secrets:
    def __init__(self, folder):
        self.tokens, self.chain, self.key, self.roots = (
            folder / name for name in ("tokens", "chain.pem", "key.pem", "ca.pem")
        )
        self.tokens.write_text(TOKENS)
        self.tls = self.renew()
        self.settings = {
            "http.tokens.file": self.tokens,
            "http.tls.cert.file": self.chain,
            "http.tls.key.file": self.key,
            "http.tls.ca.file": self.roots,
        }

    def renew(self):
        """Writes a certificate of a new authority. Returns a context that trusts only that."""
        authority = trustme.CA()
        issued = authority.issue_cert("127.0.0.1")
        authority.cert_pem.write_to_path(self.roots)
        issued.cert_chain_pems[0].write_to_path(self.chain)
        issued.private_key_pem.write_to_path(self.key)
        return ssl.create_default_context(cafile=self.roots)


@pytest.fixture
def secrets(tmp_path):
    return Secrets(tmp_path)


@pytest.fixture
def guarded(tally, secrets):
    """Two nodes that must ask each other to finish a scan."""
    tally.create_input(4)
    settings = STEADY | secrets.settings | {"standby.replicas": 0, "log.level": "debug"}
    cluster = Cluster(tally, settings=settings)
    for rack in "ab":
        node = cluster.add(rack)
        node.token, node.tls = READ, secrets.tls
    cluster.settle()
    tally.count(some_keys(20))
    tally.check(node)
    return cluster.members


def test_each_route_needs_its_scope(tally, guarded, secrets):
    node = guarded[0]
    for method, path, allowed in [
        ("GET", key_path("counts", b"key-1"), {READ, ADMIN}),
        ("GET", "/v1/stores/counts/entries", {READ, ADMIN}),
        ("HEAD", "/v1/stores/counts/watch", {READ, ADMIN}),
        ("POST", "/v1/stores/counts/keys", {READ, ADMIN}),
        *[("GET", f"/v1/{name}", {READ, ADMIN}) for name in ("stores", "routes", "status")],
        *[("GET", path, {READ, ADMIN}) for path in ("/v1/cluster", "/v1/topology", "/metrics")],
        ("GET", "/v1/peer/status", {PEER}),
        ("POST", "/v1/peer/read", {PEER}),
        ("DELETE", "/v1/drain", {ADMIN}),
        ("POST", "/v1/stores/counts/erase?dry_run", {ADMIN}),
        ("GET", "/v1/erasures", {READ, ADMIN}),
    ]:
        for token in [None, READ[:-1], READ + "0", LATER, READ, PEER, ADMIN]:
            status = node.get(path, method=method, headers=bearer(token)).status
            refusal = 403 if token in (READ, PEER, ADMIN) else 401
            assert status in (200, 307, 400) if token in allowed else status == refusal, path
    for path in ["/healthz", "/readyz", "/readyz?caught_up", "/"]:
        assert node.get(path, headers={}).status == 200
    assert http_get(node.url.replace("https", "http") + "/healthz") is None
    assert scan(node, "counts") == sorted(tally.expected.items())

    trusting = ["--url", node.url, "--set", f"http.tls.ca.file={secrets.roots}"]
    reader = {"environment": {"LEAT_HTTP_TOKEN": READ}}
    assert run_command(tally, "get", "counts", "key-1", *trusting, **reader).stdout == b"1\n"
    status = run_command(tally, "status", *trusting, **reader).stdout
    assert b"2 nodes" in status and b"no answer" not in status
    assert (
        b"LEAT_HTTP_TOKEN" in run_command(tally, "get", "counts", "a", *trusting, status=1).stderr
    )
    for words in (["get", "counts", "a"], ["status"]):
        untrusted = run_command(tally, *words, "--url", node.url, status=1, **reader)
        assert b"certificate" in untrusted.stderr and b"Usage" not in untrusted.stderr

    shown = [each.log.encode() for each in guarded]
    shown += [node.get(path).body for path in ("/v1/status", "/v1/cluster", "/metrics", "/healthz")]
    shown += [
        status,
        run_program(
            tally.program, "settings", environment=tally.environment | reader["environment"]
        ).stdout,
    ]
    shown += [record.value() for record in tally.topics.read(f"{tally.id}-leat-plan")]
    for secret in [READ, PEER, ADMIN, LATER, secrets.key.read_text().splitlines()[1]]:
        assert secret.encode() not in b"".join(filter(None, shown))


@pytest.mark.tsan
def test_tokens_and_certificates_reload(tally, guarded, secrets):
    node = guarded[0]
    secrets.tokens.write_text(f"read{LATER}\n")
    node.wait_for_log("keeping what was loaded before.*line 1")
    assert node.get("/v1/status").status == 200 and LATER not in node.log

    with Watch(node, "counts") as revoked:
        secrets.tokens.write_text(f"read,peer {LATER}\n")
        assert revoked.next() is None
    for each in guarded:
        each.token = LATER
        each.wait(each.status, "the new token to count")
        assert each.get("/v1/status", headers=bearer(READ)).status == 401

    old, new = secrets.tls, secrets.renew()

    def has_new_certificate():
        with contextlib.suppress(ssl.SSLCertVerificationError):
            return http_get(each.url + "/healthz", tls=new)

    for each in guarded:
        each.wait(has_new_certificate, "the new certificate")
        each.tls = new
        with pytest.raises(ssl.SSLCertVerificationError):
            http_get(each.url + "/healthz", tls=old)
    assert scan(node, "counts", wait_ms=10000) == sorted(tally.expected.items())
    assert all(len(each.logs) == 1 and each.running for each in guarded)


def refusal_to_start(tally, tmp_path, settings):
    given = tally.settings | {"state.dir": tmp_path / "state", "http.listen": "127.0.0.1:0"}
    flags = set_flags(given | settings)
    run = run_program(tally.program, "run", *flags, status=2, environment=tally.environment)
    return run.stderr.decode()


def test_listening_beyond_loopback_needs_tokens_or_consent(tally, tmp_path):
    # An address kept for documentation, which no machine has, so nothing could listen there.
    message = refusal_to_start(tally, tmp_path, {"http.listen": "192.0.2.1:7070"})
    assert "http.tokens.file" in message and "http.allow.anonymous=true" in message


def test_unusable_secrets_are_named_and_not_shown(tally, tmp_path, secrets):
    stranger = tmp_path / "stranger.pem"
    trustme.CA().issue_cert("127.0.0.1").private_key_pem.write_to_path(stranger)
    (tmp_path / "short").write_text("peer hunter2\n")
    (tmp_path / "alone").write_text(f"read {READ}\n")
    for settings, reason in [
        ({"http.tokens.file": tmp_path / "short"}, "line 1"),
        ({"http.tokens.file": tmp_path / "alone"}, "peer TOKEN"),
        ({"http.tls.cert.file": secrets.key}, "no certificate in PEM"),
        ({"http.tls.key.file": secrets.chain}, "no private key"),
        ({"http.tls.key.file": stranger}, "do not match"),
        ({"http.tls.cert.file": None}, "set http.tls.cert.file too"),
    ]:
        message = refusal_to_start(tally, tmp_path, secrets.settings | settings)
        assert reason in message and "hunter2" not in message and READ not in message


def test_limits(tally):
    tally.create_input(1)
    limits = {
        "http.threads": 1,
        "http.max.connections": 8,
        "http.max.watchers": 1,
        "http.max.body.bytes": "4K",
        "http.idle.timeout.ms": 2000,
    }
    node = tally.run_through([b"key"], STEADY | limits)
    assert node.post("/v1/stores/counts/keys", {"keys": ["k" * 4000]}).status == 200
    assert node.post("/v1/stores/counts/keys", {"keys": ["k" * 4100]}).status == 413
    assert node.get(key_path("counts", b"k" * 8000)).status == 404
    assert node.get(key_path("counts", b"k" * 40000)).status == 414
    assert node.get("/healthz", headers={"Padding": "x" * 40000}).status == 431

    with Watch(node, "counts") as watch:
        assert node.get("/v1/stores/counts/watch").status == 503
        address = ("127.0.0.1", urlsplit(node.url).port)
        idle = [socket.create_connection(address, PATIENCE_S) for _ in range(12)]
        with contextlib.closing(connect(node.url)) as late:
            late.request("GET", "/healthz")
            assert late.getresponse().status == 200
        assert idle[0].recv(1, socket.MSG_DONTWAIT) == b"", "it was answered before one was closed"
        for connection in idle:
            with connection:
                assert connection.recv(1) == b""
        tally.count([b"key"])
        assert watch.change()["value"] == 2  # Silent for longer than the timeout, and still open.
        assert metric([node], "leat_http_connections") <= 8
