"""Commands that make datasets and models. They need the `train` extra."""

import functools
import re
from pathlib import Path
from typing import Annotated

import typer

from hybrid_tf.cli.options import (
    RECIPE_HELP,
    Devices,
    MostRejected,
    Seed,
    beam_flags,
    start_with_train_extra,
)
from hybrid_tf.data.output_folder import check_apart, check_reports_are_ours
from hybrid_tf.errors import HybridTFError
from hybrid_tf.model.embedders.sources import read_embedder
from hybrid_tf.people.collection import DEFAULT_MAX_REJECTED
from hybrid_tf.people.exclusions import exclude_people
from hybrid_tf.people.lfw import is_lfw
from hybrid_tf.people.sampling import DEFAULT_SAMPLE_PAIRS
from hybrid_tf.people.sources import read_collection
from hybrid_tf.presets.embedder import Channels, PixelRange
from hybrid_tf.presets.info import ModelInfo
from hybrid_tf.presets.names import BUNDLED_MODEL, FORMER_DEFAULT, model_folder
from hybrid_tf.recipes.files import RECIPE, as_toml, read_recipe
from hybrid_tf.recipes.recipe import Recipe
from hybrid_tf.threads import usable_cores

_say = functools.partial(typer.echo, err=True)


def prepare(
    context: typer.Context,
    source: Annotated[
        Path,
        typer.Argument(
            metavar="SOURCE", help="One folder per person, a CSV manifest, or CelebA's or LFW's folder."
        ),
    ],
    output: Annotated[Path, typer.Option(metavar="DIR", help="The TFDS data folder to build in.")],
    exclude: Annotated[
        Path | None, typer.Option(metavar="FILE", help="People to leave out, one per line. Each must match.")
    ] = None,
    most_rejected: MostRejected = DEFAULT_MAX_REJECTED,
    aligned: Annotated[
        str | None, typer.Option(metavar="DIR", help="Take the faces that `beam align` wrote there.")
    ] = None,
    only: Annotated[
        list[str] | None,
        typer.Option(
            metavar="CONFIG",
            help="What to build: faces, region_pairs or, of LFW, benchmark_pairs. Repeatable. "
            "By default it builds faces, and for LFW all three.",
        ),
    ] = None,
    sample_pairs: Annotated[
        int,
        typer.Option(min=1, metavar="N", help="How many training pairs region_pairs holds, at 260 KB each."),
    ] = DEFAULT_SAMPLE_PAIRS,
    seed: Seed = 0,
) -> None:
    """Align labelled photos into a dataset for training.

    Prints the folder of each config that it built. Options after -- go to Beam.

    Example: hybrid-tf prepare people --output people-data
    """
    flags, collection = beam_flags(context), None
    check_apart(source, output)
    check_reports_are_ours(output, with_rejects=not is_lfw(source))
    if is_lfw(source):
        if exclude or aligned:
            raise HybridTFError(f"{source}: LFW has its own protocol; for this option, give {source / 'lfw'}")
    else:
        collection = read_collection(source)
        if exclude:
            collection = exclude_people(collection, exclude)
    start_with_train_extra()
    from tfds_builders.own_people import Settings
    from tfds_builders.prepare import Preparation

    preparation = Preparation(source, output, flags, _say)
    if collection:
        settings = Settings(seed, most_rejected, aligned, sample_pairs)
        folders = preparation.of_collection(collection, only or [], settings)
    else:
        folders = preparation.of_lfw(only or [], sample_pairs, seed)
    print(*folders, sep="\n")
    if collection:
        _say(f'To find misfiled photos and people under two names, run: hybrid-tf check "{source}"')


def _parse_part(text: str) -> tuple[int, int]:
    match = re.fullmatch(r"(\d+)/(\d+)", text)
    if not (match and 1 <= int(match[1]) <= int(match[2])):
        raise HybridTFError(f"--part {text}: give this machine's number and how many there are, such as 1/3")
    return int(match[1]), int(match[2])


def _may_distil(recipe: Recipe | None, parent: Path | None, embedder: str | None) -> bool:
    """An encoder's few large operations are worth splitting among the cores."""
    return not (parent or embedder) and (not recipe or bool(recipe.encoder))


