"""The three one-call functions, and the table of the value model."""

import inspect
import io
import json
import math
import pickle
import shutil
import subprocess

import herringbone as hb
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from support import ROOT, column, refusal, run_python, through_parquet

MEDIA = pa.struct([("bytes", pa.binary()), ("path", pa.string())])
SERIALIZERS = [hb.serialize_to_parquet, hb.serialize_to_arrow, hb.serialize_to_jsonl]

# A value, its type in Parquet and what is stored, and its JSON.
MODEL = [
    (None, pa.null(), None, "null"),
    ('é "q"\n', pa.string(), 'é "q"\n', r'"é \"q\"\n"'),
    (b"\xff\0", MEDIA, {"bytes": b"\xff\0", "path": None}, '"/wA="'),
    (bytearray(b"a"), MEDIA, {"bytes": b"a", "path": None}, '"YQ=="'),
    ('{"n":\n 1.50}', pa.string(), '{"n":\n 1.50}', '{"n":1.50}'),
    ({"k": [1, None]}, pa.string(), '{"k":[1,null]}', '{"k":[1,null]}'),
    (-(2**63), pa.int64(), -(2**63), "-9223372036854775808"),
    (1.0, pa.float64(), 1.0, "1.0"),
    (math.inf, pa.float64(), math.inf, "null"),
    (True, pa.bool_(), True, "true"),
    ([1, "a", [2.0]], pa.string(), '[1,"a",[2.0]]', '[1,"a",[2.0]]'),
    ((1, b"a"), pa.string(), '[1,"YQ=="]', '[1,"YQ=="]'),
]


@pytest.mark.parametrize(("value", "type_", "stored", "text"), MODEL)
def test_each_kind_of_value_in_each_format(value, type_, stored, text):
    assert column([value, None]) == (type_, [stored, None])
    arrow = pa.ipc.open_file(hb.serialize_to_arrow({"a": [value, None]})).read_all()["a"]
    if type_ == MEDIA:
        type_, stored = pa.binary(), stored["bytes"]
    assert (arrow.type, arrow.to_pylist()) == (type_, [stored, None])
    assert hb.serialize_to_jsonl({"a": [value, None]}).decode() == f'{{"a":{text}}}\n{{"a":null}}\n'


@pytest.mark.skipif(not shutil.which("cargo"), reason="the example is in Rust")
def test_the_rust_example_writes_all_eight_kinds(tmp_path):
    subprocess.run(["cargo", "run", "-q", "--example", "eight_kinds", "--", tmp_path], cwd=ROOT, check=True)
    types = [pa.null(), pa.string(), MEDIA, pa.string(), pa.int64(), pa.float64(), pa.bool_(), pa.string()]
    parquet = pq.read_table(tmp_path / "eight_kinds.parquet")
    arrow = pa.ipc.open_file(tmp_path / "eight_kinds.arrow").read_all()
    assert parquet.schema.types == types
    assert arrow.schema.types == [pa.binary() if type_ == MEDIA else type_ for type_ in types]
    assert parquet.drop_columns("bytes") == arrow.drop_columns("bytes")
    first, second = map(json.loads, (tmp_path / "eight_kinds.jsonl").read_bytes().splitlines())
    assert list(first.values()) == [None, "warp", "AAH/", {"threads": 1.5}, -(2**63), 1.0, True, [1, 2]]
    assert list(second.values()) == [None, 'weft "and" twill\n', None, [], 7, 0.1, False, ["a", None]]


def test_the_positional_arguments_are_the_contract():
    def positional(function):
        parameters = inspect.signature(function).parameters.values()
        return [(p.name, p.default) for p in parameters if p.kind != p.KEYWORD_ONLY]

    shared = [("columns", inspect.Parameter.empty), ("output_path", None)]
    assert [positional(function) for function in SERIALIZERS] == [[*shared, ("hf_image_struct", True)], shared, shared]


@pytest.mark.parametrize(("serialize", "magic"), [*zip(SERIALIZERS, [b"PAR1", b"ARROW1", b'{"b":1'], strict=True)])
def test_the_bytes_are_returned_and_also_written(serialize, magic, tmp_path):
    path = tmp_path / "new" / "folders" / "file"
    data = serialize([("b", [1]), ("a", (2,))], path)
    assert type(data) is bytes and data.startswith(magic)
    assert data == path.read_bytes() == serialize({"b": [1], "a": [2]})
    with pytest.raises(TypeError):
        serialize({"a": [1, "x"]}, path)
    assert list(path.parent.iterdir()) == [path] and path.read_bytes() == data


@pytest.mark.parametrize("name", ["none", "snappy", "gzip", "zstd", "brotli", "lz4", None])
def test_every_codec_and_zstd_by_default(name):
    options = {"compression": name} if name else {}
    file = pq.ParquetFile(io.BytesIO(hb.serialize_to_parquet({"a": ["weft"] * 1000}, **options)))
    expected = {"none": "UNCOMPRESSED", None: "ZSTD"}.get(name) or name.upper()
    assert file.metadata.row_group(0).column(0).compression.removesuffix("_RAW") == expected
    assert file.read()["a"].to_pylist() == ["weft"] * 1000


