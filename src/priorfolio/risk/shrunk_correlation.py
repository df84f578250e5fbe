"""Shrink the correlations and keep the variances."""

import numpy as np

from priorfolio.core.arrays import Matrix
from priorfolio.risk.ledoit_wolf import ledoit_wolf


def shrunk_correlation(returns: Matrix) -> tuple[Matrix, float]:
    scale = returns.std(axis=0, ddof=1)
    correlation, intensity = ledoit_wolf(returns / returns.std(axis=0))
    return correlation * np.outer(scale, scale), intensity
