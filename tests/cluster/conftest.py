"""Workers, as processes on the loopback address. The command must have the feature `cluster`.

It is taken from `target/debug`, or from `THALWEG_BUILD`.
"""

from contextlib import ExitStack

import pytest

from bench.engines.workers import Worker

from .tools import BINARY, Coordinator


@pytest.fixture
def stack():
    with ExitStack() as stack:
        yield stack


@pytest.fixture
def start(stack, tmp_path):
    """Starts a worker that may read the test's folder."""
    return lambda *it: stack.enter_context(Worker(BINARY, f"--allow={tmp_path}", *it))


@pytest.fixture
def workers(start):
    return [start() for _ in range(3)]


@pytest.fixture
def db(stack, tmp_path):
    """A coordinator with no workers yet, in a lake that inlines nothing."""
    db = stack.enter_context(Coordinator())
    db.execute(f"ATTACH 'ducklake:sqlite:{tmp_path}/a.lake' AS lake (DATA_INLINING_ROW_LIMIT 0)")
    db.execute("USE lake")
    return db
