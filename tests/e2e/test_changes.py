"""Changes that are easy to miss or to misread: in the data, and in the mapping."""

import sqlite3
import time

import pytest
from moments import paused
from pairs import Pair, age, column, on_each_engine
from world import Shop


def cities(shop):
    return {city for _, _, city in shop.agreed()[0]}


def test_a_row_that_changes_and_changes_back_under_one_stamp(plain):
    shop = Shop(plain, ("sqlite", "sqlite"))
    shop.crm.sql("DROP TRIGGER customers_touch")
    shop.fill(200)
    shop.crm.sql("UPDATE customers SET updated_at = '2999-01-01 00:00:00'")
    for city in ("Paris", "Lyon", "Lyon", "Paris", "Lyon"):
        shop.crm.sql("UPDATE customers SET city = ?", city)
        plain.sync()
        assert cities(shop) == {city}


def test_a_row_that_returns_as_it_was_after_its_delete(plain):
    shop = Shop(plain, ("sqlite", "sqlite"))
    shop.fill(200)
    shop.crm.sql("UPDATE customers SET updated_at = '2999-01-01 00:00:00'")
    plain.sync()
    [row] = shop.crm.sql("DELETE FROM customers WHERE id = 7 RETURNING *")
    plain.sync()
    shop.crm.sql("INSERT INTO customers VALUES (?, ?, ?, ?, ?, ?)", *row)
    plain.sync()
    assert len(shop.agreed()[0]) == 200


def test_a_clock_that_was_set_back_hides_no_edit(plain, small):
    plain.sync()
    hub = sqlite3.connect(plain.folder / "navette.db")
    with hub:  # as if that cycle had run an hour from now
        hub.execute(
            "UPDATE navette_note SET value = CAST(json_set(CAST(value AS TEXT), '$.position_us', ?) AS BLOB) "
            "WHERE name = 'progress'",
            (int((time.time() + 3600) * 1e6),),
        )
    hub.close()
    small.crm.sql("UPDATE customers SET city = 'Lyon', updated_at = datetime('now', '-1 minute')")
    plain.sync()
    assert cities(small) == {"Lyon"}


def test_the_audit_says_what_it_found(plain, small):
    plain.sync()
    small.crm.sql("UPDATE customers SET city = 'Lyon', updated_at = '2001-01-01 00:00:00'")
    plain.config["audit"] = "1ms"
    [warning] = plain.sync()["warnings"]
    assert "3 rows" in warning and "updated_at" in warning
    assert cities(small) == {"Lyon"}


def test_a_parent_that_its_stamp_hides_is_fetched_for_its_child(plain, small):
    plain.sync()
    hidden = small.crm.insert("customers", name="Ada", updated_at="2001-01-01 00:00:00")
    small.crm.insert("orders", customer_id=hidden, label="paid")
    plain.sync()
    assert small.agreed()[1] == [("Ada", "paid")]


def test_a_changed_key_moves_nothing_elsewhere(plain, small):
    small.customer["match"] = ["email"]
    small.crm.insert("orders", customer_id=1, label="paid")
    plain.sync()
    before = small.erp.contents()
    small.crm.sql("PRAGMA foreign_keys = OFF")
    small.crm.sql("UPDATE customers SET id = 100 WHERE id = 1")
    small.crm.sql("UPDATE orders SET customer_id = 100")
    plain.assert_quiet()
    assert small.erp.contents() == before
    assert plain.json("show", "customer", "crm:100")["systems"]["erp"]["key"] == "1000"


def test_a_parent_that_comes_back_under_a_new_key_takes_its_children_along(plain, small):
    small.crm.insert("orders", customer_id=1, label="paid")
    plain.sync()
    small.crm.sql("PRAGMA foreign_keys = OFF")
    small.crm.sql("DELETE FROM customers WHERE id = 1")
    plain.sync()
    assert small.agreed()[1] == [("c0", "paid")]
    plain.assert_quiet()


def test_a_parent_that_goes_before_its_own_parent_is_known_keeps_no_child_waiting(plain):
    pair = Pair(plain, ("sqlite", "sqlite"))
    pair.table("t", {"name": "text", "boss": {"ref": "t"}}, "name TEXT, boss INTEGER")
    pair.tidy.load("t", ["name", "boss"], [("Ada", 99), ("Bob", 1)])
    plain.sync(exit=1)
    pair.tidy.sql("DELETE FROM t WHERE name = 'Ada'")
    plain.sync()
    for system in (pair.tidy, pair.app):
        assert system.sql("SELECT t.name, b.name, b.boss FROM t JOIN t b ON b.id = t.boss") == [("Bob", "Ada", None)]


