"""A table together with where it came from."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import pandas as pd


@dataclass(frozen=True, eq=False)
class Table:
    """What a reader hands on. A DataFrame from Python is wrapped in one, so checks are shared."""

    frame: pd.DataFrame
    source: str  # a file's name, or an argument's
    lines: Sequence[int] | None = None  # the file's line for each row of the frame
    notices: tuple[str, ...] = ()  # what was inferred, repaired or dropped
    # Currency signs seen in the cells: by asset, the sign or code as written ("$", "GBp").
    currency_signs: Mapping[str, str] = field(default_factory=dict)
    # Assets whose prices the file itself declares adjusted for splits.
    adjusted: frozenset[str] = frozenset()
    in_decimals: bool = False  # the file said percent, and its figures are converted already
    # Currency signs by column and then asset, where a row's amounts need not share a currency.
    signs_in: Mapping[str, Mapping[str, str]] = field(default_factory=dict)

    def place(self, row: int) -> str:
        """Where the user finds row number `row` (from 0) of the frame."""
        if self.lines is None:
            return f"{self.source}, row {row + 1}"
        return f"{self.source}, line {self.lines[row]}"
