"""A system put back from a backup, and keys that pass to other rows."""

import time

import pytest
from moments import back_up, back_up_system
from pairs import add_cooks, on_each_engine, people


@on_each_engine
def test_a_system_gets_back_its_rows_edits_and_deletes_and_keeps_its_new_work(world, shop):
    shop.fill(3)
    world.sync()
    shop.erp.insert("tiers", nom="before the backup")  # not imported yet
    restore = back_up_system(shop.erp)
    world.sync()
    shop.crm.sql("UPDATE customers SET city = 'Lyon' WHERE name IN ('c0', 'before the backup')")
    shop.crm.sql("DELETE FROM customers WHERE name = 'c1'")
    shop.crm.insert("orders", customer_id=shop.crm.insert("customers", name="after the backup"), label="lost")
    world.sync()
    restore()
    shop.erp.sql("UPDATE tiers SET courriel = 'edited since' WHERE nom = 'c2'")
    shop.erp.insert("tiers", nom="after the restore")  # under a lost row's key
    world.sync(exit=3)
    losses = world.json("resync", "erp")
    assert (losses["rows"], losses["edits"], losses["deletes"]) == (2, 2, 1)
    world.sync()
    assert shop.agreed() == [
        [
            ("after the backup", None, None),
            ("after the restore", None, None),
            ("before the backup", None, "Lyon"),
            ("c0", "c0@example.com", "Lyon"),
            ("c2", "edited since", "Paris"),
        ],
        [("after the backup", "lost")],
    ]
    world.assert_quiet()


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


def test_tables_that_are_restored_without_their_receipts(plain, small):
    plain.sync()
    small.erp.sql("CREATE TABLE saved AS SELECT * FROM tiers")
    small.crm.sql("UPDATE customers SET city = 'Lyon' WHERE name = 'c0'")
    small.erp.sql("UPDATE tiers SET ville = 'Oslo' WHERE nom = 'c1'")
    small.crm.sql("DELETE FROM customers WHERE name = 'c2'")
    small.erp.insert("tiers", nom="later")
    plain.sync()
    before = small.agreed()
    small.erp.raw.executescript("DELETE FROM tiers; INSERT INTO tiers SELECT * FROM saved; DELETE FROM navette_receipt")
    plain.run("resync", "erp", "--rest", "linked")
    plain.sync()
    assert small.agreed() == before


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


def test_stamps_that_come_back_from_the_future_are_no_restore(plain, small):
    for entity in (small.customer, small.order):
        entity["systems"]["crm"]["direction"] = "import"
    small.crm.sql("UPDATE customers SET updated_at = datetime('now', '+2 hours')")
    plain.sync()
    small.crm.sql("UPDATE customers SET city = 'Lyon'")
    assert plain.sync()["exported"] == 3


@pytest.mark.parametrize(
    "answer, expected",
    [
        (["--link", "t:3=hub:3"], [("Cy", "Bern")]),
        (["--rest", "linked"], [("Cy", "Bern")]),
        (["--rest", "new"], [("Cy", "Bern"), ("Cyril", "Bern")]),
    ],
)
def test_resync_asks_of_a_row_that_may_or_may_not_be_new(plain, reusing, answer, expected):
    one, two = reusing
    two.insert("t", name="Cy", city="Bern")
    restore = back_up(two.raw)
    plain.sync()
    restore()
    time.sleep(0.01)
    two.sql("UPDATE t SET name = 'Cyril' WHERE id = 3")
    asked = plain.run("resync", "two", exit=1).stdout
    assert """--link 't:3=hub:3'  (name is "Cyril" here and "Cy" in the hub)""" in asked
    plain.sync(exit=3)
    for wrong in ("t:3", "t:3=hub:1", "t:1=hub:3", "t:9=hub:3", "t:3=hub:9", "u:3=hub:3"):
        plain.run("resync", "two", "--link", wrong, exit=2)
    plain.run("resync", "two", *answer)
    assert plain.sync()["conflicts"] == 2 - len(expected)
    assert people(reusing)[2:] == expected


def lose_two_keys(plain, small, is_deleted=False):
    """erp goes back to before c0 twice beat its delete there."""
    plain.sync()
    restore = back_up(small.erp.raw)
    for city in ("Lyon", "Nice"):
        small.erp.sql("DELETE FROM tiers WHERE nom = 'c0'")
        small.crm.sql("UPDATE customers SET city = ? WHERE name = 'c0'", city)
        plain.sync()
    if is_deleted:
        small.crm.sql("DELETE FROM customers WHERE name = 'c0'")
        plain.sync()
    restore()


@pytest.mark.parametrize("match", ["none", ["email"]])
def test_resync_finds_a_row_whose_record_has_had_two_keys_since(plain, small, match):
    small.customer["match"] = match
    lose_two_keys(plain, small)
    doubts = plain.json("resync", "erp", exit=match == "none")["doubts"]
    assert [doubt["link"] for doubt in doubts] == ["customer:1000=hub:1"] * (match == "none")
    plain.run("resync", "erp", "--rest", "linked")
    assert plain.sync()["imported"] == 0
    assert [city for _, _, city in small.agreed()[0]] == ["Nice", "Paris", "Paris"]


