"""ConvNet structures as data, in the notation of the paper's Table 1."""

from dataclasses import dataclass, replace
from typing import Literal

Activation = Literal["relu", "tanh", "abstanh"]


@dataclass(frozen=True)
class Conv:
    """C(s, n, p, q): n maps from s×s kernels, shared within each of p×q cells."""

    s: int
    n: int
    p: int
    q: int
    activation: Activation = "relu"
    kind: Literal["conv"] = "conv"


@dataclass(frozen=True)
class Pool:
    """P(s): max-pooling over s×s."""

    s: int
    kind: Literal["pool"] = "pool"


@dataclass(frozen=True)
class Full:
    """F(n): n fully connected neurons."""

    n: int
    activation: Activation = "relu"
    kind: Literal["full"] = "full"


# The last layer is the output neuron, and the one before it holds the relational features.
Structure = tuple[Conv | Pool | Full, ...]

_TOP: Structure = (Full(80), Full(1, "tanh"))
_S0: Structure = (
    Conv(4, 20, 1, 1),
    Pool(2),
    Conv(3, 40, 2, 1),
    Pool(2),
    Conv(3, 60, 3, 2),
    Pool(2),
    Conv(2, 80, 2, 1),
    *_TOP,
)
_TANH_TOP: Structure = (Full(80, "tanh"), Full(1, "tanh"))


def _globally_shared(structure: Structure) -> Structure:
    return tuple(replace(layer, p=1, q=1) if isinstance(layer, Conv) else layer for layer in structure)


def _convolutions_with(activation: Activation) -> Structure:
    return tuple(
        replace(layer, activation=activation) if isinstance(layer, Conv) else layer for layer in _S0[:-2]
    )


# For 39×31 inputs, as in Table 1.
STRUCTURES: dict[str, Structure] = {
    "S0": _S0,
    "S1": _S0[:6] + _TOP,
    "S2": _S0[:4] + _TOP,
    "S3": _S0[:2] + _TOP,
    "S4": _globally_shared(_S0),
    "S5": _convolutions_with("tanh") + _TANH_TOP,
    "S6": _convolutions_with("abstanh") + _TANH_TOP,
}


def structure_for(name: str, height: int, width: int) -> Structure:
    """A structure for 39×31, 31×39 or 31×31 inputs: a side of 39 has p cells, and a side of 31 has q."""

    def fitted(layer: Conv) -> Conv:
        cells = {39: layer.p, 31: layer.q}
        return replace(layer, p=cells[height], q=cells[width])

    return tuple(fitted(layer) if isinstance(layer, Conv) else layer for layer in STRUCTURES[name])
