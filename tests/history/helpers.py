"""Synthetic histories, and `prepare` with its arguments filled in."""

import numpy as np
import pandas as pd

from priorfolio.core.table import Table
from priorfolio.history.options import HistoryOptions
from priorfolio.history.prepare import prepare


def walk(dates, names="ABC", step=0.01, seed=0):
    moves = np.random.default_rng(seed).normal(0, step, (len(dates), len(names)))
    return pd.DataFrame(100 * np.exp(moves.cumsum(axis=0)), dates, list(names))


def daily(rows=300, **keywords):
    return walk(pd.bdate_range("2021-01-04", periods=rows), **keywords)


def monthly(rows=48, step=0.04, **keywords):
    return walk(pd.date_range("2019-01-31", periods=rows, freq="ME"), step=step, **keywords)


def returns_of(prices):
    return (prices / prices.shift() - 1).iloc[1:]


def prepared(
    frame,
    kind="prices",
    *,
    names=None,
    cash=(),
    as_of=None,
    conversion=None,
    yields=None,
    **options,
):
    names = list(frame.columns if names is None else names)
    return prepare(
        frame if isinstance(frame, Table) else Table(frame, kind),
        kind,
        names,
        np.array([name in cash for name in names], dtype=bool),
        None if as_of is None else pd.Timestamp(as_of),
        HistoryOptions(**options),
        conversion,
        yields,
    )


def said(history):
    return "\n".join(history.notices)
