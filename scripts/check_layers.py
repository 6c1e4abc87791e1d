"""Checks that each C file given includes only from its own folder and the layers below it, and is not too long."""

import re
import sys
from collections.abc import Iterator
from pathlib import Path

LAYERS = [
    ["hub/base"],
    ["hub/model"],
    ["hub/mapping", "hub/merge", "hub/store", "connectors/*"],
    ["hub/ledger"],
    ["hub/flows", "hub/derive", "hub/search", "hub/alert"],
    ["hub/service"],
    ["hub/http", "hub/cli"],
]
# The connectors share two folders, ODBC may reach PostgreSQL, and `serve` is a command.
WITHIN_A_LAYER = [
    ("connectors/*", "connectors/sql"),
    ("connectors/*", "connectors/json"),
    ("connectors/odbc", "connectors/postgres"),
    ("hub/cli", "hub/http"),
]
MOST_LINES = 600


def folder_of(path: str) -> Path:
    return Path(*Path(path).parts[:2])


def layer_of(folder: Path) -> int | None:
    return next((number for number, layer in enumerate(LAYERS) if any(map(folder.match, layer))), None)


def may_include(path: str, header: str) -> bool:
    own, other = folder_of(path), folder_of(header)
    if own == other or any(own.match(user) and other.match(used) for user, used in WITHIN_A_LAYER):
        return True
    if other.match("connectors/*"):
        return False  # A connector is seen only through its table of functions.
    own_layer, other_layer = layer_of(own), layer_of(other)
    return own_layer is not None and other_layer is not None and other_layer < own_layer


def faults(path: str) -> Iterator[str]:
    lines = Path(path).read_text(encoding="utf-8").splitlines()
    if len(lines) > MOST_LINES:
        yield f"{path}: {len(lines)} lines, where the most is {MOST_LINES}"
    for number, line in enumerate(lines, 1):
        include = re.match(r'#\s*include "(.+)"', line)
        if include and not may_include(path, include[1]):
            yield f"{path}:{number}: {folder_of(path)} may not include {include[1]}"


if __name__ == "__main__":
    sys.exit("\n".join(fault for path in sys.argv[1:] for fault in faults(path)) or None)
