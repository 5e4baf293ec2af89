"""`hybrid-tf verify`."""

import json
import sys
from dataclasses import asdict
from pathlib import Path
from typing import Annotated

import typer

from hybrid_tf.cli.options import Far, Json, Model, Root, Threshold, pair_threshold
from hybrid_tf.data.pair_lists import read_pair_list
from hybrid_tf.data.tables import csv_line
from hybrid_tf.errors import HybridTFError
from hybrid_tf.faces.photos import check_header
from hybrid_tf.model.info import ModelInfo
from hybrid_tf.model.presets import BUNDLED_MODEL
from hybrid_tf.progress import progress_bar
from hybrid_tf.runtime import start_tensorflow, without_tracing
from hybrid_tf.verdict import FaceChoice, Result

_SAME, _NOT_SAME = 0, 1
_FACES_HELP = (
    "What to do when a photo shows several faces.\n\n"
    "prominent: take the large, central one.\n\n"
    "one: refuse the photo.\n\n"
    "best: take the best match, at a stricter threshold."
)


def verify(
    a: Annotated[Path | None, typer.Argument(metavar="A", help="A photo.", readable=False)] = None,
    b: Annotated[Path | None, typer.Argument(metavar="B", help="Another photo.", readable=False)] = None,
    pairs: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="Score a list with two photos in each row, and print CSV."),
    ] = None,
    root: Root = None,
    model: Model = BUNDLED_MODEL,
    far: Far = None,
    threshold: Threshold = None,
    faces: Annotated[FaceChoice, typer.Option(metavar="CHOICE", help=_FACES_HELP)] = "prominent",
    explain: Annotated[
        Path | None, typer.Option(metavar="FILE.png", help="Draw both faces, and what moved the verdict.")
    ] = None,
    as_json: Json = False,
) -> None:
    """Say whether two photos show the same person.

    Exits with 0 (same), 1 (different or unsure) or 2 (trouble).

    Example: hybrid-tf verify one.jpg other.jpg --far 0.01
    """
    # Faults are looked for at once, because loading the model takes seconds.
    threshold = pair_threshold(ModelInfo.read(model), far, threshold)
    if pairs and not (a or as_json or explain):
        _verify_list(pairs, root, model, threshold, faces)
        return
    if not (a and b) or pairs or root:
        raise HybridTFError(
            "give either two photos (verify A B [--json] [--explain FILE.png]) "
            "or a list (verify --pairs FILE [--root DIR])"
        )
    for photo in (a, b):
        check_header(photo)
        if explain and explain.exists() and explain.samefile(photo):
            raise HybridTFError(f"{explain}: is one of the two photos; give --explain another name")
    if explain and explain.suffix.lower() != ".png":
        raise HybridTFError(f"{explain}: --explain writes a PNG; give a name that ends in .png")
    start_tensorflow()
    from hybrid_tf.inference.verifier import Verifier

    with without_tracing():
        result = Verifier.load(model).verify(a, b, threshold=threshold, faces=faces, explain=explain)
    print(json.dumps(asdict(result)) if as_json else _in_words(result, (a, b)))
    raise typer.Exit(_SAME if result.same else _NOT_SAME)


def _in_words(result: Result, photos: tuple[Path, Path]) -> str:
    figures = f"probability of one person: {result.probability:.4f}, threshold: {result.threshold:.4f}"
    lines = [f"{result.verdict} ({figures})", *filter(None, [result.reason])]
    for photo, face in zip(photos, result.faces, strict=True):
        if face.count > 1:
            lines.append(f"{photo}: of {face.count} faces, compared the one in the box {face.box}")
    return "\n".join(lines)


def _verify_list(
    pair_list: Path, root: Path | None, model: Path, threshold: float, faces: FaceChoice
) -> None:
    pairs = read_pair_list(pair_list, root)
    start_tensorflow()
    from hybrid_tf.evaluation.scored_pairs import SCORES_HEADER, score_pairs
    from hybrid_tf.inference.verifier import Verifier

    verifier = Verifier.load(model)
    print(csv_line(SCORES_HEADER))
    failed = 0
    # On a terminal the rows themselves show the progress.
    with progress_bar("Scoring pairs", len(pairs), hidden=sys.stdout.isatty()) as bar:
        for row in score_pairs(verifier, pairs, threshold, faces):
            print(csv_line(row.cells), flush=True)
            failed += row.result is None
            bar.advance(1)
    if failed:
        raise HybridTFError(
            f"{pair_list}: {failed} of {len(pairs)} rows were not scored; see the error column"
        )
