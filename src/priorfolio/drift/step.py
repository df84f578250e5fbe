"""What an Ornstein-Uhlenbeck drift and its integral do over one step, with no discretisation."""

import math
from typing import NamedTuple

import numpy as np
from scipy.linalg import expm

from priorfolio.core.arrays import Array, Matrix

_SERIES_BELOW = 0.1  # reversion × length; the closed form of U cancels for shorter steps
_U_SERIES = [(2 ** (k + 2) - 2) / math.factorial(k + 3) for k in range(11, -1, -1)]


class Step(NamedTuple):
    """With x the drift less its mean: x⁺ = decay x + η, and ∫x = loading x + ξ."""

    decay: Array
    loading: Array
    drift_noise: Array  # Var η
    cross_noise: Array  # Cov(η, ξ)
    integral_noise: Array  # Var ξ

    @property
    def noise(self) -> Matrix:
        """The covariance of (η, ξ)."""
        upper = np.hstack([self.drift_noise, self.cross_noise])
        return np.vstack([upper, np.hstack([self.cross_noise.T, self.integral_noise])])


def scalar_step(reversion: float, shock_variance: float, length: Array | float) -> Step:
    """The step of one drift, elementwise in `length` (years)."""
    length = np.asarray(length, dtype=float)
    scaled = reversion * length
    loading = -np.expm1(-scaled) / reversion
    drift_noise = -np.expm1(-2 * scaled) / (2 * reversion)
    integral_noise = np.where(
        scaled < _SERIES_BELOW,
        length**3 * np.polyval(_U_SERIES, -np.minimum(scaled, _SERIES_BELOW)),
        (length - 2 * loading + drift_noise) / reversion**2,
    )
    noises = (drift_noise, loading**2 / 2, integral_noise)
    return Step(np.exp(-scaled), loading, *(shock_variance * noise for noise in noises))


def matrix_step(reversion: Matrix, shocks: Matrix, length: float) -> Step:
    """Van Loan's exponential. It overflows on a long step, so a short one is doubled instead."""
    size = len(shocks)
    doublings = math.ceil(math.log2(max(float(np.linalg.norm(reversion, 1)) * length, 1.0)))
    scale = shocks.diagonal().max()  # the exponential is accurate relative to its largest block
    motion = np.zeros((2 * size, 2 * size))
    motion[:, :size] = np.vstack([-reversion, np.eye(size)])
    generator = np.zeros((4 * size, 4 * size))
    generator[: 2 * size, : 2 * size], generator[2 * size :, 2 * size :] = -motion, motion.T
    generator[:size, 2 * size : 3 * size] = shocks / scale
    whole = expm(generator * (length / 2**doublings))
    move = whole[2 * size :, 2 * size :].T
    noise = move @ whole[: 2 * size, 2 * size :]
    for _ in range(doublings):
        noise, move = move @ noise @ move.T + noise, move @ move
    noise = scale * (noise + noise.T) / 2
    x, a = slice(size), slice(size, None)
    return Step(move[x, x], move[a, x], noise[x, x], noise[x, a], noise[a, a])
