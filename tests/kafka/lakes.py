"""Lake tables that nodes write, in a folder or a bucket, and what customer360's must hold."""

import json
import os
import re
import time
from collections import Counter
from decimal import Decimal
from operator import itemgetter

import hudi
from apps import Customer360
from profiles import Sales, customer_of, profiles_of, record_of, rows_of, time_of
from readers import HudiRs, Leat, rust_options
from waiting import wait_for_equal

STAGING = ".hoodie/.temp/"
WORKSHOPS = f"{STAGING}leat-work/"
COMMIT = re.compile(r"\.hoodie/(\d+)\.(?:delta)?commit")
SALE_COLUMNS = itemgetter(
    *["invoice", "sku", "description", "quantity", "time", "unit_price", "customer", "country"],
    "month",
)


class Table:
    """`place` is a folder or a Bucket. The test's own requests go past the bucket's proxy."""

    def __init__(self, place, name):
        self.name = name
        self.bucket = place if hasattr(place, "proxy") else None
        self.folder = None if self.bucket else place / name
        self.url = f"{place.url}/{name}" if self.bucket else str(self.folder)
        self.env = place.direct_env if self.bucket else {}

    def names(self, prefix=""):
        if self.bucket:
            found = self.bucket.list(f"{self.name}/{prefix}")
            return [name.removeprefix(f"{self.name}/") for name in found]
        # os.walk() passes over a folder that is removed meanwhile.
        paths = (f"{at}/{name}" for at, _, names in os.walk(self.folder / prefix) for name in names)
        return sorted(os.path.relpath(path, self.folder) for path in paths)

    def commit_files(self):
        """By instant, oldest first."""
        matches = map(COMMIT.fullmatch, self.names(".hoodie/"))
        return {match[1]: match[0] for match in matches if match}

    def get(self, name):
        if self.bucket:
            return self.bucket.get(f"{self.name}/{name}")
        return (self.folder / name).read_bytes()

    def commit(self, name):
        return json.loads(self.get(name))

    def last_commit(self):
        return self.commit(max(self.commit_files().values()))

    def read(self, reader, *query):
        return reader.read(self.url, *query, env=self.env)

    def batches(self):
        """hudi-rs's snapshot in Arrow, which is fast enough to poll."""
        options = rust_options(self.env) if self.bucket else {}
        return hudi.HudiTable(self.url, options).read(hudi.HudiReadOptions())

    def count(self):
        return sum(batch.num_rows for batch in self.batches()) if self.commit_files() else 0


def rows_written(commit):
    partitions = commit["partitionToWriteStats"].values()
    return sum(stat["numWrites"] for stats in partitions for stat in stats)


def use_lake(app, place):
    """For the nodes that `app` makes from now on."""
    in_bucket = hasattr(place, "proxy")
    app.settings["lake.url"] = place.url if in_bucket else place.as_uri()
    app.settings["lake.commit.interval.ms"] = 1000
    app.environment |= place.env if in_bucket else {}


def wait_for_a_round(nodes):
    """Until every sink has published a round that ends after now."""
    now_ms = time.time() * 1000

    def has_passed():
        sinks = [sink for node in nodes for sink in (node.status() or {}).get("sinks", [])]
        passed = {sink["sink"] for sink in sinks if (sink["published_ms"] or 0) > now_ms}
        return sinks and passed == {sink["sink"] for sink in sinks}

    nodes[0].wait(has_passed, "a round to be published")


def first_lines(sales, count):
    text = b"".join(sales.csv.splitlines(keepends=True)[: count + 1])
    return Sales(text, profiles_of(text))


def whole_records(sales):
    """As Sales.records, with every field of the sale."""
    records = []
    for row in rows_of(sales.csv):
        record = record_of(row)
        more = {"invoice": row["InvoiceNo"], "sku": row["StockCode"], "customer": record["key"]}
        records.append(record | {"value": json.dumps(json.loads(record["value"]) | more)})
    return records


def trickling(records):
    """For flowing(): takes slices off the list, ever more slowly, so that rows keep coming for as
    long as a test may wait."""
    while records:
        size = len(records) // 500 + 1
        part, records[:size] = records[:size], []
        if len(records) < 1500:
            time.sleep(0.1)
        yield part


def sale_rows(sales):
    return Counter(
        (
            *(row["InvoiceNo"], row["StockCode"], row["Description"], int(row["Quantity"])),
            *(time_of(row), Decimal(row["UnitPrice"]), customer_of(row) or None, row["Country"]),
            row["InvoiceDate"][:7],
        )
        for row in rows_of(sales.csv)
    )


def visible(row):
    return {name: value for name, value in row.items() if not name.startswith("_hoodie")}


class Customer360WithLake(Customer360):
    def __init__(self, topics, nodes, bin_dir, place):
        super().__init__(topics, nodes, bin_dir)
        use_lake(self, place)
        self.sales, self.profiles = Table(place, "sales"), Table(place, "profiles")
        self.readers = [HudiRs(), Leat(bin_dir)]
        self.create_input()

    def read_profiles(self, reader):
        rows = self.profiles.read(reader) if self.profiles.commit_files() else []
        return sorted(map(visible, rows), key=itemgetter("customer"))

    def check_lake(self, nodes, sales, input_is_new=False):
        """Waits for the tables to catch up. Each reader then finds exactly these sales."""
        rows = sale_rows(sales)
        profiles = sorted(sales.profiles.values(), key=itemgetter("customer"))
        self.wait_for_offsets("sales", nodes[0])
        nodes[0].wait(lambda: self.sales.count() >= rows.total(), f"{rows.total()} rows")
        wait_for_equal(lambda: self.read_profiles(self.readers[0]), profiles)
        wait_for_a_round(nodes)  # Rows that came twice would follow.

        for reader in self.readers:
            found = Counter(map(SALE_COLUMNS, self.sales.read(reader)))
            extra, missing = list(found - rows)[:3], list(rows - found)[:3]
            assert (found.total(), extra, missing) == (rows.total(), [], []), reader.name
            assert self.read_profiles(reader) == profiles, reader.name
        offsets = json.loads(self.sales.last_commit()["extraMetadata"]["leat.offsets"])
        ends = enumerate(self.topics.ends("sales"))
        inputs = [value for label, value in offsets.items() if label.startswith("sales@")]
        assert {str(partition): end for partition, end in ends if end} in inputs
        assert len(inputs) == 1 + input_is_new
        wait_for_equal(self._left_in_staging, [])
        assert self.topics.read(self.dead_letters) == []

    def _left_in_staging(self):
        """What a clustering had written when its node ended stays until its commit is cleaned."""
        names = self.sales.names(STAGING) + self.profiles.names(STAGING)
        cut_short = any(len(node.logs) > node.running for node in self.nodes.all)
        return [name for name in names if not (cut_short and name.startswith(WORKSHOPS))]
