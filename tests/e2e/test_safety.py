"""Nothing is lost and nothing is doubled: races, crashes, outages and deletes."""

import random
import shutil
import sqlite3
import threading
import time

import psycopg2
import pymysql
import pytest
from moments import kill_before_commit, kill_once_committed
from world import Shop

DATABASE_ERRORS = (sqlite3.Error, psycopg2.Error, pymysql.Error)


@pytest.mark.parametrize("engine", ["postgres", "mariadb"])
def test_a_transaction_that_commits_late(plain, engine):
    shop = Shop(plain, (engine, "sqlite"))
    shop.fill(2)
    plain.sync()
    slow = shop.crm.connect()
    slow.begin()
    slow.sql("UPDATE customers SET city = 'late' WHERE id = 1")
    for round_ in range(4):  # longer than any small overlap
        time.sleep(3)
        shop.crm.sql("UPDATE customers SET city = ? WHERE id = 2", f"prompt {round_}")
        plain.sync()
    slow.sql("COMMIT")
    plain.sync()
    assert [row[2] for row in shop.agreed()[0]] == ["late", "prompt 3"]


def test_stamps_of_whole_seconds_or_null(world, shop):
    shop.fill(1)
    world.sync()
    for round_ in range(8):
        shop.crm.sql(
            "UPDATE customers SET city = ?, updated_at = ?",
            f"v{round_}",
            time.strftime("%Y-%m-%d %H:%M:%S", time.gmtime()),
        )
        world.sync()
        assert shop.erp.one("SELECT ville FROM tiers") == f"v{round_}"
    shop.crm.insert("customers", name="unstamped", updated_at=None)
    world.sync()
    assert len(shop.agreed()[0]) == 2
    shop.crm.sql("UPDATE customers SET city = 'no stamp', updated_at = NULL WHERE name = 'c0'")
    world.sync()
    assert shop.agreed()[0][0][2] == "no stamp"


def test_by_default_the_audit_finds_a_write_that_left_the_stamp_behind(world, shop):
    del world.config["audit"]
    shop.fill(5)
    world.sync()
    shop.crm.sql("UPDATE customers SET city = 'hidden', updated_at = '2001-01-01 00:00:00' WHERE name = 'c1'")
    for _ in range(60):
        time.sleep(1)
        if world.sync()["exported"]:
            break
    assert shop.agreed()[0][1][2] == "hidden"


@pytest.mark.parametrize("engine", ["postgres", "mariadb"])
def test_an_edit_between_import_and_export_is_not_overwritten_unseen(plain, engine):
    shop = Shop(plain, ("sqlite", engine))
    shop.fill(1)
    plain.sync()
    shop.crm.sql("UPDATE customers SET city = 'from crm', email = 'from crm'")
    time.sleep(0.1)
    user = shop.erp.connect()
    user.begin()
    user.sql("UPDATE tiers SET ville = 'from erp', nom = 'from erp'")
    cycle = plain.start("sync")
    time.sleep(2)
    user.sql("COMMIT")
    cycle.wait(120)
    plain.sync()
    assert shop.agreed()[0] == [("from erp", "from crm", "from erp")]
    assert [conflict["lost"]["value"] for conflict in plain.json("conflicts")] == ["from crm"]


