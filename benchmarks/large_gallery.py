"""What a probe costs among 10,000 and 100,000 people, with dlib_resnet. It needs a quiet machine."""

import statistics
import time
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Annotated

import numpy as np
import typer

from benchmarks.options import LfwFolder
from benchmarks.processes import in_processes
from hybrid_tf.cli.main import run_command
from hybrid_tf.people.lfw import Lfw

_MODEL, _SIZES, _PROBES = "dlib_resnet", (10_000, 100_000), 60


def fill(path: Path, photos: Sequence[Path], size: int) -> float:
    """Adds people of one template each, which is the slowest case. Each blends three real faces."""
    from hybrid_tf import Gallery, Verifier
    from hybrid_tf.gallery.file import StoredPhoto
    from hybrid_tf.gallery.index import GalleryIndex
    from hybrid_tf.gallery.names import Who

    verifier, rng = Verifier.load(_MODEL), np.random.default_rng(size)
    file, real = Gallery.open(path, verifier).file, list(map(verifier.encode, photos))
    vectors = np.array([each.vector for each in real])
    for number in range(len(file.people()), size):
        template = replace(
            real[0], vector=verifier.engine.pooled(vectors[rng.choice(len(real), 3, replace=False)])
        )
        file.add(Who(f"person {number}"), [StoredPhoto(b"", "", None, template, None)])
    GalleryIndex(file, verifier.engine).save()
    return 0.0


def probe(path: Path, photos: Sequence[Path], results: Path) -> float:
    from hybrid_tf import Gallery, Verifier

    verifier = Verifier.load(_MODEL)
    verifier.verify(photos[0], photos[0])
    start, gallery = time.perf_counter(), Gallery.open(path, verifier)
    gallery.identify_with_caveat(photos[0], None)
    opening, encodings, probes = time.perf_counter() - start, [], []
    for photo in photos:
        start = time.perf_counter()
        verifier.encode(photo)
        encodings.append((middle := time.perf_counter()) - start)
        gallery.identify_with_caveat(photo, None)
        probes.append(time.perf_counter() - middle)
    np.save(results, [opening, statistics.median(encodings), statistics.median(probes)])
    return 0.0


def main(
    lfw_folder: LfwFolder,
    output: Annotated[Path, typer.Option(metavar="DIR", help="A new folder, best on a memory disk.")],
) -> None:
    """Print the times and the memory, as Markdown."""
    photos = [album[0] for album in Lfw.in_folder(lfw_folder).photos.values()][: 5 * _PROBES]
    path, results = output / "people.db", output / "times.npy"
    print("| templates | the first probe | a later probe | encoding its photo | probe ÷ encoding | memory |")
    print("|---|---|---|---|---|---|")
    for size in _SIZES:
        in_processes(1, fill, path, photos[_PROBES:], size)
        memory = in_processes(1, probe, path, photos[:_PROBES], results).peak_bytes
        opening, encoding, probing = np.load(results)
        times = (
            f"{opening:.2f} s | {1e3 * probing:.0f} ms | {1e3 * encoding:.0f} ms | {probing / encoding:.2f}"
        )
        print(f"| {size:,} | {times} | {memory / 1e9:.2f} GB |", flush=True)


if __name__ == "__main__":
    run_command(lambda: typer.run(main))
