"""ODBC systems as they are met in production: data sources, few rights, old tables, other zones, and silence."""

import contextlib
import threading
from datetime import datetime, timedelta

import pytest
from pooler import Pooler
from servers import PASSWORD, Relay, through_psqlodbc, wait_for
from test_postgres import change_both_sides
from systems import TYPES
from world import Shop

SEEN = f", seen {TYPES['mariadb']['stamp']}"


@pytest.fixture
def shop(plain):
    shop = Shop(plain, ("sqlite", "mariadb"))
    shop.fill(40, 1)
    return shop


def add_user(system, password, *grants):
    user = f"guest_{system.database}"
    system.sql(f"CREATE USER {user}@'127.0.0.1' IDENTIFIED BY ?", password)
    for grant in grants:
        system.sql(f"GRANT {grant} TO {user}@'127.0.0.1'")
    return user


def names(plain, engine, options, **binding):
    """Table `t` in `old`, with one row, and in SQLite."""
    old, new = plain.system("old", engine), plain.system("new", "sqlite")
    old.sql(f"CREATE TABLE t (id INTEGER PRIMARY KEY {options[0]}, name VARCHAR(20){options[1]}) {options[2]}")
    old.sql("INSERT INTO t (name) VALUES ('Zoë')")
    new.create("t", "id {key}, name TEXT")
    return old, new, plain.entity("t", {"name": "text"}, {"old": binding, "new": {}})["systems"]["old"]


def test_a_data_source_and_a_password_of_odd_characters(plain, shop):
    password = "a ;b}}c{=é'\""
    user = add_user(shop.erp, password, f"ALL ON {shop.erp.database}.*")
    sources = plain.folder / "odbc.ini"
    sources.write_text(
        f"[erp]\nDriver=MariaDB Unicode\nServer=127.0.0.1\nPort={shop.erp.server.port}\n"
        f"Database={shop.erp.database}\nUser={user}\nCharset=latin1\n"
    )
    plain.env["ODBCINI"] = str(sources)
    plain.config["systems"]["erp"] = {"url": "odbc:DSN=erp", "password": password + "wrong"}
    refusal = plain.run("sync", exit=3).stderr
    assert "Access denied" in refusal and password not in refusal
    plain.config["systems"]["erp"]["password"] = password
    shop.crm.sql("UPDATE customers SET city = 'Malmö 😀'")
    plain.sync()
    change_both_sides(shop)
    plain.config["systems"]["erp"]["url"] = "odbc:DSN=other"
    assert "odbcinst -q -s" in plain.run("sync", exit=3).stderr


def test_a_user_with_only_the_documented_rights(plain, shop):
    def grant_on(table):
        return f"SELECT, INSERT, UPDATE, DELETE ON {shop.erp.database}.{table}"

    user = add_user(shop.erp, PASSWORD, *map(grant_on, shop.erp.tables))
    plain.config["systems"]["erp"]["url"] = shop.erp.url.replace("Uid=sync", f"Uid={user}")
    assert "navette prepare" in plain.run("sync", exit=3).stderr
    findings = plain.run("check", exit=1).stdout
    assert "GRANT PROCESS" in findings and "navette_receipt" in findings
    [planned] = [system for system in plain.json("prepare")["systems"] if system["system"] == "erp"]
    for statement in planned["statements"]:
        shop.erp.sql(statement)
    plain.run("check")
    plain.sync()
    change_both_sides(shop)
    assert plain.json("prepare")["systems"][1]["statements"] == []

    late = shop.erp.connect()
    late.begin()
    late.sql("UPDATE tiers SET ville = 'late', tms = NOW() - INTERVAL 5 MINUTE WHERE nom = 'c2'")
    plain.sync()
    late.sql("COMMIT")
    assert plain.sync()["exported"] == 1


@pytest.mark.parametrize(
    ("engine", "options", "why"),
    [
        ("mariadb", ("AUTO_INCREMENT", "", "ENGINE=MyISAM"), "no transactions (MyISAM)"),
        ("mariadb", ("AUTO_INCREMENT", "", "ENGINE=Aria"), "no transactions (Aria)"),
        ("sqlite", ("", "", ""), "cannot be read FOR UPDATE"),
    ],
    ids=["myisam", "aria", "unknown_engine"],
)
def test_a_table_that_cannot_keep_the_promises_is_read_and_never_written(plain, engine, options, why):
    old, new, binding = names(plain, engine, options)
    if engine == "sqlite":
        plain.config["systems"]["old"]["url"] = f"odbc:Driver=SQLite3;Database={old.path}"
    assert why in plain.run("check", exit=1).stdout
    plain.sync(exit=(0, 1))
    assert new.sql("SELECT name FROM t") == [("Zoë",)]
    new.insert("t", name="Ann")
    plain.sync(exit=1)
    assert why in plain.run("rejects").stdout
    assert old.sql("SELECT name FROM t") == [("Zoë",)]
    binding["direction"] = "import"
    old.sql("UPDATE t SET name = 'Zoé'")
    plain.sync()
    assert new.sql("SELECT name FROM t ORDER BY id") == [("Zoé",), ("Ann",)]


