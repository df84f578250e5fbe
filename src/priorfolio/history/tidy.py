"""The checks that hold whatever the window: order, repeats, impossible values, kind and unit."""

from dataclasses import replace

import numpy as np
import pandas as pd

from priorfolio.core.arrays import Mask
from priorfolio.core.errors import InputError, Problems
from priorfolio.core.table import Table
from priorfolio.history.dates import YEAR, date_index
from priorfolio.history.panel import MOST_NAMED, Layout, Panel, layout_of, read_panel

# Typical |return| × √(periods a year). It means a volatility of 150% or more, which few assets
# keep up; a bond fund with a volatility of 1.5% reaches it in percent.
_WILDEST_MOVE = 1.0
# No asset gains this much a year with hardly a loss, but bills in percent seem to.
_HIGHEST_STEADY_GAIN = 0.75
_FEWEST_TO_JUDGE = 6  # values; a shorter column may just have had a wild start
_CALMEST_UNIVERSE = 0.01  # annual volatility that at least one asset should pass


def tidy_prices(table: Table) -> Table:
    """Prices as floats under sorted, distinct dates.

    Raises
    ------
    InputError
        For conflicting repeats, empty columns, prices that are not positive, or returns.
    """
    layout, notices = layout_of(table), list[str]()
    panel = read_panel(layout, table.source, notices)
    check_prices(panel)
    return _as_table(table, layout, panel, notices)


def tidy_returns(table: Table, percent: bool | None = None) -> Table:
    """Simple returns as decimals under sorted, distinct dates.

    `percent` says whether 1.5 means 1.5%. Left unset, returns that look so are refused.
    """
    layout, notices = layout_of(table), list[str]()
    panel = in_decimals(read_panel(layout, table.source, notices), percent, notices)
    return _as_table(table, layout, panel, notices)


def _as_table(table: Table, layout: Layout, panel: Panel, notices: list[str]) -> Table:
    dates = date_index(panel.days).rename(table.frame.index.name)
    return replace(
        table,
        frame=pd.DataFrame(panel.values, dates, layout.frame.columns, copy=True),
        lines=table.lines if np.array_equal(panel.days, np.asarray(layout.days)) else None,
        notices=(*table.notices, *layout.notices, *notices),
        adjusted=layout.adjusted,
    )


def check_prices(panel: Panel) -> None:
    values = panel.values
    problems = _empty_columns(panel)
    low, high = np.fmin.reduce(values), np.fmax.reduce(values)
    if (low <= 0).any() or (high == np.inf).any():
        # A stray bad price is rare; a return is negative about every other period.
        signed = ((values < 0).sum(axis=0) > 0.1 * (~np.isnan(values)).sum(axis=0)) & (high > 0)
        if signed.any():
            problems.add(_wrong_kind(panel, signed, "returns", "prices", "many are negative"))
        if (impossible := ((values <= 0) | (values == np.inf)) & ~signed).any():
            problems.add(
                InputError(
                    f"A price must be positive and finite: {panel.cells(impossible)}.",
                    place=panel.source,
                    hint="Correct it, or leave the cell blank if there was no price.",
                )
            )
    elif len(values) >= 24 and ((low < 1) & (high > 1) & (high < 3)).all():
        # A price wanders, so its steps are small beside its range. 1 + return does not.
        steps = np.nansum(np.diff(values, axis=0) ** 2, axis=0)
        jumpy = (steps > np.nansum((values - 1) ** 2, axis=0)) & (high - low > 0.02)
        if jumpy.all():
            problems.add(_wrong_kind(panel, jumpy, "returns", "prices", "each is 1 + a return"))
    problems.raise_any()


