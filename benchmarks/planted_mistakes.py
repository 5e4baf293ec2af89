"""How many planted mistakes `check` finds among 100 of View 1's test people, and what else it flags."""

import shutil
import tempfile
from collections.abc import Sequence
from pathlib import Path

import typer
from PIL import Image, ImageEnhance

from benchmarks.options import LfwFolder
from hybrid_tf import Verifier, check
from hybrid_tf.cli.main import run_command
from hybrid_tf.cli.options import Model, Seed
from hybrid_tf.people.lfw import TWICE_NAMED, Lfw
from hybrid_tf.people.sampling import random_stream
from hybrid_tf.presets.names import BUNDLED_MODEL

_PEOPLE, _MOST_PHOTOS, _MISTAKES = 100, 10, 20
_KINDS = "misfiled", "duplicate", "same_person"
_RESAVINGS = (
    lambda photo: photo.resize((180, 180)),
    lambda photo: photo.crop((30, 20, 235, 240)),
    lambda photo: ImageEnhance.Brightness(photo).enhance(1.2),
    lambda photo: photo.convert("L").resize((400, 400)),
)


def plant(albums: Sequence[Sequence[Path]], folder: Path, count: int) -> list[tuple[str, set[str]]]:
    """Writes a folder per album. Returns each mistake's kind, and the photos or people that it is of."""
    homes, planted = [folder / album[0].parent.name for album in albums], []
    for album, home in zip(albums, homes, strict=True):
        home.mkdir(parents=True)
        for photo in album:
            shutil.copyfile(photo, home / photo.name)
    for number, home in enumerate(homes[:count]):
        kind, photos = _KINDS[number % 3], sorted(home.iterdir())
        if kind == "misfiled":
            named = {str(photos[-1].rename(homes[-1 - number] / photos[-1].name))}
        elif kind == "duplicate":
            _RESAVINGS[number % 4](Image.open(photos[0])).save(copy := home / "copy.jpg", quality=70)
            named = {str(copy), str(photos[0])}
        else:
            (alias := folder / f"alias {number}").mkdir()
            for photo in photos[::2]:
                photo.rename(alias / photo.name)
            named = {alias.name, home.name}
        planted.append((kind, named))
    return planted


def main(lfw_folder: LfwFolder, model: Model = BUNDLED_MODEL, seed: Seed = 0) -> None:
    """Print the counts, and every other finding."""
    lfw, verifier = Lfw.in_folder(lfw_folder), Verifier.load(model)
    people = [x for x in sorted(set(lfw.splits(seed=0)["test"]) - TWICE_NAMED) if len(lfw.photos[x]) >= 4]
    random_stream(seed, "planted").shuffle(people)
    albums = [lfw.photos[person][:_MOST_PHOTOS] for person in people[:_PEOPLE]]
    with tempfile.TemporaryDirectory() as scratch:
        planted = plant(albums, folder := Path(scratch, "people"), _MISTAKES)
        findings = check(folder, verifier, cache=Path(scratch, "cache"), on_skipped=print)
    named = [
        (x.kind, set({"misfiled": x.photos[:1], "duplicate": x.photos}.get(x.kind, x.people)))
        for x in findings
    ]
    others = [finding for finding, each in zip(findings, named, strict=True) if each not in planted]
    print(*others, sep="\n")
    print(f"`{verifier.name}` found {sum(each in named for each in planted)} of {len(planted)} mistakes.")
    print(f"It has {len(others)} other findings among {sum(map(len, albums))} photos.")


if __name__ == "__main__":
    run_command(lambda: typer.run(main))
