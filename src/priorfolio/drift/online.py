"""The exact filter for any model, taking one return or opinion at a time."""

from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
from scipy.linalg import block_diag

from priorfolio.core.arrays import Matrix, Vector
from priorfolio.core.belief import Belief, Step
from priorfolio.core.covariance import DenseCovariance, ReducedCovariance
from priorfolio.core.errors import InputError
from priorfolio.core.views import Views
from priorfolio.drift.checks import finite, positive_definite, vector
from priorfolio.drift.evidence import ExpertOpinion
from priorfolio.drift.gaussian import Gaussian, log_density, readings
from priorfolio.drift.model import DriftModel


class _Open(NamedTuple):
    """An opinion of an average that has not all come about; picks are divided by the horizon."""

    due: float
    views: Views


class DriftFilter:
    """The belief about the drift, from `time` on. It starts as the stationary law by default.

    The state holds the drift less its mean, then sums of the drift that are waiting to be seen:
    each asset's return since its last price, the continuous expert's signal, and the open
    opinions. So an opinion may fall between prices, and a return may span a gap.
    """

    def __init__(
        self, model: DriftModel, *, time: float = 0.0, mean: Any = None, covariance: Any = None
    ) -> None:
        self.model, self.time = model, finite(time, "time")
        sources = [n for n in (model.covariance, model.signal_noise) if n is not None]
        self._white_noise: Matrix = block_diag(*sources)
        self._summed = np.vstack([np.eye(model.size)] * len(sources))  # (sums, assets)
        self._last_return = self.time
        self._open: list[_Open] = []
        self._log_likelihood = 0.0
        start = np.zeros(model.size + len(self._summed))
        if mean is not None:
            start[: model.size] = vector(mean, model.index, "mean") - model.mean
        spread = model.stationary
        if covariance is not None:
            spread = positive_definite(covariance, model.index, "covariance")
        self._state = Gaussian(start, block_diag(spread, 0 * self._white_noise))

    @property
    def mean(self) -> Vector:
        """(assets,) the estimate of the annual drift now."""
        return self.model.mean + self._reported()[0].mean[: self.model.size]

    @property
    def covariance(self) -> Matrix:
        """(assets, assets) of that estimate's error."""
        return self._reported()[0].covariance[: self.model.size, : self.model.size].copy()

    @property
    def belief(self) -> Belief:
        root = np.empty((self.model.size, 0))
        return Belief(self.mean, ReducedCovariance(DenseCovariance(self.covariance), root))

    @property
    def log_likelihood(self) -> float:
        """Of everything observed so far."""
        return self._log_likelihood + self._reported()[1]

    def advance(self, time: float) -> None:
        """Let time pass with no news."""
        if finite(time, "time") < self.time:
            raise InputError(
                f"{time:g} is earlier than the filter's time, {self.time:g}.",
                place="time",
                hint="Give returns and opinions in order of time.",
            )
        while self._open and (due := min(opinion.due for opinion in self._open)) <= time:
            self._move_to(due)
            self._close([opinion.due for opinion in self._open].index(due))
        self._move_to(time)

    def observe_return(
        self, time: float, returns: Any, *, signals: Any = None, spans_gaps: bool = False
    ) -> None:
        """The assets' returns, and the continuous expert's increments, over the latest period.

        NaN is a lost value, or with `spans_gaps`, one that the next value will include.
        """
        model = self.model
        values = np.full(len(self._white_noise), np.nan)
        values[: model.size] = self._row(returns, "returns")
        if signals is not None:
            if model.signal_noise is None:
                hint = "Give the model a signal_noise."
                raise InputError("the model has no continuous expert.", place="signals", hint=hint)
            values[model.size :] = self._row(signals, "signals")
        if finite(time, "time") == self._last_return:
            problem = f"a period cannot both begin and end at {time:g}."
            raise InputError(problem, place="time", hint="Give one row of returns a time.")
        self.advance(time)
        self._last_return, seen = time, ~np.isnan(values)
        eye, sums = np.eye(len(self._state.mean)), model.size + np.arange(len(values))
        if seen.any():
            self._learn(readings(eye[sums[seen]], values[seen], np.zeros(seen.sum()), "returns"))
        eye[sums[seen] if spans_gaps else sums] = 0.0
        self._map(eye)

    def observe_opinion(self, opinion: ExpertOpinion, place: str = "opinion") -> None:
        model, horizon = self.model, opinion.horizon
        views = opinion.as_views(model, place)
        self.advance(opinion.time)
        size = len(self._state.mean)
        if horizon and opinion.realised:
            views = replace(views, picks=views.picks / horizon)
            self._open.append(_Open(self.time + horizon, views))
            self._summed = np.vstack([self._summed, views.picks])
            self._map(np.eye(size + len(views), size))
            return
        picks = views.picks @ model.step(horizon).loading / horizon if horizon else views.picks
        rows = picks @ np.eye(model.size, size)
        self._learn(replace(views, picks=rows, targets=views.targets - views.picks @ model.mean))

    def observe_drift(self, time: float, drift: Any) -> None:
        """Full information: the drift itself. NaN leaves an asset's hidden."""
        values = self._row(drift, "drift") - self.model.mean
        self.advance(time)
        if len(seen := (~np.isnan(values)).nonzero()[0]):
            eye = np.eye(len(self._state.mean))
            self._learn(readings(eye[seen], values[seen], np.zeros(len(seen)), "drift"))
            self._state.covariance[seen] = self._state.covariance[:, seen] = 0.0  # not rounding

    def _row(self, values: Any, place: str) -> Vector:
        row = self.model.by_asset(values, place)
        if row.ndim != 1:
            raise InputError("expected one period.", place=place, hint="Give one row at a time.")
        return row

    def _move_to(self, time: float) -> None:
        if not (length := time - self.time):
            return
        step, size, summed = self.model.step(length), self.model.size, self._summed
        move, noise = np.eye(len(self._state.mean)), np.empty_like(self._state.covariance)
        move[:size, :size], move[size:, :size] = step.decay, summed @ step.loading
        noise[:size, :size], noise[:size, size:] = step.drift_noise, step.cross_noise @ summed.T
        noise[size:, :size] = noise[:size, size:].T
        noise[size:, size:] = summed @ step.integral_noise @ summed.T
        noisy = slice(size, size + len(self._white_noise))
        noise[noisy, noisy] += length * self._white_noise
        self._map(move, noise)
        self._state.mean[size:] += length * (summed @ self.model.mean)
        self.time = time

    def _close(self, which: int) -> None:
        """An open opinion falls due, and its sum leaves the state."""
        first = len(self._white_noise) + sum(len(o.views) for o in self._open[:which])
        views = self._open.pop(which).views
        sums, eye = first + np.arange(len(views)), np.eye(len(self._state.mean))
        self._learn(replace(views, picks=eye[self.model.size + sums]))
        self._map(np.delete(eye, self.model.size + sums, axis=0))
        self._summed = np.delete(self._summed, sums, axis=0)

    def _reported(self) -> tuple[Gaussian, float]:
        """The state given the open opinions too, and their log density.

        Their errors hold shocks that later returns will reveal, so they cannot be absorbed yet.
        """
        if not self._open:
            return self._state, 0.0
        state, update = self._state.condition(self._open_views())
        return state, log_density(update)

    def _open_views(self) -> Views:
        model, count = self.model, sum(len(opinion.views) for opinion in self._open)
        rows = np.eye(len(self._state.mean))[-count:]
        ahead = [(due - self.time, views) for due, views in self._open]
        rows[:, : model.size] = np.vstack([v.picks @ model.step(left).loading for left, v in ahead])
        targets = np.concatenate([v.targets - left * v.picks @ model.mean for left, v in ahead])
        noise = np.block(
            [[v.picks @ self._shared(s, t) @ w.picks.T for t, w in ahead] for s, v in ahead]
        )
        noise += block_diag(*(v.noise if v.noise.ndim == 2 else np.diag(v.noise) for _, v in ahead))
        return readings(rows, targets, noise, "opinions")

    def _shared(self, one: float, other: float) -> Matrix:
        """The covariance of the shocks to the drift's sums over two spans that begin now."""
        if one > other:
            return self._shared(other, one).T
        both, rest = self.model.step(one), self.model.step(other - one)
        return both.integral_noise + (rest.loading @ both.cross_noise).T

    # Every change of state goes through these two, which the smoother records.

    def _map(self, matrix: Matrix, noise: Matrix | float = 0.0) -> None:
        self._state = self._state.mapped(matrix, noise)

    def _learn(self, views: Views) -> Step:
        self._state, update = self._state.condition(views)
        self._log_likelihood += log_density(update)
        return update
