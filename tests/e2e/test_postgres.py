"""PostgreSQL as it is met in production: few rights, a pooler, a standby, partitions, and a long way off."""

import contextlib
import re
import time

import pytest
from pooler import ONE_SESSION, Pooler
from servers import PASSWORD, Relay, Standby, through_psqlodbc, wait_for
from world import Shop, World


@pytest.fixture
def shop(plain):
    shop = Shop(plain, ("postgres", "postgres"))
    shop.fill(300, 1)
    return shop


def change_both_sides(shop):
    shop.crm.sql("UPDATE customers SET city = 'Oslo' WHERE name = 'c0'")
    shop.erp.sql("DELETE FROM commandes WHERE libelle = 'c1-0'")
    shop.erp.insert("tiers", nom="new")
    report = shop.world.sync()
    assert (report["imported"], report["exported"]) == (3, 3)
    shop.agreed()


def test_a_role_with_only_the_documented_rights(plain, shop):
    role = f"guest_{shop.crm.database}"
    shop.crm.server.admin(f"CREATE ROLE {role} LOGIN")
    for system in (shop.crm, shop.erp):
        system.connect().sql("REVOKE CREATE ON SCHEMA public FROM PUBLIC; GRANT CREATE ON SCHEMA public TO sync")
        system.sql(f"GRANT SELECT, INSERT, UPDATE, DELETE ON {', '.join(system.tables)} TO {role}")
        plain.config["systems"][system.name]["url"] = system.url.replace(f"sync:{PASSWORD}", role)
    assert "navette prepare" in plain.run("sync", exit=3).stderr
    plain.run("prepare", "--apply", exit=3)
    for system, planned in zip((shop.crm, shop.erp), plain.json("prepare")["systems"]):
        system.sql(";".join(planned["statements"]))
    plain.run("check")
    plain.sync("--bulk")
    change_both_sides(shop)


def test_what_the_owner_prepared_is_granted_to_a_lesser_role(plain, shop):
    plain.run("prepare", "--apply")
    role = f"guest_{shop.crm.database}"
    shop.crm.server.admin(f"CREATE ROLE {role} LOGIN")
    shop.crm.sql(f"GRANT SELECT, INSERT, UPDATE, DELETE ON customers, orders, navette_receipt TO {role}")
    plain.config["systems"]["crm"]["url"] = shop.crm.url.replace(f"sync:{PASSWORD}", role)
    plain.sync()
    shop.crm.sql("DELETE FROM orders WHERE label = 'c9-0'")
    assert plain.sync()["exported"] == 1
    shop.crm.sql(";".join(plain.json("prepare")["systems"][0]["statements"]))
    assert plain.json("prepare")["systems"][0]["statements"] == []


def test_behind_a_transaction_pooler(plain, shop):
    with contextlib.closing(Pooler(shop.crm.server)) as pooler:
        for system in (shop.crm, shop.erp):
            plain.config["systems"][system.name]["url"] = pooler.url(system.database)
        plain.run("prepare", "--apply")
        plain.sync()
        change_both_sides(shop)


@pytest.mark.parametrize("limit", ["database", "pooler"])
def test_a_long_import_needs_no_second_connection_to_the_hub(tmp_path, server_of, limit):
    server = server_of("postgres")
    with contextlib.closing(World(tmp_path, server_of, "postgres")) as world, contextlib.ExitStack() as stack:
        shop = Shop(world, ("sqlite", "sqlite"))
        shop.fill(17_000)  # The third batch is the first to be looked up ahead.
        if limit == "pooler":
            pooler = stack.enter_context(contextlib.closing(Pooler(server, ONE_SESSION)))
            world.config["hub"] = pooler.url(world.hub_database)
        world.sync()
        if limit == "database":
            wait_for(lambda: world.hub("SELECT 1 FROM pg_stat_activity WHERE application_name = 'navette hub'") == [])
            server.admin(f"ALTER DATABASE {world.hub_database} CONNECTION LIMIT 1")
        shop.crm.sql("UPDATE customers SET city = 'Oslo' WHERE name = 'c16999'")
        assert world.start("sync", "--full").wait(60) == 0
        assert shop.erp.sql("SELECT nom FROM tiers WHERE ville = 'Oslo'") == [("c16999",)]


