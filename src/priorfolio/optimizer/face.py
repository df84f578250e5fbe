"""The optimum when it is known which assets are free to move."""

import numpy as np
from scipy.linalg import lapack

from priorfolio.core.arrays import Indices, Mask, Matrix, Vector
from priorfolio.core.covariance import Covariance, Solve
from priorfolio.optimizer.program import Point, Program, Region

_ROW_SLACK = 1e-13  # a row past its end by less is not worth making active
_FEW_ROWS = 32  # with more, a row joins the solve only once it is priced or broken


class Stalled(Exception):
    """The fast path is making no progress."""


def face_rows(region: Region, free: Indices, above: list[Mask]) -> Matrix:
    """(rows, free) coefficients: between knots a cap on distance is linear too."""
    linear = region.coefficients.take(free, 1)
    if not region.capped:
        return linear
    return np.vstack([linear, *(2.0 * above[j][free] - 1.0 for j in region.capped)])


def block_solver(hessian: Covariance, free: Indices, curvature: float) -> tuple[Solve, bool]:
    """A solver for the free block, and whether it is exact.

    A singular block (twins, cash, more assets than returns) gets a ridge. Steps are
    taken from true residuals, so repeating a step removes the ridge's error.
    """
    if not len(free):
        return (lambda right: right), True
    if solve := hessian.solver(free):
        return solve, True
    diagonal = hessian.diagonal[free]
    if solve := hessian.solver(free, 1e-8 * np.where(diagonal > 0, diagonal, curvature)):
        return solve, False
    raise Stalled


def row_ridge(schur: Matrix, curvature: float, exact: bool = True) -> Vector:
    """Keeps the rows solvable when they repeat each other or have no free asset."""
    return 1e-13 * schur.diagonal() + (1e-10 if exact else 1e-7) / curvature


def face_step(
    program: Program,
    point: Point,
    pull: Vector,
    free: Indices,
    above: list[Mask],
    solver: tuple[Solve, bool],
) -> tuple[Point, bool]:
    """Move the `free` assets to their best weights, ignoring their knots but not the rows.

    Also says whether the rows could be met. If not, the multipliers are huge and point
    toward the resting assets that must move.
    """
    region, (solve, exact) = program.region, solver
    force = pull[free]
    for is_above, kink in zip(above, program.kinks(point.multipliers), strict=True):
        force -= np.where(is_above, kink, -kink)[free]
    values = region.row_values(point.weights)
    rows = face_rows(region, free, above)
    multipliers, lower, upper = point.multipliers, region.row_lower, region.row_upper
    playing = None
    if len(rows) > _FEW_ROWS:
        playing = ((multipliers != 0) | (values <= lower) | (values >= upper)).nonzero()[0]
        rows, values, lower, upper = rows[playing], values[playing], lower[playing], upper[playing]
        multipliers = multipliers[playing]

    solved = solve(np.vstack([force, rows]).T)
    moved = rows @ solved
    schur = moved[:, 1:]
    ridge = row_ridge(schur, program.curvature, exact)
    priced, met = _price_rows(schur, ridge, values + moved[:, 0], multipliers, lower, upper)
    weights = point.weights.copy()
    weights[free] += solved[:, 0] - solved[:, 1:] @ (priced - multipliers)
    if playing is None:
        return Point(weights, priced), met
    multipliers = np.zeros_like(point.multipliers)
    multipliers[playing] = priced
    return Point(weights, multipliers), met


def _price_rows(
    schur: Matrix, ridge: Vector, values: Vector, start: Vector, lower: Vector, upper: Vector
) -> tuple[Vector, bool]:
    """Multipliers that put values − schur @ (multipliers − start) in range, at least cost."""
    count = len(values)
    matrix = schur.copy()
    matrix.flat[:: count + 1] += ridge
    equal = lower == upper
    side = np.where(equal, 1.0, np.sign(start))
    fewest, patience = count + 1, 0
    for _ in range(20 + 10 * count):
        active = side.nonzero()[0]
        change = np.where(side, 0.0, -start)
        reached = values - matrix @ change
        if len(active):
            ends = np.where(side > 0, upper, lower)[active]
            block = matrix.take(active, 0).take(active, 1)
            factors, pivots, step, singular = lapack.dgesv(block, reached[active] - ends)
            if singular:
                raise Stalled
            change[active] = step
            reached = values - matrix @ change
        multipliers = start + change
        wanted = 1.0 * (reached > upper + _ROW_SLACK) - (reached < lower - _ROW_SLACK)
        wanted = np.where(side, side * (equal | (multipliers * side >= 0)), wanted)
        wrong = (wanted != side).nonzero()[0]
        if not len(wrong):
            break
        # Flipping many rows at once can cycle; flipping the last one cannot (Murty's rule).
        fewest, patience = (len(wrong), 3) if len(wrong) < fewest else (fewest, patience - 1)
        flipped = wrong if patience > 0 else wrong[-1:]
        side[flipped] = wanted[flipped]
    else:
        raise Stalled
    if not len(active):
        return multipliers, True
    missed = ridge[active] * step
    met = bool(np.abs(missed).max() < 1e-6)
    if met:  # one round of refinement takes the ridge back out
        multipliers[active] += lapack.dgetrs(factors, pivots, missed)[0]
        multipliers *= equal | (multipliers * side > 0)
    return multipliers, met