def test_a_parents_delete_waits_for_a_cycle_that_reads_its_children(plain):
    shop = Shop(plain, ("sqlite", "sqlite"), cascade=True)
    shop.fill(2, orders_each=1)
    plain.sync()
    shop.crm.sql("DELETE FROM customers WHERE name = 'c0'")
    plain.sync("--only", "customer", exit=1)
    assert (plain.reasons(), shop.crm.count("customers")) == (["waiting"], 1)
    plain.sync()
    assert shop.agreed()[1] == [("c1", "c1-0")]


def test_deletes_add_up_over_the_hour_and_rows_that_return_end_the_hold(plain):
    shop = Shop(plain, ("sqlite", "sqlite"))
    shop.customer["max_deletes"] = 3
    shop.fill(10)
    plain.sync()
    shop.crm.sql("DELETE FROM customers WHERE id <= 2")
    plain.sync()
    rows = shop.crm.sql("DELETE FROM customers WHERE id <= 4 RETURNING *")
    assert plain.sync(exit=1)["rejects"] == 2
    for row in rows:
        shop.crm.sql("INSERT INTO customers VALUES (?, ?, ?, ?, ?, ?)", *row)
    assert plain.sync()["exported"] == 0
    assert len(shop.agreed()[0]) == 8


def test_an_export_only_table_is_put_back_and_its_old_rows_are_matched(plain, small):
    small.customer["match"] = ["email"]
    small.customer["systems"]["erp"]["direction"] = "export"
    small.erp.insert("tiers", nom="A.", courriel="ada@example.com", tms="2001-01-01 00:00:00")
    plain.sync()
    small.crm.insert("customers", name="Ada", email="ada@example.com", city="Paris")
    small.erp.sql("UPDATE tiers SET ville = 'Lyon', pays = 1 WHERE nom = 'c0'")
    small.erp.sql("DELETE FROM tiers WHERE nom = 'c1'")
    plain.sync()
    assert (len(small.agreed()[0]), cities(small)) == (4, {"Paris"})
    assert small.erp.sql("SELECT DISTINCT pays FROM tiers") == [(None,)]
    plain.assert_quiet()


def test_a_renamed_table_keeps_its_links_and_another_table_is_met_anew(plain, small):
    del plain.config["entities"]["sale"]
    plain.sync()
    small.erp.sql("ALTER TABLE tiers RENAME TO clients")
    small.customer["systems"]["erp"]["table"] = "clients"
    assert plain.sync()["exported"] == 0

    small.erp.create("others", "num {key}, nom TEXT, courriel TEXT, ville TEXT, pays INTEGER", "tms", first_key=1000)
    small.erp.insert("others", nom="stranger")
    small.customer["systems"]["erp"]["table"] = "others"
    assert "match" in plain.run("sync", exit=2).stderr
    small.customer["match"] = "none"
    plain.sync()
    assert sorted(small.crm.sql("SELECT name FROM customers")) == [("c0",), ("c1",), ("c2",), ("stranger",)]


def test_a_binding_that_was_out_of_the_mapping_does_not_undo_what_it_missed(plain, small):
    plain.sync()
    binding = small.customer["systems"].pop("erp")
    sale = small.order["systems"].pop("erp")
    small.crm.sql("UPDATE customers SET city = 'Lyon'")
    small.crm.insert("customers", name="new", city="Lyon")
    plain.sync()
    small.customer["systems"]["erp"], small.order["systems"]["erp"] = binding, sale
    plain.sync()
    assert (len(small.agreed()[0]), cities(small)) == (4, {"Lyon"})


def test_a_binding_that_becomes_writable_gets_what_it_lacks(plain, small):
    small.customer["systems"]["erp"]["direction"] = "import"
    plain.sync()
    del small.customer["systems"]["erp"]["direction"]
    plain.sync()
    assert len(small.agreed()[0]) == 3


@pytest.mark.parametrize(
    ("system", "statement", "kind"),
    [
        ("crm", "DELETE FROM customers WHERE id = 1", "not-in-system"),
        ("crm", "INSERT INTO customers (name) VALUES ('new')", "not-in-hub"),
        ("erp", "UPDATE tiers SET pays = 1 WHERE num = 1000", "unreadable"),
    ],
)
def test_verify_names_each_kind_of_difference(plain, small, system, statement, kind):
    plain.sync()
    getattr(small, system).sql(statement)
    assert [(d["system"], d["kind"]) for d in plain.json("verify", exit=1)["differences"]] == [(system, kind)]


