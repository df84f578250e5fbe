"""The market as it was known on one date: universe, benchmark, risk and prices."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from priorfolio.core.arrays import Indices, Vector
from priorfolio.core.capacity import DENSE_ASSETS
from priorfolio.core.covariance import Covariance, DenseCovariance
from priorfolio.core.errors import InputError, Problems, listed
from priorfolio.core.factor_model import as_operator
from priorfolio.core.labels import mismatch, positions
from priorfolio.core.table import Table
from priorfolio.history.currency import Conversion, conversion_for
from priorfolio.history.options import HistoryOptions
from priorfolio.history.prepare import column_names, last_date, prepare
from priorfolio.history.rates import caps_on, cash_rate_on
from priorfolio.pipeline.assets import Assets
from priorfolio.pipeline.inputs import Inputs
from priorfolio.risk.estimate import estimate_risk
from priorfolio.views.ledger import Ledger

_LATEST_VIEW = pd.Timedelta(days=45)  # past the last price; later is more likely a typing slip


@dataclass(frozen=True, eq=False, kw_only=True)
class Market:
    assets: Assets
    as_of: pd.Timestamp | None
    benchmark: Vector  # sums to 1
    risk: Covariance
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
    conversion = _conversion(inputs, assets)
    if as_of is None and (dated := inputs.caps or inputs.fx or inputs.cash_rates):
        hint = "Give --as-of (as_of= in Python)."
        raise InputError("there is no date to read this on.", place=dated.source, hint=hint)
    cash_rate, last_prices, ended = settings.cash_rate, np.full(len(universe), np.nan), []
    with problems.gather():
        benchmark = _benchmark(inputs, assets, as_of, conversion, notices)
    with problems.gather():
        if inputs.cash_rates and as_of is not None:
            cash_rate, notice = cash_rate_on(inputs.cash_rates, as_of, settings.cash_rate_percent)
            notices.append(notice)
    with problems.gather():
        if inputs.history is None:
            risk = _assumed_risk(inputs, assets, notices)
        else:
            DENSE_ASSETS.check(len(universe), inputs.assets.source)
            options = {name: getattr(settings, name) for name in HistoryOptions.__annotations__}
            history = prepare(
                _named_as_assets(inputs.history, inputs, assets, notices),
                "prices" if inputs.kind == "prices" else "returns",
                universe.keys,
                universe.cash,
                as_of,
                HistoryOptions(**options),
                conversion,
                assets.numbers("dividend_yield") if assets.has("dividend_yield") else None,
            )
            estimate = estimate_risk(history.returns, settings.risk, universe.cash, universe.keys)
            risk, last_prices, ended = estimate.covariance, history.last_prices, [*history.ended]
            notices += [*history.notices, *estimate.notices]
    problems.raise_any()
    return Market(
        assets=assets,
        as_of=as_of,
        benchmark=benchmark,
        risk=risk,
        cash_rate=cash_rate,
        last_prices=last_prices,
        price_factors=1.0 if conversion is None else conversion.price_factors(as_of or pd.NaT),
        ended=np.array(ended, dtype=int),
        notices=tuple(notices),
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
    universe, signs = assets.universe, {}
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


def _columns_for(
    offered: pd.Index, source: str, inputs: Inputs, assets: Assets, notices: list[str]
) -> Indices:
    """Where each asset is among a table's names. Only cash may be absent (−1)."""
    universe = assets.universe
    found = positions(universe.labels, offered, source)
    absent = (found < 0) & ~universe.cash
    if len(offered) > np.count_nonzero(found >= 0) or absent.any():
        others = offered.delete(found[found >= 0])
        if absent.any():
            raise _unknown_assets(absent.nonzero()[0], others, source, assets)
        if not inputs.universe_is_stated:
            hint = "Give each a weight (0 is allowed), or drop its column."
            raise mismatch(others, offered[:0], "benchmark", hint)
        notices.append(f"{source}: ignored {listed(others)}, not in {assets.table.source}.")
    return found


