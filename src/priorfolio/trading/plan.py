"""From target weights to a list of orders."""

from dataclasses import dataclass

import numpy as np

from priorfolio.core.arrays import Vector
from priorfolio.core.covariance import Covariance
from priorfolio.core.mandate import Breach, Mandate
from priorfolio.trading.account import Account
from priorfolio.trading.money import fees_on, to_cents_keeping_sum


@dataclass(frozen=True, eq=False, kw_only=True)
class TradePlan:
    shares: Vector
    values: Vector
    costs: Vector
    cash_after: float
    weights: Vector
    breaches: tuple[Breach, ...]
    notices: tuple[str, ...]


def plan_trades(account: Account, target: Vector, mandate: Mandate, risk: Covariance) -> TradePlan:
    """Round every order down, after setting the fees aside."""
    prices = np.nan_to_num(account.prices, nan=1.0)
    lots = np.maximum(account.lots, 1e-6)
    reserve = 2 * account.cost_rates @ np.abs(target - account.weights)
    wanted = target * account.value * (1 - reserve) / prices - account.shares
    shares = np.where(target == 0, -account.shares, np.floor(wanted / lots) * lots)
    shares[(target == account.weights) | (np.abs(shares * prices) < account.min_trade)] = 0.0
    values, costs = shares * prices, fees_on(shares * prices, account.cost_rates)
    weights = (account.holdings + values) / (account.value - costs.sum())
    return TradePlan(
        shares=shares,
        values=to_cents_keeping_sum(values),
        costs=costs,
        cash_after=round(float(account.cash + account.flow - values.sum() - costs.sum()), 2),
        weights=weights,
        breaches=tuple(b for b in mandate.breaches(weights, risk) if b.limit.role != "budget"),
        notices=(),
    )
