"""False accepts and false names among people who resemble each other."""

import itertools
import tempfile
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import numpy as np
import typer
from PIL import Image

from benchmarks.groups import OUR_GROUPS, read_groups
from benchmarks.options import LfwFolder
from hybrid_tf import PhotoError, Result
from hybrid_tf.cli.main import run_command
from hybrid_tf.cli.options import Model
from hybrid_tf.errors import HybridTFError
from hybrid_tf.people.lfw import PHOTO_SIDE, Lfw
from hybrid_tf.people.sampling import random_stream
from hybrid_tf.presets.names import BUNDLED_MODEL
from hybrid_tf.threads import map_in_threads

if TYPE_CHECKING:
    from hybrid_tf import Template, Verifier

_RATE, _PHOTOS, _MEMBERS = 0.01, 4, 12
_HEADER = (
    "| group | people | seen in training | photos refused | false accepts | true accepts "
    f"| false accepts at `--far {_RATE}` | true accepts at `--far {_RATE}` "
    f"| strangers named | members named |\n{'|---' * 10}|"
)

# Each person's templates, with None for a photo that was refused.
Albums = Mapping[str, Sequence["Template | None"]]


def _template(verifier: "Verifier", path: Path, face_pixels: int | None) -> "Template | None":
    try:
        template = verifier.encode(path)
        if not face_pixels:
            return template
        _, top, _, bottom = template.face.box
        side = round(PHOTO_SIDE * face_pixels / (bottom - top))
        return verifier.encode(Image.open(path).resize((side, side), Image.Resampling.LANCZOS))
    except PhotoError:
        return None


def accept_rates(verifier: "Verifier", albums: Albums) -> list[float]:
    """False and true accepts of every pair, by default and at the rate. A refused pair is never accepted."""
    pairs = list(itertools.combinations([(name, x) for name, album in albums.items() for x in album], 2))
    same = np.array([a[0] == b[0] for a, b in pairs])
    usable = {number: (a, b) for number, ((_, a), (_, b)) in enumerate(pairs) if a and b}
    probabilities = np.zeros(len(pairs))
    for number, result in zip(usable, verifier.verify_many(usable.values()), strict=True):
        assert isinstance(result, Result)
        probabilities[number] = result.probability
    thresholds = map(verifier.info.threshold_at, (None, _RATE))
    return [float(np.mean(probabilities[kind] > each)) for each in thresholds for kind in (~same, same)]


def naming_rates(verifier: "Verifier", albums: Albums, members: int, rng: np.random.Generator) -> list[float]:
    """The shares of strangers and of members that one gallery names. A member's name must be their own."""
    from hybrid_tf import Gallery

    people = [str(name) for name in rng.permutation(list(albums))]
    probes, enrolled = {}, {}
    for name in people:
        probes[name], *others = (albums[name][each] for each in rng.permutation(len(albums[name])))
        enrolled[name] = [each for each in others if each]
    with tempfile.TemporaryDirectory() as scratch:
        gallery = Gallery.open(Path(scratch, "people.db"), verifier)
        gallery.enroll_people({name: enrolled[name] for name in people[:members]})
        given = {name: probe and gallery.identify(probe)[0].person for name, probe in probes.items()}
    strangers = [bool(given[name]) for name in people[members:]]
    return [float(np.mean(strangers)), float(np.mean([given[name] == name for name in people[:members]]))]


def main(
    lfw_folder: LfwFolder,
    lists: Annotated[
        list[Path] | None,
        typer.Argument(
            metavar="GROUPS.csv", help="Lists with the columns person and group. By default, ours."
        ),
    ] = None,
    model: Model = BUNDLED_MODEL,
    draws: Annotated[int, typer.Option(min=1, metavar="N", help="How many galleries for each group.")] = 50,
    members: Annotated[int, typer.Option(min=1, metavar="N", help="How many people in each.")] = _MEMBERS,
    face_pixels: Annotated[
        int | None, typer.Option(min=1, metavar="N", help="Shrink each photo until its face is this high.")
    ] = None,
) -> None:
    """Print each group's rates in percent, from each person's first four photos."""
    lfw = Lfw.in_folder(lfw_folder)
    groups = read_groups(lfw, lists or [OUR_GROUPS])
    for name, people in groups.items():
        if len(people) <= members or any(len(lfw.photos[person]) < 2 for person in people):
            raise HybridTFError(
                f"group {name}: list more than {members} people, each with two photos or more"
            )
    from hybrid_tf import Verifier

    verifier = Verifier.load(model)
    print(_HEADER)
    for name, people in groups.items():
        albums = {
            person: list(
                map_in_threads(lambda x: _template(verifier, x, face_pixels), lfw.photos[person][:_PHOTOS])
            )
            for person in people
        }
        rng = random_stream(0, "look-alikes", name)
        named = np.mean([naming_rates(verifier, albums, members, rng) for _ in range(draws)], axis=0)
        refused = np.mean([each is None for album in albums.values() for each in album])
        seen = sum(any(record.has_person(person) for record in verifier.info.seen) for person in people)
        rates = (f"{each:.1f}" for each in 100 * np.hstack([refused, accept_rates(verifier, albums), named]))
        print(f"| {name} | {len(people)} | {seen} | {' | '.join(rates)} |", flush=True)


if __name__ == "__main__":
    run_command(lambda: typer.run(main))
