"""Linear shrinkage towards a multiple of the identity (Ledoit and Wolf, 2004)."""

import numpy as np

from priorfolio.core.arrays import Matrix
from priorfolio.risk.sample import centred


def ledoit_wolf(returns: Matrix) -> tuple[Matrix, float]:
    """The covariance per period, and the weight on the target, as scikit-learn has them.

    `returns` is (periods, assets) with no NaN. The divisor is the count of periods.
    """
    periods, assets = returns.shape
    deviations = centred(returns)
    scatter: Matrix = deviations.T @ deviations
    average = float(scatter.trace()) / assets
    size = float(np.vdot(scatter, scatter))
    by_period = np.einsum("ti,ti->t", deviations, deviations)
    noise = float(by_period @ by_period) - size / periods
    distance = size - assets * average**2
    intensity = min(max(noise / distance, 0.0), 1.0) if assets > 1 and distance > 0 else 0.0
    scatter *= (1 - intensity) / periods
    scatter.flat[:: assets + 1] += intensity * average / periods
    return scatter, intensity
