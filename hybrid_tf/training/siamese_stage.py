"""A Siamese stage 1: each ConvNet's half learns alone, and then all are fitted to each other and joined."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import tensorflow as tf

from hybrid_tf.convnets.crop_normalisers import crop_normaliser
from hybrid_tf.data.augmentation import AugmentedSplit
from hybrid_tf.data.samples import Samples
from hybrid_tf.data.split import Split
from hybrid_tf.encoders.siamese import SiameseHalf
from hybrid_tf.losses.contrastive import ContrastiveLoss, pair_accuracy
from hybrid_tf.model.relational import RelationalFeatures
from hybrid_tf.people.sampling import draw_albums, first_photos
from hybrid_tf.presets.architecture import Network
from hybrid_tf.progress import progress_bar
from hybrid_tf.training.coordinator import Coordinator
from hybrid_tf.training.crop_bank import CropBank
from hybrid_tf.training.fitting import Advance, Fit, Objective
from hybrid_tf.training.run import Run

# A schedule counts two faces as a pair. A half's albums have four.
_PAIRS_PER_ALBUM = 2
# All networks together are surer than one.
_SHARPNESS_OF_A_HALF, _SHARPNESS_OF_ALL = 16.0, 24.0
_PHOTOS_COORDINATED, _PEOPLE_COORDINATED = 10, 4_000
_BATCH_SIZE = 128


def _photos(split: Split) -> np.ndarray:
    """The photo of which each face is a copy."""
    return split.sources if isinstance(split, AugmentedSplit) else np.arange(split.size)


def _whole_batches(count: int, batch_size: int) -> int:
    """A small batch has too few impostors."""
    return count + -count % batch_size


def train_half(
    run: Run, fit: Fit, network: Network, strategy: tf.distribute.Strategy, advance: Advance
) -> None:
    batch_size = max(2, fit.schedule.batch_size // _PAIRS_PER_ALBUM)
    banks = {name: CropBank.of(run, name, network) for name in ("convnet", "validation")}

    def albums(name: str, pairs: int, *purpose: object) -> Samples:
        split, rng = run.split(name), run.random(*purpose)
        people = np.unique(split.people, return_inverse=True)[1].astype(np.int32)
        shape = _whole_batches(pairs // _PAIRS_PER_ALBUM, batch_size), 2 * _PAIRS_PER_ALBUM
        faces = draw_albums(people, _photos(split), shape, rng)
        return banks[name].albums(faces, people[faces[:, 0]], batch_size, rng)

    run.seed_initial_weights(fit.name)
    with strategy.scope():
        half = SiameseHalf(network, run.recipe.initializer)
    replace(fit, schedule=replace(fit.schedule, batch_size=batch_size)).run(
        half,
        Objective(ContrastiveLoss(_SHARPNESS_OF_A_HALF), pair_accuracy),
        lambda epoch: albums("convnet", fit.schedule.pairs, fit.name, epoch),
        albums("validation", run.recipe.validation_pairs, "validation albums"),
        advance,
    )


def trained_half(fit: Fit, network: Network) -> SiameseHalf:
    fit.load_best(half := SiameseHalf(network, "zeros"))
    return half


def join_halves(
    run: Run,
    halves: Sequence[SiameseHalf],
    strategy: tf.distribute.Strategy,
    branches: Sequence[RelationalFeatures],
) -> None:
    """Coordinates the trained halves, and gives them to every branch. They are in the networks' order."""
    networks = run.recipe.architecture.networks
    cells = [half.cells for half in halves]
    own = np.split(np.arange(sum(cells)), np.cumsum(cells)[:-1])
    projections = [
        x for each, network in zip(own, networks, strict=True) for _ in network.regions for x in each
    ]
    with strategy.scope():
        coordinator = Coordinator(projections, halves[0].width)

    assert run.recipe.coordination
    fit = Fit(run.folder, "coordination", run.recipe.coordination)
    if fit.pairs_left():
        _coordinate(run, fit, coordinator, halves)
    fit.load_best(coordinator)
    kernels, variances = coordinator.kernel.numpy(), np.asarray(coordinator.variances())
    for branch in branches:
        for half, convnet, numbers in zip(halves, branch.convnets, own, strict=True):
            half.join_into(convnet, kernels[numbers], variances[numbers].mean() ** 0.5)


def _coordinate(run: Run, fit: Fit, coordinator: Coordinator, halves: Sequence[SiameseHalf]) -> None:
    embedded = {name: _embedded(run, name, halves) for name in ("convnet", "validation")}
    coordinator.start_from(embedded["convnet"][1][:, 0], run.random(fit.name, "start"))

    def albums(name: str, pairs: int, *purpose: object) -> Samples:
        (people, embeddings), rng = embedded[name], run.random(*purpose)
        shape = _whole_batches(pairs, fit.schedule.batch_size), 2
        faces, flipped = draw_albums(people, np.arange(len(people)), shape, rng), rng.integers(2, size=shape)
        return Samples(len(faces), lambda x: (embeddings[faces[x], flipped[x]], people[faces[x, :1]]))

    with progress_bar("Stage 1, coordination", fit.pairs_left()) as bar:
        fit.run(
            coordinator,
            Objective(ContrastiveLoss(_SHARPNESS_OF_ALL), pair_accuracy),
            lambda epoch: albums("convnet", fit.schedule.pairs, fit.name, epoch),
            albums("validation", run.recipe.validation_pairs, "validation albums"),
            bar.advance,
        )
        bar.say(f"{fit.name}: {fit.history()}")


def _embedded(run: Run, name: str, halves: Sequence[SiameseHalf]) -> tuple[np.ndarray, np.ndarray]:
    """Some photos' people [N], and the embeddings [N, 2, cells, W] of each photo and its mirror image."""
    split, architecture = run.split(name), run.recipe.architecture
    people = np.unique(split.people, return_inverse=True)[1].astype(np.int32)
    faces = np.unique(_photos(split), return_index=True)[1]
    faces = faces[people[faces] < _PEOPLE_COORDINATED]
    faces = np.sort(faces[first_photos(people[faces], _PHOTOS_COORDINATED)])
    crop, normalise = split.cropper(architecture.regions), crop_normaliser(architecture.contrast)
    specs = {region.name: tf.TensorSpec((None, *region.shape), tf.uint8) for region in architecture.regions}

    @tf.function(input_signature=[specs], autograph=False)
    def embed(crops: dict[str, tf.Tensor]) -> tf.Tensor:
        crops = {region: normalise(each) for region, each in crops.items()}
        parts = [
            half(tf.stack([crops[region.name], tf.reverse(crops[region.mirror], [2])], axis=1))
            for half, network in zip(halves, architecture.networks, strict=True)
            for region in network.regions
        ]
        width = halves[0].width
        return tf.reshape(joined := tf.concat(parts, axis=2), (-1, 2, joined.shape[2] // width, width))

    batches = np.split(faces, range(_BATCH_SIZE, len(faces), _BATCH_SIZE))
    return people[faces], np.concatenate([embed(crop(each)) for each in batches])
