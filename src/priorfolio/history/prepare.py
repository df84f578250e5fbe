"""From a table of prices or returns to the checked returns that a decision may use."""

import math
from collections.abc import Hashable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np
import pandas as pd

from priorfolio.core.arrays import Indices, Mask, Matrix, Vector
from priorfolio.core.errors import InputError, Problems, did_you_mean, listed
from priorfolio.core.returns import Returns
from priorfolio.core.table import Table
from priorfolio.core.units import years_before
from priorfolio.history.calendars import on_shared_dates
from priorfolio.history.coverage import check_coverage, check_length, note_twins
from priorfolio.history.currency import Conversion
from priorfolio.history.dates import NO_DATE, YEAR, Days, date_index, day_of, iso, timestamp
from priorfolio.history.moves import apply_splits, check_moves
from priorfolio.history.options import HistoryOptions
from priorfolio.history.panel import Layout, Panel, layout_of, read_panel, spans, without_empty_rows
from priorfolio.history.spacing import LONGEST_CLOSURE, Spacing, spacing_of, typical_step
from priorfolio.history.stale import without_stale_returns
from priorfolio.history.tidy import check_prices, in_decimals


@dataclass(frozen=True, eq=False)
class History:
    returns: Returns  # inside the window, in base currency; a cash asset's column is zeros
    last_date: pd.Timestamp | None  # None for a history without dates
    last_prices: Vector  # (assets,) in base currency; NaN where there is none
    ended: Mapping[int, pd.Timestamp]  # delisted or stale: position -> last good date, or NaT
    notices: tuple[str, ...]


def column_names(table: Table) -> pd.Index:
    """The asset labels that `prepare` would see."""
    return layout_of(table).frame.columns


def last_date(table: Table) -> pd.Timestamp | None:
    """The latest date with a value; None if there are no dates."""
    layout = layout_of(table)
    if layout.days is not None:
        for row in layout.days.argsort(kind="stable")[::-1]:
            if layout.days[row] != NO_DATE and not pd.isna(layout.frame.iloc[row].to_numpy()).all():
                return timestamp(layout.days[row])
    return None


def prepare(
    table: Table,
    kind: Literal["prices", "returns"],
    names: Sequence[Hashable],
    cash: Mask,
    as_of: pd.Timestamp | None,
    options: HistoryOptions,
    conversion: Conversion | None = None,
    dividend_yields: Vector | None = None,
) -> History:
    """Check a history and cut it to the window that ends at `as_of`.

    Parameters
    ----------
    names, cash
        (assets,) the universe, and which of it is riskless. Other columns are not read.
    as_of
        Later rows are not read. None takes them all.
    dividend_yields
        (assets,) annual decimals to add to price-only returns; NaN adds nothing.

    Raises
    ------
    InputError
        For impossible data, and for doubtful data that would change the answer.
    """
    layout, prices = layout_of(table), kind == "prices"
    _check_options(options, layout, names)
    notices = list(layout.notices)
    until = None if as_of is None else day_of(as_of)
    risky = (~cash).nonzero()[0]
    panel = _read(layout, table.source, [names[a] for a in risky.tolist()], until, options, notices)
    if prices:
        check_prices(panel)
    else:
        stated = None if panel.dated else options.periods_per_year
        panel = in_decimals(panel, options.percent, notices, stated)

    last_prices = np.full(len(names), np.nan)
    if prices:
        last_prices[risky] = _latest(panel.values)
        _price_cash(last_prices, layout, names, cash, until)
    last_day = int(panel.days[-1])
    panel = apply_splits(_in_window(panel, prices, options), prices, options, notices)
    if np.isnan(panel.values.sum()):
        panel = on_shared_dates(panel, prices, notices)
    check_length(len(panel.days) - prices, panel)
    spacing = _spacing(panel, options)
    per_year = spacing.periods_per_year

    returns, opens = _returns(panel, prices, spacing, layout.adjusted, options, notices)
    check_length(len(returns.days), panel)
    returns = without_stale_returns(returns, per_year, notices)
    if conversion is not None:
        conversion.refuse_foreign_cash(cash)
        returns = replace(returns, values=conversion.in_base(returns, opens, risky))
        if prices:
            last_prices *= conversion.price_factors(timestamp(last_day))
        notices += conversion.notices
    ends = check_coverage(returns, per_year, notices)
    note_twins(returns, notices)
    if dividend_yields is not None:
        returns = _with_dividends(returns, dividend_yields[risky], per_year, notices)

    notices.append(
        f"{table.source}: used {len(returns.days):,} {spacing.name} returns from {returns.when(0)} "
        f"to {returns.when(-1)}, at {per_year:.4g} a year."
    )
    if panel.dated and until and until - last_day > YEAR / per_year + LONGEST_CLOSURE:
        notices.append(
            f"{table.source}: the data ends {until - last_day:,} days before {iso(until)}."
        )
    dates = date_index(returns.days if panel.dated else np.full(len(returns.days), NO_DATE))
    return History(
        returns=Returns(dates, _widened(returns.values, risky, len(names)), per_year),
        last_date=timestamp(last_day) if panel.dated else None,
        last_prices=last_prices,
        ended={int(risky[asset]): dates[row] for asset, row in ends.items()},
        notices=tuple(notices),
    )


