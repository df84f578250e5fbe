"""Factors from the returns alone: principal components of the correlations."""

from dataclasses import replace

import numpy as np

from priorfolio.core.arrays import Matrix, Vector
from priorfolio.core.errors import InputError
from priorfolio.core.factors import FactorModel
from priorfolio.core.returns import has_missing
from priorfolio.risk.components import leading_directions
from priorfolio.risk.ragged import complete_history, without_empty_periods
from priorfolio.risk.sample import OWN_SHARE, standardised

_MOST_FACTORS, _MOST_UNNAMED = 20, 5  # by default
_ASSETS_PER_FACTOR, _PERIODS_PER_FACTOR = 2, 12
_MARGIN = 1.1  # over the edge of the noise, which a finite sample passes now and then
_REPLICA = 1e-4  # an asset with less specific variance than this share is the factors themselves


def statistical_factors(
    returns: Matrix, periods_per_year: float, count: int | None = None
) -> FactorModel:
    """Uncorrelated factors PC1, PC2, ... that leave each asset its own variance.

    By default there are as many as stand out from noise, up to 20, one per two assets and one per
    12 returns. Loadings have a mean square of 1, and the average asset's correlation with each
    factor is positive. `returns` is (periods, assets) with no constant column; it may hold NaN.
    """
    correlations, sd = _components(returns, count, 1, _MOST_FACTORS)
    variances = periods_per_year * sd**2
    specific = variances * (1 - np.einsum("ik,ik->i", correlations, correlations))
    loadings = correlations * np.sqrt(variances)[:, None]
    sizes = np.maximum((loadings**2).mean(axis=0), OWN_SHARE**2 * variances.mean())
    names = tuple(f"PC{number + 1}" for number in range(len(sizes)))
    return FactorModel(names, loadings / np.sqrt(sizes), np.diag(sizes), specific)


def with_residual_factors(
    model: FactorModel, returns: Matrix, factor_returns: Matrix, count: int | None = None
) -> FactorModel:
    """Move what a regression's residuals share from specific risk to unnamed factors.

    Bonds regressed on stock factors would otherwise seem to diversify each other. By default
    there are as many as stand out from noise, up to 5. Each asset's variance stays as it is.
    """
    left = model.specific > _REPLICA * model.operator.diagonal
    if count == 0 or np.count_nonzero(left) < 2:
        return model
    residuals = factor_returns @ model.loadings.T
    np.subtract(returns, residuals, out=residuals)
    found = _components(residuals if left.all() else residuals[:, left], count, 0, _MOST_UNNAMED)[0]
    if not found.size:
        return model
    correlations = np.zeros((len(left), found.shape[1]))
    correlations[left] = found
    kept = 1 - np.einsum("ik,ik->i", correlations, correlations)
    unnamed = correlations * np.sqrt(model.specific)[:, None]
    return replace(model, specific=model.specific * kept, unnamed=unnamed)


def _components(returns: Matrix, count: int | None, least: int, cap: int) -> tuple[Matrix, Vector]:
    """(assets, count) correlations with uncorrelated factors, and the assets' volatilities."""
    if has_missing(returns):
        returns = complete_history(without_empty_periods(returns), substitutes=False)
    periods, assets = returns.shape
    most = max(min(assets, periods - 1) - 1, 1)
    if count is not None and not least <= count <= most:
        raise InputError(
            f"{periods:,} returns of {assets:,} assets cannot give {count:,} factors.",
            place="factor_count",
            hint=f"Choose from {least} to {most:,}, or leave it out.",
        )
    scores, sd = standardised(returns)
    affordable = min(cap, assets // _ASSETS_PER_FACTOR, periods // _PERIODS_PER_FACTOR)
    series = scores @ leading_directions(scores, count or max(affordable, 1))
    # Orthonormal series keep the squared correlations within 1, though directions are approximate.
    correlations: Matrix = scores.T @ np.linalg.qr(series)[0]
    correlations = correlations[:, : count or max(_above_noise(correlations, periods), least)]
    values = np.maximum((correlations**2).sum(axis=0), OWN_SHARE)
    # Each component also holds its share of specific risk (Tipping and Bishop, 1999).
    noise = max(assets - float(values.sum()), 0.0) / max(assets - len(values), 1)
    correlations *= np.sqrt(np.clip(1 - noise / values, OWN_SHARE, 1 - OWN_SHARE))
    correlations *= np.where(correlations.sum(axis=0) < 0, -1.0, 1.0)
    return correlations, sd


def _above_noise(correlations: Matrix, periods: int) -> int:
    """How many leading components each exceed what the variance left before it could produce.

    With equal variances left, the bound is Marchenko and Pastur's edge. With unequal ones, noise
    gathers on the assets that have the most, so those that the component holds count too.
    """
    squares = correlations**2
    values = squares.sum(axis=0)
    left = np.maximum(1 - squares.cumsum(axis=1) + squares, OWN_SHARE)
    held = (squares * left).sum(axis=0) / np.maximum(values, OWN_SHARE)
    edge = (np.sqrt(held) + np.sqrt(left.sum(axis=0) / (periods - 1))) ** 2
    return int(np.logical_and.accumulate(values > _MARGIN * edge).sum())
