"""A manifest: a table with a photo's path, its person and, optionally, its five landmarks a row."""

import math
import os
import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from hybrid_tf.data.collection import Collection, LabelledPhoto, Reject, person_key
from hybrid_tf.data.photo_tables import PhotoTable, photo_columns, photo_path
from hybrid_tf.data.tables import Row, heading_key, read_table
from hybrid_tf.errors import HybridTFError
from hybrid_tf.faces.geometry import LANDMARKS, box_around

# These are as often a school subject or a pose.
_VAGUE_HEADINGS = ("subject", "label")
PERSON_HEADINGS = ("person", "person_id", "person_name", "identity", "name", *_VAGUE_HEADINGS)
_OF_A_PHOTO = re.compile("file|image|img|photo|picture")
_ID = re.compile(r"id$|[ _](number|no\.?)$")
# What spreadsheets and databases write for a missing or a failed value.
_NO_VALUE = re.compile(r"#(N/?[ADV]|\S+[!?])|Err:\d+|N/A|n/a|NULL|NaN")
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
    for row in table.rows:
        if len(photos := photo_columns(row)) > 1:
            raise HybridTFError(f"{path}: line {row.line} names several photos; {_HOW_TO_WRITE}")
        if table.header.cells and photos and any(row.cells[len(table.header.cells) :]):
            raise HybridTFError(
                f"{path}: line {row.line} has more cells than the header; "
                "put quotes around a name with a comma, or give every column a heading"
            )
    person = _person_column(table)
    missing = [name for name in _COORDINATES if not table.headed(name)]
    if 0 < len(missing) < len(_COORDINATES):
        raise HybridTFError(f"{path}: has no column {missing[0]}; give all ten landmark columns, or none")
    landmarks = [] if missing else [table.headed(name)[0] for name in _COORDINATES]
    return _Columns(table.photos[0], person, landmarks)


def _person_column(table: PhotoTable) -> int:
    """The heading `person` settles it. Any other counts only where no second column could tell who is who."""
    if not (columns := table.headed("person")):
        columns = table.headed(*PERSON_HEADINGS)
        columns += [
            x for x in table.other_columns if columns and x != columns[0] and _is_rival(table, x, columns[0])
        ]
    if len(columns) > 1:
        first, second = map(table.column_name, columns[:2])
        raise HybridTFError(
            f"{table.path}: cannot tell which column holds the person, {first} or {second}; "
            "head just one 'person', with a whole name or an id that nobody shares"
        )
    if len(columns := columns or table.other_columns) != 1:
        raise HybridTFError(f"{table.path}: no column is headed 'person'; {_HOW_TO_WRITE}")
    return columns[0]


def _is_rival(table: PhotoTable, column: int, chosen: int) -> bool:
    """Whether a column may hold the real name, the rest of the name, or an id that tells namesakes apart."""
    heading = table.header.cell(column).casefold()
    if _OF_A_PHOTO.search(heading):
        return False
    if "name" in heading:
        return True
    is_vague, may_be_id = heading_key(table.header.cell(chosen)) in _VAGUE_HEADINGS, _ID.search(heading)
    if not (is_vague or may_be_id):
        return False
    rows = [row for row in table.rows if row.cell(column) and photo_columns(row)]
    if is_vague and any(row.cell(column)[0].isalpha() for row in rows):
        return True
    ids = {(person_key(row.cell(chosen)), row.cell(column)) for row in rows}
    is_an_id = may_be_id and len({value for _, value in ids}) == len(ids)
    return bool(is_an_id) and len({name for name, _ in ids}) < len(ids)


def _entries(rows: Sequence[Row], columns: _Columns, root: str) -> Iterator[LabelledPhoto | Reject]:
    for row in rows:
        name, person = photo_path(row.cell(columns.path)), row.cell(columns.person)
        numbers = [row.decimal(column) for column in columns.landmarks if row.cell(column)]
        coordinates = [number for number in numbers if number is not None and math.isfinite(number)]
        if not (name and person):
            yield Reject(name, f"line {row.line} needs both a photo and a person")
        elif _NO_VALUE.fullmatch(person):
            yield Reject(name, f"line {row.line} has {person} in place of a person")
        elif numbers and len(coordinates) != len(_COORDINATES):
            yield Reject(name, f"line {row.line} needs ten numbers for its landmarks, or none")
        else:
            box = box_around(coordinates) if coordinates else None
            yield LabelledPhoto(within(root, name), name, person, box)


def within(root: str, name: str) -> str:
    """Not with `Path`, which would spoil an address such as gs://bucket."""
    return name if "://" in name else os.path.join(root, name)  # noqa: PTH118
