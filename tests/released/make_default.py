"""Makes `default.tar.xz` and `default.json` with the released code, commit 0c052ac.

    git worktree add ../released 0c052ac
    python -m tests.released.make_default ../released

They hold what a program stored with that release's default model, lfw_fast: templates, and galleries with
and without pictures. They also hold the same of dlib_resnet, and a model folder with its unfinished run.
"""

import contextlib
import json
import shutil
import sys
import tarfile
import tempfile
from pathlib import Path
from typing import Any

from tests.released import make
from tests.released.make_templates import PEOPLE, PROBE

ARCHIVE, ANSWERS = (make.ARCHIVE.with_name(name) for name in ("default.tar.xz", "default.json"))
RECIPE = """base = "convnet-rbm"
regions = ["nose_large_colour"]
heads = 2
validation_pairs = 8
augmentation.clean_copies = 1
feature_pool.pairs = 40
siamese = { pairs = 256, batch_size = 16 }
coordination = { pairs = 64, batch_size = 8 }
started_rbm = { pairs = 64, batch_size = 16 }
joint.pairs = 8
"""


def _train() -> None:
    from hybrid_tf.cli import main

    main.app = main.application()  # As `make.command` expects it.
    with tarfile.open(make.ARCHIVE) as archive:
        archive.extractall("earlier")
    Path("kept/short.toml").write_text(RECIPE)
    make.command("train", "earlier/data/folders", "--output", "kept/run", "--recipe", "kept/short.toml")
    shutil.move("kept/run/model", "kept/own")
    shutil.rmtree("kept/run/hybrids")
    Path("kept/run/rbms/1.npz").unlink()


def _store(folder: Path, verifier: Any) -> None:
    from hybrid_tf import Gallery

    folder.mkdir(parents=True)
    for photo in PEOPLE.values():
        (folder / photo).with_suffix(".template").write_bytes(verifier.encode(photo).to_bytes())
    Gallery.open(folder / "club.db", verifier).enroll_people(PEOPLE)
    Gallery.open(folder / "no_pictures.db", verifier, pictures=False).enroll_people(PEOPLE)


def main(checkout: Path) -> None:
    make.import_from(checkout)
    from hybrid_tf import Verifier

    with tempfile.TemporaryDirectory() as scratch, contextlib.chdir(scratch):
        Path("kept").mkdir()
        make.write_portraits()
        shutil.copytree("portraits", ".", dirs_exist_ok=True)
        _train()
        verifiers = {"lfw_fast": Verifier.load(), "dlib_resnet": Verifier.load("dlib_resnet")}
        for name, verifier in verifiers.items():
            _store(Path("kept/made_by", name), verifier)
        answers = {
            name: {person: verifier.verify(photo, PROBE).probability for person, photo in PEOPLE.items()}
            for name, verifier in (verifiers | {"own": Verifier.load("kept/own")}).items()
        }
        make.pack(ARCHIVE, [Path(scratch), checkout, Path(sys.prefix), ARCHIVE.parent])
    ANSWERS.write_text(json.dumps(answers, indent=1) + "\n")


if __name__ == "__main__":
    main(Path(sys.argv[1]).resolve())
