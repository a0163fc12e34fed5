"""Turns each signature in the function reference, and each pair of types, into queries."""

import itertools
import random
import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from differences import TYPE_ONLY
from samples import OPERANDS, SPECIAL, STAND_INS, TEXTS, VALUES

REFERENCE = Path(__file__).parents[2] / "docs" / "functions.md"
EXTREME = re.compile(r"\d{10}|inf|nan|e3|ß|BC")
MOST_ROWS = 120
MOST_CONSTANTS = 20

Row = tuple[str | None, ...]


@dataclass
class Case:
    """A query that gives one row of `type, result` for each of `inputs`."""

    function: str
    call: str
    sql: str
    inputs: list[str]


@dataclass
class Parameter:
    type: str
    is_constant: bool
    # Kernels take a quicker way through a batch that holds no extreme value.
    is_tame: bool = False


def literal(text: str | None, type: str) -> str:
    quoted = "NULL" if text is None else "'" + text.replace("'", "''") + "'"
    return f"{quoted}::{type}"


def definitions() -> Iterator[tuple[str, list[str], list[list[Parameter]]]]:
    """The heading, the names and the overloads of each entry."""
    text = REFERENCE.read_text()
    families = {name: types.split(", ") for name, types in re.findall(r"- `(\w+)`: (.*)", text)}
    # DuckDB has none of Flux's kernels.
    for section in (it for it in text.split("\n## ")[1:] if "Flux" not in it.split("\n")[0]):
        for names, signatures in re.findall(r"\n\| (`.*?`) \| (`.*?`) \|", section):
            overloads = [
                overload
                for written in re.findall(r"`\((.*?)\) →", signatures)
                for overload in expand(written, families)
            ]
            yield section.split("\n")[0], names.replace("\\", "")[1:-1].split("`, `"), overloads


def expand(written: str, families: dict[str, list[str]]) -> Iterator[list[Parameter]]:
    """Ways to choose the types that a signature leaves open, and how many arguments to give."""
    choices = families | STAND_INS
    word = re.compile(r"\b(" + "|".join(choices) + r")\b")
    words = [it.replace("MAP(K,V)", "MAP(K, V)") for it in written.split(", ") if it]
    if words and words[-1].endswith("..."):
        words[-1:] = [words[-1][:-3] + "?"] * 2
    for turn in range(max((len(choices[it]) for it in word.findall(written)), default=1)):
        chosen = {name: types[turn % len(types)] for name, types in choices.items()}
        types = [word.sub(lambda it, of=chosen: of[it[0]], it) for it in words]
        given = [Parameter(it.removeprefix("const ").rstrip("?"), "const" in it) for it in types]
        for count in range(sum(not it.endswith("?") for it in words), len(words) + 1):
            if all(parameter.type in VALUES for parameter in given[:count]):
                yield given[:count]


def values(function: str, position: int, type: str) -> list[str]:
    for (names, at, special_type), special in SPECIAL.items():
        if re.fullmatch(names, function) and at in (position, -1) and special_type == type:
            return special
    return VALUES[type]


def some(columns: list[list[str | None]], most: int) -> list[Row]:
    rows = list(itertools.product(*columns))
    return rows if len(rows) <= most else random.Random(0).sample(rows, most)


def spell(name: str, arguments: list[str]) -> str:
    if name in ("struct_pack", "struct_insert", "struct_update"):
        first = int(name != "struct_pack")
        arguments[first:] = [f"f{at} := {it}" for at, it in enumerate(arguments[first:])]
    if name in ("struct_contains", "struct_has", "struct_position", "struct_indexof"):
        # They search only a tuple.
        arguments[0] = f"row(CASE WHEN {arguments[0]}.a = 1 THEN {arguments[1]} END)"
    if name == "->":
        return f"({arguments[0]} -> {arguments[1]})"
    return f'"{name}"({", ".join(arguments)})'


def table(rows: list[Row], types: list[str]) -> str:
    """The rows as columns `c0`, `c1` and so on, numbered by `n`."""
    texts = [[str(n), *(literal(it, "VARCHAR") for it in row)] for n, row in enumerate(rows)]
    names = [f"c{at}" for at in range(len(types))]
    casts = [f"{name}::{type} AS {name}" for name, type in zip(names, types, strict=True)]
    lines = ", ".join(f"({', '.join(row)})" for row in texts)
    return (
        f"(SELECT {', '.join(['n', *casts])} FROM (VALUES {lines}) t({', '.join(['n', *names])}))"
    )


def scalar_case(function: str, call: str, rows: list[Row], types: list[str]) -> Case:
    """An error on one row shows as a missing result, and a NULL as a text of its own."""
    result = f"TRY(coalesce(({call})::VARCHAR, '<null>'))"
    if function in TYPE_ONLY:
        result = f"({call})::VARCHAR"
    sql = f"SELECT typeof({call}), {result} FROM {table(rows, types)} ORDER BY n"
    return Case(function, f"{call} of {types}", sql, [str(row) for row in rows])


def aggregate_case(function: str, call: str, rows: list[Row], types: list[str]) -> Case:
    """The groups are windows of several lengths onto the rows, one of them empty."""
    spans = [(0, 0), *((start, start + size) for size in (1, 2, 5) for start in range(0, 12, size))]
    spans.append((0, len(rows)))
    groups = ", ".join(f"({g}, {start}, {end})" for g, (start, end) in enumerate(spans))
    call = f"{call} FILTER (WHERE n >= low AND n < high)"
    sql = (
        f"SELECT typeof(r), coalesce(r::VARCHAR, '<null>') FROM (SELECT g, {call} AS r "
        f"FROM {table(rows, types)}, (VALUES {groups}) spans(g, low, high) GROUP BY g) ORDER BY g"
    )
    return Case(function, f"{call} of {types}", sql, [str(rows[a:b]) for a, b in spans])


