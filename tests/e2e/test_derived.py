"""Identities, sessions, segments and journeys: computed in the hub, exported like any entity."""

import csv
import gzip
import json
import random
import time
from datetime import datetime, timedelta

import pytest
from samples import data_set
from servers import wait_for
from systems import as_datetime

MORNING = datetime(2020, 5, 28, 8)


class Activity:
    """Events in `site`, and the sessions that are kept in `crm`."""

    def __init__(self, world, engines, gap, keep=None):
        self.site, self.crm = world.system("site", engines[0]), world.system("crm", engines[1])
        self.site.create("activity", "id {key}, actor VARCHAR(20), state VARCHAR(20), happened {wall}", stamp="at")
        self.crm.create("leads", "id {key}, who VARCHAR(20), started {wall}, events INTEGER, latest VARCHAR(20)")
        world.entity(
            "activity",
            {"actor": "text", "state": "text", "happened": "timestamp"},
            {"site": {"changed": "at", "direction": "import"}},
        )
        world.config["entities"]["visit"] = {
            "sessions": {
                "of": "activity",
                "by": "actor",
                "at": "happened",
                "gap": gap,
                "carry": ["state"],
                **({"keep": keep} if keep else {}),
            },
            "systems": {
                "crm": {
                    "table": "leads",
                    "columns": {"actor": "who", "started_at": "started", "events": "events", "last_state": "latest"},
                }
            },
        }

    def add(self, events):
        """(actor, state, when), where `when` is a datetime or minutes after MORNING."""
        self.site.load(
            "activity",
            ["actor", "state", "happened"],
            (
                (
                    actor,
                    state,
                    (when if isinstance(when, datetime) else MORNING + timedelta(minutes=when)).isoformat(" "),
                )
                for actor, state, when in events
            ),
        )

    def leads(self):
        return sorted(
            (who, (as_datetime(started) - MORNING) / timedelta(minutes=1), events, latest)
            for who, started, events, latest in self.crm.sql("SELECT who, started, events, latest FROM leads")
        )


COLOURS = [
    ("yellow", "start", 0),
    ("green", "start", 2),
    ("orange", "start", 5),
    ("green", "start", 6),
    ("orange", "start", 7),
    ("purple", "start", 8),
    ("yellow", "stop", 9),
    ("green", "stop", 10),
    ("purple", "stop", 13),
]
ONE_STATE, LEFT = {"field": "distinct_state", "equals": 1}, {"field": "last_state", "equals": "start"}


@pytest.mark.parametrize(
    ("gap", "keep", "expected"),
    [
        ("5m", ONE_STATE, [("orange", 5, 2, "start"), ("yellow", 0, 1, "start"), ("yellow", 9, 1, "stop")]),
        ("30m", ONE_STATE, [("orange", 5, 2, "start")]),
        ("5m", LEFT, [("orange", 5, 2, "start"), ("yellow", 0, 1, "start")]),
    ],
    ids=["published-5m", "published-30m", "last-is-start"],
)
def test_abandoners(world, engines, gap, keep, expected):
    """The first two are the results that a published ksqlDB example prints for these events."""
    activity = Activity(world, engines, gap, keep)
    activity.add(COLOURS)
    world.sync()
    assert activity.leads() == expected
    world.assert_quiet()


def test_a_late_event_withdraws_an_abandoner(world, engines):
    activity = Activity(world, engines, "5m", LEFT)
    activity.add(COLOURS)
    world.sync()
    activity.add([("yellow", "start", 4.5)])
    world.sync()
    assert activity.leads() == [("orange", 5, 2, "start")]


def test_a_bounce_appears_only_when_the_clock_closes_it(plain):
    activity = Activity(plain, ("sqlite", "sqlite"), "3s", {"field": "events", "equals": 1})
    now = datetime.utcnow()
    activity.add([("solo", "/pricing", now), ("two", "/", now - timedelta(seconds=1)), ("two", "/docs", now)])
    plain.sync()
    assert activity.leads() == []
    wait_for(lambda: plain.sync()["exported"])
    assert datetime.utcnow() > now + timedelta(seconds=3)
    assert [(who, page) for who, _, _, page in activity.leads()] == [("solo", "/pricing")]


def test_real_clicks_in_any_order_give_the_same_sessions(world, engines):
    activity = Activity(world, engines, "30m")
    with gzip.open(data_set("otto") / "otto_20_users.jsonl.gz", "rt") as lines:
        events = [
            (str(user["session"]), event["type"], datetime(1970, 1, 1) + timedelta(milliseconds=event["ts"]))
            for user in map(json.loads, lines)
            for event in user["events"]
        ]
    random.Random(3).shuffle(events)
    for part in range(5):
        activity.add(events[part::5])
        world.sync()
    sizes = [events for _, _, events, _ in activity.leads()]
    assert (len(sizes), sizes.count(1), sum(sizes)) == (144, 41, 862)


