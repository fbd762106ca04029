"""Installs conda-forge packages into a prefix, on a machine that has no micromamba."""

import argparse
import asyncio
from pathlib import Path

from rattler import VirtualPackage, install, solve


async def create_prefix(prefix: Path, packages: list[str]) -> None:
    records = await solve(["conda-forge"], packages, virtual_packages=VirtualPackage.detect())
    await install(records, target_prefix=prefix, show_progress=False)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("prefix", type=Path)
    parser.add_argument("packages", nargs="+", metavar="package")
    arguments = parser.parse_args()
    asyncio.run(create_prefix(arguments.prefix, arguments.packages))


if __name__ == "__main__":
    main()
