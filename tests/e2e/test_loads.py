"""Loads of many batches, which share transactions and are noted in the hub before the target has committed."""

import pytest
from servers import wait_for
from world import Shop

BATCH = 8192
MANY = 20_000  # The first batch has a transaction to itself; the second and third share one.


def trouble_third_batch(shop, act):
    shop.erp.sql(
        "CREATE SEQUENCE tries; CREATE FUNCTION trouble() RETURNS trigger LANGUAGE plpgsql AS "
        f"$$ BEGIN IF nextval('tries') = 1 THEN {act}; END IF; RETURN NEW; END $$; "
        "CREATE TRIGGER trouble BEFORE INSERT ON tiers FOR EACH ROW WHEN (NEW.nom = 'c19000') "
        "EXECUTE FUNCTION trouble()"
    )
    shop.fill(MANY)


@pytest.fixture
def killed(plain):
    """A load that was killed once the hub had noted the keys of the second batch, which was never committed."""
    shop = Shop(plain, ("sqlite", "postgres"))
    trouble_third_batch(shop, "PERFORM pg_advisory_xact_lock(1)")
    shop.erp.sql("SELECT pg_advisory_lock(1)")
    cycle = plain.start("sync")
    wait_for(lambda: shop.erp.one("SELECT count(*) FROM pg_locks WHERE NOT granted"))
    wait_for(lambda: plain.hub("SELECT count(erp_id) FROM customer") == [(2 * BATCH,)])
    cycle.kill()
    cycle.wait()
    shop.erp.sql("SELECT pg_advisory_unlock(1)")
    assert shop.erp.count("tiers") == BATCH
    return shop


def test_batches_that_share_a_transaction_are_undone_together_after_a_kill(plain, killed):
    plain.sync()
    assert len(killed.agreed()[0]) == MANY
    plain.assert_quiet()


def test_a_target_that_is_no_longer_written_is_still_asked_about_its_last_transaction(plain, killed):
    for entity in (killed.customer, killed.order):
        entity["systems"]["erp"]["direction"] = "import"
    plain.sync("--allow-deletes")
    assert killed.crm.count("customers") == MANY


@pytest.mark.parametrize("options", [(), ("--bulk",)])
def test_batches_that_share_a_transaction_are_written_again_after_a_deadlock(plain, options):
    shop = Shop(plain, ("sqlite", "postgres"))
    trouble_third_batch(shop, "RAISE deadlock_detected")
    assert plain.sync(*options)["exported"] == len(shop.agreed()[0]) == MANY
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


def test_a_row_that_is_refused_late_in_a_large_load_stops_only_itself(plain):
    shop = Shop(plain, ("sqlite", "postgres"))
    shop.erp.sql("ALTER TABLE tiers ADD CHECK (nom <> 'c19000')")
    shop.fill(2 * MANY)
    report = plain.sync(exit=1)
    assert (report["exported"], report["rejects"]) == (2 * MANY - 1, 1)
    assert shop.erp.count("tiers") == shop.erp.one("SELECT count(DISTINCT nom) FROM tiers") == 2 * MANY - 1
    shop.crm.sql("UPDATE customers SET name = 'late' WHERE name = 'c19000'")
    assert plain.sync()["exported"] == 1
    assert len(shop.agreed()[0]) == 2 * MANY


def test_a_sequence_that_runs_into_rows_takes_no_link_from_them(plain):
    shop = Shop(plain, ("sqlite", "postgres"))
    shop.erp.sql("INSERT INTO tiers (num, nom) VALUES (12000, 'restored by hand')")
    plain.sync()
    before = shop.crm.sql("SELECT id, name FROM customers")
    shop.fill(MANY)
    plain.sync(exit=(0, 1))
    plain.sync()
    assert shop.crm.sql("SELECT id, name FROM customers WHERE name = 'restored by hand'") == before
    assert len(shop.agreed()[0]) == MANY + 1
    plain.assert_quiet()


def test_two_rows_with_one_natural_key_stop_only_the_second(plain):
    source, target = plain.system("source", "sqlite"), plain.system("target", "postgres")
    source.create("part", "id {key}, code TEXT")
    target.create("part", "code TEXT PRIMARY KEY")
    plain.entity("part", {"code": "text"}, {"source": {}, "target": {}})
    source.load("part", ["code"], ((f"p{10_000 if i == 10_001 else i}",) for i in range(MANY)))
    plain.sync(exit=1)
    assert (target.count("part"), source.count("part"), plain.reasons()) == (MANY - 1, MANY, ["duplicate"])
