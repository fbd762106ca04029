"""A Hudi table on the disk, whichever side wrote it: its commits, its files and its rows."""

import json
import subprocess
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import Any

import pyarrow  # type: ignore[import-untyped]
from hudi import HudiReadOptions, HudiTable
from pyarrow import compute, csv, parquet

from .common import BenchError
from .report import Figures

_COLUMNS = "id time customer product quantity amount status country gift coupon"
_FOOTER_BLOOM_FILTER = b"org.apache.hudi.bloomfilter"


@dataclass(frozen=True)
class LakeTable:
    path: Path
    keyed: bool

    def commits(self) -> list[Path]:
        """Oldest first, without the compactions that Spark commits apart."""
        pattern = "*.deltacommit" if self.keyed else "*.commit"
        folders = [self.path / ".hoodie", self.path / ".hoodie/timeline"]
        return sorted(file for folder in folders for file in folder.glob(pattern))

    def offsets(self, topic: str) -> list[int]:
        """As leat's last commit has them."""
        commits = self.commits()
        notes = _notes(commits[-1]) if commits else {}
        labelled = json.loads(notes.get("leat.offsets", "{}")).items()
        ours = [offsets for label, offsets in labelled if label.partition("@")[0] == topic]
        return [offset for offsets in ours for offset in offsets.values()]

    def figures(self, since: float, records: int) -> Figures:
        """Of what those records have added since that time of day."""

        def is_new(file: Path) -> bool:
            return file.stat().st_mtime > since

        bases = list(filter(is_new, self.path.glob("*.parquet" if self.keyed else "*=*/*.parquet")))
        if not bases:
            raise BenchError("the span holds no compaction; raise --scale")
        size = rows = 0
        for file in bases:
            footer = parquet.read_metadata(file)
            size += file.stat().st_size - len((footer.metadata or {}).get(_FOOTER_BLOOM_FILTER, ""))
            rows += footer.num_rows
        commits = sum(is_new(file) and not _is_empty(file) for file in self.commits())
        figures = {"bytes_per_row": size / rows, "records_per_commit": records / commits}
        if self.keyed:
            groups = {file.name.partition("_")[0] for file in self.path.glob("*.parquet")}
            logs = filter(is_new, self.path.glob(".*.log.*"))
            figures["compactions"] = len(bases) / len(groups)
            figures["compacted_per_record"] = rows / records
            figures["log_bytes_per_record"] = sum(file.stat().st_size for file in logs) / records
        return figures

    def audit(self, *command: str) -> str:
        """Reads it with hudi-rs, and returns what bench/audit.c finds wrong."""
        options = csv.WriteOptions(include_header=False, quoting_style="none")
        with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as auditor:
            for batch in HudiTable(str(self.path)).read(HudiReadOptions()):
                csv.write_csv(_in_whole_numbers(batch), auditor.stdin, options)
            verdict = auditor.communicate()[0]
        if auditor.returncode:
            raise BenchError(f"{command[0]} exited with {auditor.returncode}")
        return verdict.decode().strip()


@lru_cache(maxsize=1)
def _notes(commit: Path) -> dict[str, str]:
    return dict(json.loads(commit.read_bytes())["extraMetadata"])


def _is_empty(commit: Path) -> bool:
    """leat begins a timeline with one such."""
    return b'"partitionToWriteStats":{}' in commit.read_bytes()


def _in_whole_numbers(batch: Any) -> Any:
    """Times become microseconds, and amounts cents."""
    columns = {name: batch[name] for name in [*_COLUMNS.split(), "_hoodie_partition_path"]}
    columns["time"] = columns["time"].cast(pyarrow.timestamp("us", "UTC")).cast("int64")
    columns["amount"] = compute.round(compute.multiply(columns["amount"], 100)).cast("int64")
    return pyarrow.table(columns)
