"""The examples of the manual, run as they are written. Cargo runs those in Rust."""

import os
import re
import subprocess

from conftest import ROOT


def blocks(page, language):
    found = re.findall(rf"```{language}\n(.*?)```", (ROOT / "docs" / page).read_text(), re.DOTALL)
    assert found
    return found


def test_python():
    exec("\n".join(blocks("python.md", "python")), {})


def test_server(serve, tmp_path):
    start, clients = blocks("server.md", "sh")
    token, lake = re.search(
        r"THALWEG_TOKEN=(\S+)\nthalweg serve (\S+) --pg 5433 --http 8087", start
    ).groups()
    server = serve(lake, token=token)
    clients = clients.replace("5433", str(server.port)).replace("http://127.0.0.1:8087", server.url)
    environment = {**os.environ, "THALWEG_TOKEN": token, "no_proxy": "127.0.0.1"}
    done = subprocess.run(
        ["bash", "-e", "-c", clients], env=environment, capture_output=True, text=True
    )
    assert (done.returncode, done.stderr) == (0, "")
    assert "river" in done.stdout and "5.2" in done.stdout
