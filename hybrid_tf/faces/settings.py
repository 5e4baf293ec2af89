"""The numbers of detection and alignment, which the SavedModel's detector shares."""

import math
from typing import NamedTuple

# Stored with whatever holds aligned faces. Raise it when a photo would give another aligned face.
ALIGNMENT_VERSION = 1

# The cascade.
SMALLEST_FACE, P_NET_WINDOW, PYRAMID_STEP = 24.0, 12.0, 0.709
P_NET_THRESHOLD, R_NET_THRESHOLD, O_NET_THRESHOLD = 0.6, 0.7, 0.8
# Two boxes are one face where their intersection over their union is above this, stage by stage.
LEVEL_OVERLAP, CANDIDATE_OVERLAP, FACE_OVERLAP = 0.5, 0.7, 0.3
REFINEMENTS = 3

# Larger faces are shrunk to this box height first: O-Net's patches and the warp sample without a filter.
LARGEST_BOX = 144.0
# The canvas reaches this many box sides from the box's centre, at any tilt.
REACH = 1.75
# O-Net underrates a larger tilt, so it looks again at the face turned upright.
MAX_TILT = math.radians(15)

# Each further look is another chance to take a pattern for a face, so it must be surer than the first.
MIN_CONFIDENCE, SURE, SURER = 0.5, 0.9, 0.95
# A face this far from the centre, as a share of the photo, counts as 0.6 times its size.
CENTRALITY_WIDTH = 0.25


class View(NamedTuple):
    """The photo is shrunk to `side`, widened all round by the share `margin`, and tilted by `angle`.

    `turns` is 4 where the photo may also be tried on its sides and upside down, and otherwise 1.
    """

    side: float
    margin: float
    angle: float
    min_confidence: float
    turns: float


# The quick search takes the first view that shows a face.
VIEWS = (
    View(1024, 0.0, 0.0, MIN_CONFIDENCE, 4),
    View(96, 0.3, 0.0, SURE, 4),  # A face that overflows the frame.
    View(512, 0.0, math.radians(30), SURER, 1),
    View(512, 0.0, math.radians(-30), SURER, 1),
)
QUICK_CANDIDATES, QUICK_FACES = 512, 100
# Among this many faces it may have met those limits, and the full search counts them.
CROWD = 50

# The full search shrinks the photo this far. The cascade then still finds nearly all faces of 41 pixels.
FULL_SCALE = 0.47
# It goes tile by tile. A face that is larger than their overlap is found once the photo is shrunk again.
TILE, TILE_OVERLAP, NEXT_SCALE = 1024, 112, 0.3
# A face whose centre is this near a tile's inner edge is left to the next tile.
TILE_MARGIN = 45
TILE_CANDIDATES, MAX_FACES = 8_192, 2_000
