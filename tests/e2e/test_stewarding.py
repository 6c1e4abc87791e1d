"""What a person does to records, and what the next cycle makes of it."""

import time

import pytest
from world import Shop


@pytest.fixture(params=["sqlite", "postgres"])
def engines(request):
    return ("sqlite", "sqlite", request.param)


def hub_bytes(world):
    return b"".join(path.read_bytes() for path in world.folder.glob("navette.db*"))


def edit_both(shop):
    shop.crm.sql("UPDATE customers SET city = 'Oslo' WHERE name = 'c0'")
    shop.erp.sql("UPDATE tiers SET ville = 'Lyon' WHERE nom = 'c0'")


def test_show_tells_what_is_owed_and_why_it_is_stuck(plain):
    shop = Shop(plain, ("sqlite", "sqlite"), erp_extra=" CHECK (ville = 'Paris')")
    shop.fill(1)
    plain.sync()
    shop.crm.sql("UPDATE customers SET city = ?", "\x1b[2JOslo")
    plain.sync(exit=1)
    erp = plain.json("show", "customer", "hub:1")["systems"]["erp"]
    assert (erp["state"], erp["owed"], erp["fields"]["city"]) == ("rejected", ["city"], "Paris")
    text = plain.run("show", "customer", "erp:1000").stdout
    assert "in erp *" in text and "refused" in text and "\x1b" not in text


@pytest.mark.parametrize(
    "args, words",
    [
        (("show", "custmer", "crm:1"), 'Did you mean "customer"'),
        (("restore", "customer", "crm:99"), "knows no customer crm:99"),
        (("restore", "customer", "crm:1"), "is not deleted"),
        (("merge", "customer", "crm:1", "erp:1000"), "one record already"),
        (("split", "customer", "hub:1"), "SYSTEM:KEY"),
        (("forget", "customer", "crm:1"), "--yes"),
        (("resolve", "9", "--keep", "crm"), "no conflict 9"),
        (("retire", "erp"), "still names"),
    ],
    ids=lambda value: value[0] if isinstance(value, tuple) else "",
)
def test_a_wrong_call_changes_nothing(plain, small, args, words):
    plain.sync()
    before = plain.hub("SELECT * FROM customer")
    assert words in plain.run(*args, exit=2).stderr
    assert plain.hub("SELECT * FROM customer") == before


def test_resolve_reverses_a_conflict_and_then_itself(world, shop):
    shop.customer["conflicts"] = ["crm"]
    shop.fill(1)
    world.sync()
    edit_both(shop)
    world.sync()
    [conflict] = world.json("conflicts")
    assert "--keep crm or --keep erp" in world.run("resolve", str(conflict["id"]), "--keep", "web", exit=2).stderr
    for system, city in (("erp", "Lyon"), ("crm", "Oslo")):
        world.run("resolve", str(conflict["id"]), "--keep", system)
        world.sync()
        assert shop.agreed()[0][0][2] == city
        assert [(c["id"], c["kept"]["value"]) for c in world.json("conflicts")] == [(conflict["id"], city)]


def test_resolve_records_a_later_value_that_it_replaces(plain, small):
    small.customer["conflicts"] = ["crm"]
    plain.sync()
    edit_both(small)
    plain.sync()
    small.crm.sql("UPDATE customers SET city = 'Leeds' WHERE name = 'c0'")
    plain.sync()
    plain.run("resolve", "1", "--keep", "erp")
    assert [conflict["lost"]["value"] for conflict in plain.json("conflicts")] == ["Leeds", "Oslo"]


def test_an_edit_after_resolve_is_not_overwritten(plain, small):
    small.customer["conflicts"] = "manual"
    plain.sync()
    edit_both(small)
    plain.sync(exit=1)
    plain.run("resolve", "1", "--keep", "crm")
    assert plain.reasons() == []
    small.erp.sql("UPDATE tiers SET ville = 'Nice' WHERE nom = 'c0'")
    plain.sync(exit=1)
    [conflict] = plain.json("conflicts", "--open")
    assert conflict["lost"] == {"system": "erp", "value": "Nice"}
    plain.run("resolve", str(conflict["id"]), "--keep", "crm")
    plain.sync()
    assert small.agreed()[0][0][2] == "Oslo"
    plain.assert_quiet()


def test_resolve_lets_a_delete_win_after_all(plain, small):
    plain.sync()
    small.crm.sql("DELETE FROM customers WHERE id = 1")
    small.erp.sql("UPDATE tiers SET ville = 'Lyon' WHERE nom = 'c0'")
    plain.sync()
    assert small.names() == ["c0", "c1", "c2"]
    plain.run("resolve", "1", "--keep", "crm")
    plain.sync()
    assert small.names() == ["c1", "c2"]


def test_restore_by_an_old_key_brings_the_children(world, shop):
    shop.fill(2, orders_each=2)
    world.sync()
    before = shop.agreed()
    shop.crm.sql("DELETE FROM orders WHERE customer_id = 1")
    shop.crm.sql("DELETE FROM customers WHERE id = 1")
    world.sync()
    assert world.json("show", "customer", "erp:1000")["deleted"]
    assert world.json("restore", "customer", "crm:1")["restored"] == 3
    world.sync()
    assert shop.agreed() == before
    world.assert_quiet()


