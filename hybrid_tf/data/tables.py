"""Text tables, read as spreadsheets save them and written so that spreadsheets open them safely."""

import csv
import io
import itertools
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

from hybrid_tf.errors import HybridTFError

_DELIMITERS = ",\t;|"
_ROWS_SAMPLED = 1_000


@dataclass(frozen=True, slots=True)
class Row:
    line: int
    cells: list[str]

    def cell(self, column: int) -> str:
        return self.cells[column] if column < len(self.cells) else ""

    def decimal(self, column: int) -> float | None:
        try:
            return float(self.cell(column).replace(",", "."))
        except ValueError:
            return None

    def number(self, column: int) -> int | None:
        """A whole number, however a spreadsheet wrote it: 1, 1.0 or 1,0."""
        value = self.decimal(column)
        return int(value) if value is not None and value.is_integer() else None


def read_text(path: Path) -> str:
    try:
        return path.read_text(encoding="utf-8-sig")
    except OSError as error:
        raise HybridTFError(f"{path}: cannot be read ({error.strerror}); check the path") from None
    except UnicodeDecodeError:
        raise HybridTFError(f"{path}: not a UTF-8 text table; save it as CSV UTF-8") from None


def read_table(path: Path, makes_sense: Callable[[Row], object]) -> list[Row]:
    """The rows that are not empty. The separator is the one under which most of them make sense."""
    text = read_text(path)

    def sensible_rows(delimiter: str) -> int:
        return sum(bool(makes_sense(row)) for row in itertools.islice(_rows(text, delimiter), _ROWS_SAMPLED))

    try:
        return list(_rows(text, max(_DELIMITERS, key=sensible_rows)))
    except csv.Error:
        raise HybridTFError(f"{path}: not a UTF-8 text table; save it as CSV UTF-8") from None


def _rows(text: str, delimiter: str) -> Iterator[Row]:
    reader = csv.reader(io.StringIO(text), delimiter=delimiter, skipinitialspace=True)
    rows = (Row(reader.line_num, [cell.strip() for cell in cells]) for cells in reader)
    return (row for row in rows if any(row.cells))


def as_text(cell: str) -> str:
    """Stops a spreadsheet from running a name as a formula."""
    return f"'{cell}" if cell.startswith(("=", "+", "-", "@")) else cell


def csv_line(cells: Iterable[object]) -> str:
    """Without its line end."""
    line = io.StringIO()
    csv.writer(line).writerow(as_text(str(cell)) for cell in cells)
    return line.getvalue().removesuffix("\r\n")