@pytest.mark.parametrize(
    "options",
    [
        ("AUTO_INCREMENT", "", "PARTITION BY HASH (id) PARTITIONS 3"),
        ("AUTO_INCREMENT", SEEN, "WITH SYSTEM VERSIONING"),
        (
            "AUTO_INCREMENT",
            SEEN + ", s TIMESTAMP(6) AS ROW START, e TIMESTAMP(6) AS ROW END, PERIOD FOR SYSTEM_TIME (s, e)",
            "WITH SYSTEM VERSIONING",
        ),
    ],
    ids=["partitioned", "versioned", "versioned_by_named_columns"],
)
def test_other_kinds_of_table_are_written(plain, options):
    old, new, _ = names(plain, "mariadb", options, changed="seen")
    plain.run("prepare", "--apply")
    plain.sync()
    new.load("t", ["name"], [("Ann",), ("Bob",), ("Cy",)])
    plain.sync()
    new.sql("UPDATE t SET name = upper(name) WHERE name IN ('Ann', 'Bob')")
    new.sql("DELETE FROM t WHERE name = 'Cy'")
    old.sql("DELETE FROM t WHERE name = 'Zoë'")
    plain.sync()
    assert old.sql("SELECT name FROM t ORDER BY 1") == new.sql("SELECT name FROM t ORDER BY 1") == [("ANN",), ("BOB",)]
    plain.assert_quiet()
    plain.run("prepare", "--undo", "--apply")
    assert bool(old.sql("SHOW COLUMNS FROM t LIKE 'seen'")) == bool(options[1])


def test_a_server_in_another_zone(plain):
    erp, crm = plain.system("erp", "mariadb"), plain.system("crm", "sqlite")
    erp.create("t", "id {key}, v TIMESTAMP(6) NULL, made DATETIME DEFAULT NOW()", stamp="at")
    crm.create("t", "id {key}, v {instant}")
    crm.insert("t", v="2027-01-31 14:00:00")
    plain.entity("t", {"v": "timestamp"}, {"erp": {"changed": "at"}, "crm": {}})
    erp.sql("SET GLOBAL time_zone = '-05:00', SESSION time_zone = '-05:00'")
    try:
        assert "timezone" in plain.run("sync", exit=2).stderr
        plain.config["systems"]["erp"]["timezone"] = "America/Panama"
        plain.sync()
        [(value, made, stamp, now)] = erp.sql("SELECT v, made, at, NOW() FROM t")
        assert value == datetime(2027, 1, 31, 9)
        assert max(abs(made - now), abs(stamp - now)) < timedelta(minutes=10)
        erp.sql("UPDATE t SET v = '2027-02-01 20:00:00'")
        plain.sync()
        assert crm.one("SELECT datetime(v) FROM t") == "2027-02-02 01:00:00"
        plain.assert_quiet()
    finally:
        erp.sql("SET GLOBAL time_zone = '+00:00'")


def test_a_deadlock_is_tried_again(plain, shop):
    plain.sync()
    shop.crm.sql("UPDATE customers SET city = 'Oslo' WHERE name IN ('c0', 'c1')")
    first, second = (shop.erp.one("SELECT num FROM tiers WHERE nom = ?", name) for name in ("c0", "c1"))
    status = "SELECT variable_value + 0 FROM information_schema.global_status WHERE variable_name = ?"
    deadlocks = shop.erp.one(status, "innodb_deadlocks")
    app = shop.erp.connect()
    app.begin()
    app.sql("UPDATE commandes SET libelle = CONCAT(libelle, '.')")  # The server undoes the smaller transaction.
    app.sql("SELECT 1 FROM tiers WHERE num = ? FOR UPDATE", second)
    cycle = plain.start("sync")
    wait_for(lambda: shop.erp.one(status, "innodb_row_lock_current_waits"))
    app.sql("SELECT 1 FROM tiers WHERE num = ? FOR UPDATE", first)
    app.sql("ROLLBACK")
    assert cycle.wait() == 0 and shop.erp.one(status, "innodb_deadlocks") > deadlocks
    assert [city for _, _, city in shop.agreed()[0]].count("Oslo") == 2


@pytest.mark.parametrize("engine", ["mariadb", "postgres"])
def test_a_connection_that_falls_silent_leaves_no_lock_behind(plain, engine):
    shop = Shop(plain, ("sqlite", engine))
    shop.fill(1)
    plain.sync()
    shop.crm.sql("UPDATE customers SET city = 'Lovelace'")
    cut = []

    def swallow(message, to_server):
        """Each direction of each connection has its own thread."""
        if to_server and not cut and b"Lovelace" in message:
            cut.append(threading.current_thread())
        return threading.current_thread() in cut

    with contextlib.closing(Relay(shop.erp.server, swallow)) as relay:
        url = through_psqlodbc(shop.erp.url) if engine == "postgres" else shop.erp.url
        plain.config["systems"]["erp"] = {
            "url": url.replace(str(shop.erp.server.port), str(relay.port)),
            "timeout": "1s",
        }
        plain.start("sync", "--every", "200ms")
        wait_for(lambda: shop.erp.one("SELECT ville FROM tiers") == "Lovelace")
    assert "gave no answer" in (plain.folder / "background.log").read_text()


