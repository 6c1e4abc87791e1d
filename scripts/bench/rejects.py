#!/usr/bin/python3
"""What rejected rows cost, beside rows that are taken.

    scripts/bench/rejects.py [--rows 100000] [--engine postgres|sqlite|mariadb] [CASE...]

The source is PostgreSQL. Each line gives the cycle that first meets the rows, and a later one, which tries the rejects
again. It needs `scripts/setup build test bench`, and $NAVETTE if the program is not build/navette.
"""

import argparse
from contextlib import closing
from dataclasses import dataclass
from typing import Any

from cycles import ENGINES, Shape, fill
from rig import Servers, navette, new_world, rest

COLUMNS = "id {key}, name VARCHAR(60), email VARCHAR(60), number BIGINT, credit DECIMAL(12,2), note {text}"
FIELDS = {"name": "text", "email": "text", "number": "integer", "credit": "decimal", "note": "text"}
TRIGGERS = {
    "postgres": [
        "CREATE FUNCTION veto() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN RAISE 'no'; END $$",
        "CREATE TRIGGER veto BEFORE INSERT ON t FOR EACH ROW EXECUTE FUNCTION veto()",
    ],
    "sqlite": ["CREATE TRIGGER veto BEFORE INSERT ON t BEGIN SELECT RAISE(ABORT, 'no'); END"],
    "mariadb": ["CREATE TRIGGER veto BEFORE INSERT ON t FOR EACH ROW SIGNAL SQLSTATE '45000'"],
}


@dataclass
class Case:
    rule: str = ""  # Among the target's columns.
    share: float = 1  # Of the rows, which are rejected.
    edit: str = ""  # The rows are loaded first, and the cycles that are timed carry this.
    held: bool = False  # The target has rows of its own with the same emails.
    trigger: bool = False
    name_type: str = "text"


CASES = {
    "taken": Case(share=0),
    "check": Case(", CHECK (number < 0)"),
    "check, 1%": Case(", CHECK (number % 100 > 0)", share=0.01),
    "not null": Case(", code INTEGER NOT NULL"),
    "foreign key": Case(", FOREIGN KEY (number) REFERENCES lookup (id)"),
    "unique": Case(", UNIQUE (email)", held=True),
    "trigger": Case(trigger=True),
    "on import": Case(name_type="integer"),
    "edits taken": Case(share=0, edit="credit = -1 - credit"),
    "edits, check": Case(", CHECK (credit >= 0)", edit="credit = -1 - credit"),
}


def build(world: Any, case: Case, engine: str, rows: int) -> None:
    source, target = world.system("source", "postgres"), world.system("target", engine)
    source.create("t", COLUMNS, stamp="changed")
    target.create("lookup", "id BIGINT PRIMARY KEY")
    target.create("t", COLUMNS + ", changed {stamp}" + case.rule)
    target.keep_stamped("t", "changed")
    for system in (source, target) if case.held else (source,):
        fill(system, "t", Shape(""), rows)
    for statement in TRIGGERS[engine] if case.trigger else []:
        target.sql(statement)
    bindings = {"source": {"changed": "changed"}, "target": {"changed": "changed"}}
    bindings["target"] |= {"direction": "export"} if case.held else {}
    world.entity("t", FIELDS | {"name": case.name_type}, bindings, match="none")


def run(server_of: Servers, name: str, engine: str, rows: int) -> None:
    case = CASES[name]
    status = int(case.share > 0)
    with new_world(server_of) as world:
        build(world, case, engine, rows)
        if case.edit:
            navette(world, "sync")
            world.systems[0].sql(f"UPDATE t SET {case.edit}")
        first = navette(world, "sync", status=status)
        navette(world, "prepare", "--apply")
        rest(world, status)
        later = navette(world, "sync", status=status)
        assert world.sync(exit=status)["rejects"] == int(rows * case.share)
        peak = max(first.megabytes, later.megabytes)
        figures = f"{first.seconds:8.2f} {first.cpu_seconds:6.2f} {later.seconds:8.2f} {later.cpu_seconds:6.2f}"
        print(f"{engine:9} {name:13} {figures} {peak:5.0f}", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--rows", type=int, default=100_000)
    parser.add_argument("--engine", choices=ENGINES, help="of the target; by default, each in turn")
    parser.add_argument("cases", nargs="*", default=list(CASES))
    args = parser.parse_args()
    if unknown := set(args.cases) - set(CASES):
        parser.error(f"no such case: {', '.join(unknown)}")
    print(f"{'seconds':23} {'first':>8} {'CPU':>6} {'later':>8} {'CPU':>6} {'MB':>5}")
    with closing(Servers()) as server_of:
        for engine in [args.engine] if args.engine else ENGINES:
            for name in args.cases:
                run(server_of, name, engine, args.rows)


if __name__ == "__main__":
    main()
