"""A hub, its systems and the `navette` command, as a user meets them."""

import json
import os
import sqlite3
import subprocess
from pathlib import Path

import yaml
from systems import Connection, System

ROOT = Path(__file__).resolve().parents[2]
BINARY = os.path.abspath(os.environ.get("NAVETTE", ROOT / "build" / "navette"))
FOR_SANITIZERS = ("SAN_OPTIONS", "G_SLICE")


class World:
    def __init__(self, folder, server_of, hub):
        self.folder, self.server_of, self.systems, self.processes = folder, server_of, [], []
        self.config = {"systems": {}, "entities": {}, "audit": "never"}
        self.hub_engine = hub
        self.command = [BINARY]
        self.env = {"PATH": os.environ["PATH"], "TZ": "UTC"}  # as bare as cron's
        self.env.update({name: value for name, value in os.environ.items() if name.endswith(FOR_SANITIZERS)})
        if hub == "postgres":
            self.hub_database = server_of(hub).create_database()
            self.config["hub"] = server_of(hub).url(self.hub_database)

    def close(self):
        for process in self.processes:
            process.kill()
            process.wait()
        for system in self.systems:
            system.disconnect()
            if system.engine == "postgres":
                system.server.drop_database(system.database)
        if self.hub_engine == "postgres":
            self.server_of("postgres").drop_database(self.hub_database)

    def system(self, name, engine, **settings):
        system = System(name, engine, self.folder, self.server_of(engine))
        self.systems.append(system)
        self.config["systems"][name] = {"url": system.url, **settings}
        return system

    def entity(self, name, fields, systems, **settings):
        self.config["entities"][name] = {"fields": fields, "systems": systems, **settings}
        return self.config["entities"][name]

    def hub(self, statement):
        if self.hub_engine == "sqlite":
            connection = Connection("sqlite", sqlite3.connect(self.folder / "navette.db"))
        else:
            connection = Connection("postgres", self.server_of("postgres").connect(self.hub_database))
            connection.sql("SET search_path = navette")
        try:
            return connection.sql(statement)
        finally:
            connection.raw.close()

    def save(self):
        """Writes the mapping file; set `config` to None to leave a file of your own alone."""
        if self.config is not None:
            draft = self.folder / "draft"
            draft.write_text(yaml.safe_dump(self.config, sort_keys=False, allow_unicode=True), encoding="utf-8")
            draft.replace(self.folder / "navette.yaml")

    def cap(self, megabytes, seconds=10):
        """From now on, `run` fails if the program takes more memory or CPU time. A sanitizer needs more of both."""
        if not any(name.endswith(FOR_SANITIZERS) for name in self.env):
            self.command = ["prlimit", f"--data={megabytes << 20}", f"--cpu={seconds}", BINARY]

    def start(self, *args):
        self.save()
        with open(self.folder / "background.log", "a") as log:
            self.processes.append(
                subprocess.Popen(
                    [BINARY, *args], cwd=self.folder, env=self.env, stdout=log, stderr=log, stdin=subprocess.DEVNULL
                )
            )
        return self.processes[-1]

    def run(self, *args, exit=0):
        """`exit` is the expected status, or a tuple of those allowed."""
        self.save()
        result = subprocess.run(
            [*self.command, *args],
            cwd=self.folder,
            env=self.env,
            capture_output=True,
            encoding="utf-8",
            stdin=subprocess.DEVNULL,
            timeout=600,
        )
        allowed = exit if isinstance(exit, tuple) else (exit,)
        assert (
            result.returncode in allowed
        ), f"navette {' '.join(args)}: exit {result.returncode}\n{result.stdout[-3000:]}\n{result.stderr[-3000:]}"
        return result

    def json(self, *args, exit=0):
        return json.loads(self.run(*args, "--json", exit=exit).stdout)

    def sync(self, *args, exit=0):
        return self.json("sync", *args, exit=exit)

    def reasons(self):
        return sorted(reject["reason"] for reject in self.json("rejects"))

    def last_ok(self):
        return self.json("status", exit=(0, 1))["last_ok"]

    def contents(self):
        return [system.contents() for system in self.systems]

    def assert_quiet(self, exit=0):
        """Neither another cycle nor a full comparison finds anything to do."""
        before = self.contents()
        for args in ((), ("--full",)):
            report = self.sync(*args, exit=exit)
            assert (report["imported"], report["exported"]) == (0, 0), report
        assert self.contents() == before


