"""A manifest: a table with a photo's path, its person and, optionally, its five landmarks a row."""

import math
import os
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from hybrid_tf.data.collection import Collection, LabelledPhoto, Reject
from hybrid_tf.data.tables import Row, read_table
from hybrid_tf.errors import HybridTFError
from hybrid_tf.faces.geometry import LANDMARKS, box_around
from hybrid_tf.faces.photos import has_photo_suffix

_PERSON_HEADINGS = ("personid", "personname", "identity", "name", "subject", "label")
_COORDINATES = [f"{landmark}_{axis}" for landmark in LANDMARKS for axis in "xy"]
_HOW_TO_WRITE = "write a header such as path,person, then a photo and its person a row"


class _Columns(NamedTuple):
    path: int
    person: int
    landmarks: Sequence[int]


def read_manifest(path: Path, root: str | None = None) -> Collection:
    """Photos are relative to `root`, which may be a Beam address, and else to the manifest's folder."""
    rows = read_table(path, lambda row: len(row.cells) > 1 and _photo_columns(row))
    counts = Counter(filter(None, map(_photo_columns, rows)))
    if not counts:
        raise HybridTFError(f"{path}: no row names a photo; {_HOW_TO_WRITE}")
    [(photo_columns, _)] = counts.most_common(1)
    above = next(index for index, row in enumerate(rows) if _photo_columns(row))
    # A spoiled first row may stand between the header and the first photo.
    headers = [row for row in rows[:above] if {"person", *_PERSON_HEADINGS} & set(_headings(row))]
    header = headers[-1] if headers else None
    body = [row for row in rows[rows.index(header) + 1 if header else above :] if row.cells != _cells(header)]
    columns = _columns(path, header, body, photo_columns)
    return Collection.of(path, "manifest", _entries(body, columns, root or str(path.absolute().parent)))


def _cells(row: Row | None) -> list[str]:
    return row.cells if row else []


def _photo_columns(row: Row) -> tuple[int, ...]:
    return tuple(column for column, cell in enumerate(row.cells) if has_photo_suffix(cell))


def _headings(row: Row | None) -> list[str]:
    return [re.sub("[^a-z]", "", cell.lower()) for cell in _cells(row)]


def _columns(path: Path, header: Row | None, body: list[Row], photo_columns: tuple[int, ...]) -> _Columns:
    if len(photo_columns) > 1:
        raise HybridTFError(f"{path}: its rows name several photos each; {_HOW_TO_WRITE}")
    [photo], headings = photo_columns, _headings(header)
    others = sorted({column for row in body for column, cell in enumerate(row.cells) if cell} - {photo})
    if not header:
        if len(others) != 1:
            raise HybridTFError(f"{path}: no column is headed 'person'; {_HOW_TO_WRITE}")
        return _Columns(photo, others[0], ())
    named = [(column, heading) for column, heading in enumerate(headings) if column != photo]
    people = [column for column, heading in named if heading == "person"] or [
        column for column, heading in named if heading in _PERSON_HEADINGS
    ]
    if len(people) != 1:
        raise HybridTFError(f"{path}: cannot tell which column holds the person; head just one 'person'")
    wanted = {name: name.replace("_", "") for name in _COORDINATES}
    missing = [name for name, heading in wanted.items() if heading not in headings]
    if 0 < len(missing) < len(wanted):
        raise HybridTFError(f"{path}: has no column {missing[0]}; give all ten landmark columns, or none")
    return _Columns(photo, people[0], [] if missing else [headings.index(each) for each in wanted.values()])


def _entries(rows: list[Row], columns: _Columns, root: str) -> Iterator[LabelledPhoto | Reject]:
    for row in rows:
        name, person = row.cell(columns.path).replace("\\", "/"), row.cell(columns.person)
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
