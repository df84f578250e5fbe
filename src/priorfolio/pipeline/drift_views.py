"""A whole ledger as a timeline: when each view begins to count, and when it stops."""

import math
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from priorfolio.core.arrays import Vector
from priorfolio.core.belief import Belief
from priorfolio.core.errors import InputError, Problems
from priorfolio.core.table import Table
from priorfolio.core.units import DAYS_A_YEAR
from priorfolio.core.views import Views
from priorfolio.drift.timeline import Timeline
from priorfolio.history.panel import counted
from priorfolio.language.names import Vocabulary
from priorfolio.language.statements import Withdrawal
from priorfolio.pipeline.drift_history import FilterHistory
from priorfolio.pipeline.inputs import RawViews
from priorfolio.pipeline.market import Market
from priorfolio.views.evidence import Picker, is_plain
from priorfolio.views.ledger import REPLACED, Ledger, Opinion, days_of
from priorfolio.views.raw import from_matrices


def read_timeline(
    given: Ledger | RawViews | None,
    history: FilterHistory,
    market: Market,
    prior: Belief,
    notices: list[str],
) -> Timeline:
    """On the risky assets, with targets less what the long-run mean gives."""
    clock, labels = history.clock, market.assets.universe.labels
    if isinstance(given, RawViews):
        days = _dated(_raw_days(given.picks), history, notices)
        views = _raw_views(given, days, labels, prior)
        last_days = np.full(len(days), np.inf)
    else:
        ledger, vocabulary = (
            given or Ledger.of_texts([], "views"),
            Vocabulary(market.assets.universe),
        )
        days = _dated(ledger.days, history, notices)
        opinions, days, last_days = _lives(ledger, days, clock.days[-1], vocabulary, notices)
        views = Picker(vocabulary, market.benchmark, market.cash_rate).views(opinions, prior)
    risky = market.risk.diagonal > 0
    for row in np.flatnonzero(~views.picks[:, risky].any(axis=1)).tolist():
        problem = f'"{views.names[row]}" is about nothing risky.'
        raise InputError(problem, place=views.places[row], hint="Remove it.")
    surprises = views.targets - views.picks @ prior.mean
    views = replace(views, picks=views.picks[:, risky], targets=surprises)
    ends = np.append(clock.closes, np.inf)[clock.days.searchsorted(last_days)]
    return Timeline(views, np.where(days > clock.days[-1], np.inf, clock.steps_at(days)), ends)


def _dated(days: Vector, history: FilterHistory, notices: list[str]) -> Vector:
    """The days, with the last return's for a view that has none."""
    undated, last = np.isnan(days), history.clock.days[-1]
    if not (history.dated or undated.all()):
        hint = "Give the returns their dates."
        raise InputError("these have dates, but the returns have none.", place="views", hint=hint)
    for count, what in (
        (undated.sum(), "with no date, taken as given on the last one"),
        ((days > last).sum(), "dated after the last return, so not counted"),
    ):
        if count:
            notices.append(f"views: {counted(int(count), 'view')} {what}.")
    return np.where(undated, last, days)


def _raw_days(picks: Any) -> Vector:
    if not isinstance(picks, pd.DataFrame) or picks.index.dtype.kind in "iuf":
        hint = "Give a DataFrame with one row a view, indexed by date."
        raise InputError("the picks have no dates.", place="P", hint=hint)
    return days_of(picks.index.to_series(), Table(picks, "P"))


def _raw_views(given: RawViews, days: Vector, labels: pd.Index, prior: Belief) -> Views:
    """Dates repeat, so they cannot match rows: q and Omega go in the order of P."""
    plain = []
    for place, value in (("q", given.targets), ("Omega", given.noise)):
        if isinstance(value, pd.Series | pd.DataFrame):
            if not value.index.equals(given.picks.index):
                raise InputError("the index is not P's.", place=place, hint="Give both one index.")
            value = value.to_numpy()
        plain.append(value)
    views = from_matrices(given.picks.reset_index(drop=True), plain[0], plain[1], labels, prior)
    if views.noise.ndim == 2 and views.noise[days != days[:, None]].any():
        hint = "Set the covariances between dates to zero."
        raise InputError("views of different dates are correlated.", place="Omega", hint=hint)
    return views


def _lives(
    ledger: Ledger, days: Vector, today: float, vocabulary: Vocabulary, notices: list[str]
) -> tuple[list[Opinion], Vector, Vector]:
    """The views that ever count, oldest first, with the days on which each begins and has ended."""
    problems, kept, replaced = Problems(), [], 0

    def on_error(row: int, error: InputError) -> None:
        problems.add(error)
        if len(problems.errors) > 100:
            problems.raise_any()

    for life in ledger.lives((days <= today).nonzero()[0], days, vocabulary, on_error):
        opinion = life.opinion
        if isinstance(opinion.statement, Withdrawal) or opinion.confidence == 0:
            continue
        if not is_plain(opinion):
            hint = 'Give a value, like "A beats B by 2%", or use allocate with learn_from_returns.'
            problem = f'the filter cannot follow a view like "{opinion.name}".'
            on_error(opinion.row, InputError(problem, place=opinion.place, hint=hint))
        expiry = opinion.day + (opinion.horizon or math.inf) * DAYS_A_YEAR - 1e-9
        replaced += life.fate == REPLACED and life.last_day < expiry
        if life.last_day > opinion.day:
            kept.append((opinion.day, opinion.row, min(expiry, life.last_day), opinion))
    problems.raise_any()
    if replaced:
        notices.append(
            f"views: {counted(replaced, 'view')} counted only until the same analyst's next on "
            "the same thing. Views with no name are all one analyst's."
        )
    kept.sort()
    starts, ends = (np.array([entry[column] for entry in kept]) for column in (0, 2))
    return [entry[3] for entry in kept], starts, ends
