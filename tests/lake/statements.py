"""Random statements for a history. Every table has the column `id`, whose values are unique."""

import random
from dataclasses import dataclass, field

# For each type, a value that follows from the integer {n}.
VALUES = {
    "BOOLEAN": "{n} % 3 = 0",
    "TINYINT": "{n} % 100 - 50",
    "INTEGER": "{n} * 7 % 1000 - 500",
    "BIGINT": "{n} * 1000000007",
    "UINTEGER": "{n} % 9",
    "UBIGINT": "18446744073709551615::UBIGINT - ({n})::UBIGINT",
    "FLOAT": "({n} % 40)::FLOAT / 10::FLOAT",
    "DOUBLE": "CASE {n} % 13 WHEN 0 THEN 'nan'::DOUBLE WHEN 1 THEN '-inf' ELSE {n} / 8 END",
    "DECIMAL(9,2)": "({n} % 500)::DECIMAL(7,2) - 3.25",
    "DECIMAL(30,4)": "({n})::DECIMAL(20,0) * 1000000.0001",
    "VARCHAR": "['', 'NULL', 'a/b', 'it''s', 'é, ü', '..', 'k=v%', 'plain'][{n} % 8 + 1]",
    "BLOB": "('\\x00\\xFF' || {n} % 5)::BLOB",
    "UUID": "('00000000-0000-4000-8000-' || lpad(({n})::VARCHAR, 12, '0'))::UUID",
    "DATE": "DATE '2023-12-25' + ({n} % 12)::INTEGER",
    "TIME": "TIME '01:02:03.5' + INTERVAL ({n} % 50) MINUTE",
    "TIMESTAMP": "TIMESTAMP '2023-12-31 20:00:00.25' + INTERVAL ({n} % 9) HOUR",
    "TIMESTAMPTZ": "(TIMESTAMP '2024-02-28 22:00:00' + INTERVAL ({n} % 7) HOUR)::TIMESTAMPTZ",
    "INTERVAL": "to_months(({n} % 14)::INTEGER) + to_days(({n} % 3)::INTEGER) + to_seconds({n})",
    "INTEGER[]": "CASE WHEN {n} % 4 = 0 THEN [] ELSE [{n}, NULL] END",
    "VARCHAR[]": "['a,b', ' ', 'NULL', 'x' || {n}, '[\\']",
    "STRUCT(x INTEGER, y VARCHAR)": "{{'x': {n}, 'y': 'a, b' || {n} % 3}}",
    "MAP(VARCHAR, INTEGER)": "MAP {{'k': {n}, 'a=b': NULL}}",
}
WIDER = {"TINYINT": "INTEGER", "INTEGER": "BIGINT", "UINTEGER": "BIGINT", "FLOAT": "DOUBLE"}
DEFAULTS = {"INTEGER": "42", "VARCHAR": "'none'", "DOUBLE": "1.5", "DATE": "'2020-02-02'"}
FEW_VALUES = ("BOOLEAN", "UINTEGER", "VARCHAR", "DATE")
ORDERED = ("TINYINT", "INTEGER", "BIGINT", "FLOAT", "DOUBLE", "DECIMAL(9,2)", "DECIMAL(30,4)")
ORDERED += (*FEW_VALUES, "UBIGINT", "UUID", "TIME", "TIMESTAMP", "TIMESTAMPTZ", "BLOB")
MOST_TABLES = 3


@dataclass
class Table:
    name: str
    columns: dict[str, str]
    # The columns that the table has ever been partitioned or sorted by, which stay as they are.
    in_layout: set[str] = field(default_factory=set)


@dataclass
class Statement:
    sql: str
    # Whether it means nothing for a plain table.
    is_only_for_lakes: bool = False


