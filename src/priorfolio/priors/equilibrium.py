"""The expected returns at which the benchmark is the best portfolio."""

import math

from priorfolio.core.arrays import Vector
from priorfolio.core.belief import Belief
from priorfolio.core.covariance import Covariance
from priorfolio.core.errors import InputError
from priorfolio.priors.basics import believed, require_positive


def implied_risk_aversion(
    risk: Covariance, benchmark: Vector, *, sharpe: float, premium: float | None = None
) -> float:
    """The risk aversion at which the benchmark earns `premium` over cash, or else `sharpe`."""
    if premium is None:
        require_positive(sharpe, "market_sharpe")
    else:
        require_positive(premium, "market_premium")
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
    require_positive(risk_aversion, "risk_aversion")
    return believed(risk_aversion * (risk @ benchmark), risk, tau)
