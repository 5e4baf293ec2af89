"""`model.json`: what a model is, how it was made, and whom it has seen."""

import hashlib
import json
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from pydantic import TypeAdapter

from hybrid_tf.data.collection import person_key
from hybrid_tf.errors import HybridTFError, ModelError
from hybrid_tf.model.architecture import Architecture
from hybrid_tf.model.calibration import Calibration, Rescaling, check_rate
from hybrid_tf.storage import write_json

FORMAT_VERSION = 1
BUNDLED_MODEL = Path(__file__).resolve().parents[2] / "saved_models" / "lfw_fast"
MANIFEST_FILE = "model.json"
# 64 bits of SHA-256: collisions stay negligible at millions of photos.
_HASH_DIGITS = 16


def _name_hash(name: str) -> str:
    return hashlib.sha256(person_key(name).encode()).hexdigest()[:_HASH_DIGITS]


@dataclass(frozen=True)
class Seen:
    """Hashes of the names and photos, from one collection, that went into a model or its thresholds.

    `overlap_unchecked` marks celebrities without names, whom no hash can find in another collection.
    """

    collection: str
    people: frozenset[str]
    photos: frozenset[str]
    overlap_unchecked: bool = False

    @classmethod
    def of(
        cls, collection: str, names: Iterable[str], photo_hashes: Iterable[str], others_excluded: bool = False
    ) -> "Seen":
        photos = frozenset(sha256[:_HASH_DIGITS] for sha256 in photo_hashes)
        return cls(
            collection,
            frozenset(map(_name_hash, names)),
            photos,
            collection == "celeba" and not others_excluded,
        )

    def has_person(self, name: str) -> bool:
        """Letter case, and underscores for spaces, make no difference."""
        return _name_hash(name) in self.people

    def has_photo(self, sha256: str) -> bool:
        return sha256[:_HASH_DIGITS] in self.photos


@dataclass(frozen=True)
class Manifest:
    """`threshold` is the probability above which a pair is "same". `validation` has each stage's results."""

    architecture: Architecture
    threshold: float
    recipe: dict[str, Any]
    data: dict[str, Any]
    validation: dict[str, Any]
    seen: tuple[Seen, ...]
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

    def threshold_for_best_of(self, comparisons: int, far: float | None, ceiling: float) -> float:
        """The threshold that the best of several impostor pairs passes no more often than one pair would.

        `ceiling` is the highest probability that the model gives, which is that of a face with itself.
        """
        single = self.threshold_at(far)
        if comparisons == 1:
            return single
        if self.calibration and (rate := self.calibration.rate_above(single)) >= self.calibration.lowest_rate:
            return max(single, self.calibration.extrapolated_threshold(rate / comparisons, ceiling))
        # Without a measured rate to divide, the odds must be that many times as high.
        return max(single, ceiling * comparisons * single / (comparisons * single + 1 - single))

    def threshold_among(self, faces: int, far: float, ceiling: float) -> float:
        """The one that any of `faces` strangers passes in about the share `far` of searches."""
        check_rate(far)
        if self.calibration and self.calibration.lowest_rate < 0.5:
            return max(self.threshold, self.calibration.extrapolated_threshold(far / faces, ceiling))
        # The odds must make up for one chance in `faces`.
        return max(self.threshold, ceiling * faces / (faces + 1))

    def write(self, folder: Path) -> None:
        content = TypeAdapter(Manifest).dump_python(self, mode="json")
        for seen in content["seen"]:
            seen["people"].sort()
            seen["photos"].sort()
        write_json(folder / MANIFEST_FILE, {"format_version": FORMAT_VERSION, **content})

    @classmethod
    def read(cls, folder: Path) -> "Manifest":
        path = folder / MANIFEST_FILE
        try:
            content = json.loads(path.read_bytes())
            if content["format_version"] > FORMAT_VERSION:
                raise ModelError(
                    f"{folder}: has the newer format {content['format_version']}; upgrade hybrid-tf"
                )
            return TypeAdapter(cls).validate_python(content)
        except OSError as error:
            raise ModelError(
                f"{path}: cannot be read ({error.strerror}); give a model folder, such as RUN/model"
            ) from None
        except (ValueError, KeyError, TypeError):
            raise ModelError(f"{path}: damaged; copy the model folder again") from None
