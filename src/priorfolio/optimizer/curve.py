"""Within one face, the risk tolerance and `keep` as the mean moves from prior to posterior.

The path's parameters are (θ, θt, 1 − keep), where θ is risk tolerance × keep and t runs from
the prior (0) to the posterior (1). Variance, tracking error and return are then quadratic
forms in three numbers, so the search that takes several solves elsewhere takes none here.
"""

import math
from dataclasses import dataclass
from typing import TypeAlias

import numpy as np

from priorfolio.core.arrays import Matrix, Vector
from priorfolio.optimizer.objectives import risk_gap
from priorfolio.optimizer.path import Path
from priorfolio.optimizer.roots import find_root
from priorfolio.optimizer.search import Search

Triple: TypeAlias = tuple[float, float, float]

# Three-point Gauss-Legendre quadrature on (0, 1).
_NODES = (0.5 - math.sqrt(0.15), 0.5, 0.5 + math.sqrt(0.15))
_NODE_WEIGHTS = (5 / 18, 8 / 18, 5 / 18)
_QUADRATURE_ERROR = 5e-12  # in weights, for each stretch
_MOST_SPLITS = 200
_LONGEST_STEP = 1 / 64  # so that no margin closes and reopens unseen


@dataclass(frozen=True)
class Spot:
    progress: float  # t
    tolerance: float
    keep: float

    @property
    def appetite(self) -> float:
        return self.tolerance * self.keep

    @property
    def parameters(self) -> Vector:
        return np.array(self.measured_from(0.0))

    def measured_from(self, progress: float) -> Triple:
        return self.appetite, self.appetite * (self.progress - progress), 1 - self.keep

    def toward(self, other: "Spot", share: float) -> "Spot":
        """Part of the way to a spot at the same t, in a straight line in the parameters."""
        keep = self.keep + share * (other.keep - self.keep)
        appetite = self.appetite + share * (other.appetite - self.appetite)
        return Spot(self.progress, appetite / keep, keep)


