"""Returns whose expected value is hidden, and reverts to a known mean."""

import math
from functools import cached_property
from typing import Any, Self

import numpy as np
import pandas as pd
from scipy.linalg import solve_continuous_lyapunov

from priorfolio.core.arrays import Array, Matrix, read_only
from priorfolio.core.errors import InputError
from priorfolio.core.labelled_covariance import labels_of
from priorfolio.core.labels import labelled, matched, numbers
from priorfolio.core.units import years
from priorfolio.drift.checks import by_asset, positive, positive_definite, vector
from priorfolio.drift.step import Step, matrix_step, scalar_step

_STEPS_KEPT = 16  # a calendar repeats a few lengths; Poisson dates never do


def reversion_of(half_life: float | str) -> float:
    """The rate of mean reversion, from a half-life in years or a span like "6m"."""
    read = years if isinstance(half_life, str) else positive
    return math.log(2) / read(half_life, place="half_life")


class DriftModel:
    """dR = μ dt + noise, and dμ = reversion (mean − μ) dt + shocks. Time is in years.

    Parameters
    ----------
    mean
        (assets,) the annual drift in the long run.
    covariance, shocks
        Annual covariances of the returns' noise and of the drift's shocks. Each is a positive
        definite matrix, its diagonal, or one variance for all assets.
    reversion
        A rate per year, one for each asset, or a matrix that need not be symmetric.
    signal_noise
        Annual covariance of the noise in a continuous expert's signal dJ = μ dt + noise.
    """

    def __init__(
        self, mean: Any, covariance: Any, shocks: Any, reversion: Any, signal_noise: Any = None
    ) -> None:
        mean = labelled(mean)
        self.labels = labels_of(mean, covariance, shocks, reversion)
        self.size = numbers(mean, "mean").size if self.labels is None else len(self.labels)
        if not self.size:
            raise InputError("there are no assets.", place="mean", hint="Give one number each.")
        self.index = pd.RangeIndex(self.size) if self.labels is None else self.labels
        self.mean = read_only(vector(mean, self.index, "mean"))
        self.covariance = read_only(positive_definite(covariance, self.index, "covariance"))
        self.shocks = read_only(positive_definite(shocks, self.index, "shocks"))
        self.reversion = read_only(self._reversion(reversion))
        self.signal_noise = None
        if signal_noise is not None:
            self.signal_noise = positive_definite(signal_noise, self.index, "signal_noise")
        self._is_scalar = np.array_equal(self.reversion, self.reversion[0, 0] * np.eye(self.size))
        self._steps: dict[float, Step] = {}

    @classmethod
    def from_half_life(
        cls, mean: Any, covariance: Any, tau: float = 0.05, half_life: float | str = "6m"
    ) -> Self:
        """The model whose stationary uncertainty is `tau` × covariance, as in Black-Litterman."""
        reversion = reversion_of(half_life)
        checked = cls(mean, covariance, covariance, reversion).covariance
        return cls(mean, covariance, 2 * reversion * positive(tau, "tau") * checked, reversion)

    def _reversion(self, given: Any) -> Matrix:
        if np.ndim(given) < 2:
            matrix = np.diag(vector(given, self.index, "reversion"))
        else:
            matrix = self.by_asset(given, "reversion").copy()
            if isinstance(given, pd.DataFrame):
                matrix = matrix[matched(self.index, given.index, "reversion")]
        usable = matrix.shape == (self.size, self.size) and np.isfinite(matrix).all()
        if not usable or np.linalg.eigvals(matrix).real.min() <= 0:
            raise InputError(
                "the drift would not return to its mean.",
                place="reversion",
                hint="Give positive rates, or a square matrix whose eigenvalues have positive "
                "real parts.",
            )
        return matrix

    def by_asset(self, values: Any, place: str) -> Array:
        return by_asset(values, self.labels, self.size, place)

    @cached_property
    def stationary(self) -> Matrix:
        """The covariance of the drift about its mean, when nothing has been seen."""
        solution = solve_continuous_lyapunov(self.reversion, self.shocks)
        return read_only(np.asarray(solution + solution.T, dtype=float) / 2)

    def step(self, length: float) -> Step:
        """The exact step of `length` years, as (assets, assets) matrices."""
        if length not in self._steps:
            if len(self._steps) >= _STEPS_KEPT:
                self._steps.clear()
            if self._is_scalar:
                decay, loading, *noises = scalar_step(self.reversion[0, 0], 1.0, length)
                eye = np.eye(self.size)
                step = Step(decay * eye, loading * eye, *(n * self.shocks for n in noises))
            else:
                step = matrix_step(self.reversion, self.shocks, length)
            self._steps[length] = step
        return self._steps[length]
