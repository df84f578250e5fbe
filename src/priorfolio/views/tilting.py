"""The distribution nearest a prior, in relative entropy, whose moments lie within bounds.

It is the prior times exp(multipliers @ rows), so the search has one unknown a row.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TypeAlias, TypeVar

import numpy as np

from priorfolio.core.arrays import Array, Matrix, Vector
from priorfolio.core.errors import SolverError

TIGHT = 1e-10  # of a row's scale, which is about its standard deviation
_NEARLY_MET = 1e-7  # accepted if rounding stops the search first
_RIDGE = 1e-12  # gives repeated rows a step, and contradictory ones a long one
_ROUGH_STEPS = 12  # easy problems end within these, on an estimate of the curvature
_MOST_STEPS = 300
_MOST_CUTS = 80

Item = TypeVar("Item")


@dataclass(frozen=True, eq=False)
class Tilt:
    multipliers: Vector  # (rows,)
    log_total: float  # ln E[exp(multipliers @ rows)] under the prior
    moments: Vector  # (rows,) their means under the tilted distribution
    reach: float  # no distribution takes multipliers @ moments above this
    distribution: Array  # probabilities, or a covariance
    curvature: Callable[[bool], Matrix]  # the rows' covariance under it; True asks for it exactly

    @property
    def divergence(self) -> float:
        """KL(tilted ‖ prior), in nats."""
        return max(float(self.multipliers @ self.moments) - self.log_total, 0.0)


Family: TypeAlias = Callable[[Vector], Tilt | None]  # None where no such distribution exists


@dataclass(frozen=True, eq=False)
class Bounds:
    lower: Vector  # (rows,) -inf where open
    upper: Vector  # (rows,)
    noise: Vector  # (rows,) a miss costs miss² / (2 noise) nats; zero forbids it

    def claimed(self, multipliers: Vector) -> float:
        """The least that multipliers @ moments can be within the bounds."""
        return float(multipliers @ self._pressed(multipliers, np.zeros(len(multipliers))))

    def misses(self, multipliers: Vector, moments: Vector) -> Vector:
        """Zero at the answer: a row with a multiplier is on its bound, and the rest are inside."""
        level = moments + self.noise * multipliers
        return self._pressed(multipliers, level.clip(self.lower, self.upper)) - level

    def cost(self, tilt: Tilt) -> float:
        """The convex dual, which the answer minimises."""
        penalty = float(self.noise @ tilt.multipliers**2) / 2
        return tilt.log_total - self.claimed(tilt.multipliers) + penalty

    def _pressed(self, multipliers: Vector, idle: Vector) -> Vector:
        return np.where(multipliers > 0, self.lower, np.where(multipliers < 0, self.upper, idle))


def nearest_tilt(family: Family, bounds: Bounds, tolerance: float = TIGHT) -> Tilt | None:
    """Newton's method on the dual. None proves that the rows without noise cannot all be met."""
    tilt = family(np.zeros(len(bounds.lower)))
    assert tilt is not None
    hessian, exact = tilt.curvature(False), False
    gaps = np.abs(bounds.misses(tilt.multipliers, tilt.moments))
    scale = np.max([np.sqrt(hessian.diagonal()), gaps, 1e-3 * np.abs(tilt.moments)], axis=0)
    scale[scale == 0] = 1.0
    if bounds.noise.any() and _hard_rows_clash(family, bounds):
        return None

    def worst_miss(at: Tilt) -> float:
        return float(np.abs(bounds.misses(at.multipliers, at.moments) / scale).max(initial=0.0))

    for steps in range(_MOST_STEPS):
        if (before := worst_miss(tilt)) <= tolerance:
            return tilt
        margin = tolerance * float(np.abs(tilt.multipliers) @ scale)
        soft = tilt.multipliers[bounds.noise > 0].any()
        if not soft and bounds.claimed(tilt.multipliers) > tilt.reach + margin:
            return None
        model = hessian + np.diag(_RIDGE * np.maximum(scale**2, hessian.diagonal()))
        target = _model_minimum(model, tilt, bounds, scale)
        moved = _line_search(family, bounds, tilt, target, scale)
        if moved is None and exact:
            break
        updated = None
        if moved is not None and worst_miss(moved) < before / 2:
            updated = _secant_update(hessian, tilt, moved)
        exact = updated is None and (moved is None or steps >= _ROUGH_STEPS)
        tilt = moved or tilt
        hessian = tilt.curvature(exact) if updated is None else updated
    if worst_miss(tilt) > max(tolerance, _NEARLY_MET):
        raise SolverError(f"Entropy pooling stopped {worst_miss(tilt):.1e} short of its views.")
    return tilt