def test_verify_counts_what_is_owed_but_not_a_targets_own_changes(plain, small):
    small.erp.rewrite("tiers", "ville", "upper(NEW.ville)")
    plain.sync()
    assert plain.json("verify")["rows"] == 6
    small.crm.sql("UPDATE customers SET email = NULL")
    small.crm.insert("customers", name="new")
    with paused(plain, "erp"):
        plain.sync()
    result = plain.json("verify", "--limit", "2", exit=1)
    assert (result["count"], len(result["differences"])) == (4, 2)
    plain.config["systems"]["erp"]["url"] = "sqlite:unmounted/erp.db"
    assert plain.json("verify", exit=3)["ok"] is False


def test_an_entity_that_is_renamed_without_was_doubles_nothing(plain, small):
    small.customer["match"] = small.order["match"] = "none"
    plain.sync()
    before = plain.contents()
    plain.config["entities"]["client"] = plain.config["entities"].pop("customer")
    small.order["fields"]["customer"] = {"ref": "client"}
    assert "`was: customer`" in plain.run("sync", exit=2).stderr
    assert "`was: customer`" in plain.run("check", exit=1).stdout
    plain.run("rejects", "dismiss", "--reason", "refused", exit=2)
    small.customer["was"] = "customer"
    plain.assert_quiet()
    assert plain.contents() == before


def test_a_rejected_row_that_is_read_twice_counts_once(plain, small):
    small.crm.insert("customers", name="Bad", country="Atlantis")
    plain.sync(exit=1)
    report = plain.sync("--full", "--dry-run", exit=1)
    assert sum(flow["rejected"] for flow in report["flows"]) == len(report["steps"]) == 1


def test_a_new_binding_that_does_not_fit_is_told_once(plain, small):
    small.customer["systems"]["crm"]["changed"] = "missing"
    assert plain.run("sync", exit=2).stderr.count('no column "missing"') == 1


def test_a_new_row_under_a_held_key_does_not_overwrite_the_held_record(plain):
    shop = Shop(plain, ("sqlite", "sqlite"))
    shop.fill(30)
    plain.sync()
    shop.crm.sql("DELETE FROM customers")
    plain.sync(exit=1)
    shop.crm.insert("customers", id=1, name="other", city="Paris")
    for _ in range(2):
        assert plain.sync(exit=1)["rejects"] == 30
        assert (shop.erp.count("tiers"), shop.erp.one("SELECT nom FROM tiers WHERE num = 1000")) == (31, "c0")
    plain.sync("--allow-deletes")
    assert shop.agreed()[0] == [("other", None, "Paris")]


def make_teams(world, **options):
    systems = [world.system(name, "sqlite") for name in ("one", "two")]
    for system in systems:
        system.create("t", "id INTEGER PRIMARY KEY, name TEXT, boss INTEGER, age INTEGER")
    world.entity("t", {"name": "text", "boss": {"ref": "t"}, "age": "integer"}, {"one": {}, "two": {}}, **options)
    return systems


def test_a_child_of_a_new_row_under_a_held_key_is_not_the_held_records(plain):
    one, two = make_teams(plain, max_deletes=0)
    one.insert("t", name="Ann")
    plain.sync()
    one.sql("DELETE FROM t")
    plain.sync(exit=1)
    one.load("t", ["name", "boss"], [("Bob", None), ("Cy", 1)])
    plain.sync(exit=1)
    assert two.sql("SELECT t.name, b.name FROM t JOIN t b ON b.id = t.boss") == [("Cy", "Bob")]


def test_a_child_is_not_given_the_key_of_a_parent_whose_delete_is_held(plain):
    one, two = make_teams(plain, max_deletes=0)
    one.insert("t", name="Ann")
    plain.sync()
    one.sql("DELETE FROM t")
    two.insert("t", name="Bob", boss=1)
    plain.sync(exit=1)
    assert one.count("t") == 0

    plain.sync("--allow-deletes")
    assert one.sql("SELECT t.name, b.name FROM t JOIN t b ON b.id = t.boss") == [("Bob", "Ann")]


