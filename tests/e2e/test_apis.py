"""REST systems of every habit: paging, envelopes, authentication, TLS, and replies that are late, lost or wrong."""

import base64
import gzip
import json
import threading
from datetime import datetime, timezone
from urllib.parse import parse_qs

import pytest
from apis import HANG_UP, Api, Handler, Reply
from servers import PASSWORD, make_certificate, wait_for


@pytest.fixture
def start_api():
    started = []
    yield lambda **settings: started.append(Api(**settings)) or started[-1]
    for api in started:
        api.close()


@pytest.fixture
def api(start_api):
    return start_api()


class Pair:
    """People in an API and in a SQLite table."""

    def __init__(self, world, api):
        self.db = world.system("db", "sqlite")
        self.db.create("people", "id {key}, name TEXT, city TEXT", stamp="at")
        self.settings = world.config["systems"]["api"] = {"url": api.url}
        self.binding = {"table": "people"}
        self.fields = {"name": "text", "city": "text"}
        world.entity("person", self.fields, {"db": {"table": "people", "changed": "at"}, "api": self.binding})

    def fill(self, count):
        self.db.load("people", ["name"], [(f"p{i}",) for i in range(count)])

    def names(self):
        return sorted(name for name, in self.db.sql("SELECT name FROM people"))


@pytest.fixture
def pair(plain, api):
    return Pair(plain, api)


def numbered(request, rows):
    start = (int(request.query["p"]) - 1) * int(request.query["n"])
    return Reply(200, rows[start : start + int(request.query["n"])])


def by_offset(request, rows):
    """Gives three rows, however many are asked for."""
    return Reply(200, {"data": {"items": rows[int(request.query["skip"]) :][:3]}})


def by_cursor(request, rows):
    start = int(request.query.get("after", "a&b=0").removeprefix("a&b="))
    return Reply(
        200, {"items": rows[start : start + 4], "meta": {"next": start + 4 < len(rows) and f"a&b={start + 4}"}}
    )


def by_link_header(request, rows):
    start = int(request.query.get("from", 0))
    links = '</people?from=0>; rel="first"' + (f', <?from={start + 4}>; rel="next"' if start + 4 < len(rows) else "")
    return Reply(200, rows[start : start + 4], {"Link": links})


def by_link_member(request, rows):
    start = int(request.query.get("from", 0))
    link = f"http://{request.headers['Host']}/people?from={start + 4}" if start + 4 < len(rows) else None
    return Reply(200, {"results": rows[start : start + 4], "next": link})


NUMBERED = {"paging": {"page": "p", "size": "n", "rows": 4}}
PAGINGS = {
    numbered: NUMBERED,
    by_offset: {"paging": {"offset": "skip", "size": "n"}, "results": "data.items"},
    by_cursor: {"paging": {"cursor": "after", "next": "meta.next"}, "results": "items"},
    by_link_header: {"paging": "link"},
    by_link_member: {"paging": {"link": "next"}, "results": "results"},
}


@pytest.mark.parametrize("layout", PAGINGS)
def test_each_paging_style_reads_every_row(plain, api, pair, layout):
    api.page = layout
    pair.settings.update(PAGINGS[layout])
    for i in range(41):
        api.add(name=f"p{i}")
    assert plain.sync()["imported"] == 41
    del api.rows["7"]
    api.rows["41"]["name"] = "last"
    plain.sync()
    assert pair.names() == api.names() and len(api.rows) == 40


def test_a_server_that_ignores_the_page_number_is_not_read_for_ever(plain, api, pair):
    pair.settings.update(NUMBERED)
    api.add(name="one")
    assert "`paging`" in plain.run("sync", exit=3).stderr


def test_a_row_that_slips_between_two_pages_is_not_deleted(plain, api, pair):
    api.page = numbered
    pair.settings.update(NUMBERED)
    pair.fill(10)
    plain.sync()
    api.page = lambda request, rows: numbered(request, rows if request.query["p"] == "1" else rows[1:])
    plain.sync()
    assert len(pair.names()) == 10 and api.seen("GET", "/people/5")


