"""Every call of the API beside its command, and the server's guards."""

import http.client
import json
import re
import signal
import ssl
import subprocess
from concurrent.futures import ThreadPoolExecutor

from scene import BOTH_HUBS, stage
from served import OPENAPI, SEARCH_TOKEN, TOKEN, Served
from servers import wait_for
from world import Shop

CALLS = [
    (method.upper(), path.replace("{entity}", "customer"))
    for path, methods in OPENAPI["paths"].items()
    for method in methods
    if path != "/healthz"
]


def troubled(world):
    """crm:4 and crm:5 are one person, crm:6 is rejected, and crm:1 has a conflict."""
    shop = Shop(world, ("sqlite", "sqlite"))
    shop.customer.update(similar=["name", "email", "city"], conflicts=["crm"])
    shop.fill(3)
    shop.crm.insert("customers", name="Cédric Martin", email="cm@example.com")
    shop.crm.insert("customers", name="Cedric Martni", email="cm@example.com", city="Lyon")
    shop.crm.insert("customers", name="Bad", country="Atlantis")
    world.sync(exit=1)
    shop.crm.sql("UPDATE customers SET city = 'Oslo' WHERE id = 1")
    shop.erp.sql("UPDATE tiers SET ville = 'Rome' WHERE num = 1000")
    world.sync(exit=1)
    return shop


@BOTH_HUBS
def test_looking_answers_as_the_commands_do(world):
    troubled(world)
    api = Served(world)
    for path, command in {
        "rejects": "rejects",
        "conflicts": "conflicts",
        "check": "check",
        "verify": "verify",
        "verify?limit=0": "verify --limit 0",
        "entities/customer/show?row=crm:1": "show customer crm:1",
        "entities/customer/search?name=martin&limit=1": "search customer name=martin --limit 1",
        "entities/customer/duplicates?fields=true": "duplicates customer --fields",
    }.items():
        answer = api.get(path)
        assert answer and answer == world.json(*command.split(), exit=(0, 1)), path
    assert api.get("status")["rejects"] == api.get("rejects/causes")[0]["count"] == 1
    assert [entity["name"] for entity in api.get("outline")["entities"]] == ["customer", "sale"]
    assert api.get("openapi.json") == OPENAPI


@BOTH_HUBS
def test_stewarding_reaches_the_systems(world):
    shop = troubled(world)
    api = Served(world)
    api.post("rejects/dismiss", reason="unknown-code")
    api.post("resolve", id=api.get("conflicts")[0]["id"], keep="erp")
    api.post("entities/customer/merge", status=400, into="crm:4", row="crm:5")
    api.post("entities/customer/merge", into="crm:4", row="crm:5", yes=True)
    api.post("entities/customer/forget", status=400, row="crm:2")
    api.post("entities/customer/forget", row="crm:2", yes=True)
    shop.crm.sql("DELETE FROM customers WHERE id = 3")
    assert api.post("sync")["ok"]
    assert shop.erp.sql("SELECT nom, ville FROM tiers ORDER BY num") == [("c0", "Rome"), ("Cédric Martin", "Lyon")]
    assert api.get("entities/customer/search?email=c1@example.com&name=c1") == world.json(
        "search", "customer", "email=c1@example.com", "name=c1"
    )

    api.post("entities/customer/restore", row="hub:3")
    api.post("entities/customer/split", row="erp:1000")
    api.post("sync", only="customer", since="1h")
    assert sorted(name for (name,) in shop.erp.sql("SELECT nom FROM tiers")) == ["Cédric Martin", "c0", "c0", "c2"]


def test_a_long_list_comes_whole_or_in_pages(plain):
    Shop(plain, ("sqlite", "sqlite")).crm.load("customers", ["name", "country"], [("Bad", "Atlantis")] * 2500)
    plain.sync(exit=1)
    api, rejects = Served(plain), plain.json("rejects")
    assert len(rejects) == 2500
    for query, expected in {"": rejects, f"after={rejects[9]['id']}&limit=2000": rejects[10:2010]}.items():
        assert json.loads(api.request("GET", f"/api/rejects?{query}").text) == expected


