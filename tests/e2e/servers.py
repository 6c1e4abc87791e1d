"""Throw-away PostgreSQL, MariaDB and SMTP servers on loopback."""

import contextlib
import email
import email.policy
import glob
import os
import shutil
import socket
import subprocess
import tempfile
import threading
import time
import urllib.parse

import psycopg2
import pymysql
from aiosmtpd.controller import Controller

PASSWORD = "s3cret-Pa55"


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def wait_for(condition, seconds=30):
    """Polls until `condition` returns something true, and returns that."""
    deadline = time.monotonic() + seconds
    while True:
        result = condition()
        if result:
            return result
        assert time.monotonic() < deadline, f"still false after {seconds} s"
        time.sleep(0.05)


def listening(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


def make_certificate(path, address):
    """A self-signed one for that IP address, with its key beside it in NAME.key."""
    request = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=test -addext".split()
    files = ["-keyout", path.with_suffix(".key"), "-out", path]
    subprocess.run([*request, f"subjectAltName=IP:{address}", *files], check=True, capture_output=True)
    return path


class Postgres:
    """Role `sync` owns each database and has no other privilege."""

    def __init__(self, settings="-c fsync=off", copy_of=None):
        self.bin = os.environ.get("NAVETTE_POSTGRES_BIN") or sorted(glob.glob("/usr/lib/postgresql/*/bin"))[-1]
        self.user = "postgres" if os.geteuid() == 0 else None
        self.dir = tempfile.mkdtemp(prefix="navette-pg-")
        self.port = free_port()
        self.settings = settings
        self.count = 0
        if self.user:
            shutil.chown(self.dir, self.user)
        if copy_of:
            self.tool("pg_basebackup", *f"-D data -h {copy_of.dir} -p {copy_of.port} -U postgres -c fast -N".split())
        else:
            self.tool("initdb", "-D", "data", "-U", "postgres", "-A", "trust", "-E", "UTF8", "--locale=C", "-N")
        self.start()
        if not copy_of:
            self.admin(f"CREATE ROLE sync LOGIN PASSWORD '{PASSWORD}'")

    def tool(self, name, *args):
        subprocess.run(
            [f"{self.bin}/{name}", *args], cwd=self.dir, user=self.user, check=True, stdout=subprocess.DEVNULL
        )

    def start(self):
        options = f"-p {self.port} -k {self.dir} -c listen_addresses=127.0.0.1 -c timezone=UTC {self.settings}"
        self.tool("pg_ctl", "-D", "data", "-o", options, "-l", "log", "-w", "start")

    def crash(self):
        self.tool("pg_ctl", "-D", "data", "-m", "immediate", "-w", "stop")

    def close(self):
        self.crash()
        shutil.rmtree(self.dir)

    def connect(self, database, user="postgres"):
        connection = psycopg2.connect(
            host="127.0.0.1",
            port=self.port,
            dbname=database,
            user=user,
            application_name="application",
            client_encoding="UTF8",
        )
        connection.autocommit = True
        return connection

    def admin(self, statement):
        connection = self.connect("postgres")
        connection.cursor().execute(statement)
        connection.close()

    def create_database(self):
        self.count += 1
        name = f"db{self.count}"
        self.admin(f"CREATE DATABASE {name} OWNER sync")
        return name

    def drop_database(self, name):
        """Even an empty one takes 7 MB, and the suite makes hundreds."""
        self.admin(f"SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE datname = '{name}'")
        self.admin(f"DROP DATABASE {name}")  # Version 12 has no FORCE.

    def url(self, database):
        return f"postgresql://sync:{PASSWORD}@127.0.0.1:{self.port}/{database}"


class Standby(Postgres):
    def __init__(self, primary):
        self.bin, self.user, self.settings, self.port = primary.bin, primary.user, primary.settings, free_port()
        self.dir = f"{primary.dir}/standby"
        os.mkdir(self.dir)
        if self.user:
            shutil.chown(self.dir, self.user)
        source = f"host=127.0.0.1 port={primary.port} user=postgres"
        self.tool("pg_basebackup", "-D", "data", "-d", source, "--write-recovery-conf", "--checkpoint=fast", "-N")
        self.start()


def through_psqlodbc(url, driver="PostgreSQL Unicode"):
    """The ODBC url of the database that a postgresql:// one names."""
    parts = urllib.parse.urlsplit(url)
    return (
        f"odbc:Driver={{{driver}}};Server={parts.hostname};Port={parts.port};Database={parts.path[1:]};"
        f"Uid={parts.username};Pwd={parts.password}"
    )


class MariaDB:
    """User `sync` has all rights on each database, and PROCESS."""

    def __init__(self):
        self.dir = tempfile.mkdtemp(prefix="navette-maria-")
        self.port = free_port()
        self.count = 0
        # A server that starts removes the temporary tables in its tmpdir, even another server's.
        common = ["--no-defaults", f"--datadir={self.dir}/data", f"--tmpdir={self.dir}"]
        common += ["--user=root"] if os.geteuid() == 0 else []
        quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
        subprocess.run(
            ["mariadb-install-db", *common, "--skip-test-db", "--auth-root-authentication-method=normal"],
            check=True,
            **quiet,
        )
        self.command = [
            shutil.which("mariadbd") or "/usr/sbin/mariadbd",
            *common,
            f"--port={self.port}",
            f"--socket={self.dir}/socket",
            "--bind-address=127.0.0.1",
            "--character-set-server=utf8mb4",
            "--default-time-zone=+00:00",
            "--innodb-flush-log-at-trx-commit=2",
            "--innodb-flush-method=nosync",
            "--debug-no-sync",
        ]
        self.start()
        self.admin(f"CREATE USER sync@'127.0.0.1' IDENTIFIED BY '{PASSWORD}'")
        self.admin("GRANT PROCESS ON *.* TO sync@'127.0.0.1'")

    def start(self):
        self.process = subprocess.Popen(self.command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
        wait_for(self.answers)

    def answers(self):
        with socket.socket(socket.AF_UNIX) as probe:
            return listening(self.port) and probe.connect_ex(f"{self.dir}/socket") == 0

    def crash(self):
        self.process.kill()
        self.process.wait()

    def close(self):
        self.crash()
        shutil.rmtree(self.dir)

    def connect(self, database=None):
        return pymysql.connect(
            unix_socket=f"{self.dir}/socket",
            user="root",
            database=database,
            autocommit=True,
            charset="utf8mb4",
            sql_mode="ANSI_QUOTES,STRICT_ALL_TABLES,NO_BACKSLASH_ESCAPES",
        )

    def admin(self, statement):
        with self.connect() as connection:
            connection.cursor().execute(statement)

    def create_database(self):
        self.count += 1
        name = f"db{self.count}"
        self.admin(f"CREATE DATABASE {name}")
        self.admin(f"GRANT ALL ON {name}.* TO sync@'127.0.0.1'")
        return name

    def url(self, database):
        return (
            f"odbc:Driver={{MariaDB Unicode}};Server=127.0.0.1;Port={self.port};Database={database};"
            f"Uid=sync;Pwd={PASSWORD}"
        )


class Relay:
    """Forwards to a server, and drops each message for which `swallow(message, to_server)` is true."""

    def __init__(self, server, swallow):
        self.server, self.swallow = server, swallow
        self.listener = socket.create_server(("127.0.0.1", 0))
        self.port = self.listener.getsockname()[1]
        threading.Thread(target=self.accept, daemon=True).start()

    def accept(self):
        with contextlib.suppress(OSError), self.listener:
            while True:
                near, far = self.listener.accept()[0], socket.create_connection(("127.0.0.1", self.server.port))
                for ends in ((near, far, True), (far, near, False)):
                    threading.Thread(target=self.pump, args=ends, daemon=True).start()

    def pump(self, source, sink, to_server):
        with contextlib.suppress(OSError):
            sink.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            while message := source.recv(1 << 16):
                if not self.swallow(message, to_server):
                    sink.sendall(message)
        with contextlib.suppress(OSError):
            sink.shutdown(socket.SHUT_RDWR)

    def close(self):
        self.listener.shutdown(socket.SHUT_RDWR)


class Mailbox:
    """An SMTP server that keeps what it receives."""

    def __init__(self):
        self.port = free_port()
        self.messages = []
        self.greetings = []
        self.controller = None

    def start(self):
        self.controller = Controller(self, hostname="127.0.0.1", port=self.port)
        self.controller.start()

    def stop(self):
        if self.controller:
            self.controller.stop()
            self.controller = None

    async def handle_RCPT(self, server, session, envelope, address, options):  # noqa: N802 - aiosmtpd's name
        if address.startswith("gone@"):
            return f"550 5.1.1 <{address}>: no such user"
        envelope.rcpt_tos.append(address)
        return "250 OK"

    async def handle_DATA(self, server, session, envelope):  # noqa: N802 - aiosmtpd's name
        self.greetings.append(session.host_name)
        self.messages.append(email.message_from_bytes(envelope.content, policy=email.policy.default))
        return "250 OK"

    def text(self, index):
        message = self.messages[index]
        return f"{message['subject']}\n{message.get_body(('plain',)).get_content()}"
