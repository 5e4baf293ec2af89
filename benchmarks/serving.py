"""`hybrid-tf serve` under load, beside the same SavedModel called in batches. It needs a quiet machine."""

import base64
import io
import json
import statistics
import tempfile
import time
import urllib.error
import urllib.request
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Annotated, Any

import numpy as np
import typer
from PIL import Image

from benchmarks.options import LfwFolder
from benchmarks.processes import in_processes, server
from hybrid_tf.cli.main import run_command
from hybrid_tf.people.lfw import Lfw
from hybrid_tf.runtime import start_tensorflow

Files = tuple[bytes, bytes]

_CLIENTS = _BATCH = 8
_DISTINCT_PAIRS = 200


def _png(image: Image.Image) -> bytes:
    file = io.BytesIO()
    image.save(file, "PNG")
    return file.getvalue()


def workload(lfw: Lfw) -> tuple[list[Files], dict[int, str]]:
    """Pairs of files, every tenth of them bad; and the status that each bad one must get, by its place."""
    listed = lfw.pairs("pairsDevTest.txt")
    pairs = [
        (x.paths[0].read_bytes(), x.paths[1].read_bytes()) for x in listed[:: len(listed) // _DISTINCT_PAIRS]
    ]
    png = _png(Image.open(io.BytesIO(pairs[0][0])))
    faults = [
        (_png(Image.new("RGB", (250, 250))), "no face found"),
        (b"text", "not an image"),
        (pairs[0][0][:3000], "truncated file"),
        (png[:200] + bytes(len(png) - 400) + png[-200:], "corrupt file"),
    ]
    statuses = {}
    for number, place in enumerate(range(9, len(pairs), 10)):
        file, cause = faults[number % len(faults)]
        pairs[place], statuses[place] = (pairs[place][0], file), f"image_b: {cause}"
    return pairs, statuses


def pairs_a_second_in_batches(pairs: Sequence[Files], answers: Path) -> float:
    start_tensorflow()
    import tensorflow as tf

    from hybrid_tf.export.saved_model.writing import write_saved_model
    from hybrid_tf.presets.folder import Preset

    write_saved_model(preset := Preset.read(None), answers.parent / "exported", preset.info.threshold)
    model = tf.saved_model.load(str(answers.parent / "exported"))

    def score(batch: Sequence[Files]) -> list[float]:
        a, b = map(tf.constant, zip(*batch, strict=True))
        return list(model.signatures["serving_default"](image_a=a, image_b=b)["probability"].numpy())

    score(pairs[:1])  # The first call optimises the graph.
    probabilities, start = [], time.perf_counter()
    for first in range(0, len(pairs), _BATCH):
        probabilities += score(pairs[first : first + _BATCH])
    rate = len(pairs) / (time.perf_counter() - start)
    np.save(answers, probabilities)
    return rate


def _ask(address: str, pair: Files) -> dict[str, Any]:
    a, b = ({"b64": base64.b64encode(file).decode()} for file in pair)
    body, start = json.dumps({"instances": [{"image_a": a, "image_b": b}]}).encode(), time.perf_counter()
    try:
        with urllib.request.urlopen(f"{address}v1/models/hybrid_tf:predict", body) as response:
            return json.load(response)["predictions"][0] | {"seconds": time.perf_counter() - start}
    except urllib.error.HTTPError as error:
        return {"http_error": error.code}


def main(
    lfw_folder: LfwFolder,
    requests: Annotated[
        int, typer.Option(min=_DISTINCT_PAIRS, metavar="N", help="Sent by 8 clients.")
    ] = 2_000,
) -> None:
    """Print the server's errors, memory, throughput and first request, as Markdown."""
    pairs, statuses = workload(Lfw.in_folder(lfw_folder))
    good = {place: pair for place, pair in enumerate(pairs) if place not in statuses}
    with tempfile.TemporaryDirectory() as scratch:
        path = Path(scratch, "answers.npy")
        batch_rate = in_processes(1, pairs_a_second_in_batches, list(good.values()), path).value
        expected = dict(zip(good, np.load(path), strict=True))

    places = [number % len(pairs) for number in range(requests)]
    with server() as (address, process), ThreadPoolExecutor(_CLIENTS) as clients:
        first, *warm = (_ask(address, pair)["seconds"] for pair in list(good.values())[:31])
        answers, memory, start = [], [], time.perf_counter()
        for answer in clients.map(lambda place: _ask(address, pairs[place]), places):
            answers.append(answer)
            memory.append(process.memory_info().rss / 1e9)
        rate = sum(place in good for place in places) / (time.perf_counter() - start)

    def is_right(place: int, answer: dict[str, Any]) -> bool:
        close = np.isclose(answer.get("probability", np.nan), expected.get(place, -1), rtol=0, atol=0.01)
        return bool(close) and answer["status"] == statuses.get(place, "ok")

    settled, peak, median = memory[199], max(memory[199:]), statistics.median(warm)
    print("| measure | result |\n|---|---|")
    print(f"| HTTP errors | {sum('http_error' in answer for answer in answers)} of {requests:,} |")
    print(f"| wrong or mixed-up answers | {requests - sum(map(is_right, places, answers))} |")
    print(f"| peak memory ÷ that after 200 | {peak:.2f} ÷ {settled:.2f} GB = {peak / settled:.2f} |")
    print(f"| good pairs a second ÷ in batches | {rate:.2f} ÷ {batch_rate:.2f} = {rate / batch_rate:.2f} |")
    print(f"| first request ÷ warm median | {first:.3f} ÷ {median:.3f} s = {first / median:.2f} |")


if __name__ == "__main__":
    run_command(lambda: typer.run(main))
