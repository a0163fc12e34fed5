"""Cases in which DuckDB's DuckLake gives, or once gave, a wrong answer. Thalweg must be right.

Each lake is written once by either engine, and then read by Thalweg. Numbers are those of the
reports in the DuckLake project.

usage: oracle_bugs.py BINARY
"""

import sys
import tempfile
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path

from engines import DuckDB, Lake, Thalweg, as_text

FLUSH = "CALL ducklake_flush_inlined_data('lake')"


@dataclass
class Case:
    title: str
    script: list[str]
    query: str
    answer: str
    inlining_limit: int = 0
    # Where DuckDB's error is in what it writes, no reader can undo it.
    is_written_wrongly: bool = False


CASES = [
    Case(
        "a row from before the table was bucketed (1414)",
        [
            "CREATE TABLE t AS SELECT 42 AS id",
            "ALTER TABLE t SET PARTITIONED BY (bucket(4, id))",
        ],
        "SELECT count(*) FROM t WHERE id = 42",
        "1",
    ),
    *(
        Case(
            f"rows partitioned by {old} before seven buckets",
            [
                "CREATE TABLE t (u INTEGER)",
                f"ALTER TABLE t SET PARTITIONED BY ({old})",
                "INSERT INTO t FROM range(20)",
                "ALTER TABLE t SET PARTITIONED BY (bucket(7, u))",
            ],
            "SELECT count(*) FROM t WHERE u = 6",
            "1",
        )
        for old in ("bucket(4, u)", "u")
    ),
    Case(
        "NaN beyond the bounds (1263)",
        ["CREATE TABLE t AS SELECT unnest(['1', 'nan']::DOUBLE[]) AS x"],
        "SELECT count(*) FROM t WHERE x <> 1.0",
        "1",
    ),
    Case(
        "a file imported from the folder of another bucket (1291)",
        [
            "CREATE TABLE t (u VARCHAR)",
            "ALTER TABLE t SET PARTITIONED BY (bucket(4, u))",
            "COPY (SELECT 'alice' AS u, 999 AS bucket) TO '{folder}/in' "
            "(FORMAT parquet, PARTITION_BY (bucket))",
            "CALL ducklake_add_data_files('lake', 't', '{folder}/in/*/*.parquet')",
        ],
        "SELECT count(*) FROM t WHERE u = 'alice'",
        "1",
    ),
    Case(
        "a filter on the default of an added column (1135)",
        [
            "CREATE TABLE t AS FROM range(2)",
            "ALTER TABLE t ADD COLUMN b INTEGER DEFAULT 42",
        ],
        "SELECT count(*) FROM t WHERE b = 42",
        "2",
    ),
    Case(
        "updated rows that are sorted as they are flushed (999)",
        [
            "CREATE TABLE t AS SELECT unnest([2, 1, 3]) AS id, 0 AS val",
            *["UPDATE t SET val = val + 1 WHERE id = 2"] * 3,
            "ALTER TABLE t SET SORTED BY (id + 0)",
            FLUSH,
        ],
        "SELECT list(val ORDER BY id) FROM t",
        "[0, 3, 0]",
        inlining_limit=10,
    ),
    Case(
        "deleted rows that are sorted by a decimal as they are flushed",
        [
            "CREATE TABLE t AS SELECT unnest([9, 10, 11])::DECIMAL(4, 1) AS d",
            "DELETE FROM t WHERE d = 9",
            "ALTER TABLE t SET SORTED BY (d)",
            FLUSH,
        ],
        "SELECT sum(d) FROM t",
        "21.0",
        inlining_limit=10,
        is_written_wrongly=True,
    ),
    Case(
        "deleted rows that are partitioned as they are flushed (1266)",
        [
            "CREATE TABLE t (i INTEGER, part INTEGER)",
            "ALTER TABLE t SET PARTITIONED BY (part)",
            "INSERT INTO t SELECT range, range % 4 FROM range(400)",
            "DELETE FROM t WHERE i % 5 = 0",
            FLUSH,
        ],
        "SELECT count(*) || ' ' || sum(i) FROM t",
        "320 64000",
        inlining_limit=1000,
    ),
    Case(
        "an inlined delete beside deletes in files (1074)",
        [
            "CREATE TABLE t AS FROM range(100) AS r(i)",
            "DELETE FROM t WHERE i = 0",
            "CALL lake.set_option('data_inlining_row_limit', 0)",
            "DELETE FROM t WHERE i = 1",
            "DELETE FROM t WHERE i = 2",
        ],
        "SELECT count(*) FROM t AT (VERSION => 3)",
        "98",
        inlining_limit=10,
    ),
    Case(
        "the past of a rewritten file whose inlined deletes are flushed",
        [
            "CREATE TABLE t AS FROM range(100) AS r(i)",
            "DELETE FROM t WHERE i = 0",
            "DELETE FROM t WHERE i >= 50",
            "CALL ducklake_rewrite_data_files('lake', delete_threshold => 0.1)",
            FLUSH,
        ],
        "SELECT count(i) FROM t AT (VERSION => 3)",
        "49",
        inlining_limit=10,
    ),
    Case(
        "expiry after a rename (527)",
        [
            "CREATE TABLE old AS SELECT 1 AS i",
            "ALTER TABLE old RENAME TO t",
            "INSERT INTO t VALUES (2)",
            "CALL ducklake_expire_snapshots('lake', older_than => now())",
            "CALL ducklake_cleanup_old_files('lake', cleanup_all => true)",
        ],
        "SELECT sum(i) FROM t",
        "3",
    ),
    Case(
        "row ids through the merge of a sorted table",
        [
            "CREATE TABLE t (v INTEGER)",
            *(f"INSERT INTO t VALUES ({v})" for v in (3, 1, 2)),
            "ALTER TABLE t SET SORTED BY (v)",
            "CALL ducklake_merge_adjacent_files('lake')",
        ],
        "SELECT list(v ORDER BY rowid) FROM t",
        "[3, 1, 2]",
        is_written_wrongly=True,
    ),
    Case(
        "a quote and a date in an inlined struct",
        ["CREATE TABLE t AS SELECT struct_pack(name := 'it''s', born := DATE '1990-01-31') AS s"],
        "SELECT s.name || ' ' || s.born FROM t",
        "it's 1990-01-31",
        inlining_limit=10,
    ),
    Case(
        "a rewrite beside inlined floats",
        [
            "CREATE TABLE t AS SELECT range::DOUBLE AS x FROM range(20)",
            "DELETE FROM t WHERE x < 15",
            "INSERT INTO t VALUES (0.5)",
            "CALL ducklake_rewrite_data_files('lake', delete_threshold => 0.1)",
        ],
        "SELECT sum(x) FROM t",
        "85.5",
        inlining_limit=10,
        is_written_wrongly=True,
    ),
]


def check(case, writer, reader):
    with tempfile.TemporaryDirectory() as folder:
        attach = Lake(Path(folder)).attach(options=f"DATA_INLINING_ROW_LIMIT {case.inlining_limit}")
        for sql in [attach, "USE lake", *case.script, "USE memory", "DETACH lake"]:
            writer.run(sql.replace("{folder}", folder))
        reader.run(f"{attach}; USE lake")
        found = as_text(reader, case.query)
        reader.run("USE memory; DETACH lake")
    assert found == [(case.answer,)], f"{case.title}, written by {writer.name}: {found}"


def main():
    with closing(Thalweg(sys.argv[1])) as thalweg, closing(DuckDB()) as duckdb:
        for case in CASES:
            for writer in [thalweg] if case.is_written_wrongly else [thalweg, duckdb]:
                check(case, writer, thalweg)
    print(f"{len(CASES)} cases are right")


if __name__ == "__main__":
    main()
