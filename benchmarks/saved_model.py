"""How closely the SavedModel, with its own decoder and detector, agrees with the engine."""

import tempfile
from pathlib import Path
from typing import Annotated

import numpy as np
import typer

from benchmarks.options import LfwFolder
from hybrid_tf import Verifier
from hybrid_tf.cli.main import run_command
from hybrid_tf.cli.options import Model, photos_in
from hybrid_tf.people.lfw import Lfw
from hybrid_tf.presets.names import BUNDLED_MODEL
from hybrid_tf.runtime import start_tensorflow
from hybrid_tf.server.embedded import EmbeddedModel

_TOLERANCE = 0.01


def main(
    lfw_folder: LfwFolder,
    others: Annotated[list[Path] | None, typer.Argument(metavar="PHOTOS", help="More photos.")] = None,
    model: Model = BUNDLED_MODEL,
) -> None:
    """Print the differences on 1,000 photos of View 1's test pairs, and on any others."""
    start_tensorflow()
    import tensorflow as tf

    from hybrid_tf.export.saved_model.writing import write_saved_model

    engine, more = Verifier.load(model).engine, photos_in(others) if others else []
    pairs = [pair.paths for pair in Lfw.in_folder(lfw_folder).pairs("pairsDevTest.txt")[::2]]
    pairs += zip(more[::2], (more[1:] + more[:1])[::2], strict=True)
    with tempfile.TemporaryDirectory() as scratch:
        write_saved_model(engine.preset, Path(scratch), engine.info.threshold)
        saved, embedded = tf.saved_model.load(scratch), EmbeddedModel(engine, engine.info.threshold)
    gaps = []
    for pair in pairs:
        files = {f"image_{x}": np.array([y.read_bytes()], object) for x, y in zip("ab", pair, strict=True)}
        [ours] = embedded.predict("explain", files)
        answer = saved.signatures["explain"](**{name: tf.constant(file) for name, file in files.items()})
        theirs = {name: values.numpy()[0] for name, values in answer.items()}
        if theirs["status"].decode() != ours["status"]:
            print(*pair, f"{ours['status']}, and in the SavedModel {theirs['status'].decode()}")
        else:
            gaps.append([np.abs(theirs[x] - ours[x]).max() for x in ("probability", "boxes", "face_counts")])
            if gaps[-1][0] > _TOLERANCE:
                print(*pair, f"differ by {gaps[-1][0]:.4f}, and their boxes by {gaps[-1][1]:.1f}", flush=True)
    (probability, box, _), miscounted = np.max(gaps, axis=0), np.count_nonzero(np.array(gaps)[:, 2])
    print(f"Of {len(pairs):,} pairs, {len(gaps):,} have one status, and {miscounted} of those other counts.")
    print(f"The largest differences are {probability:.4f} in probability, and {box:.1f} pixels in a box.")


if __name__ == "__main__":
    run_command(lambda: typer.run(main))
