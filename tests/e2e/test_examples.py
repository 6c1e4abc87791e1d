"""The examples in mappings/, as they are shipped."""

import shutil
import sqlite3
from datetime import datetime, timedelta
from decimal import Decimal
from zoneinfo import ZoneInfo

from test_rest import Api
from systems import as_datetime
from world import ROOT


def example(world, name, **engines):
    """Copies the example, and makes each system from its SQL; on SQLite unless `engines` says otherwise."""
    shutil.copytree(ROOT / "mappings" / name, world.folder, dirs_exist_ok=True)
    systems = []
    for schema in sorted(world.folder.glob("*.sql")):
        system = world.system(schema.stem, engines.get(schema.stem, "sqlite"))
        for statement in filter(sqlite3.complete_statement, schema.read_text().replace(";", ";\0").split("\0")):
            system.sql(statement)
        systems.append(system)
    world.config = None
    return systems


def assert_settled(world):
    world.assert_quiet()
    assert world.json("verify")["ok"] and world.json("check")["ok"]


def test_minimal(plain):
    crm, shop = example(plain, "minimal")
    plain.sync()
    shop.sql("UPDATE buyers SET mail = 'two@example.com' WHERE mail IS NULL")
    plain.sync()
    assert crm.sql("SELECT name, email FROM customer") == [
        ("Customer One", "one@example.com"),
        ("Customer Two", "two@example.com"),
    ]
    assert_settled(plain)


def test_engines(plain):
    crm, erp, till = example(plain, "engines", crm="postgres", erp="mariadb")
    shop = Api((plain.folder / "shop.json").read_text())
    try:
        plain.env.update(CRM_URL=crm.url, ERP_URL=erp.url, SHOP_URL=shop.url, SHOP_TOKEN="t0ken")
        plain.sync()
        assert erp.sql("SELECT title, country_number, credit_cents FROM accounts ORDER BY title") == [
            ("Customer One", 250, 150000),
            ("Customer Two", 578, None),
        ]
        assert erp.sql("SELECT account, total_cents, issued FROM invoices") == [
            (1001, 1990, datetime(2026, 1, 15, 9, 30))
        ]
        assert crm.sql("SELECT name, amount FROM deals JOIN customers c ON c.id = customer_id") == [
            ("Customer Two", Decimal("19.90"))
        ]
        assert sorted(till.sql("SELECT holder, credit FROM cards")) == [("Customer One", 1500), ("Customer Two", None)]
        erp.sql("UPDATE accounts SET country_number = 250")
        plain.sync()
        assert [user["address"] for user in shop.call("GET", "/users")] == [
            {"country": "FR", "city": "Oslo"},
            {"country": "FR"},
        ]
        assert_settled(plain)
    finally:
        shop.close()


def test_applications(plain):
    crm, erp, site = example(plain, "applications")
    plain.sync()
    assert erp.sql("SELECT code, label, vat_number, fk_country, fk_parent FROM third_party WHERE tenant = 1") == [
        ("1", "Example Group", "FR001", 1, 0),
        ("2", "Example Retail", "", 1, 1),
        ("4", "Example North", "NO002", 2, 0),
    ]
    stamp = as_datetime(erp.one("SELECT tms FROM third_party WHERE code = '4'"))
    assert abs(stamp - datetime.now(ZoneInfo("Europe/Paris")).replace(tzinfo=None)) < timedelta(minutes=10)
    assert crm.sql("SELECT first_name, account_name FROM contacts ORDER BY 1") == [
        ("Night", None),
        ("Store", "Example Retail"),
        ("Web", None),
    ]
    site.sql("UPDATE user_meta SET meta_value = 'Regular' WHERE meta_value = 'Visitor'")
    erp.sql("DELETE FROM contact WHERE given = 'Store'")
    plain.sync()
    assert crm.sql("SELECT last_name, deleted FROM contacts ORDER BY 1") == [
        ("Manager", 1),
        ("Porter", 0),
        ("Regular", 0),
    ]
    assert site.sql("SELECT display_name FROM users") == [("Web Regular",), ("Store Manager",)]
    assert_settled(plain)


def test_carts(plain):
    crm, shop = example(plain, "carts")
    tasks = "SELECT contact_id, subject, left_at, status FROM tasks"
    plain.sync()
    assert crm.sql(tasks) == [(700, "Call Customer One, who left at /cart", "2026-01-15 09:04:00", "open")]
    crm.sql("UPDATE tasks SET status = 'taken'")
    shop.insert("clicks", account_id=1, page="/checkout", clicked_at="2026-01-15 09:30:00")
    plain.sync()
    assert crm.sql(tasks) == [(700, "Call Customer One, who left at /checkout", "2026-01-15 09:30:00", "taken")]
    shop.insert("clicks", account_id=1, page="/paid", clicked_at="2026-01-15 09:31:00")
    plain.sync()
    assert crm.sql(tasks) == []
    assert_settled(plain)
