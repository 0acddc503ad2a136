"""Telling the shapes of data apart, and handing each to the native writer."""

from __future__ import annotations

import sys

from ._errors import Error, TypeMismatchError
from ._objects import derives, is_tensor

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable, Iterator
    from typing import Any

    from ._native import Writer

_SHAPES = "a dict of columns, (name, values) pairs, an iterable of row dicts, or Arrow data"
_NOTHING = object()


def write(writer: Writer, data: Any) -> None:
    """Adds columns, rows or Arrow data."""
    if type(data) is dict:
        return _write_columns(writer, data.items())
    # Without pyarrow, pandas has no Arrow stream to give.
    if hasattr(data, "__arrow_c_stream__") and (_has_pyarrow() or not derives(type(data), "pandas", "DataFrame")):
        return writer.write_arrow(data)
    if hasattr(data, "keys"):
        return _write_columns(writer, ((name, data[name]) for name in data.keys()))
    if isinstance(data, str | bytes | bytearray) or not _is_iterable(data):
        raise TypeMismatchError(f"the data must be {_SHAPES}, not {type(data).__name__}")
    items = iter(data)
    first = next(items, _NOTHING)
    if first is _NOTHING:
        return None
    if hasattr(first, "keys"):
        # Rows that are in memory already can all be seen before the types are fixed.
        return writer.write_rows(_chain(first, items), isinstance(data, list | tuple))
    return _write_columns(writer, map(_pair, _chain(first, items)))


def _has_pyarrow() -> bool:
    """Whether pandas found pyarrow, which it imports if it can."""
    return sys.modules.get("pyarrow") is not None


def _chain(first: object, rest: Iterator[object]) -> Iterator[Any]:
    from itertools import chain

    return chain([first], rest)


def _is_iterable(value: object) -> bool:
    return hasattr(value, "__iter__") or hasattr(value, "__getitem__")


def _pair(item: object) -> tuple[object, object]:
    if not isinstance(item, tuple | list) or len(item) != 2:
        raise TypeMismatchError(f"the data must be {_SHAPES}, but it holds a {type(item).__name__} that is no pair")
    return item[0], item[1]


def _write_columns(writer: Writer, columns: Iterable[tuple[object, object]]) -> None:
    prepared = []
    for name, values in columns:
        try:
            prepared.append((name, values, False) if type(values) is list else (name, *_column(values)))
        except Error as error:
            error.column = str(name)
            error.args = (f'column "{name}": {error}',)
            raise
    writer.write_columns(prepared)


def _column(values: Any) -> tuple[object, bool]:
    """What the native writer takes for a column, and whether that is Arrow data."""
    cls = type(values)
    if derives(cls, "pandas", "Series") or derives(cls, "pandas", "Index"):
        return _pandas_column(values)
    if hasattr(values, "__arrow_c_array__") or hasattr(values, "__arrow_c_stream__"):
        return values, True
    if derives(cls, "numpy", "ndarray") or is_tensor(cls):
        from ._numpy import column

        return column(values), False
    if isinstance(values, set | frozenset):
        raise TypeMismatchError("a set has no order, so its values would not line up with the rows; pass a list")
    is_one_value = isinstance(values, str | bytes | bytearray | memoryview) or hasattr(values, "keys")
    if is_one_value or not _is_iterable(values) or derives(cls, "numpy", "generic"):
        raise TypeMismatchError(
            f"a column must be a list or another iterable of values, not {cls.__name__}; for one row, pass `[value]`"
        )
    return values, False


def _pandas_column(values: Any) -> tuple[object, bool]:
    if derives(type(values.dtype), "numpy", "dtype"):
        return _column(values.to_numpy())
    # The types that pandas adds to numpy's need pyarrow to cross as they are.
    if _has_pyarrow() and hasattr(values, "__arrow_c_stream__"):
        return values, True
    return _column(values.to_numpy(dtype=object, na_value=None))
