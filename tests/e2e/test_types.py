"""Every type, key and kind of table through every connector, whatever the servers' settings."""

import json
import math
import random
import uuid
from contextlib import closing
from datetime import datetime, timedelta, timezone

import pytest
from pairs import Pair, age, column, on_each_engine, the_reject
from test_rest import Api
from systems import as_datetime, as_decimal

ENGINES = ["sqlite", "postgres", "mariadb"]
UUID = "a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11"
MEGABYTE = 1 << 20


def as_time(value):
    return value if isinstance(value, timedelta) else as_datetime(f"2000-01-01 {value}") - datetime(2000, 1, 1)


def as_json(value):
    return json.loads(value) if isinstance(value, str) else value


# The column on each of ENGINES; how to compare what the drivers give; two values.
TYPES = {
    "text": (["TEXT"] * 3, str, ["", "Zoë 青木 😀\t\\N\r\n"]),
    "integer": (["BIGINT"] * 3, int, [-(2**63), 2**63 - 1]),
    "decimal": (
        ["TEXT", "NUMERIC", "DECIMAL(38,10)"],
        as_decimal,
        ["1234567890123456789012345678.0123456789", "-0.10"],
    ),
    "float": (["{float}"] * 3, float, [0.1 + 0.2, 1.7976931348623157e308]),
    "boolean": (["BOOLEAN"] * 3, bool, [True, False]),
    "date": (["DATE"] * 3, str, ["1000-01-01", "9999-12-31"]),
    "time": (["TIME", "TIME", "TIME(6)"], as_time, ["00:00:00", "23:59:59.999999"]),
    "timestamp": (["{instant}"] * 3, as_datetime, ["1969-12-31 23:59:59.000001", "2026-10-25 01:30:00"]),
    "datetime": (["{wall}"] * 3, as_datetime, ["2026-03-29 02:30:00", "2026-10-25 02:30:00.123456"]),
    "bytes": (["{bytes}"] * 3, bytes, [b"", bytes(range(256))]),
    "uuid": (["TEXT", "UUID", "UUID"], str, [UUID, str(uuid.UUID(int=0))]),
    "json": (["TEXT", "JSONB", "JSON"], as_json, ['{"b": [1, 2.50, null], "a": "é"}', "[100000000000000000001]"]),
}
NAMES = [f"v_{name}" for name in TYPES]
ROWS = [*zip(*(values for _, _, values in TYPES.values())), (None,) * len(TYPES)]


def typed_system(world, name, engine):
    system = world.system(name, engine, timezone="UTC")
    columns = ", ".join(f"v_{field} {kinds[ENGINES.index(engine)]}" for field, (kinds, _, _) in TYPES.items())
    system.create("t", f"id {{key}}, {columns}", stamp="at")
    entity = world.config["entities"].get("t") or world.entity("t", dict(zip(NAMES, TYPES)), {})
    entity["systems"][name] = {"changed": "at"}
    return system


def comparable(rows):
    normals = [normal for _, normal, _ in TYPES.values()]
    return [[None if value is None else normal(value) for normal, value in zip(normals, row)] for row in rows]


def assert_hold(systems, rows):
    for system in systems:
        assert comparable(system.sql(f"SELECT {', '.join(NAMES)} FROM t ORDER BY id")) == comparable(rows), system.name


def pass_around(world, systems):
    """The first system inserts the rows. Then each other one in turn moves every row's values to the next row."""
    rows = ROWS
    systems[0].load("t", NAMES, rows)
    world.sync()
    assert_hold(systems, rows)
    for system in systems[1:]:
        rows = [*rows[1:], rows[0]]
        for key, row in zip(column(system, "id"), rows):
            system.sql(f"UPDATE t SET {', '.join(f'{name} = ?' for name in NAMES)} WHERE id = ?", *row, key)
        world.sync()
        assert_hold(systems, rows)
    world.assert_quiet()
    assert world.json("verify")["ok"]


def through_odbc(world, system):
    world.config["systems"][system.name]["url"] = (
        f"odbc:Driver={{PostgreSQL Unicode}};Server=127.0.0.1;Port={system.server.port};"
        f"Database={system.database};Uid=sync"
    )
    return system


