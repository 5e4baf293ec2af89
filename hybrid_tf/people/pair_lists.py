"""Reading lists of photo pairs: tables as spreadsheets save them, and LFW's own lists."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from hybrid_tf.errors import HybridTFError
from hybrid_tf.people.pair_labels import LABEL_HEADINGS, label_candidates, label_column, label_in
from hybrid_tf.people.photo_tables import PhotoTable, photo_columns, photo_path
from hybrid_tf.people.tables import Row, read_table


@dataclass(frozen=True, slots=True)
class ListedPair:
    """One row of a list. `a` and `b` are its photos, and `folder` is what they are relative to.

    `same` is None where the row has no label, `fold` and `group` where the list has none, and `error`
    is set where the row does not name two photos.
    """

    line: int
    folder: Path
    a: str
    b: str
    same: bool | None = None
    fold: int | None = None
    error: str | None = None
    group: str | None = None

    @property
    def paths(self) -> tuple[Path, Path]:
        return self.folder / self.a, self.folder / self.b


@dataclass(frozen=True)
class LabelledList:
    """`label_column` is a heading or a number from 1, and None for LFW's lists, whose rows need no label.

    `has_folds` is whether any row names a fold, be it readable or not.
    """

    pairs: list[ListedPair]
    label_column: str | None = None
    has_folds: bool = False


def read_pair_list(path: Path, root: Path | None = None) -> list[ListedPair]:
    """Reads every row of a list, in order. Photos are relative to `root`, else to the list's folder.

    Where it is unclear which column is the label, the pairs have none.
    """
    folder = root or path.parent
    table = _read(path, folder, None)
    if not isinstance(table, PhotoTable):
        return table
    columns = label_candidates(table)
    return _table_pairs(table, folder, columns[0] if len(columns) == 1 else None)


def read_labelled_list(path: Path, root: Path | None = None, label: str | None = None) -> LabelledList:
    """As `read_pair_list`, but the label's column must be clear, or be named by `label`."""
    folder = root or path.parent
    table = _read(path, folder, label)
    if not isinstance(table, PhotoTable):
        if label is not None:
            raise HybridTFError(f"{path}: is in LFW's form, which has no label column; leave out --label")
        return LabelledList(table)
    column, folds = label_column(table, label), table.headed("fold")
    for heading in ("fold", "group"):
        if len(table.headed(heading)) > 1:
            raise HybridTFError(f"{path}: several columns are headed {heading!r}; rename all but one")
    has_folds = bool(folds) and folds[0] in table.other_columns
    return LabelledList(_table_pairs(table, folder, column), table.column_name(column), has_folds)


def _read(path: Path, folder: Path, label: str | None) -> PhotoTable | list[ListedPair]:
    """A table, or the pairs of one of LFW's lists."""
    rows = read_table(path, lambda row: _lfw_pair(row) or photo_columns(row)[1:])
    if any(photo_columns(row)[1:] for row in rows):
        known = {*LABEL_HEADINGS, "fold", "group", *([label] if label and not label.isdigit() else [])}
        return PhotoTable.of(path, rows, str(folder), known, count=2)
    if any(_lfw_pair(row) for row in rows):
        return _lfw_pairs(rows, folder / "lfw" if (folder / "lfw").is_dir() else folder)
    raise HybridTFError(
        f"{path}: no row names two photos; write each row as a.jpg,b.jpg, "
        "or in LFW's order: name,n1,n2 or name1,n1,name2,n2"
    )


def _table_pairs(table: PhotoTable, folder: Path, label: int | None) -> list[ListedPair]:
    (a, b, *_), folds, groups = table.photos, table.headed("fold"), table.headed("group")
    return [
        ListedPair(
            row.line,
            folder,
            photo_path(row.cell(a)),
            photo_path(row.cell(b)),
            same=None if label is None else label_in(row, label),
            error=None if row.cell(a) and row.cell(b) else f"line {row.line}: expected two photo paths",
            fold=row.number(folds[0]) if folds else None,
            group=row.cell(groups[0]) if groups else None,
        )
        for row in table.rows
    ]


def _lfw_pair(row: Row) -> tuple[str, str, bool] | None:
    """Reads `name n1 n2` (one person) or `name1 n1 name2 n2` (two)."""
    name, first = row.cell(0), row.number(1)
    same = not row.cell(3)
    other, second = (name, row.number(2)) if same else (row.cell(2), row.number(3))
    if not (name and first and other and second):
        return None
    return f"{name}/{name}_{first:04d}.jpg", f"{other}/{other}_{second:04d}.jpg", same


def _lfw_pairs(rows: Sequence[Row], folder: Path) -> list[ListedPair]:
    # A title, a header or the counts have no number beyond two cells. A spoiled first pair still has one.
    first = next(
        index for index, row in enumerate(rows) if any(row.cells[2:]) and any(map(row.number, (1, 2, 3)))
    )
    # View 2 starts with its number of folds, and of positive pairs in each. View 1 has only the latter.
    counts = [row for row in rows[:first] if row.number(0)]
    fold_size = 2 * (counts[-1].number(1) or 0) if counts else 0
    headers = [row.cells for row in rows[:first] if any(row.cells[2:])]
    start = rows.index(counts[-1]) + 1 if counts else first
    pairs = []
    for index, row in enumerate(row for row in rows[start:] if row.cells not in headers):
        fold = index // fold_size + 1 if fold_size else None
        if pair := _lfw_pair(row):
            pairs.append(ListedPair(row.line, folder, *pair, fold=fold))
        else:
            error = f"line {row.line}: expected 'name n1 n2' or 'name1 n1 name2 n2'"
            pairs.append(ListedPair(row.line, folder, row.cell(0), row.cell(1), fold=fold, error=error))
    return pairs
