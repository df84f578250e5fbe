"""The market as it was known on one date: universe, benchmark, risk and prices."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from priorfolio.core.arrays import Indices, Vector
from priorfolio.core.capacity import DENSE_ASSETS
from priorfolio.core.covariance import Covariance
from priorfolio.core.errors import InputError, Problems
from priorfolio.core.factors import FactorModel
from priorfolio.core.labels import positions
from priorfolio.core.returns import Returns
from priorfolio.core.table import Table
from priorfolio.history.currency import Conversion, conversion_for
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
    price_factors: Vector | float  # from each asset's own currency to the base
    ended: Indices  # delisted or stale
    notices: tuple[str, ...]


def observe(inputs: Inputs, as_of: pd.Timestamp | None) -> Market:
    """Raises every problem that does not hide behind another."""
    assets, settings = Assets(inputs.assets), inputs.settings
    universe, notices, problems = assets.universe, list(inputs.notices), Problems()
    for error in assets.misspelt_columns():
        problems.add(error)
    if as_of is None:
        as_of = _latest_date(inputs)
    if as_of is None and (dated := inputs.caps or inputs.fx or inputs.cash_rates):
        hint = "Give --as-of (as_of= in Python)."
        raise InputError("there is no date to read this on.", place=dated.source, hint=hint)
    # Without a date there are no rates, and only pence to convert, on which any day agrees.
    day, conversion = as_of or pd.Timestamp(0), _conversion(inputs, assets)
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
        if conversion is not None and assets.benchmark_column() != "benchmark":
            benchmark = benchmark * conversion.cap_factors(day)
    problems.raise_any()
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
        price_factors=1.0 if conversion is None else conversion.price_factors(day),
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


def _conversion(inputs: Inputs, assets: Assets) -> Conversion | None:
    universe, signs = assets.universe, dict[str, str]()
    for table in (inputs.caps, inputs.holdings, inputs.assets, inputs.history):
        if table and table.currency_signs:
            written = list(table.currency_signs.values())
            found = positions(universe.labels, pd.Index(list(table.currency_signs)), table.source)
            signs |= {str(universe.keys[a]): written[j] for a, j in enumerate(found) if j >= 0}
    currencies: list[str | None] = [None] * len(universe)
    if assets.has("currency"):
        currencies = [c if isinstance(c, str) else None for c in universe.columns["currency"]]
    base = inputs.settings.base_currency
    return conversion_for(universe.keys, currencies, signs, base, inputs.fx)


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
