"""A training run: its settings, and the folder that lets it resume."""

import functools
import json
from dataclasses import asdict, dataclass
from pathlib import Path

import keras
import numpy as np

from hybrid_tf.data.prepared import PreparedData
from hybrid_tf.data.sampling import Pairs, random_stream
from hybrid_tf.errors import HybridTFError
from hybrid_tf.model.folder import TrainedModel
from hybrid_tf.model.manifest import Seen
from hybrid_tf.storage import locked, write_json
from hybrid_tf.training.recipes import Recipe

FORMAT_VERSION = 1

_load_model = functools.lru_cache(maxsize=1)(TrainedModel.load)


@dataclass(frozen=True)
class Run:
    """`parent` is the folder of a model to start from. The recipe must then have its architecture."""

    folder: Path
    data: PreparedData
    recipe: Recipe
    seed: int = 0
    parent: Path | None = None

    def parent_model(self) -> TrainedModel | None:
        return _load_model(self.parent) if self.parent else None

    @property
    def model_folder(self) -> Path:
        return self.folder / "model"

    def claim_folder(self) -> None:
        """Starts the run's folder, or checks that the one there was started with the same settings."""
        path = self.folder / "run.json"
        settings = {
            "format_version": FORMAT_VERSION,
            "recipe": asdict(self.recipe),
            "seed": self.seed,
            "data": self.data.provenance,
            "parent": (parent := self.parent_model()) and parent.fingerprint,
        }
        if any(self.folder.glob("[!.]*")) and not path.exists():
            raise HybridTFError(f"{self.folder}: not empty, and not a training run; choose another --output")
        with locked(self.folder, "settings", wait=True):
            if not path.exists():
                write_json(path, settings)
        try:
            stored = json.loads(path.read_bytes())
        except ValueError:
            raise HybridTFError(f"{path}: damaged; restore it, or choose another --output") from None
        changed = [key for key, value in json.loads(json.dumps(settings)).items() if stored.get(key) != value]
        if changed:
            raise HybridTFError(
                f"{self.folder}: this run was started with different settings ({', '.join(changed)}); "
                "repeat its first command, or choose another --output"
            )

    def seen(self, *splits: str) -> Seen:
        names, photos = zip(*map(self.data.identities, splits), strict=True)
        source = self.data.provenance
        return Seen.of(
            source["collection"],
            set().union(*names),
            set().union(*photos),
            bool(source.get("excluded_photos")),
        )

    def random(self, *purpose: object) -> np.random.Generator:
        return random_stream(self.seed, *purpose)

    def seed_initial_weights(self, name: str) -> None:
        keras.utils.set_random_seed(int(self.random(name, "weights").integers(2**31)))

    def validation_pairs(self) -> Pairs:
        """The same pairs in every stage, so that the stages' scores compare."""
        return self.data.split("validation").draw(self.recipe.validation_pairs, self.random("validation"))
