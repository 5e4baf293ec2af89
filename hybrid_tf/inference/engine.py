"""A model's networks on ONNX Runtime: one graph for each face, one for each pair, and a few on vectors."""

import math
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from typing import Any, NamedTuple, Protocol

import numpy as np

from hybrid_tf.errors import TemplateError
from hybrid_tf.graph import Graph
from hybrid_tf.inference.template import MAX_VALUE, Template, damaged_template
from hybrid_tf.people.sampling import Pairs
from hybrid_tf.presets.folder import Preset
from hybrid_tf.presets.graphs import graphs_of
from hybrid_tf.threads import map_in_threads, usable_cores
from hybrid_tf.verdict import Face

# How many pairs callers gather, to keep every core busy.
PAIR_BATCH_SIZE = 16
# What one thread takes at a time. More faces would overflow the processor's cache.
_FACES_AT_ONCE, _VECTORS_AT_ONCE = 4, 4_096


class Images(Protocol):
    """Aligned faces, in an array or elsewhere."""

    def __getitem__(self, faces: np.ndarray, /) -> np.ndarray: ...


class Scores(NamedTuple):
    probability: Any  # [B]
    head_votes: Any  # [B, 2 × heads, 2]: log p(y | x), for the two orders of the faces in turn
    region_votes: Any  # [B, R]: each ConvNet's own output, from -1 (different) to 1 (same)
    identity: Any  # [B, 1]: the identity signal's likeness; [B, 0] for a model without one


