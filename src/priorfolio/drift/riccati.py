"""The filter's error in continuous time."""

import math
from typing import Any

import numpy as np
from scipy.linalg import expm, solve_continuous_are, solve_continuous_lyapunov

from priorfolio.core.arrays import Matrix
from priorfolio.core.errors import InputError
from priorfolio.drift.checks import finite, positive, positive_definite
from priorfolio.drift.evidence import Expert
from priorfolio.drift.model import DriftModel


class Riccati:
    """dQ/dt = shocks − κQ − Qκ' − Q precision Q: the error covariance between opinions.

    The precision is that of the returns, and with `continuous`, of the expert's signal too.
    """

    def __init__(self, model: DriftModel, *, continuous: bool = False) -> None:
        self.model, precision = model, np.linalg.inv(model.covariance)
        if continuous:
            if model.signal_noise is None:
                hint = "Give the model a signal_noise."
                raise InputError("there is no continuous expert.", place="model", hint=hint)
            precision = precision + np.linalg.inv(model.signal_noise)
        root = np.linalg.cholesky(precision)
        limit = solve_continuous_are(-model.reversion.T, root, model.shocks, np.eye(model.size))
        self.stationary: Matrix = np.asarray(limit, dtype=float)
        self._recovery = model.reversion + self.stationary @ precision
        self._information = solve_continuous_lyapunov(self._recovery.T, precision)

    def at(self, time: float, start: Any = None) -> Matrix:
        """Q after `time` years, from `start`; by default from the drift's own covariance."""
        if finite(time, "time") < 0:
            raise InputError(f"{time:g} is negative.", place="time", hint="Give years ahead.")
        if start is None:
            return self.flow(self.model.stationary, time)
        if np.ndim(start) == 0 and start == 0:
            return self.flow(0 * self.stationary, time)
        return self.flow(positive_definite(start, self.model.index, "start"), time)

    def flow(self, start: Matrix, time: float) -> Matrix:
        """`at`, unchecked. Written about the limit, it holds no exponential that grows."""
        fade, gap = expm(-time * self._recovery), start - self.stationary
        learnt = self._information - fade.T @ self._information @ fade
        left = fade @ np.linalg.solve(np.eye(len(gap)) + gap @ learnt, gap) @ fade.T
        error: Matrix = self.stationary + (left + left.T) / 2
        return error


def error_bound(model: DriftModel, expert: Expert, time: float = math.inf) -> float:
    """A bound on the mean squared error, summed over assets, `time` years from a stationary start.

    It holds for Poisson opinions on every asset, and falls as 1/√(opinions a year).
    """
    views, rate = expert.as_views(model), positive(expert.per_year, "per_year")
    contracts = np.linalg.eigvalsh(model.reversion + model.reversion.T)[0] >= 0
    if not (contracts and expert.poisson and np.array_equal(views.picks, np.eye(model.size))):
        raise InputError(
            "the bound needs Poisson opinions on every asset, and reversion + its transpose "
            "positive semidefinite.",
            place="expert",
            hint="For any other case, expert_value gives the error itself.",
        )
    if time != math.inf and finite(time, "time") < 0:
        raise InputError(f"{time:g} is negative.", place="time", hint="Give years ahead.")
    worst = views.noise.max() if views.noise.ndim == 1 else np.linalg.eigvalsh(views.noise)[-1]
    growth = float(model.shocks.trace())
    limit = (growth + math.sqrt(growth**2 + 4 * rate * growth * model.size * worst)) / (2 * rate)
    excess = max(float(model.stationary.trace()) - limit, 0.0)
    return limit + excess * math.exp(-growth * time / limit)
