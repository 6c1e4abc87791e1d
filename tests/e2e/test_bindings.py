"""Each word of the binding language, on each engine where that can matter."""

import re
import uuid
from datetime import datetime, timedelta
from decimal import Decimal

import pytest
from pairs import Pair, age, column, on_each_engine, on_sqlite, the_reject
from systems import as_datetime, as_decimal


@pytest.fixture
def pair(world, engines):
    return Pair(world, engines)


def is_recent(value):
    return abs(as_datetime(value) - datetime.utcnow()) < timedelta(minutes=10)


@on_each_engine
def test_where_chooses_rows_and_fills_new_ones(world, pair):
    pair.names(
        ", tenant INTEGER, kind CHAR(8), live BOOLEAN, archived DATE",
        where={"tenant": [1, 3], "kind": {"not": "test"}, "live": True, "archived": None},
    )
    rows = [
        ("in", 3, "real", True, None),
        ("no kind", 1, None, True, None),
        ("tenant", 2, None, True, None),
        ("kind", 1, "test", True, None),
        ("live", 1, None, False, None),
        ("archived", 1, None, True, "2020-01-01"),
    ]
    pair.app.load("t", ["name", "tenant", "kind", "live", "archived"], rows)
    world.sync()
    assert column(pair.tidy, "name") == ["in", "no kind"]
    pair.add("new")
    world.sync()
    assert pair.app.sql("SELECT tenant, kind, live, archived FROM t WHERE name = 'new'") == [(1, None, True, None)]
    world.assert_quiet()


@on_sqlite
def test_a_row_outside_the_filter_is_left_alone_and_catches_up_when_it_returns(world, pair):
    pair.names(", tenant INTEGER", where={"tenant": 1})
    pair.add("edited", "deleted")
    world.sync()
    pair.app.sql("UPDATE t SET tenant = 2")
    pair.tidy.sql("UPDATE t SET name = 'meanwhile' WHERE name = 'edited'")
    pair.tidy.sql("DELETE FROM t WHERE name = 'deleted'")
    world.sync()
    assert column(pair.app, "name") == ["edited", "deleted"]
    world.assert_quiet()
    pair.app.sql("UPDATE t SET tenant = 1 WHERE name = 'edited'")
    world.sync()
    assert (column(pair.tidy, "name"), column(pair.app, "name")) == (["meanwhile"], ["meanwhile", "deleted"])


@on_sqlite
def test_two_entities_share_a_table(world, pair):
    pair.names(", role CHAR(1) NOT NULL", where={"role": "c"})
    pair.tidy.create("supplier", "id {key}, name VARCHAR(20)")
    world.entity("supplier", {"name": "text"}, {"tidy": {}, "app": {"table": "t", "where": {"role": "s"}}})
    pair.add("buys")
    pair.tidy.insert("supplier", name="sells")
    world.sync()
    assert sorted(pair.app.sql("SELECT role, name FROM t")) == [("c", "buys"), ("s", "sells")]
    pair.app.sql("DELETE FROM t WHERE role = 's'")
    world.sync()
    assert (column(pair.tidy, "name"), column(pair.tidy, "name", "supplier")) == (["buys"], [])
    world.assert_quiet()


@on_each_engine
def test_on_insert_fills_columns_once(world, pair):
    pair.names(
        ", owner INTEGER NOT NULL, zip VARCHAR(5), made {wall} NOT NULL, token CHAR(36) NOT NULL UNIQUE, "
        "code VARCHAR(9) NOT NULL UNIQUE, root BIGINT",
        on_insert={
            "owner": 7,
            "zip": "007",
            "made": {"generate": "now"},
            "token": {"generate": "uuid"},
            "code": {"generate": "key"},
            "root": {"generate": "key"},
        },
    )
    pair.add("a", "b")
    world.sync()
    filled = "SELECT owner, zip, code, root, made, token FROM t ORDER BY id"
    rows = pair.app.sql(filled)
    assert [row[:4] for row in rows] == [(7, "007", "500", 500), (7, "007", "501", 501)]
    assert all(is_recent(made) and uuid.UUID(token).version == 4 for *_, made, token in rows)
    pair.tidy.sql("UPDATE t SET name = 'c'")
    world.sync()
    assert (column(pair.app, "name"), pair.app.sql(filled)) == (["c", "c"], rows)


