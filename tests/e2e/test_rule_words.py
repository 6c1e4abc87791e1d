"""Each word of a rule and of a journey, from the mapping file to the command's answer."""

from datetime import datetime, timedelta, timezone

import pytest

RULES = [
    ({"field": "name", "starts_with": "A"}, ["Ada"]),
    ({"field": "name", "ends_with": "b"}, ["Bob"]),
    ({"field": "name", "contains": "y"}, ["Cy"]),
    ({"field": "name", "matches": "^[AB]"}, ["Ada", "Bob"]),
    ({"field": "age", "less_than": 30}, ["Ada"]),
    ({"field": "age", "at_most": 30}, ["Ada", "Bob"]),
    ({"field": "age", "between": [30, 40]}, ["Bob"]),
    ({"field": "age", "is_null": True}, ["Cy"]),
    ({"not": {"field": "age", "less_than": 30}}, ["Bob", "Cy"]),
    ({"any": [{"field": "age", "in": [20]}, {"field": "referrer.name", "equals": "Bob"}]}, ["Ada", "Cy"]),
    ({"field": "renews", "within_past": "2d"}, ["Ada"]),
    ({"field": "renews", "within_next": "2d"}, ["Bob"]),
    ({"avg": "sale.total", "via": "buyer", "equals": 20}, ["Ada"]),
    ({"min": "sale.total", "via": "buyer", "less_than": 10}, ["Bob"]),
    ({"max": "sale.total", "via": "seller", "at_least": 30}, ["Cy"]),
    ({"count": "sale", "via": "buyer", "equals": 0}, ["Cy"]),
]


@pytest.fixture
def crm(plain):
    def days(count):
        return f"{datetime.now(timezone.utc) + timedelta(count):%Y-%m-%d %H:%M:%S}"

    crm = plain.system("crm", "sqlite")
    crm.create("customer", "id {key}, name TEXT, age INTEGER, renews {instant}, referrer INTEGER")
    crm.create("sale", "id {key}, buyer INTEGER, seller INTEGER, total INTEGER")
    people = [("Ada", 20, days(-1), None), ("Bob", 30, days(1), 1), ("Cy", None, days(9), 2)]
    crm.load("customer", ["name", "age", "renews", "referrer"], people)
    crm.load("sale", ["buyer", "seller", "total"], [(1, 2, 10), (1, 3, 30), (2, 3, 5)])
    someone = {"ref": "customer"}
    plain.entity(
        "customer", {"name": "text", "age": "integer", "renews": "timestamp", "referrer": someone}, {"crm": {}}
    )
    plain.entity("sale", {"buyer": someone, "seller": someone, "total": "decimal"}, {"crm": {}})
    return crm


def test_each_test_and_aggregate_picks_its_members(plain, crm):
    for i, (rule, _) in enumerate(RULES):
        plain.config["entities"][f"s{i}"] = {"segment": {"of": "customer", "rule": rule, "carry": ["name"]}}
    plain.sync()
    for i, (rule, names) in enumerate(RULES):
        assert [name for name, in plain.hub(f"SELECT name FROM s{i} ORDER BY name")] == names, rule
        assert plain.json("segment", f"s{i}")["count"] == len(names)


@pytest.mark.parametrize("again, greetings", [("never", 1), ("after_exit", 2), ("always", 2)])
def test_who_left_a_journey_comes_back_as_again_says(plain, crm, again, greetings):
    hold = {"wait_for": {"field": "age", "equals": 99}, "timeout": "7d", "else": "end"}
    plain.config["entities"]["trip"] = {
        "journey": {
            "of": "customer",
            "enter": {"field": "age", "equals": 20},
            "exit": {"field": "age", "equals": 21},
            "again": again,
            "steps": {"greet": {"send": "hello"}, "hold": hold},
        }
    }
    for age in (20, 21, 20):
        crm.sql("UPDATE customer SET age = ? WHERE name = 'Ada'", age)
        plain.sync()
    report = plain.json("journey", "trip")
    assert (report["exited"], report["steps"]["hold"]) == (1, greetings - 1)
    assert plain.hub("SELECT count(*) FROM trip") == [(greetings,)]
