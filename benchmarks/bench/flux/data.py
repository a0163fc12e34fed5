"""Writes the CSV files, the bucket, and DuckDB's copy of the bucket."""

import shutil
import subprocess
from pathlib import Path

import duckdb

from ..sql import literal

LAKE = "metrics.lake"
DUCKDB = "metrics.duckdb"

START = "TIMESTAMP '2024-01-01'"
REGION = "['us-east', 'us-west', 'eu-central', 'ap-south'][{} % 4 + 1]"
TYPES = {"_time": "dateTime:RFC3339", "_value": "double"}
POINT = {
    "_time": f"strftime({START} + to_minutes(i % 40320), '%Y-%m-%dT%H:%M:%SZ')",
    "host": "'edge-' || (i % 20 + 1)",
}
HOSTS = 100
FIELDS = {"cpu": ["usage_user", "usage_system"], "mem": ["used_percent"]}


def prepare(folder: Path, rows: int, binary: Path) -> None:
    """Makes whatever an earlier run has not."""
    folder.mkdir(parents=True, exist_ok=True)
    points = POINT | {"region": REGION.format("i"), "_value": "(i % 1000) / 10"}
    fields = points | {"_field": "['cpu', 'mem', 'disk', 'net'][i % 4 + 1]"}
    write_csv(folder / "points.csv", rows, points)
    write_csv(folder / "fields.csv", rows, fields)
    write_csv(folder / "left.csv", rows // 200, POINT | {"_value": "(i % 1000) / 10"})
    write_csv(folder / "right.csv", rows // 200, POINT | {"_value": "(i % 1000) / 20"})
    if not (folder / "loaded").exists():
        load_bucket(folder, rows, binary)
        (folder / "loaded").touch()


def write_csv(path: Path, rows: int, columns: dict[str, str]) -> None:
    if path.exists():
        return
    header = [
        "#datatype,string,long," + ",".join(TYPES.get(name, "string") for name in columns),
        "#group" + ",false" * (len(columns) + 2),
        "#default,_result," + "," * len(columns),
        ",result,table," + ",".join(columns),
    ]
    unfinished = path.with_suffix(".part")
    duckdb.execute(
        f"COPY (SELECT NULL, NULL, 0, {', '.join(columns.values())} FROM range({rows}) t(i))"
        f" TO {literal(unfinished)} (FORMAT csv, HEADER false,"
        f" PREFIX {literal(chr(10).join([*header, '']))}, SUFFIX {literal(chr(10))})"
    )
    unfinished.rename(path)


def load_bucket(folder: Path, rows: int, binary: Path) -> None:
    """Each host reports `cpu` every ten seconds, and `mem` every minute."""
    shutil.rmtree(folder / f"{LAKE}.files", ignore_errors=True)
    for old in [LAKE, DUCKDB]:
        (folder / old).unlink(missing_ok=True)
    with duckdb.connect(folder / DUCKDB) as database:
        database.execute("CREATE SCHEMA telegraf")
        for (measurement, fields), seconds in zip(FIELDS.items(), [10, 60], strict=True):
            values = ", ".join(f"hash(i, '{name}') % 10000 / 100 AS {name}" for name in fields)
            database.execute(
                f"CREATE TABLE telegraf.{measurement} AS SELECT"
                f" {START} + to_seconds(i // {HOSTS} * {seconds}) AS time,"
                f" 'edge-' || i % {HOSTS} AS host, {REGION.format('i')} AS region, {values}"
                f" FROM range({rows * 10 // seconds}) t(i) ORDER BY time::DATE, host, time"
            )
            pairs = " || ',' || ".join(f"'{name}=' || {name}" for name in fields)
            lines = folder / f"{measurement}.lp"
            database.execute(
                f"COPY (SELECT '{measurement},host=' || host || ',region=' || region || ' ' ||"
                f" {pairs} || ' ' || epoch_ns(time) FROM telegraf.{measurement})"
                f" TO {literal(lines)} (FORMAT csv, HEADER false, QUOTE '')"
            )
            load = f"COPY telegraf FROM {literal(lines)}"
            subprocess.run([binary, folder / LAKE, "-c", load], check=True)
            lines.unlink()
