"""The expected returns at which the benchmark is the best portfolio."""

import math

import numpy as np

from priorfolio.core.arrays import Vector
from priorfolio.core.belief import Belief
from priorfolio.core.covariance import Covariance, ReducedCovariance
from priorfolio.core.errors import InputError


def implied_risk_aversion(
    risk: Covariance, benchmark: Vector, *, sharpe: float, premium: float | None = None
) -> float:
    """The risk aversion at which the benchmark earns `premium` over cash, or else `sharpe`."""
    variance = risk.variance(benchmark)
    if variance <= 1e-14 * float(risk.diagonal.max()):
        raise InputError(
            "the benchmark has no risk, so it cannot set the size of the prior.",
            place="benchmark",
            hint="Give it risky assets, or set risk_aversion.",
        )
    return sharpe / math.sqrt(variance) if premium is None else premium / variance


def equilibrium(risk: Covariance, benchmark: Vector, risk_aversion: float, tau: float) -> Belief:
    """Mean δΣw and uncertainty τΣ; 1/τ is the years of evidence behind it."""
    uncertainty = ReducedCovariance(risk, np.empty((len(benchmark), 0)), tau)
    return Belief(risk_aversion * (risk @ benchmark), uncertainty)
