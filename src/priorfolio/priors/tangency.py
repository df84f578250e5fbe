"""The portfolio that a prior favours."""

import numpy as np

from priorfolio.core.arrays import Vector
from priorfolio.core.covariance import Covariance
from priorfolio.core.errors import InputError
from priorfolio.priors.basics import per_asset, solve_among

_UNMET = 1e-5  # of the largest mean
_CANCELLED = 1e-10  # of the gross position: its sum is then rounding


def tangency(mean: Vector, risk: Covariance) -> Vector:
    """The risky weights, summing to 1 and with shorts allowed, that have the best Sharpe ratio.

    Raises
    ------
    InputError
        If there are none. Scaling a net short position to 1 would give the worst ratio.
    """
    mean, risky = per_asset(mean, risk, "mean"), (risk.diagonal > 0).nonzero()[0]
    direction = solve_among(risk, risky, mean) if len(risky) else np.zeros(len(mean))
    if np.abs(risk @ direction - mean).max() > _UNMET * np.abs(mean).max():
        raise InputError(
            "there is no tangency portfolio: a position with no risk earns more than cash.",
            place="mean",
            hint="Give excess returns: 0 for cash, and the same for assets that copy each other.",
        )
    if direction.sum() <= _CANCELLED * np.abs(direction).sum():
        raise InputError(
            "there is no tangency portfolio: the least risky mix of these assets is expected to "
            "earn no more than cash.",
            place="mean",
            hint="Check the cash rate, or optimise with limits such as long_only.",
        )
    return direction / float(direction.sum())
