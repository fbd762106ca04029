"""The librdkafka platform and the public producer. tests/apps/platform_check.c has the checks."""

import contextlib
import socket
import subprocess
import threading
import uuid
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
END_TXN = (26).to_bytes(2, "big")
TIMEOUT_S = 180


class Relay:
    """Stands between clients and a broker, and fails as it is told to."""

    def __init__(self, broker_port):
        self.broker_port = broker_port
        self.mode = "up"
        self.sockets = []
        self.listener = socket.create_server(("127.0.0.1", 0))
        self.port = self.listener.getsockname()[1]
        threading.Thread(target=self.accept, daemon=True).start()

    def accept(self):
        with contextlib.suppress(OSError):
            while True:
                client, _ = self.listener.accept()
                threading.Thread(target=self.serve, args=(client,), daemon=True).start()

    def serve(self, client):
        with contextlib.suppress(OSError), client, socket.socket() as broker:
            self.sockets += [client, broker]
            if self.mode == "down":
                return
            broker.connect(("127.0.0.1", self.broker_port))
            for end in (client, broker):
                end.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            answers = threading.Thread(target=self.answer, args=(broker, client), daemon=True)
            answers.start()
            try:
                self.ask(client, broker)
            finally:
                hang_up(client, broker)
                answers.join()

    def ask(self, client, broker):
        while size := client.recv(4, socket.MSG_WAITALL):
            request = client.recv(int.from_bytes(size, "big"), socket.MSG_WAITALL)
            ends = request[:2] == END_TXN
            if ends and self.mode == "cut-end-txn":
                self.mode = "up"
                return
            if self.mode != "freeze" and not (ends and self.mode == "swallow-end-txn"):
                broker.sendall(size + request)

    def answer(self, broker, client):
        with contextlib.suppress(OSError):
            while data := broker.recv(65536):
                client.sendall(data)
        hang_up(client)

    def switch(self, mode):
        before, self.mode = self.mode, mode
        if mode == "down" or before == "freeze":
            sockets, self.sockets = self.sockets, []
            hang_up(*sockets)

    def close(self):
        self.switch("down")
        hang_up(self.listener)
        self.listener.close()


def hang_up(*sockets):
    for end in sockets:
        with contextlib.suppress(OSError):
            end.shutdown(socket.SHUT_RDWR)


@pytest.fixture(scope="module")
def relay(tmp_path_factory):
    """A broker of its own, which sends every client to the relay."""
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
        relay = Relay(port)
    script = ROOT / "scripts" / "kafka"
    place = ["--port", str(port), "--dir", tmp_path_factory.mktemp("relayed")]
    advertise = f"advertised.listeners=PLAINTEXT://127.0.0.1:{relay.port}"
    try:
        subprocess.run([script, "start", *place, "--set", advertise], check=True)
        yield relay
    finally:
        subprocess.run([script, "stop", *place], check=True)
        relay.close()


def check(bin_dir, scenario, bootstrap, relay=None):
    name = f"{scenario}-{uuid.uuid4().hex[:8]}"
    command = [Path(bin_dir) / "platform_check", scenario, bootstrap, name]
    pipe = subprocess.PIPE
    with subprocess.Popen(command, stdin=pipe, stdout=pipe, text=True, bufsize=1) as program:
        watchdog = threading.Timer(TIMEOUT_S, program.kill)
        watchdog.start()
        try:
            for request in program.stdout:
                relay.switch(request.strip())
                program.stdin.write("done\n")
            assert program.wait() == 0
        finally:
            watchdog.cancel()
            program.kill()


@pytest.mark.tsan
@pytest.mark.parametrize(
    "scenario",
    [
        "threads",
        "settings",
        "topics",
        "records",
        "ends",
        "gone",
        "hold",
        "offsets",
        "fencing",
        "refusals",
        "members",
        "producer",
    ],
)
def test_with_a_sound_broker(kafka, bin_dir, scenario):
    check(bin_dir, scenario, kafka.bootstrap)


def test_wrong_security_is_named_and_no_secret_is_logged(kafka, bin_dir, capfd, monkeypatch):
    monkeypatch.setenv("LEAT_LOG_LEVEL", "debug")
    check(bin_dir, "wrong-security", kafka.bootstrap)
    log = capfd.readouterr().err
    assert "librdkafka FAIL" in log
    assert "hunter2" not in log


@pytest.mark.tsan
@pytest.mark.parametrize(
    "scenario", ["lost-commit", "outage", "stop-while-down", "stop-while-frozen", "producer-outage"]
)
def test_with_a_failing_network(relay, bin_dir, scenario):
    try:
        check(bin_dir, scenario, f"127.0.0.1:{relay.port}", relay)
    finally:
        relay.switch("up")
