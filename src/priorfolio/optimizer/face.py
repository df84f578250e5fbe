"""The optimum when it is known which assets are free to move."""

import numpy as np
from scipy.linalg import lapack

from priorfolio.core.arrays import Indices, Mask, Matrix, Vector
from priorfolio.core.covariance import Covariance, Solve
from priorfolio.optimizer.program import Point, Program, Region

_ROW_SLACK = 1e-13  # a row past its end by less is not worth making active
_BOLD_ATTEMPTS = 3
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


def _row_ridge(schur: Matrix, curvature: float) -> Vector:
    """Keeps the rows solvable when they repeat each other or have no free asset."""
    rounding = np.abs(schur - schur.T).sum(axis=0)  # the exact matrix is symmetric
    ridge: Vector = 1e-13 * schur.diagonal() + 10 * rounding + 1e-10 / curvature
    return ridge


def face_step(
    program: Program,
    point: Point,
    pull: Vector,
    values: Vector,
    free: Indices,
    above: list[Mask],
    solve: Solve,
    rough: bool = False,
) -> tuple[Point, bool]:
    """Move the `free` assets to their best weights, ignoring their knots but not the rows.

    `values` are the rows' at `point`. Also says whether the rows could be met. If not, the
    multipliers are huge and point toward the resting assets that must move. A `rough` step
    ignores bands that have no price.
    """
    region = program.region
    force = pull[free]
    for is_above, kink in zip(above, program.kinks(point.multipliers), strict=True):
        force -= np.where(is_above, kink, -kink)[free]
    rows = face_rows(region, free, above)
    multipliers, lower, upper = point.multipliers, region.row_lower, region.row_upper
    playing = None
    if rough or len(rows) > _FEW_ROWS:
        broken = region.fixed if rough else (values <= lower) | (values >= upper)
        playing = ((multipliers != 0) | broken).nonzero()[0]
        rows, values, lower, upper = rows[playing], values[playing], lower[playing], upper[playing]
        multipliers = multipliers[playing]

    solved = solve(np.concatenate([force[None], rows]).T)
    moved = rows @ solved
    schur = moved[:, 1:]
    ridge = _row_ridge(schur, program.curvature)
    change, met = _price_rows(schur, ridge, values + moved[:, 0], multipliers, lower, upper)
    weights = point.weights.copy()
    weights[free] += solved[:, 0] - solved[:, 1:] @ change
    priced = multipliers + change
    if playing is None:
        return Point(weights, priced), met
    multipliers = np.zeros_like(point.multipliers)
    multipliers[playing] = priced
    return Point(weights, multipliers), met


def _price_rows(
    schur: Matrix, ridge: Vector, values: Vector, start: Vector, lower: Vector, upper: Vector
) -> tuple[Vector, bool]:
    """The change in the multipliers that puts values − schur @ change in range, at least cost.

    Where an asset has next to no risk, a change too small to show in a multiplier still matters.
    """
    count = len(values)
    if not count:
        return start, True
    matrix = schur.copy()
    matrix.flat[:: count + 1] += ridge
    # There are few rows, so plain lists are quicker than arrays for all but the algebra.
    lows, highs, first = lower.tolist(), upper.tolist(), start.tolist()
    allowed = first  # multipliers whose signs all fit their sides
    sides = [1 if a == b or x > 0 else -(x < 0) for a, b, x in zip(lows, highs, first, strict=True)]
    for attempt in range(20 + 10 * count):
        active = [j for j, side in enumerate(sides) if side]
        change = np.array([0.0 if side else -x for side, x in zip(sides, first, strict=True)])
        reached = (values - matrix @ change).tolist()
        if active:
            wanted = [reached[j] - (highs[j] if sides[j] > 0 else lows[j]) for j in active]
            rows = np.array(active)
            block = matrix.take(rows, 0).take(rows, 1)
            factors, pivots, step, singular = lapack.dgesv(block, wanted)
            if singular:
                raise Stalled
            change[rows] = step
            reached = (values - matrix @ change).tolist()
        prices = (start + change).tolist()
        reversing = [j for j in active if prices[j] * sides[j] < 0 and lows[j] < highs[j]]
        broken = [
            (j, 1 if value > highs[j] else -1)
            for j, value in enumerate(reached)
            if not (sides[j] or lows[j] - _ROW_SLACK <= value <= highs[j] + _ROW_SLACK)
        ]
        if not reversing and not broken:
            break
        if attempt >= _BOLD_ATTEMPTS and reversing:
            # Changing every row at once can cycle; stopping at the first reversal cannot.
            share, row = min((allowed[j] / (allowed[j] - prices[j]), j) for j in reversing)
            prices = [old + share * (new - old) for old, new in zip(allowed, prices, strict=True)]
            reversing, broken = [row], []
        allowed = prices
        for j, side in broken + [(j, 0) for j in reversing]:
            sides[j], allowed[j] = side, 0.0
    else:
        raise Stalled
    if not active:
        return change, True
    row_ridge = ridge[rows]
    missed = row_ridge * step
    if (worst := max(map(abs, missed.tolist()))) < _ROW_SLACK:
        return change, True
    correction = lapack.dgetrs(factors, pivots, missed)[0]
    if max(map(abs, (row_ridge * correction).tolist())) > 0.1 * worst + 1e-11:
        return change, False  # only the ridge stands between the rows and their ends
    for j, more in zip(active, correction.tolist(), strict=True):
        reverses = (prices[j] + more) * sides[j] < 0 and lows[j] < highs[j]
        change[j] = -first[j] if reverses else change[j] + more
    return change, True