def train(
    data: Annotated[
        Path, typer.Argument(metavar="DATA", help="A prepared dataset, or one config's folder in it.")
    ],
    output: Annotated[
        Path, typer.Option(metavar="RUN", help="The run's folder. The model lands in RUN/model.")
    ],
    recipe: Annotated[
        str | None,
        typer.Option(
            metavar="NAME|FILE",
            help=f"{RECIPE_HELP} "
            "The default is distilled, or adapt with --from, or embedder with --embedder.",
        ),
    ] = None,
    teacher: Annotated[
        str | None,
        typer.Option(
            metavar="MODEL",
            help="Learn the embeddings of this preset, model folder or ONNX file. "
            "The recipe distilled takes bundled by default.",
        ),
    ] = None,
    parent: Annotated[
        Path | None,
        typer.Option("--from", metavar="MODEL", help="Adapt this model folder or preset to DATA."),
    ] = None,
    embedder: Annotated[
        str | None,
        typer.Option(
            metavar="SOURCE",
            help="Use a pretrained network as the identity signal: an ArcFace-style ONNX file, "
            "hf://OWNER/REPOSITORY/FILE.onnx, or dlib_resnet.",
        ),
    ] = None,
    channels: Annotated[
        Channels, typer.Option(metavar="ORDER", help="What the ONNX file takes: rgb or bgr.")
    ] = "rgb",
    pixel_range: Annotated[
        PixelRange | None,
        typer.Option(metavar="RANGE", help="What the ONNX file takes: -1..1, 0..1 or 0..255."),
    ] = None,
    part: Annotated[
        str | None, typer.Option(metavar="I/N", help="Train only this machine's part of stage 1.")
    ] = None,
    devices: Devices = None,
    seed: Seed = 0,
) -> None:
    """Train a model on a prepared dataset.

    Prints the model's folder. If it is stopped, the same command resumes it.

    Example: hybrid-tf train people-data --output runs/ours
    """
    settings = read_recipe(recipe) if recipe else None
    if teacher and (parent or embedder or part):
        raise HybridTFError(
            f"--teacher {teacher}: goes with none of --from, --embedder and --part; drop those"
        )
    if teacher and settings and not settings.encoder_schedule:
        raise HybridTFError(
            f"--teacher {teacher}: needs the recipe distilled or convnet-rbm, or one based on it"
        )
    if embedder and (parent or (settings and not settings.identity)):
        raise HybridTFError(
            f"--embedder {embedder}: needs a recipe with an identity signal, and no --from; leave those out"
        )
    network = embedder or teacher
    if (channels != "rgb" or pixel_range) and (not network or model_folder(network).is_dir()):
        raise HybridTFError("--channels and --pixel-range: describe an ONNX file; add --embedder FILE.onnx")
    if recipe == "embedder" and not (embedder or parent):
        raise HybridTFError("--recipe embedder: needs a network; add --embedder dlib_resnet, or an ONNX file")
    if recipe == "adapt" and not parent:
        raise HybridTFError("--recipe adapt: needs a model to start from; add --from bundled")
    if parent:
        ModelInfo.read(model_folder(parent))  # Before TensorFlow takes seconds to start.
    share = _parse_part(part) if part else None
    pretrained = read_embedder(embedder, channels, pixel_range) if embedder else None
    start_with_train_extra(
        threads_per_operation=usable_cores() if _may_distil(settings, parent, embedder) else 1
    )
    from hybrid_tf.data.prepared import PreparedData
    from hybrid_tf.data.teacher import Teacher
    from hybrid_tf.training import train as training
    from hybrid_tf.training.devices import choose_strategy
    from hybrid_tf.training.embedder_check import check_embedder
    from hybrid_tf.training.run import Run, began_before_encoders, began_with

    strategy, prepared = choose_strategy(devices), PreparedData.find(data)
    if parent:
        if (parent := model_folder(parent)) == BUNDLED_MODEL and began_before_encoders(output):
            parent = model_folder(FORMER_DEFAULT)
        parents_recipe = RECIPE.validate_python(ModelInfo.read(parent).recipe)
        settings = (settings or read_recipe("adapt")).with_architecture_of(parents_recipe)
    # An encoder needs whole faces, and is one network, which machines cannot share in parts.
    cannot_distil = began_with(output, "fast") or share or prepared.config != "faces"
    settings = settings or read_recipe("embedder" if embedder else "fast" if cannot_distil else "distilled")
    is_taught = teacher or (settings.encoder and not parent)
    taught_by = Teacher(teacher or "bundled", channels, pixel_range) if is_taught else None
    run = Run(output, prepared, settings, seed, parent, pretrained, teacher=taught_by).as_started()
    check_embedder(run, embedder, channels)
    run.claim_folder()
    _say(f"Training with the {settings.name} recipe on {run.data.folder}")
    if run.recipe.augmentation and run.data.config != "faces":
        _say(
            "Region pairs cannot be augmented, so the model will accept strangers who share a mask or a blur."
        )
    if share:
        left = training.train_part(run, strategy, *share)
        when = f"Once the other parts are done ({len(left)} groups of networks are left)" if left else "Now"
        _say(f"Part {part} is done. {when}, run the same command without --part.")
        return
    info = training.train(run, strategy)
    validation, photos = info.validation, run.data.split("validation").size
    accuracy = validation.get("hybrid", validation["rbm"])
    _say(f"Validation accuracy {accuracy:.1%}, on pairs of {photos:,} photos.")
    if info.architecture.networks:
        kept = "kept" if any(validation["fine_tuning_epoch_kept"]) else "did not keep"
        _say(f"Validation {kept} the fine-tuned weights.")
    _say("To judge the model, run hybrid-tf evaluate.")
    if not (info.calibration or run.recipe.calibration_pairs):
        _say("This recipe places no thresholds, so --far needs hybrid-tf calibrate on 10 more people.")
    elif not info.calibration:
        _say("DATA is too small for thresholds, so --far needs hybrid-tf calibrate on 10 more people.")
    print(run.model_folder)


def recipe(name: Annotated[str, typer.Argument(metavar="NAME", help=RECIPE_HELP)]) -> None:
    """Print a training recipe as TOML, to edit and give to train --recipe.

    Example: hybrid-tf recipe distilled > mine.toml
    """
    print(as_toml(read_recipe(name)), end="")
