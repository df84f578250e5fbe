"""Shrink the correlations that the market leaves unexplained, and keep the variances."""

import numpy as np

from priorfolio.core.arrays import Matrix, Vector
from priorfolio.risk.sample import OWN_SHARE, centred, effective_periods, weighted_deviations

_NOTHING_LEFT = 1e-24  # a residual with less of the variance than this is rounding
_BLOCK_CELLS = 32_768  # a block of this size stays in the processor's cache between steps


def shrunk_correlation(returns: Matrix, weights: Vector | None = None) -> tuple[Matrix, float]:
    """The covariance per period, and the shrinkage intensity δ.

    The market is the average of the standardised returns, and each asset keeps its sample
    variance and its covariance with the market. A correlation r between residuals becomes
    (1 − δ) r + δ r³: weak ones, which are mostly noise, shrink by δ, while strong ones hardly
    move, so that close substitutes stay close. The cubes of a correlation matrix are one too
    (Schur), so the result is positive definite. δ is the share of Σr² that sampling error
    accounts for (Schäfer and Strimmer, 2005).

    `returns` is (periods, assets), with no NaN and no constant column. `weights` (periods,) says
    how much each period counts.
    """
    periods, assets = returns.shape
    residuals = centred(returns) if weights is None else weighted_deviations(returns, weights)
    effective = periods if weights is None else effective_periods(weights)
    variances = np.einsum("ti,ti->i", residuals, residuals)
    market = residuals @ variances**-0.5
    market /= max(float(np.sqrt(market @ market)), 1e-300)
    loadings = market @ residuals
    for block in _blocks(assets, periods):
        residuals.T[block] -= np.multiply.outer(loadings[block], market)
    left = np.einsum("ti,ti->i", residuals, residuals)
    spread = np.sqrt(np.where(left > _NOTHING_LEFT * variances, left, 0.0))
    residuals *= np.divide(1, spread, out=np.zeros(assets), where=spread > 0)
    matrix: Matrix = residuals.T @ residuals
    intensity = _noise_share(matrix, np.square(residuals, out=residuals), effective)

    scale = np.sqrt((1 - OWN_SHARE) / (periods - 1))
    spread *= scale
    loadings *= scale
    for block in _blocks(assets, assets):
        rows = matrix[block]
        factor = rows * rows
        factor *= intensity
        factor += 1 - intensity
        rows *= factor
        rows *= np.multiply.outer(spread[block], spread, out=factor)
        rows += np.multiply.outer(loadings[block], loadings, out=factor)
    matrix.flat[:: assets + 1] = variances / (periods - 1)
    return matrix, intensity


def _blocks(rows: int, width: int) -> list[slice]:
    size = max(_BLOCK_CELLS // width, 1)
    return [slice(first, first + size) for first in range(0, rows, size)]


def _noise_share(correlation: Matrix, squares: Matrix, periods: float) -> float:
    """Σ Var(r) ÷ Σ r² off the diagonal, from the squares of the unit-length residuals."""
    signal = float(np.vdot(correlation, correlation) - correlation.trace())
    by_period, cells = squares @ np.ones(squares.shape[1]), squares.ravel(order="K")
    noise = float(by_period @ by_period - cells @ cells) - signal / periods
    return min(max(noise / signal, 0.0), 1.0) if signal > 1e-12 else 0.0
