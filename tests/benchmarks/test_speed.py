"""The benchmark's own arithmetic. No test times anything."""

import math
import sys
from dataclasses import replace

import keras
import pytest

from benchmarks.processes import command_seconds
from benchmarks.scoring_speed import operations_a_pair
from hybrid_tf.layers import LocallySharedConv2D
from hybrid_tf.model.convnet import build_convnet, convnet_template
from hybrid_tf.training.recipes import FAST, PAPER


def products_in(layer):
    if isinstance(layer, LocallySharedConv2D):
        return math.prod(layer.output.shape[1:3]) * math.prod(layer.kernel.shape[2:])
    return math.prod(layer.kernel.shape) if isinstance(layer, keras.layers.Dense) else 0


def test_operations_are_those_of_the_built_layers():
    products = sum(
        products_in(layer)
        for network in PAPER.architecture.networks
        for layer in build_convnet(network.structure, network.crop_shape, tuned=False).layers[:-1]
    )
    assert operations_a_pair(FAST.architecture) == 2 * 8 * products
    assert operations_a_pair(replace(FAST, hybrids=5).architecture) == 5 * 2 * 8 * products


def test_a_commands_peak_memory_is_seen():
    script = "import time; held = b'x' * 200_000_000; time.sleep(1)"
    assert command_seconds(sys.executable, "-c", script).peak_bytes > 200e6


def test_the_pytorch_peer_has_as_many_weights_as_ours():
    torch = pytest.importorskip("torch", reason="needs the benchmark extra")
    from benchmarks.torch_convnet import torch_convnet
    from benchmarks.training_speed import NETWORK

    ours = convnet_template(NETWORK.structure, NETWORK.crop_shape)
    height, width, channels = ours.input_shape[1:]
    peer = torch_convnet(NETWORK.structure, torch.zeros(1, channels, height, width))
    assert sum(weight.numel() for weight in peer.parameters()) == ours.count_params()
