"""`navette init` and `navette prepare`."""

import sqlite3
import subprocess

import pytest
import yaml
from servers import PASSWORD, free_port
from world import Shop


def draft(world, **schemas):
    """Runs `init` on SQLite systems with those schemas, and gives the file's text and its entities."""
    world.config = None
    for name, schema in schemas.items():
        (world.folder / f"{name}.db").touch()
        connection = sqlite3.connect(world.folder / f"{name}.db")
        connection.executescript(schema)
        connection.close()
    world.run("init", *(f"{name}=sqlite:{name}.db" for name in schemas))
    text = (world.folder / "navette.yaml").read_text()
    return text, yaml.safe_load(text)["entities"]


def test_init_pairs_across_naming_styles(plain):
    text, entities = draft(
        plain,
        crm="""CREATE TABLE categories (id INTEGER PRIMARY KEY, label TEXT);
            CREATE TABLE companies (id INTEGER PRIMARY KEY, first_name TEXT, email TEXT UNIQUE, fax TEXT,
                category_id INTEGER REFERENCES categories, updated_at TIMESTAMP);
            CREATE TABLE logs (line TEXT)""",
        erp="""CREATE TABLE tblCategory (CategoryID INTEGER PRIMARY KEY, Label TEXT);
            CREATE TABLE tblCompany (CompanyID INTEGER PRIMARY KEY, FirstName TEXT, EMail TEXT,
                fk_category INTEGER, LastModified TIMESTAMP)""",
    )
    category, company = sorted(entities)
    assert entities[company]["fields"] == {"first_name": "text", "email": "text", "category": {"ref": category}}
    assert entities[company]["match"] == ["email"]
    assert entities[company]["systems"]["erp"] == {
        "table": "tblCompany",
        "key": "CompanyID",
        "changed": "LastModified",
        "columns": {"first_name": "FirstName", "email": "EMail", "category": "fk_category"},
    }
    assert "# Not paired: fax" in text and "# Not paired: table logs" in text
    plain.run("check")


def test_init_sees_through_two_prefixes_and_picks_the_stamp_that_is_kept(plain):
    columns = "{0}id INTEGER PRIMARY KEY, {0}order_line_date DATE, {0}last_update TIMESTAMP, {0}changed_at TIMESTAMP"
    schema = f"CREATE TABLE order_lines ({columns}); CREATE INDEX i ON order_lines ({{0}}changed_at)"
    binding = draft(plain, a=schema.format(""), b=schema.format("x_"))[1]["order_lines"]["systems"]["b"]
    assert binding["changed"] == "x_changed_at"
    assert binding["columns"] == {"date": "x_order_line_date", "last_update": "x_last_update"}


def test_init_knows_irregular_plurals_abbreviated_prefixes_and_caseless_indexes(plain):
    _, entities = draft(
        plain,
        a="""CREATE TABLE people (id INTEGER PRIMARY KEY, name TEXT, email TEXT, fax TEXT, x INT, y INT);
            CREATE UNIQUE INDEX one ON people (lower("email"))""",
        b="CREATE TABLE person (id INTEGER PRIMARY KEY, prs_name TEXT, prs_email TEXT, tenant INT, tms TIMESTAMP)",
    )
    [entity] = entities.values()
    assert entity["systems"]["b"]["columns"] == {"name": "prs_name", "email": "prs_email"}
    assert entity["match"] == ["email"]


ODD_SCHEMA = """
    CREATE TABLE "order" ("no" TEXT PRIMARY KEY, "a: b # c" TEXT, "${HOME}" TEXT, "two
        lines" TEXT, "名前" TEXT, "null" INT, hub_id INT, deleted_at TIMESTAMP, twice INT AS (hub_id * 2));
    CREATE TABLE "Order Lines" ("order" TEXT REFERENCES "order", line INT, "2nd" BLOB, PRIMARY KEY ("order", line));
    CREATE TABLE nodes (id INTEGER PRIMARY KEY, parent INT REFERENCES nodes, "a.b" TEXT, anything);
    CREATE VIEW recent AS SELECT * FROM nodes;
"""
ODD_ROWS = """
    INSERT INTO "order" VALUES ('007', 'x', 'y', NULL, 'é', 1, 2, '2020-01-01 00:00:00');
    INSERT INTO "Order Lines" VALUES ('007', 1, x'00');
    INSERT INTO nodes VALUES (1, NULL, 'root', 'r'), (2, 1, 'leaf', 'l');
"""


def test_a_draft_between_copies_with_odd_names_runs_untouched(plain):
    assert len(draft(plain, a=ODD_SCHEMA + ODD_ROWS, b=ODD_SCHEMA)[1]) == 3
    plain.run("check")
    plain.sync()
    a, b = (list(sqlite3.connect(plain.folder / name).iterdump()) for name in ("a.db", "b.db"))
    assert [line for line in a if "navette" not in line] == [line for line in b if "navette" not in line]


@pytest.mark.parametrize("way", ["user", "query"])
def test_init_keeps_the_password_out_of_the_file(plain, way):
    system = plain.system("crm", "postgres")
    system.create("t", "id {key}, name TEXT")
    url = system.url if way == "user" else system.url.replace(f":{PASSWORD}", "") + f"?password={PASSWORD}"
    plain.config = None
    assert plain.json("init", f"my_crm={url}")["variables"] == ["MY_CRM_PASSWORD"]
    assert PASSWORD not in (plain.folder / "navette.yaml").read_text()
    plain.run("check", exit=2)
    plain.env["MY_CRM_PASSWORD"] = PASSWORD
    plain.run("check")


