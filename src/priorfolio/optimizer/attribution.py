"""Splits a change in the weights among the causes of a change in the mean.

The mean is moved in a straight line from posterior back to prior. At each point the weights'
response to each cause's share is known exactly, and is integrated. So the parts add up under
any limits and costs, and the order of the causes plays no part.
"""

from contextlib import suppress
from dataclasses import dataclass, replace

import numpy as np

from priorfolio.core.arrays import Matrix, Vector
from priorfolio.core.errors import InputError, SolverError
from priorfolio.optimizer.allocation import Allocation, optimal_allocation
from priorfolio.optimizer.curve import Curve, Spot
from priorfolio.optimizer.face import Stalled
from priorfolio.optimizer.objectives import Problem
from priorfolio.optimizer.path import Path
from priorfolio.optimizer.program import Infeasible, Point, Unbounded
from priorfolio.optimizer.search import Optimum, Search

_CLOSED = 1e-11
_BOLDER = 100  # times the risk tolerance at the posterior
# Where ties stall the path, it starts again this much further on. What that skips is not
# given to any view: the parts then fall short, and the caller shows by how much.
_NUDGES = (1e-11, 1e-11, 1e-10, 1e-10, 1e-9, 1e-9, 1e-8, 1e-7, 1e-6, 1e-5, 1e-4, 1e-3, 1.0)


@dataclass(frozen=True, eq=False)
class Attribution:
    without_views: Vector  # (assets,) the optimum under the prior
    by_view: Matrix  # (assets, views) through the mean
    through_risk: Vector  # (assets,) because views also lower uncertainty


def attribute(allocation: Allocation, shares: Matrix, mean_only: Problem) -> Attribution:
    """`shares` (assets, views) adds up to posterior minus prior.

    `mean_only` is the problem with the posterior mean, but with risk as it is without views.
    """
    problem, weights = allocation.search.problem, allocation.weights
    if not shares.shape[1] and mean_only.risk is problem.risk:
        return Attribution(weights, shares, np.zeros(len(weights)))
    baseline = replace(mean_only, risk=problem.risk, mandate=problem.mandate)
    if mean_only.risk is not problem.risk:
        with suppress(InputError):  # the limits may hold only under the views' own risk
            baseline = optimal_allocation(mean_only, allocation).search.problem
    search = Search(baseline, allocation.optimum)
    top = search.run()
    if not problem.objective.uses_mean or not shares.shape[1]:
        return Attribution(top.weights, np.zeros(shares.shape), weights - top.weights)
    moved = shares.sum(axis=1)
    drivers = np.array([search.reward - moved, moved, search.benchmark_pull])
    (floor, ceiling), aversion = search.tolerance_range, problem.objective.risk_aversion
    if problem.objective.name != "max-active-return":
        # A target that the prior cannot reach is approached, without chasing the last basis point.
        search.tolerance_range = floor, min(ceiling, _BOLDER * max(top.tolerance, 1 / aversion))

    def solved_at(progress: float, near: Optimum) -> Optimum:
        there = Search(replace(search.problem, mean=drivers[0] + progress * moved), near)
        there.tolerance_range = search.tolerance_range
        return there.run()

    by_view, progress, start = np.zeros(shares.shape), 1.0, top
    for nudge in _NUDGES:
        integral = _Integral(search, start, progress, drivers, shares)
        with suppress(Stalled):
            integral.run()
        by_view += integral.result()
        path, spot = integral.path, integral.spot
        end = np.where(path.free, top.weights - by_view.sum(axis=1), path.weights[0])
        solution = replace(top.solution, point=Point(end, path.point.multipliers))
        progress = max(spot.progress - nudge, 0.0) if integral.effort_left > 0 else 0.0
        start = Optimum(solution, spot.tolerance, spot.keep)
        try:  # solved afresh, so that adding up is a real check on the integral
            start = solved_at(progress, start)
        except (Infeasible, Unbounded, SolverError):  # the prior alone has no best portfolio
            return Attribution(path.point.weights, by_view, weights - top.weights)
        if not progress:
            break
    return Attribution(start.weights, by_view, weights - top.weights)


