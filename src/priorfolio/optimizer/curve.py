"""Within one face, the risk tolerance and `keep` as the mean moves from prior to posterior.

The path's parameters are (θ, θt, 1 − keep), where θ is risk tolerance × keep and t runs from
the prior (0) to the posterior (1). Variance, tracking error and return are then quadratic
forms in three numbers, so the search that takes several solves elsewhere takes none here.
"""

import math
from dataclasses import dataclass

import numpy as np

from priorfolio.core.arrays import Matrix, Vector
from priorfolio.optimizer.objectives import risk_gap
from priorfolio.optimizer.path import Path
from priorfolio.optimizer.roots import find_root
from priorfolio.optimizer.search import Search

# Three-point Gauss-Legendre quadrature on (0, 1).
_NODES = (0.5 - math.sqrt(0.15), 0.5, 0.5 + math.sqrt(0.15))
_NODE_WEIGHTS = (5 / 18, 8 / 18, 5 / 18)
_QUADRATURE_ERROR = 5e-12  # in weights, for each stretch


@dataclass(frozen=True)
class Spot:
    progress: float  # t
    tolerance: float
    keep: float

    @property
    def parameters(self) -> Vector:
        appetite = self.tolerance * self.keep
        return np.array([appetite, appetite * self.progress, 1 - self.keep])


class Curve:
    def __init__(self, search: Search, path: Path, start: Spot) -> None:
        self._search, self._start, compiled = search, start, search.compiled
        self._fixed = compiled.volatility is None and search.problem.objective.name in (
            "utility",
            "max-active-return",
        )
        self.straight = self._fixed and compiled.tracking is None
        if self.straight:
            return
        weights, here = path.weights[0], start.parameters
        self._gram = path.weights[1:] @ path.curved[1:].T
        self._rows: list[list[float]] = self._gram.tolist()
        self._here: list[float] = here.tolist()
        variance = float(weights @ path.curved[0])
        self._least_variance = variance - float(here @ self._gram @ here)
        self._viewed = float(path.drivers[1] @ weights)
        self._prior_gain = search.gain(weights) - self._viewed
        self._allowed, self._splits = _QUADRATURE_ERROR**2 * path.curvature, 0
        self._room = math.inf
        if (cap := compiled.tracking) and cap.benchmark is not None:
            error = float((weights - cap.benchmark) @ (path.curved[0] - search.benchmark_pull))
            tilt = here - [0.0, 0.0, 1.0]
            self._room = max(cap.upper[0] ** 2 - error + float(tilt @ self._gram @ tilt), 0.0)

    def at(self, progress: float) -> Spot:
        tolerance = self._start.tolerance
        if self.straight:
            return Spot(progress, tolerance, 1.0)
        if not self._fixed:
            tolerance = find_root(
                lambda tried: self._search.gap(tried, *self._moments(progress, tried)),
                tolerance,
                *self._search.tolerance_range,
            )
        return Spot(progress, tolerance, self._keep(progress, tolerance))

    def _form(self, left: tuple[float, ...], right: tuple[float, ...]) -> float:
        (a, b, c), (x, y, z), (r, s, t) = left, right, self._rows
        first, second = r[0] * x + r[1] * y + r[2] * z, s[0] * x + s[1] * y + s[2] * z
        return a * first + b * second + c * (t[0] * x + t[1] * y + t[2] * z)

    def _keep(self, progress: float, tolerance: float) -> float:
        tilt = tolerance, tolerance * progress, -1.0
        wanted = self._form(tilt, tilt)
        return 1.0 if wanted <= self._room else math.sqrt(self._room / wanted)

    def _moments(self, progress: float, tolerance: float) -> tuple[float, float]:
        """Variance, and return less costs."""
        keep = self._keep(progress, tolerance)
        there = tolerance * keep, tolerance * keep * progress, 1 - keep
        moved = tuple(new - old for new, old in zip(there, self._here, strict=True))
        gain = self._prior_gain + progress * self._viewed + self._form((1.0, progress, 0.0), moved)
        return max(self._least_variance + self._form(there, there), 0.0), gain

    def response(self, spot: Spot) -> Matrix:
        """(3, 4) how the parameters answer a change in the mean, beyond its direct effect.

        The change is seen through its products with the three rates of the weights and
        with the weights where the face began.
        """
        search, gram, appetite = self._search, self._gram, spot.tolerance * spot.keep
        along = np.array([1.0, spot.progress, 0.0])
        tilt = spot.tolerance * along - [0.0, 0.0, 1.0]
        levers = np.array([spot.keep * along, tilt]).T  # the parameters' rates in (tolerance, keep)
        # Each of the two either stays put, or moves so that its condition keeps holding.
        left, right = np.eye(2), np.zeros((2, 4))
        floor, ceiling = search.tolerance_range
        if not self._fixed and floor < spot.tolerance < ceiling:
            variance, gain = self._moments(spot.progress, spot.tolerance)
            objective, cap = search.problem.objective, search.compiled.volatility
            own_gap = objective.gap(spot.tolerance, variance, gain)
            capped = cap is not None and risk_gap(variance, cap.upper[0]) > own_gap
            slopes = [0, 1, 0] if capped else objective.gap_slopes(spot.tolerance, variance, gain)
            mix = 2 * slopes[1] * spot.parameters + slopes[2] * along
            left[0] = mix @ gram @ levers + [slopes[0], 0.0]
            right[0] = *(appetite * mix + slopes[2] * (spot.parameters - self._here)), slopes[2]
        if spot.keep < 1:
            left[1], right[1, :3] = tilt @ gram @ levers, appetite * tilt
        (a, b), (c, d) = left.tolist()
        if not (determinant := a * d - b * c):
            return np.zeros((3, 4))
        return levers @ (np.array([[-d, b], [c, -a]]) / determinant) @ right

    def integrate(self, first: Spot, last: Spot) -> tuple[float, Matrix]:
        """The integrals of θ and of `response` over t."""
        length = last.progress - first.progress
        if self.straight or not length:
            return length * first.tolerance, np.zeros((3, 4))
        nodes = [self.at(first.progress + node * length) for node in _NODES]
        appetite, response = 0.0, np.zeros((3, 4))
        for weight, spot in zip(_NODE_WEIGHTS, nodes, strict=True):
            appetite += weight * length * spot.tolerance * spot.keep
            response += weight * length * self.response(spot)
        # All the views together must give the known change, which measures the quadrature's error.
        missed = response @ [*self._rows[1], self._viewed] + [0.0, appetite, 0.0]
        missed -= last.parameters - first.parameters
        if missed @ self._gram @ missed <= self._allowed or self._splits > 200:
            return appetite, response
        self._splits += 1
        before = self.integrate(first, nodes[1])
        after = self.integrate(nodes[1], last)
        return before[0] + after[0], before[1] + after[1]
