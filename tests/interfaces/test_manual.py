"""The examples of the manual, run as they are written. Cargo runs those in Rust."""

import gzip
import os
import re
import sqlite3
import subprocess

import pytest
import thalweg
from conftest import BUILD, ROOT


def blocks(page, language):
    found = re.findall(rf"```{language}\n(.*?)```", (ROOT / "docs" / page).read_text(), re.DOTALL)
    assert found
    return found


def shell(script, **variables):
    """Runs commands, among which `thalweg` is the one under test, and returns what they print."""
    environment = {**os.environ, "PATH": f"{BUILD}:{os.environ['PATH']}", **variables}
    done = subprocess.run(
        ["bash", "-e", "-c", script], env=environment, capture_output=True, text=True
    )
    assert (done.returncode, done.stderr) == (0, "")
    return done.stdout


@pytest.fixture
def folder(tmp_path, monkeypatch):
    """A working directory with the files that the examples take a reader to have."""
    monkeypatch.chdir(tmp_path)
    for name in ("trips", "logs/may"):
        (tmp_path / name).mkdir(parents=True)
    sales = [
        "sales.csv",
        "sales.parquet",
        "2024.csv",
        "2025.csv",
        "more.csv",
        "logs/may/1.jsonl.gz",
    ]
    con = thalweg.connect()
    for name in sales:
        con.execute(f"COPY (SELECT 'west' AS region, 7 AS amount, 2025 AS year) TO '{name}'")
    con.execute("COPY (SELECT 'Basel' AS city, 2.5 AS fare) TO 'trips/may.parquet'")
    points = b"cpu,host=gauge usage_user=4.5\n"
    (tmp_path / "export.lp").write_bytes(points)
    (tmp_path / "export.lp.gz").write_bytes(gzip.compress(points))
    return tmp_path


def test_readme(folder):
    commands = "".join(blocks("../README.md", "sh")).splitlines()
    own = [line.removeprefix("target/release/") for line in commands if line.startswith("target/")]
    assert "Basel,2.5" in shell("\n".join(own))
    assert thalweg.connect("shop.lake").sql("FROM trips").fetchall() == [("Basel", 2.5)]


def test_command_line(folder):
    (folder / "views.sql").write_text("CREATE VIEW monthly AS SELECT amount FROM 'sales.csv';")
    (folder / "dashboard.flux").write_text('from(bucket: "telegraf") |> yield(name: "cpu")')
    assert "4.5" in shell("".join(blocks("cli.md", "sh")))
    assert (folder / "monthly.csv").read_text() == "amount\n7\n"


def test_files(folder):
    thalweg.connect().execute(
        "CREATE TABLE sales AS FROM 'sales.csv';" + blocks("files.md", "sql")[0]
    )
    assert list(folder.glob("out/region=west/*.parquet"))


def test_lakes(folder):
    assert "west" in shell(blocks("lake.md", "sh")[0])
    attaching, indexing, history = blocks("lake.md", "sql")
    con = thalweg.connect().execute(attaching.splitlines()[0] + "USE shop")
    con.execute("UPDATE sale SET amount = amount + 1;" * 6)
    # The lake is not a day old.
    assert len(con.execute(history.replace("1 DAY", "0 DAY")).fetchall()) == 10
    con.execute("CREATE OR REPLACE TABLE sale AS SELECT 42 customer, 1 AS day, 7 amount")
    assert con.execute(indexing).fetchall() == [(7,)]


def test_buckets(folder):
    _export, *commands = blocks("buckets.md", "sh")[0].splitlines()
    assert shell("\n".join(commands)).count("4.5") == 2


def test_flux(folder):
    with sqlite3.connect("metrics.db") as metrics:
        metrics.execute("CREATE TABLE cpu (_time TEXT, region TEXT, host TEXT, _value REAL)")
        metrics.execute("INSERT INTO cpu VALUES ('2024-01-01T00:01:00Z', 'west', 'gauge', 90.5)")
    assert "90.5" in shell(blocks("flux.md", "sh")[0])
    (folder / "sums.flux").write_text(blocks("flux-tools.md", "flux")[0])
    assert "1 passed" in shell("thalweg flux test 2>&1")


def test_databases(folder):
    crm, billing = os.environ["THALWEG_TEST_POSTGRES"], os.environ["THALWEG_TEST_MYSQL"]
    filler = thalweg.connect().execute(f"""
        ATTACH 'shop.sqlite' AS shop (READ_WRITE);
        ATTACH '{crm}' AS crm (TYPE postgres, READ_WRITE);
        CREATE TABLE shop.orders AS SELECT 1 AS customer_id, 7 AS total;
        CREATE TABLE crm.customer AS SELECT 1 AS id, 'Ann' AS name, 'west' AS region;
        COPY (SELECT 'west' AS region, 1 AS rank) TO 'regions.csv'
    """)
    addresses = iter(["shop.sqlite", crm, billing])
    example = blocks("databases.md", "sql")[0]
    con = thalweg.connect().execute(
        re.sub("(?<=ATTACH ')[^']*", lambda _: next(addresses), example)
    )
    assert con.execute("FROM billing.spending").fetchall() == [("Ann", 7)]
    con.execute("DROP TABLE billing.spending")
    filler.execute("DROP TABLE crm.customer")


def test_s3(folder):
    _own_secret, *statements = blocks("s3.md", "sql")[0].splitlines()
    con = thalweg.connect().execute(f"CREATE SECRET (TYPE s3, {os.environ['THALWEG_TEST_S3']})")
    bucket = f"s3://thalweg/{os.urandom(8).hex()}/"
    con.execute("CREATE TABLE sales AS FROM 'sales.csv'")
    con.execute(f"COPY sales TO '{bucket}sales/may/1.parquet'")
    con.execute("".join(statements).replace("s3://shop/", bucket))
    assert con.execute(f"SELECT region FROM '{bucket}out/*/*.parquet'").fetchall() == [("west",)]


def test_python():
    exec("\n".join(blocks("python.md", "python")), {})


def test_server(serve, tmp_path):
    start, clients = blocks("server.md", "sh")
    token, lake = re.search(
        r"THALWEG_TOKEN=(\S+)\nthalweg serve (\S+) --pg 5433 --http 8087", start
    ).groups()
    server = serve(lake, token=token)
    clients = clients.replace("5433", str(server.port)).replace("http://127.0.0.1:8087", server.url)
    printed = shell(clients, THALWEG_TOKEN=token, no_proxy="127.0.0.1")
    assert "river" in printed and "5.2" in printed


def test_cargo_install_finds_one_command_in_the_repository():
    """With `--git` it searches every folder that is not hidden, and refuses to choose."""
    manifests = [*ROOT.glob("[!.]*/Cargo.toml"), *ROOT.glob("[!.]*/*/Cargo.toml")]
    commands = [
        manifest.parent.name
        for manifest in manifests
        if "[[bin]]" in manifest.read_text() or (manifest.parent / "src/main.rs").exists()
    ]
    assert commands == ["cli"]
