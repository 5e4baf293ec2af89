"""A training run: its settings, and the folder that lets it resume."""

import functools
import json
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any

import keras
import numpy as np

from hybrid_tf.data.augmentation import AugmentedSplit
from hybrid_tf.data.prepared import Cropper, PreparedData, Split
from hybrid_tf.data.sampling import Pairs, random_stream
from hybrid_tf.errors import HybridTFError
from hybrid_tf.faces.geometry import Region
from hybrid_tf.model.hybrid import Hybrid
from hybrid_tf.model.info import ModelInfo
from hybrid_tf.model.migrations import with_cohort_weight
from hybrid_tf.model.recipe import Recipe
from hybrid_tf.model.recipe_files import RECIPE
from hybrid_tf.storage import locked, write_json
from hybrid_tf.training.splits import training_split
from hybrid_tf.training.stored_crops import stored_crops

FORMAT_VERSION = 2

_load_parent = functools.lru_cache(maxsize=1)(Hybrid.from_preset)


@dataclass(frozen=True)
class Run:
    """`parent` is the folder of a model to start from. The recipe must then have its architecture."""

    folder: Path
    data: PreparedData
    recipe: Recipe
    seed: int = 0
    parent: Path | None = None

    def parent_model(self) -> Hybrid | None:
        return _load_parent(self.parent) if self.parent else None

    def blank_model(self, **options: Any) -> Hybrid:
        """The recipe's model, for the stages to fill with what they train."""
        recipe = asdict(self.recipe) | {"seed": self.seed}
        return Hybrid(
            ModelInfo(self.recipe.architecture, recipe=recipe, data=self.data.provenance), **options
        )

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
        }
        if any(self.folder.glob("[!.]*")) and not path.exists():
            raise HybridTFError(f"{self.folder}: not empty, and not a training run; choose another --output")
        with locked(self.folder, "settings", wait=True):
            if not path.exists():
                write_json(path, {"format_version": FORMAT_VERSION, **settings})
        stored = self._stored_settings(path)
        if changed := [key for key, value in settings.items() if stored.get(key) != value]:
            raise HybridTFError(
                f"{self.folder}: this run was started with different settings ({', '.join(changed)}); "
                "repeat its first command, or choose another --output"
            )

    def as_started(self) -> "Run":
        """A run of format 1 keeps its recipe, though the built-in one of that name has since changed."""
        with suppress(OSError, ValueError, KeyError, TypeError):  # `claim_folder` reports any damage.
            stored = json.loads((self.folder / "run.json").read_bytes())
            if stored["format_version"] == 1 and stored["recipe"]["name"] == self.recipe.name:
                return replace(self, recipe=RECIPE.validate_python(with_cohort_weight(stored["recipe"])))
        return self

    def _stored_settings(self, path: Path) -> dict[str, Any]:
        try:
            stored = json.loads(path.read_bytes())
            if (version := stored["format_version"]) > FORMAT_VERSION:
                raise HybridTFError(f"{self.folder}: has the newer format {version}; upgrade hybrid-tf")
            recipe = with_cohort_weight(stored["recipe"]) if version == 1 else stored["recipe"]
            # A recipe's name changes no result.
            return stored | {"recipe": asdict(RECIPE.validate_python(recipe | {"name": self.recipe.name}))}
        except (ValueError, KeyError, TypeError):
            raise HybridTFError(f"{path}: damaged; restore it, or choose another --output") from None

    def random(self, *purpose: object) -> np.random.Generator:
        return random_stream(self.seed, *purpose)

    def seed_initial_weights(self, name: str) -> None:
        keras.utils.set_random_seed(int(self.random(name, "weights").integers(2**31)))

    def split(self, name: str) -> Split:
        """A split as the stages see it. Those of the training people are augmented, if the recipe says so."""
        return training_split(self.data, name, self.recipe.augmentation, self.seed)

    def cropper(self, name: str, regions: Sequence[Region]) -> Cropper:
        """For some of the ConvNets' regions of `split(name)`."""
        if not isinstance(split := self.split(name), AugmentedSplit):
            return split.cropper(regions)
        stored = stored_crops(self.folder, name, split, self.recipe.stage_1_regions)
        return lambda faces: {region.name: stored[region.name][faces] for region in regions}

    def validation_pairs(self) -> Pairs:
        """The same pairs in every stage, so that the stages' scores compare."""
        return self.split("validation").draw(self.recipe.validation_pairs, self.random("validation"))
