import os
from pathlib import Path

import pytest


@pytest.fixture(scope="session")
def release_build():
    """The folder of the release build."""
    default = Path(__file__).resolve().parents[2] / "build/release/bin"
    folder = Path(os.environ.get("LEAT_RELEASE_BIN", default)).resolve().parent
    assert (folder / "lib/libleat.so").exists(), f"{folder} has no library; run scripts/build"
    return folder