def _hard_rows_clash(family: Family, bounds: Bounds) -> bool:
    soft = bounds.noise > 0
    lower, upper = np.where(soft, -np.inf, bounds.lower), np.where(soft, np.inf, bounds.upper)
    return nearest_tilt(family, Bounds(lower, upper, np.zeros(len(soft)))) is None


def _model_minimum(hessian: Matrix, tilt: Tilt, bounds: Bounds, scale: Vector) -> Vector:
    """The dual's minimum if moments were linear in multipliers, by an active-set search."""
    point, equality = tilt.multipliers.copy(), bounds.lower == bounds.upper
    system = hessian + np.diag(bounds.noise)
    start = tilt.moments + bounds.noise * point
    sides = np.where(equality, 1.0, np.sign(point))
    for _ in range(10 * len(point)):
        level = start + system @ (point - tilt.multipliers)
        active = sides.nonzero()[0]
        gaps = (np.where(sides > 0, bounds.lower, bounds.upper) - level)[active]
        size = np.sqrt(system.diagonal()[active])
        block = system[np.ix_(active, active)] / size / size[:, None]
        step = np.zeros(len(point))
        step[active] = np.linalg.solve(block, gaps / size) / size
        if len(crossing := (~equality & (sides * (point + step) < 0)).nonzero()[0]):
            shares = -point[crossing] / step[crossing]
            point += shares.min() * step
            point[crossing[shares.argmin()]] = sides[crossing[shares.argmin()]] = 0.0
            continue
        point += step
        level += system @ step
        outside = (sides == 0) * (level.clip(bounds.lower, bounds.upper) - level) / scale
        worst = np.abs(outside).argmax()
        if abs(outside[worst]) <= TIGHT / 10:
            break
        sides[worst] = np.sign(outside[worst])
    point[~equality & (sides * point < 0)] = 0.0  # rounding can leave one just past zero
    return point


def _line_search(
    family: Family, bounds: Bounds, tilt: Tilt, target: Vector, scale: Vector
) -> Tilt | None:
    start, step = tilt.multipliers, target - tilt.multipliers
    promised = step @ (tilt.moments + bounds.noise * start)
    promised += bounds.claimed(start) - bounds.claimed(target)
    # Near the answer the true gain is below the rounding of the cost.
    allowed = bounds.cost(tilt) + 1e-14 * (1 + np.abs(start) @ (scale + np.abs(tilt.moments)))
    for share in 0.5 ** np.arange(_MOST_CUTS):
        trial = family(target if share == 1 else start + share * step)
        if trial is not None and bounds.cost(trial) <= allowed + 1e-4 * share * min(promised, 0):
            return trial
    return None


def _secant_update(hessian: Matrix, old: Tilt, new: Tilt) -> Matrix | None:
    """BFGS: while steps work well, it saves computing the curvature again."""
    step, change = new.multipliers - old.multipliers, new.moments - old.moments
    expected = hessian @ step
    found, foreseen = float(step @ change), float(step @ expected)
    along_repeats = foreseen <= 1e-8 * (step**2 @ hessian.diagonal())
    if along_repeats or not 0.1 * foreseen < found < 10 * foreseen:
        return None
    return hessian + np.outer(change, change) / found - np.outer(expected, expected) / foreseen


def irreducible(items: Sequence[Item], clash: Callable[[list[Item]], bool]) -> list[Item]:
    """Of `items`, which clash, some that still clash but would not without any one of them."""
    for item in items:
        if clash([item]):
            return [item]
    kept = list(items)
    for item in items:
        if clash(rest := [other for other in kept if other is not item]):
            kept = rest
    return kept
