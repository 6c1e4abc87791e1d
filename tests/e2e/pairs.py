"""One table in two systems, for tests of what the second one's binding says."""

import pytest

# Each engine is the first system once and the second once, and each kind of hub takes part.
ROUNDS = [("sqlite", "postgres", "sqlite"), ("postgres", "mariadb", "sqlite"), ("mariadb", "sqlite", "postgres")]
on_each_engine = pytest.mark.parametrize("engines", ROUNDS, ids="-".join)
on_sqlite = pytest.mark.parametrize("engines", [("sqlite",) * 3], ids=["sqlite"])  # where the engine plays no part


class Pair:
    """Systems `tidy` and `app`."""

    def __init__(self, world, engines, **app_settings):
        self.world = world
        self.tidy, self.app = world.system("tidy", engines[0]), world.system("app", engines[1], **app_settings)

    def table(self, name, fields, tidy_columns, app_columns=None, **binding):
        """Both tables get a key `id`, unless they have one, and a stamp `at`. Returns the binding in `app`."""
        for system, columns, first in ((self.tidy, tidy_columns, 1), (self.app, app_columns or tidy_columns, 500)):
            if "PRIMARY KEY" in columns:
                system.create(name, f"at {{stamp}}, {columns}")
            else:
                system.create(name, f"id {{key}}, at {{stamp}}, {columns}", first_key=first)
            system.keep_stamped(name, "at")
        binding = {"changed": "at", **binding}
        self.world.entity(name, fields, {"tidy": {"changed": "at"}, "app": binding})
        return binding

    def names(self, app_columns="", **binding):
        """Table `t`, whose one field is `name`."""
        return self.table("t", {"name": "text"}, "name VARCHAR(20)", f"name VARCHAR(20){app_columns}", **binding)

    def add(self, *names):
        self.tidy.load("t", ["name"], [(name,) for name in names])


def column(system, name, table="t"):
    return [value for (value,) in system.sql(f"SELECT {name} FROM {table} ORDER BY id")]


def age(system, *tables):
    """Makes every row older than any overlap, so that a cycle reads only those that change from now on."""
    for table in tables:
        system.sql(f"UPDATE {table} SET at = '2001-01-01 00:00:00'")


def the_reject(world):
    [reject] = world.json("rejects")
    return reject


def people(systems):
    [rows] = {tuple(system.sql("SELECT name, city FROM t ORDER BY name")) for system in systems}
    return list(rows)


def add_cooks(plain, two, key="INTEGER PRIMARY KEY"):
    """A segment of the `reusing` fixture's people."""
    two.create("cooks", f"id {key}, name TEXT")
    plain.config["entities"]["cooks"] = {
        "segment": {"of": "t", "rule": {"field": "job", "in": ["cook"]}, "carry": ["name"]},
        "systems": {"two": {"columns": {"name": "name"}}},
    }
