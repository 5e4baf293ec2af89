import numpy as np

from hybrid_tf.convnets.crop_normalisers import crop_normaliser
from hybrid_tf.convnets.modes import input_modes
from hybrid_tf.data.split import FaceSplit
from hybrid_tf.faces.geometry import REGIONS
from hybrid_tf.people.sampling import Pairs
from hybrid_tf.presets.architecture import Contrast, Network
from hybrid_tf.training.crop_bank import CropBank


def test_stage_1_feeds_a_convnet_what_the_hybrid_will():
    rng, contrast, region = np.random.default_rng(0), Contrast(3, 4), REGIONS["left_eye_small_colour"]
    images, landmarks = (
        rng.integers(256, size=(2, 176, 160, 3), dtype=np.uint8),
        rng.uniform(50, 110, (2, 5, 2)),
    )
    split = FaceSplit(np.array(["a", "b"]), images, landmarks.astype(np.float32))
    crop = split.cropper([region, REGIONS[region.mirror]])
    crops = [crop_normaliser(contrast)(each) for each in crop(np.arange(2)).values()]
    expected = input_modes(crops, [1]).numpy()

    pair = Pairs(np.array([0]), np.array([1]), np.array([False]))
    inputs, labels = (
        CropBank(crop, 2, Network((region,), ()), contrast).samples(pair, True, rng).batch(slice(0, 8))
    )
    distances = np.abs(inputs[:, None] - expected).max(axis=(2, 3, 4))
    assert sorted(distances.argmin(axis=1)) == list(range(8))
    assert distances.min(axis=1).max() < 0.01
    assert np.all(labels == -1)
