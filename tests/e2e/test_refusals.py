"""Many rows refused at once. Whatever finds them must agree with the server, row for row."""

from pathlib import Path

import psycopg2
import pymysql
import pytest

ROWS = [(f"{'Nn'[i % 2]}ame {i}", i, f"{i}.006") for i in range(200)]
COLUMNS = "id {key}, name VARCHAR(40), n INTEGER, price DECIMAL(8,2)"
HOLDERS = "INSERT INTO t (name, n) VALUES ('name 3', -1), ('name 4', -2), ('Name 150', -3)"


def add(rule):
    return f"ALTER TABLE t ADD {rule}"


def postgres_trigger(event, body):
    return [
        f"CREATE FUNCTION f() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN {body}; RETURN NEW; END $$",
        f"CREATE TRIGGER a {event} ON t FOR EACH ROW EXECUTE FUNCTION f()",
    ]


def mariadb_signal(timing, condition, state):
    return f"CREATE TRIGGER a {timing} INSERT ON t FOR EACH ROW IF {condition} THEN SIGNAL SQLSTATE {state}; END IF"


THIRDS = add("CHECK (n % 3 > 0)")
FOREIGN = ["CREATE TABLE lookup (id INTEGER PRIMARY KEY)", "INSERT INTO lookup VALUES (1), (2), (70)"]
FOREIGN += [add("FOREIGN KEY (n) REFERENCES lookup (id)")]
# A query can tell which rows these refuse, so that no key is spent on them.
FORESEEN = {
    "check": [THIRDS],
    "two checks": [add("CONSTRAINT a CHECK (n % 3 > 0)"), add("CONSTRAINT b CHECK (name NOT LIKE '%5')")],
    "rounding": [add("CHECK (price - n = 0.01 AND n <> 7)")],
    "required": [add("code INTEGER NOT NULL")],
    "unique": [HOLDERS, add("UNIQUE (name)")],
    "foreign key": FOREIGN,
}
CASES = [(engine, name, rules, True) for engine in ("postgres", "mariadb") for name, rules in FORESEEN.items()] + [
    ("postgres", "default", [add("lowest INTEGER DEFAULT 90"), add("CHECK (n > lowest)")], True),
    ("postgres", "expression", [HOLDERS, "CREATE UNIQUE INDEX u ON t (lower(name)) WHERE n <> 4"], True),
    (
        "postgres",
        "collation",
        ['ALTER TABLE t ALTER name TYPE text COLLATE "und-x-icu"', add("CHECK (name < 'name 5')")],
        True,
    ),
    ("postgres", "key", [add("CHECK (id IS NOT NULL AND n > 5)")], False),
    (
        "postgres",
        "generated",
        [add("g INTEGER GENERATED ALWAYS AS (n * 2) STORED"), add("CHECK (coalesce(g, 0) > 9)")],
        False,
    ),
    ("postgres", "failing check", [add("CHECK (100 / (n - 7) <> 1)")], False),
    ("postgres", "mending trigger", [THIRDS, *postgres_trigger("BEFORE INSERT", "NEW.n := NEW.n + NEW.n % 2")], False),
    (
        "postgres",
        "late parent",
        [*FOREIGN, *postgres_trigger("BEFORE INSERT", "INSERT INTO lookup SELECT NEW.n WHERE NEW.n > 99")],
        False,
    ),
    (
        "postgres",
        "parent from a default",
        [
            *FOREIGN,
            "CREATE FUNCTION f() RETURNS int LANGUAGE sql AS "
            "'INSERT INTO lookup SELECT generate_series(100, 199) ON CONFLICT DO NOTHING; SELECT 1'",
            add("made INTEGER DEFAULT f()"),
        ],
        False,
    ),
    (
        "mariadb",
        "collation",
        ["ALTER TABLE t MODIFY name VARCHAR(40) COLLATE latin1_bin", add("CHECK (name LIKE 'N%')")],
        True,
    ),
    ("mariadb", "wide character", [add("CHECK (CONCAT(name, '?') <> 'name 1😀' AND n > 0)")], False),
    ("mariadb", "default", [add("lowest INTEGER DEFAULT 9"), add("CHECK (coalesce(lowest, 999) < n)")], False),
    (
        "mariadb",
        "mending trigger",
        [THIRDS, "CREATE TRIGGER a BEFORE INSERT ON t FOR EACH ROW SET NEW.n = NEW.n + NEW.n % 2"],
        False,
    ),
    (
        "mariadb",
        "signal",
        [mariadb_signal("AFTER", "NEW.n % 4 = 1", "'45000' SET MESSAGE_TEXT = 'odd'")],
        False,
    ),
    (
        "mariadb",
        "own state",
        [mariadb_signal("BEFORE", "NEW.n = 9", "'77777' SET MYSQL_ERRNO = 7")],
        False,
    ),
]


