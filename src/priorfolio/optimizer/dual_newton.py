"""Semismooth Newton on the dual, with a line search: slower to finish, but it cannot cycle.

Split the risk into a diagonal and a common part. Given the common part's pull and the rows'
multipliers, each weight has a closed form, so only those are unknown. For a factor model the
diagonal is the specific risk. Where that is missing or tiny, a proximal term stands in for it.
"""

from dataclasses import dataclass

import numpy as np

from priorfolio.core.arrays import Vector
from priorfolio.optimizer.face import Stalled, face_step
from priorfolio.optimizer.program import Point, Program, Region

_MOST_STEPS = 100


def proximal_step(program: Program, centre: Point, damping: float) -> Point:
    """Minimise a model of `program` that lies above it and touches it at `centre`.

    The model is the program itself when each asset's specific risk is above `damping`
    times its variance and there is no root to subtract.
    """
    region, risk = program.region, program.risk
    variances = np.where(risk.diagonal > 0, risk.diagonal, program.curvature)
    needed = damping * max(1.0, 0.1 * program.steepness / program.curvature) * variances
    ridge = np.maximum(needed - risk.specific, 0.0)
    diagonal = risk.specific + ridge
    linear = program.linear + ridge * centre.weights
    if program.root is not None:
        linear += program.root @ (centre.weights @ program.root)

    common = risk.common_times
    # The dual's unknown is the common pull of `source`, which ends up as the answer itself.
    source, multipliers = centre.weights, centre.multipliers
    offer = linear - common(source) - region.row_pull(multipliers)
    weights = _respond(region, offer, diagonal, program.kinks(multipliers))
    for attempt in range(_MOST_STEPS):
        point = Point(weights, multipliers)
        lag = common(source - weights)
        free = (~region.at_knot(weights)).nonzero()[0]
        solve = risk.solver(free, ridge[free]) if len(free) else lambda right: right
        if solve is None:
            raise Stalled
        above = [weights > anchor for anchor in region.anchors]
        pull = offer + lag - diagonal * weights
        values = region.row_values(weights)
        # While even the budget is far off, pricing the bands would be wasted work.
        rough = attempt < 2 and bool((region.fixed & (abs(values - region.row_upper) > 0.05)).any())
        target, met = face_step(program, point, pull, values, free, above, solve, rough)
        step, reprice = target.weights - source, target.multipliers - multipliers
        pushed = common(step)
        ends = _support(region, target.multipliers, values) - _support(region, multipliers, values)
        shift = -pushed - region.row_pull(reprice)
        line = _Line(program, diagonal, point, values, offer, shift, reprice, float(step @ pushed))
        first_slope = float(step @ lag) + ends
        if not first_slope < 0:
            return point
        # An unmet face asks for a huge step, and far out the dual can be level: stop short of that.
        length, weights = line.search(first_slope * (1.0 if met else 0.8))
        source, offer = source + length * step, offer + length * shift
        multipliers = multipliers + length * reprice if length < 1 else target.multipliers
        if met and not rough and length == 1 and np.abs(weights - target.weights).max() < 1e-9:
            break
        if not met and np.abs(multipliers).max() > 1e9 * (program.steepness + program.curvature):
            raise Stalled  # the dual is unbounded: the limits conflict
    return Point(weights, multipliers)


def _respond(
    region: Region, offer: Vector, diagonal: Vector, kinks: list[Vector | float]
) -> Vector:
    """Each asset's best weight alone: a soft threshold at its anchors, clipped to its bounds."""
    if not kinks:
        return region.clip(offer / diagonal)
    middle, total = region.anchors[0], kinks[0]
    if len(kinks) == 2:
        first, second = region.anchors
        between = (offer - np.sign(second - first) * (kinks[0] - kinks[1])) / diagonal
        middle = np.clip(between, np.minimum(first, second), np.maximum(first, second))
        total = kinks[0] + kinks[1]
    return region.clip(
        np.minimum(np.maximum(middle, (offer - total) / diagonal), (offer + total) / diagonal)
    )


def _support(region: Region, multipliers: Vector, values: Vector) -> float:
    """The rows' part of the dual, measured from `values` so that nothing large cancels."""
    rows = zip(multipliers.tolist(), values.tolist(), region.row_ends, strict=True)
    return float(sum(price * (ends[price > 0] - value) for price, value, ends in rows if price))


@dataclass(eq=False)
class _Line:
    """The dual along one Newton step. Its slope is piecewise linear and rising."""

    program: Program
    diagonal: Vector
    start: Point
    row_values: Vector
    offer: Vector
    shift: Vector  # in the offer, over the whole step
    reprice: Vector  # in the multipliers, over the whole step
    bend: float

    def rise(self, length: float) -> tuple[float, Vector]:
        """How far the slope has risen at `length`, and the weights there."""
        region = self.program.region
        kinks = self.program.kinks(self.start.multipliers + length * self.reprice)
        weights = _respond(region, self.offer + length * self.shift, self.diagonal, kinks)
        rise = length * self.bend + float(self.shift @ (weights - self.start.weights))
        for row, anchor in enumerate(region.capped, len(region.coefficients)):
            distance = np.abs(weights - region.anchors[anchor]).sum()
            rise -= self.reprice[row] * (distance - self.row_values[row])
        return rise, weights

    def search(self, first_slope: float) -> tuple[float, Vector]:
        """A length up to 1 at which the slope is about zero, and the weights there."""
        needed = -first_slope
        length, (rise, weights) = 1.0, self.rise(1.0)
        if rise <= 1.1 * needed:
            return length, weights
        short, short_rise, long, long_rise = 0.0, 0.0, length, rise
        for attempt in range(60):
            length = short + (long - short) * (needed - short_rise) / (long_rise - short_rise)
            if attempt and not short:  # a row with no free asset overshoots by powers of ten
                length = min(length, long / 4**attempt)
            elif attempt % 2:
                length = (short * long) ** 0.5
            rise, weights = self.rise(length)
            if 0.8 * needed <= rise <= 1.1 * needed:
                break
            if rise < needed:
                short, short_rise = length, rise
            else:
                long, long_rise = length, rise
        return length, weights