@on_each_engine
def test_every_type_from_every_connector_to_every_other(world, engines):
    order = sorted(ENGINES, key=lambda engine: engine != engines[0])
    systems = [typed_system(world, engine, engine) for engine in order]
    pass_around(world, [*systems, through_odbc(world, typed_system(world, "odbc", "postgres"))])


def test_every_type_through_an_api_whose_numbers_are_doubles(plain):
    origin = typed_system(plain, "origin", "postgres")
    with closing(Api('{"t": []}')) as api:
        plain.config["systems"]["api"] = {"url": api.url, "headers": {"Authorization": "Bearer t0ken"}}
        plain.config["entities"]["t"]["systems"]["api"] = {"key": "id"}
        origin.load("t", NAMES, ROWS)
        plain.sync(exit=1)
        assert (the_reject(plain)["reason"], the_reject(plain)["field"]) == ("bad-value", "v_json")
        plain.sync("--full", exit=1)
        assert_hold([origin], ROWS)
        copied = {name: value for name, value in api.call("GET", "/t?v_boolean=true")[0].items() if name != "id"}
        api.call("POST", "/t", **copied)
        plain.sync(exit=1)
        assert_hold([origin], [*ROWS, ROWS[0]])


def test_a_databases_settings_change_nothing(plain):
    systems = [typed_system(plain, name, "postgres") for name in ("native", "odbc")]
    through_odbc(plain, systems[1])
    hub = plain.system("hub", "postgres")
    plain.config["hub"] = plain.config["systems"].pop("hub")["url"]
    for system in (*systems, hub):
        for setting in (
            "DateStyle = 'SQL, DMY'",
            "TimeZone = 'Asia/Kolkata'",
            "extra_float_digits = -3",
            "bytea_output = escape",
            "client_encoding = LATIN1",
            "standard_conforming_strings = off",
            "default_transaction_isolation = serializable",
        ):
            system.sql(f"ALTER DATABASE {system.database} SET {setting}")
    maria = typed_system(plain, "maria", "mariadb")
    maria.sql("SET GLOBAL sql_mode = 'EMPTY_STRING_IS_NULL,NO_BACKSLASH_ESCAPES', GLOBAL time_zone = '+05:30'")
    try:
        pass_around(plain, [*systems, maria])
    finally:
        maria.sql("SET GLOBAL sql_mode = DEFAULT, GLOBAL time_zone = '+00:00'")


def test_a_zone_that_could_be_either_must_be_named(plain):
    pair = Pair(plain, ("sqlite", "postgres"))
    pair.table("t", {"v": "timestamp"}, "v {wall}")
    pair.app.sql(f"ALTER DATABASE {pair.app.database} SET TimeZone = 'Europe/Paris'")
    pair.tidy.insert("t", v="2026-07-15 12:00:00")
    assert "timezone" in plain.run("sync", exit=2).stderr
    plain.config["systems"]["app"]["timezone"] = "Europe/Paris"
    plain.sync()
    assert column(pair.app, "v") == [datetime(2026, 7, 15, 14)]


@on_each_engine
def test_the_hours_that_daylight_saving_skips_and_repeats(world, engines):
    pair = Pair(world, engines, timezone="Europe/Paris")
    pair.table("t", {"v": "timestamp"}, "v {instant}", "v {wall}", changed=None)
    twice = [datetime(2026, 10, 25, hour, 30) for hour in (0, 1)]
    pair.tidy.load("t", ["v"], [(str(instant),) for instant in twice])
    world.sync()
    assert [as_datetime(wall) for wall in column(pair.app, "v")] == [datetime(2026, 10, 25, 2, 30)] * 2
    pair.app.insert("t", v="2026-03-29 02:30:00")
    world.sync(exit=1)
    assert "daylight saving" in the_reject(world)["message"]
    assert [as_datetime(instant) for instant in column(pair.tidy, "v")] == twice


@on_each_engine
def test_nan_and_infinities_go_where_they_can_be_held(world, engines):
    pair = Pair(world, ("postgres", engines[1]))
    pair.table("t", {"f": "float", "d": "decimal", "day": "date"}, "f {float}, d NUMERIC, day DATE")
    cases = {"f": ["NaN", "Infinity", "-Infinity"], "d": ["NaN"], "day": ["infinity"]}
    for name, values in cases.items():
        pair.tidy.load("t", [name], [(value,) for value in values])
    refused = {"postgres": [], "sqlite": ["f"], "mariadb": ["d", "day", "f", "f", "f"]}[engines[1]]
    world.sync(exit=bool(refused))
    assert sorted((r["reason"], r["field"]) for r in world.json("rejects")) == [("bad-value", f) for f in refused]
    assert pair.app.count("t") == 5 - len(refused)
    assert engines[1] == "mariadb" or {math.inf, -math.inf} <= set(column(pair.app, "f"))
    world.assert_quiet(exit=bool(refused))


