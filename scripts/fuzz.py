"""Runs generated queries through the command line, and holds the answers against DuckDB's.

    export THALWEG_FUZZ=0..10000 THALWEG_FUZZ_EXPORT=/tmp/cases.jsonl
    cargo test -p thalweg --test it fuzz
    PYTHONPATH=benchmarks scripts/python scripts/fuzz.py /tmp/cases.jsonl

Without the export, the same test holds the optimizer's plans against each other, and shrinks a
failing seed. With --workers, the tables are in a lake, and that many workers run the queries.
"""

import argparse
import csv
import json
import re
import subprocess
import sys
import tempfile
from collections import Counter
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path

import duckdb

from bench.engines.workers import ALWAYS_REPARTITION, AT_ANY_SIZE, Worker, settings_for

MARKER = "next answer"

# Sorted rows, or an error's message.
Answer = list[list[str]] | str


@dataclass
class Cases:
    """Queries that share their tables, each with its seed."""

    setup: list[str]
    queries: list[tuple[int, str]]


def canonical(rows: list[list[str]]) -> Answer:
    signless = {"-0.0": "0.0", "-nan": "nan"}
    return sorted([signless.get(cell, cell) for cell in row or [""]] for row in rows)


def for_workers(cases: Cases, lake: Path, workers: list[Worker]) -> Cases:
    """The same, with each table in several files, and with plans that differ by the seed."""
    setup = [f"ATTACH 'ducklake:sqlite:{lake}' AS lake (DATA_INLINING_ROW_LIMIT 0)", "USE lake"]
    for number, statement in enumerate(cases.setup, cases.queries[0][0] // len(cases.queries)):
        setup.append(statement)
        if table := re.match(r"CREATE TABLE (\w+)", statement):
            key = ["bucket(3, k)", "bucket(3, a)", "bucket(3, k)", "b"][number % 4]
            setup.append(f"ALTER TABLE {table[1]} SET PARTITIONED BY ({key})")
    setup += [f"SET {it}" for it in settings_for(worker.address for worker in workers)]

    def steered(seed: int, query: str) -> tuple[int, str]:
        disabled = [AT_ANY_SIZE, f"{AT_ANY_SIZE},replicated_scan", ALWAYS_REPARTITION][seed % 3]
        settings = f"SET disabled_optimizers = '{disabled}'; SET cost_seed = {seed % 2 * seed}"
        return seed, f"{settings}; {query}"

    return Cases(setup, [steered(*it) for it in cases.queries])


def thalweg_answers(binary: Path, cases: Cases) -> list[Answer]:
    queries = (f"SELECT '{MARKER}';\n{query}" for _, query in cases.queries)
    output = subprocess.run(
        [binary, "--keep-going", "--format", "csv", "--no-header", "--null", "NULL"],
        input=";\n".join([*cases.setup, *queries]),
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
    ).stdout
    return [
        text if "error" in text.lower() else canonical(list(csv.reader(text.splitlines())))
        for text in output.split(MARKER + "\n")[1:]
    ]


def duckdb_answers(cases: Cases) -> dict[int, Answer]:
    """By seed, for the queries that DuckDB does not refuse."""
    connection = duckdb.connect(config={"threads": 1})
    connection.execute(";".join([*cases.setup, "PRAGMA disable_optimizer"]))
    answers = {}
    for seed, query in cases.queries:
        as_text = f"SELECT coalesce(COLUMNS(*)::VARCHAR, 'NULL') FROM ({query})"
        try:
            answers[seed] = canonical([list(row) for row in connection.execute(as_text).fetchall()])
        except duckdb.Error:
            continue
    return answers


def check(answers: list[Answer], cases: Cases, tally: Counter[str]) -> None:
    ours, theirs = iter(answers), duckdb_answers(cases)
    for seed, query in cases.queries:
        found = next(ours, "no answer")
        if found == theirs.get(seed):
            tally["same"] += 1
        elif seed not in theirs and not isinstance(found, str):
            tally["refused by DuckDB"] += 1
        else:
            tally["different"] += 1
            print(
                f"seed {seed}:\n{query};\nexpected {theirs.get(seed)}\nfound    {found}", flush=True
            )


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cases", type=Path)
    parser.add_argument("--binary", type=Path, default=Path("target/release/thalweg"))
    parser.add_argument("--workers", type=int, default=0)
    arguments = parser.parse_args()
    binary = arguments.binary
    tally: Counter[str] = Counter()
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        started = (Worker(binary, f"--allow={folder}") for _ in range(arguments.workers))
        workers = [stack.enter_context(worker) for worker in started]
        for number, line in enumerate(stack.enter_context(arguments.cases.open())):
            cases = Cases(**json.loads(line))
            ours = for_workers(cases, folder / f"{number}.lake", workers) if workers else cases
            check(thalweg_answers(binary, ours), cases, tally)
    print(dict(tally))
    return "different" in tally


if __name__ == "__main__":
    sys.exit(main())
