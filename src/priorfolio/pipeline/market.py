"""The market as it was known on one date: universe, benchmark, risk and prices."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from priorfolio.core.arrays import Indices, Vector
from priorfolio.core.capacity import DENSE_ASSETS
from priorfolio.core.covariance import Covariance
from priorfolio.core.errors import InputError, Problems
from priorfolio.core.factors import FactorModel
from priorfolio.core.returns import Returns
from priorfolio.core.table import Table
from priorfolio.history.currency import Conversion, conversion_for, possible_codes
from priorfolio.history.dates import YEAR
from priorfolio.history.exchange import Exchange
from priorfolio.history.fx import ExchangeRates
from priorfolio.history.options import HistoryOptions
from priorfolio.history.prepare import History, last_date, prepare
from priorfolio.history.rates import caps_on, cash_rate_on
from priorfolio.pipeline.assets import Assets
from priorfolio.pipeline.columns import named_as_assets
from priorfolio.pipeline.inputs import Inputs
from priorfolio.pipeline.risk import assumed_risk, estimated_risk
from priorfolio.risk.estimate import STRUCTURED
from priorfolio.views.ledger import Ledger

_LATEST_VIEW = pd.Timedelta(days=45)  # past the last price; later is more likely a typing slip
_OLDEST_PRICE = 45  # days, or one and a half periods if that is longer


@dataclass(frozen=True, eq=False, kw_only=True)
class Market:
    assets: Assets
    as_of: pd.Timestamp | None
    benchmark: Vector  # sums to 1
    risk: Covariance
    factors: FactorModel | None  # where the risk is a factor model with names
    returns: Returns | None
    prices: Table | None  # whole, and as given
    cash_rate: float | None
    last_prices: Vector  # in base currency; NaN where unknown
    outdated: Vector  # days from a last price to the as-of date, if too many to trade at; else 0
    exchange: Exchange
    ended: Indices  # delisted or stale
    notices: tuple[str, ...]


def observe(inputs: Inputs, as_of: pd.Timestamp | None) -> Market:
    """Raises every problem that does not hide behind another."""
    assets, settings = Assets(inputs.assets), inputs.settings
    universe, notices, problems = assets.universe, list(inputs.notices), Problems()
    for error in assets.misspelt_columns():
        problems.add(error)
    for error in () if inputs.holdings else assets.unread_holdings():
        problems.add(error)
    if as_of is None:
        as_of = _latest_date(inputs)
    if as_of is None and (dated := inputs.caps or inputs.fx or inputs.cash_rates):
        hint = "Give --as-of (as_of= in Python)."
        raise InputError("there is no date to read this on.", place=dated.source, hint=hint)
    # Without a date there are no rates, and only pence to convert, on which any day agrees.
    day = as_of or pd.Timestamp(0)
    exchange = _exchange(inputs, assets, day)
    conversion = exchange.conversion
    cash_rate, history, table = settings.cash_rate, None, None
    with problems.gather():
        if inputs.cash_rates:
            in_percent = settings.cash_rate_percent
            cash_rate, notice = cash_rate_on(inputs.cash_rates, day, in_percent)
            notices.append(notice)
    with problems.gather():
        if inputs.history is None:
            estimate = assumed_risk(inputs, assets, notices)
            notices += conversion.notices if conversion else ()
        else:
            table = named_as_assets(inputs.history, inputs, assets, notices)
            history = _history(table, inputs, assets, as_of, conversion)
            notices += history.notices
            estimate = estimated_risk(inputs, assets, history.returns, notices)
            day = history.last_date or day  # exchange rates are those of the prices' own date
    with problems.gather():
        benchmark = _benchmark(inputs, assets, as_of or day, notices)
        column = assets.benchmark_column()
        if inputs.caps or column == "market_cap":
            caps = inputs.caps or assets.table
            written = caps.currency_signs if inputs.caps else caps.signs_in.get("market_cap", {})
            signs = assets.signs(written, caps.source)
            benchmark = replace(exchange, day=day).comparable(benchmark, signs, caps.source)
    problems.raise_any()
    outdated = _outdated(history, as_of, len(universe))
    return Market(
        assets=assets,
        as_of=as_of,
        benchmark=benchmark / benchmark.sum(),
        risk=estimate.covariance,
        factors=estimate.factors,
        returns=history.returns if history else None,
        prices=table if inputs.kind == "prices" else None,
        cash_rate=cash_rate,
        last_prices=history.last_prices if history else np.full(len(universe), np.nan),
        outdated=outdated,
        # Prices newer than an outdated history need the rates of the as-of date.
        exchange=exchange if outdated.all() else replace(exchange, day=day),
        ended=np.array([*history.ended] if history else [], dtype=int),
        notices=(*notices, *estimate.notices),
    )


def _history(
    table: Table,
    inputs: Inputs,
    assets: Assets,
    as_of: pd.Timestamp | None,
    conversion: Conversion | None,
) -> History:
    universe, settings = assets.universe, inputs.settings
    if settings.risk not in STRUCTURED:
        DENSE_ASSETS.check(len(universe), inputs.assets.source)
    return prepare(
        table,
        "prices" if inputs.kind == "prices" else "returns",
        universe.keys,
        universe.cash,
        as_of,
        HistoryOptions(
            **{name: getattr(settings, name) for name in HistoryOptions.__annotations__}
        ),
        conversion,
        assets.numbers("dividend_yield") if assets.has("dividend_yield") else None,
    )


def _latest_date(inputs: Inputs) -> pd.Timestamp | None:
    priced = last_date(inputs.history) if inputs.history else None
    ledger = inputs.views
    if not isinstance(ledger, Ledger) or (row := ledger.last_row) is None:
        return priced
    viewed = ledger.date(row)
    if priced is not None and viewed - priced > _LATEST_VIEW:
        raise InputError(
            f"this view is dated {viewed:%Y-%m-%d}, {(viewed - priced).days} days after the last "
            f"price ({priced:%Y-%m-%d}).",
            place=ledger.place(row),
            hint="Correct the date, add newer prices, or choose the date with --as-of "
            "(as_of= in Python).",
        )
    return viewed if priced is None else max(priced, viewed)


def _outdated(history: History | None, as_of: pd.Timestamp | None, size: int) -> Vector:
    if history is None or history.last_date is None or as_of is None:
        return np.zeros(size)
    ages = np.full(size, float((as_of - history.last_date).days))
    for asset, date in history.ended.items():
        ages[asset] = (as_of - date).days
    limit = max(_OLDEST_PRICE, 1.5 * YEAR / history.returns.periods_per_year)
    return np.where(ages > limit, ages, 0.0)


def _exchange(inputs: Inputs, assets: Assets, day: pd.Timestamp) -> Exchange:
    universe, signs = assets.universe, dict[str, str]()
    currencies: list[str | None] = [None] * len(universe)
    if assets.has("currency"):
        currencies = [c if isinstance(c, str) else None for c in universe.columns["currency"]]
    # Caps and holdings may be in a reporting currency, so they only fill in for a blank one.
    hints = [
        (t.currency_signs, t, False) for t in (inputs.caps, inputs.holdings, inputs.assets) if t
    ]
    hints.append((inputs.assets.signs_in.get("price", {}), inputs.assets, True))
    if inputs.history:
        hints.append((inputs.history.currency_signs, inputs.history, True))
    for written, table, binding in hints:
        if written:
            rows = zip(universe.keys, assets.signs(written, table.source), currencies, strict=True)
            signs |= {str(key): sign for key, sign, own in rows if sign and (binding or not own)}
    stated = inputs.settings.base_currency
    conversion = conversion_for(universe.keys, currencies, signs, stated, inputs.fx)
    base = possible_codes(conversion.base if conversion else stated)
    if not base and (
        seen := list(filter(None, map(possible_codes, {*currencies, *signs.values()})))
    ):
        base = frozenset.intersection(*seen)
    rates = ExchangeRates(inputs.fx, min(base)) if inputs.fx else None
    return Exchange(base, rates, conversion, day)


def _benchmark(inputs: Inputs, assets: Assets, day: pd.Timestamp, notices: list[str]) -> Vector:
    """Caps in their own currencies, or weights; not yet normalised."""
    column, universe = assets.benchmark_column(), assets.universe
    if inputs.caps:
        if column == "benchmark":
            problem = f"both this and a benchmark column in {assets.table.source} are given."
            raise InputError(problem, place=inputs.caps.source, hint="Keep one.")
        caps, risky = named_as_assets(inputs.caps, inputs, assets, notices), ~universe.cash
        sizes: Vector = np.zeros(len(universe))
        sizes[risky], notice = caps_on(caps, universe.labels[risky].tolist(), day)
        notices.append(notice)
        return sizes
    if column is None and inputs.settings.prior != "equilibrium":
        notices.append("No benchmark is given, so equal weights stand in for one.")
        return 1.0 * ~universe.cash
    if column is None:
        raise InputError(
            "there is no benchmark.",
            place=assets.table.source,
            hint='Add a column "market_cap" or "benchmark" (in Python, pass benchmark=), '
            'or choose a prior that needs none, like prior = "equal-sharpe".',
        )
    sizes = assets.benchmark_sizes(column)
    off_by = min(abs(sizes.sum() - 1), abs(sizes.sum() / 100 - 1))
    if column == "benchmark" and assets.table.lines and off_by > 1e-4:
        notices.append(f"The benchmark weights add up to {sizes.sum():g}, and were scaled to 100%.")
    return sizes
