"""The same customer typed twice: healing it, and finding it first."""

import pytest
from linkage import FEBRL_FIELDS, f1_score, febrl_label, load_people, read_people
from samples import data_set
from world import Shop


def typed_twice(world, engines):
    """While the flows are down, one customer is entered in both systems, each with a unique index."""
    shop = Shop(world, engines, unique_email=True)
    world.sync()
    here = shop.crm.insert("customers", name="Cédric Martin", email="cm@example.com")
    there = shop.erp.insert("tiers", nom="Cédric Martin", courriel="cm@example.com", ville="Lyon")
    shop.crm.insert("orders", customer_id=here, label="here")
    shop.erp.insert("commandes", fk_tiers=there, libelle="there")
    return shop, here, there


HEALED = [[("Cédric Martin", "cm@example.com", "Lyon")], [("Cédric Martin", "here"), ("Cédric Martin", "there")]]


def test_match_heals_it_unattended(world, engines):
    shop, _, _ = typed_twice(world, engines)
    shop.customer["match"] = ["email"]
    world.sync()
    assert shop.agreed() == HEALED


def test_without_match_the_reject_says_what_to_merge(world, engines):
    shop, here, there = typed_twice(world, engines)
    world.sync(exit=1)
    assert world.reasons() == ["duplicate", "duplicate", "waiting", "waiting"]
    advice = world.run("rejects").stdout
    assert "navette merge customer" in advice and f"crm:{here}" in advice and f"erp:{there}" in advice
    world.run("merge", "customer", f"crm:{here}", f"erp:{there}")
    world.sync()
    assert shop.agreed() == HEALED
    world.assert_quiet()


def test_merging_two_rows_of_one_system_moves_their_children(world, shop):
    shop.fill(2, orders_each=1)
    world.sync()
    world.run("merge", "customer", "crm:1", "crm:2", exit=2)
    world.run("merge", "customer", "crm:1", "crm:2", "--yes")
    world.sync()
    assert shop.agreed() == [[("c0", "c0@example.com", "Paris")], [("c0", "c0-0"), ("c0", "c1-0")]]


@pytest.mark.parametrize("cascade", [False, True])
def test_a_cycle_without_the_children_leaves_the_merged_row_for_later(world, engines, cascade):
    shop = Shop(world, engines, unique_email=True, cascade=cascade)
    for binding in shop.customer["systems"].values():
        binding["on_delete"] = "cascade" if cascade else "delete"
    shop.fill(2, orders_each=1)
    shop.crm.sql("UPDATE customers SET email = NULL WHERE name = 'c0'")
    shop.crm.insert("customers", name="childless")
    world.sync()
    for other in ("crm:2", "crm:3"):
        world.run("merge", "customer", "crm:1", other, "--yes")
    world.sync("--only", "customer")
    assert shop.agreed()[1] == [("c0", "c0-0"), ("c1", "c1-0")] and shop.names() == ["c0", "c1"]
    world.sync()
    assert shop.agreed() == [[("c0", "c1@example.com", "Paris")], [("c0", "c0-0"), ("c0", "c1-0")]]


def test_a_merged_row_stays_while_its_children_cannot_be_read(world, engines):
    shop = Shop(world, engines, cascade=True)
    shop.customer["systems"]["erp"]["on_delete"] = "cascade"
    shop.fill(2, orders_each=1)
    world.sync()
    world.run("merge", "customer", "crm:1", "crm:2", "--yes")
    shop.erp.sql("ALTER TABLE commandes RENAME COLUMN libelle TO away")
    world.sync("--only", "customer")
    world.sync(exit=3)
    assert shop.erp.count("commandes") == 2
    shop.erp.sql("ALTER TABLE commandes RENAME COLUMN away TO libelle")
    world.sync()
    assert shop.agreed()[1] == [("c0", "c0-0"), ("c0", "c1-0")]