def test_bytes_are_plain_binary_on_request_and_text_among_them_is_a_path():
    assert pq.read_schema(io.BytesIO(hb.serialize_to_parquet({"a": [b"x"]}, None, False))).types == [pa.binary()]
    assert column(["a.png", b"x"]) == (MEDIA, [{"bytes": None, "path": "a.png"}, {"bytes": b"x", "path": None}])
    assert pa.ipc.open_file(hb.serialize_to_arrow({"a": [b"x"]}, hf_image_struct=True)).schema.types == [MEDIA]


def test_only_objects_and_arrays_are_detected_as_json():
    texts = ["[1]", "[1", "12", "null", '"q"', "[NaN]"]
    lines = hb.serialize_to_jsonl({"a": texts}).splitlines()
    assert [json.loads(line)["a"] for line in lines] == [[1], *texts[1:]]
    assert hb.serialize_to_jsonl({"a": ["[1]"]}, detect_json=False) == b'{"a":"[1]"}\n'


def test_json_columns_survive_parquet_on_their_way_to_jsonl():
    columns, out = {"a": [[1], "text", {"k": 1.5}]}, io.BytesIO()
    hb.write_jsonl(hb.read_parquet(hb.serialize_to_parquet(columns)), out)
    assert out.getvalue() == hb.serialize_to_jsonl(columns)


def test_nested_keeps_lists_and_dicts_native():
    chats = [[{"role": "user", "content": '{"not": "parsed"}'}], None, []]
    assert column(chats, nested=True)[1] == chats
    assert column(["[1]", [2]], nested=True)[1] == [[1], [2]]


def test_mixed_types_are_an_error_or_text():
    error = refusal([1, None, "x"], TypeError)
    assert error.row == 2 and isinstance(error, ValueError)
    assert column([1, None, "x", 2.5, 2**70], mixed_as_text=True)[1] == ["1", None, "x", "2.5", str(2**70)]


def test_a_schema_gives_the_types_of_some_or_all_columns():
    columns = {"x": [1.5], "id": [1], "m": [{1: "a"}], "pairs": [[(1, "a")]]}
    some = {"id": "int32", "x": pa.float32(), "m": "map<int8, string>", "pairs": pa.map_(pa.int8(), pa.string())}
    assert through_parquet(columns, schema=some).to_pylist() == [
        {"id": 1, "x": 1.5, "m": [(1, "a")], "pairs": [(1, "a")]}
    ]
    assert through_parquet({"x": [1], "id": [1]}, schema={"id": float}).schema.types == [pa.int64(), pa.float64()]
    whole = pa.schema([pa.field("id", pa.uint8(), nullable=False), ("x", pa.float64())], {"origin": "loom"})
    found = through_parquet({"x": [1], "id": [1]}, schema=whole).schema
    assert found == whole and found.metadata == whole.metadata
    assert refusal([1, 1.7], schema={"a": "int64"}).row == 1


@pytest.mark.parametrize(
    ("options", "mentioned"),
    [
        ({"compression": "zip"}, "zstd"),
        ({"compression_level": 1000}, "level"),
        ({"compression_level": "9"}, "compression_level"),
        ({"threads": -1}, "threads"),
        ({"nested": "yes"}, "nested"),
        ({"row_group_size": 0}, "row_group_size"),
        ({"schema": {"a": "integer"}}, "int32"),
        ({"schema": {"b": "int8"}}, '"b"'),
        ({"schema": ["a"]}, "schema"),
        ({"features": {"a": "picture"}}, "Image"),
        ({"output_path": 3}, "output_path"),
    ],
)
def test_a_bad_option_says_what_is_wanted(options, mentioned):
    with pytest.raises(hb.Error, match=mentioned) as caught:
        hb.serialize_to_parquet({"a": [1]}, **options)
    assert isinstance(caught.value, ValueError)


def test_errors_are_also_the_fitting_built_in_and_survive_pickling(tmp_path):
    (tmp_path / "file").write_bytes(b"not parquet at all")
    for attempt, builtin in [
        (lambda: hb.read_parquet(tmp_path / "missing"), FileNotFoundError),
        (lambda: hb.read_parquet(tmp_path / "file"), ValueError),
        (lambda: hb.write_jsonl({"a": [1]}, tmp_path), IsADirectoryError),
        (lambda: hb.serialize_to_arrow({"a": [1]}, tmp_path / "file" / "under"), OSError),
    ]:
        with pytest.raises(builtin, match=tmp_path.name) as caught:
            attempt()
        copy = pickle.loads(pickle.dumps(caught.value))
        assert isinstance(copy, hb.Error) and (str(copy), copy.file) == (str(caught.value), caught.value.file)


def test_importing_and_writing_load_no_other_module():
    code = """
import sys
before = set(sys.modules)
import herringbone
herringbone.read_parquet(herringbone.serialize_to_parquet({"a": [1], "b": ["x"]})).to_pylist()
print(*sorted(name for name in set(sys.modules) - before if not name.startswith(("herringbone", "__future__"))))
"""
    assert run_python(code).strip() == ""


def test_the_package_runs_the_command(tmp_path):
    hb.serialize_to_parquet({"a": [1]}, tmp_path / "a.parquet")
    code = "import runpy; runpy.run_module('herringbone', run_name='__main__')"
    assert json.loads(run_python(code, "cat", tmp_path / "a.parquet")) == {"a": 1}
