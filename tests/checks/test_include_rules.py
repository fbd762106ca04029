"""The check of the include rule must object to each kind of violation, and to nothing else."""

import pytest
from include_rules import violations


def check(root, source, line):
    path = root / source
    path.parent.mkdir(parents=True)
    path.write_text(f"#include <stdio.h>\n{line}\n")
    return list(violations(root))


@pytest.mark.parametrize(
    ("source", "line", "reason"),
    [
        ("base/a.c", '#include "state/state.h"', "base/ lies below state/"),
        ("state/a.h", '  #  include "../runtime/lane.h"', "state/ lies below runtime/"),
        ("runtime/a.c", "#include <cli/command.h>", "runtime/ lies below cli/"),
        ("cli/a.c", '#include "tests/sim/broker.h"', "cli/ lies below tests/"),
        ("cli/a.c", "#include <librdkafka/rdkafka.h>", "only runtime/"),
        ("runtime/a.c", "#include <rocksdb/c.h>", "only state/"),
        ("base/a.c", "#include <microhttpd.h>", "only queryserver/"),
        ("include/leat/a.h", "#include <rocksdb/c.h>", "only state/"),
        ("include/leat/a.h", '#include "base/error.h"', "only the public headers"),
        ("examples/shop/a.c", '#include "../../base/error.h"', "only the public headers"),
        ("bench/leat.c", '#include "topology/task.h"', "only the public headers"),
    ],
)
def test_violation_is_reported_with_its_place(tmp_path, source, line, reason):
    [violation] = check(tmp_path, source, line)
    assert violation.startswith(f"{source}:2: ")
    assert reason in violation


@pytest.mark.parametrize(
    ("source", "line"),
    [
        ("runtime/a.c", '#include "base/error.h"'),
        ("runtime/a.c", '#include "runtime/lane.h"'),
        ("runtime/a.c", "#include <librdkafka/rdkafka.h>"),
        ("bench/ceiling.c", "#include <librdkafka/rdkafka.h>"),
        ("examples/shop/a.c", '#include "sale.h"'),
        ("base/a.c", "#include <leat/error.h>"),
    ],
)
def test_allowed_include_passes(tmp_path, source, line):
    assert check(tmp_path, source, line) == []