def make_pair(world, engine, rules):
    source, target = world.system("source", "sqlite"), world.system("target", engine)
    source.create("t", "id {key}, name TEXT, n INTEGER, price TEXT")
    target.create("t", COLUMNS, stamp="changed")
    for statement in rules:
        target.sql(statement)
    source.load("t", ["name", "n", "price"], ROWS)
    fields = {"name": "text", "n": "integer", "price": "decimal"}
    world.entity("t", fields, {"source": {}, "target": {"direction": "export", "changed": "changed"}}, match="none")
    return source, target


def try_alone(target, statement, rows):
    """What the server says to each row that it refuses. Nothing is kept."""
    messages = []
    target.begin()
    for row in rows:
        target.sql("SAVEPOINT s")
        try:
            target.sql(statement, *row)
        except psycopg2.Error as error:
            has_detail = error.pgcode in ("23503", "23505")
            messages.append(error.diag.message_primary + (f": {error.diag.message_detail}" if has_detail else ""))
            target.sql("ROLLBACK TO SAVEPOINT s")
        except pymysql.Error as error:
            messages.append(error.args[1].replace('"', "`"))  # This session has ANSI_QUOTES.
    contents = sorted(target.sql("SELECT name, n, price FROM t"))
    target.sql("ROLLBACK")
    return sorted(messages), contents


def messages_of(world):
    return sorted(
        message.split("; the value is held by")[0] for (message,) in world.hub("SELECT message FROM navette_reject")
    )


def next_key(target):
    if target.engine == "postgres":
        return target.one("SELECT last_value FROM t_id_seq")
    return target.one(
        "SELECT auto_increment FROM information_schema.tables WHERE table_schema = DATABASE() AND table_name = 't'"
    )


@pytest.mark.parametrize("engine, name, rules, foreseen", CASES, ids=[f"{case[0]}-{case[1]}" for case in CASES])
def test_just_those_inserts_are_rejected_that_the_server_refuses(plain, engine, name, rules, foreseen):
    _, target = make_pair(plain, engine, rules)
    messages, contents = try_alone(target, "INSERT INTO t (name, n, price) VALUES (?, ?, ?)", ROWS)
    assert messages

    for _ in range(2):
        before = next_key(target)
        plain.sync(exit=1)
        assert sorted(target.sql("SELECT name, n, price FROM t")) == contents
        assert messages_of(plain) == messages
    if foreseen and len(messages) >= 64:
        assert next_key(target) == before


EDITS = [
    ("postgres", "check", [add("CHECK (n < 1000 OR name LIKE 'N%')")]),
    ("mariadb", "check", [add("CHECK (n < 1000 OR name LIKE '%1')")]),
    ("postgres", "unique", ["INSERT INTO t (name, n) VALUES ('x', 1003), ('y', 1100)", add("UNIQUE (n)")]),
    ("mariadb", "unique", ["INSERT INTO t (name, n) VALUES ('x', 1003), ('y', 1100)", add("UNIQUE (n)")]),
    (
        "postgres",
        "foreign key",
        [*FOREIGN, "INSERT INTO lookup SELECT generate_series(0, 1100) ON CONFLICT DO NOTHING"],
    ),
    (
        "postgres",
        "mending trigger",
        [add("CHECK (n < 1000)"), *postgres_trigger("BEFORE UPDATE", "NEW.n := NEW.n % 1100")],
    ),
]


