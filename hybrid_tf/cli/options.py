"""Options that several commands share."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from hybrid_tf.errors import HybridTFError, require_extra
from hybrid_tf.presets.names import PRESETS, model_folder

if TYPE_CHECKING:
    from hybrid_tf.presets.info import ModelInfo

MODEL_HELP = "A model folder, or a preset: lfw_distilled (the default), dlib_resnet or lfw_fast."
ROOT_HELP = "The folder that the list's paths start from. By default, its own."


def _model_folder(model: Path) -> Path:
    return model_folder(model)


Model = Annotated[
    Path,
    typer.Option(
        metavar="MODEL",
        callback=_model_folder,
        help=MODEL_HELP,
        show_default=False,
    ),
]
GalleryModel = Annotated[
    Path | None,
    typer.Option(
        metavar="MODEL",
        help="A model folder or a preset. By default the gallery's own, or else lfw_distilled.",
    ),
]
Root = Annotated[Path | None, typer.Option(metavar="DIR", help=ROOT_HELP)]
Json = Annotated[bool, typer.Option("--json", help="Print the result as JSON.")]
Far = Annotated[
    float | None,
    typer.Option(
        metavar="RATE",
        help="False-accept rate for a pair, such as 0.01. It holds for look-alikes too. "
        "By default the model's own threshold decides.",
    ),
]
Threshold = Annotated[
    float | None,
    typer.Option(
        metavar="P", help="In place of --far, the probability above which a face matches, such as 0.9."
    ),
]
MostRejected = Annotated[
    float,
    typer.Option(
        min=0, max=1, metavar="SHARE", help="Fail if more than this share of the inputs cannot be used."
    ),
]
Seed = Annotated[
    int, typer.Option(min=0, metavar="N", help="The random seed. The same one gives the same result.")
]
Devices = Annotated[
    int | None,
    typer.Option(
        min=1,
        metavar="N",
        help="How many GPUs to train on (by default all). Without a GPU, how many logical CPUs.",
    ),
]
RECIPE_HELP = "A TOML file, or a built-in recipe such as distilled, convnet-rbm or smoke."
RecipeName = Annotated[str, typer.Option(metavar="NAME|FILE", help=RECIPE_HELP)]
GalleryPath = Annotated[Path, typer.Argument(metavar="GALLERY", help="The gallery's file, such as club.db.")]
PersonId = Annotated[
    str | None,
    typer.Option("--id", metavar="ID", help="Your own, exact id for the person. It keeps namesakes apart."),
]
Cache = Annotated[
    Path | None,
    typer.Option(metavar="DIR", help="Where faces are kept between runs. By default, your cache folder."),
]
Label = Annotated[
    str | None,
    typer.Option(
        metavar="COLUMN",
        help="The heading, or the number from 1, of the column that says whether a pair is one person. "
        "It is needed only where several columns could be.",
    ),
]


def pair_threshold(info: "ModelInfo", far: float | None, threshold: float | None) -> float:
    """As `threshold_for_pair`. It also says so where the model's own thresholds ignore look-alikes."""
    from hybrid_tf.inference.thresholds import threshold_for_pair

    chosen = threshold_for_pair(info, far, threshold)
    if threshold is None and not info.random_calibration:
        typer.echo(
            "This model's thresholds were not placed on look-alikes; run hybrid-tf calibrate.", err=True
        )
    return chosen


def is_new(gallery: Path) -> bool:
    return not (gallery.exists() and gallery.stat().st_size)


def photos_in(paths: list[Path]) -> list[Path]:
    from hybrid_tf.people.folders import photos_under

    photos = [each for path in paths for each in (photos_under(path).photos if path.is_dir() else [path])]
    if not photos:
        raise HybridTFError(f"{paths[0]}: holds no photos; give photos, or a folder of them")
    return photos


def gallery_model(gallery: Path | None, model: Path | None, may_be_new: bool = False) -> Path:
    """The folder of the given model or, without one, of the model that made the gallery."""
    from hybrid_tf.gallery.file import GalleryFile
    from hybrid_tf.presets.info import ModelInfo

    if gallery and not (may_be_new and is_new(gallery)):
        stored = GalleryFile(gallery).model
        model = model or (stored.source and PRESETS.get(stored.source, Path(stored.source))) or None
        if not (model and model_folder(model).exists()):
            raise HybridTFError(
                f"{gallery}: its model, {stored.name}, was not found; name its folder with --model"
            )
    ModelInfo.read(folder := model_folder(model))
    return folder


def beam_flags(context: typer.Context) -> list[str]:
    """What follows `--`. Beam itself would pass over a stray word in silence."""
    if context.args and not context.args[0].startswith("--"):
        raise HybridTFError(f"{context.args[0]}: one argument too many; put a path with spaces in quotes")
    return context.args


def start_with_train_extra(threads_per_operation: int = 1) -> None:
    from hybrid_tf.runtime import start_tensorflow

    require_extra("train", "apache_beam", "tensorboard", "tensorflow_datasets")
    start_tensorflow(threads_per_operation=threads_per_operation)
