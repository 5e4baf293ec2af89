"""What `train --from` and `calibrate` gain on photos unlike LFW's: grey, blurred and small."""

import json
import os
import subprocess
import sys
from collections.abc import Iterable
from pathlib import Path
from typing import Annotated

import typer
from PIL import Image, ImageFilter

from benchmarks.options import LfwFolder
from hybrid_tf.cli.main import run_command
from hybrid_tf.cli.options import Model
from hybrid_tf.people.lfw import TWICE_NAMED, Lfw
from hybrid_tf.presets.names import BUNDLED_MODEL

_PEOPLE, _MAX_PHOTOS = 40, 20
_BLUR_RADIUS, _SIDE = 2.5, 100
_FAR = 0.01


def groups_of_people(lfw: Lfw) -> dict[str, list[str]]:
    """Of View 1's test people: 40 to adapt on, and two halves of the others who have several photos."""
    people = [
        name for name in lfw.splits(seed=0)["test"] if len(lfw.photos[name]) > 1 and name not in TWICE_NAMED
    ]
    people.sort(key=lambda name: -len(lfw.photos[name]))
    return {"own": people[:_PEOPLE], "tuning": people[_PEOPLE::2], "test": people[_PEOPLE + 1 :: 2]}


def write_shifted(lfw: Lfw, people: Iterable[str], folder: Path) -> None:
    for person in people:
        (folder / person).mkdir(parents=True, exist_ok=True)
        for path in lfw.photos[person][:_MAX_PHOTOS]:
            blurred = Image.open(path).convert("L").filter(ImageFilter.GaussianBlur(_BLUR_RADIUS))
            blurred.resize((_SIDE, _SIDE)).save(folder / person / path.name)


def _hybrid_tf(*arguments: object) -> tuple[str, float]:
    """Returns a command's output, and its minutes of processor time."""
    command, start = [Path(sys.executable).with_name("hybrid-tf"), *arguments], sum(os.times()[:4])
    done = subprocess.run(list(map(str, command)), stdout=subprocess.PIPE, text=True, check=True)
    return done.stdout, (sum(os.times()[:4]) - start) / 60


def main(
    lfw_folder: LfwFolder,
    output: Annotated[Path, typer.Option(metavar="DIR", help="A new folder for the photos and models.")],
    model: Model = BUNDLED_MODEL,
) -> None:
    """Print each model's accuracy on other people's shifted photos, as Markdown."""
    lfw = Lfw.in_folder(lfw_folder)
    for group, people in groups_of_people(lfw).items():
        write_shifted(lfw, people, output / group)
    _hybrid_tf("prepare", output / "own", "--output", output / "data")
    making = {
        "`calibrate`": ("calibrate", output / "own", "--output", output / "calibrated", "--model", model),
        "`train --from`": ("train", output / "data", "--output", output / "run", "--from", model),
    }
    rows = [
        "| model | core-minutes to make | accuracy, % | ROC area | false accepts | false rejects "
        f"| false accepts at `--far {_FAR}` | false rejects there | failed |",
        "|---" * 9 + "|",
    ]
    for title in ("unchanged", *making):
        folder, minutes = _hybrid_tf(*making[title]) if title in making else (str(model), 0)
        command = ("evaluate", output / "test", "--json", "--model", folder.strip())
        found, strict = (json.loads(_hybrid_tf(*command, *far)[0]) for far in ((), ("--far", _FAR)))
        accuracy = f"{100 * found['accuracy']:.1f} ± {100 * found['standard_error']:.1f}"
        counts = [each[key] for each in (found, strict) for key in ("false_accepts", "false_rejects")]
        cells = [title, f"{minutes:.1f}", accuracy, f"{found['auc']:.3f}", *counts, found["failed"]]
        rows.append(f"| {' | '.join(map(str, cells))} |")
    print(f"{found['pairs']:,} pairs", *rows, sep="\n")


if __name__ == "__main__":
    run_command(lambda: typer.run(main))