def test_a_parent_that_comes_back_is_no_rival_to_an_edit_of_the_reference(plain):
    one, two = make_teams(plain)
    one.load("t", ["name", "boss"], [("Ann", None), ("Bob", None), ("Cy", 1)])
    plain.sync()
    one.sql("UPDATE t SET boss = 2, age = 'old' WHERE name = 'Cy'")
    one.sql("DELETE FROM t WHERE name = 'Ann'")
    plain.sync(exit=1)
    one.sql("UPDATE t SET age = 70 WHERE name = 'Cy'")
    plain.sync()

    assert two.sql("SELECT t.name, b.name FROM t JOIN t b ON b.id = t.boss") == [("Cy", "Bob")]
    assert plain.hub("SELECT count(*) FROM navette_conflict WHERE field IS NOT NULL") == [(0,)]


def test_one_known_row_in_a_long_run_of_new_keys(world, shop):
    shop.crm.insert("customers", id=1200, name="known")
    world.sync()
    shop.crm.load("customers", ["id", "name"], ((key, f"c{key}") for key in range(1000, 1600) if key != 1200))
    shop.crm.sql("UPDATE customers SET city = 'Lyon'")
    world.sync("--full")
    assert (len(shop.agreed()[0]), cities(shop)) == (600, {"Lyon"})


@pytest.mark.parametrize("missed", [True, False])
def test_a_column_that_is_dropped_and_added_again_wipes_nothing(plain, small, missed):
    plain.sync()
    small.erp.sql("ALTER TABLE tiers DROP COLUMN ville")
    if missed:
        plain.sync(exit=3)
    small.erp.sql("ALTER TABLE tiers ADD COLUMN ville TEXT")
    small.erp.sql("UPDATE tiers SET courriel = NULL WHERE nom = 'c0'")
    assert plain.sync()["conflicts"] == 0
    assert cities(small) == {"Paris"}
    assert ("c0", None, "Paris") in small.agreed()[0]


@on_each_engine
@pytest.mark.parametrize("default", ["", " DEFAULT 'none'"])
def test_a_last_column_that_is_back_before_the_next_cycle_wipes_nothing(world, engines, default):
    pair = Pair(world, engines)
    pair.names()
    pair.app.load("t", ["name"], [("Ada",), ("Bob",), ("Cy",)])
    age(pair.app, "t")
    world.sync()
    time.sleep(engines[1] == "mariadb")  # It tells the second in which a table was altered.
    pair.app.sql("ALTER TABLE t DROP COLUMN name")
    pair.app.sql(f"ALTER TABLE t ADD COLUMN name VARCHAR(20){default}")
    pair.app.sql("UPDATE t SET name = 'Cyril' WHERE id = 502")
    world.sync("--full")
    assert column(pair.tidy, "name") == column(pair.app, "name") == ["Ada", "Bob", "Cyril"]


def test_a_column_that_is_emptied_while_its_table_is_altered_is_an_edit(plain):
    pair = Pair(plain, ("sqlite", "sqlite"))
    pair.names()
    pair.app.load("t", ["name"], [("Ada",), ("Bob",)])
    age(pair.app, "t")
    plain.sync()
    pair.app.sql("ALTER TABLE t ADD COLUMN other TEXT")
    pair.app.sql("UPDATE t SET name = NULL")
    plain.sync()
    assert column(pair.tidy, "name") == [None, None]


def test_a_column_that_only_moves_is_no_edit(plain, small):
    small.erp.rewrite("tiers", "ville", "upper(NEW.ville)")
    plain.sync()
    for event in ("insert", "update"):
        small.erp.sql(f"DROP TRIGGER tiers_ville_{event}")
    small.erp.raw.executescript(
        "ALTER TABLE tiers ADD COLUMN other TEXT; UPDATE tiers SET other = ville; "
        "ALTER TABLE tiers DROP COLUMN ville; ALTER TABLE tiers RENAME COLUMN other TO ville"
    )
    plain.assert_quiet()
    assert plain.json("conflicts") == []


def test_a_dry_run_shows_the_values_that_would_not_fit(plain):
    shop = Shop(plain, ("sqlite", "postgres"))
    shop.fill(2)
    shop.crm.insert("orders", customer_id=shop.crm.insert("customers", name="x" * 31), label="waits")
    foreseen, done = plain.sync("--dry-run", exit=1), plain.sync(exit=1)
    assert (foreseen["exported"], foreseen["rejects"]) == (done["exported"], done["rejects"]) == (2, 2)
    assert "too long" in str(foreseen["steps"])
