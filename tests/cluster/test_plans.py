"""Which plans the optimizer gives workers, and that their rows are those of one process."""

import pytest

from bench.engines.process import EngineError
from bench.engines.workers import ALWAYS_REPARTITION, AT_ANY_SIZE

from .tools import nodes


def fill(db, name, rows, columns, files=6, layout=None):
    """A table of `columns` of the numbers `i`, of which each file has a stretch."""
    db.execute(f"CREATE TABLE {name} AS SELECT {columns} FROM range(0) AS numbers(i)")
    if layout:
        db.execute(f"ALTER TABLE {name} SET PARTITIONED BY ({layout})")
    for file in range(files):
        numbers = f"range({rows * file // files}, {rows * (file + 1) // files}) AS numbers(i)"
        db.execute(f"INSERT INTO {name} SELECT {columns} FROM {numbers}")


def same_rows(db, sql, disabled=AT_ANY_SIZE):
    db.disable("distribution")
    expected = db.rows(sql)
    db.disable(disabled)
    assert "gather" in db.exchanges(sql), sql
    assert db.rows(sql) == expected, sql
    return expected


def test_only_large_queries_leave_the_coordinator(db, workers, tmp_path):
    fill(db, "small", 1000, "i AS k")
    db.execute(
        f"COPY (SELECT i % 1000 AS k, i FROM range(1_500_000) t(i)) TO '{tmp_path}/a.parquet'"
    )
    db.use(workers, disabled="")
    assert db.exchanges("SELECT k % 7, count(*) FROM small GROUP BY ALL") == []
    large = f"FROM '{tmp_path}/a.parquet'"
    totals = (
        f"SELECT k % 7, sum(i), max(i * k) {large} JOIN small USING (k) GROUP BY ALL ORDER BY ALL"
    )
    same_rows(db, totals, disabled="")
    # Moving all rows would take longer than reading them, and the first few come at once.
    assert db.exchanges(f"SELECT * {large}") == db.exchanges(f"SELECT * {large} LIMIT 5") == []

    # The workers share the one file.
    [scan] = [
        it for it in nodes(db.report(totals)) if it.get("detail", "").startswith(str(tmp_path))
    ]
    assert (scan["rows"], scan["files_read"]) == (1_500_000, 1)
    assert all(task["rows"] for task in db.report(totals)["stages"][-1]["workers"])


def test_order_is_kept(db, workers):
    fill(db, "t", 3000, "i, i * 7 % 10 AS g, (i * 37 % 101)::VARCHAR AS s")
    db.use(workers)
    for sql in [
        "SELECT i FROM t WHERE g = 3",
        "SELECT i FROM t ORDER BY g",
        "SELECT i FROM t ORDER BY g DESC LIMIT 50 OFFSET 280",
        "SELECT first(i), last(s), string_agg(s, '') FROM t",
        "SELECT g, list(i), arg_max(i, s) FROM t GROUP BY g ORDER BY g",
        "SELECT i, lag(i) OVER (PARTITION BY g), lag(g) OVER (PARTITION BY s ORDER BY g) FROM t",
        "SELECT i, row_number() OVER () FROM t WHERE g < 2",
        "SELECT unnest([i, -i, g]) FROM t WHERE s = '5'",
        "SELECT i FROM t WHERE g = 1 UNION ALL SELECT i FROM t WHERE g = 0",
        "WITH c AS MATERIALIZED (SELECT i FROM t WHERE g = 1) FROM c OFFSET 290",
        "SELECT i, (SELECT max(g) FROM t) FROM (FROM t ORDER BY i DESC)",
        "SELECT list(i) FROM t WHERE i NOT IN (SELECT i * 2 FROM t) AND g > (SELECT avg(g) FROM t)",
        "SELECT i FROM t AS a WHERE g = 1 AND EXISTS (FROM t WHERE i = a.i * 2)",
        "SELECT i FROM t AS a WHERE i > (SELECT avg(i) FROM t WHERE g = a.g)",
    ]:
        same_rows(db, sql)


def test_a_limit_meets_no_error_that_lies_beyond_it(db, workers):
    fill(db, "t", 60_000, "CASE WHEN i < 50_000 THEN i::VARCHAR ELSE 'x' END AS s")
    db.use(workers)
    assert db.rows("SELECT s::INTEGER FROM t LIMIT 2") == [(0,), (1,)]
    with pytest.raises(EngineError, match=r"Conversion.*'x'"):
        db.rows("SELECT sum(s::INTEGER) FROM t")


