"""An application whose table is imported while its node waits."""

import json

import pyarrow
import pyarrow.parquet
import pytest
from test_lake_upgrade import Ledger, build

pytestmark = pytest.mark.full


def test_a_node_waits_for_the_import_and_carries_on(topics, nodes, bin_dir, tmp_path):
    app = Ledger(topics, nodes, bin_dir, tmp_path / "lake")
    app.settings["lake.imported"] = "accounts"
    (tmp_path / "lake").mkdir(exist_ok=True)
    rows = [json.loads(row) for group in ("idle", "busy") for _, row in app.records(group, 1)]
    pyarrow.parquet.write_table(pyarrow.Table.from_pylist(rows), tmp_path / "old.parquet")

    app.put("busy", 2)
    node = app.start()
    assert "nothing has been imported" in node.wait_for_parked("ledger-0")
    table = tmp_path / "lake" / "accounts"
    done = app.readers[1].run("import", tmp_path / "old.parquet", table, "--key", "id", "--yes")
    assert done.returncode == 0, done.stderr
    app.check()
    assert app.diff_with({})[0] == 0 and app.diff_with(build(balance="string"))[0] == 4

    node.stop()
    node.wipe()
    node.start()
    app.put("busy", 3)
    app.check()
