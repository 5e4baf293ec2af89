"""Commands that run a model on labelled photos."""

import json
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from hybrid_tf.cli.options import Far, Json, Label, Model, Root, Threshold, pair_threshold
from hybrid_tf.errors import HybridTFError
from hybrid_tf.people.collection import Collection
from hybrid_tf.people.sources import read_collection
from hybrid_tf.presets.calibration import advice_on_rates
from hybrid_tf.presets.info import ModelInfo
from hybrid_tf.presets.names import BUNDLED_MODEL, model_folder
from hybrid_tf.runtime import start_tensorflow

if TYPE_CHECKING:
    from hybrid_tf.evaluation.summary import Evaluation

_PEOPLE_HELP = "One folder per person, a CSV manifest, or CelebA's folder."
MostPairs = Annotated[
    int, typer.Option(min=2, metavar="N", help="At most this many pairs are drawn from PEOPLE.")
]


def _read_people(source: Path) -> Collection:
    collection = read_collection(source)
    if collection.rejects:
        first = collection.rejects[0]
        typer.echo(
            f"{len(collection.rejects)} entries have no usable label ({first.name}: {first.reason}).",
            err=True,
        )
    for note in collection.notes:
        typer.echo(note, err=True)
    if duplicates := collection.distinct()[1]:
        first = duplicates[0]
        typer.echo(f"Duplicates left out: {len(duplicates):,} ({first.name}: {first.reason}).", err=True)
    return collection


def evaluate(
    people: Annotated[Path | None, typer.Argument(metavar="PEOPLE", help=_PEOPLE_HELP)] = None,
    pairs: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Instead, an LFW pair list, or a table of a, b, same.")
    ] = None,
    root: Root = None,
    label: Label = None,
    model: Model = BUNDLED_MODEL,
    far: Far = None,
    threshold: Threshold = None,
    most_pairs: MostPairs = 2_000,
    allow_seen: Annotated[
        bool, typer.Option("--allow-seen", help="Go ahead even with people whom the model has seen.")
    ] = False,
    unseen_by: Annotated[
        Path | None,
        typer.Option(metavar="DIR", help="Leave out those of PEOPLE whom this other model has seen, too."),
    ] = None,
    report: Annotated[
        Path | None, typer.Option(metavar="FILE.html", help="Write a page with plots and the worst mistakes.")
    ] = None,
    as_json: Json = False,
) -> None:
    """Measure a model's accuracy on labelled photos.

    A pair that cannot be scored counts as wrong.

    Example: hybrid-tf evaluate people --report report.html
    """
    chosen = pair_threshold(ModelInfo.read(model), far, threshold)
    asked = None if far is None and threshold is None else chosen
    if pairs and pairs.is_dir() and not people:
        people, pairs = pairs, None
    if bool(people) == bool(pairs) or (people and (root or label)) or (pairs and unseen_by):
        raise HybridTFError(
            "give either people (evaluate FOLDER [--unseen-by DIR]) "
            "or a list (evaluate --pairs FILE [--root DIR] [--label COLUMN])"
        )
    if report and (report.suffix.lower() not in (".html", ".htm") or report.is_dir()):
        raise HybridTFError(f"{report}: --report writes a page; give a file name that ends in .html")
    also_seen = ModelInfo.read(model_folder(unseen_by)).seen if unseen_by else ()
    collection = _read_people(people) if people else None
    from hybrid_tf.evaluation import evaluate as measuring

    if collection:
        result = measuring.evaluate_people(collection, model, allow_seen, most_pairs, asked, also_seen)
    else:
        assert pairs
        result = measuring.evaluate(pairs, root, model, allow_seen, asked, label)
    print(json.dumps(asdict(result)) if as_json else _in_words(result))
    if report and (source := people or pairs):
        from hybrid_tf.evaluation.report import write_report

        write_report(report, result, source.absolute())


def _in_words(result: "Evaluation") -> str:
    def share(value: float | None) -> str:
        return "no pairs" if value is None else f"{value:.2%}"

    verdicts = result.verdicts
    lines = [
        f"pairs          {result.pairs}",
        f"accuracy       {result.accuracy:.2%} ± {100 * result.standard_error:.2f} (standard error)"
        f", at a threshold of {result.threshold:.4g}",
        f"ROC area       {'needs pairs of both kinds' if result.auc is None else format(result.auc, '.4f')}",
        f"false accepts  {result.false_accepts}",
        f"false rejects  {result.false_rejects}",
        f"failed         {result.failed} (counted as wrong)",
        f"verdicts       at a threshold of {verdicts.threshold:.4g}",
        f"  on strangers {share(verdicts.false_accept_rate)} wrongly same, "
        f"and {share(verdicts.unsure_impostors)} unsure",
        f"  on matches   {share(verdicts.false_reject_rate)} wrongly not same, "
        f"including {share(verdicts.unsure_matches)} unsure",
        f"model          {result.model}",
    ]
    if result.label_column:
        lines.append(f"label column   {result.label_column}")
    return "\n".join(lines + result.caveats())


def calibrate(
    people: Annotated[Path, typer.Argument(metavar="PEOPLE", help=_PEOPLE_HELP)],
    output: Annotated[Path, typer.Option(metavar="DIR", help="The new model folder.")],
    model: Model = BUNDLED_MODEL,
    most_pairs: MostPairs = 7_200,
) -> None:
    """Refit a model's probabilities and thresholds on your people.

    Prints the new model's folder.

    Example: hybrid-tf calibrate people --output ours
    """
    ModelInfo.read(model)
    if output.is_file() or any(output.glob("*")):
        raise HybridTFError(f"{output}: already holds something; choose another --output")
    collection = _read_people(people)
    start_tensorflow()
    from hybrid_tf.presets.folder import Preset
    from hybrid_tf.training.recalibration import calibrate as refit

    calibrated = refit(Preset.read(model), collection, most_pairs)
    calibrated.write(output)
    calibration = calibrated.info.calibration
    assert calibration
    typer.echo(
        f"Calibrated on {calibration.people} people: {calibration.pairs:,} pairs of strangers. "
        f"The default threshold is {calibrated.info.threshold:.4f}. "
        f"For --far, {advice_on_rates(calibration.lowest_rate)}. More pairs allow lower rates.",
        err=True,
    )
    print(output)
