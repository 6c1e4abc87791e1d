"""Values arrive exact or are rejected, and a mapping can describe a real application's table."""

import re
from datetime import datetime
from decimal import Decimal

import pytest
from systems import as_datetime, as_decimal


def twins(world, engines, first_type, second_type, field, **second_settings):
    """Table `t` with a label and one value column, in systems `first` and `second`."""
    first, second = world.system("first", engines[0]), world.system("second", engines[1], **second_settings)
    first.create("t", f"id {{key}}, label VARCHAR(20), v {first_type}", stamp="at")
    second.create("t", f"id {{key}}, label VARCHAR(20), v {second_type}", stamp="at", first_key=900)
    world.entity("t", {"label": "text", "v": field}, {name: {"changed": "at"} for name in ("first", "second")})
    return first, second


def values(system, normal=lambda value: value):
    return [normal(value) for (value,) in system.sql("SELECT v FROM t ORDER BY label")]


def put(system, items):
    for index, item in enumerate(items):
        system.insert("t", label=f"{index:03}", v=item)


EXACT = {
    "text": (
        "{text}",
        [
            "",
            None,
            "NULL",
            "\\N",
            " padded ",
            "tab\tline\r\nend",
            "O'Neil \"; DROP TABLE t; --",
            "back\\slash",
            "{a,b}",
            "Zoë 青木 😀",
            "e\u0301",
            "007",
            "é" * 300_000,
        ],
    ),
    "integer": ("BIGINT", [0, -1, None, 2**53 + 1, 2**63 - 1, -(2**63)]),
    "float": ("{float}", [0.1, 1 / 3, 1e300, 2.2250738585072014e-308, -123456.78901234567, None]),
    "bytes": ("{bytes}", [b"", None, b"\0", bytes(range(256)) * 4000]),
}


@pytest.mark.parametrize("field", EXACT)
def test_values_arrive_exact(world, engines, field):
    column, items = EXACT[field]
    first, second = twins(world, engines, column, column, field)
    put(first, items)
    world.sync()
    assert values(second) == items
    world.assert_quiet()


def test_dates_and_microseconds(world, engines):
    first, second = twins(world, engines, "{wall}", "{wall}", "datetime")
    items = ["1969-12-31 23:59:59.999999", "2026-03-29 02:30:00", "9999-12-31 00:00:00.000001", "1000-01-01 00:00:00"]
    put(first, items)
    world.sync()
    assert values(second, as_datetime) == [as_datetime(item) for item in items]
    world.assert_quiet()


@pytest.mark.parametrize("target", ["postgres", "mariadb"])
def test_long_decimals_never_pass_through_a_double(plain, target):
    first, second = twins(plain, ("postgres", target), "DECIMAL(38,10)", "DECIMAL(38,10)", "decimal")
    items = [Decimal("1234567890123456789012345678.0123456789"), Decimal("-0.0000000001"), Decimal("19.90")]
    put(first, items)
    plain.sync()
    assert values(second) == items


@pytest.mark.parametrize("target", ["sqlite", "postgres", "mariadb"])
def test_an_instant_lands_in_the_targets_zone(plain, target):
    first, second = twins(plain, ("postgres", target), "TIMESTAMPTZ", "{wall}", "timestamp", timezone="Europe/Paris")
    del plain.config["entities"]["t"]["systems"]["second"]["changed"]
    plain.env["TZ"] = "Asia/Tokyo"
    put(first, ["2026-01-15 12:00:00+00", "2026-07-15 12:00:00+00"])
    plain.sync()
    assert values(second, as_datetime) == [datetime(2026, 1, 15, 13), datetime(2026, 7, 15, 14)]
    second.sql("UPDATE t SET v = '2026-07-15 09:00:00' WHERE label = '000'")
    plain.sync()
    assert values(first, as_datetime)[0] == datetime(2026, 7, 15, 7)


