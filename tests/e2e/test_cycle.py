"""The cycle: import, transcode, reject, export in order, move last OK."""

import time
from decimal import Decimal

import pytest
from samples import Sample, as_is, renamed
from systems import as_decimal
from world import Shop


def test_a_row_made_in_one_system_and_edited_in_the_other(world, shop):
    shop.crm.insert("customers", name="Cédric Martin", email="cm@example.com", city="Paris")
    report = world.sync()
    assert (report["ok"], report["imported"], report["exported"], report["rejects"]) == (True, 1, 1, 0)
    shop.erp.sql("UPDATE tiers SET ville = 'Lyon'")
    world.sync()
    assert shop.agreed()[0] == [("Cédric Martin", "cm@example.com", "Lyon")]
    world.assert_quiet()


def test_references_are_transcoded_both_ways(world, shop):
    ada = shop.crm.insert("customers", name="Ada")
    shop.crm.insert("orders", customer_id=ada, label="first")
    world.sync()
    bob = shop.erp.insert("tiers", nom="Bob")
    shop.erp.insert("commandes", fk_tiers=bob, libelle="second")
    shop.erp.insert("commandes", fk_tiers=shop.erp.one("SELECT num FROM tiers WHERE nom = 'Ada'"), libelle="third")
    shop.erp.sql("UPDATE commandes SET fk_tiers = ? WHERE libelle = 'first'", bob)
    world.sync()
    assert shop.agreed()[1] == [("Ada", "third"), ("Bob", "first"), ("Bob", "second")]
    world.assert_quiet()


def test_the_hub_holds_the_universal_model(world, shop):
    ada = shop.crm.insert("customers", name="Ada", country="Norway")
    shop.crm.insert("orders", customer_id=ada, label="first")
    world.sync()
    [(hub_id, crm_id, erp_id, name, country, modified, deleted)] = world.hub(
        "SELECT hub_id, crm_id, erp_id, name, country, modified_at, deleted_at FROM customer"
    )
    assert (str(crm_id), str(erp_id), name, country, deleted) == (str(ada), "1000", "Ada", "NO", None)
    assert modified is not None
    assert world.hub("SELECT customer FROM sale") == [(hub_id,)]


def test_three_systems_converge_in_one_cycle(world, shop):
    web = shop.add_web()
    world.sync()
    shop.crm.insert("customers", name="a")
    shop.erp.insert("tiers", nom="b")
    web.insert("members", name="c")
    world.sync()
    web.sql("UPDATE members SET city = 'Oslo' WHERE name = 'a'")
    world.sync()
    assert shop.agreed()[0] == [("a", None, "Oslo"), ("b", None, None), ("c", None, None)]
    assert sorted(web.sql("SELECT name, email, city FROM members")) == shop.agreed()[0]
    world.assert_quiet()


def test_codes_are_translated_both_ways(world, shop):
    shop.crm.insert("customers", name="Ada", country="France")
    world.sync()
    assert shop.erp.one("SELECT pays FROM tiers") == 250
    shop.erp.sql("UPDATE tiers SET pays = 578")
    world.sync()
    assert shop.crm.one("SELECT country FROM customers") == "Norway"


def test_a_reject_holds_last_ok_and_stops_only_its_own_rows(world, shop):
    assert world.last_ok() is None
    world.sync()
    clean = world.last_ok()
    bad = shop.crm.insert("customers", name="Bad", country="Atlantis")
    shop.crm.insert("orders", customer_id=bad, label="waits")
    shop.crm.insert("customers", name="Good")
    for _ in range(2):
        time.sleep(1.1)
        assert world.sync(exit=1)["ok"] is False
        assert world.last_ok() == clean
    assert shop.erp.sql("SELECT nom FROM tiers") == [("Good",)]
    assert world.reasons() == ["unknown-code", "waiting"]
    [reject] = [r for r in world.json("rejects") if r["reason"] == "unknown-code"]
    assert (reject["entity"], reject["system"], reject["direction"], reject["key"], reject["field"]) == (
        "customer",
        "crm",
        "import",
        str(bad),
        "country",
    )
    assert "Atlantis" in reject["message"]

    world.config["codes"]["country"]["AT"] = {"crm": "Atlantis", "erp": 999}  # the row itself is not touched
    world.sync()
    assert shop.agreed()[1] == [("Bad", "waits")]
    assert world.reasons() == []
    assert world.last_ok() > clean