@pytest.mark.parametrize(
    "reply",
    [
        Reply(403),
        Reply(200, b"<html>Sign in</html>"),
        Reply(200, {"error": "busy"}),
        Reply(200, b'[{"id": 5}'),
        Reply(200, b"[]", {"Content-Length": 99, "Connection": "close"}),
    ],
    ids=["forbidden", "html", "no list", "cut json", "cut body"],
)
def test_a_bad_second_page_deletes_nothing(plain, api, pair, reply):
    api.page = numbered
    pair.settings.update(NUMBERED, timeout="500ms")
    pair.fill(10)
    plain.sync()
    api.before = lambda request: reply if request.query.get("p") == "2" else None
    assert "/people" in plain.run("sync", exit=3).stderr
    assert len(pair.names()) == 10


def test_since_reads_only_what_changed(plain, api, pair):
    api.page = lambda request, rows: Reply(200, [row for row in rows if row["at"] >= request.query.get("at_gte", "")])
    pair.binding.update(changed="at", since="at_gte")
    for i in range(5):
        api.add(name=f"p{i}", at="2020-01-01T00:00:00Z")
    plain.sync()
    api.rows["2"].update(name="new", at=datetime.now(timezone.utc).strftime("%Y-%m-%dT%H:%M:%SZ"))
    del api.rows["3"]
    [flow] = [flow for flow in plain.sync()["flows"] if (flow["system"], flow["direction"]) == ("api", "import")]
    assert (flow["read"], flow["updated"], flow["deleted"]) == (2, 1, 1) and pair.names() == api.names()
    pair.db.sql("UPDATE people SET city = 'Oslo' WHERE name = 'p0'")
    plain.sync()
    assert api.rows["1"]["at"] > "2021" and api.rows["1"]["at"][10::9] == "TZ"


def test_an_old_row_that_the_first_listing_missed_is_found(plain, api, pair):
    def changed(request, rows):
        return numbered(request, [row for row in rows if row["at"] >= request.query.get("at_gte", "")])

    pair.settings.update(NUMBERED)
    pair.binding.update(changed="at", since="at_gte")
    for i in range(10):
        api.add(name=f"p{i}", at="2020-01-01T00:00:00Z")
    api.page = lambda request, rows: changed(request, rows if request.query["p"] == "1" else rows[1:])
    api.add(name="bad", city="\ud800", at="2020-01-01T00:00:00Z")
    assert plain.sync(exit=1)["imported"] == 9
    plain.run("rejects", "dismiss", "--reason", "bad-value")
    api.page = changed
    plain.sync()
    assert pair.names() == api.names()[1:]


def test_a_fault_in_the_middle_of_a_batch_doubles_nothing(plain, api, pair):
    pair.db.load("people", ["name"], [(f"p{i % 7}",) for i in range(40)])
    api.before = lambda request: request.method == "POST" and len(api.rows) >= 15 and Reply(401)
    plain.sync(exit=3)
    api.before = lambda request: None
    plain.sync()
    assert pair.names() == api.names() and len(api.rows) == 40


def test_envelopes_and_dotted_paths(plain, api, pair):
    api.page = lambda request, rows: Reply(200, {"data": rows})
    api.wrap = lambda row: {"data": row}
    pair.settings.update(results="data", record="data")
    pair.binding["columns"] = {"name": "name", "city": "homes.0.city"}
    api.add(name="one", homes=[{"city": "Oslo", "floor": 2**70}, {"city": "Rome"}])
    plain.sync()
    pair.db.sql("UPDATE people SET city = 'Lyon'")
    pair.db.insert("people", name="two", city="Bern")
    plain.sync()
    assert [json.loads(request.body) for request in api.seen("PATCH")] == [
        {"homes": [{"city": "Lyon", "floor": 2**70}, {"city": "Rome"}]}
    ]
    assert api.rows["2"] == {"id": 2, "name": "two", "homes": [{"city": "Bern"}]}
    plain.assert_quiet()


