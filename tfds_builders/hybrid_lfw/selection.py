"""Which of LFW's photos and pairs go into each split of each config."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from hybrid_tf.data import records
from hybrid_tf.people.lfw import Lfw
from tfds_builders.pair_samples import training_pairs

BENCHMARK_PAIRS = "benchmark_pairs"

# Each split's records before alignment: one photo for a face, two for a region pair.
Plan = Mapping[str, Sequence[tuple[Path, ...]]]


@dataclass(frozen=True)
class Selection:
    """`sample_pairs` is the size of the seeded sample in `region_pairs`, over its three training splits."""

    config: str
    sample_pairs: int
    seed: int

    def plan(self, lfw: Lfw) -> Plan:
        if self.config == BENCHMARK_PAIRS:
            plan = {"dev_train": [pair.paths for pair in lfw.pairs("pairsDevTrain.txt")]}
            for pair in lfw.pairs("pairs.txt"):
                plan.setdefault(f"fold_{pair.fold}", []).append(pair.paths)
            return plan
        photos = {
            split: [path for person in people for path in lfw.photos[person]]
            for split, people in lfw.splits(self.seed).items()
        }
        if self.config == records.FACES:
            return {split: [(path,) for path in paths] for split, paths in photos.items()}
        sample = training_pairs(photos, lambda path: path.parent.name, self.sample_pairs, self.seed)
        return sample | {"test": [pair.paths for pair in lfw.pairs("pairsDevTest.txt")]}

    def provenance(self, lfw: Lfw) -> dict[str, Any]:
        """Everything that decides the records. A built dataset keeps it as its metadata."""
        return {
            "collection": "lfw",
            "fingerprint": lfw.fingerprint,
            "split_source": lfw.split_source,
            "seed": self.seed,
            "sample_pairs": self.sample_pairs if self.config == records.REGION_PAIRS else None,
        }
