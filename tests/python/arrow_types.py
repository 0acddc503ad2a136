"""A column of each Arrow type that Parquet can hold, with extremes and nulls."""

import datetime as dt
import uuid
from decimal import Decimal

import pyarrow as pa


def integers(kind):
    least = -(2 ** (kind.bit_width - 1)) if pa.types.is_signed_integer(kind) else 0
    return pa.array([least, None, least + 2**kind.bit_width - 1, 1], kind)


def decimals(kind):
    most = Decimal(f"{'9' * kind.precision}e-{kind.scale}")
    return pa.array([most, None, most.copy_negate(), Decimal(f"-1e-{kind.scale}")], kind)


def counts(kind, *values):
    return pa.array([values[0], None, *values[1:]], f"int{kind.bit_width}").view(kind)


TEXT = ["warp", None, "", "ñ 日本 🧵 " * 20]
BYTES = [b"\0\xff", None, b"", bytes(range(256))]
LISTS = [[1, None], None, [], [3]]
UNITS = ["s", "ms", "us", "ns"]
DEEP = pa.list_(pa.struct({"tags": pa.map_(pa.string(), pa.list_(pa.float64())), "on": pa.date32()}))
INTEGERS = [f"{sign}int{bits}" for sign in ["", "u"] for bits in [8, 16, 32, 64]]
DECIMALS = [pa.decimal32(7, 2), pa.decimal64(18, 0), pa.decimal256(76, 30)]
DECIMALS += [pa.decimal128(precision, scale) for precision, scale in [(1, 1), (9, 2), (10, 2), (19, 4), (38, 10)]]

COLUMNS = {
    "null": pa.nulls(4),
    "bool": pa.array([True, None, False, True]),
    **{name: integers(pa.type_for_alias(name)) for name in INTEGERS},
    **{name: pa.array([1.5, None, -0.0, float("inf")], name) for name in ["float16", "float32", "float64"]},
    **{str(kind): decimals(kind) for kind in DECIMALS},
    **{name: pa.array(TEXT, name) for name in ["string", "large_string", "string_view"]},
    **{name: pa.array(BYTES, name) for name in ["binary", "large_binary", "binary_view"]},
    "fixed_size_binary": pa.array([b"abc", None, b"\0\0\0", b"\xff\xff\xff"], pa.binary(3)),
    **{name: pa.array([dt.date.min, None, dt.date.max, dt.date(1969, 12, 31)], name) for name in ["date32", "date64"]},
    **{f"time32[{unit}]": counts(pa.time32(unit), 0, 86_399, 1) for unit in UNITS[:2]},
    **{f"time64[{unit}]": counts(pa.time64(unit), 0, 86_399_999_000, 1000) for unit in UNITS[2:]},
    **{f"timestamp[{unit}]": counts(pa.timestamp(unit), -1, 2_000_000_001, 0) for unit in UNITS},
    **{f"timestamp[{unit}] zoned": counts(pa.timestamp(unit, "Asia/Tokyo"), -1000, 2 * 10**9, 0) for unit in UNITS},
    **{f"duration[{unit}]": counts(pa.duration(unit), -1, 2_000_000_001, 0) for unit in UNITS},
    "dictionary": pa.array(TEXT).dictionary_encode(),
    "ordered dictionary": pa.DictionaryArray.from_arrays(
        pa.array([2, None, 0, 2], "int8"), ["low", "mid", "high"], ordered=True
    ),
    "uuid": pa.array([uuid.UUID(int=1).bytes, None, b"\xff" * 16, b"0123456789abcdef"], pa.uuid()),
    "json": pa.array(['{"a": 1}', None, "[]", "null"], pa.json_()),
    "tensor": pa.array([[1, 2, 3, 4]] * 4, pa.list_(pa.int8(), 4)).cast(pa.fixed_shape_tensor(pa.int8(), [2, 2])),
    "list": pa.array(LISTS, pa.list_(pa.int64())),
    "large_list": pa.array(LISTS, pa.large_list(pa.int64())),
    "fixed_size_list": pa.array([[1, None], [2, 3], [4, 5], [6, 7]], pa.list_(pa.float32(), 2)),
    "list of lists": pa.array([[[1], None, []], None, [], [[None]]]),
    "struct": pa.array([{"a": 1, "b": "x"}, None, {"a": None, "b": None}, {"a": 2, "b": ""}]),
    "map": pa.array([{"a": 1, "b": None}, None, {}, {"c": 3}], pa.map_(pa.string(), pa.int32())),
    "deep": pa.array([[{"tags": {"a": [1.0, None], "b": []}, "on": dt.date(2020, 2, 29)}, None], None, [], [{}]], DEEP),
}


def table(*names):
    """The named columns, repeated until dictionaries, runs and deltas have something to work on."""
    return pa.table({name: pa.concat_arrays([COLUMNS[name]] * 80) for name in names})


def names_but(*starts):
    """The names of the columns, but for those that start in one of these ways."""
    return [name for name in COLUMNS if not name.startswith(starts)]
