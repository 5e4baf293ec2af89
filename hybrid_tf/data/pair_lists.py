"""Reading lists of photo pairs: tables as spreadsheets save them, and LFW's own lists."""

from collections import Counter
from dataclasses import dataclass
from pathlib import Path

from hybrid_tf.data.tables import Row, read_table
from hybrid_tf.errors import HybridTFError
from hybrid_tf.faces.photos import has_photo_suffix

_LABEL_HEADINGS = ("same", "label", "match", "is_same", "issame")
_LABELS: dict[str | int | None, bool] = {
    **dict.fromkeys((1, "true", "yes", "y", "same"), True),
    **dict.fromkeys((0, -1, "false", "no", "n", "different"), False),
}


@dataclass(frozen=True, slots=True)
class ListedPair:
    """One row of a list. `a` and `b` are as written, and `folder` is what they are relative to.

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


def read_pair_list(path: Path, root: Path | None = None) -> list[ListedPair]:
    """Reads every row of a list, in order. Photos are relative to `root`, else to the list's folder."""
    rows = read_table(path, lambda row: _lfw_pair(row) or _photo_columns(row))
    folder = root or path.parent
    if any(_photo_columns(row) for row in rows):
        return _table_pairs(rows, folder)
    if any(_lfw_pair(row) for row in rows):
        return _lfw_pairs(rows, folder / "lfw" if (folder / "lfw").is_dir() else folder)
    raise HybridTFError(
        f"{path}: no row names two photos; write each row as a.jpg,b.jpg, "
        "or in LFW's order: name,n1,n2 or name1,n1,name2,n2"
    )


def _photo_columns(row: Row) -> tuple[int, int] | None:
    columns = [column for column, cell in enumerate(row.cells) if has_photo_suffix(cell)]
    return (columns[0], columns[1]) if len(columns) > 1 else None


def _table_pairs(rows: list[Row], folder: Path) -> list[ListedPair]:
    [((a, b), _)] = Counter(filter(None, map(_photo_columns, rows))).most_common(1)

    def names_a_photo(row: Row) -> bool:
        cells = filter(None, (row.cell(a), row.cell(b)))
        return any(has_photo_suffix(cell) or (folder / cell[:255]).is_file() for cell in cells)

    # Whatever stands above the first photo is a title or the header.
    first = next(index for index, row in enumerate(rows) if names_a_photo(row))
    header = rows[first - 1].cells if first else []
    headings = {cell.lower(): column for column, cell in enumerate(header)}
    label = next((column for heading, column in headings.items() if heading in _LABEL_HEADINGS), b + 1)
    return [
        ListedPair(
            row.line,
            folder,
            row.cell(a),
            row.cell(b),
            same=_LABELS.get(row.cell(label).lower(), _LABELS.get(row.number(label))),
            error=None if row.cell(a) and row.cell(b) else f"line {row.line}: expected two photo paths",
            fold=row.number(headings["fold"]) if "fold" in headings else None,
            group=row.cell(headings["group"]) if "group" in headings else None,
        )
        for row in rows[first:]
        if row.cells != header
    ]


def _lfw_pair(row: Row) -> tuple[str, str, bool] | None:
    """Reads `name n1 n2` (one person) or `name1 n1 name2 n2` (two)."""
    name, first = row.cell(0), row.number(1)
    same = not row.cell(3)
    other, second = (name, row.number(2)) if same else (row.cell(2), row.number(3))
    if not (name and first and other and second):
        return None
    return f"{name}/{name}_{first:04d}.jpg", f"{other}/{other}_{second:04d}.jpg", same


def _lfw_pairs(rows: list[Row], folder: Path) -> list[ListedPair]:
    # A title, a header or the counts have no number beyond two cells. A spoiled first pair still has one.
    first = next(
        index for index, row in enumerate(rows) if any(row.cells[2:]) and any(map(row.number, (1, 2, 3)))
    )
    # View 2 starts with its number of folds, and of positive pairs in each.
    fold_size = 2 * (rows[first - 1].number(1) or 0) if first and rows[first - 1].number(0) else 0
    pairs = []
    for index, row in enumerate(rows[first:]):
        fold = index // fold_size + 1 if fold_size else None
        if pair := _lfw_pair(row):
            pairs.append(ListedPair(row.line, folder, *pair, fold=fold))
        else:
            error = f"line {row.line}: expected 'name n1 n2' or 'name1 n1 name2 n2'"
            pairs.append(ListedPair(row.line, folder, row.cell(0), row.cell(1), fold=fold, error=error))
    return pairs
