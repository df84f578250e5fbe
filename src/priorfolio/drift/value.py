"""What knowing the drift is worth to an investor with logarithmic utility."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from priorfolio.core.arrays import Matrix
from priorfolio.drift.checks import finite, positive
from priorfolio.drift.evidence import Expert
from priorfolio.drift.gaussian import Gaussian
from priorfolio.drift.model import DriftModel
from priorfolio.drift.riccati import Riccati

_ARRIVALS = 2000
_BATCHES = 20
_SETTLED = 1e-13


def log_utility_weights(model: DriftModel, drift: Any, cash_rate: float) -> Any:
    """The weights that grow wealth fastest, for one estimate of the drift or one a row.

    The rest is in cash, and leverage is free. `cash_rate` is 0 for a drift in excess of cash.
    The estimate's uncertainty does not enter. pandas comes back as pandas.
    """
    excess = model.by_asset(drift, "drift") - finite(cash_rate, "cash_rate")
    weights = np.linalg.solve(model.covariance, excess.T).T
    if isinstance(drift, pd.DataFrame):
        columns = drift.columns if model.labels is None else model.labels
        return pd.DataFrame(weights, drift.index, columns)
    if isinstance(drift, pd.Series):
        return pd.Series(weights, drift.index if model.labels is None else model.labels)
    return weights


def growth_rate(model: DriftModel, error: Matrix, cash_rate: float) -> float:
    """Those weights' long-run log growth a year, if the estimate's mean error is `error`."""
    excess = model.mean - finite(cash_rate, "cash_rate")
    known = np.outer(excess, excess) + model.stationary - error
    return cash_rate + float(np.linalg.solve(model.covariance, known).trace()) / 2


@dataclass(frozen=True, eq=False)
class ExpertValue:
    error: Matrix  # the filter's covariance, averaged over time
    extra_growth: float  # a year, over an investor who sees returns alone
    standard_error: float  # of that, from simulating the dates; 0 for evenly spaced ones
    ceiling: float  # the extra growth from seeing the drift itself

    def fair_fee(self, years: float = 1.0) -> float:
        """The share of wealth, paid up front, that `years` of the opinions are worth."""
        return -math.expm1(-self.extra_growth * positive(years, "years"))


def expert_value(model: DriftModel, expert: Expert, *, seed: int = 0) -> ExpertValue:
    """An expert's worth in the long run, with known parameters, free leverage and no costs."""
    views, rate = expert.as_views(model), positive(expert.per_year, "per_year")
    riccati, rng = Riccati(model), np.random.default_rng(seed)
    half_precision, alone = np.linalg.inv(model.covariance) / 2, riccati.stationary

    def told(error: Matrix) -> Matrix:
        return Gaussian(model.mean, error).condition(views)[0].covariance

    error = _settled(lambda before: riccati.flow(told(before), 1 / rate), alone)
    if expert.poisson:
        # Poisson arrivals see the average over time. One gap from each quantile steadies it.
        size = _ARRIVALS // _BATCHES
        averages = np.zeros((_BATCHES + 1, *alone.shape))
        for average in averages:
            quantiles = (rng.permutation(size) + rng.random(size)) / size
            for gap in (-np.log1p(-quantiles) / rate).tolist():
                error = riccati.flow(told(error), gap)
                average += error / size
        averages = averages[1:]  # the first forgets the even spacing
        losses = np.einsum("ij,bij->b", half_precision, averages)
        mean, spread = averages.mean(axis=0), float(losses.std(ddof=1)) / math.sqrt(_BATCHES)
    else:
        from scipy.integrate import quad_vec

        since_opinion: Callable[[float], Any] = partial(riccati.flow, told(error))
        mean, spread = rate * quad_vec(since_opinion, 0, 1 / rate, epsrel=1e-10)[0], 0.0
    ceiling = float(np.vdot(half_precision, alone))
    return ExpertValue(mean, ceiling - float(np.vdot(half_precision, mean)), spread, ceiling)


def _settled(cycle: Callable[[Matrix], Matrix], error: Matrix) -> Matrix:
    """The fixed point of one opinion and the wait for the next."""
    largest = error.diagonal()
    while True:
        before, error = error, cycle(error)
        # The error only falls from the start, so the fall is soon rounding, of either sign.
        if ((before - error).diagonal() / largest).sum() <= _SETTLED:
            return error
