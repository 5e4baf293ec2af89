"""The ConvNets' crops of an augmented split. They are painted and cropped once, for all networks."""

import shutil
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from hybrid_tf.data.split import Split
from hybrid_tf.faces.geometry import Region
from hybrid_tf.progress import progress_bar
from hybrid_tf.storage import locked, staged
from hybrid_tf.threads import map_in_threads

_FOLDER = "crops"
_BATCH_SIZE = 32


def stored_crops(
    run_folder: Path, name: str, split: Split, regions: Sequence[Region]
) -> dict[str, np.ndarray]:
    """Every face's crops by region name, mapped from files that the first caller writes."""
    folder = run_folder / _FOLDER / name
    with locked(run_folder, _FOLDER, wait=True):
        if not all((folder / f"{region.name}.npy").exists() for region in regions):
            shutil.rmtree(folder, ignore_errors=True)
            with staged(folder, private=True) as draft:
                _write(draft, name, split, regions)
    return {region.name: np.load(folder / f"{region.name}.npy", mmap_mode="r") for region in regions}


def delete_stored_crops(run_folder: Path) -> None:
    shutil.rmtree(run_folder / _FOLDER, ignore_errors=True)


def _write(folder: Path, name: str, split: Split, regions: Sequence[Region]) -> None:
    folder.mkdir(exist_ok=True)
    for region in regions:
        header = {"descr": "|u1", "fortran_order": False, "shape": (split.size, *region.shape)}
        with (folder / f"{region.name}.npy").open("wb") as file:
            np.lib.format.write_array_header_1_0(file, header)
    with progress_bar(f"Augmenting the {name} faces", split.size) as bar:
        for crops in map_in_threads(split.cropper(regions), split.in_batches(_BATCH_SIZE)):
            for region, some in crops.items():
                with (folder / f"{region}.npy").open("ab") as file:
                    file.write(some.tobytes())
            bar.advance(len(some))