@pytest.mark.parametrize("style", ["key", "location"])
def test_a_create_that_does_not_show_the_row(plain, api, pair, style):
    def before(request):
        if request.method == "POST":
            key = api.act(request).body["id"]
            return Reply(201, {"id": key}) if style == "key" else Reply(201, b"", {"Location": f"/people/{key}"})

    api.before = before
    pair.fill(2)
    plain.sync()
    plain.assert_quiet()
    assert pair.names() == api.names() == ["p0", "p1"]


def test_values_cross_exactly_and_a_bad_one_stops_only_its_row(plain, api):
    db = plain.system("db", "sqlite")
    db.create("people", "id {key}, name TEXT, n BIGINT, price TEXT, ok BOOLEAN, photo BLOB, seen TIMESTAMP")
    plain.config["systems"]["api"] = {"url": api.url}
    types = {"name": "text", "n": "integer", "price": "decimal", "ok": "boolean", "photo": "bytes", "seen": "timestamp"}
    plain.entity("people", types, {"db": {}, "api": {}})
    values = {"name": 'é😀"\\\n', "n": 2**63 - 1, "price": "0.1000000000000000000001", "ok": True}
    api.add(id="a/b ?#", **values, photo="AP8=", seen="2027-01-31T15:00:00.000001+01:00")
    api.add(name="bad", n="many")
    plain.sync(exit=1)
    assert plain.reasons() == ["bad-value"]
    assert db.sql("SELECT name, n, price, ok, photo FROM people") == [(*values.values(), b"\0\xff")]
    db.sql("UPDATE people SET ok = 0, photo = x'01', n = 7, seen = '2027-02-01 10:00:00'")
    plain.sync(exit=1)
    [patch] = api.seen("PATCH")
    assert json.loads(patch.body).items() >= {"ok": False, "photo": "AQ==", "n": 7}.items()
    assert datetime.fromisoformat(api.rows["a/b ?#"]["seen"]) == datetime(2027, 2, 1, 10, tzinfo=timezone.utc)


def basic(user, password):
    return "Basic " + base64.b64encode(f"{user}:{password}".encode()).decode()


@pytest.mark.parametrize("way", ["header", "user", "url", "file"])
def test_credentials_are_sent_and_never_shown(plain, api, pair, way):
    (plain.folder / "password").write_text(PASSWORD + "\n")
    expected = f"Bearer {PASSWORD}" if way == "header" else basic("sync", PASSWORD)
    pair.settings.update(
        {
            "header": {"headers": {"Authorization": expected}},
            "user": {"user": "sync", "password": PASSWORD},
            "url": {"url": api.url.replace("//", f"//sync:{PASSWORD}@")},
            "file": {"user": "sync", "password_file": "password"},
        }[way]
    )
    pair.fill(1)
    plain.sync()
    assert {request.headers["Authorization"] for request in api.requests} == {expected}
    api.before = lambda request: Reply(401, {"refused": request.headers["Authorization"]})
    result = plain.run("sync", exit=3)
    assert "401" in result.stderr and expected.split()[1] not in result.stderr + result.stdout


def test_oauth2_renews_a_token_that_is_revoked(plain, api, pair, start_api):
    issuer, tokens = start_api(), []

    def issue(request):
        assert parse_qs(request.body) == {"grant_type": ["client_credentials"], "scope": ["read write"]}
        if request.headers["Authorization"] != basic("hub", "a%26b-secret"):
            return Reply(401, {"error": "invalid_client"})
        tokens.append(f"token-{len(tokens)}")
        return Reply(200, {"access_token": tokens[-1], "token_type": "Bearer", "expires_in": 3600})

    def admit(request):
        revoked = request.method == "POST" and request.headers["Authorization"] == "Bearer token-0"
        return Reply(401) if revoked or request.headers["Authorization"].split()[1] not in tokens else None

    issuer.before, api.before = issue, admit
    oauth2 = {"token_url": issuer.url, "client_id": "hub", "client_secret": "a&b-secret", "scope": "read write"}
    pair.settings.update(oauth2=oauth2)
    pair.fill(20)
    plain.sync()
    assert pair.names() == api.names() and len(tokens) == 2
    oauth2["client_secret"] = "wrong-secret"
    assert "invalid_client" in plain.run("sync", exit=3).stderr