@pytest.mark.parametrize("is_deleted", [False, True])
def test_resync_asks_of_such_a_row_although_it_was_much_edited_since(plain, small, is_deleted):
    lose_two_keys(plain, small, is_deleted)
    small.erp.sql("UPDATE tiers SET courriel = 'edited' WHERE nom = 'c0'")
    assert "customer:1000=hub:1" in plain.run("resync", "erp", exit=1).stdout


@pytest.mark.parametrize("key, jobs", [("INTEGER PRIMARY KEY", ["chef"]), ("{key}", ["chef", "cook", "chef"])])
def test_a_restore_does_not_bring_back_a_withdrawn_member(plain, reusing, key, jobs):
    one, two = reusing
    add_cooks(plain, two, key)
    plain.sync()
    restore = back_up(two.raw)
    for job in jobs:
        one.sql("UPDATE t SET job = ? WHERE name = 'Ann'", job)
        plain.sync()
    restore()
    assert "cooks:1=hub:1" in plain.run("resync", "two", exit=1).stdout
    plain.run("resync", "two", "--rest", "linked")
    plain.sync()
    assert two.count("cooks") == 0


@pytest.mark.parametrize("remedy", [("merge", "t", "hub:2", "one:2"), ("sync", "--allow-deletes")])
def test_a_row_much_like_the_held_one_whose_key_it_has_is_not_doubled(plain, reusing, remedy):
    one, two = reusing
    plain.config["entities"]["t"]["max_deletes"] = 0
    one.sql("DELETE FROM t WHERE name = 'Bob'")
    plain.sync(exit=1)
    one.insert("t", name="Bob", city="Pisa", job="poet")
    for _ in range(2):
        plain.sync(exit=1)
        assert (sorted(plain.reasons()), two.count("t")) == (["ambiguous-match", "mass-delete"], 2)
    plain.run(*remedy)
    plain.sync()
    assert people(reusing) == [("Ann", "Oslo"), ("Bob", "Pisa")]


def test_a_key_reused_straight_after_prepare_is_a_new_record(plain, reusing):
    one, _ = reusing
    plain.run("prepare", "--apply")
    one.sql("DELETE FROM t WHERE name = 'Bob'")
    one.insert("t", name="Cy", city="Bern")
    plain.sync()
    assert plain.hub("SELECT name FROM t WHERE deleted_at IS NOT NULL") == [("Bob",)]
    assert people(reusing) == [("Ann", "Oslo"), ("Cy", "Bern")]


@on_each_engine
def test_a_key_that_the_application_gives_again_is_a_new_record_unless_the_row_is_replaced(world, shop):
    shop.fill(3)
    world.run("prepare", "--apply")
    world.sync()
    shop.crm.sql("DELETE FROM customers WHERE id = 3")
    world.sync()
    shop.crm.sql("DELETE FROM customers")
    shop.crm.insert("customers", id=1, name="other", city="Paris")
    shop.crm.insert("customers", id=2, name="c1", email="c1@example.com", city="Lyon")
    shop.crm.insert("customers", id=3, name="third")
    world.sync()
    shop.crm.sql("UPDATE customers SET name = upper(name), email = NULL, city = 'Oslo'")
    shop.crm.sql("UPDATE customers SET name = 'renamed' WHERE id = 3")
    world.sync("--since", "1h")
    assert sorted(world.hub("SELECT name FROM customer WHERE deleted_at IS NOT NULL")) == [("c0",), ("c2",)]
    assert shop.names() == ["C1", "OTHER", "renamed"]
    world.assert_quiet()


def test_a_reused_key_is_noticed_after_a_first_cycle_that_found_no_safe_position(plain):
    one, two = (plain.system(name, "sqlite") for name in ("one", "two"))
    for system in (one, two):
        system.create("t", "id INTEGER PRIMARY KEY, name TEXT", stamp="at")
    plain.entity("t", {"name": "text"}, {"one": {"changed": "at", "direction": "import"}, "two": {"changed": "at"}})
    one.insert("t", name="Ann")
    plain.run("prepare", "--apply")
    one.begin()
    plain.sync()
    one.sql("DELETE FROM t")
    one.insert("t", name="Bob")
    one.sql("COMMIT")
    time.sleep(1)
    plain.sync()
    assert plain.hub("SELECT name, deleted_at IS NULL FROM t ORDER BY 1") == [("Ann", 0), ("Bob", 1)]


def test_a_value_that_only_the_backup_has_is_taken(plain, small):
    web = small.add_web()
    small.customer["match"] = "none"
    web.insert("members", name="Ada", city="London")
    plain.sync()
    small.erp.sql("UPDATE tiers SET pays = 250, tms = '2001-01-01 00:00:00' WHERE nom = 'Ada'")
    restore = back_up(small.erp.raw)
    small.erp.sql("DELETE FROM tiers WHERE nom = 'Ada'")
    web.sql("UPDATE members SET city = 'Oslo' WHERE name = 'Ada'")
    plain.sync()
    restore()
    plain.run("resync", "erp", "--rest", "linked")
    plain.sync()
    assert small.crm.sql("SELECT city, country FROM customers WHERE name = 'Ada'") == [("Oslo", "France")]
