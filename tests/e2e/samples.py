"""Public sample databases, loaded into one system and mirrored, renamed, in another."""

import gzip
import json
import os
import re
from collections import Counter
from pathlib import Path

import pytest
from systems import as_datetime, as_decimal

DATA = Path(os.environ.get("NAVETTE_DATA") or Path(__file__).resolve().parents[3] / "shared" / "data")
COLUMN_TYPES = {"integer": "BIGINT", "text": "{text}", "float": "{float}", "timestamp": "{wall}", "bytes": "{bytes}"}
FIELD_TYPES = {"varchar": "text", "char": "text", "timestamp": "datetime"}
NORMAL = {"decimal": as_decimal, "timestamp": as_datetime, "date": as_datetime, "boolean": bool, "char": str.rstrip}


def data_set(name):
    """The folder of a public data set. They are not part of the repository, so a test that needs one may be skipped."""
    if not (DATA / name).is_dir():
        pytest.skip(f"no data set {name}: set NAVETTE_DATA")
    return DATA / name


def base(column):
    return re.match("[a-z]+", column["type"]).group()


def as_is(name):
    return name


def renamed(name):
    return "X" + name.title().replace("_", "")


class Sample:
    def __init__(self, name):
        self.folder = data_set(name)
        self.tables = {table["name"]: table for table in json.loads((self.folder / "tables.json").read_text())}

    def surrogate(self, table):
        """The table's key column, if it is a meaningless integer."""
        first = next(column for column in table["columns"] if column["name"] == table["key"][0])
        return first["name"] if len(table["key"]) == 1 and first["type"] == "integer" else None

    def forward(self, table):
        """Reference columns that point at this table or a later one. They are made nullable and filled last."""
        order = list(self.tables)
        return [
            column
            for column, parent in table["references"].items()
            if order.index(parent) >= order.index(table["name"])
        ]

    def create(self, system, name=as_is, first_key=None):
        late = []
        for table in self.tables.values():
            parts = []
            for column in table["columns"]:
                required = not column["nullable"] and column["name"] not in self.forward(table)
                kind = COLUMN_TYPES.get(column["type"], column["type"]) + (" NOT NULL" if required else "")
                parts.append(f'"{name(column["name"])}" {"{key}" if column["name"] == self.surrogate(table) else kind}')
            constraints = (
                []
                if self.surrogate(table)
                else [f"""PRIMARY KEY ({", ".join(f'"{name(column)}"' for column in table["key"])})"""]
            )
            for column, parent in table["references"].items():
                parent_key = self.tables[parent]["key"][0]
                link = f'FOREIGN KEY ("{name(column)}") REFERENCES "{name(parent)}" ("{name(parent_key)}")'
                if system.engine == "sqlite":
                    constraints.append(link)
                else:
                    late.append(f'ALTER TABLE "{name(table["name"])}" ADD {link}')
            # SQLite wants constraints after every column, the stamp included.
            system.create(
                name(table["name"]),
                ", ".join([*parts, '"changed_at" {stamp}', *constraints]),
                first_key=first_key if self.surrogate(table) else None,
            )
            system.keep_stamped(name(table["name"]), "changed_at")
        for statement in late:
            system.sql(statement)

    def load(self, system):
        patches = []
        for table in self.tables.values():
            names = [column["name"] for column in table["columns"]]
            with gzip.open(self.folder / f"{table['name']}.jsonl.gz", "rt", encoding="utf-8") as lines:
                rows = [json.loads(line) for line in lines]
            for row in rows:
                for index, column in enumerate(table["columns"]):
                    if row[index] is None:
                        continue
                    if column["type"] == "bytes":
                        row[index] = bytes.fromhex(row[index])
                    elif column["type"] == "timestamp":
                        row[index] = row[index].replace("T", " ")
                    elif column["name"] in self.forward(table):
                        key = table["key"][0]
                        patches.append(
                            (
                                f'UPDATE "{table["name"]}" SET "{column["name"]}" = ? WHERE "{key}" = ?',
                                row[index],
                                row[names.index(key)],
                            )
                        )
                        row[index] = None
            system.load(table["name"], names, rows)
            if self.surrogate(table):
                system.start_keys_at(table["name"], 100_000)
        for patch in patches:
            system.sql(*patch)

    def map(self, world, namings):
        """`namings` gives each system's name its naming function."""
        for table in self.tables.values():
            columns = [column for column in table["columns"] if column["name"] != self.surrogate(table)]
            fields = {
                f"f_{column['name']}": {"ref": table["references"][column["name"]]}
                if column["name"] in table["references"]
                else FIELD_TYPES.get(base(column), base(column))
                for column in columns
            }
            world.entity(
                table["name"],
                fields,
                {
                    system: {
                        "table": name(table["name"]),
                        "changed": "changed_at",
                        "columns": {f"f_{column['name']}": name(column["name"]) for column in columns},
                    }
                    for system, name in namings.items()
                },
            )

    def read(self, system, name=as_is):
        """Each table as a bag of rows, with every key replaced by what it points at."""
        own, links = {}, {}
        for table in self.tables.values():
            names = [column["name"] for column in table["columns"]]
            rows = system.sql(f"""SELECT {", ".join(f'"{name(n)}"' for n in names)} FROM "{name(table["name"])}" """)
            for row in rows:
                record = dict(zip(names, row))
                row_id = (table["name"], *(record[column] for column in table["key"]))
                own[row_id] = tuple(
                    None if value is None else NORMAL.get(base(column), as_is)(value)
                    for column, value in zip(table["columns"], row)
                    if column["name"] != self.surrogate(table) and column["name"] not in table["references"]
                )
                links[row_id] = [(parent, record[column]) for column, parent in table["references"].items()]
        deep = own
        for _ in range(3):
            deep = {row_id: hash((own[row_id], *(deep.get(link) for link in links[row_id]))) for row_id in own}
        bags = {table: Counter() for table in self.tables}
        for row_id in own:
            bags[row_id[0]][own[row_id], deep[row_id]] += 1
        return bags

    def assert_same(self, first, second):
        for table in self.tables:
            missing, extra = first[table] - second[table], second[table] - first[table]
            assert not missing and not extra, f"{table}: missing {list(missing)[:2]}, extra {list(extra)[:2]}"