@pytest.mark.parametrize(("name", "trusted"), [("127.0.0.1", True), ("127.0.0.1", False), ("127.0.0.9", True)])
def test_tls_is_verified(plain, start_api, name, trusted):
    certificate = make_certificate(plain.folder / "api.pem", name)
    api = start_api(certificate=certificate)
    pair = Pair(plain, api)
    pair.settings.update({"ca_file": "api.pem"} if trusted else {})
    pair.fill(1)
    sound = trusted and name == "127.0.0.1"
    assert ("certificate" in plain.run("sync", exit=0 if sound else 3).stderr) != sound
    assert (api.names(), bool(api.requests)) == (["p0"] * sound, sound)


@pytest.mark.parametrize("way", ["redirect", "link"])
def test_credentials_do_not_leave_the_origin(plain, api, pair, start_api, way):
    other = start_api()
    headers = {"Location": f"{other.url}/people", "Link": f"<{other.url}/people>; rel=next"}
    api.page = lambda request, rows: Reply(302 if way == "redirect" else 200, [], headers)
    pair.settings["headers"] = {"X-Api-Key": PASSWORD}
    assert "another scheme, host or port" in plain.run("sync", exit=3).stderr
    assert other.requests == []


def test_a_redirect_within_the_origin_is_followed_a_few_times(plain, api, pair):
    pair.binding["table"] = "old"
    api.before = lambda request: "old" in request.path and Reply(308, {}, {"Location": "/people" + request.path[4:]})
    pair.fill(2)
    plain.sync()
    assert api.names() == ["p0", "p1"]
    api.before = lambda request: Reply(302, {}, {"Location": "/old"})
    assert "too many redirects" in plain.run("sync", exit=3).stderr


def test_retry_after_is_obeyed_up_to_the_timeout(plain, api, pair):
    pair.fill(1)
    api.once("POST", Reply(429, {}, {"Retry-After": 1}))
    plain.sync()
    first, second = api.seen("POST")
    assert second.at - first.at >= 1 and first.headers["Idempotency-Key"] == second.headers["Idempotency-Key"]
    api.before = lambda request: Reply(429, {}, {"Retry-After": 86400})
    assert "429" in plain.run("sync", exit=3).stderr


@pytest.mark.parametrize("method", ["GET", "PATCH", "DELETE"])
@pytest.mark.parametrize("reply", [HANG_UP, Reply(502)], ids=["lost", "502"])
def test_a_passing_fault_is_tried_again(plain, api, pair, method, reply):
    pair.fill(2)
    plain.sync()
    pair.db.sql("UPDATE people SET name = 'new' WHERE id = 1")
    pair.db.sql("DELETE FROM people WHERE id = 2")
    api.once(method, reply, acts=True)
    plain.sync()
    assert pair.names() == api.names() == ["new"]


@pytest.mark.parametrize("acts", [True, False], ids=["taken", "not taken"])
@pytest.mark.parametrize("reply", [HANG_UP, Reply(500), Reply(503), Reply(504)], ids=["lost", "500", "503", "504"])
def test_a_create_happens_once_whatever_became_of_it(plain, api, pair, reply, acts):
    pair.fill(3)
    api.once("POST", reply, acts)
    plain.sync(exit=(0, 1, 3))
    plain.sync()
    assert pair.names() == api.names() == ["p0", "p1", "p2"]
    assert len({request.headers["Idempotency-Key"] for request in api.seen("POST")}) == 3


def test_a_lost_create_that_two_rows_could_be_is_in_doubt(plain, api, pair):
    def twice(request):
        if request.method == "POST":
            api.act(request), api.act(request)
            return HANG_UP

    pair.fill(1)
    api.before = twice
    plain.sync(exit=(1, 3))
    plain.sync(exit=1)
    assert "in-doubt" in plain.reasons() and len(api.seen("POST")) == 1