def _unknown_assets(rows: Indices, others: pd.Index, source: str, assets: Assets) -> InputError:
    table = assets.table
    place = table.place(int(rows[0])) if table.lines else table.source
    names = assets.universe.labels[rows]
    hint = mismatch(others, names, place, "Add the data, or remove the asset.").hint
    return InputError(f"{source} has nothing for {listed(names)}.", place=place, hint=hint)


def _named_as_assets(table: Table, inputs: Inputs, assets: Assets, notices: list[str]) -> Table:
    """The table with its columns spelt as the assets table spells them."""
    offered = column_names(table)
    if offered.equals(assets.universe.labels):
        return table
    offered, keys = offered.unique(), assets.universe.keys
    found = _columns_for(offered, table.source, inputs, assets, notices)
    names = offered.tolist()
    renames = {
        names[j]: key for key, j in zip(keys, found, strict=True) if j >= 0 and names[j] != key
    }
    if not renames:
        return table
    adjusted = frozenset(str(renames.get(name, name)) for name in table.adjusted)
    return replace(table, frame=table.frame.rename(columns=renames), adjusted=adjusted)


def _benchmark(
    inputs: Inputs,
    assets: Assets,
    as_of: pd.Timestamp | None,
    conversion: Conversion | None,
    notices: list[str],
) -> Vector:
    column, universe = assets.benchmark_column(), assets.universe
    if inputs.caps and as_of is not None:
        if column == "benchmark":
            problem = f"both this and a benchmark column in {assets.table.source} are given."
            raise InputError(problem, place=inputs.caps.source, hint="Keep one.")
        caps, risky = _named_as_assets(inputs.caps, inputs, assets, notices), ~universe.cash
        sizes = np.zeros(len(universe))
        sizes[risky], notice = caps_on(caps, universe.labels[risky].tolist(), as_of)
        notices.append(notice)
    elif column is None:
        raise InputError(
            "there is no benchmark.",
            place=assets.table.source,
            hint='Add a column "market_cap" or "benchmark" (in Python, pass benchmark=).',
        )
    else:
        sizes = assets.benchmark_sizes(column)
    if conversion is not None and column != "benchmark":
        sizes = sizes * conversion.cap_factors(as_of or pd.NaT)
    total = sizes.sum()
    if (
        column == "benchmark"
        and assets.table.lines
        and min(abs(total - 1), abs(total / 100 - 1)) > 1e-4
    ):
        notices.append(f"The benchmark weights add up to {total:g}, and were scaled to 100%.")
    return sizes / total


def _assumed_risk(inputs: Inputs, assets: Assets, notices: list[str]) -> Covariance:
    given, source, universe = inputs.covariance, inputs.covariance_source, assets.universe
    if isinstance(given, pd.DataFrame) and not given.index.equals(universe.labels):
        rows = _columns_for(given.index, source, inputs, assets, notices)
        columns = _columns_for(given.columns, source, inputs, assets, [])
        listed_here = (rows >= 0) & (columns >= 0)
        names = universe.labels[listed_here]
        block = given.iloc[rows[listed_here], columns[listed_here]].set_axis(names)
        given = block.set_axis(names, axis=1).reindex(
            index=universe.labels, columns=universe.labels, fill_value=0.0
        )
    repair = inputs.settings.repair_covariance
    risk = as_operator(given, universe.labels, source, repair=repair)
    variances = risk.diagonal[risk.diagonal > 0]
    if len(variances) > 1 and (np.median(variances) > 4 or (variances == 1).all()):
        raise InputError(
            f"this would give a typical asset a volatility of {np.median(variances) ** 0.5:.0%}.",
            place=source,
            hint="Give annual covariances in decimals, not correlations or percent: "
            "a volatility of 20% is a variance of 0.04.",
        )
    if (risky_cash := universe.cash & (risk.diagonal > 0)).any():
        if not isinstance(risk, DenseCovariance):
            assets.refuse(risky_cash, "the factor model gives risk to cash:", "Set it to zero.")
        notices.append(f"{listed(universe.labels[risky_cash])}: marked as cash, so riskless.")
        risk = DenseCovariance(risk.dense() * ~universe.cash * ~universe.cash[:, None])
    if repair:
        notices.append(f"{source}: any negative eigenvalues were clipped, keeping the variances.")
    return risk
