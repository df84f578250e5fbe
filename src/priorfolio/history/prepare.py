"""From a table of prices or returns to the checked returns that a decision may use."""

import math
from collections.abc import Callable, Hashable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from typing import Literal

import numpy as np
import pandas as pd

from priorfolio.core.arrays import Indices, Mask, Matrix, Vector
from priorfolio.core.errors import InputError, Problems, did_you_mean, listed
from priorfolio.core.returns import Returns, has_missing
from priorfolio.core.table import Table
from priorfolio.history.calendars import on_shared_dates
from priorfolio.history.coverage import check_coverage, check_length, ended_assets, note_twins
from priorfolio.history.currency import Conversion
from priorfolio.history.dates import NO_DATE, YEAR, Days, date_index, day_of, iso, timestamp
from priorfolio.history.moves import apply_splits, check_moves
from priorfolio.history.options import HistoryOptions
from priorfolio.history.panel import Layout, Panel, layout_of, read_panel, spans, without_empty_rows
from priorfolio.history.periods import agreed_spacing, in_window, row_returns, whole_periods
from priorfolio.history.spacing import LONGEST_CLOSURE, Spacing
from priorfolio.history.stale import is_like_cash, stale_returns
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

    convert = None
    if conversion is not None:
        conversion.refuse_foreign_cash(cash)
        convert = partial(conversion.in_base, assets=risky)
        notices += conversion.notices
    # Absurd prices overflow on their way to being refused.
    with np.errstate(over="ignore", invalid="ignore"):
        checked = _checked_returns(panel, prices, layout.adjusted, options, convert, notices)
    returns, spacing, ends = checked
    per_year, last_day = spacing.periods_per_year, int(panel.days[-1])

    last_prices = np.full(len(names), np.nan)
    if prices:
        last_prices[risky] = _latest(panel.values)
        _price_cash(last_prices, layout, names, cash, until)
        if conversion is not None:
            last_prices *= conversion.price_factors(timestamp(last_day))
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


def _checked_returns(
    whole: Panel,
    prices: bool,
    adjusted: frozenset[str],
    options: HistoryOptions,
    convert: Callable[[Panel, Days], Matrix] | None,
    notices: list[str],
) -> tuple[Panel, Spacing, dict[int, int]]:
    """The window's returns, their spacing, and the last row of each asset that has ended."""
    panel = apply_splits(in_window(whole, prices, options), prices, options, notices)
    if has_missing(panel.values):
        panel = on_shared_dates(panel, prices, notices)
    check_length(len(panel.days) - prices, panel)
    spacing, problems = agreed_spacing(panel, options.periods_per_year), Problems()
    moves = row_returns(panel.values, prices)
    with problems.gather():
        check_moves(panel, moves, prices, adjusted, options, notices)
    periods = whole_periods(panel, moves, prices, spacing, notices)
    returns, quotes, ends = periods.returns, periods.quotes, {}

    def is_bill(asset: int) -> bool:
        return is_like_cash(row_returns(whole.values[:, asset], prices), spacing.periods_per_year)

    with problems.gather():
        check_length(len(returns.days), panel)
        if (stale := stale_returns(returns, spacing.periods_per_year, notices)) is not None:
            quotes = np.where(stale, np.nan, quotes)
            stale[1:] |= stale[:-1].copy()  # the move that catches up spans the whole stretch
            returns = replace(returns, values=np.where(stale, np.nan, returns.values))
        if convert is not None:
            returns = replace(returns, values=convert(returns, periods.opens))
        check_coverage(returns, is_bill, notices)
        ends = ended_assets(returns, quotes, spacing.periods_per_year, notices)
    problems.raise_any()
    note_twins(returns, notices)
    return returns, spacing, ends


def _with_dividends(returns: Panel, yields: Vector, per_year: float, notices: list[str]) -> Panel:
    yields = np.nan_to_num(yields)
    # No share yields half its price a year, but 2 meant as 2% would.
    if len(wrong := ((yields < 0) | (yields > 0.5)).nonzero()[0]):
        shown = listed(f"{returns.names[asset]} ({yields[asset]:g})" for asset in wrong.tolist())
        raise InputError(
            f"A dividend yield must be between 0% and 50% a year: {shown}.",
            place="dividend_yield",
            hint='Write 2% as "2%" or 0.02.',
        )
    if not yields.any():
        return returns
    notices.append(
        f"{returns.source}: added the dividend yield of {returns.named(yields.nonzero()[0])} "
        "evenly to each period. Prices adjusted for dividends already should have none."
    )
    return replace(returns, values=returns.values + yields / per_year)


def _widened(values: Matrix, risky: Indices, assets: int) -> Matrix:
    if len(risky) == assets:
        return values
    whole = np.zeros((len(values), assets), order="F")
    whole[:, risky] = values
    return whole
