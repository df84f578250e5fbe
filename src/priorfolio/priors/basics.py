"""What every prior shares: its uncertainty, its checks, and solves among the risky assets."""

import math

import numpy as np

from priorfolio.core.arrays import Array, Indices, Vector
from priorfolio.core.belief import Belief
from priorfolio.core.covariance import Covariance, ReducedCovariance
from priorfolio.core.errors import InputError

_RIDGE = 1e-9  # of each variance: lets exact twins share a weight


def believed(mean: Vector, risk: Covariance, tau: float) -> Belief:
    """`mean` with uncertainty τΣ; 1/τ is the years of evidence behind it."""
    require_positive(tau, "tau")
    return Belief(mean, ReducedCovariance.of(risk, tau))


def require_positive(value: float, place: str) -> None:
    if not 0 < value < math.inf:
        raise InputError(f"{value:g} is not positive.", place=place, hint="Give a number above 0.")


def require_cash_rate(rate: float | None) -> float:
    if rate is None or not abs(rate) <= 1:
        raise InputError(
            "this prior starts from total returns, so it needs the annual cash rate.",
            place="cash_rate",
            hint='Give it like "4%" or 0.04.',
        )
    return rate


def per_asset(given: Vector, risk: Covariance, place: str, *, blanks: bool = False) -> Vector:
    values, size = np.asarray(given, dtype=float), len(risk.diagonal)
    if values.shape != (size,) or not (blanks or np.isfinite(values).all()):
        raise InputError(
            f"expected {size:,} finite numbers; the shape is {values.shape}.",
            place=place,
            hint="Give one for each asset, in the order of the covariance.",
        )
    return values


def solve_among(risk: Covariance, assets: Indices, right: Array) -> Array:
    """Solve with the block of risky `assets`. Rows of other assets are ignored, and come back 0."""
    solve = risk.solver(assets) or risk.solver(assets, _RIDGE * risk.diagonal[assets])
    if solve is None:
        raise InputError(
            "no returns can have these correlations.",
            place="covariance",
            hint="Give a positive semidefinite matrix.",
        )
    solution = np.zeros(right.shape)
    solution[assets] = solve(right[assets])
    return solution