@pytest.mark.parametrize("typed_in", ["crm", "erp"])
def test_merging_joins_the_links_that_both_records_have(world, engines, typed_in):
    shop = Shop(world, engines)
    tables = {"crm": (shop.crm, "customers (id)"), "erp": (shop.erp, "tiers (num)")}
    for system, parent in tables.values():
        system.create(
            "tags", f"who BIGINT REFERENCES {parent}, tag VARCHAR(9), note VARCHAR(9), PRIMARY KEY (who, tag)"
        )
    world.entity("tags", {"who": {"ref": "customer"}, "tag": "text", "note": "text"}, {"crm": {}, "erp": {}})
    world.sync()
    first = shop.crm.insert("customers", name="Ada")
    second = shop.crm.insert("customers", name="Ada") if typed_in == "crm" else shop.erp.insert("tiers", nom="Ada")
    shop.crm.load("tags", ["who", "tag"], [(first, "vip")])
    tables[typed_in][0].load("tags", ["who", "tag", "note"], [(second, "vip", "gold"), (second, "new", None)])
    world.sync()
    assert world.json("merge", "customer", f"crm:{first}", f"{typed_in}:{second}", "--yes")["merged"] == 2
    world.sync()
    assert shop.names() == ["Ada"]
    for system, _ in tables.values():
        assert system.sql("SELECT tag, note FROM tags ORDER BY tag") == [("new", None), ("vip", "gold")]
    world.assert_quiet()


def test_the_survivor_may_refer_to_the_row_whose_unique_value_it_takes(world, engines):
    crm = world.system("crm", engines[0])
    crm.create("people", "id {key}, email VARCHAR(40) UNIQUE, boss BIGINT REFERENCES people (id)")
    world.entity("people", {"email": "text", "boss": {"ref": "people"}}, {"crm": {}})
    second = crm.insert("people", email="ada@example.com")
    first = crm.insert("people", boss=second)
    world.sync()
    world.run("merge", "people", f"crm:{first}", f"crm:{second}", "--yes")
    world.sync()
    assert crm.sql("SELECT id, email, boss FROM people") == [(first, "ada@example.com", first)]


def test_split_undoes_a_wrong_match(world, shop):
    shop.customer["match"] = ["email"]
    shop.crm.insert("customers", name="Ada", email="info@example.com")
    shop.erp.insert("tiers", nom="Bob", courriel="info@example.com")
    world.sync()
    world.run("split", "customer", "erp:1000")
    world.sync()
    assert [row[0] for row in shop.agreed()[0]] == ["Ada", "Bob"]
    assert shop.erp.one("SELECT nom FROM tiers WHERE num = 1000") == "Bob"
    world.assert_quiet()


def test_two_candidates_are_never_guessed_between(world, shop):
    shop.customer["match"] = ["email"]
    shop.crm.insert("customers", name="Ada", email="info@example.com")
    for name in ("Bob", "Eve"):
        shop.erp.insert("tiers", nom=name, courriel="info@example.com")
    world.sync(exit=1)
    assert set(world.reasons()) - {"waiting"} == {"ambiguous-match"}
    assert (shop.crm.sql("SELECT name FROM customers"), shop.erp.count("tiers")) == ([("Ada",)], 2)


def test_search_ranks_a_small_table_sensibly(plain):
    people = [
        ("Cédric", "Martin", "1976-03-14"),
        ("C.", "Martin", "1976-03-14"),
        ("Caroline", "Martin", "1976-03-14"),
        ("Caroline", "Martin", "1976-04-13"),
        ("Carolin", "Martin", "1976-04-13"),
        ("Caroline", "Dupont", "1976-04-13"),
        ("Yann", "Le Goff", "1990-01-01"),
    ]
    fields = ["first_name", "last_name", "born"]
    load_people(plain, [dict(zip(fields, person)) for person in people], fields)

    def best(count, *terms):
        return [
            tuple(hit["fields"][field] for field in fields) for hit in plain.json("search", "person", *terms)[:count]
        ]

    assert best(2, "first_name=cedric", "last_name=MARTIN", "born=1976-03-14") == people[:2]
    assert best(2, "first_name=Caroline", "last_name=Martin", "born=1976-04-13") == people[3:5]
    assert best(1, "first_name=Le Goff", "last_name=Yann") == people[6:]


@pytest.mark.parametrize("name", ["dataset1", "dataset2", "dataset3"])
def test_febrl_without_the_social_security_number(plain, name):
    by_key = load_people(plain, read_people(data_set("febrl") / f"{name}.csv.gz"), FEBRL_FIELDS)
    assert f1_score(plain, by_key, febrl_label) >= 0.9989


def test_a_harder_set_with_few_fields(plain):
    by_key = load_people(
        plain, read_people(data_set("splink") / "fake_1000.csv.gz"), ["first_name", "surname", "dob", "city", "email"]
    )
    assert f1_score(plain, by_key, lambda person: person["cluster"]) >= 0.92