@pytest.mark.parametrize(
    ("kind", "value", "alive", "dead"),
    [("CHAR(1) NOT NULL", "Y", "N", "Y"), ("{wall}", {"generate": "now"}, None, "2020-01-01 00:00:00")],
    ids=["flag", "stamp"],
)
@on_each_engine
def test_a_soft_delete_goes_both_ways_and_a_restore_revives_the_same_row(world, pair, kind, value, alive, dead):
    pair.names(f", gone {kind}", deleted={"column": "gone", "value": value, "alive": alive})
    pair.app.load("t", ["name", "gone"], [("long ago", dead), ("here", alive), ("there", alive)])
    world.sync()
    assert column(pair.tidy, "name") == ["here", "there"]
    pair.app.sql("UPDATE t SET gone = ? WHERE name = 'here'", dead)
    pair.tidy.sql("DELETE FROM t WHERE name = 'there'")
    world.sync()
    mark = pair.app.one("SELECT gone FROM t WHERE name = 'there'")
    assert pair.tidy.count("t") == 0 and (mark == dead if alive else is_recent(mark))
    world.assert_quiet()
    for hub_id, *_ in world.hub("SELECT hub_id FROM t"):
        world.run("restore", "t", f"hub:{hub_id}")
    world.sync()
    assert sorted(column(pair.tidy, "name")) == ["here", "there"]
    assert column(pair.app, "gone")[1:] == [alive, alive]
    world.assert_quiet()


@on_each_engine
def test_a_natural_key_that_comes_back_revives_its_row(world, pair):
    columns = "name VARCHAR(9) PRIMARY KEY, n INTEGER"
    deleted = {"column": "gone", "value": 1, "alive": 0}
    fields = {"name": "text", "n": "integer"}
    pair.table("t", fields, columns, f"{columns}, gone INTEGER, maker INTEGER", deleted=deleted, on_insert={"maker": 7})
    pair.app.insert("t", name="old", gone=1, maker=1)
    pair.add("again")
    world.sync()
    pair.tidy.sql("DELETE FROM t")
    world.sync()
    pair.tidy.load("t", ["name", "n"], [("again", 1), ("new", 2), ("old", 3)])
    world.sync()
    rows = pair.app.sql("SELECT name, n, gone, maker FROM t ORDER BY name")
    assert rows == [("again", 1, 0, 7), ("new", 2, 0, 7), ("old", 3, 0, 1)]
    world.assert_quiet()
    pair.app.sql("UPDATE t SET n = 4")
    world.sync()
    assert pair.tidy.sql("SELECT n FROM t") == [(4,)] * 3


@on_each_engine
def test_a_tenant_may_be_part_of_every_key(world, pair):
    own = {"where": {"tenant": 1}}
    owner = "tenant INTEGER, t VARCHAR(9), FOREIGN KEY (tenant, t) REFERENCES t (tenant, name) ON DELETE CASCADE"
    pair.table(
        "t",
        {"name": "text", "note": "text"},
        "name VARCHAR(9), note VARCHAR(9)",
        "tenant INTEGER, name VARCHAR(9), PRIMARY KEY (tenant, name)",
        joins={"side": {"table": "side", "on": "t", **own}},
        columns={"name": "name", "note": "side.note"},
        **own,
    )
    pair.table("child", {"t": {"ref": "t"}}, "t BIGINT", owner, **own)
    pair.app.create("side", f"note VARCHAR(9), {owner}")
    pair.app.insert("t", tenant=2, name="a,b")
    pair.app.insert("side", tenant=2, t="a,b", note="theirs")
    pair.app.insert("child", tenant=2, t="a,b")
    pair.tidy.insert("child", t=pair.tidy.insert("t", name="a,b", note="ours"))
    world.sync()
    assert pair.app.sql("SELECT tenant, note FROM side ORDER BY 1") == [(1, "ours"), (2, "theirs")]
    pair.app.insert("child", tenant=1, t="a,b")
    world.sync()
    assert column(pair.tidy, "t", "child") == [1, 1]
    pair.tidy.sql("DELETE FROM child")
    pair.tidy.sql("DELETE FROM t")
    world.sync()
    assert [pair.app.sql(f"SELECT tenant FROM {table}") for table in ("t", "side", "child")] == [[(2,)]] * 3


@on_sqlite
def test_on_delete_keep_leaves_the_row_unlinked(world, pair):
    pair.names(on_delete="keep")
    pair.add("kept")
    world.sync()
    pair.tidy.sql("DELETE FROM t")
    world.sync()
    pair.app.sql("UPDATE t SET name = 'edited'")
    world.sync()
    assert (column(pair.tidy, "name"), column(pair.app, "name")) == ([], ["edited"])
    world.assert_quiet()


