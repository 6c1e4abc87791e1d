"""A field's type changes in the mapping, or a hub code is renamed: no system is written, and no edit is lost."""

import pytest
from moments import paused
from pairs import Pair, column

CODE = {"code": "land"}
LANDS = {"FR": {"tidy": "France", "app": "250"}, "NO": {"tidy": "Norway", "app": "578"}}


def pair_of(plain, kind, *values, app_type="TEXT", **app_settings):
    pair = Pair(plain, ("sqlite", "sqlite"), **app_settings)
    plain.config["codes"] = {"land": LANDS}
    pair.table("t", {"v": kind}, "v TEXT", f"v {app_type}")
    pair.tidy.load("t", ["v"], [(value,) for value in values])
    plain.sync()
    return pair


def assert_nothing_moves(plain):
    before = plain.contents()
    report = plain.sync()
    assert (report["exported"], report["conflicts"]) == (0, 0)
    assert plain.contents() == before
    plain.assert_quiet()
    plain.run("verify")


@pytest.mark.parametrize(
    ("old", "new", "value", "hub"),
    [
        ("integer", "text", "007", "007"),
        ("text", "integer", "007", "7"),
        ("float", "text", "1.50", "1.50"),
        ("float", "decimal", "0.10000000000000000001", "0.10000000000000000001"),
        ("boolean", "text", "yes", "yes"),
        ("boolean", "integer", "1", "1"),
        ("uuid", "text", "A0EEBC99-9C0B-4EF8-BB6D-6BB9BD380A11", "A0EEBC99-9C0B-4EF8-BB6D-6BB9BD380A11"),
        ("timestamp", "text", "2027-01-31 14:00", "2027-01-31 14:00"),
        ("timestamp", "datetime", "2027-01-31 14:00", "2027-01-31 14:00:00"),
        ("text", "timestamp", "2027-01-31 14:00", "2027-01-31T14:00:00Z"),
        ("datetime", "timestamp", "2027-01-31 14:00", "2027-01-31T14:00:00Z"),
        ("date", "timestamp", "2027-01-31", "2027-01-31T00:00:00Z"),
        (CODE, "text", "France", "France"),
    ],
)
def test_a_new_type_is_no_edit(plain, old, new, value, hub):
    pair_of(plain, old, value, app_type="INTEGER" if old == "boolean" else "TEXT", timezone="Europe/Paris")
    plain.config["entities"]["t"]["fields"]["v"] = new
    assert_nothing_moves(plain)
    assert plain.json("show", "t", "tidy:1")["fields"]["v"] == hub


def test_a_targets_own_change_and_an_edit_made_meanwhile_outlive_a_new_type(plain):
    pair = pair_of(plain, "decimal", "1.5", "2.5", "3.5")
    pair.app.rewrite("t", "v", "round(NEW.v) || ''")
    pair.tidy.sql("UPDATE t SET v = v || '5'")
    plain.sync()
    pair.app.sql("UPDATE t SET v = '9.0' WHERE id = 500")
    pair.tidy.sql("UPDATE t SET v = '7.25' WHERE id = 2")
    plain.config["entities"]["t"]["fields"]["v"] = "text"
    assert plain.sync()["conflicts"] == 0
    assert (column(pair.tidy, "v"), column(pair.app, "v")) == (["9.0", "7.25", "3.55"], ["9.0", "7.0", "4.0"])


def test_text_becomes_a_code(plain):
    pair_of(plain, "text", "France")
    plain.config["codes"] = {"land": {"FR": {"tidy": "France", "app": "France"}}}
    plain.config["entities"]["t"]["fields"]["v"] = CODE
    assert_nothing_moves(plain)
    assert plain.hub("SELECT v FROM t") == [("FR",)]


@pytest.mark.parametrize("names", [("FRA", "NO"), ("NO", "FR")], ids=["renamed", "swapped"])
def test_a_hub_code_is_renamed(plain, names):
    pair = pair_of(plain, CODE, "France", "Norway", "France", "France")
    pair.tidy.sql("DELETE FROM t WHERE id = 4")
    plain.sync()
    pair.tidy.sql("UPDATE t SET v = 'France' WHERE id = 2")
    pair.app.sql("UPDATE t SET v = '578' WHERE id = 502")
    with paused(plain, "app"):
        plain.sync()
        plain.config["codes"] = {"land": dict(zip(names, LANDS.values()))}
        plain.sync()
    plain.run("restore", "t", "hub:4")
    assert plain.sync()["conflicts"] == 0
    assert column(pair.tidy, "v") == ["France", "France", "Norway", "France"]
    assert column(pair.app, "v") == ["250", "250", "578", "250"]
    assert plain.hub("SELECT v FROM t ORDER BY hub_id") == [(names[i],) for i in (0, 0, 1, 0)]
    assert_nothing_moves(plain)