@pytest.mark.parametrize("disabled", [f"{AT_ANY_SIZE},replicated_scan", ALWAYS_REPARTITION])
def test_every_kind_of_join(db, workers, disabled):
    fill(db, "a", 900, "i, nullif(i % 50, 7) AS k")
    fill(db, "b", 60, "i, nullif(i // 2 + 30, 41) AS k")
    db.use(workers)
    for left, right in ["ab", "ba"]:
        both = f"{left} AS l %s JOIN {right} AS r"
        for sql in [
            *(f"FROM {both % it} ON l.k = r.k" for it in ["", "LEFT", "FULL", "SEMI", "ANTI"]),
            f"FROM {both % 'LEFT'} ON l.k IS NOT DISTINCT FROM r.k AND l.i > r.i",
            f"FROM {both % 'FULL'} ON l.k > r.k + 15",
            f"FROM {both % 'ASOF'} ON l.k % 3 = r.k % 3 AND l.k >= r.k",
            f"SELECT i, k IN (SELECT k FROM {right}) FROM {left}",
            f"SELECT i, i IN (SELECT i FROM {right} WHERE k = l.k) FROM {left} AS l",
            f"SELECT r.k, count(*) FROM {both % 'LEFT'} ON l.k = r.k GROUP BY ALL",
        ]:
            same_rows(db, f"{sql} ORDER BY ALL", disabled)


def test_tables_with_the_same_buckets_need_no_shuffle(db, workers):
    for name, layout in [("a", "bucket(4, k)"), ("b", "bucket(4, k)"), ("c", "bucket(5, k)")]:
        fill(db, name, 2000, "i, nullif(i % 300, 5) AS k", files=2, layout=layout)
    fill(db, "plain", 2000, "i, i % 300 AS k")
    db.use(workers)
    join = """
        SELECT l.k, sum(l.i * r.i) FROM a l JOIN %s r ON l.k IS NOT DISTINCT FROM r.k
        GROUP BY 1 ORDER BY 1"""
    for other, shuffles in [("b", 0), ("c", 2), ("plain", 2)]:
        same_rows(db, join % other, f"{AT_ANY_SIZE},broadcast_join,partial_aggregate_pushdown")
        assert db.exchanges(join % other) == ["gather"] + ["repartition"] * shuffles

    # One file of another layout, and the buckets no longer tell where a key is.
    db.execute("ALTER TABLE b RESET PARTITIONED BY")
    db.execute("INSERT INTO b SELECT i, i FROM range(300) AS numbers(i)")
    same_rows(db, join % "b", f"{AT_ANY_SIZE},broadcast_join,partial_aggregate_pushdown")
    assert db.exchanges(join % "b").count("repartition") == 2


def test_a_frequent_key_is_salted(db, workers):
    fill(
        db,
        "facts",
        30_000,
        "i, CASE i % 4 WHEN 0 THEN i WHEN 1 THEN NULL ELSE 8 END AS k",
        files=30,
    )
    fill(db, "keys", 10_000, "i * 2 AS k, i AS v")
    db.use(workers)
    sql = "SELECT count(*), sum(i * v) FROM facts LEFT JOIN keys USING (k)"
    moved = []
    for disabled in [ALWAYS_REPARTITION, f"{AT_ANY_SIZE},broadcast_join"]:
        same_rows(db, sql, disabled)
        moved.append(db.report(sql))
    assert [it["salted_in_place"] for it in nodes(moved[1]) if "salted_in_place" in it] == [
        "2 keys"
    ]
    assert moved[1]["bytes_moved"] < moved[0]["bytes_moved"]


def test_workers_see_the_coordinators_version_of_a_table(db, workers):
    fill(db, "t", 6000, "i, {'a': [i, NULL], 'b': i / 7} AS nested")
    db.execute("CALL lake.set_option('data_inlining_row_limit', 10)")
    [(version,)] = db.rows("SELECT max(snapshot_id) FROM lake.snapshots()")
    db.use(workers)
    db.execute("DELETE FROM t WHERE i % 3 = 0")
    db.execute("DELETE FROM t WHERE i = 1")
    db.execute("INSERT INTO t VALUES (-1, {'a': [], 'b': 'nan'})")
    db.execute("ALTER TABLE t ADD COLUMN added VARCHAR DEFAULT 'x'")
    db.execute("BEGIN")
    db.execute("UPDATE t SET added = 'y' WHERE i > 5900")
    sql = "SELECT rowid, t::VARCHAR FROM t WHERE i % 100 < 3"
    assert len(same_rows(db, sql)) == 120
    db.execute("ROLLBACK")
    assert same_rows(db, f"SELECT sum(i) FROM t AT (VERSION => {version})")[0][0] == sum(
        range(6000)
    )


def test_what_only_the_coordinator_has_is_sent_along(db, workers):
    fill(db, "t", 6000, "i, i % 10 AS k")
    db.execute("CREATE TEMP TABLE names AS SELECT i AS k, 'n' || i AS name FROM range(5) AS t(i)")
    db.use(workers)
    sql = """
        SELECT name, count(*) FROM t JOIN names USING (k) WHERE i > (SELECT avg(i) FROM t)
        GROUP BY ALL ORDER BY ALL"""
    same_rows(db, sql)
    assert [it["detail"] for it in nodes(db.report(sql))].count("from the coordinator") == 2


def test_rows_too_large_to_send_along_keep_the_query_on_the_coordinator(db, workers):
    fill(db, "t", 6000, "i, i % 100 AS k")
    db.execute(
        "CREATE TEMP TABLE wide AS SELECT k, repeat(k::TEXT, 500_000) s FROM range(100) t(k)"
    )
    db.use(workers)
    sql = "SELECT sum(CASE WHEN i < 5 THEN strlen(s) + i END) FROM t JOIN wide USING (k)"
    same_rows(db, sql)
    assert "stages" not in db.report(sql)


