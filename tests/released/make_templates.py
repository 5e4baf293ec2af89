"""Makes `templates.tar.xz` and `templates.json` with the released code, commit d8e630f.

    git worktree add ../released d8e630f
    python -m tests.released.make_templates ../released

They hold templates and a gallery of each preset and of a user's own embedder model, and that model's
unfinished run. The model is stored without dlib's weights, which loading fetches.
"""

import contextlib
import json
import shutil
import sys
import tarfile
import tempfile
from pathlib import Path
from typing import Any

from PIL import Image

from tests.released import make

ARCHIVE, ANSWERS = (make.ARCHIVE.with_name(name) for name in ("templates.tar.xz", "templates.json"))
RECIPE = """base = "embedder"
heads = 2
validation_pairs = 8
calibration_pairs = 400
augmentation.poor_copies = 1
feature_pool = { pairs = 200, look_alikes = 10 }
rbm = { pairs = 3_000, batch_size = 32, learning_rate = 0.05 }
"""
PEOPLE = {"Eileen Collins": "collins.png", "Grace Hopper": "hopper.jpg"}
PROBE = "collins_altered.jpg"


def _train() -> None:
    from hybrid_tf.storage import read_arrays, write_arrays

    with tarfile.open(make.ARCHIVE) as archive:
        archive.extractall("earlier")
    Path("kept/short.toml").write_text(RECIPE)
    options = "--embedder", "dlib_resnet", "--recipe", "kept/short.toml"
    make.command("train", "earlier/data/folders", "--output", "kept/run", *options)
    shutil.move("kept/run/model", "kept/own")
    Path("kept/run/rbms/1.npz").unlink()
    weights = read_arrays(path := Path("kept/own/weights.npz"))
    write_arrays(path, {name: array for name, array in weights.items() if "embedder/" not in name})


def _store(name: str, verifier: Any) -> dict[str, float]:
    """Returns each person's probability with the probe."""
    from hybrid_tf import Gallery

    (folder := Path("kept/made_by", name)).mkdir(parents=True)
    for photo in (*PEOPLE.values(), "collins_tiny.png"):
        (folder / photo).with_suffix(".template").write_bytes(verifier.encode(photo).to_bytes())
    Gallery.open(folder / "club.db", verifier).enroll_people(PEOPLE)
    return {person: verifier.verify(photo, PROBE).probability for person, photo in PEOPLE.items()}


def main(checkout: Path) -> None:
    make.import_from(checkout)
    from hybrid_tf import Hybrid, Verifier

    with tempfile.TemporaryDirectory() as scratch, contextlib.chdir(scratch):
        Path("kept").mkdir()
        make.write_portraits()
        shutil.copytree("portraits", ".", dirs_exist_ok=True)
        Image.open("collins.png").reduce(4).save("collins_tiny.png")
        _train()
        own = Hybrid.from_preset("kept/own")
        verifiers = {name: Verifier.load(name) for name in ("lfw_fast", "dlib_resnet")}
        # Rebuilt, so that its gallery records no path.
        verifiers["own"] = Verifier(Hybrid.from_stored(own.info, own.stored_weights()))
        answers = {name: _store(name, verifier) for name, verifier in verifiers.items()}
        make.pack(ARCHIVE, [Path(scratch), checkout, Path(sys.prefix), ARCHIVE.parent])
    ANSWERS.write_text(json.dumps(answers, indent=1) + "\n")


if __name__ == "__main__":
    main(Path(sys.argv[1]).resolve())
