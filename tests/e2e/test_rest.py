"""A REST system: json-server 0.17 (`npm install -g json-server@0.17.4`), which nobody here wrote."""

import http.server
import json
import threading
import urllib.request

import pytest
from apis import JsonServer
from moments import back_up_hub
from world import Shop


class Api:
    """json-server, behind a proxy that can misbehave."""

    def __init__(self, data='{"people": [], "purchases": []}'):
        self.server = JsonServer(data)
        self.fault = lambda method, path: None  # or a status to answer with, or "drop" to act and then hang up
        self.proxy = http.server.ThreadingHTTPServer(("127.0.0.1", 0), self.handler())
        threading.Thread(target=self.proxy.serve_forever, daemon=True).start()
        self.url = f"http://127.0.0.1:{self.proxy.server_port}"

    def close(self):
        self.proxy.shutdown()
        self.server.close()

    def send(self, method, path, body):
        request = urllib.request.Request(
            self.server.url + path, body or None, {"Content-Type": "application/json"}, method=method
        )
        try:
            with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(request) as reply:
                return reply.status, reply.read()
        except urllib.error.HTTPError as error:
            return error.code, error.read()

    def call(self, method, path, **body):
        return json.loads(self.send(method, path, json.dumps(body).encode() if body else None)[1])

    def handler(self):
        api = self

        class Handler(http.server.BaseHTTPRequestHandler):
            def relay(self):
                body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
                fault = api.fault(self.command, self.path) if self.headers["Authorization"] == "Bearer t0ken" else 401
                status, reply = (fault, b"{}") if isinstance(fault, int) else api.send(self.command, self.path, body)
                if fault == "drop":
                    return
                self.send_response(status)
                for name, value in (("Content-Type", "application/json"), ("Content-Length", len(reply))):
                    self.send_header(name, value)
                if status == 429:
                    self.send_header("Retry-After", 1)
                self.end_headers()
                self.wfile.write(reply)

            do_GET = do_POST = do_PATCH = do_DELETE = relay

            def log_message(self, *args):
                pass

        return Handler


@pytest.fixture
def api():
    made = Api()
    yield made
    made.close()


@pytest.fixture
def linked(plain, api):
    shop = Shop(plain, ("sqlite", "sqlite"))
    plain.config["systems"]["api"] = {
        "url": api.url,
        "headers": {"Authorization": "Bearer t0ken"},
        "paging": {"page": "_page", "size": "_limit"},
    }
    shop.customer["systems"]["api"] = {
        "table": "people",
        "key": "id",
        "columns": {"name": "name", "city": "address.city"},
    }
    shop.order["systems"]["api"] = {
        "table": "purchases",
        "key": "id",
        "columns": {"customer": "buyer", "label": "label"},
    }
    return shop


def once(method, answer):
    """A fault that strikes the first `method` request."""
    pending = [answer]
    return lambda seen, path: pending.pop() if seen == method and pending else None


def test_both_ways_with_references_and_paging(plain, api, linked):
    linked.fill(250)
    plain.sync()
    [person] = api.call("GET", "/people?name=c249")
    api.call("PATCH", f"/people/{person['id']}", address={"city": "Oslo", "floor": 3})
    api.call("POST", "/purchases", buyer=person["id"], label="online")
    plain.sync()
    assert ("c249", "c249@example.com", "Oslo") in linked.agreed()[0]
    assert linked.agreed()[1] == [("c249", "online")]
    linked.crm.sql("UPDATE customers SET city = 'Rome' WHERE name = 'c249'")
    linked.crm.sql("DELETE FROM customers WHERE name = 'c0'")
    plain.sync()
    assert api.call("GET", f"/people/{person['id']}")["address"] == {"city": "Rome", "floor": 3}
    assert len(api.call("GET", "/people")) == 249
    plain.assert_quiet()


@pytest.mark.parametrize("answer", ["drop", 429, 503])
def test_a_create_happens_once(plain, api, linked, answer):
    linked.fill(3)
    api.fault = once("POST", answer)
    plain.sync(exit=(0, 1, 3))
    plain.sync()
    assert sorted(person["name"] for person in api.call("GET", "/people")) == ["c0", "c1", "c2"]
    assert len(linked.agreed()[0]) == 3


@pytest.mark.parametrize("status", [401, 404, 500])
def test_a_failed_listing_deletes_nothing(plain, api, linked, status):
    linked.fill(3)
    plain.sync()
    api.fault = lambda method, path: status
    plain.run("sync", exit=3)
    assert len(linked.agreed()[0]) == 3


def test_a_refusal_is_a_reject(plain, api, linked):
    linked.fill(1)
    api.fault = lambda method, path: 422 if method == "POST" else None
    plain.sync(exit=1)
    assert plain.reasons() == ["refused"]


def test_a_restored_hub_is_noticed_although_it_only_wrote_to_the_api(plain, api, linked):
    for entity in (linked.customer, linked.order):
        del entity["systems"]["erp"]
    linked.fill(1)
    plain.sync()
    restore = back_up_hub(plain)
    linked.crm.insert("customers", name="later")
    plain.sync()
    restore()
    assert "resync --hub" in plain.run("sync", exit=3).stderr
    plain.run("resync", "--hub")
    plain.sync()
    assert len(api.call("GET", "/people")) == linked.crm.count("customers") == 2
