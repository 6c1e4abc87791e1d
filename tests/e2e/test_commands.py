"""The command line itself, and what sync, status, rejects, conflicts and demo print."""

import json
import os
import pty
import signal
import subprocess

import pytest
from servers import wait_for
from world import BINARY, Shop


def log_of(world):
    return (world.folder / "background.log").read_text()


def test_the_mapping_is_found_from_another_folder(plain, small):
    plain.sync()
    plain.config = None
    (plain.folder / "navette.yaml").rename(plain.folder / "été.yaml")
    assert "navette.yaml" in plain.run("status", exit=2).stderr
    assert plain.json("-c", "été.yaml", "status")["last_ok"] == plain.json("status", "--config=été.yaml")["last_ok"]
    environment = {**plain.env, "NAVETTE_CONFIG": str(plain.folder / "été.yaml")}
    assert subprocess.run([BINARY, "sync", "--quiet"], cwd="/", env=environment).returncode == 0


@pytest.mark.parametrize(
    ("call", "words"),
    [
        ("snyc", 'Did you mean "sync"'),
        ("sync -x", "navette sync --help"),
        ("sync --dryrun", 'Did you mean "--dry-run"'),
        ("sync --full=false", "--full takes no value"),
        ("forget customer crm:1 --yes=no", "--yes takes no value"),
        ("sync --since 2020-01-31 14:00", "quotes"),
        ("status postgresql://sync:hunter22@db/crm", "postgresql://sync:***@db/crm"),
        ("serve --listen http://127.0.0.1:8787", "is not HOST:PORT"),
        ("sync customer", "--only"),
        ("sync --only custmer", 'Did you mean "customer"'),
        ("sync --only=", "needs the name of an entity"),
        ("verify customer", "--only"),
        ("verify --only customer custmer", 'Did you mean "customer"'),
        ("verify --limit -1", "negative"),
        ("sync --allow-deletes clïent", "clïent"),
        ("sync --every 10", "10s"),
        ("sync --every 0s", "above zero"),
        ("sync --every 1s --dry-run", "--dry-run"),
        ("sync --every 1s --only nothing", "nothing"),
        ("status extra", "extra"),
        ("rejects --reason odd", "unknown-code"),
        ("rejects --system cmr", 'Did you mean "crm"'),
        ("rejects dismiss", "--reason"),
        ("rejects dismiss one", '"one"'),
        ("conflicts --limit -1", "negative"),
    ],
)
def test_a_wrong_call_is_explained(plain, small, call, words):
    result = plain.run(*call.split(), exit=2)
    assert result.stderr.startswith("error: ") and words in result.stderr
    assert small.erp.count("tiers") == 0


def test_a_failure_is_a_json_document_too(plain):
    plain.config = None
    for command in ("sync", "rejects"):
        failure = plain.json(command, exit=2)
        assert failure["ok"] is False and "navette.yaml" in failure["error"]


def test_a_hub_that_has_never_run_is_empty_and_is_not_made(world, shop):
    status = world.json("status")
    assert (status["last_ok"], status["rejects"], status["cycles"]) == (None, 0, [])
    assert world.json("rejects") == world.json("conflicts") == []
    assert not (world.folder / "navette.db").exists()


def test_values_never_drive_the_terminal(plain, small):
    small.crm.insert("customers", name="\x1b[2J\x9b\u202e", country="\x1b]0;Île\x07")
    small.crm.insert("customers", name="\x1b[2J\x9b\u202e")
    for call in ("sync --dry-run", "sync", "rejects", "rejects --list"):
        result = plain.run(*call.split(), exit=(0, 1))
        shown = result.stdout + result.stderr
        assert "Île" in shown and all(character.isprintable() for character in shown.replace("\n", ""))


