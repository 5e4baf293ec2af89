"""The benchmark's own arithmetic. No test times anything."""

import math
import sys
from dataclasses import replace

import keras
import pytest

from benchmarks.processes import command_seconds
from benchmarks.scoring_speed import operations_per_pair
from hybrid_tf.convnets.convnet import ConvNet
from hybrid_tf.layers import LocallySharedConv2D
from tests.recipes import PAPER


def products_in(network):
    products, shape = 0, (None, *network.crop_shape[:2], 2 * network.crop_shape[2])
    for layer in ConvNet(network.structure, network.crop_shape, "zeros", tuned=False).layers[:-1]:
        shape = layer.compute_output_shape(shape)
        if isinstance(layer, LocallySharedConv2D):
            products += math.prod(shape[1:3]) * math.prod(layer.kernel.shape[2:])
        elif isinstance(layer, keras.layers.Dense):
            products += math.prod(layer.kernel.shape)
    return products


def test_operations_are_those_of_the_built_layers():
    products = sum(map(products_in, PAPER.architecture.networks))
    assert (
        operations_per_pair(replace(PAPER, hybrids=1, share_mirrored=True).architecture) == 2 * 8 * products
    )
    assert operations_per_pair(PAPER.architecture) == 5 * 2 * 8 * products


def test_a_commands_peak_memory_is_seen():
    script = "import time; held = b'x' * 200_000_000; time.sleep(1)"
    assert command_seconds(sys.executable, "-c", script).peak_bytes > 200e6


def test_the_pytorch_peer_has_as_many_weights_as_ours():
    torch = pytest.importorskip("torch", reason="needs the benchmark extra")
    from benchmarks.torch_convnet import torch_convnet
    from benchmarks.training_speed import NETWORK

    ours = ConvNet(NETWORK.structure, NETWORK.crop_shape)
    height, width, channels = NETWORK.crop_shape
    peer = torch_convnet(NETWORK.structure, torch.zeros(1, 2 * channels, height, width))
    assert sum(weight.numel() for weight in peer.parameters()) == ours.count_params()
