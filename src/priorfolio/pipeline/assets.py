"""Checks the assets table, and reads the universe and the benchmark from it."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from priorfolio.core.arrays import Mask, Vector
from priorfolio.core.capacity import FACTOR_ASSETS
from priorfolio.core.errors import InputError, listed, nearest
from priorfolio.core.labels import folded, numbers, positions, require_distinct
from priorfolio.core.table import Table
from priorfolio.core.universe import Universe
from priorfolio.files.cells import keys
from priorfolio.files.numbers import is_number
from priorfolio.files.units import header_keys

KNOWN_COLUMNS = (
    *("market_cap", "benchmark", "shares", "weight", "price", "cost_bps"),
    *("lot", "currency", "dividend_yield", "kind", "expected_return"),
)
# Headers that people give to what they hold, and the column that each most likely means.
_LIKE_HOLDINGS = {
    **dict.fromkeys(keys("holding holdings held position positions current_shares"), "shares"),
    **dict.fromkeys(
        keys(
            "current allocation current_allocation current_holding current_holdings "
            "current_position value market_value mkt_value mkt_val current_value position_value "
            "holding_value total_value amount balance"
        ),
        "weight",
    ),
}


def by_asset(frame: Any, place: str) -> pd.DataFrame:
    """A table from Python, indexed by its `asset` column if it has one."""
    if isinstance(frame, pd.Series):
        frame = frame.to_frame(frame.name or "group")
    if not isinstance(frame, pd.DataFrame):
        raise InputError("expected a DataFrame indexed by asset.", place=place)
    return frame.set_index("asset") if "asset" in frame.columns else frame


def _holding_meant(header: str) -> str | None:
    known = (key for key, _ in header_keys(header) if key in _LIKE_HOLDINGS)
    return _LIKE_HOLDINGS.get(next(known, ""))


@dataclass(frozen=True, eq=False)
class Assets:
    table: Table

    @cached_property
    def universe(self) -> Universe:
        frame, source = self.table.frame, self.table.source
        if not len(frame.index):
            raise InputError("there are no assets.", place=source, hint="List one on each row.")
        FACTOR_ASSETS.check(len(frame.index), source)
        require_distinct(frame.index, source)
        columns = {}
        for header, column in frame.items():
            known = folded(header).replace(" ", "_")
            name = known if known in KNOWN_COLUMNS else str(header)
            if name in columns:
                raise InputError(f'there are two columns "{name}".', place=source, hint="Keep one.")
            columns[name] = column.infer_objects() if column.dtype == object else column
        return Universe(frame.index, columns)

    def has(self, column: str) -> bool:
        return column in self.universe.columns

    def numbers(self, column: str) -> Vector:
        """(assets,) NaN where blank, or where there is no such column."""
        if not self.has(column):
            return np.full(len(self.universe), np.nan)
        values = numbers(self.universe.columns[column], f"{self.table.source}, {column}")
        self.refuse(np.isinf(values), f"{column} is infinite for", "Give a finite number.")
        return values

    def refuse(self, wrong: Mask, problem: str, hint: str) -> None:
        if wrong.any():
            rows = wrong.nonzero()[0]
            place = self.table.place(int(rows[0])) if self.table.lines else self.table.source
            raise InputError(
                f"{problem} {listed(self.universe.labels[rows])}.", place=place, hint=hint
            )

    def signs(self, written: Mapping[str, str], source: str) -> list[str]:
        """(assets,) the currency `written` for each in another table; "" where there is none."""
        if not written:
            return [""] * len(self.universe)
        signs = [*written.values(), ""]
        return [signs[row] for row in positions(self.universe.labels, pd.Index([*written]), source)]

    def signs_in(self, column: str) -> list[str]:
        return self.signs(self.table.signs_in.get(column, {}), self.table.source)

    def unread_holdings(self) -> list[InputError]:
        """Without shares or weights, a column of positions would leave the book looking empty."""
        if self.has("shares") or self.has("weight"):
            return []
        return [
            InputError(
                f'the column "{name}" looks like holdings, but would be ignored.',
                place=self.table.source,
                hint=f'Did you mean "{meant}"? Give "shares" as quantities or "weight" as '
                "percentages, not money. If it is something else, rename it, like "
                f'"{name} score".',
            )
            for name, cells in self.universe.columns.items()
            if (meant := _holding_meant(name)) and any(is_number(str(cell)) for cell in cells)
        ]

    def misspelt_columns(self) -> list[InputError]:
        """A column that is almost a known one would otherwise pass for a mere attribute."""
        absent = [name for name in KNOWN_COLUMNS if not self.has(name)]
        return [
            InputError(
                f'the column "{name}" would be ignored.',
                place=self.table.source,
                hint=f'Did you mean "{meant}"? If not, give it a less similar name.',
            )
            for name in self.universe.columns
            if name not in KNOWN_COLUMNS
            and not _holding_meant(name)
            and (meant := nearest(name, absent, cutoff=0.8))
        ]

    def benchmark_column(self) -> str | None:
        present = [column for column in ("benchmark", "market_cap") if self.has(column)]
        return present[0] if present else None

    def benchmark_sizes(self, column: str) -> Vector:
        """Caps or weights, not yet normalised. A blank is zero only for cash."""
        sizes = self.numbers(column)
        sizes = np.where(np.isnan(sizes) & self.universe.cash, 0.0, sizes)
        what = "market cap" if column == "market_cap" else "benchmark weight"
        hint = "Fill it in, or write 0 for an asset outside the benchmark."
        self.refuse(np.isnan(sizes), f"the {what} is blank for", hint)
        self.refuse(sizes < 0, f"the {what} is negative for", "A benchmark holds nothing short.")
        if not sizes.any():
            raise InputError(f"every {what} is zero.", place=self.table.source, hint=hint)
        return sizes

    def cost_rates(self, cost: float | Vector | None) -> Vector:
        """(assets,) decimals of the value traded: `cost_bps`, else `cost`. Cash trades free."""
        general = np.where(self.universe.cash, 0.0, 0.0 if cost is None else cost)
        if not self.has("cost_bps"):
            return general
        own = self.numbers("cost_bps")
        hint = "Give basis points: 10 is 0.1% of the value traded."
        self.refuse((own < 0) | (own > 2000), "cost_bps is not from 0 to 2,000 for", hint)
        return np.where(np.isnan(own), general, own / 10_000)
