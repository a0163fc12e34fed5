"""No acknowledged commit may be lost, and no half of one be seen: not when a writer is killed, the
disk is full, or many write at once.

Every transaction adds one batch of rows to two tables, and the tables must always agree.
"""

import argparse
import random
import resource
import signal
import tempfile
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress
from pathlib import Path

from engines import DuckDB, Lake, StatementError, Thalweg

TABLES = """
    CREATE TABLE item (batch INTEGER, i INTEGER, filler VARCHAR);
    CREATE TABLE receipt (batch INTEGER PRIMARY KEY, items INTEGER)"""
MAINTENANCE = [
    "CHECKPOINT",
    "CALL expire_snapshots(older_than => now())",
    "CALL cleanup_old_files(cleanup_all => true)",
    "UPDATE item SET filler = filler || '.' WHERE i = 1",
]


def connect(engine, lake):
    engine.run(f"{lake.attach()}; USE lake")
    return closing(engine)


def create(binary, lake):
    with connect(Thalweg(binary), lake) as thalweg:
        thalweg.run(TABLES)


def add_batch(engine, batch, items):
    engine.run("BEGIN")
    engine.run(f"INSERT INTO item SELECT {batch}, range, md5(range::VARCHAR) FROM range({items})")
    engine.run(f"INSERT INTO receipt VALUES ({batch}, {items})")
    engine.run("COMMIT")


def verify(engine, lake, acknowledged, in_doubt=frozenset()):
    with connect(engine, lake):
        receipts = engine.run("SELECT batch, items FROM receipt ORDER BY batch")
        items = engine.run("SELECT batch, count(filler) FROM item GROUP BY batch ORDER BY batch")
    assert receipts == items, f"{engine.name} sees half of a commit"
    stored = {batch for batch, _ in receipts}
    assert acknowledged <= stored, f"{engine.name} misses batches {acknowledged - stored}"
    assert stored <= acknowledged | in_doubt, f"{engine.name} sees batches that failed"


def kill_at_random(binary, lake, kills):
    chance = random.Random(1)
    create(binary, lake)
    acknowledged, in_doubt, batch = set(), set(), 0
    for _ in range(kills):
        with connect(Thalweg(binary), lake) as writer, suppress(EOFError, BrokenPipeError):
            threading.Timer(chance.uniform(0, 0.15), writer.process.kill).start()
            while True:
                batch += 1
                in_doubt.add(batch)
                add_batch(writer, batch, chance.choice([2, 40]))
                acknowledged.add(batch)
                if chance.random() < 0.3:
                    writer.run(chance.choice(MAINTENANCE))
        verify(Thalweg(binary), lake, acknowledged, in_doubt)
    verify(DuckDB(), lake, acknowledged, in_doubt)
    print(f"{kills} kills lost none of {len(acknowledged)} commits")


def write_until_refused(writer, lake):
    """Returns the batches that were stored. A refused one must leave no file."""
    stored, refusals = set(), 0
    for batch in range(2000):
        before = lake.files()
        try:
            add_batch(writer, batch, [2, 40, 20_000][batch % 3])
            stored.add(batch)
        except StatementError as error:
            assert "IO Error" in str(error), error
            if "may have taken effect" not in str(error):
                assert lake.files() == before, f"a failed write left files: {error}"
            if (refusals := refusals + 1) == 12:
                return stored
    raise AssertionError("the disk never filled")


def fill_the_disk(binary, lake, is_small):
    """Unless the lake is on a small disk, a limit on the size of files stands in for one."""

    def limit_files():
        signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
        resource.setrlimit(resource.RLIMIT_FSIZE, (300_000, 300_000))

    create(binary, lake)
    spare = lake.folder / "spare"
    spare.write_bytes(bytes(1 << 20))
    with connect(Thalweg(binary, preexec_fn=None if is_small else limit_files), lake) as writer:
        stored = write_until_refused(writer, lake)
    spare.unlink()
    with connect(Thalweg(binary), lake) as writer:
        add_batch(writer, -1, 40)
    for engine in (Thalweg(binary), DuckDB()):
        verify(engine, lake, stored | {-1})
    print(f"a full disk lost none of {len(stored)} commits")


def race(binary, lake, commits, writers=8):
    """All create the lake at once. Some batches are tried by all, and just one may get each."""

    def write(number):
        stored = []
        with connect(Thalweg(binary), lake) as writer:
            writer.run(f"CREATE TABLE own_{number} AS SELECT {number} AS number")
            if number == 0:
                writer.run(TABLES)
            ready.wait()
            for turn in range(commits):
                is_contested = turn % 4 == 3
                batch = -turn if is_contested else number * commits + turn
                try:
                    add_batch(writer, batch, [2, 40][turn % 2])
                    stored.append(batch)
                except StatementError as error:
                    assert is_contested and "duplicate key" in str(error), error
        return stored

    ready = threading.Barrier(writers, timeout=60)
    with ThreadPoolExecutor(writers) as pool:
        stored = [batch for own in pool.map(write, range(writers)) for batch in own]
    assert len(stored) == len(set(stored)) == writers * (commits - commits // 4) + commits // 4
    for engine in (Thalweg(binary), DuckDB()):
        verify(engine, lake, set(stored))
    print(f"{writers} writers lost none of {len(stored)} commits")


def race_with_duckdb(binary, lake, commits):
    """DuckDB may give up on a commit, but must not lose one that it has acknowledged."""

    def write(engine, first):
        stored = set()
        with connect(engine, lake):
            for batch in range(first, first + commits):
                try:
                    add_batch(engine, batch, [2, 40][batch % 2])
                    stored.add(batch)
                except StatementError:
                    if isinstance(engine, Thalweg):
                        raise
                    with suppress(StatementError):
                        engine.run("ROLLBACK")
        return stored

    create(binary, lake)
    with ThreadPoolExecutor() as pool:
        ours, theirs = pool.map(write, [Thalweg(binary), DuckDB()], [0, commits])
    for engine in (Thalweg(binary), DuckDB()):
        verify(engine, lake, ours | theirs)
    print(f"{len(ours)} commits by Thalweg raced {len(theirs)} by DuckDB")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("binary")
    parser.add_argument("--kills", type=int, default=10)
    parser.add_argument("--commits", type=int, default=8, help="for each racing writer")
    parser.add_argument("--postgres", action="store_true", help="in $THALWEG_TEST_POSTGRES")
    parser.add_argument("--small-disk", help="a folder on a file system of a few megabytes")
    arguments = parser.parse_args()
    for test, option, parent in [
        (kill_at_random, arguments.kills, None),
        (fill_the_disk, arguments.small_disk is not None, arguments.small_disk),
        (race, arguments.commits, None),
        (race_with_duckdb, arguments.commits, None),
    ]:
        with tempfile.TemporaryDirectory(dir=parent) as folder:
            test(arguments.binary, Lake(Path(folder), arguments.postgres), option)


if __name__ == "__main__":
    main()
