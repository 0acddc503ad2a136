"""Turn a folder of pictures into Parquet shards for the Hugging Face Hub, in memory that does not grow with it.

    python examples/image_folder.py photos data/train.parquet

The caption of `cat.jpg` is the text of `cat.txt`, if there is such a file.
"""

import argparse
import os
from collections.abc import Iterator
from pathlib import Path

import herringbone as hb

PICTURES = {".avif", ".bmp", ".gif", ".jpeg", ".jpg", ".png", ".tif", ".tiff", ".webp"}


def pictures_in(folder: Path) -> Iterator[Path]:
    """Unlike `Path.glob`, this does not list a whole folder first."""
    with os.scandir(folder) as entries:
        for entry in entries:
            if entry.is_dir(follow_symlinks=False):
                yield from pictures_in(Path(entry))
            elif Path(entry).suffix.lower() in PICTURES:
                yield Path(entry)


def caption_of(picture: Path) -> str | None:
    text = picture.with_suffix(".txt")
    return text.read_text("utf-8").strip() if text.exists() else None


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("output", type=Path, help="what the shards are named after")
    parser.add_argument("--shard-size", default="500MB")
    args = parser.parse_args()

    # The first pictures may all lack a caption, which would leave its type unknown.
    with hb.ShardedWriter(args.output, {"caption": "string"}, max_shard_size=args.shard_size) as writer:
        for picture in pictures_in(args.folder):
            image = {"bytes": picture.read_bytes(), "path": picture.relative_to(args.folder)}
            writer.write_row({"image": image, "caption": caption_of(picture)})
    print(*writer.paths, sep="\n")


if __name__ == "__main__":
    main()
