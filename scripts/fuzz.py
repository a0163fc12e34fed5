"""Runs generated queries through the command line, and holds the answers against DuckDB's.

    THALWEG_FUZZ=0..10000 THALWEG_FUZZ_EXPORT=/tmp/cases.jsonl cargo test -p thalweg --test it fuzz
    scripts/python scripts/fuzz.py /tmp/cases.jsonl

Each query runs with the optimizer on, off, partly off and under random costs. The test above, given
a failing seed and no export, shrinks it.
"""

import argparse
import csv
import itertools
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
class Case:
    seed: int
    setup: list[str]
    query: str
    disabled: str

    def settings(self) -> dict[str, tuple[str, int]]:
        """For each check, the disabled optimizers and the seed of the costs."""
        return {
            "plain": ("all", 0),
            "optimizer": ("", 0),
            "rules": (self.disabled, 0),
            "costs": ("", self.seed + 1),
        }


def canonical(rows: list[list[str]]) -> Answer:
    signless = {"-0.0": "0.0", "-nan": "nan"}
    return sorted([signless.get(cell, cell) for cell in row or [""]] for row in rows)


def run_thalweg(binary: Path, cases: list[Case]) -> list[Answer]:
    statements = list(cases[0].setup)
    for case in cases:
        for disabled, seed in case.settings().values():
            statements.append(f"SET disabled_optimizers = '{disabled}'; SET cost_seed = {seed}")
            statements += [f"SELECT '{MARKER}'", case.query]
    output = subprocess.run(
        [binary, "--keep-going", "--format", "csv", "--no-header", "--null", "NULL"],
        input=";\n".join(statements),
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
    ).stdout
    return [
        text if "error" in text.lower() else canonical(list(csv.reader(text.splitlines())))
        for text in output.split(MARKER + "\n")[1:]
    ]


def run_duckdb(cases: list[Case]) -> list[Answer]:
    connection = duckdb.connect(config={"threads": 1})
    connection.execute(";".join([*cases[0].setup, "PRAGMA disable_optimizer"]))

    def answer(query: str) -> Answer:
        try:
            as_text = f"SELECT coalesce(COLUMNS(*)::VARCHAR, 'NULL') FROM ({query})"
            return canonical([list(row) for row in connection.execute(as_text).fetchall()])
        except duckdb.Error as error:
            return str(error)

    return [answer(case.query) for case in cases]


def check(binary: Path, cases: list[Case], with_duckdb: bool, tally: Counter[str]) -> None:
    """Checks cases that share their tables."""
    ours = iter(run_thalweg(binary, cases))
    theirs = run_duckdb(cases) if with_duckdb else []
    for case, oracle in itertools.zip_longest(cases, theirs):
        answers = {name: next(ours, "no answer") for name in case.settings()}
        if isinstance(oracle, list):
            answers["duckdb"] = oracle
        tally.update(f"{name} ran" for name in answers)
        expected = answers["plain"]
        for name, found in answers.items():
            if isinstance(found, str) or found != expected:
                tally[f"{name} failed"] += 1
                print(f"seed {case.seed}, {name}: {case.query}\n  {expected}\n  {found}")
                break


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cases", type=Path)
    parser.add_argument("--binary", type=Path, default=Path("target/release/thalweg"))
    parser.add_argument("--no-duckdb", action="store_true", help="skip the slowest check")
    arguments = parser.parse_args()
    tally: Counter[str] = Counter()
    with arguments.cases.open() as lines:
        cases = (Case(**json.loads(line)) for line in lines)
        for _, group in itertools.groupby(cases, key=lambda case: case.setup):
            check(arguments.binary, list(group), not arguments.no_duckdb, tally)
    print(dict(tally))
    return any(name.endswith("failed") for name in tally)


if __name__ == "__main__":
    sys.exit(main())