def test_killed_at_any_moment(world, shop):
    """Each round adds and edits rows on both sides; erp upper-cases what it is sent."""
    shop.erp.rewrite("tiers", "ville", "upper(NEW.ville)")
    chance = random.Random(7)
    world.sync()

    def work(round_):
        shop.crm.load("customers", ["name", "city"], ((f"a{round_}-{i}", "new") for i in range(200)))
        shop.erp.load("tiers", ["nom"], ((f"b{round_}-{i}",) for i in range(200)))
        shop.crm.sql("UPDATE customers SET city = ? WHERE name LIKE ?", f"edit {round_}", f"a{round_ - 1}-%")

    work(0)
    started = time.monotonic()
    world.sync()
    usual = time.monotonic() - started
    for round_ in range(1, 41):
        work(round_)
        cycle = world.start("sync")
        time.sleep(chance.uniform(0.2, 1.3) * usual)
        cycle.kill()
        cycle.wait()
        shop.erp.insert("tiers", nom=f"after {round_}")  # may take a key that the dead cycle was given
        if round_ % 3 == 0:
            while world.run("sync", exit=(0, 4)).returncode:
                time.sleep(0.1)
    time.sleep(1)
    world.sync()
    crm = sorted(shop.crm.sql("SELECT name, city FROM customers"), key=repr)
    assert len(crm) == len({name for name, _ in crm}) == 41 * 400 + 40
    assert sorted(shop.erp.sql("SELECT nom, ville FROM tiers"), key=repr) == [
        (name, city and city.upper()) for name, city in crm
    ]
    assert [city for _, city in crm if city and city != city.lower()] == []
    assert world.json("conflicts") == []
    world.assert_quiet()


@pytest.mark.parametrize("lost", ["commit", "answer"])
@pytest.mark.parametrize("engine", ["postgres", "mariadb"])
def test_killed_at_the_commit(plain, engine, lost):
    """The target never gets the COMMIT of an insert, or the cycle never hears that it did."""
    shop = Shop(plain, ("sqlite", engine))
    plain.sync()
    shop.crm.insert("customers", name="Lovelace")
    if lost == "commit":
        kill_before_commit(plain, shop.erp, b"Lovelace")
    else:
        kill_once_committed(plain, shop.erp, lambda: shop.erp.count("tiers"))
    plain.sync()
    assert shop.agreed()[0] == [("Lovelace", None, None)]
    assert plain.json("conflicts") == []
    plain.assert_quiet()


def test_applications_writing_during_cycles(world, shop):
    """Each side owns one column of the same rows, so every last write must survive."""
    shop.fill(20, orders_each=1)
    world.sync()
    stop, last, added = threading.Event(), {}, []

    def application(connection, side, update, insert):
        chance, serial = random.Random(side), 0
        while not stop.is_set():
            serial += 1
            name, value = f"c{chance.randrange(20)}", f"{side}{serial}"
            try:
                connection.begin()
                connection.sql(update, value, name)
                connection.sql(insert, value, name)
                time.sleep(chance.uniform(0, 0.02))
                connection.sql("COMMIT")
            except DATABASE_ERRORS:  # chosen as a deadlock's victim
                connection.sql("ROLLBACK")
                continue
            last[side, name] = value
            added.append((name, value))
            time.sleep(0.03)

    threads = [
        threading.Thread(target=application, args=args)
        for args in (
            (
                shop.crm.connect(),
                "crm",
                "UPDATE customers SET email = ? WHERE name = ?",
                "INSERT INTO orders (label, customer_id) SELECT ?, id FROM customers WHERE name = ?",
            ),
            (
                shop.erp.connect(),
                "erp",
                "UPDATE tiers SET ville = ? WHERE nom = ?",
                "INSERT INTO commandes (libelle, fk_tiers) SELECT ?, num FROM tiers WHERE nom = ?",
            ),
        )
    ]
    for thread in threads:
        thread.start()
    try:
        deadline = time.monotonic() + 8
        while time.monotonic() < deadline:
            world.sync()
    finally:
        stop.set()
        for thread in threads:
            thread.join()
    world.sync()
    customers, orders = shop.agreed()
    for name, email, city in customers:
        assert (email, city) == (last.get(("crm", name), f"{name}@example.com"), last.get(("erp", name), "Paris"))
    assert sorted(orders) == sorted(added + [(f"c{i}", f"c{i}-0") for i in range(20)])
    assert world.json("conflicts") == []


