"""Arguments from Python, in the forms that the files of a folder are read into."""

from collections.abc import Iterable, Mapping
from itertools import pairwise
from typing import Any

import numpy as np
import pandas as pd

from priorfolio.core.errors import InputError
from priorfolio.core.labels import align, numbers
from priorfolio.core.table import Table
from priorfolio.pipeline.assets import by_asset
from priorfolio.pipeline.inputs import RawViews
from priorfolio.views.ledger import Ledger


def dated_table(data: Any, name: str) -> Table:
    if isinstance(data, pd.Series):
        data = data.to_frame()
    if not isinstance(data, pd.DataFrame):
        array = numbers(data, name)
        if array.ndim != 2:
            raise InputError("expected a DataFrame of dates by assets.", place=name)
        data = pd.DataFrame(array)
    # What a reader saw in the file stays with the frame that it returned.
    signs, adjusted = (data.attrs.get(key, {}) for key in ("currency_signs", "adjusted"))
    return Table(data, name, currency_signs=signs, adjusted=frozenset(adjusted))


def require_one_order(plain: Mapping[str, Any], orders: Iterable[pd.Index | None]) -> None:
    """An array has no names, so the inputs that do must agree on the order that it is read in."""
    unnamed = [
        name
        for name, value in plain.items()
        if isinstance(value, np.ndarray | list | tuple) and np.size(value) > 1
    ]
    named = [order for order in orders if order is not None] if unnamed else []
    for first, second in pairwise(named):
        if not first[first.isin(second)].equals(second[second.isin(first)]):
            raise InputError(
                "this has no names, and the other inputs list the assets in different orders.",
                place=unnamed[0],
                hint="Give it names, as a pandas Series or DataFrame.",
            )


def assets_table(assets: Any, benchmark: Any, current: Any, names: pd.Index | None) -> Table:
    """One table like assets.csv, from the separate arguments."""
    added = {}
    if assets is not None:
        frame = by_asset(assets, "assets")
        labels = frame.index
    elif isinstance(benchmark, pd.Series):
        labels = benchmark.index
        # The data's order is kept where it has the same names, which spares reordering it.
        alike = names is not None and len(names) == len(labels) and not names.equals(labels)
        if alike and names is not None and names.is_unique and names.isin(labels).all():
            labels = names
    elif names is not None:
        labels = names
    else:
        labels = pd.RangeIndex(numbers(benchmark, "benchmark").size)
    if benchmark is not None:
        added["benchmark"] = align(benchmark, labels, "benchmark")
        if assets is not None and "benchmark" in frame.columns:
            own = numbers(frame["benchmark"], "assets")
            if not np.allclose(own * added["benchmark"].sum(), own.sum() * added["benchmark"]):
                raise InputError("assets gives another.", place="benchmark", hint="Keep one.")
    if current is not None:
        added["weight"] = align(current, labels, "current", absent=0.0)
    if assets is None:
        return Table(pd.DataFrame(added, index=labels), "benchmark")
    if current is not None and {"weight", "shares"} & set(frame.columns):
        raise InputError("assets also says what is held.", place="current", hint="Keep one.")
    return Table(frame.assign(**added) if added else frame, "assets")


def given_views(views: Any, picks: Any, targets: Any, noise: Any) -> Ledger | RawViews | None:
    if any(raw is not None for raw in (picks, targets, noise)):
        if views is not None:
            raise InputError("P and q are given too.", place="views", hint="Keep one of the two.")
        return RawViews(picks, targets, noise)
    if views is None:
        return None
    if isinstance(views, pd.Series):
        views = views.to_frame("view")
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
        hint='Give strings like ["AAPL returns 10%"], a table like views.csv, or (P, q, Omega).',
    )
