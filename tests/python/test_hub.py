"""Files that Hugging Face `datasets` decodes."""

import io
import json
import os
import sys

import datasets
import herringbone as hb
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from PIL import Image
from support import ROOT, WAV, png, run_python, through_parquet


def load(files, tmp_path):
    return datasets.load_dataset("parquet", data_files=str(files), cache_dir=tmp_path / "cache", split="train")


def features_in(table):
    entry = (table.schema.metadata or {}).get(b"huggingface")
    return entry and json.loads(entry)["info"]["features"]


def test_a_plain_call_gives_pictures_and_none(tmp_path):
    hb.serialize_to_parquet({"image": [png(), None], "caption": ["red", "nothing"]}, tmp_path / "a.parquet")
    first, second = load(tmp_path / "a.parquet", tmp_path)
    assert isinstance(first["image"], Image.Image) and first["image"].getpixel((0, 0)) == (255, 0, 0)
    assert second == {"image": None, "caption": "nothing"}


def test_pictures_inside_lists_and_dicts(tmp_path):
    turn = {"role": "user", "image": png(), "scores": [1.5]}
    hb.write_parquet([{"frames": [png(), None], "turn": turn, "chat": [turn]}], tmp_path / "a.parquet")
    (row,) = load(tmp_path / "a.parquet", tmp_path)
    assert [image.size for image in [row["frames"][0], row["turn"]["image"], row["chat"][0]["image"]]] == [(3, 2)] * 3


def test_an_arrow_stream_gives_pictures_too(tmp_path):
    hb.write_arrow({"image": [png()]}, tmp_path / "a.arrow", format="stream", hf_image_struct=True)
    assert datasets.Dataset.from_file(str(tmp_path / "a.arrow"))[0]["image"].size == (3, 2)


def test_a_column_is_tagged_only_if_all_its_values_agree():
    columns = {"a": [WAV], "v": [b"\0\0\0\x18ftypisom"], "p": [b"%PDF-1.7"], "other": [b"?"]}
    expected = {"a": {"_type": "Audio"}, "v": {"_type": "Video"}, "p": {"_type": "Pdf"}}
    assert features_in(through_parquet(columns)) == expected
    assert not features_in(through_parquet({"a": [png(), WAV]}))
    assert not features_in(through_parquet(columns, features=False))
    assert list(features_in(through_parquet(columns, features={"a": None}))) == ["v", "p"]


def test_features_say_what_bytes_cannot(tmp_path):
    (tmp_path / "a.png").write_bytes(png())
    features = {"label": datasets.ClassLabel(names=["cat", "dog"]), "file": "Image", "files": ["image"]}
    columns = {"label": [1], "file": [tmp_path / "a.png"], "files": [[tmp_path / "a.png"]]}
    hb.serialize_to_parquet(columns, tmp_path / "a.parquet", features=features)
    dataset = load(tmp_path / "a.parquet", tmp_path)
    assert dataset.features["label"].int2str(dataset[0]["label"]) == "dog"
    assert dataset[0]["file"].size == dataset[0]["files"][0].size == (3, 2)


def test_a_rewrite_keeps_the_tag_and_arrow_data_gets_one():
    tagged = through_parquet({"image": [png()]})
    for table in [tagged, tagged.replace_schema_metadata()]:
        hb.write_parquet(table, out := io.BytesIO())
        assert features_in(pq.read_table(out)) == {"image": {"_type": "Image"}}
        assert b"huggingface" in pq.read_metadata(out).metadata
    hb.write_parquet(pa.table({"image": [png()]}), out := io.BytesIO())
    assert pq.read_schema(out).types == [pa.binary()]


def test_media_is_laid_out_for_the_viewer():
    file = hb.serialize_to_parquet({"image": [png() + os.urandom(200_000) for _ in range(30)]})
    chunk = pq.read_metadata(io.BytesIO(file)).row_group(0).column(0)
    assert chunk.has_offset_index and not chunk.has_dictionary_page
    assert not (chunk.statistics and chunk.statistics.has_min_max)


def convert_folder(folder, output):
    """Runs the example, and gives its peak memory in bytes."""
    code = """
import re, runpy, sys
runpy.run_path(sys.argv.pop(1), run_name="__main__")
print(re.search(r"VmHWM:\\s*(\\d+)", open("/proc/self/status").read())[1])
"""
    printed = run_python(code, ROOT / "examples" / "image_folder.py", folder, output, "--shard-size", "100MB")
    return int(printed.split()[-1]) * 1024


@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
def test_the_example_shards_a_folder_in_memory_that_does_not_grow(tmp_path):
    folder, peaks = tmp_path / "photos", []
    folder.mkdir()
    for count in [300, 900]:
        for n in range(count):
            if not (path := folder / f"{n}.png").exists():
                # Links keep the folder small on disk.
                path.hardlink_to(folder / f"{n % 10}.png") if n >= 10 else path.write_bytes(png() + os.urandom(10**6))
        (folder / "0.txt").write_text("the first\n")
        peaks.append(convert_folder(folder, tmp_path / "out" / "train.parquet"))
    assert peaks[1] < peaks[0] + 60_000_000
    shards = sorted((tmp_path / "out").iterdir())
    captions = [caption for shard in shards for caption in pq.read_table(shard, columns=["caption"])[0].to_pylist()]
    assert len(shards) in (9, 10) and len(captions) == 900 and set(captions) == {"the first", None}
    assert load(shards[-1], tmp_path)[0]["image"].size == (3, 2)
    for shard in shards:
        shard.unlink()