def test_one_system_down_stops_only_itself(world, shop):
    web = shop.add_web()
    shop.fill(30)
    world.sync()
    clean = world.last_ok()
    world.config["systems"]["web"]["url"] = "sqlite:unmounted/web.db"
    shop.crm.sql("UPDATE customers SET city = 'Lyon'")
    shop.crm.sql("DELETE FROM customers WHERE name = 'c0'")
    assert "web" in world.run("sync", exit=3).stderr
    assert [row[2] for row in shop.agreed()[0]] == ["Lyon"] * 29
    assert world.last_ok() == clean
    world.config["systems"]["web"]["url"] = web.url
    world.sync()
    assert web.sql("SELECT city FROM members") == [("Lyon",)] * 29


def test_two_cycles_never_overlap(world, shop):
    shop.fill(20_000)
    cycles = [world.start("sync") for _ in range(4)]
    statuses = [cycle.wait(300) for cycle in cycles]
    assert 0 in statuses and set(statuses) <= {0, 4}
    assert shop.erp.count("tiers") == 20_000


def test_an_edit_beats_a_concurrent_delete(world, shop):
    shop.fill(2)
    world.sync()
    shop.erp.sql("UPDATE tiers SET ville = 'Lyon' WHERE nom = 'c0'")
    shop.crm.sql("DELETE FROM customers WHERE name = 'c0'")
    world.sync()
    assert [(name, city) for name, _, city in shop.agreed()[0]] == [("c0", "Lyon"), ("c1", "Paris")]
    assert len(world.json("conflicts")) == 1
    world.assert_quiet()


def test_a_new_child_beats_a_concurrent_delete(world, engines):
    shop = Shop(world, engines, cascade=True)
    shop.fill(1)
    world.sync()
    shop.crm.sql("DELETE FROM customers")
    shop.erp.insert("commandes", fk_tiers=1000, libelle="paid")
    world.sync()
    assert shop.agreed()[1] == [("c0", "paid")]
    world.assert_quiet()


def test_a_delete_does_not_cascade_into_unmapped_tables(world, shop):
    shop.erp.create("banks", "id {key}, owner BIGINT REFERENCES tiers (num) ON DELETE CASCADE")
    shop.fill(1)
    world.sync()
    shop.erp.insert("banks", owner=1000)
    shop.crm.sql("DELETE FROM customers")
    world.sync(exit=1)
    assert (world.reasons(), shop.erp.count("banks")) == (["refused"], 1)
    shop.customer["systems"]["erp"]["on_delete"] = "cascade"
    world.sync()
    assert shop.erp.count("tiers") == 0


def test_a_mass_delete_is_held_and_a_deleted_record_can_be_restored(world, shop):
    shop.fill(200)
    world.sync()
    [(hub_id,)] = world.hub("SELECT hub_id FROM customer WHERE name = 'c7'")
    shop.crm.sql("DELETE FROM customers")
    for _ in range(2):
        world.sync(exit=1)
        assert (set(world.reasons()), shop.erp.count("tiers"), shop.crm.count("customers")) == ({"mass-delete"}, 200, 0)
    world.sync("--allow-deletes")
    assert shop.erp.count("tiers") == 0
    world.run("restore", "customer", f"hub:{hub_id}")
    world.sync()
    assert shop.agreed()[0] == [("c7", "c7@example.com", "Paris")]


def test_unique_values_can_move_swap_and_be_reused(world, engines):
    shop = Shop(world, engines, unique_email=True)
    shop.fill(3)
    world.sync()
    for name, email in (("c0", "parked"), ("c1", "c0@example.com"), ("c0", "c1@example.com")):
        shop.crm.sql("UPDATE customers SET email = ? WHERE name = ?", email, name)
    shop.crm.sql("DELETE FROM customers WHERE name = 'c2'")
    shop.crm.insert("customers", name="heir", email="c2@example.com")
    world.sync()
    assert [row[:2] for row in shop.agreed()[0]] == [
        ("c0", "c1@example.com"),
        ("c1", "c0@example.com"),
        ("heir", "c2@example.com"),
    ]


def test_a_key_reused_after_a_delete_is_a_new_record(world, shop):
    shop.fill(1)
    world.sync()
    shop.crm.sql("DELETE FROM customers")
    world.sync()
    shop.crm.insert("customers", id=1, name="other")
    world.sync()
    assert shop.agreed()[0] == [("other", None, None)]
    assert world.hub("SELECT name FROM customer WHERE deleted_at IS NOT NULL") == [("c0",)]


