"""Sources, targets, `ParquetFile` and the streaming writers."""

import gzip
import io
import os
from datetime import date, datetime
from pathlib import Path

import herringbone as hb
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

COLUMNS = {"a": [1, 2], "b": ["x", None]}
FORMATS = [
    (hb.write_parquet, hb.read_parquet, hb.ParquetWriter),
    (hb.write_arrow, hb.read_arrow, hb.ArrowWriter),
    (hb.write_jsonl, hb.read_jsonl, hb.JsonlWriter),
]
each_format = pytest.mark.parametrize(("write", "read", "writer_class"), FORMATS, ids=["parquet", "arrow", "jsonl"])


class Trickle(io.RawIOBase):
    """A file that moves three bytes at a time, and may not seek."""

    def __init__(self, data=b"", can_seek=False):
        self.inner, self.can_seek = io.BytesIO(data), can_seek

    def seekable(self):
        return self.can_seek

    def seek(self, *position):
        return self.inner.seek(*position)

    def read(self, count):
        return self.inner.read(min(count, 3))

    def write(self, data):
        return self.inner.write(data[:3])


@each_format
def test_every_kind_of_source_and_target(write, read, writer_class, tmp_path):
    path, trickle = tmp_path / "new" / "file", Trickle()
    write(COLUMNS, path, threads=2)
    write(COLUMNS, trickle)
    data = path.read_bytes()
    assert trickle.inner.getvalue() == data
    with open(path, "rb") as file:
        sources = [path, str(path), data, bytearray(data), memoryview(data), pa.py_buffer(data), io.BytesIO(data), file]
        for source in [*sources, Trickle(data), Trickle(data, can_seek=True)]:
            assert read(source, threads=1).to_pydict() == COLUMNS
        assert not file.closed
    assert list(read(data, columns=["b", "a"]).to_pydict().items()) == list(COLUMNS.items())[::-1]
    with pytest.raises(ValueError, match='did you mean "a"'):
        read(data, columns=["A"])


@each_format
def test_what_is_no_binary_file_is_refused(write, read, writer_class):
    for wrong in [io.StringIO(), None, 3]:
        for attempt in [read, lambda where: write(COLUMNS, where)]:
            with pytest.raises(hb.TypeMismatchError):
                attempt(wrong)


@each_format
def test_the_exception_of_a_file_object_comes_through(write, read, writer_class):
    class Broken(io.RawIOBase):
        def read(self, _):
            raise ConnectionResetError

        write = read

    for attempt in [read, lambda where: write(COLUMNS, where)]:
        with pytest.raises(ConnectionResetError):
            attempt(Broken())


@each_format
def test_a_writer_takes_columns_rows_and_arrow_data(write, read, writer_class, tmp_path):
    with writer_class(tmp_path / "file") as writer:
        writer.write(COLUMNS)
        writer.write([{"a": 3}])
        writer.write_row({"b": "y"})
        writer.write(pa.table(COLUMNS))
        assert not (tmp_path / "file").exists()
    assert read(tmp_path / "file").to_pydict() == {"a": [1, 2, 3, None, 1, 2], "b": ["x", None, None, "y", "x", None]}
    writer.close()
    with pytest.raises(ValueError, match="closed"):
        writer.write(COLUMNS)


@pytest.mark.parametrize("writer_class", [hb.ParquetWriter, hb.ArrowWriter, hb.JsonlWriter, hb.ShardedWriter])
def test_an_exception_inside_the_with_leaves_no_file(writer_class, tmp_path):
    options = {"max_shard_size": 1} if writer_class is hb.ShardedWriter else {}
    with pytest.raises(KeyError), writer_class(tmp_path / "a.parquet", infer_rows=1, **options) as writer:
        writer.write(COLUMNS)
        writer.write(COLUMNS)
        raise KeyError
    assert not list(tmp_path.iterdir())


def test_a_later_value_that_does_not_fit_asks_for_a_schema_and_costs_only_its_row():
    with hb.ParquetWriter(out := io.BytesIO(), {"given": "float64"}, infer_rows=1) as writer:
        writer.write_row({"guessed": 1})
        with pytest.raises(TypeError, match="row 1.*schema"):
            writer.write_row({"given": 1.5, "guessed": 1.5})
        writer.write_row({"given": 2.5})
    assert hb.read_parquet(out).to_pydict() == {"guessed": [1, None], "given": [None, 2.5]}


def test_a_writer_with_a_schema_and_no_rows_writes_the_schema():
    schema = pa.schema({"a": pa.int8()})
    hb.ParquetWriter(out := io.BytesIO(), schema).close()
    assert pq.read_table(out) == schema.empty_table()


