"""Commands that use a trained model."""

import csv
import json
import sys
from dataclasses import asdict
from pathlib import Path
from typing import Annotated

import typer

from hybrid_tf.cli.options import Far, Json, Model, Root
from hybrid_tf.data.pair_lists import read_pair_list
from hybrid_tf.errors import HybridTFError
from hybrid_tf.faces.photos import check_header
from hybrid_tf.model.manifest import BUNDLED_MODEL, Manifest
from hybrid_tf.progress import progress_bar
from hybrid_tf.runtime import skip_tracing, start_tensorflow
from hybrid_tf.verdict import FaceChoice, Result

_SAME, _DIFFERENT = 0, 1


def verify(
    a: Annotated[Path | None, typer.Argument(metavar="A", help="A photo.", readable=False)] = None,
    b: Annotated[Path | None, typer.Argument(metavar="B", help="Another photo.", readable=False)] = None,
    pairs: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Score a list of two photos a row, and print CSV.")
    ] = None,
    root: Root = None,
    model: Model = BUNDLED_MODEL,
    far: Far = None,
    faces: Annotated[
        FaceChoice, typer.Option(help="Of several: the most prominent, demand one, or the best match.")
    ] = "prominent",
    explain: Annotated[
        Path | None, typer.Option(metavar="FILE.png", help="Draw both faces, and how each region voted.")
    ] = None,
    as_json: Json = False,
) -> None:
    """Say whether two photos show the same person. Exits with 0 (same), 1 (different) or 2 (trouble)."""
    # Faults are looked for at once, because loading the model takes seconds.
    Manifest.read(model).threshold_at(far)
    if pairs and not (a or as_json or explain):
        _verify_list(pairs, root, model, far, faces)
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
    skip_tracing()
    from hybrid_tf.verifier import Verifier

    result = Verifier.load(model).verify(a, b, far=far, faces=faces, explain=explain)
    print(json.dumps(asdict(result)) if as_json else _in_words(result, (a, b), far))
    raise typer.Exit(_SAME if result.same else _DIFFERENT)


def _in_words(result: Result, photos: tuple[Path, Path], far: float | None) -> str:
    threshold = "" if far is None else f", threshold: {result.threshold:.3f}"
    verdict = "same" if result.same else "different"
    lines = [f"{verdict} (probability of one person: {result.probability:.3f}{threshold})"]
    for photo, face in zip(photos, result.faces, strict=True):
        if face.count > 1:
            lines.append(f"{photo}: of {face.count} faces, compared the one in the box {face.box}")
    return "\n".join(lines)


def _verify_list(
    pair_list: Path, root: Path | None, model: Path, far: float | None, faces: FaceChoice
) -> None:
    pairs = read_pair_list(pair_list, root)
    start_tensorflow()
    from hybrid_tf.evaluation.scores import score_pairs
    from hybrid_tf.verifier import Verifier

    verifier = Verifier.load(model)
    table = csv.writer(sys.stdout, lineterminator="\n")
    table.writerow(["a", "b", "probability", "same", "error"])
    failed = 0
    # On a terminal the rows themselves show the progress.
    with progress_bar("Scoring pairs", len(pairs), hidden=sys.stdout.isatty()) as bar:
        for row in score_pairs(verifier, pairs, far, faces):
            verdict = (
                [f"{row.result.probability:.6f}", str(row.result.same).lower()] if row.result else ["", ""]
            )
            table.writerow([_as_text(row.pair.a), _as_text(row.pair.b), *verdict, _as_text(row.error or "")])
            failed += row.result is None
            bar.advance(1)
    if failed:
        raise HybridTFError(
            f"{pair_list}: {failed} of {len(pairs)} rows were not scored; see the error column"
        )


def _as_text(cell: str) -> str:
    """Stops a spreadsheet from running a file name as a formula."""
    return f"'{cell}" if cell.startswith(("=", "+", "-", "@")) else cell


def evaluate(
    pairs: Annotated[Path, typer.Option(metavar="FILE", help="An LFW pair list, or a table of a, b, same.")],
    root: Root = None,
    model: Model = BUNDLED_MODEL,
    far: Far = None,
    allow_seen: Annotated[
        bool, typer.Option("--allow-seen", help="Go ahead even with people whom the model has seen.")
    ] = False,
    as_json: Json = False,
) -> None:
    """Measure a model on labelled pairs of photos. A pair that cannot be scored counts as wrong."""
    Manifest.read(model).threshold_at(far)
    start_tensorflow()
    from hybrid_tf.evaluation.evaluate import evaluate as measure

    result = measure(pairs, root, model, allow_seen, far)
    if as_json:
        print(json.dumps(asdict(result)))
        return
    print(f"pairs          {result.pairs}")
    print(f"accuracy       {result.accuracy:.2%} ± {100 * result.standard_error:.2f} (standard error)")
    print(
        f"ROC area       {'needs pairs of both kinds' if result.auc is None else format(result.auc, '.4f')}"
    )
    print(f"false accepts  {result.false_accepts}")
    print(f"false rejects  {result.false_rejects}")
    print(f"failed         {result.failed} (counted as wrong)")
    if result.seen:
        print(f"The model has seen people in {result.seen} of these pairs, so this is no test score.")
