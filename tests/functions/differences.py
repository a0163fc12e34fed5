"""Where Thalweg knowingly differs from DuckDB, and why."""

import re

# DuckDB gives no value for any call of these. The `_n` forms are tested under their other names.
NOT_IN_DUCKDB = {"min_n", "max_n", "arg_min_n", "arg_max_n", "every", "error", "skewness_pop"}
# DuckDB has these only as table functions.
NOT_IN_DUCKDB |= {"json_each_entries", "json_tree_entries"}

# Their values are random, or are each engine's own.
TYPE_ONLY = {
    *["random", "uuid", "uuidv4", "uuidv7", "gen_random_uuid", "hash", "version"],
}

# DuckDB gives their elements in the order of a hash table.
UNORDERED = {"list_distinct", "array_distinct", "list_intersect", "array_intersect"}

# Patterns for the lines that report a fault, in which None stands for an error.
KNOWN = [
    # We give the evident answer where DuckDB refuses.
    r"""^"(\*|multiply)".*'0 days'.*expected None""",
    r"""^"(hamming|mismatches)".* on \('',( '')?\)""",
    r"""^"(list|array)_resize".* on \(None.*expected None""",
    r"""^"epoch_ms".*TIMESTAMP_NS.*expected None""",
    r"AS (U\w+|INTERVAL)\).* on \('(-0\.1|\+1|-1\.50)',\)",
    r"AS TIME\) of \['TIMESTAMPTZ'\]",
    # We refuse what DuckDB lets pass.
    r"""^"(array|list)_slice".*'0'.*: None, expected '\[\]'""",
    r"""^"make_timestamptz".*: None,""",
    r"""^"(avg|mean)".*TIMESTAMP'\]: refused""",
    r"AS JSON\) of \['VARCHAR'\] on \('(?i:-?inf.*|-?nan|\[1,\])',\)",
    r"AS TIME\).* on \('epoch',\)",
    r"AS MAP\(INTEGER, VARCHAR\)\) of \['STRUCT.* on \(None,\)",
    # DuckDB's result is an accident: of padding, of rounding, or of which of equals comes first.
    r"""^"(format|printf)".*'(1e300|nan|inf)'""",
    r"""^"strftime".*\(BC\)""",
    r"""^"round_even".*'12.345'""",
    r"""^"parse_filename".*, None\)""",
    r"""^"approx_quantile".*on \[\('-1',\), \('-2',\)\]""",
    r"""^"mad".*99999999999999""",
    r"""^"(arg_?m(in|ax)|m(in|ax)_by)"\(c0, c1, '3'""",
    r"""^"approx_top_k".*: ['"]\[.*expected ['"]\[""",
    # A type's name quotes no field for being a keyword, and calls an empty struct a tuple.
    r"""^"(map_entries|date_?part)".*: type STRUCT""",
    r"""^"(row|struct_pack)"\(\).*: type""",
]


def is_known_difference(fault: str) -> bool:
    return any(re.search(pattern, fault) for pattern in KNOWN)
