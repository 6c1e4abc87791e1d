"""Kafka topics as sources and targets, on librdkafka's mock cluster."""

import json
import time

import pytest
from broker import FETCH, PRODUCE, Broker
from servers import PASSWORD, wait_for

UNKNOWN_TOPIC, NOT_LEADER, TOO_LARGE, TOPIC_FORBIDDEN = 3, 6, 10, 29


@pytest.fixture
def broker(plain):
    made = Broker()
    made.create("clicks")
    plain.config["systems"]["bus"] = {"url": made.url}
    yield made
    made.close()


@pytest.fixture
def db(plain):
    system = plain.system("db", "sqlite")
    system.create("clicks", "id {key}, n INTEGER, page TEXT", stamp="at")
    return system


@pytest.fixture
def inbound(plain, broker, db):
    systems = {"bus": {"columns": {"n": "n", "page": "page.url"}}, "db": {"changed": "at", "direction": "export"}}
    return plain.entity("clicks", {"n": "integer", "page": "text"}, systems, append_only=True)


@pytest.fixture
def outbound(plain, broker, db):
    systems = {"bus": {"direction": "export"}, "db": {"changed": "at"}}
    return plain.entity("clicks", {"n": "integer", "page": "text"}, systems)


def clicks(numbers):
    return [json.dumps({"n": n, "page": {"url": "/"}}).encode() for n in numbers]


def numbers(db):
    return [n for n, in db.sql("SELECT n FROM clicks ORDER BY n")]


def latest(broker):
    """What a compacted topic would keep."""
    return {key: json.loads(payload) for key, payload in dict(broker.read("clicks")).items() if payload}


@pytest.mark.parametrize("append_only", [True, False])
def test_each_message_is_read_once(plain, broker, db, inbound, append_only):
    inbound["append_only"] = append_only
    broker.send("clicks", clicks(range(10)))
    assert plain.sync()["imported"] == 10
    broker.send("clicks", [*clicks([10, 10]), None])
    assert plain.sync()["imported"] == 2
    plain.assert_quiet()
    plain.run("verify")
    assert numbers(db) == [*range(11), 10] and db.sql("SELECT DISTINCT page FROM clicks") == [("/",)]


def test_a_dry_run_and_check_leave_the_offsets_alone(plain, broker, db, inbound):
    broker.send("clicks", clicks(range(4)))
    plain.run("check")
    assert plain.sync("--dry-run")["imported"] == plain.sync()["imported"] == 4


def test_a_key_in_the_message_makes_a_later_one_an_edit(plain, broker, db, inbound):
    inbound["append_only"] = False
    inbound["systems"]["bus"].update(key="id", columns={"n": "_offset", "page": "page"})
    broker.send("clicks", [b'{"id": "a", "page": "old"}', b'{"id": "b", "page": "kept"}'], partition=1)
    plain.sync()
    broker.send("clicks", [b'{"id": "a", "page": "newer"}', b'{"id": "a", "page": "newest"}'], partition=1)
    plain.sync()
    assert db.sql("SELECT n, page FROM clicks ORDER BY n") == [(1, "kept"), (3, "newest")]


def test_a_bad_message_is_a_reject_until_it_is_dismissed(plain, broker, db, inbound):
    broker.send("clicks", [b"\xff not json", b"[1]", b'{"n": "many"}', *clicks([1])], partition=0)
    for _ in range(2):
        assert plain.sync(exit=1)["rejects"] == 3
    rejects = plain.json("rejects")
    assert sorted((reject["key"], reject["reason"]) for reject in rejects) == [
        (f"0,{n}", "bad-value") for n in range(3)
    ]
    plain.run("rejects", "dismiss", "--reason", "bad-value")
    plain.sync()
    assert numbers(db) == [1]


def test_a_rejected_message_is_taken_once_its_cause_is_mended(plain, broker, db, inbound):
    plain.config["codes"] = {"page": {"/": {}}}
    inbound["fields"]["page"] = {"code": "page"}
    odd = {0, 1, 5, 1200, 3300}
    payloads = [each.replace(b"/", b"/new") if n in odd else each for n, each in enumerate(clicks(range(3301)))]
    broker.send("clicks", payloads)
    assert plain.sync(exit=1)["rejects"] == plain.sync(exit=1)["rejects"] == len(odd)
    plain.config["codes"]["page"]["/new"] = {}
    plain.sync()
    assert numbers(db) == list(range(3301))


