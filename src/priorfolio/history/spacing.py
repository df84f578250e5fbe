"""How often a history is sampled, as its dates show."""

from dataclasses import dataclass

import numpy as np

from priorfolio.core.arrays import Mask
from priorfolio.core.errors import InputError
from priorfolio.history.dates import YEAR, Days, weekday
from priorfolio.history.panel import Panel, runs

# Days from one close to the next. Lunar New Year and Japan's Golden Week reach 11; the US bank
# holiday of 1933, 12. Anything longer is missing data.
LONGEST_CLOSURE = 12
RESAMPLE = 'Give every asset one frequency, for example with prices.resample("ME").last().'
_NAMED = {
    52: "weekly",
    26: "fortnightly",
    24: "half-monthly",
    12: "monthly",
    4: "quarterly",
    2: "half-yearly",
    1: "yearly",
}
_DAILY_BELOW = 5  # days; a typical step this long is no weekend
_NEW_SPACING = 3  # long steps in a row; fewer are gaps


@dataclass(frozen=True, eq=False)
class Spacing:
    name: str  # "daily", "monthly", ...
    periods_per_year: float
    long: Mask  # (rows - 1,) steps that skip a period or more
    short: Mask  # (rows - 1,) an unfinished period, at either end only


def typical_step(days: Days) -> float:
    """The median count of days between rows."""
    steps = np.sort(days[1:] - days[:-1])
    return float(steps[(len(steps) - 1) // 2]) if len(steps) else 1.0


def is_daily(days: Days) -> bool:
    return typical_step(days) < _DAILY_BELOW


def spacing_of(panel: Panel) -> Spacing:
    """Read the frequency from two or more dates, and refuse one that changes."""
    steps, typical = panel.days[1:] - panel.days[:-1], typical_step(panel.days)
    if typical < _DAILY_BELOW:
        long, short = steps > LONGEST_CLOSURE, np.zeros(len(steps), dtype=bool)
        _refuse_a_change(panel, steps >= _DAILY_BELOW, short)
        return Spacing("daily", _trading_days_a_year(panel.days, ~long), long, short)
    # A holiday can move the end of a week by four days.
    slack = max(4.0, 0.4 * typical)
    long, short = steps > typical + slack, steps < typical - slack
    _refuse_a_change(panel, long, short)
    shown = YEAR / float(steps[~long & ~short].mean())
    nearest = min(_NAMED, key=lambda count: abs(shown / count - 1))
    if abs(shown / nearest - 1) < 0.05:
        return Spacing(_NAMED[nearest], float(nearest), long, short)
    return Spacing(f"{YEAR / shown:.0f}-day", shown, long, short)


def _trading_days_a_year(days: Days, ordinary: Mask) -> float:
    """The days a year that the market could open, times the share on which it did.

    Counting open days, not calendar days, keeps a short history from depending on how many
    weekends it happens to span.
    """
    open_days = np.bincount(weekday(days), minlength=7) > 0
    calendar = open_days[weekday(np.arange(days[0], days[-1] + 1))].cumsum()[days - days[0]]
    possible = (calendar[1:] - calendar[:-1])[ordinary].sum()
    return float(YEAR * open_days.sum() / 7 * ordinary.sum() / possible)


def _refuse_a_change(panel: Panel, long: Mask, short: Mask) -> None:
    if not short[1:-1].any() and np.count_nonzero(long) < _NEW_SPACING:
        return
    odd = short.copy()
    odd[0] &= odd[1]
    odd[-1] &= odd[-2]
    for _, first, length in zip(*runs(long[:, None]), strict=True):
        odd[first : first + length] = length >= _NEW_SPACING
    if not odd.any():
        return
    step = int((odd != odd[0]).argmax())
    before = typical_step(panel.days[: step + 1])
    after = typical_step(panel.days[step : step + 1 + (_NEW_SPACING if odd[0] else 1)])
    raise InputError(
        f"The spacing of the dates changes at {panel.when(step + 1)}, from about {before:.0f} "
        f"to about {after:.0f} days, so the returns would not be comparable.",
        place=panel.source,
        hint=f"{RESAMPLE} Or shorten the window to start after that date.",
    )