@pytest.mark.parametrize("engines", [("sqlite", "mariadb", "postgres")], ids="-".join)
def test_nul_crosses_a_hub_whose_text_cannot_hold_it(world, engines):
    pair = Pair(world, engines)
    pair.names()
    pair.add("a\0b", "\\0", "\0")
    world.sync()
    assert column(pair.app, "name") == ["a\0b", "\\0", "\0"]
    pair.app.sql("UPDATE t SET name = ? WHERE id = 500", "a\0c")
    world.sync()
    assert column(pair.tidy, "name")[0] == "a\0c"
    world.assert_quiet()


@pytest.mark.parametrize("engines", [("sqlite", "postgres", "postgres"), ("sqlite", "mariadb", "sqlite")], ids="-".join)
def test_values_of_many_megabytes(world, engines):
    pair = Pair(world, engines)
    pair.table("t", {"v": "bytes"}, "v {bytes}")
    values = [bytes(range(256)) * (4096 * size) for size in (5, 17)]  # MariaDB takes 16 MB in a statement
    pair.tidy.load("t", ["v"], [(value,) for value in values])
    held = values if engines[1] == "postgres" else values[:1]
    world.sync(exit=held != values)
    assert world.reasons() == ["bad-value"] * (len(values) - len(held))
    assert bool(column(pair.app, "v") == held)  # bool() spares us a diff


@pytest.mark.parametrize(
    ("engine", "kind", "spell"),
    [
        ("sqlite", "TEXT", lambda now: f"{now:%Y-%m-%dT%H:%M:%S}Z"),
        ("sqlite", "INTEGER", lambda now: int(now.timestamp())),
        ("postgres", "BIGINT", lambda now: int(now.timestamp() * 1000)),
        ("mariadb", "VARCHAR(30)", lambda now: f"{now:%Y-%m-%d %H:%M:%S}"),
    ],
    ids=["iso", "seconds", "milliseconds", "text"],
)
def test_a_stamp_is_spelled_as_its_column_spells_them(plain, engine, kind, spell):
    pair = Pair(plain, ("sqlite", engine), timezone="UTC")
    pair.names(f", touched {kind}", changed="touched")
    old = spell(datetime(2020, 1, 1, tzinfo=timezone.utc))
    pair.app.load("t", ["name", "touched"], [("old", old)] * 20)
    plain.sync()
    pair.add("ours")
    pair.app.sql("UPDATE t SET name = 'theirs', touched = ? WHERE id = 500", spell(datetime.now(timezone.utc)))
    flows = plain.sync()["flows"]
    assert [flow["read"] for flow in flows if (flow["system"], flow["direction"]) == ("app", "import")] == [1]
    assert column(pair.tidy, "name")[0] == "theirs"
    ours = pair.app.one("SELECT touched FROM t WHERE name = 'ours'")
    assert shape(ours) == shape(old) and str(ours) > str(old)


def shape(stamp):
    return str(stamp).translate(str.maketrans("123456789", "0" * 9))


@on_each_engine
def test_a_generated_column_is_read_and_never_written(world, engines):
    pair = Pair(world, engines)
    pair.table(
        "t",
        {"n": "integer", "twice": "integer"},
        "n INTEGER, twice INTEGER",
        "n INTEGER, twice INTEGER GENERATED ALWAYS AS (n * 2) STORED",
    )
    pair.tidy.insert("t", n=2)
    for expected in (4, 6):
        world.sync()
        world.sync()
        assert (column(pair.app, "twice"), column(pair.tidy, "twice")) == ([expected], [expected])
        pair.tidy.sql("UPDATE t SET n = 3")
    world.assert_quiet()


