"""Everything about a model but its weights. A model folder stores this whole."""

from collections.abc import Iterable
from dataclasses import dataclass

from hybrid_tf.faces.geometry import REGIONS, Region
from hybrid_tf.model.structures import Structure, structure_for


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
    """The arguments of LocalContrastNormalization."""

    sigma: float
    floor: float


@dataclass(frozen=True)
class Identity:
    """The identity signal: `gain` × (cosine - `caution` × chance - `centre`).

    The cosine is between two faces' embeddings of `dimensions`. Chance is the sum of each face's typical
    cosine with the training faces.
    """

    dimensions: int
    caution: float
    gain: float
    centre: float


@dataclass(frozen=True)
class Architecture:
    """`hybrids` copies of the ConvNets, each with `heads` RBMs; the model averages them all.

    Without `contrast`, pixels are only scaled to between -0.5 and 0.5. Without `identity`, it is the
    paper's architecture.
    """

    networks: tuple[Network, ...]
    contrast: Contrast | None
    hidden_units: int
    hybrids: int
    heads: int
    identity: Identity | None = None

    @property
    def regions(self) -> tuple[Region, ...]:
        """In the order of their relational features."""
        return tuple(region for network in self.networks for region in network.regions)


def networks_for(region_names: Iterable[str], structure: str, share_mirrored: bool) -> tuple[Network, ...]:
    groups: dict[str, list[Region]] = {}
    for name in region_names:
        region = REGIONS[name]
        groups.setdefault(min(name, region.mirror) if share_mirrored else name, []).append(region)
    return tuple(
        Network(tuple(group), structure_for(structure, *group[0].shape[:2])) for group in groups.values()
    )
