#!/usr/bin/python3
"""What `navette prepare` costs an application, beside the least that an indexed modification column can.

    scripts/bench/prepare.py [postgres] [mariadb] [sqlite]

Tables take turns, so that all meet the same noise, and each figure is a ratio of best times.
It needs `scripts/setup build test bench`, and $NAVETTE if the program is not build/navette.
"""

import random
import sys
import time
from contextlib import closing
from dataclasses import dataclass
from typing import Any

from rig import Servers, navette, new_world, numbers

MANY_ROWS, TURNS_OF_MANY, TURNS_OF_ONE = 10_000, 15, 400
STAMPS = {  # A column's type, and the cheapest way to tell the time in it.
    "postgres": ("timestamptz", "now()"),
    "mariadb": ("TIMESTAMP(6) NULL", "now(6)"),
    "sqlite": ("REAL", "(julianday('now') - 2440587.5) * 86400"),
}


@dataclass
class Table:
    name: str
    stamps_itself: bool = False  # The application sets an indexed column in its own statements, with no trigger.
    prepared: bool = False
    counter: bool = True  # Makes its keys.


TABLES = [
    Table("bare"),
    Table("added", prepared=True),
    Table("floor", stamps_itself=True),
    Table("existing", stamps_itself=True, prepared=True),
    Table("own_key", stamps_itself=True, counter=False),
    Table("existing_own_key", stamps_itself=True, prepared=True, counter=False),
]
RATIOS = {
    "column added": ("added", "bare"),
    "floor": ("floor", "bare"),
    "column exists": ("existing", "floor"),
    "and no counter": ("existing_own_key", "own_key"),
}


def build(world: Any, system: Any) -> None:
    for table in TABLES:
        columns = "customer BIGINT, status VARCHAR(10), total DECIMAL(12,2), note VARCHAR(80)"
        columns += f", changed {STAMPS[system.engine][0]}" if table.stamps_itself else ""
        system.create(table.name, f"id {'{key}' if table.counter else 'BIGINT PRIMARY KEY'}, {columns}")
        for column in ["customer", "changed"] if table.stamps_itself else ["customer"]:
            system.sql(f"CREATE INDEX {table.name}_{column} ON {table.name} ({column})")
        if table.prepared:
            world.entity(table.name, {"status": "text"}, {system.name: {"changed": "changed"}})
    navette(world, "prepare", "--apply")


def insert(engine: str, table: Table, first: int, last: int) -> str:
    values = {"customer": "n * 7919 % 20000", "status": "'new'", "total": "n / 4.0", "note": "'Met at the spring fair'"}
    values |= {"changed": STAMPS[engine][1]} if table.stamps_itself else {}
    values |= {"id": "n"}  # Even for a counter, in which MariaDB would leave gaps.
    source = numbers(engine, first, last) if last > first else f"(SELECT {first} AS n) AS one"
    return f"INSERT INTO {table.name} ({', '.join(values)}) SELECT {', '.join(values.values())} FROM {source}"


def update(engine: str, table: Table, first: int, last: int) -> str:
    stamp = f", changed = {STAMPS[engine][1]}" if table.stamps_itself else ""
    return f"UPDATE {table.name} SET total = total + 1{stamp} WHERE id BETWEEN {first} AND {last}"


def compare(system: Any, work: Any, start: int, rows: int) -> None:
    seconds: dict[str, list[float]] = {table.name: [] for table in TABLES}
    for turn in range(TURNS_OF_MANY if rows > 1 else TURNS_OF_ONE):
        for table in random.sample(TABLES, len(TABLES)):
            statement = work(system.engine, table, start + turn * rows, start + (turn + 1) * rows - 1)
            if system.engine == "sqlite" and rows > 1:  # Or one statement would pay for those before it.
                system.sql("PRAGMA wal_checkpoint")
            started = time.perf_counter()
            system.sql(statement)
            seconds[table.name].append(time.perf_counter() - started)
    best = {name: min(times) for name, times in seconds.items()}
    ratios = "".join(f"{best[over] / best[under]:16.2f}" for over, under in RATIOS.values())
    print(f"{system.engine:9} {work.__name__} of {rows:<6} {best['bare'] / rows * 1e6:10.1f}{ratios}", flush=True)


def main() -> None:
    print(f"{'':26} {'µs a row':>10}" + "".join(f"{name:>16}" for name in RATIOS))
    with closing(Servers()) as server_of:
        for engine in sys.argv[1:] or STAMPS:
            with new_world(server_of) as world:
                system = world.system("application", engine)
                build(world, system)
                compare(system, insert, 1, MANY_ROWS)
                compare(system, insert, TURNS_OF_MANY * MANY_ROWS + 1, 1)
                if engine == "postgres":
                    system.sql("VACUUM ANALYZE " + ", ".join(system.tables))
                compare(system, update, 1, MANY_ROWS)
                compare(system, update, 1, 1)


if __name__ == "__main__":
    main()