@pytest.mark.parametrize(
    ("arguments", "status"),
    [
        (["postgresql://sync:{password}@127.0.0.1:{port}/x"], 2),
        (["a=mysql://sync:{password}@127.0.0.1:{port}/x"], 2),
        (["a=sqlite:a.db", "a=sqlite:b.db"], 2),
        (["a=sqlite:missing.db"], 3),
        (["a=postgresql://sync:{password}@127.0.0.1:{port}/x"], 3),
    ],
)
def test_a_failed_init_leaves_no_file(plain, arguments, status):
    plain.config = None
    result = plain.run("init", *(each.format(password=PASSWORD, port=free_port()) for each in arguments), exit=status)
    assert PASSWORD not in result.stderr and list(plain.folder.iterdir()) == []


def schema_of(system):
    return system.sql("SELECT name, sql FROM sqlite_schema ORDER BY name")


def test_init_names_the_argument_that_is_wrong(plain, small):
    for second, words in (("erp=erp.db", 'erp: "url" must start with'), ("CRM=sqlite:erp.db", "two systems are named")):
        assert words in plain.run("-c", "new.yaml", "init", "crm=sqlite:crm.db", second, exit=2).stderr


def test_check_says_when_there_is_nothing_to_move(plain, small):
    plain.config["entities"] = {}
    assert "has no entity" in plain.run("check").stdout


def test_the_printed_sql_does_what_apply_does_and_undo_takes_it_back(plain, small):
    web = small.add_web()
    small.customer["systems"]["web"]["changed"] = "synced_at"
    before = schema_of(web)
    script = plain.run("prepare", "--system", "web").stdout
    assert schema_of(web) == before
    web.raw.executescript(script)
    assert plain.json("prepare", "--system", "web")["systems"][0]["statements"] == []
    plain.run("prepare", "--undo")
    assert schema_of(web) != before
    plain.run("prepare", "--undo", "--apply")
    assert schema_of(web) == before


def test_cycles_go_on_after_an_undo(world, shop):
    shop.fill(3)
    world.run("prepare", "--apply")
    world.sync()
    shop.crm.sql("DELETE FROM customers WHERE name = 'c0'")
    assert "navette_receipt stays" in world.run("prepare", "--undo", "--apply").stdout
    shop.erp.sql("DELETE FROM tiers WHERE nom = 'c1'")
    world.sync()
    assert [row[0] for row in shop.agreed()[0]] == ["c2"]


def test_a_system_that_cannot_be_prepared_stops_only_itself(plain):
    shop = Shop(plain, ("postgres", "sqlite"))
    shop.crm.connect().sql("ALTER TABLE customers OWNER TO postgres")
    result = plain.run("prepare", "--apply", exit=3)
    assert '"crm"' in result.stderr and "owner" in result.stderr
    assert plain.json("prepare", "--system", "erp")["systems"][0]["statements"] == []


def test_a_column_added_on_sqlite_is_right_in_any_zone(plain):
    a, b = plain.system("a", "sqlite", timezone="Asia/Tokyo"), plain.system("b", "sqlite")
    for system in (a, b):
        system.create("t", "id {key}, name TEXT")
    a.insert("t", name="Ada")
    plain.entity("t", {"name": "text"}, {"a": {"changed": "seen"}, "b": {}})
    plain.run("prepare", "--apply")
    plain.sync()
    a.sql("PRAGMA recursive_triggers = ON")
    a.sql("UPDATE t SET name = 'Bob'")
    a.insert("t", name="Cy")
    plain.sync()
    assert b.sql("SELECT name FROM t") == [("Bob",), ("Cy",)]


def test_a_counter_that_is_changed_on_postgresql_is_noticed(plain):
    shop = Shop(plain, ("postgres", "sqlite"))
    shop.fill(2)
    plain.run("prepare", "--apply")
    shop.crm.sql("UPDATE navette_deleted SET deleted_us = 1")  # as if that were long ago
    plain.sync()
    shop.crm.sql("UPDATE customers SET id = 100 WHERE id = 1")
    plain.sync()
    assert shop.names() == ["c0", "c1"]


def test_what_is_printed_runs_in_mariadbs_own_client(plain):
    a = plain.system("a", "mariadb")
    a.create("t", "code VARCHAR(9) PRIMARY KEY, name TEXT")
    plain.entity("t", {"code": "text", "name": "text"}, {"a": {"changed": "seen"}})
    client = ["mariadb", "--no-defaults", f"--socket={a.server.dir}/socket", "--user=root", a.database]
    subprocess.run(client, input=plain.run("prepare").stdout, text=True, check=True)
    assert plain.json("prepare")["systems"][0]["statements"] == []
    a.insert("t", code="x")
    a.sql("UPDATE t SET name = 'Ada'")
    a.sql("UPDATE t SET code = 'X'")
    assert a.sql("SELECT key_1 FROM navette_deleted WHERE key_1 IS NOT NULL") == [("x",)]
