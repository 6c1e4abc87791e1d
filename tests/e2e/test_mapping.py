"""The mapping file: its mistakes, its limits, the ways in which it is saved, and its schema and manual."""

import copy
import json
import re
from pathlib import Path

import jsonschema
import pytest
import yaml
from world import ROOT

SCHEMA = json.loads((ROOT / "schema" / "navette.schema.json").read_text())
VALIDATOR = jsonschema.Draft7Validator(SCHEMA)
EVERY_KEY = yaml.safe_load(Path(__file__).with_name("every_key.yaml").read_text())

BASE = """\
systems:
  crm: {url: "sqlite:crm.db"}
entities:
  customer:
    fields: {name: text, age: integer, boss: {ref: customer}, seen: timestamp}
    systems: {crm: {}}
"""


@pytest.fixture
def load(plain):
    """Gives the complaint about a mapping; empty if there is none. `rejects` reaches no system."""
    plain.config = None
    plain.env["CRM_PASSWORD"] = "unused"

    def complaint(text):
        text = json.dumps(text) if isinstance(text, dict) else text
        (plain.folder / "navette.yaml").write_bytes(text.encode() if isinstance(text, str) else text)
        result = plain.run("rejects", exit=(0, 2))
        return result.stderr if result.returncode else ""

    return complaint


def fixed_maps(schema, value, path=()):
    """Each map in `value` for which the schema lists the keys: its path, and that part of the schema."""
    if "$ref" in schema:
        schema = SCHEMA["definitions"][schema["$ref"].split("/")[-1]]
    for choice in schema.get("anyOf", []) + schema.get("allOf", []):
        yield from fixed_maps(choice, value, path)
    if isinstance(value, dict) and "properties" in schema:
        yield path, schema
    children = value.items() if isinstance(value, dict) else enumerate(value) if isinstance(value, list) else ()
    for key, child in children:
        below = schema.get("properties", {}).get(key, schema.get("additionalProperties"))
        if below := schema.get("items") if isinstance(value, list) else below:
            yield from fixed_maps(below, child, (*path, key))


def parts_of(schema):
    if isinstance(schema, dict) and "properties" in schema:
        yield schema
    for child in schema.values() if isinstance(schema, dict) else schema if isinstance(schema, list) else ():
        yield from parts_of(child)


def at(value, path):
    return at(value[path[0]], path[1:]) if path else value


def test_the_parser_takes_every_key_of_the_schema(load):
    jsonschema.Draft7Validator.check_schema(SCHEMA)
    VALIDATOR.validate(EVERY_KEY)
    assert load(EVERY_KEY) == ""
    used = {(id(part), key) for path, part in fixed_maps(SCHEMA, EVERY_KEY) for key in at(EVERY_KEY, path)}
    assert [key for part in parts_of(SCHEMA) for key in part["properties"] if (id(part), key) not in used] == []


def test_the_schema_has_every_word_of_the_parser():
    source = "".join(file.read_text() for file in (ROOT / "hub" / "mapping").glob("*.c"))
    lists = re.findall(r"(?:\(Words\)|Words \w+ = |\[[A-Z_]+\] = )\{[^}]*\}|#define [A-Z_]+ (?:.*\\\n)*.*", source)
    words = set(re.findall(r'"([a-z][a-z_0-9]*[a-z0-9])"', "".join(lists)))
    not_keys = {"true", "false", "yes", "no", "off", "hub_id", "modified_at", "deleted_at"}
    assert len(words) > 100
    assert {word for word in words - not_keys if f'"{word}"' not in json.dumps(SCHEMA)} == set()


def test_the_schema_and_the_parser_refuse_the_same_keys(load):
    for path, part in {id(part): (path, part) for path, part in fixed_maps(SCHEMA, EVERY_KEY)}.values():
        for key in "stray", *part.get("required", []):
            mapping = copy.deepcopy(EVERY_KEY)
            if key == "stray":
                at(mapping, path)[key] = 1
            else:
                del at(mapping, path)[key]
            assert f'"{key}"' in load(mapping) and not VALIDATOR.is_valid(mapping), (path, key)


class Literal(yaml.SafeLoader):
    """YAML 1.2, as editors read it: `on` and `NO` are text, and so are dates."""

    yaml_implicit_resolvers = {
        first: [(tag, pattern) for tag, pattern in resolvers if not tag.endswith(("timestamp", "bool"))]
        for first, resolvers in yaml.SafeLoader.yaml_implicit_resolvers.items()
    }


def test_the_schema_takes_the_examples():
    files = list((ROOT / "mappings").rglob("*.yaml"))
    assert files
    for file in files:
        VALIDATOR.validate(yaml.load(file.read_text(), Literal))


