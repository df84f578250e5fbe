"""The returns that `filter_drift` learns from.

The checks are those of the main job, less the ones that only estimating risk needs. No repair
depends on a later value.
"""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from priorfolio.core.arrays import Mask, Matrix
from priorfolio.core.errors import InputError, listed
from priorfolio.core.labels import mismatch, positions
from priorfolio.core.returns import has_missing
from priorfolio.core.units import percent
from priorfolio.drift.clock import Clock
from priorfolio.history.calendars import on_shared_dates
from priorfolio.history.dates import NO_DATE, YEAR, date_index
from priorfolio.history.moves import apply_splits, check_moves
from priorfolio.history.options import HistoryOptions
from priorfolio.history.panel import Layout, Panel, read_panel
from priorfolio.history.periods import agreed_spacing, whole_periods
from priorfolio.history.spacing import LONGEST_CLOSURE, typical_step
from priorfolio.history.tidy import in_decimals
from priorfolio.pipeline.settings import Settings

# Trading days a year: Asian and Western exchanges, then every day of a 5, 6 or 7-day week.
_CALENDARS = np.array([243, 252, YEAR * 5 / 7, YEAR * 6 / 7, YEAR])
_NEAR = 0.02


@dataclass(frozen=True, eq=False)
class FilterHistory:
    index: pd.Index  # the rows' labels
    excess: Matrix  # (rows, risky assets) NaN where missing
    clock: Clock
    dated: bool


def read_history(
    layout: Layout,
    labels: pd.Index,
    risky: Mask,
    settings: Settings,
    universe_is_stated: bool,
    notices: list[str],
) -> FilterHistory:
    stated = settings.periods_per_year
    options = HistoryOptions(splits=settings.splits)
    names = _columns(layout, labels, risky, notices) if universe_is_stated else labels[risky]
    panel = read_panel(layout, "returns", [], names=names.tolist(), allow_undated=bool(stated))
    alone = len(panel.days) == 1
    panel = in_decimals(
        panel, settings.percent, notices, stated if alone or not panel.dated else None
    )
    panel = _with_empty_rows(apply_splits(panel, False, options, notices), layout)
    if has_missing(panel.values):
        panel = on_shared_dates(panel, False, notices)
    check_moves(panel, panel.values, False, layout.adjusted, options, notices)
    if len(panel.days) > 1:
        spacing = agreed_spacing(panel, stated)
        per_year = stated or _usual(spacing.periods_per_year)
        panel = whole_periods(panel, panel.values, False, spacing, notices).returns
    elif (per_year := stated or 0.0) == 0:
        hint = "State it: periods_per_year = 12 for months."
        raise InputError("one date does not show the frequency.", place="returns", hint=hint)
    rate = settings.cash_rate
    notices.append(
        f"returns: {len(panel.days):,} periods to {panel.when(-1)}, at {per_year:.4g} a year, "
        + (
            "taken as in excess of cash, since no cash_rate is given."
            if rate is None
            else f"taken as total returns; cash at {percent(rate)} a year came off them."
        )
    )
    excess = _without_stale(panel, per_year, notices) - (rate or 0.0) / per_year
    if not panel.dated:
        return FilterHistory(
            layout.frame.index, excess, Clock.undated(len(excess), per_year), False
        )
    index = layout.frame.index
    if not (
        isinstance(index, pd.DatetimeIndex) and np.array_equal(panel.days, np.asarray(layout.days))
    ):
        index = date_index(panel.days).rename(index.name)
    return FilterHistory(index, excess, Clock.of_days(panel.days.astype(float), per_year), True)


def _columns(layout: Layout, labels: pd.Index, risky: Mask, notices: list[str]) -> pd.Index:
    offered = layout.frame.columns.unique()
    found = positions(labels, offered, "returns")
    others = offered.delete(found[found >= 0])
    if (absent := risky & (found < 0)).any():
        raise mismatch(labels[absent], others, "returns", "Add the data, or remove the asset.")
    if len(others):
        notices.append(f"returns: ignored {listed(others)}, not in assets.")
    return offered[found[risky]]


def _with_empty_rows(panel: Panel, layout: Layout) -> Panel:
    """A row with no value is still a date to report on, unless such rows are mere padding."""
    if len(panel.days) == len(layout.frame):
        return panel
    days = np.arange(len(layout.frame)) if layout.days is None else np.unique(layout.days)
    days = days[days != NO_DATE]
    if panel.dated and len(panel.days) > 1 and typical_step(days) < typical_step(panel.days) / 2:
        return panel
    values = np.full((len(days), len(panel.names)), np.nan)
    values[days.searchsorted(panel.days)] = panel.values
    return replace(panel, days=days, values=values)


def _usual(periods_per_year: float) -> float:
    """A count of trading days wavers with each holiday, and a new row would then move old ones."""
    nearest = float(_CALENDARS[np.abs(_CALENDARS - periods_per_year).argmin()])
    return nearest if abs(nearest / periods_per_year - 1) < _NEAR else periods_per_year


def _without_stale(panel: Panel, periods_per_year: float, notices: list[str]) -> Matrix:
    """A return counts as missing once the price has stood still for longer than markets close.

    That leaves out the move that catches up too, and is known on the day itself.
    """
    values, still = panel.values, panel.values == 0
    longest = max(int(LONGEST_CLOSURE * periods_per_year / YEAR) + 1, 2)
    if np.count_nonzero(still) < longest:
        return values
    count = (still & np.logical_or.accumulate(np.abs(values) > 0)).cumsum(axis=0)
    run = count - np.maximum.accumulate(count * (np.abs(values) > 0))
    stale = np.zeros_like(still)
    stale[1:] = run[:-1] >= longest
    if stale.any():
        notices.append(
            f"returns: after {longest} zeros in a row, the returns of "
            f"{panel.named(stale.any(axis=0).nonzero()[0])} count as missing until the price moves."
        )
    return np.where(stale, np.nan, values)
