"""A whole ledger as a timeline: when each view begins to count, and when it stops."""

import math
from collections.abc import Hashable
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from priorfolio.core.arrays import Vector
from priorfolio.core.belief import Belief
from priorfolio.core.errors import InputError, Problems
from priorfolio.core.labels import folded
from priorfolio.core.table import Table
from priorfolio.core.units import years
from priorfolio.core.views import Views
from priorfolio.drift.clock import DAYS_A_YEAR
from priorfolio.drift.timeline import Timeline
from priorfolio.history.panel import counted
from priorfolio.language.names import Vocabulary
from priorfolio.language.views import Statement
from priorfolio.pipeline.drift_history import FilterHistory
from priorfolio.pipeline.inputs import RawViews
from priorfolio.pipeline.market import Market
from priorfolio.views.evidence import from_matrices, from_opinions
from priorfolio.views.ledger import Ledger, Opinion, _days, _subject

_AT_ONCE = 500  # views; their noise is found through a square matrix of them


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
        views = _stated_views(opinions, vocabulary, market, prior)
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
    return _days(picks.index.to_series(), Table(picks, "P"))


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
    """The views that ever count, with the days on which each begins and has ended.

    On any day between, `Ledger.live` holds that view.
    """
    problems, opinions = Problems(), list[Opinion]()
    starts, ends = list[float](), list[float]()
    # By analyst and subject: the latest day, and the position of each claim made on it.
    latest: dict[Hashable, tuple[float, dict[Hashable, int]]] = {}
    read: dict[tuple[str, str], tuple[Statement, Hashable, float]] = {}
    order, replaced = days.argsort(kind="stable"), 0
    for row, day in zip(order.tolist(), days[order].tolist(), strict=True):
        if day > today or len(problems.errors) > 100:
            break
        try:
            if (words := (ledger.texts[row], ledger.confidences[row])) not in read:
                said = ledger._statement(row, vocabulary)
                read[words] = said, *_subject(said)
            horizon = ledger.horizons[row]
            span = years(horizon, place=ledger.place(row)) if horizon else math.inf
        except InputError as error:
            problems.add(error)
            continue
        said, subject, direction = read[words]
        whose, end = (folded(ledger.analysts[row]), subject), day + span * DAYS_A_YEAR - 1e-9
        since, claims = latest.get(whose, (day, {}))
        if since < day:
            for earlier in claims.values():
                replaced += ends[earlier] > day
                ends[earlier] = min(ends[earlier], day)
            claims = {}
        latest[whose] = day, claims
        claim = direction * said.margin, said.loser is None, said.sd, said.confidence
        if claim in claims:
            ends[claims[claim]] = max(ends[claims[claim]], end)
        elif said.confidence != 0:
            claims[claim] = len(opinions)
            opinions.append(
                Opinion(ledger.name(row), ledger.analysts[row], ledger.place(row), said, 0.0, 1.0)
            )
            starts.append(day)
            ends.append(end)
    problems.raise_any()
    if replaced:
        notices.append(
            f"views: {counted(replaced, 'view')} counted only until the same analyst's next on "
            "the same thing. Views with no name are all one analyst's."
        )
    return opinions, np.array(starts), np.array(ends)


def _stated_views(
    opinions: list[Opinion], vocabulary: Vocabulary, market: Market, prior: Belief
) -> Views:
    for opinion in () if market.benchmark.any() else opinions:
        said = opinion.statement
        if any(holding == "benchmark" for holding, _ in (*said.winner, *(said.loser or ()))):
            problem = f'"{opinion.name}" names the benchmark, but none is given.'
            raise InputError(problem, place=opinion.place, hint="Pass benchmark=.")
    parts = [
        from_opinions(
            opinions[first : first + _AT_ONCE],
            vocabulary,
            market.benchmark,
            prior,
            market.cash_rate,
        )
        for first in range(0, len(opinions) or 1, _AT_ONCE)
    ]
    return Views(
        np.vstack([part.picks for part in parts]),
        np.concatenate([part.targets for part in parts]),
        np.concatenate([part.noise for part in parts]),
        [opinion.name for opinion in opinions],
        [opinion.place for opinion in opinions],
    )
