"""Thalweg and DuckDB write the same rows: their partitions, folders and statistics must agree, and
each must find every row in the other's files.

usage: data_files.py BINARY
"""

import sys
import tempfile
from contextlib import closing, contextmanager
from pathlib import Path

from engines import DuckDB, Lake, Thalweg, as_text, expect_equal

METADATA = "__ducklake_metadata_lake"

VALUES = {
    "BOOLEAN": ["true", "false"],
    "TINYINT": ["-128", "5"],
    "BIGINT": ["-9223372036854775807", "34"],
    "UINTEGER": ["34", "4294967295"],
    "UBIGINT": ["1", "18446744073709551615"],
    "FLOAT": ["0.1", "-1e20", "nan"],
    "DOUBLE": ["0.1", "-1e-7", "inf"],
    "DECIMAL(4,4)": ["0.5", "-0.0001"],
    "DECIMAL(15,2)": ["14.2", "-3"],
    "DECIMAL(38,2)": ["14.2", "-12345678901234567890123"],
    "VARCHAR": ["a/b c%", "é", "NULL", "x"],
    "BLOB": [r"\x00A", r"\x7F"],
    "UUID": ["00000000-0000-0000-0000-000000000001", "f79c3e09-677c-4bbd-a479-3f349cb785e7"],
    "DATE": ["2017-11-16", "0044-03-15 (BC)", "1969-12-31"],
    "TIME": ["22:31:08.5", "00:00:00"],
    "TIMESTAMP": ["2017-11-16 22:31:08.5", "1969-12-31 23:59:59"],
    "TIMESTAMP_NS": ["2017-11-16 22:31:08.000000001", "1960-01-01 01:00:00"],
    "TIMESTAMPTZ": ["2017-11-16 22:31:08+02", "2023-01-01 00:30:00+00"],
}

LAYOUT = f"""
    SELECT regexp_extract(path, '^.*/'), record_count, partition_key_index, partition_value
    FROM {METADATA}.ducklake_data_file JOIN {METADATA}.ducklake_file_partition_value v
    USING (data_file_id) WHERE v.table_id = {{id}}"""
# Thalweg gives no bounds to a column with a NaN.
STATISTICS = f"""
    SELECT column_id, value_count, null_count, contains_nan::INT,
           CASE WHEN contains_nan::INT IS DISTINCT FROM 1 THEN [min_value, max_value] END
    FROM {METADATA}.ducklake_file_column_stats WHERE table_id = {{id}}"""

NESTED = """
    SELECT i, [i, NULL] AS l, {'a': i, 'b': {'c': 'x' || i, 'd': [1.5::DOUBLE]}} AS s,
           MAP {'k' || i: [i]} AS m
    FROM range(40) r(i) UNION ALL SELECT 40, [], NULL, NULL"""


@contextmanager
def engines(binary):
    """Thalweg and DuckDB on one new lake."""
    with (
        tempfile.TemporaryDirectory() as folder,
        closing(Thalweg(binary)) as ours,
        closing(DuckDB()) as theirs,
    ):
        for engine in (ours, theirs):
            engine.run(Lake(Path(folder)).attach(options="DATA_INLINING_ROW_LIMIT 0"))
            engine.run("USE lake")
        yield ours, theirs, folder


def write_twice(pair, name, rows, keys=None):
    """Returns the names of the two tables, once their catalog entries are found alike."""
    tables, entries = [f"{name}_{engine.name}" for engine in pair], []
    for engine, table in zip(pair, tables, strict=True):
        engine.run(f"CREATE TABLE {table} AS FROM ({rows}) LIMIT 0")
        if keys:
            engine.run(f"ALTER TABLE {table} SET PARTITIONED BY ({keys})")
        engine.run(f"INSERT INTO {table} {rows}")
        found = f"SELECT table_id FROM {METADATA}.ducklake_table WHERE table_name = '{table}'"
        query = (LAYOUT if keys else STATISTICS).format(id=pair[1].run(found)[0][0])
        entries.append(as_text(pair[1], query))
    expect_equal(*entries, f"{rows} by {keys}")
    return tables


def check_types(pair):
    literals = {kind: [f"'{it}'::{kind}" for it in values] for kind, values in VALUES.items()}
    columns = [f"unnest([{', '.join(it)}]) AS c{at}" for at, it in enumerate(literals.values())]
    rows = f"SELECT {', '.join(columns)}"
    names = [f"c{at}" for at in range(len(columns))]
    dates = [f"c{at}" for at, kind in enumerate(VALUES) if kind.startswith(("DATE", "TIMES"))]
    layouts = {
        "plain": None,
        "identity": ", ".join(names),
        "buckets": ", ".join(f"bucket(1000, {name})" for name in names),
        "fields": ", ".join(f"{f}({c})" for c in dates for f in ("year", "month", "day", "hour")),
    }
    lookups = [
        f"SELECT {at} AS at, c{at}::VARCHAR AS found FROM {{table}} WHERE c{at} = {literal}"
        for at, kind in enumerate(literals.values())
        for literal in kind
    ]
    expected = as_text(pair[1], " UNION ALL ".join(lookups).format(table=f"({rows})"))
    for name, keys in layouts.items():
        for table in write_twice(pair, name, rows, keys):
            found = as_text(pair[0], " UNION ALL ".join(lookups).format(table=table))
            expect_equal(found, expected, f"lookups in {table}")
            expect_equal(as_text(pair[1], f"FROM {table}"), as_text(pair[1], rows), table)


def check_nested(pair):
    for table in write_twice(pair, "nested", NESTED):
        for change in ["ADD COLUMN s.b.e INT", "DROP COLUMN s.a", "RENAME COLUMN s.b.c TO z"]:
            pair[1].run(f"ALTER TABLE {table} {change}")
            expect_equal(*(as_text(it, f"FROM {table}") for it in pair), f"{table}: {change}")


def check_imports(pair, folder):
    copy = f"COPY (SELECT i % 2 AS part, * FROM ({NESTED})) TO '{folder}/in'"
    pair[1].run(f"{copy} (FORMAT parquet, PARTITION_BY (part))")
    rows = f"SELECT m, s, l, i, (i % 2)::INT AS part FROM ({NESTED})"
    for engine in pair:
        table = f"imported_{engine.name}"
        engine.run(f"CREATE TABLE {table} AS {rows} LIMIT 0")
        engine.run(f"CALL ducklake_add_data_files('lake', '{table}', '{folder}/in/*/*.parquet')")
        for reader in pair:
            found = as_text(reader, f"FROM {table} WHERE part = 1 OR i > 30")
            expected = as_text(pair[1], f"FROM ({rows}) WHERE part = 1 OR i > 30")
            expect_equal(found, expected, f"{table} in {reader.name}")


def check_deletion_vectors(ours, theirs):
    theirs.run("CREATE TABLE vectors AS FROM range(100000) r(i)")
    theirs.run("CALL lake.set_option('write_deletion_vectors', true, table_name => 'vectors')")
    theirs.run("DELETE FROM vectors WHERE i % 3 = 0")
    ours.run("DELETE FROM vectors WHERE i % 3 = 1")
    totals = "SELECT count(*), sum(i) FROM vectors"
    for engine in (ours, theirs):
        expect_equal(as_text(engine, totals), [("33333", "1666650000")], engine.name)


def main():
    with engines(sys.argv[1]) as (ours, theirs, folder):
        check_types((ours, theirs))
        check_nested((ours, theirs))
        check_imports((ours, theirs), folder)
        check_deletion_vectors(ours, theirs)
    print("Data files agree with DuckDB's")


if __name__ == "__main__":
    main()
