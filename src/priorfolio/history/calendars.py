"""Assets that trade on different days, put on the dates that they share."""

from dataclasses import replace

import numpy as np

from priorfolio.core.arrays import Indices, Mask
from priorfolio.core.errors import InputError
from priorfolio.history.dates import YEAR, weekday
from priorfolio.history.panel import MOST_NAMED, Panel, counted, runs, spans
from priorfolio.history.spacing import RESAMPLE, is_daily

_WEEKEND = (4, 5, 6)  # Friday too, for the markets that open from Sunday to Thursday
_LONGEST_HOLIDAY = 7  # rows; a longer absence is a gap in that asset alone
_FEWEST_HOLIDAYS = 2  # a year, for an asset's absences to be a calendar and not accidents
_MOST_DROPPED = 0.25  # of the dates; past it, leaving holes loses less


def on_shared_dates(panel: Panel, prices: bool, notices: list[str]) -> Panel:
    """Drop the days on which some market was shut; the moves on them join the next day's."""
    present = ~np.isnan(panel.values)
    first, last = spans(present)
    row = np.arange(len(present))[:, None]
    alive = (row >= first) & (row <= last) & present.any(axis=0)
    absent = alive & ~present
    if not absent.any():
        return panel
    _refuse_other_frequencies(panel, present, alive)
    if not panel.dated or not is_daily(panel.days):
        return panel
    shut = _weekends(panel, present, alive)
    if prices:  # a blank return may be a lost one, so only weekends are safe to compound over
        shut[~shut] = _holidays(panel.rows(~shut), absent[~shut], alive[~shut])
    if not shut.any() or shut.all():
        return panel
    notices.append(
        f"{panel.source}: the assets trade on different calendars. Dropped "
        f"{counted(int(shut.sum()), 'date')} with no value for "
        f"{panel.named(np.flatnonzero(absent[shut].any(axis=0)))}, and took returns between the "
        f"{int((~shut).sum()):,} shared dates."
    )
    return panel.rows(~shut) if prices else _compounded(panel, ~shut)


def _refuse_other_frequencies(panel: Panel, present: Mask, alive: Mask) -> None:
    count = present.sum(axis=0)
    # Most values of a daily series follow another, even with weekends blank.
    lonely = (present[1:] & present[:-1]).sum(axis=0) < 0.25 * (count - 1)
    sparse = lonely & (count > 3) & (alive.sum(axis=0) > 1.5 * count)
    if sparse.any():
        raise InputError(
            f"The values of {panel.named(sparse.nonzero()[0], MOST_NAMED)} come less often than "
            "the table's dates.",
            place=panel.source,
            hint=RESAMPLE,
        )


def _weekends(panel: Panel, present: Mask, alive: Mask) -> Mask:
    days, shut = weekday(panel.days), np.zeros(len(present), dtype=bool)
    for day in _WEEKEND:
        rows = days == day
        chances = alive[rows].sum(axis=0)
        if ((chances >= 3) & (present[rows].sum(axis=0) < 0.1 * chances)).any():
            shut |= rows
    return shut


def _holidays(panel: Panel, absent: Mask, alive: Mask) -> Mask:
    assets, firsts, lengths = runs(absent)
    brief = lengths <= _LONGEST_HOLIDAY
    assets, firsts, lengths = assets[brief], firsts[brief], lengths[brief]

    def closed(chosen: Mask | slice) -> Indices:
        """(rows,) how many of the chosen absences cover each row."""
        opens = np.bincount(firsts[chosen], minlength=len(absent) + 1)
        ends = np.bincount((firsts + lengths)[chosen], minlength=len(absent) + 1)
        return (opens - ends).cumsum()[:-1]

    if not len(assets):
        return np.zeros(len(absent), dtype=bool)
    years = (panel.days[-1] - panel.days[0]) / YEAR * alive.mean(axis=0)
    habitual = np.bincount(assets, minlength=len(years)) >= np.maximum(_FEWEST_HOLIDAYS * years, 3)
    most_shut: Mask = 2 * closed(slice(None)) > alive.sum(axis=1)
    any_shut: Mask = most_shut | (closed(habitual[assets]) > 0)
    return any_shut if any_shut.mean() <= _MOST_DROPPED else most_shut


def _compounded(panel: Panel, kept: Mask) -> Panel:
    ends = kept.nonzero()[0]
    growth = 1 + np.nan_to_num(panel.values[: ends[-1] + 1])
    values = np.multiply.reduceat(growth, np.r_[ends[0], ends[:-1] + 1]) - 1
    values[0] = panel.values[ends[0]]
    values[np.isnan(panel.values[kept])] = np.nan
    return replace(panel, days=panel.days[kept], values=values)
