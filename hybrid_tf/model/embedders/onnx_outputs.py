"""Finding the embedding among an ONNX graph's outputs."""

from collections.abc import Mapping
from typing import Any

_SUMS = {"ReduceL2", "ReduceSum", "ReduceSumSquare"}
# What exporters put around that sum, to work out a vector's length.
_STEPS = {"Abs", "Add", "Clip", "Expand", "Identity", "Max", "Mul", "Pow", "Reciprocal", "Sqrt", "Unsqueeze"}


def embedding_name(graph: Any) -> str:
    """That of the value before any final L2 normalisation, which we do ourselves.

    An output that is only the embedding's length, as AdaFace has, is left out.
    """
    makers = {node.output[0]: node for node in graph.node if node.op_type != "Constant"}
    outputs = {_before_normalising(makers, each.name) for each in graph.output}
    embeddings = [name for name in outputs if not any(_is_length(makers, name, x) for x in outputs)]
    if len(embeddings) != 1:
        raise ValueError(f"it has {len(embeddings)} outputs that could be the embedding")
    return embeddings[0]


def _before_normalising(makers: Mapping[str, Any], name: str) -> str:
    for _ in makers:  # A malformed graph may have a loop.
        if not (node := makers.get(name)):
            break
        is_divided = node.op_type in ("Div", "Mul") and _is_length(makers, node.input[1], node.input[0])
        if not (is_divided or node.op_type in ("Identity", "LpNormalization")):
            break
        name = node.input[0]
    return name


def _is_length(makers: Mapping[str, Any], name: str, vector: str) -> bool:
    """Whether a value is one number that is summed from `vector` alone."""
    is_summed = False
    for _ in makers:
        if name == vector or not (node := makers.get(name)) or node.op_type not in _SUMS | _STEPS:
            break
        is_summed |= node.op_type in _SUMS
        name = next((each for each in node.input if each in makers), "")
    return is_summed and name == vector
