"""How many members a gallery of 100 people names, and how many strangers: as enrolled, and after mishaps."""

import tempfile
from collections.abc import Mapping, Sequence
from pathlib import Path

import typer
from PIL import Image

from benchmarks.options import LfwFolder
from benchmarks.photo_conditions import TRAINED
from hybrid_tf import Gallery, PhotoError, Template, Verifier
from hybrid_tf.cli.main import run_command
from hybrid_tf.cli.options import Model
from hybrid_tf.people.lfw import TWICE_NAMED, Lfw
from hybrid_tf.people.sampling import random_stream
from hybrid_tf.presets.names import BUNDLED_MODEL, DLIB_MODEL
from hybrid_tf.threads import map_in_threads

_MEMBERS, _PHOTOS, _STRANGERS = 100, 3, 1_000


def _templates(verifier: Verifier, photos: Sequence[Path]) -> list[Template | None]:
    """Of the most prominent face, which is the one that LFW labels. A refused photo gets no name."""

    def encode(photo: Path) -> Template | None:
        try:
            return verifier.encode(photo)
        except PhotoError:
            return None

    return list(map_in_threads(encode, photos))


def main(lfw_folder: LfwFolder, model: Model = BUNDLED_MODEL) -> None:
    """Enroll View 1's test people from three photos each, and probe with a fourth and with strangers."""
    lfw, verifier, rng = Lfw.in_folder(lfw_folder), Verifier.load(model), random_stream(0, "identification")
    people = sorted(set(lfw.splits(seed=0)["test"]) - TWICE_NAMED)
    rng.shuffle(people)
    members = [name for name in people if len(lfw.photos[name]) > _PHOTOS][:_MEMBERS]
    others = [lfw.photos[name][0] for name in people if name not in members]
    probes = _templates(verifier, [lfw.photos[name][_PHOTOS] for name in members])
    strangers = _templates(verifier, others[:_STRANGERS])
    three = {name: lfw.photos[name][:_PHOTOS] for name in members}
    wrong = dict(zip(members, others[_STRANGERS:], strict=False))

    def print_row(title: str, gallery: Gallery, photos: Mapping[str, object], force: bool = False) -> None:
        outcomes = gallery.enroll_people(photos, force=force)  # type: ignore[arg-type]
        given, named = (
            list(map_in_threads(lambda x: x and gallery.identify(x)[0].person, each))
            for each in (probes, strangers)
        )
        right = sum(name == member for name, member in zip(given, members, strict=True))
        rejected = f"{sum(bool(x.reason) for x in outcomes)} of {len(outcomes)}" if outcomes else ""
        print(
            f"| {title} | {rejected} | {right} | {sum(map(bool, given)) - right} | {sum(map(bool, named))} |",
            flush=True,
        )

    print(f"`{verifier.name}`, {len(members)} members and {len(strangers):,} strangers")
    print(
        "| gallery | photos rejected | members named | members misnamed | strangers named |\n"
        + "|---" * 5
        + "|"
    )
    with tempfile.TemporaryDirectory() as scratch:
        first, masked, start = (Path(scratch, name) for name in ("first.db", "masked.db", "start.db"))
        print_row("three photos each", gallery := Gallery.open(first, verifier), three)
        masked.write_bytes(first.read_bytes())
        print_row("then a stranger's photo is offered to each", gallery, wrong)
        print_row("then those are forced in", gallery, wrong, force=True)
        masks = {name: TRAINED["masks"](Image.open(three[name][0]), rng) for name in members}
        print_row(
            "three photos, and a masked one forced in", Gallery.open(masked, verifier), masks, force=True
        )
        other = DLIB_MODEL.name if verifier.name == BUNDLED_MODEL.name else BUNDLED_MODEL.name
        (earlier := Gallery.open(start, Verifier.load(other))).enroll_people(three)
        earlier.migrate(verifier, moved := Path(scratch, "moved.db"))
        print_row(f"three photos, moved from `{other}`", Gallery.open(moved, verifier), {})


if __name__ == "__main__":
    run_command(lambda: typer.run(main))
