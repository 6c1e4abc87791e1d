"""Derived entities among the hub's other features."""

import sqlite3
import time
from contextlib import closing

import pytest
from moments import back_up
from servers import wait_for
from test_derived import COLOURS, LEFT, Activity, add_list

GREETING = {"enter": {"field": "email", "is_null": False}, "carry": ["email"], "steps": {"hi": {"send": "hi"}}}
ON_BOTH_HUBS = pytest.mark.parametrize("engines", [("sqlite",) * 3, ("postgres",) * 3], ids=["sqlite", "postgres"])


@ON_BOTH_HUBS
def test_a_deleted_member_takes_the_rows_that_refer_to_it(world, shop):
    sent = add_list(world, shop, "welcome", "journey", GREETING, {"member": "tiers", "action": "action"})
    members = add_list(world, shop, "known", "segment", {"rule": GREETING["enter"]}, {"member": "tiers"})
    shop.fill(2)
    world.sync()
    shop.crm.sql("DELETE FROM customers WHERE name = 'c0'")
    world.sync()
    assert (sent(), members(), shop.erp.count("tiers")) == ([("c1", "hi")], [("c1", None)], 1)
    world.run("restore", "customer", "hub:1")
    world.sync()
    assert (sent(), members()) == ([("c1", "hi")], [("c0", None), ("c1", None)])
    world.assert_quiet()


def test_a_merge_moves_the_sends(plain, small):
    sent = add_list(plain, small, "welcome", "journey", GREETING, {"member": "tiers", "action": "action"})
    plain.sync()
    plain.run("merge", "customer", "crm:1", "crm:2", "--yes")
    plain.sync()
    assert sent() == [("c0", "hi"), ("c0", "hi"), ("c2", "hi")]
    plain.assert_quiet()


def test_forgetting_reaches_every_copy(plain, small):
    email = "secret.person@example.com"
    small.crm.sql("UPDATE customers SET email = ? WHERE id = 1", email)
    plain.config["entities"].update(
        welcome={"journey": {"of": "customer", **GREETING}},
        known={"segment": {"of": "customer", "rule": GREETING["enter"], "carry": ["email"]}},
        person={"unify": {"keys": {"k": {}}, "from": {"customer": {"k": "email"}}, "fields": {"e": "customer.email"}}},
        greeted={"sessions": {"of": "welcome", "by": "email", "at": "at", "gap": "1ms", "carry": ["action"]}},
    )
    plain.sync()
    wait_for(lambda: plain.sync() and plain.hub("SELECT count(*) FROM greeted") == [(3,)])
    plain.run("forget", "customer", "crm:1", "--yes")
    plain.sync()
    assert not [file for file in plain.folder.glob("navette.db*") if email.encode() in file.read_bytes()]
    plain.assert_quiet()


def test_a_dry_run_lists_the_sends_and_makes_none(plain, small):
    sent = add_list(plain, small, "welcome", "journey", GREETING, {"member": "tiers", "action": "action"})
    journey = plain.config["entities"].pop("welcome")
    plain.sync()
    plain.config["entities"]["welcome"] = journey
    assert plain.sync("--dry-run")["exported"] == 3
    assert (sent(), plain.json("journey", "welcome")["ended"]) == ([], 0)
    assert plain.sync("--only", "welcome")["exported"] == 3


def test_a_dry_run_may_touch_megabytes_of_the_hub(plain):
    site = plain.system("site", "sqlite")
    site.create("visit", "id {key}, cookie TEXT, page TEXT", stamp="at")
    site.load("visit", ["cookie", "page"], [(f"c{n // 2}", "x" * 3000) for n in range(4000)])
    plain.entity("visit", {"cookie": "text", "page": "text"}, {"site": {"changed": "at", "direction": "import"}})
    plain.sync()
    plain.config["entities"]["person"] = {"unify": {"keys": {"cookie": {}}, "from": {"visit": {"cookie": "cookie"}}}}
    assert plain.sync("--dry-run")["imported"] == 4000 + 2000


def test_a_mapping_that_derives_nothing_never_touches_those_tables(plain, small):
    plain.sync()
    with closing(sqlite3.connect(plain.folder / "navette.db")) as hub:
        for table in ("derived_page", "unify", "session", "segment_size", "journey"):
            hub.execute(f"DROP TABLE navette_{table}")
    small.crm.sql("UPDATE customers SET name = 'edited' WHERE name = 'c0'")
    assert plain.sync()["exported"] == 1
    plain.run("status")
    assert plain.hub("SELECT count(*) FROM navette_owner WHERE kind = 'follower'") == [(0,)]


