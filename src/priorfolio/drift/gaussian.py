"""The filter's state, which learns by the same step as Black-Litterman."""

import math
from typing import NamedTuple

import numpy as np

from priorfolio.core.arrays import Array, Indices, Matrix, Vector
from priorfolio.core.belief import Belief, Step, learn
from priorfolio.core.covariance import DenseCovariance, ReducedCovariance
from priorfolio.core.views import Views


class Gaussian(NamedTuple):
    mean: Vector
    covariance: Matrix

    def condition(self, views: Views) -> tuple["Gaussian", Step]:
        cross: Matrix
        joint: Matrix
        if views.noise.ndim == 1 and np.count_nonzero(views.noise) == len(
            views
        ):  # nothing certain, so nothing to clash
            cross = self.covariance @ views.picks.T
            joint = views.picks @ cross
        else:
            whole = ReducedCovariance.of(DenseCovariance(self.covariance))
            cross, joint = Belief(self.mean, whole).pick_covariances(views.picks)
        step = learn(self.mean, cross, joint, views)
        return Gaussian(step.mean, self.covariance - step.root @ step.root.T), step

    def mapped(self, matrix: Matrix, noise: Matrix | float = 0.0) -> "Gaussian":
        """The law of matrix @ state + independent noise."""
        covariance = matrix @ self.covariance @ matrix.T + noise
        return Gaussian(matrix @ self.mean, (covariance + covariance.T) / 2)

    def extended(self, rows: Matrix) -> "Gaussian":
        """The state, followed by rows @ state."""
        cross = rows @ self.covariance
        lower = np.concatenate([cross, cross @ rows.T], axis=1)
        covariance = np.concatenate([np.concatenate([self.covariance, cross.T], axis=1), lower])
        return Gaussian(np.concatenate([self.mean, rows @ self.mean]), covariance)

    def only(self, kept: Indices) -> "Gaussian":
        return Gaussian(self.mean[kept], self.covariance.take(kept, 0).take(kept, 1))


def readings(rows: Matrix, values: Vector, noise: Array, place: str) -> Views:
    """Evidence that nobody stated, such as a return."""
    return Views(rows, values, noise, [place] * len(values), [place] * len(values))


def log_density(update: Step) -> float:
    """Of the evidence, given all that was known before it."""
    scores = update.whiten @ update.surprise
    log_determinant = np.linalg.slogdet(update.joint)[1]
    return float(-(len(scores) * math.log(2 * math.pi) + log_determinant + scores @ scores) / 2)
