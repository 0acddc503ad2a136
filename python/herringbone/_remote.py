"""Files at URLs, through fsspec. This is imported only once a URL turns up."""

from __future__ import annotations

import os
import re
import tempfile
from collections.abc import Callable, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

from ._errors import Error, FileError, FilePermissionError, InvalidInputError, MissingFileError, UnsupportedError
from ._native import Input, Writer

_SUFFIXES = (".parquet", ".parq", ".pq")
_PATTERN = re.compile(r"[*?\[]")


@contextmanager
def _blaming(name: str) -> Iterator[None]:
    """Turns whatever a file system raises into a `FileError`."""
    try:
        yield
    except Error:
        raise
    except Exception as cause:
        kinds = {FileNotFoundError: MissingFileError, PermissionError: FilePermissionError}
        kind = next((ours for builtin, ours in kinds.items() if isinstance(cause, builtin)), FileError)
        error = kind(f"{name}: {type(cause).__name__}: {cause}")
        error.file = name
        raise error from cause


def _is_web(url: str) -> bool:
    return url.lower().startswith(("http://", "https://"))


def _shown(url: str) -> str:
    """The name of a file. The query of a web address may be a secret, and holds no partitions."""
    return url.partition("?")[0] if _is_web(url) else url


def file_system(url: str, storage_options: Mapping[str, Any] | None) -> tuple[Any, str]:
    """The file system of `url`, and the path within it."""
    try:
        from fsspec.core import url_to_fs
    except ImportError:
        raise UnsupportedError(f'{_shown(url)} needs fsspec: pip install "herringbone[remote]"') from None
    try:
        fs, path = url_to_fs(url, **(storage_options or {}))
    except (ImportError, ValueError) as cause:
        raise UnsupportedError(f"{_shown(url)}: {cause}") from cause
    return fs, path


@dataclass(frozen=True)
class RemoteFile:
    """One file of a file system. It pickles as that does."""

    fs: Any
    path: str
    size: int | None

    @property
    def name(self) -> str:
        return _shown(self.fs.unstrip_protocol(self.path))

    def open(self) -> Input:
        if self.size is not None:
            return Input.from_ranges(self.size, _Ranges(self), self.name)
        with _blaming(self.name), self.fs.open(self.path, "rb") as stream:
            return Input.from_stream(stream.read, self.name)


class _Ranges:
    """Fetches just the ranges that are asked for. A file's buffered `read` would fetch megabytes more."""

    def __init__(self, file: RemoteFile) -> None:
        self._file = file
        self._whole: bytes | None = None

    def __call__(self, ranges: list[tuple[int, int]]) -> list[bytes]:
        if self._whole is None:
            with _blaming(self._file.name):
                parts = _fetch(self._file.fs, [(self._file.path, start, end) for start, end in ranges])
            # A web server may ignore the range, and send everything.
            self._whole = next((part for part in parts if len(part) == self._file.size), None)
            if self._whole is None:
                return parts
        return [self._whole[start:end] for start, end in ranges]


def _fetch(fs: Any, ranges: list[tuple[str, int, int]]) -> list[bytes]:
    if fs.async_impl and ranges:
        parts = fs.cat_ranges(*map(list, zip(*ranges, strict=True)))
        for part in parts:
            if isinstance(part, BaseException):
                raise part
        return [bytes(part) for part in parts]

    def one(place: tuple[str, int, int]) -> bytes:
        return bytes(fs.cat_file(*place, cache_type="none"))

    # The Hub's is known to bear threads. Others, such as FTP's, share one connection.
    if fs.protocol == "hf" and len(ranges) > 1:
        with ThreadPoolExecutor(8) as pool:
            return list(pool.map(one, ranges))
    return list(map(one, ranges))


def find(url: str, storage_options: Mapping[str, Any] | None) -> RemoteFile | None:
    """The file at `url`, or `None` if that is a folder or a glob."""
    fs, path = file_system(url, storage_options)
    with _blaming(_shown(url)):
        try:
            info = fs.info(path)
        except FileNotFoundError:
            if _PATTERN.search(path) and not _is_web(url):
                return None
            raise
    return None if info["type"] == "directory" else RemoteFile(fs, path, info.get("size"))