@pytest.mark.parametrize("engine, name, rules", EDITS, ids=[f"{case[0]}-{case[1]}" for case in EDITS])
def test_just_those_edits_are_rejected_that_the_server_refuses(plain, engine, name, rules):
    source, target = make_pair(plain, engine, rules)
    plain.sync()
    messages, contents = try_alone(target, "UPDATE t SET n = n + 1000 WHERE name = ?", [row[:1] for row in ROWS])
    assert 0 < len(messages) < len(ROWS)
    source.sql("UPDATE t SET n = n + 1000")

    for _ in range(2):
        plain.sync(exit=1)
        assert sorted(target.sql("SELECT name, n, price FROM t")) == contents
        assert messages_of(plain) == messages


def test_a_trigger_that_only_stamps_does_not_make_each_refused_edit_be_tried(plain):
    source, target = make_pair(plain, "postgres", [add("CHECK (n < 1000)")])
    plain.sync()
    source.sql("UPDATE t SET n = n + 1000")
    plain.sync(exit=1)
    log = Path(target.server.dir, "log")
    errors = log.read_text().count("violates check constraint")

    plain.sync(exit=1)

    assert 0 < errors == log.read_text().count("violates check constraint")


def test_a_value_that_another_edit_gives_up_is_not_taken_for_a_duplicate(plain):
    source, target = make_pair(plain, "postgres", [add("UNIQUE (n)"), add("CHECK (n < 500)")])
    plain.sync()
    source.sql("UPDATE t SET n = CASE WHEN n = 0 THEN 500 ELSE 200 - n END")

    plain.sync(exit=1)

    assert plain.reasons() == ["refused"]
    assert target.one("SELECT n FROM t WHERE name = 'name 1'") == 199


@pytest.mark.parametrize("engine", ["postgres", "mariadb"])
def test_rows_go_in_once_the_constraint_is_dropped(plain, engine):
    _, target = make_pair(plain, engine, [add("CONSTRAINT never CHECK (n < 0)")])
    plain.sync(exit=1)
    target.sql("ALTER TABLE t DROP CONSTRAINT never")

    plain.sync()

    assert target.count("t") == len(ROWS)


def test_a_first_load_tries_a_refused_row_no_more_often_than_a_later_cycle(plain):
    veto = postgres_trigger("BEFORE INSERT", "PERFORM nextval('tries'); RAISE 'no'")
    _, target = make_pair(plain, "postgres", ["CREATE SEQUENCE tries", *veto])

    plain.sync(exit=1)
    first = target.one("SELECT last_value FROM tries")
    plain.sync(exit=1)

    assert target.one("SELECT last_value FROM tries") == 2 * first


def test_a_trigger_is_heeded_by_a_user_who_cannot_read_it(plain):
    mend = "CREATE TRIGGER a BEFORE INSERT ON t FOR EACH ROW SET NEW.n = NEW.n + NEW.n % 2"
    _, target = make_pair(plain, "mariadb", [THIRDS, mend])
    _, contents = try_alone(target, "INSERT INTO t (name, n, price) VALUES (?, ?, ?)", ROWS)
    target.sql(f"REVOKE ALL ON {target.database}.* FROM sync@'127.0.0.1'")
    target.sql("GRANT SELECT, INSERT, UPDATE, DELETE ON t TO sync@'127.0.0.1'")
    target.sql("GRANT ALL ON navette_receipt TO sync@'127.0.0.1'")

    plain.sync(exit=1)

    assert sorted(target.sql("SELECT name, n, price FROM t")) == contents
