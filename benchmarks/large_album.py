"""What grouping 100,000 templates costs, with dlib_resnet. It needs a quiet machine."""

import time
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import typer

from benchmarks.options import LfwFolder
from benchmarks.processes import in_processes
from hybrid_tf import Verifier
from hybrid_tf.albums.linkage import link
from hybrid_tf.albums.scorer import Scorer
from hybrid_tf.cli.main import run_command
from hybrid_tf.people.lfw import Lfw
from hybrid_tf.threads import map_in_threads

_TEMPLATES, _PEOPLE = 100_000, 300


def _measure(albums: Sequence[Sequence[Path]]) -> float:
    """Made-up people take each dimension from a random real one, and vary as real people's photos do."""
    verifier, rng = Verifier.load("dlib_resnet"), np.random.default_rng(0)
    start, photos = time.perf_counter(), [photo for album in albums for photo in album[:2]]
    real = np.array([each.vector for each in map_in_threads(verifier.encode, photos)])
    tenth = (time.perf_counter() - start) / len(photos) * _TEMPLATES / 10
    centres, changes = (real[::2] + real[1::2]) / 2, (real[::2] - real[1::2]) / 2
    # As in real albums, a few people are in very many photos.
    people = np.repeat(np.arange(_TEMPLATES), rng.zipf(2, _TEMPLATES).clip(max=2_000))[:_TEMPLATES]
    made_up = np.take_along_axis(
        centres, rng.integers(len(centres), size=(people.max() + 1, real.shape[1])), 0
    )
    vectors = made_up[people] + changes[rng.integers(len(changes), size=(3, _TEMPLATES))].sum(axis=0) / 3**0.5
    start, scorer = time.perf_counter(), Scorer(verifier.engine, vectors.astype(np.float32), lambda rows: [])
    groups = len(set(link(scorer, range(_TEMPLATES), lambda joins: None)))
    seconds = time.perf_counter() - start
    print(f"{_TEMPLATES:,} templates of {len(made_up):,} people gave {groups:,} groups and single faces.")
    print(
        f"Grouping ÷ encoding a tenth of their photos: {seconds:.0f} ÷ {tenth:.0f} s = {seconds / tenth:.2f}."
    )
    return seconds


def main(lfw_folder: LfwFolder) -> None:
    """Print the time and the memory."""
    albums = [album for album in Lfw.in_folder(lfw_folder).photos.values() if album[1:]][:_PEOPLE]
    print(f"Peak memory: {in_processes(1, _measure, albums).peak_bytes / 1e9:.2f} GB.")


if __name__ == "__main__":
    run_command(lambda: typer.run(main))