class Engine:
    """Takes and returns NumPy arrays and templates. Threads may share it, and it survives a fork."""

    def __init__(self, preset: Preset) -> None:
        architecture = preset.info.architecture
        self.preset, self.info = preset, preset.info
        self.has_convnets, self.has_identity = bool(architecture.networks), bool(architecture.identity)
        self._stored, self._opened = graphs_of(architecture, preset.folder), dict[str, Graph]()
        self._pairs_at_once = _FACES_AT_ONCE if self.has_convnets else _VECTORS_AT_ONCE
        *_, score = map_in_threads(self._graph, ["embed", "score"][not self.has_identity :])
        self.dimensions: int = score.input_shapes[0][1]

    def _graph(self, name: str) -> Graph:
        if name not in self._opened:
            try:
                self._opened[name] = Graph(self._stored[name], self.preset.weights)
            except Exception as error:  # ONNX Runtime's errors share no base class.
                raise self.preset.damaged() from error
        return self._opened[name]

    def encode(self, faces: Sequence[Face]) -> list[Template]:
        """Takes faces that hold their pixels."""
        return list(map(self.template, faces, self.vectors(*_stacked_pixels(faces)))) if faces else []

    def template(self, face: Face, vector: np.ndarray) -> Template:
        return Template(
            face if self.has_convnets else replace(face, pixels=None), vector, self.preset.encoder
        )

    def adopted(self, template: Template) -> Template:
        """Another model's template is encoded again, where it holds its face."""
        if template.model in self.preset.template_models or not template.face.aligned:
            return template
        return replace(self.encode([template.face])[0], alignment=template.alignment)

    def check(self, template: Template) -> Template:
        template = self.adopted(template)
        if template.model not in self.preset.template_models:
            cause = f"is of another model ({template.model[:12]}, not {self.preset.encoder[:12]})"
            raise TemplateError(cause, "encode its photo again with this one", "other_model")
        is_whole = template.vector.shape == (self.dimensions,) and (
            template.face.aligned or not self.has_convnets
        )
        if not (is_whole and (np.abs(template.vector) < MAX_VALUE).all()):
            raise damaged_template()
        return template

    def vectors(self, images: Images, landmarks: np.ndarray) -> np.ndarray:
        if not self.has_identity:
            return np.empty((len(landmarks), 0), np.float32)
        batches = _in_parts(np.arange(len(landmarks)), _share(len(landmarks)))
        return np.concatenate(list(_map(lambda x: self._graph("embed")(images[x], landmarks[x])[0], batches)))

    def compare(self, pairs: Sequence[tuple[Template, Template]]) -> Iterator[Scores]:
        """Yields each pair's scores, without their first axis."""

        def inputs(templates: Sequence[Template]) -> Iterable[np.ndarray]:
            pixels = _stacked_pixels([each.face for each in templates]) if self.has_convnets else ()
            return np.array([each.vector for each in templates], np.float32), *pixels

        def score(some: Sequence[tuple[Template, Template]]) -> Scores:
            return self._score(*map(inputs, zip(*some, strict=True)))

        for scores in _map(
            score, _in_parts(pairs, _share(len(pairs)) if self.has_convnets else _VECTORS_AT_ONCE)
        ):
            yield from map(Scores._make, zip(*scores, strict=True))

    def probabilities(self, pairs: Sequence[tuple[Template, Template]]) -> np.ndarray:
        return np.array([scores.probability for scores in self.compare(pairs)], float)

    def score_pairs(
        self, images: Images, landmarks: np.ndarray, pairs: Pairs, vectors: np.ndarray | None = None
    ) -> Iterator[Scores]:
        """Yields the scores of numbered pairs of aligned faces, a batch at a time."""
        vectors = self.vectors(images, landmarks) if vectors is None else vectors

        def inputs(faces: np.ndarray) -> Iterable[np.ndarray]:
            return vectors[faces], *((images[faces], landmarks[faces]) if self.has_convnets else ())

        return map_in_threads(
            lambda x: self._score(inputs(x.a), inputs(x.b)), pairs.batches(self._pairs_at_once)
        )

    def _score(self, a: Iterable[np.ndarray], b: Iterable[np.ndarray]) -> Scores:
        probability, *others = self._graph("score")(*a, *b)
        return Scores(self.info.rescaling(probability) if self.info.rescaling else probability, *others)

    def likeness(self, a: np.ndarray, b: np.ndarray) -> np.ndarray:
        """The identity signal's, of each pair of vectors. It is about 0 where that signal is in doubt."""
        parts = zip(_in_parts(a, _VECTORS_AT_ONCE), _in_parts(b, _VECTORS_AT_ONCE), strict=True)
        return np.concatenate([self._graph("likeness")(*each)[0] for each in parts])

    def pooled(self, vectors: np.ndarray) -> np.ndarray:
        """One vector for several of one person, which strangers match no more often than they do one."""
        return self._graph("pool")(vectors)[0][0] if self.has_identity and len(vectors) > 1 else vectors[0]

    def search_keys(self, vectors: np.ndarray) -> np.ndarray:
        """What `shortlist` ranks these vectors by. They are empty without an identity signal."""
        return self._graph("keys")(vectors)[0] if self.has_identity and len(vectors) else vectors


def shortlist(keys: np.ndarray, vector: np.ndarray, length: int) -> np.ndarray:
    """The rows of the `length` search keys that are most like a face, in order. Empty keys give every row."""
    if not keys.size:
        return np.arange(len(keys))
    # Not a matrix product, which would wake the threads of NumPy's BLAS.
    unlikeness = -np.einsum("ij,j->i", keys, np.append(vector[: keys.shape[1] - 1], np.float32(1)))
    rows = np.argpartition(unlikeness, length)[:length] if length < len(keys) else np.arange(len(keys))
    return rows[np.argsort(unlikeness[rows], kind="stable")]


def _share(faces: int) -> int:
    """How many one thread takes, so that even a few use every core."""
    return max(min(math.ceil(faces / usable_cores()), _FACES_AT_ONCE), 1)


def _in_parts(items: Any, size: int) -> list[Any]:
    return [items[start : start + size] for start in range(0, len(items), size)]


def _map(function: Any, items: list[Any]) -> Iterator[Any]:
    return (map_in_threads if len(items) > 1 else map)(function, items)


def _stacked_pixels(faces: Sequence[Face]) -> tuple[np.ndarray, np.ndarray]:
    images, landmarks = zip(*(face.aligned or () for face in faces), strict=True)
    return np.array(images, np.uint8), np.array(landmarks, np.float32)
