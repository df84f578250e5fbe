"""Priors that rank no asset above another, each by its own measure.

Each is sized so that the `reference` weights earn `premium` a year over cash. A riskless asset
earns nothing over cash. The uncertainty is τΣ.
"""

import numpy as np

from priorfolio.core.arrays import Vector
from priorfolio.core.belief import Belief
from priorfolio.core.covariance import Covariance
from priorfolio.core.errors import InputError
from priorfolio.priors.basics import believed, per_asset, require_positive

_CANCELLED = 1e-6  # of the reference's gross exposure: its long and short sides offset


def equal_return(risk: Covariance, reference: Vector, premium: float, tau: float) -> Belief:
    """One expected return for all. The best portfolio is the one of least variance."""
    return _sized(np.ones(len(risk.diagonal)), risk, reference, premium, tau)


def equal_sharpe(risk: Covariance, reference: Vector, premium: float, tau: float) -> Belief:
    """Returns in proportion to volatility. The best portfolio is the most diversified."""
    return _sized(np.sqrt(risk.diagonal), risk, reference, premium, tau)


def equal_treynor(
    risk: Covariance, reference: Vector, premium: float, tau: float, betas: Vector | None = None
) -> Belief:
    """Returns in proportion to `betas`. By default those are to the reference, then the best."""
    if betas is None:
        betas = risk @ per_asset(reference, risk, "reference")
    return _sized(per_asset(betas, risk, "betas"), risk, reference, premium, tau)


def _sized(
    shape: Vector, risk: Covariance, reference: Vector, premium: float, tau: float
) -> Belief:
    require_positive(premium, "market_premium")
    shape = np.where(risk.diagonal > 0, shape, 0.0)
    parts = per_asset(reference, risk, "reference") * shape
    if parts.sum() <= _CANCELLED * np.abs(parts).sum():
        raise InputError(
            "under this prior the reference portfolio earns no premium, so it cannot set its size.",
            place="benchmark",
            hint="Give it risky assets, held long on balance.",
        )
    return believed(shape * (premium / parts.sum()), risk, tau)