@pytest.mark.parametrize(
    ("target", "column", "field", "good", "bad"),
    [
        ("postgres", "VARCHAR(5)", "text", "short", "too long"),
        ("postgres", "TEXT", "text", "ok", "nul\0byte"),
        ("postgres", "SMALLINT", "integer", 5, 70_000),
        ("postgres", "BIGINT", "integer", 5, "five"),
        ("mariadb", "VARCHAR(5)", "text", "short", "too long"),
        ("mariadb", "VARCHAR(9) CHARACTER SET utf8mb3", "text", "é", "😀"),
        ("mariadb", "TINYINT", "integer", 5, 300),
    ],
    ids=lambda value: re.sub(r"\W+", "_", str(value), flags=re.ASCII),
)
def test_a_value_that_does_not_fit_is_rejected_never_cut(plain, target, column, field, good, bad):
    first, second = twins(plain, ("sqlite", target), "", column, field)
    if target == "mariadb":
        second.sql("SET GLOBAL sql_mode = ''")  # a lax server must make no difference
    try:
        put(first, [good, bad])
        plain.sync(exit=1)
        assert (plain.reasons(), values(second)) == (["bad-value"], [good])
        first.sql("UPDATE t SET v = ?", good)
        plain.sync()
        assert values(second) == [good, good]
    finally:
        if target == "mariadb":
            second.sql("SET GLOBAL sql_mode = DEFAULT")


def test_mariadb_zero_dates_and_unsigned_keys(plain):
    first, second = plain.system("first", "mariadb"), plain.system("second", "postgres")
    first.create("t", "id BIGINT UNSIGNED AUTO_INCREMENT PRIMARY KEY, label VARCHAR(20), v DATE", stamp="at")
    second.create("t", "id {key}, label VARCHAR(20), v DATE", stamp="at")
    entity = plain.entity(
        "t", {"label": "text", "v": "date"}, {name: {"changed": "at"} for name in ("first", "second")}
    )
    first.sql("INSERT INTO t (id, label, v) VALUES (1, 'b', '0000-00-00'), (18446744073709551613, 'a', '2026-01-02')")
    plain.sync(exit=1)
    assert plain.reasons() == ["bad-value"]
    entity["systems"]["first"]["columns"] = {"label": "label", "v": {"column": "v", "none": [None, "0000-00-00"]}}
    second.sql("UPDATE t SET label = 'aa'")
    plain.sync()
    assert first.one("SELECT label FROM t WHERE id = 18446744073709551613") == "aa"
    assert values(second, str) == ["2026-01-02", "None"]


def test_reserved_and_odd_names(world, engines):
    first, second = world.system("first", engines[0]), world.system("second", engines[1])
    first.create("order", 'id {key}, "From" VARCHAR(20), "a b" VARCHAR(20)', stamp="when")
    second.create("Sélection", '"key" {key}, "group" VARCHAR(20), "it\'s" VARCHAR(20)', stamp="desc")
    world.entity(
        "order",
        {"from": "text", "select": "text"},
        {
            "first": {"changed": "when", "columns": {"from": "From", "select": "a b"}},
            "second": {"table": "Sélection", "changed": "desc", "columns": {"from": "group", "select": "it's"}},
        },
    )
    first.insert("order", **{"From": "x", "a b": "y"})
    world.sync()
    second.sql("""UPDATE "Sélection" SET "it's" = 'z'""")
    world.sync()
    assert first.sql('SELECT "From", "a b" FROM "order"') == [("x", "z")]


def application(world, engines):
    """A tidy system, and one with the habits of real applications."""
    tidy, app = world.system("tidy", engines[0]), world.system("app", engines[1])
    tidy.create(
        "person",
        "id {key}, first_name VARCHAR(40), last_name VARCHAR(40), credit DECIMAL(12,2), "
        "referrer BIGINT REFERENCES person (id), country VARCHAR(2), nickname VARCHAR(40)",
        stamp="at",
    )
    app.create(
        "contacts",
        "id CHAR(36) PRIMARY KEY, given VARCHAR(40), family VARCHAR(40), display VARCHAR(90) NOT NULL, "
        "cents BIGINT, parent VARCHAR(36) NOT NULL, land BIGINT, tenant INTEGER NOT NULL, gone INTEGER NOT NULL, "
        "secret VARCHAR(9) NOT NULL, created {wall} NOT NULL, modified {wall} NOT NULL",
    )
    app.create("lands", "id {key}, iso VARCHAR(2)", first_key=40)
    app.create("meta", "id {key}, contact CHAR(36), k VARCHAR(20), v VARCHAR(40)")
    app.load("lands", ["iso"], [("FR",), ("NO",)])
    entity = world.entity(
        "person",
        {
            "first_name": "text",
            "last_name": "text",
            "credit": "decimal",
            "referrer": {"ref": "person"},
            "country": "text",
            "nickname": "text",
        },
        {
            "tidy": {"changed": "at"},
            "app": {
                "table": "contacts",
                "changed": "modified",
                "where": {"tenant": [1, 3]},
                "deleted": {"column": "gone", "value": 1, "alive": 0},
                "on_insert": {"id": {"generate": "uuid"}, "secret": "", "created": {"generate": "now"}},
                "computed": {"display": "{first_name} {last_name}"},
                "joins": {"nick": {"table": "meta", "on": "contact", "where": {"k": "nickname"}}},
                "columns": {
                    "first_name": "given",
                    "last_name": "family",
                    "credit": {"column": "cents", "scale": 100},
                    "referrer": {"column": "parent", "none": ""},
                    "nickname": "nick.v",
                    "country": {"column": "land", "lookup": {"table": "lands", "key": "id", "value": "iso"}},
                },
            },
        },
    )
    return tidy, app, entity


