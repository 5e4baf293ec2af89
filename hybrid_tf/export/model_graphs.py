"""A Hybrid as the graphs that the engine runs. They are traced from its Keras layers, without weights."""

import sys
from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

import keras
import tensorflow as tf

from hybrid_tf.convnets.regions import crop_regions
from hybrid_tf.export.tracing import as_onnx
from hybrid_tf.faces.geometry import CANVAS_SHAPE
from hybrid_tf.graph import StoredGraph, write_graphs
from hybrid_tf.inference.engine import Scores
from hybrid_tf.model.heads import same_probability
from hybrid_tf.model.hybrid import Hybrid
from hybrid_tf.presets.architecture import Architecture, architecture_adapter
from hybrid_tf.presets.graphs import graphs_key
from hybrid_tf.presets.info import ModelInfo

FACES = {"face": tf.TensorSpec([None, *CANVAS_SHAPE], tf.uint8), "landmarks": tf.TensorSpec([None, 5, 2])}
# A batch of templates: each one's `vector` and, for a model with ConvNets, its `face` and `landmarks`.
Encoded = Mapping[str, tf.Tensor]


def embed(model: Hybrid, faces: tf.Tensor, landmarks: tf.Tensor) -> tf.Tensor:
    """The vectors [B, D] of aligned faces. Without an identity signal they are empty."""
    if not model.identity:
        return tf.zeros([tf.shape(landmarks)[0], 0])
    return model.identity.embed(
        crop_regions(faces, landmarks, model.architecture.identity_regions), landmarks
    )


def score(
    model: Hybrid,
    sides: Iterable[Encoded],
    features_of: Callable[[Any, Any], Any] = lambda x, crops: x(crops),
) -> tuple[tf.Tensor, ...]:
    """The engine's Scores, with the probability before any rescaling."""
    a, b = sides
    features, nothing = [], tf.zeros([tf.shape(a["vector"])[0], 0])
    region_votes = signals = nothing
    if model.convnets:
        faces, landmarks = (tf.concat([a[key], b[key]], 0) for key in FACES)
        crops = crop_regions(faces, landmarks, model.architecture.regions)
        features = [features_of(branch, crops) for branch in model.convnets]
        outputs = [each.region_outputs(x) for each, x in zip(model.convnets, features, strict=True)]
        region_votes = tf.reduce_mean(outputs, axis=(0, 3))
    if model.identity:
        signals = model.identity.compare(a["vector"], b["vector"])
    votes = model.classify(features, signals)
    return same_probability(votes), votes, region_votes, signals[:, :1] if model.identity else nothing


def encoded_specs(model: Hybrid) -> dict[str, tf.TensorSpec]:
    vector = tf.TensorSpec([None, model.identity.dimensions if model.identity else 0])
    return {"vector": vector, **(FACES if model.convnets else {})}


def traced(
    model: Hybrid, function: Callable[..., Any], inputs: Mapping[str, tf.TensorSpec], *outputs: str
) -> StoredGraph:
    """`function` computes with the model's layers."""
    # Averaged hybrids share one identity signal, which a model folder stores for each.
    variables = {id(each): (name, each) for name, each in reversed(list(model.named_weights()))}
    named = dict(variables.values())

    def stateless(weights: Mapping[str, tf.Tensor], *tensors: tf.Tensor) -> Any:
        with keras.StatelessScope([(named[name], weight) for name, weight in weights.items()]):
            return function(*tensors)

    return as_onnx(stateless, inputs, outputs, {name: tuple(each.shape) for name, each in named.items()})


def of_pairs(specs: Mapping[str, tf.TensorSpec]) -> dict[str, tf.TensorSpec]:
    return {f"{name}_{side}": spec for side in "ab" for name, spec in specs.items()}


def as_sides(specs: Mapping[str, tf.TensorSpec], tensors: Sequence[tf.Tensor]) -> list[Encoded]:
    """Takes the inputs that `of_pairs` names."""
    return [dict(zip(specs, tensors[at:], strict=False)) for at in (0, len(specs))]


def model_graphs(architecture: Architecture) -> dict[str, StoredGraph]:
    model = Hybrid(ModelInfo(architecture))
    specs = encoded_specs(model)

    graphs = {
        "score": traced(model, lambda *x: score(model, as_sides(specs, x)), of_pairs(specs), *Scores._fields)
    }
    if not (signal := model.identity):
        return graphs
    vectors = {"vector": specs["vector"]}
    return graphs | {
        "embed": traced(model, lambda *faces: embed(model, *faces), FACES, "vector"),
        "likeness": traced(model, lambda a, b: signal.compare(a, b)[:, 0], of_pairs(vectors), "likeness"),
        "pool": traced(model, signal.pooled, vectors, "pooled"),
        "keys": traced(model, signal.search_keys, vectors, "keys"),
    }


def main() -> None:
    """Reads an architecture from standard input, and writes its graphs to the path that is the argument."""
    architecture = architecture_adapter().validate_json(sys.stdin.buffer.read())
    write_graphs(Path(sys.argv[1]), model_graphs(architecture), graphs_key(architecture))
