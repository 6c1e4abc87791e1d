"""Stopping a cycle at a chosen moment, so that an application can act just then."""

import contextlib
import re
import sqlite3
import threading

from servers import Relay, wait_for


def stall_before(system, event, when="true"):
    """A trigger that waits for advisory lock 1."""
    body = "BEGIN PERFORM pg_advisory_xact_lock(1); RETURN NEW; END"
    system.sql(f"CREATE FUNCTION stall() RETURNS trigger LANGUAGE plpgsql AS '{body}'")
    system.sql(f"CREATE TRIGGER stall BEFORE {event} FOR EACH ROW WHEN ({when}) EXECUTE FUNCTION stall()")


@contextlib.contextmanager
def stalled_cycle(world, system, exit=0):
    """Runs a cycle until it waits for advisory lock 1 in a PostgreSQL system; and on, after the block."""
    holder = system.connect()
    holder.begin()
    holder.sql("SELECT pg_advisory_xact_lock(1)")
    cycle = world.start("sync")
    wait_for(lambda: system.one("SELECT count(*) FROM pg_locks WHERE NOT granted") or cycle.poll() is not None)
    assert cycle.poll() is None, "the cycle never waited, so nothing was tested"
    yield holder
    holder.sql("COMMIT")
    assert cycle.wait(60) == exit, (world.folder / "background.log").read_text()


def before_the_exports(world, last, exit=0):
    """`last` is the last system to be imported, and has a change, so the cycle advances its receipt just then."""
    stall_before(last, "UPDATE ON navette_receipt")
    return stalled_cycle(world, last, exit)


def kill_once_committed(world, system, has_arrived):
    """Runs a cycle that dies after `system` has committed a write, and before it hears so."""
    kill_at(world, system, lambda message, to_server: not to_server and has_arrived())


def kill_before_commit(world, system, text):
    """Runs a cycle that dies once it has written `text` to `system`, which never gets the COMMIT."""
    sent = bytearray()

    def is_the_commit(message, to_server):
        sent.extend(message if to_server else b"")
        return re.search(re.escape(text) + rb"(?is:.*commit\b)", sent)

    kill_at(world, system, is_the_commit)


def kill_at(world, system, is_the_moment):
    """Nothing passes from the first message for which `is_the_moment(message, to_server)` holds."""
    stuck, turn = threading.Event(), threading.Lock()

    def swallow(message, to_server):
        with turn:
            if not stuck.is_set() and is_the_moment(message, to_server):
                stuck.set()
            return stuck.is_set()

    relay = Relay(system.server, swallow)
    world.config["systems"][system.name]["url"] = system.url.replace(str(system.server.port), str(relay.port))
    cycle = world.start("sync")
    wait_for(lambda: stuck.is_set() or cycle.poll() is not None)
    cycle.kill()
    cycle.wait()
    relay.close()
    world.config["systems"][system.name]["url"] = system.url
    assert stuck.is_set(), "the moment never came, so nothing was tested"


def back_up(connection):
    """Gives a function that puts a SQLite database back as it is now."""
    copy = sqlite3.connect(":memory:")
    connection.backup(copy)
    return lambda: copy.backup(connection)


def back_up_postgres(server, database):
    place = ["-h", server.dir, "-p", str(server.port), "-U", "postgres", "-d", database]
    server.tool("pg_dump", *place, "-Fc", "-f", f"{database}.dump")
    return lambda: server.tool("pg_restore", *place, "--clean", "--exit-on-error", f"{database}.dump")


def back_up_system(system):
    """As back_up(), on any engine. The keys that it gives next go back too."""
    if system.engine == "sqlite":
        return back_up(system.raw)
    if system.engine == "postgres":
        return back_up_postgres(system.server, system.database)
    copy, tables = system.server.create_database(), [name for (name,) in system.sql("SHOW TABLES")]
    for table in tables:
        system.sql(f"CREATE TABLE {copy}.{table} AS SELECT * FROM {table}")

    def restore():
        system.sql("SET foreign_key_checks = 0")
        for table in tables:
            system.sql(f"TRUNCATE {table}")
            system.sql(f"INSERT INTO {table} SELECT * FROM {copy}.{table}")
        system.sql("SET foreign_key_checks = 1")

    return restore


def back_up_hub(world):
    if world.hub_engine == "postgres":
        return back_up_postgres(world.server_of("postgres"), world.hub_database)
    hub = world.folder / "navette.db"
    copy = hub.read_bytes()  # Its log is folded in when the last connection closes.
    return lambda: hub.write_bytes(copy)


@contextlib.contextmanager
def paused(world, name):
    world.config["systems"][name]["paused"] = True
    yield
    del world.config["systems"][name]["paused"]
