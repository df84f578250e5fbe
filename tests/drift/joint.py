"""Brute force: one joint Gaussian, from the drift's covariance function and its integrals."""

from dataclasses import dataclass

import numpy as np
from scipy.stats import multivariate_normal

from priorfolio.core.belief import Belief
from priorfolio.core.covariance import DenseCovariance, ReducedCovariance
from priorfolio.drift import DriftModel


def random_covariance(rng, size, scale=0.04):
    root = rng.normal(size=(size, size + 2))
    return scale * (root @ root.T / (size + 2) + 0.2 * np.eye(size))


def prior_of(mean, risk, tau=0.05):
    risk = DenseCovariance(risk) if isinstance(risk, np.ndarray) else risk
    return Belief(mean, ReducedCovariance(risk, np.empty((len(mean), 0)), tau))


def random_model(rng, size=3, signal=False):
    """Its reversion is not symmetric."""
    twist = rng.normal(size=(size, size))
    return DriftModel(
        rng.normal(0.05, 0.02, size),
        random_covariance(rng, size),
        random_covariance(rng, size, 0.02),
        random_covariance(rng, size, 1.5) + 0.4 * (twist - twist.T),
        random_covariance(rng, size) if signal else None,
    )


@dataclass
class Reading:
    """A sum of rows @ (drift at a time, or its integral up to a time), plus noise."""

    known_at: float
    terms: list  # of (rows, time, is_integral)
    values: np.ndarray
    noise: np.ndarray | None = None
    white: tuple | None = None  # (source, asset, start, end) of a return's own noise
    until: float = np.inf


class Joint:
    """Uses the eigenvectors of the reversion: no step, recursion or matrix exponential."""

    def __init__(self, model):
        self.model, self.readings = model, []
        self.rates, self.vectors = np.linalg.eig(model.reversion)
        self.inverse = np.linalg.inv(self.vectors)
        turned = self.inverse @ model.shocks @ self.inverse.T
        self.spread = (self.vectors @ (turned / np.add.outer(self.rates, self.rates))).dot(
            self.vectors.T
        )

    def _kernel(self, lag, order):
        """Cov(drift(s), drift(s − lag)), integrated `order` times from a lag of 0."""
        if lag < 0:
            return (-1) ** order * self._kernel(-lag, order).T
        k = self.rates
        forms = np.exp(-k * lag), -np.expm1(-k * lag) / k, (np.expm1(-k * lag) + k * lag) / k**2
        return ((self.vectors * forms[order]) @ self.inverse @ self.spread).real

    def _between(self, s, s_integral, t, t_integral):
        k = self._kernel
        if s_integral and t_integral:
            return k(s, 2) + k(-t, 2) - k(s - t, 2)
        if s_integral:
            return k(s - t, 1) - k(-t, 1)
        return k(s, 1) - k(s - t, 1) if t_integral else k(s - t, 0)

    def add_returns(self, times, values, source=0, spans_gaps=False):
        eye, since = np.eye(self.model.size), np.zeros(self.model.size)
        for time, row in zip(times, values, strict=True):
            for asset, value in enumerate(row):
                if not np.isnan(value):
                    pick, start = eye[[asset]], since[asset]
                    terms = [(pick, time, True), (-pick, start, True)]
                    white = source, asset, start, time
                    self.readings.append(Reading(time, terms, np.array([value]), white=white))
                if not (spans_gaps and np.isnan(value)):
                    since[asset] = time
        return self

    def add_opinion(self, time, picks, targets, noise, horizon=0, realised=False, until=np.inf):
        picks = np.atleast_2d(picks)
        terms, targets = [(picks, time, False)], np.atleast_1d(targets)
        if realised:
            terms = [(picks / horizon, time + horizon, True), (-picks / horizon, time, True)]
        elif horizon:
            loading = picks @ self._kernel(horizon, 1) @ np.linalg.inv(self.spread.real) / horizon
            terms, targets = [(loading, time, False)], targets - (picks - loading) @ self.model.mean
        self.readings.append(Reading(time, terms, targets, np.atleast_2d(noise), until=until))
        return self

    def _covariance(self, one, other):
        total = sum(p @ self._between(s, i, t, j) @ q.T for p, s, i in one for q, t, j in other)
        return np.atleast_2d(total)

    def _block(self, one, other):
        block = self._covariance(one.terms, other.terms)
        if one is other and one.noise is not None:
            return block + one.noise
        if one.white and other.white and one.white[0] == other.white[0]:
            (source, a, start, end), (_, b, other_start, other_end) = one.white, other.white
            overlap = max(min(end, other_end) - max(start, other_start), 0)
            block += overlap * (self.model.covariance, self.model.signal_noise)[source][a, b]
        return block

    def solve(self, times, smooth=False):
        """Means and covariances at `times`, and the log density of all the readings."""
        readings, mean = self.readings, self.model.mean
        joint = np.block([[self._block(a, b) for b in readings] for a in readings])
        gaps = np.concatenate(
            [r.values - sum(p @ mean * (t if i else 1) for p, t, i in r.terms) for r in readings]
        )
        known, until = np.array([(r.known_at, r.until) for r in readings for _ in r.values]).T
        means, covariances = [], []
        for time in times:
            drift = [(np.eye(len(mean)), time, False)]
            used = smooth | ((known <= time + 1e-12) & (time < until - 1e-12))
            cross = np.hstack([self._covariance(drift, r.terms) for r in readings])[:, used]
            gain = np.linalg.solve(joint[np.ix_(used, used)], cross.T).T
            means.append(mean + gain @ gaps[used])
            covariances.append(self.spread.real - gain @ cross.T)
        density = multivariate_normal(cov=joint, allow_singular=True).logpdf(gaps)
        return np.array(means), np.array(covariances), density
