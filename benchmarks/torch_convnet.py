"""Our ConvNets in PyTorch, as a peer for the speed of training."""

import itertools
from typing import Any

import torch
from torch import nn

from hybrid_tf.presets.structures import Conv, Pool, Structure

_ACTIVATIONS = {"relu": nn.ReLU, "tanh": nn.Tanh}


class LocallyShared(nn.Module):
    """One convolution a cell."""

    def __init__(self, channels: int, layer: Conv) -> None:
        super().__init__()
        self._layer = layer
        self.cells = nn.ModuleList(nn.Conv2d(channels, layer.n, layer.s) for _ in range(layer.p * layer.q))

    def forward(self, inputs: Any) -> Any:
        if len(self.cells) == 1:
            return self.cells[0](inputs)
        cells = iter(self.cells)
        columns = self._spans(inputs.shape[3], self._layer.q)
        bands = [
            torch.cat([next(cells)(inputs[:, :, rows, span]) for span in columns], 3)
            for rows in self._spans(inputs.shape[2], self._layer.p)
        ]
        return torch.cat(bands, 2)

    def _spans(self, length: int, count: int) -> list[slice]:
        overlap = self._layer.s - 1
        edges = [cell * (length - overlap) // count for cell in range(count + 1)]
        return [slice(start, stop + overlap) for start, stop in itertools.pairwise(edges)]


def torch_convnet(structure: Structure, example: Any) -> Any:
    """A network for inputs like `example` [B, C, H, W]."""
    network = nn.Sequential()
    for layer in structure:
        below = network(example)
        if isinstance(layer, Pool):
            # Before the activation, which gives the same result on a quarter of the values.
            network.insert(len(network) - 1, nn.MaxPool2d(layer.s))
            continue
        if isinstance(layer, Conv):
            network.append(LocallyShared(below.shape[1], layer))
        else:
            network.extend([nn.Flatten(), nn.Linear(below[0].numel(), layer.n)])
        network.append(_ACTIVATIONS[layer.activation]())
    return network.to(memory_format=torch.channels_last)
