"""From target weights to a list of orders."""

import math
from dataclasses import dataclass

import numpy as np

from priorfolio.core.arrays import Vector, read_only
from priorfolio.core.covariance import Covariance
from priorfolio.core.mandate import Breach, Mandate
from priorfolio.trading.account import Account
from priorfolio.trading.book import Book
from priorfolio.trading.choice import choose_orders
from priorfolio.trading.money import fees_on, to_cents_keeping_sum
from priorfolio.trading.verdict import find_breaches, write_notices


@dataclass(frozen=True, eq=False, kw_only=True)
class TradePlan:
    """Orders, in the order of the account's assets."""

    shares: Vector  # (assets,) positive to buy, negative to sell, 0 for no order
    values: Vector  # (assets,) shares × price, signed, to the cent
    costs: Vector  # (assets,) fees, to the cent
    cash_after: float
    weights: Vector  # (assets,) after trading, as shares of the value after fees
    breaches: tuple[Breach, ...]  # limits that the orders leave broken
    notices: tuple[str, ...]


def plan_trades(account: Account, target: Vector, mandate: Mandate, risk: Covariance) -> TradePlan:
    """Orders that bring an account near its target, within its cash and the mandate.

    Parameters
    ----------
    target
        (assets,) weights. Cash is borrowed only if they sum to more than 1.
    mandate
        Checked again on the rounded orders: turnover and trading limits on the value before
        fees, the others on the value after fees.
    risk
        The annual covariance of returns.

    Raises
    ------
    InputError
        If the target trades an asset without a price, or borrows against the mandate, or if
        no allowed sales can pay for a withdrawal.
    """
    book = Book(account, np.asarray(target, dtype=float), mandate, risk)
    orders = choose_orders(book)
    values = orders * book.prices
    costs = fees_on(values, book.rates)
    cash = math.fsum([account.cash, account.flow, *(-values).tolist(), *(-costs).tolist()])
    weights = (book.held + orders) * book.prices / book.value_after(float(costs.sum()))
    return TradePlan(
        shares=read_only(orders[book.unsort]),
        values=read_only(to_cents_keeping_sum(values)[book.unsort]),
        costs=read_only(costs[book.unsort]),
        cash_after=round(cash, 2) + 0.0,
        weights=read_only(weights[book.unsort]),
        breaches=find_breaches(book, orders, weights),
        notices=write_notices(book, orders, weights),
    )
