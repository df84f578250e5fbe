"""The optimiser's front door: a problem in, checked weights with their evidence out."""

import math
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from priorfolio.core.arrays import Vector, read_only
from priorfolio.core.errors import InputError, SolverError, listed
from priorfolio.core.mandate import Breach, Limit
from priorfolio.core.units import percent
from priorfolio.optimizer.cure import cure, exempt_frozen
from priorfolio.optimizer.objectives import ObjectiveName, Problem
from priorfolio.optimizer.program import Infeasible, Unbounded
from priorfolio.optimizer.search import Optimum, Search

_PROMISED = 1e-8  # every limit holds to this


@dataclass(frozen=True)
class ShadowPrice:
    limit: str
    price: float  # return per year gained for each unit (1.00) that the limit is loosened
    members: tuple[object, ...]  # those that rest on it


@dataclass(frozen=True, eq=False, kw_only=True)
class Allocation:
    search: Search  # its problem has the limits as they were met, after any cure
    optimum: Optimum
    breaches: tuple[Breach, ...]  # of the limits as given: those that trading could not cure
    notices: tuple[str, ...]

    @property
    def weights(self) -> Vector:
        return read_only(self.optimum.weights)

    @property
    def kkt_residual(self) -> float:
        solution = self.optimum.solution
        return solution.program.residual(solution.point)

    @cached_property
    def shadow_prices(self) -> tuple[ShadowPrice, ...]:
        """Each binding limit, dearest first."""
        search, optimum = self.search, self.optimum
        problem, compiled = search.problem, search.compiled
        program, point = optimum.solution.program, optimum.solution.point
        aversion = problem.objective.risk_aversion
        # An objective without a return has its variance valued at the investor's risk aversion.
        trades_off = problem.objective.uses_mean and optimum.tolerance > search.tolerance_range[0]
        to_return = 1 / optimum.appetite if trades_off else aversion / optimum.keep
        noise = 1e-9 * program.gradient_unit(point.weights)
        push = program.push_on_bounds(point, program.pull(point))
        priced = compiled.prices(
            point.multipliers * (np.abs(point.multipliers) > noise), push * (np.abs(push) > noise)
        )
        if (tracking := compiled.tracking) and optimum.keep < 1:
            priced.append((tracking, (1 - optimum.keep) * tracking.upper))
        if (cap := compiled.volatility) and not cap.excess(
            self.weights * (1 + 1e-8), problem.risk
        ) <= 0:
            priced.append((cap, optimum.keep * self._volatility_share() * cap.upper))
        return _by_text(priced, to_return)

    def _volatility_share(self) -> float:
        """The part of the aversion to variance that comes from its cap, not from the objective."""
        search, tolerance = self.search, self.optimum.tolerance
        objective = search.problem.objective
        if objective.name == "utility":
            return 1 - tolerance * objective.risk_aversion
        if objective.is_ratio:
            variance = search.problem.risk.variance(self.weights)
            return 1 - tolerance * search.gain(self.weights) / variance
        return 1.0 if objective.name != "min-variance" else 0.0


def _by_text(priced: list[tuple[Limit, Vector]], to_return: float) -> tuple[ShadowPrice, ...]:
    merged: dict[str, ShadowPrice] = {}
    for limit, multipliers in priced:
        if members := tuple(limit.labels[member] for member in multipliers.nonzero()[0].tolist()):
            so_far = merged.get(limit.text, ShadowPrice(limit.text, 0.0, ()))
            price = so_far.price + to_return * float(np.abs(multipliers).sum())
            merged[limit.text] = ShadowPrice(limit.text, price, so_far.members + members)
    return tuple(sorted(merged.values(), key=lambda found: -found.price))


def optimal_allocation(problem: Problem, start: Allocation | None = None) -> Allocation:
    """Solve, cure what the book already breaks, and check the answer against every limit.

    Raises
    ------
    InputError
        If limits conflict, a target is out of reach, or the objective has no best portfolio.
    """
    given, risk = problem.mandate, problem.risk
    problem = replace(problem, mandate=exempt_frozen(given, len(problem.mean)))
    try:
        try:
            search = Search(problem, start.optimum if start else None)
            optimum = search.run()
        except (Infeasible, SolverError):
            search = Search(replace(problem, mandate=cure(problem.mandate, problem.current, risk)))
            optimum = search.run()
        notices = _check_objective(search, optimum)
    except Infeasible:
        raise SolverError("No answer met the limits to the promised precision.") from None
    except Unbounded:
        raise InputError(
            "nothing stops the positions from growing without end, so no portfolio is best.",
            place="limits",
            hint='Add a limit such as "gross exposure <= 200%" or "each between -20% and 20%", '
            "or set long_only = true.",
        ) from None
    met = search.problem.mandate
    if missed := met.breaches(optimum.weights, risk, _PROMISED):
        raise SolverError(f"The answer failed its last check: {missed[0]}.")
    breaches = () if met is given else tuple(given.breaches(optimum.weights, risk, _PROMISED))
    if breaches:
        notices.append(
            "The book already breaks limits that the limits on trading do not let it meet. "
            f"What remains: {listed(breaches, most=30)}."
        )
        if any(breach.limit.role == "budget" for breach in breaches):
            notices.append("Investing cash uses up turnover: half of each purchase counts.")
    return Allocation(search=search, optimum=optimum, breaches=breaches, notices=tuple(notices))


def _check_objective(search: Search, optimum: Optimum) -> list[str]:
    """Refuse a target that was not reached; returns notices."""
    problem, weights = search.problem, optimum.weights
    objective, target = problem.objective, problem.objective.target
    if problem.costs is not None and not objective.uses_mean:
        return [
            f'"{objective.name}" has no return to weigh costs against, so they do not shape '
            "the weights. To trade less, limit turnover."
        ]
    if objective.name == "max-sharpe" and search.gain(weights) <= 1e-14:
        raise InputError(
            "no portfolio within the limits is expected to beat cash (the risk-free rate), "
            "so the Sharpe ratio has no useful maximum.",
            place="objective",
            hint='Use objective = "min-variance", or revisit the expected returns.',
        )
    if objective.name == "target-return":
        if (gain := search.gain(weights)) < target - _PROMISED:
            raise _out_of_reach(search, "target_return")
        if gain > target + _PROMISED:
            return [f"The least risky portfolio already beats the target, with {percent(gain)}."]
    volatility = math.sqrt(problem.risk.variance(weights)) if target == target else math.nan
    if objective.name == "target-volatility" and abs(volatility - target) > _PROMISED:
        raise _out_of_reach(search, "target_volatility")
    return []


def _out_of_reach(search: Search, setting: str) -> InputError:
    problem = search.problem

    def reach(boldest: bool) -> float:
        name: ObjectiveName = "max-active-return" if boldest else "min-variance"
        try:
            objective = replace(problem.objective, name=name)
            weights = Search(replace(problem, objective=objective)).run().weights
        except Unbounded:
            return math.inf
        if setting == "target_return":
            return search.gain(weights)
        return math.sqrt(problem.risk.variance(weights))

    what = "returns (over cash)" if setting == "target_return" else "volatilities"
    return unreachable(problem.objective.target, reach(False), reach(True), what, setting)


def unreachable(target: float, least: float, most: float, what: str, place: str) -> InputError:
    span = f"to {percent(most)}" if math.isfinite(most) else "upward"
    return InputError(
        f"{percent(target)} is out of reach. Within the limits, efficient portfolios have "
        f"{what} from {percent(least)} {span}.",
        place=place,
        hint="Choose a target in that range, or loosen a limit.",
    )
