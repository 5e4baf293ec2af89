"""The layout that pair lists and manifests share: titles, a header, units, and rows that name photos."""

import os
import re
from collections import Counter
from collections.abc import Sequence, Set
from dataclasses import dataclass
from pathlib import Path

from hybrid_tf.errors import HybridTFError
from hybrid_tf.faces.photos import has_photo_suffix
from hybrid_tf.people.tables import Row, heading_key

_UNIT = re.compile(
    r"[(\[<].*[)\]>]|units?|(file|image|photo)? ?(path|name)?|text|str(ing)?|int(eger)?|float|number|id"
    r"|bool(ean)?|px|pixels?|(0|1|yes|y|true) ?(/|or) ?(0|1|no|n|false)",
    re.IGNORECASE,
)
# Such as "first photo".
_DESCRIPTION = re.compile(r"([a-z]+ )*(file|image|path|photo|picture)( [a-z]+)*", re.IGNORECASE)


def photo_columns(row: Row) -> tuple[int, ...]:
    return tuple(column for column, cell in enumerate(row.cells) if has_photo_suffix(cell))


def photo_path(cell: str) -> str:
    """Windows writes backslashes."""
    return cell.replace("\\", "/")


@dataclass(frozen=True)
class PhotoTable:
    """`photos` are the columns that name photos. `rows` include the spoiled ones, to be reported in place."""

    path: Path
    photos: tuple[int, ...]
    header: Row
    rows: Sequence[Row]

    @classmethod
    def of(cls, path: Path, rows: Sequence[Row], folder: str, known: Set[str], count: int) -> "PhotoTable":
        """Some row must name `count` photos in `folder`. The `known` headings tell a header from a title."""
        _check_quotes(path, rows)
        layouts = Counter(columns for columns in map(photo_columns, rows) if len(columns) >= count)
        [(photos, _)] = layouts.most_common(1)

        def names_a_photo(row: Row) -> bool:
            cells = [photo_path(row.cell(column)) for column in photos]
            # Not `Path.is_file`, which raises for a title that is too long to be a name.
            exist = (os.path.isfile(Path(folder, cell)) for cell in cells)  # noqa: PTH113
            return len(photo_columns(row)) >= count or any(map(has_photo_suffix, cells)) or any(exist)

        first = next(index for index, row in enumerate(rows) if names_a_photo(row))
        header = _header(rows[:first], rows[first], photos, known)
        under = [row for row in rows[:first] if row.line > header.line] if header.cells else []
        units = [row.cells for row in under if _holds_units(row, rows[first:])]
        body = [
            row
            for row in (*under, *rows[first:])
            if row.cells not in units and not _repeats(path, header, row)
        ]
        return cls(path, photos, header, body)

    @property
    def other_columns(self) -> list[int]:
        """Those that hold anything but the photos."""
        filled = {column for row in self.rows for column, cell in enumerate(row.cells) if cell}
        return sorted(filled - set(self.photos))

    def headed(self, *headings: str) -> list[int]:
        """The columns, other than the photos', that have one of these headings in any spelling."""
        keys = set(map(heading_key, headings)) - {""}
        return [
            column
            for column, cell in enumerate(self.header.cells)
            if heading_key(cell) in keys and column not in self.photos
        ]

    def column_name(self, column: int) -> str:
        """Its heading where that is its own, and else its number from 1."""
        heading = " ".join(self.header.cell(column).split())
        return heading if self.headed(heading) == [column] else str(column + 1)


def _header(above: Sequence[Row], first: Row, photos: Sequence[int], known: Set[str]) -> Row:
    """The row with the most known headings, or else the fullest. Without one, a row of no cells."""
    keys = set(map(heading_key, known))

    def merit(row: Row) -> tuple[int, int, bool, int]:
        others = [cell for column, cell in enumerate(row.cells) if column not in photos]
        filled = [cell for cell in row.cells if cell]
        only_units = all(map(_UNIT.fullmatch, filled))
        return sum(heading_key(cell) in keys for cell in others), len(filled), not only_units, row.line

    # A title has one cell, or stops short of the table's columns.
    width = sum(map(bool, first.cells))
    headers = [row for row in above if merit(row)[1] > 1 and (merit(row)[0] or merit(row)[1] >= width)]
    headers = headers or [row for row in above if merit(row)[0]]
    last = [row for row in above[-1:] if merit(row)[1] > 1 and all(map(row.cell, photos))]
    return max(headers or last, key=merit, default=Row(0, []))


def _holds_units(row: Row, body: Sequence[Row]) -> bool:
    """Not a spoiled first row, which names no unit, or has a label or a person that comes again."""
    filled = {column: cell for column, cell in enumerate(row.cells) if cell.strip("-:= ")}
    if any(
        other.cell(column) == cell
        for other in body
        if other.cells != row.cells
        for column, cell in filled.items()
    ):
        return False
    return not filled or any(
        _UNIT.fullmatch(cell) or _DESCRIPTION.fullmatch(cell) for cell in filled.values()
    )


def _repeats(path: Path, header: Row, row: Row) -> bool:
    """Joined files each bring their header."""
    if not header.cells or photo_columns(row):
        return False
    ours, theirs = ([key for key in map(heading_key, each.cells) if key] for each in (header, row))
    if ours != theirs and sorted(ours) == sorted(theirs):
        raise HybridTFError(f"{path}: line {row.line} heads the columns in another order; keep to one order")
    return bool(ours) and ours == theirs


def _check_quotes(path: Path, rows: Sequence[Row]) -> None:
    """A quote that is never closed makes one cell of the rows after it."""
    for row in rows:
        for line in (line for cell in row.cells for line in cell.split("\n")[1:]):
            cells = re.split(r"\s*[,\t;|]\s*", line)
            if len(cells) > 1 and any(map(has_photo_suffix, cells)):
                raise HybridTFError(
                    f"{path}: line {row.line} opens a quote that takes in other rows; close it"
                )
