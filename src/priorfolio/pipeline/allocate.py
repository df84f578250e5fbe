"""The main job from Python."""

from typing import Any

import numpy as np
import pandas as pd

from priorfolio.core.labelled_covariance import labels_of
from priorfolio.core.labels import labelled
from priorfolio.core.table import Table
from priorfolio.history.prepare import column_names
from priorfolio.pipeline.arguments import assets_table, dated_table, given_views, require_one_order
from priorfolio.pipeline.inputs import Inputs, only_source
from priorfolio.pipeline.result import Result, decide
from priorfolio.pipeline.settings import Settings, as_date, keyword_place, validated


def allocate(
    *,
    prices: Any = None,
    returns: Any = None,
    covariance: Any = None,
    benchmark: Any = None,
    assets: pd.DataFrame | None = None,
    current: Any = None,
    views: Any = None,
    P: Any = None,
    q: Any = None,
    Omega: Any = None,
    fx: pd.DataFrame | None = None,
    factor_returns: pd.DataFrame | None = None,
    as_of: Any = None,
    **settings: Any,
) -> Result:
    """Blend views with the market's prior, and find the best weights within the limits.

    Parameters
    ----------
    prices, returns, covariance
        Exactly one: dates by assets, or an annual covariance (DataFrame or `FactorCovariance`).
    benchmark
        Market caps or weights by asset, which are normalised; or caps by date and asset.
    assets
        Indexed by asset, with the columns of assets.csv. It fixes the universe.
    current
        Weights held now. For a list of trades, give `shares` in `assets` instead.
    views
        Strings, a DataFrame like views.csv, or a tuple (P, q, Omega).
    P, q, Omega
        Raw views, in annual excess returns. Omega is a matrix, its diagonal, or left out.
    fx, factor_returns
        Dated exchange rates, and the factors' returns for risk="factor".
    as_of
        Nothing later is seen. By default the date of the latest price or view.
    **settings
        The keys of portfolio.toml, such as `limits`, `cost`, `cash_rate` and `objective`.

    Raises
    ------
    InputError
        For anything that is the caller's to fix. No argument is ever changed.
    """
    data = {"prices": prices, "returns": returns, "covariance": covariance}
    kind = only_source(data, "allocate")
    history = None if kind == "covariance" else dated_table(data[kind], kind)
    rates = settings.get("cash_rate")
    if isinstance(rates, pd.Series | pd.DataFrame):
        rates = dated_table(settings.pop("cash_rate"), "cash_rate")
    benchmark, caps = labelled(benchmark), None
    if isinstance(benchmark, pd.DataFrame):
        benchmark, caps = None, dated_table(benchmark, "benchmark")
    names = column_names(history) if history else labels_of(covariance)
    table, given = assets_table(assets, benchmark, current, names), given_views(views, P, q, Omega)
    names = None if isinstance(data[kind], np.ndarray | list) else names
    plain = {**data, "benchmark": benchmark, "current": current, "P": getattr(given, "picks", None)}
    require_one_order(plain, [labels_of(benchmark) if names is None else names, table.frame.index])
    if history and names is None and history.frame.shape[1] == len(table.frame):
        history = Table(history.frame.set_axis(table.frame.index, axis=1), kind)
    inputs = Inputs(
        settings=validated(Settings, settings),
        assets=table,
        kind=kind,
        history=history,
        covariance=covariance,
        factor_returns=None
        if factor_returns is None
        else dated_table(factor_returns, "factor_returns"),
        caps=caps,
        fx=None if fx is None else dated_table(fx, "fx"),
        cash_rates=rates if isinstance(rates, Table) else None,
        views=given,
        universe_is_stated=assets is not None or caps is not None,
        place=keyword_place,
    )
    return decide(inputs, None if as_of is None else as_date(as_of, "as_of"))
