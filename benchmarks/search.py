"""`search` over 3,000 faces of View 1's test people, beside scoring every pair. It needs a quiet machine."""

import shutil
import subprocess
import sys
import time
from pathlib import Path
from typing import Annotated

import numpy as np
import typer

from benchmarks.options import LfwFolder
from hybrid_tf.cli.main import run_command
from hybrid_tf.cli.options import Model
from hybrid_tf.cli.searching import DEFAULT_SHORTLIST
from hybrid_tf.people.lfw import TWICE_NAMED, Lfw
from hybrid_tf.people.sampling import random_stream
from hybrid_tf.presets.names import BUNDLED_MODEL

_PHOTOS, _PROBES = 3_000, 200


def choose_photos(lfw: Lfw) -> tuple[list[Path], list[Path], list[Path]]:
    """The gallery, probes whose person has other photos in it, and probes whose person has none."""
    people = sorted(set(lfw.splits(seed=0)["test"]) - TWICE_NAMED)
    random_stream(0, "search").shuffle(people)
    absent, others = [lfw.photos[name][0] for name in people[:_PROBES]], people[_PROBES:]
    repeated = [name for name in others if len(lfw.photos[name]) > 1][:_PROBES]
    photos = [photo for name in repeated for photo in lfw.photos[name][1:]]
    photos += [photo for name in others if name not in repeated for photo in lfw.photos[name]]
    return photos[:_PHOTOS], [lfw.photos[name][0] for name in repeated], absent


def _seconds(*arguments: object) -> float:
    command, start = [Path(sys.executable).with_name("hybrid-tf"), *arguments], time.perf_counter()
    if subprocess.run(list(map(str, command)), stdout=subprocess.DEVNULL).returncode > 1:
        raise typer.Exit(2)
    return time.perf_counter() - start


def main(
    lfw_folder: LfwFolder,
    output: Annotated[Path, typer.Option(metavar="DIR", help="A new folder for the gallery and its cache.")],
    compared: Annotated[
        int, typer.Option(min=1, max=_PROBES, metavar="N", help="Probes also scored against --depth faces.")
    ] = 50,
    depth: Annotated[int, typer.Option(min=1, metavar="N", show_default="every face")] = 10**6,
    model: Model = BUNDLED_MODEL,
) -> None:
    """Print the times and rates, as Markdown."""
    photos, present, absent = choose_photos(Lfw.in_folder(lfw_folder))
    folder, cache = output / "gallery", output / "cache"
    for photo in photos:
        (folder / photo.parent.name).mkdir(parents=True, exist_ok=True)
        shutil.copyfile(photo, folder / photo.parent.name / photo.name)
    command = ("search", present[0], folder, "--cache", cache, "--model", model)
    first, again, in_full = _seconds(*command), _seconds(*command), _seconds(*command, "--shortlist", 10**6)

    from hybrid_tf import Verifier
    from hybrid_tf.albums.folder_cache import open_folder
    from hybrid_tf.albums.search import Hit, Searcher

    verifier = Verifier.load(model)
    with open_folder(folder, cache, verifier.engine) as gallery:
        searcher, encode = Searcher(verifier.engine, gallery), verifier.encode

        def best(probes: list[Path], shortlist: int) -> list[Hit]:
            return [searcher.rank(encode(probe), shortlist, None).matches[0] for probe in probes]

        print(f"{len(photos):,} photos, {len(gallery.photos):,} faces\n| measure | result |\n|---|---|")
        print(f"| the first search | {first:.0f} s |")
        print(
            f"| every pair in full ÷ a later search | {in_full:.0f} ÷ {again:.1f} s = {in_full / again:.1f} |"
        )
        found, strangers = best(present, DEFAULT_SHORTLIST), best(absent, DEFAULT_SHORTLIST)
        right = np.array(
            [
                Path(hit.photo).parent.name == probe.parent.name
                for hit, probe in zip(found, present, strict=True)
            ]
        )
        passed = np.array([hit.same for hit in found])
        for title, outcomes in {
            "present: the best match is the right person": right,
            "present: it is, and it passes": right & passed,
            "present: a wrong person passes as the best": ~right & passed,
            "absent: someone passes": np.array([hit.same for hit in strangers]),
        }.items():
            print(f"| {title} | {outcomes.sum()} of {len(outcomes)} |", flush=True)
        agreed = sum(
            ours.photo == full.photo
            for ours, full in zip(found, best(present[:compared], depth), strict=False)
        )
        scored = min(depth, len(gallery.photos))
        print(f"| the same best match as scoring {scored:,} faces | {agreed} of {compared} |")


if __name__ == "__main__":
    run_command(lambda: typer.run(main))
