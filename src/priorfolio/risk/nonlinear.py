"""Analytical nonlinear shrinkage of eigenvalues (Ledoit and Wolf, 2020)."""

import math

import numpy as np

from priorfolio.core.arrays import Array, Matrix, Vector
from priorfolio.core.errors import InputError
from priorfolio.risk.sample import centred, standardised
from priorfolio.risk.spectrum import eigenpairs, rebuilt

_REACH = math.sqrt(5)  # of the kernel, in bandwidths
_HEIGHT = 3 / (4 * _REACH)
_FEWEST = 12  # degrees of freedom; with fewer, the kernel reaches below zero
_NEAR = 10  # with assets this close to returns in number, the smallest eigenvalues are erratic
_ZERO = 1e-12  # of the largest eigenvalue
_FAR = 100  # past it the closed form of the transform cancels, and its series is exact
_BLOCK = 32  # eigenvalues at a time, to stay in the processor's cache


class BreakdownError(InputError):
    """The nonlinear formula does not hold for these returns."""

    def __init__(self, reason: str) -> None:
        super().__init__(
            f"Nonlinear shrinkage is unreliable {reason}.",
            place="returns",
            hint="Use shrunk_correlation or single_factor.",
        )


def nonlinear_shrinkage(returns: Matrix, *, keep_variances: bool = True) -> Matrix:
    """The covariance per period, from (periods, assets) with no NaN and no constant column.

    It shrinks the correlations. Without `keep_variances` it shrinks the covariance itself, as the
    paper does, which can inflate the risk of bills.

    Raises
    ------
    BreakdownError
        With few returns, about as many assets as returns, or assets that copy others.
    """
    freedom, assets = len(returns) - 1, returns.shape[1]
    if freedom < _FEWEST:
        raise BreakdownError(f"with {_FEWEST} returns or fewer")
    if abs(assets - freedom) < _NEAR:
        raise BreakdownError("with about as many assets as returns")
    scores, sd = (
        standardised(returns) if keep_variances else (centred(returns) / freedom**0.5, None)
    )
    values, vectors = eigenpairs(scores)
    if values[0] <= _ZERO * values[-1]:
        raise BreakdownError("when some assets or periods are mixtures of others")
    shrunk, rest = _shrunk(values, assets, freedom)
    return rebuilt(shrunk, vectors, rest, sd)


def kernel(x: Array) -> Array:
    """Epanechnikov's density, with unit variance."""
    return _HEIGHT * np.maximum(1 - x * x / 5, 0.0)


def hilbert_transform(x: Array) -> Array:
    """Of `kernel`."""
    squares = x * x
    # At the kernel's ends the logarithm is infinite, but its factor is zero.
    ratio = np.maximum(np.abs(_REACH - x), 1e-100) / np.maximum(np.abs(_REACH + x), 1e-100)
    transform: Array = _HEIGHT * (1 - squares / 5) * np.log(ratio) - 0.3 * x
    far = squares > _FAR**2
    inverse = 1 / squares[far]
    transform[far] = -(1 + inverse * (1 + 15 / 7 * inverse)) / x[far]
    return transform / np.pi


def _shrunk(values: Vector, assets: int, freedom: int) -> tuple[Vector, float]:
    """The new eigenvalues, and the one for directions in which the sample shows no risk."""
    ratio, bandwidth = assets / freedom, freedom ** (-1 / 3)
    sharpness = 1 / (bandwidth * values)
    density, transform = np.empty((2, len(values)))
    for first in range(0, len(values), _BLOCK):
        block = slice(first, first + _BLOCK)
        x = (values[block, None] - values) * sharpness
        density[block], transform[block] = kernel(x) @ sharpness, hilbert_transform(x) @ sharpness
    scale = np.pi * values / len(values)
    density *= scale
    transform *= scale
    if assets <= freedom:
        return values / ((ratio * density) ** 2 + (1 - ratio - ratio * transform) ** 2), 0.0
    at_zero = float(hilbert_transform(np.array([-1 / bandwidth]))[0] * sharpness.mean())
    return values / (density**2 + transform**2), 1 / (np.pi * (ratio - 1) * at_zero)
