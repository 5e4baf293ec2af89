"""The models that have a name."""

import os
from pathlib import Path

DEFAULT_PRESET = "lfw_fast"
BUNDLED_MODEL = Path(__file__).resolve().parents[2] / "saved_models" / DEFAULT_PRESET
PRESETS = {DEFAULT_PRESET: BUNDLED_MODEL, "bundled": BUNDLED_MODEL}


def model_folder(model: str | os.PathLike[str] | None) -> Path:
    """The folder of a preset, or the given one. A folder that has a preset's name is taken as a folder."""
    if model is None:
        return BUNDLED_MODEL
    return Path(model) if Path(model).exists() else PRESETS.get(os.fspath(model), Path(model))
