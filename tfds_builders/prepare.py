"""`hybrid-tf prepare`: the checks and the housekeeping around a TFDS build."""

import contextlib
import shutil
import sys
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import asdict, dataclass
from pathlib import Path

import tensorflow as tf
import tensorflow_datasets as tfds

from beam_pipelines.runners import last_line, pipeline_options
from hybrid_tf.data import records
from hybrid_tf.data.output_folder import DATASETS, LOG_FILE, check_dataset_is_ours
from hybrid_tf.errors import HybridTFError
from hybrid_tf.people.collection import REJECTS_FILE, Collection, Reject, rejects_table
from hybrid_tf.people.lfw import Lfw
from hybrid_tf.runtime import standard_error_to
from hybrid_tf.storage import locked, remove_drafts, staged, write_text
from tfds_builders.aligned import stored_provenance
from tfds_builders.hybrid_celeba import hybrid_celeba_dataset_builder as celeba
from tfds_builders.hybrid_folders import hybrid_folders_dataset_builder as folders
from tfds_builders.hybrid_lfw import hybrid_lfw_dataset_builder as lfw
from tfds_builders.hybrid_lfw.selection import Selection
from tfds_builders.hybrid_manifest import hybrid_manifest_dataset_builder as manifest
from tfds_builders.own_people import Settings
from tfds_builders.pair_samples import max_pairs

_BUILDERS = {"folders": folders.Builder, "manifest": manifest.Builder, "celeba": celeba.Builder}
# Faces are on disk twice until they are filed into their splits.
_RECORD_BYTES = {records.FACES: 2 * records.FACE_BYTES}


def _configs(builder: type[tfds.core.DatasetBuilder], names: Sequence[str]) -> list[str]:
    """The builder's configs that `--only` names, each once. No names means every one."""
    known = [config.name for config in builder.BUILDER_CONFIGS]
    if unknown := [name for name in names if name not in known]:
        raise HybridTFError(f"--only {unknown[0]}: no such config; choose from {', '.join(known)}")
    return list(dict.fromkeys(names or known))


@dataclass(frozen=True)
class Preparation:
    """Builds each config that is missing or was built from something else, and returns its folder."""

    source: Path
    output: Path
    beam_flags: Sequence[str]
    say: Callable[[str], None]

    def of_lfw(self, only: Sequence[str], sample_pairs: int, seed: int) -> list[Path]:
        selections = [Selection(name, sample_pairs, seed) for name in _configs(lfw.Builder, only)]
        photos = Lfw.in_folder(self.source)
        built = {each: self._folder(lfw.Builder, each.config) for each in selections}
        with self._alone():
            stale = [each for each in selections if stored_provenance(built[each]) != each.provenance(photos)]
            self._announce({each.config: sum(map(len, each.plan(photos).values())) for each in stale})
            if stale:
                photos.check_photos()
            for each in stale:
                with self._scratch(built[each]) as scratch:
                    self._build(lfw.Builder(**asdict(each), data_dir=scratch))
        return list(built.values())

    def of_collection(self, collection: Collection, only: Sequence[str], settings: Settings) -> list[Path]:
        kind, people = _BUILDERS[collection.kind], {photo.person for photo in collection.photos}
        built = {name: self._folder(kind, name) for name in _configs(kind, only or [records.FACES])}
        self.say(
            f"Read as {collection.kind}: {len(collection.photos):,} photos of {len(people):,} people"
            + (f", beside {collection.strays:,} other files." if collection.strays else ".")
        )
        for note in collection.notes:
            self.say(note)
        with self._alone():
            # Faces come first, so that the region pairs can be cut from them.
            counts = {
                records.FACES: len(collection.photos),
                records.REGION_PAIRS: max_pairs(settings.sample_pairs),
            }
            outdated = {
                name: count
                for name, count in counts.items()
                if stored_provenance(self._folder(kind, name)) != settings.provenance(collection, name)
            }
            stale = [name for name in outdated if name in built]
            # Faces need room while their pairs are cut, even where they are not kept.
            self._announce(
                {name: n for name, n in outdated.items() if stale and name in (records.FACES, *stale)}
            )
            for name in stale:
                with self._scratch(built[name]) as scratch:
                    builder = kind(
                        **asdict(settings),
                        config=name,
                        collection=collection,
                        data_dir=scratch,
                        faces_data_dir=self.output,
                    )
                    try:
                        self._build(builder)
                    finally:
                        self._report(builder.rejects)
        return list(built.values())

    def _folder(self, builder: type[tfds.core.DatasetBuilder], config: str) -> Path:
        return self.output / builder.name / config / records.FORMAT_VERSION

    @contextlib.contextmanager
    def _alone(self) -> Iterator[None]:
        with locked(self.output, "prepare"):
            for dataset in DATASETS:
                remove_drafts(self.output / dataset)
            yield

    def _announce(self, counts: dict[str, int]) -> None:
        if not counts:
            self.say("Already prepared from these photos, with these settings.")
            return
        sizes = {name: n * _RECORD_BYTES.get(name, records.REGION_PAIR_BYTES) for name, n in counts.items()}
        need, free = sum(sizes.values()), shutil.disk_usage(self.output).free
        self.say(f"This needs about {need / 1e6:,.0f} MB of disk, and {free / 1e6:,.0f} MB is free.")
        for name, count in counts.items():
            self.say(f"  {name}: up to {count:,} records, {sizes[name] / 1e6:,.0f} MB")
        if need > free:
            less = ", lower --sample-pairs, or use --only faces" if set(counts) != {records.FACES} else ""
            raise HybridTFError(f"{self.output}: too little free disk; make room{less}")

    @contextlib.contextmanager
    def _scratch(self, folder: Path) -> Iterator[Path]:
        """A TFDS data folder beside `folder`, so that an older build stays until the new one is whole."""
        check_dataset_is_ours(folder)
        with staged(folder, private=True) as draft:
            yield draft.parent / "build"
            (draft.parent / "build" / folder.relative_to(self.output)).replace(draft)
            if folder.exists():
                folder.replace(draft.parent / "outdated")

    def _build(self, builder: tfds.core.DatasetBuilder) -> None:
        log = self.output / LOG_FILE
        self.say(f"Building {builder.builder_config.name}. Beam's messages go to {log}.")
        config = tfds.download.DownloadConfig(
            manual_dir=self.source, beam_options=pipeline_options(self.beam_flags)
        )
        try:
            with standard_error_to(log), contextlib.redirect_stdout(sys.stderr):
                builder.download_and_prepare(download_config=config)
        except (RuntimeError, ValueError, tf.errors.OpError) as error:
            raise HybridTFError(f"{self.output}: the build failed ({last_line(error)}); see {log}") from None
        splits = builder.info.splits.items()
        self.say("  Records: " + ", ".join(f"{name} {split.num_examples:,}" for name, split in splits))

    def _report(self, rejects: Sequence[Reject]) -> None:
        write_text(self.output / REJECTS_FILE, rejects_table(rejects))
        if counts := Counter(reject.kind for reject in rejects):
            summary = ", ".join(f"{count:,} {kind}" for kind, count in counts.most_common())
            self.say(f"Left out: {summary}. {self.output / REJECTS_FILE} has each with its reason.")
