"""Dated returns and their frequency."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import pandas as pd

from priorfolio.core.arrays import Matrix, read_only
from priorfolio.core.errors import InputError

# With fewer returns than this, a volatility's standard error is over a fifth of its size.
FEWEST_RETURNS = 12


def has_missing(values: Matrix) -> bool:
    """Whether any cell is NaN, in one pass and with no temporary."""
    return bool(np.isnan(values.min(initial=0.0)))


@dataclass(frozen=True, eq=False)
class Returns:
    """Simple returns over equal steps, oldest first."""

    dates: pd.DatetimeIndex  # (periods,) the end of each period; all NaT for an undated history
    values: Matrix  # (periods, assets) decimals; NaN where there is none, never a made-up zero
    periods_per_year: float

    def __post_init__(self) -> None:
        object.__setattr__(self, "values", read_only(self.values))

    def before(self, date: pd.Timestamp) -> Self:
        """All that a decision at the close of `date` can see."""
        if self.dates.hasnans:
            raise InputError("A history without dates cannot be cut at a date.", hint="Add dates.")
        end = int(self.dates.searchsorted(date, side="right"))
        return replace(self, dates=self.dates[:end], values=self.values[:end])