def test_the_manual_has_every_key_and_its_examples_load(load):
    pages = {name: (ROOT / "docs" / f"{name}.md").read_text() for name in ("mapping", "derived", "rest")}
    code = " ".join(re.findall(r"```yaml.*?```|`[^`\n]+`", "".join(pages.values()), re.S))
    assert {key for part in parts_of(SCHEMA) for key in part["properties"]} - set(re.findall(r"\w+", code)) == set()
    for name in "mapping", "derived":
        text = ""
        for example in re.findall(r"```yaml\n(.*?)```", pages[name], re.S):
            text = example if example.startswith("systems:") else text + example.removeprefix("entities:\n")
            assert load(text) == ""
            VALIDATOR.validate(yaml.load(text, Literal))


def segment(rule):
    return f"  s:\n    segment: {{of: customer, rule: {rule}}}\n"


def journey(steps):
    return f"  j:\n    journey:\n      of: customer\n      enter: {{field: age, equals: 1}}\n      steps: {steps}\n"


# What is added to BASE, with ^ at the place that is named; and words of the message.
MISTAKES = [
    ("    ^mach: [name]\n", 'Did you mean "match"?'),
    ("    match: [^nmae]\n", 'Did you mean "name"?'),
    ("    ^fields: {}\n", "The other is at navette.yaml:5:5"),
    ("^\tmatch: [name]\n", "tab"),
    ("    match:^\u00a0name\n    was: old\n", "no-break space"),
    ("  o:\n    fields:\n      ^n:\u00a0text\n", "no-break space follows"),
    ("    match: ^“name”\n", "curly quotes"),
    ("    match: ^*name\n", 'unknown anchor "name"'),
    ("    max_deletes: ^110%\n", "percentage"),
    ("    max_deletes: ^0.1\n", "such as 10%"),
    ("    match: ^name, age\n", "[name, age]"),
    ("  o: {fields: {buyer: ^customer}}\n", "{ref: customer}"),
    ("audit: ^daily\n", "or a duration"),
    ("alerts: {email: {password: hun,^ter}}\n", "not a key with a value"),
    ("    retain: ^90d\n", "append_only"),
    ("  ^Customer: {fields: {}}\n", "used twice"),
    ("  o: {fields: {n: ^interger}}\n", 'Did you mean "integer"?'),
    ("  o: {fields: {c: {ref: ^custmer}}}\n", 'Did you mean "customer"?'),
    ("  o: {fields: {^hub_id: text}}\n", "of its own"),
    ("  o: {fields: {a: text, b: text}, systems: {crm: {columns: {a: x, b: ^x}}}}\n", "used twice"),
    ("  o: {fields: {a: text}, systems: {^crn: {}}}\n", 'Did you mean "crm"?'),
    ("  o: {fields: {a: text}, systems: {crm: {computed: {x: ^'{a'}}}}\n", "brace"),
    ("  o: {fields: {a: text}, append_only: yes, retain: 1d, systems: {^crm: {direction: import}}}\n", '"changed"'),
    ("codes: {c: {a: {crm: x}, b: {crm: ^x}}}\n", 'both "a" and "b"'),
    ("alerts: {drift: ^15}\n", "duration"),
    ("hub: ^${NOT_SET}\n", "NOT_SET is not set"),
    ("include: ^none/*.yaml\n", "no file matches"),
    ("---\n^hub: sqlite:b.db\n", "second YAML document"),
    (segment("{field: age, equals: ^old}"), "not an integer"),
    (segment("{field: age, contains: ^1}"), "of type integer"),
    (segment("{field: age, equals: ^null}"), "is_null"),
    (segment("{field: age, between: ^[5, 1]}"), "lowest value first"),
    (segment("{field: ^name.age, equals: 1}"), "not a reference"),
    (segment("{sum: ^customer.name, equals: 1}"), "of type text"),
    (segment("{field: name, matches: ^'('}"), "not a regular expression"),
    (segment(r"{field: name, matches: ^'\p{L}'}"), "the same on every hub"),
    (segment("{in_segment: ^customer}"), "not a segment"),
    ("  ^" + segment("{in_segment: s}").lstrip(), "derived from itself"),
    ("  v: {sessions: {of: customer, by: name, at: ^age, gap: 5m}}\n", "not timestamp"),
    ("  v: {sessions: {of: customer, by: name, at: seen, gap: 5m}, systems: {crm: {direction: ^both}}}\n", "exported"),
    (journey("{a: {send: x, next: ^bb}, b: {send: y}}"), 'Did you mean "b"?'),
    (journey("{a: {send: x, next: end}, ^b: {send: y}}"), "unreachable"),
    (journey("{^a: {send: x}, b: {wait_for: {field: age, equals: 1}, next: a}}"), "no wait"),
    (journey("{a: {split: ^{b: 50, end: 40}}, b: {send: y}}"), "add up to 90"),
]


