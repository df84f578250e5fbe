"""What is held now: an account of shares and cash, weights alone, or nothing."""

from dataclasses import dataclass

import numpy as np

from priorfolio.core.arrays import Vector
from priorfolio.core.errors import InputError, listed
from priorfolio.core.labels import mismatch, positions
from priorfolio.core.table import Table
from priorfolio.core.units import percent
from priorfolio.pipeline.assets import Assets
from priorfolio.pipeline.inputs import Inputs
from priorfolio.pipeline.market import Market
from priorfolio.pipeline.settings import LimitSettings
from priorfolio.trading.account import Account

_ROUNDED_WEIGHTS = 0.005  # typed weights miss 100% by about this
_PRICE_JUMP = 1.8  # between the last price and a quoted one: the smallest split is 2 for 1
_WRONG_UNIT = 20  # a jump this large is pence for pounds, or another currency


@dataclass(frozen=True, eq=False)
class Holdings:
    weights: Vector | None = None
    account: Account | None = None
    notices: tuple[str, ...] = ()


def current_holdings(inputs: Inputs, market: Market, cost_rates: Vector) -> Holdings:
    assets, settings = market.assets, inputs.settings
    held = assets if inputs.holdings is None else _in_universe(inputs.holdings, assets)
    if held.has("shares") and held.has("weight"):
        raise InputError(
            "both shares and weights are given as held.", place=held.table.source, hint="Keep one."
        )
    if settings.cash is not None and inputs.holdings_cash:
        raise InputError(
            f"{held.table.source} already gives the cash.",
            place=inputs.place("cash"),
            hint="Remove this line. To add money, set deposit.",
        )
    notices: list[str] = []
    cash = settings.cash or market.exchange.cash(inputs.holdings_cash, held.table.source, notices)
    flow = settings.deposit - settings.withdrawal
    if held.has("weight"):
        if cash or flow:
            raise InputError(
                "money cannot be set against weights, as the account's value is unknown.",
                place=inputs.place("cash" if cash else "deposit" if flow > 0 else "withdrawal"),
                hint='Give the shares held instead. To keep cash, use a limit: "cash >= 2%".',
            )
        weights = np.nan_to_num(held.numbers("weight"))
        found = check_weights(
            weights,
            held.table.source if held.table.lines or inputs.holdings else "current",
            settings,
        )
        return Holdings(weights, notices=tuple(found))
    if not held.has("shares") and not cash and not flow:
        return Holdings()

    lots = np.where(assets.universe.cash | settings.fractional, 0.0, 1.0)
    lots = np.where(np.isnan(own := assets.numbers("lot")), lots, own)
    shares = _shares(market, held)
    account = Account(
        names=assets.universe.keys,
        shares=shares,
        prices=_tradable_prices(market, held, shares, notices),
        cash=cash,
        flow=flow,
        lots=lots,
        cost_rates=cost_rates,
        min_trade=settings.min_trade,
    )
    return Holdings(account.weights, account, tuple(notices))


def check_weights(weights: Vector, place: str, settings: LimitSettings) -> list[str]:
    """Refuse weights above 100% unless the mandate could have borrowed; returns notices."""
    total = float(weights.sum())
    on_cash = any(
        "cash" in text.lower() or "net exposure" in text.lower() for text in settings.limits
    )
    may_borrow = on_cash or not (settings.long_only or settings.fully_invested)
    if total > (10 if may_borrow else 1 + _ROUNDED_WEIGHTS):
        raise InputError(
            f"the weights held add up to {percent(total)}.",
            place=place,
            hint='Write 12% as "12%" or 0.12. If the book borrows, add a limit: "cash >= -30%".',
        )
    if abs(total - 1) <= _ROUNDED_WEIGHTS:
        return []
    rest = "the rest is taken to be cash" if total < 1 else "the excess is taken to be borrowed"
    return [f"The weights held add up to {percent(total)}; {rest}."]