def test_an_outage_closes_no_session(plain):
    activity = Activity(plain, ("sqlite", "sqlite"), "2s")
    activity.site.sql(
        "INSERT INTO activity (actor, happened) VALUES ('a', strftime('%Y-%m-%d %H:%M:%f', 'now', '+1 seconds'))"
    )
    plain.sync()
    before = activity.crm.count("leads")
    plain.config["systems"]["site"]["url"], url = "sqlite:missing.db", activity.site.url
    time.sleep(3.1)
    plain.sync(exit=3)
    assert activity.crm.count("leads") == before
    plain.config["systems"]["site"]["url"] = url
    wait_for(lambda: plain.sync() and activity.crm.count("leads") == 1)


@ON_BOTH_HUBS
def test_expired_events_leave_only_the_hub_and_do_not_come_back(world, engines):
    activity = Activity(world, engines, "5m", LEFT)
    world.config["entities"]["activity"].update(append_only=True, retain="1s")
    activity.add(COLOURS)
    wait_for(lambda: world.sync() and world.hub("SELECT count(*) FROM activity") == [(0,)])
    assert world.hub("SELECT count(*) FROM navette_session") == [(0,)]
    world.assert_quiet()
    assert world.json("verify")["ok"]
    assert activity.site.count("activity") == len(COLOURS)
    activity.add([("blue", "start", 60)])
    world.sync()
    assert activity.leads() == [("blue", 60, 1, "start"), ("orange", 5, 2, "start"), ("yellow", 0, 1, "start")]


def test_with_retain_an_event_needs_its_stamp(plain):
    site = plain.system("site", "sqlite")
    site.create("hit", "id {key}, page TEXT, at TEXT")
    site.insert("hit", page="/")
    plain.entity(
        "hit", {"page": "text"}, {"site": {"changed": "at", "direction": "import"}}, append_only=True, retain="1d"
    )
    plain.sync(exit=1)
    assert plain.reasons() == ["bad-value"]


def test_status_lists_what_too_many_rows_share(plain, small):
    small.crm.sql("UPDATE customers SET city = 'Nowhere'")
    plain.config["entities"]["home"] = {"unify": {"keys": {"c": {"max_rows": 2}}, "from": {"customer": {"c": "city"}}}}
    plain.sync()
    assert plain.json("status")["overshared"] == [{"entity": "home", "key": "c", "value": "Nowhere", "rows": 3}]
    assert "Nowhere" in plain.run("status").stdout


def test_the_commands_show_people_what_there_is(plain, small):
    plain.config["entities"].update(
        known={"segment": {"of": "customer", "rule": {"field": "name", "equals": "c1"}, "carry": ["name"]}},
        welcome={"journey": {"of": "customer", **GREETING, "steps": {"pause": {"wait": "1d"}}}},
    )
    assert plain.json("segment", "known")["count"] == 0
    plain.sync()
    shown = plain.run("segment", "known").stdout
    assert shown.startswith("1 member\n") and "name=c1" in shown and '"name" = ?' in shown
    assert plain.run("journey", "welcome").stdout.split()[:4] == ["STEP", "MEMBERS", "pause", "3"]
    assert "known" in plain.run("segment", "welcome", exit=2).stderr


@pytest.mark.parametrize("at_first", ["both", "import"])
def test_a_reference_that_is_mapped_later_is_written(plain, at_first):
    site = plain.system("site", "sqlite")
    site.create("visit", "id {key}, email TEXT, person BIGINT", stamp="at")
    site.create("person", "id {key}", first_key=300)
    site.insert("visit", email="a@example.com")
    visit = plain.entity("visit", {"email": "text"}, {"site": {"changed": "at", "direction": at_first}})
    unify = {"keys": {"email": {}}, "from": {"visit": {"email": "email"}}}
    plain.config["entities"]["person"] = {"unify": unify, "systems": {"site": {}}}
    plain.sync()
    visit["systems"]["site"].update(direction="both", columns={"email": "email", "person": "person"})
    plain.sync()
    assert site.sql("SELECT person FROM visit") == [(300,)]
    plain.assert_quiet()


def test_renames_reach_the_fields_that_are_derived(plain):
    site = plain.system("site", "sqlite")
    site.create("visit", "id {key}, email TEXT, at {wall}")
    site.create("people", "id {key}")
    site.create("stay", "id {key}, who BIGINT, latest TEXT")
    site.create("task", "id {key}, address TEXT")
    site.insert("visit", email="a@example.com", at="2020-01-01 00:00:00")

    def name(person, email, person_was, email_was):
        plain.config["entities"] = {
            person: {"unify": {"keys": {"k": {}}, "from": {"visit": {"k": email}}}, **person_was},
            "stay": {"sessions": {"of": "visit", "by": person, "at": "at", "gap": "1m", "carry": [email]}},
            "task": {
                "journey": {"of": "visit", **GREETING, "enter": {"field": email, "is_null": False}, "carry": [email]}
            },
        }
        fields = {email: {"type": "text", **email_was}, "at": "timestamp"}
        plain.entity("visit", fields, {"site": {"direction": "import", "columns": {email: "email", "at": "at"}}})
        for entity, binding in {
            person: {"table": "people"},
            "stay": {"columns": {person: "who", f"last_{email}": "latest"}},
            "task": {"columns": {email: "address"}},
        }.items():
            plain.config["entities"][entity]["systems"] = {"site": binding}

    name("person", "email", {}, {})
    assert plain.sync()["exported"] == 3
    name("human", "address", {"was": "person"}, {"was": "email"})
    assert plain.sync()["exported"] == 0
    assert plain.hub("SELECT human, task.address FROM visit, task") == [(1, "a@example.com")]
    site.insert("visit", email="a@example.com")
    plain.sync()
    assert site.count("people") == 1


