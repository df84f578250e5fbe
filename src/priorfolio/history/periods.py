"""The window, and the returns over its whole single periods."""

import math
from dataclasses import dataclass, replace

import numpy as np

from priorfolio.core.arrays import Matrix
from priorfolio.core.errors import InputError, listed
from priorfolio.core.units import years_before
from priorfolio.history.dates import YEAR, Days, day_of, timestamp
from priorfolio.history.options import HistoryOptions
from priorfolio.history.panel import Panel
from priorfolio.history.spacing import Spacing, spacing_of, typical_step

_CONVENTION = 0.15  # 252 a year for 261 is a convention; 252 for 365, or for 12, is a mistake


@dataclass(frozen=True, eq=False)
class Periods:
    returns: Panel
    opens: Days  # (rows,) the day on which each period opens
    quotes: Matrix  # (rows, assets) the table's own price or return at each period's end


def in_window(panel: Panel, prices: bool, options: HistoryOptions) -> Panel:
    """The rows whose returns end inside the window, with the price before the first of them."""
    if options.window is None:
        return panel
    if not panel.dated:
        first = len(panel.days) - round(options.window * (options.periods_per_year or 1))
    elif options.window * YEAR > panel.days[-1] - panel.days[0] + 31:
        return panel
    else:
        opening = day_of(years_before(timestamp(panel.days[-1]), options.window))
        if typical_step(panel.days[-13:]) > 25:
            opening += 4  # a month's last trading day moves by a few days from year to year
        first = int(panel.days.searchsorted(opening, side="right"))
    return panel.rows(slice(min(max(first - prices, 0), len(panel.days) - 1), None))


def agreed_spacing(panel: Panel, stated: float | None) -> Spacing:
    """The spacing that the dates show, at the `stated` periods a year if they can agree."""
    if not panel.dated:
        skips = np.diff(panel.days) > 1
        return Spacing("undated", stated or 1.0, skips, np.zeros_like(skips))
    spacing = spacing_of(panel)
    if stated is None:
        return spacing
    if abs(math.log(stated / spacing.periods_per_year)) > _CONVENTION:
        raise InputError(
            f"periods_per_year is {stated:g}, but the dates are {spacing.name}: "
            f"{spacing.periods_per_year:.4g} a year.",
            place=panel.source,
            hint="Remove periods_per_year, or correct the dates.",
        )
    return replace(spacing, periods_per_year=stated)


def row_returns(values: Matrix, prices: bool) -> Matrix:
    """The return from each row to the next, however far apart they are."""
    if not prices:
        return values
    returns: Matrix = values[1:] / values[:-1]
    returns -= 1
    return returns


def whole_periods(
    panel: Panel, moves: Matrix, prices: bool, spacing: Spacing, notices: list[str]
) -> Periods:
    """Leave out those of the `row_returns` that span more or less than one period."""
    for steps, what, unused in (
        (spacing.long, "no asset has data between", prices),
        (spacing.short, "there is less than a whole period between", True),
    ):
        if steps.any():
            shown = listed(f"{panel.when(i)} and {panel.when(i + 1)}" for i in steps.nonzero()[0])
            notices.append(f"{panel.source}: {what} {shown}.{' That move is not used.' * unused}")
    if prices:
        quotes, opens, dropped = panel.rows(slice(1, None)), panel.days[:-1], spacing.long
        dropped = dropped | spacing.short
    else:  # a return after a gap is still one period's, so its opening day is not the row before
        quotes, opens, dropped = panel, np.roll(panel.days, 1), np.append(False, spacing.short)
        for row in np.append(True, spacing.long).nonzero()[0]:
            opens[row] = _period_before(int(panel.days[row]), spacing)
    kept = ~dropped if dropped.any() else slice(None)
    return Periods(replace(quotes, values=moves).rows(kept), opens[kept], quotes.values[kept])


def _period_before(day: int, spacing: Spacing) -> int:
    if spacing.periods_per_year > 12 or spacing.name == "undated":
        return day - max(int(YEAR / spacing.periods_per_year), 1)
    return day_of(years_before(timestamp(day), 1 / spacing.periods_per_year))
