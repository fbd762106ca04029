"""Looks for a text in every file of a table, decoded. It needs no pytest."""

import io
from pathlib import Path

import fastavro
import pyarrow.parquet


def _decoded(content):
    if content.startswith(b"PAR1"):
        return repr(pyarrow.parquet.read_table(pyarrow.BufferReader(content)).to_pylist()).encode()
    if content.startswith(b"Obj\x01"):
        return repr(list(fastavro.reader(io.BytesIO(content)))).encode()
    return b""  # Logs and JSON are not compressed.


def traces(folder, marker):
    """The paths of the files that hold `marker`. One that goes meanwhile does not count."""
    found = []
    for path in sorted(Path(folder).rglob("*")):
        try:
            content = path.read_bytes() if path.is_file() else b""
        except FileNotFoundError:
            continue
        if marker.encode() in content + _decoded(content):
            found.append(str(path.relative_to(folder)))
    return found
