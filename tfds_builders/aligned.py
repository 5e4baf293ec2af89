"""What every builder shares: one Beam job aligns its photos, and TFDS then files the faces into splits.

TFDS's own Beam writer would shuffle the faces inside the runner, which on one machine holds them in memory.
"""

import io
import json
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, ClassVar

import apache_beam as beam
import tensorflow as tf
import tensorflow_datasets as tfds
from apache_beam.io.filesystems import FileSystems

from beam_pipelines.align import FACES_PREFIX, Record, align_job
from beam_pipelines.files import absolute, download, is_local, matching
from beam_pipelines.region_pairs import region_pair
from beam_pipelines.runners import dead_letters, pipeline_options
from hybrid_tf.data import records
from hybrid_tf.data.output_folder import check_apart
from hybrid_tf.data.prepared import source_and_settings
from hybrid_tf.faces.settings import ALIGNMENT_VERSION
from hybrid_tf.people.collection import REJECTS_FILE, LabelledPhoto, Reject
from hybrid_tf.people.tables import as_text
from hybrid_tf.storage import make_private

# TFDS holds a whole shard in memory while it writes it.
_SHARD_BYTES = 128 << 20
_SHARDS = f"{FACES_PREFIX}-*.tfrecord"


def stored_provenance(folder: tfds.typing.PathLike) -> object:
    """What a config's folder was built from, or None where it is not built."""
    metadata = tfds.core.Path(folder) / "metadata.json"
    return source_and_settings(json.loads(metadata.read_bytes())) if metadata.exists() else None


class AlignedPhotos:
    """A finished align job's output or, given the pattern of its `shards`, a built `faces` config."""

    def __init__(self, folder: str, shards: str = _SHARDS) -> None:
        self._folder, self._shards = folder, shards

    def _faces(self) -> Iterator[Record]:
        for shard in sorted(map(str, tfds.core.Path(self._folder).glob(self._shards))):
            yield from map(records.parse_face, tf.data.TFRecordDataset(shard).as_numpy_iterator())

    def hashes(self) -> dict[str, str]:
        """By name, of the photos that have a face."""
        return {face["photo"].decode(): face["sha256"].decode() for face in self._faces()}

    def rejects(self, photos: Sequence[LabelledPhoto]) -> list[Reject]:
        reasons = {reject.name: reject.reason for reject in dead_letters(self._folder)}
        return [
            Reject(each.name, reasons[as_text(each.name)]) for each in photos if as_text(each.name) in reasons
        ]

    def examples(self, photos: Sequence[LabelledPhoto]) -> Iterator[tuple[str, Record]]:
        people = {photo.name: photo.person for photo in photos}
        for face in self._faces():
            if person := people.pop(name := face["photo"].decode(), None):
                yield name, face | {"person": person, "image": io.BytesIO(face["image"])}

    def pair_examples(
        self, pairs: Sequence[tuple[LabelledPhoto, LabelledPhoto]]
    ) -> Iterator[tuple[int, Record]]:
        # Held as PNGs, two faces take a third of the room of their region pair.
        faces = dict(self.examples([photo for pair in pairs for photo in pair]))
        for index, (a, b) in enumerate(pairs):
            both = [faces[a.name], faces[b.name]]
            decoded = [face | {"image": tf.io.decode_png(face["image"].getvalue())} for face in both]
            yield index, region_pair(index, a.person == b.person, decoded)


class AligningBuilder(tfds.core.GeneratorBasedBuilder, skip_registration=True):  # type: ignore[call-arg]
    """`_split_generators` must set `_planned`, each split's size, which the build is then held to."""

    VERSION = tfds.core.Version(records.FORMAT_VERSION)
    RELEASE_NOTES: ClassVar = {"1.0.0": "The first version."}

    _planned: dict[str, int]

    def download_and_prepare(
        self, *, download_config: tfds.download.DownloadConfig | None = None, **kwargs: Any
    ) -> None:
        if download_config and download_config.manual_dir:
            check_apart(Path(download_config.manual_dir), Path(self.data_dir_root))
        super().download_and_prepare(download_config=download_config, **kwargs)

    @property
    def _features(self) -> tfds.features.FeaturesDict:
        is_faces = self.builder_config.name == records.FACES
        return records.face_features() if is_faces else records.region_pair_features()

    def _make_private(self) -> None:
        if is_local(str(self.data_path)):
            make_private(Path(self.data_path))

    def _post_download_and_prepare_hook(self) -> None:
        self._make_private()

    def _download_and_prepare(
        self, dl_manager: tfds.download.DownloadManager, download_config: tfds.download.DownloadConfig
    ) -> None:
        self._make_private()  # While it is still empty.
        self.info.metadata["alignment"] = ALIGNMENT_VERSION
        # Kept because the download manager cannot tell a mistyped folder from none.
        self._manual_dir = download_config.manual_dir
        self._options = download_config.beam_options or pipeline_options()
        FileSystems.set_options(self._options)
        self._runner = download_config.beam_runner
        self._scratch = self.data_path / "aligned"
        shard_size = min(download_config.max_shard_size, _SHARD_BYTES)
        super()._download_and_prepare(
            dl_manager, download_config.replace(max_shard_size=shard_size, beam_options=self._options)
        )
        if self._scratch.exists():
            self._scratch.rmtree()
        for split, planned in self._planned.items():
            if (written := self.info.splits[split].num_examples) != planned:
                raise RuntimeError(f"the runner wrote {written} of the {planned} records of {split}")

    def _align(self, photos: Sequence[LabelledPhoto], trust_boxes: bool = False) -> AlignedPhotos:
        folder = absolute(str(self._scratch))
        align_job(photos, folder, trust_boxes).run(beam.Pipeline(self._runner, self._options), folder)
        return AlignedPhotos(folder)

    def _aligned_at(self, address: str) -> AlignedPhotos:
        """TensorFlow reads fewer file systems than Beam does, and the faces are read several times."""
        if is_local(address):
            return AlignedPhotos(address)
        (folder := Path(self._scratch)).mkdir(exist_ok=True)
        for each in (FileSystems.join(address, REJECTS_FILE), *matching(FileSystems.join(address, _SHARDS))):
            download(each, folder)
        return AlignedPhotos(str(folder))

    def _generate_examples(self, aligned: AlignedPhotos, photos: Sequence[LabelledPhoto]) -> Any:
        return aligned.examples(photos)
