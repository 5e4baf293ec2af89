"""Finding every face of a group photo, and none in other photos. The times need a quiet machine."""

import functools
import io
import statistics
import timeit
from collections.abc import Iterator, Sequence

import numpy as np
import skimage.data
import typer
from PIL import Image

from benchmarks.options import LfwFolder
from hybrid_tf.cli.main import run_command
from hybrid_tf.faces.selection import faces_in
from hybrid_tf.people.lfw import Lfw
from hybrid_tf.people.sampling import random_stream

_FACELESS = (  # noqa: SIM905
    "cat coffee coins rocket stereo_motorcycle brick grass gravel hubble_deep_field immunohistochemistry "
    "retina moon page text clock colorwheel cell logo microaneurysms checkerboard"
).split()
_FACES, _ROUNDS = 20, 3


@functools.cache
def faceless(name: str) -> Image.Image:
    pixels = getattr(skimage.data, name)()
    return Image.fromarray(pixels[0] if isinstance(pixels, tuple) else pixels).convert("RGB")


def faceless_crops(count: int) -> Iterator[Image.Image]:
    rng = random_stream(0, "faceless")
    for number in range(count):
        photo = faceless(_FACELESS[number % len(_FACELESS)])
        side = int(rng.uniform(0.4, 1) * min(photo.size))
        left, top = (int(rng.integers(length - side + 1)) for length in photo.size)
        yield photo.crop((left, top, left + side, top + side))


def group(
    heads: Sequence[Image.Image], size: tuple[int, int], side: int, tilts: Sequence[float] = (0,)
) -> Image.Image:
    """LFW's heads, in squares of `side` pixels, over a busy background. A face fills three quarters."""
    scene, columns = faceless("coffee").resize(size), round((len(heads) * size[0] / size[1]) ** 0.5 + 0.49)
    across, down = size[0] // columns, size[1] // -(-len(heads) // columns)
    for place, head in enumerate(heads):
        turned = head.rotate(tilts[place % len(tilts)], Image.Resampling.BICUBIC)
        small = turned.resize((side, side), Image.Resampling.LANCZOS, (45, 45, 205, 205))
        scene.paste(
            small,
            (place % columns * across + (across - side) // 2, place // columns * down + (down - side) // 2),
        )
    return scene


def _as_from_a_camera(photo: Image.Image) -> bytes:
    """With grain, because a smooth picture decodes faster than any camera's."""
    grain = random_stream(0, "grain").integers(12, size=(photo.height, photo.width, 1), dtype=np.uint8)
    Image.fromarray(np.asarray(photo).clip(0, 243) + grain).save(file := io.BytesIO(), "JPEG", quality=92)
    return file.getvalue()


def main(lfw_folder: LfwFolder) -> None:
    """Print the faces found and the times, as Markdown."""
    lfw = Lfw.in_folder(lfw_folder)
    heads = [Image.open(lfw.photos[name][0]) for name in lfw.splits(seed=0)["test"][:1_000]]
    print("| photo | faces found | finding them | decoding | finding ÷ decoding | per megapixel |")
    print("|---" * 6 + "|")
    for size in ((2000, 1500), (4000, 3000), (8000, 6000)):
        file, megapixels = _as_from_a_camera(group(heads[:_FACES], size, 70)), size[0] * size[1] / 1e6
        jobs = functools.partial(faces_in, file), lambda file=file: Image.open(io.BytesIO(file)).load()
        ours, decoding = (statistics.median(timeit.repeat(job, number=1, repeat=_ROUNDS)) for job in jobs)
        times = f"{ours:.2f} s | {decoding:.3f} s | {ours / decoding:.0f} | {1e3 * ours / megapixels:.0f} ms"
        print(f"| {megapixels:.0f} megapixels | {len(faces_in(file))} of {_FACES} | {times} |", flush=True)

    tilted = group(heads[:240], (2000, 1500), 80, range(0, 360, 15))
    large = (faceless(name).resize((4000, 3000)) for name in _FACELESS)
    print(f"\nOf 1,000 heads in one photo: {len(faces_in(group(heads, (4000, 3000), 70))):,} faces.")
    print(f"Of 240 heads at every tilt: {len(faces_in(tilted))} faces.")
    print(f"In 300 faceless crops: {sum(len(faces_in(each)) for each in faceless_crops(300))} faces.")
    print(f"In 20 faceless photos of 12 megapixels: {sum(len(faces_in(each)) for each in large)} faces.")


if __name__ == "__main__":
    run_command(lambda: typer.run(main))
