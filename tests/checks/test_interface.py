"""What tests/golden/interface.txt records is still there, and the check notices when it is not."""

import json
import re
import shutil

import interface
import pytest
from toolchain import INCLUDE, ROOT

RECORDED = interface.recorded_facts()


@pytest.fixture(scope="module")
def today(release_build, tmp_path_factory):
    return interface.todays_facts(release_build / "bin", tmp_path_factory.mktemp("interface"))


def test_no_promise_is_broken(today):
    assert not (problem := interface.breach(RECORDED, today)), problem


def test_what_is_new_is_recorded(today):
    assert not (problem := interface.omission(RECORDED, today)), problem


def test_the_version_is_the_same_everywhere():
    header = (INCLUDE / "leat/api.h").read_text()
    version = re.search(r"project\(leat VERSION (\S+)", (ROOT / "CMakeLists.txt").read_text())[1]
    major, minor, patch = map(int, version.split("."))
    assert f'LEAT_VERSION "{version}"' in header
    assert f"LEAT_VERSION_NUMBER {major * 10000 + minor * 100 + patch} " in header


def changed(text, old, new):
    assert old in text
    return text.replace(old, new, 1)


def with_headers_edited(folder, today, edits):
    shutil.copytree(INCLUDE, folder / "include")
    for header, old, new, *_ in edits:
        path = folder / "include/leat" / header
        path.write_text(changed(path.read_text(), old, new))
    return today - set(interface.c_facts(INCLUDE)) | set(interface.c_facts(folder / "include"))


def test_breaks_of_the_c_api_are_found(today, tmp_path):
    edits = [
        ("erasure.h", "LEAT_API void leat_scrub(leat_context *context);", "", "symbol leat_scrub:"),
        ("arena.h", "LEAT_API void leat_arena_reset", "void leat_arena_reset", "leat_arena_reset:"),
        ("serde.h", "arena, int32_t value", "arena, int64_t value", "symbol leat_int32_encode:"),
        ("stream.h", "bool leat_predicate", "int leat_predicate", "type leat_predicate:"),
        ("window.h", "int64_t gap_ms;", "int64_t new_ms, gap_ms;", "leat_window 5: int64_t gap_ms"),
        ("query.h", "size_t count;", "int count;", "field leat_page 2:"),
        ("record.h", "} leat_record;", "size_t more; } leat_record;", "leat_record: 5 fields"),
        ("error.h", "LEAT_ERR_IO = 8", "LEAT_ERR_IO = 80", "LEAT_ERR_IO = 8"),
        ("store.h", "KEY_BYTES 65535", "KEY_BYTES 255", "macro LEAT_MAX_KEY_BYTES 65535"),
    ]
    problem = interface.breach(RECORDED, with_headers_edited(tmp_path, today, edits))
    assert [fact for *_, fact in edits if fact not in problem] == []


def test_growth_breaks_nothing_but_must_be_recorded(today, tmp_path):
    edits = [
        ("window.h", "} leat_window;", "int64_t more_ms; } leat_window;"),
        ("query.h", "} leat_row;", "int64_t more_ms; } leat_row;"),
        ("error.h", "LEAT_OK = 0,", "LEAT_OK = 0, LEAT_ERR_MORE = 99,"),
        ("erasure.h", "LEAT_END", "LEAT_API void leat_more(void);\nLEAT_END"),
    ]
    grown = with_headers_edited(tmp_path, today, edits)
    assert interface.breach(today, grown) is None
    advice = interface.omission(today, grown)
    assert advice.lower().count("more") == len(edits) and "scripts/golden interface" in advice


def route_facts(text):
    return interface.route_facts(json.loads(text))


@pytest.mark.parametrize(
    ("path", "facts_of", "old", "new", "fact"),
    [
        ("base/setting_table.c", interface.setting_facts, '{"rack"', '{"zone"', "setting rack"),
        ("base/setting_table.c", interface.setting_facts, ", stop", "", "on.bad.record=stop"),
        ("docs/metrics.md", interface.metric_facts, "`leat_lag`", "", "metric leat_lag"),
        ("queryserver/assets/openapi.json", route_facts, '"/healthz"', '"/up"', "GET /healthz"),
        ("queryserver/assets/openapi.json", route_facts, '"name": "limit"', '"name": "n"', "limit"),
        ("runtime/control.proto", interface.message_facts, "rack = 5", "rack = 9", "Member 5:"),
    ],
)
def test_other_breaks_are_found(path, facts_of, old, new, fact):
    text = (ROOT / path).read_text()
    kept = RECORDED - set(facts_of(text)) | set(facts_of(changed(text, old, new)))
    assert fact in interface.breach(RECORDED, kept)


def test_a_flag_that_only_the_help_has_is_a_break(release_build, today):
    parsers = interface.parsers().replace('"--undo"', '"--cancel"')
    facts = set(interface.command_facts("leat", release_build / "bin/leat", parsers))
    before = {fact for fact in today if fact.startswith(("command leat ", "flag "))}
    assert before - facts == {"command leat drain --undo", "flag --undo"}
