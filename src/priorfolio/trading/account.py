"""What is held now, and the terms on which it trades."""

import math
from collections import Counter
from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from priorfolio.core.arrays import Mask, Vector, read_only
from priorfolio.core.errors import InputError, Problems, listed

_PER_ASSET = ("shares", "prices", "lots", "cost_rates")


@dataclass(frozen=True, eq=False, kw_only=True)
class Account:
    """Shares and cash before trading. All money is in the base currency.

    Raises
    ------
    InputError
        If a held asset has no price, a number is impossible, or nothing is left to invest.
    """

    names: Sequence[Hashable]
    shares: Vector  # (assets,) held; may be fractional or negative
    prices: Vector  # (assets,) positive; NaN only where nothing is held
    cash: float  # negative for a loan
    flow: float = 0.0  # a deposit is positive, a withdrawal negative
    lots: Vector  # (assets,) the step of an order in shares; 0 for any fraction
    cost_rates: Vector  # (assets,) decimals of the traded value
    min_trade: float = 0.0  # money

    def __post_init__(self) -> None:
        object.__setattr__(self, "names", tuple(self.names))
        if not self.names:
            raise InputError("The account has no assets to trade.")
        for field in _PER_ASSET:
            column = np.array(getattr(self, field), dtype=float)
            if column.shape != (len(self.names),):
                raise InputError(f"{len(self.names)} assets, but {field} has shape {column.shape}.")
            object.__setattr__(self, field, read_only(column))
        self._check_numbers()
        self._check_value()

    @cached_property
    def holdings(self) -> Vector:
        """(assets,) the money in each asset."""
        return read_only(np.where(self.shares == 0, 0.0, self.shares * self.prices))

    @cached_property
    def value(self) -> float:
        """Holdings, cash and flow together: the value before fees."""
        return math.fsum([*self.holdings.tolist(), self.cash, self.flow])

    @cached_property
    def weights(self) -> Vector:
        """(assets,) shares of `value`. After a withdrawal they can sum to more than 1."""
        return read_only(self.holdings / self.value)

    def named(self, chosen: Mask) -> str:
        """The chosen assets for a message, in an order that the input's does not affect."""
        return listed(sorted(str(self.names[asset]) for asset in chosen.nonzero()[0].tolist()))

    def _check_numbers(self) -> None:
        problems = Problems()
        prices, lots, rates = self.prices, self.lots, self.cost_rates
        for wrong, problem, hint in (
            (~np.isfinite(self.shares), "The shares held of {} are not a number.", ""),
            (
                np.isnan(prices) & (self.shares != 0),
                "There is no price for {}, which the account holds.",
                "Give a price: a holding is never valued at zero.",
            ),
            ((prices <= 0) | np.isinf(prices), "The price of {} is not a positive number.", ""),
            (
                ~(np.isfinite(lots) & (lots >= 0)),
                "The lot of {} is negative or not a number.",
                "1 is whole shares, 100 a round lot, 0 any fraction.",
            ),
            (
                ~((rates >= 0) & (rates < 1)),
                "The cost of trading {} is not at least 0% and below 100%.",
                'Write it like "10bp" or 0.001.',
            ),
        ):
            if wrong.any():
                problems.add(InputError(problem.format(self.named(wrong)), hint=hint))
        if len(set(self.names)) < len(self.names):
            repeated = [name for name, count in Counter(self.names).items() if count > 1]
            problems.add(InputError(f"The account lists {listed(repeated)} more than once."))
        for what, amount in (("cash", self.cash), ("deposit or withdrawal", self.flow)):
            if not math.isfinite(amount):
                problems.add(InputError(f"The {what} is {amount}, not an amount of money."))
        if not 0 <= self.min_trade < math.inf:
            problems.add(InputError(f"min_trade is {self.min_trade}, not an amount of 0 or more."))
        problems.raise_any()

    def _check_value(self) -> None:
        if round(self.value, 2) > 0:
            return
        before = self.value - self.flow
        if self.flow < 0 < before:
            raise InputError(
                f"The withdrawal of {-self.flow:,.2f} leaves nothing of an account "
                f"worth {before:,.2f}.",
                hint="Withdraw less. To close the account, sell every position.",
            )
        raise InputError(
            f"The account is worth {self.value:,.2f}, so there is nothing to invest.",
            hint="Give the shares held, cash or a deposit.",
        )
