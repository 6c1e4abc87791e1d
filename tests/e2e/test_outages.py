"""Servers that crash, hang, deadlock or run out of disk; and first loads that stop half way."""

import socket
import threading

import pytest
from moments import stall_before
from servers import MariaDB, Postgres, Relay, wait_for
from world import BINARY, Shop, World

MANY = 20_000  # more than two batches


def hold_up(system, name):
    """An insert of that name waits for as long as our connection lasts."""
    if system.engine == "postgres":
        stall_before(system, "INSERT ON tiers", f"NEW.nom = '{name}'")
        system.sql("SELECT pg_advisory_lock(1)")
    else:
        system.sql(
            f"CREATE TRIGGER stall BEFORE INSERT ON tiers FOR EACH ROW DO NEW.nom = '{name}' AND GET_LOCK('a', 60)"
        )
        system.sql("DO GET_LOCK('a', 0)")


@pytest.mark.parametrize("victim", ["postgres", "mariadb", "hub"])
def test_a_server_that_crashes_during_a_load(tmp_path, server_of, victim):
    server = MariaDB() if victim == "mariadb" else Postgres("")
    engine, hub = ("mariadb", "postgres") if victim == "hub" else (victim, "sqlite")
    world = World(tmp_path, lambda name: server if name == victim.replace("hub", hub) else server_of(name), hub)
    try:
        shop = Shop(world, ("sqlite", engine))
        shop.fill(MANY)
        hold_up(shop.erp, "c15000")
        cycle = world.start("sync")
        wait_for(lambda: shop.erp.count("tiers"))
        server.crash()
        shop.erp.disconnect()
        assert cycle.wait(60) == 3
        assert "`navette sync` goes on" in (world.folder / "background.log").read_text()
        server.start()
        shop.erp.raw = shop.erp.open("sync")
        assert 0 < shop.erp.count("tiers") < MANY
        world.sync()
        assert len(shop.agreed()[0]) == MANY
    finally:
        server.close()


def run_out_of_disk(world, megabytes):
    """Runs a cycle in which no file can grow past that size, and gives its complaint."""
    world.command = ["sh", "-c", f'trap "" XFSZ; exec prlimit --fsize={megabytes << 20} "$@"', "sh", BINARY]
    complaint = world.run("sync", exit=3).stderr
    assert "`navette sync`" in complaint
    world.command = [BINARY]
    return complaint


@pytest.mark.parametrize("megabytes", [1, 2, 3])
def test_a_disk_that_fills_during_a_load(plain, megabytes):
    shop = Shop(plain, ("postgres", "postgres"))
    shop.fill(MANY)

    assert "the hub" in run_out_of_disk(plain, megabytes)
    plain.sync()
    assert len(shop.agreed()[0]) == MANY


def test_a_system_whose_disk_fills_stops_only_itself(plain):
    shop = Shop(plain, ("sqlite", "sqlite"))
    web = shop.add_web()
    shop.erp.sql("CREATE TABLE log (entry BLOB)")
    shop.erp.sql("CREATE TRIGGER logged AFTER INSERT ON tiers BEGIN INSERT INTO log VALUES (zeroblob(100000)); END")
    shop.fill(100)
    assert '"erp"' in run_out_of_disk(plain, megabytes=5)
    assert (web.count("members"), plain.reasons()) == (100, [])
    plain.sync()
    assert len(shop.agreed()[0]) == 100


def test_a_system_that_hangs_stops_only_itself(plain, small):
    small.add_web()
    plain.sync()
    small.crm.sql("UPDATE customers SET city = 'Lyon'")
    with socket.create_server(("127.0.0.1", 0)) as mute:
        url = f"postgresql://sync@127.0.0.1:{mute.getsockname()[1]}/web"
        plain.config["systems"]["web"].update(url=url, timeout="1s")
        assert "web" in plain.run("sync", exit=3).stderr
    assert {city for _, _, city in small.agreed()[0]} == {"Lyon"}


