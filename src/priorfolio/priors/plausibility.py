"""A notice for a prior that hands out returns no market would."""

from collections.abc import Hashable, Sequence

import numpy as np

from priorfolio.core.arrays import Vector
from priorfolio.core.covariance import Covariance
from priorfolio.core.errors import listed
from priorfolio.core.units import percent

_HIGHEST_SHARPE = 2.0  # five times the default for a whole market


def prior_warnings(mean: Vector, risk: Covariance, names: Sequence[Hashable]) -> list[str]:
    """Names the assets with an implausible Sharpe ratio, as bills get from a common mean."""
    sd = np.sqrt(risk.diagonal)
    ratios = np.abs(mean) / np.where(sd > 0, sd, np.inf)
    if not len(high := (ratios > _HIGHEST_SHARPE).nonzero()[0]):
        return []
    shown = (
        f"{names[asset]} ({percent(mean[asset])} over cash at a volatility of {percent(sd[asset])})"
        for asset in high[np.argsort(-ratios[high])]
    )
    return [
        f"The prior gives a Sharpe ratio beyond ±{_HIGHEST_SHARPE:g} to {listed(shown, most=5)}, "
        'which can dominate the weights. Mark bills as cash, or use prior = "equilibrium" or '
        '"equal-sharpe".'
    ]
