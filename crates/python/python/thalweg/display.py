"""Rows and plans for people to read, in a terminal or a notebook."""

import html
import unicodedata
from collections.abc import Callable

from . import _native
from .dbapi import NUMBER

SHOWN_ROWS = 20
_LONGEST_CELL = 60


class Plan(str):
    """A plan's text. A notebook shows its diagram instead."""

    _page: Callable[[], str]

    def __new__(cls, text: str, page: Callable[[], str]) -> "Plan":
        plan = super().__new__(cls, text)
        plan._page = page
        return plan

    def __repr__(self) -> str:
        return str(self)

    def _repr_html_(self) -> str:
        return framed(self._page())


def plan_text(answer: _native.Answer) -> str:
    return "\n".join(row[0] for row in answer.fetch(2**31))


def framed(page: str) -> str:
    """Keeps a page's styles apart from the notebook's."""
    style = "width: 100%; height: 40em; border: 0; resize: vertical"
    return f'<iframe sandbox style="{style}" srcdoc="{html.escape(page)}"></iframe>'


def as_text(answer: _native.Answer, most_rows: int = SHOWN_ROWS) -> str:
    if answer.is_plan:
        return "\n".join(map(_printable, plan_text(answer).split("\n")))
    head, body, note = _cells(answer, most_rows)
    widths = [max(map(_width, column)) for column in zip(*head, *body, strict=True)]
    to_right = [kind == NUMBER for _, kind in answer.columns]

    def rule(left: str, cross: str, right: str) -> str:
        return left + cross.join("─" * (width + 2) for width in widths) + right

    def line(row: list[str]) -> str:
        spare = [" " * (width - _width(cell)) for cell, width in zip(row, widths, strict=True)]
        cells = zip(row, spare, to_right, strict=True)
        return (
            "".join(f"│ {gap + cell if right else cell + gap} " for cell, gap, right in cells) + "│"
        )

    lines = [rule(*"┌┬┐"), *map(line, head), rule(*"├┼┤"), *map(line, body), rule(*"└┴┘")]
    return "\n".join([*lines, note] if note else lines)


def as_html(answer: _native.Answer) -> str:
    if answer.is_plan:
        text = plan_text(answer)
        is_page = text[:9].lower() == "<!doctype"
        return framed(text) if is_page else f"<pre>{html.escape(text)}</pre>"
    head, body, note = _cells(answer, SHOWN_ROWS)

    def rows(tag: str, rows: list[list[str]]) -> str:
        cells = ("".join(f"<{tag}>{html.escape(cell)}</{tag}>" for cell in row) for row in rows)
        return "".join(f"<tr>{row}</tr>" for row in cells)

    table = f"<table><thead>{rows('th', head)}</thead><tbody>{rows('td', body)}</tbody></table>"
    return f"{table}<small>{note}</small>" if note else table


def _cells(answer: _native.Answer, most_rows: int) -> tuple[list[list[str]], list[list[str]], str]:
    """The heading, the first rows, and a note if more follow."""
    head = [[name for name, _ in answer.columns], [kind.lower() for _, kind in answer.columns]]
    body = answer.fetch_text(most_rows + 1)
    note = f"the first {most_rows} rows" if len(body) > most_rows else ""
    cells = [[_shortened(cell) for cell in row] for row in head + body[:most_rows]]
    return cells[:2], cells[2:], note


def _shortened(text: str) -> str:
    return _printable(text if len(text) <= _LONGEST_CELL else text[: _LONGEST_CELL - 1] + "…")


def _printable(text: str) -> str:
    return "".join(repr(it)[1:-1] if unicodedata.category(it) == "Cc" else it for it in text)


def _width(text: str) -> int:
    letters = (letter for letter in text if not unicodedata.combining(letter))
    return sum(1 + (unicodedata.east_asian_width(letter) in "WF") for letter in letters)
