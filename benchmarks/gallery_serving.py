"""`hybrid-tf serve --gallery`: how soon it starts, and whether busy clients lose anything."""

import tempfile
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Annotated

import requests
import typer

from benchmarks.options import LfwFolder
from benchmarks.processes import COMMAND, command_seconds, server
from hybrid_tf.cli.main import run_command
from hybrid_tf.gallery.file import GalleryFile
from hybrid_tf.people.lfw import Lfw

_CLIENTS, _STARTS = 8, 3


def _start_seconds(*options: object) -> float:
    start = time.perf_counter()
    with server(*options) as (address, _):
        requests.get(f"{address}v1/people").raise_for_status()
        return time.perf_counter() - start


def main(
    lfw_folder: LfwFolder,
    count: Annotated[int, typer.Option("--requests", min=2, metavar="N", help="Sent by 8 clients.")] = 2_000,
) -> None:
    """Print the times to start, and what became of requests that enroll and identify by turns."""
    albums = Lfw.in_folder(lfw_folder).photos.values()
    photos = [photo for album in albums for photo in album[:3]][: count // 2]
    print("| measure | result |\n|---|---|")
    with tempfile.TemporaryDirectory() as scratch:
        for model in ("lfw_distilled", "dlib_resnet"):
            options = "--model", model, "--gallery", (gallery := Path(scratch, f"{model}.db"))
            verify = COMMAND, "verify", photos[0], photos[0], "--model", model
            rounds = [(_start_seconds(*options), command_seconds(*verify).value) for _ in range(_STARTS)]
            start, cold = (sorted(each)[_STARTS // 2] for each in zip(*rounds, strict=True))
            ratio = f"{start:.1f} ÷ {cold:.1f} s = {start / cold:.2f}"
            print(f"| the start of `serve` ÷ a cold `verify`, `{model}` | {ratio} |", flush=True)

        with server(*options) as (address, _), ThreadPoolExecutor(_CLIENTS) as clients:

            def ask(number: int) -> requests.Response:
                photo = photos[number // 2]
                if number % 2:
                    return requests.post(f"{address}v1/identify", files={"photo": photo.read_bytes()})
                fields = {"name": photo.parent.name}
                return requests.post(f"{address}v1/people", fields, files={"photos": photo.read_bytes()})

            answers = list(clients.map(ask, range(2 * len(photos))))
        outcomes = [answer.json()["photos"][0] for answer in answers[::2] if answer.ok]
        promised = Counter(each["person"] for each in outcomes if each["status"] == "enrolled")
        lost = promised - Counter({each.name: each.photos for each in GalleryFile(gallery).people()})
    refusals = sum("no photo can be used" in answer.text for answer in answers if answer.status_code == 400)
    print(f"| enrollments refused for their photo, with status 400 | {refusals} of {len(photos):,} |")
    print(
        f"| other HTTP errors | {sum(not answer.ok for answer in answers) - refusals} of {len(answers):,} |"
    )
    print(f"| enrolled photos that are not in the file | {lost.total()} of {promised.total():,} |")


if __name__ == "__main__":
    run_command(lambda: typer.run(main))
