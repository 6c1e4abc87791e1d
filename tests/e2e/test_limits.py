"""What is too large is refused, and what is merely large is taken in pieces, under a cap on memory and CPU time."""

import pytest
from pairs import Pair, column, the_reject

MEGABYTE = 1 << 20


def test_a_value_past_the_limit_is_rejected(plain):
    pair = Pair(plain, ("sqlite", "sqlite"))
    pair.table("t", {"v": "bytes"}, "v {bytes}")
    pair.tidy.sql("INSERT INTO t (v) VALUES (zeroblob(?)), (x'00')", 64 * MEGABYTE + 1)
    plain.cap(megabytes=400)
    plain.sync(exit=1)
    assert "larger than 64 MB" in the_reject(plain)["message"]
    assert column(pair.app, "v") == [b"\0"]


@pytest.mark.parametrize("engines", [("postgres", "sqlite", "sqlite")], ids="-".join)
def test_a_table_that_is_larger_than_the_memory_moves_in_batches(world, engines):
    pair = Pair(world, engines)
    pair.table("t", {"v": "text"}, "v {text}")
    pair.tidy.insert("t", v="x" * MEGABYTE)
    for _ in range(8):
        pair.tidy.sql("INSERT INTO t (v) SELECT v FROM t")
    world.cap(megabytes=200, seconds=60)
    world.sync()
    assert pair.app.one("SELECT sum(length(v)) FROM t") == 256 * MEGABYTE
