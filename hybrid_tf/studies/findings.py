"""A study's results beside the paper's, and what they say of its claims.

Trials are an array [T, N]: for each of T repeats and N test pairs, the share of verdicts that were right.
"""

import math
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
from pydantic import TypeAdapter

from hybrid_tf.storage import write_json

FORMAT_VERSION = 1
# In points. A claim that something changes nothing holds where the change is surely smaller than this.
_NEGLIGIBLE = 1.0


def _estimate(trials: np.ndarray) -> tuple[float, float]:
    """The mean in points, and its standard error from both the pairs and the repeats."""
    means = (trials.mean(axis=axis) for axis in (0, 1))
    variance = sum(each.var(ddof=1) / len(each) for each in means if len(each) > 1)
    return round(100 * float(trials.mean()), 3), round(100 * math.sqrt(variance), 3)


@dataclass(frozen=True)
class Cell:
    row: str
    column: str
    percent: float
    standard_error: float
    paper: float | None

    @classmethod
    def of(cls, row: str, column: str, trials: np.ndarray, paper: float | None = None) -> "Cell":
        return cls(row, column, *_estimate(trials), paper)

    def __str__(self) -> str:
        return f"{self.percent:.1f} ± {self.standard_error:.1f}" + (
            f" ({self.paper:.2f})" if self.paper else ""
        )


@dataclass(frozen=True)
class Claim:
    """The paper says that `difference` is above zero or, with `negligible`, that it is about zero."""

    text: str
    difference: float
    standard_error: float
    negligible: bool

    @classmethod
    def of(cls, text: str, better: np.ndarray, worse: np.ndarray, negligible: bool = False) -> "Claim":
        """Pair by pair, which cancels how hard each pair is."""
        return cls(text, *_estimate(better.astype(float) - worse), negligible)

    @property
    def verdict(self) -> str:
        lead = _NEGLIGIBLE - abs(self.difference) if self.negligible else self.difference
        if abs(lead) <= 2 * self.standard_error:
            return "too close to tell"
        return "held" if lead > 0 else "not held"


@dataclass(frozen=True)
class Findings:
    """`series` are further numbers for the plot, by name."""

    name: str
    method: str
    cells: list[Cell]
    claims: list[Claim]
    series: dict[str, list[float]] = field(default_factory=dict)
    format_version: int = FORMAT_VERSION

    def write(self, path: Path) -> None:
        write_json(path, TypeAdapter(Findings).dump_python(self, mode="json"))

    @classmethod
    def read(cls, path: Path) -> "Findings":
        return TypeAdapter(cls).validate_json(path.read_bytes())

    @property
    def rows(self) -> list[str]:
        return list(dict.fromkeys(cell.row for cell in self.cells))

    @property
    def columns(self) -> list[str]:
        return list(dict.fromkeys(cell.column for cell in self.cells))

    def markdown(self) -> str:
        cells = {(cell.row, cell.column): str(cell) for cell in self.cells}
        results = [[row, *(cells.get((row, column), "") for column in self.columns)] for row in self.rows]
        claims = [
            [each.text, f"{each.difference:+.2f} ± {each.standard_error:.2f}", each.verdict]
            for each in self.claims
        ]
        tables = (
            _table(["%, the paper's in brackets", *self.columns], results),
            _table(["claim", "points", "verdict"], claims),
        )
        return "\n\n".join([self.method, *tables]) + "\n"


def _table(header: list[str], rows: list[list[str]]) -> str:
    first, *rest = (f"| {' | '.join(row)} |" for row in (header, *rows))
    return "\n".join([first, "|---" * len(header) + "|", *rest])
