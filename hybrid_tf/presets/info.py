"""`model.json`: what a model is, how it was made, and whom it has seen."""

import json
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from pydantic import TypeAdapter

from hybrid_tf.errors import HybridTFError, ModelError
from hybrid_tf.faces.settings import ALIGNMENT_VERSION
from hybrid_tf.presets.architecture import Architecture
from hybrid_tf.presets.calibration import Calibration, Rescaling
from hybrid_tf.presets.migrations import info_from_format_1, info_from_format_2
from hybrid_tf.presets.seen import Seen
from hybrid_tf.storage import write_json
from hybrid_tf.verdict import EVEN_ODDS

FORMAT_VERSION = 4
INFO_FILE = "model.json"
# The default verdict's false-accept rate. A model that learned from LFW's labels tells look-alikes apart so
# poorly that a lower rate would reject over a fifth of all genuine pairs.
_DEFAULT_FAR, _DEFAULT_FAR_OF_A_FACE_NETWORK = 0.08, 0.04
# Where too few pairs were scored to place the threshold for that rate.
CAUTIOUS_THRESHOLD = 0.9


@dataclass(frozen=True)
class ModelInfo:
    """Everything about a trained model but its weights.

    Attributes:
        threshold: The probability above which a pair is "same", where the user asks for no other.
        recipe: The settings that it was trained with.
        data: The metadata of the dataset that it was trained on.
        validation: Each stage's accuracy.
        calibration: Its scores of impostor pairs, which place the thresholds for false-accept rates. At each
            rate it has the highest among random strangers, strangers in poor photos, and look-alikes.
        random_calibration: The same without the look-alikes. None where `calibration` has none either.
        rescaling: What its recipe or `hybrid-tf calibrate` puts on its probabilities.
        alignment: The version of the alignment that its faces had, or 0 where that was not recorded.
        former_templates: The fingerprints that templates of format 1 name, each with that of the encoder
            which made them.
        teacher: The name of the model that taught its encoder or its ConvNets, if any.
    """

    architecture: Architecture
    threshold: float = CAUTIOUS_THRESHOLD
    recipe: dict[str, Any] = field(default_factory=dict)
    data: dict[str, Any] = field(default_factory=dict)
    validation: dict[str, Any] = field(default_factory=dict)
    seen: tuple[Seen, ...] = ()
    calibration: Calibration | None = None
    random_calibration: Calibration | None = None
    rescaling: Rescaling | None = None
    former_templates: dict[str, str] | None = field(default_factory=dict)
    alignment: int = ALIGNMENT_VERSION
    teacher: str | None = None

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

    @property
    def among_random_strangers(self) -> Calibration | None:
        return self.random_calibration or self.calibration

    def rescaled(self, rescaling: Rescaling | None) -> "ModelInfo":
        """With other probabilities for the same weights. Each rate's threshold decides as before."""
        info = replace(self, rescaling=rescaling)
        if not (self.calibration and self.among_random_strangers):
            return info
        both = self.calibration, self.among_random_strangers
        return info.calibrated(*(each.moved(self.rescaling, rescaling) for each in both))

    def calibrated(self, calibration: Calibration, random_calibration: Calibration) -> "ModelInfo":
        """With these calibrations, and the default threshold that follows from them."""
        far = _DEFAULT_FAR_OF_A_FACE_NETWORK if self.architecture.face_network else _DEFAULT_FAR
        least = EVEN_ODDS if calibration.supports(far) else CAUTIOUS_THRESHOLD
        threshold = max(least, calibration.estimated_threshold(far))
        return replace(
            self, threshold=threshold, calibration=calibration, random_calibration=random_calibration
        )

    def after_fitting(self, *seen: Seen) -> "ModelInfo":
        """Once the weights have changed, nothing that was measured with the old ones holds.

        The default threshold stays, as the best guess that there is.
        """
        seen = tuple(dict.fromkeys(self.seen + seen))
        return replace(self, calibration=None, random_calibration=None, validation={}, seen=seen)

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
        for migrate in (info_from_format_1, info_from_format_2)[version - 1 :]:
            content = migrate(content)
        info = _ADAPTER.validate_python({"alignment": 0} | content)
        if info.alignment > ALIGNMENT_VERSION:
            raise ModelError(f"{source}: needs the newer alignment {info.alignment}; upgrade hybrid-tf")
        return info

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
                "give a model folder, such as RUN/model, or a preset: bundled, dlib_resnet or lfw_fast"
            ) from None
        except (ValueError, LookupError, TypeError, AttributeError):
            raise ModelError(f"{path}: damaged; copy the model folder again") from None


_ADAPTER = TypeAdapter(ModelInfo)