class Shop:
    """Customers and their orders in `crm` and `erp`, which share no table name, column name or key."""

    def __init__(self, world, engines, unique_email=False, cascade=False, erp_extra=""):
        self.world = world
        self.crm, self.erp = world.system("crm", engines[0]), world.system("erp", engines[1])
        unique = " UNIQUE" if unique_email else ""
        on_delete = " ON DELETE CASCADE" if cascade else ""
        self.crm.create(
            "customers",
            f"id {{key}}, name VARCHAR(100) NOT NULL, email VARCHAR(100){unique}, "
            "city VARCHAR(100), country VARCHAR(40)",
            stamp="updated_at",
        )
        self.crm.create(
            "orders",
            "id {key}, customer_id BIGINT NOT NULL REFERENCES customers (id)" f"{on_delete}, label VARCHAR(40)",
            stamp="updated_at",
        )
        self.erp.create(
            "tiers",
            f"num {{key}}, nom VARCHAR(30) NOT NULL, courriel VARCHAR(100){unique}, "
            f"ville VARCHAR(100){erp_extra}, pays INTEGER",
            stamp="tms",
            first_key=1000,
        )
        self.erp.create(
            "commandes",
            f"num {{key}}, fk_tiers BIGINT NOT NULL REFERENCES tiers (num){on_delete}, " "libelle VARCHAR(40)",
            stamp="tms",
            first_key=5000,
        )
        world.config["codes"] = {"country": {"FR": {"crm": "France", "erp": 250}, "NO": {"crm": "Norway", "erp": 578}}}
        # Children come first on purpose: the references, not the file, give the order.
        self.order = world.entity(
            "sale",
            {"customer": {"ref": "customer"}, "label": "text"},
            {
                "crm": {
                    "table": "orders",
                    "changed": "updated_at",
                    "columns": {"customer": "customer_id", "label": "label"},
                },
                "erp": {
                    "table": "commandes",
                    "key": "num",
                    "changed": "tms",
                    "columns": {"customer": "fk_tiers", "label": "libelle"},
                },
            },
        )
        self.customer = world.entity(
            "customer",
            {"name": "text", "email": "text", "city": "text", "country": {"code": "country"}},
            {
                "crm": {"table": "customers", "changed": "updated_at"},
                "erp": {
                    "table": "tiers",
                    "key": "num",
                    "changed": "tms",
                    "columns": {"name": "nom", "email": "courriel", "city": "ville", "country": "pays"},
                },
            },
        )

    def fill(self, customers, orders_each=0):
        self.crm.load(
            "customers", ["name", "email", "city"], ((f"c{i}", f"c{i}@example.com", "Paris") for i in range(customers))
        )
        keys = self.crm.sql("SELECT id, name FROM customers")
        self.crm.load(
            "orders", ["customer_id", "label"], ((key, f"{name}-{n}") for key, name in keys for n in range(orders_each))
        )

    def add_web(self, engine="sqlite"):
        """A third system, with customers only and no modification column."""
        self.web = self.world.system("web", engine)
        self.web.create("members", "id {key}, name VARCHAR(100), email VARCHAR(100), city VARCHAR(100)", first_key=70)
        self.customer["systems"]["web"] = {
            "table": "members",
            "columns": {"name": "name", "email": "email", "city": "city"},
        }
        return self.web

    def names(self):
        return [name for name, _, _ in self.agreed()[0]]

    def agreed(self):
        """Asserts that both systems hold the same; returns (name, email, city) rows and (name, label) rows."""
        crm = (
            self.crm.sql("SELECT name, email, city FROM customers"),
            self.crm.sql("SELECT name, label FROM orders JOIN customers c ON c.id = customer_id"),
        )
        erp = (
            self.erp.sql("SELECT nom, courriel, ville FROM tiers"),
            self.erp.sql("SELECT nom, libelle FROM commandes JOIN tiers t ON t.num = fk_tiers"),
        )
        crm, erp = ([sorted(rows, key=repr) for rows in side] for side in (crm, erp))
        assert crm == erp
        return crm


def mail_to(world, mailbox, drift):
    world.config["alerts"] = {
        "drift": drift,
        "email": {"smtp": f"smtp://127.0.0.1:{mailbox.port}", "from": "sync@example.com", "to": ["ops@example.com"]},
    }