def plain_aggregate_case(function: str, call: str, rows: list[Row], types: list[str]) -> Case:
    """With no ORDER BY or FILTER: over no rows, and over each three."""
    source = table(rows, types)
    sql = (
        f"SELECT typeof(r), coalesce(r::VARCHAR, '<null>') FROM (SELECT -1 AS g, {call} AS r "
        f"FROM {source} WHERE n < 0 UNION ALL SELECT n // 3, {call} FROM {source} "
        "WHERE n < 9 GROUP BY 1) ORDER BY g"
    )
    groups = [rows[start : start + 3] for start in range(0, min(9, len(rows)), 3)]
    return Case(function, f"{call} of {types}", sql, [str(group) for group in ([], *groups)])


def window_case(function: str, call: str, rows: list[Row], types: list[str]) -> Case:
    call = f"{call} OVER (ORDER BY n)"
    sql = f"SELECT typeof({call}), ({call})::VARCHAR FROM {table(rows, types)} ORDER BY n"
    return Case(function, f"{call} of {types}", sql, [str(row) for row in rows])


def calls(heading: str, name: str, function: str, overload: list[Parameter]) -> Iterator[Case]:
    """Calls with as few constants as the signature allows, and then with all but one constant."""
    is_aggregate = "ggregates" in heading
    types = [parameter.type for parameter in overload]
    columns = [values(function, at, type) for at, type in enumerate(types)]
    if is_aggregate:
        # DuckDB's running statistics overflow where ours do not.
        columns = [[it for it in all if it not in ("1e300", "nan", "inf")] for all in columns]
    if any(parameter.is_tame for parameter in overload):
        calm = [[it for it in all if not EXTREME.search(it)] for all in columns]
        if calm == columns or not all(calm):
            return
        columns = calm
    required = next((at for at, it in enumerate(overload) if it.is_constant), len(overload))
    patterns = [list(range(required, len(overload)))]
    if not is_aggregate and heading != "Window functions" and required > 1:
        takes_name_first = function.startswith(
            ("date_", "strftime", "timezone", "format", "printf")
        )
        patterns.append([0] if takes_name_first else list(range(1, len(overload))))
    for fixed in patterns:
        free = [at for at in range(len(overload)) if at not in fixed]
        rows = some([[*columns[at], None] for at in free], MOST_ROWS)
        most = (
            MOST_CONSTANTS if any(not {*columns[at]} <= {*VALUES[types[at]]} for at in fixed) else 3
        )
        for constants in some([[*columns[at]] for at in fixed], most):
            spelled = {at: f"c{column}" for column, at in enumerate(free)}
            spelled |= {at: literal(it, types[at]) for at, it in zip(fixed, constants, strict=True)}
            arguments = [spelled[at] for at in range(len(overload))]
            if name == "approx_quantile":
                arguments[1] = arguments[1].replace("DOUBLE", "FLOAT")
            if is_aggregate and arguments:
                call = spell(name, arguments)
                yield plain_aggregate_case(name, call, rows, [types[at] for at in free])
                arguments[-1] += " ORDER BY n"
            make = window_case if heading == "Window functions" else scalar_case
            make = aggregate_case if is_aggregate else make
            yield make(name, spell(name, arguments), rows, [types[at] for at in free])


def tame(overload: list[Parameter]) -> list[Parameter]:
    return [Parameter(it.type, it.is_constant, is_tame=True) for it in overload]


def function_cases() -> Iterator[Case]:
    """An entry's first name gets every call. Its other names each get a few."""
    for heading, names, overloads in definitions():
        for name in names:
            cases = (
                it
                for each in (*overloads, *map(tame, overloads))
                for it in calls(heading, name, names[0], each)
            )
            yield from cases if name == names[0] else itertools.islice(cases, 8)


def mixed_type_cases() -> Iterator[Case]:
    for a, b in itertools.combinations(OPERANDS, 2):
        operations = [f"({b}) {symbol} ({a})" for symbol in ("-", "*", "/", "%", "=", "<")]
        for call in (*operations, f"coalesce({a}, {b})"):
            yield Case("mixed", call, f"SELECT typeof({call}), ({call})::VARCHAR", [""])


def cast_cases() -> Iterator[Case]:
    all_texts = sorted({text for texts in VALUES.values() for text in texts} | {*TEXTS})
    for source, target in itertools.product(VALUES, VALUES):
        is_nested = [
            it.endswith("]") or it.startswith(("STRUCT", "MAP")) for it in (source, target)
        ]
        if is_nested[0] == is_nested[1] or {source, target} & {"VARCHAR", "JSON"}:
            texts = all_texts if source == "VARCHAR" else VALUES[source]
            rows: list[Row] = [(text,) for text in (*texts, None)]
            yield scalar_case("cast", f"CAST(c0 AS {target})", rows, [source])
            calm = [row for row in rows if not EXTREME.search(row[0] or "")]
            if source.startswith(("DOUBLE", "DECIMAL", "DATE")) and calm != rows:
                yield scalar_case("cast", f"CAST(c0 AS {target})", calm, [source])
            if source in ("VARCHAR", "JSON"):
                yield scalar_case("cast", f"TRY_CAST(c0 AS {target})", rows, [source])
