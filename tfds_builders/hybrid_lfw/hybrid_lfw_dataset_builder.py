"""The `hybrid_lfw` dataset."""

from pathlib import Path
from typing import Any, ClassVar

import apache_beam as beam
import tensorflow_datasets as tfds

from beam_pipelines.align import AlignedFaces, LabelledPhoto
from beam_pipelines.region_pairs import RegionPairs
from beam_pipelines.runners import local_options
from hybrid_tf.data import records
from hybrid_tf.data.lfw import FACE_BOX, PAIR_LISTS, Lfw
from hybrid_tf.data.sampling import DEFAULT_SAMPLE_PAIRS
from tfds_builders.hybrid_lfw.selection import BENCHMARK_PAIRS, Selection

# TFDS holds a whole shard in memory while it writes it.
_SHARD_BYTES = 128 << 20


class Builder(tfds.core.GeneratorBasedBuilder):
    """Builds from `--manual_dir` where one is given, and otherwise downloads LFW."""

    VERSION = tfds.core.Version(records.FORMAT_VERSION)
    RELEASE_NOTES: ClassVar = {"1.0.0": "Aligned faces and region pairs."}
    BUILDER_CONFIGS: ClassVar = [
        tfds.core.BuilderConfig(name=name, description=description)
        for name, description in {
            records.FACES: "Every photo aligned, split by View 1's people.",
            records.REGION_PAIRS: "Seeded training pairs, and View 1's test pairs.",
            BENCHMARK_PAIRS: "View 1's training pairs, and View 2's ten folds.",
        }.items()
    ]

    def __init__(self, *, sample_pairs: int = DEFAULT_SAMPLE_PAIRS, seed: int = 0, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self._selection = Selection(self.builder_config.name, sample_pairs, seed)

    def _info(self) -> tfds.core.DatasetInfo:
        is_faces = self.builder_config.name == records.FACES
        return self.dataset_info_from_configs(
            features=records.face_features() if is_faces else records.region_pair_features(),
            homepage="http://vis-www.cs.umass.edu/lfw/",
            metadata=tfds.core.MetadataDict(),
        )

    def _download_and_prepare(
        self, dl_manager: tfds.download.DownloadManager, download_config: tfds.download.DownloadConfig
    ) -> None:
        # Read here because the download manager cannot tell a mistyped folder from none.
        self._manual_dir = download_config.manual_dir
        config = download_config.replace(max_shard_size=min(download_config.max_shard_size, _SHARD_BYTES))
        if not (config.beam_runner or config.beam_options):
            config = config.replace(beam_options=local_options())
        super()._download_and_prepare(dl_manager, config)
        for split, examples in self._plan.items():
            if (written := self.info.splits[split].num_examples) != len(examples):
                raise RuntimeError(f"the runner wrote {written} of the {len(examples)} records of {split}")

    def download_lfw(self, dl_manager: tfds.download.DownloadManager) -> Lfw:
        """Fetches the files in `checksums.tsv`, which TFDS checks."""
        urls = {info.filename: url for url, info in self.url_infos.items()}
        archive = tfds.download.Resource(
            url=urls["lfw.tgz"], extract_method=tfds.download.ExtractMethod.TAR_GZ
        )
        lists = {name: Path(dl_manager.download(urls[name])) for name in PAIR_LISTS}
        return Lfw(Path(dl_manager.download_and_extract(archive), "lfw"), lists)

    def _split_generators(self, dl_manager: tfds.download.DownloadManager) -> dict[str, beam.PTransform]:
        lfw = Lfw.in_folder(Path(self._manual_dir)) if self._manual_dir else self.download_lfw(dl_manager)
        self.info.metadata.update(self._selection.provenance(lfw))
        folds = lfw.folds()
        self._plan = self._selection.plan(lfw)
        return {split: self._generate_examples(examples, folds) for split, examples in self._plan.items()}

    def _generate_examples(self, examples: list[tuple[Path, ...]], folds: dict[str, int]) -> beam.PTransform:
        def labelled(path: Path) -> LabelledPhoto:
            person = path.parent.name
            return LabelledPhoto(str(path), f"{person}/{path.name}", person, FACE_BOX, folds.get(person, 0))

        if self.builder_config.name == records.FACES:
            return AlignedFaces([labelled(path) for (path,) in examples])
        return RegionPairs([(labelled(a), labelled(b)) for a, b in examples])
