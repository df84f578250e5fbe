"""Views that begin and end, and the state that follows them through time."""

from bisect import bisect_left, bisect_right
from dataclasses import dataclass

import numpy as np

from priorfolio.core.arrays import Indices, Matrix, Vector
from priorfolio.core.capacity import LIVE_VIEWS
from priorfolio.core.views import Views
from priorfolio.drift.gaussian import Gaussian, readings
from priorfolio.drift.stretch import Stretch


@dataclass(frozen=True, eq=False)
class Timeline:
    """Times are in steps. Only views with one start and no end may have correlated noise."""

    views: Views
    starts: Vector  # (views,) fractions fall inside a period, and negatives before the first
    ends: Vector  # (views,) the first whole step at which each no longer counts; or infinity

    def stops(self) -> Indices:
        """The whole steps at which a run must be broken."""
        times = np.concatenate([np.floor(self.starts), np.ceil(self.starts), self.ends])
        return np.unique(times[np.isfinite(times)]).astype(int)


class Tracker:
    """The whitened drift, followed by what each held view's pick was worth on its date.

    A view that will end cannot be absorbed, since it could not be taken out again. It is held
    instead, and each report conditions a copy of the state on the views held at the time.
    """

    def __init__(self, timeline: Timeline, stretch: Stretch, size: int) -> None:
        self.views, self.ends = timeline.views, timeline.ends
        self.stretch, self.size = stretch, size
        starts, noise = timeline.starts, timeline.views.noise
        counted = (self.ends > np.maximum(np.ceil(starts), 0)).nonzero()[0]
        self.order = counted[starts[counted].argsort(kind="stable")]
        self.starts: list[float] = starts[self.order].tolist()
        self.taken = 0
        # Certain views of one date must meet in one update, to find a repeat or a contradiction.
        certain, ending = (noise if noise.ndim == 1 else noise.diagonal()) == 0, self.ends < np.inf
        self.to_hold = ending | (certain & np.isin(starts, starts[certain & ending]))
        self.held = counted[:0]
        self.state = Gaussian(np.zeros(size), stretch.tau * np.eye(size))
        self.basis: Matrix = np.empty((0, 0))

    def change_basis(self, basis: Matrix) -> None:
        if self.basis.size:  # the stationary start is the same in every basis
            turn = np.eye(len(self.state.mean))
            turn[: self.size, : self.size] = np.linalg.solve(basis, self.basis)
            self.state = self.state.mapped(turn)
        self.basis = basis

    def arrive(self, step: int) -> Gaussian:
        """Take the views up to `step`, and report the drift there."""
        if len(self.held) and not (going_on := self.ends[self.held] > step).all():
            self._keep(going_on.nonzero()[0])
        while self.taken < len(self.starts) and (now := self.starts[self.taken]) <= step:
            self._add(self._take(bisect_right(self.starts, now)))
            if now < step:  # before the first return
                wait = min([step, *self.starts[self.taken : self.taken + 1]]) - now
                self.state = self.stretch.fade(self.state, 0, self.size, wait * self.stretch.length)
        if not len(self.held):
            return self.state
        LIVE_VIEWS.check(len(self.held), "views")
        rows = np.eye(len(self.held), len(self.state.mean), self.size)
        mean, covariance = self._given(self.held, rows)
        return Gaussian(mean[: self.size], covariance[: self.size, : self.size].copy())

    def cross(self, step: int, gaps: Matrix) -> None:
        """Pass through the periods with these (periods, observed) whitened returns."""
        end = bisect_left(self.starts, step + 1)
        if end == self.taken:
            self.state = self.stretch.leap(self.state, self.size, gaps)
            return
        offsets = (np.array(self.starts[self.taken : end]) - step) * self.stretch.length
        new = self._take(end)
        self._step_through(self.views.picks[new] @ self.basis, offsets, gaps[0])
        self.held = np.append(self.held, new)
        if len(lasting := (~self.to_hold[self.held]).nonzero()[0]):
            rows = np.eye(len(self.state.mean))[self.size + lasting]
            self.state = self._given(self.held[lasting], rows)
            self._keep(self.to_hold[self.held].nonzero()[0])

    def _take(self, end: int) -> Indices:
        new, self.taken = self.order[self.taken : end], end
        return new

    def _add(self, new: Indices) -> None:
        rows, holding = self.views.picks[new] @ self.basis, self.to_hold[new]
        if len(self.held):
            rows = np.hstack([rows, np.zeros((len(new), len(self.held)))])
        if not np.count_nonzero(holding):
            self.state = self._given(new, rows)
            return
        if not holding.all():
            self.state = self._given(new[~holding], rows[~holding])
        self.state = self.state.extended(rows[holding])
        self.held = np.append(self.held, new[holding])

    def _keep(self, held: Indices) -> None:
        self.state = self.state.only(np.append(np.arange(self.size), self.size + held))
        self.held = self.held[held]

    def _given(self, which: Indices, rows: Matrix) -> Gaussian:
        views, listed = self.views, which.tolist()
        noise = views.noise[which] if views.noise.ndim == 1 else views.noise[np.ix_(which, which)]
        names, places = [views.names[k] for k in listed], [views.places[k] for k in listed]
        return self.state.condition(Views(rows, views.targets[which], noise, names, places))[0]

    def _step_through(self, picks: Matrix, offsets: Vector, gap: Vector) -> None:
        """One period with views inside it, whose picks' values join the state.

        The drift at the close, those values and the return all share the period's shocks.
        """
        size, old, length = self.size, len(self.state.mean), self.stretch.length
        rows, times = np.vstack([np.eye(size), picks]), np.append(np.full(size, length), offsets)
        until, whole = self.stretch.step(times), self.stretch.step(length)
        new = old + len(picks)
        moving, shown = np.r_[:size, old:new], np.arange(new, new + len(gap))
        move, noise = np.eye(new + len(gap), old), np.zeros((new + len(gap),) * 2)
        move[moving, :size] = until.decay[:, None] * rows
        move[shown, :size] = whole.loading * np.eye(len(gap), size)
        apart = np.exp(-self.stretch.reversion * np.abs(times[:, None] - times))
        earlier = np.minimum.outer(until.drift_noise, until.drift_noise)
        noise[np.ix_(moving, moving)] = earlier * apart * (rows @ rows.T)
        shared = until.cross_noise + until.drift_noise * self.stretch.step(length - times).loading
        noise[np.ix_(moving, shown)] = shared[:, None] * rows[:, : len(gap)]
        noise[shown] = noise[:, shown].T
        noise[shown, shown] = whole.integral_noise
        seen = readings(np.eye(len(move))[shown], gap, np.full(len(gap), length), "returns")
        self.state = self.state.mapped(move, noise).condition(seen)[0].only(np.arange(new))
