"""Whether limits can hold together, and how far some must give way if they cannot."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from scipy import sparse

from priorfolio.core.arrays import Vector
from priorfolio.core.covariance import Covariance
from priorfolio.core.errors import SolverError
from priorfolio.core.mandate import (
    AssetLimit,
    DistanceLimit,
    Limit,
    LinearLimit,
    Mandate,
    RiskLimit,
)
from priorfolio.optimizer.cone import WEIGHTS, ConeModel, Terms, risk_root
from priorfolio.optimizer.objectives import Objective, Problem
from priorfolio.optimizer.program import Infeasible
from priorfolio.optimizer.search import Search


def natural_units(limit: Limit) -> Vector:
    """(members,) how much a measure moves with a whole portfolio, so that slacks compare."""
    if isinstance(limit, LinearLimit) and not limit.in_percent:
        largest = np.abs(limit.coefficients).max(axis=1)
        return np.where(largest > 0, largest, 1.0)
    return np.ones(len(limit.lower))


def without_risk(limits: Sequence[Limit]) -> list[Limit]:
    return [limit for limit in limits if not isinstance(limit, RiskLimit)]


@dataclass(frozen=True, eq=False)
class Feasibility:
    risk: Covariance

    @cached_property
    def _root(self) -> Any:
        return risk_root(self.risk)

    def holds(self, limits: Sequence[Limit]) -> bool:
        size, linear = len(self.risk.diagonal), without_risk(limits)
        model = ConeModel(size)
        for limit in linear:
            self._add(model, limit)
        try:
            model.solve()
            if len(linear) < len(limits):  # as cones, the caps on risk would be far slower
                calmest, mandate = Objective("min-variance", 1.0), Mandate(tuple(limits))
                problem = Problem(
                    mean=np.zeros(size), risk=self.risk, objective=calmest, mandate=mandate
                )
                Search(problem).run()
        except (Infeasible, SolverError):
            return False
        return True

    def least_widening(self, limit: Limit, others: Sequence[Limit]) -> tuple[float, Vector] | None:
        """The least amount that all of a limit's ends must move out, and each member's share.

        A share is positive at an upper end and negative at a lower. None if no amount works.
        """
        if len(linear := without_risk(others)) < len(others):  # they may not be in the way
            if (found := self.least_widening(limit, linear)) is None:
                return None
            amount = found[0] + 1e-7 * float(natural_units(limit).max())
            wider = replace(limit, lower=limit.lower - amount, upper=limit.upper + amount)
            if self.holds([*others, wider]):
                return found
        model = ConeModel(len(self.risk.diagonal))
        slack = model.variables(1)
        model.linear[slack] = np.ones(1)
        model.restrict({slack: np.ones((1, 1))}, 0.0, np.inf)
        unit = float(natural_units(limit).max())
        give = {slack: np.full((len(limit.lower), 1), unit)}
        rows = self._add(model, limit, give, give)
        for other in others:
            self._add(model, other)
        try:
            solution = model.solve()
        except (Infeasible, SolverError):
            return None
        shares = sum((solution.duals[row] for row in rows), np.zeros(len(limit.lower)))
        return unit * float(solution.blocks[slack][0]), shares if rows else np.ones(1)

    def least_breach(self, limits: Sequence[Limit], allowed: Mapping[Limit, Vector]) -> Vector:
        """Weights with the least total breach. Raises `Infeasible`.

        `allowed` gives the most that each member may be over (positive) or under (negative).
        """
        model = ConeModel(len(self.risk.diagonal))
        for limit in limits:
            if limit not in allowed:
                self._add(model, limit)
                continue
            most, units = allowed[limit], natural_units(limit)
            members = most.nonzero()[0]
            slack = model.variables(len(members))
            model.linear[slack] = np.ones(len(members))
            # The square makes the answer unique: like breaches are cured alike.
            model.quadratic[slack] = model.identity(slack)
            model.restrict({slack: model.identity(slack)}, 0.0, np.abs(most / units)[members])
            below, above = (
                {slack: sparse.diags_array(units * side, format="csc")[:, members]}
                for side in (most < 0, most > 0)
            )
            self._add(model, limit, below, above)
        return model.solve().blocks[WEIGHTS]

    def _add(
        self, model: ConeModel, limit: Limit, below: Terms | None = None, above: Terms | None = None
    ) -> list[int]:
        """Require a limit, with its ends moved out by `below` and `above`; returns its rows."""
        size, offset = model.sizes[WEIGHTS], 0.0
        if isinstance(limit, RiskLimit):
            centre = np.zeros(size) if limit.benchmark is None else limit.benchmark
            model.cap_norm(self._root, centre, limit.upper[0], above or {})
            return []
        if isinstance(limit, AssetLimit):
            block, matrix = WEIGHTS, model.identity(WEIGHTS)[limit.assets]
        elif isinstance(limit, DistanceLimit):
            block, matrix = model.distances(limit.anchor), np.full((1, size), limit.share)
        else:
            assert isinstance(limit, LinearLimit)
            block, matrix, offset = WEIGHTS, limit.coefficients, limit.offset
        units = natural_units(limit)
        shrink = sparse.diags_array(1 / units)
        measure = {block: shrink @ matrix}
        lower, upper = (limit.lower - offset) / units, (limit.upper - offset) / units
        if not below or not above:
            return [model.restrict(measure, lower, upper)]
        return [
            model.restrict(measure | {j: shrink @ m for j, m in below.items()}, lower, np.inf),
            model.restrict(measure | {j: -(shrink @ m) for j, m in above.items()}, -np.inf, upper),
        ]