@pytest.mark.parametrize("edit", ["UPDATE customers SET city = 'Oslo'", "DELETE FROM orders WHERE label = 'c1-0'"])
def test_a_receipt_that_changed_under_a_locked_batch_stops_its_writes(plain, shop, edit):
    def meddle(message, to_server):
        if to_server and b"UPDATE navette_receipt" in message and not moved:
            moved.append(other.sql("UPDATE navette_receipt SET counter = counter + 1000"))

    plain.sync()
    shop.crm.sql(edit)
    before, other, moved = shop.erp.contents(), shop.erp.connect(), []
    with contextlib.closing(Relay(shop.erp.server, meddle)) as relay:
        plain.config["systems"]["erp"]["url"] = shop.erp.url.replace(str(shop.erp.server.port), str(relay.port))
        assert "is no longer" in plain.run("sync", exit=3).stderr
    assert moved and shop.erp.contents() == before


def test_the_hub_outlasts_the_timeouts_that_its_database_sets(tmp_path, server_of):
    def dawdle(message, to_server):
        """The system is slow to write, while the hub is in a transaction, and to commit, while it is not."""
        if to_server and re.search(b"INSERT INTO|COMMIT\0", message):
            time.sleep(0.4)

    server = server_of("postgres")
    with contextlib.closing(World(tmp_path, server_of, "postgres")) as world:
        shop = Shop(world, ("sqlite", "postgres"))
        world.sync()
        shop.fill(1)
        for (name,) in world.hub("SELECT name FROM pg_settings WHERE name ~ '^(idle.*|transaction)_timeout'"):
            server.admin(f"ALTER ROLE sync IN DATABASE {world.hub_database} SET {name} = '300ms'")
        with contextlib.closing(Relay(server, dawdle)) as relay:
            world.config["systems"]["erp"]["url"] = shop.erp.url.replace(str(server.port), str(relay.port))
            world.sync()
        assert shop.names() == ["c0"]


def test_a_partition_obeys_the_trigger_of_its_parent(plain):
    a, b = plain.system("a", "sqlite"), plain.system("b", "postgres")
    a.create("t", "id {key}, name TEXT")
    a.load("t", ["name"], [["ada"]])
    b.sql(
        "CREATE TABLE whole (id serial PRIMARY KEY, name text) PARTITION BY RANGE (id); "
        "CREATE TABLE t PARTITION OF whole DEFAULT; CREATE FUNCTION shout() RETURNS trigger LANGUAGE plpgsql AS "
        "$$ BEGIN UPDATE whole SET name = upper(name) WHERE id = NEW.id; RETURN NULL; END $$; "
        "CREATE TRIGGER shout AFTER INSERT ON whole FOR EACH ROW EXECUTE FUNCTION shout()"
    )
    plain.entity("t", {"name": "text"}, {"a": {}, "b": {}})
    plain.sync()
    assert plain.json("show", "t", "a:1")["systems"]["b"]["fields"] == {"name": "ADA"}


def test_a_hot_standby_is_a_source_that_misses_no_late_commit(plain, shop):
    late = shop.crm.connect()
    with contextlib.closing(Standby(shop.crm.server)) as standby:
        plain.config["systems"]["crm"]["url"] = standby.url(shop.crm.database)
        assert "hot standby" in plain.run("check", exit=1).stdout
        for entity in (shop.customer, shop.order):
            entity["systems"]["crm"]["direction"] = "import"
        assert "hot standby" in plain.run("check").stdout
        late.begin()
        late.sql("UPDATE customers SET city = 'Oslo', updated_at = now() - interval '5 minutes' WHERE name = 'c0'")
        plain.sync()
        late.sql("COMMIT")
        with contextlib.closing(standby.connect(shop.crm.database)) as raw, raw.cursor() as cursor:
            wait_for(lambda: cursor.execute("SELECT FROM customers WHERE city = 'Oslo'") or cursor.rowcount)
        assert plain.sync()["exported"] == 1
    shop.agreed()


