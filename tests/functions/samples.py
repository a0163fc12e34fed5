"""The edge values of each type, as text that both engines cast. Every type also gets NULL."""

INTEGERS = ["0", "1", "2", "3", "-1", "-2", "7", "15", "-25", "100"]
STRUCT = "STRUCT(a INTEGER, b VARCHAR)"
LONG = "The Quick [brown] fox, at {zero} @ A-Z"
TIMES = [
    "1970-01-01 00:00:00",
    "1969-12-31 23:59:59.5",
    "2024-02-29 13:04:05.678901",
    "2021-01-03 00:30:00",
    "2023-01-31 23:00:00",
    "1899-07-04 12:00:00",
    "infinity",
]

VALUES = {
    "BOOLEAN": ["true", "false"],
    "TINYINT": ["0", "3", "-2", "127", "-128"],
    "SMALLINT": ["0", "3", "-2", "32767", "-32768"],
    "INTEGER": [*INTEGERS, "2147483647", "-2147483648"],
    "BIGINT": [*INTEGERS, "1700000000123", "9223372036854775807", "-9223372036854775808"],
    "HUGEINT": ["0", "3", "-2", str(2**127 - 1), str(-(2**127)), str(2**64)],
    "UTINYINT": ["0", "3", "255"],
    "USMALLINT": ["0", "3", "65535"],
    "UINTEGER": ["0", "3", "4294967295"],
    "UBIGINT": ["0", "3", "18446744073709551615"],
    "FLOAT": ["0", "0.1", "-2.5", "3", "3e38", "nan", "-inf"],
    "DOUBLE": ["0", "0.5", "1", "-1", "2.5", "-3.5", "12.345", "1e-7", "1e300", "nan", "inf"],
    "DECIMAL(4,1)": ["0", "2.5", "-2.5", "3.5", "999.9", "-0.1"],
    "DECIMAL(18,4)": ["0", "1.2345", "-15.005", "99999999999999.9999"],
    "DECIMAL(38,10)": ["0", "0.0000000001", "-1234567890123456789012345678.5"],
    "VARCHAR": [
        "",
        "a",
        "b",
        " a b ",
        "abcabc",
        "Straße ünd ça, long past a view",
        "%a_",
        "12",
        LONG,
    ],
    "BLOB": ["", "a", r"\x00\xFF", "0123456789abcdef"],
    "UUID": ["00112233-4455-6677-8899-aabbccddeeff", "0196f97a-db14-71c3-9132-9f0b1334466f"],
    "DATE": [*(time.split()[0] for time in TIMES), "0044-03-15 (BC)", "-infinity"],
    "TIME": ["00:00:00", "13:04:05.678901", "23:59:59"],
    "TIMESTAMP": TIMES,
    "TIMESTAMPTZ": TIMES[:3],
    "TIMESTAMP_NS": ["2024-02-29 13:04:05.678901234", "1969-12-31 23:59:59.9999999", "infinity"],
    "INTERVAL": ["0 days", "1 month", "-3 days", "90 minutes", "14 months 9 days 01:02:03.5"],
    "JSON": [
        "null",
        "true",
        "-1.50",
        '"a\\u00e9\\n"',
        "[1, [2], null]",
        '{"a": {"b": [1, "x"]}, "b": null, "c": 2}',
        '{"c": 2}',
        '{ "\\u0061" : 5 , "bb": [] }',
    ],
    "ENUM('x', 'y')": ["x", "y"],
    "INTEGER[]": ["[]", "[1]", "[3, NULL, 1, 3]", "[2, 7, 1, 8, 2]"],
    "BIGINT[]": ["[]", "[2, 1]", "[0, 9]", "[NULL]"],
    "BOOLEAN[]": ["[]", "[true]", "[false, true, true]", "[NULL]"],
    "FLOAT[]": ["[1, 2]", "[0.5, -4]"],
    "DOUBLE[]": ["[1, 2]", "[0.5, -4]", "[1]"],
    "VARCHAR[]": ["[]", "[a]", "[b, NULL, '', a, b]"],
    "INTEGER[][]": ["[]", "[[1, NULL], NULL, [], [2]]"],
    "STRUCT(a INTEGER, b VARCHAR)": ["{a: 1, b: x}", "{a: NULL, b: 'it, too'}"],
    "STRUCT(a INTEGER, b VARCHAR)[]": ["[]", "[{a: 1, b: x}, {a: 2, b: NULL}]", "[{a: NULL}]"],
    "MAP(INTEGER, VARCHAR)": ["{}", "{1=a, 2=NULL}", "{3=c, 1=b}"],
    "MAP(VARCHAR, INTEGER)": ["{a=1, b=NULL}"],
}

