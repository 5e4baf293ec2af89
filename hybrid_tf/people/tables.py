"""Text tables, read as spreadsheets save them and written so that spreadsheets open them safely."""

import csv
import io
import itertools
import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

from hybrid_tf.errors import HybridTFError

_DELIMITERS = ",\t;|"
_ROWS_SAMPLED = 1_000
_NOT_TEXT = "not a UTF-8 text table; save it as CSV UTF-8"
# Joined files keep their byte-order marks, and text from a web page has zero-width spaces.
_INVISIBLE = dict.fromkeys((0xFEFF, 0x200B))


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


def heading_key(heading: str) -> str:
    """One for spellings that differ in letter case, spaces, punctuation or a unit in brackets."""
    return re.sub(r"(?<=.)[(\[].*[)\]]|[\W_]", "", heading.casefold())


def read_text(path: Path) -> str:
    try:
        text = path.read_text(encoding="utf-8")
    except OSError as error:
        raise HybridTFError(f"{path}: cannot be read ({error.strerror}); check the path") from None
    except UnicodeDecodeError:
        raise HybridTFError(f"{path}: {_NOT_TEXT}") from None
    if "\0" in text:
        raise HybridTFError(f"{path}: {_NOT_TEXT}")
    return text.translate(_INVISIBLE)


def read_table(path: Path, makes_sense: Callable[[Row], object]) -> list[Row]:
    """The rows that are not empty. The separator is the one under which most of them make sense."""
    text = read_text(path)

    def sensible_rows(delimiter: str) -> int:
        return sum(bool(makes_sense(row)) for row in itertools.islice(_rows(text, delimiter), _ROWS_SAMPLED))

    try:
        return list(_rows(text, max(_DELIMITERS, key=sensible_rows)))
    except csv.Error:
        raise HybridTFError(f"{path}: has a cell too long for a table; look for a quote left open") from None


def _rows(text: str, delimiter: str) -> Iterator[Row]:
    reader = csv.reader(io.StringIO(text), delimiter=delimiter, skipinitialspace=True)
    line = 1
    for cells in reader:
        row, line = Row(line, [cell.strip() for cell in cells]), reader.line_num + 1
        # Excel's own first line names the separator.
        if any(row.cells) and not (row.line == 1 and re.fullmatch("sep=.?", row.cell(0))):
            yield row


def as_text(cell: str) -> str:
    """Stops a spreadsheet from running a name as a formula."""
    return f"'{cell}" if cell.startswith(("=", "+", "-", "@")) else cell


def csv_line(cells: Iterable[object]) -> str:
    """Without its line end."""
    line = io.StringIO()
    csv.writer(line).writerow(as_text(str(cell)) for cell in cells)
    return line.getvalue().removesuffix("\r\n")
