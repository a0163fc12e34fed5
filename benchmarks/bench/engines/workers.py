"""`thalweg worker` processes on the loopback address."""

import os
import re
import subprocess
from collections.abc import Iterable
from pathlib import Path
from typing import Self

from .process import EngineError

TOKEN = "for-loopback-only"

# Has the workers take part in any query that they can, however small.
AT_ANY_SIZE = "local_execution"
# Has every join with a key shuffle both of its sides.
ALWAYS_REPARTITION = f"{AT_ANY_SIZE},broadcast_join,bucket_join,salted_join"


class Worker:
    def __init__(self, binary: Path | str, *arguments: str, core: int | None = None) -> None:
        """With a `core`, all its threads share that one."""
        pinned = [] if core is None else ["taskset", "--cpu-list", str(core)]
        self._command = [*pinned, str(binary), "worker", *arguments]
        self.address = "127.0.0.1:0"
        self.start()

    def start(self) -> None:
        """After a kill, it takes its address again."""
        self.process = subprocess.Popen(
            [*self._command, "--listen", self.address],
            env={**os.environ, "THALWEG_TOKEN": TOKEN},
            stderr=subprocess.PIPE,
            text=True,
        )
        assert self.process.stderr
        banner = ""
        while "Ready" not in banner:
            if not (line := self.process.stderr.readline()):
                raise EngineError(banner)
            banner += line
        self.address = re.findall(r"Worker: +(\S+)", banner)[0]

    def kill(self) -> None:
        self.process.kill()
        self.process.wait()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.kill()


def settings_for(addresses: Iterable[str]) -> list[str]:
    return [f"worker_token = '{TOKEN}'", f"workers = '{','.join(addresses)}'"]