def test_a_dry_run_in_json_lists_each_step(plain, small):
    plain.sync()
    assert plain.sync("--dry-run")["steps"] == []
    small.crm.sql("UPDATE customers SET city = 'Lyon' WHERE id = 1")
    small.crm.sql("DELETE FROM customers WHERE id = 2")
    small.crm.insert("customers", name="New")
    report = plain.sync("--dry-run")
    steps = {step["action"]: step for step in report["steps"] if step["system"] == "erp"}
    assert (sorted(steps), report["exported"]) == (["delete", "insert", "update"], 3)
    assert steps["update"]["fields"] == {"city": {"old": "Paris", "new": "Lyon"}}


def test_last_ok_is_kept_for_each_entity(world, shop):
    shop.fill(1, orders_each=1)
    world.sync("--only", "customer")
    assert (world.last_ok(), shop.erp.count("commandes")) == (None, 0)
    whole = world.sync("--only", "customer,", "sale")["started"]
    later = world.sync("--only", "customer")["started"]
    status = world.json("status")
    assert (status["last_ok"], status["entities"]["customer"]["last_ok"]) == (whole, later)


def test_status_follows_a_system_down_and_up(plain, small):
    clean = plain.sync()["started"]
    plain.config["systems"]["erp"]["url"] = "sqlite:gone.db"
    failed = plain.sync(exit=3)["started"]
    plain.sync(exit=3)
    status = plain.json("status")
    assert (status["last_ok"], status["systems"]["crm"]["ok"]) == (clean, True)
    assert status["systems"]["erp"]["since"] == failed and "gone.db" in plain.run("status").stdout
    assert 'navette_system_up{system="erp"} 0\n' in plain.run("status", "--prometheus").stdout
    plain.config["systems"]["erp"]["url"] = small.erp.url
    plain.sync()
    plain.sync()
    status = plain.json("status")
    assert status["ok"] and [cycle["exit"] for cycle in status["cycles"]] == [0, 3, 0]


def test_a_paused_system_is_named_and_holds_last_ok_back(plain, small):
    clean = plain.sync()["started"]
    small.crm.sql("UPDATE customers SET city = 'Lyon'")
    plain.config["systems"]["erp"].update(paused=True, url="sqlite:unmounted/erp.db")
    assert "erp is paused" in plain.run("sync").stdout and plain.sync()["paused"] == ["erp"]
    assert plain.run("sync", "--quiet").stdout == "" and plain.last_ok() == clean
    plain.config["systems"]["erp"] = {"url": small.erp.url}
    assert plain.sync()["exported"] == 3 and plain.last_ok() > clean


@pytest.mark.parametrize("engines", [("postgres",) * 3], ids="-".join)
def test_groups_with_no_reference_between_them_run_at_once(world, shop):
    for system in (shop.crm, shop.erp):
        system.create("items", "id {key}, label TEXT", stamp="changed")
    world.entity("item", {"label": "text"}, {name: {"table": "items", "changed": "changed"} for name in ("crm", "erp")})
    shop.fill(1)
    world.sync()
    shop.crm.sql("UPDATE customers SET city = 'Lyon'")
    shop.crm.insert("items", label="Oar")
    holder = shop.erp.connect()
    holder.begin()
    holder.sql("SELECT 1 FROM tiers FOR UPDATE")
    held = world.start("sync", "--only", "sale")
    wait_for(lambda: shop.erp.sql("SELECT 1 FROM pg_locks WHERE NOT granted"))

    assert world.sync("--only", "item")["exported"] == 1
    world.run("sync", "--only", "customer", exit=4)
    world.run("sync", exit=4)

    holder.sql("COMMIT")
    assert held.wait(30) == 0 and shop.agreed()[0][0][2] == "Lyon"
    last_ok = {name: entity["last_ok"] for name, entity in world.json("status")["entities"].items()}
    assert world.last_ok() == last_ok["sale"] == last_ok["customer"] < last_ok["item"]


@pytest.mark.parametrize("engines", [("postgres",) * 3], ids="-".join)
def test_it_runs_with_its_standard_streams_closed(world, shop):
    shop.fill(2)
    shop.crm.insert("customers", name="Bad", country="Atlantis")
    world.save()
    closed = subprocess.run(["sh", "-c", '"$0" sync <&- >&- 2>&-', BINARY], cwd=world.folder, env=world.env)
    assert (closed.returncode, shop.erp.count("tiers")) == (1, 2)


