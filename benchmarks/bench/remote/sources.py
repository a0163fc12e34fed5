"""The three databases, their own clients, and the table `cpu` in each."""

import os
import subprocess
import time
from dataclasses import dataclass
from pathlib import Path

KINDS = ["sqlite", "mysql", "postgres"]

TABLES = {
    "sqlite": """
        CREATE TABLE {table} (_time TEXT NOT NULL, host TEXT NOT NULL, region TEXT NOT NULL,
            "usage" REAL NOT NULL, seq INTEGER NOT NULL);
        WITH RECURSIVE n(i) AS (SELECT 0 UNION ALL SELECT i + 1 FROM n WHERE i < {last})
        INSERT INTO {table} SELECT printf('2024-07-01T10:%02d:00Z', i % 60), 'edge-' || (i % 64),
            iif(i % 2, 'east', 'west'), i % 100, i FROM n;
        CREATE INDEX {table}_usage ON {table} ("usage");""",
    "mysql": """
        CREATE TABLE {table} (_time VARCHAR(32) NOT NULL, host VARCHAR(32) NOT NULL,
            region VARCHAR(8) NOT NULL, "usage" DOUBLE NOT NULL, seq BIGINT PRIMARY KEY);
        INSERT INTO {table} SELECT concat('2024-07-01T10:', lpad(seq % 60, 2, '0'), ':00Z'),
            concat('edge-', seq % 64), if(seq % 2, 'east', 'west'), seq % 100, seq
        FROM seq_0_to_{last};
        CREATE INDEX {table}_usage ON {table} ("usage");
        ANALYZE TABLE {table};""",
    "postgres": """
        CREATE TABLE {table} (_time TEXT NOT NULL, host TEXT NOT NULL, region TEXT NOT NULL,
            "usage" FLOAT8 NOT NULL, seq BIGINT);
        INSERT INTO {table} SELECT '2024-07-01T10:' || lpad((i % 60)::TEXT, 2, '0') || ':00Z',
            'edge-' || i % 64, (ARRAY['west', 'east'])[i % 2 + 1], i % 100, i
        FROM generate_series(0, {last}) AS i;
        ALTER TABLE {table} ADD PRIMARY KEY (seq);
        CREATE INDEX {table}_usage ON {table} ("usage");
        VACUUM ANALYZE {table};""",
}


@dataclass(frozen=True)
class Source:
    kind: str
    location: str

    @staticmethod
    def of(kind: str, folder: Path) -> "Source":
        """The servers are those of scripts/servers, without TLS."""
        if kind == "sqlite":
            return Source(kind, str(folder / "cpu.sqlite"))
        plain = "ssl_mode=disabled" if kind == "mysql" else "sslmode=disable"
        return Source(kind, f"{os.environ[f'THALWEG_TEST_{kind.upper()}']} {plain}")

    def attach(self) -> str:
        return f"ATTACH '{self.location}' AS db (TYPE {self.kind}, READ_ONLY); USE db"

    def fill(self, table: str, rows: int) -> None:
        """Makes the table, unless an earlier run has."""
        try:
            self.run(f"SELECT 1 FROM {table} LIMIT 1", quietly=True)
        except subprocess.CalledProcessError:
            self.run(TABLES[self.kind].format(table=table, last=rows - 1))

    def run(self, script: str, quietly: bool = False) -> float:
        """Runs a script in the database's own client, drops the rows, and returns the seconds."""
        start = time.perf_counter()
        subprocess.run(
            self._client(),
            input=script,
            text=True,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL if quietly else None,
            check=True,
        )
        return time.perf_counter() - start

    def _client(self) -> list[str]:
        if self.kind == "sqlite":
            return ["sqlite3", "-bail", self.location]
        if self.kind == "postgres":
            return ["psql", "-XAqt", "--set=ON_ERROR_STOP=1", self.location]
        options = [f"--{pair}" for pair in self.location.split() if not pair.startswith("ssl")]
        quoting = "--init-command=SET sql_mode = 'ANSI_QUOTES'"
        return ["mariadb", "--no-defaults", "--quick", "--raw", "--skip-ssl", quoting, *options]