def test_shards_roll_over_at_a_size(tmp_path):
    rows = [{"id": n, "noise": os.urandom(1000)} for n in range(1000)]
    with hb.ShardedWriter(tmp_path / "train.parquet", max_shard_size="300kB", hf_image_struct=False) as writer:
        writer.write(iter(rows))
    assert [Path(path).name for path in writer.paths] == [f"train-0000{n}-of-00004.parquet" for n in range(4)]
    assert all(270_000 < os.path.getsize(path) < 330_000 for path in writer.paths[:-1])
    assert pq.read_table(tmp_path).to_pylist() == rows
    assert pq.read_metadata(writer.paths[0]).row_group(0).column(0).compression == "ZSTD"
    for size in [0, -1, "big", None]:
        with pytest.raises(ValueError, match="max_shard_size"):
            hb.ShardedWriter(tmp_path / "a.parquet", max_shard_size=size)


def test_a_parquet_file_has_metadata_and_batches(tmp_path):
    path, table = tmp_path / "a.parquet", pa.table({"n": range(250), "day": [date(2024, 1, 1)] * 250})
    hb.write_parquet(table, path, row_group_size=100, compression="snappy", bloom_filters=["n"])
    theirs = pq.read_metadata(path)
    with hb.ParquetFile(path) as file:
        for name in ["num_rows", "num_columns", "num_row_groups", "created_by", "serialized_size", "metadata"]:
            assert getattr(file.metadata, name) == getattr(theirs, name)
        for index in range(2):
            ours, expected = (metadata.row_group(2).column(index) for metadata in [file.metadata, theirs])
            for name in ["path_in_schema", "physical_type", "compression", "num_values", "total_compressed_size"]:
                assert getattr(ours, name) == getattr(expected, name)
            assert (ours.statistics.min, ours.statistics.max) == (expected.statistics.min, expected.statistics.max)
            assert ours.has_bloom_filter == (index == 0)
        assert [batch.num_rows for batch in file.iter_batches(60)] == [60, 40, 60, 40, 50]
        assert next(file.iter_batches(2, row_groups=[1], columns=["n"])).to_pydict() == {"n": [100, 101]}
        assert pa.table(file.read()) == table and file.read_row_group(2).num_rows == 50
    with pytest.raises(ValueError, match="closed"):
        file.read()


def test_jsonl_is_compressed_by_its_suffix(tmp_path):
    hb.write_jsonl(COLUMNS, path := tmp_path / "a.jsonl.gz")
    assert gzip.decompress(path.read_bytes()) == hb.serialize_to_jsonl(COLUMNS)
    assert hb.read_jsonl(path).to_pydict() == COLUMNS


def test_jsonl_warns_of_what_was_irregular():
    with pytest.warns(hb.DataWarning, match="line 2"):
        hb.read_jsonl(b'{"a": 1}\n{"a": "x"}\n')
    with pytest.warns(hb.DataWarning) as caught:
        assert hb.read_jsonl(b'{"a": 1}\noops\n', skip_bad_lines=True).num_rows == 1
    assert "1 bad line" in str(caught[-1].message)
    with pytest.raises(ValueError) as caught:
        hb.read_jsonl(b'{"a": 1}\noops\n')
    assert caught.value.line == 2


def test_jsonl_takes_the_types_of_some_columns():
    table = hb.read_jsonl(b'{"n": 1, "day": "2024-02-29"}', schema={"day": "date32"})
    assert table.to_pylist() == [{"n": 1, "day": date(2024, 2, 29)}]


@each_format
def test_a_limit_that_an_error_names_can_be_changed(write, read, writer_class):
    write({"a": [[[1]]]}, file := io.BytesIO())
    with pytest.raises(hb.LimitError, match="max_depth"):
        read(file.getvalue(), limits={"max_depth": 1})
    assert read(file.getvalue(), limits={"max_depth": 9}).num_rows == 1
    with pytest.raises(hb.InvalidInputError, match="no limit .depth.*max_depth"):
        read(file.getvalue(), limits={"depth": 9})


@pytest.mark.parametrize(
    "read",
    [
        hb.read_parquet,
        lambda path, **options: hb.read_parquet(path.parent, **options),
        lambda path, **options: hb.ParquetFile(path, **options).read(),
        lambda path, **options: hb.ParquetDataset(path, **options).splits()[0].read(),
    ],
    ids=["one", "folder", "file", "split"],
)
def test_an_option_that_an_error_names_gets_past_it(read, tmp_path):
    path, last = tmp_path / "a.parquet", datetime(9999, 12, 31)
    options = {"use_deprecated_int96_timestamps": True, "write_page_checksum": True, "compression": "none"}
    pq.write_table(pa.table({"text": ["warp"], "at": [last]}), path, **options)
    path.write_bytes(path.read_bytes().replace(b"warp", b"w\xffrp", 1))
    options = {}
    for name, value in [("verify_checksums", False), ("text_as_binary", True), ("int96_unit", "us")]:
        with pytest.raises(hb.Error, match=name):
            read(path, **options)
        options[name] = value
    assert read(path, **options).to_pylist() == [{"text": b"w\xffrp", "at": last}]


@pytest.mark.parametrize(("write", "name"), [(hb.write_parquet, "Parquet"), (hb.write_arrow, "Arrow IPC")])
def test_the_jsonl_reader_names_another_format(write, name):
    write(COLUMNS, file := io.BytesIO())
    with pytest.raises(hb.CorruptError, match=f"this is an? {name} file"):
        hb.read_jsonl(file.getvalue())