@on_each_engine
def test_a_cascade_is_refused_row_by_row_until_it_is_allowed(world, pair):
    binding = pair.names()
    pair.app.create("note", "id {key}, t BIGINT REFERENCES t (id) ON DELETE CASCADE")
    pair.app.create("log", "id {key}, t BIGINT REFERENCES t (id)")
    pair.add("noted", "logged", "free")
    world.sync()
    pair.app.insert("note", t=500)
    pair.app.insert("log", t=501)
    pair.tidy.sql("DELETE FROM t")
    world.sync(exit=1)
    assert (world.reasons(), column(pair.app, "name")) == (["refused"] * 2, ["noted", "logged"])
    assert any('"note"' in reject["message"] for reject in world.json("rejects"))
    binding["on_delete"] = "cascade"
    pair.app.sql("DELETE FROM log")
    world.sync()
    assert (pair.app.count("t"), pair.app.count("note")) == (0, 0)


@on_sqlite
def test_a_cascade_does_not_take_another_tenants_rows(world, pair):
    pair.names()
    parent = "t BIGINT REFERENCES t (id) ON DELETE CASCADE"
    pair.table("child", {"t": {"ref": "t"}}, parent, f"{parent}, tenant INTEGER", where={"tenant": 1})
    pair.add("shared", "own")
    pair.tidy.load("child", ["t"], [(1,), (2,)])
    world.sync()
    pair.app.insert("child", t=500, tenant=2)
    pair.tidy.sql("DELETE FROM t")
    world.sync(exit=1)
    assert (world.reasons(), column(pair.app, "name")) == (["refused"], ["shared"])
    assert column(pair.app, "tenant", "child") == [2]


@on_each_engine
def test_rows_that_refer_to_each_other_are_deleted_together(world, pair):
    pair.table("t", {"name": "text", "up": {"ref": "t"}}, "name VARCHAR(20), up BIGINT REFERENCES t (id)")
    pair.add(*"abcdef")
    for key, parent in {1: 2, 2: 1, 3: 3, 4: 1, 5: 4}.items():
        pair.tidy.sql("UPDATE t SET up = ? WHERE id = ?", parent, key)
    world.sync()
    pair.tidy.sql("UPDATE t SET up = NULL")
    pair.tidy.sql("DELETE FROM t WHERE name <> 'f'")
    world.sync()
    assert column(pair.app, "name") == ["f"]


@on_sqlite
def test_a_column_has_a_direction_of_its_own(world, pair):
    pair.table(
        "t",
        {"theirs": "text", "ours": "text"},
        "theirs VARCHAR(9), ours VARCHAR(9)",
        columns={"theirs": {"direction": "import"}, "ours": {"direction": "export"}},
    )
    pair.tidy.insert("t", theirs="tidy", ours="tidy")
    world.sync()
    assert pair.app.sql("SELECT theirs, ours FROM t") == [(None, "tidy")]
    assert pair.tidy.sql("SELECT theirs, ours FROM t") == [("tidy", "tidy")]
    pair.app.sql("UPDATE t SET theirs = 'app', ours = 'app'")
    world.sync()
    for system in (pair.tidy, pair.app):
        assert system.sql("SELECT theirs, ours FROM t") == [("app", "tidy")]
    world.assert_quiet()


@on_sqlite
def test_create_false_inserts_nothing_and_linked_rows_still_sync(world, pair):
    pair.names(create=False)
    pair.app.insert("t", name="theirs")
    world.sync()
    pair.add("ours")
    pair.tidy.sql("UPDATE t SET name = 'edited' WHERE name = 'theirs'")
    world.sync()
    assert column(pair.app, "name") == ["edited"]
    world.assert_quiet()


@on_sqlite
def test_a_computed_column_follows_its_fields_and_its_parents(world, pair):
    pair.names()
    pair.table(
        "person",
        {"given": "text", "family": "text", "firm": {"ref": "t"}},
        "given VARCHAR(9), family VARCHAR(9), firm BIGINT",
        "given VARCHAR(9), shown VARCHAR(20) NOT NULL CHECK (length(shown) < 13), works VARCHAR(20)",
        columns={"given": "given"},
        computed={"shown": "{given} {family}", "works": "{firm.name}"},
    )
    pair.add("Mill")
    pair.tidy.load("person", ["given", "family", "firm"], [("Ada", "King", 1), (None, "Alone", None)])
    world.sync()
    shown = "SELECT shown, works FROM person ORDER BY id"
    assert pair.app.sql(shown) == [("Ada King", "Mill"), ("Alone", None)]
    pair.tidy.sql("UPDATE t SET name = 'Loom'")
    pair.tidy.sql("UPDATE person SET family = 'Apart' WHERE id = 2")  # a field that `app` does not hold
    world.sync()
    assert pair.app.sql(shown) == [("Ada King", "Loom"), ("Apart", None)]
    pair.app.sql("UPDATE person SET given = 'Augusta' WHERE id = 500")  # an edit in `app` itself
    world.sync()
    assert pair.app.sql(shown)[0] == ("Augusta King", "Loom")
    world.assert_quiet()
    pair.tidy.sql("UPDATE person SET family = 'Lovelace' WHERE id = 1")
    world.sync(exit=1)
    assert (world.reasons(), pair.app.sql(shown)[0][0]) == (["refused"], "Augusta King")


