"""The constants, type objects and constructors that DB-API 2.0 asks of a module."""

import datetime

apilevel = "2.0"
threadsafety = 2
paramstyle = "qmark"


class TypeGroup:
    """Equals the type in a cursor's description if that is one of its members."""

    def __init__(self, *members: str) -> None:
        self._members = members

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, str):
            return self is other
        return not other.endswith("]") and other.partition("(")[0] in self._members

    def __hash__(self) -> int:
        return hash(self._members)


STRING = TypeGroup("VARCHAR", "JSON", "ENUM")
BINARY = TypeGroup("BLOB")
NUMBER = TypeGroup(
    *("TINYINT", "SMALLINT", "INTEGER", "BIGINT", "HUGEINT", "FLOAT", "DOUBLE", "DECIMAL"),
    *("UTINYINT", "USMALLINT", "UINTEGER", "UBIGINT"),
)
DATETIME = TypeGroup("DATE", "TIME", "TIMESTAMP", "TIMESTAMP_NS", "TIMESTAMP WITH TIME ZONE")
ROWID = TypeGroup()

Date = datetime.date
Time = datetime.time
Timestamp = datetime.datetime
Binary = bytes
DateFromTicks = datetime.date.fromtimestamp
TimestampFromTicks = datetime.datetime.fromtimestamp


def TimeFromTicks(ticks: float) -> datetime.time:
    return TimestampFromTicks(ticks).time()
