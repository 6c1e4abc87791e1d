"""A system, or the hub, put back from a backup."""

import time

import pytest
from moments import back_up, back_up_hub, back_up_system, kill_before_commit, paused
from pairs import on_each_engine
from world import Shop


@pytest.fixture
def restore_hub(plain, small):
    plain.sync()
    return back_up_hub(plain)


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


@pytest.fixture
def reusing(plain):
    """Two tables that give a deleted row's key to the next, with two people in each."""
    systems = [plain.system(name, "sqlite") for name in ("one", "two")]
    for system in systems:
        system.create("t", "id INTEGER PRIMARY KEY, name TEXT, city TEXT, job TEXT", stamp="at")
    fields = dict.fromkeys(["name", "city", "job"], "text")
    plain.entity("t", fields, {system.name: {"changed": "at"} for system in systems}, match="none")
    systems[0].load("t", list(fields), [("Ann", "Oslo", "cook"), ("Bob", "Rome", "poet")])
    plain.sync()
    return systems


def people(systems):
    [rows] = {tuple(system.sql("SELECT name, city FROM t ORDER BY name")) for system in systems}
    return list(rows)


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


def add_cooks(plain, two, key="INTEGER PRIMARY KEY"):
    two.create("cooks", f"id {key}, name TEXT")
    plain.config["entities"]["cooks"] = {
        "segment": {"of": "t", "rule": {"field": "job", "in": ["cook"]}, "carry": ["name"]},
        "systems": {"two": {"columns": {"name": "name"}}},
    }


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