def test_the_journal_does_not_grow(plain, small):
    for turn in range(25):
        small.crm.sql("UPDATE customers SET city = ? WHERE id = 1", f"town {turn}")
        plain.sync()
    assert len(plain.json("status")["cycles"]) == 20


@pytest.mark.parametrize("engines", [("sqlite",) * 3, ("postgres",) * 3], ids="-".join)
def test_many_rejects_are_grouped_paged_and_dismissed(world, shop):
    shop.crm.load("customers", ["name", "country"], ((f"c{i}", "Atlantis") for i in range(4500)))
    shop.crm.insert("customers", name="x" * 31)
    too_long = shop.erp.engine == "postgres"
    world.sync(exit=1)
    rejects = world.json("rejects", "--reason", "unknown-code")
    assert len({reject["id"] for reject in rejects}) == len(rejects) == 4500
    assert world.json("rejects", "--system", "crm", "--after", str(rejects[9]["id"]), "--limit", "2") == rejects[10:12]
    shown = world.run("rejects").stdout
    assert "unknown-code: 4,500 rows of customer from crm" in shown and len(shown.splitlines()) < 15

    assert "nothing was dismissed" in world.run("rejects", "dismiss", str(rejects[0]["id"]), "999999", exit=2).stderr
    assert world.json("rejects", "dismiss", "--reason", "unknown-code") == {"dismissed": 4500}
    assert world.sync(exit=(0, 1))["rejects"] == len(world.json("rejects")) >= too_long
    assert sum(reject["dismissed"] for reject in world.json("rejects", "--all")) == 4500


def test_a_dismissed_export_waits_until_its_record_changes(world, engines):
    shop = Shop(world, engines, erp_extra=" CHECK (ville <> 'Nowhere')")
    shop.crm.insert("customers", name="Ada", city="Nowhere")
    world.sync(exit=1)
    world.run("rejects", "dismiss", str(world.json("rejects")[0]["id"]))
    world.assert_quiet()
    shop.crm.sql("UPDATE customers SET name = 'Ada L'")
    world.sync(exit=1)
    shop.crm.sql("UPDATE customers SET city = 'London'")
    world.sync()
    assert shop.agreed()[0] == [("Ada L", None, "London")] and world.json("rejects", "--all") == []


def test_conflicts_are_listed_newest_first(plain, small):
    small.customer["conflicts"] = ["crm"]
    plain.sync()
    for name in ("c0", "c1"):
        small.crm.sql("UPDATE customers SET city = 'Lyon' WHERE name = ?", name)
        small.erp.sql("UPDATE tiers SET ville = ? WHERE nom = ?", f"{name}-ville", name)
        plain.sync()
    conflicts = plain.json("conflicts")
    assert [conflict["lost"]["value"] for conflict in conflicts] == ["c1-ville", "c0-ville"]
    assert plain.json("conflicts", "--after", str(conflicts[0]["id"])) == conflicts[1:]
    assert plain.json("conflicts", "--open") == plain.json("conflicts", "--entity", "sale") == []
    assert 'crm: "Lyon"  erp: "c1-ville"' in plain.run("conflicts").stdout


def test_every_follows_the_mapping_file(plain, small):
    daemon = plain.start("sync", "--every", "20ms")
    wait_for(lambda: small.erp.count("tiers") == 3)
    plain.config["odd"] = True
    plain.save()
    wait_for(lambda: '"odd"' in log_of(plain))
    del plain.config["odd"]
    web = small.add_web()
    plain.save()
    wait_for(lambda: web.count("members") == 3)
    daemon.send_signal(signal.SIGINT)
    assert daemon.wait(10) == 0 and log_of(plain).count('"odd"') == 1


