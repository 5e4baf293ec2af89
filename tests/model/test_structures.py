import numpy as np
import pytest

from hybrid_tf.convnets.convnet import ConvNet
from hybrid_tf.presets.structures import STRUCTURES, Conv, structure_for
from tests.recipes import PAPER


@pytest.mark.parametrize(
    ("size", "cells"),
    [
        ((39, 31), [(1, 1), (2, 1), (3, 2), (2, 1)]),
        ((31, 39), [(1, 1), (1, 2), (2, 3), (1, 2)]),
        ((31, 31), [(1, 1), (1, 1), (2, 2), (1, 1)]),
    ],
)
def test_s0_is_table_1(size, cells):
    convolutions = [layer for layer in structure_for("S0", *size) if isinstance(layer, Conv)]
    assert [(layer.s, layer.n) for layer in convolutions] == [(4, 20), (3, 40), (3, 60), (2, 80)]
    assert [(layer.p, layer.q) for layer in convolutions] == cells


@pytest.mark.parametrize(
    ("name", "activations"),
    [
        ("S0", ["relu"] * 5),
        ("S1", ["relu"] * 4),
        ("S2", ["relu"] * 3),
        ("S3", ["relu"] * 2),
        ("S4", ["relu"] * 5),
        ("S5", ["tanh"] * 5),
        ("S6", ["abstanh"] * 4 + ["tanh"]),
    ],
)
def test_every_structure_builds(name, activations):
    convnet = ConvNet(STRUCTURES[name], (39, 31, 1))
    assert [layer.activation.__name__ for layer in convnet.layers if layer.weights] == [*activations, "tanh"]
    assert convnet.last_hidden_layer(np.ones((2, 39, 31, 2))).shape == (2, 80)
    assert convnet(np.ones((2, 39, 31, 2))).shape == (2, 1)


def test_the_paper_has_38400_features():
    assert len(PAPER.architecture.networks) == 60
    assert PAPER.architecture.feature_shape == (60, 8, 80)
