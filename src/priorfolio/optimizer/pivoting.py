"""Block principal pivoting: guess which assets are free, solve, and mend every wrong guess.

It is exact and takes few steps, above all from a warm start, but it can cycle.
"""

import numpy as np

from priorfolio.optimizer.face import block_solver, face_step
from priorfolio.optimizer.program import OPTIMAL, Point, Program

_MOST_STEPS = 50
_RUNAWAY = 1e6  # with a singular block, weights this large mean that there is no optimum


def pivot(program: Program, start: Point, patience: int) -> Point | None:
    """The checked optimum, or None after `patience` steps that mend nothing."""
    region, hessian = program.region, program.hessian
    point = Point(region.clip(start.weights), start.multipliers)
    pull = program.pull(point)
    tolerance = 0.1 * OPTIMAL * program.gradient_unit(point.weights)
    imbalance = program.imbalance(point, pull)
    released = np.abs(imbalance) > tolerance
    if not released.any() and program.residual(point, imbalance) <= OPTIMAL:
        return point
    free = ~region.at_knot(point.weights) | released
    above = [
        np.where(point.weights == anchor, imbalance > 0, point.weights > anchor)
        for anchor in region.anchors
    ]
    fewest, left = len(free) + 1, float(patience)
    for _ in range(_MOST_STEPS):
        chosen = free.nonzero()[0]
        solve, exact = block_solver(hessian, chosen, program.curvature)
        values = region.row_values(point.weights)
        trial, met = face_step(program, point, pull, values, chosen, above, solve)
        low, high = region.segment(above)
        weights = np.minimum(np.maximum(trial.weights, low), high)
        if not exact and np.abs(weights).max() > _RUNAWAY:
            break
        trial_pull = program.pull(trial)
        imbalance = program.imbalance(trial, trial_pull)
        stopped = np.abs(weights - trial.weights) > 1e-15
        released = ~free & (np.abs(imbalance) > tolerance)
        point = Point(weights, trial.multipliers if met else point.multipliers)
        changes = int(np.count_nonzero(stopped | released))
        if not changes and program.residual(point) <= OPTIMAL:
            return point
        if changes < fewest:
            fewest, left = changes, patience
        else:  # with nothing to mend, a further step refines the last
            left -= 1 if changes else 0.25
        if left < 0:
            break
        pull = program.pull(point) if stopped.any() or not met else trial_pull
        free = (free & ~stopped) | released
        above = [
            np.where(released & (weights == anchor), imbalance > 0, is_above)
            for anchor, is_above in zip(region.anchors, above, strict=True)
        ]
    return None
