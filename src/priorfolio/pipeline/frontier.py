"""The efficient frontier, with names."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from priorfolio.core.capacity import FRONTIER_ASSETS
from priorfolio.core.errors import InputError, listed
from priorfolio.core.mandate import Mandate, RiskLimit
from priorfolio.core.threads import one_thread_pool
from priorfolio.core.units import fraction
from priorfolio.optimizer.objectives import Problem
from priorfolio.optimizer.turning_points import TurningPoints, turning_points
from priorfolio.pipeline.decision import Decision
from priorfolio.pipeline.optimize import frame_problem
from priorfolio.pipeline.portfolio import Portfolio


@dataclass(frozen=True, eq=False, repr=False)
class Frontier:
    """Every efficient portfolio, before costs. Between two turning points, weights are linear."""

    labels: pd.Index
    problem: Problem
    corners: TurningPoints
    notices: tuple[str, ...]

    @property
    def points(self) -> pd.DataFrame:
        """The turning points' expected excess return and volatility, least risky first."""
        volatility = np.sqrt(self.corners.variances)
        return pd.DataFrame({"expected_return": self.corners.returns, "volatility": volatility})

    @property
    def weights(self) -> pd.DataFrame:
        """Turning points by assets."""
        return pd.DataFrame(self.corners.weights, columns=self.labels, copy=True)

    @property
    def endless(self) -> bool:
        """Whether return keeps rising past the last turning point, as nothing limits shorts."""
        return self.corners.ray is not None

    def at_return(self, target: float | str) -> Portfolio:
        """The least risky portfolio with this expected excess return."""
        value = fraction(
            target, place="at_return", bare_limit=max(1.0, 2 * self.corners.returns[-1])
        )
        return Portfolio(self.labels, self.problem, self.corners.at_return(value))

    def at_volatility(self, target: float | str) -> Portfolio:
        """The portfolio with the highest expected return at this volatility."""
        value = fraction(
            target, place="at_volatility", bare_limit=max(1.0, self.corners.variances[-1])
        )
        return Portfolio(self.labels, self.problem, self.corners.at_volatility(value))

    def __repr__(self) -> str:
        return f"Frontier({len(self.labels)} assets, {len(self.corners.returns)} turning points)"


@one_thread_pool()
def frontier(
    mean: Any,
    covariance: Any,
    *,
    limits: Any = (),
    assets: pd.DataFrame | None = None,
    benchmark: Any = None,
    current: Any = None,
    long_only: bool = True,
    fully_invested: bool = True,
) -> Frontier:
    """The exact frontier under any limits but those on risk. The arguments are `optimize`'s."""
    settings = {"limits": limits, "long_only": long_only, "fully_invested": fully_invested}
    labels, problem, notices = frame_problem(
        mean, covariance, assets, benchmark, current, None, settings
    )
    if on_risk := _risk_limits(problem):
        raise InputError(
            f"the frontier spans every level of risk, so it cannot keep to {on_risk}.",
            place="limits",
            hint="Leave that out, or use optimize.",
        )
    return _traced(labels, problem, notices)


def frontier_of(decision: Decision) -> Frontier:
    """The frontier of a portfolio folder: its posterior, its risk model and its other limits."""
    problem, notices = decision.problem, decision.notices
    if on_risk := _risk_limits(problem):
        notices += (f"The frontier spans every level of risk, so it leaves out {on_risk}.",)
        others = (limit for limit in problem.mandate.limits if not isinstance(limit, RiskLimit))
        problem = replace(problem, mandate=Mandate(tuple(others)))
    return _traced(decision.market.assets.universe.labels, problem, notices)


def _risk_limits(problem: Problem) -> str:
    return listed(f'"{x.text}"' for x in problem.mandate.limits if isinstance(x, RiskLimit))


@one_thread_pool()
def _traced(labels: pd.Index, problem: Problem, notices: tuple[str, ...]) -> Frontier:
    FRONTIER_ASSETS.check(len(labels), "frontier")
    corners = turning_points(problem)
    return Frontier(labels, problem, corners, (*notices, *corners.least_risky.notices))
