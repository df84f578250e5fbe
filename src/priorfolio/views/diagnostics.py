"""How far views disagree with the prior, and with each other."""

import math
from dataclasses import dataclass

import numpy as np

from priorfolio.core.arrays import Matrix, Vector
from priorfolio.core.belief import Update
from priorfolio.core.covariance import cholesky
from priorfolio.core.views import Views

_CERTAIN = 1e-11  # less than this share of a variance is rounding


@dataclass(frozen=True, eq=False, kw_only=True)
class Conflict:
    statistic: float  # Theil's: χ² with `degrees` if the prior and the views are both right
    degrees: int  # the number of views, less those that only repeat others
    p_value: float  # the chance of a statistic this large; small means conflict
    surprises: Vector  # (views,) standard deviations above what the prior and the others expect
    distance: float  # squared Mahalanobis distance of the posterior mean from the prior's
    consistency: float  # Fusai and Meucci's index: 1 when the views move nothing. It is no test
    sensitivities: Vector  # (views,) the slope of `consistency` in each view's target
    divergence: float  # KL(posterior ‖ prior) in nats; infinite once something is certain


def theil_statistic(update: Update) -> float:
    """The squared length of the surprises, in their own standard deviations."""
    return float(np.square(update.whiten @ update.surprise).sum())


def diagnose(update: Update, views: Views) -> Conflict:
    """Measure the conflict in `update`, which is a belief conditioned on `views`.

    Certain views that repeat each other count once, and share their surprise.
    """
    whiten, statistic = update.whiten, theil_statistic(update)
    whitened = whiten @ update.surprise
    explained = _explained(update, views)
    moved = explained @ whitened
    distance = max(float(whitened @ moved), 0.0)
    # Cash is no dimension: its expected return cannot move.
    dimensions = int(np.count_nonzero(update.posterior.uncertainty.base.diagonal))
    spreads = np.linalg.norm(whiten, axis=0)
    return Conflict(
        statistic=statistic,
        degrees=len(whiten),
        p_value=chi_square_tail(statistic, len(whiten)),
        surprises=whitened @ whiten / np.where(spreads > 0, spreads, 1.0),
        distance=distance,
        consistency=chi_square_tail(distance, dimensions),
        sensitivities=-2 * _chi_square_density(distance, dimensions) * (moved @ whiten),
        divergence=_divergence(distance, explained),
    )


def _explained(update: Update, views: Views) -> Matrix:
    """(rank, rank) the part of the whitened surprises' covariance due to today's expected returns.

    An old view saw other expected returns than today's, and that difference acts as noise.
    """
    whiten, noise = update.whiten, views.noise
    if np.any(views.freshness != 1):
        today: Matrix = (whiten * views.freshness) @ (views.picks @ update.root)
        return (today + today.T) / 2
    weighted: Matrix = whiten * noise if noise.ndim == 1 else whiten @ noise
    return np.eye(len(whiten)) - weighted @ whiten.T


def _divergence(distance: float, explained: Matrix) -> float:
    if not len(explained):
        return 0.0
    lower = cholesky(np.eye(len(explained)) - explained)
    if lower is None or lower.diagonal().min() ** 2 < _CERTAIN:
        return math.inf
    log_determinant = 2 * float(np.log(lower.diagonal()).sum())
    return max(0.5 * (distance - float(explained.trace()) - log_determinant), 0.0)


def chi_square_tail(statistic: float, degrees: int) -> float:
    """The upper tail, as the finite sum that whole degrees allow: SciPy's costs an import."""
    if statistic <= 0 or degrees == 0:
        return 1.0
    half, odd = statistic / 2, degrees % 2
    powers = np.arange(degrees // 2) + odd / 2
    log_factorials = np.log(np.where(powers > 0, powers, 1.0)).cumsum() + odd * math.lgamma(0.5)
    terms = np.exp(powers * math.log(half) - half - log_factorials)
    return min(float(terms.sum()) + odd * math.erfc(math.sqrt(half)), 1.0)


def _chi_square_density(statistic: float, degrees: int) -> float:
    if statistic <= 0 or degrees == 0:
        return 0.0
    shape, half = degrees / 2, statistic / 2
    return math.exp((shape - 1) * math.log(half) - half - math.lgamma(shape)) / 2
