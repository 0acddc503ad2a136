"""Putting the options of the readers into the form that the native readers take."""

from __future__ import annotations

from ._errors import InvalidInputError, TypeMismatchError
from ._objects import simplify

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

_FORM = "a list of (column, op, value), or a list of such lists"


def for_reading(arguments: dict[str, Any]) -> dict[str, Any]:
    """The options among a function's `locals()`. The native side picks those that it knows."""
    options = dict(arguments)
    if (filters := arguments.get("filters")) is not None:
        options["filters"] = _alternatives(filters)
    if (rows := arguments.get("rows")) is not None:
        options["rows"], options["row_ranges"] = _positions(rows)
    return options


def for_opening(arguments: dict[str, Any]) -> dict[str, Any]:
    """The options among a function's `locals()` that hold for as long as a Parquet file is open."""
    return {name: arguments[name] for name in ("int96_unit", "text_as_binary", "verify_checksums", "limits")}


def _is_comparison(item: object) -> bool:
    return isinstance(item, tuple | list) and len(item) == 3 and isinstance(item[1], str)


def _alternatives(filters: object) -> list[list[tuple[str, str, list[object]]]]:
    if not isinstance(filters, list | tuple):
        raise TypeMismatchError(f"`filters` must be {_FORM}, not {type(filters).__name__}")
    alternatives = [filters] if not filters or _is_comparison(filters[0]) else filters
    for comparisons in alternatives:
        if not isinstance(comparisons, list | tuple) or not all(map(_is_comparison, comparisons)):
            raise TypeMismatchError(f"`filters` must be {_FORM}, but it holds {comparisons!r:.80}")
        if not comparisons:
            raise InvalidInputError("a list in `filters` is empty; for all rows, pass None")
    return [[_comparison(*comparison) for comparison in comparisons] for comparisons in alternatives]


def _comparison(column: object, operator: str, value: Any) -> tuple[str, str, list[object]]:
    if not isinstance(column, str):
        raise TypeMismatchError(f"a filter starts with the name of a column, not with {column!r:.80}")
    operator = operator.lower()
    if operator in ("is", "is not") and value is not None:
        raise InvalidInputError(f'the filter on "{column}" can use `{operator}` only with None; use == or !=')
    if operator not in ("in", "not in"):
        return column, operator, [_literal(column, value)]
    # A generator would be empty when a split reads its filters again.
    if isinstance(value, str | bytes | bytearray) or not hasattr(value, "__len__"):
        raise TypeMismatchError(f'the filter on "{column}" needs a list or set after `{operator}`, not {value!r:.80}')
    return column, operator, [_literal(column, item) for item in value]


def _literal(column: str, value: Any) -> object:
    try:
        # An enum or a scalar of pyarrow's may hold another object that has to be converted.
        return simplify(simplify(value))
    except TypeMismatchError as error:
        raise TypeMismatchError(f'a filter cannot compare "{column}" with {value!r:.80}') from error


def _positions(rows: Any) -> tuple[list[int], list[tuple[int, int]]]:
    """The single rows and the ranges. They must be in order, since that is how they come back."""
    if isinstance(rows, str | bytes) or not hasattr(rows, "__iter__"):
        raise TypeMismatchError(f"`rows` must be a range, or a list of positions and ranges, not {rows!r:.80}")
    if isinstance(rows, set | frozenset):
        rows = sorted(rows)
    elif isinstance(rows, range) and rows.step == 1:
        rows = [rows]
    singles, ranges, end = [], [], 0
    for item in rows:
        if isinstance(item, range) and item.step == 1:
            start, stop = item.start, max(item.start, item.stop)
            ranges.append((min(start, 2**63), min(stop, 2**63)))
        elif hasattr(item, "__index__") and not isinstance(item, bool):
            start, stop = item.__index__(), item.__index__() + 1
            singles.append(start)
        else:
            raise TypeMismatchError(f"`rows` must hold positions, and ranges with a step of 1, not {item!r:.80}")
        if start < 0:
            raise InvalidInputError(f"`rows` holds {item!r}, but rows count up from 0")
        if start < end:
            raise InvalidInputError(
                f"`rows` holds {item!r} after row {end - 1}, but rows come once each and in the file's order; "
                "pass `sorted(set(rows))`"
            )
        end = stop
    return singles, ranges
