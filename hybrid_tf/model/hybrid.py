"""The hybrid network (Figure 2) as one Keras model."""

import os
from collections.abc import Callable, Iterator, Mapping
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

import keras
import numpy as np
from keras import ops

from hybrid_tf.convnets.regions import crop_regions
from hybrid_tf.encoders.face_encoder import FaceEncoder
from hybrid_tf.encoders.siamese import SiameseHalf, SiameseHalves
from hybrid_tf.errors import HybridTFError, require_extra
from hybrid_tf.faces.geometry import CANVAS_SHAPE
from hybrid_tf.layers import ClassificationRBM
from hybrid_tf.model.embedder_signal import EmbedderSignal
from hybrid_tf.model.heads import Classifier, Heads, same_probability
from hybrid_tf.model.pair_batches import faces_and_people
from hybrid_tf.model.relational import RelationalFeatures
from hybrid_tf.model.signals import identity_signal
from hybrid_tf.presets.architecture import Architecture
from hybrid_tf.presets.embedder import WEIGHT_PREFIX
from hybrid_tf.presets.folder import Preset, Weights, fingerprint_of
from hybrid_tf.presets.info import ModelInfo
from hybrid_tf.presets.names import DEFAULT_PRESET
from hybrid_tf.presets.seen import UNKNOWN_PEOPLE, seen_in
from hybrid_tf.recipes.files import read_recipe

# Adam's rates, for going on from trained weights and for starting from random ones.
_FINE_TUNING_RATE, _STARTING_RATE = 1e-5, 5e-4


