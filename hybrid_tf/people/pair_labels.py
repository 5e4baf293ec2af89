"""Finding the column of a pair list that says whether its two photos show one person."""

from hybrid_tf.errors import HybridTFError
from hybrid_tf.people.photo_tables import PhotoTable
from hybrid_tf.people.tables import Row

LABEL_HEADINGS = ("same", "label", "match", "is_same")
_LABELS: dict[str | int | None, bool] = {
    **dict.fromkeys((1, "true", "yes", "y", "same"), True),
    **dict.fromkeys((0, -1, "false", "no", "n", "different"), False),
}


def label_in(row: Row, column: int) -> bool | None:
    return _LABELS.get(row.cell(column).lower(), _LABELS.get(row.number(column)))


def label_candidates(table: PhotoTable) -> list[int]:
    """The columns headed as a label. Without any, the one after the photos and all that look as it does."""
    if headed := table.headed(*LABEL_HEADINGS):
        return [column for column in headed if _holds_labels(table, column)] or headed[:1]
    after, taken = table.photos[1] + 1, table.headed("fold", "group")
    if after in taken or all(label_in(row, after) is None for row in table.rows):
        return []
    others = [column for column in table.other_columns if column not in taken]
    return [column for column in others if column == after or _holds_labels(table, column)]


def _holds_labels(table: PhotoTable, column: int) -> bool:
    """A few cells may be spoiled. Other numbers, as of a score or a count, must be rare."""
    rows = [row for row in table.rows if row.cell(column)]
    others = [row for row in rows if label_in(row, column) is None]
    numbers = sum(row.decimal(column) is not None for row in others)
    return len(others) < len(rows) / 2 and numbers <= len(rows) / 10


def label_column(table: PhotoTable, chosen: str | None) -> int:
    """`chosen` is a heading, or a column's number from 1."""
    columns = label_candidates(table) if chosen is None else _named(table, chosen)
    if len(columns) > 1:
        names = " or ".join(repr(table.column_name(column)) for column in columns)
        raise HybridTFError(f"{table.path}: the label could be column {names}; choose with --label COLUMN")
    if not columns:
        raise HybridTFError(
            f"{table.path}: line {table.rows[0].line} has no label; write 1 or 0 after the two photos "
            "or in a column headed 'same', or name the column with --label"
        )
    return columns[0]


def _named(table: PhotoTable, chosen: str) -> list[int]:
    others = table.other_columns
    if columns := table.headed(chosen) or [column for column in others if str(column + 1) == chosen]:
        return columns
    names = ", ".join(repr(table.column_name(column)) for column in others) or "none"
    raise HybridTFError(
        f"{table.path}: has no column {chosen!r} for --label; besides the photos it has {names}"
    )
