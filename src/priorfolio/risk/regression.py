"""A factor model from the returns of known factors, by regression over time."""

from collections.abc import Hashable, Sequence
from itertools import pairwise

import numpy as np

from priorfolio.core.arrays import Indices, Mask, Matrix, Vector
from priorfolio.core.errors import InputError
from priorfolio.core.factors import FactorModel
from priorfolio.core.returns import FEWEST_RETURNS, has_missing
from priorfolio.risk.naming import named
from priorfolio.risk.ragged import by_pattern
from priorfolio.risk.sample import CONSTANT, OWN_SHARE, centred, standardised

_PLACE = "factor_returns"
_SPARE_PERIODS = 6  # beyond one a factor, for the mean and the specific risk
_MOST_NOISE = 0.25  # the variance that errors in the slopes may add, as a share of the residual's
_DEPENDENT = 1e-10  # an eigenvalue of the factors' correlations


def regress_on_factors(
    returns: Matrix,
    factor_returns: Matrix,
    periods_per_year: float,
    factor_names: Sequence[str] = (),
    names: Sequence[Hashable] = (),
) -> FactorModel:
    """Least-squares loadings, each from the periods that the asset has; the rest is specific.

    `returns` is (periods, assets) and `factor_returns` (periods, factors), in excess of cash or
    long-short. Both may hold NaN; a period in which a factor is missing is left out. An asset
    with too few returns for so many factors gets a ridge, lightest where other assets load most.
    `names` are the assets', for messages.
    """
    factors, factor_names = _checked(factor_returns, len(returns), factor_names)
    if has_missing(factors):
        used = ~np.isnan(factors).any(axis=1)
        returns, factors = returns[used], factors[used]
    whiten = _whitener(factors, factor_names)
    deviations = centred(factors)
    scores = deviations @ whiten
    if has_missing(returns):
        slopes, variances, specific = _ragged_fit(returns, scores, names)
    else:
        slopes, variances, specific = _fit(returns, scores, None)
    _refuse(variances <= CONSTANT**2, names)
    return FactorModel(
        factor_names,
        slopes @ whiten.T,
        deviations.T @ deviations * (periods_per_year / (len(factors) - 1)),
        periods_per_year * specific,
        periods_per_year * factors.mean(axis=0),
    )


def _checked(given: Matrix, periods: int, names: Sequence[str]) -> tuple[Matrix, tuple[str, ...]]:
    factors = np.asarray(given, dtype=float)
    count = len(names) or (factors.shape[1] if factors.ndim == 2 else 1)
    if factors.shape != (periods, count) or not count or np.isinf(factors).any():
        raise InputError(
            f"expected finite returns of shape {(periods, count)}; the shape is {factors.shape}.",
            place=_PLACE,
            hint="Give one row for each period of the assets' returns, and one column a factor.",
        )
    return factors, tuple(names) or tuple(f"Factor {number + 1}" for number in range(count))


def _whitener(factors: Matrix, names: Sequence[str]) -> Matrix:
    """(factors, factors) mixtures that are uncorrelated and have unit variance."""
    periods, count = factors.shape
    if periods < count + _SPARE_PERIODS:
        raise InputError(
            f"{periods:,} periods have a return for every factor; {count:,} factors take at least "
            f"{count + _SPARE_PERIODS:,}.",
            place=_PLACE,
            hint="Give a longer history or fewer factors, and check that the dates match.",
        )
    guilty = np.ptp(factors, axis=0) <= CONSTANT
    if not guilty.any():
        scores, sd = standardised(factors)
        values, vectors = np.linalg.eigh(scores.T @ scores)
        if values[0] > _DEPENDENT:
            whiten: Matrix = vectors / np.sqrt(values) / sd[:, None]
            return whiten
        guilty = np.abs(vectors[:, 0]) > 1e-4
    raise InputError(
        f"loadings on {named(guilty, names)} cannot be told apart: a "
        "factor never changes, or is a mixture of others.",
        place=_PLACE,
        hint="Remove that factor.",
    )


def _fit(returns: Matrix, scores: Matrix, inverse: Matrix | None) -> tuple[Matrix, Vector, Vector]:
    """(assets, factors) slopes on centred `scores`, and total and specific variances.

    `inverse` is that of the scores' product with themselves; None if they are white.
    """
    deviations, freedom = centred(returns), len(returns) - 1
    variances = np.einsum("ti,ti->i", deviations, deviations) / freedom
    products = deviations.T @ scores
    slopes = products / freedom if inverse is None else products @ inverse
    fitted = slopes if inverse is None else slopes @ (scores.T @ scores / freedom)
    explained = np.einsum("ik,ik->i", slopes, fitted)
    return slopes, variances, np.maximum(variances - explained, OWN_SHARE * variances)


def _ragged_fit(
    returns: Matrix, scores: Matrix, names: Sequence[Hashable]
) -> tuple[Matrix, Vector, Vector]:
    present, (periods, count) = ~np.isnan(returns), scores.shape
    _refuse(present.sum(axis=0) < min(FEWEST_RETURNS, periods), names)
    order, edges = by_pattern(present)
    slopes, (variances, specific) = np.zeros((len(order), count)), np.zeros((2, len(order)))
    identity, short = np.eye(count), []

    def fit(group: Indices, ridge: Matrix | None) -> None:
        rows = present[:, group[0]]
        own = centred(scores[rows])
        added = _DEPENDENT * len(own) * identity if ridge is None else ridge
        inverse = np.linalg.inv(own.T @ own + added)
        # Slopes fitted on every period are never carried beyond their sample.
        if ridge is None and not rows.all() and inverse.trace() > _MOST_NOISE:
            short.append(group)
        else:
            found = _fit(returns[np.ix_(rows, group)], own, inverse)
            slopes[group], variances[group], specific[group] = found

    for first, end in pairwise(edges):
        fit(order[first:end], None)
    if short:
        done = variances > 0
        shares = slopes[done] / np.sqrt((slopes[done] ** 2).sum(axis=1) + specific[done])[:, None]
        # The slopes' prior variance over the residual's: about twice the others' squared
        # correlations, counting in one asset that favours no factor.
        ridge = np.linalg.inv(2 * (shares.T @ shares + identity / count) / (len(shares) + 1))
        for group in short:
            fit(group, ridge)
    return slopes, variances, specific


def _refuse(guilty: Mask, names: Sequence[Hashable]) -> None:
    if guilty.any():
        raise InputError(
            f"in the periods that the factors cover, {named(guilty, names)} has too few returns "
            "or never moves.",
            place=_PLACE,
            hint="Give factor returns for the dates on which each asset traded.",
        )
