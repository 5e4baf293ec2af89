"""Makes `files.tar.xz` and `answers.json` with the released code, commit ee1b921.

    git worktree add ../released ee1b921
    python tests/released/make.py ../released

The people are two public-domain portraits, of Eileen Collins and Grace Hopper, altered under made-up labels.
The product is imported inside the functions, once the checkout is first on the path.
"""

import contextlib
import hashlib
import importlib
import itertools
import json
import lzma
import shutil
import sys
import tarfile
import tempfile
from dataclasses import replace
from pathlib import Path
from typing import Any

import matplotlib.cbook
import numpy as np
import skimage.data
from PIL import Image, ImageDraw, ImageFilter, ImageOps

ARCHIVE, ANSWERS = (Path(__file__).resolve().with_name(name) for name in ("files.tar.xz", "answers.json"))
REGION = "nose_medium_colour"
# One with which every fit keeps its last epoch, so that the model depends on how a fit resumed.
SEED = 0
# Each unfinished run stopped after the first of this fit's two epochs.
STOPPED_IN = {"stage1": f"convnets/{REGION}", "stage2": "rbms/1", "stage3": "hybrids/0"}
# Each dataset's source, and the options that prepared it.
SOURCES = {
    "folders": ["people"],
    "manifest": ["people/manifest.csv"],
    "celeba": ["celeba"],
    "lfw": ["lfw", "--sample-pairs", "2"],
}
PORTRAIT_PAIRS = list(itertools.combinations(["collins.png", "collins_altered.jpg", "hopper.jpg"], 2))
PEOPLE_PAIRS = [("p01/1.jpg", "p01/2.jpg"), ("p01/1.jpg", "p02/1.jpg"), ("p03/2.jpg", "p07/1.jpg")]
RATES = (0.4, 0.2)
_LANDMARKS = [104, 113, 146, 113, 125, 137, 107, 158, 143, 158]


def digests(dataset: str, data: Path) -> dict[str, list[str]]:
    """Of every feature of every record, by split."""
    import tensorflow as tf
    import tensorflow_datasets as tfds

    def digest(record: dict[str, Any]) -> str:
        values = b"".join(np.asarray(value).tobytes() for value in tf.nest.flatten(record))
        return hashlib.sha256(values).hexdigest()[:12]

    splits = tfds.load(dataset, data_dir=data, download=False)
    return {str(name): sorted(map(digest, split.as_numpy_iterator())) for name, split in splits.items()}


def command(*arguments: object) -> str:
    from typer.testing import CliRunner

    from hybrid_tf.cli.main import app

    print(*arguments, flush=True)
    done = CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)
    assert done.exit_code == 0, done.output
    return done.stdout


def write_portraits() -> None:
    """As the tests' `portraits` fixture has them."""
    Path("portraits").mkdir()
    collins = Image.fromarray(skimage.data.astronaut())
    collins.save("portraits/collins.png")
    collins.rotate(8).reduce(2).save("portraits/collins_altered.jpg")
    shutil.copy(matplotlib.cbook.get_sample_data("grace_hopper.jpg", asfileobj=False), "portraits/hopper.jpg")


def _write_photo(path: Path, person: int, shot: int, grey: bool = False) -> None:
    """Shaped like LFW's. It is blurred and on black, so that its aligned face compresses well."""
    name, x, y, half = [("collins.png", 224, 118, 100), ("hopper.jpg", 265, 215, 190)][person % 2]
    rng = np.random.default_rng(person)
    wide = half * rng.uniform(0.9, 1.1)
    face = Image.open(f"portraits/{name}").resize((250, 250), box=(x - wide, y - half, x + wide, y + half))
    face = ImageOps.mirror(face) if person % 4 > 1 else face
    pixels = (np.asarray(face) / 255) ** rng.uniform(0.7, 1.3) * rng.uniform(0.75, 1, 3) * (265 - 15 * shot)
    face = Image.fromarray(pixels.astype(np.uint8)).rotate(5 * shot - 7)
    oval, photo = Image.new("L", face.size), Image.new("RGB", face.size)
    ImageDraw.Draw(oval).ellipse((72, 62, 178, 192), fill=255)
    photo.paste(face, mask=oval)
    path.parent.mkdir(parents=True, exist_ok=True)
    photo.filter(ImageFilter.GaussianBlur(2)).convert("L" if grey else "RGB").save(path, quality=85)


def _write_lines(path: str, lines: list[str]) -> None:
    Path(path).write_text("".join(f"{line}\n" for line in lines))


