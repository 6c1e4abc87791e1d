import random
import re
from collections import defaultdict
from contextlib import closing

import pytest
from hub import DAY, SEEDS, stamp
from servers import wait_for

SOURCES = {"customer": ["member", "email"], "visit": ["email", "cookie", "member"]}


def define(hub, keys):
    for name, fields in SOURCES.items():
        hub.entity(name, dict.fromkeys([*fields, "name"], "text"))
    hub.entities["person"] = {
        "unify": {
            "keys": keys,
            "from": {name: {field: field for field in fields if field in keys} for name, fields in SOURCES.items()},
            "fields": {"name": ["customer.name", "visit.name"]},
        }
    }


def people(hub):
    """Each person's rows."""
    groups = defaultdict(set)
    for name in SOURCES:
        for id, row in hub.rows(name).items():
            if row["person"]:
                groups[int(row["person"])].add((name, id))
    return groups


def recomputed(hub, keys):
    """The groups, and the over-shared values."""
    rows = {(name, id): row for name in SOURCES for id, row in sorted(hub.source[name].items())}
    holders = {key: defaultdict(list) for key in keys}
    for member, row in rows.items():
        for key, options in keys.items():
            value = row.get(key)
            if value and value not in options.get("ignore", []) and re.search(options.get("pattern", ""), value):
                holders[key][value].append(member)

    def agree(members):
        distinct = [key for key, options in keys.items() if options.get("distinct")]
        return all(sum(not members.isdisjoint(some) for some in holders[key].values()) < 2 for key in distinct)

    group, crowds = {}, set()
    for key, options in keys.items():
        for value, members in holders[key].items():
            if len(members) > options.get("max_rows", 1000):
                crowds.add((key, value, len(members)))
                continue
            for at, member in enumerate(members):
                own = group.setdefault(member, frozenset([member]))
                joined = next((group[other] | own for other in members[:at] if agree(group[other] | own)), own)
                group.update(dict.fromkeys(joined, joined))
    return set(group.values()), crowds


def golden(hub, members):
    named = [(name, -id, hub.source[name][id]["name"]) for name, id in members if hub.source[name][id]["name"]]
    return min(named)[2] if named else None


KEYS = [
    {"member": {"distinct": True}, "email": {"ignore": ["1@"], "pattern": "@"}, "cookie": {"max_rows": 2}},
    {"email": {"max_rows": 3}, "cookie": {}},
    {"cookie": {}, "member": {"distinct": True, "max_rows": 2}, "email": {"distinct": True}},
]


