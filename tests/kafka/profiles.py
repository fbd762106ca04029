"""Sales, and the profiles that they must give, worked out with none of leat's code."""

import csv
import functools
import gzip
import io
import json
from dataclasses import dataclass
from datetime import UTC, datetime
from decimal import Decimal

import pytest
from brokers import ROOT
from nodes import run_program

RETAIL = ROOT.parent / "shared" / "retail"


@dataclass
class Sales:
    csv: bytes
    profiles: dict

    @functools.cached_property
    def records(self):
        """For the topic `sales`, as Topics.write() takes them."""
        return [record_of(row) for row in rows_of(self.csv)]


def rows_of(text):
    return csv.DictReader(io.StringIO(text.decode(), newline=""))


def customer_of(row):
    return row["CustomerID"].removesuffix(".0")


def time_of(row):
    return datetime.fromisoformat(row["InvoiceDate"]).replace(tzinfo=UTC)


def record_of(row):
    time = time_of(row)
    sale = {
        "description": row["Description"],
        "quantity": int(row["Quantity"]),
        "time": time.isoformat(),
        "unit_price": float(row["UnitPrice"]),
        "country": row["Country"],
    }
    timestamp = int(time.timestamp()) * 1000
    return {"key": customer_of(row) or None, "value": json.dumps(sale), "timestamp": timestamp}


def profile_of(customer, rows):
    quantities = [int(row["Quantity"]) for row in rows]
    visits = [(int(time_of(row).timestamp()) * 1000, row["Country"].encode()) for row in rows]
    return {
        "customer": customer,
        "lines": len(rows),
        "returns": sum(quantity < 0 for quantity in quantities),
        "units": sum(quantities),
        "spend_milli": sum(int(row["Quantity"]) * Decimal(row["UnitPrice"]) * 1000 for row in rows),
        "first_seen_ms": min(visits)[0],
        "last_seen_ms": max(visits)[0],
        "country": max(visits)[1].decode(),
    }


def profiles_of(text):
    rows = {}
    for row in rows_of(text):
        rows.setdefault(customer_of(row), []).append(row)
    return {customer: profile_of(customer, rows[customer]) for customer in rows if customer}


def by_customer(documents):
    return {profile["customer"]: profile for profile in map(json.loads, documents)}


@functools.cache
def generated_sales(bin_dir, count):
    text = run_program(bin_dir / "customer360", "generate", count, "--seed", 7).stdout
    return Sales(text, profiles_of(text))


@functools.cache
def retail_sales():
    if not RETAIL.exists():
        pytest.skip(f"the retail data is not in {RETAIL}")
    texts = ("customer", "country")
    profiles = {
        row["customer"]: {name: cell if name in texts else int(cell) for name, cell in row.items()}
        for row in rows_of((RETAIL / "profiles.csv").read_bytes())
    }
    assert len(profiles) == 4372
    return Sales(gzip.decompress((RETAIL / "online-retail.csv.gz").read_bytes()), profiles)
