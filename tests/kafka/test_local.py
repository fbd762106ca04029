"""The customer360 program, as far as it goes without a broker."""

import contextlib
import csv
import gzip
import io
import json
import os
import pty
import signal
import socket
import subprocess
from datetime import UTC, datetime
from decimal import Decimal
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
RETAIL = ROOT.parent / "shared" / "retail"
HEADER = b"Quantity,InvoiceDate,UnitPrice,CustomerID,Country\n"
SALE = b"6,2010-12-01 08:26:00,2.55,17850.0,France\n"


def command(*arguments):
    folder = Path(os.environ.get("LEAT_BIN", ROOT / "build" / "release" / "bin"))
    return [str(folder / "customer360"), *map(str, arguments)]


def customer360(*arguments, given=b"", status=0):
    result = subprocess.run(command(*arguments), input=given, capture_output=True, timeout=300)
    assert result.returncode == status, result.stderr.decode()
    return result


def profiles_of(result):
    return [json.loads(line) for line in result.stdout.splitlines()]


def model(text):
    sales = {}
    for row in csv.DictReader(io.StringIO(text.decode())):
        time = datetime.fromisoformat(row["InvoiceDate"]).replace(tzinfo=UTC)
        sales.setdefault(row["CustomerID"].removesuffix(".0"), []).append(
            (int(time.timestamp()) * 1000, row["Country"], int(row["Quantity"]), row["UnitPrice"])
        )
    return [
        {
            "customer": customer,
            "lines": len(lines),
            "returns": sum(quantity < 0 for _, _, quantity, _ in lines),
            "units": sum(quantity for _, _, quantity, _ in lines),
            "spend_milli": sum(quantity * Decimal(price) * 1000 for _, _, quantity, price in lines),
            "first_seen_ms": min(lines)[0],
            "last_seen_ms": max(lines)[0],
            "country": max(lines)[1],
        }
        for customer, lines in sorted(sales.items())
        if customer
    ]


@pytest.fixture
def silent_broker():
    """A port of our own that accepts connections and never answers."""
    with socket.create_server(("127.0.0.1", 0)) as server:
        yield server


def bootstrap(server):
    return ["--set", f"bootstrap.servers=127.0.0.1:{server.getsockname()[1]}"]


def test_retail_gives_the_known_profiles():
    if not RETAIL.exists():
        pytest.skip(f"the retail data is not in {RETAIL}")
    result = customer360("local", RETAIL / "online-retail.csv.gz")
    found = [{name: str(value) for name, value in row.items()} for row in profiles_of(result)]
    with (RETAIL / "profiles.csv").open(newline="", encoding="utf-8") as file:
        assert found == list(csv.DictReader(file))
    assert result.stderr == b""


@pytest.mark.parametrize("pack", [bytes, gzip.compress])
def test_generated_sales_on_a_pipe_match_a_model(pack):
    sales = customer360("generate", 20000, "--seed", 7).stdout
    result = customer360("local", "-", given=pack(sales))
    assert profiles_of(result) == model(sales)
    assert result.stderr == b""


def test_generate_is_repeatable_and_untidy():
    sales = customer360("generate", 20000).stdout
    assert sales == customer360("generate", 20000, "--seed=1").stdout
    assert sales != customer360("generate", 20000, "--seed=2").stdout
    rows = [tuple(row) for row in csv.reader(io.StringIO(sales.decode()))][1:]
    assert len(set(rows)) < len(rows) == 20000
    assert [row[4] for row in rows] == sorted(row[4] for row in rows)
    for oddity in ['""', "£", ",-", ",,", ",0.001,"]:
        assert oddity in sales.decode()


def test_options_settle_a_doubt():
    sales = HEADER + b"1,01/02/2011,1.234,7,France\n"
    assert b"--dates" in customer360("local", "-", given=sales, status=1).stderr
    result = customer360("local", "--dates", "mdy", "--decimal=comma", "-", given=sales)
    assert profiles_of(result) == model(HEADER + b"1,2011-01-02,1234,7,France\n")


def test_a_dead_letter_is_reported_beside_the_profiles():
    huge = b"999999999999,2010-12-01,999999999999,17850,France\n"
    result = customer360("local", "-", given=HEADER + huge + SALE, status=1)
    assert profiles_of(result) == model(HEADER + SALE)
    assert b"overflow" in result.stderr
    assert b"1 rejected sale" in result.stderr


def test_load_sends_nothing_if_the_last_line_is_bad(silent_broker):
    sales = HEADER + SALE * 5000 + SALE.replace(b"2.55", b"n/a")
    result = customer360("load", "-", *bootstrap(silent_broker), given=sales, status=1)
    assert b"standard input: line 5002, column UnitPrice: 'n/a'" in result.stderr
    silent_broker.setblocking(False)
    with pytest.raises(BlockingIOError):
        silent_broker.accept()


@pytest.mark.parametrize(
    ("arguments", "status", "message"),
    [
        (["local"], 2, "FILE is missing"),
        (["local", "a", "b"], 2, "expected one FILE"),
        (["local", "-", "--dates"], 2, "--dates needs a value"),
        (["local", "-", "--partitions", "2"], 2, "unknown option"),
        (["load", "-", "--partitions", "0"], 2, "from 1 to"),
        (["generate", "many"], 2, "whole number"),
        (["locl"], 2, "did you mean 'local'"),
        (["local", "absent.csv"], 1, "cannot open absent.csv"),
        (["local", ROOT], 1, "directory"),
    ],
)
def test_wrong_arguments(arguments, status, message):
    result = customer360(*arguments, status=status)
    assert message in result.stderr.decode()
    assert result.stdout == b""


def test_progress_shows_on_a_terminal():
    ours, theirs = pty.openpty()
    sales = HEADER + SALE * 40000
    subprocess.run(
        command("local", "-"), input=sales, stdout=subprocess.DEVNULL, stderr=theirs, check=True
    )
    os.close(theirs)
    shown = b""
    with contextlib.suppress(OSError):  # How Linux ends a terminal that has been closed.
        while chunk := os.read(ours, 4096):
            shown += chunk
    os.close(ours)
    assert b"Checked 32768 sales" in shown


@pytest.mark.parametrize(
    ("signals", "status"),
    [
        ([signal.SIGTERM], 0),
        ([signal.SIGPIPE, signal.SIGINT], 0),
        ([signal.SIGABRT], -signal.SIGABRT),
    ],
)
def test_signals_end_a_node_that_waits_for_its_broker(silent_broker, tmp_path, signals, status):
    settings = ["--set", f"state.dir={tmp_path}", "--set", "http.listen=127.0.0.1:0"]
    with subprocess.Popen(
        command("run", *bootstrap(silent_broker), *settings), cwd=tmp_path
    ) as node:
        try:
            silent_broker.settimeout(60)
            with silent_broker.accept()[0]:
                for number in signals:
                    node.send_signal(number)
                assert node.wait(60) == status
        finally:
            node.kill()