def with_side_table(pair, key="id {key}", **join):
    pair.table(
        "t",
        {"name": "text", "colour": "text", "size": "integer"},
        "name VARCHAR(20), colour VARCHAR(20), size INTEGER",
        "name VARCHAR(20)",
        joins={name: {"table": "meta", "on": "t", "where": {"k": name}, **join} for name in ("colour", "size")},
        columns={"name": "name", "colour": "colour.v", "size": "size.v"},
    )
    pair.app.create(
        "meta",
        "t BIGINT NOT NULL REFERENCES t (id) ON DELETE CASCADE, k VARCHAR(9), "
        f"v VARCHAR(20) NOT NULL CHECK (v <> 'puce'), {'at {stamp}, ' if join else ''}{key}",
    )
    if join:
        pair.app.keep_stamped("meta", "at")


@pytest.mark.parametrize(
    "join",
    [{}, {"changed": "at"}, {"changed": "at", "key": "PRIMARY KEY (t, k)"}],
    ids=["whole", "stamped", "composite"],
)
@on_each_engine
def test_side_rows_come_and_go_with_their_values(world, pair, join):
    with_side_table(pair, **join)
    pair.tidy.load("t", ["name", "colour", "size"], [("a", "red", 1), ("b", None, 2)])
    world.sync()
    sides = "SELECT t, k, v FROM meta ORDER BY t, k"
    assert pair.app.sql(sides) == [(500, "colour", "red"), (500, "size", "1"), (501, "size", "2")]
    age(pair.app, "t", *(["meta"] if join else []))
    world.sync()
    pair.app.insert("meta", t=501, k="colour", v="blue")
    pair.app.sql("UPDATE meta SET v = '3' WHERE v = '2'")
    world.sync()
    pair.app.sql("DELETE FROM meta WHERE v = 'red'")
    world.sync()
    assert pair.tidy.sql("SELECT colour, size FROM t ORDER BY id") == [(None, 1), ("blue", 3)]
    pair.tidy.sql("UPDATE t SET size = NULL, colour = 'green' WHERE name = 'a'")
    pair.tidy.sql("DELETE FROM t WHERE name = 'b'")
    world.sync()
    assert pair.app.sql(sides) == [(500, "colour", "green")]
    world.assert_quiet()


@on_each_engine
def test_a_row_is_written_with_its_side_rows_or_not_at_all(world, pair):
    with_side_table(pair)
    pair.tidy.load("t", ["name", "colour", "size"], [("bad", "puce", 1), ("good", "red", None)])
    world.sync(exit=1)
    assert (world.reasons(), column(pair.app, "name"), column(pair.app, "v", "meta")) == (
        ["refused"],
        ["good"],
        ["red"],
    )
    pair.tidy.sql("UPDATE t SET colour = 'plum' WHERE name = 'bad'")
    world.sync()
    assert sorted(column(pair.app, "v", "meta")) == ["1", "plum", "red"]


@on_each_engine
def test_a_lookup_rejects_what_its_table_lacks_until_it_is_added(world, pair):
    lookup = {"table": "lands", "key": "id", "value": "iso"}
    pair.table("t", {"land": "text"}, "land CHAR(2)", "land BIGINT", columns={"land": {"lookup": lookup, "none": 0}})
    pair.app.create("lands", "id {key}, iso CHAR(2)", first_key=40)
    pair.app.insert("lands", iso="FR")
    pair.tidy.load("t", ["land"], [("FR",), (None,), ("NO",)])
    world.sync(exit=1)
    reject = the_reject(world)
    assert (reject["reason"], reject["field"], column(pair.app, "land")) == ("unknown-code", "land", [40, 0])
    pair.app.insert("lands", iso="NO")
    pair.app.sql("UPDATE t SET land = 42 WHERE land = 0")
    world.sync(exit=1)
    assert (world.reasons(), column(pair.app, "land")) == (["unknown-reference"], [40, 42, 41])
    pair.app.insert("lands", iso="SE")
    world.sync()
    assert column(pair.tidy, "land") == ["FR", "SE", "NO"]
    world.assert_quiet()


