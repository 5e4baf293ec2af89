"""Verifies two photos, or by default two public-domain portraits against each other and altered copies.

The portraits are of Eileen Collins (shipped with scikit-image) and Grace Hopper (with Matplotlib).
"""

import sys

import matplotlib.cbook
import skimage.data
from PIL import Image, ImageEnhance, ImageOps

import hybrid_tf


def altered(photo: Image.Image) -> Image.Image:
    return ImageEnhance.Brightness(ImageOps.mirror(photo).rotate(8)).enhance(0.7).reduce(2)


def portrait_pairs() -> dict[str, tuple[Image.Image, Image.Image]]:
    collins = Image.fromarray(skimage.data.astronaut())
    hopper = Image.open(str(matplotlib.cbook.get_sample_data("grace_hopper.jpg", asfileobj=False)))
    copy = "an altered copy of the same photo (mirrored, tilted, darkened, halved)"
    return {
        "Eileen Collins and Grace Hopper": (collins, hopper),
        f"Eileen Collins and {copy}": (collins, altered(collins)),
        f"Grace Hopper and {copy}": (hopper, altered(hopper)),
    }


def main(paths: list[str]) -> int:
    if len(paths) not in (0, 2):
        print("give both photos: make demo A=one.jpg B=other.jpg", file=sys.stderr)
        return 2
    pairs = {" and ".join(paths): (paths[0], paths[1])} if paths else portrait_pairs()
    try:
        verifier = hybrid_tf.Verifier.load()
        for title, (a, b) in pairs.items():
            result = verifier.verify(a, b)
            print(f"{result.verdict:9}  {result.probability:.3f}  {title}")
    except hybrid_tf.HybridTFError as error:
        print(error, file=sys.stderr)
        return 2
    return 0


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
