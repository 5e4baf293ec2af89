"""`hybrid-tf prepare`: the checks and the housekeeping around a TFDS build."""

import contextlib
import dataclasses
import json
import shutil
import sys
from collections.abc import Callable, Sequence
from pathlib import Path

import tensorflow_datasets as tfds

from hybrid_tf.data import records
from hybrid_tf.data.lfw import Lfw
from hybrid_tf.errors import HybridTFError
from hybrid_tf.runtime import standard_error_to
from hybrid_tf.storage import staged
from tfds_builders.hybrid_lfw.hybrid_lfw_dataset_builder import Builder
from tfds_builders.hybrid_lfw.selection import Selection


def select(names: Sequence[str], sample_pairs: int, seed: int) -> list[Selection]:
    """No names means every config."""
    known = [config.name for config in Builder.BUILDER_CONFIGS]
    if unknown := [name for name in names if name not in known]:
        raise HybridTFError(f"--only {unknown[0]}: no such config; choose from {', '.join(known)}")
    return [Selection(name, sample_pairs, seed) for name in dict.fromkeys(names or known)]


def prepare(
    source: Path, output: Path, selections: Sequence[Selection], say: Callable[[str], None]
) -> list[Path]:
    """Builds each config that is missing or was built from something else. Returns all their folders."""
    lfw = Lfw.in_folder(source)
    folders = [output / Builder.name / each.config / records.FORMAT_VERSION for each in selections]
    stale = [
        (selection, folder)
        for selection, folder in zip(selections, folders, strict=True)
        if _stored_provenance(folder) != selection.provenance(lfw)
    ]
    if not stale:
        say("Already prepared from these photos, with these settings.")
        return folders

    output.mkdir(parents=True, exist_ok=True)
    _check_disk(lfw, output, [selection for selection, _ in stale], say)
    lfw.check_photos()
    for selection, folder in stale:
        say(f"Building {selection.config}. Beam's messages go to {output / 'prepare.log'}.")
        splits = _build(source, output, selection, folder)
        say("  " + ", ".join(f"{name} {split.num_examples:,}" for name, split in splits.items()))
    return folders


def _stored_provenance(folder: Path) -> object:
    metadata = folder / "metadata.json"
    return json.loads(metadata.read_bytes()) if metadata.exists() else None


def _check_disk(lfw: Lfw, output: Path, selections: Sequence[Selection], say: Callable[[str], None]) -> None:
    lines, need = [], 0
    for selection in selections:
        count = sum(map(len, selection.plan(lfw).values()))
        size = count * (
            records.FACE_BYTES if selection.config == records.FACES else records.REGION_PAIR_BYTES
        )
        lines.append(f"  {selection.config}: {count:,} records, {size / 1e6:,.0f} MB")
        need += size
    free = shutil.disk_usage(output).free
    say(
        "\n".join(
            [f"This needs about {need / 1e6:,.0f} MB of disk, and {free / 1e6:,.0f} MB is free.", *lines]
        )
    )
    if need > free:
        raise HybridTFError(
            f"{output}: too little free disk; make room, lower --sample-pairs, or use --only faces"
        )


def _build(source: Path, output: Path, selection: Selection, folder: Path) -> tfds.core.SplitDict:
    """Builds beside `folder`, so that an older build stays until the new one is whole."""
    log = output / "prepare.log"
    with staged(folder) as draft, standard_error_to(log), contextlib.redirect_stdout(sys.stderr):
        builder = Builder(**dataclasses.asdict(selection), data_dir=draft.parent / "build")
        try:
            builder.download_and_prepare(download_config=tfds.download.DownloadConfig(manual_dir=source))
        except RuntimeError as error:
            cause = str(error).strip().splitlines()[-1]
            raise HybridTFError(f"{source}: the Beam job failed ({cause}); see {log}") from None
        Path(builder.data_dir).replace(draft)
        if folder.exists():
            folder.replace(draft.parent / "outdated")
    return builder.info.splits
