"""What counts as a source to read, and as a place to write."""

from __future__ import annotations

import io
import os
from _thread import allocate_lock

from ._errors import FileError, FileIsADirectoryError, InvalidInputError, TypeMismatchError
from ._native import Input, Writer

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

    from ._typing import Source, StorageOptions, Target


def path_of(path: object, argument: str) -> str:
    if not isinstance(path, str | bytes | os.PathLike):
        raise TypeMismatchError(f"`{argument}` must be a path, not {type(path).__name__}")
    text = os.fsdecode(path)
    if not text or "\0" in text:
        raise InvalidInputError(f"`{argument}` must be a path, not {text!r}")
    return text


def is_url(place: object) -> bool:
    """Whether `place` starts as `s3://` or `simplecache::s3://` does. One letter is a Windows drive."""
    scheme, separator, _ = place.partition("://") if isinstance(place, str) else ("", "", "")
    return bool(separator) and len(scheme) > 1 and all(letter.isalnum() or letter in "+-_:" for letter in scheme)


def _check_binary(file: object, method: str, wanted: str) -> None:
    if isinstance(file, io.TextIOBase):
        raise TypeMismatchError(f'the file is open in text mode; open it with "{method[0]}b", or pass its `.buffer`')
    if not hasattr(file, method):
        raise TypeMismatchError(f"{wanted}, not {type(file).__name__}")


def open_source(source: Source, storage_options: StorageOptions | None = None, *, in_order: bool = False) -> Input:
    """Opens a path, a URL, bytes or a file object.

    A file object that can seek is read where needed, and counts from its start. Any other, and with
    `in_order` every one, is read from where it stands to its end.
    """
    if isinstance(source, str) and is_url(source):
        from ._remote import find

        if remote := find(source, storage_options):
            return remote.open()
        raise FileIsADirectoryError(f"{source} is a folder or a glob; `read_parquet` and `ParquetDataset` take those")
    if isinstance(source, str | os.PathLike):
        return Input.from_path(path_of(source, "source"))
    if isinstance(source, bytes):
        return Input.from_bytes(source)
    if isinstance(source, io.BytesIO) and not in_order:
        return Input.from_bytes(source.getvalue())
    if not hasattr(source, "read"):
        try:
            # A copy, since the original can change under the arrays that we return.
            return Input.from_bytes(memoryview(source).tobytes())
        except TypeError:
            pass
    _check_binary(source, "read", "the source must be a path, bytes or a binary file object")
    file: Any = source
    name = name if isinstance(name := getattr(file, "name", None), str) else None
    if in_order or not (file.seekable() if hasattr(file, "seekable") else hasattr(file, "seek")):
        return Input.from_stream(lambda count: _read(file, count), name)
    file.seek(0, os.SEEK_END)
    return Input.from_ranges(file.tell(), _FileRanges(file), name)


def _read(file: Any, count: int) -> bytes:
    data = file.read(count)
    if data is None or isinstance(data, str):
        raise TypeMismatchError(f"the file's `read` gave {type(data).__name__}; pass a blocking, binary file")
    return bytes(data)


class _FileRanges:
    """Reads ranges of a file object, for any number of threads."""

    def __init__(self, file: Any) -> None:
        self._file = file
        self._lock = allocate_lock()

    def __call__(self, ranges: list[tuple[int, int]]) -> list[bytes]:
        with self._lock:
            return [self._read(start, end - start) for start, end in ranges]

    def _read(self, start: int, count: int) -> bytes:
        self._file.seek(start)
        parts = []
        # The caller reports a range that comes up short.
        while count > 0 and (part := _read(self._file, count)):
            parts.append(part)
            count -= len(part)
        return b"".join(parts)


def open_writer(where: Target, format: str, options: dict[str, Any]) -> Writer:
    """Starts a file at a path or URL, where it appears only when it is finished, or in a file object."""
    if isinstance(where, str | os.PathLike):
        path = path_of(where, "where")
        if format == "jsonl" and options.get("compression") is None:
            options = options | {"compression": {".gz": "gzip", ".zst": "zstd"}.get(os.path.splitext(path)[1].lower())}
        return writer_at(path, options, lambda at: Writer.to_path(format, options, at))
    _check_binary(where, "write", "`where` must be a path or a binary file object")
    return Writer.to_function(format, options, lambda data: _write_all(where, data))


def writer_at(place: str, options: dict[str, Any], start: Callable[[str], Writer]) -> Writer:
    """The writer that `start` makes for a local path. For a URL, its output is uploaded when it finishes."""
    if not is_url(place):
        return start(place)
    from typing import cast

    from ._remote import Upload

    return cast(Writer, Upload(place, options.get("storage_options"), start))


def _write_all(file: Any, data: bytes) -> None:
    while data:
        count = file.write(data)
        # A raw file may take only a part. Many other objects return nothing, and take all.
        if not isinstance(count, int) and not isinstance(file, io.RawIOBase):
            return
        if not count:
            raise FileError("the file object takes no more bytes; pass a blocking file")
        data = data[count:]
