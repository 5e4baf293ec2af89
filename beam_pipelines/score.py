"""Scoring pairs of photos in bulk."""

from collections.abc import Iterator, Mapping

import apache_beam as beam
from apache_beam.io.filesystems import FileSystems
from apache_beam.utils.shared import Shared

from beam_pipelines.files import local_copy, photo_bytes
from beam_pipelines.pairing import OncePerPhoto
from beam_pipelines.runners import Job, count
from hybrid_tf.data.collection import Reject
from hybrid_tf.data.tables import csv_line
from hybrid_tf.errors import PhotoError
from hybrid_tf.faces.choosing import Candidates, candidates_in
from hybrid_tf.model.folder import MODEL_FILES, TrainedModel
from hybrid_tf.model.manifest import BUNDLED_MODEL
from hybrid_tf.model.matching import best_matches
from hybrid_tf.model.scoring import PAIRS_AT_ONCE, PairScorer
from hybrid_tf.verdict import verdict_cells

# A photo's address, and its name in the list.
NamedPhoto = tuple[str, str]
_Found = tuple[str, Candidates | str]


def load_model(address: str | None) -> TrainedModel:
    """Without an address, each worker takes its own bundled model."""
    with local_copy(address or str(BUNDLED_MODEL), *MODEL_FILES) as folder:
        return TrainedModel.load(folder)


def score_job(
    pairs: Mapping[int, tuple[NamedPhoto, NamedPhoto]], output: str, model: str | None, threshold: float
) -> Job:
    return Job(
        OncePerPhoto(pairs, _find_face)
        | beam.BatchElements(PAIRS_AT_ONCE, PAIRS_AT_ONCE)
        | beam.ParDo(_ScorePairs(model, threshold)),
        len(pairs),
        beam.io.WriteToText(FileSystems.join(output, "scores"), ".csv", header="index,a,b,probability,same"),
    )


def _find_face(photo: NamedPhoto) -> _Found:
    address, name = photo
    try:
        candidates = candidates_in(photo_bytes(address, name), name)
    except PhotoError as error:
        return name, str(error)
    count("photos_aligned")
    return name, candidates


class _ScorePairs(beam.DoFn):
    def __init__(self, model: str | None, threshold: float) -> None:
        self._model, self._threshold, self._shared = model, threshold, Shared()

    def _load(self) -> PairScorer:
        count("models_loaded")
        return PairScorer(load_model(self._model))

    def process(self, batch: list[tuple[int, list[_Found]]]) -> Iterator[str | Reject]:
        rows, faces = [], []
        for index, ((name_a, a), (name_b, b)) in batch:
            if isinstance(a, Candidates) and isinstance(b, Candidates):
                rows.append((index, name_a, name_b))
                faces.append((a, b))
            else:
                yield Reject(f"pair {index}", str(a if isinstance(a, str) else b))
        for row, match in zip(rows, best_matches(self._shared.acquire(self._load), faces), strict=True):
            yield csv_line((*row, *verdict_cells(match.result(self._threshold))))
