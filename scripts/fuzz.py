"""Runs generated queries through the command line, and holds the answers against DuckDB's.

    export THALWEG_FUZZ=0..10000 THALWEG_FUZZ_EXPORT=/tmp/cases.jsonl
    cargo test -p thalweg --test it fuzz
    scripts/python scripts/fuzz.py /tmp/cases.jsonl

Without the export, the same test holds the optimizer's plans against each other, and shrinks a
failing seed.
"""

import argparse
import csv
import json
import subprocess
import sys
from collections import Counter
from dataclasses import dataclass
from pathlib import Path

import duckdb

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


def check(binary: Path, cases: Cases, tally: Counter[str]) -> None:
    ours, theirs = iter(thalweg_answers(binary, cases)), duckdb_answers(cases)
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
    arguments = parser.parse_args()
    tally: Counter[str] = Counter()
    with arguments.cases.open() as lines:
        for line in lines:
            check(arguments.binary, Cases(**json.loads(line)), tally)
    print(dict(tally))
    return "different" in tally


if __name__ == "__main__":
    sys.exit(main())
