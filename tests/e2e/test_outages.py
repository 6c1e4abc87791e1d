"""Servers that crash, hang, deadlock or run out of disk; and first loads that stop half way."""

import resource
import signal
import socket
import subprocess

import pytest
from moments import stall_before
from servers import Postgres, wait_for
from world import BINARY, Shop, World

MANY = 20_000  # more than two batches


def test_a_server_that_crashes_during_a_load(tmp_path):
    server = Postgres("")
    world = World(tmp_path, lambda engine: server if engine == "postgres" else None, "sqlite")
    try:
        shop = Shop(world, ("sqlite", "postgres"))
        stall_before(shop.erp, "INSERT ON tiers", "NEW.nom = 'c15000'")
        shop.erp.sql("SELECT pg_advisory_lock(1)")
        shop.fill(MANY)
        cycle = world.start("sync")
        wait_for(lambda: shop.erp.one("SELECT count(*) FROM pg_locks WHERE NOT granted"))
        server.crash()
        assert cycle.wait(60) == 3
        server.start()
        shop.erp.raw = shop.erp.open("sync")
        assert 0 < shop.erp.count("tiers") < MANY
        world.sync()
        assert len(shop.agreed()[0]) == MANY
    finally:
        server.close()


@pytest.mark.parametrize("megabytes", [1, 3, 5])
def test_a_disk_that_fills_during_a_load(plain, megabytes):
    shop = Shop(plain, ("postgres", "postgres"))
    shop.fill(MANY)

    def limit_files():
        signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
        resource.setrlimit(resource.RLIMIT_FSIZE, (megabytes << 20,) * 2)

    plain.save()
    result = subprocess.run(
        [BINARY, "sync"], cwd=plain.folder, env=plain.env, capture_output=True, text=True, preexec_fn=limit_files
    )
    assert (result.returncode, "the hub" in result.stderr) == (3, True)
    plain.sync()
    assert len(shop.agreed()[0]) == MANY


def test_a_system_that_hangs_stops_only_itself(plain, small):
    small.add_web()
    plain.sync()
    small.crm.sql("UPDATE customers SET city = 'Lyon'")
    with socket.create_server(("127.0.0.1", 0)) as mute:
        url = f"postgresql://sync@127.0.0.1:{mute.getsockname()[1]}/web"
        plain.config["systems"]["web"].update(url=url, timeout="1s")
        assert "web" in plain.run("sync", exit=3).stderr
    assert {city for _, _, city in small.agreed()[0]} == {"Lyon"}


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


@pytest.mark.parametrize("trouble", ["kill", "deadlock"])
def test_batches_that_share_a_transaction_are_undone_together(plain, trouble):
    """The second and third batch share one. The third fails, once the hub has noted the keys of the second."""
    shop = Shop(plain, ("sqlite", "postgres"))
    act = "PERFORM pg_advisory_xact_lock(1)" if trouble == "kill" else "RAISE deadlock_detected"
    shop.erp.sql(
        "CREATE SEQUENCE tries; CREATE FUNCTION trouble() RETURNS trigger LANGUAGE plpgsql AS "
        f"$$ BEGIN IF nextval('tries') = 1 THEN {act}; END IF; RETURN NEW; END $$; "
        "CREATE TRIGGER trouble BEFORE INSERT ON tiers FOR EACH ROW WHEN (NEW.nom = 'c19000') "
        "EXECUTE FUNCTION trouble(); SELECT pg_advisory_lock(1)"
    )
    shop.fill(MANY)
    cycle = plain.start("sync")
    if trouble == "kill":
        wait_for(lambda: shop.erp.one("SELECT count(*) FROM pg_locks WHERE NOT granted"))
        wait_for(lambda: plain.run("show", "customer", "crm:10000", "--json").stdout.count('"key":null') == 0)
        cycle.kill()
    assert cycle.wait(60) == (-9 if trouble == "kill" else 0)
    assert shop.erp.count("tiers") == (MANY if trouble == "deadlock" else 8192)
    shop.erp.sql("SELECT pg_advisory_unlock(1)")
    plain.sync()
    assert len(shop.agreed()[0]) == MANY
    plain.assert_quiet()


@pytest.mark.parametrize("options", [(), ("--bulk",)])
def test_a_generated_column_comes_back_from_batches_that_share_a_transaction(plain, options):
    shop = Shop(plain, ("sqlite", "postgres"))
    shop.erp.sql("ALTER TABLE tiers DROP ville, ADD ville text GENERATED ALWAYS AS ('in ' || nom) STORED")
    shop.fill(MANY)
    shop.crm.sql("UPDATE customers SET city = NULL")
    assert plain.sync(*options)["exported"] == 2 * MANY
    assert shop.crm.one("SELECT count(*) FROM customers WHERE city = 'in ' || name") == shop.erp.count("tiers") == MANY
    plain.assert_quiet()
