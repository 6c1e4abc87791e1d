"""Two systems that are one database, however their URLs are spelled; and copies, which are not."""

import contextlib
import shutil

import pytest
from servers import Postgres, Standby, through_psqlodbc


def symlink(system):
    (system.path.parent / "link.db").symlink_to(system.path)
    return "sqlite:link.db"


def linked_folder(system):
    (system.path.parent / "there").symlink_to(system.path.parent)
    return f"sqlite:./there/{system.path.name}"


SPELLINGS = {
    "sqlite-same": lambda system: system.url,
    "sqlite-symlink": symlink,
    "sqlite-folder": linked_folder,
    "sqlite-odbc": lambda system: f"odbc:Driver=SQLite3;Database={system.path}",
    "postgres-localhost": lambda system: system.url.replace("127.0.0.1", "localhost"),
    "postgres-socket": lambda system: f"postgres:///{system.database}?host={system.server.dir}"
    f"&port={system.server.port}&user=postgres",
    "postgres-odbc": lambda system: through_psqlodbc(system.url),
    "mariadb-socket": lambda system: f"odbc:Driver={{MariaDB Unicode}};Socket={system.server.dir}/socket;"
    f"Database={system.database};Uid=root",
}


def original(world, engine):
    crm = world.system("crm", engine)
    crm.create("t", "id {key}, name VARCHAR(20), kind INTEGER")
    crm.load("t", ["name", "kind"], [("Ada", 1), ("Bob", 2)])
    entity = world.entity("t", {"name": "text"}, {"crm": {}, "erp": {}}, match="none")
    return crm, entity["systems"]


@pytest.mark.parametrize("spelling", SPELLINGS)
def test_a_table_is_not_copied_into_itself(plain, spelling):
    crm, bindings = original(plain, spelling.split("-")[0])
    plain.config["systems"]["erp"] = {"url": SPELLINGS[spelling](crm)}
    bindings["erp"]["table"] = {"sqlite-symlink": "T", "postgres-odbc": "public.t"}.get(spelling, "t")
    assert '"crm" and "erp" lead to the same table' in plain.run("sync", exit=2).stderr
    assert '"crm" and "erp" lead to the same table' in plain.run("check", exit=1).stdout
    assert crm.count("t") == 2


@pytest.mark.parametrize(
    ("first", "second", "apart"),
    [
        ({"kind": 1}, {"kind": 2}, True),
        ({"kind": 1}, {"kind": {"not": 1}}, True),
        ({"kind": 1}, {"kind": 1}, False),
        ({"kind": 1}, {"kind": [2, 1]}, False),
        ({"kind": 1}, None, False),
    ],
)
def test_filters_must_keep_the_rows_apart(plain, first, second, apart):
    crm, bindings = original(plain, "sqlite")
    plain.config["systems"]["erp"] = {"url": symlink(crm)}
    bindings["crm"]["where"] = first
    if second:
        bindings["erp"] = {"where": second, **({"on_insert": {"kind": 2}} if "not" in str(second) else {})}
    for _ in range(2):
        plain.sync(exit=0 if apart else 2)
    assert crm.count("t") == (4 if apart else 2)


def test_a_copy_of_a_file_is_another_system(plain):
    crm, _ = original(plain, "sqlite")
    crm.sql("PRAGMA wal_checkpoint")
    shutil.copy2(crm.path, plain.folder / "copy.db")
    plain.config["systems"]["erp"] = {"url": "sqlite:copy.db"}
    assert plain.sync()["exported"] == 4


def test_a_clone_of_a_server_is_another_system(plain, server_of):
    crm, _ = original(plain, "postgres")
    clone = Postgres(copy_of=server_of("postgres"))
    try:
        plain.config["systems"]["erp"] = {"url": clone.url(crm.database)}
        assert plain.sync()["exported"] == 4
    finally:
        clone.close()


def test_a_table_is_not_copied_into_itself_through_a_standby(plain):
    crm, bindings = original(plain, "postgres")
    bindings["erp"]["direction"] = "import"
    with contextlib.closing(Standby(crm.server)) as standby:
        plain.config["systems"]["erp"] = {"url": standby.url(crm.database)}
        for _ in range(2):
            assert '"erp" is a replica of "crm"' in plain.run("sync", exit=2).stderr
        assert crm.count("t") == 2
        other = plain.system("crm", "postgres")
        other.create("t", "id {key}, name VARCHAR(20)")
        plain.config["hub"] = "sqlite:other.db"
        assert plain.sync()["exported"] == 2