def test_a_file_stays_with_its_worker_and_explain_shows_the_stages(db, workers):
    fill(db, "t", 30_000, "i, i % 1000 AS k", files=30)
    sql = "SELECT k, median(i) FROM t GROUP BY k"
    reports = []
    for order in [workers, workers[::-1], workers]:
        db.use(order)
        reports.append(db.report(sql))
    shares = [
        {it["worker"]: it["rows"] for it in report["stages"][0]["workers"]} for report in reports
    ]
    assert shares[0] == shares[1] == shares[2]
    assert set(shares[0]) == {worker.address for worker in workers}
    assert sum(shares[0].values()) == 30_000
    assert [it["cache_hits"] for it in nodes(reports[2]) if it["op"] == "scan"] == [60]

    text = "\n".join(line for (line,) in db.rows(f"EXPLAIN ANALYZE {sql}"))
    for part in ["repartition by (k)", "stage 2: up to #1 gather, on 3 workers", "bytes moved: "]:
        assert part in text
    assert "hashed by (k): cost" in str(db.rows(f"EXPLAIN (MEMO) {sql}"))


def test_a_file_goes_to_a_worker_in_its_locality(db, start):
    db.execute("CREATE TABLE t (i INT, region TEXT) WITH (locality = 'region=us')")
    db.execute("ALTER TABLE t SET PARTITIONED BY (region, bucket(16, i))")
    db.execute("ALTER TABLE t PARTITION (region = 'eu') SET (locality = 'region=eu')")
    db.execute("INSERT INTO t SELECT i, if(i < 1000, 'eu', 'us') FROM range(5000) AS numbers(i)")
    places = ["region=eu,zone=a", "region=eu,zone=b", "region=us", "region=asia"]
    db.use(workers := [start(f"--locality={place}") for place in places])
    [stage] = db.report("SELECT median(i) FROM t")["stages"]
    read = {task["worker"]: task["rows"] for task in stage["workers"]}
    eu_a, eu_b, us, asia = (read[worker.address] for worker in workers)
    assert (eu_a + eu_b, us, asia) == (1000, 4000, 0)


def test_a_bundle_replays_a_distributed_plan_without_workers(db, workers, tmp_path):
    fill(db, "t", 3000, "i, i % 10 AS k")
    db.use(workers)
    db.execute(f"EXPLAIN (DEBUG '{tmp_path}/a.zip') SELECT k, median(i) FROM t GROUP BY k")
    db.execute("RESET workers")
    replayed = str(db.rows(f"FROM thalweg_bundle('{tmp_path}/a.zip')"))
    assert "repartition by (k)" in replayed and "differs" not in replayed


def test_keys_that_pass_the_coordinator_filter_scans_in_any_stage(db, workers):
    fill(db, "t", 60_000, "i, i % 20_000 AS k")
    db.execute("CREATE TEMP TABLE few AS SELECT k * 1000 + 1 AS k FROM range(5) t(k)")
    db.use(workers)
    sql = "FROM (SELECT k, median(i) FROM t GROUP BY k) JOIN few USING (k) ORDER BY k"
    assert len(same_rows(db, sql)) == 5
    assert [it["rows"] for it in nodes(db.report(sql)) if it["op"] == "repartition"] == [15]


def test_but_not_keys_that_have_failed(db, workers):
    fill(db, "t", 600, "i, i % 10 AS g")
    db.execute("CREATE TEMP TABLE m AS FROM (VALUES (1, '-5'), (2, 'x')) AS m(k, s)")
    db.use(workers)
    grouped = "(SELECT i, median(g) AS w FROM t GROUP BY i) AS t"
    with pytest.raises(EngineError, match=r"Conversion.*'x'"):
        db.rows(f"SELECT sum(w) FROM {grouped} JOIN m ON t.i = m.s::INT AND t.i > m.k")


def test_a_deeply_nested_value_keeps_its_query_on_the_coordinator(db, workers):
    fill(db, "t", 60, "i")
    db.use(workers)
    sql = f"SELECT count(*) FROM t WHERE {'[' * 70}i{']' * 70} = {'[' * 70}1{']' * 70}"
    assert (db.rows(sql), db.exchanges(sql)) == ([(1,)], [])


def test_workers_read_an_index(db, workers):
    fill(db, "t", 6000, "i, i * 7 % 1000 AS k")
    db.execute("CREATE INDEX by_k ON t (k) STORING (i)")
    db.execute("INSERT INTO t SELECT -i, k FROM t WHERE i < 500")
    db.execute("DELETE FROM t WHERE i % 97 = 0")
    db.use(workers)
    sql = "SELECT k, median(i) FROM t@by_k WHERE k < 100 GROUP BY k ORDER BY k"
    assert same_rows(db, sql) == same_rows(db, sql.replace("@by_k", ""))