def test_a_dangling_reference_is_rejected(world, shop):
    for system in (shop.crm, shop.erp):
        system.create("notes", "id {key}, customer BIGINT, body VARCHAR(40)", stamp="at")
    world.entity(
        "note",
        {"customer": {"ref": "customer"}, "body": "text"},
        {name: {"table": "notes", "changed": "at"} for name in ("crm", "erp")},
    )
    shop.crm.insert("notes", customer=404, body="orphan")
    shop.crm.insert("notes", customer=None, body="nobody's")
    world.sync(exit=1)
    assert world.reasons() == ["unknown-reference"]
    assert shop.erp.sql("SELECT customer, body FROM notes") == [(None, "nobody's")]
    shop.crm.sql("DELETE FROM notes WHERE body = 'orphan'")
    world.sync()


def test_rows_that_the_target_refuses_do_not_stop_their_batch(world, engines):
    shop = Shop(world, engines, erp_extra=" CHECK (ville <> 'Nowhere')")
    shop.fill(3000)
    shop.crm.sql("UPDATE customers SET city = 'Nowhere' WHERE id % 30 = 0")
    assert world.sync(exit=1)["rejects"] == 100
    assert shop.erp.count("tiers") == 2900
    assert set(world.reasons()) == {"refused"}
    shop.crm.sql("UPDATE customers SET city = 'Somewhere' WHERE city = 'Nowhere'")
    world.sync()
    assert len(shop.agreed()[0]) == 3000


def test_edits_to_different_fields_both_survive(world, shop):
    shop.fill(1)
    world.sync()
    shop.crm.sql("UPDATE customers SET email = 'new@example.com'")
    shop.erp.sql("UPDATE tiers SET ville = 'Lyon'")
    assert world.sync()["conflicts"] == 0
    assert shop.agreed()[0] == [("c0", "new@example.com", "Lyon")]


def test_the_latest_edit_wins_row_by_row_and_the_loser_is_kept(world, shop):
    shop.fill(2)
    world.sync()
    shop.crm.sql("UPDATE customers SET city = 'early' WHERE name = 'c0'")
    shop.erp.sql("UPDATE tiers SET ville = 'early' WHERE nom = 'c1'")
    time.sleep(0.3)
    shop.erp.sql("UPDATE tiers SET ville = 'late' WHERE nom = 'c0'")
    shop.crm.sql("UPDATE customers SET city = 'late' WHERE name = 'c1'")
    assert world.sync()["conflicts"] == 2
    assert [row[2] for row in shop.agreed()[0]] == ["late", "late"]
    assert sorted(
        (c["field"], c["lost"]["system"], c["lost"]["value"], c["kept"]["value"]) for c in world.json("conflicts")
    ) == [("city", "crm", "early", "late"), ("city", "erp", "early", "late")]
    world.assert_quiet()


def test_priority_can_be_set_per_field(world, shop):
    shop.customer["conflicts"] = ["crm", "erp"]
    shop.customer["fields"]["city"] = {"type": "text", "conflicts": ["erp"]}
    shop.fill(1)
    world.sync()
    shop.crm.sql("UPDATE customers SET email = 'crm', city = 'crm'")
    shop.erp.sql("UPDATE tiers SET courriel = 'erp', ville = 'erp'")
    world.sync()
    assert shop.agreed()[0] == [("c0", "crm", "erp")]


def test_what_a_target_does_to_a_value_never_flows_back(world, engines):
    exact, rough = world.system("exact", engines[0]), world.system("rough", engines[1])
    exact.create("item", "id {key}, name VARCHAR(40), price DECIMAL(12,4), note VARCHAR(40)", stamp="at")
    rough.create("item", "id {key}, name VARCHAR(40), price DECIMAL(12,2), note VARCHAR(40)", stamp="at")
    rough.rewrite("item", "name", "upper(NEW.name)")
    world.entity(
        "item",
        {"name": "text", "price": "decimal", "note": "text"},
        {name: {"changed": "at"} for name in ("exact", "rough")},
    )
    exact.insert("item", name="Widget", price="19.9949")
    world.sync()
    rough.sql("UPDATE item SET note = 'edited'")
    world.sync()
    [(name, price, note)] = exact.sql("SELECT name, price, note FROM item")
    assert (name, as_decimal(price), note) == ("Widget", Decimal("19.9949"), "edited")
    exact.sql("UPDATE item SET name = 'Gadget'")
    world.sync()
    assert (exact.one("SELECT name FROM item"), rough.one("SELECT name FROM item")) == ("Gadget", "GADGET")
    world.assert_quiet()
    assert world.json("conflicts") == []


