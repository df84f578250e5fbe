"""The user's own factors: their returns, or a vendor's model."""

import numpy as np
import pandas as pd

from priorfolio.core.arrays import Matrix
from priorfolio.core.errors import InputError, listed
from priorfolio.core.labelled_covariance import FactorCovariance
from priorfolio.core.labels import folded
from priorfolio.core.returns import Returns
from priorfolio.core.table import Table
from priorfolio.core.units import DAYS_A_YEAR
from priorfolio.history.tidy import tidy_returns

_CASH_COLUMNS = ("rf", "risk free", "cash")
_VARIANCE = ("specific_variance", "variance")
_VOLATILITY = ("specific_risk", "specific_volatility", "volatility")


def vendor_model(
    loadings: Table, factor_covariance: Table | None, specific: Table
) -> FactorCovariance:
    columns = {folded(name).replace(" ", "_"): column for name, column in specific.frame.items()}
    known = [name for name in (*_VARIANCE, *_VOLATILITY) if name in columns]
    if len(known) != 1:
        raise InputError(
            f"it is not clear what {listed(specific.frame.columns)} holds.",
            place=specific.source,
            hint='Give one annual column: "specific_risk" (a volatility) or "specific_variance".',
        )
    values = columns[known[0]]
    return FactorCovariance(
        loadings.frame,
        values if known[0] in _VARIANCE else values * values.abs(),
        None if factor_covariance is None else factor_covariance.frame,
    )


def factor_returns_for(
    table: Table, returns: Returns, notices: list[str]
) -> tuple[Matrix, list[str]]:
    """(periods, factors) compounded over the periods of `returns`, NaN where they do not fit."""
    if returns.dates.hasnans:
        hint = "Give the assets' history its dates."
        raise InputError("there are no dates to match these to.", place=table.source, hint=hint)
    tidy = tidy_returns(table)
    names = [str(name) for name in tidy.frame.columns if folded(name) not in _CASH_COLUMNS]
    frame = tidy.frame.set_axis(tidy.frame.columns.map(str), axis=1)[names]
    ends, dates = returns.dates, pd.DatetimeIndex(frame.index)
    monthly = returns.periods_per_year <= 12
    if monthly:  # a month may be stamped with its first day, its last, or its last trading day
        ends, dates = (index + pd.offsets.MonthEnd(0) for index in (ends, dates))
    period = ends.searchsorted(dates)
    growth = pd.DataFrame(np.log1p(frame.to_numpy())).groupby(period)
    every = range(len(ends))
    counts = growth.count().reindex(every, fill_value=0).to_numpy()
    last = pd.Series(dates).groupby(period).max().reindex(every)
    usual = np.median(counts[counts > 0]) if counts.any() else 0.0
    # A period counts only if the factors span it, no more and no less.
    fits = (last.to_numpy() == ends.to_numpy())[:, None] & (np.abs(counts - usual) <= 0.45 * usual)
    if not usual or fits.all(axis=1).sum() < 0.5 * (counts > 0).all(axis=1).sum():
        raise InputError(
            "its dates do not line up with the assets' returns.",
            place=table.source,
            hint="Give factor returns for the same periods, or daily ones.",
        )
    step = np.median(np.diff(dates.unique().to_numpy()) / np.timedelta64(1, "D"))
    if step > 1.5 * DAYS_A_YEAR / returns.periods_per_year + 1:
        hint = "Give factor returns at least as frequent as the assets'."
        raise InputError(f"its rows are {step:g} days apart.", place=table.source, hint=hint)
    notices += [notice for notice in tidy.notices if notice not in table.notices]
    return np.where(fits, np.expm1(growth.sum().reindex(every).to_numpy()), np.nan), names
