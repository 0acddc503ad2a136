"""Turning the objects that the native pass does not know into ones that it does.

No other library is imported here: an object of a library can exist only once that is loaded.
"""

from __future__ import annotations

import os
import sys

from ._errors import TypeMismatchError
from ._native import DataType, Special

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from datetime import datetime, time
    from typing import Any

    Converter = Callable[[Any], object]

_BUILT_IN = (type(None), bool, int, float, str, bytes, list, tuple, dict)
_converters: dict[type, Converter] = {}
_types: dict[str, DataType] = {}


def pause() -> None:
    """Nothing. Entering it lets the interpreter switch threads and run signal handlers."""


def type_named(name: str) -> DataType:
    if name not in _types:
        _types[name] = DataType(name)
    return _types[name]


def type_name(spec: object) -> str:
    """The name of a type in a `schema=` dict, which may also be a Python or numpy type."""
    if isinstance(spec, type):
        name = {int: "int64", float: "float64"}.get(spec, spec.__name__)
        return {"datetime": "timestamp[us]", "time": "time[us]", "timedelta": "duration[us]"}.get(name, name)
    return str(spec)


def simplify(value: object) -> object:
    """A value of an exact built-in type, or a `Special`, that stands for `value`."""
    cls = type(value)
    convert = _converters.get(cls)
    if convert is None:
        if len(_converters) > 1000:  # Classes can be made without end.
            _converters.clear()
        convert = _converters[cls] = _converter_for(cls)
    return convert(value)


def derives(cls: type, module: str, name: str) -> bool:
    """Whether `cls` derives from the class of that name, whose module may not be loaded."""
    base = getattr(sys.modules.get(module), name, None)
    return isinstance(base, type) and issubclass(cls, base)


def _converter_for(cls: type) -> Converter:
    if cls in _BUILT_IN:
        return lambda value: value
    if derives(cls, "enum", "Enum"):
        return lambda member: simplify(member.value)
    if cls.__name__ in ("NAType", "NaTType") and cls.__module__.startswith("pandas"):
        return lambda _: None
    # These come before numpy, whose text and bytes derive from the built-in ones.
    if issubclass(cls, str):
        return str.__str__
    if issubclass(cls, bytes | bytearray | memoryview):
        # A copy, since another thread may change the original.
        return lambda value: memoryview(value).tobytes()
    if derives(cls, "numpy", "generic") or derives(cls, "numpy", "ndarray"):
        from ._numpy import converter_for

        return converter_for(cls)
    if issubclass(cls, int):
        return int.__int__
    if issubclass(cls, float):
        return float.__float__
    if issubclass(cls, list | tuple) or derives(cls, "collections", "deque") or cls is range:
        return list
    if issubclass(cls, dict) or derives(cls, "_collections_abc", "Mapping"):
        return dict
    if derives(cls, "decimal", "Decimal") or derives(cls, "_decimal", "Decimal"):
        return lambda value: Special.decimal(str(value))
    if derives(cls, "uuid", "UUID"):
        return str
    if issubclass(cls, os.PathLike):
        return os.fsdecode
    if derives(cls, "PIL.Image", "Image"):
        return _encode_image
    return _temporal_converter_for(cls) or _refuse


def _refuse(value: object) -> object:
    if isinstance(value, set | frozenset):
        raise TypeMismatchError("a set has no order to write it in; pass `sorted(value)` or a list")
    raise TypeMismatchError(
        f"a value of type {type(value).__name__} cannot be written; turn it into text, bytes, a number, a list "
        "or a dict"
    )


def _temporal_converter_for(cls: type) -> Converter | None:
    from datetime import UTC, date, datetime, time, timedelta

    naive_epoch, aware_epoch = datetime(1970, 1, 1), datetime(1970, 1, 1, tzinfo=UTC)
    micro, days = timedelta(microseconds=1), naive_epoch.toordinal()
    naive, date32, duration = type_named("timestamp[us]"), type_named("date32"), type_named("duration[us]")
    integer = Special.integer

    def timestamp(value: datetime) -> Special:
        if value.utcoffset() is None:
            return integer(naive, datetime.__sub__(value.replace(tzinfo=None), naive_epoch) // micro)
        return integer(_timestamp_type(value, "us"), datetime.__sub__(value, aware_epoch) // micro)

    if derives(cls, "pandas", "Timestamp"):
        return lambda value: integer(_timestamp_type(value, _pandas_unit(value)), _pandas_ticks(value))
    if derives(cls, "pandas", "Timedelta"):
        return lambda value: integer(type_named(f"duration[{_pandas_unit(value)}]"), _pandas_ticks(value))
    if issubclass(cls, datetime):
        return lambda value: (
            integer(naive, (value - naive_epoch) // micro) if value.tzinfo is None else timestamp(value)
        )
    if issubclass(cls, date):
        return lambda value: integer(date32, value.toordinal() - days)
    if issubclass(cls, timedelta):
        return lambda value: integer(duration, timedelta.__floordiv__(value, micro))
    return _time if issubclass(cls, time) else None


def _pandas_unit(value: Any) -> str:
    return "ns" if value.unit == "ns" else "us"


def _pandas_ticks(value: Any) -> int:
    return int(value.asm8.view("i8")) * {"s": 1_000_000, "ms": 1000}.get(value.unit, 1)


def _time(value: time) -> Special:
    if value.tzinfo is not None:
        raise TypeMismatchError("no column type holds a time of day with a zone; drop the zone, or pass a datetime")
    seconds = (value.hour * 60 + value.minute) * 60 + value.second
    return Special.integer(type_named("time[us]"), seconds * 1_000_000 + value.microsecond)


def _timestamp_type(value: datetime, unit: str) -> DataType:
    offset, zone = value.utcoffset(), value.tzinfo
    if offset is None:
        return type_named(f"timestamp[{unit}]")
    # zoneinfo and pytz know their names. Of any other zone, only the offset can be kept.
    name = getattr(zone, "key", None) or getattr(zone, "zone", None)
    if not isinstance(name, str):
        minutes, rest = divmod(abs(offset).total_seconds(), 60)
        sign = "-" if offset.days < 0 else "+"
        name = "UTC" if rest or not minutes else f"{sign}{minutes // 60:02.0f}:{minutes % 60:02.0f}"
    return type_named(f"timestamp[{unit}, tz={name}]")


def _encode_image(image: Any) -> dict[str, bytes | None]:
    """A PIL image as a file that gives back the same mode and pixels."""
    from io import BytesIO

    frames = {"save_all": True} if getattr(image, "n_frames", 1) > 1 else {}
    is_png = not frames and image.mode in ("1", "L", "LA", "P", "RGB", "RGBA", "I;16")
    if not is_png and image.mode not in ("1", "L", "LA", "P", "PA", "RGB", "RGBA", "CMYK", "LAB", "I", "F", "I;16B"):
        raise TypeMismatchError(f"no image file keeps the mode {image.mode}; convert the image, or pass its bytes")
    # Without its EXIF data, a photograph can come back on its side.
    exif = {"exif": image.info["exif"]} if is_png and "exif" in image.info else {}
    file = BytesIO()
    image.save(file, format="PNG" if is_png else "TIFF", **frames, **exif, **({} if is_png else {"compression": "raw"}))
    return {"bytes": file.getvalue(), "path": None}
