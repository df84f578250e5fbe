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
    if settings.cash is not None and inputs.holdings_cash is not None:
        raise InputError(
            f"{held.table.source} already gives the cash, {inputs.holdings_cash:,.2f}.",
            place=inputs.place("cash"),
            hint="Remove this line. To add money, set deposit.",
        )
    cash = inputs.holdings_cash if settings.cash is None else settings.cash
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

    notices: list[str] = []
    lots = np.where(assets.universe.cash | settings.fractional, 0.0, 1.0)
    lots = np.where(np.isnan(own := assets.numbers("lot")), lots, own)
    shares = np.nan_to_num(held.numbers("shares"))
    account = Account(
        names=assets.universe.keys,
        shares=shares,
        prices=_tradable_prices(market, held, shares, notices),
        cash=cash or 0.0,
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
    aligned = frame.reset_index(drop=True).reindex(found).set_axis(labels)
    return Assets(Table(aligned.filter([amount, "price"]), holdings.source))


def _tradable_prices(market: Market, held: Assets, shares: Vector, notices: list[str]) -> Vector:
    assets, last = market.assets, market.last_prices
    quoted = assets.numbers("price")
    assets.refuse(quoted <= 0, "the price is not positive for", "Correct it, or leave it blank.")
    quoted = np.where(np.isnan(quoted), held.numbers("price"), quoted) * market.price_factors
    labels, ratio = assets.universe.labels, quoted / last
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