def test_a_send_that_is_deleted_in_its_target_is_not_made_again(plain, small):
    sent = add_list(plain, small, "welcome", "journey", GREETING, {"member": "tiers", "action": "action"})
    members = add_list(plain, small, "known", "segment", {"rule": GREETING["enter"]}, {"member": "tiers"})
    plain.sync()
    for table in ("welcome", "known"):
        small.erp.sql(f"DELETE FROM {table} WHERE tiers = (SELECT num FROM tiers WHERE nom = 'c0')")
    small.erp.sql("UPDATE welcome SET action = 'edited'")
    plain.sync("--full")
    assert (sent(), len(members())) == ([("c1", "hi"), ("c2", "hi")], 3)
    plain.assert_quiet()
    assert plain.json("verify")["ok"]


def test_a_restored_target_gets_back_only_the_sends_that_it_lost(plain, small):
    sent = add_list(plain, small, "welcome", "journey", GREETING, {"member": "tiers", "action": "action"})
    plain.sync()
    small.erp.sql("DELETE FROM welcome")
    plain.sync()
    restore = back_up(small.erp.raw)
    small.crm.insert("customers", name="late", email="late@example.com")
    plain.sync()
    restore()
    plain.run("resync", "erp")
    plain.sync()
    assert sent() == [("late", "hi")]


def test_a_restored_hub_repeats_no_send_and_doubles_no_row(plain, small):
    steps = {"hi": {"send": "hi"}, "hold": {"wait_for": {"field": "city", "equals": "Lyon"}}, "bye": {"send": "bye"}}
    columns = {"member": "tiers", "action": "action", "at": "at", "email": "email"}
    sent = add_list(plain, small, "welcome", "journey", {**GREETING, "steps": steps}, columns)
    members = add_list(
        plain, small, "known", "segment", {"rule": GREETING["enter"]}, {"member": "tiers", "since": "at"}
    )
    for table, column in ("welcome", "at"), ("welcome", "email"), ("known", "at"):
        small.erp.sql(f"ALTER TABLE {table} ADD {column} TEXT")
    plain.sync()
    with closing(sqlite3.connect(plain.folder / "navette.db")) as hub:
        restore = back_up(hub)
        small.crm.insert("customers", name="late", email="late@example.com", city="Lyon")
        small.crm.sql("UPDATE customers SET city = 'Lyon' WHERE name = 'c0'")
        plain.sync()
        small.crm.sql("UPDATE customers SET city = 'Nice' WHERE name = 'late'")
        small.crm.sql("UPDATE customers SET email = 'moved@example.com' WHERE name = 'c0'")
        plain.sync()
        before = sent(), members()
        restore()
    plain.run("resync", "--hub")
    plain.sync()
    plain.sync()
    assert (sent(), members()) == before
    small.crm.sql("UPDATE customers SET city = 'Lyon' WHERE name IN ('late', 'c1')")
    plain.sync()
    assert sent() == sorted([*before[0], ("c1", "bye")])
    plain.assert_quiet()


@pytest.mark.parametrize("soft", [False, True], ids=["reused-keys", "soft"])
def test_a_table_that_is_consumed_as_a_queue_gets_each_send_once(plain, small, soft):
    small.erp.sql("CREATE TABLE outbox (id INTEGER PRIMARY KEY, member BIGINT, gone INTEGER DEFAULT 0)")
    binding = {
        "columns": {"member": "member"},
        **({"deleted": {"column": "gone", "value": 1, "alive": 0}} if soft else {}),
    }
    plain.config["entities"]["outbox"] = {"journey": {"of": "customer", **GREETING}, "systems": {"erp": binding}}
    consume = "UPDATE outbox SET gone = 1" if soft else "DELETE FROM outbox"
    taken = []
    for number, options in enumerate([(), (), ("--full",), ()]):
        small.crm.insert("customers", name=f"new{number}", email=f"new{number}@example.com")
        plain.sync(*options)
        taken += small.erp.sql(f"{consume} WHERE NOT gone RETURNING member")
    assert len(taken) == len(set(taken)) == 7
