"""A manifest: a table with a photo's path, its person and, optionally, its five landmarks a row."""

import math
import os
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from hybrid_tf.data.collection import Collection, LabelledPhoto, Reject
from hybrid_tf.data.photo_tables import PhotoTable, photo_columns, photo_path
from hybrid_tf.data.tables import Row, read_table
from hybrid_tf.errors import HybridTFError
from hybrid_tf.faces.geometry import LANDMARKS, box_around

PERSON_HEADINGS = ("person", "person_id", "person_name", "identity", "name", "subject", "label")
_COORDINATES = [f"{landmark}_{axis}" for landmark in LANDMARKS for axis in "xy"]
_HOW_TO_WRITE = "write a header such as path,person, then a photo and its person a row"


class _Columns(NamedTuple):
    path: int
    person: int
    landmarks: Sequence[int]


def read_manifest(path: Path, root: str | None = None) -> Collection:
    """Photos are relative to `root`, which may be a Beam address, and else to the manifest's folder."""
    rows = read_table(path, lambda row: len(row.cells) > 1 and photo_columns(row))
    if not any(map(photo_columns, rows)):
        raise HybridTFError(f"{path}: no row names a photo; {_HOW_TO_WRITE}")
    root = root or str(path.absolute().parent)
    table = PhotoTable.of(path, rows, root, {*PERSON_HEADINGS, *_COORDINATES}, count=1)
    columns = _columns(table)
    people = [row.cell(columns.person) for row in table.rows]
    return Collection.of(path, "manifest", _entries(table.rows, columns, root), people=people)


def _columns(table: PhotoTable) -> _Columns:
    path = table.path
    if len(table.photos) > 1:
        raise HybridTFError(f"{path}: its rows name several photos each; {_HOW_TO_WRITE}")
    people = table.headed("person") or table.headed(*PERSON_HEADINGS)
    if len(people) > 1:
        raise HybridTFError(f"{path}: cannot tell which column holds the person; head just one 'person'")
    if not people and len(people := table.other_columns) != 1:
        raise HybridTFError(f"{path}: no column is headed 'person'; {_HOW_TO_WRITE}")
    missing = [name for name in _COORDINATES if not table.headed(name)]
    if 0 < len(missing) < len(_COORDINATES):
        raise HybridTFError(f"{path}: has no column {missing[0]}; give all ten landmark columns, or none")
    landmarks = [] if missing else [table.headed(name)[0] for name in _COORDINATES]
    return _Columns(table.photos[0], people[0], landmarks)


def _entries(rows: Sequence[Row], columns: _Columns, root: str) -> Iterator[LabelledPhoto | Reject]:
    for row in rows:
        name, person = photo_path(row.cell(columns.path)), row.cell(columns.person)
        numbers = [row.decimal(column) for column in columns.landmarks if row.cell(column)]
        coordinates = [number for number in numbers if number is not None and math.isfinite(number)]
        if not (name and person):
            yield Reject(name, f"line {row.line} needs both a photo and a person")
        elif numbers and len(coordinates) != len(_COORDINATES):
            yield Reject(name, f"line {row.line} needs ten numbers for its landmarks, or none")
        else:
            box = box_around(coordinates) if coordinates else None
            yield LabelledPhoto(within(root, name), name, person, box)


def within(root: str, name: str) -> str:
    """Not with `Path`, which would spoil an address such as gs://bucket."""
    return name if "://" in name else os.path.join(root, name)  # noqa: PTH118
