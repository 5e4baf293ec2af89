"""The `hybrid_lfw` dataset."""

import dataclasses
from collections.abc import Sequence
from pathlib import Path
from typing import Any, ClassVar

import apache_beam as beam
import tensorflow_datasets as tfds

from beam_pipelines.align import AlignedFaces, LabelledPhoto
from beam_pipelines.region_pairs import RegionPairs
from beam_pipelines.runners import local_options
from hybrid_tf.data import records
from hybrid_tf.data.lfw import FACE_BOX, PAIR_LISTS, Lfw
from hybrid_tf.data.sampling import draw_pairs, random_stream

BENCHMARK_PAIRS = "benchmark_pairs"
_SAMPLE_SHARES = {"convnet": 0.6, "rbm": 0.3, "validation": 0.1}
# TFDS holds a whole shard in memory while it writes it.
_SHARD_BYTES = 128 << 20

# A split's records before alignment: one photo for a face, two for a region pair.
Plan = dict[str, list[tuple[Path, ...]]]


@dataclasses.dataclass
class Config(tfds.core.BuilderConfig):
    """`sample_pairs` is the size of the seeded sample in `region_pairs`, over its three training splits."""

    sample_pairs: int = 2000
    seed: int = 0

    def plan(self, lfw: Lfw) -> Plan:
        if self.name == BENCHMARK_PAIRS:
            plan: Plan = {"dev_train": [pair.paths for pair in lfw.pairs("pairsDevTrain.txt")]}
            for pair in lfw.pairs("pairs.txt"):
                plan.setdefault(f"fold_{pair.fold}", []).append(pair.paths)
            return plan
        photos = {
            split: [path for person in people for path in lfw.photos[person]]
            for split, people in lfw.splits(self.seed).items()
        }
        if self.name == records.FACES:
            return {split: [(path,) for path in paths] for split, paths in photos.items()}
        plan = {split: self._sample(split, photos[split]) for split in _SAMPLE_SHARES}
        return plan | {"test": [pair.paths for pair in lfw.pairs("pairsDevTest.txt")]}

    def _sample(self, split: str, paths: Sequence[Path]) -> list[tuple[Path, ...]]:
        count = 2 * max(1, round(self.sample_pairs * _SAMPLE_SHARES[split] / 2))
        pairs = draw_pairs(
            [path.parent.name for path in paths], count, random_stream(self.seed, "sample", split)
        )
        return [(paths[a], paths[b]) for a, b in zip(pairs.a, pairs.b, strict=True)]

    def provenance(self, lfw: Lfw) -> dict[str, Any]:
        """Everything that decides the records. A built dataset keeps it as its metadata."""
        return {
            "collection": "lfw",
            "fingerprint": lfw.fingerprint,
            "split_source": lfw.split_source,
            "seed": self.seed,
            "sample_pairs": self.sample_pairs if self.name == records.REGION_PAIRS else None,
        }


class Builder(tfds.core.GeneratorBasedBuilder):
    """Builds from `--manual_dir` where one is given, and otherwise downloads LFW."""

    VERSION = tfds.core.Version(records.FORMAT_VERSION)
    RELEASE_NOTES: ClassVar = {"1.0.0": "Aligned faces and region pairs."}
    BUILDER_CONFIGS: ClassVar = [
        Config(name=records.FACES, description="Every photo aligned, split by View 1's people."),
        Config(name=records.REGION_PAIRS, description="Seeded training pairs, and View 1's test pairs."),
        Config(name=BENCHMARK_PAIRS, description="View 1's training pairs, and View 2's ten folds."),
    ]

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
        self.info.metadata.update(self.builder_config.provenance(lfw))
        folds = lfw.folds()
        return {
            split: self._generate_examples(examples, folds)
            for split, examples in self.builder_config.plan(lfw).items()
        }

    def _generate_examples(self, examples: list[tuple[Path, ...]], folds: dict[str, int]) -> beam.PTransform:
        def labelled(path: Path) -> LabelledPhoto:
            person = path.parent.name
            return LabelledPhoto(str(path), f"{person}/{path.name}", person, FACE_BOX, folds.get(person, 0))

        if self.builder_config.name == records.FACES:
            return AlignedFaces([labelled(path) for (path,) in examples])
        return RegionPairs([(labelled(a), labelled(b)) for a, b in examples])
