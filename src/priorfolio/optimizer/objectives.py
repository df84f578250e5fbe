"""What to aim for. Each objective picks one risk tolerance on the same frontier.

At risk tolerance θ the portfolio maximises θ × (return − costs) − variance / 2.
"""

import math
from dataclasses import dataclass
from typing import Literal, TypeAlias

import numpy as np

from priorfolio.core.arrays import Matrix, Vector
from priorfolio.core.covariance import Covariance
from priorfolio.core.mandate import Mandate

ObjectiveName: TypeAlias = Literal[
    "utility",
    "max-sharpe",
    "min-variance",
    "target-return",
    "target-volatility",
    "max-diversification",
    "max-active-return",
]

# Cash scales a portfolio without changing a ratio. A pull this faint picks one scale, and costs
# about its square in the ratio.
_TIE_BREAK = 1e-8
_LEVEL = 1e-11  # a ratio that changes less with scale does not change
_TINY = 1e-300


@dataclass(frozen=True)
class Objective:
    name: ObjectiveName
    risk_aversion: float
    target: float = math.nan  # annual excess return, or volatility
    # Among portfolios with one ratio: the most invested, or the one at the investor's own aversion.
    prefers: Literal["invested", "own"] | None = None

    @property
    def uses_mean(self) -> bool:
        return self.name not in ("min-variance", "max-diversification")

    @property
    def is_ratio(self) -> bool:
        return self.name in ("max-sharpe", "max-diversification")

    def gap(self, tolerance: float, variance: float, gain: float) -> float:
        """Rises through zero at the wanted risk tolerance; −inf if more is always wanted."""
        if self.is_ratio:
            earned = tolerance * gain
            gap = (earned - variance) / (abs(earned) + variance + _TINY)
            if self.prefers is None:
                return gap
            pull = -1.0 if self.prefers == "invested" else math.log(tolerance * self.risk_aversion)
            return gap * (abs(gap) > _LEVEL) + _TIE_BREAK * pull
        if self.name == "target-return":
            return (gain - self.target) / (abs(self.target) + 1e-4)
        return risk_gap(variance, self.target) if self.name == "target-volatility" else -math.inf

    def gap_slopes(self, tolerance: float, variance: float, gain: float) -> Vector:
        """Proportional to the derivatives of `gap` in its three arguments, where it is zero."""
        if self.is_ratio:
            tie_break = 2 * _TIE_BREAK * variance / tolerance * (self.prefers == "own")
            return np.array([gain + tie_break, -tolerance * gain / (variance + _TINY), tolerance])
        return np.array([0.0, 0.0, 1.0] if self.name == "target-return" else [0.0, 1.0, 0.0])


def risk_gap(variance: float, cap: float) -> float:
    """The logarithm of risk over its cap, floored so that a cap of zero can be met."""
    return 0.5 * math.log((max(variance, 0.0) + 1e-20) / (cap * cap + 2e-20))


@dataclass(frozen=True, eq=False, kw_only=True)
class Problem:
    mean: Vector  # (assets,) annual excess returns
    risk: Covariance  # what limits and ratios measure
    objective: Objective
    mandate: Mandate
    current: Vector | None = None  # needed by costs and by limits on trading
    costs: Vector | None = None  # (assets,) per year, per unit traded
    benchmark: Vector | None = None  # where to start, and so what wins a tie
    # Utility alone is charged for risk + extra @ extra.T − root @ root.T: views remove some of the
    # mean's uncertainty, and a prior's own may not be in proportion to risk.
    root: Matrix | None = None
    extra: Matrix | None = None