def in_decimals(
    panel: Panel, percent: bool | None, notices: list[str], periods_per_year: float | None = None
) -> Panel:
    """Returns as decimals, once they are known to be returns, and possible ones."""
    problems = _empty_columns(panel)
    if periods_per_year is None:
        steps = np.sort(np.diff(panel.days))
        periods_per_year = min(YEAR / steps[len(steps) // 2], 252) if len(steps) else 1.0
    written = panel
    if percent:
        panel = replace(panel, values=panel.values / 100)
        notices.append(f"{panel.source}: read the returns as percentages.")
    too_large, positive = _too_large(panel, periods_per_year)
    prices = too_large & positive
    if 2 * prices.sum() > len(prices):
        problems.add(_wrong_kind(panel, prices, "prices", "returns", "all are large and positive"))
    elif percent is None and too_large.any():
        problems.add(_looks_like_percent(panel, too_large))
    elif (impossible := _impossible_returns(panel)) is not None:
        problems.add(
            InputError(
                f"A return must be finite and no lower than -100%: {written.cells(impossible)}.",
                place=panel.source,
                hint="Correct it, or leave the cell blank if it marks a missing value."
                + ("" if percent else " If the returns are in percent, set percent = true."),
            )
        )
    elif percent and _already_decimal(written, periods_per_year):
        problems.add(
            InputError(
                "percent = true, but the returns look like decimals already: divided by 100, "
                "no asset would have a volatility of 1% a year.",
                place=panel.source,
                hint="Remove percent = true. Cells written with a % sign do not need it.",
            )
        )
    problems.raise_any()
    return panel


def _empty_columns(panel: Panel) -> Problems:
    if not panel.values.size:
        raise InputError("There is no data.", place=panel.source, hint="Check the download.")
    problems = Problems()
    suspects = np.isnan(panel.values[-1]).nonzero()[0]
    if len(empty := suspects[np.isnan(panel.values[:, suspects]).all(axis=0)]):
        problems.add(
            InputError(
                f"{panel.named(empty, MOST_NAMED)} {'has' if len(empty) == 1 else 'have'} no data "
                f"up to {panel.when(-1)}.",
                place=panel.source,
                hint="Remove each from the universe, or choose a later as-of date if it was not "
                "yet listed.",
            )
        )
    return problems


def _impossible_returns(panel: Panel) -> Mask | None:
    values = panel.values
    if np.fmin.reduce(values, axis=None) >= -1 and np.fmax.reduce(values, axis=None) < np.inf:
        return None
    impossible: Mask = (values < -1) | (values == np.inf)
    return impossible


def _too_large(panel: Panel, periods_per_year: float) -> tuple[Mask, Mask]:
    """(assets,) each: too large for decimal returns; and, of those, never negative."""
    # A few rows clear an ordinary column: it has many small values, and some losses.
    sample = panel.values[:: max(len(panel.values) // 64, 1)]
    largest = _WILDEST_MOVE / np.sqrt(periods_per_year)
    count = (~np.isnan(sample)).sum(axis=0)
    cleared = ((np.abs(sample) < largest).sum(axis=0) > 0.75 * count) & (
        (sample < 0).sum(axis=0) > 0.2 * count
    )
    too_large, positive = np.zeros((2, len(cleared)), dtype=bool)
    for asset in (~cleared).nonzero()[0]:
        column = panel.values[:, asset]
        column = column[np.isfinite(column) & (column != 0)]
        if len(column) >= min(_FEWEST_TO_JUDGE, len(panel.values)):
            typical, losses = np.sort(np.abs(column))[len(column) // 2], (column < 0).mean()
            # A short winning streak is luck, unless its gains are nearly equal.
            steady = losses < 0.1 and (len(column) >= 24 or np.ptp(column) < typical)
            gain = typical * periods_per_year if steady else 0.0
            too_large[asset] = typical > largest or gain > _HIGHEST_STEADY_GAIN
            positive[asset] = losses == 0
    return too_large, positive


def _already_decimal(written: Panel, periods_per_year: float) -> bool:
    if _too_large(written, periods_per_year)[0].any() or _impossible_returns(written) is not None:
        return False
    count = np.maximum((~np.isnan(written.values)).sum(axis=0), 1)
    squares = np.nansum(written.values**2, axis=0)
    return bool(np.sqrt(periods_per_year * squares / count).max() / 100 < _CALMEST_UNIVERSE)


def _wrong_kind(panel: Panel, assets: Mask, seen: str, wanted: str, why: str) -> InputError:
    return InputError(
        f"This looks like {seen}, not {wanted}: in {panel.named(assets.nonzero()[0])}, {why}.",
        place=panel.source,
        hint=f"Give it as {seen} = ... instead of {wanted} = ...",
    )


def _looks_like_percent(panel: Panel, assets: Mask) -> InputError:
    first = int(assets.argmax())
    row = int(np.nanargmax(np.abs(panel.values[:, first])))
    value = float(panel.values[row, first])
    return InputError(
        f"The returns of {panel.named(assets.nonzero()[0])} look like percentages: {value:g} for "
        f"{panel.names[first]} on {panel.when(row)} would mean {100 * value:,.0f}%.",
        place=panel.source,
        hint="If every column is in percent, set percent = true under [data]. If only some are, "
        "divide those by 100. If they really are decimals, set percent = false.",
    )
