"""`hybrid-tf export`. It needs the `tensorflow` extra."""

from pathlib import Path
from typing import Annotated, Literal

import typer

from hybrid_tf.cli.options import Far, Model, Threshold, pair_threshold
from hybrid_tf.presets.names import BUNDLED_MODEL


def export(
    folder: Annotated[Path, typer.Argument(metavar="DIR", help="The folder for this model's versions.")],
    model: Model = BUNDLED_MODEL,
    kind: Annotated[
        Literal["savedmodel", "onnx"],
        typer.Option(
            "--format", metavar="FORMAT", help="savedmodel, from photos; or onnx, from aligned faces."
        ),
    ] = "savedmodel",
    far: Far = None,
    threshold: Threshold = None,
) -> None:
    """Write a SavedModel for TensorFlow Serving, or ONNX files for other languages.

    It becomes the next numbered version in DIR, and its path is printed.

    Example: hybrid-tf export served --far 0.001
    """
    from hybrid_tf.presets.folder import Preset
    from hybrid_tf.runtime import start_tensorflow
    from hybrid_tf.storage import staged

    threshold = pair_threshold((preset := Preset.read(model)).info, far, threshold)
    start_tensorflow()
    from hybrid_tf.export.onnx_model import write_onnx_model
    from hybrid_tf.export.saved_model.writing import write_saved_model

    versions = [int(path.name) for path in folder.glob("*") if path.name.isdecimal()]
    # It appears whole, since a server loads it as soon as it does.
    with staged(target := folder / str(max(versions, default=0) + 1)) as draft:
        (write_onnx_model if kind == "onnx" else write_saved_model)(preset, draft, threshold)
    print(target)
