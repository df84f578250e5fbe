"""The exact efficient frontier. Between its turning points the weights are linear in return."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from priorfolio.core.arrays import Matrix, Vector
from priorfolio.core.errors import SolverError
from priorfolio.optimizer.allocation import Allocation, optimal_allocation, unreachable
from priorfolio.optimizer.face import Stalled
from priorfolio.optimizer.objectives import Problem
from priorfolio.optimizer.path import Path
from priorfolio.optimizer.solve import Solution, solve_program

_SAME_POINT = 1e-11
_DRIFT = 1e-10
_NUDGES = [10.0**power for power in range(-10, -2) for _ in range(4)]
_ROUNDED_END = 1e-4  # of the range: published and typed figures miss an end by about this


@dataclass(frozen=True, eq=False)
class TurningPoints:
    """From least risk to most return."""

    weights: Matrix  # (points, assets)
    returns: Vector
    variances: Vector
    # For each stretch, the last being any endless one, the variance's slope in return at its start.
    slopes: Vector
    ray: Vector | None  # where return has no limit: the change in weights per unit of it
    ray_variance: float
    least_risky: Allocation

    def at_return(self, target: float) -> Vector:
        returns = self.returns
        if target > returns[-1] and self.ray is not None:
            beyond: Vector = self.weights[-1] + (target - returns[-1]) * self.ray
            return beyond
        self._check(target, returns, "returns (over cash)", "at_return")
        if target <= returns[0] or target >= returns[-1]:
            end: Vector = self.weights[0 if target <= returns[0] else -1].copy()
            return end
        after = int(np.searchsorted(returns, target))
        share = (target - returns[after - 1]) / (returns[after] - returns[after - 1])
        between: Vector = (1 - share) * self.weights[after - 1] + share * self.weights[after]
        return between

    def at_volatility(self, target: float) -> Vector:
        self._check(target, np.sqrt(self.variances), "volatilities", "at_volatility")
        first = max(int(np.searchsorted(self.variances, target**2)) - 1, 0)
        extra, slope, bend = (
            target**2 - self.variances[first],
            self.slopes[first],
            self.ray_variance,
        )
        if first + 1 < len(self.returns):
            length = self.returns[first + 1] - self.returns[first]
            bend = (self.variances[first + 1] - self.variances[first] - slope * length) / length**2
        elif self.ray is None:
            extra = 0.0
        if extra <= 0:
            return self.at_return(self.returns[first])
        gain = 2 * extra / (slope + math.sqrt(max(slope**2 + 4 * bend * extra, 0.0)))
        return self.at_return(self.returns[first] + gain)

    def _check(self, target: float, values: Vector, what: str, place: str) -> None:
        slack = _ROUNDED_END * (values[-1] - values[0]) + 1e-12
        most = values[-1] if self.ray is None else math.inf
        if not values[0] - slack <= target <= most + 1e-4 * slack + 1e-10:
            raise unreachable(target, values[0], most, what, place)


def turning_points(problem: Problem) -> TurningPoints:
    """The problem's objective and costs are not used, and it may have no cap on risk."""
    least_variance = replace(problem.objective, name="min-variance")
    start = optimal_allocation(replace(problem, objective=least_variance, costs=None))
    try:
        return _trace(problem, start)
    except Stalled:
        raise SolverError("The frontier could not be followed to its end.") from None


def _corners(start: Solution, mean: Vector) -> Iterator[Path]:
    """The path at no risk tolerance, and then at each change of face."""
    program, region = start.program, start.program.region
    path, nudges = Path(start, mean[None], np.zeros(1)), iter(_NUDGES)
    idle, natural = 0, program.curvature / (np.abs(mean).max() or 1.0)
    while True:
        yield path
        room, rate = path.margins()
        closing = (rate < 0).nonzero()[0]
        steps = np.maximum(room[closing], 0.0) / -rate[closing]
        if not len(steps) or np.isinf(step := steps[first := steps.argmin()]):
            return
        idle = idle + 1 if step <= 1e-13 * path.parameters[0] else 0
        path.advance(path.parameters + step)
        drift = np.abs(region.row_values(path.weights[0]) - path.rows[0]).max(initial=0.0)
        if idle <= 50 + len(mean) and drift <= _DRIFT:
            path.cross(int(closing[first]))
            continue
        # Rounding has trapped or misled the path, so it starts again from a checked optimum.
        if (nudge := next(nudges, None) if idle else 0.0) is None:
            raise Stalled
        there = path.parameters + nudge * np.maximum(path.parameters, 1e-4 * natural)
        solution = solve_program(replace(program, linear=there * mean), path.point, warm=True)
        path, idle = Path(solution, mean[None], there), 0


def _trace(problem: Problem, start: Allocation) -> TurningPoints:
    mean = problem.mean
    weights, variances, slopes = [], [], []
    returns: list[float] = []
    same = _SAME_POINT * np.abs(mean).max()
    for count, path in enumerate(_corners(start.optimum.solution, mean)):
        if count > 1000 + 100 * len(mean):
            raise Stalled
        now, slope = path.weights[0], 2 * float(path.parameters[0])
        if (gain := float(mean @ now)) > (returns[-1] + same if returns else -np.inf):
            weights.append(now.copy())
            returns.append(gain)
            variances.append(float(now @ path.curved[0]))
            slopes.append(slope)
        slopes[-1] = slope  # at a corner, the risk tolerance rises while nothing moves
    # An error on the way would carry to the end, where it is checked against fresh products.
    last = replace(start.optimum.solution.program, linear=path.parameters * mean)
    if last.residual(path.point) > 1e-8:
        raise Stalled
    rising = np.abs(path.weights[1]).max() * path.curvature > 1e3 * same
    ray = path.weights[1] / (mean @ path.weights[1]) if rising else None
    return TurningPoints(
        np.array(weights),
        np.array(returns),
        np.maximum(variances, 0.0),
        np.array(slopes),
        ray,
        0.0 if ray is None else problem.risk.variance(ray),
        start,
    )
