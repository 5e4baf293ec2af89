"""A 48-megapixel photo's verdict, beside its decoding and an ordinary pair. It needs a quiet machine."""

import io
import statistics
import timeit

import numpy as np
import typer
from PIL import ExifTags, Image

from benchmarks.options import LfwFolder
from hybrid_tf.cli.main import run_command
from hybrid_tf.people.lfw import Lfw

_SIZE = 8000, 6000
_ROUNDS = 7


def _as_from_a_phone(photo: Image.Image, held_upright: bool) -> bytes:
    """Enlarged, with grain, because a smooth picture decodes faster than any camera's."""
    pixels = np.asarray(
        photo.resize(_SIZE[::-1] if held_upright else _SIZE, box=_centre(photo, held_upright))
    )
    grain = np.random.default_rng(0).integers(12, size=(*pixels.shape[:2], 1), dtype=np.uint8)
    pixels = np.minimum(pixels, 243) + grain
    exif, file = Image.Exif(), io.BytesIO()
    exif[ExifTags.Base.Orientation] = 6 if held_upright else 1
    Image.fromarray(np.rot90(pixels) if held_upright else pixels).save(file, "JPEG", quality=92, exif=exif)
    return file.getvalue()


def _centre(photo: Image.Image, tall: bool) -> tuple[float, float, float, float]:
    x, y = (photo.width / 8, 0) if tall else (0, photo.height / 8)
    return x, y, photo.width - x, photo.height - y


def main(lfw_folder: LfwFolder) -> None:
    """Print the median times, and the verdict's over its allowance: three decodings and an ordinary pair."""
    a, b = Lfw.in_folder(lfw_folder).pairs("pairsDevTest.txt")[0].paths
    from hybrid_tf import Verifier

    verify = Verifier.load().verify

    def print_row(title: str, large: bytes) -> None:
        jobs = (lambda: verify(large, b), lambda: Image.open(io.BytesIO(large)).load(), lambda: verify(a, b))
        rounds = [[timeit.timeit(job, number=1) for job in jobs] for _ in range(_ROUNDS)]
        ours, decoding, ordinary = map(statistics.median, zip(*rounds, strict=True))
        times = " | ".join(f"{seconds:.2f} s" for seconds in (ours, decoding, ordinary))
        print(f"| {title}, {len(large) / 1e6:.0f} MB | {times} | {ours / (3 * decoding + ordinary):.2f} |")

    print("| JPEG | verdict | decoding | ordinary pair | verdict ÷ allowance |\n|---|---|---|---|---|")
    for title, held_upright in (("stored upright", False), ("stored on its side", True)):
        print_row(title, _as_from_a_phone(Image.open(a), held_upright))


if __name__ == "__main__":
    run_command(lambda: typer.run(main))
