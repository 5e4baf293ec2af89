"""False accepts, false rejects and refusals when both photos of a pair share a condition."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, NamedTuple

import numpy as np
import typer
from PIL import Image

from benchmarks.options import LfwFolder
from benchmarks.photo_conditions import HELD_OUT, TRAINED
from hybrid_tf import Face, Result
from hybrid_tf.cli.main import run_command
from hybrid_tf.cli.options import Model
from hybrid_tf.people.lfw import Lfw
from hybrid_tf.people.pair_lists import read_labelled_list
from hybrid_tf.people.sampling import Pairs, draw_distinct_pairs, draw_strangers, random_stream
from hybrid_tf.people.sources import read_collection
from hybrid_tf.presets.names import BUNDLED_MODEL

if TYPE_CHECKING:
    from hybrid_tf import Verifier

_RATE = 0.01
_IMPOSTORS_PER_MATCH = 4
_SUNGLASSES = 20
# Rows and columns of the aligned face.
_EYES = np.s_[64:84, 46:70], np.s_[64:84, 90:114]
_CHEEKS, _FOREHEAD = np.s_[96:112, np.r_[48:68, 92:112]], np.s_[36:52, 60:100]
_HEADER = (
    "| both photos | photos refused | false accepts | false rejects "
    f"| false accepts at `--far {_RATE}` | false rejects at `--far {_RATE}` |\n|---|---|---|---|---|---|"
)


class Trial(NamedTuple):
    name: str
    photos: Sequence[Any]
    pairs: Pairs


def _row(verifier: "Verifier", trial: Trial) -> str:
    """In percent. A genuine pair that is refused is a false reject, and no refused pair is accepted."""
    (a, b, same), refused = trial.pairs, set()
    listed = [(trial.photos[first], trial.photos[second]) for first, second in zip(a, b, strict=True)]
    probabilities = np.zeros(len(same))
    for index, outcome in enumerate(verifier.verify_many(listed)):
        if isinstance(outcome, Result):
            probabilities[index] = outcome.probability
        else:
            refused.add((a, b)[outcome.position or 0][index])
    cells = [f"{100 * len(refused) / len(np.union1d(a, b)):.1f}"]
    for far in (None, _RATE):
        is_wrong = (probabilities > verifier.info.threshold_at(far)) != same
        cells += [f"{100 * is_wrong[kind].mean():.1f}" if kind.any() else "" for kind in (~same, same)]
    return f"| {' | '.join([trial.name, *cells])} |"


def _altered(albums: Sequence[Sequence[Path]]) -> Iterator[Trial]:
    paths, rng = [path for album in albums for path in album], random_stream(0, "robustness", "pairs")
    pairs = draw_distinct_pairs(
        np.array([path.parent.name for path in paths]), 10**6, rng, _IMPOSTORS_PER_MATCH
    )
    yield Trial("plain", paths, pairs)
    for name, change in (TRAINED | {f"held out: {name}": each for name, each in HELD_OUT.items()}).items():
        rng = random_stream(0, "robustness", name)
        yield Trial(name, [np.asarray(change(Image.open(path).convert("RGB"), rng)) for path in paths], pairs)


def in_sunglasses(faces: dict[Path, Face], count: int) -> list[Path]:
    """One photo each of the people whose eyes are darkest. A cap's shadow darkens the forehead as well."""

    def darkness(path: Path) -> float:
        aligned = faces[path].aligned
        assert aligned
        grey = aligned.image.mean(axis=2)
        skin = min(np.median(grey[_CHEEKS]), 1.5 * np.median(grey[_FOREHEAD]))
        return float(max(np.quantile(grey[eye], 0.7) for eye in _EYES) / (skin + 1))

    by_person: dict[str, Path] = {}
    for path in sorted(faces, key=darkness):
        by_person.setdefault(path.parent.name, path)
    return list(by_person.values())[:count]


def _given(path: Path) -> Trial:
    if path.is_dir():
        photos = read_collection(path).photos
        people, (a, b) = np.array([photo.person for photo in photos]), np.triu_indices(len(photos), 1)
        return Trial(path.name, [photo.path for photo in photos], Pairs(a, b, people[a] == people[b]))
    listed = read_labelled_list(path).pairs
    firsts = np.arange(0, 2 * len(listed), 2)
    pairs = Pairs(firsts, firsts + 1, np.array([pair.same for pair in listed]))
    return Trial(f"{path.parent.name}/{path.name}", [each for pair in listed for each in pair.paths], pairs)


def main(
    lfw_folder: LfwFolder,
    also: Annotated[
        list[Path] | None,
        typer.Option(
            metavar="PATH", help="A pair list, or one folder per person, to add a row for. Repeatable."
        ),
    ] = None,
    people: Annotated[
        int, typer.Option(min=10, metavar="N", help="How many people, with two photos each.")
    ] = 100,
    model: Model = BUNDLED_MODEL,
) -> None:
    """Print each condition's rates in percent, on people whom pairsDevTest.txt names."""
    lfw, given = Lfw.in_folder(lfw_folder), [_given(path) for path in also or []]
    named = sorted({path.parent.name for pair in lfw.pairs("pairsDevTest.txt") for path in pair.paths})
    shuffled = [lfw.photos[person] for person in random_stream(0, "robustness").permutation(named)]
    from hybrid_tf import Verifier

    verifier = Verifier.load(model)
    print(_HEADER)
    for trial in _altered([album[:2] for album in shuffled if len(album) > 1][:people]):
        print(_row(verifier, trial), flush=True)
    every = [path for album in shuffled for path in album]
    faces = {path: found[0] for path, found in zip(every, map(verifier.detect, every), strict=True) if found}
    paths = in_sunglasses(faces, _SUNGLASSES)
    strangers = draw_strangers(np.array(paths), 10**6, random_stream(0, "robustness", "sunglasses"))
    for trial in (Trial("held out: real sunglasses", paths, strangers), *given):
        print(_row(verifier, trial), flush=True)
    clear = sum(not face.flaw for face in faces.values())
    print(f"\nOf {len(every):,} plain photos, {len(every) - clear} were refused.")


if __name__ == "__main__":
    run_command(lambda: typer.run(main))
