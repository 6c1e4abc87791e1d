"""The hub put back from a backup, or lost."""

import time

import pytest
from moments import back_up, back_up_hub, kill_before_commit, paused
from pairs import add_cooks, on_each_engine, people
from world import Shop


@pytest.fixture
def restore_hub(plain, small):
    plain.sync()
    return back_up_hub(plain)


@on_each_engine
def test_a_restored_hub_links_the_rows_made_since(world, shop):
    shop.fill(3)
    world.sync()
    restore_hub = back_up_hub(world)
    shop.crm.insert("orders", customer_id=shop.crm.insert("customers", name="later"), label="paid")
    shop.erp.sql("UPDATE tiers SET ville = 'Lyon' WHERE nom = 'c0'")
    shop.erp.sql("DELETE FROM tiers WHERE nom = 'c1'")
    world.sync()
    restore_hub()
    shop.erp.insert("tiers", nom="newest")
    assert "resync --hub" in world.run("sync", exit=3).stderr
    world.run("resync", "--hub")
    world.sync()
    assert (shop.names(), shop.agreed()[1]) == (["c0", "c2", "later", "newest"], [("later", "paid")])
    world.assert_quiet()


@pytest.mark.parametrize("is_hub_older", [True, False])
def test_the_hub_and_a_system_go_back_to_different_times(plain, small, is_hub_older):
    plain.sync()
    backups = [lambda: back_up_hub(plain), lambda: back_up(small.erp.raw)]
    restores = []
    for name, make_backup in zip(["middle", "last"], backups if is_hub_older else reversed(backups)):
        restores.append(make_backup())
        small.crm.insert("orders", customer_id=small.crm.insert("customers", name=name), label=name)
        small.erp.sql("UPDATE tiers SET ville = ? WHERE nom = 'c0'", name)
        plain.sync()
    before = small.agreed()
    for restore in restores:
        restore()
    for remedy in ["--hub"] if is_hub_older else ["--hub", "erp"]:
        assert f"navette resync {remedy}" in plain.run("sync", exit=3).stderr
        plain.run("resync", remedy)
    plain.sync()
    assert small.agreed() == before


def test_a_restored_hub_does_not_take_a_later_batch_for_its_pending_one(plain):
    shop = Shop(plain, ("sqlite", "postgres"))
    plain.sync()
    shop.crm.insert("customers", name="Lovelace")
    kill_before_commit(plain, shop.erp, b"Lovelace")
    assert plain.hub("SELECT count(*) FROM navette_note WHERE name LIKE 'pending%'") == [(1,)]
    restore = back_up_hub(plain)
    plain.sync()
    restore()
    assert "resync --hub" in plain.run("sync", exit=3).stderr
    plain.run("resync", "--hub")
    plain.sync()
    assert shop.names() == ["Lovelace"]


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


def test_a_second_resync_waits_for_a_rejected_row_that_may_be_a_held_record(plain, small, restore_hub):
    small.crm.insert("customers", name="later")
    plain.sync()
    restore_hub()
    small.erp.sql("UPDATE tiers SET pays = 1 WHERE nom = 'later'")
    plain.run("resync", "--hub")
    plain.sync(exit=1)
    assert "customer erp:1003 is rejected" in plain.run("resync", "--hub", exit=2).stderr
    small.erp.sql("UPDATE tiers SET pays = NULL")
    plain.sync()
    assert small.names() == ["c0", "c1", "c2", "later"]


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


def test_a_restored_hub_holds_back_a_row_whose_match_was_edited(plain, small, restore_hub):
    small.customer["match"] = ["email"]
    small.crm.insert("customers", name="later", email="old@example.com")
    plain.sync()
    restore_hub()
    small.erp.sql("UPDATE tiers SET courriel = 'new@example.com' WHERE nom = 'later'")
    plain.run("resync", "--hub")
    plain.sync(exit=1)
    plain.run("merge", "customer", "erp:1003", "crm:4")
    plain.sync()
    assert small.agreed()[0][3:] == [("later", "new@example.com", None)]


def test_a_restored_hub_holds_back_a_row_that_it_was_about_to_insert(plain, small):
    plain.sync()
    small.crm.insert("customers", name="later")
    with paused(plain, "erp"):
        plain.sync()
    restore = back_up_hub(plain)
    plain.sync()
    restore()
    small.erp.sql("UPDATE tiers SET ville = 'Lyon' WHERE nom = 'later'")
    plain.run("resync", "--hub")
    plain.sync(exit=1)
    assert (small.crm.count("customers"), small.erp.count("tiers")) == (4, 4)


