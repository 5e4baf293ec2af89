"""Materialising pairs of faces as their 60 region pairs."""

from collections.abc import Iterable, Iterator, Sequence

import apache_beam as beam
import numpy as np
import tensorflow as tf

from beam_pipelines.align import AlignPhoto, LabelledPhoto, Record
from hybrid_tf.faces.geometry import REGIONS
from hybrid_tf.faces.regions import FACES_SPEC, crop_regions

# A pair's index, and "a" or "b".
_Place = tuple[int, str]


class RegionPairs(beam.PTransform):
    """A source of (index, region pair record). A photo is aligned once, however many pairs it is in."""

    def __init__(self, pairs: Sequence[tuple[LabelledPhoto, LabelledPhoto]]) -> None:
        super().__init__()
        self._pairs = pairs

    def expand(self, pipeline: beam.Pipeline) -> beam.PCollection:
        places: dict[LabelledPhoto, list[_Place]] = {}
        for index, pair in enumerate(self._pairs):
            for side, photo in zip("ab", pair, strict=True):
                places.setdefault(photo, []).append((index, side))
        return (
            pipeline
            | beam.Create([(where, photo) for photo, where in places.items()])
            | beam.ParDo(AlignPhoto())
            | beam.FlatMapTuple(_send_to_pairs)
            | beam.GroupByKey()
            | beam.MapTuple(_crop_pair)
        )


def _send_to_pairs(places: list[_Place], face: Record) -> Iterator[tuple[int, tuple[str, Record]]]:
    for index, side in places:
        yield index, (side, face)


@tf.function(input_signature=FACES_SPEC, autograph=False)
def _crop_all_regions(images: tf.Tensor, landmarks: tf.Tensor) -> dict[str, tf.Tensor]:
    return crop_regions(images, landmarks, REGIONS.values())


def _crop_pair(index: int, sides: Iterable[tuple[str, Record]]) -> tuple[int, Record]:
    faces = dict(sides)
    crops = _crop_all_regions(
        *(np.stack([faces[side][key] for side in "ab"]) for key in ("image", "landmarks"))
    )
    record: Record = {"index": index, "same": faces["a"]["person"] == faces["b"]["person"]}
    for row, side in enumerate("ab"):
        record[side] = {key: faces[side][key] for key in ("person", "photo", "sha256", "landmarks")}
        record[side]["regions"] = {name: crop.numpy()[row] for name, crop in crops.items()}
    beam.metrics.Metrics.counter("region_pairs", "same" if record["same"] else "different").inc()
    return index, record
