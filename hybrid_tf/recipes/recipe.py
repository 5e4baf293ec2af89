"""A recipe: the architecture of a model, and how each stage trains it."""

from dataclasses import dataclass, replace
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, Field, NonNegativeFloat, NonNegativeInt, PositiveFloat, PositiveInt

from hybrid_tf.faces.geometry import REGIONS, Region
from hybrid_tf.presets.architecture import Architecture, Contrast, Identity, Network, networks_for
from hybrid_tf.presets.encoder import Encoder
from hybrid_tf.presets.structures import STRUCTURES

_PAPERS_RBM_PAIRS = 8_000


def _check_regions(names: tuple[str, ...]) -> tuple[str, ...]:
    for index, name in enumerate(names):
        if name not in REGIONS:
            raise ValueError(
                f"{name!r} is no region; name one as PLACE_SCALE_COLOUR, such as nose_small_grey"
            )
        if name in names[:index]:
            raise ValueError(f"{name!r} is listed twice")
    return names


def _check_structure(name: str) -> str:
    if name not in STRUCTURES:
        raise ValueError(f"choose from {', '.join(STRUCTURES)}")
    return name


def _about(description: str, **limits: Any) -> Any:
    """`hybrid-tf recipe` prints the description above the setting."""
    return Field(description=description, **limits)


Regions = Annotated[tuple[str, ...], AfterValidator(_check_regions)]
# A set of pairs needs one of each kind.
PairCount = Annotated[int, Field(ge=2)]
Share = Annotated[float, Field(ge=0, le=1)]


@dataclass(frozen=True)
class Schedule:
    """One `fit`, on `pairs` new pairs per epoch.

    The learning rate applies to a batch's mean loss. It is multiplied by `decay` after each epoch, or
    falls to zero along a cosine. `weight_decay` shrinks the kernels, as in AdamW.
    """

    epochs: PositiveInt
    pairs: PairCount
    batch_size: PositiveInt
    optimizer: Literal["sgd", "adam", "muon"]
    learning_rate: NonNegativeFloat
    decay: Annotated[float, Field(gt=0, le=1)] | Literal["cosine"]
    weight_decay: NonNegativeFloat = 0.0


@dataclass(frozen=True)
class EncoderSchedule:
    """An encoder's `fit` with Muon, on the same `faces` faces in every epoch."""

    epochs: PositiveInt
    faces: PositiveInt
    batch_size: PositiveInt
    learning_rate: NonNegativeFloat
    weight_decay: NonNegativeFloat


@dataclass(frozen=True)
class Augmentation:
    """Training sees `clean_copies` jittered copies of each face, and `poor_copies` under poor conditions.

    Poor faces make up `convnet_share` of the pairs in stage 1, and `rbm_share` of those in stages 2 and 3.
    There only `genuine_share` of the poor pairs are genuine, so that poor evidence gives a low probability.
    """

    clean_copies: PositiveInt
    poor_copies: NonNegativeInt
    convnet_share: Share
    rbm_share: Share
    genuine_share: Share


@dataclass(frozen=True)
class FeaturePool:
    """Features of `pairs` pairs, extracted once and resampled for each RBM.

    They are centred, and each region's are scaled to a standard deviation of `deviation`. Beside an identity
    signal it is `deviation_with_identity`, or so many features would drown that one. That signal also
    picks `look_alikes` further pairs: the strangers that it finds most alike.
    """

    pairs: PairCount
    deviation: PositiveFloat
    deviation_with_identity: PositiveFloat
    look_alikes: NonNegativeInt = 0


