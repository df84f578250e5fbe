"""Any table of dated numbers as plain arrays: oldest first, one row a day."""

from collections.abc import Hashable, Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import pandas as pd

from priorfolio.core.arrays import Indices, Mask, Matrix
from priorfolio.core.errors import InputError, listed
from priorfolio.core.table import Table
from priorfolio.history.dates import NO_DATE, Days, iso, read_days

MOST_NAMED = 40  # faults named in one error; past it the fault is the file's, not a cell's
_DATE_HEADINGS = {"date", "dates", "datetime", "time", "timestamp", "day", "month", "period"}
_BLANKS = {"", ".", "-", "--", "na", "n/a", "#n/a", "#n/a n/a", "nan", "null", "none"}


@dataclass(frozen=True, eq=False)
class Panel:
    days: Days  # (rows,) ascending; row numbers from 0 if not `dated`
    values: Matrix  # (rows, assets) NaN where missing; may be the caller's memory, so never written
    names: Sequence[Hashable]
    source: str
    dated: bool = True

    def rows(self, kept: slice | Mask | Indices) -> Self:
        return replace(self, days=self.days[kept], values=self.values[kept])

    def when(self, row: int | np.integer[Any]) -> str:
        return iso(self.days[row]) if self.dated else f"row {self.days[row] + 1}"

    def named(self, assets: Iterable[Any], most: int = 12) -> str:
        return listed((self.names[asset] for asset in assets), most)

    def cells(self, marked: Mask) -> str:
        """`CHRL on 2021-02-28 (0)` for each marked cell."""
        assets, rows = marked.T.nonzero()
        shown = [
            f"{self.names[asset]} on {self.when(row)} ({self.values[row, asset]:g})"
            for asset, row in zip(assets[:MOST_NAMED], rows, strict=False)
        ]
        return listed(shown + [""] * (len(rows) - len(shown)), MOST_NAMED)


@dataclass(frozen=True, eq=False)
class Layout:
    """Where a table keeps its dates and its assets."""

    frame: pd.DataFrame  # one column an asset
    days: Days | None
    adjusted: frozenset[str]
    notices: tuple[str, ...]


def layout_of(table: Table) -> Layout:
    frame, adjusted, notices = table.frame, table.adjusted, []
    if isinstance(frame.index, pd.MultiIndex):
        raise InputError(
            "The rows have several levels of labels.",
            place=table.source,
            hint="Give one row a date and one column an asset, for example with .unstack().",
        )
    days = read_days(frame.index, table.source)
    if days is None:
        frame, days = _take_date_column(frame, table.source)
    if isinstance(frame.columns, pd.MultiIndex):
        frame, field = _one_field(frame, table.source)
        notices.append(f'{table.source}: took the "{field}" columns.')
        if _folded(field) == "adjclose":
            adjusted = frozenset(map(str, frame.columns))
    return Layout(frame, days, adjusted, tuple(notices))


def _folded(label: Hashable) -> str:
    return "".join(filter(str.isalpha, str(label))).casefold()


def _take_date_column(frame: pd.DataFrame, place: str) -> tuple[pd.DataFrame, Days | None]:
    for position, (label, dtype) in enumerate(frame.dtypes.items()):
        headed = _folded(label) in _DATE_HEADINGS
        if headed or dtype.kind == "M" or (position == 0 and dtype.kind == "O"):
            column = pd.Index(frame.iloc[:, position])
            # A column of prices held as text may read as years.
            if not headed and dtype.kind == "O" and all(str(cell).isdigit() for cell in column):
                continue
            if (days := read_days(column, place)) is not None:
                return frame.iloc[:, np.arange(frame.shape[1]) != position], days
    return frame, None


def _one_field(frame: pd.DataFrame, place: str) -> tuple[pd.DataFrame, Hashable]:
    """The closing prices from columns labelled by field and asset, in either order."""
    choices = []
    for level in range(2 if frame.columns.nlevels == 2 else 0):
        fields = frame.columns.get_level_values(level)
        for field, count in fields.value_counts().items():
            closing = _folded(field) in ("adjclose", "close")
            if closing or count == len(fields):
                # yfinance leaves an "Adj Close" column for failed downloads alone.
                rank = (closing, count, _folded(field) == "adjclose")
                choices.append((rank, level, field, np.asarray(fields == field)))
    if not choices:
        raise InputError(
            'The columns have several levels of labels, and no "Close" or "Adj Close" among them.',
            place=place,
            hint="Give one column an asset.",
        )
    _, level, field, chosen = max(choices, key=lambda choice: choice[0])
    return frame.iloc[:, chosen].droplevel(level, axis=1), field


