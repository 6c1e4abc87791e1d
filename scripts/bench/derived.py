#!/usr/bin/python3
"""The four kinds of derived entity, each beside its baseline, in one run. The source is a throw-away PostgreSQL.

    micromamba create -y -p build/splink -c conda-forge splink=4
    scripts/bench/derived.py --splink build/splink/bin/python

Times are of the wall clock. "First" is the whole cycle, to its durable commit, that follows the adding of the entity to
a hub which has its source. CPU time includes the server's. Exits 0 when every target is met.
"""

import argparse
import json
import os
import re
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import closing
from pathlib import Path
from typing import Any

from rig import OVERLAP_SECONDS, Cost, measure, servers

HERE = Path(__file__).resolve().parent

FLINK_EVENTS_PER_CORE = 39_700  # Nexmark's query 11, as published for Flink 1.13.
STAMP = "changed timestamptz NOT NULL DEFAULT now()"
OLD = "'2020-01-01'::timestamptz"
IMPORTED = {"app": {"changed": "changed", "direction": "import"}}
WINDOW_QUERY = """
    CREATE TABLE by_hand AS
    WITH marked AS (
        SELECT *, coalesce(at - lag(at) OVER (PARTITION BY actor ORDER BY at, id) > '30 minutes', true) AS starts
        FROM event),
    numbered AS (SELECT *, sum(starts::int) OVER (PARTITION BY actor ORDER BY at, id) AS number FROM marked),
    sessions AS (
        SELECT actor, min(at) AS started_at, max(at) AS ended_at, count(*) AS events,
            (array_agg(state ORDER BY at, id))[1] AS first_state,
            (array_agg(state ORDER BY at DESC, id DESC))[1] AS last_state, count(DISTINCT state) AS distinct_state
        FROM numbered GROUP BY actor, number)
    SELECT * FROM sessions WHERE last_state = 'cart'"""

Verdicts = Iterator[tuple[str, bool]]


def run_measured(command: list[Any], folder: Path) -> tuple[Any, str, Cost]:
    """Gives the JSON that it printed, and its messages."""
    with tempfile.TemporaryFile() as output, tempfile.TemporaryFile("r+") as messages:
        try:
            cost = measure(list(map(str, command)), folder, output=output.fileno(), messages=messages.fileno())
        except SystemExit as failure:
            messages.seek(0)
            sys.exit(f"{messages.read()}{failure}")
        output.seek(0)
        messages.seek(0)
        return json.load(output), messages.read(), cost


class Bench:
    """One source database, and a hub for it."""

    def __init__(self, options: argparse.Namespace, server: Any, folder: Path) -> None:
        self.options, self.server, self.folder = options, server, folder
        database = server.create_database()
        self.cursor = server.connect(database, "sync").cursor()
        self.cursor.execute("SELECT setseed(0.5)")
        hub = server.url(server.create_database()) if options.hub == "postgres" else "sqlite:hub.db"
        self.mapping = {"hub": hub, "audit": "never", "systems": {"app": {"url": server.url(database)}}}
        self.entities: dict[str, Any] = {}
        self.messages = ""  # Of the last command.
        self.imports = Cost(0, 0)

    def server_cpu_seconds(self) -> float:
        """Of the postmaster, and of its children, whether they have ended or not."""
        leader = Path(self.server.dir, "data", "postmaster.pid").read_text().split()[0]
        ticks = 0
        for pid in [leader, *Path(f"/proc/{leader}/task/{leader}/children").read_text().split()]:
            try:
                ticks += sum(map(int, Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[11:15]))
            except OSError:
                return self.server_cpu_seconds()
        return ticks / os.sysconf("SC_CLK_TCK")

    def sql(self, statement: str) -> Cost:
        started, cpu = time.perf_counter(), self.server_cpu_seconds()
        self.cursor.execute(statement)
        return Cost(time.perf_counter() - started, self.server_cpu_seconds() - cpu)

    def navette(self, *arguments: str) -> tuple[Any, Cost]:
        (self.folder / "navette.yaml").write_text(json.dumps({**self.mapping, "entities": self.entities}))
        cpu = self.server_cpu_seconds()
        result, self.messages, cost = run_measured([self.options.navette, *arguments, "--json"], self.folder)
        cost.cpu_seconds += self.server_cpu_seconds() - cpu
        return result, cost

    def load(self, name: str, fields: dict[str, Any], columns: str, rows: str, **settings: Any) -> None:
        self.sql(f"CREATE TABLE {name} (id serial PRIMARY KEY, {columns}, {STAMP})")
        self.sql(f"INSERT INTO {name} ({', '.join(fields)}, changed) SELECT *, {OLD} FROM ({rows}) r")
        self.entities[name] = {"fields": fields, "systems": IMPORTED, **settings}

    def start(self) -> None:
        self.navette("prepare", "--apply")
        self.sql("VACUUM ANALYZE")
        time.sleep(OVERLAP_SECONDS)  # Until the record of deletes is that old, each cycle compares the keys.
        self.imports = self.navette("sync")[1]

    def first(self, name: str, definition: dict[str, Any]) -> tuple[int, Cost]:
        """Gives the number of records that it made or changed."""
        self.entities[name] = definition
        report, cost = self.navette("sync")
        return report["imported"], cost

    def after_change(self, what: str, first: Cost, change: str) -> tuple[str, bool]:
        self.sql(change)
        report, cost = self.navette("sync")
        assert report["imported"] >= self.cursor.rowcount * 0.9, report
        share, of_both = cost.seconds / first.seconds, cost.seconds / (first.seconds + self.imports.seconds)
        text = f"{what}: {cost}, {share:.1%} of the first {first} (5%); {of_both:.1%} with its import, {self.imports}"
        return text, share <= 0.05


