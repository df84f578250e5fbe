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
_DUST = 1e-3  # of an average position: no order for less, unless that is over 1.00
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
        return np.where((np.abs(target) <= SAME_WEIGHT) & (target != self.current), 0.0, target)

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
        same: Mask = np.abs(self.target - self.current) <= SAME_WEIGHT * (self.target != 0)
        return same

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
    def grid(self) -> Grid:
        """The allowed orders. Unchanged assets are left alone unless cash needs them sold."""
        permitted = self._within_trading_limits(self._on_target_side(self._any_order()))
        still = permitted.clip(np.zeros(len(self.held)))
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

    def _any_order(self) -> Grid:
        account, lots = self.account, self.account.lots[self.order]
        finest = 10 ** np.floor(np.log10(np.minimum(_FINEST_STEP / self.per_share, 1e-4)))
        dust = min(max(_DUST * account.value / len(lots), CENT), 1.0)
        # An order in fractions can land within rounding of the minimum, so it clears it by more.
        smallest = max(account.min_trade, dust) / self.prices * (1 + 1e-14 * (lots < finest))
        return Grid.of(np.maximum(lots, finest), smallest)

    def _on_target_side(self, grid: Grid) -> Grid:
        """Orders that leave each position long, short or closer to nothing, as its target is."""
        target, out = self.target, -self.held
        reach = 2 * (1 + np.abs(target) + np.abs(self.current)) / self.per_share
        lowest = np.where(target < 0, grid.ceil(-reach), np.maximum(grid.ceil(out), out))
        highest = np.where(target > 0, grid.floor(reach), np.minimum(grid.floor(out), out))
        # A position on the wrong side must cross over, unless it is too small to be an order.
        may_stay = np.abs(out) < grid.smallest
        lowest = np.where(may_stay, np.minimum(lowest, 0.0), lowest)
        highest = np.where(may_stay, np.maximum(highest, 0.0), highest)
        out = out * (np.abs(out) * self.prices >= self.account.min_trade * (1 - 1e-15))
        return grid.between(
            np.where(target == 0, np.minimum(out, 0.0), lowest),
            np.where(target == 0, np.maximum(out, 0.0), highest),
        )

    def _within_trading_limits(self, grid: Grid) -> Grid:
        """These win over the target's side."""
        for limit in self._trading_limits():
            change = np.full((2, len(self.held)), [[-np.inf], [np.inf]])
            change[:, self.unsort[limit.assets]] = limit.lower, limit.upper
            change -= self.current
            least, most = np.where(np.abs(change) <= SAME_WEIGHT, 0.0, change) / self.per_share
            widest = grid.including(np.zeros(len(least)))
            limited = grid.between(widest.ceil(widest.clip(least)), widest.floor(widest.clip(most)))
            grid = grid.within(limited)
        return grid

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
            self.value_after(fees * self.account.value)
        return orders

    def value_after(self, fees: float) -> float:
        """The account's value once `fees`, in money, are paid; refuses if nothing is left."""
        if round(left := self.account.value - fees, 2) <= 0:
            raise InputError(
                f"Fees of {fees:,.2f} would take all of the {self.account.value:,.2f} "
                "that is to be invested.",
                hint="Check the cost, or withdraw less.",
            )
        return left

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
