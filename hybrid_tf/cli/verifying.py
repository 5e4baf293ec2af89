"""`hybrid-tf verify`."""

import json
import sys
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, NoReturn

import typer

from hybrid_tf.cli.options import (
    Far,
    GalleryModel,
    Json,
    PersonId,
    Root,
    Threshold,
    gallery_model,
    pair_threshold,
)
from hybrid_tf.errors import HybridTFError
from hybrid_tf.verdict import Face, FaceChoice, Result

if TYPE_CHECKING:
    from hybrid_tf.inference.verifier import Verifier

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
    gallery: Annotated[
        Path | None, typer.Option(metavar="FILE", help="In place of B, a gallery that has the person --name.")
    ] = None,
    name: Annotated[str | None, typer.Option("--name", metavar="NAME", help="Whom A should show.")] = None,
    person_id: PersonId = None,
    model: GalleryModel = None,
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
    from hybrid_tf.faces.photos import check_header
    from hybrid_tf.inference.verifier import Verifier
    from hybrid_tf.presets.folder import Preset

    is_list = pairs and not (a or as_json or explain)
    is_pair = a and b and not (pairs or root)
    is_log_in = a and not (b or pairs or root or explain) and faces == "prominent" and (name or person_id)
    if not (is_log_in if gallery else (is_list or is_pair) and not (name or person_id)):
        raise HybridTFError(
            "give either two photos (verify A B [--json] [--explain FILE.png]), a list (verify --pairs FILE "
            "[--root DIR]) or a photo and an enrolled person (verify A --gallery GALLERY --name NAME)"
        )
    preset = Preset.read(gallery_model(gallery, model) if gallery else model)
    threshold = pair_threshold(preset.info, far, threshold)
    if pairs:
        _verify_list(pairs, root, Verifier(preset), threshold, faces)
        return
    assert a
    if gallery:
        from hybrid_tf.gallery.gallery import Gallery

        result = Gallery.open(gallery, Verifier(preset)).verify(
            name or "", a, threshold=threshold, id=person_id
        )
        _finish(result, {a: result.faces[1]}, as_json)
    assert b
    for photo in (a, b):
        check_header(photo)
        if explain and explain.exists() and explain.samefile(photo):
            raise HybridTFError(f"{explain}: is one of the two photos; give --explain another name")
    if explain and explain.suffix.lower() != ".png":
        raise HybridTFError(f"{explain}: --explain writes a PNG; give a name that ends in .png")
    result = Verifier(preset).verify(a, b, threshold=threshold, faces=faces, explain=explain)
    _finish(result, dict(zip((a, b), result.faces, strict=True)), as_json)


def _finish(result: Result, faces: dict[Path, Face], as_json: bool) -> NoReturn:
    print(json.dumps(asdict(result)) if as_json else _in_words(result, faces))
    raise typer.Exit(_SAME if result.same else _NOT_SAME)


def _in_words(result: Result, faces: dict[Path, Face]) -> str:
    figures = f"probability of one person: {result.probability:.4f}, threshold: {result.threshold:.4f}"
    lines = [f"{result.verdict} ({figures})", *filter(None, [result.reason])]
    for photo, face in faces.items():
        if face.count > 1:
            lines.append(f"{photo}: of {face.count} faces, compared the one in the box {face.box}")
    return "\n".join(lines)


def _verify_list(
    pair_list: Path, root: Path | None, verifier: "Verifier", threshold: float, faces: FaceChoice
) -> None:
    from hybrid_tf.evaluation.scored_pairs import SCORES_HEADER, score_pairs
    from hybrid_tf.people.pair_lists import read_pair_list
    from hybrid_tf.people.tables import csv_line
    from hybrid_tf.progress import progress_bar

    pairs = read_pair_list(pair_list, root)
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
