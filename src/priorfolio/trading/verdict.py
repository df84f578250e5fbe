"""What to tell the user about a set of orders. Arrays here are in the book's order."""

import numpy as np

from priorfolio.core.arrays import Mask, Vector
from priorfolio.core.mandate import TOLERANCE, AssetLimit, Breach, LinearLimit, Mandate
from priorfolio.core.units import percent
from priorfolio.trading.book import SOLVER_NOISE, Book
from priorfolio.trading.rows import is_turnover

_MUCH_CASH = 0.02


def find_breaches(book: Book, orders: Vector, weights: Vector) -> tuple[Breach, ...]:
    """Every limit that is broken by `weights`, which are after fees."""
    before_fees = ((book.held + orders) * book.per_share)[book.unsort]
    found: list[Breach] = []
    for limit in book.mandate.limits:
        on_trades = limit.role == "trading" or is_turnover(limit)
        judged = before_fees if on_trades else weights[book.unsort]
        breaches = Mandate((limit,)).breaches(judged, book.risk)
        found += sorted(
            (b for b in breaches if not _excused(book, orders, before_fees, b)),
            key=lambda breach: str(breach.limit.labels[breach.member]),
        )
    return tuple(found)


def _excused(book: Book, orders: Vector, before_fees: Vector, breach: Breach) -> bool:
    """Leftover cash is no breach, nor is the drift of positions that were not to be traded."""
    limit, member = breach.limit, breach.member
    if limit.role == "budget":
        intended = limit.measure(book.given_target, book.risk)[member]
        return bool(breach.value > breach.bound >= intended - 10 * SOLVER_NOISE)
    if isinstance(limit, AssetLimit):
        assets = limit.assets[member : member + 1]
    elif isinstance(limit, LinearLimit):
        assets = (limit.coefficients[member] * before_fees).nonzero()[0]
    else:
        return False
    assets = book.unsort[assets]
    grid = book.grid.take(assets)
    cannot_shrink = np.where(book.held[assets] > 0, grid.lowest, grid.highest) == 0
    if orders[assets].any() or not (cannot_shrink & book.restricted[assets]).all():
        return False
    level = limit.measure(before_fees, book.risk)[member]
    return bool(limit.lower[member] - TOLERANCE <= level <= limit.upper[member] + TOLERANCE)


def write_notices(book: Book, orders: Vector, weights: Vector) -> tuple[str, ...]:
    """Where the orders do not do what the target asks, and why."""
    account = book.account
    wanted = np.abs(book.target - book.current) * account.value
    skipped = (orders == 0) & (wanted > SOLVER_NOISE * account.value) & ~book.restricted
    below_a_lot = skipped & (book.held == 0) & (wanted < book.grid.lots * book.prices)
    below_minimum = skipped & ~below_a_lot & (wanted < account.min_trade)
    minimum = f"the minimum trade of {account.min_trade:,.2f}"
    cases: list[tuple[Mask, str]] = [
        (
            below_a_lot & (book.grid.lots <= 1),
            "The budget is below the price of one share, so there is no order, for",
        ),
        (
            below_a_lot & (book.grid.lots > 1),
            "The budget is below the price of one lot, so there is no order, for",
        ),
        (
            below_minimum & (book.target != 0),
            f"The change is below {minimum}, so there is no order, for",
        ),
        (
            below_minimum & (book.target == 0),
            f"Still held with a target of zero, being worth less than {minimum}:",
        ),
        (
            book.unchanged & (orders < 0),
            "Sold although the target leaves it unchanged, as nothing else could raise the cash:",
        ),
    ]
    notices = [
        f"{text} {account.named(chosen[book.unsort])}." for chosen, text in cases if chosen.any()
    ]
    if (idle := book.target.sum() - weights.sum()) > _MUCH_CASH:
        notices.append(
            f"{percent(idle)} more of the account stays in cash than in the target, "
            "because of lot sizes, the minimum trade or limits."
        )
    return tuple(notices)
