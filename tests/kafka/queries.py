"""What the tests of queries share: a filled cluster, pages, metrics, watches and the command."""

import base64
import json
import select
import socket
from urllib.parse import urlencode

from clusters import STEADY, Cluster
from nodes import bearer, connect, run_program
from prometheus_client.parser import text_string_to_metric_families

KEY_ROUTE = "/v1/stores/{store}/keys/{key}"
ODD_KEYS = [b"a/b", b"100%", b"%2F", b"a+b", b"a b", b".", b"..", b"a\0b", b"\xff\xfe", b"", b"?x#"]


class Shop:
    """Three nodes at rest. `counts` is what that store holds, in key order."""

    PARTITIONS = 12

    def __init__(self, tally):
        self.tally = tally
        tally.create_input(self.PARTITIONS)
        self.cluster = Cluster(tally, settings=STEADY)
        self.nodes = self.cluster.form("abc")
        plain = [f"key-{n:03}".encode() for n in range(150) for _ in range(1 + n % 3)]
        tally.count([*plain, *ODD_KEYS, b"100:48069"])
        tally.wait_for_offsets(tally.input)
        self.counts = dict(sorted(tally.expected.items()))

        def all_copies_agree():
            epochs = {
                (name, task["sequence"])
                for node in self.nodes
                for name, task in node.tasks().items()
            }
            return len(epochs) == self.PARTITIONS and not any(
                node.status()["lag"] for node in self.nodes
            )

        self.cluster.wait(all_copies_agree, "the standbys to have all of it")
        self.placement = self.cluster.settle()

    def command(self, *arguments, **options):
        return run_command(self.tally, *arguments, "--url", self.nodes[0].url, **options)


def run_command(app, *arguments, **options):
    return run_program(app.program.with_name("leat"), *arguments, **options)


def json_lines(output):
    return [json.loads(line) for line in output.splitlines()]


def key_of(entry):
    """The stored key, in a store whose keys are strings."""
    return base64.b64decode(entry["key_base64"]) if "key_base64" in entry else entry["key"].encode()


def pages(node, store, **parameters):
    while True:
        answer = node.get(f"/v1/stores/{store}/entries?{urlencode(parameters)}")
        assert answer.status == 200, answer
        page = answer.json()
        yield page
        if page["next"] is None:
            return
        parameters["after"] = page["next"]


def scan(node, store, **parameters):
    """Every page's entries, as pairs."""
    entries = [entry for page in pages(node, store, **parameters) for entry in page["entries"]]
    return [(key_of(entry), entry["value"]) for entry in entries]


def samples(node):
    """As Prometheus's own parser reads them."""
    families = text_string_to_metric_families(node.get("/metrics").body.decode())
    return [sample for family in families for sample in family.samples]


def metric(nodes, name, **labels):
    """The sum of the samples that have those labels."""
    return sum(
        sample.value
        for node in nodes
        for sample in samples(node)
        if sample.name == name and labels.items() <= sample.labels.items()
    )


def requests_to(nodes, route=KEY_ROUTE, **labels):
    return metric(nodes, "leat_http_requests_total", route=route, **labels)


class Watch:
    """A stream of server-sent events, which is ready once this is made."""

    def __init__(self, node, store, headers=None, window_bytes=None, **parameters):
        self.connection = connect(node.url, node.tls)
        self.connection.connect()
        if window_bytes:
            self.connection.sock.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, window_bytes)
        path = f"/v1/stores/{store}/watch?{urlencode(parameters)}"
        self.connection.request("GET", path, headers=bearer(node.token) | (headers or {}))
        self.response = self.connection.getresponse()
        assert self.response.status == 200
        assert self.response.headers["Content-Type"] == "text/event-stream"
        assert self.next() == ("ready", {})

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.response.close()
        self.connection.close()

    def next(self):
        """An event's name and data; None at the stream's end."""
        fields = {}
        while line := self.response.readline():
            name, _, value = line.decode().rstrip("\n").partition(": ")
            fields[name] = value
            if line == b"\n" and "event" in fields:
                return fields["event"], json.loads(fields["data"])
        return None

    def change(self):
        name, data = self.next()
        assert name == "change", data
        return data

    def has_news(self):
        """Whether an event is waiting. It takes nothing from the stream."""
        readable, _, _ = select.select([self.connection.sock], [], [], 0)
        waiting = self.connection.sock.recv(65536, socket.MSG_PEEK) if readable else b""
        return b"event:" in waiting
