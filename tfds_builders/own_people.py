"""The builder behind every collection that brings no protocol of its own."""

import abc
import logging
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from operator import attrgetter
from pathlib import Path
from typing import Any, ClassVar

import tensorflow_datasets as tfds

from hybrid_tf.data import records
from hybrid_tf.errors import HybridTFError
from hybrid_tf.people.collection import (
    DEFAULT_MAX_REJECTED,
    REJECTS_FILE,
    Collection,
    LabelledPhoto,
    Reject,
    check_rejected_share,
    rejects_table,
)
from hybrid_tf.people.exclusions import exclude_people
from hybrid_tf.people.sampling import DEFAULT_SAMPLE_PAIRS, split_with_test
from tfds_builders.aligned import AlignedPhotos, AligningBuilder, stored_provenance
from tfds_builders.pair_samples import held_out_pairs, training_pairs


@dataclass(frozen=True)
class Settings:
    """`aligned` is the output of an align job that already ran on these photos."""

    seed: int = 0
    most_rejected: float = DEFAULT_MAX_REJECTED
    aligned: str | None = None
    sample_pairs: int = DEFAULT_SAMPLE_PAIRS

    def provenance(self, collection: Collection, config: str) -> dict[str, Any]:
        """Everything that decides the records. A built dataset keeps it as its metadata."""
        return {
            "collection": collection.kind,
            "fingerprint": collection.fingerprint,
            "seed": self.seed,
            "excluded_photos": sum(reject.kind == "excluded" for reject in collection.rejects),
        } | ({"sample_pairs": self.sample_pairs} if config == records.REGION_PAIRS else {})


class OwnPeopleBuilder(AligningBuilder, skip_registration=True):  # type: ignore[call-arg]
    """Builds from `--manual_dir`, or from a `collection` that is already read. `exclude` lists people.

    `region_pairs` takes its faces from an up-to-date `faces` config where there is one. It looks in
    `faces_data_dir`, which is by default its own data folder.
    """

    BUILDER_CONFIGS: ClassVar = [
        tfds.core.BuilderConfig(name=name, description=description)
        for name, description in {
            records.FACES: "Every usable photo aligned, split by person.",
            records.REGION_PAIRS: "Seeded training and test pairs, split by person as the faces are.",
        }.items()
    ]

    def __init__(
        self,
        *,
        seed: int = 0,
        most_rejected: float = DEFAULT_MAX_REJECTED,
        aligned: str | None = None,
        sample_pairs: int = DEFAULT_SAMPLE_PAIRS,
        exclude: str | None = None,
        collection: Collection | None = None,
        faces_data_dir: Path | None = None,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        self._settings = Settings(seed, most_rejected, aligned, sample_pairs)
        self._exclude, self._collection = exclude, collection
        self._faces_data_dir = faces_data_dir or self.data_dir_root
        self.rejects: list[Reject] = []

    @abc.abstractmethod
    def _read(self, source: Path) -> Collection: ...

    def _info(self) -> tfds.core.DatasetInfo:
        return self.dataset_info_from_configs(features=self._features, metadata=tfds.core.MetadataDict())

    def _split_generators(self, dl_manager: tfds.download.DownloadManager) -> dict[str, Iterator[Any]]:
        if not (self._collection or self._manual_dir):
            raise HybridTFError(f"{self.name}: has nothing to download; give the photos as --manual_dir")
        collection = self._collection or self._read(Path(self._manual_dir))
        if self._exclude:
            collection = exclude_people(collection, Path(self._exclude))
        if collection is not self._collection:  # Whoever read a collection has told its notes.
            for note in collection.notes:
                logging.getLogger(__name__).warning(note)
        self.info.metadata.update(self._settings.provenance(collection, self.builder_config.name))
        photos, duplicates = collection.distinct()
        self.rejects = [*collection.rejects, *duplicates]
        # Whatever is bound to fail does so before the long job.
        self._check_rejects(collection)
        self._splits(collection, photos)

        aligned = self._already_aligned(collection) or self._align(photos)
        splits = self._splits(collection, self._usable(collection, photos, aligned))
        (self.data_path / REJECTS_FILE).write_text(rejects_table(self.rejects), encoding="utf-8")
        if self.builder_config.name == records.FACES:
            self._planned = {split: len(photos) for split, photos in splits.items()}
            return {split: self._generate_examples(aligned, photos) for split, photos in splits.items()}
        # Drawn only now, because a photo without a face can change who is in which split.
        draw = attrgetter("person"), self._settings.sample_pairs, self._settings.seed
        pairs = training_pairs(splits, *draw) | {"test": held_out_pairs(splits["test"], *draw)}
        self._planned = {split: len(some) for split, some in pairs.items()}
        return {split: aligned.pair_examples(some) for split, some in pairs.items()}

    def _already_aligned(self, collection: Collection) -> AlignedPhotos | None:
        if self._settings.aligned:
            return self._aligned_at(self._settings.aligned)
        if self.builder_config.name == records.REGION_PAIRS:
            faces = tfds.core.Path(self._faces_data_dir) / self.name / records.FACES / records.FORMAT_VERSION
            if stored_provenance(faces) == self._settings.provenance(collection, records.FACES):
                return AlignedPhotos(str(faces), shards=f"{self.name}-*.tfrecord-*")
        return None

    def _usable(
        self, collection: Collection, photos: Sequence[LabelledPhoto], aligned: AlignedPhotos
    ) -> list[LabelledPhoto]:
        hashes = aligned.hashes()
        # A photo that is listed twice has a face, and is also among the rejects as its own copy.
        failed = aligned.rejects([photo for photo in photos if photo.name not in hashes])
        self.rejects += failed
        self._check_rejects(collection)
        names = {reject.name for reject in failed}
        usable = [photo for photo in photos if photo.name not in names]
        for photo in usable:
            if hashes.get(photo.name, "") != collection.hashes.get(photo.name):
                raise HybridTFError(f"{photo.path}: was not aligned as it is now; align the photos again")
        return usable

    def _check_rejects(self, collection: Collection) -> None:
        unusable = [reject for reject in self.rejects if reject.kind == "unusable"]
        total = len(collection.photos) + sum(reject.kind == "unusable" for reject in collection.rejects)
        check_rejected_share(unusable, total, self._settings.most_rejected, collection.source)

    def _splits(
        self, collection: Collection, photos: Sequence[LabelledPhoto]
    ) -> dict[str, list[LabelledPhoto]]:
        try:
            splits = split_with_test(Counter(photo.person for photo in photos), self._settings.seed)
        except HybridTFError as error:
            raise HybridTFError(f"{collection.source}: {error}") from None
        split_of = {person: split for split, people in splits.items() for person in people}
        return {split: [photo for photo in photos if split_of[photo.person] == split] for split in splits}
