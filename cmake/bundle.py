"""Copies the libraries that libleat loads, and their licences, into an installation.

It leaves out those that every Debian 12 has. The rest come from the conda prefix, or from the
system's packages.
"""

import argparse
import json
import re
import shutil
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

# glibc, and two libraries that apt itself needs.
EVERYWHERE = re.compile(r"ld-linux|lib(c|m|dl|rt|pthread|resolv|gnutls|xxhash)\.so")
# Cyrus SASL loads it on demand. librdkafka has the other mechanisms built in.
KERBEROS_PLUGIN = "sasl2/libgssapiv2.so"
# Paths in the prefix that conda wrote into the libraries, and what takes their place. The first
# that fits counts. Left alone, they would look for authorities and plugins in the builder's home.
NEW_PATHS = {
    b"/ssl/cacert.pem": b"/etc/ssl/certs/ca-certificates.crt",
    b"/ssl": b"/etc/ssl",
    b"/etc": b"/etc",
    b"/var": b"/var",
    b"/lib": b"/usr/lib/leat",
    b"": b"/usr",
}
COMMON_LICENCES = Path("/usr/share/common-licenses")


@dataclass(frozen=True)
class Package:
    name: str
    version: str
    origin: str
    licences: tuple[Path, ...]


def output(*command: str | Path) -> str:
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout


def dynamic_entries(library: Path, tag: str) -> list[str]:
    return re.findall(rf"^ +{tag} +(\S+)$", output("objdump", "-p", library), re.MULTILINE)


def add_needs(library: Path, prefix: Path, found: dict[str, Path]) -> None:
    """Adds what `library` loads, directly or not, by soname."""
    loaded = dict(re.findall(r"(\S+) => (/.*) \(0x", output("ldd", library)))
    for name in dynamic_entries(library, "NEEDED"):
        if name in found or EVERYWHERE.match(name):
            continue
        own = prefix / "lib" / name
        if not own.exists() and name not in loaded:
            sys.exit(f"{library} needs {name}, which is missing. Run scripts/build again.")
        found[name] = own if own.exists() else Path(loaded[name])
        add_needs(found[name], prefix, found)


def relocate(content: bytes, prefix: Path) -> bytes:
    """Rewrites each C string that names the prefix, and pads it to its old length."""
    old = bytes(prefix)

    def rewrite(match: re.Match[bytes]) -> bytes:
        text = match[0]
        for suffix, new in NEW_PATHS.items():
            text = text.replace(old + suffix, new)
        assert len(text) <= len(match[0]), "the prefix's own name is longer than any new path"
        return text.ljust(len(match[0]), b"\0")

    return re.sub(re.escape(old) + rb"[^\0]*", rewrite, content)


def conda_packages(prefix: Path) -> dict[Path, Package]:
    """The package of each file in the prefix."""
    owners: dict[Path, Package] = {}
    for path in (prefix / "conda-meta").glob("*.json"):
        record = json.loads(path.read_text(encoding="utf-8"))
        files = [prefix / name for name in record["files"]]
        unpacked = Path(record["extracted_package_dir"], "info/licenses")
        licences = [file for file in sorted(unpacked.rglob("*")) if file.is_file()]
        licences += [file for file in files if re.search("/LICENSE|/licenses/", str(file))]
        if record.get("license", "").startswith("GPL-3.0"):
            # GCC's libraries carry only their exception to it.
            licences += COMMON_LICENCES.glob("GPL-3")
        origin = f"conda-forge, build {record['build']}"
        package = Package(record["name"], record["version"], origin, tuple(licences))
        owners |= dict.fromkeys(files, package)
    return owners


def debian_package(library: Path) -> Package:
    name = output("dpkg-query", "--search", f"*/{library.resolve().name}").split(":")[0]
    version = output("dpkg-query", "--show", "--showformat=${Version}\n", name).split()[0]
    notice = Path("/usr/share/doc", name, "copyright")
    cited = re.findall(r"common-licenses/([\w.-]*\w)", notice.read_text(encoding="utf-8"))
    texts = [COMMON_LICENCES / licence for licence in sorted(set(cited))]
    return Package(name, version, "Debian", (notice, *filter(Path.exists, texts)))


def write_licences(packages: dict[str, Package], folder: Path) -> None:
    for package in set(packages.values()):
        if not package.licences:
            sys.exit(
                f"The licence of {package.name} has gone from conda's package cache. Delete the "
                "folder native-* in leat's cache, and run scripts/build again."
            )
        target = folder / package.name
        target.mkdir(parents=True, exist_ok=True)
        for licence in package.licences:
            shutil.copyfile(licence, target / licence.name)
    rows = [f"{name}\t{p.name}\t{p.version}\t{p.origin}\n" for name, p in sorted(packages.items())]
    (folder / "libraries.tsv").write_text("library\tpackage\tversion\torigin\n" + "".join(rows))


def write_library(source: Path, target: Path, prefix: Path) -> None:
    target.parent.mkdir(parents=True, exist_ok=True)
    # A running program may have the old file mapped, so it is replaced and never overwritten.
    draft = target.with_name(target.name + ".new")
    draft.write_bytes(relocate(source.read_bytes(), prefix))
    draft.chmod(0o644)
    draft.replace(target)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("libleat", type=Path)
    parser.add_argument("--prefix", type=Path, required=True, help="the conda prefix")
    parser.add_argument("--allocator", default="", help="mimalloc, if programs link it")
    parser.add_argument("--libraries", type=Path, required=True, help="the folder to fill")
    parser.add_argument("--licences", type=Path, required=True, help="the folder to fill")
    arguments = parser.parse_args()
    prefix, allocator = arguments.prefix, Path(arguments.allocator)

    found = {KERBEROS_PLUGIN: prefix / "lib" / KERBEROS_PLUGIN}
    sonames = dynamic_entries(allocator, "SONAME") if arguments.allocator else []
    found |= dict.fromkeys(sonames, allocator)
    for library in [arguments.libleat, *found.values()]:
        add_needs(library, prefix, found)

    owners = conda_packages(prefix)
    if not shutil.which("dpkg-query"):
        # Nothing tells the licences of the system's libraries, so they stay the system's.
        found = {name: library for name, library in found.items() if library in owners}
    packages = {name: owners.get(file) or debian_package(file) for name, file in found.items()}
    write_licences(packages, arguments.licences)
    for name, library in found.items():
        write_library(library, arguments.libraries / name, prefix)
    for soname in found.keys() & sonames:
        link = arguments.libraries / allocator.name  # For -lmimalloc.
        link.unlink(missing_ok=True)
        link.symlink_to(soname)


if __name__ == "__main__":
    main()
