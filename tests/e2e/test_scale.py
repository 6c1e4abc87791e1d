"""Looking inside, or carrying a few edits, costs the same on a large hub as on a small one.

The cost is counted in what is read, not timed.
"""

import re
import subprocess

import pytest
from servers import wait_for
from world import BINARY, Shop

LOOKS = ["status", "rejects", "rejects --list --limit 20", "conflicts", "conflicts --entity customer"]
LOOKS += ["show customer crm:7", "show customer hub:7"]


def bytes_read(world, call):
    """A shell's counters take in those of the child that it waited for."""
    script = f'"$0" {call} >/dev/null && cat /proc/$$/io'
    counters = subprocess.check_output(["sh", "-c", script, BINARY], cwd=world.folder, env=world.env, text=True)
    return int(re.search(r"rchar: (\d+)", counters)[1])


def rows_read(world, call):
    """A backend reports its counters as it ends."""

    def total():
        wait_for(
            lambda: world.hub("SELECT count(*) FROM pg_stat_activity WHERE datname = current_database()") == [(1,)]
        )
        return world.hub("SELECT sum(seq_tup_read + coalesce(idx_tup_fetch, 0)) FROM pg_stat_user_tables")[0][0]

    before = total()
    world.run(*call.split())
    return total() - before


@pytest.mark.parametrize("engines", [("sqlite", "sqlite", hub) for hub in ("sqlite", "postgres")], ids="-".join)
def test_looking_reads_no_more_of_a_large_hub(world, engines):
    shop = Shop(world, engines)
    cost = bytes_read if world.hub_engine == "sqlite" else rows_read

    def grow(rows):
        """Of the new rows, a tenth are rejects, and a tenth have a conflict."""
        shop.crm.load("customers", ["name", "country"], ((f"c{i}", None if i % 10 else "?") for i in range(rows)))
        world.sync(exit=1)
        shop.crm.sql("UPDATE customers SET city = ? WHERE name LIKE '%6'", f"crm {rows}")
        shop.erp.sql("UPDATE tiers SET ville = ? WHERE nom LIKE '%6'", f"erp {rows}")
        assert world.sync(exit=1)["conflicts"] >= rows // 10
        return {call: cost(world, call) for call in LOOKS}

    small, large = grow(1000), grow(30_000)
    assert min(small.values()) > 0
    assert {call: (small[call], large[call]) for call in LOOKS if large[call] > 2 * small[call]} == {}


@pytest.mark.parametrize("engines", [("sqlite", "sqlite", "postgres")], ids="-".join)
def test_a_hub_that_was_analysed_after_a_failed_import_keeps_to_its_indexes(world, engines):
    shop = Shop(world, engines)
    shop.customer["match"] = ["name"]
    shop.fill(5)
    world.sync()
    world.hub(
        "ALTER TABLE customer SET (autovacuum_enabled = off); ALTER TABLE navette_match SET (autovacuum_enabled = off)"
    )
    world.hub(
        "BEGIN; INSERT INTO customer (hub_id) SELECT generate_series(100, 100000); "
        "INSERT INTO navette_match SELECT 0, 0, generate_series(1, 100000); ROLLBACK; ANALYZE"
    )
    shop.crm.load("customers", ["name", "updated_at"], ((f"n{i}", "2001-01-01 00:00:00") for i in range(3000)))
    world.sync("--full")
    shop.crm.sql("UPDATE customers SET city = 'Lyon' WHERE id % 100 = 0")
    assert rows_read(world, "sync") < 1000
