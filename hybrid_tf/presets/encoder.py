"""The description of a ConvNet that embeds one face."""

from dataclasses import dataclass

from pydantic import NonNegativeInt, PositiveFloat, PositiveInt

from hybrid_tf.faces.geometry import CANVAS_WIDTH, Region
from hybrid_tf.presets.embedder import chip_region

EMBEDDING_SIZE = 128
# Of the names under which a model folder stores an encoder's weights.
ENCODER_PREFIX = "identity/encoder/"
_CENTRE = CANVAS_WIDTH / 2, 92.0


@dataclass(frozen=True)
class Encoder:
    """It sees a square `window` of the aligned face, shrunk to `pixels`.

    Each of `maps` is a convolution that halves the sides, and has so many residual `blocks` after it. Each of
    `local_maps` is a 2×2 convolution whose weights are shared only within cells of 2×2 positions, as in
    equation 1. A dense layer gives the embedding.
    """

    window: PositiveFloat
    pixels: PositiveInt
    maps: tuple[PositiveInt, ...]
    blocks: tuple[NonNegativeInt, ...]
    local_maps: tuple[PositiveInt, ...]

    def __post_init__(self) -> None:
        if len(self.maps) != len(self.blocks) or not self.maps:
            raise ValueError("give a number of blocks for each of its maps")
        if -(-self.pixels // 2 ** len(self.maps)) <= len(self.local_maps):
            raise ValueError("too few pixels for so many layers")

    @property
    def dimensions(self) -> int:
        return EMBEDDING_SIZE

    @property
    def chip(self) -> Region:
        return chip_region(_CENTRE, self.window, self.pixels)
