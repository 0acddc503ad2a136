"""The input files, made when they are first needed."""

import json
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

import make_workloads
import numpy as np
import pyarrow as pa

WORKLOADS = tuple(make_workloads.WORKLOADS)
TABULAR = tuple(name for name in WORKLOADS if name not in ("text", "images", "wide"))
# JSON is several times larger and slower than Parquet, so it gets the first quarter of the rows.
JSON_SHARE = 0.25


@dataclass
class Data:
    folder: Path
    scratch: Path
    scale: float
    seed: int

    def __post_init__(self) -> None:
        self.folder.mkdir(parents=True, exist_ok=True)
        stamp, wanted = self.folder / "made-with.json", json.dumps({"scale": self.scale, "seed": self.seed})
        if not stamp.exists():
            stamp.write_text(wanted)
        elif stamp.read_text() != wanted:
            sys.exit(f"{self.folder} was made with {stamp.read_text()}; pass those, or another --data")

    def arrow(self, workload: str) -> Path:
        # This file is written last, so a run that was interrupted starts again.
        if not (self.folder / f"{workload}.{make_workloads.CODECS[-1]}.parquet").exists():
            options = [f"--out={self.folder}", f"--scale={self.scale}", f"--seed={self.seed}", f"--only={workload}"]
            subprocess.run([sys.executable, make_workloads.__file__, *options], check=True, stdout=sys.stderr)
        return self.folder / f"{workload}.arrow"

    def parquet(self, workload: str, codec: str) -> Path:
        return self.arrow(workload).with_suffix(f".{codec}.parquet")

    def table(self, workload: str) -> pa.Table:
        return pa.ipc.open_file(pa.memory_map(str(self.arrow(workload)))).read_all()

    def save(self, name: str, table: pa.Table, batch_rows: int | None = None) -> Path:
        path = self.scratch / f"{name}.source.arrow"
        with pa.ipc.new_file(path, table.schema) as writer:
            writer.write_table(table, batch_rows)
        return path

    def json_table(self, workload: str) -> pa.Table:
        """Give the workload in JSON's own types, so that every engine infers and prints the same."""
        table = self.table(workload)
        table = table.slice(0, max(1, int(table.num_rows * JSON_SHARE)))
        return pa.table({name: as_json(table[name].combine_chunks()) for name in table.column_names})

    def python_scalars(self) -> pa.Table:
        rng, rows = np.random.default_rng(self.seed), max(1, round(1_000_000 * self.scale))
        words = make_workloads.vocabulary(rng, 5_000)
        return pa.table(
            {
                "id": np.arange(rows),
                "score": rng.random(rows),
                "label": make_workloads.category(rng, rows, words),
                "text": make_workloads.phrases(rng, words, rng.integers(2, 9, rows)),
                "flag": rng.random(rows) < 0.5,
            }
        )

    def python_blobs(self) -> pa.Table:
        rng, rows = np.random.default_rng(self.seed), max(1, round(2_000 * self.scale))
        return pa.table({"id": np.arange(rows), "blob": [rng.bytes(100_000) for _ in range(rows)]})


def as_json(array: pa.Array) -> pa.Array:
    kind = array.type
    if pa.types.is_temporal(kind):
        return array.view(pa.int32() if kind.bit_width == 32 else pa.int64()).cast(pa.int64())
    if pa.types.is_decimal(kind) or kind == pa.float32():
        return array.cast(pa.string()).cast(pa.float64())
    if pa.types.is_map(kind):
        return array.cast(pa.list_(pa.struct([("key", kind.key_type), ("value", kind.item_type)])))
    if pa.types.is_fixed_size_list(kind):
        return pa.FixedSizeListArray.from_arrays(as_json(array.flatten()), kind.list_size).cast(pa.list_(pa.float64()))
    return array
