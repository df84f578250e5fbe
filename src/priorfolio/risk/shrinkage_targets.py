"""Linear shrinkage to targets that keep each variance (Ledoit and Wolf, 2003 and 2004).

The papers' sums over pairs of assets factor into sums over assets, so the sample covariance is the
only large product. Both functions take (periods, assets) returns with no NaN and no constant
column, and give the covariance per period (divisor periods − 1) and the weight on the target.
"""

import numpy as np

from priorfolio.core.arrays import Matrix, Vector
from priorfolio.risk.sample import centred


def constant_correlation(returns: Matrix) -> tuple[Matrix, float]:
    """Shrink every correlation towards the average one."""
    moments, assets = _Moments(returns), returns.shape[1]
    sd = np.sqrt(moments.variances)
    average = (moments.variance_of(1 / sd) - assets) / max(assets * (assets - 1), 1)
    coskew = moments.mean(moments.cubes @ (1 / sd), moments.deviations @ sd)
    shared_error = average * (coskew - moments.variance_of(sd) - moments.diagonal_error)
    return moments.shrunk(average, sd, shared_error)


def single_factor(returns: Matrix) -> tuple[Matrix, float]:
    """Shrink towards the covariances that the equally weighted portfolio explains."""
    moments = _Moments(returns)
    market = moments.deviations.mean(axis=1)
    variance = moments.mean(market, market)
    exists = variance > 1e-24 * moments.variances.max()  # a fund and its inverse cancel
    betas = market @ moments.deviations * (1 / (market @ market) if exists else 0.0)
    fitted = (moments.deviations @ betas) * market
    own = 2 * moments.cubes @ betas - (moments.squares @ betas**2) * market
    every_pair = moments.mean(2 * moments.by_period - fitted, fitted)
    every_pair -= variance * moments.variance_of(betas)
    diagonal = moments.mean(own, market) - variance * float(betas**2 @ moments.variances)
    return moments.shrunk(variance, betas, every_pair - diagonal)


class _Moments:
    def __init__(self, returns: Matrix) -> None:
        self.divisor = len(returns) - 1
        self.deviations = centred(returns)
        self.squares = np.square(self.deviations)
        self.cubes = self.squares * self.deviations
        self.by_period = self.squares @ np.ones(returns.shape[1])
        self.sample: Matrix = self.deviations.T @ self.deviations
        self.sample /= self.divisor
        self.variances = self.sample.diagonal().copy()
        cells = self.squares.ravel(order="K")
        self.diagonal_error = self.mean(cells, cells) - float(self.variances @ self.variances)

    def mean(self, first: Vector, second: Vector) -> float:
        return float(first @ second) / self.divisor

    def variance_of(self, weights: Vector) -> float:
        series = self.deviations @ weights
        return self.mean(series, series)

    def shrunk(self, size: float, shape: Vector, shared_error: float) -> tuple[Matrix, float]:
        """Blend with size × shape shape' off the diagonal.

        `shared_error` is the sampling error there that the target has in common with the sample.
        """
        total = float(np.vdot(self.sample, self.sample))
        error = self.mean(self.by_period, self.by_period) - total - self.diagonal_error
        gap = np.multiply.outer(shape, shape)
        gap *= size
        gap -= self.sample
        np.fill_diagonal(gap, 0.0)
        distance = float(np.vdot(gap, gap))
        if distance <= 1e-24 * total:
            return self.sample, 0.0
        intensity = min(max((error - shared_error) / (self.divisor * distance), 0.0), 1.0)
        gap *= intensity
        gap += self.sample
        return gap, intensity
