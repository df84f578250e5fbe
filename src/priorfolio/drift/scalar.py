"""Learning from returns alone, when the drift's uncertainty is a multiple of their covariance.

Every direction then learns alike, so each covariance is a number times that of the returns,
and the matrix itself is never needed.
"""

import numpy as np
from scipy.linalg import lapack

from priorfolio.core.arrays import Mask, Matrix, Vector
from priorfolio.drift.step import Step, scalar_step


class ScalarFilter:
    """Over the periods between `edges` (years), of which only those `seen` have returns.

    The drift starts with variance `start`, by default its stationary `tau`.
    """

    def __init__(
        self, reversion: float, tau: float, edges: Vector, seen: Mask, start: float | None = None
    ) -> None:
        self.reversion, self.tau, self.edges, self.seen = reversion, tau, edges, seen
        lengths = np.diff(edges)
        self.steps = steps = self.step(lengths)
        white = steps.integral_noise + lengths
        variances = [variance := tau if start is None else start]
        columns = (*steps[:4], white, seen)
        for decay, loading, own, cross, noise, counts in np.column_stack(columns).tolist():
            shared = decay * loading * variance + cross
            learnt = counts * shared * shared / (loading * loading * variance + noise)
            variances.append(variance := decay * decay * variance + own - learnt)
        self.variances = np.array(variances)  # (periods + 1,) at each edge
        before = self.variances[:-1]
        self.precisions = seen / (steps.loading**2 * before + white)  # of each period's surprise
        self._shared = steps.decay * steps.loading * before + steps.cross_noise
        self.gains = self._shared * self.precisions
        self.keeps = steps.decay - self.gains * steps.loading

    def step(self, length: Vector | float) -> Step:
        return scalar_step(self.reversion, 2 * self.reversion * self.tau, length)

    def means(self, gaps: Matrix) -> Matrix:
        """(periods + 1, assets) the drift less its mean at each edge, from what came before.

        `gaps` is (periods, assets): each return less what the long-run mean earns.
        """
        right = np.zeros((len(self.edges), gaps.shape[1]), order="F")
        np.multiply(self.gains[:, None], gaps, out=right[1:], where=self.seen[:, None])
        # mean⁺ = keep × mean + gain × gap, for every asset, is one bidiagonal solve.
        band = np.vstack([np.ones(len(right)), np.append(-self.keeps, 0.0)])
        means: Matrix = lapack.dtbtrs(band, right, uplo="L", diag="U", overwrite_b=1)[0]
        return means

    def surprises(self, gaps: Matrix) -> Matrix:
        """(periods, assets) each return less its forecast; 0 where there is none."""
        surprises = gaps - self.steps.loading[:, None] * self.means(gaps)[:-1]
        surprises[~self.seen] = 0.0
        return surprises

    def smooth(self, times: Vector) -> tuple[Matrix, Matrix]:
        """The drift at any `times`, given all the returns; the start must be stationary.

        Returns (times, periods) weights on the surprises, and its (times, times) covariance.
        """
        edges, periods = self.edges, np.arange(len(self.seen))
        inside = times.clip(edges[0], edges[-1])
        own = np.minimum(edges.searchsorted(inside, side="right") - 1, periods[-1])
        before, after = self.step(inside - edges[own]), self.step(edges[own + 1] - inside)
        carried = before.decay * self.variances[own]
        with_own = carried * self.steps.loading[own] + before.cross_noise
        with_own += before.drift_noise * after.loading
        with_error = carried * self.steps.decay[own] + before.drift_noise * after.decay
        with_error -= self.gains[own] * with_own
        # A later surprise holds what is left of the filter's error; an earlier one has faded.
        left = np.where(periods > own[:, None] + 1, np.roll(self.keeps, 1), 1.0).cumprod(axis=1)
        faded = np.exp(-self.reversion * np.abs(inside[:, None] - edges[1:])) * self._shared
        later = left * np.outer(with_error, self.steps.loading)
        cross = np.where(periods > own[:, None], later, faded)
        cross[np.arange(len(times)), own] = with_own
        cross *= np.exp(-self.reversion * np.abs(times - inside))[:, None]
        weights = cross * self.precisions
        prior = self.tau * np.exp(-self.reversion * np.abs(times[:, None] - times))
        return weights, prior - weights @ cross.T
