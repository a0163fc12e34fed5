"""The little SQL that the harness writes itself."""

from pathlib import Path


def literal(text: str | Path) -> str:
    return "'" + str(text).replace("'", "''") + "'"


def create_view(name: str, file: Path) -> str:
    return f"CREATE VIEW {name} AS SELECT * FROM read_parquet({literal(file)})"
