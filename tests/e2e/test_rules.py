"""One case for each rule of the merge and of the order of commits. Each rule closes a way to lose an edit."""

import time

import pytest
from moments import back_up, before_the_exports, kill_once_committed, paused, stalled_cycle
from world import Shop


@pytest.fixture
def mixed(plain):
    """erp is imported last, and can hold a cycle up."""
    return Shop(plain, ("sqlite", "postgres"))


def add_stamped_web(shop):
    web = shop.add_web()
    web.sql("DROP TABLE members")
    web.create("members", "id {key}, name VARCHAR(100), email VARCHAR(100), city VARCHAR(100)", stamp="at")
    shop.customer["systems"]["web"]["changed"] = "at"
    return web


def in_turn(*edits):
    for system, statement in edits:
        system.sql(statement)
        time.sleep(0.02)


def cities(shop):
    return [city for _, _, city in shop.agreed()[0]]


@pytest.mark.parametrize("crm, late", [("first", "second"), ("second", "first")])
def test_a_conflict_is_judged_by_when_the_edits_were_made_not_carried(plain, small, crm, late):
    web = add_stamped_web(small)
    plain.sync()
    edits = {
        crm: (small.crm, f"UPDATE customers SET city = '{crm}'"),
        late: (web, f"UPDATE members SET city = '{late}'"),
    }
    in_turn(edits["first"], edits["second"])
    with paused(plain, "web"):
        plain.sync()
    plain.sync()
    assert cities(small) == ["second"] * 3


def test_an_edit_that_agrees_with_the_hub_still_counts_as_the_latest(plain, small):
    web = add_stamped_web(small)
    plain.sync()
    in_turn(
        (small.crm, "UPDATE customers SET city = 'Oslo'"),
        (web, "UPDATE members SET city = 'Rome'"),
        (small.erp, "UPDATE tiers SET ville = 'Oslo'"),
    )
    plain.sync()
    assert cities(small) == ["Oslo"] * 3


def test_a_rejected_row_is_neither_merged_nor_written_nor_deleted(plain, small):
    plain.sync()
    small.erp.sql("UPDATE tiers SET pays = 1, courriel = 'from erp' WHERE nom <> 'c2'")
    small.crm.sql("UPDATE customers SET city = 'from crm' WHERE name = 'c0'")
    small.crm.sql("DELETE FROM customers WHERE name = 'c1'")
    before = plain.contents()
    plain.sync(exit=1)
    assert plain.contents() == before
    small.erp.sql("UPDATE tiers SET pays = NULL")
    plain.sync()
    assert small.agreed()[0][:2] == [("c0", "from erp", "from crm"), ("c1", "from erp", "Paris")]


def test_a_field_in_a_manual_conflict_stays_while_the_others_move(plain, small):
    small.customer["conflicts"] = "manual"
    plain.sync()
    small.crm.sql("UPDATE customers SET city = 'Oslo', email = 'new'")
    small.erp.sql("UPDATE tiers SET ville = 'Lyon'")
    for _ in range(2):
        plain.sync(exit=1)
        assert small.erp.sql("SELECT DISTINCT courriel, ville FROM tiers") == [("new", "Lyon")]
        assert small.crm.sql("SELECT DISTINCT city FROM customers") == [("Oslo",)]


@pytest.mark.parametrize("cycles_between", [0, 1])
def test_a_delete_and_an_insert_of_the_same_customer_keep_its_record(plain, small, cycles_between):
    small.customer["match"] = ["email"]
    plain.sync()
    keys = small.erp.sql("SELECT num, nom FROM tiers")
    small.crm.sql("DELETE FROM customers WHERE name = 'c1'")
    with paused(plain, "erp"):
        for _ in range(cycles_between):
            plain.sync()
    small.crm.insert("customers", name="c1", email="c1@example.com", city="Lyon")
    plain.sync()
    assert small.erp.sql("SELECT num, nom FROM tiers") == keys
    assert cities(small) == ["Paris", "Lyon", "Paris"]


