"""Flatten the eigenvalues that noise could explain (Laloux and others, 1999)."""

from priorfolio.core.arrays import Matrix
from priorfolio.risk.sample import OWN_SHARE, standardised
from priorfolio.risk.spectrum import eigenpairs, rebuilt


def clipped_covariance(returns: Matrix) -> tuple[Matrix, int]:
    """The covariance per period, and how many eigenvalues stood above the noise.

    The correlations' other eigenvalues are replaced by their mean. Each variance is kept.
    `returns` is (periods, assets), with no NaN and no constant column.
    """
    periods, assets = returns.shape
    scores, sd = standardised(returns)
    # The largest eigenvalue that unrelated assets show (Marchenko and Pastur).
    edge = (1 + (assets / (periods - 1)) ** 0.5) ** 2
    values, vectors = eigenpairs(scores, above=edge)
    rest = max(float(assets - values.sum()) / (assets - len(values)), OWN_SHARE)
    return rebuilt(values, vectors, rest, sd), len(values)