def test_restore_undoes_a_held_delete(plain, small):
    small.customer["max_deletes"] = 1
    plain.sync()
    small.crm.sql("DELETE FROM customers WHERE id < 3")
    plain.sync(exit=1)
    plain.run("restore", "customer", "crm:1")
    plain.sync("--allow-deletes")
    assert small.names() == ["c0", "c2"]


def test_merge_fills_nulls_and_records_what_lost(world, shop):
    shop.crm.insert("customers", name="Ada", city="Paris")
    shop.crm.insert("customers", name="A. King", email="ada@example.com")
    world.sync()
    merged = world.json("merge", "customer", "crm:1", "crm:2", "--yes")
    assert (merged["filled"], merged["deletes"]) == (["email"], ["crm:2", "erp:1001"])
    world.sync()
    assert shop.agreed()[0] == [("Ada", "ada@example.com", "Paris")]
    assert [conflict["lost"]["value"] for conflict in world.json("conflicts")] == ["A. King"]
    assert "merged into hub:1" in world.run("show", "customer", "crm:2").stdout
    world.assert_quiet()


def test_merge_keeps_a_reference_of_a_record_to_itself(plain):
    system = plain.system("staff", "sqlite")
    system.create("t", "id {key}, boss BIGINT")
    plain.entity("t", {"boss": {"ref": "t"}}, {"staff": {}})
    system.load("t", ["boss"], [(None,), (2,)])
    plain.sync()
    plain.run("merge", "t", "staff:1", "staff:2", "--yes")
    plain.sync()
    assert system.sql("SELECT id, boss FROM t") == [(1, 1)]


def test_split_undoes_a_merge_with_its_children(plain):
    shop = Shop(plain, ("sqlite", "sqlite"))
    shop.customer["match"] = shop.order["match"] = "none"
    shop.crm.insert("orders", customer_id=shop.crm.insert("customers", name="Ada", city="Paris"), label="a")
    shop.erp.insert("commandes", fk_tiers=shop.erp.insert("tiers", nom="Bob", courriel="b@example.com"), libelle="b")
    for binding in shop.customer["systems"].values():
        binding["create"] = False
    plain.sync(exit=(0, 1))
    plain.run("merge", "customer", "crm:1", "erp:1000")
    assert "navette split" in plain.run("restore", "customer", "hub:2", exit=2).stderr
    plain.sync()
    assert shop.agreed() == [[("Ada", "b@example.com", "Paris")], [("Ada", "a"), ("Ada", "b")]]
    plain.assert_quiet()

    for binding in shop.customer["systems"].values():
        del binding["create"]
    shop.crm.sql("UPDATE customers SET city = 'Leeds'")
    plain.sync()
    plain.run("split", "customer", "erp:1000")
    plain.sync()
    assert shop.agreed() == [[("Ada", None, "Leeds"), ("Bob", "b@example.com", None)], [("Ada", "a"), ("Bob", "b")]]
    plain.assert_quiet()


@pytest.mark.parametrize("row", ["crm:1", "erp:1000"])
@pytest.mark.parametrize("winner", ["crm", "erp"])
def test_split_works_from_either_side_whoever_won(plain, row, winner):
    shop = Shop(plain, ("sqlite", "sqlite"))
    shop.customer.update(match=["email"], conflicts=[winner])
    shop.crm.insert("customers", name="Ada", email="info@example.com", city="Paris")
    shop.erp.insert("tiers", nom="Bob", courriel="info@example.com")
    plain.sync()
    plain.run("split", "customer", row)
    plain.sync()
    assert shop.agreed()[0] == [("Ada", "info@example.com", "Paris"), ("Bob", "info@example.com", None)]
    assert shop.crm.one("SELECT name FROM customers WHERE id = 1") == "Ada"


def test_merge_and_split_place_ambiguous_rows(plain):
    shop = Shop(plain, ("sqlite", "sqlite"))
    shop.customer.update(match=["email"], conflicts=["crm"])
    shop.crm.insert("customers", name="Ada", email="info@example.com")
    shop.erp.load("tiers", ["nom", "courriel"], [("Ada K", "info@example.com"), ("Bob", "info@example.com")])
    plain.sync(exit=1)
    plain.run("merge", "customer", "crm:1", "erp:1000")
    plain.run("split", "customer", "erp:1001")
    plain.sync()
    assert shop.names() == ["Ada", "Bob"]
    plain.assert_quiet()