def test_psqlodbc_behind_a_transaction_pooler(plain):
    shop = Shop(plain, ("postgres", "postgres"))
    shop.fill(600, 1)
    with contextlib.closing(Pooler(shop.crm.server)) as pooler:
        for system in (shop.crm, shop.erp):
            plain.config["systems"][system.name]["url"] = through_psqlodbc(pooler.url(system.database))
        plain.run("prepare", "--apply")
        plain.run("check")
        plain.sync("--bulk")
        change_both_sides(shop)


@pytest.mark.parametrize("driver", ["PostgreSQL Unicode", "PostgreSQL ANSI"])
def test_a_database_in_another_encoding(plain, driver):
    old, new, _ = names(plain, "postgres", ("GENERATED ALWAYS AS IDENTITY", "", ""))
    database = f"latin_{old.database}"
    old.server.admin(f"CREATE DATABASE {database} OWNER sync ENCODING LATIN1 TEMPLATE template0")
    plain.config["systems"]["old"]["url"] = through_psqlodbc(old.server.url(database), driver)
    with contextlib.closing(old.server.connect(database, "sync")) as raw, raw.cursor() as cursor:
        cursor.execute("CREATE TABLE t (id serial PRIMARY KEY, name text); INSERT INTO t (name) VALUES ('Zoë')")
        plain.sync()
        new.load("t", ["name"], [("Noël",), ("Жан",)])
        plain.sync(exit=1)
        cursor.execute("SELECT name FROM t ORDER BY id")
        assert cursor.fetchall() == new.sql("SELECT name FROM t ORDER BY id LIMIT 2") == [("Zoë",), ("Noël",)]
    assert plain.reasons() == ["bad-value"]


def test_a_prepared_table_that_is_truncated_and_filled_again(plain):
    old, new, binding = names(plain, "mariadb", ("AUTO_INCREMENT", SEEN, ""), changed="seen")
    plain.run("prepare", "--apply")
    old.sql("UPDATE navette_deleted SET deleted_us = 1")  # as if that were long ago
    plain.sync()
    old.sql("TRUNCATE t")
    old.sql("INSERT INTO t (id, name) VALUES (7, 'Ada')")
    plain.sync()
    assert new.sql("SELECT name FROM t") == [("Ada",)]


def test_round_trips_do_not_follow_the_tables_or_the_rows(plain, shop):
    turns = [False]

    def count(_, to_server):
        if to_server != turns[-1]:
            turns.append(to_server)

    def round_trips():
        turns[:] = [False]
        plain.sync()
        return sum(turns)

    shop.fill(3000)
    plain.sync()
    shop.erp.sql("UPDATE tiers SET tms = '2001-01-01'")
    shop.erp.sql("UPDATE commandes SET tms = '2001-01-01'")
    with contextlib.closing(Relay(shop.erp.server, count)) as relay:
        plain.config["systems"]["erp"]["url"] = shop.erp.url.replace(str(shop.erp.server.port), str(relay.port))
        assert min(round_trips() for _ in range(3)) <= 20
        shop.crm.sql("UPDATE customers SET city = 'in ' || id")
        assert round_trips() <= 70  # The relay may count a long message as several.
    assert len({city for _, _, city in shop.agreed()[0]}) == 3040


def test_a_refused_row_among_thousands_of_updates_stops_only_itself(plain):
    shop = Shop(plain, ("sqlite", "mariadb"), erp_extra=" CHECK (ville <> 'in 2500')")
    shop.fill(3000)
    plain.sync()
    shop.crm.sql("UPDATE customers SET city = 'in ' || id")
    assert plain.sync(exit=1)["exported"] == 2999
    assert shop.erp.sql("SELECT nom FROM tiers WHERE ville = 'Paris'") == [("c2499",)]


@pytest.mark.parametrize("number", [1026, 1712])
def test_a_fault_of_the_server_is_not_blamed_on_the_rows(plain, number):
    a, b = plain.system("a", "sqlite"), plain.system("b", "mariadb")
    for system in (a, b):
        system.create("t", "id {key}, name VARCHAR(20)")
    b.sql(f"CREATE TRIGGER fail BEFORE INSERT ON t FOR EACH ROW SIGNAL SQLSTATE 'HY000' SET MYSQL_ERRNO = {number}")
    a.load("t", ["name"], [["a"], ["b"]])
    plain.entity("t", {"name": "text"}, {"a": {}, "b": {}})
    plain.sync(exit=3)
    assert plain.reasons() == []
