"""What the benchmarks share: throw-away servers, a made-up table, and timed commands."""

import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from importlib import import_module
from pathlib import Path
from typing import Any

sys.dont_write_bytecode = True
sys.path.append(str(Path(__file__).resolve().parents[2] / "tests" / "e2e"))
servers, worlds = import_module("servers"), import_module("world")

OVERLAP_SECONDS = 5  # A little more than a cycle reads again.
LONG_AGO = "'2020-01-01 00:00:00'"


@dataclass
class Cost:
    seconds: float
    cpu_seconds: float
    megabytes: float = 0

    def __str__(self) -> str:
        return f"{self.seconds:.2f} s ({self.cpu_seconds:.2f} s of CPU)"


class Servers:
    """Starts each on first use. PostgreSQL syncs to disk, as it does in production."""

    def __init__(self) -> None:
        self.running: dict[str, Any] = {}

    def __call__(self, engine: str) -> Any:
        if engine == "postgres" and engine not in self.running:
            self.running[engine] = servers.Postgres("-c shared_buffers=1GB -c max_wal_size=8GB")
        if engine == "mariadb" and engine not in self.running:
            self.running[engine] = servers.MariaDB()
        return self.running.get(engine)

    def close(self) -> None:
        for server in self.running.values():
            server.close()


@contextmanager
def new_world(server_of: Servers, hub: str = "sqlite") -> Iterator[Any]:
    with tempfile.TemporaryDirectory() as folder:
        world = worlds.World(Path(folder), server_of, hub)
        try:
            yield world
        finally:
            world.close()


def measure(
    command: list[str], folder: Path, status: int = 0, output: int = subprocess.DEVNULL, messages: int | None = None
) -> Cost:
    with tempfile.NamedTemporaryFile("r") as peak:
        # GNU time forks from a small process, so the peak is not this interpreter's own.
        timed = ["/usr/bin/time", "-q", "-f", "%M", "-o", peak.name, *command]
        started = time.perf_counter()
        child = subprocess.Popen(timed, cwd=folder, stdout=output, stderr=messages)
        _, ended, usage = os.wait4(child.pid, 0)
        seconds = time.perf_counter() - started
        child.returncode = os.waitstatus_to_exitcode(ended)
        if child.returncode != status:
            sys.exit(f"{' '.join(command)}: exit {child.returncode}")
        return Cost(seconds, usage.ru_utime + usage.ru_stime, int(peak.read()) / 1024)


def navette(world: Any, *words: str, status: int = 0) -> Cost:
    world.save()
    return measure([worlds.BINARY, *words], world.folder, status)


def rest(world: Any, status: int = 0) -> None:
    """Lets the last writes fall out of the read overlap, and the planner learn of them."""
    for system in world.systems:
        if system.engine == "postgres":
            system.sql("VACUUM ANALYZE " + ", ".join(system.tables))
    time.sleep(OVERLAP_SECONDS)
    navette(world, "sync", "--quiet" if not status else "--json", status=status)


def numbers(engine: str, first: int, last: int) -> str:
    """A table whose column `n` counts from `first` to `last`."""
    return {
        "postgres": f"generate_series({first}::bigint, {last}) AS numbers (n)",
        "mariadb": f"(SELECT seq AS n FROM seq_{first}_to_{last}) AS numbers",
        "sqlite": f"(WITH RECURSIVE c (n) AS (SELECT {first} UNION ALL SELECT n + 1 FROM c WHERE n < {last}) "
        "SELECT n FROM c)",
    }[engine]


def word(engine: str, prefix: str, number: str = "n") -> str:
    return f"'{prefix}' || ({number})" if engine == "sqlite" else f"concat('{prefix}', {number})"
