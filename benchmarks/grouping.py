"""How well `group` sorts LFW's photos, beside dlib's Chinese whispers."""

import functools
from collections import Counter
from collections.abc import Callable, Hashable, Sequence
from pathlib import Path
from typing import Annotated

import typer

from benchmarks.dlib_pipeline import dlib_embedding
from benchmarks.groups import read_groups
from benchmarks.options import LfwFolder
from hybrid_tf import Verifier, group
from hybrid_tf.cli.main import run_command
from hybrid_tf.cli.options import Cache
from hybrid_tf.people.lfw import TWICE_NAMED, Lfw

# LFW labels the face at a photo's centre.
_CENTRE = 125
# That of dlib's own example.
_WHISPERS_DISTANCE = 0.5


def precision_and_recall(people: Sequence[str], groups: Sequence[Hashable]) -> tuple[float, float]:
    """Of all pairs of faces. A face whose group is None is paired with no other."""
    grouped = [(person, each) for person, each in zip(people, groups, strict=True) if each is not None]
    right, joined, true = (
        sum(count * (count - 1) for count in Counter(keys).values())
        for keys in (grouped, (each for _, each in grouped), people)
    )
    return right / max(joined, 1), right / true


def our_groups(verifier: Verifier, photos: Sequence[Path], cache: Path | None) -> list[int | None]:
    """Faces in the background are grouped too, but have no label to be scored by."""
    return [
        next((x.group for x in photo.faces if max(x.box[:2]) < _CENTRE < min(x.box[2:])), None)
        for photo in group(photos, verifier, cache=cache)
    ]


_embedding = functools.cache(dlib_embedding)


def _whispers(photos: Sequence[Path]) -> list[int]:
    import dlib

    return dlib.chinese_whispers_clustering(
        [dlib.vector(_embedding(x, 0)) for x in photos], _WHISPERS_DISTANCE
    )


def main(
    lfw_folder: LfwFolder,
    lists: Annotated[list[Path], typer.Argument(metavar="GROUPS.csv", help="People who look alike.")],
    cache: Cache = None,
) -> None:
    """Print the pairwise precision and recall in percent, as Markdown."""
    lfw = Lfw.in_folder(lfw_folder)
    sets = {
        "View 1's test people": sorted(set(lfw.splits(seed=0)["test"]) - TWICE_NAMED),
        "the look-alikes": [person for people in read_groups(lfw, lists).values() for person in people],
    }
    methods: dict[str, Callable[[Sequence[Path]], Sequence[Hashable]]] = {
        f"`{name}`": functools.partial(our_groups, Verifier.load(name), cache=cache)
        for name in ("lfw_distilled", "dlib_resnet")
    }
    print(f"| people | photos | {' | '.join(methods)} | Chinese whispers |\n{'|---' * 5}|")
    for title, people in sets.items():
        for most in (None, 4):
            photos = [photo for person in people for photo in lfw.photos[person][:most]]
            names = [photo.parent.name for photo in photos]
            scores = (precision_and_recall(names, each(photos)) for each in (*methods.values(), _whispers))
            cells = " | ".join(f"{100 * precision:.1f} / {100 * recall:.1f}" for precision, recall in scores)
            print(
                f"| {title}{', up to four photos each' if most else ''} | {len(photos):,} | {cells} |",
                flush=True,
            )


if __name__ == "__main__":
    run_command(lambda: typer.run(main))