class _Integral:
    """Sums the response in the basis of the path's inverse, and applies it once per basis."""

    def __init__(
        self, search: Search, start: Optimum, progress: float, drivers: Matrix, shares: Matrix
    ) -> None:
        self.search, self.shares = search, shares
        self.spot = Spot(progress, start.tolerance, start.keep)
        self.path = Path(start.solution, drivers, self.spot.parameters, search.costs)
        self.effort_left = 5000 + 30 * len(shares)  # stretches; a sound path needs far fewer
        self._total = np.zeros(shares.shape)
        self._new_basis()

    def run(self) -> None:
        """Go toward the prior, for as long as there is progress."""
        path, idle = self.path, 0
        while self.effort_left > 0:
            curve = Curve(self.search, path, self.spot)
            spot, margin = _next_change(curve, path.margins(), self.spot)
            idle = idle + 1 if self.spot.progress - spot.progress < 1e-14 else 0
            self._add(curve, spot)
            self.effort_left -= 1 + curve.splits
            path.advance(spot.parameters)
            self.spot = spot
            if (margin is None and not spot.progress) or idle > 50 + len(self.shares):
                return
            if margin is not None:
                path.cross(margin)
            if path.inverse is not self._inverse:
                self._apply()

    def result(self) -> Matrix:
        self._apply()
        return -self._total  # the path ran backward

    def _new_basis(self) -> None:
        self._inverse, self._first_weights = self.path.inverse, self.path.weights[0].copy()
        size = len(self._inverse.basis)
        self._on_base, self._on_basis = 0.0, np.zeros((size, size))
        self._on_first_weights, self._moved = np.zeros((2, size))

    def _add(self, curve: Curve, spot: Spot) -> None:
        rates = self.path.coordinates
        appetite, response = curve.integrate(spot)
        self._on_base += appetite
        self._on_basis += appetite * self.path.projector()
        if response is not None:
            self._on_basis += rates.T @ (response @ np.vstack([rates, self._moved]))
            self._on_first_weights += response[:, 3] @ rates
        self._moved += (spot.parameters - self.spot.parameters) @ rates

    def _apply(self) -> None:
        basis, shares = self._inverse.basis, self.shares
        seen = self._on_basis @ (basis @ shares)
        seen += np.outer(self._on_first_weights, self._first_weights @ shares)
        self._total += basis.T @ seen
        self._total += self._on_base * self._inverse.base_times(shares)
        self._new_basis()


def _next_change(curve: Curve, margins: Matrix, start: Spot) -> tuple[Spot, int | None]:
    """Where a margin next runs out toward the prior, and which. Else a point on the way."""
    origin, room = start.parameters, np.maximum(margins[0], 0.0)
    end, found = curve.stride(), None
    for _ in range(50):
        change = (end.parameters - origin) @ margins[1:]
        closed = (room + change < -_CLOSED).nonzero()[0]
        closed = closed[closed != found]
        if not len(closed):
            break
        # Among margins already at zero this takes the first, a rule that cannot cycle.
        left = room[closed] * (room[closed] > 0.01 * _CLOSED)
        found = int(closed[(left / -change[closed]).argmin()])
        end = _closing_point(curve, float(room[found]), margins[1:, found], start, end)
    return end, found


def _closing_point(curve: Curve, room: float, rates: Vector, start: Spot, end: Spot) -> Spot:
    """Where one margin, open at `start` and closed at `end`, reaches zero."""
    origin = start.parameters

    def left_at(spot: Spot) -> float:
        return room + float(rates @ (spot.parameters - origin))

    near, near_room, far, far_room = start, room, end, left_at(end)
    if room <= 0.01 * _CLOSED:  # it may open before it closes again
        for share in () if curve.straight else (1 / 4, 1 / 32, 1 / 512, 1 / 16384):
            near = curve.at(start.progress + share * (end.progress - start.progress))
            if (near_room := left_at(near)) > 0.1 * _CLOSED:
                break
        else:
            return start
    last_side = 0
    for _ in range(100):  # the Illinois form of false position
        if near.progress - far.progress < 1e-15:  # at a corner, θ jumps while nothing moves
            return near.toward(far, left_at(near) / (left_at(near) - left_at(far)))
        share = near_room / (near_room - far_room)
        spot = curve.at(near.progress + share * (far.progress - near.progress))
        left = left_at(spot)
        if abs(left) <= 0.01 * _CLOSED:
            break
        side = 1 if left > 0 else -1
        damping = 0.5 if side == last_side else 1.0
        if left > 0:
            near, near_room, far_room = spot, left, far_room * damping
        else:
            far, far_room, near_room = spot, left, near_room * damping
        last_side = side
    return spot
