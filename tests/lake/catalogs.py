"""`leat lake serve` as a process, and the tables that the tests of engines share."""

import http.client
import json
import re
import subprocess
from datetime import UTC, date, datetime
from pathlib import Path
from urllib.parse import urlsplit

from every_type import EVERY_TYPE, typed_row
from nodes import clean_environment
from tables import ADOPT_FIELDS, Sink, record
from waiting import PATIENCE_S, wait_until

# With two words that SQL reserves: a column `select`, and a field `order`.
_PLACE = ["null", record("place", street="string", order="int?")]
_SHARED = EVERY_TYPE["fields"][:-1]
SALE = EVERY_TYPE | {
    "fields": [
        *_SHARED[:5],
        *record(select="string")["fields"],
        *_SHARED[5:],
        *record(place=_PLACE)["fields"],
    ]
}


def sales(month, count=4):
    """Rows of SALE in a month of 2011, as they are read back."""
    return [
        typed_row(number, -number)
        | {
            "id": 100 * month + number,
            "select": "it's é😀",
            "day": date(2011, month, 1 + number),
            "time": datetime(2011, month, 1, 8, 26, number, 250001, UTC),
            "place": None if number % 2 else {"street": "Rue é", "order": None},
            "month": f"2011-{month:02}",
        }
        for number in range(count)
    ]


class SalesSink(Sink):
    """An append-only table of `sales`, by month, which adopts new columns."""

    def __init__(self, bin_dir, root, env=None):
        options = {"partition_by": ["month(time)"], "flags": ADOPT_FIELDS}
        super().__init__(bin_dir, root, SALE, env=env, **options)

    def add(self, rows):
        self.publish(*({k: v for k, v in row.items() if k != "month"} for row in rows))
        assert not self.dead
        return rows


class Catalog:
    """As a context manager it starts, and at the end checks that SIGTERM ends it cleanly."""

    def __init__(self, bin_dir, folder, lakes, settings=None, env=None, tls=None):
        self.words = [bin_dir / "leat", "lake", "serve", *(f"{k}={v}" for k, v in lakes.items())]
        for key, value in ({"http.listen": "127.0.0.1:0"} | (settings or {})).items():
            self.words += ["--set", f"{key}={value}"]
        self.env = clean_environment() | {"AWS_EC2_METADATA_DISABLED": "true"} | (env or {})
        self.log = Path(folder) / "catalog.log"
        self.tls = tls

    def __enter__(self):
        with self.log.open("w") as log:
            self.process = subprocess.Popen(self.words, env=self.env, stderr=log)

        def announced():
            assert self.process.poll() is None, self.log.read_text()
            return re.search(r"serving .* at (\S+)\n", self.log.read_text())

        self.url = wait_until(announced, "the catalog to start")[1]
        return self

    def __exit__(self, *_):
        self.process.terminate()
        try:
            assert self.process.wait(PATIENCE_S) == 0, self.log.read_text()
        finally:
            self.process.kill()

    def ask(self, target, method="GET", headers=None, body=None):
        """Sends `target` as it is. The answer has its JSON in `document`."""
        address = urlsplit(self.url).netloc
        if self.tls:
            link = http.client.HTTPSConnection(address, timeout=PATIENCE_S, context=self.tls)
        else:
            link = http.client.HTTPConnection(address, timeout=PATIENCE_S)
        try:
            link.request(method, target, body, headers or {})
            answer = link.getresponse()
            answer.document = json.loads(answer.read() or "null")
            return answer
        finally:
            link.close()

    def refusal(self, target, method="GET", **more):
        """The status and Iceberg's type of an error."""
        answer = self.ask(target, method, **more)
        error = answer.document["error"]
        assert error["code"] == answer.status and error["message"]
        assert answer.headers["Content-Type"] == "application/json"
        return answer.status, error["type"]

    def tables(self, lake):
        answer = self.ask(f"/v1/namespaces/{lake}/tables")
        assert answer.status == 200, answer.document
        return [each["name"] for each in answer.document["identifiers"]]


def ddl(leat, table, engine, *options, env=None):
    """The statements that `leat lake ddl` prints."""
    done = leat.run("ddl", table, "--engine", engine, *options, env=env)
    assert done.returncode == 0 and done.stdout.endswith(";\n"), done.stderr
    return re.sub(r"(?m)^--.*\n", "", done.stdout).split(";\n")[:-1]
