"""Clocks that differ between systems, and the hour that comes twice."""

import struct
import subprocess
import time
from datetime import datetime, timedelta, timezone

import pytest
from pairs import Pair, column, on_each_engine

HOUR = 3600


def write_zone(path, change):
    """A zone (RFC 8536) whose clocks go back from UTC+2 to UTC+1 at that Unix time."""
    changes = [
        (change - 100 * 24 * HOUR, 1),
        (change, 0),
    ]
    head = b"TZif" + bytes(16) + struct.pack(">6l", 0, 0, 0, len(changes), 2, 8)
    times = b"".join(struct.pack(">l", instant) for instant, _ in changes) + bytes(kind for _, kind in changes)
    path.write_bytes(head + times + struct.pack(">lBBlBB", HOUR, 0, 0, 2 * HOUR, 1, 4) + b"WIN\0SUM\0")


def reading(offset):
    return f"{datetime.now(timezone.utc) + timedelta(seconds=offset):%Y-%m-%d %H:%M:%S.%f}"


@on_each_engine
def test_an_edit_just_after_the_clocks_go_back_is_read_and_is_the_latest(world, engines):
    pair = Pair(world, engines, timezone="CET")
    world.env["TZDIR"] = str(world.folder)
    pair.table("t", {"name": "text"}, "name VARCHAR(9)", "name VARCHAR(9), wall {wall}", changed="wall")
    pair.add("a", "b")
    write_zone(world.folder / "CET", int(time.time()) + HOUR)
    world.sync()
    change = int(time.time()) + 1  # The hub's read position is before it.
    write_zone(world.folder / "CET", change)
    time.sleep(change - time.time())
    pair.tidy.sql("UPDATE t SET name = 'earlier' WHERE name = 'b'")
    pair.app.sql("UPDATE t SET name = 'later', wall = ?", reading(HOUR))
    assert world.sync()["conflicts"] == 1
    assert column(pair.tidy, "name") == column(pair.app, "name") == ["later", "later"]


@pytest.mark.parametrize(
    "engines, skew", [(("sqlite", "postgres", "postgres"), 600), (("sqlite", "mariadb", "sqlite"), -600)]
)
def test_the_later_edit_wins_although_the_clocks_differ(world, engines, skew):
    """The hub's clock is the one that is off, and a SQLite system shares it."""
    pair = Pair(world, engines)
    pair.names()
    pair.add("a", "b")
    pair.tidy.sql("UPDATE t SET at = ?", reading(skew))
    library = subprocess.check_output(["faketime", "now", "printenv", "LD_PRELOAD"], text=True).strip()
    world.env.update(LD_PRELOAD=library, FAKETIME=f"{skew:+}", FAKETIME_DONT_FAKE_MONOTONIC="1")
    world.sync()
    pair.tidy.sql("UPDATE t SET name = 'earlier', at = ? WHERE id = 1", reading(skew))
    pair.app.sql("UPDATE t SET name = 'earlier' WHERE name = 'b'")
    time.sleep(1)  # The skew is known only to within a round trip.
    pair.app.sql("UPDATE t SET name = 'later' WHERE name = 'a'")
    pair.tidy.sql("UPDATE t SET name = 'later', at = ? WHERE id = 2", reading(skew))
    assert world.sync()["conflicts"] == 2
    assert column(pair.tidy, "name") == column(pair.app, "name") == ["later", "later"]