def test_a_restored_hub_holds_back_a_row_whose_twin_is_not_yet_deleted_everywhere(plain, small):
    web = small.add_web()
    plain.sync()
    restore = back_up_hub(plain)
    small.crm.insert("customers", name="later")
    plain.sync()
    restore()
    web.sql("UPDATE members SET city = 'Lyon' WHERE name = 'later'")
    plain.run("resync", "--hub")
    plain.sync(exit=1)
    small.crm.sql("DELETE FROM customers WHERE name = 'later'")
    small.erp.sql("UPDATE tiers SET courriel = 'unseen', tms = '2001-01-01 00:00:00' WHERE nom = 'later'")
    plain.sync(exit=1)
    assert small.erp.sql("SELECT courriel FROM tiers WHERE nom = 'later'") == [("unseen",)]


def test_a_restored_hub_takes_no_echo_of_its_forgotten_writes(plain, small, restore_hub):
    small.erp.rewrite("tiers", "ville", "upper(NEW.ville)", when="ville")
    small.crm.sql("UPDATE customers SET city = 'Lyon' WHERE name = 'c0'")
    time.sleep(0.01)
    plain.sync()
    restore_hub()
    plain.run("resync", "--hub")
    plain.sync()
    assert small.crm.one("SELECT city FROM customers WHERE name = 'c0'") == "Lyon"
    assert small.erp.one("SELECT ville FROM tiers WHERE nom = 'c0'") == "LYON"
    plain.assert_quiet()


def test_a_restored_hub_sees_that_a_key_has_passed_to_another_row(plain, reusing):
    one, two = reusing
    restore = back_up_hub(plain)
    one.sql("DELETE FROM t WHERE name = 'Bob'")
    plain.sync()
    one.insert("t", name="Cy", city="Bern", job="vet")
    two.insert("t", name="Di", city="Riga", job="actor")
    plain.sync()
    restore()
    plain.run("resync", "--hub")
    plain.run("sync", exit=(0, 1))
    plain.sync("--allow-deletes")
    assert people(reusing) == [("Ann", "Oslo"), ("Cy", "Bern"), ("Di", "Riga")]


def test_a_restored_hub_records_that_a_much_edited_row_outlives_its_delete(plain, reusing):
    one, two = reusing
    one.sql("DELETE FROM t WHERE name = 'Bob'")
    two.sql("UPDATE t SET city = 'Pisa', job = 'vet' WHERE name = 'Bob'")
    plain.run("resync", "--hub")
    plain.sync()
    assert people(reusing) == [("Ann", "Oslo"), ("Bob", "Pisa")]
    assert [conflict["lost"]["system"] for conflict in plain.json("conflicts")] == ["one"]


def test_a_member_who_returns_long_after_the_hubs_restore_takes_over_her_row(plain, reusing):
    one, two = reusing
    add_cooks(plain, two)
    plain.sync()
    restore = back_up_hub(plain)
    one.sql("UPDATE t SET job = 'cook'")
    plain.sync()
    restore()
    plain.run("resync", "--hub")
    for job in ("poet", "cook"):
        for system in reusing:
            system.sql("UPDATE t SET job = ? WHERE name = 'Bob'", job)
        plain.sync()
    assert two.sql("SELECT name FROM cooks") == [("Ann",), ("Bob",)]


def test_a_restored_hub_derives_in_the_cycle_that_ends_its_doubts(plain, reusing):
    one, two = reusing
    three = plain.system("three", "sqlite")
    three.create("t", "id {key}, name TEXT, city TEXT, job TEXT")
    plain.config["entities"]["t"]["systems"]["three"] = {}
    add_cooks(plain, two)
    plain.sync()
    for system in reusing:
        system.insert("t", name="Cy")
    three.insert("t", name="Cyril")
    plain.run("resync", "--hub")
    plain.sync(exit=1)
    one.sql("DELETE FROM t WHERE name = 'Cy'")
    one.sql("UPDATE t SET job = 'cook'")
    plain.sync()
    assert two.sql("SELECT name FROM cooks") == [("Ann",), ("Bob",)]


def test_a_restored_hub_tells_of_a_hold_that_rejects_nothing(plain, reusing):
    for system in reusing:
        system.insert("t", name=system.name)
        plain.config["entities"]["t"]["systems"][system.name]["create"] = {"field": "job", "in": ["vet"]}
    plain.run("resync", "--hub")
    assert "nothing is derived" in plain.run("sync").stderr
    plain.run("resync", "--hub")
    assert "nothing is derived" not in plain.run("sync").stderr


def test_a_restored_hub_matches_rows_that_refer_to_each_other(plain):
    one, two = (plain.system(name, "sqlite") for name in ("one", "two"))
    for system in (one, two):
        system.create("t", "id {key}, name TEXT, mate INTEGER")
    plain.entity("t", {"name": "text", "mate": {"ref": "t"}}, {"one": {}, "two": {}}, match=["name"])
    plain.sync()
    restore = back_up_hub(plain)
    one.load("t", ["name", "mate"], [("Ann", 2), ("Bob", 1)])
    plain.sync()
    restore()
    plain.run("resync", "--hub")
    assert (plain.sync()["exported"], two.count("t")) == (0, 2)
