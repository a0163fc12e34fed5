"""Lakes: Thalweg beside DuckDB's DuckLake, each with a SQLite catalog and files on local disk."""

import statistics
import tempfile
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path

from . import lake_indexes
from .answers import difference, rows_of
from .dataset import Dataset, made_once
from .engines.peer import DUCKLAKE, Peer
from .engines.process import Engine, EngineError
from .engines.thalweg import Thalweg
from .report import print_table
from .sql import literal
from .suites import Query
from .timing import THALWEG, WARM_PASSES, WARM_UP_PASSES, read_into_page_cache

ENGINES = [THALWEG, DUCKLAKE]
REPEATS = 3
COMMITS = 200

# Each is run between creating the table and filling it.
LOAD_LAYOUTS = {
    "plain": [],
    "sorted": ["SET SORTED BY (l_shipdate)"],
    "by month": ["SET PARTITIONED BY (year(l_shipdate), month(l_shipdate))"],
    "by day": ["SET PARTITIONED BY (l_shipdate)"],
}

# 1,250 days of 8 buckets, with about 1,000 rows in each file.
MANY_FILES = [
    "CREATE TABLE events (id BIGINT, day DATE, ts TIMESTAMP, account INTEGER, amount INTEGER)",
    "ALTER TABLE events SET PARTITIONED BY (day, bucket(8, account))",
    """INSERT INTO events
       SELECT i, ts::DATE, ts, i * 7919 % 100003, i % 997
       FROM (SELECT i, TIMESTAMP '2022-01-01' + to_milliseconds(i * 10800) AS ts
             FROM range(10000000) r(i))""",
]
TOTAL = "SELECT count(*), sum(amount)::BIGINT FROM events"
SELECTIVE = {
    "one day": f"{TOTAL} WHERE day = '2023-05-17'",
    "one id": "SELECT ts, amount FROM events WHERE id = 4567890",
    "six hours": f"{TOTAL} WHERE ts BETWEEN '2024-02-02 06:00' AND '2024-02-02 12:00'",
    "an account's month": f"{TOTAL} WHERE account = 4242 AND day >= '2025-05-03'",
    "an account's all": f"{TOTAL} WHERE account = 4242",
    "a month by its fields": f"{TOTAL} WHERE year(day) = 2024 AND month(day) = 7",
    "a join": f"{TOTAL} JOIN (SELECT 7000000 + 100 * i AS id FROM range(50) r(i)) USING (id)",
    "the newest ten": "SELECT id, amount FROM events ORDER BY ts DESC LIMIT 10",
}


