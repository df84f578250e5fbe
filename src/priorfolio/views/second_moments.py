"""Entropy pooling of variances and covariances, in the limit of endless normal scenarios.

There the answer is again normal, so it needs no scenarios and has no sampling error.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from priorfolio.core.arrays import Matrix, Vector
from priorfolio.core.covariance import cholesky, cholesky_solve
from priorfolio.views.tilting import Bounds, Tilt, nearest_tilt

_WIDEST = 1e3  # views that need variances thousands of times the prior's count as impossible


@dataclass(frozen=True, eq=False)
class Moment:
    """lower <= left @ covariance @ right <= upper, where the prior covariance is the identity."""

    left: Vector  # (size,)
    right: Vector
    lower: float
    upper: float
    noise: float = 0.0  # as in `Bounds`


def nearest_covariance(moments: Sequence[Moment], size: int) -> Tilt | None:
    """The tilt's `distribution` is the (size, size) covariance; None if the moments clash."""
    left = np.array([moment.left for moment in moments]).reshape(len(moments), size)
    right = np.array([moment.right for moment in moments]).reshape(len(moments), size)
    limits = np.array([(m.lower, m.upper, m.noise) for m in moments]).reshape(len(moments), 3)
    return nearest_tilt(partial(_tilt, left, right), Bounds(*limits.T))


def variance_noise(before: float, target: float, confidence: float) -> float:
    """The noise at which a lone view moves a variance `confidence` of the way to `target`."""
    after = before + confidence * (target - before)
    return (1 - confidence) / confidence * 2 * before * after


def correlation_noise(before: float, target: float, confidence: float) -> float:
    """The same for a correlation, with both variances held at 1."""
    after = before + confidence * (target - before)
    curvature = (1 - before**2) * (1 - after**2) / max(1 + before * after, 1e-12)
    return (1 - confidence) / confidence * max(curvature, 1e-6)


def stretch_divergence(ratio: float) -> float:
    """KL, in nats, of multiplying one variance by `ratio`."""
    return (ratio - 1 - math.log(ratio)) / 2


def _tilt(left: Matrix, right: Matrix, multipliers: Vector) -> Tilt | None:
    identity, half = np.eye(left.shape[1]), (left.T * multipliers) @ right
    if (lower := cholesky(identity - half - half.T)) is None:
        return None
    covariance = cholesky_solve(lower, identity)
    by_left = left @ covariance

    def curvature(exact: bool) -> Matrix:
        across = by_left @ right.T
        return (by_left @ left.T) * (right @ covariance @ right.T) + across * across.T

    log_total = -float(np.log(lower.diagonal()).sum())
    moments = np.einsum("ij,ij->i", by_left, right)
    # The precision is positive, so multipliers @ moments is under half of any covariance's trace.
    return Tilt(multipliers, log_total, moments, _WIDEST + len(identity), covariance, curvature)
