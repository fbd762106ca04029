"""Checks that includes point one way, and that each dependency stays in its own module."""

import posixpath
import re
import sys
from collections.abc import Iterator
from pathlib import Path

# Lowest first. A module may include itself and those before it.
LAYERS = ["base", "state", "topology", "lake", "runtime", "queryserver", "cli"]
# The modules that may include each library, by the start of its headers' names.
LIBRARY_OWNERS = {
    "librdkafka/": "runtime",
    "rdkafka": "runtime",
    "rocksdb/": "state",
    "microhttpd": "queryserver",
}
# Folders that see only the public headers, as users' programs do.
PUBLIC_ONLY = ["include", "examples", "bench", "conformance"]
# These time a part of the library by itself, and are compared with no peer.
PART_BENCHMARKS = ["bench/ceiling.c", "bench/placement.c"]
PRIVATE_FOLDERS = [*LAYERS, "tests"]
INCLUDE = re.compile(r'^\s*#\s*include\s*[<"]([^>"]+)[>"]')


def objection(source: str, header: str) -> str | None:
    """Says why the file `source`, relative to the root, may not include `header`."""
    folder = source.split("/")[0]
    if header.startswith("."):
        header = posixpath.normpath(posixpath.join(posixpath.dirname(source), header))
    target = header.split("/")[0]

    for prefix, owner in LIBRARY_OWNERS.items():
        # Benchmarks measure bare librdkafka too, as the ceiling.
        is_baseline = folder == "bench" and owner == "runtime"
        if header.startswith(prefix) and folder != owner and not is_baseline:
            return f"only {owner}/ may include {header}"
    if folder in PUBLIC_ONLY and target in PRIVATE_FOLDERS and source not in PART_BENCHMARKS:
        return f"{folder}/ may use only the public headers, not {header}"
    if folder == "lake" and target in ("state", "topology"):
        return f"lake/ is a plug-in, and may use the public headers but not {header}"
    if folder in LAYERS:
        above = [*LAYERS[LAYERS.index(folder) + 1 :], "tests", "examples", "bench"]
        if target in above:
            return f"{folder}/ lies below {target}/, and may not include {header}"
    return None


def violations(root: Path) -> Iterator[str]:
    for folder in LAYERS + PUBLIC_ONLY:
        for path in sorted((root / folder).rglob("*.[ch]")):
            source = path.relative_to(root).as_posix()
            for number, line in enumerate(path.read_text(encoding="utf-8").splitlines(), 1):
                if (match := INCLUDE.match(line)) and (reason := objection(source, match[1])):
                    yield f"{source}:{number}: {reason}"


if __name__ == "__main__":
    sys.exit("\n".join(violations(Path(__file__).resolve().parents[2])) or None)
