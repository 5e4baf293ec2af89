"""Seconds a pair in scoring. Each function that times needs a process of its own."""

import functools
import itertools
import math
import statistics
import time
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from benchmarks.aligning import aligned_photos
from benchmarks.dlib_pipeline import dlib_embedding
from hybrid_tf import Verifier
from hybrid_tf.inference.engine import PAIR_BATCH_SIZE
from hybrid_tf.people.sampling import Pairs
from hybrid_tf.presets.architecture import Architecture
from hybrid_tf.presets.info import ModelInfo
from hybrid_tf.presets.names import PRESETS
from hybrid_tf.presets.structures import Conv, Pool

PhotoPairs = Sequence[tuple[Path, Path]]

_MATRIX_SIDE = 2048
_INPUT_MODES = 8


def _seconds(function: Callable[..., Any], calls: Iterable[Sequence[Any]]) -> list[float]:
    """Of each call but the first, which warms up."""
    seconds = []
    for arguments in calls:
        start = time.perf_counter()
        function(*arguments)
        seconds.append(time.perf_counter() - start)
    return seconds[1:]


def operations_per_pair(architecture: Architecture) -> int:
    """The ConvNets' multiplications and additions, up to their last hidden layers."""
    products = 0
    for network in architecture.networks:
        height, width, channels = network.crop_shape
        channels *= 2
        for layer in network.structure[:-1]:
            if isinstance(layer, Pool):
                height, width = height // layer.s, width // layer.s
                continue
            window = (layer.s, layer.s) if isinstance(layer, Conv) else (height, width)
            height, width = height - window[0] + 1, width - window[1] + 1
            products += len(network.regions) * math.prod((height, width, layer.n, *window, channels))
            channels = layer.n
    return 2 * products * _INPUT_MODES * architecture.hybrids


def arithmetic() -> float:
    """What a pair's operations would take at the best rate of a large float32 matrix product."""
    matrix = np.random.default_rng(0).random((_MATRIX_SIDE, _MATRIX_SIDE), np.float32)
    rate = 2 * _MATRIX_SIDE**3 / min(_seconds(np.matmul, itertools.repeat((matrix, matrix), 20)))
    return operations_per_pair(ModelInfo.read(PRESETS["lfw_fast"]).architecture) / rate


def aligned_pairs(pairs: PhotoPairs) -> float:
    """Each face is embedded, and is in one pair."""
    _, images, landmarks = aligned_photos([photo for pair in pairs for photo in pair])
    engine, firsts = Verifier.load("lfw_fast").engine, 2 * np.arange(PAIR_BATCH_SIZE)

    def score(start: int) -> None:
        faces = slice(2 * start, 2 * (start + PAIR_BATCH_SIZE))
        list(engine.score_pairs(images[faces], landmarks[faces], Pairs(firsts, firsts + 1, firsts < 0)))

    starts = range(0, len(pairs) - PAIR_BATCH_SIZE + 1, PAIR_BATCH_SIZE)
    return statistics.median(_seconds(score, zip(starts))) / PAIR_BATCH_SIZE


def encoding(pairs: PhotoPairs, model: str) -> float:
    """Of one aligned face, on one thread."""
    _, images, landmarks = aligned_photos([first for first, _ in pairs])
    faces = zip(images[:, None], landmarks[:, None], strict=True)
    return statistics.median(_seconds(Verifier.load(model).engine.vectors, faces))


def our_verdict(pairs: PhotoPairs, model: str) -> float:
    return statistics.median(_seconds(Verifier.load(model).verify, pairs))


def many_pairs(pairs: PhotoPairs, in_a_loop: bool) -> float:
    """Every pair of the first 25 photos, by `verify_many` or by a loop over `verify`."""
    verifier, every_pair = Verifier.load(), list(itertools.combinations([a for a, _ in pairs[:25]], 2))

    def verify(some: PhotoPairs) -> object:
        return [verifier.verify(*pair) for pair in some] if in_a_loop else list(verifier.verify_many(some))

    return _seconds(verify, [(pairs[-16:],), (every_pair,)])[0] / len(every_pair)


def dlib_verdict(pairs: PhotoPairs) -> float:
    """As the face_recognition package does it: HOG on a photo enlarged once, five landmarks, the ResNet."""
    embed = functools.partial(dlib_embedding, enlargements=1)
    return statistics.median(_seconds(lambda a, b: np.linalg.norm(embed(a) - embed(b)), pairs))
