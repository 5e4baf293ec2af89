"""Every layer through `fit`, saving and loading."""

import keras
import numpy as np

from hybrid_tf.layers import ClassificationRBM, LocalContrastNormalization, LocallySharedConv2D


def test_layers_learn_and_survive_saving(tmp_path):
    keras.utils.set_random_seed(0)
    model = keras.Sequential(
        [
            keras.Input((8, 7, 2)),
            LocalContrastNormalization(sigma=2.0, floor=1.0),
            LocallySharedConv2D(4, 3, (2, 2), activation="relu"),
            LocallySharedConv2D(4, 2, (5, 2), activation="tanh"),
            keras.layers.Flatten(),
            ClassificationRBM(hidden_units=3, classes=3),
        ]
    )
    rng = np.random.default_rng(0)
    x, y = rng.uniform(0, 255, (12, 8, 7, 2)), rng.integers(3, size=12)
    before = model.get_weights()
    model.compile(keras.optimizers.Adam(0.02), keras.losses.SparseCategoricalCrossentropy(from_logits=True))
    losses = model.fit(x, y, epochs=60, verbose=0).history["loss"]
    assert losses[-1] < losses[0] / 2
    assert all(np.any(old != new) for old, new in zip(before, model.get_weights(), strict=True))

    model.save(tmp_path / "model.keras")
    np.testing.assert_allclose(keras.models.load_model(tmp_path / "model.keras")(x), model(x), atol=1e-5)
