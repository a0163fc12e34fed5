"""A peer's Python package, driven through `worker`."""

import json
import os
import sys
from pathlib import Path

from .process import Engine

DUCKLAKE = "ducklake"
PYTHON_WITH_DUCKLAKE = Path(__file__).parents[3] / "scripts" / "python-lake"


class Peer(Engine):
    def __init__(
        self, name: str, threads: int, database: Path | None = None, memory_limit: str = ""
    ) -> None:
        python = str(PYTHON_WITH_DUCKLAKE) if name == DUCKLAKE else sys.executable
        worker = [python, "-W", "ignore", "-m", f"{__package__}.worker"]
        arguments = [name, str(threads), str(database or ""), memory_limit]
        super().__init__(worker + arguments, os.environ | {"POLARS_MAX_THREADS": str(threads)})
        # The interpreter and its imports are not the engine's doing.
        self.register({})
        self._uncharged_bytes = self._peak_memory()

    def register(self, tables: dict[str, Path]) -> float:
        return self._request(json.dumps({"tables": tables}, default=str))

    def execute(self, sql: str) -> float:
        return self._request(json.dumps({"sql": sql}))