@keras.saving.register_keras_serializable("hybrid_tf")
class Hybrid(keras.Model):
    """A Keras model from two aligned faces to the probability [B, 1] that they show one person.

    Get one from `from_preset`, `from_encoder` or `from_recipe`; all come compiled. Its inputs are a
    dictionary of `face_a` and `face_b`, uint8 [B, 176, 160, 3], and `landmarks_a` and `landmarks_b`,
    [B, 5, 2]. In place of a face it takes `regions_a` or `regions_b`: that face's crops by region name.

    >>> model = Hybrid.from_recipe("small.toml")
    >>> model.predict(pairs_dataset("data", "test", pairs=8), verbose=0).shape
    (8, 1)

    Attributes:
        convnets: The relational branch of each of the hybrids that are averaged. Empty without ConvNets.
        identity: The identity branch, or None.
        heads: The RBMs of each of those hybrids.
    """

    def __init__(
        self,
        info: ModelInfo,
        initializer: str = "zeros",
        classifier: Classifier = ClassificationRBM,
        **kwargs: Any,
    ) -> None:
        super().__init__(**{"name": "hybrid"} | kwargs)
        architecture = info.architecture
        suffixes = [""] if architecture.hybrids == 1 else [f"_{n}" for n in range(architecture.hybrids)]
        self.convnets = [
            RelationalFeatures(architecture, initializer, name=f"convnets{suffix}")
            for suffix in (suffixes if architecture.networks else [])
        ]
        self.identity = identity_signal(architecture)
        self.heads = [Heads(architecture, classifier, name=f"rbms{suffix}") for suffix in suffixes]
        self.dropout = keras.layers.Dropout(info.recipe.get("dropout", 0.0), name="dropout")
        self.dropout.build((None, *architecture.feature_shape))
        self.built = True
        # `_info` is true of the weights that have the fingerprint `_described`, or of any while that is None.
        self._info: ModelInfo = info
        self._described: str | None = None
        self._halves: Callable[[], list[SiameseHalf]] | None = None

    @classmethod
    def from_preset(cls, preset: str | os.PathLike[str] | None = DEFAULT_PRESET) -> "Hybrid":
        """Loads a preset, such as "bundled", or a model folder. It is compiled for fine-tuning.

        >>> Hybrid.from_preset("lfw_fast").architecture.feature_shape
        (10, 8, 80)

        Raises:
            ModelError: The folder is missing, damaged or from a newer release.
        """
        return cls.from_stored(Preset.read(preset))

    @classmethod
    def from_stored(cls, preset: Preset) -> "Hybrid":
        model = cls(preset.info)
        try:
            for name, weight in model.named_weights():
                weight.assign(np.asarray_chkfinite(preset.weights[name].astype(np.float32)))
        except (KeyError, ValueError):
            raise preset.damaged() from None
        model._described = fingerprint_of({name: preset.weights[name] for name, _ in model.named_weights()})
        model.compile(keras.optimizers.Adam(_FINE_TUNING_RATE))
        return model

    @classmethod
    def from_recipe(cls, recipe: str | os.PathLike[str]) -> "Hybrid":
        """Builds the untrained model that a recipe describes, given the recipe's name or its TOML file.

        >>> [layer.name for layer in Hybrid.from_recipe("smoke").layers]
        ['convnets', 'identity', 'rbms', 'dropout']
        """
        settings = read_recipe(recipe)
        if settings.encoder_schedule:
            raise HybridTFError(
                f"the recipe {settings.name} trains an encoder first; fit FaceEncoder.from_recipe, and give "
                "that to Hybrid.from_encoder"
            )
        model = cls(ModelInfo(settings.architecture, recipe=asdict(settings)), settings.initializer)
        for heads in model.heads if model.convnets else []:
            # Averaged over the regions, so that one learning rate suits any number of them.
            heads.scale.assign(heads.scale / len(model.architecture.regions))
        model.describe_as(model._info)
        model.compile(keras.optimizers.Adam(_STARTING_RATE))
        return model

    @classmethod
    def from_encoder(cls, encoder: FaceEncoder) -> "Hybrid":
        """Puts the RBMs of its recipe on a copy of a trained encoder. The model cannot be saved before `fit`.

        >>> Hybrid.from_encoder(FaceEncoder.from_preset("bundled")).save_to_preset("mine")
        Traceback (most recent call last):
        hybrid_tf.errors.HybridTFError: this model's RBMs have not been started; ...
        """
        model = cls(encoder.info)
        if isinstance(encoder.network, SiameseHalves):
            halves = SiameseHalves(model.architecture, "zeros")
            halves.set_weights(encoder.network.get_weights())
            model._halves = lambda: list(halves.halves)  # In a function, or Keras would train and save them.
        else:
            assert isinstance(model.identity, EmbedderSignal)
            model.identity.network.set_weights(encoder.network.get_weights())
        model.compile(keras.optimizers.Adam(_FINE_TUNING_RATE))
        return model

    def take_halves(self) -> list[SiameseHalf]:
        """Those that `from_encoder` left to be joined, if any."""
        halves, self._halves = self._halves, None
        return halves() if halves else []

    @property
    def needs_starting(self) -> bool:
        """Whether it came from `from_encoder`, and has not been fitted."""
        return bool(
            self._halves or (self.architecture.encoder and self.identity and not self.identity.is_fitted)
        )

    def _require_started(self) -> None:
        if self.needs_starting:
            raise HybridTFError(
                "this model's RBMs have not been started; first fit it on an unchanged pairs_dataset"
            )

    def calibrate(self, data: str | os.PathLike[str]) -> None:
        """Rescales the probabilities and places the thresholds, on the people whom a dataset sets aside.

        With fewer than 10 such people it warns, and changes nothing.

        Args:
            data: The `--output` of `hybrid-tf prepare`.
        """
        self._require_started()
        require_extra("train", "tensorflow_datasets")
        from hybrid_tf.training.set_aside import calibrate_on

        calibrate_on(data, self)

    def save_to_preset(self, folder: str | os.PathLike[str]) -> None:
        """Writes a model folder, which `Verifier.load`, `from_preset` and every command take.

        A model whose weights have changed keeps its default threshold, and loses those for other rates.

        >>> Hybrid.from_recipe("smoke").save_to_preset("mine")
        >>> sorted(os.listdir("mine"))
        ['graphs.zip', 'model.json', 'weights.npz']
        """
        self._require_started()
        self.as_stored().write(Path(folder))

    def compile(self, optimizer: Any = "adam", loss: Any = "binary_crossentropy", **kwargs: Any) -> None:
        """As for any Keras model, with binary cross-entropy and accuracy unless you name others.

        >>> model = Hybrid.from_recipe("small.toml")
        >>> model.compile("sgd")
        >>> model.loss
        'binary_crossentropy'
        """
        super().compile(optimizer=optimizer, loss=loss, **{"metrics": ["accuracy"]} | kwargs)

    def get_compile_config(self) -> dict[str, Any]:
        config = super().get_compile_config()
        return config and config | {"has_stepped": self.optimizer.built}

    def compile_from_config(self, config: dict[str, Any]) -> None:
        """Keras's own would load a model uncompiled, because `compile` is overridden."""
        options = keras.saving.deserialize_keras_object(config)
        has_stepped = options.pop("has_stepped")
        self.compile(**options)
        if has_stepped:
            self.optimizer.build(self.trainable_variables)

    def fit(self, x: Any = None, y: Any = None, *args: Any, **kwargs: Any) -> Any:
        """As for any Keras model. It also records whom the model sees, and drops its calibration.

        A model from `from_encoder` is first started on the dataset that the pairs are from: that coordinates
        Siamese halves, fits the local spread, and trains the RBMs as the recipe's stage 2 does. Any other
        identity signal that was never fitted is first fitted on these pairs, as by `fit_identity`.

        >>> model = Hybrid.from_recipe("small.toml")
        >>> sorted(model.fit(pairs_dataset("data", "rbm", pairs=8), shuffle=False, verbose=0).history)
        ['accuracy', 'loss']
        """
        if self.needs_starting and hasattr(x, "prepared"):
            from hybrid_tf.training.starting import start_on

            start_on(x.prepared, self)
        self._require_started()
        if self.identity and not self.identity.is_fitted:
            self.fit_identity(x, y)
        self._info, self._described = (
            self.info.after_fitting(*seen_in(x, kwargs.get("validation_data"))),
            None,
        )
        # A dataset has its own order, and Keras warns where it is asked to shuffle one.
        kwargs.setdefault("shuffle", not hasattr(x, "element_spec"))
        try:
            return super().fit(x, y, *args, **kwargs)
        finally:
            self.describe_as(self._info)

    def fit_identity(self, x: Any, y: Any = None) -> None:
        """Fits the identity signal from nothing, in closed form, on up to 5,000 pairs given as to `fit`.

        Use other people than for `fit`, or the RBMs learn to trust the signal too much.

        >>> model = Hybrid.from_recipe("small.toml")
        >>> model.fit_identity(pairs_dataset("data", "convnet", pairs=40))
        >>> model.identity.is_fitted
        True
        """
        if not (identity := self.identity):
            raise HybridTFError("this model has no identity signal to fit; give its recipe one")
        self._require_started()
        info = self.info.after_fitting(*seen_in(x))
        identity.fit(*faces_and_people(x, y, lambda inputs: identity.describe(*self._both_faces(inputs))))
        self.describe_as(info)

    def export(self, filepath: Any, format: str = "tf_saved_model", *args: Any, **kwargs: Any) -> None:
        """As for any Keras model. What it writes takes aligned faces, as the model does.

        >>> Hybrid.from_recipe("small.toml").export("exported", verbose=False)
        """
        specs = {"face": ((None, *CANVAS_SHAPE), "uint8"), "landmarks": ((None, 5, 2), "float32")}
        inputs = {
            f"{name}_{side}": keras.InputSpec(dtype, shape, name=f"{name}_{side}")
            for side in "ab"
            for name, (shape, dtype) in specs.items()
        }
        super().export(filepath, format, *args, **{"input_signature": [inputs]} | kwargs)

    def call(self, inputs: Mapping[str, Any], training: bool = False) -> Any:
        if training and self.convnets and self.dropout.rate:
            shape = (ops.shape(inputs["landmarks_a"])[0], *self.architecture.feature_shape)
            inputs = {**inputs, "keep": self.dropout(ops.ones(shape), training=True)}
        return self.probability(self.votes(inputs))[:, None]

    def votes(self, inputs: Mapping[str, Any], convnet_gradient_scale: float = 1.0) -> Any:
        """Every RBM's log p(y | x) for both orders of the faces, [B, V, 2].

        `convnet_gradient_scale` multiplies the gradient that flows into the ConvNets and changes no output.
        Under SGD it gives them their own learning rate.
        """
        crops, landmarks = self._both_faces(inputs)
        features = [convnets(crops) for convnets in self.convnets]
        if convnet_gradient_scale != 1:
            frozen = map(ops.stop_gradient, features)
            features = [
                f + convnet_gradient_scale * (live - f) for live, f in zip(features, frozen, strict=True)
            ]
        return self.classify(features, self.identity and self.identity(crops, landmarks), inputs.get("keep"))

    def classify(self, features: list[Any], identity: Any, keep: Any = None) -> Any:
        """The votes on each hybrid's relational features, and on the identity signal."""
        shared = {key: value for key, value in (("identity", identity), ("keep", keep)) if value is not None}
        own = [{"features": each} for each in features] or [{}] * len(self.heads)
        return ops.concatenate([heads(shared | each) for heads, each in zip(self.heads, own, strict=True)], 1)

    def probability(self, votes: Any) -> Any:
        """P(same) [B]: the mean over every hybrid, RBM and order of the faces."""
        rescaling = self._info.rescaling
        return rescaling(same_probability(votes)) if rescaling else same_probability(votes)

    def _both_faces(self, inputs: Mapping[str, Any]) -> tuple[dict[str, Any], Any]:
        """Crops by region name, and landmarks: those of all first faces, and then of all second."""
        expected = [
            {f"{kind}_{side}" for kind in (face, "landmarks") for side in "ab"} for face in _FACE_KINDS
        ]
        if not (isinstance(inputs, Mapping) and any(names <= set(inputs) for names in expected)):
            received = sorted(inputs) if isinstance(inputs, Mapping) else type(inputs).__name__
            raise ValueError(
                f"Expected a dictionary of {', '.join(sorted(expected[0]))}. Received: {received}"
            )
        regions = self.architecture.cropped_regions
        landmarks = ops.cast(ops.concatenate([inputs["landmarks_a"], inputs["landmarks_b"]]), "float32")
        if "face_a" in inputs:
            faces = ops.concatenate([inputs["face_a"], inputs["face_b"]])
            return crop_regions(faces, landmarks, regions), landmarks
        a, b = inputs["regions_a"], inputs["regions_b"]
        if self.architecture.face_network and "chip" not in a:
            raise ValueError("Expected whole faces for a model with a face network. Received: region pairs")
        return {each.name: ops.concatenate([a[each.name], b[each.name]]) for each in regions}, landmarks

    @property
    def architecture(self) -> Architecture:
        return self._info.architecture

    @property
    def info(self) -> ModelInfo:
        """What is known of the present weights. Where they changed outside `fit`, that is next to nothing."""
        return self.as_stored().info

    def as_stored(self) -> Preset:
        """The present weights, rounded as a model folder holds them, and what is known of them."""
        preset = Preset(self._info, self.stored_weights())
        if self._described not in (None, preset.fingerprint):
            preset = replace(preset, info=preset.info.after_fitting(UNKNOWN_PEOPLE))
            self._described = preset.fingerprint
        self._info = preset.info
        return preset

    def describe_as(self, info: ModelInfo) -> None:
        """Declares that `info` is true of the present weights."""
        self._info, self._described = info, self.fingerprint

    @property
    def fingerprint(self) -> str:
        """The SHA-256 of the weights as a model folder stores them."""
        return fingerprint_of(self.stored_weights())

    def stored_weights(self) -> Weights:
        # An embedder's stay as its maker published them.
        return {
            name: weight.numpy().astype(np.float32 if f"/{WEIGHT_PREFIX}" in name else np.float16)
            for name, weight in self.named_weights()
        }

    def named_weights(self) -> Iterator[tuple[str, keras.Variable]]:
        """Every weight, under the name that a model folder stores it by."""
        for index, heads in enumerate(self.heads):
            identity = None if index and self.architecture.face_network else self.identity
            for part in filter(None, (*self.convnets[index : index + 1], identity, heads)):
                yield from ((f"hybrid{index}/{name}", weight) for name, weight in part.named_weights())

    def get_config(self) -> dict[str, Any]:
        if self._halves:  # A file would lack them.
            self._require_started()
        preset = self.as_stored()
        return super().get_config() | {"info": preset.info.to_json(), "fingerprint": preset.fingerprint}

    @classmethod
    def from_config(cls, config: dict[str, Any]) -> "Hybrid":
        config = dict(config)
        info, fingerprint = (
            ModelInfo.from_json(config.pop("info"), "the Keras file"),
            config.pop("fingerprint"),
        )
        model = cls(info, info.recipe.get("initializer", "he_normal"), **config)
        model._described = fingerprint
        return model


_FACE_KINDS = ("face", "regions")
