"""Times a prepared lookup by primary key, through Thalweg's Rust API and DuckDB's C API."""

import argparse
import ctypes
import importlib
import os
import random
import statistics
import subprocess
import sys
import time
from ctypes import byref, c_int64, c_uint64, c_void_p
from pathlib import Path

from .__main__ import REPOSITORY
from .report import print_table

MOST_OF_PEERS_TIME = 1 / 3
ROUNDS = 5
LOOKUP = "SELECT name, balance FROM account WHERE id = ?"


def setup(rows: int) -> str:
    return f"""
        CREATE TABLE account (id BIGINT PRIMARY KEY, name VARCHAR, balance DECIMAL(12, 2));
        INSERT INTO account SELECT i, 'holder ' || i, i % 9973 FROM range({rows}) AS numbers(i)
    """


class Result(ctypes.Structure):
    """A duckdb_result, of which only the size matters here."""

    _fields_ = [("words", c_uint64 * 6)]


class DuckDB:
    """The Python package exports the C API, which has none of that package's overhead."""

    def __init__(self, script: str) -> None:
        self.api = api = ctypes.CDLL(importlib.import_module("_duckdb").__file__)
        api.duckdb_fetch_chunk.restype = c_void_p
        database, connection, self.statement = c_void_p(), c_void_p(), c_void_p()
        failures = [
            api.duckdb_open(None, byref(database)),
            api.duckdb_connect(database, byref(connection)),
            api.duckdb_query(connection, script.encode(), None),
            api.duckdb_prepare(connection, LOOKUP.encode(), byref(self.statement)),
        ]
        if any(failures):
            sys.exit("DuckDB could not make the table")

    def seconds_each(self, keys: list[int]) -> float:
        api, result, found = self.api, Result(), 0
        start = time.perf_counter()
        for key in keys:
            api.duckdb_bind_int64(self.statement, c_uint64(1), c_int64(key))
            api.duckdb_execute_prepared(self.statement, byref(result))
            chunk = c_void_p(api.duckdb_fetch_chunk(result))
            found += api.duckdb_data_chunk_get_size(chunk)
            api.duckdb_destroy_data_chunk(byref(chunk))
            api.duckdb_destroy_result(byref(result))
        if found != len(keys):
            sys.exit(f"DuckDB found {found} rows for {len(keys)} keys")
        return (time.perf_counter() - start) / len(keys)


def thalweg_seconds_each(example: Path, script: str, keys: list[int]) -> float:
    lines = "\n".join(map(str, keys))
    command: list[str | Path] = [example, script, LOOKUP]
    ran = subprocess.run(command, input=lines, text=True, stdout=subprocess.PIPE, check=True)
    found, seconds = ran.stdout.split()
    if int(found) != len(keys):
        sys.exit(f"Thalweg found {found} rows for {len(keys)} keys")
    return float(seconds) / len(keys)


def build_example() -> Path:
    command = ["cargo", "build", "--release", "--example", "lookups"]
    subprocess.run(command, cwd=REPOSITORY, check=True)
    return REPOSITORY / os.environ.get("CARGO_TARGET_DIR", "target") / "release/examples/lookups"


def main() -> bool:
    parser = argparse.ArgumentParser(prog="benchmarks/run lookups", description=__doc__)
    parser.add_argument("--count", type=int, default=10_000, help="lookups in each round")
    parser.add_argument("--example", type=Path, help="default: build the example `lookups`")
    options = parser.parse_args()
    example = options.example or build_example()
    lines, is_met = [["rows", "thalweg µs", "no plan cache µs", "duckdb µs", "ratio"]], True
    for rows in [1000, 1_000_000]:
        script, times = setup(rows), []
        peer = DuckDB(script)
        for seed in range(ROUNDS):
            keys = random.Random(seed).choices(range(rows), k=options.count)
            scripts = [script, f"{script}; SET plan_cache = false"]
            ours = [thalweg_seconds_each(example, it, keys) for it in scripts]
            times.append([*ours, peer.seconds_each(keys)])
        medians = [statistics.median(column) for column in zip(*times, strict=True)]
        ratio = medians[-1] / medians[0]
        lines.append([f"{rows:,}", *(f"{it * 1e6:.1f}" for it in medians), f"{ratio:.1f}"])
        is_met &= 1 / ratio <= MOST_OF_PEERS_TIME
    print_table([list(column) for column in zip(*lines, strict=True)])
    return is_met


if __name__ == "__main__":
    sys.exit(0 if main() else 1)