def unified(world, engine, name, keys):
    with open(data_set("unify") / f"{name}.csv", encoding="utf-8") as lines:
        rows = [[row[key] or None for key in keys] for row in csv.DictReader(lines)]
    site = world.system("site", engine)
    site.create("visit", "id {key}, person_no BIGINT, " + ", ".join(f"{key} VARCHAR(40)" for key in keys), stamp="at")
    site.create("people", "id {key}, note VARCHAR(40)", first_key=300)
    site.load("visit", list(keys), rows)
    first = next(iter(keys))
    world.entity(
        "visit",
        dict.fromkeys(keys, "text"),
        {"site": {"changed": "at", "columns": {**{key: key for key in keys}, "person": "person_no"}}},
    )
    world.config["entities"]["person"] = {
        "unify": {"keys": keys, "from": {"visit": {key: key for key in keys}}, "fields": {"note": [f"visit.{first}"]}},
        "systems": {"site": {"table": "people"}},
    }
    world.sync()
    assert site.one("SELECT count(*) FROM visit WHERE person_no NOT IN (SELECT id FROM people)") == 0
    return site


@pytest.mark.parametrize(
    ("name", "keys", "people"),
    [
        ("ex1", {"td_client_id": {}, "td_global_id": {}}, 1),
        ("ex4", {"member_id": {}, "email": {}, "tel": {}}, 3),
        ("ex4", {"member_id": {"distinct": True}, "email": {}, "tel": {}}, 4),
        ("ex4", {"email": {"ignore": ["a@ex.com"]}, "tel": {}}, 4),
    ],
    ids=["chain", "three", "distinct", "ignored"],
)
def test_unification_of_published_examples(world, engines, name, keys, people):
    site = unified(world, engines[0], name, keys)
    assert site.one("SELECT count(DISTINCT person_no) FROM visit") == site.count("people") == people
    world.assert_quiet()


def test_a_persons_id_outlives_a_join_and_a_split(world, engines):
    site = unified(world, engines[0], "ex4", {"email": {}, "tel": {}})
    person = "SELECT DISTINCT person_no FROM visit WHERE email = ?"
    old = site.one(person, "a@ex.com")
    site.insert("visit", email="new@ex.com")
    world.sync()
    bridge = site.insert("visit", email="new@ex.com", tel="1111")
    world.sync()
    assert (site.one(person, "new@ex.com"), site.count("people")) == (old, 3)
    site.sql("DELETE FROM visit WHERE id = ?", bridge)
    world.sync()
    assert site.one(person, "a@ex.com") == old != site.one(person, "new@ex.com")


def add_list(world, shop, name, kind, definition, columns):
    shop.erp.create(name, "id {key}, tiers BIGINT REFERENCES tiers (num), action VARCHAR(20)")
    world.config["entities"][name] = {kind: {"of": "customer", **definition}, "systems": {"erp": {"columns": columns}}}
    return lambda: sorted(
        shop.erp.sql(f"SELECT nom, action FROM {name} JOIN tiers t ON t.num = {name}.tiers"), key=repr
    )


def test_a_segment_follows_the_data(world, shop):
    rule = {
        "all": [
            {"not": {"field": "city", "equals": "x' OR 1=1 --"}},
            {"count": "sale", "at_least": 2},
            {"any": [{"field": "country", "equals": "FR"}, {"field": "country", "is_null": True}]},
        ]
    }
    members = add_list(world, shop, "loyal", "segment", {"rule": rule}, {"member": "tiers"})
    shop.fill(4, orders_each=2)
    shop.crm.sql("UPDATE customers SET country = 'Norway' WHERE name = 'c1'")
    shop.crm.sql("UPDATE customers SET city = NULL WHERE name = 'c2'")
    shop.crm.sql("DELETE FROM orders WHERE label = 'c3-0'")
    world.sync()
    assert members() == [("c0", None), ("c2", None)]
    shop.erp.sql("DELETE FROM commandes WHERE libelle = 'c0-0'")
    shop.erp.sql("UPDATE tiers SET pays = 250 WHERE nom = 'c1'")
    world.sync()
    assert members() == [("c1", None), ("c2", None)]
    assert world.json("segment", "loyal")["count"] == 2
    world.assert_quiet()


def test_a_journey_waits_branches_and_sends_once(world, shop):
    sent = add_list(
        world,
        shop,
        "welcome",
        "journey",
        {
            "enter": {"field": "email", "is_null": False},
            "goal": {"count": "sale", "at_least": 1},
            "steps": {
                "hello": {"send": "hello"},
                "pause": {"wait": "4s"},
                "route": {"branch": [{"when": {"field": "city", "equals": "Lyon"}, "next": "call"}], "else": "mail"},
                "mail": {"send": "mail", "next": "end"},
                "call": {"send": "call", "next": "end"},
            },
        },
        {"member": "tiers", "action": "action"},
    )
    shop.fill(3)
    world.sync()
    assert sent() == [("c0", "hello"), ("c1", "hello"), ("c2", "hello")]
    assert world.json("journey", "welcome")["steps"]["pause"] == 3
    shop.crm.insert("orders", customer_id=1, label="bought")
    shop.crm.sql("UPDATE customers SET city = 'Lyon' WHERE name = 'c1'")
    time.sleep(4.2)
    world.sync()
    assert sent() == [("c0", "hello"), ("c1", "call"), ("c1", "hello"), ("c2", "hello"), ("c2", "mail")]
    state = world.json("journey", "welcome")
    assert (state["goal"], state["ended"]) == (1, 2)
    world.assert_quiet()
