"""A training run: its settings, and the folder that lets it resume."""

import json
from dataclasses import asdict, dataclass
from pathlib import Path

import keras
import numpy as np

from hybrid_tf.data.prepared import PreparedData
from hybrid_tf.data.sampling import Pairs, random_stream
from hybrid_tf.errors import HybridTFError
from hybrid_tf.storage import write_json
from hybrid_tf.training.recipes import Recipe

FORMAT_VERSION = 1


@dataclass(frozen=True)
class Run:
    folder: Path
    data: PreparedData
    recipe: Recipe
    seed: int = 0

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
        }
        if not path.exists():
            if any(self.folder.glob("[!.]*")):
                raise HybridTFError(
                    f"{self.folder}: not empty, and not a training run; choose another --output"
                )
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

    def random(self, *purpose: object) -> np.random.Generator:
        return random_stream(self.seed, *purpose)

    def seed_initial_weights(self, name: str) -> None:
        keras.utils.set_random_seed(int(self.random(name, "weights").integers(2**31)))

    def validation_pairs(self) -> Pairs:
        """The same pairs in every stage, so that the stages' scores compare."""
        return self.data.split("validation").draw(self.recipe.validation_pairs, self.random("validation"))
