"""Plays random histories on one lake, with Thalweg and DuckDB taking turns.

After each step both must read what plain tables hold after the same statements, now and at an
earlier snapshot. DuckDB gets no filter that it could prune by, as it misreads tables whose
partitioning has changed (see oracle_bugs.py).
"""

import argparse
import copy
import random
import sys
import tempfile
from collections import Counter
from contextlib import closing
from pathlib import Path

from engines import DuckDB, Lake, StatementError, Thalweg, as_text, expect_equal
from statements import Statements

# How DuckDB's rewrite fails beside floats that are inlined in SQLite.
DUCKDB_FAILURE = "isnan(VARCHAR)"


class History:
    def __init__(self, seed, lake, thalweg, duckdb, plain):
        self.chance = random.Random(seed)
        self.statements = Statements(self.chance)
        self.lake, self.thalweg, self.duckdb, self.plain = lake, thalweg, duckdb, plain
        self.log = []
        # For each snapshot that is left, each table's columns and rows.
        self.past = {}
        # DuckDB takes its bounds for exact even if they come from rows that it never committed.
        self.has_loose_bounds = False
        # Its flush of deletes from a file that it has rewritten makes it read that file twice.
        self.has_rewritten = self.has_garbled_past = False
        for engine in self.chance.sample([thalweg, duckdb], 2):
            self.run(engine, lake.attach())
            self.run(engine, "USE lake")

    def run(self, engine, sql):
        self.log.append(f"{sql}; -- {engine.name}")
        return engine.run(sql)

    def step(self):
        engine = self.chance.choice([self.thalweg, self.duckdb])
        roll = self.chance.random()
        if roll < 0.15:
            self.maintain(engine)
        elif roll < 0.19 and len(self.past) > 2:
            versions = self.chance.sample(sorted(self.past)[:-1], len(self.past) // 2)
            self.run(engine, f"CALL ducklake_expire_snapshots('lake', versions => {versions})")
            self.past = {it: tables for it, tables in self.past.items() if it not in versions}
        elif roll < 0.3 and self.statements.tables:
            self.transaction(engine)
        else:
            self.apply(engine, self.statements.change(prunes=engine is self.thalweg))
        self.check()

    def maintain(self, engine):
        sql = self.statements.maintenance()
        # DuckDB's flush of a sorted table can delete the wrong rows, and its compaction crash.
        moves_rows = any(word in sql for word in ("flush", "merge", "rewrite"))
        if moves_rows and any("SET SORTED" in line for line in self.log):
            engine = self.thalweg
        if engine is self.duckdb:
            self.has_rewritten |= "rewrite" in sql
            self.has_garbled_past |= "flush" in sql and self.has_rewritten
        try:
            self.run(engine, sql)
        except StatementError as error:
            if engine is self.thalweg or DUCKDB_FAILURE not in str(error):
                raise

    def apply(self, engine, statement):
        if not statement.is_only_for_lakes:
            self.plain.run(statement.sql)
        self.run(engine, statement.sql)

    def transaction(self, engine):
        is_ours = engine is self.thalweg
        self.has_loose_bounds |= not is_ours
        tables = copy.deepcopy(self.statements.tables)
        # Plain tables are limited in what one transaction may mix, so they are copied instead.
        rolls_back = self.chance.random() < 0.2
        for table in tables if rolls_back else []:
            self.plain.run(f"CREATE OR REPLACE TABLE before_{table.name} AS FROM {table.name}")
        self.run(engine, "BEGIN")
        for _ in range(self.chance.randint(2, 5)):
            # DuckDB refuses many a change of definition after a change of rows.
            make = self.statements.change if is_ours else self.statements.edit
            self.apply(engine, make(prunes=is_ours))
            for table in self.statements.tables if is_ours else []:
                self.expect_agreement(engine, f"FROM {table.name}")
        self.run(engine, "ROLLBACK" if rolls_back else "COMMIT")
        if rolls_back:
            self.statements.tables = tables
            for table in tables:
                self.plain.run(f"CREATE OR REPLACE TABLE {table.name} AS FROM before_{table.name}")

    def expect_agreement(self, engine, query):
        expect_equal(as_text(engine, query), as_text(self.plain, query), f"{engine.name}: {query}")

    def check(self):
        [(snapshot,)] = self.thalweg.run("FROM ducklake_current_snapshot('lake')")
        now = {}
        for table in self.statements.tables:
            now[table.name] = (dict(table.columns), as_text(self.plain, f"FROM {table.name}"))
            for engine in (self.thalweg, self.duckdb):
                self.expect_agreement(engine, f"FROM {table.name}")
                # These can be answered from statistics.
                is_misled = engine is self.duckdb and self.has_loose_bounds
                extremes = "" if is_misled else ", min(id), max(id)"
                self.expect_agreement(engine, f"SELECT count(*){extremes} FROM {table.name}")
            condition = self.statements.condition(table, prunes=True)
            self.expect_agreement(self.thalweg, f"FROM {table.name} WHERE {condition}")
        self.past[snapshot] = now

        then = self.chance.choice(list(self.past))
        for name, (columns, rows) in self.past[then].items():
            query = f"FROM {name} AT (VERSION => {then})"
            for engine in [self.thalweg] if self.has_garbled_past else [self.thalweg, self.duckdb]:
                expect_equal(as_text(engine, query), rows, f"{engine.name}: {query}")
            if all(
                self.past.get(it, {}).get(name, [None])[0] == columns
                for it in range(then, snapshot + 1)
            ):
                self.check_changes(name, then, snapshot)

    def check_changes(self, name, first, last):
        """The rows at `first`, with the changes since then, must be those at `last`."""
        if first < last:
            rows = Counter(self.past[first][name][1])
            query = f"FROM ducklake_table_changes('lake', 'main', '{name}', {first + 1}, {last})"
            for _, _, kind, *row in as_text(self.thalweg, query):
                rows[tuple(row)] += 1 if kind in ("insert", "update_postimage") else -1
            assert min(rows.values(), default=0) >= 0, f"{query} deletes a row that never was"
            expect_equal(sorted(rows.elements(), key=repr), self.past[last][name][1], query)


def play(kind, binary, seed, steps, in_postgres):
    with (
        tempfile.TemporaryDirectory() as folder,
        closing(Thalweg(binary)) as thalweg,
        closing(DuckDB()) as duckdb,
        closing(DuckDB()) as plain,
    ):
        history = kind(seed, Lake(Path(folder), in_postgres), thalweg, duckdb, plain)
        try:
            for _ in range(steps):
                history.step()
        except (AssertionError, StatementError, EOFError) as failure:
            print(*history.log, f"seed {seed} failed: {failure}", sep="\n", flush=True)
            return False
    return True


def main(kind=History):
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("binary")
    parser.add_argument("--first-seed", type=int, default=0)
    parser.add_argument("--seeds", type=int, default=2)
    parser.add_argument("--steps", type=int, default=40)
    parser.add_argument("--postgres", action="store_true", help="in $THALWEG_TEST_POSTGRES")
    arguments = parser.parse_args()
    seeds = range(arguments.first_seed, arguments.first_seed + arguments.seeds)
    binary, steps = arguments.binary, arguments.steps
    passed = sum(play(kind, binary, it, steps, arguments.postgres) for it in seeds)
    print(f"{passed} of {len(seeds)} histories of {arguments.steps} steps passed")
    sys.exit(passed < len(seeds))


if __name__ == "__main__":
    main()
