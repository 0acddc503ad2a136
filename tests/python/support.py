"""What several test files share."""

import io
import os
import subprocess
import sys
from pathlib import Path

import herringbone as hb
import pyarrow.parquet as pq
import pytest
from PIL import Image

ROOT = Path(__file__).parents[2]
WAV = b"RIFF\0\0\0\0WAVEfmt "


def png(colour="red"):
    file = io.BytesIO()
    Image.new("RGB", (3, 2), colour).save(file, "PNG")
    return file.getvalue()


def through_parquet(columns, **options):
    """What pyarrow finds in the Parquet file that we write."""
    return pq.read_table(io.BytesIO(hb.serialize_to_parquet(columns, **options)))


def column(values, **options):
    """The type and the values that pyarrow finds for one column."""
    found = through_parquet({"a": values}, **options)["a"]
    return found.type, found.to_pylist()


def refusal(values, kind=hb.Error, **options):
    """The error that one column gives, which must name that column."""
    with pytest.raises(kind) as caught:
        hb.serialize_to_parquet({"a": values}, **options)
    assert isinstance(caught.value, hb.Error)
    assert caught.value.column == "a" and '"a"' in str(caught.value)
    return caught.value


def run_python(code, *arguments):
    """What `code` prints in a fresh interpreter."""
    done = subprocess.run(
        [sys.executable, "-c", code, *map(str, arguments)], capture_output=True, text=True, timeout=300
    )
    assert done.returncode == 0, done.stderr
    return done.stdout


def corpus(variable, pattern):
    """The files under the folder that `variable` names. Unset, it skips; set, it must be right."""
    if variable not in os.environ:
        pytest.skip(f"{variable} is not set")
    files = sorted(Path(os.environ[variable]).glob(pattern))
    assert files, f"{variable} holds no {pattern}"
    return files
