"""Which of LFW's photos and pairs go into each split of each config."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from hybrid_tf.data import records
from hybrid_tf.data.lfw import Lfw
from hybrid_tf.data.sampling import draw_pairs, random_stream

BENCHMARK_PAIRS = "benchmark_pairs"
_SAMPLE_SHARES = {"convnet": 0.6, "rbm": 0.3, "validation": 0.1}

# Each split's records before alignment: one photo for a face, two for a region pair.
Plan = dict[str, list[tuple[Path, ...]]]


@dataclass(frozen=True)
class Selection:
    """`sample_pairs` is the size of the seeded sample in `region_pairs`, over its three training splits."""

    config: str
    sample_pairs: int
    seed: int

    def plan(self, lfw: Lfw) -> Plan:
        if self.config == BENCHMARK_PAIRS:
            plan: Plan = {"dev_train": [pair.paths for pair in lfw.pairs("pairsDevTrain.txt")]}
            for pair in lfw.pairs("pairs.txt"):
                plan.setdefault(f"fold_{pair.fold}", []).append(pair.paths)
            return plan
        photos = {
            split: [path for person in people for path in lfw.photos[person]]
            for split, people in lfw.splits(self.seed).items()
        }
        if self.config == records.FACES:
            return {split: [(path,) for path in paths] for split, paths in photos.items()}
        plan = {split: self._sample(split, photos[split]) for split in _SAMPLE_SHARES}
        return plan | {"test": [pair.paths for pair in lfw.pairs("pairsDevTest.txt")]}

    def _sample(self, split: str, paths: Sequence[Path]) -> list[tuple[Path, ...]]:
        count = 2 * max(1, round(self.sample_pairs * _SAMPLE_SHARES[split] / 2))
        pairs = draw_pairs(
            [path.parent.name for path in paths], count, random_stream(self.seed, "sample", split)
        )
        return [(paths[a], paths[b]) for a, b in zip(pairs.a, pairs.b, strict=True)]

    def provenance(self, lfw: Lfw) -> dict[str, Any]:
        """Everything that decides the records. A built dataset keeps it as its metadata."""
        return {
            "collection": "lfw",
            "fingerprint": lfw.fingerprint,
            "split_source": lfw.split_source,
            "seed": self.seed,
            "sample_pairs": self.sample_pairs if self.config == records.REGION_PAIRS else None,
        }