def test_held_deletes_go_through_only_when_asked(plain):
    shop = Shop(plain, ("sqlite", "sqlite"))
    shop.fill(40)
    plain.sync()
    shop.crm.sql("DELETE FROM customers")
    api = Served(plain)
    assert not api.post("sync")["ok"] and not api.post("sync", allow_deletes="sale")["ok"]
    assert shop.erp.count("tiers") == 40
    assert api.post("sync", allow_deletes="customer")["ok"] and shop.erp.count("tiers") == 0


def test_derived_entities_answer_as_their_commands_do(plain):
    stage(plain)
    api = Served(plain)
    for kind, entity in (("segment", "regulars"), ("journey", "win_back")):
        assert api.get(f"entities/{entity}/{kind}").keys() == plain.json(kind, entity).keys()
        api.get(f"entities/customer/{kind}", status=404)
    assert api.get("entities/regulars/segment")["count"] == len(
        plain.hub("SELECT 1 FROM regulars WHERE deleted_at IS NULL")
    )


def test_each_token_opens_only_what_it_should(plain):
    troubled(plain)
    api = Served(plain)
    cookie = api.request("POST", "/sign-in").headers["Set-Cookie"].split(";")[0]
    assert api.request("GET", "/console/app.js", token=None, headers={"Cookie": cookie}).status == 200
    assert api.request("GET", "/console/app.js", token=None).status == 401
    for method, path in CALLS:
        for token in (None, TOKEN[:-1], TOKEN + "x"):
            assert api.request(method, path, token=token, headers={"Cookie": cookie}).status == 401, path
        is_search = path.endswith("/search")
        assert api.request(method, f"{path}?name=x", token=SEARCH_TOKEN).status == (200 if is_search else 403), path
    assert TOKEN not in (plain.folder / "background.log").read_text()


def test_nothing_changes_by_get_or_from_another_origin(plain):
    troubled(plain)
    api = Served(plain)
    assert api.request("POST", "/api/status").headers["Allow"] == "GET, HEAD"
    for path in (path for method, path in CALLS if method == "POST"):
        assert api.request("GET", f"{path}?reason=unknown-code").status == 405
        for header in ({"Origin": "https://elsewhere.example"}, {"Origin": "null"}, {"Sec-Fetch-Site": "same-site"}):
            assert api.request("POST", path, '{"reason": "unknown-code"}', headers=header).status == 403
    assert plain.reasons() == ["unknown-code"]


def test_a_wrong_call_is_refused_with_its_reason(plain):
    troubled(plain)
    api = Served(plain)
    for method, path, body, status, words in [
        ("GET", "/api/nothing", None, 404, "openapi.json"),
        ("GET", "/api/rejects?limit=-1", None, 400, "whole number"),
        ("GET", "/api/rejects?limit=1&limit=2", None, 400, "twice"),
        ("GET", "/api/rejects?entiy=customer", None, 400, "entiy"),
        ("GET", "/api/rejects?entity=nothing", None, 404, "nothing"),
        ("GET", "/api/entities/customer/show", None, 400, "row"),
        ("GET", "/api/entities/customer/show?row=crm:99", None, 404, "99"),
        ("GET", "/api/entities/customer/search?name=a%00b", None, 400, "NUL"),
        ("GET", "/api/entities/customer/search?name=" + "x" * 8200, None, 414, "8192"),
        ("GET", "/api/status?" + "a&" * 3000, None, 414, "100 parameters"),
        ("GET", "/api/status?" + "a=b&" * 5000, None, 414, "8192"),
        ("GET", "/api/entities/customer/duplicates?min_score=nan", None, 400, "probability"),
        ("GET", "/api/entities/sale/search?label=x", None, 400, "similar"),
        ("POST", "/api/resolve", "[1]", 400, "JSON object"),
        ("POST", "/api/resolve", '{"id": 99, "keep": "crm"}', 404, "99"),
        ("POST", "/api/resync", '{"system": "crm", "hub": true}', 400, "either"),
        ("POST", "/api/resync", '{"system": "crm", "link": "customer:1=hub:1"}', 400, "a list"),
        ("POST", "/api/resync", '{"system": "crm", "link": ["customer:1"]}', 400, "ENTITY:KEY=hub:ID"),
        ("POST", "/api/resync", '{"system": "crm", "rest": "old"}', 400, "new or linked"),
        ("POST", "/api/resync", '{"hub": true, "rest": "new"}', 400, "for a restored system"),
        ("POST", "/api/retire", '{"system": "crm"}', 400, "crm"),
        ("POST", "/api/rejects/dismiss", "{}", 400, "which"),
        ("POST", "/api/rejects/dismiss", '{"ids": []}', 400, "one or more"),
        ("POST", "/api/sync", '{"since": "01/02/2027"}', 400, "01/02/2027"),
        ("POST", "/api/sync", " " * (2**20 + 1), 413, "1048576"),
        ("POST", "/api/sync", iter([b" " * 2**19] * 3), 413, "1048576"),
    ]:
        reply = api.request(method, path, body)
        assert (reply.status, words in reply.text) == (status, True), (path[:80], reply.text)


