"""The one quadratic program that every objective is reduced to."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from priorfolio.core.arrays import Mask, Matrix, Vector
from priorfolio.core.covariance import Covariance, ReducedCovariance

# Rounding alone leaves about 1e-14; limits are promised to 1e-8 in the user's units.
OPTIMAL = 1e-11


class Infeasible(Exception):
    """No weights meet the limits."""


class Unbounded(Exception):
    """The objective improves without end."""


@dataclass(frozen=True, eq=False)
class Region:
    """The weights allowed by every limit that is piecewise linear.

    A "row" is a linear limit or, after those, a cap on sum|weights − anchor|.
    Each row has a multiplier, positive at its upper end and negative at its lower.
    """

    lower: Vector  # (assets,)
    upper: Vector  # (assets,)
    coefficients: Matrix  # (linear rows, assets), each scaled to a largest entry of 1
    row_lower: Vector  # (rows,)
    row_upper: Vector  # (rows,)
    # Where the objective or a row has a kink: current weights first, then zeros. At most two.
    anchors: tuple[Vector, ...] = ()
    capped: tuple[int, ...] = ()  # the anchor of each row past the linear ones

    @cached_property
    def fixed(self) -> Mask:
        """(rows,) those with no room between their ends."""
        equal: Mask = self.row_lower == self.row_upper
        return equal

    @cached_property
    def row_ends(self) -> list[tuple[float, float]]:
        return list(zip(self.row_lower.tolist(), self.row_upper.tolist(), strict=True))

    def clip(self, weights: Vector) -> Vector:
        return np.minimum(np.maximum(weights, self.lower), self.upper)

    def row_values(self, weights: Vector) -> Vector:
        linear = self.coefficients @ weights
        if not self.capped:
            return linear
        distances = [np.abs(weights - self.anchors[j]).sum() for j in self.capped]
        return np.concatenate([linear, distances])

    def row_pull(self, multipliers: Vector) -> Vector:
        return multipliers[: len(self.coefficients)] @ self.coefficients

    def row_error(self, values: Vector, multipliers: Vector) -> Vector:
        """How far each row is from its range or, where it has a price, from its binding end."""
        low = np.where(multipliers > 0, self.row_upper, self.row_lower)
        high = np.where(multipliers < 0, self.row_lower, self.row_upper)
        return np.maximum(np.maximum(low - values, values - high), 0.0)

    def at_knot(self, weights: Vector) -> Mask:
        resting = (weights <= self.lower) | (weights >= self.upper)
        for anchor in self.anchors:
            resting |= weights == anchor
        return resting

    def segment(self, above: list[Mask]) -> tuple[Vector, Vector]:
        """The interval between knots that each weight is in, given its side of each anchor."""
        low, high = self.lower, self.upper
        for anchor, is_above in zip(self.anchors, above, strict=True):
            low = np.where(is_above, np.maximum(low, anchor), low)
            high = np.where(is_above, high, np.minimum(high, anchor))
        return low, high


@dataclass(frozen=True, eq=False)
class Point:
    weights: Vector  # (assets,)
    multipliers: Vector  # (rows,)


@dataclass(frozen=True, eq=False)
class Program:
    """Minimise ½ w'(risk − root root')w − linear'w + costs'|w − anchors[0]| over a region."""

    region: Region
    risk: Covariance
    linear: Vector  # (assets,)
    costs: Vector | float = 0.0
    root: Matrix | None = None  # (assets, rank), small beside `risk`

    @cached_property
    def hessian(self) -> Covariance:
        return self.risk if self.root is None else ReducedCovariance(self.risk, self.root)

    @cached_property
    def curvature(self) -> float:
        """A typical diagonal entry, as the unit for regularisation."""
        diagonal = self.risk.diagonal
        return float(diagonal.sum() / len(diagonal)) or self.steepness or 1.0

    @cached_property
    def steepness(self) -> float:
        return float(np.abs(self.linear).max())

    def kinks(self, multipliers: Vector) -> list[Vector | float]:
        """The slope either side of each anchor. A binding cap acts as a further cost."""
        region = self.region
        slopes: list[Vector | float] = [self.costs, 0.0][: len(region.anchors)]
        for row, anchor in enumerate(region.capped, len(region.coefficients)):
            slopes[anchor] = slopes[anchor] + multipliers[row]
        return slopes

    def pull(self, point: Point, curved: Vector | None = None) -> Vector:
        """The gain from a little more of each asset, before kinks and bounds.

        `curved` is hessian @ weights, where the caller has it.
        """
        if curved is None:
            curved = self.hessian @ point.weights
        return self.linear - curved - self.region.row_pull(point.multipliers)

    def push_on_bounds(self, point: Point, pull: Vector) -> Vector:
        """The part of `pull` that the kinks do not absorb."""
        left: Vector | float = 0.0
        right: Vector | float = 0.0
        for anchor, kink in zip(self.region.anchors, self.kinks(point.multipliers), strict=True):
            left = left + np.where(point.weights > anchor, kink, -kink)
            right = right + np.where(point.weights < anchor, -kink, kink)
        return pull - np.minimum(np.maximum(pull, left), right) if self.region.anchors else pull

    def imbalance(self, point: Point, pull: Vector) -> Vector:
        """The part of `pull` that nothing absorbs: zero at the optimum."""
        push = self.push_on_bounds(point, pull)
        region, weights = self.region, point.weights
        return push * np.where(push > 0, weights < region.upper, weights > region.lower)

    def gradient_unit(self, weights: Vector) -> float:
        """The size of the terms that cancel in `pull`."""
        exposure = np.sqrt(self.curvature * float(self.risk.diagonal @ weights**2))
        return max(self.steepness, float(exposure), 1e-6 * self.curvature)

    def residual(self, point: Point, imbalance: Vector | None = None) -> float:
        """The largest relative miss of any optimality condition; NaN counts as infinite."""
        region, weights = self.region, point.weights
        if imbalance is None:
            imbalance = self.imbalance(point, self.pull(point))
        rows = region.row_error(region.row_values(weights), point.multipliers).max(initial=0.0)
        total = np.abs(imbalance).max() / self.gradient_unit(weights) + rows / max(
            1.0, np.abs(weights).max()
        )
        return float(total) if total == total else np.inf
