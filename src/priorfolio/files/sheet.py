"""A grid of cells, whatever kind of file it came from."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import zip_longest
from typing import Any, Self, cast

import numpy as np
import pandas as pd

from priorfolio.core.arrays import Indices, Mask, Matrix
from priorfolio.core.errors import InputError, listed
from priorfolio.files.cells import Cell, Cells, Row, text_of, texts_of
from priorfolio.files.options import DecimalMark

SEARCHED_ROWS = 200  # how far down a header is looked for


class NoTable(InputError):
    """The sheet holds no table of the kind asked for, so another sheet may."""


@dataclass(frozen=True, eq=False)
class Block:
    """The rows under a header, by column."""

    source: str
    lines: Indices  # (rows,)
    lengths: Indices  # (rows,) how many cells each row was written with
    numbers: Matrix  # (rows, columns) meaningful in the columns that are not in `texts`
    texts: "dict[int, Cells | pd.Categorical]"  # the columns still to be read cell by cell

    @classmethod
    def of_frame(cls, source: str, frame: pd.DataFrame, first_line: int) -> Self:
        """From columns numbered 0, 1, ... of numbers, or of objects that are cells."""
        texts = {
            column: pd.Categorical(frame[column])
            if isinstance(dtype, pd.CategoricalDtype)
            else frame[column].to_numpy(object)
            for column, dtype in enumerate(frame.dtypes)
            if dtype.kind not in "fiu"
        }
        rows, width = frame.shape
        if len(texts) == width:
            numbers = np.zeros((rows, width))
        else:
            for column in texts:
                frame[column] = 0.0
            numbers = frame.to_numpy(float)
        return cls(source, first_line + np.arange(rows), np.full(rows, width), numbers, texts)

    @property
    def width(self) -> int:
        return int(self.numbers.shape[1])

    def place(self, row: int) -> str:
        return f"{self.source}, line {self.lines[row]}"

    def cells(self, column: int) -> Cells:
        return np.asarray(self.texts.get(column, self.numbers[:, column]), dtype=object)

    def row(self, row: int) -> Row:
        cells: Row = self.numbers[row].tolist()
        for column, texts in self.texts.items():
            cells[column] = cast(Cell, texts[row])
        return cells

    def labels(self, column: int) -> tuple[Indices, list[str]]:
        """The distinct texts of a column in order of appearance, and each row's place in them."""
        stored: Any = self.texts.get(column, self.numbers[:, column])
        codes, cells = pd.factorize(stored, use_na_sentinel=False)
        written: Cells = np.array(texts_of(cells.tolist()), dtype=np.object_)
        merged, texts = pd.factorize(written)
        return merged[codes], texts.tolist()

    def keep(self, rows: Mask) -> Self:
        count = int(rows.sum())
        # A slice copies nothing, and most files lose no row or only a footer.
        kept = slice(count) if rows[:count].all() else rows
        return replace(
            self,
            lines=self.lines[kept],
            lengths=self.lengths[kept],
            numbers=self.numbers[kept],
            texts={column: cells[kept] for column, cells in self.texts.items()},
        )


@dataclass(frozen=True, eq=False, kw_only=True)
class Sheet:
    """Rows of cells. Subclasses for large files hold only the opening rows until asked."""

    source: str
    name: str  # the file's name without its endings
    rows: list[Row]
    lines: Sequence[int]  # where each row starts
    separator: str = ""  # none in a workbook
    notices: list[str] = field(default_factory=list)

    def whole(self) -> "Sheet":
        """The same sheet with all of its rows."""
        return self

    def block(
        self, start: int, text_columns: Collection[int] = (), mark: DecimalMark = "."
    ) -> Block:
        """The rows from `start` on. Columns not in `text_columns` may come back as numbers."""
        rows = self.rows[start:]
        lengths = np.array([len(row) for row in rows], dtype=int)
        width = max(map(len, self.rows), default=0)
        grid = np.full((len(rows), width), "", dtype=object)
        for position, row in enumerate(rows):
            grid[position, : len(row)] = row
        lines = np.array(self.lines[start:], dtype=int)
        return Block(self.source, lines, lengths, np.zeros(grid.shape), dict(enumerate(grid.T)))

    def turned(self) -> "Sheet":
        """Columns as rows. Messages then count columns where they say "line"."""
        rows = [list(column) for column in zip_longest(*self.whole().rows, fillvalue="")]
        return Sheet(
            source=f"{self.source} (columns counted as lines)",
            name=self.name,
            rows=rows,
            lines=range(1, len(rows) + 1),
            separator=self.separator,
            notices=self.notices,
        )

    def place(self, row: int) -> str:
        return f"{self.source}, line {self.lines[row]}"

    def note(self, inference: str) -> None:
        if (notice := f"{self.source}: {inference}") not in self.notices:
            self.notices.append(notice)

    def note_skipped(self, lines: Sequence[int], why: str) -> None:
        if lines:
            self.note(f"skipped line{'s' * (len(lines) > 1)} {listed(lines, 6)} ({why}).")

    def note_respelled(self, respelled: Mapping[str, str]) -> None:
        if respelled:
            pairs = (f'"{odd}" as "{usual}"' for odd, usual in respelled.items())
            self.note(f"read {listed(pairs, 6)}.")

    def note_preamble(self, end: int, used: Collection[int] = ()) -> None:
        filled = [
            row for row in range(end) if row not in used and any(map(text_of, self.rows[row]))
        ]
        self.note_skipped([self.lines[row] for row in filled], "above the data, not column names")


def changed_header(place: str) -> InputError:
    return InputError(
        "the column names change here.", place=place, hint="Give the file one header row."
    )


def stray_cell(text: str, place: str) -> InputError:
    return InputError(
        f'"{text}" is in a column that has no name.',
        place=place,
        hint="Name the column, or put quotes around a cell that contains the separator.",
    )