def test_a_message_waits_for_the_row_that_it_refers_to(plain, broker, db, inbound):
    broker.create("pages")
    plain.entity("pages", {"title": "text"}, {"bus": {"key": "url"}})
    inbound["fields"]["page"] = {"ref": "pages"}
    del inbound["systems"]["db"], plain.config["systems"]["db"]
    broker.send("clicks", clicks([1]))
    plain.sync(exit=1)
    assert plain.reasons() == ["unknown-reference"]
    broker.send("pages", [b'{"url": "/", "title": "Home"}'])
    plain.sync()
    assert plain.hub("SELECT n, title FROM clicks JOIN pages ON pages.hub_id = page") == [(1, "Home")]


def test_messages_that_left_the_topic_unread_are_reported(plain, broker, db, inbound):
    broker.send("clicks", clicks([1]), partition=0)
    plain.sync()
    for n in range(2, 10):  # The mock keeps 5 MiB of a partition.
        broker.send("clicks", [json.dumps({"n": n, "padding": "x" * 900_000}).encode()], partition=0)
    for _ in range(2):
        plain.sync(exit=1)
    [reject] = plain.json("rejects")
    assert "before they were read" in reject["message"] and numbers(db)[-1] == 9


def test_kills_neither_skip_nor_repeat_an_event(plain, broker, db, inbound):
    broker.send("clicks", clicks(range(30_000)))
    for delay in (0.05, 0.1, 0.15, 0.2, 0.3):
        cycle = plain.start("sync")
        time.sleep(delay)
        cycle.kill()
        cycle.wait()
    plain.sync()
    assert numbers(db) == list(range(30_000))


def test_an_outage_fails_the_system_and_loses_nothing(plain, broker, db, inbound):
    broker.send("clicks", clicks(range(3)))
    broker.set_up(False)
    assert "bus" in plain.run("sync", exit=3).stderr
    broker.set_up(True)
    broker.fail(FETCH, NOT_LEADER)
    plain.sync()
    assert numbers(db) == [0, 1, 2] and broker.faults_left(FETCH) == 0


@pytest.mark.parametrize("error", [UNKNOWN_TOPIC, TOPIC_FORBIDDEN])
def test_a_topic_that_cannot_be_read_is_named(plain, broker, db, inbound, error):
    broker.set_topic_error("clicks", error)
    assert 'topic "clicks"' in plain.run("sync", exit=(2, 3)).stderr
    assert 'topic "clicks"' in plain.run("check", exit=1).stdout


def test_a_topic_that_was_made_again_is_noticed(plain, broker, db, inbound):
    broker.send("clicks", clicks(range(6)))
    plain.sync()
    other = Broker()
    try:
        other.create("clicks")
        plain.config["systems"]["bus"]["url"] = other.url
        assert "made again" in plain.run("sync", exit=3).stderr
    finally:
        other.close()


def test_options_reach_librdkafka(plain, broker, db, inbound):
    settings = plain.config["systems"]["bus"]
    settings["options"] = {"security.protocl": "ssl"}
    assert "security.protocl" in plain.run("sync", exit=(2, 3)).stderr
    options = {"security.protocol": "sasl_plaintext", "sasl.mechanisms": "PLAIN", "sasl.username": "sync"}
    settings.update(options=options, password=PASSWORD, timeout="2s")
    message = plain.run("sync", exit=3).stderr
    assert "SASL" in message and PASSWORD not in message


def test_records_go_out_under_their_hub_id(plain, broker, db, outbound):
    db.load("clicks", ["n", "page"], [(n, "/") for n in range(3)])
    assert plain.sync()["exported"] == 3
    db.sql("UPDATE clicks SET page = NULL WHERE n = 1")
    db.sql("DELETE FROM clicks WHERE n = 2")
    assert plain.sync()["exported"] == 2
    plain.assert_quiet()
    ids = dict(plain.hub("SELECT n, CAST(hub_id AS TEXT) FROM clicks"))
    assert latest(broker) == {ids[0]: {"n": 0, "page": "/"}, ids[1]: {"n": 1, "page": None}}
    assert len(broker.read("clicks")) == 5


def test_a_reference_goes_out_as_the_key_of_the_other_message(plain, broker, small):
    for entity, topic in ((small.customer, "people"), (small.order, "clicks")):
        entity["systems"]["bus"] = {"table": topic, "direction": "export"}
    broker.create("people")
    small.crm.insert("orders", customer_id=3, label="x")
    plain.sync()
    [order] = latest(broker).values()
    assert json.loads(dict(broker.read("people"))[str(order["customer"])])["name"] == "c2"


def test_a_derived_entity_goes_out(plain, broker, db):
    plain.entity("click", {"n": "integer"}, {"db": {"table": "clicks", "direction": "import"}})
    segment = {"of": "click", "rule": {"field": "n", "more_than": 1}, "carry": ["n"]}
    plain.config["entities"]["large"] = {"segment": segment, "systems": {"bus": {"table": "clicks"}}}
    db.load("clicks", ["n"], [(1,), (2,)])
    plain.sync()
    [(key, row)] = latest(broker).items()
    assert [(int(key), row["member"], row["n"])] == plain.hub("SELECT hub_id, member, n FROM large")


