import zlib

import pytest
from servers import Mailbox, MariaDB, Postgres
from world import Shop, World

# (first system, second system, hub). Select with -k, for example -k "not mariadb".
SETUPS = [
    ("sqlite", "sqlite", "sqlite"),
    ("postgres", "postgres", "postgres"),
    ("postgres", "sqlite", "sqlite"),
    ("postgres", "mariadb", "sqlite"),
    ("mariadb", "postgres", "postgres"),
]


def pytest_addoption(parser):
    parser.addoption("--once", action="store_true", help="run each test with only one of its sets of parameters")


@pytest.hookimpl(trylast=True)
def pytest_collection_modifyitems(config, items):
    """The test's name chooses the set, so that the engines take turns and a test keeps its own."""
    if config.getoption("once", default=False):  # Unknown unless the command line names this folder.
        cases = {}
        for item in items:
            cases.setdefault(item.nodeid.split("[")[0], []).append(item)
        items[:] = [choices[zlib.crc32(name.encode()) % len(choices)] for name, choices in cases.items()]


@pytest.fixture(scope="session")
def server_of():
    """Gives an engine's server, started on first use."""
    servers = {"sqlite": None}

    def server(engine):
        if engine not in servers:
            servers[engine] = {"postgres": Postgres, "mariadb": MariaDB}[engine]()
        return servers[engine]

    yield server
    for running in filter(None, servers.values()):
        running.close()


@pytest.fixture(params=SETUPS, ids="-".join)
def engines(request):
    return request.param


@pytest.fixture
def world(tmp_path, server_of, engines):
    made = World(tmp_path, server_of, engines[2])
    yield made
    made.close()


@pytest.fixture
def plain(tmp_path, server_of):
    """A world on the default hub, for a test that chooses its own systems."""
    made = World(tmp_path, server_of, "sqlite")
    yield made
    made.close()


@pytest.fixture
def shop(world, engines):
    return Shop(world, engines)


@pytest.fixture
def small(plain):
    shop = Shop(plain, ("sqlite", "sqlite"))
    shop.fill(3)
    return shop


@pytest.fixture
def mailbox():
    box = Mailbox()
    box.start()
    yield box
    box.stop()


@pytest.fixture
def reusing(plain):
    """Two tables that give a deleted row's key to the next, with two people in each."""
    systems = [plain.system(name, "sqlite") for name in ("one", "two")]
    for system in systems:
        system.create("t", "id INTEGER PRIMARY KEY, name TEXT, city TEXT, job TEXT", stamp="at")
    fields = dict.fromkeys(["name", "city", "job"], "text")
    plain.entity("t", fields, {system.name: {"changed": "at"} for system in systems}, match="none")
    systems[0].load("t", list(fields), [("Ann", "Oslo", "cook"), ("Bob", "Rome", "poet")])
    plain.sync()
    return systems
