"""A system, or the hub, put back from a backup."""

import sqlite3
import time

import pytest
from moments import back_up
from world import Shop


@pytest.fixture
def restore_hub(plain, small):
    plain.sync()
    hub = sqlite3.connect(plain.folder / "navette.db")
    yield back_up(hub)
    hub.close()


def test_a_system_gets_back_its_rows_edits_and_deletes_and_keeps_its_new_work(plain, small):
    plain.sync()
    small.erp.insert("tiers", nom="before the backup")  # not imported yet
    restore = back_up(small.erp.raw)
    plain.sync()
    small.crm.sql("UPDATE customers SET city = 'Lyon' WHERE name IN ('c0', 'before the backup')")
    small.crm.sql("DELETE FROM customers WHERE name = 'c1'")
    small.crm.insert("orders", customer_id=small.crm.insert("customers", name="after the backup"), label="lost")
    plain.sync()
    restore()
    small.erp.sql("UPDATE tiers SET courriel = 'edited since' WHERE nom = 'c2'")
    plain.sync(exit=3)
    losses = plain.json("resync", "erp")
    assert (losses["rows"], losses["edits"], losses["deletes"]) == (2, 2, 1)
    plain.sync()
    assert small.agreed() == [
        [
            ("after the backup", None, None),
            ("before the backup", None, "Lyon"),
            ("c0", "c0@example.com", "Lyon"),
            ("c2", "edited since", "Paris"),
        ],
        [("after the backup", "lost")],
    ]
    plain.assert_quiet()


def test_a_backup_from_before_the_first_cycle(plain, small):
    restore = back_up(small.crm.raw)
    plain.sync()
    small.erp.sql("UPDATE tiers SET ville = 'Lyon' WHERE nom = 'c0'")
    plain.sync()
    restore()
    plain.sync(exit=3)
    plain.run("resync", "crm")
    plain.sync()
    assert [city for _, _, city in small.agreed()[0]] == ["Lyon", "Paris", "Paris"]


def test_a_soft_delete_that_was_lost_is_no_undelete(plain, small):
    small.erp.sql("ALTER TABLE tiers ADD COLUMN parti INTEGER DEFAULT 0")
    small.customer["systems"]["erp"]["deleted"] = {"column": "parti", "value": 1, "alive": 0}
    plain.sync()
    restore = back_up(small.erp.raw)
    small.crm.sql("DELETE FROM customers WHERE name = 'c1'")
    plain.sync()
    restore()
    plain.run("resync", "erp")
    plain.sync()
    assert (small.crm.count("customers"), small.erp.sql("SELECT nom FROM tiers WHERE parti = 1")) == (2, [("c1",)])


def test_an_edit_that_won_a_manual_conflict_is_put_back(plain, small):
    small.customer["conflicts"] = "manual"
    plain.sync()
    restore = back_up(small.erp.raw)
    small.crm.sql("UPDATE customers SET city = 'Nice' WHERE name = 'c0'")
    small.erp.sql("UPDATE tiers SET ville = 'Lyon' WHERE nom = 'c0'")
    plain.sync(exit=1)
    plain.run("resolve", "1", "--keep", "erp")
    plain.sync()
    restore()
    plain.sync(exit=3)
    plain.run("resync", "erp")
    plain.sync()
    assert [city for _, _, city in small.agreed()[0]] == ["Lyon", "Paris", "Paris"]


def test_resync_of_a_system_that_lost_nothing_changes_nothing(plain, small):
    plain.sync()
    assert plain.json("resync", "erp")["restored"] is False
    plain.assert_quiet()
    plain.run("resync", exit=2)
    plain.run("resync", "erp", "--hub", exit=2)


def test_a_system_that_is_never_written_is_given_away_by_its_stamps(plain, small):
    for entity in (small.customer, small.order):
        entity["systems"]["crm"]["direction"] = "import"
    plain.sync()
    restore = back_up(small.crm.raw)
    time.sleep(0.01)
    small.crm.sql("UPDATE customers SET city = 'Lyon' WHERE name = 'c0'")
    small.crm.insert("customers", name="later")
    plain.sync()
    restore()
    before = small.erp.contents()
    assert "resync crm" in plain.run("sync", exit=3).stderr
    plain.run("resync", "crm")
    plain.assert_quiet()
    assert small.erp.contents() == before


def test_a_restored_hub_links_the_rows_made_since(plain, small, restore_hub):
    small.crm.insert("orders", customer_id=small.crm.insert("customers", name="later"), label="paid")
    small.erp.sql("UPDATE tiers SET ville = 'Lyon' WHERE nom = 'c0'")
    small.erp.sql("DELETE FROM tiers WHERE nom = 'c1'")
    plain.sync()
    restore_hub()
    small.erp.insert("tiers", nom="newest")
    assert "resync --hub" in plain.run("sync", exit=3).stderr
    plain.run("resync", "--hub")
    plain.sync()
    assert (small.names(), small.agreed()[1]) == (["c0", "c2", "later", "newest"], [("later", "paid")])
    plain.assert_quiet()


def test_a_restored_hub_holds_back_inserts_that_may_double_a_row(plain, small, restore_hub):
    small.crm.insert("customers", name="later")
    plain.sync()
    restore_hub()
    small.erp.sql("UPDATE tiers SET ville = 'Lyon' WHERE nom = 'later'")
    small.crm.insert("customers", name="another")
    plain.run("resync", "--hub")
    before = plain.contents()
    plain.sync(exit=1)
    assert (plain.contents(), set(plain.reasons())) == (before, {"ambiguous-match"})
    plain.run("merge", "customer", "crm:4", "erp:1003")
    plain.sync()
    assert small.names() == ["another", "c0", "c1", "c2", "later"]


def test_a_second_resync_lets_the_held_inserts_through(plain, small, restore_hub):
    small.crm.insert("customers", name="later")
    plain.sync()
    restore_hub()
    small.crm.insert("customers", name="one")
    small.erp.insert("tiers", nom="other")
    for status in (1, 0):
        plain.run("resync", "--hub")
        plain.sync(exit=status)
    assert small.names() == ["c0", "c1", "c2", "later", "one", "other"]


@pytest.mark.parametrize("engine", ["sqlite", "postgres", "mariadb"])
def test_a_hub_that_is_lost_doubles_nothing(plain, engine):
    shop = Shop(plain, ("sqlite", engine))
    shop.fill(3, 1)
    shop.erp.insert("tiers", nom="own")
    shop.customer["match"] = shop.order["match"] = "none"
    plain.sync()
    before = shop.agreed()
    for file in plain.folder.glob("navette.db*"):
        file.unlink()
    assert "navette resync --hub" in plain.run("sync", exit=2).stderr
    plain.run("resync", "--hub")
    plain.sync()
    assert shop.agreed() == before