def test_an_insert_waits_for_a_rejected_row_that_matches(plain, small):
    small.customer["match"] = ["email"]
    small.crm.insert(
        "customers", name="Ada", email="ada@example.com", country="Atlantis", updated_at="2001-01-01 00:00:00"
    )
    plain.sync(exit=1)
    small.erp.insert("tiers", nom="Ada", courriel="ada@example.com", ville="London")
    for _ in range(2):
        plain.sync(exit=1)
        assert small.crm.count("customers") == 4
    small.crm.sql("UPDATE customers SET country = NULL")
    plain.sync()
    assert small.agreed()[0][0] == ("Ada", "ada@example.com", "London")


def test_a_row_that_was_linked_while_rejected_beats_a_delete_once_it_is_mended(plain, small):
    small.customer["match"] = ["email"]
    small.crm.insert("customers", name="Ada", email="ada@example.com")
    small.erp.insert("tiers", nom="Ada", courriel="ada@example.com", ville="London", pays=1)
    plain.sync(exit=1)
    small.crm.sql("DELETE FROM customers WHERE name = 'Ada'")
    plain.sync(exit=1)
    small.erp.sql("UPDATE tiers SET pays = NULL")
    plain.sync()
    assert small.agreed()[0][0] == ("Ada", "ada@example.com", "London")


def test_the_delete_of_a_row_that_was_linked_while_rejected_loses_to_the_values_it_never_had(plain, small):
    small.customer["match"] = ["email"]
    small.erp.insert("tiers", nom="twin", courriel="c0@example.com", pays=1)
    plain.sync(exit=1)
    small.erp.sql("DELETE FROM tiers WHERE nom = 'twin'")
    assert plain.sync()["conflicts"] == 1
    assert small.names() == ["c0", "c1", "c2"]


def test_an_insert_looks_for_a_match_that_came_after_the_import(plain, mixed):
    mixed.customer["match"] = ["email"]
    plain.sync()
    mixed.erp.insert("tiers", nom="Ada", courriel="ada@example.com", ville="London")
    with before_the_exports(plain, mixed.erp):
        mixed.crm.insert("customers", name="Ada", email="ada@example.com")
    plain.sync()
    assert mixed.agreed()[0] == [("Ada", "ada@example.com", "London")]


def test_a_delete_loses_to_an_edit_of_a_field_that_its_system_lacks(plain, small):
    web = small.add_web()
    plain.sync()
    small.crm.sql("UPDATE customers SET country = 'France' WHERE name = 'c0'")
    web.sql("DELETE FROM members WHERE name = 'c0'")
    assert plain.sync()["conflicts"] == 1
    assert (len(small.agreed()[0]), web.count("members")) == (3, 3)
    web.sql("DELETE FROM members WHERE name = 'c0'")  # nothing is owed any more
    plain.sync()
    assert len(small.agreed()[0]) == 2


@pytest.mark.parametrize("deleter", ["crm", "erp"])
def test_a_record_that_beats_its_delete_comes_back_with_its_children(plain, deleter):
    shop = Shop(plain, ("sqlite", "sqlite"), cascade=True)
    shop.fill(1, orders_each=2)
    plain.sync()
    shop.crm.sql("DELETE FROM customers" if deleter == "crm" else "UPDATE customers SET city = 'Lyon'")
    shop.erp.sql("DELETE FROM tiers" if deleter == "erp" else "UPDATE tiers SET ville = 'Lyon'")
    plain.sync()
    assert shop.agreed() == [[("c0", "c0@example.com", "Lyon")], [("c0", "c0-0"), ("c0", "c0-1")]]


def test_a_parent_comes_back_for_a_child_that_its_system_cannot_see(plain):
    shop = Shop(plain, ("sqlite", "sqlite"))
    web = shop.add_web()
    shop.fill(1, orders_each=1)
    plain.sync()
    web.sql("DELETE FROM members")
    assert plain.sync()["conflicts"] == 1
    assert (shop.agreed()[1], web.count("members")) == ([("c0", "c0-0")], 1)