def test_forget_with_cascade_erases_children_merged_records_and_old_fields(plain):
    shop = Shop(plain, ("sqlite", "sqlite"))
    shop.fill(1, orders_each=1)
    key = shop.crm.insert("customers", name="Erasmus", city="Rotterdam")
    shop.crm.insert("orders", customer_id=key, label="Folly")
    twin = shop.crm.insert("customers", name="Desiderius", city="Basel")
    plain.sync()
    plain.run("merge", "customer", f"crm:{key}", f"crm:{twin}", "--yes")
    del shop.customer["fields"]["city"], shop.customer["systems"]["erp"]["columns"]["city"]
    plain.sync()
    words = (b"Erasmus", b"Rotterdam", b"Folly", b"Desiderius", b"Basel")
    assert all(word in hub_bytes(plain) for word in words)
    assert "set 1 reference to null" in plain.run("forget", "customer", f"crm:{key}", exit=2).stderr

    assert plain.json("forget", "customer", f"crm:{key}", "--yes", "--cascade")["erased"] == 3
    assert [word for word in words if word in hub_bytes(plain)] == []
    shop.crm.sql("UPDATE customers SET country = 'Batavia' WHERE id = ?", key)
    plain.sync()
    assert shop.agreed() == [[("c0", "c0@example.com", "Paris")], [("c0", "c0-0")]]
    assert [word for word in (*words, b"Batavia") if word in hub_bytes(plain)] == []
    assert "cannot come back" in plain.run("restore", "customer", "hub:2", exit=2).stderr


@pytest.mark.parametrize("dismissed", [False, True])
def test_forget_reaches_a_row_that_was_never_imported(plain, small, dismissed):
    key = small.crm.insert("customers", name="Erasmus", country="Batavia")
    plain.sync(exit=1)
    if dismissed:
        plain.run("rejects", "dismiss", "--reason", "unknown-code")
    plain.run("forget", "customer", f"crm:{key}", exit=2)
    assert b"Batavia" in hub_bytes(plain)
    assert plain.json("forget", "customer", f"crm:{key}", "--yes")["deletes"] == [f"crm:{key}"]
    assert b"Batavia" not in hub_bytes(plain)
    plain.sync()
    assert small.names() == ["c0", "c1", "c2"]
    assert b"Batavia" not in hub_bytes(plain) and b"Erasmus" not in hub_bytes(plain)
    plain.assert_quiet()


def test_forget_keeps_children_unless_asked(world, shop):
    shop.fill(2, orders_each=1)
    world.sync()
    world.run("forget", "customer", "crm:1", "--yes")
    world.sync(exit=1)
    assert shop.crm.count("orders") == shop.erp.count("commandes") == 2
    assert world.hub("SELECT name FROM customer ORDER BY hub_id") == [(None,), ("c1",)]
    shop.crm.sql("UPDATE orders SET customer_id = 2")
    world.sync()
    assert shop.agreed() == [[("c1", "c1@example.com", "Paris")], [("c1", "c0-0"), ("c1", "c1-0")]]


def test_retention_drops_only_what_is_past_and_settled(world, shop):
    shop.customer["fields"]["email"] = {"type": "text", "conflicts": "manual"}
    shop.fill(3, orders_each=1)
    world.sync()
    edit_both(shop)
    shop.crm.sql("UPDATE customers SET email = 'a' WHERE name = 'c1'")
    shop.erp.sql("UPDATE tiers SET courriel = 'b' WHERE nom = 'c1'")
    shop.crm.sql("DELETE FROM orders WHERE customer_id = 3")
    shop.crm.sql("DELETE FROM customers WHERE id = 3")

    def sizes():
        tables = ("customer", "sale", "navette_conflict", "navette_history WHERE kind = 'delete'")
        return [world.hub(f"SELECT count(*) FROM {table}")[0][0] for table in tables]

    world.config["retention"] = {"history": "1h", "conflicts": "1h", "deleted": "1h"}
    world.sync(exit=1)
    assert sizes() == [3, 3, 2, 2]
    world.config["retention"] = {"history": "1ms", "conflicts": "1ms", "deleted": "1ms"}
    time.sleep(0.01)
    world.sync(exit=1)
    assert sizes() == [2, 2, 1, 0]
    shop.crm.insert("customers", name="new")
    world.sync(exit=1)
    assert world.hub("SELECT hub_id FROM customer WHERE name = 'new'") == [(4,)]


def test_forget_reaches_what_was_derived_from_the_person(plain, small):
    small.customer["similar"] = ["name", "email"]
    steps = {"hello": {"send": "hello"}}
    plain.config["entities"].update(
        person={
            "unify": {
                "keys": {"email": {}},
                "from": {"customer": {"email": "email"}},
                "fields": {"n": ["customer.name"]},
            }
        },
        local={"segment": {"of": "customer", "rule": {"field": "city", "equals": "Basel"}, "carry": ["email"]}},
        welcome={"journey": {"of": "customer", "enter": {"in_segment": "local"}, "carry": ["name"], "steps": steps}},
    )
    key = small.crm.insert("customers", name="Erasmus", email="erasmus@example.com", city="Basel")
    plain.sync()
    assert plain.hub("SELECT name FROM welcome") == [("Erasmus",)]
    plain.run("forget", "customer", f"crm:{key}", "--yes")
    plain.sync()
    assert b"rasmus" not in hub_bytes(plain)
    plain.assert_quiet()
