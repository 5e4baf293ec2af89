"""A training run: its settings, and the folder that lets it resume."""

import functools
import json
from collections.abc import Sequence
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import Any

import keras
import numpy as np

from hybrid_tf.data.augmentation import AugmentedSplit
from hybrid_tf.data.prepared import PreparedData
from hybrid_tf.data.split import Cropper, Split
from hybrid_tf.data.teacher import Teacher
from hybrid_tf.errors import HybridTFError
from hybrid_tf.faces.geometry import Region
from hybrid_tf.model.hybrid import Hybrid
from hybrid_tf.people.sampling import Pairs, random_stream
from hybrid_tf.presets.architecture import Architecture
from hybrid_tf.presets.embedder import Pretrained
from hybrid_tf.presets.info import CAUTIOUS_THRESHOLD, ModelInfo
from hybrid_tf.presets.migrations import with_cohort_weight
from hybrid_tf.recipes.files import RECIPE
from hybrid_tf.recipes.recipe import Recipe
from hybrid_tf.storage import locked, write_json
from hybrid_tf.training.splits import training_split
from hybrid_tf.training.stored_crops import stored_crops
from hybrid_tf.verdict import EVEN_ODDS

FORMAT_VERSION = 4

_load_parent = functools.lru_cache(maxsize=1)(Hybrid.from_preset)


def began_before_encoders(folder: Path) -> bool:
    """The name "bundled" then meant lfw_fast."""
    return (path := folder / "run.json").exists() and _stored_settings(path)["format_version"] < 4


def began_with(folder: Path, recipe: str) -> bool:
    return (path := folder / "run.json").exists() and _stored_settings(path)["recipe"].name == recipe


@dataclass(frozen=True)
class Run:
    """
    Attributes:
        parent: The folder of a model to start from. The recipe must then have its architecture.
        pretrained: An embedder, which takes the place of the recipe's identity signal.
        features: The name of the folder, within the run's, that keeps the features of its pairs.
        teacher: What the recipe's FaceEncoder learns from.
        format_version: That of the release which started the run.
    """

    folder: Path
    data: PreparedData
    recipe: Recipe
    seed: int = 0
    parent: Path | None = None
    pretrained: Pretrained | None = field(default=None, compare=False)
    features: str = "features"
    teacher: Teacher | None = field(default=None, compare=False)
    format_version: int = FORMAT_VERSION

    @property
    def architecture(self) -> Architecture:
        own = self.recipe.architecture
        embedder, local_spread = self.pretrained and self.pretrained.embedder, self.format_version > 2
        if self.parent:
            inherited = ModelInfo.read(self.parent).architecture
            embedder, local_spread = inherited.embedder, inherited.local_spread
        return own.with_embedder(embedder, local_spread) if embedder else own

    def without_identity(self) -> "Run":
        """In the same folder. Where it draws other pairs, their features are kept apart."""
        recipe = self.recipe.without_identity()
        features = "clean_features" if recipe.augmentation and recipe != self.recipe else self.features
        return replace(self, recipe=recipe, features=features)

    def parent_model(self) -> Hybrid | None:
        return _load_parent(self.parent) if self.parent else None

    def blank_model(self, **options: Any) -> Hybrid:
        """The recipe's model, for the stages to fill with what they train."""
        threshold = CAUTIOUS_THRESHOLD if self.format_version > 2 else EVEN_ODDS
        return Hybrid(
            ModelInfo(self.architecture, threshold, self.recorded_recipe, self.data.provenance), **options
        )

    @property
    def recorded_recipe(self) -> dict[str, Any]:
        return asdict(self.recipe) | {"seed": self.seed}

    @property
    def model_folder(self) -> Path:
        return self.folder / "model"

    def claim_folder(self) -> None:
        """Starts the run's folder, or checks that the one there was started with the same settings."""
        path = self.folder / "run.json"
        settings = {
            "recipe": asdict(self.recipe),
            "seed": self.seed,
            "data": self.data.provenance,
            "parent": (parent := self.parent_model()) and parent.fingerprint,
            "embedder": self.pretrained and self.pretrained.embedder.sha256,
            "teacher": self.teacher and self.teacher.fingerprint,
        }
        if any(self.folder.glob("[!.]*")) and not path.exists():
            raise HybridTFError(f"{self.folder}: not empty, and not a training run; choose another --output")
        with locked(self.folder, "settings", wait=True):
            if not path.exists():
                write_json(path, {"format_version": FORMAT_VERSION, **settings})
        stored = _stored_settings(path)
        stored["recipe"] = asdict(
            replace(stored["recipe"], name=self.recipe.name)
        )  # A name changes no result.
        if changed := [key for key, value in settings.items() if stored.get(key) != value]:
            raise HybridTFError(
                f"{self.folder}: this run was started with different settings ({', '.join(changed)}); "
                "repeat its first command, or choose another --output"
            )

    def as_started(self) -> "Run":
        """An earlier release's run keeps its settings, though its built-in recipe has since changed."""
        path = self.folder / "run.json"
        if not path.exists() or (stored := _stored_settings(path))["format_version"] == FORMAT_VERSION:
            return self
        recipe = stored["recipe"] if stored["recipe"].name == self.recipe.name else self.recipe
        return replace(self, recipe=recipe, format_version=stored["format_version"])

    def random(self, *purpose: object) -> np.random.Generator:
        return random_stream(self.seed, *purpose)

    def seed_initial_weights(self, name: str) -> None:
        keras.utils.set_random_seed(int(self.random(name, "weights").integers(2**31)))

    def split(self, name: str) -> Split:
        """A split as the stages see it. Those of the training people are augmented, if the recipe says so."""
        return training_split(self.data, name, self.recipe.augmentation, self.seed, self.recipe.rbm_people)

    def cropper(self, name: str, regions: Sequence[Region]) -> Cropper:
        """For some of the ConvNets' regions of `split(name)`."""
        if not isinstance(split := self.split(name), AugmentedSplit):
            return split.cropper(regions)
        stored = stored_crops(self.folder, name, split, self.recipe.stage_1_regions)
        return lambda faces: {region.name: stored[region.name][faces] for region in regions}

    def validation_pairs(self) -> Pairs:
        """The same pairs in every stage, so that the stages' scores compare."""
        return self.split("validation").draw(self.recipe.validation_pairs, self.random("validation"))


def _stored_settings(path: Path) -> dict[str, Any]:
    try:
        stored = json.loads(path.read_bytes())
        if (version := stored["format_version"]) > FORMAT_VERSION:
            raise HybridTFError(f"{path.parent}: has the newer format {version}; upgrade hybrid-tf")
        recipe = with_cohort_weight(stored["recipe"]) if version == 1 else stored["recipe"]
        return stored | {"recipe": RECIPE.validate_python(recipe)}
    except (ValueError, KeyError, TypeError):
        raise HybridTFError(f"{path}: damaged; restore it, or choose another --output") from None
