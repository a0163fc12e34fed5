"""Measures how far estimated sizes of joins are from the true ones, on skewed data."""

import argparse
import json
import random
import statistics
import subprocess
import sys
from pathlib import Path
from typing import Any

import duckdb

from . import flights
from .__main__ import build_release_binary
from .dataset import Dataset, made_once
from .report import print_table
from .sql import create_view, literal
from .suites import default_data_home

MOST_AT_THE_MEDIAN = 1.5
MOST_AT_THE_95TH = 10.0
TABLES = range(2, 7)

Case = tuple[str, int]
"""A query and the number of its rows."""


def cases(data: Dataset, count: int, seed: int) -> list[Case]:
    """Queries with no rows are passed over, since they have no q-error."""

    def generate(path: Path) -> None:
        found: list[Case] = []
        with duckdb.connect(data.duckdb_database(), read_only=True) as database:
            database.execute("SET enable_progress_bar = false")
            generator = flights.Generator(database, random.Random(seed))
            while len(found) < count:
                sql = generator.query(TABLES[len(found) % len(TABLES)])
                [(rows,)] = database.sql(f"SELECT count(*) FROM ({sql})").fetchall()
                found += [(sql, rows)] if rows else []
        path.write_text(json.dumps(found))

    path = made_once(data.folder / f"joins-{count}-{seed}.json", generate)
    return [(sql, rows) for sql, rows in json.loads(path.read_text())]


def by_thalweg(binary: Path, setup: list[str], queries: list[str]) -> list[float]:
    explains = [f"EXPLAIN (FORMAT JSON) {sql}" for sql in queries]
    script = ";\n".join(["SET automatic_statistics = false", *setup, *explains])
    ran = subprocess.run([binary], input=script, text=True, stdout=subprocess.PIPE, check=True)
    return [json.loads(line)["plan"]["estimated_rows"] for line in ran.stdout.splitlines()]


def by_duckdb(setup: list[str], queries: list[str]) -> list[float]:
    def topmost(node: dict[str, Any]) -> float:
        estimate = node["extra_info"].get("Estimated Cardinality")
        return topmost(node["children"][0]) if estimate is None else float(estimate)

    with duckdb.connect() as database:
        for statement in setup:
            database.execute(statement)
        plans = [database.sql(f"EXPLAIN (FORMAT JSON) {sql}").fetchall()[0][1] for sql in queries]
    return [topmost(json.loads(plan)[0]) for plan in plans]


def q_error(estimate: float, rows: int) -> float:
    return max(max(estimate, 1) / rows, rows / max(estimate, 1))


def main() -> bool:
    parser = argparse.ArgumentParser(prog="benchmarks/run estimates", description=__doc__)
    parser.add_argument("--count", type=int, default=300, help="default: %(default)s queries")
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--worst", type=int, default=0, help="list so many of Thalweg's worst")
    parser.add_argument("--binary", type=Path, help="default: build the release binary")
    parser.add_argument("--data-home", type=Path, default=default_data_home())
    options = parser.parse_args()
    binary = options.binary or build_release_binary()
    data = flights.dataset(options.data_home)
    known = cases(data, options.count, options.seed)
    queries = [sql for sql, _ in known]

    files = data.tables().items()
    views = [create_view(name, file) for name, file in files]
    tables = [f"CREATE TABLE {name} AS FROM {literal(file)}" for name, file in files]
    analyses = [f"ANALYZE {name}" for name, _ in files]
    setups = {"Parquet": views, "tables": tables, "tables after ANALYZE": tables + analyses}
    lines, is_met = [["data", "engine", "median", "90th", "95th", "worst"]], True
    for name, setup in setups.items():
        ours = by_thalweg(binary, setup, queries)
        for engine, estimates in [("thalweg", ours), ("duckdb", by_duckdb(setup, queries))]:
            errors = [q_error(it, rows) for it, (_, rows) in zip(estimates, known, strict=True)]
            cuts = statistics.quantiles(errors, n=20, method="inclusive")
            figures = [cuts[9], cuts[17], cuts[18], max(errors)]
            lines.append([name, engine, *(f"{figure:.2f}" for figure in figures)])
            if engine == "thalweg":
                is_met &= cuts[9] <= MOST_AT_THE_MEDIAN and cuts[18] <= MOST_AT_THE_95TH
                worst = sorted(zip(errors, estimates, known, strict=True), reverse=True)
                for _, estimate, (sql, rows) in worst[: options.worst]:
                    print(f"{name}: {estimate:.0f} for {rows} rows of {sql}")
    print(f"\nThe q-error of {len(known)} joins of nycflights13\n")
    print_table([list(column) for column in zip(*lines, strict=True)])
    return is_met


if __name__ == "__main__":
    sys.exit(0 if main() else 1)