def test_rows_that_refer_to_each_other(world, engines):
    first, second = world.system("first", engines[0]), world.system("second", engines[1])
    for system, start in ((first, 1), (second, 500)):
        system.create(
            "staff", "id {key}, name VARCHAR(40), boss BIGINT REFERENCES staff (id)", stamp="at", first_key=start
        )
    world.entity(
        "staff", {"name": "text", "boss": {"ref": "staff"}}, {name: {"changed": "at"} for name in ("first", "second")}
    )
    first.load("staff", ["name"], ((f"s{i}",) for i in range(300)))
    first.sql("UPDATE staff SET boss = id + 1 WHERE id < 300")  # every child before its parent
    first.sql("UPDATE staff SET boss = 298 WHERE id = 300")  # a loop of three
    first.sql("UPDATE staff SET boss = id WHERE id = 1")
    world.sync()
    pairs = "SELECT s.name, b.name FROM staff s JOIN staff b ON b.id = s.boss"
    assert sorted(second.sql(pairs)) == sorted(first.sql(pairs))
    assert second.count("staff") == 300
    world.assert_quiet()


def test_deletes_go_children_first_and_after_updates(world, shop):
    shop.fill(3, orders_each=2)
    world.sync()
    keys = dict(shop.erp.sql("SELECT nom, num FROM tiers"))
    shop.erp.sql("DELETE FROM commandes WHERE fk_tiers = ?", keys["c0"])
    shop.erp.sql("UPDATE commandes SET fk_tiers = ? WHERE fk_tiers = ?", keys["c2"], keys["c1"])
    shop.erp.sql("DELETE FROM tiers WHERE nom <> 'c2'")
    world.sync()
    assert shop.agreed()[1] == [("c2", "c1-0"), ("c2", "c1-1"), ("c2", "c2-0"), ("c2", "c2-1")]
    assert shop.crm.count("customers") == 1
    world.assert_quiet()


def test_a_field_that_the_source_lacks_gets_the_targets_default(world, shop):
    shop.erp.sql("ALTER TABLE tiers ADD COLUMN niveau VARCHAR(10) NOT NULL DEFAULT 'basic'")
    shop.customer["systems"]["crm"]["columns"] = {field: field for field in shop.customer["fields"]}
    shop.customer["fields"]["level"] = "text"
    shop.customer["systems"]["erp"]["columns"]["level"] = "niveau"
    shop.fill(1)
    world.sync()
    assert shop.erp.one("SELECT niveau FROM tiers") == "basic"


def test_two_populated_systems_are_not_merged_blindly(world, shop):
    shop.crm.insert("customers", name="Ada", email="ada@example.com")
    shop.crm.insert("customers", name="No mail")
    shop.erp.insert("tiers", nom="Ada", courriel=" ADA@example.com", ville="London")
    shop.erp.insert("tiers", nom="No mail either")
    before = world.contents()
    assert "match" in world.run("sync", exit=2).stderr
    assert world.contents() == before

    shop.customer["match"] = ["email"]
    world.sync()
    assert [(name, city) for name, _, city in shop.agreed()[0]] == [
        ("Ada", "London"),
        ("No mail either", None),
        ("No mail", None),
    ]
    world.assert_quiet()


@pytest.mark.parametrize("name", ["chinook", "northwind", "sakila"])
def test_a_public_database_arrives_whole(world, engines, name):
    sample = Sample(name)
    origin, mirror = world.system("origin", engines[0]), world.system("mirror", engines[1])
    sample.create(origin)
    sample.load(origin)
    sample.create(mirror, renamed, first_key=700_000)
    sample.map(world, {"origin": as_is, "mirror": renamed})
    before = origin.contents()
    assert world.sync()["imported"] == sum(table["rows"] for table in sample.tables.values())
    sample.assert_same(sample.read(origin), sample.read(mirror, renamed))
    world.assert_quiet()
    assert origin.contents() == before


def test_the_demo_leaves_a_working_hub(plain):
    plain.config = None
    plain.run("demo", "shown")
    assert plain.json("-c", "shown/navette.yaml", "status")["last_ok"] is not None
    assert plain.json("sync", "-c", "shown/navette.yaml")["exported"] == 0
