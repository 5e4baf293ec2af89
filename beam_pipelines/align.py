"""Aligning photos in Beam."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import apache_beam as beam

from hybrid_tf.faces.alignment import align_box
from hybrid_tf.faces.photos import photo_hash, read_photo

Record = dict[str, Any]

_DOUBTFUL_CONFIDENCE = 0.8


@dataclass(frozen=True)
class LabelledPhoto:
    """A photo whose face is known to lie in `box`. `name` is its path within its collection."""

    path: str
    name: str
    person: str
    box: tuple[float, float, float, float]
    fold: int = 0


class AlignPhoto(beam.DoFn):
    """(key, LabelledPhoto) → (key, face record). A doubtful face is counted and kept: lists may name it."""

    def process(self, element: tuple[Any, LabelledPhoto]) -> Iterator[tuple[Any, Record]]:
        key, photo = element
        face = align_box(read_photo(photo.path, photo.path), photo.box)
        beam.metrics.Metrics.counter("faces", "aligned").inc()
        if float(face.confidence) < _DOUBTFUL_CONFIDENCE:
            beam.metrics.Metrics.counter("faces", "doubtful").inc()
        record = {
            "person": photo.person,
            "photo": photo.name,
            "sha256": photo_hash(Path(photo.path)),
            "fold": photo.fold,
            **{name: tensor.numpy() for name, tensor in face._asdict().items()},
        }
        yield key, record


class AlignedFaces(beam.PTransform):
    """A source of (photo name, face record)."""

    def __init__(self, photos: Sequence[LabelledPhoto]) -> None:
        super().__init__()
        self._photos = photos

    def expand(self, pipeline: beam.Pipeline) -> beam.PCollection:
        return (
            pipeline | beam.Create([(photo.name, photo) for photo in self._photos]) | beam.ParDo(AlignPhoto())
        )