@dataclass
class Lakes:
    data: Dataset
    queries: list[Query]
    binary: Path
    threads: int
    settings: list[str]

    def load(self) -> bool:
        """lineitem from Parquet, into a new lake each time. Only Thalweg syncs its files."""
        file = self.data.tables()["lineitem"]
        read_into_page_cache(file)
        checksum = "SELECT count(*), sum(l_extendedprice), max(l_comment) FROM lineitem"
        rows, is_met = [], True
        for layout, alterations in LOAD_LAYOUTS.items():
            seconds: dict[str, list[float]] = {name: [] for name in ENGINES}
            sizes = {}
            for _ in range(REPEATS):
                for name in ENGINES:
                    with self._new_lake(name) as (engine, folder):
                        engine.execute(f"CREATE TABLE lineitem AS FROM {literal(file)} LIMIT 0")
                        for alteration in alterations:
                            engine.execute(f"ALTER TABLE lineitem {alteration}")
                        insert = f"INSERT INTO lineitem FROM {literal(file)}"
                        seconds[name].append(engine.execute(insert))
                        sizes[name] = sum(it.stat().st_size for it in folder.rglob("*.parquet"))
                        found = rows_of(engine.query(checksum).answer)
                        expect(found, rows_of(self.data.reference_answer(checksum)), layout)
            ours, theirs = (statistics.median(seconds[name]) for name in ENGINES)
            size = sizes[THALWEG] / sizes[DUCKLAKE]
            is_met &= ours <= theirs and size <= 1.1
            rows.append([*compared(layout, ours, theirs), f"{size:.2f}"])
        return show("Bulk load", ["layout", *HEADS, "our size over theirs"], rows, is_met)

    def files(self) -> bool:
        """Both read one lake of 10,000 files, which DuckDB has written."""
        folder = made_once(self.data.folder.parent / "lake-10000-files", self._write_many_files)
        rows, ratios = [], []
        for label, sql in SELECTIVE.items():
            first: dict[str, list[float]] = {name: [] for name in ENGINES}
            later: dict[str, list[float]] = {name: [] for name in ENGINES}
            answers = {}
            for _ in range(REPEATS):
                for name in ENGINES:
                    with self._attached(name, folder, "READ_ONLY, OVERRIDE_DATA_PATH true") as it:
                        runs = [it.query(sql) for _ in range(WARM_PASSES)]
                    first[name].append(runs[0].seconds)
                    later[name] += [run.seconds for run in runs[WARM_UP_PASSES:]]
                    answers[name] = rows_of(runs[-1].answer)
            expect(answers[THALWEG], answers[DUCKLAKE], label)
            for kind, seconds in [("first", first), ("again", later)]:
                ours, theirs = (statistics.median(seconds[name]) for name in ENGINES)
                rows.append(compared(f"{label}, {kind}", ours, theirs))
                ratios.append(theirs / ours)
        for kind, some in [("first", ratios[0::2]), ("again", ratios[1::2])]:
            rows.append(
                [f"geometric mean, {kind}", "", "", f"{statistics.geometric_mean(some):.2f}"]
            )
        return show("10,000 files", ["query", *HEADS], rows, statistics.geometric_mean(ratios) >= 3)

    def commits(self) -> bool:
        """One row in each transaction, inlined in the catalog or as a file of its own."""
        rows, is_met = [], True
        for label, options in [("inlined", ""), ("as files", "DATA_INLINING_ROW_LIMIT 0")]:
            with ExitStack() as stack:
                engines = [stack.enter_context(self._new_lake(it, options))[0] for it in ENGINES]
                for engine in engines:
                    engine.execute("CREATE TABLE t (id BIGINT, note VARCHAR)")
                inserts = [f"INSERT INTO t VALUES ({row}, 'row {row}')" for row in range(COMMITS)]
                turns = [[engine.execute(insert) for engine in engines] for insert in inserts]
                for engine in engines:
                    expect(
                        rows_of(engine.query("SELECT count(id) FROM t").answer), [(COMMITS,)], label
                    )
            ours, theirs = (statistics.mean(own) for own in zip(*turns, strict=True))
            is_met &= theirs >= 2 * ours
            rows.append(compared(label, ours, theirs))
        return show("One-row commits", ["row", *HEADS], rows, is_met)

    def indexes(self) -> bool:
        """One table in three lakes: ours with two indexes, ours with none, and DuckDB's."""
        names, size = [THALWEG, THALWEG, DUCKLAKE], lake_indexes.ROWS // lake_indexes.LOADS
        with ExitStack() as stack:
            lakes = [stack.enter_context(self._new_lake(name)) for name in names]
            engines = [engine for engine, _ in lakes]
            loads = [lake_indexes.insert(it * size, size) for it in range(lake_indexes.LOADS)]
            for statement in [lake_indexes.TABLE, *loads]:
                for engine in engines:
                    engine.execute(statement)
            building = sum(engines[0].execute(it) for it in lake_indexes.INDEXES)

            times: dict[str, list[list[float]]] = {}
            for turn in range(REPEATS):
                for label, sql in lake_indexes.lookups(turn).items():
                    with ExitStack() as fresh:
                        readers = [
                            fresh.enter_context(self._attached(name, folder, "READ_ONLY"))
                            for name, (_, folder) in zip(names, lakes, strict=True)
                        ]
                        times.setdefault(f"{label}, first", []).append(agreed(readers, sql))
            for turn in range(4 * WARM_PASSES):
                for label, sql in lake_indexes.lookups(turn).items():
                    times.setdefault(f"{label}, again", []).append(agreed(engines, sql))
            reads = len(times)
            for turn in range(WARM_PASSES):
                for label, sql in lake_indexes.changes(turn).items():
                    times.setdefault(label, []).append([it.execute(sql) for it in engines])
            for sql in lake_indexes.lookups(0).values():
                agreed(engines, sql)

        medians = [
            [statistics.median(own) for own in zip(*turns, strict=True)] for turns in times.values()
        ]
        rows = [
            [label, *(f"{it * 1000:.2f}" for it in own), f"{own[2] / own[0]:.2f}"]
            for label, own in zip(times, medians, strict=True)
        ]
        rows.append(["create both", f"{building * 1000:.2f}", "", "", ""])
        is_met = all(ours <= min(plain, theirs / 2) for ours, plain, theirs in medians[:reads])
        return show("Indexes", ["statement", "indexed ms", *HEADS], rows, is_met)

    def warm(self) -> bool:
        """The suite on a lake that Thalweg has loaded, in turn with Thalweg on the bare files."""
        with self._new_lake(THALWEG) as (lake, _), self._start(THALWEG) as bare:
            bare.register(self.data.tables())
            for name, file in self.data.tables().items():
                lake.execute(f"CREATE TABLE {name} AS FROM {literal(file)}")
            passes = [
                [[self._checked(it, query) for it in (lake, bare)] for query in self.queries]
                for _ in range(WARM_PASSES)
            ]
        medians = [
            [statistics.median(own) for own in zip(*runs, strict=True)]
            for runs in zip(*passes[WARM_UP_PASSES:], strict=True)
        ]
        rows = [compared(it.name, *both) for it, both in zip(self.queries, medians, strict=True)]
        on_lake, on_files = (sum(own) for own in zip(*medians, strict=True))
        rows.append(compared("total", on_lake, on_files))
        heads = ["query", "lake ms", "Parquet ms", "ratio"]
        return show(f"{self.data.folder.name}, warm", heads, rows, on_lake <= 1.1 * on_files)

    def _checked(self, engine: Engine, query: Query) -> float:
        outcome = engine.query(query.sql)
        if wrong := difference(outcome.answer, query.sql, self.data):
            raise EngineError(f"{query.name}: {wrong}")
        return outcome.seconds

    def _write_many_files(self, folder: Path) -> None:
        folder.mkdir()
        with self._attached(DUCKLAKE, folder, "") as engine:
            # On one thread, rows arrive day by day and each partition gets one file.
            for statement in ["SET threads = 1", *MANY_FILES, "USE memory", "DETACH lake"]:
                engine.execute(statement)

    def _start(self, name: str) -> Engine:
        if name == THALWEG:
            return Thalweg(self.binary, self.threads, self.settings)
        return Peer(name, self.threads)

    @contextmanager
    def _attached(self, name: str, folder: Path, options: str) -> Iterator[Engine]:
        with self._start(name) as engine:
            all_options = filter(None, [f"DATA_PATH {literal(f'{folder}/data/')}", options])
            catalog = literal(f"ducklake:sqlite:{folder}/catalog.lake")
            engine.execute(f"ATTACH {catalog} AS lake ({', '.join(all_options)})")
            engine.execute("USE lake")
            yield engine

    @contextmanager
    def _new_lake(self, name: str, options: str = "") -> Iterator[tuple[Engine, Path]]:
        # Beside the data, since the folder for temporary files may be in memory.
        with (
            tempfile.TemporaryDirectory(dir=self.data.folder.parent) as folder,
            self._attached(name, Path(folder), options) as engine,
        ):
            yield engine, Path(folder)


MEASURES: dict[str, Callable[[Lakes], bool]] = {
    "load": Lakes.load,
    "files": Lakes.files,
    "commits": Lakes.commits,
    "indexes": Lakes.indexes,
    "warm": Lakes.warm,
}

HEADS = ["thalweg ms", "duckdb ms", "ratio"]


def compared(label: str, ours: float, theirs: float) -> list[str]:
    return [label, f"{ours * 1000:.2f}", f"{theirs * 1000:.2f}", f"{theirs / ours:.2f}"]


def agreed(engines: list[Engine], sql: str) -> list[float]:
    """The time that each takes, once all have given the same answer."""
    outcomes = [engine.query(sql) for engine in engines]
    for outcome in outcomes:
        expect(rows_of(outcome.answer), rows_of(outcomes[-1].answer), sql)
    return [outcome.seconds for outcome in outcomes]


def expect(found: object, expected: object, label: str) -> None:
    if found != expected:
        raise EngineError(f"{label}: the answer is {found}, not {expected}")


def show(title: str, heads: list[str], rows: list[list[str]], is_met: bool) -> bool:
    print(f"\n{title}: the goal is {'met' if is_met else 'missed'}\n")
    print_table([list(column) for column in zip(heads, *rows, strict=True)])
    return is_met
