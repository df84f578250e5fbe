"""Meets an objective and the caps on risk by searching two numbers, with a warm solve for each.

The numbers are the risk tolerance and `keep`, the share of the active position that a cap on
tracking error leaves. Both are the caps' multipliers in another form.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Literal

import numpy as np

from priorfolio.core.arrays import Vector
from priorfolio.core.mandate import TOLERANCE, DistanceLimit
from priorfolio.optimizer.objectives import Problem, risk_gap
from priorfolio.optimizer.program import Infeasible, Point, Program, Unbounded
from priorfolio.optimizer.region import compile_mandate
from priorfolio.optimizer.roots import find_root
from priorfolio.optimizer.solve import Solution, solve_program

# Past this multiple of the natural risk tolerance, risk only breaks ties between equal returns.
_BOLDEST = 1e6
_MOST_TIMID = 1e-11
_UNBOUNDED_GROSS = 1e3


@dataclass(frozen=True, eq=False)
class Optimum:
    solution: Solution
    tolerance: float
    keep: float

    @property
    def weights(self) -> Vector:
        return self.solution.point.weights

    @property
    def appetite(self) -> float:
        """What the program multiplies returns and costs by."""
        return self.tolerance * self.keep


class Search:
    """Holds the latest solution, from which the next solve starts."""

    def __init__(self, problem: Problem, start: Optimum | None = None) -> None:
        self.problem = problem
        objective, risk = problem.objective, problem.risk
        self.reward = problem.mean if objective.uses_mean else np.sqrt(risk.diagonal)
        self.costs = problem.costs if objective.uses_mean else None
        anchor = None if self.costs is None else problem.current
        self.compiled = compile_mandate(problem.mandate, len(self.reward), anchor)
        if objective.is_ratio:
            self.problem = replace(
                problem, objective=replace(objective, prefers=self._preference())
            )
        rows = len(self.compiled.region.row_lower)
        fits = start is not None and len(start.solution.point.multipliers) == rows
        self.latest = start if fits else None
        self.handovers = 0

    def _preference(self) -> Literal["invested", "own"] | None:
        """How to choose among portfolios that differ only in their cash, if there can be any."""
        budgets = [limit for limit in self.problem.mandate.limits if limit.role == "budget"]
        if budgets and budgets[0].upper[0] == 0 and self.problem.risk.diagonal.all():
            return None
        return "invested" if budgets and (self.compiled.region.lower >= 0).all() else "own"

    @cached_property
    def tolerance_range(self) -> tuple[float, float]:
        """The least and the most risk tolerance that the objective may use."""
        objective = self.problem.objective
        if objective.name == "min-variance":
            return 0.0, 0.0
        size = float(np.abs(self.reward).max())
        natural = (float(self.problem.risk.diagonal.mean()) or 1.0) / (size or 1.0)
        own = 1 / objective.risk_aversion
        # Among riskless portfolios, a fainter pull than 1e-7 could not find the best return.
        timid = 1e-7 if objective.name == "target-return" else _MOST_TIMID
        return timid * min(natural, own), own if objective.name == "utility" else _BOLDEST * natural

    @cached_property
    def benchmark_pull(self) -> Vector:
        tracking = self.compiled.tracking
        if tracking is None or tracking.benchmark is None:
            return np.zeros(len(self.reward))
        return self.problem.risk @ tracking.benchmark

    def gain(self, weights: Vector) -> float:
        """The reward, less costs."""
        gain = float(self.reward @ weights)
        if self.costs is not None:
            gain -= float(self.costs @ np.abs(weights - self.compiled.region.anchors[0]))
        return gain

    def gap(self, tolerance: float, variance: float, gain: float) -> float:
        """Rises through zero where the objective is met or the cap on volatility stops it."""
        gap, cap = self.problem.objective.gap(tolerance, variance, gain), self.compiled.volatility
        return gap if cap is None else max(gap, risk_gap(variance, cap.upper[0]))

    def run(self) -> Optimum:
        """The optimum, or the nearest to a target that is out of reach.

        Raises `Infeasible` or `Unbounded`.
        """
        problem, cap = self.problem, self.compiled.volatility
        floor, ceiling = self.tolerance_range
        name = problem.objective.name
        if not ceiling or (cap is None and name in ("utility", "max-active-return")):
            optimum = self.at(ceiling)
        else:

            def gap(found: Optimum) -> float:
                weights = found.weights
                return self.gap(found.tolerance, problem.risk.variance(weights), self.gain(weights))

            guess = (self.latest and self.latest.tolerance) or 1 / problem.objective.risk_aversion
            side = 1 if name == "target-return" else -1
            optimum = self._root(self.at, gap, (guess, floor, ceiling), side)
        if cap and cap.measure(optimum.weights, problem.risk)[0] > cap.upper[0] + TOLERANCE:
            raise Infeasible
        # The search may stop short of the ceiling, once more boldness gains less than rounding.
        at_the_end = name != "utility" and optimum.appetite > 1e-3 * ceiling > 0
        if at_the_end and np.abs(optimum.weights).sum() > _UNBOUNDED_GROSS:
            raise Unbounded
        return optimum

    def at(self, tolerance: float) -> Optimum:
        """The best portfolio at one risk tolerance, within the cap on tracking error."""
        cap, risk = self.compiled.tracking, self.problem.risk
        if cap is None:
            return self._solve(tolerance, 1.0)

        def gap(found: Optimum) -> float:
            return risk_gap(cap.measure(found.weights, risk)[0] ** 2, cap.upper[0])

        boldness = max(tolerance * self.problem.objective.risk_aversion, 1.0)
        guess = 1 / boldness
        if self.latest and self.latest.keep < 1:
            guess = self.latest.appetite / tolerance if self.latest.appetite * tolerance else guess
        span = guess, _MOST_TIMID / boldness, 1.0
        optimum = self._root(partial(self._solve, tolerance), gap, span, -1)
        if cap.measure(optimum.weights, risk)[0] > cap.upper[0] + TOLERANCE:
            raise Infeasible
        return optimum

    def _root(
        self,
        solve: Callable[[float], Optimum],
        gap: Callable[[Optimum], float],
        span: tuple[float, float, float],
        safe_side: int,
    ) -> Optimum:
        """The optimum whose gap is zero. `span` is a guess, a floor and a ceiling."""
        tried: list[tuple[float, Optimum]] = []

        def gap_at(value: float) -> float:
            found = solve(value)
            tried.append((gap(found), found))
            return tried[-1][0]

        find_root(gap_at, *span)
        # Among nearly equal optima the gap can jump past zero; the nearest safe one then serves.
        safe = [entry for entry in tried if safe_side * entry[0] >= -0.1 * TOLERANCE]
        ended_safely = not safe or safe[-1] is tried[-1]
        self.latest = (tried[-1] if ended_safely else min(safe, key=lambda e: abs(e[0])))[1]
        return self.latest

    def program(self, tolerance: float, keep: float) -> Program:
        problem, appetite = self.problem, tolerance * keep
        linear = appetite * self.reward
        if keep < 1:
            linear += (1 - keep) * self.benchmark_pull
        charged = math.sqrt(appetite * problem.objective.risk_aversion)
        root = None if problem.root is None else charged * problem.root
        risk = problem.risk
        if problem.extra is not None:
            risk = risk.widened(1.0, charged * problem.extra)
        costs = 0.0 if self.costs is None else appetite * self.costs
        return Program(self.compiled.region, risk, linear, costs, root)

    def _solve(self, tolerance: float, keep: float) -> Optimum:
        program, latest = self.program(tolerance, keep), self.latest
        if latest is None:
            solution = solve_program(program, self._cold_start())
        else:
            growth = tolerance * keep / latest.appetite if latest.appetite else 1.0
            start = Point(latest.weights, growth * latest.solution.point.multipliers)
            solution = solve_program(program, start, warm=0.7 < growth < 1.4)
        self.handovers += solution.handed_over
        self.latest = Optimum(solution, tolerance, keep)
        return self.latest

    def _cold_start(self) -> Point:
        region, problem = self.compiled.region, self.problem
        trading = self.costs is not None or any(
            isinstance(limit, DistanceLimit) and limit.role == "trading"
            for limit in problem.mandate.limits
        )
        weights = problem.current if trading or problem.benchmark is None else problem.benchmark
        if weights is None:
            weights = np.full(len(self.reward), 1 / len(self.reward))
        return Point(region.clip(weights), np.zeros(len(region.row_lower)))
