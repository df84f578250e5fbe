"""An account and its target, sorted by name, with the orders that each asset may take."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from priorfolio.core.arrays import Indices, Mask, Vector
from priorfolio.core.covariance import Covariance
from priorfolio.core.errors import InputError
from priorfolio.core.mandate import AssetLimit, Mandate
from priorfolio.core.units import percent
from priorfolio.trading.account import Account
from priorfolio.trading.grid import Grid
from priorfolio.trading.money import CENT, fees_on, to_cents

SAME_WEIGHT = 1e-8  # weights this near each other are equal
SOLVER_NOISE = 1e-6  # a target may miss a limit, or differ from a holding, by this much by accident
_FINEST_STEP = 1e-10  # of the account's value: "any fraction", well inside a limit's tolerance


@dataclass(frozen=True, eq=False)
class Book:
    """Sorting by name makes sums, and so ties, the same however the assets came.

    Orders are in shares. Every other size is a share of the account's value before fees.
    """

    account: Account
    given_target: Vector
    mandate: Mandate
    risk: Covariance

    def __post_init__(self) -> None:
        account, target = self.account, self.given_target
        if target.shape != account.shares.shape:
            raise InputError(f"{len(account.names)} assets, but a target of shape {target.shape}.")
        if not np.isfinite(target).all():
            raise InputError(f"The target of {account.named(~np.isfinite(target))} is no number.")
        if (unpriced := np.isnan(account.prices) & (np.abs(target) > SAME_WEIGHT)).any():
            raise InputError(
                f"There is no price for {account.named(unpriced)}, which the target would trade.",
                hint="Give a price, or leave the asset out.",
            )
        budgets = [limit for limit in self.mandate.limits if limit.role == "budget"]
        if self.borrows and any(limit.lower.max() >= 0 for limit in budgets):
            raise InputError(
                f"The target weights sum to {percent(target.sum(), 4)}, "
                "but the mandate does not allow borrowing.",
                hint="Scale the weights to 100% or less.",
            )

    @cached_property
    def order(self) -> Indices:
        """Sorts an array that is in the account's order."""
        keys = [repr(name) for name in self.account.names]
        return np.array(sorted(range(len(keys)), key=keys.__getitem__), dtype=np.intp)

    @cached_property
    def unsort(self) -> Indices:
        return np.argsort(self.order)

    @cached_property
    def prices(self) -> Vector:
        prices = self.account.prices[self.order]
        return np.where(np.isnan(prices), 1.0, prices)  # such an asset is neither held nor traded

    @cached_property
    def per_share(self) -> Vector:
        """The weight of one share."""
        return self.prices / self.account.value

    @cached_property
    def held(self) -> Vector:
        return self.account.shares[self.order]

    @cached_property
    def current(self) -> Vector:
        return self.account.weights[self.order]

    @cached_property
    def rates(self) -> Vector:
        return self.account.cost_rates[self.order]

    @cached_property
    def target(self) -> Vector:
        target = self.given_target[self.order]
        return np.where(np.abs(target) <= SAME_WEIGHT, 0.0, target)

    @cached_property
    def borrows(self) -> bool:
        return bool(self.given_target.sum() > 1 + 10 * SOLVER_NOISE)

    @cached_property
    def deviations(self) -> Vector:
        """Each asset's volatility."""
        return np.sqrt(self.risk.diagonal[self.order])

    def covary(self, weights: Vector) -> Vector:
        return (self.risk @ weights[self.unsort])[self.order]

    def covariances(self, asset: int, others: Indices) -> Vector:
        return self.risk.column(int(self.order[asset]))[self.order[others]]

    @cached_property
    def unchanged(self) -> Mask:
        """Assets that the target leaves as they are."""
        same: Mask = np.abs(self.given_target[self.order] - self.current) <= SAME_WEIGHT
        return same & ((self.target != 0) | (self.held == 0))

    @cached_property
    def restricted(self) -> Mask:
        """Assets that are unchanged, or that a trading limit names."""
        restricted = self.unchanged.copy()
        for limit in self._trading_limits():
            restricted[self.unsort[limit.assets]] = True
        return restricted

    def _trading_limits(self) -> list[AssetLimit]:
        limits = [limit for limit in self.mandate.limits if isinstance(limit, AssetLimit)]
        return [limit for limit in limits if limit.role == "trading"]

    @cached_property
    def permitted(self) -> Grid:
        """Orders within the trading limits that leave each position on its target's side."""
        held, target = self.held, self.target
        lots = self.account.lots[self.order]
        finest = 10 ** np.floor(np.log10(np.minimum(_FINEST_STEP / self.per_share, 1e-4)))
        smallest = max(self.account.min_trade, CENT) / self.prices
        any_order = Grid.of(np.where(lots < finest, finest, lots), smallest)

        reach = 2 * (1 + np.abs(target) + np.abs(self.current)) / self.per_share
        lowest = any_order.ceil(np.where(target < 0, -reach, -held))
        highest = any_order.floor(np.where(target > 0, reach, -held))
        lowest = np.where(target < 0, lowest, np.maximum(lowest, -held))
        highest = np.where(target > 0, highest, np.minimum(highest, -held))
        exits = (target == 0) & (np.abs(held) >= smallest * (1 - 1e-15))
        lowest, highest = np.where(exits, -held, lowest), np.where(exits, -held, highest)
        # A position on the wrong side must cross over, unless it is too small to be an order.
        may_stay = (target == 0) | (np.abs(held) < any_order.fewest * any_order.lots)
        lowest = np.where(may_stay, np.minimum(lowest, 0.0), lowest)
        highest = np.where(may_stay, np.maximum(highest, 0.0), highest)
        lowest = np.where((target == 0) & (held <= 0), 0.0, lowest)
        grid = any_order.between(lowest, np.where((target == 0) & (held >= 0), 0.0, highest))

        for limit in self._trading_limits():
            assets = self.unsort[limit.assets]
            room = np.array([-2 * reach, 2 * reach])
            change = np.array([limit.lower, limit.upper]) - self.current[assets]
            change[np.abs(change) <= SAME_WEIGHT] = 0.0
            change /= self.per_share[assets]
            room[:, assets] = np.clip(change, room[0, assets], room[1, assets])
            # These win over the target's side.
            least = np.where(room[0] <= grid.lowest, -np.inf, any_order.ceil(room[0]))
            most = np.where(room[1] >= grid.highest, np.inf, any_order.floor(room[1]))
            limited = grid.between(least, most)
            grid = grid.between(limited.clip(grid.lowest), limited.clip(grid.highest))
        return grid

    @cached_property
    def grid(self) -> Grid:
        """The permitted orders, with unchanged assets left alone unless cash needs them sold."""
        permitted, still = self.permitted, self.permitted.clip(np.zeros(len(self.held)))
        lowest = np.where(self.unchanged, still, permitted.lowest)
        if not self.borrows and (lacking := -self.spare_cash(lowest)) > 0:
            raised = (lowest - permitted.lowest) * self.prices * (1 - self.rates)
            largest_first = np.argsort(-np.minimum(raised, self.held * self.prices), kind="stable")
            enough = np.searchsorted(np.cumsum(raised[largest_first]), lacking + 1.0) + 1
            lowest[largest_first[:enough]] = permitted.lowest[largest_first[:enough]]
            if (lacking := -self.spare_cash(lowest)) > 0:
                raise InputError(
                    f"Selling all that may be sold leaves the account {max(lacking, CENT):,.2f} "
                    "short of cash, fees included.",
                    hint="Withdraw less, lower min_trade, or let more assets be sold.",
                )
        return permitted.between(lowest, np.where(self.unchanged, still, permitted.highest))

    @cached_property
    def funds(self) -> float:
        """Cash and flow, plus the error of adding in binary, so that all of it can be spent."""
        cash, flow = self.account.cash, self.account.flow
        return cash + flow + 2e-15 * (abs(cash) + abs(flow) + self.account.value)

    def spare_cash(self, orders: Vector) -> float:
        """Money left, whether the broker settles each order exactly or to the cent."""
        values = orders * self.prices
        spent = max(values.sum(), to_cents(values).sum())
        return float(self.funds - spent - fees_on(values, self.rates).sum())

    @cached_property
    def ideal(self) -> Vector:
        """Orders in any fraction that give the target weights once their own fees are paid."""
        fees = 0.0
        for _ in range(4):  # each round's error is the last one's times a cost rate
            orders = self.grid.clip((self.target * (1 - fees) - self.current) / self.per_share)
            fees = self.fees(orders)
        return orders

    def fees(self, orders: Vector) -> float:
        return float(self.rates @ np.abs(orders * self.per_share))

    @cached_property
    def natural(self) -> Grid:
        """Orders that need no explaining: exits are whole, and none goes against the target."""
        grid, change = self.grid, self.target - self.current
        lowest = np.where(change < -SOLVER_NOISE, grid.lowest, grid.clip(np.zeros_like(change)))
        highest = np.where(change > SOLVER_NOISE, grid.highest, grid.clip(np.zeros_like(change)))
        exits, out = self.target == 0, grid.clip(-self.held)
        return grid.between(np.where(exits, out, lowest), np.where(exits, out, highest))