def _in_universe(holdings: Table, assets: Assets) -> Assets:
    """The holdings in the order of the universe, which must contain them all."""
    frame, labels = holdings.frame, assets.universe.labels
    if assets.has("shares") or assets.has("weight"):
        problem = f"{assets.table.source} also says what is held."
        raise InputError(problem, place=holdings.source, hint="Keep one of the two.")
    found = positions(labels, frame.index, holdings.source)
    amount = "weight" if "weight" in frame else "shares"
    outside = (frame[amount] != 0).to_numpy().copy()
    outside[found[found >= 0]] = False
    if outside.any():
        names = frame.index[outside]
        hint = (
            f"A holding is never valued at zero. Add it to {assets.table.source} (with a benchmark "
            'weight of 0, and "do not trade" to keep it), or remove it here to manage the rest.'
        )
        raise InputError(
            f"held, but not in {assets.table.source}: {listed(names)}.",
            place=holdings.place(int(outside.argmax())),
            hint=mismatch(labels[found < 0], names, "", hint).hint,
        )
    signs = holdings.signs_in
    aligned = frame.reset_index(drop=True).reindex(found).set_axis(labels)
    return Assets(Table(aligned.filter([amount, "price"]), holdings.source, signs_in=signs))


def _shares(market: Market, held: Assets) -> Vector:
    """Shares that were read as value ÷ price need the two in one currency."""
    shares, source = np.nan_to_num(held.numbers("shares")), held.table.source
    if "value" not in held.table.signs_in:
        return shares
    signs = held.signs_in("value")
    per_price = market.exchange.factors(held.signs_in("price"), source)
    held.refuse(
        (shares != 0) & (per_price != 1) & (np.array(signs) == ""),
        "there is no quantity, and the value's currency is not stated, for",
        'Add the quantities, or name the currency in the header, like "Value (USD)".',
    )
    return shares * (market.exchange.factors(signs, source) / per_price)


def _in_base(market: Market, given: Assets) -> Vector:
    prices = given.numbers("price")
    given.refuse(prices <= 0, "the price is not positive for", "Correct it, or leave it blank.")
    if np.isnan(prices).all():
        return prices
    return prices * market.exchange.factors(given.signs_in("price"), given.table.source)


def _tradable_prices(market: Market, held: Assets, shares: Vector, notices: list[str]) -> Vector:
    assets, last = market.assets, market.last_prices
    quoted = _in_base(market, assets)
    if held is not assets:
        quoted = np.where(np.isnan(quoted), _in_base(market, held), quoted)
    labels, ratio = assets.universe.labels, quoted / last
    if wrong := ((ratio > _WRONG_UNIT) | (ratio < 1 / _WRONG_UNIT)).nonzero()[0].tolist():
        shown = listed(f"{labels[a]} ({quoted[a]:.6g} against {last[a]:.6g})" for a in wrong)
        raise InputError(
            f"in the base currency, the price given is over {_WRONG_UNIT} times off the last in "
            f"the history for {shown}.",
            place=(held if np.isnan(assets.numbers("price")[wrong[0]]) else assets).table.source,
            hint='Correct the price, or write its unit ("172p", "£1.72"), and check the currency '
            f"column of {assets.table.source} (GBp is pence). If the move is real, bring the "
            "history up to date.",
        )
    old = (market.outdated > 0) & np.isnan(quoted) & ~np.isnan(last)
    old[market.ended] &= shares[market.ended] != 0  # an ended asset is never bought
    if old.any():
        assets.refuse(
            old,
            f"orders would use prices up to {market.outdated[old].max():,.0f} days old on "
            f"{market.as_of:%Y-%m-%d} for",
            'Add newer prices to the history, or give them here in a "price" column.',
        )
    if (apart := (ratio > _PRICE_JUMP) | (ratio < 1 / _PRICE_JUMP)).any():
        notices.append(
            f"The price given for {listed(labels[apart])} is far from the last in the history. "
            "Trades use the price given."
        )
    if len(stale := [a for a in market.ended if shares[a] and np.isnan(quoted[a])]):
        notices.append(
            f"The holding of {listed(labels[stale])} is valued at a stale price, the last in the "
            "history. Give a price if you have a newer one."
        )
    prices = np.where(np.isnan(quoted), last, quoted)
    return np.where(np.isnan(prices) & assets.universe.cash, 1.0, prices)
