"""The hidden-drift filter from Python: expected returns on every date."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from priorfolio.core.arrays import Indices, Mask, Matrix, Vector
from priorfolio.core.belief import Belief
from priorfolio.core.covariance import (
    Covariance,
    DenseCovariance,
    LowRankCovariance,
    ReducedCovariance,
)
from priorfolio.core.errors import InputError
from priorfolio.core.labelled_covariance import labels_of
from priorfolio.core.labels import labelled, matched
from priorfolio.core.table import Table
from priorfolio.core.threads import one_thread_pool
from priorfolio.core.units import missing_percent_sign
from priorfolio.drift.checks import not_positive_definite, vector, without_repair
from priorfolio.drift.model import reversion_of
from priorfolio.drift.structured import StructuredFilter
from priorfolio.history.panel import layout_of
from priorfolio.pipeline.arguments import assets_table, dated_table, given_views
from priorfolio.pipeline.assets import Assets
from priorfolio.pipeline.drift_history import read_history
from priorfolio.pipeline.drift_views import read_timeline
from priorfolio.pipeline.inputs import Inputs
from priorfolio.pipeline.market import Market, observe
from priorfolio.pipeline.settings import Settings, validated


@dataclass(frozen=True, eq=False, repr=False)
class FilteredDrift:
    """Each date's row uses the returns and the views up to that date."""

    mean: pd.DataFrame  # dates × assets: annual expected returns in excess of cash
    periods_per_year: float
    notices: tuple[str, ...]
    _filter: StructuredFilter
    _closes: Indices
    _risky: Mask

    @cached_property
    def sd(self) -> pd.DataFrame:
        """The standard deviation of each expected return; not the volatility of returns."""
        sd = np.zeros(self.mean.shape)
        sd[:, self._risky] = np.sqrt(np.maximum(self._filter.variances()[self._closes], 0.0))
        return pd.DataFrame(sd, self.mean.index, self.mean.columns)

    def __repr__(self) -> str:
        return f"Expected returns, annual and in excess of cash:\n{self.mean}"


@one_thread_pool()
def filter_drift(
    returns: Any,
    covariance: Any,
    mean: Any,
    *,
    views: Any = None,
    tau: float | str = 0.05,
    half_life: float | str = "6m",
    assets: pd.DataFrame | None = None,
    benchmark: Any = None,
    cash_rate: float | str | None = None,
    periods_per_year: float | None = None,
    percent: bool | None = None,
    splits: Any = None,
) -> FilteredDrift:
    """Follow expected returns that wander about `mean`, from returns and dated views.

    Parameters
    ----------
    returns
        Dates by assets, simple, NaN where missing. With `cash_rate` they are total returns, and
        it comes off them. Without it they are in excess of cash already.
    covariance, mean
        Annual: of the returns, and their long-run expected value in excess of cash.
    views
        A DataFrame like views.csv, whose views end as they do in `allocate`. Or (P, q, Omega)
        with P indexed by date, whose rows all count for good.
    tau, half_life
        Expected returns vary about `mean` as tau × covariance, and revert at this pace.
    assets, benchmark, periods_per_year, percent, splits
        As in `allocate`.

    Raises
    ------
    InputError
        For anything that is the caller's to fix. No argument is ever changed.
    """
    given = {"periods_per_year": periods_per_year, "percent": percent, "splits": splits or {}}
    settings = validated(Settings, {"tau": tau, "cash_rate": cash_rate, **given})
    reversion, mean = reversion_of(half_life), labelled(mean)
    if not isinstance(half_life, str) and half_life > 1:
        hint = f'Give the unit, like "{half_life:g}y", "{half_life:g}m" or "{half_life:g}d".'
        problem = f"{half_life:g} could be years, months or days."
        raise InputError(problem, place="half_life", hint=hint)
    layout = layout_of(dated_table(returns, "returns"))
    names = None if isinstance(returns, pd.DataFrame) else labels_of(covariance, mean)
    if names is not None and len(names) == layout.frame.shape[1]:
        layout = replace(layout, frame=layout.frame.set_axis(names, axis=1))
    table = _universe(layout.frame.columns, assets, benchmark)
    market = _market(table, covariance, settings, stated=assets is not None)
    labels, risky, notices = table.frame.index, market.risk.diagonal > 0, list(market.notices)
    risk, long_run = _of_risky(market.risk, risky), vector(mean, labels, "mean")
    for asset in (np.abs(long_run) > 1).nonzero()[0].tolist():
        raise missing_percent_sign(long_run[asset], place=f"mean, {labels[asset]}")

    history = read_history(layout, labels, risky, settings, assets is not None, notices)
    clock = history.clock
    gaps = history.excess - long_run[risky] / clock.periods_per_year
    _require_annual(risk.diagonal, gaps, clock.periods_per_year)
    prior = Belief(long_run, ReducedCovariance.of(market.risk, settings.tau))
    if Assets(table).benchmark_column() is None:
        market = replace(market, benchmark=np.zeros(len(labels)))
    timeline = read_timeline(given_views(views, None, None, None), history, market, prior, notices)
    filtered = StructuredFilter(
        risk, settings.tau, reversion, clock.periods_per_year, clock.on_every_step(gaps), timeline
    )
    means = np.tile(long_run, (len(gaps), 1))
    means[:, slice(None) if risky.all() else risky] += filtered.means()[clock.closes]
    frame = pd.DataFrame(means, history.index, labels, copy=False)
    return FilteredDrift(
        frame, clock.periods_per_year, tuple(notices), filtered, clock.closes, risky
    )


def _universe(columns: pd.Index, assets: Any, benchmark: Any) -> Table:
    """The assets table, or else the columns of the returns, in their order."""
    frame = pd.DataFrame(index=columns) if assets is None else assets
    table = assets_table(frame, labelled(benchmark), None, None)
    return replace(table, source="returns") if assets is None else table


def _market(table: Table, covariance: Any, settings: Settings, *, stated: bool) -> Market:
    """The main job's checks of the assets and the covariance, which expect a benchmark."""
    if Assets(table).benchmark_column() is None:
        table = replace(table, frame=table.frame.assign(benchmark=1.0))
    if not stated and isinstance(covariance, pd.DataFrame):
        matched(table.frame.index, covariance.index, "covariance")
    inputs = Inputs(settings=settings, assets=table, kind="covariance", covariance=covariance)
    try:
        return observe(inputs, None)
    except InputError as error:
        raise without_repair(error) from None


def _of_risky(risk: Covariance, risky: Mask) -> Covariance:
    if not risky.any():
        raise not_positive_definite("covariance")
    if isinstance(risk, LowRankCovariance):
        risk = LowRankCovariance(risk.specific[risky], risk.loadings[risky])
    elif not risky.all():
        risk = DenseCovariance(risk.dense()[np.ix_(risky, risky)])
    if isinstance(risk, DenseCovariance) and risk.whole_solver is None:
        raise not_positive_definite("covariance")
    return risk


def _require_annual(variances: Vector, gaps: Matrix, periods_per_year: float) -> None:
    """A covariance per period would make every range look vague, and `sd` far too small."""
    counts = np.isfinite(gaps).sum(axis=0)
    if periods_per_year < 12 or not (judged := counts >= 24).any():
        return
    ratio = float(np.median((np.nansum(gaps**2, axis=0) / variances)[judged] / counts[judged]))
    if ratio > 0.5:
        raise InputError(
            f"the returns vary {ratio * periods_per_year:,.0f} times as much as this allows.",
            place="covariance",
            hint=f"Give it per year: multiply one period's by {periods_per_year:.4g}.",
        )
