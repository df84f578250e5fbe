"""Views on the factors of a factor model (Kolm and Ritter)."""

import math
from dataclasses import dataclass

import numpy as np

from priorfolio.core.arrays import Array, Matrix, Vector
from priorfolio.core.belief import Belief, Update
from priorfolio.core.covariance import (
    DenseCovariance,
    LowRankCovariance,
    ReducedCovariance,
    square_root,
)
from priorfolio.core.errors import InputError
from priorfolio.core.views import Views


@dataclass(frozen=True, eq=False, kw_only=True)
class FactorPosterior:
    prior: Vector  # (assets,) annual excess returns before the views
    mean: Vector  # (assets,) and after them
    covariance: LowRankCovariance  # predictive: D + B (F + M) B'
    factors: Update  # the same step among the factors: their posterior premia, and M


def condition_on_factors(
    loadings: Matrix,
    factor_covariance: Matrix,
    specific: Vector,
    views: Views,
    *,
    premia: Vector | None = None,
    benchmark: Vector | None = None,
    risk_aversion: float = 2.5,
    tau: float = 0.05,
) -> FactorPosterior:
    """Update the factors' premia, and carry them to the assets.

    Parameters
    ----------
    loadings, factor_covariance, specific
        (assets, factors), (factors, factors) and (assets,) variances, all annual.
    views
        Their picks are (views, factors).
    premia
        (factors,) prior premia, of which the assets earn their loadings' worth and no more.
    benchmark
        (assets,) weights, in place of `premia`. The prior is then the one at which an investor
        with `risk_aversion` and no views holds exactly these weights.
    tau
        The premia's uncertainty, as a multiple of `factor_covariance`.
    """
    if loadings.ndim != 2:
        raise InputError("expected a table of assets by factors.", place="loadings")
    assets, factors = loadings.shape
    _require(loadings, (assets, factors), "loadings")
    _require(factor_covariance, (factors, factors), "factor_covariance")
    _require(specific, (assets,), "specific")
    _require(views.picks, (len(views), factors), "views")
    for place, number in (("tau", tau), ("risk_aversion", risk_aversion)):
        if not 0 < number < math.inf:
            raise InputError(f"{number:g} is not a positive number.", place=place)
    if (specific < 0).any():
        raise InputError("a variance cannot be negative.", place="specific")
    if not _is_covariance(factor_covariance):
        raise InputError(
            "this is not a covariance matrix.",
            place="factor_covariance",
            hint="It must be symmetric, and give no mix of factors a negative variance.",
        )

    if benchmark is not None and premia is None:
        _require(benchmark, (assets,), "benchmark")
        premia = risk_aversion * (1 + tau) * factor_covariance @ (benchmark @ loadings)
        unpriced = risk_aversion * specific * benchmark
    elif premia is not None and benchmark is None:
        _require(premia, (factors,), "premia")
        unpriced = np.zeros(assets)
    else:
        raise InputError("the prior needs either premia or a benchmark.", hint="Give one of them.")
    uncertainty = ReducedCovariance.of(DenseCovariance(factor_covariance), tau)
    update = Belief(premia, uncertainty).condition(views)
    predictive = factor_covariance + update.posterior.uncertainty.dense()
    return FactorPosterior(
        prior=unpriced + loadings @ premia,
        mean=unpriced + loadings @ update.posterior.mean,
        covariance=LowRankCovariance(specific, loadings @ square_root(predictive)),
        factors=update,
    )


def _is_covariance(matrix: Matrix) -> bool:
    if (matrix.diagonal() < 0).any():
        return False
    root = square_root(matrix)
    return bool(np.abs(root @ root.T - matrix).max() <= 1e-8 * matrix.diagonal().max())


def _require(array: Array, shape: tuple[int, ...], place: str) -> None:
    if array.shape != shape or not np.isfinite(array).all():
        raise InputError(
            f"expected finite numbers in shape {shape}; these have shape {array.shape}.",
            place=place,
            hint="Match the assets and factors of the loadings, and fill in what is missing.",
        )
