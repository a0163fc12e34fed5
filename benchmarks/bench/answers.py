"""Decides whether an answer is one that DuckDB could have given."""

import math
import re
from collections import Counter
from collections.abc import Callable, Iterator
from decimal import Decimal

import pyarrow as pa

from .dataset import Dataset

Row = tuple[object, ...]
Equality = Callable[[object, object], bool]

# How far past a LIMIT to look for rows that tie with the last one.
MOST_TIES = 10_000


def same_value(ours: object, reference: object) -> bool:
    """Exact, but for doubles, whose last digits depend on the order of summation."""
    if isinstance(ours, float) and isinstance(reference, float):
        both_nan = math.isnan(ours) and math.isnan(reference)
        return both_nan or math.isclose(ours, reference, rel_tol=1e-9, abs_tol=1e-12)
    return type(ours) is type(reference) and str(ours) == str(reference)


def near_value(theirs: object, reference: object) -> bool:
    """For peers, which round decimal products and averages by rules of their own."""
    if isinstance(theirs, int | float | Decimal) and isinstance(reference, int | float | Decimal):
        return math.isclose(theirs, reference, rel_tol=1e-4, abs_tol=0.01)
    return theirs == reference


def difference(answer: pa.Table, sql: str, data: Dataset, exact: bool = True) -> str | None:
    """Says how `answer` is wrong, if it is."""
    reference = data.reference_answer(sql)
    if answer.shape != reference.shape:
        return f"(rows, columns) are {answer.shape}, not {reference.shape}"
    if exact and answer.column_names != reference.column_names:
        return f"columns are {answer.column_names}, not {reference.column_names}"

    equal = same_value if exact else near_value
    rows, expected = rows_of(answer), rows_of(reference)
    if all(same_row(a, b, equal) for a, b in zip(rows, expected, strict=True)):
        return None

    position = 0
    for tied in tied_rows(sql, reference.num_columns, data):
        for row in rows[position : position + len(tied)]:
            match = next((i for i, other in enumerate(tied) if same_row(row, other, equal)), None)
            if match is None:
                return f"row {position + 1} is {row}, not {expected[position]}"
            del tied[match]
            position += 1
        if position == len(rows):
            return None
    return f"row {position + 1} is {rows[position]}, not {expected[position]}"


def tied_rows(sql: str, width: int, data: Dataset) -> Iterator[list[Row]]:
    """The answer in runs of rows that the query's ORDER BY leaves in any order.

    Breaking ties upwards and then downwards reverses each run and moves nothing else, so a run ends
    wherever both answers have shown the same rows.
    """
    limit = re.search(r"\bLIMIT\s+(\d+)\s*$", sql, re.IGNORECASE)
    body = sql[: limit.start()] if limit else sql
    last_clause = re.split(r"\bORDER\s+BY\b", body, flags=re.IGNORECASE)[1:][-1:]
    is_ordered = any(tail.count("(") == tail.count(")") for tail in last_clause)

    def break_ties(direction: str) -> list[Row]:
        keys = ", ".join(f"{column + 1} {direction}" for column in range(width))
        ordered = f"{body} {',' if is_ordered else 'ORDER BY'} {keys}"
        wider_limit = f" LIMIT {int(limit[1]) + MOST_TIES}" if limit else ""
        return rows_of(data.reference_answer(ordered + wider_limit))

    run: list[Row] = []
    unmatched: Counter[Row] = Counter()
    for up, down in zip(break_ties("ASC NULLS LAST"), break_ties("DESC NULLS FIRST"), strict=True):
        run.append(up)
        for row, step in [(rounded(up), 1), (rounded(down), -1)]:
            unmatched[row] += step
            if unmatched[row] == 0:
                del unmatched[row]
        if not unmatched:
            yield run
            run = []
    yield run


def rows_of(table: pa.Table) -> list[Row]:
    return list(zip(*(column.to_pylist() for column in table.columns), strict=True))


def same_row(a: Row, b: Row, equal: Equality) -> bool:
    return all(map(equal, a, b))


def rounded(row: Row) -> Row:
    return tuple(f"{value:.7g}" if isinstance(value, float) else value for value in row)
