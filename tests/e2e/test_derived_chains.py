"""Derived entities that build on each other, and their rows in systems that have constraints."""

from datetime import timedelta

from test_derived import MORNING
from test_derived_life import ON_BOTH_HUBS

IMPORTED = {"changed": "at", "direction": "import"}


def add_clicks(world, engine):
    site = world.system("site", engine)
    site.create("click", "id {key}, cookie VARCHAR(20), login VARCHAR(40), page TEXT, seen {wall}", stamp="at")
    fields = {"cookie": "text", "login": "text", "page": "text", "seen": "timestamp"}
    world.entity("click", fields, {"site": dict(IMPORTED)})

    def add(*clicks):
        """(cookie, login, page, minutes after MORNING)"""
        rows = [(*click[:3], (MORNING + timedelta(minutes=click[3])).isoformat(" ")) for click in clicks]
        site.load("click", list(fields), rows)

    return site, add


def test_enough_rows_to_be_sorted_on_a_second_thread(plain):
    _, add = add_clicks(plain, "sqlite")
    keys = {"cookie": "cookie", "login": "login"}
    plain.config["entities"].update(
        person={"unify": {"keys": {"cookie": {}, "login": {}}, "from": {"click": keys}}},
        stay={"sessions": {"of": "click", "by": "person", "at": "seen", "gap": "1h", "carry": ["page"]}},
    )
    sizes = "SELECT events, count(*) FROM stay WHERE deleted_at IS NULL GROUP BY 1"
    add(*((f"c{n // 2}", f"l{n // 4}", "/" * 400, n % 4) for n in range(20_000)))
    plain.sync()
    assert plain.hub(sizes) == [(4, 5000)]
    add(*((f"c{4 * n}", f"l{2 * n + 1}", "/", 0) for n in range(2500)))
    plain.sync()
    assert plain.hub(sizes) == [(9, 2500)]
    assert plain.hub("SELECT count(*) FROM person WHERE deleted_at IS NULL") == [(2500,)]


@ON_BOTH_HUBS
def test_all_four_kinds_in_one_cycle_under_foreign_keys(world, shop, engines):
    """The mapping lists them against their order."""
    site, add = add_clicks(world, engines[0])
    erp = shop.erp
    erp.create("people", "id {key}, name VARCHAR(100)", first_key=300)
    to_person = "id {key}, who BIGINT NOT NULL REFERENCES people (id)"
    erp.create("stays", f"{to_person}, events INTEGER")
    erp.create("regulars", f"{to_person}, name VARCHAR(100)")
    erp.create("tasks", f"{to_person}, action VARCHAR(20)")
    world.config["entities"].update(
        thanks={
            "journey": {"of": "person", "enter": {"in_segment": "regular"}, "steps": {"hi": {"send": "thanks"}}},
            "systems": {"erp": {"table": "tasks", "columns": {"member": "who", "action": "action"}}},
        },
        regular={
            "segment": {"of": "person", "rule": {"sum": "stay.events", "at_least": 3}, "carry": ["name"]},
            "systems": {"erp": {"table": "regulars", "columns": {"member": "who", "name": "name"}}},
        },
        stay={
            "sessions": {"of": "click", "by": "person", "at": "seen", "gap": "5m"},
            "systems": {"erp": {"table": "stays", "columns": {"person": "who", "events": "events"}}},
        },
        person={
            "unify": {
                "keys": {"email": {}, "cookie": {}},
                "from": {"customer": {"email": "email"}, "click": {"email": "login", "cookie": "cookie"}},
                "fields": {"name": ["customer.name", "click.login"]},
            },
            "systems": {"erp": {"table": "people"}},
        },
    )

    def held():
        stays = erp.sql("SELECT coalesce(name, '?'), events FROM stays JOIN people p ON p.id = who")
        named = [sorted(erp.sql(f"SELECT name FROM {table}"), key=str) for table in ("people", "regulars")]
        return sorted(stays), *named, erp.count("tasks")

    shop.fill(1)
    add(("phone", None, "/", 0), ("phone", None, "/", 5), ("desk", "c0@example.com", "/", 15))
    world.sync()
    assert held() == ([("?", 2), ("c0", 1)], [("c0",), (None,)], [], 0)
    add(("phone", "c0@example.com", "/", 10))
    world.sync()
    assert held() == ([("c0", 4)], [("c0",)], [("c0",)], 1)
    shop.crm.sql("UPDATE customers SET name = 'Zoé'")
    world.sync()
    assert held() == ([("Zoé", 4)], [("Zoé",)], [("Zoé",)], 1)
    site.sql("DELETE FROM click WHERE cookie = 'phone' AND login IS NOT NULL")
    world.sync()
    assert held() == ([("?", 2), ("Zoé", 1)], [("Zoé",), (None,)], [], 1)
    shop.crm.sql("DELETE FROM customers")
    site.sql("DELETE FROM click")
    world.sync()
    assert held() == ([], [], [], 0)
    world.run("verify")
    world.assert_quiet()
