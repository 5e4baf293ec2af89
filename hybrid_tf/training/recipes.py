"""Training recipes, as data. docs/training.md gives each one's time and accuracy."""

from dataclasses import dataclass, replace
from typing import Literal

from pydantic import TypeAdapter

from hybrid_tf.faces.geometry import REGIONS
from hybrid_tf.model.architecture import Architecture, Contrast, Identity, networks_for
from hybrid_tf.model.manifest import Manifest


@dataclass(frozen=True)
class Schedule:
    """One `fit`: `pairs` new pairs an epoch.

    The learning rate applies to a batch's mean loss. It is multiplied by `decay` after each epoch, or
    falls to zero along a cosine.
    """

    epochs: int
    pairs: int
    batch_size: int
    optimizer: Literal["sgd", "adam"]
    learning_rate: float
    decay: float | Literal["cosine"]


@dataclass(frozen=True)
class FeaturePool:
    """Features of `pairs` pairs, extracted once and resampled for each head.

    They are centred, and each region's are scaled to a standard deviation of `deviation`. Beside an identity
    signal it is `deviation_with_identity`, or so many features would drown that one.
    """

    pairs: int
    deviation: float
    deviation_with_identity: float


@dataclass(frozen=True)
class Recipe:
    """
    Attributes:
        share_mirrored: Whether a left and a right region share one ConvNet.
        identity: Needs a colour region, and the mirror of each.
        warm_start: First trains one grey network a place, on its scales mixed, from which the others start.
        all_modes: Whether stage 1 shows each pair in all eight modes, or in one at random.
        feature_pool: Without one, each RBM epoch extracts the raw features of new pairs.
        convnet_gradient_scale: The ConvNets' learning rate in stage 3, over the RBMs'. For SGD.
        calibration_pairs: How many pairs of strangers place the false-accept thresholds.
    """

    name: str
    regions: tuple[str, ...]
    structure: str
    share_mirrored: bool
    contrast: Contrast | None
    identity: Identity | None
    initializer: str
    hidden_units: int
    hybrids: int
    heads: int
    validation_pairs: int
    warm_start: Schedule | None
    convnet: Schedule
    all_modes: bool
    feature_pool: FeaturePool | None
    rbm: Schedule
    dropout: float
    joint: Schedule
    convnet_gradient_scale: float
    calibration_pairs: int

    @property
    def architecture(self) -> Architecture:
        networks = networks_for(self.regions, self.structure, self.share_mirrored)
        return Architecture(
            networks, self.contrast, self.hidden_units, self.hybrids, self.heads, self.identity
        )


# The paper's rates are for one sample at a time, so each is multiplied by the samples in a step:
# 32 for a ConvNet, and a pair with its exchange for the RBM.
_PAPER_TOP = Schedule(epochs=5, pairs=8_000, batch_size=1, optimizer="sgd", learning_rate=0.01 * 2, decay=0.7)
PAPER = Recipe(
    name="paper",
    regions=tuple(REGIONS),
    structure="S0",
    share_mirrored=False,
    contrast=None,
    identity=None,
    initializer="random_uniform",
    hidden_units=8,
    hybrids=5,
    heads=1,
    validation_pairs=1_000,
    warm_start=None,
    convnet=Schedule(
        epochs=10, pairs=40_000, batch_size=32, optimizer="sgd", learning_rate=0.001 * 32, decay=0.9
    ),
    all_modes=True,
    feature_pool=None,
    rbm=_PAPER_TOP,
    dropout=0.5,
    joint=_PAPER_TOP,
    convnet_gradient_scale=0.0006 / 0.01,
    calibration_pairs=6_000,
)

# The paper's setting for a collection of CelebFaces' size.
_CROSS_DATASET_TOP = replace(_PAPER_TOP, pairs=50_000)
CROSS_DATASET = replace(
    PAPER,
    name="cross-dataset",
    convnet=replace(PAPER.convnet, epochs=20, pairs=240_000),
    rbm=_CROSS_DATASET_TOP,
    dropout=0.0,
    joint=_CROSS_DATASET_TOP,
)

