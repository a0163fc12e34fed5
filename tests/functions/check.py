"""Holds every function and cast against live DuckDB, on NULLs, empty input and edge values.

usage: check.py BINARY [PATTERN]

The calls come from docs/functions.md, which is generated from the registry, so a new function is
tested as soon as it is declared. It fails unless DuckDB gives a value for one of its calls.
"""

import collections
import json
import math
import re
import subprocess
import sys

import duckdb
from cases import Case, cast_cases, function_cases, mixed_type_cases
from differences import NOT_IN_DUCKDB, TYPE_ONLY, UNORDERED, is_known_difference

Rows = list[tuple[str, str | None]]
NUMBER = re.compile(r"-?\d+\.\d+(?:e[-+]\d+)?|-?\de[-+]\d+")
SHOWN_PER_FUNCTION = 4


def duckdb_answers(cases: list[Case]) -> list[Rows | None]:
    connection = duckdb.connect(config={"threads": 1})
    connection.execute("SET TimeZone = 'UTC'")

    def answer(case: Case) -> Rows | None:
        try:
            return connection.execute(case.sql).fetchall()
        except duckdb.Error:
            return None

    return [answer(case) for case in cases]


def thalweg_answers(binary: str, cases: list[Case]) -> list[Rows]:
    """A statement that fails gives no rows."""
    script = "".join(
        f"SELECT {n} AS id, * FROM ({it.sql}) t(a, b);\n" for n, it in enumerate(cases)
    )
    command = [binary, "--keep-going", "--threads", "1", "--format", "jsonl"]
    run = subprocess.run(command, input=script, capture_output=True, text=True, check=False)
    if "panicked" in run.stderr or run.returncode not in (0, 1):
        sys.exit(run.stderr[run.stderr.find("panicked") :][:2000])
    answers: list[Rows] = [[] for _ in cases]
    for row in map(json.loads, run.stdout.split("\n")[:-1]):
        answers[row["id"]].append((row["a"], row["b"]))
    return answers


def agree(function: str, type: str, ours: str | None, theirs: str | None) -> bool:
    if ours == theirs or function in TYPE_ONLY:
        return True
    if ours is None or theirs is None:
        return False
    if function in UNORDERED:
        return sorted(ours[1:-1].split(", ")) == sorted(theirs[1:-1].split(", "))
    # The sign of a NaN is an accident of the processor.
    ours, theirs = ours.replace("-nan", "nan"), theirs.replace("-nan", "nan")
    if function == "cast" or not type.startswith(("DOUBLE", "FLOAT")):
        return ours == theirs
    tolerance = 1e-6 if type.startswith("FLOAT") else 1e-9
    numbers = zip(NUMBER.findall(ours), NUMBER.findall(theirs), strict=False)
    return NUMBER.sub("#", ours) == NUMBER.sub("#", theirs) and all(
        math.isclose(float(a), float(b), rel_tol=tolerance, abs_tol=1e-12) for a, b in numbers
    )


def faults(case: Case, ours: Rows, theirs: Rows) -> list[str]:
    if not ours:
        is_all_errors = all(result in (None, "<null>") for _, result in theirs)
        return [] if is_all_errors else [f"{case.call}: refused"]
    if ours[0][0] != theirs[0][0] != '"NULL"':
        return [f"{case.call}: type {ours[0][0]}, expected {theirs[0][0]}"]
    return [
        f"{case.call} on {input}: {a!r}, expected {b!r}"
        for input, (type, a), (_, b) in zip(case.inputs, ours, theirs, strict=True)
        if not agree(case.function, type, a, b)
    ]


def main(binary: str, pattern: str = ".*") -> int:
    every = (*function_cases(), *mixed_type_cases(), *cast_cases())
    cases = [it for it in every if re.fullmatch(pattern, it.function)]
    untested = {case.function for case in cases} - NOT_IN_DUCKDB
    answered = [(it, rows) for it, rows in zip(cases, duckdb_answers(cases), strict=True) if rows]
    found = collections.defaultdict(list)
    ours = thalweg_answers(binary, [case for case, _ in answered])
    for (case, theirs), rows in zip(answered, ours, strict=True):
        if any(result not in (None, "<null>") for _, result in theirs):
            untested.discard(case.function)
        found[case.function] += [
            it for it in faults(case, rows, theirs) if not is_known_difference(it)
        ]
    for function in untested:
        found[function].append(f"{function}: DuckDB gave a value for none of its calls")
    for lines in filter(None, found.values()):
        print(*lines[: SHOWN_PER_FUNCTION if pattern == ".*" else None], sep="\n")
    count = sum(map(len, found.values()))
    print(f"{sum(len(rows) for _, rows in answered)} results compared, {count} faults")
    return int(count > 0)


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
