"""Times two one-thread workers against one one-thread process, and counts the bytes moved."""

import argparse
import json
import os
import statistics
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

from .answers import difference
from .dataset import Dataset
from .engines.thalweg import Thalweg
from .engines.workers import ALWAYS_REPARTITION, Worker, settings_for
from .report import print_table
from .suites import SUITES, Query, default_data_home

WORKERS = 2
# The column cache admits a chunk on its second use.
PASSES_TO_WARM = 2


@contextmanager
def engines(binary: Path, data: Dataset, cache: bool) -> Iterator[tuple[Thalweg, Thalweg]]:
    """One process alone, and a coordinator. Each worker is held to a core of its own, so the
    coordinator has none but theirs unless the machine has more."""
    settings = ["automatic_statistics = false", *([] if cache else ["column_cache_size = '0B'"])]
    arguments = ["--threads=1", f"--allow={data.folder}", *(f"-cSET {it}" for it in settings)]
    with ExitStack() as stack:
        cores = sorted(os.sched_getaffinity(0))[:WORKERS]
        workers = [stack.enter_context(Worker(binary, *arguments, core=it)) for it in cores]
        joined = settings_for(worker.address for worker in workers)
        alone = stack.enter_context(Thalweg(binary, 1, settings))
        coordinator = stack.enter_context(Thalweg(binary, 1, settings + joined))
        for engine in (alone, coordinator):
            engine.register(data.tables())
        yield alone, coordinator


def timed(engine: Thalweg, query: Query, data: Dataset) -> float:
    outcome = engine.query(query.sql)
    if wrong := difference(outcome.answer, query.sql, data):
        sys.exit(f"{query.name}: {wrong}")
    return outcome.seconds


def print_times(binary: Path, data: Dataset, queries: list[Query], cache: bool, runs: int) -> None:
    unheeded = PASSES_TO_WARM if cache else 1
    with engines(binary, data, cache) as both:
        passes = [
            [[timed(engine, query, data) for engine in both] for query in queries]
            for _ in range(unheeded + runs)
        ][unheeded:]
    medians = [
        [statistics.median(times) for times in zip(*of_query, strict=True)]
        for of_query in zip(*passes, strict=True)
    ]
    ratios = [alone / shared for alone, shared in medians]
    medians.append([sum(times) for times in zip(*medians, strict=True)])
    rows = [["query", "one process ms", f"{WORKERS} workers ms", "ratio"]]
    for name, (alone, shared) in zip([*(it.name for it in queries), "total"], medians, strict=True):
        rows.append([name, f"{alone * 1000:.0f}", f"{shared * 1000:.0f}", f"{alone / shared:.2f}"])
    print(f"\n{data.folder.name}, column cache {'on' if cache else 'off'}\n")
    print_table([list(column) for column in zip(*rows, strict=True)])
    print(f"\ngeometric mean {statistics.geometric_mean(ratios):.2f}, worst {min(ratios):.2f}")


def print_bytes(binary: Path, data: Dataset, queries: list[Query]) -> None:
    def moved(engine: Thalweg, disabled: str, query: Query) -> int:
        engine.execute(f"SET disabled_optimizers = '{disabled}'")
        report = engine.query(f"EXPLAIN ANALYZE (FORMAT JSON) {query.sql}").answer[0][0].as_py()
        return int(json.loads(report).get("bytes_moved", 0))

    with engines(binary, data, cache=False) as (_, engine):
        counts = [
            [moved(engine, it, query) for it in ("", ALWAYS_REPARTITION)] for query in queries
        ]
    counts.append([sum(column) for column in zip(*counts, strict=True)])
    rows = [["query", "chosen plan MB", "always repartition MB"]]
    for name, both in zip([*(it.name for it in queries), "total"], counts, strict=True):
        rows.append([name, *(f"{count / 1e6:.1f}" for count in both)])
    print(f"\n{data.folder.name}, bytes moved between processes\n")
    print_table([list(column) for column in zip(*rows, strict=True)])


def main() -> None:
    measures = ["uncached", "cached", "bytes"]
    parser = argparse.ArgumentParser(prog="benchmarks/run cluster", description=__doc__)
    parser.add_argument("measures", nargs="*", default=measures, help=", ".join(measures))
    parser.add_argument("--binary", type=Path, default=Path("target/release/thalweg"))
    parser.add_argument("--suite", choices=["tpch", "tpcds"], default="tpch")
    parser.add_argument("--scale", type=float, help="default: 10 for tpch, and otherwise 1")
    parser.add_argument("--queries", type=int, nargs="+", help="default: all")
    parser.add_argument("--runs", type=int, default=3, help="default: 3")
    options = parser.parse_args()
    suite = SUITES[options.suite]
    scale = options.scale or suite.default_scale
    data, queries = suite.dataset(scale, default_data_home()), suite.queries(options.queries, scale)
    for measure in options.measures:
        if measure == "bytes":
            print_bytes(options.binary, data, queries)
        else:
            print_times(options.binary, data, queries, measure == "cached", options.runs)


if __name__ == "__main__":
    main()
