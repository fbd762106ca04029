"""Searching files for bytes that no reader would show any more, through their compression."""

import io
from contextlib import suppress
from pathlib import Path

import pyarrow
import zstandard

COLD_SIGNATURE = b"leat-cold 1\n"
BATCH_HEADER_BYTES = 61
KAFKA_LZ4 = 3
ROCKSDB_PLAIN, ROCKSDB_LZ4, ROCKSDB_TRAILER_BYTES = 0, 4, 5


def _lz4_length(data, at, length):
    more = length == 15
    while more:
        length, more, at = length + data[at], data[at] == 255, at + 1
    return length, at


def _table_block(data, at):
    """The block of a RocksDB table that begins here, if one does: its size, LZ4, a trailer."""
    size = shift = 0
    while shift == 0 or data[at - 1] >= 128:
        size, shift, at = size | (data[at] & 127) << shift, shift + 7, at + 1
    out = bytearray()
    while True:
        token = data[at]
        length, at = _lz4_length(data, at + 1, token >> 4)
        out += data[at : at + length]
        at += length
        if len(out) >= size:
            return bytes(out) if len(out) == size and data[at] == ROCKSDB_LZ4 else b""
        back = data[at] | data[at + 1] << 8
        length, at = _lz4_length(data, at + 2, token & 15)
        if not 0 < back <= len(out):
            return b""
        for _ in range(length + 4):
            out.append(out[-back])


def _table_blocks(data):
    """Each follows the trailer of the one before. Those that are not compressed are in `data`."""
    ends = [at for at, byte in enumerate(data) if byte in (ROCKSDB_PLAIN, ROCKSDB_LZ4)]
    for at in [0, *(end + ROCKSDB_TRAILER_BYTES for end in ends)]:
        with suppress(IndexError):
            yield _table_block(data, at)


def _batches(data):
    while len(data) >= BATCH_HEADER_BYTES:
        end = 12 + int.from_bytes(data[8:12], "big")
        codec, records = data[22] & 7, data[BATCH_HEADER_BYTES:end]
        assert codec in (0, KAFKA_LZ4)
        if codec and end <= len(data):
            yield pyarrow.CompressedInputStream(pyarrow.BufferReader(records), "lz4").read()
        data = data[end:]


def decoded(path, data):
    """A file's bytes, and all that they decompress to."""
    yield data
    if data.startswith(COLD_SIGNATURE):
        frames = io.BytesIO(data[len(COLD_SIGNATURE) :])
        yield zstandard.ZstdDecompressor().stream_reader(frames, read_across_frames=True).read()
    elif path.name.endswith((".log", ".log.deleted")):
        yield from _batches(data)
    else:
        yield from _table_blocks(data)


def files_with(marker, folder, pattern="**/*"):
    """A file that goes meanwhile may have been rewritten, so the reading then starts again.
    Decoding comes after that, since it can take longer than a busy folder stays still."""
    while True:
        with suppress(FileNotFoundError):
            paths = [path for path in Path(folder).glob(pattern) if not path.is_dir()]
            files = {path: path.read_bytes() for path in paths}
            return [
                path for path in paths if any(marker in part for part in decoded(path, files[path]))
            ]
