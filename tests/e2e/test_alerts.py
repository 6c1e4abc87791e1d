"""Alerts, against real SMTP and HTTP servers."""

import http.server
import json
import ssl
import subprocess
import threading

import pytest
import yaml
from aiosmtpd.controller import Controller
from aiosmtpd.smtp import AuthResult
from servers import PASSWORD, Mailbox, free_port, make_certificate
from world import BINARY, mail_to

pytestmark = [pytest.mark.usefixtures("small"), pytest.mark.filterwarnings("ignore:.*(login_data|Requiring AUTH)")]


class SecureMailbox(Mailbox):
    """Takes mail only over TLS, from a user who has signed in. Its certificate is its own authority."""

    def __init__(self, folder, scheme, name="127.0.0.1", signs_in=True):
        super().__init__()
        self.certificate, key = make_certificate(folder / "mail.pem", name), folder / "mail.key"
        self.logins = []
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        context.load_cert_chain(self.certificate, key)
        if scheme == "smtps":
            security = {"ssl_context": context, "auth_require_tls": False}
        else:
            security = {"tls_context": context, "require_starttls": True}
        self.url = f"{scheme}://127.0.0.1:{self.port}"
        self.controller = Controller(
            self, hostname="127.0.0.1", port=self.port, authenticator=self.sign_in, auth_required=signs_in, **security
        )

    def sign_in(self, server, session, envelope, mechanism, login):
        self.logins.append(login.login)
        return AuthResult(success=login.password == PASSWORD.encode(), handled=False)

    async def auth_GSSAPI(self, server, arguments):  # noqa: N802 - aiosmtpd's name
        """Offered to all, as Exchange does."""
        return AuthResult(success=False, handled=False)


@pytest.fixture
def secure(plain):
    boxes = []

    def start(scheme, **settings):
        box = SecureMailbox(plain.folder, scheme, **settings)
        box.controller.start()
        boxes.append(box)
        mail_to(plain, box, "1h")
        plain.config["alerts"]["email"].update(
            smtp=box.url, user="sync@example.com", password=PASSWORD, ca_file="mail.pem"
        )
        return box

    yield start
    for box in boxes:
        box.stop()


@pytest.fixture
def web():
    """An HTTP server that keeps (path, JSON body or None) of each request, and answers with its `status`."""

    class Handler(http.server.BaseHTTPRequestHandler):
        def do_POST(self):
            body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
            server.requests.append((self.path, json.loads(body) if body else None))
            self.send_response(server.status)
            self.end_headers()
            self.wfile.write(b"thanks")

        do_GET = do_POST

        def log_message(self, *arguments):
            pass

    with http.server.HTTPServer(("127.0.0.1", 0), Handler) as server:
        server.requests, server.status, server.url = [], 200, f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        yield server
        server.shutdown()


def unplug(world, system):
    world.config["systems"][system]["url"] = "sqlite:unmounted/gone.db"


def plug(world, system):
    world.config["systems"][system]["url"] = f"sqlite:{system}.db"


def subjects(mailbox):
    return [message["subject"].split(" (")[0].removeprefix("Navette: ") for message in mailbox.messages]


@pytest.mark.parametrize("scheme", ["smtp", "smtps"])
def test_mail_signs_in_over_tls(plain, secure, scheme):
    box = secure(scheme)
    unplug(plain, "erp")
    plain.run("sync", exit=3)
    assert (subjects(box), box.logins) == (["erp failed"], [b"sync@example.com"])


@pytest.mark.parametrize("fault", ["unknown authority", "another name"])
def test_no_password_goes_to_a_server_that_cannot_prove_itself(plain, secure, fault):
    box = secure("smtp", name="127.0.0.2" if fault == "another name" else "127.0.0.1")
    if fault == "unknown authority":
        del plain.config["alerts"]["email"]["ca_file"]
    unplug(plain, "erp")
    assert "ca_file" in plain.run("sync", exit=3).stderr
    assert (box.messages, box.logins) == ([], [])


