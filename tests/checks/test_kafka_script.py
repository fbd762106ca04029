"""scripts/kafka refuses bad requests clearly, and signals no process but its own."""

import socket
import subprocess

import pytest
from toolchain import ROOT


def kafka(*arguments):
    command = [ROOT / "scripts/kafka", *map(str, arguments)]
    return subprocess.run(command, capture_output=True, text=True, timeout=60, check=False)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ([], "say start or stop"),
        (["start", "--port", "70000"], "--port takes a number from 1 to 65535"),
        (["start", "--port"], "--port needs a value"),
        (["start", "--set", "novalue"], "--set takes KEY=VALUE"),
        (["start", "--brokers", "3", "--only", "3"], "--only takes a number from 0 to 2"),
        (["start", "--release", "latest"], "--release takes one such as"),
        (["restart"], "unknown argument 'restart'"),
    ],
)
def test_bad_arguments(tmp_path, arguments, message):
    result = kafka("--dir", tmp_path, *arguments)
    assert result.returncode == 1
    assert message in result.stderr


def test_taken_port(tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as listener:
        port = listener.getsockname()[1]
        result = kafka("start", "--dir", tmp_path, "--port", port)
    assert result.returncode == 1
    assert f"port {port} is in use" in result.stderr


def test_a_folder_keeps_its_release(tmp_path):
    (tmp_path / "cluster").write_text("AAAAAAAAAAAAAAAAAAAAAA 19092 4.2.2\n29092\n")
    result = kafka("start", "--dir", tmp_path, "--release", "4.1.2")
    assert result.returncode == 1
    assert "holds 4.2.2. Use another --dir for 4.1.2" in result.stderr


def test_stop_spares_a_process_that_has_the_brokers_old_id(tmp_path):
    with subprocess.Popen(["sleep", "60"]) as bystander:
        try:
            (tmp_path / "cluster").write_text("AAAAAAAAAAAAAAAAAAAAAA 19092\n29092\n")
            (tmp_path / "pid").write_text(f"{bystander.pid}\n")
            assert kafka("stop", "--dir", tmp_path).returncode == 0
            assert bystander.poll() is None
            assert not (tmp_path / "pid").exists()
        finally:
            bystander.kill()