@dataclass(frozen=True)
class Recipe:
    """All the settings of a training run. docs/training.md gives each built-in one's time and accuracy."""

    name: str
    regions: Annotated[
        Regions, _about("The regions that get a ConvNet. With none, the model has no ConvNets.")
    ]
    structure: Annotated[str, AfterValidator(_check_structure), _about("S0 to S6, of the paper's Table 1.")]
    share_mirrored: Annotated[bool, _about("Whether a left and a right region share one ConvNet.")]
    contrast: Annotated[Contrast | None, _about("Local contrast normalisation of each crop, or false.")]
    identity: Annotated[Identity | None, _about("The identity signal, or false.")]
    initializer: Annotated[
        Literal["he_normal", "he_uniform", "glorot_normal", "glorot_uniform", "random_uniform"],
        _about("How the ConvNets' kernels start. The paper's is random_uniform."),
    ]
    hidden_units: Annotated[PositiveInt, _about("The number of hidden units of each RBM.")]
    hybrids: Annotated[
        PositiveInt, _about("How many separately fine-tuned copies of the ConvNets to average.")
    ]
    heads: Annotated[PositiveInt, _about("How many RBMs stand on each copy.")]
    validation_pairs: Annotated[PairCount, _about("How many pairs decide which epoch is kept.")]
    warm_start: Annotated[
        Schedule | None,
        _about("Before stage 1: a few grey ConvNets, from which the others start; or false."),
    ]
    convnet: Annotated[Schedule, _about("Stage 1: each ConvNet alone.")]
    all_modes: Annotated[bool, _about("Whether stage 1 shows a pair in all eight input modes, or in one.")]
    feature_pool: Annotated[
        FeaturePool | None,
        _about("Features that stage 2 extracts once. With false, every epoch has new pairs."),
    ]
    rbm: Annotated[Schedule, _about("Stage 2: the RBMs, on the fixed ConvNets.")]
    dropout: Annotated[
        float, _about("The share of relational features dropped in stages 2 and 3.", ge=0, lt=1)
    ]
    joint: Annotated[Schedule, _about("Stage 3: the RBMs and the ConvNets together.")]
    convnet_gradient_scale: Annotated[
        NonNegativeFloat, _about("Under SGD, the ConvNets' learning rate in stage 3 as a share of the RBMs'.")
    ]
    calibration_pairs: Annotated[
        NonNegativeInt, _about("How many impostor pairs place the --far thresholds.")
    ]
    identity_regions: Annotated[
        Regions,
        _about("What the identity signal describes. By default, the ConvNets' colour regions, or else all."),
    ] = ()
    augmentation: Annotated[
        Augmentation | None, _about("Jitter, occluders, blur and other poor conditions, or false.")
    ] = None
    warm_start_regions: Annotated[
        Regions, _about("The warm start's regions, of different places. By default, every place has one.")
    ] = ()
    batch_normalisation: Annotated[
        bool, _about("Whether stage 1 normalises batches. That is folded into the kernels afterwards.")
    ] = False
    bfloat16: Annotated[
        bool, _about("Whether stage 1 computes in bfloat16, on a processor that has instructions for it.")
    ] = False
    log_odds_offset: Annotated[
        float,
        _about(
            "Added to the finished model's log-odds, where it trained on more impostor than genuine pairs."
        ),
    ] = 0.0
    convnet_loss: Annotated[
        Literal["squared", "logistic"], _about("The loss of stage 1. The paper's is squared.")
    ] = "squared"
    siamese: Annotated[
        Schedule | None,
        _about("Stage 1 in place of convnet: each ConvNet as two equal halves, one for each face; or false."),
    ] = None
    coordination: Annotated[
        Schedule | None, _about("After a Siamese stage 1: fitting the ConvNets to each other; or false.")
    ] = None
    started_rbm: Annotated[
        Schedule | None,
        _about("Stage 2 in place of rbm: the RBMs start as the vote of Siamese ConvNets; or false."),
    ] = None
    rbm_people: Annotated[
        Share, _about("The share of the rbm people that stages 2 and 3 keep. Stage 1 gets the others.", gt=0)
    ] = 1.0
    encoder: Annotated[
        Encoder | None, _about("A ConvNet that embeds one face, in place of identity and regions; or false.")
    ] = None
    distillation: Annotated[
        EncoderSchedule | None, _about("Stage 1 of an encoder, on blends that a teacher labels; or false.")
    ] = None

    def check(self) -> None:
        """Raises a ValueError where settings contradict each other."""
        _ = self.architecture
        if self.encoder and (self.identity or self.regions or not self.distillation):
            raise ValueError("encoder needs identity = false, regions = [], and distillation")
        if self.siamese and (self.structure != "S0" or self.warm_start or not self.coordination):
            raise ValueError('siamese needs structure = "S0", warm_start = false, and coordination')
        if (
            (mix := self.augmentation)
            and not mix.poor_copies
            and (mix.convnet_share or mix.rbm_share or self.identity or self.encoder)
        ):
            raise ValueError("augmentation.poor_copies = 0 needs shares of 0, and no identity signal")
        if self.started_rbm and (self.identity or not (self.siamese and self.feature_pool)):
            raise ValueError("started_rbm needs siamese and feature_pool, and no identity signal")
        if self.rbm_people < 1 and not self.augmentation:
            raise ValueError("rbm_people under 1 needs augmentation")

    @property
    def stage_2(self) -> Schedule:
        return self.started_rbm or self.rbm

    @property
    def encoder_schedule(self) -> EncoderSchedule | None:
        """That of its FaceEncoder, if it has one. The `siamese` schedule counts two faces as a pair."""
        if self.encoder or not (halves := self.siamese):
            return self.distillation if self.encoder else None
        return EncoderSchedule(
            halves.epochs, 2 * halves.pairs, 2 * halves.batch_size, halves.learning_rate, halves.weight_decay
        )

    @property
    def architecture(self) -> Architecture:
        if encoder := self.encoder:
            rbms = self.hidden_units, self.hybrids, self.heads
            return Architecture((), None, *rbms, encoder, (encoder.chip,), local_spread=True)
        networks = networks_for(self.regions, self.structure, self.share_mirrored)
        usual = [region for network in networks for region in network.regions] or REGIONS.values()
        described = [REGIONS[name] for name in self.identity_regions] or [
            region for region in usual if region.shape[2] == 3
        ]
        return Architecture(
            networks,
            self.contrast,
            self.hidden_units,
            self.hybrids,
            self.heads,
            self.identity,
            tuple(described) if self.identity else (),
        )

    @property
    def stage_1_regions(self) -> tuple[Region, ...]:
        networks = self.architecture.networks
        warm = [self.warm_start_of(network) for network in networks if self.warm_start]
        names = (name for network in (*networks, *warm) for name in network.names_with_mirrors()[0])
        return tuple(REGIONS[name] for name in dict.fromkeys(names))

    def warm_start_of(self, network: Network) -> Network:
        """The grey network that this one starts from: that of its place, or else one of its shape."""
        if self.warm_start_regions:
            names = (REGIONS[name].in_grey for name in self.warm_start_regions)
            nearest = max(
                names, key=lambda x: (x.place == network.place, x.shape[:2] == network.crop_shape[:2])
            )
            return networks_for(dict.fromkeys([nearest.name, nearest.mirror]), self.structure, True)[0]
        same_place = [each for each in self.architecture.networks if each.place == network.place]
        regions = dict.fromkeys(region.in_grey for each in same_place for region in each.regions)
        return Network(tuple(regions), network.structure)

    def without_identity(self) -> "Recipe":
        """The paper's architecture alone, on the same ConvNets.

        It cannot tell a poor face, so its stages 2 and 3 get clean pairs, half of them genuine.
        """
        recipe = replace(self, identity=None)
        if not self.augmentation:
            return recipe
        pool = self.feature_pool and replace(
            self.feature_pool, pairs=min(self.feature_pool.pairs, _PAPERS_RBM_PAIRS)
        )
        clean = replace(self.augmentation, rbm_share=0.0)
        return replace(recipe, augmentation=clean, feature_pool=pool, log_odds_offset=0.0)

    def with_architecture_of(self, parent: "Recipe") -> "Recipe":
        """This recipe's schedules, for going on from the weights of a model that `parent` made."""
        kept = (
            "name",
            "validation_pairs",
            "convnet",
            "all_modes",
            "rbm",
            "dropout",
            "joint",
            "calibration_pairs",
            "augmentation",
            "rbm_people",
        )
        # The parent's RBMs expect their features on its scale.
        sizes = self.feature_pool or parent.feature_pool
        pool = (
            parent.feature_pool
            and sizes
            and replace(parent.feature_pool, pairs=sizes.pairs, look_alikes=sizes.look_alikes)
        )
        own = {name: getattr(self, name) for name in kept}
        if self.augmentation and parent.augmentation:  # Adapting must not lower the parent's guard.
            share = min(self.augmentation.genuine_share, parent.augmentation.genuine_share)
            own["augmentation"] = replace(self.augmentation, genuine_share=share)
        return replace(
            parent,
            warm_start=None,
            siamese=None,
            started_rbm=None,
            batch_normalisation=False,
            feature_pool=pool,
            **own,
        )