@pytest.mark.parametrize("engine", ["postgres", "mariadb"])
def test_a_system_that_falls_silent_in_a_write_stops_only_itself(plain, engine):
    shop = Shop(plain, ("sqlite", engine))
    web = shop.add_web()
    plain.sync()
    shop.crm.insert("customers", name="unheard")
    silent = threading.Event()

    def swallow(message, to_server):
        if b"unheard" in message:
            silent.set()
        return silent.is_set() and not to_server

    relay, settings = Relay(shop.erp.server, swallow), plain.config["systems"]["erp"]
    settings.update(url=shop.erp.url.replace(str(shop.erp.server.port), str(relay.port)), timeout="1s")
    assert '"erp"' in plain.run("sync", exit=3).stderr
    relay.close()
    assert (silent.is_set(), web.count("members")) == (True, 1)
    settings.update(url=shop.erp.url, timeout="30s")
    plain.sync()
    assert shop.names() == ["unheard"]


def test_a_deadlock_with_the_application_is_tried_again(plain):
    shop = Shop(plain, ("sqlite", "postgres"))
    shop.fill(2)
    plain.sync()
    shop.crm.sql("UPDATE customers SET city = 'Lyon'")
    application = shop.erp.connect()
    application.sql("SET deadlock_timeout = '1min'")  # so that the cycle is the victim
    application.begin()
    application.sql("UPDATE tiers SET courriel = 'edited' WHERE nom = 'c1'")
    cycle = plain.start("sync")
    wait_for(lambda: shop.erp.one("SELECT count(*) FROM pg_locks WHERE NOT granted"))
    application.sql("UPDATE tiers SET courriel = 'edited' WHERE nom = 'c0'")
    application.sql("COMMIT")
    assert cycle.wait(60) == 0
    assert shop.agreed()[0] == [("c0", "edited", "Lyon"), ("c1", "edited", "Lyon")]


def test_a_deadlock_in_mariadb_is_tried_again(plain):
    shop = Shop(plain, ("sqlite", "mariadb"))
    shop.fill(2)
    plain.sync()
    shop.crm.sql("UPDATE customers SET city = 'Lyon'")
    shop.erp.create("ballast", "n INTEGER")
    application = shop.erp.connect()
    application.begin()
    application.sql("INSERT INTO ballast SELECT seq FROM seq_1_to_100")  # The lighter transaction is the victim.
    application.sql("UPDATE tiers SET courriel = 'edited' WHERE num = 1001")
    cycle = plain.start("sync")
    wait_for(lambda: shop.erp.sql("SHOW STATUS LIKE 'Innodb_row_lock_current_waits'")[0][1] != "0")
    application.sql("UPDATE tiers SET courriel = 'edited' WHERE num = 1000")
    application.sql("COMMIT")
    assert cycle.wait(60) == 0
    assert shop.agreed()[0] == [("c0", "edited", "Lyon"), ("c1", "edited", "Lyon")]


def test_a_source_that_is_cut_off_during_a_first_load(plain):
    shop = Shop(plain, ("postgres", "sqlite"))
    shop.fill(10, orders_each=1)
    shop.crm.sql("CREATE VIEW slow AS SELECT * FROM orders WHERE pg_advisory_xact_lock_shared(1)::text = ''")
    shop.order["match"] = ["label"]  # Otherwise the view is read before the load, to see whether it is empty.
    shop.order["systems"]["crm"].update(table="slow", key="id", direction="import")
    shop.crm.sql("SELECT pg_advisory_lock(1)")
    cycle = plain.start("sync")
    wait_for(lambda: shop.erp.count("tiers") == 10)
    shop.crm.sql("SELECT pg_terminate_backend(pid) FROM pg_locks WHERE NOT granted")
    assert cycle.wait(60) == 3
    shop.crm.sql("SELECT pg_advisory_unlock(1)")
    plain.sync()
    assert [len(rows) for rows in shop.agreed()] == [10, 10]


def test_a_bulk_load_that_fails_at_its_end_leaves_nothing_half_done(plain):
    shop = Shop(plain, ("sqlite", "postgres"))
    shop.erp.sql("CREATE INDEX ON tiers ((1 / (length(nom) - 4)))")
    shop.fill(101)
    plain.run("sync", "--bulk", exit=(1, 3))
    shop.crm.sql("UPDATE customers SET name = 'c1000' WHERE name = 'c100'")
    plain.sync("--bulk")
    assert len(shop.agreed()[0]) == 101
    plain.assert_quiet()