def test_triggers_that_answer_each_other_are_stopped(world, engines):
    first, second = world.system("first", engines[0]), world.system("second", engines[1])
    for system in (first, second):
        system.create("t", "id {key}, a INTEGER, b INTEGER", stamp="at")
    first.rewrite("t", "b", "NEW.a + 1", when="a")
    second.rewrite("t", "a", "NEW.b + 1", when="b")
    world.entity("t", {"a": "integer", "b": "integer"}, {name: {"changed": "at"} for name in ("first", "second")})
    first.insert("t", a=0, b=0)
    world.sync()
    first.sql("UPDATE t SET b = 1")  # one field only: what a trigger does to a field that we wrote is no answer
    for _ in range(20):
        world.sync(exit=(0, 1))
    assert set(world.reasons()) == {"ping-pong"}
    world.assert_quiet(exit=1)


def test_a_manual_conflict_waits_for_a_person(world, shop):
    shop.customer["conflicts"] = "manual"
    shop.fill(1)
    world.sync()
    shop.crm.sql("UPDATE customers SET city = 'Oslo'")
    shop.erp.sql("UPDATE tiers SET ville = 'Lyon'")
    world.sync(exit=1)
    assert (shop.crm.one("SELECT city FROM customers"), shop.erp.one("SELECT ville FROM tiers")) == ("Oslo", "Lyon")
    [conflict] = world.json("conflicts")
    world.run("resolve", str(conflict["id"]), "--keep", "erp")
    world.sync()
    assert shop.agreed()[0][0][2] == "Lyon"


def test_a_system_restored_from_a_backup_does_not_roll_the_others_back(plain):
    shop = Shop(plain, ("postgres", "sqlite"))
    shop.fill(3)
    plain.sync()
    backup = sqlite3.connect(":memory:")
    shop.erp.raw.backup(backup)
    shop.erp.insert("tiers", nom="after the backup")
    shop.erp.sql("UPDATE tiers SET ville = 'Lyon' WHERE nom = 'c0'")
    plain.sync()
    backup.backup(shop.erp.raw)
    shop.erp.insert("tiers", nom="after the restore")  # takes the lost row's key
    before = shop.crm.contents()
    assert "resync" in plain.run("sync", "--full", exit=3).stderr
    assert shop.crm.contents() == before
    plain.run("resync", "erp")
    plain.sync()
    assert [(name, city) for name, _, city in shop.agreed()[0]] == [
        ("after the backup", None),
        ("after the restore", None),
        ("c0", "Lyon"),
        ("c1", "Paris"),
        ("c2", "Paris"),
    ]


def test_a_hub_restored_from_a_backup_does_not_double_rows(plain):
    shop = Shop(plain, ("sqlite", "sqlite"))
    shop.fill(3)
    plain.sync()
    hub, saved = plain.folder / "navette.db", plain.folder / "saved.db"
    with sqlite3.connect(hub) as live, sqlite3.connect(saved) as copy:
        live.backup(copy)
    live.close()
    copy.close()
    shop.crm.insert("customers", name="later")
    plain.sync()
    for leftover in plain.folder.glob("navette.db-*"):
        leftover.unlink()
    shutil.copy(saved, hub)
    before = plain.contents()
    plain.run("sync", exit=3)
    assert plain.contents() == before


def test_an_old_reject_does_not_make_cycles_read_more(world, shop):
    shop.fill(5000)
    shop.crm.insert("customers", name="Bad", country="Atlantis")
    world.sync(exit=1)
    for _ in range(12):  # outlasts a small overlap
        time.sleep(1)
        shop.crm.sql("UPDATE customers SET city = ? WHERE name = 'c0'", str(time.time()))
        report = world.sync(exit=1)
    assert sum(flow["read"] for flow in report["flows"]) < 100