def test_a_wrong_password_is_named_and_not_shown(plain, secure):
    box = secure("smtp")
    plain.config["alerts"]["email"]["password"] = "not-the-one"
    unplug(plain, "erp")
    errors = plain.run("sync", exit=3).stderr
    assert box.messages == [] and "`password`" in errors and "not-the-one" not in errors


def test_a_relay_with_no_sign_in_gets_tls_if_it_offers_it(plain, secure):
    box = secure("smtp", signs_in=False)
    mail_to(plain, box, "1h")
    unplug(plain, "erp")
    plain.run("sync", exit=3)
    assert subjects(box) == ["erp failed"]


def test_each_new_failure_is_told_once(plain, mailbox):
    mail_to(plain, mailbox, "1h")
    plain.sync()
    for system in ("erp", "crm"):
        unplug(plain, system)
        plain.sync(exit=3)
        plain.sync(exit=3)
    for system, status in (("erp", 3), ("crm", 0)):
        plug(plain, system)
        plain.sync(exit=status)
        plain.sync(exit=status)
    assert subjects(mailbox) == ["erp failed", "crm, erp failed", "all has recovered"]


def test_an_alert_is_repeated(plain, mailbox):
    mail_to(plain, mailbox, "1h")
    unplug(plain, "erp")
    plain.sync(exit=3)
    plain.config["alerts"]["repeat"] = "1ms"
    plain.sync(exit=3)
    assert subjects(mailbox) == ["erp failed"] * 2


def test_a_hub_that_is_down_is_told_once(plain, mailbox):
    mail_to(plain, mailbox, "1h")
    plain.sync()
    plain.config["hub"] = f"postgresql://sync:{PASSWORD}@127.0.0.1:{free_port()}/hub"
    for command in (["sync"], ["sync"], ["status", "--alert"]):
        plain.run(*command, exit=3)
    del plain.config["hub"]
    plain.run("status", "--alert")
    assert len(mailbox.messages) == 1 and "hub" in mailbox.text(0) and PASSWORD not in mailbox.text(0)
    plain.sync()
    assert subjects(mailbox) == ["synchronisation has stopped", "all has recovered"]


@pytest.mark.parametrize(
    ("old", "new"),
    [("changed:", "chnaged:"), ("changed: ", "changed: ["), ("sqlite:erp.db", "${UNSET}"), ("nom", "no")],
)
def test_a_broken_mapping_is_told_once(plain, mailbox, old, new):
    mail_to(plain, mailbox, "1h")
    text, config, plain.config = yaml.safe_dump(plain.config, sort_keys=False), plain.config, None
    (plain.folder / "navette.yaml").write_text(text.replace(old, new))
    plain.run("sync", "--dry-run", exit=2)
    assert mailbox.messages == []
    for _ in range(3):
        plain.run("sync", exit=2)
    assert len(mailbox.messages) == 1 and "navette.yaml:" in mailbox.text(0)
    plain.config = config
    plain.sync()
    assert len(mailbox.messages) == 2


def test_a_machine_with_no_files_of_its_own_does_not_repeat_an_alert(plain, mailbox):
    mail_to(plain, mailbox, "1h")
    unplug(plain, "erp")
    for _ in range(2):
        plain.sync(exit=3)
        (plain.folder / ".navette.yaml.alerts").unlink()
    assert len(mailbox.messages) == 1


def test_a_mail_says_what_why_and_how_to_mend_it(plain, small, mailbox):
    mail_to(plain, mailbox, "1ms")
    plain.config["alerts"]["email"].update(
        {"from": "Équipe, données <sync@example.com>", "to": ["a@x.test", "b@x.test"]}
    )
    small.crm.insert("customers", name="Bad", country="Île=\n.\nBcc: c@x.test")
    plain.sync(exit=1)
    [message] = mailbox.messages
    assert message["from"].addresses[0].display_name == "Équipe, données"
    assert (message["to"], message["bcc"]) == ("a@x.test, b@x.test", None)
    for words in ("1 reject", "unknown-code: 1 row of customer from crm", "crm:4", "Île=", "`codes`", "navette -c"):
        assert words in mailbox.text(0)
    assert all(len(line) <= 76 and line.isascii() for line in message.get_payload().splitlines())