def test_a_parents_delete_is_held_with_its_childrens(plain):
    shop = Shop(plain, ("sqlite", "sqlite"), cascade=True)
    shop.fill(1, orders_each=30)
    plain.sync()
    shop.crm.sql("DELETE FROM customers")
    assert plain.sync(exit=1)["rejects"] == 31
    assert (shop.crm.count("customers"), shop.erp.count("tiers")) == (0, 1)
    plain.sync("--allow-deletes")
    assert shop.agreed() == [[], []]


def test_a_delete_never_takes_a_child_that_came_after_the_import(plain):
    shop = Shop(plain, ("sqlite", "postgres"), cascade=True)
    shop.fill(1)
    plain.sync()
    shop.erp.sql("DELETE FROM tiers")
    with before_the_exports(plain, shop.erp, exit=1):
        shop.crm.insert("orders", customer_id=1, label="paid")
    plain.sync()
    assert shop.agreed()[1] == [("c0", "paid")]


def test_an_insert_that_is_given_a_linked_key_shows_a_delete(plain, mixed):
    mixed.crm.sql("DROP TABLE customers")
    mixed.crm.create(
        "customers", "id INTEGER PRIMARY KEY, name TEXT, email TEXT, city TEXT, country TEXT", stamp="updated_at"
    )
    mixed.fill(2)
    plain.sync()
    mixed.erp.insert("tiers", nom="new")
    with before_the_exports(plain, mixed.erp):
        mixed.crm.sql("DELETE FROM customers WHERE id = 2")
    assert mixed.crm.one("SELECT name FROM customers WHERE id = 2") == "new"
    plain.sync()
    assert [name for name, _, _ in mixed.agreed()[0]] == ["c0", "new"]


def test_a_system_is_read_as_of_one_instant(plain, mixed):
    mixed.fill(1, orders_each=1)
    plain.sync()
    del mixed.order["systems"]["erp"]["changed"]
    mixed.erp.sql("CREATE VIEW slow AS SELECT * FROM tiers WHERE pg_advisory_xact_lock_shared(1)::text = ''")
    mixed.customer["systems"]["erp"].update(table="slow", direction="import")
    plain.sync()
    with stalled_cycle(plain, mixed.erp) as application:
        application.sql("UPDATE tiers SET ville = 'Lyon'")
        application.sql("UPDATE commandes SET libelle = 'to Lyon'")
    assert plain.hub("SELECT city, label FROM customer, sale") == [("Paris", "c0-0")]
    plain.sync()
    assert plain.hub("SELECT city, label FROM customer, sale") == [("Lyon", "to Lyon")]


def test_what_the_lock_finds_is_kept_even_if_the_write_is_refused(plain, mixed):
    mixed.fill(1)
    plain.sync()
    mixed.crm.sql("CREATE TRIGGER no BEFORE UPDATE OF city ON customers BEGIN SELECT raise(ABORT, 'no'); END")
    mixed.erp.sql("UPDATE tiers SET ville = 'Lyon'")
    with before_the_exports(plain, mixed.erp, exit=1):
        mixed.crm.sql("UPDATE customers SET email = 'late', updated_at = '2001-01-01 00:00:00'")
    plain.sync(exit=1)
    assert mixed.erp.one("SELECT courriel FROM tiers") == "late"


def test_what_the_lock_finds_is_derived_from_in_the_same_cycle(plain, mixed):
    plain.config["entities"]["reachable"] = {
        "segment": {"of": "customer", "rule": {"field": "email", "equals": "late"}}
    }
    mixed.fill(1)
    plain.sync()
    mixed.erp.sql("UPDATE tiers SET ville = 'Lyon'")
    with before_the_exports(plain, mixed.erp):
        mixed.crm.sql("UPDATE customers SET email = 'late'")
    assert plain.hub("SELECT member FROM reachable") == [(1,)]


def test_a_row_that_is_missing_or_has_a_new_parent_is_left_to_the_next_import(plain, mixed):
    mixed.fill(2, orders_each=1)
    plain.sync()
    mixed.erp.sql("UPDATE commandes SET libelle = libelle || '!'")
    with before_the_exports(plain, mixed.erp):
        mixed.crm.sql("DELETE FROM orders WHERE label = 'c0-0'")
        mixed.crm.sql("UPDATE orders SET customer_id = ?", mixed.crm.insert("customers", name="new"))
    plain.sync()
    assert mixed.agreed()[1] == [("c0", "c0-0!"), ("new", "c1-0!")]