def edit(app, assignments):
    """As the application would, which sets its own modification column."""
    app.sql(f"UPDATE contacts SET {assignments}, modified = ?", datetime.utcnow().isoformat(" "))


def test_an_applications_habits_are_mapped_both_ways(world, engines):
    tidy, app, _ = application(world, engines)
    tidy.insert("person", first_name="Ada", last_name="King", credit="12.34", country="NO", nickname="Countess")
    world.sync()
    assert app.sql("SELECT display, cents, parent, land, tenant, gone, secret FROM contacts") == [
        ("Ada King", 1234, "", 41, 1, 0, "")
    ]
    assert app.sql("SELECT k, v FROM meta") == [("nickname", "Countess")]
    app.sql("UPDATE contacts SET modified = '2001-01-01 00:00:00'")  # older than any overlap
    app.sql("UPDATE meta SET v = 'Enchantress'")  # leaves the contact's own stamp alone
    world.sync()
    assert tidy.one("SELECT nickname FROM person") == "Enchantress"
    edit(app, "cents = 99, land = 40")
    tidy.sql("UPDATE person SET last_name = 'Lovelace'")
    world.sync()
    [(credit, country, referrer)] = tidy.sql("SELECT credit, country, referrer FROM person")
    assert (as_decimal(credit), country, referrer) == (Decimal("0.99"), "FR", None)
    assert app.one("SELECT display FROM contacts") == "Ada Lovelace"
    world.assert_quiet()


def test_soft_delete_and_undelete(world, engines):
    tidy, app, _ = application(world, engines)
    tidy.insert("person", first_name="Ada", last_name="King")
    world.sync()
    tidy.sql("DELETE FROM person")
    world.sync()
    assert app.sql("SELECT gone FROM contacts") == [(1,)]
    edit(app, "gone = 0")
    world.sync()
    assert tidy.sql("SELECT first_name FROM person") == [("Ada",)]
    assert app.count("contacts") == 1


def test_a_row_that_leaves_the_filter_is_not_deleted(world, engines):
    tidy, app, _ = application(world, engines)
    tidy.insert("person", first_name="Ada", last_name="King")
    world.sync()
    edit(app, "tenant = 2, given = 'Other'")
    world.sync()
    assert (tidy.sql("SELECT first_name FROM person"), app.count("contacts")) == ([("Ada",)], 1)
    world.assert_quiet()


def test_create_limits_which_records_are_inserted(world, engines):
    tidy, app, entity = application(world, engines)
    entity["systems"]["app"]["create"] = {"field": "country", "equals": "FR"}
    tidy.insert("person", first_name="Ada", last_name="King")
    world.sync()
    assert app.count("contacts") == 0
    tidy.sql("UPDATE person SET country = 'FR'")
    world.sync()
    assert app.count("contacts") == 1


def test_one_way_bindings(world, shop):
    for entity in (shop.customer, shop.order):
        entity["systems"]["crm"]["direction"] = "import"
        entity["systems"]["erp"]["direction"] = "export"
    shop.fill(1)
    world.sync()
    shop.erp.sql("UPDATE tiers SET ville = 'local edit'")
    world.sync("--full")
    assert shop.agreed()[0] == [("c0", "c0@example.com", "Paris")]