def test_a_line_with_an_encoded_word_keeps_to_its_limit(plain, mailbox):
    mail_to(plain, mailbox, "1h")
    name, address = "Équipe des données", "synchronisation@comptabilite.example.com"
    plain.config["alerts"]["email"].update({"from": f"{name} <{address}>", "to": f"Ops <{address}>"})
    plain.run("status", "--test-alert")
    headers = dict(mailbox.messages[0].raw_items())
    assert "=?" in headers["From"] and max(map(len, f"From: {headers['From']}".splitlines())) <= 76
    assert (mailbox.messages[0]["from"].addresses[0].addr_spec, headers["To"]) == (address, f"Ops <{address}>")


@pytest.mark.parametrize("address", ["Ops ops@x.test", "Ops <ops@x.test", "ops@x.test;", "mailto:ops@x.test", "ops"])
def test_what_is_no_address_is_refused_with_its_place(plain, mailbox, address):
    mail_to(plain, mailbox, "1h")
    plain.config["alerts"]["email"]["to"] = [address]
    assert "is not one mail address" in plain.run("status", exit=2).stderr


def test_a_stale_address_fails_the_test_and_holds_no_alert_back(plain, mailbox):
    mail_to(plain, mailbox, "1h")
    plain.config["alerts"]["email"]["to"] = ["ops@x.test", "gone@x.test"]
    assert "said: 550 5.1.1 <gone@x.test>: no such user" in plain.run("status", "--test-alert", exit=3).stderr
    unplug(plain, "erp")
    plain.sync(exit=3)
    assert subjects(mailbox) == ["erp failed"]


def test_the_greeting_has_the_full_host_name(plain, mailbox):
    mail_to(plain, mailbox, "1h")
    renamed = ["unshare", "--map-root-user", "--uts", "sh", "-c", 'hostname sync.example.test && "$@"', "-"]
    if subprocess.run([*renamed, "true"], check=False).returncode:
        pytest.skip("this user may not make a namespace")
    plain.run("status")
    subprocess.run([*renamed, BINARY, "status", "--test-alert"], cwd=plain.folder, check=True)
    plain.config["alerts"]["email"]["smtp"] += "/chosen.example.test"
    plain.run("status", "--test-alert")
    assert mailbox.greetings == ["sync.example.test", "chosen.example.test"]


def test_a_webhook_that_fails_is_tried_again_and_the_mail_is_not(plain, small, mailbox, web):
    mail_to(plain, mailbox, "1ms")
    plain.config["alerts"]["webhook"] = f"{web.url}/hooks/t0ken"
    small.crm.insert("customers", name="Bad", country="<!channel> @all")
    web.status = 503
    errors = plain.run("sync", exit=1).stderr
    assert "503" in errors and "t0ken" not in errors
    web.status = 200
    plain.sync(exit=1)
    plain.sync(exit=1)
    assert (len(mailbox.messages), len(web.requests)) == (1, 2)
    text = web.requests[1][1]["text"]
    assert "channel" in text and "<!channel>" not in text and "@all" not in text


def test_the_heartbeat_follows_clean_cycles_only(plain, small, web):
    plain.config["alerts"] = {"heartbeat": f"{web.url}/beat"}
    plain.sync()
    plain.sync("--dry-run")
    plain.config["systems"]["erp"]["paused"] = True
    plain.sync()
    plain.config["systems"]["erp"]["paused"] = False
    small.crm.insert("customers", name="Bad", country="Atlantis")
    plain.sync(exit=1)
    assert web.requests == [("/beat", None)]


def test_a_test_message_proves_each_channel(plain, mailbox, web):
    assert "nowhere" in plain.run("status", "--test-alert", exit=2).stderr
    assert "nowhere" in plain.run("status", "--alert").stderr
    mail_to(plain, mailbox, "1h")
    plain.config["alerts"]["webhook"] = web.url
    assert plain.json("status", "--test-alert") == {"ok": True}
    web.status = 404
    assert "404" in plain.run("status", "--test-alert", exit=3).stderr
    assert subjects(mailbox) == ["this is a test"] * 2 and "this is a test" in web.requests[0][1]["text"]
