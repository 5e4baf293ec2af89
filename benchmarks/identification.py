"""How many members a gallery of 100 people names, and how many strangers."""

import tempfile
from pathlib import Path

import typer

from benchmarks.options import LfwFolder
from hybrid_tf.cli.main import run_command
from hybrid_tf.cli.options import Model
from hybrid_tf.people.lfw import TWICE_NAMED, Lfw
from hybrid_tf.people.sampling import random_stream
from hybrid_tf.presets.names import BUNDLED_MODEL
from hybrid_tf.runtime import start_tensorflow
from hybrid_tf.threads import map_in_threads

_MEMBERS, _PHOTOS, _STRANGERS = 100, 3, 1_000


def main(lfw_folder: LfwFolder, model: Model = BUNDLED_MODEL) -> None:
    """Enroll View 1's test people from three photos each, and probe with a fourth and with strangers."""
    lfw = Lfw.in_folder(lfw_folder)
    people = sorted(set(lfw.splits(seed=0)["test"]) - TWICE_NAMED)
    random_stream(0, "identification").shuffle(people)
    members = [name for name in people if len(lfw.photos[name]) > _PHOTOS][:_MEMBERS]
    strangers = [name for name in people if name not in members][:_STRANGERS]
    start_tensorflow()
    from hybrid_tf import Gallery, Verifier

    verifier = Verifier.load(model)
    with (
        tempfile.TemporaryDirectory() as scratch,
        Gallery.open(Path(scratch, "people.db"), verifier) as gallery,
    ):
        outcomes = gallery.enroll_people({name: lfw.photos[name][:_PHOTOS] for name in members})

        def name_given(photo: Path) -> str | None:
            """To the most prominent face, which is the one that LFW labels."""
            faces = verifier.detect(photo)
            return gallery.identify(faces[0])[0].person if faces else None

        given = list(map_in_threads(name_given, (lfw.photos[name][_PHOTOS] for name in members)))
        named = sum(map(bool, map_in_threads(name_given, (lfw.photos[name][0] for name in strangers))))
    right = sum(name == member for name, member in zip(given, members, strict=True))
    rejected, reported = (sum(bool(getattr(x, field)) for x in outcomes) for field in ("reason", "resembles"))
    print(
        "| model | photos rejected | photos reported | members named | members misnamed | strangers named |"
    )
    print("|---|---|---|---|---|---|")
    print(
        f"| `{verifier.name}` | {rejected} of {len(outcomes)} | {reported} | {right} of {len(members)} "
        f"| {sum(map(bool, given)) - right} | {named} of {len(strangers):,} |"
    )


if __name__ == "__main__":
    run_command(lambda: typer.run(main))