@pytest.mark.parametrize("engines", [("postgres",) * 3], ids="-".join)
def test_every_keeps_its_connections_and_makes_new_ones_when_they_are_cut(world, shop):
    databases = (shop.crm.database, shop.erp.database, world.hub_database)
    ours = (
        f"FROM pg_stat_activity WHERE datname IN {databases} AND usename = 'sync' AND application_name <> 'application'"
    )
    admin = shop.crm.connect()

    def carry(name):
        shop.crm.insert("customers", name=name)
        wait_for(lambda: shop.erp.sql("SELECT 1 FROM tiers WHERE nom = ?", name))
        return set(admin.sql(f"SELECT pid {ours}"))

    world.start("sync", "--every", "20ms", "--json")
    before = carry("Ada")
    assert before <= carry("Bo")
    admin.sql(f"SELECT pg_terminate_backend(pid) {ours}")
    assert before.isdisjoint(carry("Cy"))
    assert json.loads(log_of(world).splitlines()[0])["ok"]


def test_every_lifts_the_guard_on_deletes_for_one_cycle_only(plain):
    shop = Shop(plain, ("sqlite", "sqlite"))
    shop.fill(100)
    plain.sync()
    shop.crm.sql("DELETE FROM customers WHERE id <= 40")
    plain.start("sync", "--every", "20ms", "--allow-deletes")
    wait_for(lambda: shop.erp.count("tiers") == 60)
    shop.crm.sql("DELETE FROM customers")
    wait_for(lambda: "mass-delete" in log_of(plain))
    assert shop.erp.count("tiers") == 60


def test_a_terminal_gets_a_progress_bar_and_loses_it_at_the_end(plain):
    shop = Shop(plain, ("sqlite", "postgres"))
    shop.fill(1)
    shop.erp.rewrite("tiers", "ville", "NEW.ville || pg_sleep(0.4)::text")
    plain.save()
    terminal, ours = pty.openpty()
    subprocess.run([BINARY, "sync"], cwd=plain.folder, env=plain.env, stdout=ours, stderr=ours, check=True)
    os.close(ours)
    with open(terminal, "rb", buffering=0) as screen:
        bar, _, rest = screen.read(1 << 16).rpartition(b"\r\x1b[K")
    assert b"<=>" in bar and b"customer to erp" in bar and rest.startswith(b"ENTITY")


def test_the_demo_tells_its_story_and_overwrites_nothing(plain):
    plain.config = None
    shown = plain.run("demo").stdout
    assert len(shown.splitlines()) < 40
    for words in ("99950", "999.5", 'crm\'s "Lyon" wins', '"Lille"', "Norwya", "Tromsø  578"):
        assert words in shown
    assert plain.json("demo")["folder"] == "navette-demo-2"
    (plain.folder / "erp.db").write_text("mine")
    assert "erp.db" in plain.run("demo", ".", exit=2).stderr
    assert sorted(os.listdir(plain.folder)) == ["erp.db", "navette-demo", "navette-demo-2"]
    assert (plain.folder / "erp.db").read_text() == "mine"


def test_rejects_by_cause_and_by_filter(plain, small):
    small.crm.sql("UPDATE customers SET country = 'Atlantis' WHERE name <> 'c0'")
    plain.sync(exit=1)
    assert [cause["count"] for cause in plain.json("rejects", "--causes")] == [2]
    assert plain.json("rejects", "--causes", "--system", "erp") == []
    assert plain.json("rejects", "dismiss", "--entity", "customer")["dismissed"] == 2
    assert plain.json("rejects", "--causes") == [] and len(plain.json("rejects", "--all")) == 2


def test_a_command_in_a_hint_can_be_pasted(plain):
    a = plain.system("a", "sqlite")
    a.create("t", "code TEXT PRIMARY KEY, name TEXT")
    a.load("t", ["code", "name"], [("x; y", "ada")])
    plain.entity("order line", {"code": "text", "name": "text"}, {"a": {"table": "t"}})
    plain.sync()
    assert "`navette show 'order line' hub:1`" in plain.run("split", "order line", "hub:1", exit=2).stderr
    hint = plain.run("duplicates", "dismiss", "order line", "hub:1", "a:x; y", exit=2).stderr
    assert "`navette split 'order line' 'a:x; y'`" in hint
