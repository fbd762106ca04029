"""bench/publish, on a copy of the page of figures."""

import json
import shutil
import subprocess
from pathlib import Path
from xml.etree import ElementTree

import pytest

ROOT = Path(__file__).resolve().parents[2]


@pytest.fixture
def docs(tmp_path):
    shutil.copy(ROOT / "docs/performance.md", tmp_path)
    return tmp_path


def publish(docs, *results):
    files = [docs / f"{number}.json" for number in range(len(results))]
    for file, result in zip(files, results, strict=True):
        file.write_text(json.dumps(result))
    command = [ROOT / "bench/publish", "--docs", docs, *files]
    return subprocess.run(command, capture_output=True, text=True, check=False)


def entry(*leat_rates):
    def run(rate):
        return {"records_per_s": rate, "records_per_cpu_s": rate, "peak_rss_mb": 7}

    runs = {"leat": list(map(run, leat_rates)), "peer": [run(1000)] * len(leat_rates)}
    missed = {"name": "peak_rss_mb, leat / peer", "bound": "at most 0.123", "met": False}
    return {"agree": True, "input": "", "runs": runs, "targets": [missed], "scale": 0.5}


def test_the_charts_are_those_of_the_tables(docs):
    assert publish(docs).returncode == 0
    charts = list(docs.glob("charts/*.svg"))
    assert charts
    for file in [docs / "performance.md", *charts]:
        assert file.read_text() == (ROOT / "docs" / file.relative_to(docs)).read_text()


def test_only_the_last_good_run_of_a_workload_is_written(docs):
    before = (docs / "performance.md").read_text().splitlines()
    failed = {"rekey": {"agree": False}, "windows": {"agree": False}}
    done = publish(docs, {"rekey": entry(77_700)}, {"rekey": entry(2000, 3000, 9000)}, failed)
    assert done.returncode == 0
    after = (docs / "performance.md").read_text().splitlines()
    assert [line for line in after if line not in before] == [
        "| `rekey`, at scale 0.5 | leat | 3.0 | 3.0 | 7 | |",
        "| | Kafka Streams | 1.0 | 1.0 | 7 | |",
        "| | leat ÷ Kafka Streams | **3.00** (2.00–9.00) | **3.00** (2.00–9.00) | **1.00** | |",
        "| `rekey` | Peak RSS, MB, leat ÷ Kafka Streams | at most 0.123 |",
    ]
    assert all("`rekey`" in line for line in before if line not in after and "`" in line)
    assert "3" in ElementTree.parse(docs / "charts/throughput.svg").getroot().itertext()


def test_a_file_of_another_kind_changes_nothing(docs):
    done = publish(docs, {"rekey": entry(1)}, ["no", "figures"])
    assert done.returncode == 1
    assert "1.json is not what scripts/bench --json writes" in done.stderr
    assert (docs / "performance.md").read_text() == (ROOT / "docs/performance.md").read_text()