@pytest.mark.parametrize("seed", SEEDS)
def test_any_changes_give_what_a_recomputation_gives(hub, seed):
    rng = random.Random(seed)

    def value():
        return rng.choice([None, "", str(rng.randint(1, 9)), *[f"{rng.randint(1, 14)}@"] * 3])

    before = {}
    for cycle in range(30):
        keys = KEYS[(cycle // 10 + seed) % len(KEYS)]
        define(hub, keys)
        for name, fields in SOURCES.items():
            count = 40 if cycle == 0 else rng.choice([0, 1, 4])
            hub.shuffle(rng, name, lambda: {field: value() for field in [*fields, "name"]}, count)
        hub.cycle()
        now, (groups, crowds) = people(hub), recomputed(hub, keys)
        assert set(map(frozenset, now.values())) == groups
        assert hub.rows("person") == {id: {"name": golden(hub, members)} for id, members in now.items()}
        assert {(one["key"], one["value"], one["rows"]) for one in hub.answer["overshared"]} == crowds
        assert all(now.get(id) == members for id, members in before.items() if members in now.values())
        before = now
    assert hub.cycle() == 0


@pytest.mark.parametrize("seed", SEEDS)
def test_values_that_fill_many_pages(hub, seed):
    """A few of them are about as shared as `max_rows` allows."""
    rng, keys = random.Random(seed), {"email": {"max_rows": 5}, "cookie": {}}
    define(hub, keys)

    def row():
        return {"email": str(rng.randint(1, rng.choice([10, 900, 900, 900]))), "cookie": str(rng.randint(1, 2000))}

    for count in (500, 1, 30, 300, 30):
        hub.shuffle(rng, "visit", row, count)
        hub.cycle()
        groups, crowds = recomputed(hub, keys)
        assert set(map(frozenset, people(hub).values())) == groups
        assert {(one["key"], one["value"], one["rows"]) for one in hub.answer["overshared"]} == crowds


@pytest.mark.parametrize("seed", SEEDS)
def test_new_rows_with_known_values(hub, seed):
    """They take a short cut, unless they join two people or make a value too common."""
    rng = random.Random(seed)
    keys = {"member": {"distinct": True}, "email": {"max_rows": 6}, "cookie": {"max_rows": 4}}
    define(hub, keys)

    def visit():
        near = rng.randint(1, 12)
        return {key: rng.choice([None, *[str(near)] * 6, str(rng.randint(1, 30))]) for key in ("email", "cookie")}

    for cycle in range(20):
        if cycle % 3 == 0:
            hub.shuffle(
                rng, "customer", lambda: {key: str(rng.randint(1, 12)) for key in ("member", "email", "name")}, 3
            )
        hub.shuffle(rng, "visit", visit, rng.choice([0, 2]))
        for _ in range(rng.randint(1, 6)):
            hub.put("visit", **visit())
        hub.cycle()
        now = people(hub)
        assert set(map(frozenset, now.values())) == recomputed(hub, keys)[0]
        assert hub.rows("person") == {id: {"name": golden(hub, members)} for id, members in now.items()}


@pytest.mark.parametrize(
    "kind, one, same, other",
    [("boolean", "true", "true", "false"), ("decimal", "1.10", "1.1", "1.100000000000000000001"), ("integer", 0, 0, 1)],
)
def test_keys_that_are_not_text(hub, kind, one, same, other):
    hub.entity("visit", {"tag": kind})
    hub.entities["person"] = {"unify": {"keys": {"tag": {}}, "from": {"visit": {"tag": "tag"}}}}
    for value in (one, other, None, None):
        hub.put("visit", tag=value)
    hub.cycle()
    hub.put("visit", 3, tag=same)
    hub.cycle()
    assert [row["person"] for row in hub.rows("visit").values()] == ["1", "2", "1", None]


def test_a_source_with_very_many_golden_fields(hub):
    fields = [f"f{n}" for n in range(130)]
    hub.entity("visit", dict.fromkeys(fields, "text"))
    chosen = {field: [f"visit.{field}"] for field in fields}
    hub.entities["person"] = {"unify": {"keys": {"k": {}}, "from": {"visit": {"k": "f0"}}, "fields": chosen}}
    hub.put("visit", **dict(zip(fields, fields)))
    hub.cycle()
    assert hub.rows("person") == {1: dict(zip(fields, fields))}


@pytest.mark.parametrize("hub", ["postgres"], indirect=True)
def test_a_change_reads_only_its_own_pages(hub, postgres):
    def pages_read():
        server, database = postgres
        with closing(server.connect(database)) as connection:
            cursor = connection.cursor()

            def ask(query):
                cursor.execute(query)
                return cursor.fetchone()[0]

            # A session hands in its counts as it ends.
            wait_for(lambda: not ask("SELECT count(*) FROM pg_stat_activity WHERE application_name = 'navette hub'"))
            return ask("SELECT idx_tup_fetch + seq_tup_read FROM pg_stat_user_tables WHERE relname = 'navette_unify'")

    define(hub, {"email": {}, "cookie": {}})
    for n in range(2000):
        hub.put("visit", email=n, cookie=n)
    hub.cycle()
    before = pages_read()
    for n in range(10):
        hub.put("visit", email=n, cookie=n)
    hub.cycle()
    assert 0 < pages_read() - before <= 100


def test_a_long_chain_is_cut_and_mended(hub):
    define(hub, {"email": {}, "cookie": {}})
    for n in range(300):
        hub.put("visit", email=n // 2, cookie=(n + 1) // 2)
    hub.cycle()
    hub.delete("visit", 100)
    hub.cycle()
    assert {id: len(rows) for id, rows in people(hub).items()} == {1: 99, 2: 200}
    hub.put("visit", email=0, cookie=150)
    hub.cycle()
    assert {id: len(rows) for id, rows in people(hub).items()} == {1: 300} and list(hub.rows("person")) == [1]


def test_sessions_follow_a_join(hub):
    hub.entity("click", {"cookie": "text", "login": "text", "at": "timestamp"})
    keys = {"cookie": "cookie", "login": "login"}
    hub.entities["person"] = {"unify": {"keys": dict.fromkeys(keys, {}), "from": {"click": keys}}}
    hub.entities["stay"] = {"sessions": {"of": "click", "by": "person", "at": "at", "gap": "1m"}}
    hub.put("click", cookie="c", at=stamp(0))
    hub.put("click", login="l", at=stamp(1))
    hub.cycle(DAY)
    assert sorted((row["person"], row["events"]) for row in hub.rows("stay").values()) == [("1", "1"), ("2", "1")]
    hub.put("click", cookie="c", login="l", at=stamp(2))
    hub.cycle()
    assert [(row["person"], row["events"]) for row in hub.rows("stay").values()] == [("1", "3")]


def test_rows_that_expire_while_it_is_out_of_the_mapping_are_gone(hub):
    hub.entity("click", {"cookie": "text"}, append_only=True, retain="1d")
    known = {"field": "cookie", "is_null": False}
    derived = {
        "person": {"unify": {"keys": {"cookie": {}}, "from": {"click": {"cookie": "cookie"}}}},
        "regular": {"segment": {"of": "click", "rule": known}},
        "trip": {"journey": {"of": "click", "enter": known, "steps": {"hold": {"wait_for": {"not": known}}}}},
    }
    hub.entities.update(derived)
    hub.put("click", cookie="old")
    hub.cycle()
    hub.entities = {"click": hub.entities["click"]}
    hub.cycle(2 * DAY)
    hub.entities.update(derived)
    new = hub.put("click", cookie="new")
    hub.cycle()
    assert (list(hub.rows("click")), len(hub.rows("person")), hub.members("regular")) == ([new], 1, [new])
    assert hub.answer["journeys"]["trip"]["steps"] == {"hold": 1}


def test_the_older_id_survives_a_join_and_the_oldest_row_keeps_it(hub):
    define(hub, {"email": {}, "cookie": {}})
    hub.put("visit", cookie="c")
    hub.cycle()
    hub.put("customer", email="e")
    hub.cycle()
    bridge = hub.put("visit", cookie="c", email="e")
    hub.cycle()
    assert people(hub) == {1: {("visit", 1), ("visit", 2), ("customer", 1)}}
    hub.put("visit", bridge, cookie=None)
    hub.cycle()
    assert people(hub) == {1: {("visit", 1)}, 3: {("visit", 2), ("customer", 1)}}


def test_a_source_that_is_taken_away_takes_its_people(hub):
    define(hub, {"email": {}})
    hub.put("customer", email="only here")
    hub.put("visit", email="there")
    hub.cycle()
    hub.entities["person"]["unify"] = {"keys": {"email": {}}, "from": {"visit": {"email": "email"}}}
    hub.cycle()
    assert list(hub.rows("person")) == [2] and hub.rows("visit")[1]["person"] == "2"


def test_others_derive_from_people(hub):
    define(hub, {"email": {}, "cookie": {}})
    hub.entities["regular"] = {"segment": {"of": "person", "rule": {"count": "visit", "at_least": 2}}}
    hub.entities["greet"] = {
        "journey": {"of": "person", "enter": {"count": "visit", "at_least": 1}, "steps": {"hi": {"send": "hi"}}}
    }
    hub.put("customer", email="e")
    hub.cycle()
    hub.put("visit", cookie="c")
    hub.cycle()
    assert (hub.members("regular"), hub.members("greet")) == ([], [2])
    hub.put("visit", cookie="c", email="e")
    hub.cycle()
    assert (hub.members("regular"), hub.members("greet")) == ([1], [1])