def events(count: int, actors: int) -> str:
    """Each actor makes four visits, of five events on average, in the order of their times."""
    return f"""
        SELECT 'visitor-' || visit % {actors}, (ARRAY['home', 'list', 'item', 'item', 'cart'])[1 + floor(random() * 5)],
            {OLD} + visit * interval '30 days' / {4 * actors} + random() * interval '20 minutes' AS at
        FROM (SELECT floor(random() * {4 * actors})::int AS visit FROM generate_series(1, {count})) v ORDER BY at"""


def bench_sessions(bench: Bench) -> Verdicts:
    count = bench.options.events
    fields = {"actor": "text", "state": "text", "at": "timestamp"}
    bench.load("event", fields, "actor text, state text, at timestamptz", events(count, count // 20), append_only=True)
    bench.start()
    by_hand = bench.sql(WINDOW_QUERY)
    expected = bench.cursor.rowcount
    keep = {"field": "last_state", "equals": "cart"}
    sessions = {"of": "event", "by": "actor", "at": "at", "gap": "30m", "carry": ["state"], "keep": keep}
    made, first = bench.first("abandoned", {"sessions": sessions})
    assert made == expected, (made, expected)
    ratio = first.seconds / by_hand.seconds
    yield f"sessions of {count:,} events: {first} against {by_hand}: {ratio:.2f} of its time (1)", ratio <= 1
    new = f"""
        INSERT INTO event (actor, state, at)
        SELECT actor, state, at + interval '31 days' FROM ({events(count // 1000, count // 20)}) e (actor, state, at)"""
    yield bench.after_change("sessions, 0.1% new events", first, new)
    late = f"INSERT INTO event (actor, state, at) {events(count // 1000, count // 20)}"
    yield bench.after_change("sessions, 0.1% late events", first, late)

    bench.sql("TRUNCATE by_hand; ALTER TABLE by_hand ADD id serial PRIMARY KEY")
    bench.entities["abandoned"]["systems"] = {"app": {"table": "by_hand"}}
    exported, exports = bench.navette("sync")
    assert exported["exported"] >= made, exported
    rate = count / sum(cycle.cpu_seconds for cycle in (bench.imports, first, exports))
    times = rate / FLINK_EVENTS_PER_CORE
    yield f"source to target: {rate:,.0f} events a second per core, {times:.1f} times Flink's (5)", times >= 5


def links(count: int, people: int) -> str:
    """Each person has two addresses and three cookies."""
    return f"""
        SELECT 'mail-' || 2 * person + floor(random() * 2), 'cookie-' || 3 * person + floor(random() * 3)
        FROM (SELECT floor(random() * {people}) AS person FROM generate_series(1, {count})) p"""


def beside_splink(bench: Bench, persons: int, first: Cost) -> Verdicts:
    [stored] = map(float, re.findall(r"stored whom \d+ rows belong to in ([\d.]+) s", bench.messages))
    with open(bench.folder / "links.csv", "w") as file:
        bench.cursor.copy_expert("COPY link (email, cookie) TO STDOUT (FORMAT csv, HEADER)", file)
    result, _, whole = run_measured([bench.options.splink, HERE / "splink_clusters.py", "links.csv"], bench.folder)
    assert persons == result["clusters"], (persons, result)
    splink = Cost(result["seconds"], result["cpu_seconds"])
    times = splink.seconds / stored
    text = f"unify, to a stored person for each link: {stored:.2f} s against {splink}: {times:.2f} times as fast (4)"
    yield f"{text}; the whole cycle, {first}: {splink.seconds / first.seconds:.2f}", times >= 4
    share = first.megabytes / whole.megabytes
    yield f"unify: {first.megabytes:.0f} MB against {whole.megabytes:.0f} MB: {share:.2f} (0.25)", share <= 0.25


def bench_unify(bench: Bench) -> Verdicts:
    count = bench.options.links
    bench.load("link", {"email": "text", "cookie": "text"}, "email text, cookie text", links(count, count // 5))
    bench.start()
    unify = {"keys": {"email": {}, "cookie": {}}, "from": {"link": {"email": "email", "cookie": "cookie"}}}
    changed, first = bench.first("person", {"unify": unify})
    if bench.options.splink:
        yield from beside_splink(bench, changed - count, first)
    added = f"INSERT INTO link (email, cookie) {links(count // 1000, count // 5)}"
    yield bench.after_change("unify, 0.1% new links", first, added)
    edited = "UPDATE link SET cookie = 'cookie-' || id / 2, changed = now() WHERE id % 1000 = 0"
    yield bench.after_change("unify, 0.1% edited", first, edited)
    del bench.entities["person"]
    time.sleep(OVERLAP_SECONDS)
    bench.navette("sync")
    bench.sql(edited.replace("= 0", "= 500"))
    print(f"       as many edits, with nothing derived: {bench.navette('sync')[1]}")


def bench_members(bench: Bench, kind: str, definition: dict[str, Any]) -> Verdicts:
    count = bench.options.sales
    customers = f"SELECT 'c' || n || '@example.com' FROM generate_series(1, {count // 5}) n"
    sales = f"SELECT 1 + floor(random() * {count // 5}), random() * 200 FROM generate_series(1, {count})"
    bench.load("customer", {"email": "text"}, "email text", customers)
    bench.load(
        "sale", {"customer": {"ref": "customer"}, "total": "decimal"}, "customer int, total numeric(8, 2)", sales
    )
    bench.start()
    first = bench.first("list", {kind: {"of": "customer", "carry": ["email"], **definition}})[1]
    change = "UPDATE sale SET total = 150, changed = now() WHERE id % 1000 = 0"
    yield bench.after_change(f"{kind}, 0.1% of {count:,} sales edited", first, change)


VIP = {"sum": "sale.total", "more_than": 500}
STEPS = {
    "hello": {"send": "hello"},
    "hold": {"wait_for": {"sum": "sale.total", "more_than": 800}},
    "gift": {"send": "gift"},
}
BENCHES: dict[str, Callable[[Bench], Verdicts]] = {
    "sessions": bench_sessions,
    "unify": bench_unify,
    "segment": lambda bench: bench_members(bench, "segment", {"rule": VIP}),
    "journey": lambda bench: bench_members(bench, "journey", {"enter": VIP, "steps": STEPS}),
}


def absolute(path: str) -> str:
    return os.path.abspath(path)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--navette", type=absolute, default=HERE.parents[1] / "build" / "navette")
    parser.add_argument("--splink", type=absolute, help="a Python that has Splink 4")
    parser.add_argument("--hub", choices=["sqlite", "postgres"], default="sqlite")
    parser.add_argument("--only", choices=BENCHES, nargs="+", default=list(BENCHES))
    parser.add_argument("--events", type=int, default=10_000_000)
    parser.add_argument("--links", type=int, default=5_000_000)
    parser.add_argument("--sales", type=int, default=5_000_000)
    options = parser.parse_args()

    os.environ["G_MESSAGES_DEBUG"] = "all"
    all_met = True
    with closing(servers.Postgres("-c shared_buffers=1GB -c work_mem=256MB -c max_wal_size=8GB")) as server:
        for name in options.only:
            with tempfile.TemporaryDirectory() as folder:
                for text, is_met in BENCHES[name](Bench(options, server, Path(folder))):
                    print("met   " if is_met else "MISSED", text, flush=True)
                    all_met &= is_met
    return 0 if all_met else 1


if __name__ == "__main__":
    sys.exit(main())
