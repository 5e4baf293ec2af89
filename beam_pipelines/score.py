"""Scoring pairs of photos in bulk."""

import tempfile
from collections.abc import Iterator, Mapping
from pathlib import Path

import apache_beam as beam
from apache_beam.io.filesystems import FileSystems
from apache_beam.utils.shared import Shared

from beam_pipelines.files import is_local, local_copy, photo_bytes
from beam_pipelines.pairing import once_per_photo, photo_uses
from beam_pipelines.runners import Job, count
from beam_pipelines.staging import staging_folder
from hybrid_tf.errors import PhotoError
from hybrid_tf.inference.engine import PAIR_BATCH_SIZE
from hybrid_tf.inference.template import Template
from hybrid_tf.inference.verifier import Verifier
from hybrid_tf.people.collection import Reject
from hybrid_tf.people.tables import csv_line
from hybrid_tf.presets.folder import MODEL_FILES, Preset
from hybrid_tf.presets.names import DEFAULT_PRESET
from hybrid_tf.verdict import Result, csv_cells

_HEADER = "index,a,b,probability,same,verdict,reason"
# A photo's address, and its name in the list.
NamedPhoto = tuple[str, str]
# That name, and the photo's template or why it has none.
_Encoded = tuple[str, Template | str]


def load_verifier(address: str) -> Verifier:
    """Takes a preset's name, or a model folder on any file system."""
    with local_copy(address, *MODEL_FILES) as folder:
        return Verifier.load(folder)


def score_job(
    pairs: Mapping[int, tuple[NamedPhoto, NamedPhoto]], output: str, model: str, threshold: float
) -> Job:
    files = {}
    # Workers that write to a bucket may not see this machine's files. Each has the bundled model.
    if is_local(model) and not is_local(output) and model != DEFAULT_PRESET:
        with tempfile.TemporaryDirectory() as scratch:
            Preset.read(model).write(folder := Path(scratch, "model"))
            files, model = (
                {name: (folder / name).read_bytes() for name in MODEL_FILES},
                staging_folder(output),
            )
    worker = _Worker(model, threshold)
    return Job(
        photo_uses(pairs),
        once_per_photo(worker.encode)
        | beam.BatchElements(PAIR_BATCH_SIZE, PAIR_BATCH_SIZE)
        | beam.FlatMap(worker.compare),
        len(pairs),
        beam.io.WriteToText(FileSystems.join(output, "scores"), ".csv", header=_HEADER),
        files,
    )


class _Worker:
    """Both steps share one Verifier in each process."""

    def __init__(self, model: str, threshold: float) -> None:
        self._model, self._threshold, self._shared = model, threshold, Shared()

    def _load(self) -> Verifier:
        count("models_loaded")
        return load_verifier(self._model)

    def encode(self, photo: NamedPhoto) -> _Encoded:
        address, name = photo
        try:
            template = self._shared.acquire(self._load).encode(photo_bytes(address))
        except PhotoError as error:
            return name, str(error.about(name))
        count("photos_aligned")
        return name, template

    def compare(self, batch: list[tuple[int, list[_Encoded]]]) -> Iterator[str | Reject]:
        rows, templates = [], []
        for index, ((name_a, a), (name_b, b)) in batch:
            if isinstance(a, Template) and isinstance(b, Template):
                rows.append((index, name_a, name_b))
                templates.append((a, b))
            else:
                yield Reject(f"pair {index}", str(a if isinstance(a, str) else b))
        outcomes = self._shared.acquire(self._load).verify_many(templates, threshold=self._threshold)
        for row, outcome in zip(rows, outcomes, strict=True):
            if isinstance(outcome, Result):
                yield csv_line((*row, *csv_cells(outcome).values()))
            else:
                yield Reject(f"pair {row[0]}", str(outcome))
