"""Reorders the tables that a query lists with commas."""

import random
import re
from collections.abc import Iterator
from itertools import groupby

TOKEN = re.compile(r"--.*|'[^']*'|\"[^\"]*\"|\w+|\s+|.")
AFTER_FROM = {
    "where",
    "group",
    "having",
    "window",
    "order",
    "limit",
    "union",
    "intersect",
    "except",
}


def shuffled(sql: str, generator: random.Random) -> str:
    tokens = (token for token in TOKEN.findall(sql) if not token.startswith("--"))
    return shuffled_level(tokens, generator)


def shuffled_level(tokens: Iterator[str], generator: random.Random) -> str:
    """The text up to the bracket that closes this level."""
    parts = []
    while (token := next(tokens, ")")) != ")":
        parts.append(f"({shuffled_level(tokens, generator)})" if token == "(" else token)
    words = [part.lower() for part in parts]
    for start in reversed([at + 1 for at, word in enumerate(words) if word == "from"]):
        end = next((at for at in range(start, len(words)) if words[at] in AFTER_FROM), len(words))
        runs = groupby(parts[start:end], lambda part: part == ",")
        items = ["".join(item) for is_comma, item in runs if not is_comma]
        parts[start:end] = [f" {','.join(generator.sample(items, len(items)))} "]
        del words[start + 1 : end]
    return "".join(parts)
