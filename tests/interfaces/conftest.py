"""The interfaces, driven by the clients that their users have.

The tests take the command and the Python module from `target/debug`, or from `THALWEG_BUILD`.
"""

import os
import re
import signal
import subprocess
from pathlib import Path

import psycopg
import pytest

from bench.interfaces.cases import import_package

ROOT = Path(__file__).resolve().parents[2]
TARGET = ROOT / os.environ.get("CARGO_TARGET_DIR", "target")
BUILD = Path(os.environ.get("THALWEG_BUILD", TARGET / "debug")).resolve()
BINARY = str(BUILD / "thalweg")
TOKEN = "open-sesame"


import_package(BUILD)


class Server:
    """`thalweg serve` on free ports of the loopback address."""

    def __init__(self, folder, *arguments, token=TOKEN):
        environment = {name: it for name, it in os.environ.items() if name != "THALWEG_TOKEN"}
        environment.update({"THALWEG_TOKEN": token} if token else {})
        command = [BINARY, "serve", *arguments, "--pg", "127.0.0.1:0", "--http", "127.0.0.1:0"]
        self.folder = folder
        self.process = subprocess.Popen(
            command, cwd=folder, env=environment, stderr=subprocess.PIPE, text=True
        )
        self.banner = ""
        while "Ready" not in self.banner:
            line = self.process.stderr.readline()
            assert line, self.banner
            self.banner += line
        self.token = token or re.search(r"Token: +(\S+)", self.banner)[1]
        self.port = int(re.search(r"postgresql://127.0.0.1:(\d+)", self.banner)[1])
        self.url = re.search(r"https?://\S+", self.banner)[0]
        self.dsn = f"postgresql://anyone:{self.token}@127.0.0.1:{self.port}/anything"

    def connect(self, **options):
        return psycopg.connect(self.dsn, **{"autocommit": True, **options})

    def psql(self, *commands, stdin=None):
        arguments = [part for command in commands for part in ("-c", command)]
        command = ["psql", "-X", "-v", "ON_ERROR_STOP=1", self.dsn, *arguments]
        done = subprocess.run(command, input=stdin, capture_output=True, text=True, cwd=self.folder)
        assert (done.returncode, done.stderr) == (0, "")
        return done.stdout

    def stop(self):
        self.process.send_signal(signal.SIGTERM)
        return self.process.wait(10)


@pytest.fixture
def serve(tmp_path):
    servers = []

    def start(*arguments, **options):
        servers.append(Server(tmp_path, *arguments, **options))
        return servers[-1]

    yield start
    for server in servers:
        assert server.stop() == 0
        assert server.process.stderr.read() == ""


@pytest.fixture
def server(serve):
    return serve()
