"""A run of periods without views, crossed in one leap.

In whitened coordinates, and given the drift at the run's start, each direction is the same scalar
filter. So the run comes down to three numbers and two weighted sums of its returns, however the
earlier views have tied the directions together.
"""

import math

import numpy as np
from scipy.linalg import lapack

from priorfolio.core.arrays import Array, Matrix, Vector
from priorfolio.drift.gaussian import Gaussian
from priorfolio.drift.scalar import ScalarFilter

_LONGEST = 32  # periods
_MOST_LEARNT = 0.1  # information × tau within a run, which keeps the series in `means` short


class Stretch:
    """Tables by the number of periods since the start.

    The first `observed` directions have returns. The other directions only fade.
    """

    def __init__(self, reversion: float, tau: float, length: float) -> None:
        edges = length * np.arange(_LONGEST + 1)
        known = ScalarFilter(reversion, tau, edges, np.ones(_LONGEST, dtype=bool), start=0.0)
        self.tau, self.length, self.reversion, self.step = tau, length, reversion, known.step
        self.kept = np.append(1.0, known.keeps.cumprod())  # of the starting drift
        self.added = known.variances  # the error that is left if the start is known
        self.faded = np.exp(-reversion * edges)
        loading, eye = known.steps.loading * self.kept[:-1], np.eye(_LONGEST)
        pull = loading * known.precisions
        self.information = np.append(0.0, (pull * loading).cumsum())  # about the starting drift
        # Weights on the run's returns: for the evidence about its start, and for the mean since.
        evidence = (pull[:, None] * known.surprises(eye)).cumsum(axis=0)
        self.weights = np.stack([np.vstack([0 * pull, evidence]), known.means(eye)], axis=1)
        self.longest = min(int((tau * self.information <= _MOST_LEARNT).sum()), _LONGEST)

    def leap(self, state: Gaussian, size: int, gaps: Matrix) -> Gaussian:
        """The state after (periods, observed) returns. Past `size` it holds what does not move."""
        periods, observed = gaps.shape
        if not observed:
            return self.fade(state, 0, size, periods * self.length)
        sums = self.weights[periods, :, :periods] @ gaps
        information, kept = self.information[periods], self.kept[periods]
        mean, covariance = state
        rows = covariance[:observed]
        system = information * rows[:, :observed]
        _diagonal(system)[:] += 1.0
        lower = lapack.dpotrf(system.T, lower=1, overwrite_a=1)[0]
        whiten = lapack.dtrtri(lower, lower=1, overwrite_c=1)[0]
        root = whiten @ rows
        mean = mean + whiten @ (sums[0] - information * mean[:observed]) @ root
        covariance = covariance - information * (root.T @ root)
        if observed < len(mean):
            covariance[:observed, observed:] *= kept
            covariance[observed:, :observed] *= kept
        covariance[:observed, :observed] *= kept * kept
        _diagonal(covariance)[:observed] += self.added[periods]
        mean[:observed] = kept * mean[:observed] + sums[1]
        state = Gaussian(mean, covariance)
        return self.fade(state, observed, size, periods * self.length) if observed < size else state

    def fade(self, state: Gaussian, first: int, end: int, years: float) -> Gaussian:
        """Time passes for the directions from `first` to `end`, with no news of them."""
        scale = np.ones(len(state.mean))
        scale[first:end] = math.exp(-self.reversion * years)
        covariance = state.covariance * scale * scale[:, None]
        regained = -self.tau * math.expm1(-2 * self.reversion * years)
        _diagonal(covariance)[first:end] += regained
        return Gaussian(scale * state.mean, covariance)

    def means(self, starts: Array, covariances: Array, gaps: Array) -> Array:
        """(runs, periods, size) the mean as each period opens, from (runs, periods, observed)."""
        _, periods, observed = gaps.shape
        evidence, since = (self.weights[:periods, part, :periods] @ gaps for part in (0, 1))
        information = self.information[:periods, None]
        # Solves (1 + information × covariance) pull = evidence, for all periods at once. The
        # eigenvalues lie from 0 to tau, so a series about tau/2 reaches rounding in a few terms.
        damping = 1 / (1 + information * self.tau / 2)
        pull = first = damping * (evidence - information * starts[:, None, :observed])
        centred = covariances[:, :observed, :observed] - self.tau / 2 * np.eye(observed)
        ratio, factor = 1 - damping[-1, 0], information * damping
        for _ in range(int(math.log(1e-16) / math.log(ratio)) if ratio > 0 else 0):
            pull = pull @ centred
            pull *= -factor
            pull += first
        means: Array = starts[:, None] + pull @ covariances[:, :observed]
        means[..., :observed] *= self.kept[:periods, None]
        means[..., :observed] += since
        means[..., observed:] *= self.faded[:periods, None]
        return means

    def variances(self, covariances: Array, gaps: Array, loadings: Matrix) -> Array:
        """(runs, periods, assets) of loadings @ drift, laid out as in `means`."""
        _, periods, observed = gaps.shape
        values, vectors = np.linalg.eigh(covariances[:, :observed, :observed])
        information = self.information[:periods, None]
        learnt = information / (1 + information * values[:, None])
        turned = covariances[..., :observed] @ vectors
        kept, faded = self.kept[:periods, None], self.faded[:periods, None]
        parts = [(slice(observed), kept, self.added[:periods, None])]
        if observed < loadings.shape[1]:
            parts.append((slice(observed, None), faded, self.tau * (1 - faded**2)))
        total = np.zeros((len(gaps), periods, len(loadings)))
        for one, scale, added in parts:
            left = loadings[:, one]
            total += added * (left**2).sum(axis=1)
            for other, other_scale, _ in parts:
                right = loadings[:, other]
                start = (left @ covariances[:, one, other] * right).sum(axis=2)
                both = (left @ turned[:, one]) * (right @ turned[:, other])
                total += scale * other_scale * (start[:, None] - learnt @ both.mT)
        return total


def _diagonal(matrix: Matrix) -> Vector:
    """A view that can be written through."""
    return matrix.ravel("K")[:: len(matrix) + 1]
