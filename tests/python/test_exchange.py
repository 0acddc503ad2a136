"""Tables to and from pyarrow, polars, DuckDB and pandas."""

import io
import pickle
import uuid
import warnings
from datetime import date, datetime, time, timedelta
from decimal import Decimal

import duckdb
import herringbone as hb
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from support import corpus

COLUMNS = {"id": [1, None, 2**53 + 1], "text": ["a", "é", None], "tags": [[1.5], [], None]}
ARRAYS = [
    pa.array([None, None]),
    pa.array([2**64 - 1, None], pa.uint64()),
    pa.array([0.1, None], pa.float32()),
    pa.array([Decimal("-0.010"), Decimal(0)], pa.decimal128(10, 3)),
    pa.array([Decimal(10**50), None], pa.decimal256(60, 0)),
    pa.array([date(1, 1, 1), None]),
    pa.array([time(1, 2, 3, 4), None]),
    pa.array([timedelta(-1, 1), None]),
    pa.array([-1, None], pa.duration("ns")),
    pa.array([-1, None], pa.timestamp("ms")),
    pa.array([1, None], pa.timestamp("ns", "Asia/Kolkata")),
    pa.array([datetime(2024, 10, 27, 1, 30), None], pa.timestamp("us", "Europe/Paris")),
    pa.array([0, None], pa.timestamp("us", "-03:30")),
    pa.array([b"\0", None]),
    pa.array(["a", None], pa.large_string()),
    pa.array(["a", None]).dictionary_encode(),
    pa.array([uuid.UUID(int=5).bytes, None], pa.binary(16)).cast(pa.uuid()),
    pa.array([[("k", date(2000, 1, 1))], None], pa.map_(pa.string(), pa.date32())),
    pa.array([{"a": [{"b": Decimal(1)}], "c": None}, None]),
    pa.array([[1, 2], [3, None]], pa.list_(pa.int8(), 2)),
]
TYPES = pa.table({f"c{index}": array for index, array in enumerate(ARRAYS)}, metadata={"origin": "loom"})


def written(write, data, **options):
    write(data, out := io.BytesIO(), **options)
    return out.getvalue()


def ours():
    return hb.read_parquet(written(hb.write_parquet, COLUMNS))


@pytest.mark.parametrize("write", [hb.write_parquet, hb.write_arrow, hb.write_jsonl])
@pytest.mark.parametrize(
    "make",
    [
        pa.table,
        pa.record_batch,
        pl.DataFrame,
        lambda columns: pa.table(columns).to_pandas(types_mapper=pd.ArrowDtype),
        lambda columns: duckdb.from_arrow(pa.table(columns)),
        lambda columns: ours(),
    ],
    ids=["pyarrow", "batch", "polars", "pandas", "duckdb", "herringbone"],
)
def test_we_take_their_tables(make, write):
    read = getattr(hb, write.__name__.replace("write", "read"))
    assert read(written(write, make(COLUMNS))).to_pydict() == COLUMNS


@pytest.mark.parametrize(
    "make", [ours, lambda: hb.ParquetFile(io.BufferedReader(io.BytesIO(written(hb.write_parquet, COLUMNS))))]
)
def test_they_take_our_tables(make):
    table = make()
    assert pa.table(table).to_pydict() == COLUMNS
    assert pa.schema(table).names == list(COLUMNS)
    assert pl.DataFrame(table).to_dict(as_series=False) == COLUMNS
    assert pd.DataFrame.from_arrow(table)["text"].tolist()[:2] == ["a", "é"]
    assert duckdb.from_arrow(table).fetchall() == list(zip(*COLUMNS.values(), strict=True))


def test_exporting_copies_nothing_and_outlives_the_table():
    table = ours()
    first, second = pa.table(table), pa.table(table)
    del table
    assert first["id"].chunk(0).buffers()[1].address == second["id"].chunk(0).buffers()[1].address
    assert first.to_pydict() == COLUMNS


