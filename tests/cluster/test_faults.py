"""Workers that die, hang or refuse."""

import os
import signal
import subprocess
import time
from pathlib import Path
from types import SimpleNamespace

import pytest

from bench.engines.process import EngineError
from bench.engines.workers import TOKEN, Worker

from .tools import BINARY, Tripwire

ROWS = 300_000
TOTAL = "SELECT count(*), sum(n) FROM (SELECT k, median(i) AS n FROM t GROUP BY k)"
ANSWER = [(ROWS // 2, (ROWS - 1) * ROWS / 4)]


@pytest.fixture
def db(db):
    db.execute("CREATE TABLE t (i BIGINT, k BIGINT)")
    db.execute("ALTER TABLE t SET PARTITIONED BY (bucket(12, i))")
    db.execute(f"INSERT INTO t SELECT i, i // 2 FROM range({ROWS}) AS numbers(i)")
    return db


def until(is_done):
    deadline = time.monotonic() + 30
    while not is_done():
        assert time.monotonic() < deadline
        time.sleep(0.05)


def test_a_lost_worker_is_done_without_until_it_is_back(db, workers, stack):
    wire = stack.enter_context(Tripwire(workers[0]))
    db.use([wire, *workers[1:]])
    wire.arm(50_000, workers[0].kill)
    report = db.report(TOTAL)
    assert report["reruns"] == [[wire.address]]
    assert [len(stage["workers"]) for stage in report["stages"]] == [2, 2]

    workers[1].kill()
    assert db.rows(TOTAL) == ANSWER
    workers[2].kill()
    with pytest.raises(EngineError, match="no worker answers"):
        db.rows(TOTAL)

    for worker in workers:
        worker.start()
    until(lambda: len(db.report(TOTAL)["stages"][0]["workers"]) == 3)
    assert db.rows(TOTAL) == ANSWER


def test_so_is_a_hung_one(db, workers):
    db.execute("SET worker_timeout = '2s'")
    db.use(workers)
    workers[0].process.send_signal(signal.SIGSTOP)
    assert db.report(TOTAL)["reruns"] == [[workers[0].address]]
    assert db.rows(TOTAL) == ANSWER


def test_once_rows_have_been_delivered_a_loss_is_an_error(db, workers, stack):
    wire = stack.enter_context(Tripwire(workers[0]))
    db.use([wire, *workers[1:]])
    db.execute("CREATE TABLE copy (i BIGINT, s VARCHAR)")
    wire.arm(3_000_000, workers[0].kill)
    # These rows have no order to restore, so they are delivered as they come.
    rows = "SELECT i, repeat(i::TEXT, 20) FROM t JOIN (VALUES (1), (1)) AS v(odd) ON odd = i % 2"
    with pytest.raises(EngineError, match=f"result is incomplete: .* {wire.address}"):
        db.execute(f"INSERT INTO copy {rows}")
    assert db.rows("SELECT count(*) FROM copy") == [(0,)]
    assert len(db.rows(rows)) == ROWS


def test_workers_stop_when_the_statement_does(db, workers):
    def tasks(worker):
        threads = Path(f"/proc/{worker.process.pid}/task").glob("*/comm")
        return subprocess.run(["cat", *threads], capture_output=True).stdout.count(b"thalweg-task")

    db.use(workers)
    db.execute("SET statement_timeout = '1s'")
    with pytest.raises(EngineError, match="statement_timeout"):
        db.rows("SELECT a.k, count(*) FROM t a JOIN t b ON a.i % 7 + b.i % 7 < 9 GROUP BY ALL")
    until(lambda: not any(map(tasks, workers)))


def test_workers_spill_under_their_own_limit(db, start):
    db.use([start("-c", "SET spill_threshold = '1MB'", "--memory-limit=32MB") for _ in range(2)])
    assert db.rows(TOTAL) == ANSWER
    assert "spilled_bytes" in str(db.report(TOTAL))


def test_a_worker_needs_the_token(db, workers):
    db.execute("SET worker_token = 'guessed'")
    with pytest.raises(EngineError, match=f"{workers[0].address}: the token is wrong"):
        db.execute(f"SET workers = '{workers[0].address}'")
    assert db.rows("SELECT current_setting('workers'), current_setting('worker_token')") == [
        ("", "redacted")
    ]


def test_a_worker_reads_only_what_it_was_allowed(db, stack, tmp_path):
    (tmp_path / "open").mkdir()
    worker = stack.enter_context(Worker(BINARY, f"--allow={tmp_path}/open"))
    db.use([worker])
    for name in ["open/a", "private"]:
        db.execute(f"COPY (SELECT 1 AS a UNION SELECT 2) TO '{tmp_path}/{name}.parquet'")
    (tmp_path / "open/link.parquet").symlink_to(tmp_path / "private.parquet")
    assert db.rows(f"SELECT sum(a) FROM '{tmp_path}/open/a.parquet'") == [(3,)]
    for source in [f"'{tmp_path}/private.parquet'", f"'{tmp_path}/open/link.parquet'", "t"]:
        with pytest.raises(
            EngineError, match=f"on worker {worker.address}: .* outside the folders"
        ):
            db.rows(f"SELECT median(COLUMNS(*)) FROM {source}")


def test_no_secret_for_s3_is_sent_to_a_worker(db, start, tmp_path):
    options = os.environ["THALWEG_TEST_S3"]
    url = f"s3://thalweg/{tmp_path.name}-{os.getpid()}"
    db.execute(f"CREATE SECRET (TYPE s3, {options})")
    db.execute(f"COPY t TO '{url}/t.parquet'")
    allowed = ["--allow", url, "--allow-host=127.0.0.1", "-c"]
    db.use([start(*allowed, f"CREATE SECRET (TYPE s3, {options})")])
    assert db.rows(f"SELECT sum(k) FROM '{url}/t.parquet'")[0][0] == (ROWS - 2) * ROWS // 4
    without_key = options[: options.index(", KEY_ID")]
    db.use([start(*allowed, f"CREATE SECRET (TYPE s3, {without_key})")])
    with pytest.raises(EngineError, match="on worker"):
        db.rows(f"SELECT sum(k) FROM '{url}/t.parquet'")


def test_with_a_certificate_all_use_tls(db, start, tmp_path):
    make = "req -x509 -newkey rsa:2048 -nodes -keyout key.pem -out cert.pem -subj /CN=test"
    extensions = ["subjectAltName=IP:127.0.0.1", "basicConstraints=CA:false"]
    command = ["openssl", *make.split(), *(part for it in extensions for part in ("-addext", it))]
    subprocess.run(command, cwd=tmp_path, check=True, capture_output=True)
    certificate = tmp_path / "cert.pem"
    options = [f"--tls-cert={certificate}", f"--tls-key={tmp_path}/key.pem"]
    workers = [start(*options, f"--tls-ca={certificate}") for _ in range(2)]
    secure = [SimpleNamespace(address=f"https://{worker.address}") for worker in workers]
    with pytest.raises(EngineError, match="worker 127"):
        db.use(workers)
    with pytest.raises(EngineError, match="certificate"):
        db.use(secure)
    db.execute(f"SET worker_tls_ca = '{certificate}'")
    db.use(secure)
    assert db.rows(TOTAL) == ANSWER


def test_an_open_address_needs_tls_and_sigterm_ends_a_worker(start):
    command = [BINARY, "worker", "--listen", "0.0.0.0:0"]
    refused = subprocess.run(command, capture_output=True, text=True, timeout=30)
    assert refused.returncode == 1 and "needs TLS" in refused.stderr
    worker = start()
    worker.process.terminate()
    assert worker.process.wait(10) == 0
    assert TOKEN not in worker.process.stderr.read()