def read_panel(
    layout: Layout,
    source: str,
    notices: list[str],
    *,
    names: Sequence[Hashable] | None = None,
    until: int | None = None,
    allow_undated: bool = False,
) -> Panel:
    """The columns `names` up to the day `until`. Other columns and later rows are not looked at."""
    frame, names = _columns(layout.frame, names, source)
    if layout.days is None and not allow_undated and len(frame):
        raise InputError(
            "The rows have no dates, so their frequency is unknown.",
            place=source,
            hint="Give the dates as the index or the first column. For a history without dates, "
            "oldest first, state the frequency: periods_per_year = 12 for months.",
        )
    dated = layout.days is not None
    days = np.arange(len(frame)) if layout.days is None else layout.days
    if dated and until is not None and not (seen := days <= until).all():
        count = int(seen.sum())
        frame, days = frame.iloc[:count] if seen[:count].all() else frame.iloc[seen], days[seen]
    panel = Panel(days, np.empty((0, 0)), names, source, dated)
    panel = without_empty_rows(replace(panel, values=_numbers(frame, panel)), notices)
    if (panel.days == NO_DATE).any():
        count = int((panel.days == NO_DATE).sum())
        raise InputError(
            f"{counted(count, 'row')} with values but no date.",
            place=source,
            hint="Date those rows or remove them.",
        )
    return panel if (panel.days[1:] > panel.days[:-1]).all() else _in_order(panel, notices)


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def _columns(
    frame: pd.DataFrame, names: Sequence[Hashable] | None, place: str
) -> tuple[pd.DataFrame, list[Hashable]]:
    labels: list[Hashable] = list(frame.columns.tolist())
    names = labels if names is None else list(names)
    position = {label: place for place, label in enumerate(labels)}
    if len(position) < len(labels):
        repeated = set(frame.columns[frame.columns.duplicated()]).intersection(names)
        if repeated:
            raise InputError(
                f"More than one column is called {listed(sorted(map(str, repeated)))}.",
                place=place,
                hint="Rename or remove the repeats.",
            )
    if names == labels:
        return frame, names
    if absent := [name for name in names if name not in position]:
        raise InputError(
            f"There is no column for {listed(absent, MOST_NAMED)}.",
            place=place,
            hint="Add the columns, or remove those assets from the universe.",
        )
    return frame.take([position[name] for name in names], axis=1), names


def _numbers(frame: pd.DataFrame, panel: Panel) -> Matrix:
    cells = frame.to_numpy()
    if cells.dtype.kind in "fiu":
        return cells.astype(np.float64, copy=False)
    values = np.empty(frame.shape, order="F")
    faults: list[str] = []
    for asset, (name, column) in enumerate(frame.items()):
        if column.dtype.kind not in "fiu":
            text = column.astype(object).map(str).astype(object)
            numbers = pd.to_numeric(text, errors="coerce")
            for row in (numbers.isna() & column.notna()).to_numpy().nonzero()[0]:
                if text.iloc[row].strip().casefold() not in _BLANKS:
                    faults.append(f'{name} on {panel.when(row)} ("{text.iloc[row]}")')
                    break
            # Python's float is exact; pandas' parser can be off in the last digit.
            column = text.where(numbers.notna(), "nan").map(float)
        values[:, asset] = column.to_numpy(dtype=np.float64, na_value=np.nan)
    if faults:
        raise InputError(
            f"Some cells are not numbers: {listed(faults, MOST_NAMED)}.",
            place=panel.source,
            hint="Give one column of numbers an asset, and leave a missing value blank.",
        )
    return values


def without_empty_rows(panel: Panel, notices: list[str]) -> Panel:
    # Only rows that are empty at both edges need a full look.
    suspects: Mask = np.logical_and.reduce(
        np.isnan(panel.values[:, :: max(len(panel.names) - 1, 1)]), 1
    )
    if not suspects.any():
        return panel
    suspects[suspects] = np.isnan(panel.values[suspects]).all(axis=1)
    if not suspects.any():
        return panel
    notices.append(f"{panel.source}: dropped {counted(int(suspects.sum()), 'empty row')}.")
    return panel.rows(~suspects)


def _in_order(panel: Panel, notices: list[str]) -> Panel:
    """Sorted, with the rows of one date merged."""
    if (panel.days[1:] < panel.days[:-1]).any():
        notices.append(f"{panel.source}: sorted the rows by date.")
        panel = panel.rows(np.argsort(panel.days, kind="stable"))
    firsts = np.flatnonzero(np.diff(panel.days, prepend=panel.days[0] - 1))
    if len(firsts) == len(panel.days):
        return panel
    low, high = np.fmin.reduceat(panel.values, firsts), np.fmax.reduceat(panel.values, firsts)
    merged = replace(panel, days=panel.days[firsts], values=low)
    rows, assets = (~np.isclose(low, high, rtol=1e-9, atol=0, equal_nan=True)).nonzero()
    if len(rows):
        conflicts = (
            f"{panel.names[a]} on {merged.when(r)} ({low[r, a]:.10g} and {high[r, a]:.10g})"
            for r, a in zip(rows.tolist(), assets.tolist(), strict=True)
        )
        raise InputError(
            f"One date has two values: {listed(conflicts, MOST_NAMED)}.",
            place=panel.source,
            hint="Keep one row a date.",
        )
    repeats = counted(len(panel.days) - len(firsts), "repeated row")
    notices.append(f"{panel.source}: dropped {repeats}.")
    return merged


def spans(present: Mask) -> tuple[Indices, Indices]:
    """(assets,) each: the first and the last row with a value."""
    return present.argmax(axis=0), len(present) - 1 - present[::-1].argmax(axis=0)


def runs(marked: Mask) -> tuple[Indices, Indices, Indices]:
    """The asset, first row and length of every run of marked rows, by asset and then by row."""
    padded = np.zeros((marked.shape[1], len(marked) + 2), dtype=bool)
    padded[:, 1:-1] = marked.T
    assets, edges = np.divmod(np.flatnonzero(padded[:, 1:] != padded[:, :-1]), len(marked) + 1)
    return assets[::2], edges[::2], edges[1::2] - edges[::2]