FAST = replace(
    PAPER,
    name="fast",
    share_mirrored=True,
    contrast=Contrast(sigma=3.0, floor=4.0),
    identity=Identity(dimensions=200, caution=1.3, gain=6.0, centre=-0.09),
    initializer="he_normal",
    hybrids=1,
    heads=5,
    warm_start=Schedule(
        epochs=6, pairs=75_000, batch_size=64, optimizer="adam", learning_rate=1.5e-3, decay="cosine"
    ),
    convnet=Schedule(
        epochs=1, pairs=24_000, batch_size=64, optimizer="adam", learning_rate=7e-4, decay="cosine"
    ),
    all_modes=False,
    feature_pool=FeaturePool(pairs=6_000, deviation=0.005, deviation_with_identity=0.001),
    rbm=Schedule(epochs=4, pairs=8_000, batch_size=64, optimizer="adam", learning_rate=1e-2, decay=0.5),
    joint=Schedule(epochs=2, pairs=1_000, batch_size=8, optimizer="adam", learning_rate=1e-5, decay=0.5),
    convnet_gradient_scale=1.0,
)

SMOKE = replace(
    FAST,
    name="smoke",
    # Every crop shape, both kinds of colour, and a mirrored pair.
    regions=(
        "face_medium_colour",
        "eyes_medium_grey",
        "nose_medium_colour",
        "left_eye_medium_grey",
        "right_eye_medium_grey",
    ),
    validation_pairs=100,
    warm_start=Schedule(
        epochs=2, pairs=3_000, batch_size=64, optimizer="adam", learning_rate=1e-3, decay=0.5
    ),
    convnet=Schedule(epochs=1, pairs=2_000, batch_size=64, optimizer="adam", learning_rate=4e-4, decay=0.4),
    feature_pool=FeaturePool(pairs=600, deviation=0.02, deviation_with_identity=0.02),
    rbm=Schedule(epochs=3, pairs=1_200, batch_size=32, optimizer="adam", learning_rate=1e-2, decay=0.7),
    joint=Schedule(epochs=2, pairs=64, batch_size=8, optimizer="adam", learning_rate=1e-5, decay=0.5),
    calibration_pairs=300,
)

# For `--from`, which replaces its architecture.
ADAPT = replace(
    FAST,
    name="adapt",
    validation_pairs=300,
    warm_start=None,
    convnet=Schedule(
        epochs=1, pairs=3_000, batch_size=64, optimizer="adam", learning_rate=2e-4, decay="cosine"
    ),
    feature_pool=FeaturePool(pairs=1_000, deviation=0.005, deviation_with_identity=0.001),
    rbm=Schedule(epochs=2, pairs=1_000, batch_size=64, optimizer="adam", learning_rate=2e-3, decay=0.5),
    joint=Schedule(epochs=1, pairs=100, batch_size=8, optimizer="adam", learning_rate=1e-5, decay=0.5),
)

RECIPES = {recipe.name: recipe for recipe in (SMOKE, FAST, ADAPT, PAPER, CROSS_DATASET)}


def with_architecture_of(parent: Manifest, recipe: Recipe) -> Recipe:
    """The recipe's schedules, for going on from the parent's weights."""
    original = TypeAdapter(Recipe).validate_python(parent.recipe)
    schedules = (
        "name",
        "validation_pairs",
        "convnet",
        "all_modes",
        "rbm",
        "dropout",
        "joint",
        "calibration_pairs",
    )
    # The parent's RBMs expect their features on its scale.
    pool = original.feature_pool and replace(
        original.feature_pool, pairs=(recipe.feature_pool or original.feature_pool).pairs
    )
    return replace(
        original, warm_start=None, feature_pool=pool, **{name: getattr(recipe, name) for name in schedules}
    )
