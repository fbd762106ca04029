"""Everything that a program or a script can rely on, as one fact to a line.

abidiff reports a field at the end of a struct as it does any other change, and knows no macros. So
the C API is read from Clang's syntax tree, by names, types and order, which hold on any machine."""

import json
import re
import shutil
import sys

from golden_sets import GOLDEN, build_program
from nodes import run_program
from toolchain import INCLUDE, ROOT, run

BASELINE = GOLDEN / "interface.txt"
# Only the library makes these, and programs hold them by pointer. So they may grow at the end, as
# may those that begin with `struct_size`. Any other struct is fixed.
LIBRARYS_STRUCTS = {
    *("leat_backfill_report", "leat_credentials", "leat_difference", "leat_dump_entry"),
    *("leat_dump_task", "leat_export_entry", "leat_import_entry", "leat_import_input"),
    *("leat_import_report", "leat_import_store", "leat_kafka_finding", "leat_kafka_token"),
    *("leat_lake_file", "leat_lake_gap", "leat_lake_instant", "leat_page", "leat_publication"),
    *("leat_registry_schema", "leat_rescale_report", "leat_round", "leat_row"),
}
UNPROMISED_MACROS = re.compile(r"LEAT_(\w+_H|VERSION|VERSION_NUMBER)$")
FLAG = re.compile(r"(?<![\w-])--[a-z]+(?:-[a-z]+)*\b(?!-)")


def children(node, kind):
    return [each for each in node.get("inner", []) if each["kind"] == kind]


def type_of(node):
    return re.sub(r" [\w:]*\((unnamed|anonymous)[^)]*\)", "", node["type"]["qualType"])


def struct_facts(name, node):
    fields = children(node, "FieldDecl")
    grows = fields[0].get("name") == "struct_size" or name in LIBRARYS_STRUCTS
    yield f"struct {name}: " + ("may grow" if grows else f"{len(fields)} fields")
    for place, field in enumerate(fields, 1):
        yield f"field {name} {place}: {type_of(field)} {field.get('name', '')}".rstrip()
    for union in (each for each in children(node, "RecordDecl") if "name" not in each):
        yield from struct_facts(f"{name}.{union['tagUsed']}", union)


def constant(node):
    return node["value"] if "value" in node else constant(node["inner"][0])


def c_facts(include):
    clang = ["clang-14", "-std=c11", f"-I{include}", include / "leat/leat.h"]
    for node in json.loads(run(*clang, "-fsyntax-only", "-Xclang", "-ast-dump=json"))["inner"]:
        name, kind = node.get("name", ""), node["kind"]
        if not name.startswith("leat_"):
            continue
        if kind == "FunctionDecl":
            word = "symbol" if children(node, "VisibilityAttr") else "inline"
            yield f"{word} {name}: {type_of(node)}"
        elif kind in ("TypedefDecl", "VarDecl"):
            yield f"{'type' if kind == 'TypedefDecl' else 'variable'} {name}: {type_of(node)}"
        elif kind == "RecordDecl" and node.get("completeDefinition"):
            yield from struct_facts(name, node)
        elif kind == "EnumDecl":
            for value in children(node, "EnumConstantDecl"):
                yield f"enum {name}: {value['name']} = {constant(value['inner'][0])}"
    for name, body in re.findall(r"^#define (LEAT_\w+)(.*)", run(*clang, "-E", "-dM"), re.M):
        if not UNPROMISED_MACROS.match(name):
            yield f"macro {name}{body}".rstrip()
    yield from (f"header {path.relative_to(include)}" for path in include.rglob("*.h"))


def library_facts(library):
    yield "soname " + re.search(r"SONAME +(\S+)", run("objdump", "-p", library))[1]


def setting_facts(table):
    rules = re.split(r'\n    \{(?=")', table)[1:]
    for rule in rules:
        key = re.match(r'"(.*?)"', rule)[1]
        yield f"setting {key}"
        choices = "".join(re.findall(r'"(.*?)"', rule.partition(".choices")[2]))
        yield from (f"setting {key}={choice}" for choice in choices.split(", ") if choice)


def parsers():
    return "".join(path.read_text() for path in ROOT.glob("cli/**/*.c"))


def command_facts(title, program, code):
    """From the help. An action is a line that begins with a word, and owns the flags there."""

    def help_of(*words):
        return run_program(program, "help", *words).stdout.decode()

    overview = help_of()
    yield from (f"command {title} {flag}" for flag in FLAG.findall(overview.partition("\n")[0]))
    for command in set(re.findall(r"^  ([a-z-]+)", overview, re.M)) - {"help"}:
        yield f"command {title} {command}"
        owner = command
        for line in help_of(command).splitlines():
            if action := re.match(r"  ([a-z]+)( [A-Z\[]| [a-z]+ [A-Z])", line):
                owner = f"{command} {action[1]}"
                yield f"command {title} {owner}"
            elif not line.startswith("    "):
                owner = command
            known = (flag for flag in FLAG.findall(line) if f'"{flag}"' in code)
            yield from (f"command {title} {owner} {flag}" for flag in known)
    # Also those that a help only describes, such as "the same with --dst-".
    yield from (f"flag {flag}" for flag in re.findall(r'"(--[a-z][a-z-]*[a-z])"', code))


