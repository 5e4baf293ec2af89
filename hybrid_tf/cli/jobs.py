"""`hybrid-tf beam`: jobs for any Beam runner and file system. They need the `train` extra."""

import json
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Annotated

import typer

from hybrid_tf.cli.options import (
    MODEL_HELP,
    ROOT_HELP,
    Far,
    Label,
    MostRejected,
    Threshold,
    beam_flags,
    pair_threshold,
    start_with_train_extra,
)
from hybrid_tf.errors import HybridTFError
from hybrid_tf.people.collection import DEFAULT_MAX_REJECTED, REJECTS_FILE, Reject, check_rejected_share
from hybrid_tf.presets.names import model_folder, model_source

if TYPE_CHECKING:
    from beam_pipelines.runners import Job

Output = Annotated[str, typer.Option(metavar="DIR", help="An empty folder, on any Beam file system.")]
PairList = Annotated[str, typer.Argument(metavar="FILE", help="A pair list, on any Beam file system.")]
Root = Annotated[str | None, typer.Option(metavar="DIR", help=ROOT_HELP)]

app = typer.Typer(help="Run a Beam job. Options after -- go to Beam, such as --runner.", no_args_is_help=True)
_command = app.command(context_settings={"allow_extra_args": True})


def _start(context: typer.Context) -> None:
    start_with_train_extra()
    from apache_beam.io.filesystems import FileSystems

    from beam_pipelines.runners import pipeline_options

    FileSystems.set_options(pipeline_options(beam_flags(context)))


def _run(
    context: typer.Context,
    job: Callable[[str], "Job"],
    rejected: Sequence[Reject],
    output: str,
    most: float,
    private: bool = True,
    **facts: str | None,
) -> None:
    """Prints the `facts` with the job's counters."""
    from apache_beam import Pipeline

    from beam_pipelines.files import absolute
    from beam_pipelines.runners import dead_letters, last_line, pipeline_options

    planned = job(absolute(output))
    try:
        counters = planned.run(
            Pipeline(options=pipeline_options(beam_flags(context))), absolute(output), rejected, private
        )
    except (RuntimeError, ValueError) as error:
        raise HybridTFError(f"{output}: the Beam job failed ({last_line(error)})") from None
    print(json.dumps(counters | facts))
    check_rejected_share(dead_letters(output), planned.size + len(rejected), most, f"{output}/{REJECTS_FILE}")


@_command
def align(
    context: typer.Context,
    source: Annotated[
        str,
        typer.Argument(metavar="SOURCE", help="A manifest on any Beam file system, or a local collection."),
    ],
    output: Output,
    root: Root = None,
    most_rejected: MostRejected = DEFAULT_MAX_REJECTED,
) -> None:
    """Write each photo's aligned face as a TFRecord, and print the job's counters.

    Example: hybrid-tf beam align manifest.csv --output aligned
    """
    _start(context)
    from beam_pipelines.align import align_job
    from beam_pipelines.inputs import read_photos

    collection = read_photos(source, root)
    for note in collection.notes:
        typer.echo(note, err=True)
    _run(context, lambda to: align_job(collection.photos, to), collection.rejects, output, most_rejected)


@_command
def region_pairs(
    context: typer.Context,
    pairs: PairList,
    output: Output,
    root: Root = None,
    label: Label = None,
    most_rejected: MostRejected = DEFAULT_MAX_REJECTED,
) -> None:
    """Write each labelled pair's 60 regions as a TFRecord, and print the job's counters.

    Example: hybrid-tf beam region-pairs pairs.csv --output regions
    """
    _start(context)
    from beam_pipelines.inputs import read_labelled_pairs
    from beam_pipelines.region_pairs import region_pairs_job

    usable, rejected, column = read_labelled_pairs(pairs, root, label)
    _run(
        context, lambda to: region_pairs_job(usable, to), rejected, output, most_rejected, label_column=column
    )


@_command
def score(
    context: typer.Context,
    pairs: PairList,
    output: Output,
    root: Root = None,
    model: Annotated[str | None, typer.Option(metavar="MODEL", help=MODEL_HELP)] = None,
    far: Far = None,
    threshold: Threshold = None,
    most_rejected: MostRejected = DEFAULT_MAX_REJECTED,
) -> None:
    """Write each pair's probability as CSV, and print the job's counters.

    Example: hybrid-tf beam score pairs.csv --output scores
    """
    _start(context)
    from beam_pipelines.files import is_local
    from beam_pipelines.inputs import read_pairs
    from beam_pipelines.score import load_verifier, score_job

    folder = model if model and not is_local(model) else model_source(model_folder(model))
    verifier = load_verifier(folder)
    threshold, (usable, rejected) = pair_threshold(verifier.info, far, threshold), read_pairs(pairs, root)
    _run(
        context,
        lambda to: score_job(usable, to, folder, threshold),
        rejected,
        output,
        most_rejected,
        private=False,
        model=verifier.name,
    )