def test_a_pending_batch_is_settled_first_and_keeps_later_edits_owed(plain, mixed):
    plain.sync()
    mixed.crm.insert("customers", name="Ada", city="first")
    kill_once_committed(plain, mixed.erp, lambda: mixed.erp.count("tiers"))
    mixed.crm.sql("UPDATE customers SET city = 'second'")
    with paused(plain, "erp"):
        plain.sync()
    plain.sync()
    assert mixed.agreed()[0] == [("Ada", None, "second")]
    assert plain.json("conflicts") == []


def test_a_restore_is_noticed_in_a_system_that_was_only_read_since_its_backup(plain, small):
    plain.sync()
    restore = back_up(small.erp.raw)
    small.erp.sql("UPDATE tiers SET ville = 'Lyon'")
    plain.sync()
    restore()
    plain.sync("--full", exit=3)
    assert small.crm.sql("SELECT DISTINCT city FROM customers") == [("Lyon",)]


@pytest.mark.parametrize(
    "first, late",
    [
        ("DELETE FROM tiers", "DELETE FROM customers"),
        ("UPDATE tiers SET ville = 'Lyon'", "UPDATE customers SET city = 'Lyon'"),
    ],
)
def test_a_restore_is_noticed_where_only_the_lock_found_a_change(plain, mixed, first, late):
    mixed.fill(1)
    plain.sync()
    restore = back_up(mixed.crm.raw)
    mixed.erp.sql(first)
    with before_the_exports(plain, mixed.erp):
        mixed.crm.sql(late)
    restore()
    assert "resync crm" in plain.run("sync", exit=3).stderr


@pytest.mark.parametrize("change", ["UPDATE customers SET city = 'Oslo'", "DELETE FROM customers"])
def test_a_key_that_is_reused_after_the_import_is_another_row(plain, change):
    shop = Shop(plain, ("sqlite", "sqlite"))
    web = shop.add_web()
    web.sql("DROP TABLE members")
    web.sql("CREATE TABLE members (id INTEGER PRIMARY KEY, name TEXT, email TEXT, city TEXT)")
    shop.fill(1)
    plain.run("prepare", "--apply")
    plain.sync()
    # An import that finds a change advances the receipt, after its snapshot and before any export.
    web.sql(
        "CREATE TRIGGER meddle AFTER UPDATE ON navette_receipt WHEN 'c0' IN (SELECT name FROM members WHERE id = 1) "
        "BEGIN DELETE FROM members WHERE id = 1; INSERT INTO members (id, name) VALUES (1, 'Eve'); END"
    )
    web.insert("members", name="Ada")
    shop.crm.sql(change)
    plain.sync()
    plain.sync()
    survivors = [("c0", "c0@example.com", "Oslo")] if "UPDATE" in change else []
    assert shop.agreed()[0] == [("Ada", None, None), ("Eve", None, None), *survivors]


def test_an_insert_finds_a_match_that_has_just_taken_a_deleted_rows_key(plain, mixed):
    mixed.crm.sql("DROP TABLE customers")
    mixed.crm.create(
        "customers", "id INTEGER PRIMARY KEY, name TEXT, email TEXT, city TEXT, country TEXT", stamp="updated_at"
    )
    mixed.customer["match"] = ["email"]
    mixed.fill(2)
    plain.run("prepare", "--apply")
    plain.sync()
    mixed.erp.insert("tiers", nom="Ada", courriel="ada@example.com")
    with before_the_exports(plain, mixed.erp):
        mixed.crm.sql("DELETE FROM customers WHERE id = 2")
        assert mixed.crm.insert("customers", name="Ada", email="ada@example.com") == 2
    plain.sync()
    assert [name for name, _, _ in mixed.agreed()[0]] == ["Ada", "c0"]
