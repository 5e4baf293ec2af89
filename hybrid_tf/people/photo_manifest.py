"""A manifest: a table with a photo's path, its person and, optionally, its five landmarks a row."""

import math
import os
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from hybrid_tf.errors import HybridTFError
from hybrid_tf.faces.geometry import LANDMARKS, box_around
from hybrid_tf.people.collection import Collection, LabelledPhoto, Reject, person_key
from hybrid_tf.people.photo_tables import PhotoTable, photo_columns, photo_path
from hybrid_tf.people.tables import Row, heading_key, read_table

# These are as often a school subject or a pose.
_VAGUE_HEADINGS = ("subject", "label")
PERSON_HEADINGS = ("person", "person_id", "person_name", "identity", "name", *_VAGUE_HEADINGS)
_OF_A_PHOTO = re.compile("file|image|img|photo|picture")
_ID = re.compile(r"id$|[ _](number|no\.?)$")
# What spreadsheets and databases write for a missing or a failed value, or for a number that they cut.
_NO_VALUE = re.compile(r"#(N/?[ADV]|\S+[!?])|Err:\d+|N/A|n/a|NULL|NaN|\d([.,]\d+)?[eE]\+\d+")
# Not three zeros, which may be a thousand.
_WHOLE_NUMBER = re.compile(r"(\d+)[.,]00?")
_COORDINATES = [f"{landmark}_{axis}" for landmark in LANDMARKS for axis in "xy"]
_HOW_TO_WRITE = "write a header such as path,person, then a photo and its person a row"


class _Columns(NamedTuple):
    path: int
    person: int
    id: int | None
    landmarks: Sequence[int]


def read_manifest(path: Path, root: str | None = None) -> Collection:
    """Photos are relative to `root`, which may be a Beam address, and else to the manifest's folder."""
    rows = read_table(path, lambda row: len(row.cells) > 1 and photo_columns(row))
    if not any(map(photo_columns, rows)):
        raise HybridTFError(f"{path}: no row names a photo; {_HOW_TO_WRITE}")
    root = root or str(path.absolute().parent)
    table = PhotoTable.of(path, rows, root, {*PERSON_HEADINGS, *_COORDINATES}, count=1)
    columns = _columns(table)
    people = [_label(row, columns.person) for row in table.rows]
    return Collection.of(
        path, "manifest", _kept_apart(list(_entries(table.rows, columns, root))), people=people
    )


def _label(row: Row, column: int) -> str:
    """A person or an id. A spreadsheet may have saved 17 as 17.0."""
    number = _WHOLE_NUMBER.fullmatch(row.cell(column))
    return number[1] if number else row.cell(column)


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
    person = _person_column(table, given_id := _id_column(table))
    missing = [name for name in _COORDINATES if not table.headed(name)]
    if 0 < len(missing) < len(_COORDINATES):
        raise HybridTFError(f"{path}: has no column {missing[0]}; give all ten landmark columns, or none")
    landmarks = [] if missing else [table.headed(name)[0] for name in _COORDINATES]
    return _Columns(table.photos[0], person, given_id, landmarks)


def _id_column(table: PhotoTable) -> int | None:
    """The column that gives an exact id beside each name. One headed `id` may instead number the rows."""
    if not (names := table.headed("person") or table.headed("name", "person_name")):
        return None
    if columns := table.headed("person_id"):
        return columns[0]
    for column in table.headed("id")[:1]:
        rows = [row for row in table.rows if photo_columns(row)]
        ids, people = [_label(row, column) for row in rows], {person_key(row.cell(names[0])) for row in rows}
        if len(rows) > 2 and ids in ([str(x + first) for x in range(len(rows))] for first in (0, 1)):
            return None
        if len(set(ids)) == len(rows) > len(people):
            raise HybridTFError(
                f"{table.path}: cannot tell whether 'id' keeps namesakes apart or numbers the photos; "
                "head it 'person_id' or 'photo_id'"
            )
        return column
    return None


def _person_column(table: PhotoTable, given_id: int | None) -> int:
    """The heading `person` settles it. Any other counts only where no second column could tell who is who."""
    if not (columns := table.headed("person")):
        columns = [column for column in table.headed(*PERSON_HEADINGS) if column != given_id]
        others = [column for column in table.other_columns if column not in (*columns, given_id)]
        columns += [column for column in others if columns and _is_rival(table, column, columns[0])]
    if len(columns) > 1:
        first, second = map(table.column_name, columns[:2])
        raise HybridTFError(
            f"{table.path}: cannot tell which column holds the person, {first} or {second}; "
            "head the one with the whole name 'person', and any that keeps namesakes apart 'person_id'"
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
        name, person = photo_path(row.cell(columns.path)), _label(row, columns.person)
        given_id = "" if columns.id is None else _label(row, columns.id)
        numbers = [row.decimal(column) for column in columns.landmarks if row.cell(column)]
        coordinates = [number for number in numbers if number is not None and math.isfinite(number)]
        if not (name and person):
            yield Reject(name, f"line {row.line} needs both a photo and a person")
        elif missing := _NO_VALUE.fullmatch(person) or _NO_VALUE.fullmatch(given_id):
            yield Reject(name, f"line {row.line} has {missing[0]} in place of a person")
        elif numbers and len(coordinates) != len(_COORDINATES):
            yield Reject(name, f"line {row.line} needs ten numbers for its landmarks, or none")
        else:
            box = box_around(coordinates) if coordinates else None
            yield LabelledPhoto(within(root, name), name, person, box, id=given_id or None)


def _kept_apart(entries: list[LabelledPhoto | Reject]) -> Iterator[LabelledPhoto | Reject]:
    """One id is one person. Namesakes get their ids after the name."""
    names: dict[str, str] = {}
    for photo in entries:
        if isinstance(photo, LabelledPhoto) and photo.id:
            names.setdefault(photo.id, photo.person)
    namesakes = Counter(map(person_key, names.values()))
    labels, taken = dict[str, str](), set[str]()
    for given_id, name in names.items():
        label = f"{name} (id {given_id})" if namesakes[person_key(name)] > 1 else name
        while person_key(label) in taken:  # Ids are exact, and names are not.
            label += "+"
        labels[given_id] = label
        taken.add(person_key(label))
    for entry in entries:
        if isinstance(entry, Reject) or not entry.id:
            yield entry
        elif person_key(name := names[entry.id]) != person_key(entry.person):
            yield Reject(
                entry.name, f"gives the id {entry.id} to {entry.person}, and another row gives it to {name}"
            )
        else:
            yield replace(entry, person=labels[entry.id], given_name=name)


def within(root: str, name: str) -> str:
    """Not with `Path`, which would spoil an address such as gs://bucket."""
    return name if "://" in name else os.path.join(root, name)  # noqa: PTH118
