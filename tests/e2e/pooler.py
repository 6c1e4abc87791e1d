"""A throw-away PgBouncer in front of a PostgreSQL server."""

import shutil
import subprocess
from pathlib import Path

from servers import PASSWORD, free_port, listening, wait_for

SETTINGS = """
[databases]
* = host=127.0.0.1 port={server_port}
[pgbouncer]
listen_addr = 127.0.0.1
listen_port = {port}
unix_socket_dir =
auth_type = trust
auth_file = pooler.users
"""
# Each transaction gets the next server connection in turn, and nothing that it set or made is left there.
BY_TRANSACTION = """pool_mode = transaction
server_round_robin = 1
server_reset_query = DISCARD ALL
server_reset_query_always = 1
"""
ONE_SESSION = "pool_mode = session\ndefault_pool_size = 1\nquery_wait_timeout = 0\n"


class Pooler:
    def __init__(self, server, mode=BY_TRANSACTION):
        self.port = free_port()
        Path(server.dir, "pooler.ini").write_text(SETTINGS.format(server_port=server.port, port=self.port) + mode)
        Path(server.dir, "pooler.users").write_text(f'"sync" "{PASSWORD}"\n')
        program = shutil.which("pgbouncer") or "/usr/sbin/pgbouncer"
        self.process = subprocess.Popen([program, "--quiet", "pooler.ini"], cwd=server.dir, user=server.user)
        wait_for(lambda: listening(self.port))

    def close(self):
        self.process.kill()
        self.process.wait()

    def url(self, database):
        return f"postgresql://sync:{PASSWORD}@127.0.0.1:{self.port}/{database}"
