"""Measures the optimizer: how long it plans, and how good and how steady its choices are."""

import random
import re
import statistics
from collections.abc import Callable
from contextlib import ExitStack, suppress
from dataclasses import dataclass
from pathlib import Path

from .dataset import Dataset
from .engines.peer import Peer
from .engines.process import Engine, EngineKilled
from .engines.thalweg import Thalweg
from .report import print_table
from .shuffling import shuffled
from .suites import Query

PASSES = 9
SHUFFLES = 5
RANDOM_PLANS = 20
WARM_UP_RUNS = 3
WIDE_TABLES = 100

# What each measure must reach.
MOST_OF_PEERS_TIME = 0.5
MOST_WIDE_SECONDS = 0.1
MOST_OVER_FASTEST = 1.3


@dataclass
class Planning:
    """Each measure prints its figures, and says whether they meet its goal."""

    data: Dataset
    queries: list[Query]
    binary: Path
    threads: int
    settings: list[str]

    def time(self) -> bool:
        with ExitStack() as running:
            database = self.data.duckdb_database()
            engines: dict[str, Engine] = {
                "thalweg": running.enter_context(self._thalweg()),
                "duckdb-tables": running.enter_context(Peer("duckdb", self.threads, database)),
                "duckdb": running.enter_context(Peer("duckdb", self.threads)),
            }
            engines["duckdb"].register(self.data.tables())
            times = explain_times(engines, self.queries)
        means = {name: statistics.mean(seconds) for name, seconds in times.items()}
        columns = [["query", *(query.name for query in self.queries), "mean"]]
        for name, seconds in times.items():
            columns.append([f"{name} ms", *(f"{it * 1000:.2f}" for it in [*seconds, means[name]])])
        print_table(columns)
        share = means["thalweg"] / min(means["duckdb"], means["duckdb-tables"])
        print(f"\nPlanning takes {share:.2f} of the time of the faster DuckDB")
        return share <= MOST_OF_PEERS_TIME

    def wide(self) -> bool:
        """Joins of many tables in memory, in three shapes."""
        queries = [Query(shape, wide_join(parent)) for shape, parent in SHAPES.items()]
        with Thalweg(self.binary, self.threads, self.settings) as engine:
            for table in range(WIDE_TABLES):
                rows = (
                    f"SELECT range AS id, range * 7 % 997 AS link FROM range({1000 + table * 50})"
                )
                engine.execute(f"CREATE TABLE t{table} AS {rows}")
            times = explain_times({"thalweg": engine}, queries)["thalweg"]
        for query, seconds in zip(queries, times, strict=True):
            print(f"A {query.name} of {WIDE_TABLES} tables plans in {seconds * 1000:.1f} ms")
        return max(times) < MOST_WIDE_SECONDS

    def shuffle(self) -> bool:
        """The cost of a plan must not depend on the order in which tables are listed."""
        unequal = 0
        with self._thalweg() as engine:
            for query in self.queries:
                texts = [shuffled(query.sql, random.Random(seed)) for seed in range(SHUFFLES)]
                # The first plan draws samples, from which later ones may know more.
                plan_cost(engine, query.sql)
                costs = [plan_cost(engine, sql) for sql in [query.sql, *texts]]
                # Sums in another order round differently.
                if max(costs) - min(costs) > 1 + 1e-6 * max(costs):
                    unequal += 1
                    print(f"{query.name}: costs differ by {max(costs) / min(costs):.4f}x")
        print(f"{len(self.queries) - unequal} of {len(self.queries)} queries keep their cost")
        return unequal == 0

    def choice(self) -> bool:
        """The chosen plan against the fastest of those drawn with random costs."""
        names = [query.name for query in self.queries]
        chosen, fastest = zip(*(self._race(query.sql) for query in self.queries), strict=True)
        ratios = [ours / best for ours, best in zip(chosen, fastest, strict=True)]
        print_table(
            [
                ["query", *names],
                ["chosen ms", *(f"{seconds * 1000:.1f}" for seconds in chosen)],
                ["fastest ms", *(f"{seconds * 1000:.1f}" for seconds in fastest)],
                ["ratio", *(f"{ratio:.2f}" for ratio in ratios)],
            ]
        )
        return bool(max(ratios) <= MOST_OVER_FASTEST)

    def _race(self, sql: str) -> tuple[float, float]:
        """The seconds of the chosen plan, and those of the fastest plan, which may be the same."""
        heats: dict[int, float] = {}
        seeds = iter(range(1, RANDOM_PLANS + 1))
        while True:
            # A plan that takes far too long ends with its process. The rest go on in a new one.
            with self._thalweg() as engine, suppress(EngineKilled):
                patience = 0.1 + 3 * min(engine.execute(sql) for _ in range(WARM_UP_RUNS))
                for seed in seeds:
                    with engine.killed_after(patience):
                        heats[seed] = time_with_seed(engine, sql, seed)
                finalists = [0, *sorted(heats, key=heats.__getitem__)[:3]]
                rounds = [[time_with_seed(engine, sql, it) for it in finalists] for _ in range(9)]
                best = [min(seconds) for seconds in zip(*rounds, strict=True)]
                return best[0], min(best)

    def _thalweg(self) -> Thalweg:
        # A background job would change the estimates from one statement to the next.
        settings = ["automatic_statistics = false", *self.settings]
        engine = Thalweg(self.binary, self.threads, settings)
        engine.register(self.data.tables())
        return engine


MEASURES: dict[str, Callable[[Planning], bool]] = {
    "time": Planning.time,
    "wide": Planning.wide,
    "shuffle": Planning.shuffle,
    "choice": Planning.choice,
}

SHAPES: dict[str, Callable[[int], int]] = {
    "chain": lambda table: table - 1,
    "star": lambda _: 0,
    "tree": lambda table: (table - 1) // 3,
}
"""For each table but the first, the one that it is joined to."""


def wide_join(parent: Callable[[int], int]) -> str:
    tables = ", ".join(f"t{table}" for table in range(WIDE_TABLES))
    links = (f"t{parent(table)}.link = t{table}.id" for table in range(1, WIDE_TABLES))
    return f"SELECT count(*) FROM {tables} WHERE {' AND '.join(links)}"


def explain_times(engines: dict[str, Engine], queries: list[Query]) -> dict[str, list[float]]:
    """For each engine, the median seconds of each query. Engines take turns."""
    samples: dict[str, list[list[float]]] = {name: [[] for _ in queries] for name in engines}
    for _ in range(PASSES):
        for at, query in enumerate(queries):
            for name, engine in engines.items():
                samples[name][at].append(engine.execute(f"EXPLAIN (FORMAT JSON) {query.sql}"))
    return {name: [statistics.median(it) for it in own] for name, own in samples.items()}


def explained(engine: Engine, options: str, sql: str) -> str:
    return "\n".join(engine.query(f"EXPLAIN {options} {sql}").answer.columns[-1].to_pylist())


def plan_cost(engine: Engine, sql: str) -> float:
    """The memo lists the root's group first, and stars its winner."""
    return float(re.findall(r"^ +\* .* cost (\d+)", explained(engine, "(MEMO)", sql), re.M)[0])


def time_with_seed(engine: Engine, sql: str, seed: int) -> float:
    engine.execute(f"SET cost_seed = {seed}")
    return engine.execute(sql)
