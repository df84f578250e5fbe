"""The sample covariance."""

from priorfolio.core.arrays import Matrix


def centred(returns: Matrix) -> Matrix:
    deviations: Matrix = returns - returns.mean(axis=0)
    return deviations


def sample_covariance(returns: Matrix) -> Matrix:
    """(assets, assets) per period, with divisor periods − 1, from (periods, assets) with no NaN."""
    deviations = centred(returns)
    covariance: Matrix = deviations.T @ deviations
    covariance /= len(returns) - 1
    return covariance
