"""The shell on a pseudo-terminal, whose screen is emulated."""

import os
import subprocess
import time

import pexpect
import pyte
import pytest
from conftest import BINARY

WIDTH = 60
UP, LEFT, CTRL_C, CTRL_D = "\x1b[A", "\x1b[D", "\x03", "\x04"


class Terminal:
    def __init__(self, home):
        environment = {name: it for name, it in os.environ.items() if name != "NO_COLOR"}
        environment.update(HOME=str(home), TERM="xterm")
        self.child = pexpect.spawn(BINARY, env=environment, cwd=home, dimensions=(200, WIDTH))
        self.child.delaybeforesend = None
        self.screen = pyte.Screen(WIDTH, 200)
        self.stream = pyte.ByteStream(self.screen)
        self.raw = b""
        self.wait_for(lambda: self.lines()[-1:] == ["thalweg>"])

    def lines(self):
        rows = (self.screen.buffer[row] for row in range(self.screen.cursor.y + 1))
        return ["".join(row[column].data for column in range(WIDTH)).rstrip() for row in rows]

    def wait_for(self, holds):
        deadline = time.monotonic() + 30
        while not holds():
            assert time.monotonic() < deadline, "\n".join(self.lines())
            try:
                data = self.child.read_nonblocking(1 << 16, 0.05)
            except pexpect.TIMEOUT:
                continue
            self.raw += data
            self.stream.feed(data)

    def type(self, keys, shown):
        self.child.send(keys)
        self.wait_for(lambda: shown in "\n".join(self.lines()[-3:]))

    def enter(self, keys, end="\r"):
        """Returns the lines between the input and the next prompt."""
        start = len(self.lines())
        self.child.send(keys + end)
        self.wait_for(
            lambda: len(self.lines()) > start and self.lines()[-1].strip() in ("thalweg>", "flux>")
        )
        return self.lines()[start:-1]


@pytest.fixture
def terminal(tmp_path):
    terminal = Terminal(tmp_path)
    yield terminal
    terminal.child.send(CTRL_D)
    terminal.child.expect(pexpect.EOF)
    assert terminal.child.wait() == 0


def test_a_statement_spans_lines_and_comes_back_whole(terminal, tmp_path):
    terminal.enter(".mode csv")
    assert terminal.enter("SELECT 1 AS a,\r'x' AS b;")[-2:] == ["a,b", "1,x"]
    row = terminal.lines().index("thalweg> SELECT 1 AS a,")
    keyword, string = terminal.screen.buffer[row][9], terminal.screen.buffer[row + 1][1]
    assert (keyword.data, keyword.fg, string.data, string.fg) == ("S", "blue", "x", "green")
    terminal.type(UP, "'x' AS b;")
    assert terminal.enter(f"{LEFT}c")[-2:] == ["a,bc", "1,x"]
    assert "'x' AS bc;" in (tmp_path / ".thalweg_history").read_text()


def test_completion_knows_keywords_tables_columns_and_files(terminal, tmp_path):
    (tmp_path / "readings.csv").write_text("turbidity\n1\n")
    terminal.enter('CREATE TABLE gauges ("water level" INT);')
    terminal.type("sel\t * FROM gau\t WHERE wat\t", 'select * FROM gauges WHERE "water level"')
    terminal.enter(" > 0;")
    terminal.type("FROM 'rea\t' r WHERE r.tu\t", "FROM 'readings.csv' r WHERE r.turbidity")
    terminal.enter(" > 0;")
    terminal.type(".sch\t gau\t", ".schema gauges")
    assert terminal.enter("") == ["CREATE TABLE gauges (", '    "water level" INTEGER', ");"]


def test_tables_fit_and_show_types(terminal):
    assert terminal.enter("SELECT 1234567890123456 n, repeat('語', 50) s;") == [
        "┌──────────────────┬───────────────────────────────────────┐",
        "│                n │ s                                     │",
        "│           bigint │ varchar                               │",
        "├──────────────────┼───────────────────────────────────────┤",
        f"│ 1234567890123456 │ {'語' * 18}… │",
        "└──────────────────┴───────────────────────────────────────┘",
    ]
    lines = terminal.enter("PIVOT range(20) ON range USING count(*);")
    assert "│ … │" in lines[1] and lines[-1] == "20 columns, of which 6 are shown"
    assert all(line[-1] in "┐│┤┘" for line in lines[:-1])


@pytest.mark.parametrize("mode", ["table", "csv", "json"])
def test_control_characters_do_not_reach_the_terminal(terminal, mode):
    terminal.enter(f".mode {mode}")
    terminal.enter("CREATE TABLE t AS SELECT chr(27) || ']0;x' || chr(7) || chr(155) AS s;")
    assert "]0;x" in "".join(terminal.enter("FROM t;"))
    assert "]0;x" in "".join(terminal.enter("SELECT s::INTEGER FROM t;"))
    assert not any(it in terminal.raw for it in (b"\x1b]", b"\x07", "\x9b".encode()))


def test_a_long_query_shows_progress_and_ctrl_c_keeps_the_shell(terminal):
    terminal.type("SELECT max(hash(range)) FROM range(100_000_000_000);\r", "0% ")
    terminal.type(CTRL_C, "interrupted")
    terminal.wait_for(lambda: terminal.lines()[-1] == "thalweg>")
    assert "%" not in "".join(terminal.lines())
    terminal.enter("SELECT 'abandoned", CTRL_C)
    assert "│      42 │" in terminal.enter("SELECT 42 a;")


def test_commands(terminal, tmp_path):
    (tmp_path / "make.sql").write_text("""
        CREATE SCHEMA s; CREATE TABLE s.p (id INTEGER PRIMARY KEY);
        CREATE TABLE t (a INTEGER DEFAULT 1 CHECK (a > 0)); CREATE INDEX i ON t (a);
        CREATE VIEW v AS SELECT 1;
    """)
    assert terminal.enter(".read make.sql") == []
    assert terminal.enter(".tables") == ["t", "v", "s.p"]
    assert " ".join(" ".join(terminal.enter(".schema")).split()) == (
        "CREATE TABLE t ( a INTEGER DEFAULT 1, CHECK (a > 0) ); "
        "CREATE TABLE s.p ( id INTEGER NOT NULL, PRIMARY KEY (id) ); "
        "CREATE INDEX i ON t (a); CREATE VIEW v AS SELECT 1;"
    )
    assert ".timer" in "".join(terminal.enter(".help"))
    assert 'did you mean ".tables"' in "".join(terminal.enter(".tabels"))
    terminal.enter(".timer on")
    terminal.enter(".flux")
    terminal.enter("x = 6")
    value, timing = terminal.enter("x * 7")
    assert value == "42" and timing.startswith("time: ")
    terminal.enter(".sql")
    assert terminal.lines()[-1] == "thalweg>"


def test_a_closed_pipe_is_not_an_error():
    command = [BINARY, "--format", "csv", "-c", "FROM range(1_000_000_000)"]
    process = subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE)
    assert process.stdout.readline() == b"range\n"
    process.stdout.close()
    assert (process.wait(30), process.stderr.read()) == (0, b"")
