"""The search index follows the records, and what is said of a pair lasts."""

import random

from scene import BOTH_HUBS
from world import Shop

INDEX = "SELECT place, postings FROM navette_search_term ORDER BY place"


def searchable(world):
    shop = Shop(world, ("sqlite", "sqlite"))
    shop.customer["similar"] = ["name", "email", "city"]
    return shop


def names(world, *terms):
    return [hit["fields"]["name"] for hit in world.json("search", "customer", *terms)]


def pairs(world):
    return [{pair[side]["keys"]["crm"] for side in "ab"} for pair in world.json("duplicates", "customer")]


@BOTH_HUBS
def test_the_index_after_any_changes_is_the_one_built_anew(world):
    shop = searchable(world)
    shop.customer["max_deletes"] = 1000
    dice = random.Random(1)
    for _ in range(4):
        for _ in range(40):
            name, key = "".join(dice.choices("abcde ", k=9)), dice.randrange(60)
            statement, *values = dice.choice(
                [
                    ("INSERT INTO customers (name, city) VALUES (?, 'Paris')", name),
                    ("UPDATE customers SET name = ? WHERE id = ?", name, key),
                    ("UPDATE customers SET city = NULL, email = name WHERE id = ?", key),
                    ("DELETE FROM customers WHERE id = ?", key),
                ]
            )
            shop.crm.sql(statement, *values)
        world.sync()
    followed = world.hub(INDEX)
    similar = shop.customer.pop("similar")
    world.sync()
    assert followed and world.hub(INDEX) == []
    shop.customer["similar"] = similar
    assert "navette sync" in world.run("search", "customer", "name=abc", exit=2).stderr
    world.sync()
    assert world.hub(INDEX) == followed


def test_search_follows_edits_deletes_and_erasure(plain):
    shop = searchable(plain)
    assert names(plain, "name=anyone") == []
    for name in ("Ada Lindqvist", "Bruno Haddad", "山田太郎"):
        shop.crm.insert("customers", name=name)
    plain.sync()
    assert (names(plain, "name=lindqvits"), names(plain, "name=山田太朗")) == (["Ada Lindqvist"], ["山田太郎"])

    shop.erp.sql("UPDATE tiers SET nom = 'Ada Fontaine' WHERE num = 1000")
    shop.crm.sql("DELETE FROM customers WHERE id = 2")
    plain.run("forget", "customer", "crm:3", "--yes")
    assert names(plain, "name=山田太郎") == []
    plain.sync()
    assert [names(plain, f"name={name}") for name in ("Lindqvist", "Fontaine", "Haddad")] == [[], ["Ada Fontaine"], []]
    assert plain.hub("SELECT hub_id FROM navette_search_record") == [(1,)]


def test_a_rare_value_is_found_among_common_ones(plain):
    shop = searchable(plain)
    del shop.customer["systems"]["erp"], shop.order["systems"]["erp"]
    rows = [("John Smith", f"{number}@example.com", "Paris") for number in range(5000)]
    shop.crm.load("customers", ["name", "email", "city"], rows + [("John Smith", None, "Quimper")])
    plain.sync()
    assert plain.json("search", "customer", "name=John Smith", "city=Quimpre")[0]["keys"] == {"crm": "5001"}
    assert len(names(plain, "name=John Smith", "--limit", "25")) == 25


@BOTH_HUBS
def test_a_dismissed_pair_stays_dismissed_through_edits_and_a_merge(world):
    shop = searchable(world)
    shop.fill(20)
    keys = [
        shop.crm.insert("customers", name=name, email="cm@example.org")
        for name in ("Cédric Martin", "Cedric Martin", "C. Martin")
    ]
    assert keys == [21, 22, 23]
    world.sync()
    assert len(pairs(world)) == 3
    world.run("duplicates", "dismiss", "customer", "crm:23", "crm:22")
    shop.crm.sql("UPDATE customers SET city = 'Lyon' WHERE id > 21")
    world.sync()
    assert sorted(map(sorted, pairs(world))) == [["21", "22"], ["21", "23"]]
    world.run("merge", "customer", "crm:21", "crm:22", "--yes")
    world.sync()
    assert pairs(world) == []


def test_a_wrong_call_says_what_to_do(plain):
    searchable(plain).fill(1)
    plain.sync()
    for command, words in {
        "search customer nmae=x": 'Did you mean "name"',
        "search customer country=FR": "name, email, city",
        "search customer Martin": "FIELD=VALUE",
        "search customer": "nothing to search for",
        "search customer name=x --limit 0": "from 1 to 1000",
        "duplicates sale": "similar: [",
        "duplicates customer --min-score 50": "from 0 to 1",
        "duplicates dismiss customer crm:1 erp:1000": "navette split",
    }.items():
        assert words in plain.run(*command.split(), exit=2).stderr


def test_min_score_leaves_out_the_less_likely_pairs(plain, small):
    small.customer["similar"] = ["name", "email", "city"]
    small.crm.insert("customers", name="Ada Byron", email="ada@example.com", city="Leeds")
    small.crm.insert("customers", name="Ada Byron", email="ada@example.com", city="Leeds")
    small.crm.insert("customers", name="Ada Biron", email="byron@example.org", city="York")
    plain.sync()
    pairs = plain.json("duplicates", "customer", "--min-score", "0")
    between = (pairs[0]["score"] + pairs[-1]["score"]) / 2
    kept = plain.json("duplicates", "customer", "--min-score", str(between))
    assert kept == [pair for pair in pairs if pair["score"] >= between] and 0 < len(kept) < len(pairs)
