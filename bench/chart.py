"""Draw the README's chart from the benchmark's figures: python bench/chart.py RESULTS.json > docs/speed.svg"""

import json
import statistics
import sys
from collections.abc import Iterator
from pathlib import Path

# The title of each table to draw, and its label.
BARS = {
    "Parquet read, none": "Parquet read, uncompressed",
    "Parquet read, snappy": "Parquet read, Snappy",
    "Parquet read, zstd": "Parquet read, ZSTD",
    "Parquet write, snappy": "Parquet write, Snappy",
    "Parquet write, zstd": "Parquet write, ZSTD",
    "JSONL read": "JSONL read",
    "JSONL write": "JSONL write",
    "IPC read, validated": "Arrow IPC read",
    "IPC write": "Arrow IPC write",
}
WIDTH, LEFT, TOP, ROW, LONGEST_BAR = 680, 200, 62, 26, 420


def text(x: float, y: float, words: str, attributes: str = "") -> str:
    return f'<text x="{x:.0f}" y="{y:.0f}" {attributes}>{words}</text>'


def drawing(means: dict[str, float]) -> Iterator[str]:
    scale, bottom = LONGEST_BAR / max(means.values()), TOP + ROW * len(means)
    yield f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {WIDTH} {bottom + 28}" width="{WIDTH}"'
    yield ' font-family="sans-serif" font-size="13" fill="#1f2328">'
    yield '<rect width="100%" height="100%" rx="6" fill="#fff"/>'
    yield text(12, 24, "Times as fast as the fastest of arrow-rs, polars, pyarrow and DuckDB", 'font-weight="bold"')
    yield text(12, 44, "One thread; the geometric mean over the workloads", 'fill="#59636e"')
    for row, (label, mean) in enumerate(means.items()):
        top = TOP + ROW * row
        yield text(LEFT - 8, top + 14, label, 'text-anchor="end"')
        yield f'<rect x="{LEFT}" y="{top}" width="{mean * scale:.0f}" height="{ROW - 7}" fill="#4a7ba7"/>'
        yield text(LEFT + mean * scale + 6, top + 14, f"{mean:.2f}×")
    yield f'<path d="M{LEFT + scale:.0f} {TOP - 6}V{bottom}" stroke="#1f2328" stroke-dasharray="3"/>'
    yield text(LEFT + scale, bottom + 16, "the fastest peer", 'text-anchor="middle" fill="#59636e"')
    yield "</svg>"


def main() -> None:
    ratios = {table["title"]: table["ratios"] for table in json.loads(Path(sys.argv[1]).read_text())["tables"]}
    means = {label: statistics.geometric_mean(ratios[title].values()) for title, label in BARS.items()}
    sys.stdout.buffer.write("".join(f"{line}\n" for line in drawing(means)).encode())


if __name__ == "__main__":
    main()
