"""Files that a job's workers read. They lie in its output folder until it has finished."""

import pickle
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import apache_beam as beam
from apache_beam.io.filesystems import FileSystems

from beam_pipelines.files import is_local, matching, remote_errors

# A longer list goes into files, because runners limit the size of a job's graph: Dataflow to 10 MB.
_INPUTS_PER_FILE = 2_000


def staging_folder(output: str) -> str:
    return FileSystems.join(output, "staged")


def stage(output: str, files: Mapping[str, bytes]) -> list[str]:
    """Returns the files' addresses."""
    addresses = [FileSystems.join(staging_folder(output), name) for name in files]
    for address, content in zip(addresses, files.values(), strict=True):
        with remote_errors(address), FileSystems.create(address) as file:
            file.write(content)
    return addresses


def source_of(inputs: Sequence[Any], output: str) -> beam.PTransform:
    if len(inputs) <= _INPUTS_PER_FILE:
        return beam.Create(inputs)
    starts = range(0, len(inputs), _INPUTS_PER_FILE)
    files = {f"inputs-{start}": pickle.dumps(inputs[start : start + _INPUTS_PER_FILE]) for start in starts}
    return beam.Create(stage(output, files)) | beam.FlatMap(_read_inputs) | beam.Reshuffle()


def _read_inputs(address: str) -> Iterable[Any]:
    with FileSystems.open(address) as file:
        return pickle.loads(file.read())


def remove_staged(output: str) -> None:
    if files := matching(FileSystems.join(staging_folder(output), "*")):
        FileSystems.delete([staging_folder(output)] if is_local(output) else files)