@on_each_engine
def test_a_view(world, engines):
    pair = Pair(world, engines)
    binding = pair.names(table="shown", key="id")
    pair.app.sql("CREATE VIEW shown AS SELECT id, name, at FROM t")
    pair.app.insert("t", name="seen")
    if engines[1] == "sqlite":  # Its views cannot be written.
        binding["direction"] = "import"
    world.sync()
    assert column(pair.tidy, "name") == ["seen"]
    pair.tidy.sql("UPDATE t SET name = 'edited'")
    pair.add("new")
    world.sync()
    assert column(pair.app, "name") == (["seen"] if engines[1] == "sqlite" else ["edited", "new"])
    world.assert_quiet()


def test_a_partitioned_table_with_an_identity_that_is_always_generated(plain):
    pair = Pair(plain, ("sqlite", "postgres"))
    pair.names(table="parts", key="id", changed=None)
    pair.app.sql("CREATE TABLE parts (id bigint GENERATED ALWAYS AS IDENTITY, name text) PARTITION BY RANGE (name)")
    pair.app.sql("CREATE TABLE low PARTITION OF parts FOR VALUES FROM ('a') TO ('m')")
    pair.app.sql("CREATE TABLE high PARTITION OF parts FOR VALUES FROM ('m') TO ('z')")
    pair.add("b", "n", "c")
    plain.sync()
    pair.tidy.sql("UPDATE t SET name = 'o' WHERE name = 'b'")
    pair.tidy.sql("DELETE FROM t WHERE name = 'c'")
    pair.add("z")
    plain.sync(exit=1)
    assert (plain.reasons(), column(pair.app, "name", "high"), pair.app.count("low")) == (["refused"], ["o", "n"], 0)


@on_each_engine
def test_keys_of_every_kind(world, engines):
    pair = Pair(world, engines)
    binary = {"mariadb": "BINARY(16)", "postgres": "UUID", "sqlite": "BLOB"}[engines[1]]
    pair.table("land", {"iso": "text", "name": "text"}, "iso CHAR(5) PRIMARY KEY, name VARCHAR(9)")
    pair.table(
        "t",
        {"name": "text", "land": {"ref": "land"}},
        "name VARCHAR(9), land VARCHAR(5)",
        f"id {binary} NOT NULL PRIMARY KEY, name VARCHAR(9), land CHAR(5) REFERENCES land (iso)",
        on_insert={"id": {"generate": "uuid"}},
    )
    pair.table(
        "tag",
        {"t": {"ref": "t"}, "word": "text", "day": "date"},
        "t BIGINT, word VARCHAR(9), day DATE, PRIMARY KEY (t, word, day)",
        f"t {binary} REFERENCES t (id), word VARCHAR(9), day DATE, PRIMARY KEY (t, word, day)",
    )
    pair.tidy.insert("land", iso="FR", name="France")
    pair.tidy.insert("t", id=2**63 - 1, name="last", land="FR")
    pair.tidy.load("tag", ["t", "word", "day"], [(2**63 - 1, word, "2026-01-31") for word in ("a,b", "c\\", "")])
    world.sync()
    age(pair.app, "land", "t", "tag")
    pair.app.sql("UPDATE t SET name = 'edited'")
    pair.app.sql("UPDATE land SET name = 'Gaul'")
    pair.app.sql("DELETE FROM tag WHERE word = 'a,b'")
    pair.tidy.sql("UPDATE tag SET word = 'd' WHERE word = ''")
    world.sync()
    joined = "SELECT word, t.name, land.name FROM tag JOIN t ON t.id = tag.t JOIN land ON iso = t.land ORDER BY word"
    for system in (pair.tidy, pair.app):
        assert system.sql(joined) == [("c\\", "edited", "Gaul"), ("d", "edited", "Gaul")]
    world.assert_quiet()


@pytest.mark.parametrize("engines", [("sqlite", "sqlite", "postgres")], ids="-".join)
def test_what_cannot_serve_as_a_key_stops_only_its_row(world, engines):
    pair = Pair(world, engines)
    pair.table("t", {"name": "text"}, "name TEXT", "id TEXT PRIMARY KEY, name TEXT", direction="import")
    keys = [None, "a\0b", b"\xff", random.Random(1).randbytes(4000).hex()]
    pair.app.load("t", ["id", "name"], [*((key, "bad") for key in keys), ("", "good")])
    world.sync(exit=1)
    assert (world.reasons(), column(pair.tidy, "name")) == (["bad-value"] * 4, ["good"])
    pair.app.sql("DELETE FROM t WHERE name = 'bad'")
    world.sync()
