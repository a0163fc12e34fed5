"""Runs statements in the DuckDB of scripts/python-lake, and reports as the thalweg command does.

Usage: scanner.py KIND THREADS FORMAT SETUP QUERY
"""

import importlib.resources
import sys
import time

import duckdb
import pyarrow  # noqa: F401 (so that importing it is not timed)

kind, threads, output, setup, query = sys.argv[1:]
connection = duckdb.connect(
    config={
        "autoinstall_known_extensions": False,
        "autoload_known_extensions": False,
        "threads": int(threads),
    }
)
package = importlib.resources.files(f"duckdb_extension_{kind}_scanner")
extension = package / "extensions" / f"v{duckdb.__version__}" / f"{kind}_scanner.duckdb_extension"
connection.execute(f"LOAD '{extension}'; {setup}")

start = time.perf_counter()
result = connection.execute(query)
if output == "csv":
    print(*result.fetchall()[0], sep=",")
else:
    result.to_arrow_table()
print(f"time: {(time.perf_counter() - start) * 1000:.3f} ms", file=sys.stderr)
