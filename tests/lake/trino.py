"""A Trino on loopback, and a client of its HTTP protocol. It needs no pytest."""

import base64
import http.client
import json
import os
import socket
import subprocess
from datetime import UTC, date, datetime
from decimal import Decimal
from pathlib import Path
from urllib.parse import urlsplit

from readers import PATIENCE_S, Refused, _installed
from waiting import wait_until

PLUGINS = ("delta-lake", "iceberg")
JAVA_OPTIONS = ["-Xmx1g", "-XX:+UseG1GC", "-XX:TieredStopAtLevel=1", "-XX:-UsePerfData"]
HEADERS = {"X-Trino-User": "leat", "X-Trino-Client-Capabilities": "PARAMETRIC_DATETIME"}


def write_properties(path, properties):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text("".join(f"{key}={value}\n" for key, value in properties.items()))


class Trino:
    """`catalogs` has each one's properties. As a context manager it starts and stops."""

    def __init__(self, folder, catalogs):
        self.folder = Path(folder)
        self.catalogs = catalogs
        self.log = self.folder / "trino.log"

    def _configure(self, home):
        for name, properties in self.catalogs.items():
            write_properties(self.folder / f"etc/catalog/{name}.properties", properties)
        (self.folder / "plugin").mkdir()
        for plugin in PLUGINS:  # To load all would take most of the time.
            (self.folder / "plugin" / plugin).symlink_to(home / "plugin" / plugin)
        with socket.create_server(("127.0.0.1", 0)) as probe:
            self.port = probe.getsockname()[1]
        settings = {
            "node.environment": "test",
            "node.bind-ip": "127.0.0.1",
            "node.internal-address": "127.0.0.1",
            "http-server.http.port": self.port,
            "http-server.log.enabled": "false",
            "discovery.uri": f"http://127.0.0.1:{self.port}",
            "task.concurrency": 1,
        }
        write_properties(self.folder / "etc/config.properties", settings)

    def __enter__(self):
        prefix = Path(_installed("ensure_trino"))
        home = prefix / "opt/trino-server"
        self._configure(home)
        words = [prefix / "bin/java", *JAVA_OPTIONS, f"-Djava.io.tmpdir={self.folder}"]
        words += ["-Dconfig=etc/config.properties", "-cp", f"{home}/lib/*"]
        env = {"PATH": os.defpath, "HOME": str(self.folder), "LC_ALL": "C.UTF-8"}
        with self.log.open("wb") as log:
            self.process = subprocess.Popen(
                [*words, "io.trino.server.TrinoServer"],
                cwd=self.folder,
                env=env | {"AWS_EC2_METADATA_DISABLED": "true"},
                stdout=log,
                stderr=log,
            )
        try:
            wait_until(self._has_started, "Trino to start", 3 * PATIENCE_S)
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *_):
        self.process.kill()
        self.process.wait()

    def _has_started(self):
        text = self.log.read_text(errors="replace")
        assert self.process.poll() is None, text[-5000:]
        try:
            return "SERVER STARTED" in text and self.query("SELECT * FROM system.runtime.nodes")
        except Refused:
            return False

    def _ask(self, method, path, body=None):
        link = http.client.HTTPConnection("127.0.0.1", self.port, timeout=PATIENCE_S)
        try:
            link.request(method, path, body, HEADERS)
            return json.load(link.getresponse())
        finally:
            link.close()

    def query(self, statement):
        """Rows as readers.py has them. Trino's scheduler learns of its node a little after the
        system tables show it."""

        def scheduled():
            try:
                return [self._run(statement)]
            except Refused as refusal:
                if "No nodes available" not in str(refusal):
                    raise
                return None

        return wait_until(scheduled, "Trino to find its node")[0]

    def _run(self, statement):
        answer = self._ask("POST", "/v1/statement", statement.encode())
        rows = []
        while True:
            if error := answer.get("error"):
                raise Refused(f"{error['message']}: {error.get('failureInfo', {}).get('cause')}")
            for values in answer.get("data", []):
                pairs = zip(answer["columns"], values, strict=True)
                rows.append({c["name"]: _plain(value, c["typeSignature"]) for c, value in pairs})
            if "nextUri" not in answer:
                return rows
            answer = self._ask("GET", urlsplit(answer["nextUri"]).path)


def _plain(value, kind):
    if value is None:
        return None
    parts = [argument["value"] for argument in kind["arguments"]]
    match kind["rawType"]:
        case "row":
            pairs = zip(parts, value, strict=True)
            return {p["fieldName"]["name"]: _plain(item, p["typeSignature"]) for p, item in pairs}
        case "array":
            return [_plain(item, parts[0]) for item in value]
        case "map":
            return {key: _plain(item, parts[1]) for key, item in value.items()}
        case "decimal":
            return Decimal(value)
        case "date":
            return date.fromisoformat(value)
        case "timestamp with time zone":
            return datetime.fromisoformat(value.replace(" UTC", "Z")).astimezone(UTC)
        case "varbinary":
            return base64.b64decode(value)
    return value
