"""Data frames as tables: finding them by name, and handing them over."""

import sys
from collections.abc import Callable
from types import FrameType
from typing import Any

from . import _native
from .errors import CatalogException, InvalidInputException

Tables = list[tuple[str, _native.Table]]


def _is_a(value: object, module: str, name: str) -> bool:
    """Tests for a class of a library without importing it."""
    return module in sys.modules and isinstance(value, getattr(sys.modules[module], name, ()))


def is_frame(value: object) -> bool:
    return hasattr(type(value), "__arrow_c_stream__") or _is_a(value, "polars", "LazyFrame")


def as_table(frame: Any) -> _native.Table:
    if _is_a(frame, "pandas", "DataFrame"):
        import pyarrow

        # A frame's own export would turn its index into a column.
        frame = pyarrow.Table.from_pandas(frame, preserve_index=False)
    elif _is_a(frame, "polars", "LazyFrame"):
        frame = frame.collect()
    elif not is_frame(frame):
        raise InvalidInputException(f"a {type(frame).__name__} is no data frame or Arrow table")
    return _native.Table(frame.__arrow_c_stream__())


def callers_frames(statement: _native.Statement) -> dict[str, object]:
    """The data frames among the caller's variables whose names occur in the statement."""
    caller: FrameType | None = sys._getframe(1)
    while caller is not None and caller.f_globals.get("__package__") == __package__:
        caller = caller.f_back
    if caller is None:
        return {}
    own, shared = caller.f_locals, caller.f_globals
    named = ((word, own[word] if word in own else shared.get(word)) for word in statement.words())
    return {name: value for name, value in named if value is not None and is_frame(value)}


def bind_with_frames(
    frames: dict[str, object], describe: Callable[[Tables], list[tuple[str, str]]], tables: Tables
) -> list[tuple[str, str]]:
    """Adds to `tables` each frame that is missed as a table, so that none hides a real one."""
    while True:
        try:
            return describe(tables)
        except CatalogException as error:
            name = (error.place or "").strip('"')
            if name not in frames:
                raise
        tables.append((name, as_table(frames.pop(name))))