def metric_facts(page):
    """A test of the server holds the page to what a node serves."""
    return (f"metric {name}" for name in re.findall(r"`(leat_\w+)`", page))


def schema_facts(place, schema):
    """The fields of a JSON schema, by their paths."""
    for name, field in schema.get("properties", {}).items():
        kinds = field.get("type", [])
        kind = "|".join(sorted([kinds] if isinstance(kinds, str) else kinds))
        yield f"{place}.{name} {kind or field.get('$ref', '').rpartition('/')[2]}".rstrip()
        yield from schema_facts(f"{place}.{name}", field)
    for key in ("items", "additionalProperties"):
        if isinstance(schema.get(key), dict):
            yield from schema_facts(f"{place}[]", schema[key])
    for part in (part for key in ("oneOf", "anyOf", "allOf") for part in schema.get(key, [])):
        yield from schema_facts(place, part)


def route_facts(document):
    """Tests of the server hold openapi.json to its routes and answers."""

    def resolved(item):
        *_, group, name = item.get("$ref", "/").split("/")
        return document["components"][group][name] if name else item

    def body_facts(place, body):
        for content in body.get("content", {}).values():
            yield from schema_facts(place, content.get("schema", {}))

    for path, methods in document["paths"].items():
        for method, operation in methods.items():
            route = f"route {method.upper()} {path}"
            yield route
            for parameter in map(resolved, operation.get("parameters", [])):
                yield f"{route} {parameter['in']} {parameter['name']}"
            yield from body_facts(f"{route} body ", operation.get("requestBody", {}))
            for status, answer in operation["responses"].items():
                yield f"{route} {status}"
                yield from (f"{route} {status} {name}" for name in answer.get("headers", {}))
                yield from body_facts(f"{route} {status} ", answer)
    for name, schema in document["components"]["schemas"].items():
        yield from schema_facts(f"json {name}", schema)


def message_facts(proto):
    """Protobuf's fields and constants, with their numbers."""
    text = re.sub(r"//.*", "", proto)
    scope = [re.search(r"package ([\w.]+);", text)[1]]
    for statement, end in re.findall(r"([^{};]*)([{};])", text):
        words = statement.split()
        if end == "{":
            scope.append("" if words[0] == "oneof" else words[1])
        elif end == "}":
            scope.pop()
        elif len(scope) > 1 and "=" in words:
            at = words.index("=")
            yield f"message {'.'.join(filter(None, scope))} {words[at + 1]}: {' '.join(words[:at])}"


def todays_facts(bin_dir, scratch):
    shutil.copytree(INCLUDE, scratch / "set/program")
    shutil.copy(GOLDEN / "elder.c", scratch / "set/program")
    return {
        *c_facts(INCLUDE),
        *library_facts(bin_dir.parent / "lib/libleat.so"),
        *setting_facts((ROOT / "base/setting_table.c").read_text()),
        *command_facts("leat", bin_dir / "leat", parsers()),
        *command_facts("PROGRAM", build_program(scratch / "set", "elder", bin_dir), parsers()),
        *metric_facts((ROOT / "docs/metrics.md").read_text()),
        *route_facts(json.loads((ROOT / "queryserver/assets/openapi.json").read_text())),
        *(fact for path in ROOT.glob("*/*.proto") for fact in message_facts(path.read_text())),
    }


def recorded_facts():
    return set(BASELINE.read_text().splitlines())


def listed(facts):
    return "".join(f"\n  {fact}" for fact in sorted(facts))


def breach(recorded, today):
    """What is wrong, if a promise is broken."""
    if broken := recorded - today:
        return (
            f"These were promised, and are gone or have changed:{listed(broken)}\n"
            "Put them back, and add what is new beside them. See docs/compatibility.md."
        )
    return None


def omission(recorded, today):
    if new := today - recorded:
        return f"These are new:{listed(new)}\nTo promise them, run `scripts/golden interface`."
    return None


def in_natural_order(fact):
    return [part.zfill(20) if part.isdigit() else part for part in re.split(r"(\d+)", fact)]


def record(bin_dir, scratch):
    today = todays_facts(bin_dir, scratch)
    if problem := breach(recorded_facts(), today):
        sys.exit(problem)
    BASELINE.write_text("".join(f"{fact}\n" for fact in sorted(today, key=in_natural_order)))