def kill_before_the_acknowledgement(plain, broker):
    """The broker has stored the first request's messages."""
    broker.fail(PRODUCE, 0, delay_ms=20_000)
    cycle = plain.start("sync")
    wait_for(lambda: broker.faults_left(PRODUCE) == 0)
    cycle.kill()
    cycle.wait()


def test_kills_repeat_no_send(plain, broker, db):
    plain.entity("click", {"n": "integer"}, {"db": {"table": "clicks", "direction": "import"}})
    journey = {"of": "click", "enter": {"field": "n", "at_least": 0}, "carry": ["n"], "steps": {"hi": {"send": "hi"}}}
    plain.config["entities"]["greeting"] = {"journey": journey, "systems": {"bus": {"table": "clicks"}}}
    for first in (0, 20):
        db.load("clicks", ["n"], [(n,) for n in range(first, first + 20)])
        kill_before_the_acknowledgement(plain, broker)
    assert broker.read("clicks")
    plain.sync()
    assert sorted(json.loads(payload)["n"] for _, payload in broker.read("clicks")) == list(range(40))
    plain.assert_quiet()


@pytest.mark.parametrize(
    ("settled", "unacknowledged", "then", "expected"),
    [
        (None, "INSERT INTO clicks (n) VALUES (1), (2), (3)", "DELETE FROM clicks", []),
        (None, "INSERT INTO clicks (n) VALUES (1)", "UPDATE clicks SET n = 2", [2]),
        ("INSERT INTO clicks (n) VALUES (1)", "UPDATE clicks SET n = 2", "UPDATE clicks SET n = 1", [1]),
        ("INSERT INTO clicks (n) VALUES (1)", "DELETE FROM clicks", ["restore", "clicks", "hub:1"], [1]),
    ],
    ids=["insert-deleted", "insert-edited", "edit-undone", "delete-undone"],
)
def test_a_message_from_before_a_kill_is_corrected(
    plain, broker, db, outbound, settled, unacknowledged, then, expected
):
    if settled:
        db.sql(settled)
        plain.sync()
    db.sql(unacknowledged)
    kill_before_the_acknowledgement(plain, broker)
    plain.run(*then) if isinstance(then, list) else db.sql(then)
    plain.sync()
    assert [row["n"] for row in latest(broker).values()] == expected
    plain.assert_quiet()


@pytest.mark.parametrize(("may_read", "copies"), [(True, 1), (False, 2)])
def test_a_write_that_times_out_is_looked_for(plain, broker, db, outbound, may_read, copies):
    db.insert("clicks", n=1)
    plain.config["systems"]["bus"]["timeout"] = "1s"
    broker.fail(PRODUCE, 0, delay_ms=20_000)
    plain.sync(exit=3)
    del plain.config["systems"]["bus"]["timeout"]
    if not may_read:
        broker.fail(FETCH, TOPIC_FORBIDDEN)
    plain.sync()
    assert [key for key, _ in broker.read("clicks")] == ["1"] * copies


def test_a_refused_batch_is_sent_message_by_message(plain, broker, db, outbound):
    db.load("clicks", ["n"], [(n,) for n in range(20)])
    broker.fail(PRODUCE, TOO_LARGE)
    assert plain.sync()["exported"] == 20
    assert sorted(json.loads(payload)["n"] for _, payload in broker.read("clicks")) == list(range(20))


def test_a_message_that_is_too_large_stops_only_itself(plain, broker, db, outbound):
    db.load("clicks", ["n", "page"], [(1, "x" * 2_000_000), (2, "/")])
    plain.sync(exit=1)
    assert plain.reasons() == ["refused"] and [row["n"] for row in latest(broker).values()] == [2]


def test_events_from_a_topic_form_sessions(plain, broker, db):
    plain.entity("clicks", {"page": "text", "at": "timestamp"}, {"bus": {}}, append_only=True, retain="1s")
    plain.config["entities"]["visit"] = {
        "sessions": {"of": "clicks", "by": "page", "at": "at", "gap": "5m"},
        "systems": {"db": {"table": "clicks", "columns": {"events": "n"}}},
    }
    broker.send("clicks", [json.dumps({"page": "/", "at": f"2020-01-01T08:{at}:00Z"}).encode() for at in (10, 15, 21)])
    wait_for(lambda: plain.sync() and plain.hub("SELECT count(*) FROM clicks") == [(0,)])
    plain.assert_quiet()
    assert numbers(db) == [1, 2]
