"""The main job from Python."""

from collections.abc import Iterable, Mapping
from typing import Any

import pandas as pd

from priorfolio.core.errors import InputError
from priorfolio.core.factor_model import labels_of
from priorfolio.core.labels import align, labelled, numbers
from priorfolio.core.table import Table
from priorfolio.history.prepare import column_names
from priorfolio.pipeline.assets import by_asset
from priorfolio.pipeline.inputs import Inputs, RawViews, only_source
from priorfolio.pipeline.result import Result, decide
from priorfolio.pipeline.settings import Settings, as_date, keyword_place, validated
from priorfolio.views.ledger import Ledger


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
    history = None if kind == "covariance" else _dated(data[kind], kind)
    rates = settings.get("cash_rate")
    if isinstance(rates, pd.Series | pd.DataFrame):
        rates = _dated(settings.pop("cash_rate"), "cash_rate")
    benchmark, caps = labelled(benchmark), None
    if isinstance(benchmark, pd.DataFrame):
        benchmark, caps = None, _dated(benchmark, "benchmark")
    names = column_names(history) if history else labels_of(covariance)
    inputs = Inputs(
        settings=validated(Settings, settings),
        assets=_assets_table(assets, benchmark, current, names),
        kind=kind,
        history=history,
        covariance=covariance,
        caps=caps,
        fx=None if fx is None else _dated(fx, "fx"),
        cash_rates=rates if isinstance(rates, Table) else None,
        views=_views(views, P, q, Omega),
        universe_is_stated=assets is not None or caps is not None,
        place=keyword_place,
    )
    return decide(inputs, None if as_of is None else as_date(as_of, "as_of"))


def _dated(data: Any, name: str) -> Table:
    if isinstance(data, pd.Series):
        data = data.to_frame()
    if not isinstance(data, pd.DataFrame):
        array = numbers(data, name)
        if array.ndim != 2:
            raise InputError("expected a DataFrame of dates by assets.", place=name)
        data = pd.DataFrame(array)
    return Table(data, name, **data.attrs.get("evidence", {}))


def _assets_table(assets: Any, benchmark: Any, current: Any, names: pd.Index | None) -> Table:
    """One table like assets.csv, from the separate arguments."""
    added = {}
    if assets is not None:
        frame = by_asset(assets, "assets")
        labels = frame.index
    elif isinstance(benchmark, pd.Series):
        labels = benchmark.index
        if names is not None and not names.equals(labels) and len(names) == len(labels):
            labels = (
                names
                if names.is_unique and labels.is_unique and names.isin(labels).all()
                else labels
            )
    else:
        size = numbers(benchmark, "benchmark").size
        labels = pd.RangeIndex(size) if names is None else names
    if benchmark is not None:
        added["benchmark"] = align(benchmark, labels, "benchmark")
    if current is not None:
        added["weight"] = align(current, labels, "current", absent=0.0)
    if assets is None:
        return Table(pd.DataFrame(added, index=labels), "benchmark")
    if current is not None and {"weight", "shares"} & set(frame.columns):
        raise InputError("assets also says what is held.", place="current", hint="Keep one.")
    return Table(frame.assign(**added) if added else frame, "assets")


def _views(views: Any, picks: Any, targets: Any, noise: Any) -> Ledger | RawViews | None:
    if any(raw is not None for raw in (picks, targets, noise)):
        if views is not None:
            raise InputError("P and q are given too.", place="views", hint="Keep one of the two.")
        return RawViews(picks, targets, noise)
    if views is None:
        return None
    if isinstance(views, pd.DataFrame):
        return Ledger.of_table(Table(views, "views"))
    if isinstance(views, Mapping) and {"P", "q"} <= views.keys() <= {"P", "q", "Omega"}:
        return RawViews(views["P"], views["q"], views.get("Omega"))
    if isinstance(views, str):
        views = [line for line in views.splitlines() if line.strip()]
    if isinstance(views, Iterable) and not isinstance(views, Mapping):
        items = list(views)
        if all(isinstance(item, str) for item in items):
            return Ledger.of_texts(items, "views")
        if all(isinstance(item, Mapping) for item in items):
            return Ledger.of_table(Table(pd.DataFrame(items), "views"))
        if len(items) in (2, 3) and not any(isinstance(item, str) for item in items):
            return RawViews(*items)
    raise InputError(
        "this is not a form that views take.",
        place="views",
        hint='Give strings like ["AAPL returns 10%"], a DataFrame like views.csv, or (P, q, Omega).',
    )
