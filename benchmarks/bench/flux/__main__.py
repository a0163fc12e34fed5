"""The command line of benchmarks/flux."""

import argparse
import csv
import math
import os
import re
import statistics
import subprocess
import sys
import time
import tomllib
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from string import Template

import duckdb

from ..__main__ import build_release_binary
from ..report import print_table
from ..suites import default_data_home
from . import data

QUESTIONS = Path(__file__).parents[2] / "queries" / "flux.toml"
ANSWER = Path("answer.csv")
WARM_RUNS = 5
ENGINES = ["Flux", "SQL", "DuckDB"]

Row = list[float | str]


@dataclass(frozen=True)
class Question:
    name: str
    flux: str
    sql: str
    # A question of the bucket is timed warm, and one of files cold.
    is_warm: bool

    @property
    def runs(self) -> int:
        return WARM_RUNS if self.is_warm else 1


def read_questions() -> list[Question]:
    sets = tomllib.loads(QUESTIONS.read_text())
    return [
        Question(
            f"{title} {name}",
            group["flux"] + question["flux"],
            Template(question["sql"]).substitute(group["tables"]),
            title == "bucket",
        )
        for title, group in sets.items()
        for name, question in group["questions"].items()
    ]


def run_thalweg(question: Question, options: argparse.Namespace, is_flux: bool) -> list[float]:
    text = question.flux if is_flux else question.sql
    command = [options.binary, *[data.LAKE] * question.is_warm, *["--flux"] * is_flux]
    command += ["--timer", "--format=csv", f"--threads={options.threads}"]
    with ANSWER.open("w") as answer:
        outcome = subprocess.run(
            command + ["-c", text] * question.runs,
            stdout=answer,
            stderr=subprocess.PIPE,
            text=True,
            check=False,
        )
    if outcome.returncode:
        sys.exit(f"{question.name}: {outcome.stderr}")
    return [float(ms) / 1000 for ms in re.findall(r"time: ([\d.]+) ms", outcome.stderr)]


def run_duckdb(question: Question, options: argparse.Namespace) -> list[float]:
    seconds = []
    with duckdb.connect(data.DUCKDB, read_only=True, config={"threads": options.threads}) as peer:
        peer.execute("SET TimeZone = 'UTC'")
        for _ in range(question.runs):
            start = time.perf_counter()
            peer.execute(f"COPY ({question.sql}) TO '{ANSWER}'")
            seconds.append(time.perf_counter() - start)
    return seconds


def read_answer(names: list[str] | None) -> tuple[list[str], list[Row]]:
    """The rows of the last run, with the columns `names`, and with times spelled alike."""

    def cell(text: str) -> float | str:
        try:
            return float(text)
        except ValueError:
            return re.sub(r"(?<=\d)T(?=\d)", " ", text).removesuffix("Z").removesuffix("+00")

    lines = list(filter(None, csv.reader(ANSWER.read_text().splitlines())))
    header = lines[0]
    positions = [header.index(name) for name in names or header]
    last_run = lines[len(lines) - lines[::-1].index(header) :]
    return header, [[cell(line[at]) for at in positions] for line in last_run]


def agree(ours: list[Row], reference: list[Row]) -> bool:
    def same(a: float | str, b: float | str) -> bool:
        both_numbers = isinstance(a, float) and isinstance(b, float)
        return (
            math.isclose(float(a), float(b), rel_tol=1e-9, abs_tol=1e-9) if both_numbers else a == b
        )

    return len(ours) == len(reference) and all(
        all(map(same, a, b)) for a, b in zip(ours, reference, strict=True)
    )


def measure(question: Question, options: argparse.Namespace) -> dict[str, float]:
    """The engines take turns, and each answer is held against DuckDB's, in order."""
    engines: dict[str, Callable[[], list[float]]] = {
        "DuckDB": lambda: run_duckdb(question, options),
        "SQL": lambda: run_thalweg(question, options, is_flux=False),
        "Flux": lambda: run_thalweg(question, options, is_flux=True),
    }
    samples: dict[str, list[float]] = {engine: [] for engine in engines}
    names: list[str] | None = None
    reference: list[Row] = []
    for _ in range(options.repeats):
        for engine, run in engines.items():
            samples[engine] += run()[-3:]
            header, rows = read_answer(names)
            if names is None:
                names, reference = header, rows
            if not agree(rows, reference):
                sys.exit(f"{question.name}: the answer of {engine} differs from DuckDB's")
    return {engine: statistics.median(seconds) for engine, seconds in samples.items()}


def report(title: str, results: dict[str, dict[str, float]]) -> None:
    summaries: dict[str, Callable[[list[float]], float]] = {
        "total": sum,
        "geometric mean": statistics.geometric_mean,
    }
    rows = results | {
        name: {engine: summary([row[engine] for row in results.values()]) for engine in ENGINES}
        for name, summary in summaries.items()
    }
    columns = [["question", *rows]]
    columns += [[f"{it} ms", *(f"{row[it] * 1000:.1f}" for row in rows.values())] for it in ENGINES]
    for over, under in [("Flux", "SQL"), ("DuckDB", "Flux")]:
        ratios = (f"{row[over] / row[under]:.2f}" for row in rows.values())
        columns.append([f"{over} / {under}", *ratios])
    print(f"\n{title}\n")
    print_table(columns)


def main() -> None:
    parser = argparse.ArgumentParser(prog="benchmarks/flux", description="Time Flux against SQL.")
    add = parser.add_argument
    add("--rows", type=int, nargs="+", default=[1_000_000, 10_000_000], help="default: 1M and 10M")
    add("--only", default="", metavar="REGEX", help="the questions to ask; default: all")
    add("--repeats", type=int, default=3, help="turns that each engine takes; default: 3")
    add("--threads", type=int, default=len(os.sched_getaffinity(0)))
    add("--binary", type=Path, help="default: build the release binary")
    add("--data-home", type=Path, default=default_data_home(), help="default: %(default)s")
    options = parser.parse_args()
    options.binary = (options.binary or build_release_binary()).resolve()
    home = options.data_home.resolve()
    questions = [it for it in read_questions() if re.search(options.only, it.name)]
    for rows in options.rows:
        data.prepare(home / f"flux-{rows}", rows, options.binary)
        os.chdir(home / f"flux-{rows}")
        results = {question.name: measure(question, options) for question in questions}
        report(f"Flux, {rows:,} rows, {options.threads} threads", results)


if __name__ == "__main__":
    main()
