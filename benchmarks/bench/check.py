"""Checks answers alone, under the settings and file layouts that take different paths."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from .answers import difference
from .dataset import Dataset
from .engines.process import EngineError
from .engines.thalweg import Thalweg
from .layouts import LAYOUTS
from .suites import Query

CHECKS = ["default", "settings", "layouts", *(layout.name for layout in LAYOUTS)]

# The column cache admits a chunk on its second use, so the third run is the first to read it.
RUNS_TO_READ_THE_CACHE = 3


@dataclass(frozen=True)
class Case:
    name: str
    data: Dataset
    threads: int
    cache: bool = True

    def faults(self, binary: Path, settings: list[str], queries: list[Query]) -> list[str]:
        settings = settings if self.cache else [*settings, "column_cache_size = '0B'"]
        with Thalweg(binary, self.threads, settings) as engine:
            engine.register(self.data.tables())
            faults = ((query, self._fault(engine, query)) for query in queries)
            return [f"{query.name}: {fault}" for query, fault in faults if fault]

    def _fault(self, engine: Thalweg, query: Query) -> str | None:
        for run in range(RUNS_TO_READ_THE_CACHE if self.cache else 1):
            try:
                wrong = difference(engine.query(query.sql).answer, query.sql, self.data)
            except EngineError as error:
                wrong = str(error)
            if wrong:
                return f"run {run + 1}: {wrong}"
        return None


def cases(checks: list[str], data: Dataset, threads: int) -> Iterator[Case]:
    if "default" in checks:
        yield Case("default", data, threads)
    if "settings" in checks:
        for count in [1, 2, 8]:
            yield Case(f"{count} threads, cache on", data, count)
            yield Case(f"{count} threads, cache off", data, count, cache=False)
    for layout in LAYOUTS:
        if "layouts" in checks or layout.name in checks:
            yield Case(layout.name, layout.of(data), threads)


def run_cases(
    chosen: Iterator[Case], binary: Path, settings: list[str], queries: list[Query]
) -> bool:
    passed = failed = 0
    for case in chosen:
        faults = case.faults(binary, settings, queries)
        print(f"{case.name}: {len(queries) - len(faults)} of {len(queries)} right", flush=True)
        for fault in faults:
            print(f"  {fault}")
        passed += len(queries) - len(faults)
        failed += len(faults)
    print(f"{passed} passed, {failed} failed")
    return failed == 0
