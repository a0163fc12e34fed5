"""Thalweg and DuckDB, each as a long-lived session on one lake."""

import contextlib
import json
import os
import subprocess
import sysconfig
import uuid
from dataclasses import dataclass
from pathlib import Path

import duckdb

Rows = list[tuple]


class StatementError(Exception):
    pass


@dataclass
class Lake:
    """Where a lake is. It is created by whoever attaches it first."""

    folder: Path
    in_postgres: bool = False

    def __post_init__(self):
        self.schema = f"lake_{uuid.uuid4().hex}"

    def attach(self, name="lake", options=""):
        options = f"DATA_PATH '{self.folder}/data/'{options and ', '}{options}"
        if not self.in_postgres:
            return f"ATTACH 'ducklake:sqlite:{self.folder}/catalog.lake' AS {name} ({options})"
        server = os.environ["THALWEG_TEST_POSTGRES"]
        options += f", METADATA_SCHEMA '{self.schema}'"
        return f"ATTACH 'ducklake:postgres:{server}' AS {name} ({options})"

    def files(self):
        return {path for path in (self.folder / "data").rglob("*") if path.is_file()}


class Thalweg:
    name = "Thalweg"
    END = '{"end_of_statement":true}\n'

    def __init__(self, binary, **process_options):
        self.process = subprocess.Popen(
            [binary, "--keep-going", "--format", "jsonl", "--threads", "2"],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            **process_options,
        )

    def run(self, sql) -> Rows:
        """A failure also rolls back any open transaction."""
        self.process.stdin.write(f"{sql};\nSELECT true AS end_of_statement;\n")
        self.process.stdin.flush()
        rows, errors = [], []
        while (line := self.process.stdout.readline()) != self.END:
            if not line:
                raise EOFError(f"Thalweg has ended: {''.join(errors)}")
            if "transaction is aborted" in line:
                self.process.stdin.write("ROLLBACK; SELECT true AS end_of_statement;\n")
                self.process.stdin.flush()
            if line.startswith("{"):
                rows.append(tuple(json.loads(line).values()))
            else:
                errors.append(line)
        if errors:
            raise StatementError("".join(errors))
        return rows

    def close(self):
        with contextlib.suppress(BrokenPipeError):
            self.process.stdin.close()
        self.process.stdout.close()
        self.process.wait()


class DuckDB:
    name = "DuckDB"

    def __init__(self):
        offline = {"autoinstall_known_extensions": False, "autoload_known_extensions": False}
        self.connection = duckdb.connect(config={"threads": 1, **offline})
        site = sysconfig.get_paths()["purelib"]
        for name in ("sqlite_scanner", "postgres_scanner", "ducklake"):
            folder = f"{site}/duckdb_extension_{name}/extensions/v{duckdb.__version__}"
            self.run(f"LOAD '{folder}/{name}.duckdb_extension'")
        self.run("SET TimeZone = 'UTC'")

    def run(self, sql) -> Rows:
        try:
            return self.connection.execute(sql).fetchall()
        except duckdb.Error as error:
            raise StatementError(str(error)) from None

    def close(self):
        self.connection.close()


def as_text(engine, query) -> Rows:
    """The rows of a query in a fixed order, with each value as the engine prints it."""
    rows = engine.run(f"SELECT CAST(COLUMNS(*) AS VARCHAR) FROM ({query})")
    return sorted(rows, key=repr)


def expect_equal(found, expected, what):
    if found != expected:
        extra = [row for row in found if row not in expected][:3]
        missing = [row for row in expected if row not in found][:3]
        counts = f"{len(found)} rows for {len(expected)}"
        raise AssertionError(f"{what}: {counts}\n  extra: {extra}\n  missing: {missing}")
