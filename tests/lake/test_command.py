"""`leat lake read` and `leat lake show`, on small tables that pyarrow writes."""

import csv
import io
import json
import subprocess

import pyarrow
import pyarrow.parquet
import pytest
from readers import META_COLUMNS

FIRST, SECOND = "20240517093000", "20240517094500"
PROPERTIES = """\
# A comment
hoodie.table.name=notes
hoodie.table.type=COPY_ON_WRITE
hoodie.table.version=6
hoodie.table.recordkey.fields=id
hoodie.table.timeline.timezone=UTC
"""
TEXTS = ["plain", None, "", "a,b", 'say "hi"', "two\nlines", "cr\rhere", " padded ", "é😀"]
COLUMNS = pyarrow.schema(
    [
        *((name, pyarrow.string()) for name in META_COLUMNS),
        pyarrow.field("id", pyarrow.int64(), nullable=False),
        ("text", pyarrow.string()),
        ("tags", pyarrow.list_(pyarrow.string())),
    ]
)


def commit(table, instant, group, rows):
    """It names no schema, so the reader takes that from the file."""
    name = f"{group}_0-0-0_{instant}.parquet"
    rows = [row | {"_hoodie_commit_time": instant} for row in rows]
    pyarrow.parquet.write_table(pyarrow.Table.from_pylist(rows, COLUMNS), table / name)
    body = {"partitionToWriteStats": {"": [{"fileId": group, "path": name}]}}
    (table / ".hoodie" / f"{instant}.commit").write_text(json.dumps(body))


@pytest.fixture
def table(tmp_path):
    table = tmp_path / "my 100% notes"
    (table / ".hoodie").mkdir(parents=True)
    (table / ".hoodie/hoodie.properties").write_text(PROPERTIES)
    commit(table, FIRST, "a-0", [{"id": i, "text": text} for i, text in enumerate(TEXTS)])
    commit(table, SECOND, "b-0", [{"id": 99, "text": "late", "tags": ["x", None]}])
    return table


def output(leat, *words, env=None):
    done = leat.run(*words, env=env)
    assert (done.returncode, done.stderr) == (0, "")
    return done.stdout


def ids(leat, *words, env=None):
    return [json.loads(line)["id"] for line in output(leat, "read", *words, env=env).splitlines()]


def test_rows_are_json_lines(leat, table):
    assert output(leat, "read", table, "--since", FIRST) == (
        '{"id":99,"text":"late","tags":["x",null]}\n'
    )
    row = json.loads(output(leat, "read", table, "--since", FIRST, "--meta"))
    assert list(row) == [*META_COLUMNS, "id", "text", "tags"]


def test_csv_is_quoted_and_tells_null_from_empty(leat, table):
    text = output(leat, "read", table, "--format", "csv")
    assert text.startswith('id,text,tags\n0,plain,\n1,,\n2,"",\n')
    rows = list(csv.DictReader(io.StringIO(text, newline="")))
    assert [row["text"] for row in rows] == [text or "" for text in TEXTS] + ["late"]
    assert json.loads(rows[-1]["tags"]) == ["x", None]


def test_csv_with_no_rows_has_its_header(leat, table):
    assert output(leat, "read", table, "--since", SECOND, "--format=csv") == "id,text,tags\n"


def test_a_table_is_a_folder_or_a_url(leat, table, monkeypatch):
    monkeypatch.chdir(table.parent)
    for place in (table.name + "/", table.as_uri()):
        assert len(ids(leat, place)) == len(TEXTS) + 1


@pytest.mark.parametrize(
    ("time", "sees_second"),
    [
        ("20240517094459999", False),
        (SECOND, True),
        ("2024-05-17T09:44:59.999Z", False),
        ("2024-05-17T11:45+02:00", True),
        ("1715939099999", False),
        ("2024-05-18", True),
    ],
)
def test_a_time_is_an_instant_or_a_date(leat, table, time, sees_second):
    assert (99 in ids(leat, table, "--as-of", time, env={"TZ": "XXX+5"})) == sees_second


