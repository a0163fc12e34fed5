"""Runs generated queries through the command line, and holds the answers against DuckDB's.

    export THALWEG_FUZZ=0..10000 THALWEG_FUZZ_EXPORT=/tmp/cases.jsonl
    cargo test -p thalweg --test it fuzz
    scripts/python scripts/fuzz.py /tmp/cases.jsonl

Each query runs with the optimizer off, on, partly off and under random costs. The test above, given
a failing seed and no export, shrinks it.
"""

import argparse
import csv
import json
import random
import subprocess
import sys
from collections import Counter
from dataclasses import dataclass
from pathlib import Path

import duckdb

MARKER = "next answer"
SWITCHES = """
    SELECT name FROM thalweg_rules()
    UNION ALL SELECT name FROM thalweg_optimizers() WHERE NOT required
"""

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


class Thalweg:
    def __init__(self, binary: Path) -> None:
        self.binary = binary
        self.switches = self.run([SWITCHES]).split()

    def run(self, statements: list[str]) -> str:
        return subprocess.run(
            [self.binary, "--keep-going", "--format", "csv", "--no-header", "--null", "NULL"],
            input=";\n".join(statements),
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
        ).stdout

    def settings(self, seed: int) -> dict[str, str]:
        """The statements that set up each check."""
        some = ",".join(random.Random(seed).sample(self.switches, len(self.switches) // 4))
        checks = {
            "plain": ("all", 0),
            "optimizer": ("", 0),
            "rules": (some, 0),
            "costs": ("", seed + 1),
        }
        return {
            check: f"SET disabled_optimizers = '{disabled}'; SET cost_seed = {costs}"
            for check, (disabled, costs) in checks.items()
        }

    def answers(self, cases: Cases) -> list[Answer]:
        statements = list(cases.setup)
        for seed, query in cases.queries:
            for setting in self.settings(seed).values():
                statements += [setting, f"SELECT '{MARKER}'", query]
        return [
            text if "error" in text.lower() else canonical(list(csv.reader(text.splitlines())))
            for text in self.run(statements).split(MARKER + "\n")[1:]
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


def check(thalweg: Thalweg, cases: Cases, with_duckdb: bool, tally: Counter[str]) -> None:
    ours = iter(thalweg.answers(cases))
    theirs = duckdb_answers(cases) if with_duckdb else {}
    for seed, query in cases.queries:
        settings = thalweg.settings(seed)
        answers = {name: next(ours, "no answer") for name in settings}
        if seed in theirs:
            answers["duckdb"] = theirs[seed]
        tally.update(f"{name} ran" for name in answers)
        for name, found in answers.items():
            if isinstance(found, str) or found != answers["plain"]:
                tally[f"{name} failed"] += 1
                print(f"seed {seed}, {name}:\n{settings.get(name, '')};\n{query};")
                print(f"expected {answers['plain']}\nfound    {found}")
                break


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cases", type=Path)
    parser.add_argument("--binary", type=Path, default=Path("target/release/thalweg"))
    parser.add_argument("--no-duckdb", action="store_true", help="skip the slowest check")
    arguments = parser.parse_args()
    thalweg = Thalweg(arguments.binary)
    tally: Counter[str] = Counter()
    with arguments.cases.open() as lines:
        for line in lines:
            check(thalweg, Cases(**json.loads(line)), not arguments.no_duckdb, tally)
    print(dict(tally))
    return any(name.endswith("failed") for name in tally)


if __name__ == "__main__":
    sys.exit(main())