def test_a_detached_partition_is_a_delete(plain):
    a, b = plain.system("a", "postgres"), plain.system("b", "sqlite")
    if a.raw.server_version < 130000:
        pytest.skip("before version 13, a partitioned table cannot have the trigger that sets `changed`")
    a.sql("CREATE TABLE t (id serial, year int, name text, PRIMARY KEY (id, year)) PARTITION BY LIST (year)")
    for year in (2026, 2027):
        a.sql(f"CREATE TABLE t{year} PARTITION OF t FOR VALUES IN ({year})")
    b.create("t", "id {key}, year INTEGER, name TEXT")
    b.load("t", ["year", "name"], [(2026 + (i > 1), f"n{i}") for i in range(400)])
    plain.entity("t", {"year": "integer", "name": "text"}, {"a": {"key": "id", "changed": "seen"}, "b": {}})
    plain.run("prepare", "--apply")
    plain.sync("--bulk")
    b.sql("UPDATE t SET year = 2027 WHERE name = 'n0'")
    plain.sync()
    a.sql("ALTER TABLE t DETACH PARTITION t2026")
    plain.sync()
    assert (a.count("t2027"), b.count("t"), b.sql("SELECT 1 FROM t WHERE name = 'n1'")) == (399, 399, [])


@pytest.mark.parametrize("encoding, kept", [("LATIN1", ["é"]), ("WIN1252", ["é", "€"]), ("EUC_JP", ["é", "語"])])
def test_a_character_that_the_database_lacks_stops_only_its_row(plain, encoding, kept):
    a, b = plain.system("a", "sqlite"), plain.system("b", "postgres")
    b.disconnect()
    b.server.drop_database(b.database)
    b.server.admin(f"CREATE DATABASE {b.database} OWNER sync ENCODING '{encoding}' TEMPLATE template0")
    b.raw = b.open("sync")
    for system in (a, b):
        system.create("t", "id {key}, name TEXT")
    a.load("t", ["name"], [[name] for name in "é😀€語"])
    plain.entity("t", {"name": "text"}, {"a": {}, "b": {}})
    plain.sync(exit=1)
    assert sorted(name for name, in b.sql("SELECT name FROM t")) == kept
    assert plain.reasons() == ["bad-value"] * (4 - len(kept))


@pytest.mark.parametrize("state, status, kept", [("XX000", 1, ["a", "c"]), ("XX001", 3, [])])
@pytest.mark.parametrize("driver", [str, through_psqlodbc], ids=["libpq", "odbc"])
def test_an_error_with_no_code_of_its_own_stops_only_its_row(plain, driver, state, status, kept):
    a, b = plain.system("a", "sqlite"), plain.system("b", "postgres")
    plain.config["systems"]["b"]["url"] = driver(b.url)
    for system in (a, b):
        system.create("t", "id {key}, name TEXT")
    b.sql(
        "CREATE FUNCTION vet() RETURNS trigger LANGUAGE plpgsql AS "
        f"$$ BEGIN IF NEW.name = 'b' THEN RAISE SQLSTATE '{state}'; END IF; RETURN NEW; END $$; "
        "CREATE TRIGGER vet BEFORE INSERT ON t FOR EACH ROW EXECUTE FUNCTION vet()"
    )
    a.load("t", ["name"], [[name] for name in "abc"])
    plain.entity("t", {"name": "text"}, {"a": {}, "b": {}})
    plain.sync(exit=status)
    assert sorted(name for name, in b.sql("SELECT name FROM t")) == kept


def test_a_triggers_own_query_of_too_many_rows_is_not_blamed_on_the_key(plain):
    a, b = plain.system("a", "sqlite"), plain.system("b", "postgres")
    for system in (a, b):
        system.create("t", "id {key}, name TEXT")
    b.sql(
        "CREATE FUNCTION vet() RETURNS trigger LANGUAGE plpgsql AS "
        "$$ BEGIN SELECT 1 INTO STRICT NEW.id FROM generate_series(1, 2); RETURN NEW; END $$; "
        "CREATE TRIGGER vet BEFORE INSERT ON t FOR EACH ROW EXECUTE FUNCTION vet()"
    )
    a.load("t", ["name"], [["a"]])
    plain.entity("t", {"name": "text"}, {"a": {}, "b": {}})
    plain.sync(exit=1)
    assert "more than one row" in plain.json("rejects")[0]["message"]


def test_a_bulk_load_leaves_the_schema_as_it_was(plain, shop):
    def schema():
        indexes = shop.erp.sql("SELECT indexdef FROM pg_indexes WHERE tablename = 'commandes' ORDER BY 1")
        return indexes, shop.erp.sql("SELECT pg_get_constraintdef(oid) FROM pg_constraint WHERE contype = 'f'")

    before, index = schema(), shop.erp.one("SELECT 'commandes_stamp'::regclass::oid")
    plain.sync("--bulk")
    assert len(shop.agreed()[1]) == 300
    assert schema() == before and shop.erp.one("SELECT 'commandes_stamp'::regclass::oid") != index