class Curve:
    """Inside, t is measured from `start`, so that a large θ multiplies no large difference."""

    def __init__(self, search: Search, path: Path, start: Spot) -> None:
        self._search, self._start, compiled = search, start, search.compiled
        name = search.problem.objective.name
        self._fixed = compiled.volatility is None and name in ("utility", "max-active-return")
        self.straight = self._fixed and compiled.tracking is None
        self.splits = 0
        if self.straight:
            return
        self._local = np.array([[1.0, start.progress, 0.0], [0.0, 1.0, 0.0], [0.0, 0.0, 1.0]])
        rates = self._local @ path.weights[1:]
        self._gram = rates @ (self._local @ path.curved[1:]).T
        self._rows: list[list[float]] = self._gram.tolist()
        self._lengths = rates @ rates.T
        weights, self._here = path.weights[0], start.measured_from(start.progress)
        self._least_variance = float(weights @ path.curved[0]) - self._form(self._here, self._here)
        self._viewed = float(path.drivers[1] @ weights)
        self._gain = search.gain(weights) - (1 - start.progress) * self._viewed
        self._room = math.inf
        if (cap := compiled.tracking) and cap.benchmark is not None:
            error = float((weights - cap.benchmark) @ (path.curved[0] - search.benchmark_pull))
            tilt = start.appetite, 0.0, -start.keep
            self._room = max(cap.upper[0] ** 2 - error + self._form(tilt, tilt), 0.0)

    def at(self, progress: float) -> Spot:
        tolerance, elapsed = self._start.tolerance, progress - self._start.progress
        if self.straight:
            return Spot(progress, tolerance, 1.0)
        if not self._fixed:
            tolerance = find_root(
                lambda tried: self._search.gap(tried, *self._moments(elapsed, tried)),
                tolerance,
                *self._search.tolerance_range,
            )
        return Spot(progress, tolerance, self._keep(elapsed, tolerance))

    def stride(self) -> Spot:
        """A spot toward the prior, near enough that the curve is gentle up to it."""
        start, step = self._start, 1.0 if self.straight else _LONGEST_STEP
        while True:
            end = self.at(max(start.progress - step, 0.0))
            if self.straight or step < 1e-13:
                return end
            own, cross = self._rows[0][:2]
            turns_back = step * cross > 0.75 * own and start.appetite**2 * own > 1e-20
            if not turns_back and 0.25 * start.appetite <= end.appetite <= 4 * start.appetite:
                return end
            step /= 4

    def integrate(self, last: Spot) -> tuple[float, Matrix | None]:
        """Over t: the integral of θ, and of how the parameters answer a change in the mean.

        The latter is (3, 4). It takes the change's products with the weights' three rates
        and with the weights at the start, and is None where the parameters do not answer.
        """
        length = last.progress - self._start.progress
        if self.straight or not length:
            return length * last.appetite, None
        appetite, response = self._integrate(self._start, last)
        response = self._local.T @ response
        response[:, :3] = response[:, :3] @ self._local
        return appetite, response

    def _integrate(self, first: Spot, last: Spot) -> tuple[float, Matrix]:
        length, origin = last.progress - first.progress, self._start.progress
        nodes = [self.at(first.progress + node * length) for node in _NODES]
        appetite, response = 0.0, np.zeros((3, 4))
        for weight, spot in zip(_NODE_WEIGHTS, nodes, strict=True):
            appetite += weight * length * spot.appetite
            response += weight * length * self._response(spot)
        # All the views together must give the known change, which measures the quadrature's error.
        missed = response @ [*self._rows[1], self._viewed] + [0.0, appetite, 0.0]
        missed -= np.subtract(last.measured_from(origin), first.measured_from(origin))
        if missed @ self._lengths @ missed <= _QUADRATURE_ERROR**2 or self.splits > _MOST_SPLITS:
            return appetite, response
        self.splits += 1
        before, after = self._integrate(first, nodes[1]), self._integrate(nodes[1], last)
        return before[0] + after[0], before[1] + after[1]

    def _form(self, left: Triple, right: Triple) -> float:
        (a, b, c), (x, y, z), (r, s, t) = left, right, self._rows
        first, second = r[0] * x + r[1] * y + r[2] * z, s[0] * x + s[1] * y + s[2] * z
        return a * first + b * second + c * (t[0] * x + t[1] * y + t[2] * z)

    def _keep(self, elapsed: float, tolerance: float) -> float:
        tilt = tolerance, tolerance * elapsed, -1.0
        wanted = self._form(tilt, tilt)
        return 1.0 if wanted <= self._room else math.sqrt(self._room / wanted)

    def _moments(self, elapsed: float, tolerance: float) -> tuple[float, float]:
        """Variance, and return less costs."""
        keep = self._keep(elapsed, tolerance)
        there = tolerance * keep, tolerance * keep * elapsed, 1 - keep
        moved = there[0] - self._here[0], there[1], there[2] - self._here[2]
        gain = self._gain + elapsed * self._viewed + self._form((1.0, elapsed, 0.0), moved)
        return max(self._least_variance + self._form(there, there), 0.0), gain

    def _response(self, spot: Spot) -> Matrix:
        search, gram, elapsed = self._search, self._gram, spot.progress - self._start.progress
        along = np.array([1.0, elapsed, 0.0])
        tilt = spot.tolerance * along - [0.0, 0.0, 1.0]
        levers = np.array([spot.keep * along, tilt]).T  # the parameters' rates in (tolerance, keep)
        # Each of the two either stays put, or moves so that its condition keeps holding.
        left, right = np.eye(2), np.zeros((2, 4))
        floor, ceiling = search.tolerance_range
        if not self._fixed and floor < spot.tolerance < ceiling:
            variance, gain = self._moments(elapsed, spot.tolerance)
            objective, cap = search.problem.objective, search.compiled.volatility
            own_gap = objective.gap(spot.tolerance, variance, gain)
            capped = cap is not None and risk_gap(variance, cap.upper[0]) > own_gap
            slopes = [0, 1, 0] if capped else objective.gap_slopes(spot.tolerance, variance, gain)
            there = np.array(spot.measured_from(self._start.progress))
            mix = 2 * slopes[1] * there + slopes[2] * along
            # Where cash only scales a ratio's portfolio, the investor's own tolerance stands.
            own = abs(spot.tolerance * objective.risk_aversion - 1) < 1e-4 and spot.keep == 1
            if capped or not (own and objective.prefers and self._least_variance < 1e-9 * variance):
                left[0] = mix @ gram @ levers + [slopes[0], 0.0]
                right[0] = *(spot.appetite * mix + slopes[2] * (there - self._here)), slopes[2]
        if spot.keep < 1:
            left[1], right[1, :3] = tilt @ gram @ levers, spot.appetite * tilt
        (a, b), (c, d) = left.tolist()
        determinant = a * d - b * c
        response: Matrix = levers @ np.array([[-d, b], [c, -a]]) @ right
        return response / determinant if determinant else 0 * response