@pytest.mark.parametrize(("marked", "words"), MISTAKES, ids=[words for _, words in MISTAKES])
def test_a_mistake_is_placed_and_explained(load, marked, words):
    before = (BASE + marked).split("^")[0].split("\n")
    complaint = load(BASE + marked.replace("^", ""))
    assert complaint.startswith(f"navette.yaml:{len(before)}:{len(before[-1]) + 1}: error: ") and words in complaint


def many(count, line):
    return "".join(line.replace("N", str(number)) for number in range(count))


# The limit, and a mapping that has so many of what it counts.
LIMITS = {
    "bytes": (16 << 20, lambda n: BASE + "#" * (n - len(BASE))),
    "nesting": (64, lambda n: BASE + "x-a: " + "[" * (n - 1) + "]" * (n - 1)),
    "systems": (100, lambda n: "entities: {}\nsystems:\n" + many(n, "  sN: {url: 'sqlite:a'}\n")),
    "fields": (1000, lambda n: BASE + "  o:\n    fields:\n" + many(n, "      fN: text\n")),
    "name": (63, lambda n: BASE + f"  {'n' * n}: {{fields: {{}}}}\n"),
    "levels": (16, lambda n: BASE + segment("{not: " * (n - 1) + "{field: age, equals: 1}" + "}" * (n - 1))),
    "parts": (500, lambda n: BASE + segment("{any: [" + many(n - 1, "{field: age, equals: N},") + "]}")),
    "values": (10000, lambda n: BASE + segment("{field: age, in: [" + many(n, "N,") + "]}")),
    "path": (8, lambda n: BASE + segment("{field: " + "boss." * (n - 1) + "age, equals: 1}")),
    "steps": (1000, lambda n: BASE + journey("{" + many(n, "sN: {send: x},") + "}")),
}


@pytest.mark.parametrize(("most", "make"), LIMITS.values(), ids=LIMITS)
def test_a_limit_is_where_the_manual_says(plain, load, most, make):
    plain.cap(megabytes=200)
    assert load(make(most)) == ""
    assert f" {most} " in load(make(most + 1))
    assert f" {most:,}" in "".join((ROOT / "docs" / name).read_text() for name in ("mapping.md", "derived.md"))


RUNAWAYS = {
    "brackets": "x-a: " + "[" * 1000000,
    "aliases": "x-0: &a0 [x, x]\n" + "".join(f"x-{n}: &a{n} [*a{n - 1}, *a{n - 1}]\n" for n in range(1, 50)),
    "merges": "x-0: &a0 {k: v}\n" + "".join(f"x-{n}: &a{n} {{<<: [*a{n - 1}, *a{n - 1}]}}\n" for n in range(1, 30)),
    "long text": f"x-0: &a {'x' * 100000}\nx-1: [{'*a,' * 1000}]\n",
    "entities": many(5000, "  eN: {fields: {}}\n"),
}


@pytest.mark.parametrize("text", RUNAWAYS.values(), ids=RUNAWAYS)
def test_a_runaway_file_is_refused(plain, load, text):
    plain.cap(megabytes=200)
    assert "past the limit" in load(BASE + text)


def test_files_may_include_each_other(plain, load):
    (plain.folder / "more [1]").mkdir()
    (plain.folder / "more [1]" / "a.yaml").write_text("include: [../navette.yaml, b.yaml]\n")
    (plain.folder / "more [1]" / "b.yaml").write_text("entities:\n  customer: {fields: {}}\n")
    assert load(BASE + "include: more*/a.yaml\n").startswith('more [1]/b.yaml:2:3: error: the name "customer" is used')


SAVED = {
    "bom": lambda text: text.encode("utf-8-sig"),
    "crlf": lambda text: text.replace("\n", "\r\n").encode(),
    "utf-16": lambda text: text.replace("\n", "\r\n").encode("utf-16"),
    "marked": lambda text: f"---\n{text}...\n".encode(),
    "json": lambda text: json.dumps(yaml.safe_load(text), indent="\t").encode(),
}


@pytest.mark.parametrize("save", SAVED.values(), ids=SAVED)
def test_a_file_means_the_same_however_it_is_saved(plain, load, save):
    assert load(save(BASE + segment("{field: name, in: [Tromsø, '007', 'NO']}"))) == ""
    assert plain.json("segment", "s")["parameters"] == ["Tromsø", "007", "NO"]


def test_another_encoding_is_refused_at_its_line(load):
    assert load((BASE + "# Tromsø\n").encode("cp1252")).startswith("navette.yaml:7:8: error: this is not UTF-8")