def test_arrow_data_keeps_its_types_and_metadata():
    for format, open_ in [("file", pa.ipc.open_file), ("stream", pa.ipc.open_stream)]:
        assert open_(written(hb.write_arrow, TYPES, format=format)).read_all().equals(TYPES, check_metadata=True)
    found = pq.read_table(io.BytesIO(written(hb.write_parquet, TYPES)))
    assert found.equals(TYPES) and found.schema.metadata == TYPES.schema.metadata


def test_a_schema_converts_arrow_data_exactly():
    table = pa.table({"a": [1, 300], "b": [b"x", None]}, metadata={"k": "v"})
    found = pa.table(hb.read_arrow(written(hb.write_arrow, table, schema={"a": "int16"})))
    assert found.equals(table.cast(pa.schema({"a": pa.int16(), "b": pa.binary()}, {"k": "v"})), check_metadata=True)
    with pytest.raises(TypeError, match="300"):
        written(hb.write_arrow, table, schema={"a": "int8"})


def test_a_stream_that_fails_leaves_no_file(tmp_path):
    def batches():
        yield pa.record_batch({"a": [1]})
        raise RuntimeError("the loom broke")

    with pytest.raises(hb.Error, match="the loom broke"):
        hb.write_parquet(pa.RecordBatchReader.from_batches(pa.schema({"a": pa.int64()}), batches()), tmp_path / "a")
    assert not list(tmp_path.iterdir())


def test_python_values_are_those_of_pyarrow():
    table = hb.read_arrow(written(hb.write_arrow, pa.concat_tables([TYPES, TYPES.slice(1)])))
    theirs = pa.table(table)
    assert (table.to_pydict(), table.to_pylist()) == (theirs.to_pydict(), theirs.to_pylist())
    for name, values in table.to_pydict().items():
        expected = theirs[name][0].as_py()
        assert (type(values[0]), str(values[0])) == (type(expected), str(expected))


def test_python_values_are_those_of_pyarrow_across_the_corpus():
    compared = 0
    for path in corpus("ARROW_TEST_DATA", "arrow-ipc-stream/integration/cpp-*/*.arrow_file"):
        theirs = pa.ipc.open_file(path).read_all()
        for index in range(theirs.num_columns):
            part = theirs.select([index])
            try:
                expected = part.to_pylist()
            except (OverflowError, ValueError, KeyError):
                continue
            with warnings.catch_warnings(action="ignore"):
                assert hb.read_arrow(written(hb.write_arrow, part)).to_pylist() == expected, (path, part.schema)
            compared += 1
    assert compared > 100


def test_a_value_that_python_cannot_hold_says_where_it_is():
    table = hb.read_arrow(written(hb.write_arrow, pa.table({"a": pa.array([0, 2**31 - 1], pa.date32())})))
    for convert in [table.to_pydict, table.to_pylist]:
        with pytest.raises(hb.Error, match='column "a", row 1'):
            convert()


def test_a_table_describes_itself():
    table = ours()
    assert (table.num_rows, len(table), table.column_names) == (3, 3, list(COLUMNS))
    assert [(field.name, field.type) for field in table.schema][:2] == [("id", "int64"), ("text", "string")]
    assert pa.schema(table.schema) == pa.table(table).schema
    assert table.schema["text"] == table.schema[-2]
    copy, schema = pickle.loads(pickle.dumps((table, table.schema)))
    assert copy.to_pydict() == COLUMNS and copy.schema == schema == table.schema


def test_the_repr_is_short_and_keeps_text_as_text():
    columns = {"<b>\x1b[2J": ["<script>" * 1000] * 100, "image": [bytes(100_000)] * 100}
    table = hb.read_parquet(hb.serialize_to_parquet(columns))
    text, html = repr(table), table._repr_html_()
    assert "100 rows" in text and "<100000 bytes>" in text and "\x1b" not in text and len(text) < 2000
    assert "&lt;script&gt;" in html and "<script>" not in html and "<b>" not in html
