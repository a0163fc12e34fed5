"""A coordinator, and a way to cut a worker off at a chosen moment."""

import json
import os
import socket
import threading
from contextlib import suppress
from pathlib import Path

from bench.answers import rows_of
from bench.engines.thalweg import Thalweg
from bench.engines.workers import AT_ANY_SIZE, settings_for

ROOT = Path(__file__).resolve().parents[2]
TARGET = ROOT / os.environ.get("CARGO_TARGET_DIR", "target")
BINARY = Path(os.environ.get("THALWEG_BUILD", TARGET / "debug")).resolve() / "thalweg"


class Coordinator(Thalweg):
    def __init__(self):
        super().__init__(BINARY, 2, [])

    def use(self, workers, disabled=AT_ANY_SIZE):
        for setting in settings_for(worker.address for worker in workers):
            self.execute(f"SET {setting}")
        self.disable(disabled)

    def disable(self, names):
        self.execute(f"SET disabled_optimizers = '{names}'")

    def rows(self, sql):
        return rows_of(self.query(sql).answer)

    def report(self, sql, analyze=True):
        return json.loads(self.rows(f"EXPLAIN {'ANALYZE' * analyze} (FORMAT JSON) {sql}")[0][0])

    def exchanges(self, sql):
        """The kinds of exchange in the plan, from the root down."""
        kinds = ("gather", "broadcast", "repartition")
        return [it["op"] for it in nodes(self.report(sql, analyze=False)) if it["op"] in kinds]


def nodes(report):
    pending = [report["plan"]]
    while pending:
        yield (node := pending.pop())
        pending += reversed(node["inputs"])


class Tripwire:
    """Stands before a worker, and calls an action once that has sent a number of bytes."""

    def __init__(self, worker):
        self.worker, self.allowance, self.action = worker, 0, None
        self.lock = threading.Lock()
        self.listener = socket.create_server(("127.0.0.1", 0))
        self.address = f"127.0.0.1:{self.listener.getsockname()[1]}"
        threading.Thread(target=self.serve, daemon=True).start()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.listener.shutdown(socket.SHUT_RDWR)
        self.listener.close()

    def arm(self, allowance, action):
        with self.lock:
            self.allowance, self.action = allowance, action

    def disarm(self):
        """Says whether it had been tripped."""
        with self.lock:
            action, self.action = self.action, None
        return action is None

    def serve(self):
        with suppress(OSError):
            while client := self.listener.accept()[0]:
                threading.Thread(target=self.connect, args=[client], daemon=True).start()

    def connect(self, client):
        host, port = self.worker.address.split(":")
        with client, suppress(OSError), socket.create_connection((host, port)) as server:
            for end in (client, server):
                end.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            threading.Thread(target=self.copy, args=[client, server, False], daemon=True).start()
            self.copy(server, client, True)

    def copy(self, source, sink, is_counted):
        with suppress(OSError):
            while (data := source.recv(1 << 16)) and not (is_counted and self.trips(len(data))):
                sink.sendall(data)
        with suppress(OSError):
            sink.shutdown(socket.SHUT_RDWR)

    def trips(self, count):
        with self.lock:
            self.allowance -= count
            if self.action is None or self.allowance >= 0:
                return False
            self.action()
            self.action = None
            return True