# The types that are tried where a signature leaves the type open.
STAND_INS = {
    "DECIMAL": ["DECIMAL(4,1)", "DECIMAL(18,4)", "DECIMAL(38,10)"],
    "T": ["INTEGER", "VARCHAR", "DOUBLE", "INTEGER[]"],
    "ANY": ["INTEGER", "VARCHAR", "BOOLEAN", "INTEGER[]", "DOUBLE", "DECIMAL(4,1)", "DATE", STRUCT],
    "K": ["INTEGER", "VARCHAR"],
    "V": ["VARCHAR", "INTEGER"],
    "STRUCT": [STRUCT],
    "ENUM": ["ENUM('x', 'y')"],
}

PARTS = [
    *["year", "quarter", "month", "week", "day", "hour", "minute", "second", "millisecond"],
    *["microsecond", "decade", "century", "millennium", "dow", "isodow", "doy", "isoyear"],
    *["yearweek", "epoch"],
]
PATTERNS = ["", "a", "^a.*c$", "(a)(b)?", r"\w+", r"\s|,", "[^a-c]", "x*", "A|ß"]
PATHS = ["$", "a", "$.a.b[1]", "$.a.b[#-2]", "$[1][0]", "/a/b/0", "$.b", "$.*", "$[*]", '$."c"']
SMALL = ["-1", "0", "1", "2", "5"]
FRACTIONS = ["0", "0.25", "0.5", "0.9", "1"]

# Values for one argument, by a pattern for the function's names, its position and its type. They
# replace the type's own where those would be meaningless, or would make a result too large.
SPECIAL = {
    ("date_part|date_trunc|date_diff|date_sub", 0, "VARCHAR"): PARTS,
    ("time_bucket", 0, "INTERVAL"): ["1 month", "5 months", "7 days", "90 minutes"],
    ("date_part", 0, "VARCHAR[]"): ["[hour, epoch]"],
    ("parse_.*", 0, "VARCHAR"): ["", "/", "a", "/a/b.c.d", "a//b/", r"a\b.c"],
    ("array_length", 1, "BIGINT"): ["1"],
    ("timezone", 0, "VARCHAR"): ["UTC", "America/New_York", "asia/kolkata", "Nowhere"],
    ("strftime", 1, "VARCHAR"): [
        "%a %A %b %B %c %-d %f %g %G %I %j %n %p %u %U %V %w %W %x %X %y %z%%"
    ],
    ("make_timestamp(tz)?", -1, "BIGINT"): ["1", "2", "12"],
    ("strftime", 0, "VARCHAR"): ["%d/%m/%Y"],
    (".*strptime", 0, "VARCHAR"): ["2024-02-29", "2023-2-29", "3 Mar 68 1:02 pm", "2024-060 +0130"],
    (".*strptime", 1, "VARCHAR"): ["%Y-%m-%d", "%-d %b %y %I:%M %p", "%Y-%j %z"],
    (".*strptime", 1, "VARCHAR[]"): ["['%Y-%d-%m', '%Y-%m-%d']"],
    ("regexp_(?!escape).*", 1, "VARCHAR"): PATTERNS,
    ("regexp_(matches|full_match|split_to_array|extract)", 2, "VARCHAR"): ["i", "l"],
    ("regexp_extract.*", 2, "INTEGER"): ["0", "1", "2"],
    ("regexp_extract", 2, "VARCHAR[]"): ["[x]"],
    ("regexp_extract.*", 3, "VARCHAR"): ["i"],
    ("regexp_replace", 2, "VARCHAR"): ["", r"<\0$1>", r"\1"],
    ("regexp_replace", 3, "VARCHAR"): ["g", "i"],
    (r"~~\*?|i?like_escape", 1, "VARCHAR"): [
        "",
        "%",
        "a",
        "A%",
        "%c",
        "_",
        "%a%c%",
        "$%a$_",
        "%ß_ %",
    ],
    ("i?like_escape", 2, "VARCHAR"): ["", "$", "ab"],
    ("~~~", 1, "VARCHAR"): ["*", "?", "a*c", "[!a]", "[a-c]*", "[", r"\%*"],
    ("json_(extract.*|value|exists|type|keys|array_length)", 1, "VARCHAR"): PATHS,
    ("json_(set|insert|replace|remove)", 1, "VARCHAR"): [*PATHS, "$[#]", "$[3]", "$.n[0].m"],
    ("json_extract.*", 1, "VARCHAR[]"): ["[a, $.c, z]"],
    ("json_(extract.*|value)", 1, "BIGINT"): SMALL,
    ("json_valid", 0, "VARCHAR"): ["", "1", "{a}", '{"a": [1]}', "[1"],
    ("json_transform.*", 1, "VARCHAR"): [
        '{"c": "VARCHAR", "z": "DOUBLE"}',
        '{"c": "INT"}',
        '["INTEGER"]',
    ],
    ("format", 0, "VARCHAR"): [
        "{}",
        "{{{1} {0}}}",
        "{:>6}|",
        "{:*^9}",
        "{:+08.2f}",
        "{:,}",
        "{:#x}",
    ],
    ("printf", 0, "VARCHAR"): ["%s%%", "%-5d|", "%05d", "%.2f", "%e", "%g", "%X", "%2$s %1$s"],
    ("from_base64", 0, "VARCHAR"): ["", "YQ==", "YWJj", "?"],
    ("unhex|unbin", 0, "VARCHAR"): ["", "1", "101", "0110000101100010", "fF", "x"],
    ("url_decode", 0, "VARCHAR"): ["a%20b+c", "%C3%A9%", "%zz", "%FF"],
    ("repeat|list_resize", 1, "BIGINT"): SMALL,
    ("[lr]pad", 1, "INTEGER"): [*SMALL, "40"],
    ("round.*|trunc", 1, "INTEGER"): SMALL,
    ("substring|left|right|array_extract|array_slice|split_part|overlay", -1, "BIGINT"): INTEGERS,
    ("range|generate_series|make_time.*", -1, "BIGINT"): SMALL,
    ("range|generate_series", -1, "TIMESTAMP"): ["2024-01-31", "2024-03-31"],
    ("range|generate_series", -1, "TIMESTAMPTZ"): ["2024-01-31", "2024-03-31"],
    ("range|generate_series", 2, "INTERVAL"): ["1 month", "-20 days"],
    ("struct_extract", 1, "VARCHAR"): ["a", "B"],
    ("struct_extract", 1, "BIGINT"): ["2"],
    ("list_aggregate", 1, "VARCHAR"): ["max", "count", "string_agg"],
    ("list_sort|list_grade_up", 1, "VARCHAR"): ["ASC", "desc"],
    ("list_sort|list_grade_up", 2, "VARCHAR"): ["NULLS FIRST", "NULLS LAST"],
    ("list_reverse_sort", 1, "VARCHAR"): ["NULLS FIRST"],
    (".*quantile.*", 1, "DOUBLE"): FRACTIONS,
    (".*quantile.*", 1, "DOUBLE[]"): ["[0.75, 0.1]"],
    (".*_n|approx_top_k", -1, "BIGINT"): ["1", "3"],
    ("string_agg", 1, "VARCHAR"): ["", "; "],
    ("ntile|lag|lead|nth_value", -1, "BIGINT"): ["1", "2"],
}