@pytest.mark.parametrize("method", ["POST", "PATCH", "DELETE"])
def test_a_kill_between_a_write_and_its_reply(plain, api, pair, method):
    pair.fill(3)
    plain.sync()
    pair.db.sql("UPDATE people SET name = 'edited' WHERE id = 1")
    pair.db.sql("DELETE FROM people WHERE id = 2")
    pair.db.insert("people", name="added")
    acted, killed = threading.Event(), threading.Event()

    def stall(request):
        if request.method == method and not acted.is_set():
            api.act(request)
            acted.set()
            return killed.wait(30) and HANG_UP

    api.before = stall
    cycle = plain.start("sync")
    wait_for(acted.is_set)
    cycle.kill()
    cycle.wait()
    killed.set()
    assert plain.sync()["conflicts"] == 0
    assert pair.names() == api.names() == ["added", "edited", "p2"]
    plain.assert_quiet()


@pytest.mark.parametrize("status", [400, 409, 422, 500])
def test_a_refused_row_stops_only_itself(plain, api, pair, status):
    api.before = lambda request: '"p1"' in request.body and Reply(status, {"error": "not \x1b that one"})
    pair.fill(3)
    plain.sync(exit=1)
    [reject] = plain.json("rejects")
    assert reject["reason"] == ("in-doubt" if status == 500 else "refused") and "that one" in reject["message"]
    assert api.names() == ["p0", "p2"]
    api.before = lambda request: None
    plain.sync()
    assert api.names() == ["p0", "p1", "p2"]


def test_a_404_for_a_method_that_the_server_lacks_is_a_refusal(plain, api, pair):
    pair.fill(2)
    plain.sync()
    api.before = lambda request: request.method in ("PATCH", "DELETE") and Reply(404)
    pair.db.sql("UPDATE people SET city = 'Oslo' WHERE name = 'p0'")
    pair.db.sql("DELETE FROM people WHERE name = 'p1'")
    assert plain.sync(exit=1)["exported"] == 0
    assert plain.reasons() == ["refused", "refused"]
    api.before = lambda request: None
    plain.sync()
    assert api.names() == pair.names() == ["p0"] and [row["city"] for row in api.rows.values()] == ["Oslo"]


def test_several_requests_are_in_flight(plain, api, pair):
    together = threading.Barrier(4, timeout=20)

    def wait(request):
        if request.method == "POST":
            together.wait()

    api.before = wait
    pair.settings["concurrency"] = 4
    pair.fill(8)
    plain.sync()
    assert len(api.rows) == 8 and not together.broken


def test_a_service_outlasts_connections_that_the_server_has_closed(plain, api, pair, monkeypatch):
    monkeypatch.setattr(Handler, "timeout", 0.05)
    plain.start("sync", "--every", "200ms")
    for count in (10, 20):
        pair.fill(10)
        wait_for(lambda: len(api.rows) >= count)
    assert pair.names() == api.names()


def test_a_server_that_never_answers_stops_only_itself(plain, api, small):
    plain.config["systems"]["api"] = {"url": api.url, "timeout": "200ms"}
    small.customer["systems"]["api"] = {"table": "people", "columns": {"name": "name"}}
    over = threading.Event()
    api.before = lambda request: over.wait(30) and HANG_UP
    assert "timed out" in plain.run("sync", exit=3).stderr
    over.set()
    assert len(small.agreed()[0]) == 3


def test_a_reply_past_the_limit_is_refused(plain, api, pair):
    packed = gzip.compress(b"[" + b" " * (65 << 20) + b"]", 1)
    api.page = lambda request, rows: Reply(200, packed, {"Content-Encoding": "gzip"})
    plain.cap(megabytes=300)
    assert "64 MiB" in plain.run("sync", exit=3).stderr


def test_check_reads_an_api_and_writes_nothing(plain, api, pair):
    pair.fields["city"] = "integer"
    api.add(name="one", city="Oslo")
    assert "api:1" in plain.run("check", exit=1).stdout
    assert {request.method for request in api.requests} == {"HEAD", "GET"}


def test_check_finds_members_that_a_listing_lacks(plain, api, pair):
    api.add(name="one", city="Oslo")
    pair.binding["columns"] = {"name": "nmae", "city": "city"}
    assert 'a value at "nmae"' in plain.run("check").stdout
    api.page = lambda request, rows: Reply(200, [{"id": row["id"]} for row in rows])
    assert '"city" only when it is fetched alone' in plain.run("check", exit=1).stdout
