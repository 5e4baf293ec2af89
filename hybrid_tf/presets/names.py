"""The models that have a name."""

import os
from collections.abc import Callable
from pathlib import Path

_FOLDER = Path(__file__).resolve().parents[2] / "saved_models"
DEFAULT_PRESET, FORMER_DEFAULT = "lfw_distilled", "lfw_fast"
BUNDLED_MODEL, DLIB_MODEL = _FOLDER / DEFAULT_PRESET, _FOLDER / "dlib_resnet"
PRESETS = {
    DEFAULT_PRESET: BUNDLED_MODEL,
    "bundled": BUNDLED_MODEL,
    DLIB_MODEL.name: DLIB_MODEL,
    FORMER_DEFAULT: _FOLDER / FORMER_DEFAULT,
}


def advice_on_gallery(model: str) -> str | None:
    """For someone whose gallery has this model."""
    if model != FORMER_DEFAULT:
        return None
    return (
        f"The model {DEFAULT_PRESET} names about twice as many members as {model} does. To move to it, "
        f"with no originals, run: hybrid-tf migrate GALLERY --model bundled --output NEW"
    )


def model_folder(model: str | os.PathLike[str] | None) -> Path:
    """The folder of a preset, or the given one. A folder that has a preset's name is taken as a folder."""
    if model is None:
        return BUNDLED_MODEL
    return Path(model) if Path(model).exists() else PRESETS.get(os.fspath(model), Path(model))


def model_source(folder: Path) -> str:
    """What loads the same model from anywhere on this machine: a preset's name, or an absolute path."""
    return folder.name if (folder := folder.resolve()) in PRESETS.values() else str(folder)


def model_name(source: str | None, fingerprint: Callable[[], str]) -> str:
    """What results call a model: a preset's name, or else its folder's and the start of its fingerprint."""
    if source in PRESETS:
        return str(source)
    folder = Path(source or "unsaved")
    # Every run's model is in a folder called "model".
    name = folder.parent.name if folder.name == "model" else folder.name
    return f"{name.encode(errors='replace').decode()}-{fingerprint()[:8]}"
