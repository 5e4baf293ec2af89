"""The `hybrid_lfw` dataset."""

from pathlib import Path
from typing import Any, ClassVar

import apache_beam as beam
import tensorflow_datasets as tfds

from beam_pipelines.align import Record
from beam_pipelines.region_pairs import LabelledPair, region_pairs
from hybrid_tf.data import records
from hybrid_tf.people.collection import LabelledPhoto, Reject
from hybrid_tf.people.lfw import FACE_BOX, PAIR_LISTS, Lfw
from hybrid_tf.people.sampling import DEFAULT_SAMPLE_PAIRS
from tfds_builders.aligned import AligningBuilder
from tfds_builders.hybrid_lfw.selection import BENCHMARK_PAIRS, Selection


class Builder(AligningBuilder):
    """Builds from `--manual_dir` where one is given, and otherwise downloads LFW."""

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
        return self.dataset_info_from_configs(
            features=self._features,
            homepage="http://vis-www.cs.umass.edu/lfw/",
            metadata=tfds.core.MetadataDict(),
        )

    def download_lfw(self, dl_manager: tfds.download.DownloadManager) -> Lfw:
        """Fetches the files in `checksums.tsv`, which TFDS checks."""
        urls = {info.filename: url for url, info in self.url_infos.items()}
        archive = tfds.download.Resource(
            url=urls["lfw.tgz"], extract_method=tfds.download.ExtractMethod.TAR_GZ
        )
        lists = {name: Path(dl_manager.download(urls[name])) for name in PAIR_LISTS}
        return Lfw(Path(dl_manager.download_and_extract(archive), "lfw"), lists)

    def _split_generators(self, dl_manager: tfds.download.DownloadManager) -> dict[str, Any]:
        lfw = Lfw.in_folder(Path(self._manual_dir)) if self._manual_dir else self.download_lfw(dl_manager)
        self.info.metadata.update(self._selection.provenance(lfw))
        folds, plan = lfw.folds(), self._selection.plan(lfw)
        self._planned = {split: len(examples) for split, examples in plan.items()}

        def labelled(path: Path) -> LabelledPhoto:
            person = path.parent.name
            return LabelledPhoto(str(path), f"{person}/{path.name}", person, FACE_BOX, folds.get(person, 0))

        if self.builder_config.name == records.FACES:
            photos = {split: [labelled(path) for (path,) in examples] for split, examples in plan.items()}
            aligned = self._align([photo for some in photos.values() for photo in some], trust_boxes=True)
            return {split: self._generate_examples(aligned, some) for split, some in photos.items()}
        pairs = {
            split: [LabelledPair(labelled(a), labelled(b), a.parent == b.parent) for a, b in examples]
            for split, examples in plan.items()
        }
        return {
            split: region_pairs(dict(enumerate(some)), trust_boxes=True) | beam.Map(_by_index)
            for split, some in pairs.items()
        }


def _by_index(pair: Record | Reject) -> tuple[int, Record]:
    if isinstance(pair, Reject):
        raise ValueError(pair.reason)
    return pair["index"], pair
