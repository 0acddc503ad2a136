"""Names for the types of arguments. Only type checkers import this."""

import os
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, Literal, Protocol, TypeAlias


class ArrowSchema(Protocol):
    def __arrow_c_schema__(self) -> object: ...


class ArrowStream(Protocol):
    def __arrow_c_stream__(self, requested_schema: Any = None) -> object: ...


class Readable(Protocol):
    def read(self, size: int, /) -> bytes: ...


class Writable(Protocol):
    def write(self, data: bytes, /) -> object: ...


Path: TypeAlias = str | os.PathLike[str]
Source: TypeAlias = Path | bytes | bytearray | memoryview | Readable
Target: TypeAlias = Path | Writable
Columns: TypeAlias = Mapping[str, Iterable[Any]] | Iterable[tuple[str, Iterable[Any]]]
Data: TypeAlias = Columns | Iterable[Mapping[str, Any]] | ArrowStream
SchemaLike: TypeAlias = ArrowSchema | Mapping[str, str | type | ArrowSchema]
Features: TypeAlias = Mapping[str, Any] | bool
Codec: TypeAlias = Literal["none", "snappy", "gzip", "zstd", "brotli", "lz4"]
Comparison: TypeAlias = tuple[str, str, Any]
Filters: TypeAlias = Sequence[Comparison] | Sequence[Sequence[Comparison]]
Rows: TypeAlias = Iterable[int | range]
Limits: TypeAlias = Mapping[str, int]
TimeUnit: TypeAlias = Literal["s", "ms", "us", "ns"]
StorageOptions: TypeAlias = Mapping[str, Any]