@on_each_engine
def test_scale_and_none(world, pair):
    pair.table(
        "t",
        {"price": "decimal", "grams": "integer", "born": "date"},
        "price DECIMAL(12,3), grams INTEGER, born DATE",
        "price BIGINT NOT NULL, grams DECIMAL(9,3), born DATE NOT NULL",
        columns={
            "price": {"scale": 100, "none": [-1, -2]},
            "grams": {"scale": "0.001"},
            "born": {"none": "1900-01-01"},
        },
    )
    pair.tidy.load("t", ["price", "grams", "born"], [("12.345", 1250, "2000-02-29"), (None, None, None)])
    world.sync()
    assert [
        (price, as_decimal(kilos), str(born))
        for price, kilos, born in pair.app.sql("SELECT price, grams, born FROM t ORDER BY id")
    ] == [(1235, Decimal("1.25"), "2000-02-29"), (-1, None, "1900-01-01")]
    world.assert_quiet()
    pair.app.sql("UPDATE t SET price = -2, born = '1900-01-01' WHERE id = 500")
    pair.app.sql("UPDATE t SET price = 7, grams = 0.002 WHERE id = 501")
    world.sync()
    assert [as_decimal(price) for price in column(pair.tidy, "price")] == [None, Decimal("0.07")]
    assert (column(pair.tidy, "grams"), column(pair.tidy, "born")) == ([1250, 2], [None, None])


@on_sqlite
def test_match_tries_its_alternatives_in_order(world, pair):
    pair.table("t", dict.fromkeys(["vat", "name", "zip"], "text"), "vat VARCHAR(9), name VARCHAR(9), zip VARCHAR(9)")
    world.config["entities"]["t"]["match"] = [["vat"], ["name", "zip"]]
    pair.tidy.load("t", ["vat", "name", "zip"], [("V1", "Mill", None), (None, "Loom", "1"), ("", "Forge", None)])
    pair.app.load("t", ["vat", "name", "zip"], [("V1", None, "2"), ("V2", "Loom", "1"), ("", "Forge", None)])
    world.sync()
    for system in (pair.tidy, pair.app):
        rows = system.sql("SELECT vat, name, zip FROM t ORDER BY id")
        assert rows == [("V1", "Mill", "2"), ("V2", "Loom", "1"), ("", "Forge", None), ("", "Forge", None)]


def test_a_wrong_changed_column_is_not_overwritten(plain, small):
    plain.sync()
    small.customer["systems"]["erp"]["changed"] = "ville"
    small.crm.sql("UPDATE customers SET email = NULL")
    for command, status in (("check", 1), ("sync", 3)):
        result = plain.run(command, exit=status)
        assert "no modification column" in result.stdout + result.stderr
    assert small.erp.sql("SELECT DISTINCT ville FROM tiers") == [("Paris",)]


def test_a_field_of_numbers_is_not_taken_for_the_changed_column(plain):
    pair = Pair(plain, ("sqlite", "sqlite"))
    pair.table("t", {"name": "text", "stock": "integer"}, "name TEXT, stock INTEGER", changed="stock")
    pair.app.insert("t", name="old", stock=12)
    plain.sync()
    pair.tidy.sql("UPDATE t SET name = 'new'")
    assert "no modification column" in plain.run("sync", exit=3).stderr
    assert pair.app.sql("SELECT name, stock FROM t") == [("old", 12)]


@pytest.mark.parametrize(
    "second_use",
    [
        {"columns": {"name": "name", "city": "NAME"}},
        {"computed": {"CITY": "{name}"}},
        {"computed": {"at": "{name}"}},
        {"on_insert": {"City": "Oslo"}},
        {"deleted": {"column": "at", "value": 1, "alive": 0}},
    ],
    ids=str,
)
def test_a_column_has_one_use_however_it_is_spelled(plain, second_use):
    pair = Pair(plain, ("sqlite", "sqlite"))
    pair.table("t", {"name": "text", "city": "text"}, "name TEXT, city TEXT", **second_use)
    pair.add("ada")
    assert re.search(r'navette.yaml:\d+:\d+: error: the column "\w+" is used twice', plain.run("sync", exit=2).stderr)
    assert pair.app.count("t") == 0
