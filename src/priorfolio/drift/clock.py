"""Calendar days as the filter's time, in which trading days are equal steps."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from priorfolio.core.arrays import Indices, Matrix, Vector
from priorfolio.core.units import DAYS_A_YEAR

_DAILY_ABOVE = 73  # periods a year; a step of under five days
_LONGEST_CLOSURE = 12  # days; a longer silence is missing data, during which the drift moves


@dataclass(frozen=True, eq=False)
class Clock:
    """Counts steps from the opening of the first period."""

    days: Vector  # (rows,) the day on which each row's period ends
    closes: Indices  # (rows,) the same in steps; they skip where periods are absent
    periods_per_year: float
    daily: bool

    @classmethod
    def of_days(cls, days: Vector, periods_per_year: float) -> Self:
        waits, daily = np.diff(days), periods_per_year > _DAILY_ABOVE
        steps = np.maximum(np.rint(waits * periods_per_year / DAYS_A_YEAR), 1).astype(int)
        if daily:
            steps[waits <= _LONGEST_CLOSURE] = 1
        return cls(days, np.append(1, steps).cumsum(), periods_per_year, daily)

    @classmethod
    def undated(cls, rows: int, periods_per_year: float) -> Self:
        closes = np.arange(1, rows + 1)
        return cls(closes * DAYS_A_YEAR / periods_per_year, closes, periods_per_year, False)

    def steps_at(self, days: Vector) -> Vector:
        """A day without trading counts as the next close. Outside the history, days are days."""
        inside = days.clip(self.days[0], self.days[-1])
        steps: Vector = np.interp(inside, self.days, self.closes)
        steps += (days - inside) * self.periods_per_year / DAYS_A_YEAR
        if self.daily:
            return np.where((steps > 0) & (days <= inside), np.ceil(steps), steps)
        return steps

    def on_every_step(self, values: Matrix) -> Matrix:
        """(steps, assets) with NaN for the absent periods."""
        if self.closes[-1] == len(values):
            return values
        whole = np.full((self.closes[-1], values.shape[1]), np.nan)
        whole[self.closes - 1] = values
        return whole