def test_it_answers_while_its_cycle_waits_and_ends_cleanly(plain):
    shop = troubled(plain)
    application = shop.erp.connect()
    application.begin()
    shop.crm.insert("customers", name="Zoé Nouvelle")
    api = Served(plain, "--every", "100ms")
    wait_for(
        lambda: plain.hub("SELECT 1 FROM customer WHERE name = 'Zoé Nouvelle'")
        or api.request("POST", "/api/sync").status == 409
    )
    with ThreadPoolExecutor(16) as pool:
        paths = ["/api/status", "/api/rejects", "/metrics", "/api/entities/customer/search?name=martin"] * 16
        assert {reply.status for reply in pool.map(lambda path: api.request("GET", path), paths)} == {200}
    application.sql("COMMIT")
    wait_for(lambda: shop.erp.sql("SELECT 1 FROM tiers WHERE nom = 'Zoé Nouvelle'"))
    api.process.send_signal(signal.SIGTERM)
    assert api.process.wait(30) == 0


def test_it_follows_the_mapping_file_from_before_the_first_cycle(plain):
    shop = Shop(plain, ("sqlite", "sqlite"))
    shop.fill(1)
    api = Served(plain)
    assert (api.get("status")["last_ok"], api.get("rejects")) == (None, [])
    shop.customer["similar"] = ["name"]
    plain.sync()
    assert api.get("entities/customer/search?name=c0")[0]["keys"] == {"crm": "1", "erp": "1000"}


def test_tls(plain):
    Shop(plain, ("sqlite", "sqlite"))
    make = "openssl req -x509 -newkey ed25519 -nodes -subj /CN=test -addext subjectAltName=IP:127.0.0.1"
    make += " -keyout key -out cert"
    subprocess.run(make.split(), cwd=plain.folder, check=True, capture_output=True)
    assert "go together" in plain.run("serve", "--tls-cert", "cert", exit=2).stderr
    swapped = plain.run("serve", "--listen", "127.0.0.1:0", "--tls-cert", "key", "--tls-key", "cert", exit=2)
    assert "not a certificate" in swapped.stderr
    api = Served(plain, "--tls-cert", "cert", "--tls-key", "key")
    trust = ssl.create_default_context(cafile=plain.folder / "cert")
    api.connect = lambda: http.client.HTTPSConnection("127.0.0.1", api.port, context=trust)
    assert api.get("rejects") == []
    assert "Secure" in api.request("POST", "/sign-in").headers["Set-Cookie"]


def test_a_token_is_made_when_none_is_given(plain):
    Shop(plain, ("sqlite", "sqlite"))
    plain.start("serve", "--listen", "127.0.0.1:0")
    log = plain.folder / "background.log"
    wait_for(lambda: "#token=" in log.read_text())
    port, token = re.search(r":(\d+)/#token=(\w{32})", log.read_text()).groups()
    connection = http.client.HTTPConnection("127.0.0.1", int(port))
    connection.request("GET", "/api/status", headers={"Authorization": f"Bearer {token}"})
    assert connection.getresponse().status == 200
    assert "cannot listen" in plain.run("serve", "--listen", f"127.0.0.1:{port}", exit=2).stderr