def _write_own_sources() -> None:
    for person, shot in itertools.product(range(1, 11), (1, 2)):
        _write_photo(Path(f"kept/people/p{person:02}/{shot}.jpg"), person, shot)
    photos = sorted(Path("kept/people").glob("*/*"))
    # A reject is part of a source's fingerprint, and so is a photo's box.
    Path("kept/people/p01/broken.jpg").write_text("not a photo")
    marks = [
        f"{mark}_{axis}"
        for mark in ("left_eye", "right_eye", "nose", "left_mouth", "right_mouth")
        for axis in "xy"
    ]
    rows = [f"{photo.parent.name}/{photo.name},{photo.parent.name}" for photo in photos]
    rows[0] += "," + ",".join(map(str, _LANDMARKS))
    _write_lines("kept/people/manifest.csv", [",".join(["path", "person", *marks]), *rows, "p02/3.jpg,"])

    Path("kept/celeba/img_align_celeba").mkdir(parents=True)
    for number, photo in enumerate(photos):
        shutil.copy(photo, f"kept/celeba/img_align_celeba/{number:06}.jpg")
    _write_lines("kept/celeba/identity_CelebA.txt", [f"{n:06}.jpg {n // 2 + 1}" for n in range(len(photos))])
    place = " ".join(map(str, ["000000.jpg", *_LANDMARKS]))
    _write_lines("kept/celeba/list_landmarks_align_celeba.txt", ["1", " ".join(marks), place])

    for person, shot in itertools.product(range(11, 21), (1, 2, 3)):
        _write_photo(Path(f"calibration/p{person}/{shot}.jpg"), person, shot)
    # Everyone who trained or tested, and one of those who calibrated.
    shutil.copytree("kept/people", "kept/everyone", ignore=shutil.ignore_patterns("*.csv", "broken.jpg"))
    shutil.copytree("calibration/p11", "kept/everyone/p11")


def _write_lfw() -> None:
    for person, shot in itertools.product(range(1, 9), (1, 2)):
        _write_photo(Path(f"kept/lfw/lfw/p{person:02}/p{person:02}_{shot:04}.jpg"), person, shot, grey=True)
    pairs = ["p07\t1\t2", "p07\t1\tp08\t1"]
    _write_lines("kept/lfw/pairsDevTest.txt", ["1", *pairs])
    _write_lines("kept/lfw/pairsDevTrain.txt", ["1", "p01\t1\t2", "p01\t1\tp02\t1"])
    _write_lines("kept/lfw/pairs.txt", ["1\t1", *pairs])


def _prepare() -> dict[str, Any]:
    answers = {}
    for kind, (source, *options) in SOURCES.items():
        data = Path("kept/data", kind)
        built = command("prepare", f"kept/{source}", *options, "--output", data, "--", "--runner=FnApiRunner")
        names = ["/".join(Path(folder).parts[-3:-1]) for folder in built.split()]
        answers[kind] = {name: digests(name, data) for name in names}
    return answers


def _add_recipes() -> None:
    from hybrid_tf.training.recipes import FAST, PAPER, RECIPES, Schedule

    adam = Schedule(epochs=2, pairs=32, batch_size=8, optimizer="adam", learning_rate=3e-4, decay="cosine")
    RECIPES["tiny"] = replace(
        FAST,
        name="tiny",
        regions=(REGION,),
        structure="S4",  # It has the fewest weights.
        identity=replace(FAST.identity, dimensions=4),
        heads=2,
        validation_pairs=8,
        warm_start=adam,
        convnet=replace(adam, learning_rate=6e-4, decay=0.9),
        feature_pool=replace(FAST.feature_pool, pairs=16, deviation_with_identity=0.1),
        rbm=replace(adam, learning_rate=2e-2, decay=0.5),
        joint=replace(adam, pairs=16, learning_rate=1e-4, decay=0.5),
    )
    # With the paper's optimizer and initializer, so few steps would give every pair the same probability.
    short = replace(adam, epochs=1, pairs=64, learning_rate=3e-4)
    RECIPES["tiny-paper"] = replace(
        PAPER,
        name="tiny-paper",
        regions=("nose_medium_grey",),
        initializer="he_normal",
        hybrids=2,
        validation_pairs=8,
        convnet=replace(short, pairs=256),
        rbm=replace(short, pairs=256, learning_rate=1e-3),
        joint=replace(short, learning_rate=1e-4),
    )


def _train() -> None:
    """An unfinished run is a copy of the unbroken one, taken where a kill would have left it so."""
    from hybrid_tf.training import convnet_stage
    from hybrid_tf.training.fitting import Fit

    write, stage_of = Fit._write, {fit: stage for stage, fit in STOPPED_IN.items()}

    def write_and_copy(fit: Any, fitted: Any, state: Any) -> None:
        write(fit, fitted, state)
        assert fitted.best.epoch == fitted.epochs, f"{fit.name} kept an earlier epoch; choose another SEED"
        if fit.name in stage_of and fitted.epochs == 1:
            shutil.copytree(fit.run_folder, f"kept/runs/{stage_of[fit.name]}")

    convnet_stage._MOST_WORKERS, Fit._write = 1, write_and_copy
    options = ("kept/data/folders", "--seed", SEED, "--output")
    command("train", *options, "kept/runs/finished", "--recipe", "tiny")
    Fit._write = write
    command("train", *options, "paper", "--recipe", "tiny-paper")
    shutil.copytree("paper/model", "kept/models/paper")
    command(
        "calibrate",
        "calibration",
        "--model",
        "kept/runs/finished/model",
        "--output",
        "kept/models/calibrated",
    )