def _check_options(options: HistoryOptions, layout: Layout, names: Sequence[Hashable]) -> None:
    problems = Problems()
    numbers = [("window", options.window), ("periods_per_year", options.periods_per_year)]
    numbers += [("splits", ratio) for entry in options.splits.values() for ratio in entry.values()]
    for setting, number in numbers:
        if number is not None and not 0 < number < math.inf:
            problems.add(InputError(f"{number:g} is not a positive number.", place=setting))
    for setting, entries in (("splits", options.splits), ("starts", options.starts)):
        if entries and layout.days is None:
            problems.add(InputError("The history has no dates to match.", place=setting))
        known = dict.fromkeys(map(str, [*layout.frame.columns, *names] if entries else ()))
        for name in entries:
            if name not in known:
                hint = did_you_mean(str(name), known)
                problems.add(InputError(f'No asset is called "{name}".', place=setting, hint=hint))
    problems.raise_any()


def _read(
    layout: Layout,
    source: str,
    names: list[Hashable],
    until: int | None,
    options: HistoryOptions,
    notices: list[str],
) -> Panel:
    if not names:
        raise InputError("Every asset is cash.", place=source, hint="Add a risky asset.")
    undated = options.periods_per_year is not None
    panel = read_panel(layout, source, notices, names=names, until=until, allow_undated=undated)
    if until is not None and panel.dated and not len(panel.days):
        raise InputError(
            f"There is no data on or before {iso(until)}.",
            place=source,
            hint="Choose a later as-of date.",
        )
    if not panel.dated:
        notices.append(f"{source}: the rows have no dates, and are taken as oldest first.")
    if cut := [(a, name) for a, name in enumerate(map(str, names)) if name in options.starts]:
        values = panel.values.copy()
        for asset, name in cut:
            values[panel.days < day_of(options.starts[name]), asset] = np.nan
        shown = listed(f"{name} before {iso(day_of(options.starts[name]))}" for _, name in cut)
        notices.append(f"{source}: ignored {shown}.")
        panel = without_empty_rows(replace(panel, values=values), [])
    return panel


def _latest(values: Matrix) -> Vector:
    if not np.isnan(values[-1]).any():
        latest: Vector = values[-1]
        return latest
    return values[spans(~np.isnan(values))[1], np.arange(values.shape[1])]


def _price_cash(
    last_prices: Vector, layout: Layout, names: Sequence[Hashable], cash: Mask, until: int | None
) -> None:
    """A bill fund needs a price to be traded. Its history is not used, so its faults are none."""
    for asset in cash.nonzero()[0].tolist():
        with suppress(InputError):
            panel = read_panel(
                layout, "", [], names=[names[asset]], until=until, allow_undated=True
            )
            if len(panel.days) and 0 < panel.values[-1, 0] < np.inf:
                last_prices[asset] = panel.values[-1, 0]


