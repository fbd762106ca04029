"""The work of scripts/golden."""

import json
import lzma
import os
import shutil
import socket
import sys
import tarfile
import tempfile
from contextlib import chdir, contextmanager
from pathlib import Path

import golden_halfway
import golden_look
import golden_make
import interface
import zstandard
from golden_sets import GOLDEN, Site, this_release, unpacked
from nodes import Nodes
from toolchain import INCLUDE, ROOT


@contextmanager
def watched_nodes(folder):
    nodes = Nodes(folder)
    try:
        yield nodes
    except BaseException:
        print(nodes.report(), file=sys.stderr)
        raise
    finally:
        nodes.close()


def check_nothing_leaks(contents, scratch):
    """Plans are the one kind of record that is compressed and could name a place."""
    secrets = [str(scratch), str(ROOT), str(Path.home()) + "/", socket.gethostname()]
    for name, content in contents:
        if name == "a record" and (at := content.find(zstandard.FRAME_HEADER)) >= 0:
            content += zstandard.ZstdDecompressor().decompressobj().decompress(content[at:])
        for secret in secrets:
            assert len(secret) < 5 or secret.encode() not in content, f"{name} holds {secret}"


def anonymous(member):
    member.uid = member.gid = 0
    member.uname = member.gname = ""
    member.mtime = int(golden_make.MADE_AT.timestamp())
    return member


def write_findings(path, findings):
    """An item to a line, for the sake of whoever reads it."""
    sections = (
        json.dumps(name) + ": [\n" + ",\n".join(json.dumps(each, sort_keys=True) for each in items)
        for name, items in findings.items()
    )
    path.write_bytes(lzma.compress(("{\n" + "\n],\n".join(sections) + "\n]\n}\n").encode()))


def pack(kind, make, target, bin_dir, scratch):
    folder = scratch / "set"
    shutil.copytree(INCLUDE, folder / "program")
    shutil.copy(GOLDEN / f"{kind.PROGRAM}.c", folder / "program")
    with chdir(folder), watched_nodes(scratch) as nodes:
        records = make(kind(folder, bin_dir, nodes), scratch)
    files = [(path, path.read_bytes()) for path in folder.rglob("*") if path.is_file()]
    check_nothing_leaks(files + [("a record", record) for record in records], scratch.parent)
    with tarfile.open(target / kind.ARCHIVE, "w:xz", preset=9 | lzma.PRESET_EXTREME) as archive:
        for path in sorted(folder.iterdir()):
            archive.add(path, path.name, filter=anonymous)


def add_set(release, bin_dir, scratch):
    target = GOLDEN / release
    target.mkdir()
    try:
        pack(Site, golden_make.make, target, bin_dir, scratch / "made")
        for look in (golden_look.opened, golden_look.resumed):
            place = scratch / look.__name__
            with (
                watched_nodes(place) as nodes,
                unpacked(release, place / "set", bin_dir, nodes) as site,
            ):
                write_findings(target / f"{look.__name__}.json.xz", look(site))
        pack(golden_halfway.Halfway, golden_halfway.make, target, bin_dir, scratch / "halfway")
    except BaseException:
        shutil.rmtree(target)
        raise


def main(action):
    bin_dir, release = Path(os.environ["LEAT_BIN"]).resolve(), this_release()
    with tempfile.TemporaryDirectory(prefix="leat-golden-") as name:
        scratch = Path(name)
        if action == "interface":
            interface.record(bin_dir, scratch)
        elif (GOLDEN / release).exists():
            sys.exit(f"tests/golden/{release} exists, and a set is never rewritten.")
        else:
            add_set(release, bin_dir, scratch)


if __name__ == "__main__":
    main(sys.argv[1])
