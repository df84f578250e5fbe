"""The sample covariance."""

import numpy as np

from priorfolio.core.arrays import Matrix, Vector

# The share of its variance that every asset keeps to itself, so that exact twins leave an estimate
# invertible. Between two assets of 15% volatility it adds a tracking error of 0.02%.
OWN_SHARE = 1e-6
CONSTANT = 1e-13  # returns closer than this differ by floating-point rounding only


def centred(returns: Matrix) -> Matrix:
    deviations: Matrix = returns - returns.mean(axis=0)
    return deviations


def effective_periods(weights: Vector) -> float:
    """How many equally weighted periods would give a mean of the same precision."""
    return float(weights.sum() ** 2 / (weights @ weights))


def weighted_deviations(returns: Matrix, weights: Vector) -> Matrix:
    """Rows whose products, over periods − 1, are the unbiased weighted covariance."""
    shares = weights / weights.sum()
    deviations: Matrix = returns - shares @ returns
    deviations *= np.sqrt(shares * (len(shares) - 1) / (1 - shares @ shares))[:, None]
    return deviations


def standardised(returns: Matrix) -> tuple[Matrix, Vector]:
    """Centred columns of unit length, whose products are correlations; and the volatilities."""
    scores = centred(returns)
    lengths = np.sqrt(np.einsum("ti,ti->i", scores, scores))
    scores *= 1 / lengths
    return scores, lengths / np.sqrt(len(returns) - 1)


def sample_covariance(returns: Matrix) -> Matrix:
    """(assets, assets) per period, with divisor periods − 1, from (periods, assets) with no NaN."""
    deviations = centred(returns)
    covariance: Matrix = deviations.T @ deviations
    covariance /= len(returns) - 1
    return covariance
