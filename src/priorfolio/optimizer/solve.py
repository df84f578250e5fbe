"""One program to its checked optimum, by the quickest route that works."""

from contextlib import suppress
from dataclasses import dataclass

import numpy as np

from priorfolio.core.errors import SolverError
from priorfolio.core.mandate import TOLERANCE
from priorfolio.optimizer.dual_newton import proximal_step
from priorfolio.optimizer.face import Stalled
from priorfolio.optimizer.pivoting import pivot
from priorfolio.optimizer.program import Point, Program

_DAMPINGS = (1e-2, 1e-3, 1e-4, 1e-5, 1e-6, 1e-6, 1e-7, 1e-7, 1e-8, 1e-8)


@dataclass(frozen=True, eq=False)
class Solution:
    program: Program
    point: Point
    handed_over: bool = False  # the general solver was needed


def solve_program(program: Program, start: Point, *, warm: bool = False) -> Solution:
    """Raises `Infeasible` or `Unbounded`. Among equal optima, stays near `start`."""
    risk = program.risk
    # From a cold start the dual is quicker, but only with specific risk to lean on.
    prefer_dual = not warm and 2 * np.count_nonzero(risk.specific > 0.01 * risk.diagonal) > len(
        start.weights
    )
    if point := _solve_fast(program, start, _DAMPINGS, pivot_first=not prefer_dual):
        return Solution(program, point)

    from priorfolio.optimizer.cone import solve_generally  # scipy.sparse is slow to import

    rough = solve_generally(program)
    point = _solve_fast(program, _snap(program, rough), _DAMPINGS[3:], pivot_first=True)
    if point is None:
        region = program.region
        point = Point(region.clip(rough.weights), rough.multipliers)
        missed = region.row_error(region.row_values(point.weights), 0 * point.multipliers)
        if missed.max(initial=0.0) > TOLERANCE:
            raise SolverError("No answer met the limits to the promised precision.")
    return Solution(program, point, handed_over=True)


def _solve_fast(
    program: Program, point: Point, dampings: tuple[float, ...], *, pivot_first: bool
) -> Point | None:
    if pivot_first:
        with suppress(Stalled):
            if optimum := pivot(program, point, patience=2):
                return optimum
    with suppress(Stalled):
        for damping in dampings:
            point = proximal_step(program, point, damping)
            with suppress(Stalled):
                if optimum := pivot(program, point, patience=1):
                    return optimum
    return None


def _snap(program: Program, rough: Point) -> Point:
    """Put on its knot each weight that an interior-point method left just beside one."""
    region, weights = program.region, rough.weights
    for knot in (*region.anchors, region.lower, region.upper):
        weights = np.where(np.abs(weights - knot) < 1e-8, knot, weights)
    priced = np.abs(rough.multipliers) > 1e-8 * program.gradient_unit(weights)
    return Point(region.clip(weights), rough.multipliers * priced)
