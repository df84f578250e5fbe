"""From named limits to the arrays that the solver works on, and from multipliers back to names."""

from dataclasses import dataclass

import numpy as np

from priorfolio.core.arrays import Vector
from priorfolio.core.mandate import (
    TOLERANCE,
    AssetLimit,
    DistanceLimit,
    Limit,
    LinearLimit,
    Mandate,
    RiskLimit,
    tightest_bounds,
)
from priorfolio.optimizer.program import Infeasible, Region


@dataclass(frozen=True, eq=False)
class Compiled:
    region: Region
    row_limits: list[tuple[Limit, Vector]]  # each with the factors that its rows were divided by
    asset_limits: list[AssetLimit]
    volatility: RiskLimit | None
    tracking: RiskLimit | None

    def prices(self, multipliers: Vector, push: Vector) -> list[tuple[Limit, Vector]]:
        """Each linear limit with its members' multipliers, per unit of the limit's own measure.

        `push` is each asset's pull against its bounds. Where two limits set the same
        bound, the later one is charged.
        """
        priced: list[tuple[Limit, Vector]] = []
        unclaimed = push.copy()
        for bounds in reversed(self.asset_limits):
            mine = unclaimed[bounds.assets]
            at_upper = (mine > 0) & (bounds.upper <= self.region.upper[bounds.assets])
            at_lower = (mine < 0) & (bounds.lower >= self.region.lower[bounds.assets])
            claimed = mine * (at_upper | at_lower)
            unclaimed[bounds.assets] -= claimed
            priced.append((bounds, claimed))
        first = 0
        for limit, scale in self.row_limits:
            priced.append((limit, multipliers[first : first + len(scale)] / scale))
            first += len(scale)
        return priced


def compile_mandate(mandate: Mandate, size: int, cost_anchor: Vector | None = None) -> Compiled:
    """Raises `Infeasible` if two bounds on one asset cross."""
    asset_limits = [limit for limit in mandate.limits if isinstance(limit, AssetLimit)]
    lower, upper = tightest_bounds(asset_limits, size)
    if (lower > upper + 0.1 * TOLERANCE).any():
        raise Infeasible

    blocks = [np.empty((0, size))]
    row_lower: list[Vector] = [np.empty(0)]
    row_upper: list[Vector] = [np.empty(0)]
    row_limits: list[tuple[Limit, Vector]] = []
    for limit in mandate.limits:
        if isinstance(limit, LinearLimit):
            scale = np.abs(limit.coefficients).max(axis=1)
            scale[scale == 0] = 1.0
            blocks.append(limit.coefficients / scale[:, None])
            row_lower.append((limit.lower - limit.offset) / scale)
            row_upper.append((limit.upper - limit.offset) / scale)
            row_limits.append((limit, scale))

    anchors = [] if cost_anchor is None else [cost_anchor]
    capped = []
    distances = [limit for limit in mandate.limits if isinstance(limit, DistanceLimit)]
    for of_trades in (True, False):
        alike = [limit for limit in distances if (limit.role == "trading") == of_trades]
        if not alike:
            continue
        tightest = min(alike, key=lambda limit: limit.upper[0])
        if not (of_trades and anchors):
            anchors.append(tightest.anchor)
        capped.append(len(anchors) - 1)
        row_lower.append(np.array([-np.inf]))
        row_upper.append(tightest.upper / tightest.share)
        row_limits.append((tightest, np.array([tightest.share])))

    risks = [limit for limit in mandate.limits if isinstance(limit, RiskLimit)]
    risks.sort(key=lambda limit: limit.upper[0])
    region = Region(
        lower,
        np.maximum(lower, upper),
        np.concatenate(blocks),
        np.concatenate(row_lower),
        np.concatenate(row_upper),
        tuple(anchors),
        tuple(capped),
    )
    return Compiled(
        region,
        row_limits,
        asset_limits,
        volatility=next((limit for limit in risks if limit.benchmark is None), None),
        tracking=next((limit for limit in risks if limit.benchmark is not None), None),
    )