def _study() -> dict[str, str]:
    options = ("--output", "kept/runs/finished", "--recipe", "tiny", "--seed", SEED, "--repeats", 1)
    tables = {
        name: command("study", name, "kept/data/folders", *options) for name in ("modes", "hidden-units")
    }
    # The trials' weights are large, and only their scores are read again. Plots are drawn anew.
    for path in list(Path("kept/runs/finished/studies").rglob("*")):
        if path.suffix == ".png" or path.suffixes == [".npz"]:
            path.unlink()
    return tables


def _score(folder: str | None, photos: str, pairs: list[tuple[str, str]], rates: tuple[float, ...]) -> Any:
    from hybrid_tf import Verifier

    verifier, paths = Verifier.load(folder), [(Path(photos, a), Path(photos, b)) for a, b in pairs]
    answers: dict[str, Any] = {
        "results": [
            {key: getattr(result, key) for key in ("probability", "same", "threshold")}
            for result in itertools.starmap(verifier.verify, paths)
        ],
        "thresholds": {rate: verifier.verify(*paths[0], far=rate).threshold for rate in rates},
    }
    assert np.ptp([each["probability"] for each in answers["results"]]) > 0.02, (
        f"{folder} tells no pairs apart"
    )
    if folder:
        evaluation = json.loads(command("evaluate", "kept/everyone", "--model", folder, "--json"))
        answers["seen"] = {key: evaluation[key] for key in ("people", "people_left_out", "pairs")}
    return answers


def _search() -> dict[str, Any]:
    Path("kept/gallery").mkdir()
    for person in ("p01", "p02", "p04"):
        shutil.copy(f"kept/people/{person}/1.jpg", f"kept/gallery/{person}.jpg")
    shutil.copy("kept/people/p01/broken.jpg", "kept/gallery")
    with contextlib.chdir("kept"):
        found = json.loads(command("search", "people/p01/2.jpg", "gallery", "--cache", "cache", "--json"))
    # Its name is a hash of the gallery's path.
    [cache] = Path("kept/cache").glob("*.sqlite")
    cache.rename(cache.with_name("gallery.sqlite"))
    return found


def pack(target: Path, private: list[Path]) -> None:
    """One stream with a large window, so that what several files share is stored once."""
    left_out = {"logs", ".locks", "prepare.log", "downloads"}
    files = [path for path in Path("kept").rglob("*") if path.is_file() and left_out.isdisjoint(path.parts)]
    filters = [{"id": lzma.FILTER_LZMA2, "preset": 9, "dict_size": 32 << 20}]
    with (
        lzma.open(target, "wb", filters=filters) as stream,
        tarfile.open(fileobj=stream, mode="w") as archive,
    ):
        for path in sorted(files):
            assert not any(bytes(folder) in path.read_bytes() for folder in private), f"{path} holds a path"
            entry = tarfile.TarInfo(str(path.relative_to("kept")))  # Without an owner or a date.
            entry.size = path.stat().st_size
            with path.open("rb") as file:
                archive.addfile(entry, file)


def import_from(checkout: Path) -> None:
    sys.path.insert(0, str(checkout))
    for package in ("hybrid_tf", "beam_pipelines", "tfds_builders"):
        assert Path(importlib.import_module(package).__path__[0]).parent == checkout, package


def main(checkout: Path) -> None:
    import_from(checkout)
    with tempfile.TemporaryDirectory() as scratch, contextlib.chdir(scratch):
        write_portraits()
        _write_own_sources()
        _write_lfw()
        answers = {"datasets": _prepare()}
        _add_recipes()
        _train()
        answers["studies"] = _study()
        answers["models"] = {
            folder: _score(f"kept/{folder}", "kept/people", PEOPLE_PAIRS, rates)
            for folder, rates in {
                "runs/finished/model": (),
                "models/calibrated": RATES,
                "models/paper": (),
            }.items()
        }
        answers["bundled"] = _score(None, "portraits", PORTRAIT_PAIRS, (0.1, 0.01))
        answers["search"] = _search()
        pack(ARCHIVE, [Path(scratch), checkout, Path(sys.prefix), ARCHIVE.parent])
    ANSWERS.write_text(json.dumps(answers, indent=1) + "\n")


if __name__ == "__main__":
    main(Path(sys.argv[1]).resolve())
