"""`navette check` on a target's triggers and its less plain unique indexes. Each count is then proved by a cycle."""

import pytest
from servers import through_psqlodbc
from test_check import findings, only


def pair(world, engine, columns, *statements):
    a, b = world.system("a", "sqlite"), world.system("b", engine.replace("psqlodbc", "postgres"))
    if engine == "psqlodbc":
        world.config["systems"]["b"]["url"] = through_psqlodbc(b.url)
    if "citext" in columns:
        b.sql("CREATE EXTENSION citext")
    a.create("t", "id {key}, email TEXT, qty INTEGER")
    b.create("t", f"id {{key}}, qty INTEGER, {columns}")
    for statement in statements:
        b.sql(statement)
    world.entity("t", {"email": "text", "qty": "integer"}, {"a": {}, "b": {}}, match="none")
    return a, b


PLAIN = "email VARCHAR(40), state VARCHAR(9) DEFAULT 'open', gone DATE"
LOWER = "CREATE UNIQUE INDEX loose ON t (lower(email) DESC, coalesce(state, ','))"
PARTIAL = "CREATE UNIQUE INDEX loose ON t (email) WHERE qty > 0 AND state = 'open' AND gone IS NULL"
GENERATED = "email VARCHAR(40), small VARCHAR(40) GENERATED ALWAYS AS (lower(email)) STORED UNIQUE"
INDEXES = [
    ("sqlite", PLAIN, LOWER, 3),
    ("sqlite", PLAIN, PARTIAL, 1),
    ("sqlite", "email TEXT COLLATE NOCASE UNIQUE", "SELECT 1", 3),
    ("postgres", PLAIN, LOWER, 3),
    ("postgres", PLAIN, PARTIAL, 1),
    ("postgres", "email citext UNIQUE", "SELECT 1", 3),
    ("postgres", GENERATED, "SELECT 1", 3),
    ("psqlodbc", PLAIN, LOWER, 3),
    ("mariadb", "email VARCHAR(40) UNIQUE", "SELECT 1", 4),
    ("mariadb", "email VARCHAR(40), live VARCHAR(40) AS (IF(qty > 0, email, NULL)) UNIQUE", "SELECT 1", 3),
]


@pytest.mark.parametrize(("engine", "columns", "index", "count"), INDEXES)
def test_duplicates_in_a_loose_index_are_counted(plain, engine, columns, index, count):
    a, b = pair(plain, engine, columns, index)
    b.insert("t", email="ada", qty=1)
    filler = [(f"n{i}", 1) for i in range(150)] + [(None, 1)] * 2
    rows = [("ADA", 1), ("bob", 1), ("zoe", 1), *filler, ("bob", 1), ("bob", 0), ("zoé", 1)]
    a.load("t", ["email", "qty"], rows)
    found = findings(plain, 1)
    assert sum(each["rows"] for each in found if "as duplicates" in each["message"]) == count
    assert not [each for each in found if "could not be counted" in each["message"]]
    assert b.count("t") == 1
    assert plain.sync(exit=1)["rejects"] == count


def procedural(engine, body):
    if engine == "mariadb":
        body = body.replace("FAIL", "SIGNAL SQLSTATE '45000' SET MESSAGE_TEXT = 'no; then'")
        return [f"CREATE TRIGGER {e}_guard BEFORE {e} ON t FOR EACH ROW BEGIN {body} END" for e in ("insert", "update")]
    body = body.replace("FAIL", "RAISE EXCEPTION 'no; then %', NEW.qty")
    return [
        f"CREATE FUNCTION guard() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN {body} RETURN NEW; END $$",
        "CREATE TRIGGER insert_guard BEFORE INSERT OR UPDATE ON t FOR EACH ROW EXECUTE FUNCTION guard()",
    ]


@pytest.mark.parametrize("engine", ["sqlite", "postgres", "mariadb"])
def test_rows_that_a_trigger_tests_are_counted(plain, engine):
    body = "IF NEW.qty < 0 THEN FAIL; END IF; -- and\n IF NEW.email LIKE '%new.%' THEN FAIL; END IF;"
    in_sqlite = [
        "CREATE TRIGGER insert_guard BEFORE INSERT ON t WHEN NEW.qty < 0 BEGIN SELECT RAISE(ABORT, 'no; )'); END",
        "CREATE TRIGGER other AFTER INSERT ON t BEGIN "
        "SELECT CASE WHEN NEW.email LIKE '%new.%' THEN RAISE(FAIL, 'no') END; END",
        "CREATE TRIGGER again BEFORE UPDATE ON t BEGIN SELECT RAISE(ABORT, 'no') WHERE NEW.qty < 0; END",
    ]
    a, _ = pair(plain, engine, PLAIN, *(in_sqlite if engine == "sqlite" else procedural(engine, body)))
    a.load("t", ["email", "qty"], [("a", 1), ("b", None), ("c", -1), ("d", -2), ("e@new.org", 1)])
    found = findings(plain, 1)
    assert only(found, "a trigger", "a:3", 'qty = "-1" breaks trigger "insert_guard"')["rows"] == 2
    assert only(found, "a trigger", "a:5")["rows"] == 1
    assert not [each for each in found if "could not be counted" in each["message"]]
    assert plain.sync(exit=1)["rejects"] == 3


@pytest.mark.parametrize("engine", ["postgres", "mariadb"])
def test_a_trigger_that_cannot_be_judged_by_is_named_and_not_run(plain, engine):
    body = "INSERT INTO log VALUES (1); IF NEW.qty < 0 THEN FAIL; END IF;"
    a, b = pair(plain, engine, PLAIN, "CREATE TABLE log (n INTEGER)", *procedural(engine, body))
    a.insert("t", qty=-1)
    only(findings(plain, 0), 'trigger "insert_guard"', "could not be counted")
    assert (b.count("log"), b.insert("t", qty=1)) == (0, 1)


def test_a_test_that_would_write_is_not_run(plain):
    body = "IF NEW.qty > nextval('t_id_seq') THEN FAIL; END IF;"
    a, b = pair(plain, "postgres", PLAIN, *procedural("postgres", body))
    a.insert("t", qty=5)
    only(findings(plain, 0), 'trigger "insert_guard"', "read-only")
    assert b.one("SELECT nextval('t_id_seq')") == 1


def test_a_test_that_the_engine_cannot_parse_alone_is_named(plain):
    trigger = "CREATE TRIGGER g BEFORE INSERT ON t FOR EACH ROW "
    trigger += "IF NEW.qty < NEW.order THEN SIGNAL SQLSTATE '45000'; END IF"
    a, _ = pair(plain, "mariadb", f'{PLAIN}, "order" INTEGER', trigger)
    a.insert("t", qty=5)
    only(findings(plain, 0), 'trigger "g"', "could not be counted")


@pytest.mark.parametrize(("charset", "count"), [("ascii", 4), ("latin1", 2), ("utf8mb3", 1)])
def test_characters_that_a_mariadb_column_lacks_are_counted(plain, charset, count):
    a, b = pair(plain, "mariadb", f"email VARCHAR(40) CHARACTER SET {charset} UNIQUE")
    windows = "".join(bytes([byte]).decode("cp1252", "ignore") or chr(byte) for byte in range(0x80, 0xA0))
    a.load("t", ["email"], [("a",), ("zoé",), (windows,), ("Łódź",), ("😀",)])
    assert only(findings(plain, 1), "character set lacks")["rows"] == count
    assert plain.sync(exit=1)["exported"] == 5 - count
