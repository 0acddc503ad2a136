"""Lists, globs and folders as one table, and their splits."""

import datetime as dt
import io
import pickle

import duckdb
import fsspec
import herringbone as hb
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

FILES = {
    "year=2023/city=Oslo/part-2.parquet": {"n": pa.array([0, 1], pa.int32()), "note": [None, None]},
    "year=2023/city=Oslo/part-10.parquet": {"note": ["a", "b"], "n": [2, 2**40]},
    "year=2024/city=S%C3%A3o%20Paulo/000000_0": {"n": [4]},
    "year=2024/city=__HIVE_DEFAULT_PARTITION__/0.parquet": {"n": [5]},
    "year=2024/_temporary/0.parquet": {"n": ["unfinished"]},
    "year=2024/.0.parquet": {"n": ["hidden"]},
}
WHOLE = {
    "n": [0, 1, 2, 2**40, 4, 5],
    "note": [None, None, "a", "b", None, None],
    "year": [2023] * 4 + [2024] * 2,
    "city": ["Oslo"] * 4 + ["São Paulo", None],
}


@pytest.fixture(params=["", "file://", "memory://"])
def folder(request, tmp_path):
    """The same folder by each way of reaching one. The `run=1` above it is no partition."""
    root = f"{request.param}{tmp_path.as_posix()}/run=1/table"
    for name, columns in FILES.items():
        with fsspec.open(f"{root}/{name}", "wb") as file:
            pq.write_table(pa.table(columns), file, row_group_size=1)
    for name, text in [("_SUCCESS", b""), ("README", b"No data."), ("year=2024/empty", b"")]:
        with fsspec.open(f"{root}/{name}", "wb") as file:
            file.write(text)
    yield root
    fsspec.filesystem("memory").store.clear()


def test_a_folder_reads_as_one_table(folder):
    dataset = hb.ParquetDataset(folder)
    assert hb.read_parquet(folder).to_pydict() == hb.read_parquet(f"{folder}/").to_pydict() == WHOLE
    assert (dataset.schema.types, dataset.num_rows) == (["int64", "string", "int64", "string"], 6)
    assert duckdb.sql("select sum(n) from dataset where year = 2024").fetchall() == [(9,)]
    assert hb.ParquetDataset(folder, partitioning=None).schema.names == ["n", "note"]


def test_globs_and_lists(folder):
    def numbers(source):
        return hb.read_parquet(source, columns=["n"]).to_pydict()["n"]

    assert numbers(f"{folder}/**/*.parquet") == [0, 1, 2, 2**40, 5]
    assert numbers(f"{folder}/year=202[4-9]") == [4, 5]
    assert numbers([f"{folder}/year=2024", f"{folder}/*/*/part-?.parquet"]) == [4, 5, 0, 1]


def test_filters_prune_folders_and_rows_count_through_the_files(folder):
    dataset = hb.ParquetDataset(folder)
    assert dataset.read(["n"], filters=[("city", "!=", "Oslo")]).to_pydict() == {"n": [4]}
    assert (dataset.stats.files_skipped, dataset.stats.row_groups_read) == (3, 1)
    either = [[("note", "is", None), ("year", "==", 2023)], [("n", ">", 5)]]
    assert dataset.read(["n"], filters=either).to_pydict() == {"n": [0, 1, 2**40]}
    assert dataset.read(["n"], rows=[1, 4]).to_pydict() == {"n": [1, 4]}
    assert [batch.to_pydict()["n"] for batch in dataset.iter_batches(offset=3, limit=2)] == [[2**40], [4]]


@pytest.mark.parametrize(("size", "count"), [(1, 4), ("1MB", 3)])
def test_splits_pickle_and_give_the_table(folder, size, count):
    dataset, filters = hb.ParquetDataset(folder), [("n", ">=", 2)]
    splits = pickle.loads(pickle.dumps(dataset.splits(size, filters=filters)))
    assert (len(splits), splits[0].file, splits[0].row_groups[0]) == (count, dataset.files[1], 0)
    assert pa.concat_tables(pa.table(split.read()) for split in splits) == pa.table(dataset.read(filters=filters))


def test_a_split_reads_from_any_working_folder(tmp_path, monkeypatch):
    hb.write_parquet({"n": [1]}, tmp_path / "k=1/data/a[1].parquet")
    hb.write_parquet({"n": [2], "k": [2]}, tmp_path / "k=1/data/b.parquet")
    monkeypatch.chdir(tmp_path / "k=1")
    splits = hb.ParquetDataset("data").splits() + hb.ParquetDataset("*/*.parquet").splits()
    monkeypatch.chdir(tmp_path)
    assert [split.read().to_pylist() for split in splits] == [[{"n": 1, "k": None}], [{"n": 2, "k": 2}]] * 2


def test_a_schema_types_partition_keys_or_leaves_out_a_conflict(tmp_path):
    hb.write_parquet({"n": [1], "clash": [1]}, tmp_path / "day=2024-06-01/a.parquet")
    typed = hb.ParquetDataset(tmp_path, schema={"day": "date32"})
    assert typed.read(["day"], filters=[("day", "<", dt.date(2025, 1, 1))]).to_pylist() == [
        {"day": dt.date(2024, 6, 1)}
    ]

    hb.write_parquet({"n": [2], "clash": ["x"]}, tmp_path / "day=2024-06-02/b.parquet")
    with pytest.raises(hb.TypeMismatchError, match=r"a\.parquet and .*b\.parquet") as caught:
        hb.read_parquet(tmp_path)
    assert caught.value.column == "clash"
    assert hb.ParquetDataset(tmp_path, schema=hb.Schema({"n": int})).read().to_pydict() == {"n": [1, 2]}


def test_a_list_may_hold_bytes_and_file_objects(tmp_path):
    data = hb.serialize_to_parquet({"n": [1]}, tmp_path / "a.parquet")
    dataset = hb.ParquetDataset([data, io.BytesIO(data), tmp_path / "a.parquet"])
    assert dataset.read().to_pydict() == {"n": [1, 1, 1]}
    with pytest.raises(hb.UnsupportedError, match="paths or URLs"):
        dataset.splits()


def test_nothing_to_read_is_an_error(tmp_path):
    for source in [[], tmp_path, tmp_path / "*.parquet", [tmp_path / "a.parquet"]]:
        with pytest.raises(hb.Error, match="no files|no Parquet files|a.parquet"):
            hb.read_parquet(source)
