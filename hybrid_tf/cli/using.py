"""Commands that use a trained model."""

import csv
import json
import sys
from dataclasses import asdict
from pathlib import Path
from typing import Annotated

import typer

from hybrid_tf.cli.options import Json, Model, Root
from hybrid_tf.data.pair_lists import read_pair_list
from hybrid_tf.errors import HybridTFError
from hybrid_tf.faces.photos import read_photo
from hybrid_tf.model.manifest import BUNDLED_MODEL
from hybrid_tf.progress import progress_bar
from hybrid_tf.runtime import skip_tracing, start_tensorflow

_SAME, _DIFFERENT = 0, 1


def verify(
    a: Annotated[Path | None, typer.Argument(metavar="A", help="A photo.", readable=False)] = None,
    b: Annotated[Path | None, typer.Argument(metavar="B", help="Another photo.", readable=False)] = None,
    pairs: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Score a list of two photos a row, and print CSV.")
    ] = None,
    root: Root = None,
    model: Model = BUNDLED_MODEL,
    as_json: Json = False,
) -> None:
    """Say whether two photos show the same person. Exits with 0 (same), 1 (different) or 2 (trouble)."""
    if pairs and not (a or as_json):
        _verify_list(pairs, root, model)
        return
    if not (a and b) or pairs or root:
        raise HybridTFError(
            "give either two photos (verify A B [--json]) or a list (verify --pairs FILE [--root DIR])"
        )
    for photo in (a, b):
        read_photo(photo, str(photo))  # Fails at once, where loading the model takes seconds.
    start_tensorflow()
    skip_tracing()
    from hybrid_tf.verifier import Verifier

    result = Verifier.load(model).verify(a, b)
    verdict = (
        f"{'same' if result.same else 'different'} (probability of one person: {result.probability:.3f})"
    )
    print(json.dumps(asdict(result)) if as_json else verdict)
    raise typer.Exit(_SAME if result.same else _DIFFERENT)


def _verify_list(pair_list: Path, root: Path | None, model: Path) -> None:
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
        for row in score_pairs(verifier, pairs):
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
    allow_seen: Annotated[
        bool, typer.Option("--allow-seen", help="Go ahead even with people whom the model has seen.")
    ] = False,
    as_json: Json = False,
) -> None:
    """Measure a model on labelled pairs of photos. A pair that cannot be scored counts as wrong."""
    start_tensorflow()
    from hybrid_tf.evaluation.evaluate import evaluate as measure

    result = measure(pairs, root, model, allow_seen)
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


def export(
    folder: Annotated[
        Path, typer.Argument(metavar="DIR", help="TensorFlow Serving's folder for this model.")
    ],
    model: Model = BUNDLED_MODEL,
) -> None:
    """Write a SavedModel as DIR/<next integer>/, and print its path."""
    start_tensorflow()
    from hybrid_tf.model.folder import TrainedModel
    from hybrid_tf.serving.export import export as write_saved_model

    print(write_saved_model(TrainedModel.load(model), folder))