@pytest.mark.parametrize("prepared", [False, True])
def test_an_idle_cycle_makes_no_round_trip_for_each_table(plain, prepared):
    system, turns = plain.system("a", "postgres"), []

    def note(message, to_server):
        turns.append(message.count(b"S\0\0\0\4") if to_server else 0)  # The protocol's Sync.

    def count_trips(tables):
        for name in tables:
            system.create(name, "id {key}, name TEXT", stamp="changed")
            system.sql(f"INSERT INTO {name} (name, changed) VALUES ('x', now() - interval '1 day')")
            plain.entity(name, {"name": "text"}, {"a": {"changed": "changed"}})
        if prepared:
            plain.run("prepare", "--apply")
            system.sql("UPDATE navette_deleted SET deleted_us = 1")
        plain.sync()
        turns.clear()
        plain.sync()
        return sum(turns)

    with contextlib.closing(Relay(system.server, note)) as relay:
        plain.config["systems"]["a"]["url"] = system.url.replace(str(system.server.port), str(relay.port))
        few, many = count_trips(["t0", "t1"]), count_trips([f"t{i}" for i in range(2, 20)])
    assert few > 0 and many < 10  # Four that are waited for, and the ends of transactions.


EDGES = {
    "numeric": ["0", "0.00", "-0.0001", "9999", "10000", "-123456789.123456789", "0.000000001", "1e40", "100.5000"],
    "numeric(12,2)": ["0", "-0.05", "1234567890.12", "10000"],
    "smallint": ["0", "-1", "32767", "-32767"],
    "bigint": ["-4294967296", "999999999999999999"],
    "boolean": ["true", "false"],
    "date": ["0001-01-01", "1969-12-31", "1999-12-31", "2000-01-01", "9999-12-31"],
    "timestamp": ["0001-01-01 00:00", "1969-12-31 23:59:59.999999", "2024-02-29 12:00:00.5"],
    "timestamptz": ["1582-10-10 00:00Z", "1999-12-31 23:59:59.000001Z", "9999-12-31 23:59:59.999999Z"],
    "uuid": ["00000000-0000-0000-0000-000000000000", "f81d4fae-7dec-11d0-a765-00a0c91e6bf6"],
    "char(3)": ["é", "abc"],
    "bytea": ["", "\\x00ff5c"],
    "text": ["", "a\tb\n\\N"],
}


@pytest.mark.parametrize("odd", [None, "infinity"])
def test_a_large_insert_keeps_every_value_whether_it_goes_as_binary_or_as_text(plain, odd):
    kinds = {"numeric": "decimal", "smallint": "integer", "bigint": "integer", "timestamp": "datetime", "char": "text"}
    kinds |= {"timestamptz": "timestamp", "bytea": "bytes"}
    columns = {f"c{i}": declared for i, declared in enumerate(EDGES)}
    source, target = (plain.system(name, "postgres") for name in ("crm", "erp"))
    for system in (source, target):
        system.sql(f"CREATE TABLE edge (id serial PRIMARY KEY, {', '.join(map(' '.join, columns.items()))})")
    rows = [[(values + [None])[n % (len(values) + 1)] for values in EDGES.values()] for n in range(600)]
    rows[-1][list(EDGES).index("date")] = odd
    source.load("edge", list(columns), rows)
    bases = {name: declared.partition("(")[0] for name, declared in columns.items()}
    plain.entity("edge", {name: kinds.get(base, base) for name, base in bases.items()}, {"crm": {}, "erp": {}})
    target.sql(
        "CREATE TABLE asked (query text); CREATE FUNCTION note() RETURNS trigger LANGUAGE plpgsql AS "
        "$$ BEGIN INSERT INTO asked VALUES (current_query()); RETURN NULL; END $$; "
        "CREATE TRIGGER note BEFORE INSERT ON edge EXECUTE FUNCTION note()"
    )
    plain.sync()
    assert target.one("SELECT query FROM asked WHERE query ~ '^COPY'").endswith("STDIN" if odd else "(FORMAT binary)")
    listing = "SELECT edge::text FROM edge ORDER BY id"
    assert target.sql(listing) == source.sql(listing)
    plain.assert_quiet()
