"""Michaud's resampling, for the main job and as a call of its own."""

from dataclasses import replace
from numbers import Integral
from typing import Any

import pandas as pd

from priorfolio.core.arrays import Matrix
from priorfolio.core.covariance import Covariance, DenseCovariance
from priorfolio.core.errors import InputError
from priorfolio.core.threads import one_thread_pool
from priorfolio.optimizer import resampling
from priorfolio.optimizer.allocation import Allocation
from priorfolio.pipeline.decision import Decision
from priorfolio.pipeline.optimize import optimize
from priorfolio.pipeline.risk import estimated_risk
from priorfolio.risk.sample import sample_covariance


def resample_decision(
    decision: Decision, allocation: Allocation, notices: list[str]
) -> resampling.Resampled | None:
    """Histories as long as the real one; without one, monthly returns over `window`."""
    inputs, market, history = decision.inputs, decision.market, decision.market.returns
    settings = inputs.settings
    if settings.resamples is None:
        return None

    def estimate(values: Matrix) -> Covariance:
        assert history is not None
        return estimated_risk(inputs, market.assets, replace(history, values=values), []).covariance

    periods = len(history.values) if history else max(round(12 * (settings.window or 5.0)), 1)
    found = resampling.resample(
        allocation,
        market.assets.universe.keys,
        periods=periods,
        periods_per_year=history.periods_per_year if history else 12.0,
        draws=settings.resamples,
        seed=settings.seed,
        estimate=estimate if history and not inputs.factor_returns else None,
    )
    redrawn = "expected returns and risk" if found.redrew_risk else "expected returns only"
    notices.append(
        f"The weights are the average for {settings.resamples:,} simulated histories of "
        f"{periods:,} returns (seed {settings.seed}), re-estimating {redrawn}."
    )
    return found


@one_thread_pool()
def resample(
    mean: Any,
    covariance: Any,
    *,
    periods: int,
    periods_per_year: float = 12,
    draws: int = 200,
    seed: int = 0,
    **arguments: Any,
) -> pd.DataFrame:
    """By asset: the average best `weight` over simulated histories, and its 90% interval.

    Each history has `periods` returns, and gives a sample mean and, with more returns than
    assets and no cap on risk, a sample covariance. The other arguments are `optimize`'s.
    """
    whole = all(isinstance(number, Integral) for number in (periods, draws, seed))
    if not (whole and periods >= 1 and draws >= 2 and periods_per_year > 0 and seed >= 0):
        problem = "periods, draws and seed must be whole numbers, and none of them too small."
        raise InputError(problem, place="resample", hint="Try periods=60, draws=200, seed=0.")
    best = optimize(mean, covariance, **arguments)

    def estimate(values: Matrix) -> Covariance:
        return DenseCovariance(periods_per_year * sample_covariance(values))

    redraw = periods > len(best.labels) + 1 and isinstance(best.problem.risk, DenseCovariance)
    found = resampling.resample(
        best.allocation,
        best.labels.tolist(),
        periods=periods,
        periods_per_year=periods_per_year,
        draws=draws,
        seed=seed,
        estimate=estimate if redraw else None,
    )
    columns = {"weight": found.weights, "weight_low": found.low, "weight_high": found.high}
    return pd.DataFrame(columns, index=best.labels)
