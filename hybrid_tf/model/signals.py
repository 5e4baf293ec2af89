"""What the three kinds of identity signal have in common."""

from collections.abc import Iterator, Mapping
from typing import Any, Protocol

import numpy as np

from hybrid_tf.model.embedder_signal import EmbedderSignal
from hybrid_tf.model.guarded_identity import GuardedIdentitySignal
from hybrid_tf.model.identity import IdentitySignal
from hybrid_tf.presets.architecture import Architecture


class Signal(Protocol):
    """A layer that turns each face into a vector, and each pair of vectors into inputs for the RBMs."""

    architecture: Architecture

    @property
    def dimensions(self) -> int:
        """The length of a face's vector."""

    @property
    def is_fitted(self) -> bool: ...

    def __call__(self, crops: Mapping[str, Any], landmarks: Any) -> Any: ...

    def describe(self, crops: Mapping[str, Any], landmarks: Any) -> Any:
        """What it measures of each face before any fitting, [B, K]."""

    def embed(self, crops: Mapping[str, Any], landmarks: Any) -> Any:
        """Each face's vector [B, D], which is all that `compare` needs."""

    def compare(self, a: Any, b: Any) -> Any:
        """The architecture's `identity_signals` [B, I]. The first is the likeness, about 0 where in doubt."""

    def pooled(self, vectors: Any) -> Any:
        """One vector [1, D] for several of one person, which strangers match no more often than one."""

    def search_keys(self, vectors: Any) -> Any:
        """Rows [N, E + 1] whose product with a face's embedding and a 1 orders them by likeness to it."""

    def fit(self, descriptors: np.ndarray, people: np.ndarray, poor: np.ndarray | None = None) -> Any:
        """From nothing, in closed form. `poor` has rounds of copies of the faces, under poor conditions."""

    def fitted_weights(self) -> list[Any]: ...

    def named_weights(self) -> Iterator[tuple[str, Any]]: ...


def identity_signal(architecture: Architecture) -> Signal | None:
    if architecture.face_network:
        return EmbedderSignal(architecture, name="identity")
    kind = GuardedIdentitySignal if len(architecture.identity_signals) > 1 else IdentitySignal
    return kind(architecture, name="identity") if architecture.identity else None