def test_a_table_in_local_time_is_read_in_the_local_zone(leat, table):
    (table / ".hoodie/hoodie.properties").write_text(PROPERTIES.replace("UTC", "LOCAL"))
    assert ids(leat, table, "--since", "2024-05-17T07:40Z", env={"TZ": "XXX-2"}) == [99]


def test_properties_are_read_as_java_reads_them(leat, table):
    text = PROPERTIES.replace("=notes", " : caf\\u00e9\\:\\\n   au\\=lait ").replace("\n", "\r\n")
    (table / ".hoodie/hoodie.properties.backup").write_bytes(b"\xef\xbb\xbf" + text.encode())
    (table / ".hoodie/hoodie.properties").write_text("")
    assert leat.show(table)["name"] == "café:au=lait"


def test_show(leat, table):
    (table / ".hoodie/20240517100000.inflight").touch()
    lines = [line.split() for line in output(leat, "show", table).splitlines()]
    for line in (
        ["type", "COPY_ON_WRITE"],
        ["commit", SECOND],
        ["id", "long"],
        ["tags", "list<string?>?"],
        [FIRST, "commit", "completed"],
        ["20240517100000", "commit", "inflight"],
    ):
        assert line in lines

    shown = json.loads(output(leat, "show", table, "--as-of", FIRST, "--json"))
    name = f"a-0_0-0-0_{FIRST}.parquet"
    size = (table / name).stat().st_size
    assert (shown["commit"], shown["key"], shown["ordering"]) == (FIRST, "id", None)
    assert [field["name"] for field in shown["schema"]["fields"]] == ["id", "text", "tags"]
    assert shown["files"] == [
        {"name": name, "kind": "base", "partition": "", "group": "a-0", "bytes": size}
    ]


@pytest.mark.parametrize(
    ("words", "status", "message"),
    [
        (["--format", "xml"], 2, "json or csv"),
        (["--as-of", "yesterday"], 2, "--as-of cannot be 'yesterday'"),
        (["--since", "20240517"], 2, "--since cannot be '20240517'"),
        (["--as-of", "20241317093000"], 2, "write an instant such as"),
        (["--since", FIRST, "--read-optimized"], 2, "does not go with"),
        (["--since", SECOND, "--until", FIRST], 2, "before it begins"),
        (["--as-of", "2020-01-01"], 1, f"ask for {FIRST} or later"),
    ],
)
def test_a_wrong_query_is_explained(leat, table, words, status, message):
    done = leat.run("read", table, *words)
    assert (done.returncode, done.stdout) == (status, "")
    assert message in done.stderr


def test_what_is_no_readable_table_is_explained(leat, table):
    assert "there is no Hudi table here" in leat.run("show", table.parent).stderr
    assert "give the table's folder" in leat.run("read", table / "absent").stderr
    (table / ".hoodie/hoodie.properties").write_text(PROPERTIES.replace("=6", "=5"))
    assert "hoodie.table.version is 5" in leat.run("read", table).stderr


def test_a_mistake_shows_the_usage_of_its_action(leat):
    assert leat.run("gc").stderr.splitlines() == [
        "leat: TABLE is missing",
        "Usage: leat lake gc TABLE [--grace 1d] [--yes] [--json]",
    ]
    said = leat.run("read").stderr
    assert said.count("leat lake read TABLE") == 2 and "Every row" not in said
    assert leat.run("import").stderr.endswith("[--timeout SECONDS]\n")
    assert leat.run("raed").stderr.endswith("Usage: leat lake ACTION [ARGUMENT]...\n")


def test_a_command_of_the_application_is_pointed_out(leat):
    done = subprocess.run([leat.program, "run"], capture_output=True, text=True, check=False)
    assert done.returncode == 2 and "as `PROGRAM run`" in done.stderr