def _in_window(panel: Panel, prices: bool, options: HistoryOptions) -> Panel:
    """The rows whose returns end inside the window, with the price before the first of them."""
    if options.window is None:
        return panel
    if not panel.dated:
        count = round(options.window * (options.periods_per_year or 1))
        return panel.rows(slice(max(len(panel.days) - count - prices, 0), None))
    if options.window * YEAR > panel.days[-1] - panel.days[0] + 31:
        return panel
    opening = day_of(years_before(timestamp(panel.days[-1]), options.window))
    if typical_step(panel.days[-13:]) > 25:
        opening += 4  # a month's last trading day moves by a few days from year to year
    first = int(panel.days.searchsorted(opening, side="right"))
    return panel.rows(slice(min(max(first - prices, 0), len(panel.days) - 1), None))


def _spacing(panel: Panel, options: HistoryOptions) -> Spacing:
    stated = options.periods_per_year
    if not panel.dated:
        skips = np.diff(panel.days) > 1
        return Spacing("undated", stated or 1.0, skips, np.zeros_like(skips))
    spacing = spacing_of(panel)
    if stated is None:
        return spacing
    # 252 for 261 is a convention. 252 for 12, or for 365, is a mistake.
    if abs(math.log(stated / spacing.periods_per_year)) > 0.15:
        raise InputError(
            f"periods_per_year is {stated:g}, but the dates are {spacing.name}: "
            f"{spacing.periods_per_year:.4g} a year.",
            place=panel.source,
            hint="Remove periods_per_year, or correct the dates.",
        )
    return replace(spacing, periods_per_year=stated)


def _returns(
    panel: Panel,
    prices: bool,
    spacing: Spacing,
    adjusted: frozenset[str],
    options: HistoryOptions,
    notices: list[str],
) -> tuple[Panel, Days]:
    """The returns over whole single periods, and the day on which each period opens."""
    if prices:
        with np.errstate(over="ignore"):
            values = panel.values[1:] / panel.values[:-1]
        values -= 1
        returns, opens = replace(panel, days=panel.days[1:], values=values), panel.days[:-1]
        dropped = spacing.long | spacing.short
    else:
        returns, opens = panel, np.append(NO_DATE, np.where(spacing.long, NO_DATE, panel.days[:-1]))
        dropped = np.append(False, spacing.short)
    check_moves(panel, returns.values, prices, adjusted, options)
    for steps, what in (
        (spacing.long, "no asset has data between"),
        (spacing.short, "there is less than a whole period between"),
    ):
        if steps.any():
            shown = listed(f"{panel.when(i)} and {panel.when(i + 1)}" for i in steps.nonzero()[0])
            unused = " That move is not used." if prices or steps is spacing.short else ""
            notices.append(f"{panel.source}: {what} {shown}.{unused}")
    return (returns.rows(~dropped), opens[~dropped]) if dropped.any() else (returns, opens)


def _with_dividends(returns: Panel, yields: Vector, per_year: float, notices: list[str]) -> Panel:
    yields = np.nan_to_num(yields)
    # No share yields half its price a year, but 2 meant as 2% would.
    if len(wrong := ((yields < 0) | (yields > 0.5)).nonzero()[0]):
        shown = listed(f"{returns.names[asset]} ({yields[asset]:g})" for asset in wrong)
        raise InputError(
            f"A dividend yield must be between 0% and 50% a year: {shown}.",
            place="dividend_yield",
            hint='Write 2% as "2%" or 0.02.',
        )
    if not yields.any():
        return returns
    notices.append(
        f"{returns.source}: added the dividend yield of {returns.named(yields.nonzero()[0])} evenly "
        "to each period. Prices adjusted for dividends already should have none."
    )
    return replace(returns, values=returns.values + yields / per_year)


def _widened(values: Matrix, risky: Indices, assets: int) -> Matrix:
    if len(risky) == assets:
        return values
    whole = np.zeros((len(values), assets), order="F")
    whole[:, risky] = values
    return whole
