"""A factor model from the returns alone: principal components of the correlations."""

import numpy as np

from priorfolio.core.arrays import Matrix, Vector
from priorfolio.core.errors import InputError
from priorfolio.core.factors import FactorModel
from priorfolio.core.returns import has_missing
from priorfolio.risk.components import leading_directions
from priorfolio.risk.ragged import complete_history, without_empty_periods
from priorfolio.risk.sample import OWN_SHARE, standardised
from priorfolio.risk.spectrum import noise_edge

_MOST_BY_DEFAULT = 20


def statistical_factors(
    returns: Matrix, periods_per_year: float, count: int | None = None
) -> FactorModel:
    """Uncorrelated factors PC1, PC2, ... that leave each asset its own variance.

    By default there are as many as stand out from noise. A factor's volatility is its typical part
    in an asset's, and the average asset's loading is positive. `returns` is (periods, assets) with
    no constant column; it may hold NaN.
    """
    if has_missing(returns):
        returns = complete_history(without_empty_periods(returns), substitutes=False)
    periods, assets = returns.shape
    most = max(min(assets, periods - 1) - 1, 1)
    if count is not None and not 1 <= count <= most:
        raise InputError(
            f"{periods:,} returns of {assets:,} assets cannot give {count:,} factors.",
            place="factor_count",
            hint=f"Choose from 1 to {most:,}, or leave it out.",
        )
    scores, sd = standardised(returns)
    series = scores @ leading_directions(scores, count or min(most, _MOST_BY_DEFAULT))
    values = np.einsum("tk,tk->k", series, series)
    count = count or _above_noise(values, periods, assets)
    series, values = series[:, :count], np.maximum(values[:count], OWN_SHARE)
    # Loadings are correlations with these series. Whitening keeps their squares within each
    # asset's variance, though the directions are approximate.
    correlations = scores.T @ np.linalg.qr(series)[0]
    # Each component also holds its share of specific risk (Tipping and Bishop, 1999).
    noise = max(assets - float(values.sum()), 0.0) / max(assets - count, 1)
    correlations *= np.sqrt(np.clip(1 - noise / values, OWN_SHARE, 1 - OWN_SHARE))
    correlations *= np.where(correlations.sum(axis=0) < 0, -1.0, 1.0)
    variances = periods_per_year * sd**2
    specific = variances * (1 - np.einsum("ik,ik->i", correlations, correlations))
    loadings = correlations * np.sqrt(variances)[:, None]
    sizes = np.maximum((loadings**2).mean(axis=0), OWN_SHARE**2 * variances.mean())
    names = tuple(f"PC{number + 1}" for number in range(count))
    return FactorModel(names, loadings / np.sqrt(sizes), np.diag(sizes), specific)


def _above_noise(values: Vector, periods: int, assets: int) -> int:
    """How many descending eigenvalues each exceed what the variance left by the others could."""
    taken = np.arange(1, len(values) + 1)
    noise = np.maximum((assets - values.cumsum()) / np.maximum(assets - taken, 1), OWN_SHARE)
    clear = values > noise * noise_edge(periods, assets)
    return max(int(np.logical_and.accumulate(clear).sum()), 1)
