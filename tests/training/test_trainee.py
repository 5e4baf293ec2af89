from dataclasses import replace

import numpy as np
import pytest

from hybrid_tf.convnets.convnet import ConvNet
from hybrid_tf.encoders.precision import has_fast_bfloat16
from hybrid_tf.presets.architecture import Contrast, networks_for
from hybrid_tf.training.trainee import Trainee
from tests.recipes import TINY_FAST


def trainee(region, structure="S0", **settings):
    """Returns one whose batch statistics are those of some crops, with its network and those crops."""
    [network] = networks_for([region], structure, share_mirrored=False)
    model, (height, width, channels) = Trainee(network, replace(TINY_FAST, **settings)), network.crop_shape
    crops = np.random.default_rng(0).normal(size=(8, height, width, 2 * channels)).astype(np.float32)
    for normaliser in model.normalisers.values():
        normaliser.momentum = 0.0
        normaliser.beta.assign(np.linspace(-1, 1, normaliser.beta.shape[0]))
    model(crops, training=True)
    return model, network, crops


@pytest.mark.parametrize(("structure", "bfloat16"), [("S0", False), ("S6", False), ("S0", True)])
def test_folding_gives_the_papers_network_with_the_same_scores(structure, bfloat16):
    model, network, crops = trainee("face_small_grey", structure, bfloat16=bfloat16)
    model.fold_into(plain := ConvNet(network.structure, network.crop_shape))
    assert len(model.normalisers) == 4 and np.std(plain(crops)) > 0.03
    np.testing.assert_allclose(plain(crops), np.tanh(model(crops)), atol=0.03 if bfloat16 else 1e-4)


@pytest.mark.parametrize("keep_colour", [False, True])
def test_a_colour_network_starts_as_the_grey_one_of_its_place(keep_colour):
    (grey, *_), (colour, _, crops) = (
        trainee(f"face_{kind}", contrast=Contrast(3, 4, keep_colour))
        for kind in ("small_grey", "large_colour")
    )
    colour.start_from(grey)
    planes = [face[..., 0] if keep_colour else face.mean(axis=3) for face in np.split(crops, 2, axis=3)]
    np.testing.assert_allclose(colour(crops), grey(np.stack(planes, axis=3)), atol=1e-4)


def test_another_place_takes_the_first_three_layers_with_their_cells_averaged():
    (face, *_), (nose, *_) = trainee("face_small_grey"), trainee("nose_small_grey")
    for weight in face.convnet.weights:
        weight.assign(np.random.default_rng(0).normal(size=weight.shape))
    before, source = (
        {name: x.numpy() for name, x in nose.convnet.named_weights()},
        dict(face.convnet.named_weights()),
    )
    nose.start_from(face)
    for name, weight in nose.convnet.named_weights():
        is_taken = name[:2] in ("L1", "L3", "L5")
        expected = source[name].numpy().mean(axis=(0, 1)) if is_taken else before[name]
        np.testing.assert_allclose(weight.numpy(), np.broadcast_to(expected, weight.shape), atol=1e-6)


@pytest.mark.parametrize("gpus", [[], ["GPU:0"]])
def test_a_processors_bfloat16_is_not_taken_for_a_gpus(gpus, tmp_path, monkeypatch):
    (tmp_path / "cpuinfo").write_text("flags: avx512_bf16")
    monkeypatch.setattr("hybrid_tf.encoders.precision._CPU_INFO", tmp_path / "cpuinfo")
    monkeypatch.setattr("keras.distribution.list_devices", lambda _: gpus)
    assert has_fast_bfloat16() != bool(gpus)
