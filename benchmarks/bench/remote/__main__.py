"""The command line of benchmarks/remote."""

import argparse
import math
import os
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

from ..__main__ import REPOSITORY, build_release_binary, numbers, some_of
from ..report import print_report
from ..timing import THALWEG, Results, Samples
from .scenarios import SCENARIOS, Scenario, write_files
from .sources import KINDS, Source

DUCKDB = "duckdb"
NATIVE = "itself"


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        prog="benchmarks/remote", description="Time queries on SQLite, MariaDB and Postgres."
    )
    add = parser.add_argument
    add("--folder", type=Path, required=True, help="where the data is kept")
    add("--sources", type=some_of(KINDS), default=",".join(KINDS))
    add("--millions", type=numbers, default="1,10", help="of rows; default: %(default)s")
    add("--scenarios", type=some_of(list(SCENARIOS)), default=",".join(SCENARIOS))
    add("--peers", type=some_of([DUCKDB, NATIVE]), default=f"{DUCKDB},{NATIVE}")
    add("--repeats", type=int, default=3, help="default: %(default)s")
    add("--threads", type=int, default=len(os.sched_getaffinity(0)))
    add("--binary", type=Path, help="default: build the release binary")
    add("--no-check", action="store_true", help="do not compare the answers")
    return parser.parse_args()


@dataclass(frozen=True)
class Contest:
    source: Source
    binary: Path
    threads: int

    def command(self, engine: str, output: str, setup: str, query: str) -> list[str]:
        setup = f"{self.source.attach()}; {setup}"
        if engine == THALWEG:
            options = [f"--threads={self.threads}", f"--format={output}", "--no-header", "--timer"]
            return [str(self.binary), *options, "-c", setup, "-c", query]
        scanner = [REPOSITORY / "scripts/python-lake", Path(__file__).with_name("scanner.py")]
        return [*map(str, scanner), self.source.kind, str(self.threads), output, setup, query]

    def time(self, engine: str, query: str, samples: Samples) -> None:
        """The query is the first of a fresh process, and its rows become Arrow."""
        if engine == NATIVE:
            samples.seconds.append(self.source.run(query))
            return
        # A child of this process would count our memory as its own.
        command = ["time", "--format=%M", *self.command(engine, "arrow", "", query)]
        run = subprocess.run(command, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True)
        if run.returncode:
            sys.exit(f"{engine}: {run.stderr}")
        *_, milliseconds, _, kilobytes = run.stderr.split()
        samples.seconds.append(float(milliseconds) / 1000)
        samples.peak_bytes = max(samples.peak_bytes, int(kilobytes) * 1024)

    def digest(self, engine: str, scenario: Scenario, query: str) -> list[float]:
        setup = f"CREATE TEMP TABLE answer AS {query}"
        sums = f"SELECT count(*), {scenario.digest} FROM answer"
        command = self.command(engine, "csv", setup, sums)
        printed = subprocess.run(command, capture_output=True, text=True, check=True).stdout
        return [float(value) for value in printed.split(",")]

    def agree(self, scenario: Scenario, query: str) -> bool:
        digests = [self.digest(engine, scenario, query) for engine in (THALWEG, DUCKDB)]
        return all(map(math.isclose, *digests))


def main() -> bool:
    options = parse_arguments()
    binary = options.binary or build_release_binary()
    all_right = True
    for millions in options.millions:
        table, rows = f"cpu_{millions}m", millions * 1_000_000
        write_files(options.folder, rows)
        for kind in options.sources:
            contest = Contest(Source.of(kind, options.folder), binary, options.threads)
            contest.source.fill(table, rows)
            results: Results = {engine: {} for engine in [THALWEG, *options.peers]}
            for name in options.scenarios:
                scenario = SCENARIOS[name]
                query = scenario.sql.format(table=table, folder=options.folder)
                for engine in [*results] * options.repeats:
                    samples = results[engine].setdefault(name, Samples())
                    if engine == NATIVE and scenario.reads_files():
                        samples.failure = "it cannot join a file"
                    else:
                        contest.time(engine, query, samples)
                if not options.no_check and not contest.agree(scenario, query):
                    results[THALWEG][name].failure = "the answer differs from DuckDB's"
                    all_right = False
            print_report(f"{kind}, {rows:,} rows, {options.threads} threads", results)
    return all_right


if __name__ == "__main__":
    try:
        sys.exit(0 if main() else 1)
    except (OSError, subprocess.CalledProcessError) as error:
        sys.exit(f"benchmarks/remote: {error}")
