"""Plays the random histories of histories.py on tables that have indexes.

The indexes are in the reader's locality, so Thalweg reads one wherever it may. It must get what
plain tables hold, and an index must stay current for as long as DuckDB leaves its table alone.
"""

import re
import sys
import tempfile
from contextlib import closing
from pathlib import Path

import histories
from engines import DuckDB, Lake, Thalweg, as_text, expect_equal

# What DuckDB does before a CHECKPOINT that expires all history, and whether the index survives.
BEFORE_EXPIRY = {
    "CREATE TABLE other (i INTEGER)": True,
    "CALL ducklake_flush_inlined_data('lake')": True,
    "INSERT INTO t VALUES (-1, 1)": False,
    "UPDATE t SET k = k + 1 WHERE i = 200": False,
    "UPDATE t SET k = k + 1 WHERE i < 50": False,
    "DELETE FROM t WHERE i = 5": False,
    "DELETE FROM t WHERE i BETWEEN 100 AND 199": False,
    "ALTER TABLE t ALTER k TYPE BIGINT": False,
    'DELETE FROM __thalweg_indexes."main.by_k" WHERE i = 5': False,
    'UPDATE __thalweg_indexes."main.by_k" SET i = 6 WHERE i = 5': False,
}
SETUP = [
    "CREATE TABLE t (i INTEGER, k INTEGER)",
    "CREATE INDEX by_k ON t (k) STORING (i) WITH (location = '{folder}/elsewhere')",
    "INSERT INTO t SELECT range, range % 7 FROM range(100)",
    "INSERT INTO t SELECT range, range % 7 FROM range(100, 200)",
    "INSERT INTO t VALUES (200, 1), (201, 2), (202, 0)",
    "DELETE FROM t WHERE i IN (9, 201)",
    "CALL set_option('expire_older_than', '0 seconds')",
    "CALL set_option('delete_older_than', '0 seconds')",
]


def check_expiry(binary, statement, survives):
    """With no history left, the rows alone must tell whether an index is current."""
    with (
        tempfile.TemporaryDirectory() as folder,
        closing(Thalweg(binary)) as thalweg,
        closing(DuckDB()) as duckdb,
    ):
        opening = [Lake(Path(folder)).attach(), "USE lake"]
        for sql in opening + [it.format(folder=folder) for it in SETUP]:
            thalweg.run(sql)
        expiry = ["CHECKPOINT", "CREATE TABLE last (i INTEGER)", "CHECKPOINT"]
        for statements in ([*opening, statement], expiry):
            for sql in statements:
                duckdb.run(sql)
            expect_equal(thalweg.run("SELECT is_current FROM indexes()"), [(survives,)], statement)
        expect_equal(thalweg.run("SELECT count(*) FROM snapshots()"), [(1,)], "snapshots")
        assert not list(Path(folder).glob("data/__thalweg_indexes/*/*")), "it left its location"
        thalweg.run("INSERT INTO t VALUES (300, 3)" if survives else "CHECKPOINT")
        for query in ("FROM t@by_k", "FROM t@primary"):
            expect_equal(as_text(thalweg, query), as_text(duckdb, "FROM t"), statement)


class IndexedHistory(histories.History):
    def __init__(self, *arguments):
        super().__init__(*arguments)
        self.run(self.thalweg, "SET locality = 'region=near'")
        self.may_be_behind = set()

    def indexes(self):
        query = "SELECT index_name, table_name, columns || stored_columns, is_current"
        return self.thalweg.run(f"{query} FROM lake.indexes()")

    def step(self):
        roll, indexes = self.chance.random(), self.indexes()
        if self.statements.tables and roll < (0.05 if len(indexes) > 1 else 0.4):
            self.create_index(self.chance.choice(self.statements.tables))
        elif roll > 0.75 and self.may_be_behind:
            self.run(self.thalweg, "CALL lake.refresh_indexes()")
            assert all(is_current for *_, is_current in self.indexes())
            self.may_be_behind.clear()
        elif roll > 0.98 and indexes:
            name = self.chance.choice(indexes)[0]
            self.run(self.duckdb, f'TRUNCATE __thalweg_indexes."main.{name}"')
            self.may_be_behind.add(name)
        else:
            return super().step()
        self.check()

    def create_index(self, table):
        names = ["id", *table.columns]
        first, *rest = self.chance.sample(names, self.chance.randint(1, len(names)))
        storing = f" STORING ({', '.join(rest)})" if rest else ""
        location = self.chance.choice(["", f", location = '{self.lake.folder}/elsewhere'"])
        self.run(
            self.thalweg,
            f"CREATE INDEX {self.statements.name('i')} ON {table.name} ({first}){storing} "
            f"WITH (locality = 'region=near'{location})",
        )

    def apply(self, engine, statement):
        table = re.search(r"\bt\d+\b", statement.sql)[0]
        query = f"SELECT index_name FROM duckdb_indexes() WHERE table_name = '{table}'"
        names = [name for (name,) in self.thalweg.run(query)]
        if engine is self.duckdb:
            self.may_be_behind.update(names)
        elif re.search("DROP COLUMN|ALTER COLUMN", statement.sql):
            for name in names:
                self.run(engine, f"DROP INDEX {name}")
        super().apply(engine, statement)

    def maintain(self, engine):
        super().maintain(engine)
        # DuckDB may round intervals, and its rewrite hides all earlier writes once they expire.
        if self.log[-1].endswith(self.duckdb.name):
            kinds = {kind for it in self.statements.tables for kind in it.columns.values()}
            if "rewrite" in self.log[-1] or "INTERVAL" in kinds:
                self.may_be_behind.update(name for name, *_ in self.indexes())

    def check(self):
        super().check()
        for name, table, columns, is_current in self.indexes():
            assert is_current or name in self.may_be_behind, f"{name} has fallen behind"
            query = f"SELECT {', '.join(columns)} FROM {table}"
            self.expect_agreement(self.thalweg, query)
            if is_current:
                found = as_text(self.thalweg, f"{query}@{name}")
                expect_equal(found, as_text(self.plain, query), f"{query}@{name}")
                self.check_past(table, columns)

    def check_past(self, table, columns):
        then = self.chance.choice(list(self.past))
        kinds, rows = self.past[then].get(table, ({}, []))
        names = ["id", *kinds]
        if kinds and set(columns) <= set(names):
            query = f"SELECT {', '.join(columns)} FROM {table} AT (VERSION => {then})"
            rows = [tuple(row[names.index(it)] for it in columns) for row in rows]
            expect_equal(as_text(self.thalweg, query), sorted(rows, key=repr), query)


if __name__ == "__main__":
    for case in BEFORE_EXPIRY.items():
        check_expiry(sys.argv[1], *case)
    histories.main(IndexedHistory)