class Statements:
    """Follows the definitions that its statements leave."""

    def __init__(self, chance: random.Random):
        self.chance = chance
        self.tables: list[Table] = []
        self.last_number = 0
        self.next_id = 0

    def change(self, prunes) -> Statement:
        """With `prunes`, filters are ones that an engine can use to skip files."""
        if not self.tables or (len(self.tables) < MOST_TABLES and self.chance.random() < 0.05):
            return self.create()
        kinds = {self.alter: 3, self.lay_out: 2, self.rename_or_drop: 0.4, None: 12}
        [kind] = self.chance.choices(list(kinds), list(kinds.values()))
        return kind(self.chance.choice(self.tables)) if kind else self.edit(prunes)

    def edit(self, prunes) -> Statement:
        table = self.chance.choice(self.tables)
        kinds = {self.insert: 5, self.delete: 3, self.update: 3, self.merge: 1}
        [kind] = self.chance.choices(list(kinds), list(kinds.values()))
        return Statement(kind(table, prunes))

    def maintenance(self) -> str:
        return self.chance.choice(
            [
                "CALL ducklake_flush_inlined_data('lake')",
                "CALL ducklake_merge_adjacent_files('lake')",
                "CALL ducklake_rewrite_data_files('lake', delete_threshold => 0.1)",
                "CALL ducklake_cleanup_old_files('lake', cleanup_all => true)",
                "CALL ducklake_delete_orphaned_files('lake', cleanup_all => true)",
            ]
        )

    def condition(self, table, prunes) -> str:
        low = self.chance.randrange(self.next_id + 1)
        key = "id" if prunes else "id % 1000000"
        conditions = [
            f"{key} = {low}",
            f"{key} BETWEEN {low} AND {low + self.chance.choice([3, 30, 300])}",
            f"id % {self.chance.choice([2, 7, 40])} = 1",
        ]
        for name, kind in table.columns.items():
            if prunes and kind in ORDERED:
                comparison = self.chance.choice(["=", "=", "<", ">=", "<>"])
                conditions += [f"{name} {comparison} {value(kind, low)}", f"{name} IS NULL"]
        return self.chance.choice(conditions)

    def name(self, prefix):
        self.last_number += 1
        return f"{prefix}{self.last_number}"

    def create(self):
        kinds = self.chance.sample(list(VALUES), self.chance.randint(1, 5))
        table = Table(self.name("t"), {self.name("c"): kind for kind in kinds})
        self.tables.append(table)
        columns = ", ".join(f"{name} {kind}" for name, kind in table.columns.items())
        return Statement(f"CREATE TABLE {table.name} (id INTEGER, {columns})")

    def new_rows(self, table, overlap=0):
        first, count = max(0, self.next_id - overlap), self.chance.choice([1, 3, 10, 11, 60])
        self.next_id = max(self.next_id, first + count)
        values = "".join(
            f", CASE WHEN i % 11 <> {at} THEN {value(kind, 'i')} END AS {name}"
            for at, (name, kind) in enumerate(table.columns.items())
        )
        return f"SELECT i::INTEGER AS id{values} FROM range({first}, {first + count}) AS r(i)"

    def insert(self, table, _):
        return f"INSERT INTO {table.name} {self.new_rows(table)}"

    def delete(self, table, prunes):
        return f"DELETE FROM {table.name} WHERE {self.condition(table, prunes)}"

    def update(self, table, prunes):
        name, kind = self.chance.choice(list(table.columns.items()))
        new = value(kind, f"id::BIGINT + {self.chance.randrange(20)}")
        return f"UPDATE {table.name} SET {name} = {new} WHERE {self.condition(table, prunes)}"

    def merge(self, table, prunes):
        name = self.chance.choice(list(table.columns))
        key = "t.id" if prunes else "t.id % 1000000"
        return (
            f"MERGE INTO {table.name} t USING ({self.new_rows(table, overlap=8)}) s "
            f"ON {key} = s.id WHEN MATCHED THEN UPDATE SET {name} = s.{name} "
            "WHEN NOT MATCHED THEN INSERT"
        )

    def alter(self, table):
        free = [name for name in table.columns if name not in table.in_layout]
        name = self.chance.choice(free) if free else None
        roll = self.chance.random()
        if name and roll < 0.2 and len(table.columns) > 1:
            del table.columns[name]
            action = f"DROP COLUMN {name}"
        elif name and roll < 0.4:
            new = self.name("c")
            table.columns = {new if it == name else it: kind for it, kind in table.columns.items()}
            action = f"RENAME COLUMN {name} TO {new}"
        elif name and table.columns[name] in WIDER:
            table.columns[name] = WIDER[table.columns[name]]
            action = f"ALTER COLUMN {name} TYPE {table.columns[name]}"
        else:
            name, kind = self.name("c"), self.chance.choice([*VALUES, *DEFAULTS])
            table.columns[name] = kind
            default = f" DEFAULT {DEFAULTS[kind]}" if kind in DEFAULTS and roll < 0.8 else ""
            action = f"ADD COLUMN {name} {kind}{default}"
        return Statement(f"ALTER TABLE {table.name} {action}")

    def lay_out(self, table):
        name, kind = self.chance.choice([("id", "INTEGER"), *table.columns.items()])
        actions = ["RESET PARTITIONED BY", "RESET SORTED BY"]
        if kind in ORDERED:
            actions += [f"SET SORTED BY ({name} DESC)", f"SET PARTITIONED BY (bucket(3, {name}))"]
        if kind in FEW_VALUES:
            actions += [f"SET PARTITIONED BY ({name})"] * 2
        if kind in ("DATE", "TIMESTAMP", "TIMESTAMPTZ"):
            actions += [f"SET PARTITIONED BY (year({name}), day({name}))"] * 2
        table.in_layout.add(name)
        return Statement(f"ALTER TABLE {table.name} {self.chance.choice(actions)}", True)

    def rename_or_drop(self, table):
        old = table.name
        if self.chance.random() < 0.4:
            self.tables.remove(table)
            return Statement(f"DROP TABLE {old}")
        table.name = self.name("t")
        return Statement(f"ALTER TABLE {old} RENAME TO {table.name}")


def value(kind, number):
    return f"CAST({VALUES[kind].format(n=f'({number})::BIGINT')} AS {kind})"
