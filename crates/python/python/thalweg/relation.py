"""Queries that run when their rows are asked for."""

import sys
from collections.abc import Callable

from . import _native, display
from .errors import InvalidInputException
from .results import Description, Fetching, Row, description_of


class Relation(Fetching):
    """What `sql` and `flux` return. Each fetch of all its rows starts at the first."""

    def __init__(
        self,
        columns: list[tuple[str, str]],
        run: Callable[[], _native.Answer],
        explain: Callable[[str], _native.Answer] | None = None,
    ) -> None:
        self._columns = columns
        self._run = run
        self._explain = explain
        self._begun: _native.Answer | None = None

    @classmethod
    def _stored(cls, answer: _native.Answer) -> "Relation":
        """For a statement that must not run twice."""
        kept = answer.copy()
        return cls(kept.columns, kept.copy)

    @property
    def columns(self) -> list[str]:
        return [name for name, _ in self._columns]

    @property
    def types(self) -> list[str]:
        return [kind for _, kind in self._columns]

    @property
    def description(self) -> Description:
        return description_of(self._columns)

    def explain(self, analyze: bool = False) -> display.Plan:
        """The query's plan. With `analyze` it runs the query, and adds rows and times."""
        explain = self._explain
        if explain is None:
            raise InvalidInputException("only a query in SQL can be explained in this way")

        def written(form: str) -> str:
            return display.plan_text(explain(f"EXPLAIN (ANALYZE {bool(analyze)}, FORMAT {form})"))

        return display.Plan(written("TEXT"), lambda: written("HTML"))

    def show(self, max_rows: int = display.SHOWN_ROWS) -> None:
        print(display.as_text(self._run(), max_rows))

    def __repr__(self) -> str:
        return display.as_text(self._run())

    def _repr_html_(self) -> str:
        return display.as_html(self._run())

    def _reading(self) -> _native.Answer:
        if self._begun is None:
            self._begun = self._run()
        return self._begun

    def _whole(self) -> _native.Answer:
        return self._run()

    def fetchall(self) -> list[Row]:
        """All rows, or the rest if `fetchone` or `fetchmany` has taken some."""
        answer, self._begun = self._begun or self._run(), None
        return answer.fetch(sys.maxsize)