def parquet_files(url: str, storage_options: Mapping[str, Any] | None) -> tuple[list[RemoteFile], str]:
    """What a folder or a glob stands for, by the rules for local ones, and the root of its partitions."""
    fs, path = file_system(url, storage_options)
    with _blaming(_shown(url)):
        is_folder = fs.isdir(path)
        fixed = path if is_folder else _PATTERN.split(path)[0].rpartition("/")[0]
        files = {}
        for match, info in ({path: {"type": "directory"}} if is_folder else fs.glob(path, detail=True)).items():
            if _is_hidden(match[len(fixed) :]) and not _is_hidden(path[len(fixed) :]):
                continue
            if info["type"] == "directory":
                files.update(_in_folder(fs, match))
            else:
                files[match] = info
    in_order = sorted(files, key=lambda name: (re.sub("[0-9]+", lambda digits: digits[0].zfill(40), name), name))
    root = fs.unstrip_protocol(path).rstrip("/") + "/" if is_folder else ""
    return [RemoteFile(fs, name, files[name].get("size")) for name in in_order], root


def _is_hidden(path: str) -> bool:
    return any(name.startswith(".") or (name.startswith("_") and "=" not in name) for name in path.split("/"))


def _in_folder(fs: Any, folder: str) -> dict[str, Any]:
    found = {path: info for path, info in fs.find(folder, detail=True).items() if not _is_hidden(path[len(folder) :])}
    # Hive and Athena give their files no suffix.
    unsure = [path for path, info in found.items() if not path.lower().endswith(_SUFFIXES) and info.get("size") != 0]
    starts = dict(zip(unsure, _fetch(fs, [(path, 0, 4) for path in unsure]), strict=True))
    return {
        path: info
        for path, info in found.items()
        if path.lower().endswith(_SUFFIXES) or starts.get(path) in (b"PAR1", b"PARE")
    }


def put_bytes(url: str, data: bytes) -> None:
    fs, path = _target(url, None)
    with _blaming(_shown(url)):
        fs.pipe_file(path, data)


def _target(url: str, storage_options: Mapping[str, Any] | None) -> tuple[Any, str]:
    fs, path = file_system(url, storage_options)
    if url.endswith("/"):
        raise InvalidInputError(f"{_shown(url)} names a folder; add the name of a file")
    # An object store has no folders, and would try to create the bucket.
    if not fs.async_impl:
        with _blaming(_shown(url)):
            fs.makedirs(path.rpartition("/")[0], exist_ok=True)
    return fs, path


class Upload:
    """Stands in for a native writer. Its files go to a temporary folder, and to `url` only when whole."""

    def __init__(self, url: str, storage_options: Mapping[str, Any] | None, start: Callable[[str], Writer]) -> None:
        self._fs, self._path = _target(url, storage_options)
        self._name = _shown(url)
        self._folder = tempfile.TemporaryDirectory(prefix="herringbone-")
        self._local = os.path.join(self._folder.name, self._name.rpartition("/")[2])
        self._writer = start(self._local)

    def __getattr__(self, name: str) -> Any:
        return getattr(self._writer, name)

    def finish(self) -> list[str]:
        try:
            shards = self._writer.finish()
            with _blaming(self._name):
                if shards:
                    return self._put_shards([shard.name for shard in shards])
                self._fs.put_file(self._local, self._path)
                return []
        finally:
            self.abort()

    def _put_shards(self, names: list[str]) -> list[str]:
        folder = self._path.rpartition("/")[0]
        for name in names:
            self._fs.put_file(os.path.join(self._folder.name, name), f"{folder}/{name}")
        stem, _, suffix = names[0].rpartition(f"00000-of-{len(names):05}")
        shard = re.compile(rf"{re.escape(stem)}\d{{5,}}-of-\d{{5,}}{re.escape(suffix)}")
        for path in self._fs.ls(folder, detail=False):
            if shard.fullmatch(name := path.rpartition("/")[2]) and name not in names:
                self._fs.rm_file(path)
        return [self._fs.unstrip_protocol(f"{folder}/{name}") for name in names]

    def abort(self) -> None:
        self._writer.abort()
        self._folder.cleanup()
