"""`prepare` and `train` on ten copies of LFW, beside one. It needs a quiet machine, and 15 GB of disk."""

import json
import sys
from pathlib import Path
from typing import Annotated

import typer

from benchmarks.options import LfwFolder
from benchmarks.processes import Measured, command_seconds
from hybrid_tf.cli.main import run_command
from hybrid_tf.faces.geometry import LANDMARKS
from hybrid_tf.people.lfw import Lfw
from hybrid_tf.people.tables import csv_line

# Roughly where every LFW photo has them. With landmarks no face is searched for, as with CelebA.
_PLACES = (104, 113, 146, 113, 125, 137, 107, 158, 143, 158)


def write_copies(lfw: Lfw, copies: int, folder: Path) -> int:
    """A manifest and its photos, whose copies differ in bytes after the picture's end. Returns how many."""
    rows = [csv_line(["path", "person", *(f"{name}_{axis}" for name in LANDMARKS for axis in "xy")])]
    for person, paths in lfw.photos.items():
        (folder / person).mkdir(parents=True, exist_ok=True)
        for path in paths:
            for copy in range(copies):
                (folder / person / f"{copy}-{path.name}").write_bytes(path.read_bytes() + bytes(copy))
                rows.append(csv_line([f"{person}/{copy}-{path.name}", person, *_PLACES]))
    (folder / "manifest.csv").write_text("\n".join(rows), encoding="utf-8")
    return len(rows) - 1


def _measure(lfw: Lfw, copies: int, folder: Path) -> tuple[Measured, Measured]:
    photos, command = (
        write_copies(lfw, copies, folder / "photos"),
        Path(sys.executable).with_name("hybrid-tf"),
    )
    data = folder / "data"
    prepare = command_seconds(command, "prepare", folder / "photos/manifest.csv", "--output", data)
    splits = json.loads(next(data.glob("*/faces/*/dataset_info.json")).read_bytes())["splits"]
    faces = sum(int(length) for split in splits for length in split["shardLengths"])
    rejects = len((data / "rejects.csv").read_bytes().splitlines()) - 1
    print(f"{photos:,} photos gave {faces:,} faces and {rejects:,} rejects", flush=True)
    return prepare, command_seconds(command, "train", data, "--output", folder / "run", "--recipe", "smoke")


def main(
    lfw_folder: LfwFolder,
    output: Annotated[Path, typer.Option(metavar="DIR", help="A new folder for photos, data and runs.")],
    copies: Annotated[int, typer.Option(min=2, metavar="N")] = 10,
) -> None:
    """Print each command's minutes and peak memory at both sizes, as Markdown."""
    lfw = Lfw.in_folder(lfw_folder)
    small, large = (_measure(lfw, count, output / str(count)) for count in (1, copies))
    print(f"| command | once | {copies} times | ratio of times |\n|---|---|---|---|")
    for name, once, many in zip(("`prepare`", "`train --recipe smoke`"), small, large, strict=True):
        cells = " | ".join(
            f"{each.value / 60:.1f} min, {each.peak_bytes / 1e9:.1f} GB" for each in (once, many)
        )
        print(f"| {name} | {cells} | {many.value / once.value:.1f} |")


if __name__ == "__main__":
    run_command(lambda: typer.run(main))
