"""Prepared faces, with their people dealt into other splits than the stored ones."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from hybrid_tf.data.prepared import PreparedData
from hybrid_tf.data.split import FaceSplit

_STORED_SPLITS = ("convnet", "rbm", "validation", "calibration", "test")


@dataclass(frozen=True)
class RegroupedFaces(PreparedData):
    """`people` has each new split's name and people. `split_source` says how they were chosen."""

    people: tuple[tuple[str, frozenset[str]], ...]
    split_source: str

    @property
    def provenance(self) -> dict[str, Any]:
        return super().provenance | {"split_source": self.split_source}

    @property
    def split_names(self) -> set[str]:
        return {name for name, people in self.people if people}

    def _faces(self, split: str) -> FaceSplit:
        return self._faces_in_memory(split)

    def _columns(self, split: str, features: Any) -> dict[str, Any]:
        wanted, parts = dict(self.people)[split], []
        for stored in _STORED_SPLITS:
            columns = super()._columns(stored, features)
            rows = np.array([person.decode() in wanted for person in columns["person"]])
            parts.append({key: column[rows] for key, column in columns.items()})
        return {key: np.concatenate([part[key] for part in parts]) for key in parts[0]}
