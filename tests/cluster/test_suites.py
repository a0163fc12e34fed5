"""TPC-H and TPC-DS, from a lake on S3 and through three workers, against DuckDB's answers.

`THALWEG_CLUSTER_SCALE` sets a scale, and has a worker killed in every query and not only in some.
"""

import os
import random
import uuid
from contextlib import ExitStack

import pytest

from bench.answers import difference
from bench.engines.workers import ALWAYS_REPARTITION, AT_ANY_SIZE, Worker
from bench.sql import literal
from bench.suites import SUITES, default_data_home

from .tools import BINARY, Coordinator, Tripwire

LONG_FORM = os.environ.get("THALWEG_CLUSTER_SCALE")
SCALE = float(LONG_FORM or 0.01)
FILES_PER_TABLE = 4


class Cluster:
    def __init__(self, stack, suite, folder):
        self.data = SUITES[suite].dataset(SCALE, default_data_home())
        self.queries = SUITES[suite].queries(None, SCALE)
        secret = f"CREATE SECRET (TYPE s3, {os.environ['THALWEG_TEST_S3']})"
        url = f"s3://thalweg/{uuid.uuid4()}/"
        options = ["-c", secret, "--allow", url, "--allow-host", "127.0.0.1"]
        self.workers = [stack.enter_context(Worker(BINARY, *options)) for _ in range(3)]
        self.db = db = stack.enter_context(Coordinator())
        db.execute(secret)
        db.execute(f"ATTACH 'ducklake:sqlite:{folder}/a.lake' AS lake (DATA_PATH '{url}')")
        db.execute("USE lake")
        for name, file in self.data.tables().items():
            rows = f"read_parquet({literal(file)}, file_row_number = true)"
            db.execute(f"CREATE TABLE {name} AS FROM {literal(file)} LIMIT 0")
            for part in range(FILES_PER_TABLE):
                db.execute(f"""
                    INSERT INTO {name} SELECT * EXCLUDE (file_row_number) FROM {rows}
                    WHERE file_row_number % {FILES_PER_TABLE} = {part}""")

    def fault(self, query):
        return difference(self.db.query(query.sql).answer, query.sql, self.data)

    def some_queries(self):
        return self.queries[:: 1 if LONG_FORM else len(self.queries) // 11]


@pytest.fixture(scope="module", params=["tpch", "tpcds"])
def cluster(request, tmp_path_factory):
    with ExitStack() as stack:
        yield Cluster(stack, request.param, tmp_path_factory.mktemp("lake"))


def test_the_answers_are_those_of_one_process(cluster):
    for disabled, queries in [
        (AT_ANY_SIZE, cluster.queries),
        (ALWAYS_REPARTITION, cluster.some_queries()),
        *([("", cluster.queries)] if LONG_FORM else []),
    ]:
        cluster.db.use(cluster.workers, disabled)
        assert {it.name: wrong for it in queries if (wrong := cluster.fault(it))} == {}


def test_and_stay_so_if_a_worker_is_killed_in_mid_query(cluster, stack):
    *others, victim = cluster.workers
    wire = stack.enter_context(Tripwire(victim))
    queries, choices, kills = cluster.some_queries(), random.Random(1), 0
    for query in queries:
        cluster.db.use([*others, wire])
        wire.arm(choices.randrange(100, 700), victim.kill)
        assert cluster.fault(query) is None, query.name
        if wire.disarm():
            kills += 1
            victim.start()
    # Some queries need no file at this scale.
    assert kills > 0.7 * len(queries)