# Operands of every kind that converts in its own way.
OPERANDS = [
    *["2::DECIMAL(38,0)", "1.999", "'z'::ENUM('z', '2')"],
    *["NULL", "2", "300", "5000000000", "'2'", "2.5", "2::TINYINT", "2::INTEGER", "2::BIGINT"],
    *["2::HUGEINT", "2::UTINYINT", "2::UBIGINT", "2::DECIMAL(18,3)", "2::DECIMAL(38,10)", "true"],
    *["2::FLOAT", "2::DOUBLE", "'2'::VARCHAR", "DATE '2024-01-02'", "INTERVAL 1 DAY", "[2]"],
    *["TIMESTAMP '2024-01-01'", "TIMESTAMPTZ '2024-01-01'", "'2024-01-01'::TIMESTAMP_NS"],
]

# Text for casts to read, besides the values of each type.
TEXTS = [
    *[
        " 1 ",
        "+1",
        "1.",
        ".5",
        "-2.5",
        "1e2",
        "1.5E-1",
        "1_000",
        "1__0",
        "0x1F",
        "0b11",
        "-",
        "1 2",
    ],
    *["t", "Yes", "no", "Infinity", "-nan", "1e400", "0.000000000049", "99999999999999999999"],
    *["2024-2-3", "2024/02/03", "20240203", "2023-02-29", "2024-02-03T04:05", "epoch", "24-02-03"],
    *["2024-02-03 04:05:06Z", "2024-02-03 04:05:06-03:30", "2024-02-03 24:00:00", "4:5", "25:00"],
    *["2024-03-10 02:30:00 America/New_York", "2024-11-03 01:30:00 America/New_York"],
    *["1.5 years", "1.5 months", "2.5 days", "1 week 2h ago", "-1:30", "1 fortnight", "3 ms"],
    *["{00112233445566778899AABBCCDDEEFF}", "é", "[1,]", "[ 'a''b' , \"c\" ]", "[[1]", "(1, x)"],
    *["{'b': 'x', 'a': 2}", "{c: 1}", "{1=a, 1=b}"],
]
