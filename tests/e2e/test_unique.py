"""Values under a unique index move between rows, and a row that is parked on the way never stays so."""

import pytest
from pairs import Pair, column, on_each_engine, on_sqlite, the_reject


@pytest.fixture
def pair(world, engines):
    return Pair(world, engines)


@on_each_engine
def test_a_rotation_and_a_chain_in_columns_that_take_no_null(world, pair):
    pair.table(
        "t",
        {"code": "text", "list": "integer", "place": "integer", "day": "date"},
        "code CHAR(2), list INTEGER, place INTEGER, day DATE",
        "code CHAR(2) NOT NULL UNIQUE, list INTEGER NOT NULL, place SMALLINT NOT NULL, day DATE NOT NULL UNIQUE, "
        "UNIQUE (list, place)",
    )
    pair.tidy.load("t", ["code", "list", "place", "day"], [(f"{i:02}", 1, i, f"2026-01-{i:02}") for i in range(1, 31)])
    world.sync()
    pair.tidy.sql("UPDATE t SET place = place + 1")
    for key, other in {1: 2, 2: 3, 3: 1}.items():
        pair.tidy.sql("UPDATE t SET code = ?, day = ? WHERE id = ?", f"{other:02}", f"2026-01-{other:02}", key)
    world.sync()
    for name in ("code", "place", "day"):
        assert list(map(str, column(pair.app, name))) == list(map(str, column(pair.tidy, name)))
    world.assert_quiet()


@on_each_engine
def test_a_chain_needs_no_parking(world, pair):
    pair.table("t", {"n": "integer"}, "n INTEGER", "n INTEGER NOT NULL UNIQUE CHECK (n < 100)")
    pair.tidy.load("t", ["n"], [(n,) for n in range(40)])
    world.sync()
    pair.tidy.sql("UPDATE t SET n = n + 1")
    world.sync()
    assert column(pair.app, "n") == list(range(1, 41))


@on_sqlite
def test_a_swap_between_rows_that_are_far_apart(world, pair):
    pair.table("t", {"n": "integer", "note": "text"}, "n INTEGER, note CHAR(1)", "n INTEGER UNIQUE, note CHAR(1)")
    pair.tidy.load("t", ["n"], [(n,) for n in range(9000)])
    world.sync()
    pair.tidy.sql("UPDATE t SET note = 'x', n = CASE n WHEN 0 THEN 8999 WHEN 8999 THEN 0 ELSE n END")
    world.sync()
    assert column(pair.app, "n") == column(pair.tidy, "n")


@on_each_engine
def test_a_swap_that_cannot_finish_changes_nothing(world, pair):
    pair.table(
        "t",
        {"name": "text", "n": "integer"},
        "name VARCHAR(9), n INTEGER",
        "name VARCHAR(9) UNIQUE, n INTEGER UNIQUE",
    )
    pair.tidy.load("t", ["name", "n"], [(name, n) for n, name in enumerate("abcde")])
    world.sync()
    for key, (name, n) in {1: ("b", 0), 2: ("a", 4), 3: ("d", 2), 4: ("c", 3)}.items():  # "e" keeps its 4
        pair.tidy.sql("UPDATE t SET name = ?, n = ? WHERE id = ?", name, n, key)
    world.sync(exit=1)
    assert (world.reasons(), column(pair.app, "name")) == (["duplicate"] * 2, list("abdce"))
    pair.tidy.sql("UPDATE t SET n = 5 WHERE id = 5")
    world.sync()
    assert column(pair.app, "name") == list("badce")


@on_each_engine
def test_rows_that_refer_to_a_swapped_value_follow_it(world, pair):
    pair.names(" UNIQUE")
    pair.app.create("note", "id {key}, name VARCHAR(20) REFERENCES t (name) ON UPDATE CASCADE")
    pair.add("a", "b")
    world.sync()
    pair.app.load("note", ["name"], [("a",), ("b",)])
    pair.tidy.sql("UPDATE t SET name = CASE name WHEN 'a' THEN 'b' ELSE 'a' END")
    world.sync()
    assert column(pair.app, "name") == column(pair.app, "name", "note") == ["b", "a"]


@on_sqlite
def test_a_swap_of_references_that_have_nowhere_to_park_is_rejected(world, pair):
    pair.names()
    owner = "owner BIGINT NOT NULL REFERENCES t (id)"
    pair.table("desk", {"owner": {"ref": "t"}}, owner, f"{owner}, UNIQUE (owner)")
    pair.add("a", "b")
    pair.tidy.load("desk", ["owner"], [(1,), (2,)])
    world.sync()
    pair.tidy.sql("UPDATE desk SET owner = 3 - owner")
    world.sync(exit=1)
    assert (world.reasons(), column(pair.app, "owner", "desk")) == (["duplicate"] * 2, [500, 501])


@on_each_engine
def test_a_duplicate_names_the_row_that_holds_the_value(world, pair):
    pair.table("t", {"name": "text"}, "name VARCHAR(9)", "name VARCHAR(9) UNIQUE")
    pair.add("taken", "taken")
    world.sync(exit=1)
    reject = the_reject(world)
    assert (reject["reason"], reject["field"]) == ("duplicate", "name")
    assert f"navette merge t tidy:2 app:{pair.app.one('SELECT id FROM t')}" in reject["message"]


@on_each_engine
def test_a_value_passes_from_a_row_to_its_new_parent(world, pair):
    boss = "boss BIGINT REFERENCES t (id)"
    pair.table("t", {"name": "text", "boss": {"ref": "t"}}, f"name CHAR(4), {boss}", f"name CHAR(4) UNIQUE, {boss}")
    pair.add("head")
    world.sync()
    pair.add("head")
    pair.tidy.sql("UPDATE t SET name = 'hand', boss = 2 WHERE id = 1")
    world.sync()
    assert pair.app.sql("SELECT t.name, b.name FROM t JOIN t b ON b.id = t.boss") == [("hand", "head")]
