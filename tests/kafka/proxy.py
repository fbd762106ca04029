"""A TCP proxy that knows Kafka's framing, so that a test can hold, drop or cut requests.

Brokers' addresses in answers are replaced with the proxy's, so clients stay with the proxy.
"""

import contextlib
import socket
import threading
from dataclasses import dataclass

PRODUCE, FETCH, METADATA, OFFSET_FETCH, FIND_COORDINATOR, DESCRIBE_CLUSTER = 0, 1, 3, 9, 10, 60
LIST_OFFSETS, ADD_PARTITIONS_TO_TXN, END_TXN, TXN_OFFSET_COMMIT = 2, 24, 26, 28
# A fetch or a write that reaches no leader is answered with the leader's address.
NAMING_BROKERS = METADATA, FIND_COORDINATOR, DESCRIBE_CLUSTER, FETCH, PRODUCE


def read_frame(source):
    size = source.recv(4, socket.MSG_WAITALL)
    if len(size) == 4:
        body = source.recv(int.from_bytes(size, "big"), socket.MSG_WAITALL)
        if len(body) == int.from_bytes(size, "big"):
            return size + body
    raise ConnectionResetError


def hang_up(*sockets):
    for end in sockets:
        with contextlib.suppress(OSError):
            end.shutdown(socket.SHUT_RDWR)


def connect(port):
    end = socket.create_connection(("127.0.0.1", port))
    end.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return end


def address_bytes(port):
    return b"127.0.0.1" + port.to_bytes(4, "big")


@dataclass
class Request:
    frame: bytes
    broker_port: int
    client: socket.socket
    answered: bool = False

    @property
    def api_key(self):
        return int.from_bytes(self.frame[4:6], "big")

    @property
    def api_version(self):
        return int.from_bytes(self.frame[6:8], "big")

    def deliver(self):
        """Sends it on a connection of its own, and returns the answer, which no client sees."""
        with connect(self.broker_port) as broker:
            broker.sendall(self.frame)
            return read_frame(broker)

    def answer(self, body):
        """In the broker's place, which then does not get it. `body` follows the correlation id."""
        self.answered = True
        self.client.sendall((4 + len(body)).to_bytes(4, "big") + self.frame[8:12] + body)

    def cut(self):
        """Closes the connection that it came on."""
        hang_up(self.client)


class Proxy:
    """Set `admit` to a function of a Request. It runs on the connection's thread and may block.
    If it returns False, neither that request nor any later one on its connection goes through.
    `alter` is given each answer with its API key, and returns what the client gets."""

    def __init__(self, kafka):
        self.admit = lambda request: True
        self.alter = lambda api_key, frame: frame
        self.is_up = True
        self.sockets = set()
        self.listeners = {port: socket.create_server(("127.0.0.1", 0)) for port in kafka.ports}
        self.ports = {port: end.getsockname()[1] for port, end in self.listeners.items()}
        self.bootstrap = ",".join(f"127.0.0.1:{port}" for port in self.ports.values())
        for port in self.listeners:
            threading.Thread(target=self._accept, args=(port,), daemon=True).start()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.down()
        for listener in self.listeners.values():
            hang_up(listener)
            listener.close()

    def down(self):
        """Closes every connection, and each new one, until up()."""
        self.is_up = False
        hang_up(*self.sockets.copy())

    def up(self):
        self.is_up = True

    def withhold(self, api_key):
        """From now on no such request goes through. Returns the list that collects them."""
        withheld = []

        def admit(request):
            if request.api_key == api_key:
                withheld.append(request)
            return request.api_key != api_key

        self.admit = admit
        return withheld

    def _accept(self, port):
        with contextlib.suppress(OSError):
            while True:
                client, _ = self.listeners[port].accept()
                threading.Thread(target=self._serve, args=(client, port), daemon=True).start()

    def _serve(self, client, port):
        self.sockets.add(client)
        with contextlib.suppress(OSError), client, connect(port) as broker:
            client.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            api_keys = {}
            answers = threading.Thread(
                target=self._answer, args=(broker, client, api_keys), daemon=True
            )
            answers.start()
            try:
                self._ask(client, broker, port, api_keys)
            finally:
                hang_up(client, broker)
                answers.join()
        self.sockets.discard(client)

    def _ask(self, client, broker, port, api_keys):
        admitted = True
        while self.is_up:
            request = Request(read_frame(client), port, client)
            admitted = admitted and self.admit(request)
            if admitted and not request.answered:
                api_keys[request.frame[8:12]] = request.api_key
                broker.sendall(request.frame)

    def _answer(self, broker, client, api_keys):
        with contextlib.suppress(OSError):
            while True:
                frame = read_frame(broker)
                api_key = api_keys.pop(frame[4:8], None)
                if api_key in NAMING_BROKERS:
                    for real, ours in self.ports.items():
                        frame = frame.replace(address_bytes(real), address_bytes(ours))
                client.sendall(self.alter(api_key, frame))
        hang_up(client)
