"""`model.json`: what a model is, how it was made, and whom it has seen."""

import json
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from pydantic import TypeAdapter

from hybrid_tf.data.seen import Seen
from hybrid_tf.errors import HybridTFError, ModelError
from hybrid_tf.model.architecture import Architecture
from hybrid_tf.model.calibration import Calibration, Rescaling
from hybrid_tf.model.migrations import info_from_format_1
from hybrid_tf.storage import write_json

FORMAT_VERSION = 2
INFO_FILE = "model.json"
# The paper fits no threshold: a pair goes to the likelier class.
THRESHOLD = 0.5


@dataclass(frozen=True)
class ModelInfo:
    """Everything about a trained model but its weights.

    Attributes:
        threshold: The probability above which a pair is "same".
        recipe: The settings that it was trained with.
        data: The metadata of the dataset that it was trained on.
        validation: Each stage's accuracy.
        calibration: Its scores of impostor pairs, which place the thresholds for false-accept rates.
        rescaling: What its recipe or `hybrid-tf calibrate` puts on its probabilities.
    """

    architecture: Architecture
    threshold: float = THRESHOLD
    recipe: dict[str, Any] = field(default_factory=dict)
    data: dict[str, Any] = field(default_factory=dict)
    validation: dict[str, Any] = field(default_factory=dict)
    seen: tuple[Seen, ...] = ()
    calibration: Calibration | None = None
    rescaling: Rescaling | None = None

    def threshold_at(self, far: float | None) -> float:
        """The threshold for a false-accept rate or, without one, the model's own."""
        if far is None:
            return self.threshold
        if not self.calibration:
            raise HybridTFError(
                f"false-accept rate {far:g}: this model has no calibration; "
                "leave the rate out, or run hybrid-tf calibrate"
            )
        return self.calibration.threshold(far)

    def after_fitting(self, *seen: Seen) -> "ModelInfo":
        """Once the weights have changed, nothing that was measured with the old ones holds."""
        return replace(self, calibration=None, validation={}, seen=tuple(dict.fromkeys(self.seen + seen)))

    def to_json(self) -> dict[str, Any]:
        content = _ADAPTER.dump_python(self, mode="json")
        for seen in content["seen"]:
            seen["people"].sort()
            seen["photos"].sort()
        return {"format_version": FORMAT_VERSION, **content}

    @classmethod
    def from_json(cls, content: dict[str, Any], source: object) -> "ModelInfo":
        version = content["format_version"]
        if version > FORMAT_VERSION:
            raise ModelError(f"{source}: has the newer format {version}; upgrade hybrid-tf")
        return _ADAPTER.validate_python(info_from_format_1(content) if version == 1 else content)

    def write(self, folder: Path) -> None:
        write_json(folder / INFO_FILE, self.to_json())

    @classmethod
    def read(cls, folder: Path) -> "ModelInfo":
        path = folder / INFO_FILE
        try:
            return cls.from_json(json.loads(path.read_bytes()), folder)
        except OSError as error:
            raise ModelError(
                f"{path}: cannot be read ({error.strerror}); "
                "give a model folder, such as RUN/model, or the preset lfw_fast or dlib_resnet"
            ) from None
        except (ValueError, LookupError, TypeError, AttributeError):
            raise ModelError(f"{path}: damaged; copy the model folder again") from None


_ADAPTER = TypeAdapter(ModelInfo)
