"""One aligned face to an embedding, as a Keras model that learns from a teacher or from labels."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import asdict, replace
from typing import Any

import keras
import numpy as np
from keras import ops

from hybrid_tf.convnets.regions import crop_regions
from hybrid_tf.encoders.decay import LinearDecay
from hybrid_tf.encoders.network import EncoderNetwork
from hybrid_tf.encoders.precision import fastest_dtype
from hybrid_tf.encoders.siamese import SiameseHalves
from hybrid_tf.errors import HybridTFError, ModelError
from hybrid_tf.losses import ContrastiveLoss, Muon, TeacherLoss
from hybrid_tf.presets.encoder import ENCODER_PREFIX
from hybrid_tf.presets.folder import Preset
from hybrid_tf.presets.info import ModelInfo
from hybrid_tf.presets.names import DEFAULT_PRESET
from hybrid_tf.presets.seen import seen_in
from hybrid_tf.recipes.files import RECIPE, read_recipe
from hybrid_tf.recipes.recipe import Recipe

# Of the recipe's learning rate: for going on from trained weights, and for the biases.
_FINE_TUNING_SHARE, _ADAM_SHARE = 0.05, 0.15
# The name of the optimizer that an encoder comes with. It survives in a Keras file.
_OWN_OPTIMIZER = "muon_with_decay"
_SET_THE_RATE = keras.callbacks.LearningRateScheduler, keras.callbacks.ReduceLROnPlateau


@keras.saving.register_keras_serializable("hybrid_tf")
class FaceEncoder(keras.Model):
    """A Keras model from an aligned face to its embedding [B, D]. `Hybrid.from_encoder` puts RBMs on it.

    Get one from `from_recipe` or `from_preset`; both come compiled. Its inputs are a dictionary of `face`,
    uint8 [B, 176, 160, 3], and `landmarks`, [B, 5, 2].

    >>> FaceEncoder.from_preset("bundled").predict(faces_dataset("data", "test", 8, 8), verbose=0).shape
    (8, 128)

    Attributes:
        info: Its architecture and recipe, and whom it has seen.
        network: An EncoderNetwork, or the SiameseHalves of the paper's ConvNets.
        peak_rate: The learning rate from which that of its own optimizer decays in each `fit`.
    """

    def __init__(self, info: ModelInfo, peak_rate: float, **kwargs: Any) -> None:
        super().__init__(**{"name": "face_encoder"} | kwargs)
        self.info: ModelInfo = info
        self.peak_rate, architecture, initializer = peak_rate, info.architecture, info.recipe["initializer"]
        if architecture.encoder:
            may_round = info.recipe["bfloat16"] and self.dtype_policy.name == "float32"
            dtype = fastest_dtype() if may_round else self.dtype_policy
            self.network = EncoderNetwork(architecture.encoder, initializer, name="network", dtype=dtype)
        else:
            self.network = SiameseHalves(architecture, initializer, name="halves")
        self.built = True

    @classmethod
    def from_recipe(cls, recipe: str | os.PathLike[str] | Recipe) -> "FaceEncoder":
        """Builds the untrained encoder of a recipe: "distilled", "convnet-rbm", or a file based on either.

        >>> FaceEncoder.from_recipe("distilled").optimizer.weight_decay
        0.04
        """
        settings = recipe if isinstance(recipe, Recipe) else read_recipe(recipe)
        if not (schedule := settings.encoder_schedule):
            raise HybridTFError(f"the recipe {settings.name} has no encoder; choose distilled or convnet-rbm")
        info = ModelInfo(settings.architecture, recipe=asdict(settings))
        return cls(info, schedule.learning_rate)._compiled()

    @classmethod
    def from_preset(
        cls, preset: str | os.PathLike[str] = DEFAULT_PRESET, recipe: Recipe | None = None
    ) -> "FaceEncoder":
        """Loads the encoder of a preset or a model folder, compiled for fine-tuning.

        >>> FaceEncoder.from_preset("dlib_resnet")
        Traceback (most recent call last):
        hybrid_tf.errors.ModelError: dlib_resnet: has no encoder that can be trained; ...

        Args:
            recipe: Other settings to go on with, for the same encoder.
        """
        stored = Preset.read(preset)
        if not stored.info.architecture.encoder:
            raise ModelError(
                f"{preset}: has no encoder that can be trained; choose bundled, or make it the teacher"
            )
        settings = recipe or RECIPE.validate_python(stored.info.recipe)
        assert settings.encoder_schedule
        info = ModelInfo(settings.architecture, recipe=asdict(settings), seen=stored.info.seen)
        encoder = cls(info, _FINE_TUNING_SHARE * settings.encoder_schedule.learning_rate)
        try:
            for name, weight in encoder.network.named_weights():
                weight.assign(stored.weights[f"hybrid0/{ENCODER_PREFIX}{name}"].astype(np.float32))
        except (KeyError, ValueError):
            raise stored.damaged() from None
        return encoder._compiled()

    def _compiled(self) -> "FaceEncoder":
        schedule = RECIPE.validate_python(self.info.recipe).encoder_schedule
        assert schedule
        share = _ADAM_SHARE if self.info.architecture.encoder else 1.0
        optimizer = Muon(self.peak_rate, share, weight_decay=schedule.weight_decay, name=_OWN_OPTIMIZER)
        self.compile(optimizer, _TeacherOrLabels(self.parts))
        return self

    @property
    def parts(self) -> tuple[int, ...]:
        """For a loss: the width of each region's part of the embedding. It is empty with one region."""
        return self.network.parts if isinstance(self.network, SiameseHalves) else ()

    def call(self, inputs: Mapping[str, Any], training: bool = False) -> Any:
        if not (isinstance(inputs, Mapping) and {"face", "landmarks"} <= set(inputs)):
            received = sorted(inputs) if isinstance(inputs, Mapping) else type(inputs).__name__
            raise ValueError(f"Expected a dictionary of face, landmarks. Received: {received}")
        crops = crop_regions(inputs["face"], inputs["landmarks"], self.info.architecture.cropped_regions)
        if isinstance(self.network, SiameseHalves):
            return self.network(crops, training=training)
        return ops.normalize(self.network(crops["chip"])[0])

    def fit(self, x: Any = None, *args: Any, callbacks: Sequence[Any] | None = None, **kwargs: Any) -> Any:
        """As for any Keras model. It also records whom the encoder sees.

        The rate of the optimizer that it came with falls to zero over the call, unless a callback sets it.

        >>> encoder = FaceEncoder.from_preset("bundled")
        >>> list(encoder.fit(faces_dataset("data", "convnet", 16, 8, teacher="bundled"), verbose=0).history)
        ['loss']
        """
        callbacks = list(callbacks or [])
        if self.optimizer.name == _OWN_OPTIMIZER and not any(isinstance(x, _SET_THE_RATE) for x in callbacks):
            callbacks.insert(0, LinearDecay(self.peak_rate))
        self.info = self.info.after_fitting(*seen_in(x, kwargs.get("validation_data")))
        if teacher := getattr(x, "teacher", None):
            self.info = replace(self.info, teacher=teacher.name)
        # A dataset has its own order, and Keras warns where it is asked to shuffle one.
        kwargs.setdefault("shuffle", not hasattr(x, "element_spec"))
        return super().fit(x, *args, callbacks=callbacks, **kwargs)

    def get_config(self) -> dict[str, Any]:
        return super().get_config() | {"info": self.info.to_json(), "peak_rate": self.peak_rate}

    @classmethod
    def from_config(cls, config: dict[str, Any]) -> "FaceEncoder":
        config = dict(config)
        return cls(ModelInfo.from_json(config.pop("info"), "the Keras file"), **config)


@keras.saving.register_keras_serializable("hybrid_tf")
class _TeacherOrLabels(TeacherLoss):
    """Whichever loss suits the targets that `faces_dataset` gives."""

    def call(self, targets: Any, embeddings: Any) -> Any:
        if len(targets.shape) == 2 and targets.shape[1] > 1:
            return super().call(targets, embeddings)
        return ContrastiveLoss(parts=self.parts).call(targets, embeddings)
