"""Where Thalweg knowingly differs from DuckDB, and why."""

import re

NOT_IN_DUCKDB = {"min_n", "max_n", "arg_min_n", "arg_max_n", "every"}

# Their values are random, or are each engine's own.
TYPE_ONLY = {
    *["random", "uuid", "uuidv4", "uuidv7", "gen_random_uuid", "hash", "version"],
    *["now", "get_current_timestamp", "current_timestamp", "transaction_timestamp"],
    *["today", "current_date"],
}

# DuckDB gives their elements in the order of a hash table.
UNORDERED = {"list_distinct", "array_distinct", "list_intersect", "array_intersect"}

# Patterns for the lines that report a fault.
KNOWN = [
    "^$",
]


def is_known_difference(fault: str) -> bool:
    return any(re.search(pattern, fault) for pattern in KNOWN)
