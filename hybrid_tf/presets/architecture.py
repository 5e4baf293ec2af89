"""Everything about a model but its weights. A model folder stores this whole."""

import functools
from collections.abc import Iterable
from dataclasses import dataclass, replace

from pydantic import NonNegativeFloat, PositiveFloat, PositiveInt, TypeAdapter

from hybrid_tf.faces.geometry import REGIONS, Region
from hybrid_tf.presets.embedder import Embedder
from hybrid_tf.presets.encoder import Encoder
from hybrid_tf.presets.structures import Full, Structure, structure_for

# What each face brings, of which the RBMs get the pair's mean.
EMBEDDER_EVIDENCE = ("nearness to clean faces", "nearness to poor faces", "drift", "novelty")
GUARD_EVIDENCE = (
    "cosine with clean faces",
    "cosine with poor faces",
    "robust cosine with clean faces",
    "robust cosine with poor faces",
    "highest novelty",
    "mean novelty",
    "lowest novelty",
)
_GUARD_SIGNALS = (
    "likeness",
    "robust likeness",
    "highest texture likeness",
    "mean texture likeness",
    "lowest texture likeness",
    *GUARD_EVIDENCE,
    "shared standing out",
    "shared flatness",
    "shared darkness",
)


@dataclass(frozen=True)
class Network:
    """One ConvNet, and the regions that it compares: one, or a left and a right one."""

    regions: tuple[Region, ...]
    structure: Structure

    @property
    def name(self) -> str:
        return self.regions[0].name

    @property
    def place(self) -> str:
        return self.regions[0].place

    @property
    def crop_shape(self) -> tuple[int, int, int]:
        return self.regions[0].shape

    def names_with_mirrors(self) -> tuple[tuple[str, ...], tuple[int, ...]]:
        """The regions' names, then any others that flipping needs; and each region's mirror among them."""
        mirrors = [region.mirror for region in self.regions]
        names = tuple(dict.fromkeys([region.name for region in self.regions] + mirrors))
        return names, tuple(map(names.index, mirrors))


@dataclass(frozen=True)
class Contrast:
    """The arguments of LocalContrastNormalization. With `keep_colour` it normalises only the luminance."""

    sigma: PositiveFloat
    floor: PositiveFloat
    keep_colour: bool = False


@dataclass(frozen=True)
class Identity:
    """The identity signal: `gain` × (cosine - `cohort_weight` × cohort - `centre`).

    The cosine is between two faces' embeddings of `dimensions`. The cohort term is the sum of each face's
    typical cosine with the training faces. A `guarded` signal adds evidence of poor conditions.
    """

    dimensions: PositiveInt
    cohort_weight: NonNegativeFloat
    gain: PositiveFloat
    centre: float
    guarded: bool = False


@dataclass(frozen=True)
class Architecture:
    """`hybrids` copies of the ConvNets, each with `heads` RBMs; the model averages them all.

    Without `contrast`, pixels are only scaled to between -0.5 and 0.5. Without `identity`, it is the
    paper's architecture. Without `networks`, the RBMs see only the identity signal, which describes
    `identity_regions`. With `local_spread`, a face network's likeness allows for how close together the
    strangers around each face lie.
    """

    networks: tuple[Network, ...]
    contrast: Contrast | None
    hidden_units: PositiveInt
    hybrids: PositiveInt
    heads: PositiveInt
    identity: Identity | Embedder | Encoder | None = None
    identity_regions: tuple[Region, ...] = ()
    local_spread: bool = False

    def __post_init__(self) -> None:
        if not (self.networks or self.identity):
            raise ValueError("a model needs regions for its ConvNets, an identity signal, or both")
        names = {region.name for region in self.identity_regions}
        usable = all(region.shape[2] == 3 and region.mirror in names for region in self.identity_regions)
        if self.identity and not (names and usable):
            raise ValueError("the identity signal needs colour regions, and the mirror of each")
        names = {region.name for region in self.regions}
        if lonely := [region for region in self.regions if region.mirror not in names]:
            raise ValueError(f"the region {lonely[0].name} needs its mirror, {lonely[0].mirror}")

    @property
    def regions(self) -> tuple[Region, ...]:
        """The ConvNets' regions, in the order of their relational features."""
        return tuple(region for network in self.networks for region in network.regions)

    @property
    def cropped_regions(self) -> tuple[Region, ...]:
        return tuple(dict.fromkeys(self.regions + self.identity_regions))

    @property
    def identity_signals(self) -> tuple[str, ...]:
        """The names of the RBMs' inputs that come from the identity branch, in their order."""
        if isinstance(self.identity, Embedder | Encoder):
            return "likeness", *EMBEDDER_EVIDENCE
        if not (self.identity and self.identity.guarded):
            return ("likeness",) if self.identity else ()
        # Left and right are one place.
        places = dict.fromkeys(x.place for x in self.identity_regions if x.name <= x.mirror)
        return *_GUARD_SIGNALS, *(f"likeness of the {place}" for place in places)

    @property
    def embedder(self) -> Embedder | None:
        """The pretrained network of the identity signal, where it has one."""
        return self.identity if isinstance(self.identity, Embedder) else None

    @property
    def encoder(self) -> Encoder | None:
        """The network of the identity signal that was trained here, where it has one."""
        return self.identity if isinstance(self.identity, Encoder) else None

    @property
    def face_network(self) -> Embedder | Encoder | None:
        return self.embedder or self.encoder

    def with_embedder(self, embedder: Embedder | Encoder, local_spread: bool = True) -> "Architecture":
        return replace(self, identity=embedder, identity_regions=(embedder.chip,), local_spread=local_spread)

    @property
    def feature_shape(self) -> tuple[int, int, int]:
        """[R, 8, F]: regions, input modes, and the relational features of each."""
        last_hidden = self.networks[0].structure[-2] if self.networks else Full(0)
        assert isinstance(last_hidden, Full)
        return len(self.regions), 8, last_hidden.n


@functools.cache
def architecture_adapter() -> TypeAdapter[Architecture]:
    return TypeAdapter(Architecture)


def networks_for(region_names: Iterable[str], structure: str, share_mirrored: bool) -> tuple[Network, ...]:
    groups: dict[str, list[Region]] = {}
    for name in region_names:
        region = REGIONS[name]
        groups.setdefault(min(name, region.mirror) if share_mirrored else name, []).append(region)
    return tuple(
        Network(tuple(group), structure_for(structure, *group[0].shape[:2])) for group in groups.values()
    )
