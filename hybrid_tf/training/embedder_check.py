"""Before training on an ONNX file: does it tell people apart, when it is fed as we take it to expect?"""

import math

import numpy as np
import tensorflow as tf

from hybrid_tf.data.split import FaceSplit
from hybrid_tf.errors import ModelError
from hybrid_tf.model.embedders.network import EmbedderNetwork
from hybrid_tf.people.sampling import first_photos, repeated_people
from hybrid_tf.presets import dlib_file
from hybrid_tf.presets.embedder import PIXEL_RANGES, Channels, Pretrained
from hybrid_tf.training.run import Run

_PHOTOS_PER_PERSON, _MAX_FACES, _BATCH_SIZE = 3, 300, 16
_MIN_ACCURACY = 0.8
# Another input must separate the pairs better by this share over the root of the number of people. That is
# twice what chance does. The wrong channel order costs dlib's network only 6%, so few people cannot show it.
_CHANCE = 0.3


def check_embedder(run: Run, source: str | None, channels: Channels) -> None:
    """A run that has begun has passed already."""
    if not run.architecture.embedder or (run.folder / "run.json").exists():
        return
    if not isinstance(split := run.data.split("convnet"), FaceSplit):
        raise ModelError(f"{run.data.folder}: an embedder needs whole faces; prepare them with --only faces")
    if run.pretrained and source != dlib_file.NAME:
        check_input(run.pretrained, split, source, channels)


def check_input(
    pretrained: Pretrained, split: FaceSplit, source: str | None, channels: Channels = "rgb"
) -> None:
    """`pretrained` was read for input in the order `channels`."""
    embedder = pretrained.embedder
    network = EmbedderNetwork(embedder).with_weights(pretrained.weights)
    repeated = repeated_people(split.people)
    faces = repeated[first_photos(split.people[repeated], _PHOTOS_PER_PERSON)]
    faces = faces[np.argsort(split.people[faces], kind="stable")][:_MAX_FACES]
    chips = split.cropper([embedder.chip])(faces)["chip"]
    embed = tf.function(
        lambda x: network.on_scaled(x)[0], [tf.TensorSpec((None, *embedder.chip.shape))], autograph=False
    )

    def measure(order: str, span: str) -> tuple[float, float]:
        (mean, scale), step = PIXEL_RANGES[span], 1 if order == channels else -1
        # Evenly, because without AVX-512 oneDNN takes seconds over a batch of one.
        batches = np.array_split(chips[..., ::step], math.ceil(len(chips) / _BATCH_SIZE))
        embeddings = np.concatenate([embed((each.astype(np.float32) - mean) * scale) for each in batches])
        return _accuracy_and_separation(embeddings, split.people[faces])

    ours = channels, next(x for x, each in PIXEL_RANGES.items() if each == (embedder.mean[0], embedder.scale))
    measured: dict[tuple[str, str], tuple[float, float]] = {
        (channels, span): measure(channels, span) for span in PIXEL_RANGES
    }
    _, span = max(measured, key=lambda each: measured[each][1])
    measured[channels[::-1], span] = measure(channels[::-1], span)
    clearly = 1 + _CHANCE / len(np.unique(split.people[faces])) ** 0.5
    best = max(measured, key=lambda each: measured[each][1])
    found = f"{source}: gets {measured[ours][0]:.1%} of pairs right with {_in_words(*ours)}"
    if measured[best][0] >= _MIN_ACCURACY and measured[best][1] > clearly * measured[ours][1]:
        raise ModelError(
            f"{found}, and tells people apart better with {_in_words(*best)} ({measured[best][0]:.1%}); "
            f"pass --channels {best[0]} --pixel-range={best[1]}"
        )
    if measured[ours][0] < _MIN_ACCURACY:
        raise ModelError(f"{found}; give a face embedder that takes such input, or check the labels")


def _in_words(channels: str, pixel_range: str) -> str:
    return f"{channels.upper()} from {pixel_range.replace('..', ' to ')}"


def _accuracy_and_separation(embeddings: np.ndarray, people: np.ndarray) -> tuple[float, float]:
    """Of the cosines of all pairs: the balanced accuracy at the best threshold, and d-prime."""
    units = np.nan_to_num(embeddings / (np.linalg.norm(embeddings, axis=1, keepdims=True) + 1e-12))
    a, b = np.triu_indices(len(people), 1)
    cosines, same = (units @ units.T)[a, b].astype(np.float64), people[a] == people[b]
    genuine, impostors = cosines[same], np.sort(cosines[~same])
    rates = np.searchsorted(impostors, genuine) / len(impostors) + np.mean(
        genuine[:, None] <= genuine, axis=1
    )
    spread = np.sqrt((genuine.var() + impostors.var()) / 2) + 1e-6
    return float(rates.max() / 2), float((genuine.mean() - impostors.mean()) / spread)
