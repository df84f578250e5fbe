"""The fast exact filter, for equal steps and a drift whose uncertainty is tau × covariance."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from scipy.linalg import solve_triangular

from priorfolio.core.arrays import Array, Indices, Mask, Matrix
from priorfolio.core.capacity import DENSE_ASSETS
from priorfolio.core.covariance import Covariance, DenseCovariance, cholesky
from priorfolio.core.views import Views
from priorfolio.drift.checks import not_positive_definite
from priorfolio.drift.gaussian import Gaussian
from priorfolio.drift.scalar import ScalarFilter
from priorfolio.drift.stretch import Stretch
from priorfolio.drift.timeline import Timeline, Tracker

_BATCH_CELLS = 60_000  # of covariances or results at once, so that they stay in the cache


class _Run(NamedTuple):
    first: int  # step
    start: Gaussian  # the whitened drift, given the views that count during the run
    gaps: Matrix  # (periods, observed) whitened


@dataclass(frozen=True, eq=False)
class StructuredFilter:
    """The drift less its long-run mean at every step from 0, given all that came up to it."""

    risk: Covariance  # positive definite
    tau: float
    reversion: float
    periods_per_year: float
    gaps: Matrix  # (periods, assets) returns less what the long-run mean earns; NaN where lost
    timeline: Timeline  # with targets less the long-run mean's

    def means(self) -> Matrix:
        """(periods + 1, assets)"""
        if self._narrowed is None:
            return self._walk(None)
        inner, picks, loadings = self._narrowed
        alone = self._returns_alone.means(self.gaps)
        return alone + (inner._walk(None) - alone @ picks.T) @ loadings.T if len(picks) else alone

    def variances(self) -> Matrix:
        """(periods + 1, assets)"""
        if self._narrowed is None:
            return self._walk(np.eye(self.gaps.shape[1]))
        inner, picks, loadings = self._narrowed
        rest = self.risk.diagonal - (loadings**2).sum(axis=1)
        alone = np.outer(self._returns_alone.variances, rest)
        return alone + inner._walk(loadings) if len(picks) else alone

    @cached_property
    def _returns_alone(self) -> ScalarFilter:
        edges = np.arange(len(self.gaps) + 1) / self.periods_per_year
        return ScalarFilter(self.reversion, self.tau, edges, ~np.isnan(self.gaps[:, 0]))

    @cached_property
    def _narrowed(self) -> "tuple[StructuredFilter, Matrix, Matrix] | None":
        """The filter on the few portfolios that views are about, their weights, and the assets'
        loadings on them. What is uncorrelated with them learns from returns alone."""
        views, size = self.timeline.views, self.gaps.shape[1]
        touched = np.flatnonzero(views.picks.any(axis=0))
        if 2 * min(len(views), len(touched)) > size:
            return None
        if ((missing := np.isnan(self.gaps)) != missing[:, :1]).any():
            return None
        picks = np.zeros((min(len(views), len(touched)), size))
        picks[:, touched] = np.linalg.qr(views.picks[:, touched].T)[0].T
        if len(picks):
            picks = solve_triangular(_root(picks @ (self.risk @ picks.T)), picks, lower=True)
        loadings = self.risk @ picks.T
        timeline = replace(self.timeline, views=_on(views, loadings))
        unit = DenseCovariance(np.eye(len(picks)))
        inner = replace(self, risk=unit, gaps=self.gaps @ picks.T, timeline=timeline)
        return inner, picks, loadings

    def _walk(self, reported: Matrix | None) -> Matrix:
        """The means; or with (rows, assets) `reported`, the variances of those combinations."""
        stretch = Stretch(self.reversion, self.tau, 1 / self.periods_per_year)
        size = self.gaps.shape[1]
        result: Matrix = np.empty((len(self.gaps) + 1, size if reported is None else len(reported)))
        batch = max(_BATCH_CELLS // (result.shape[1] * max(size, stretch.longest)), 1)
        for runs, basis in self._batches(stretch, batch):
            lengths = np.array([len(run.gaps) for run in runs])
            used = np.arange(lengths.max()) < lengths[:, None]
            gaps = np.zeros((*used.shape, runs[0].gaps.shape[1]))
            gaps[used] = np.concatenate([run.gaps for run in runs])
            covariances: Array = np.array([run.start.covariance for run in runs])
            if reported is None:
                starts = np.array([run.start.mean for run in runs])
                rows: Matrix = stretch.means(starts, covariances, gaps)[used] @ basis.T
            else:
                rows = stretch.variances(covariances, gaps, reported @ basis)[used]
            result[runs[0].first : runs[0].first + len(rows)] = rows
        return result

    def _batches(self, stretch: Stretch, most: int) -> Iterator[tuple[list[_Run], Matrix]]:
        """Consecutive runs that share a basis, in which drift = basis @ whitened drift."""
        DENSE_ASSETS.check(self.gaps.shape[1], "covariance")
        risk, present = self.risk.dense(), ~np.isnan(self.gaps)
        changes = 1 + (present[1:] != present[:-1]).any(axis=1).nonzero()[0]
        stops, tracker = self.timeline.stops(), Tracker(self.timeline, stretch, len(risk))
        for first, end in pairwise([0, *changes.tolist(), len(present)]):
            basis, gaps = _whitened(risk, present[first], self.gaps[first:end])
            tracker.change_basis(basis)
            inside = stops[stops.searchsorted(first, side="right") : stops.searchsorted(end)]
            runs: list[_Run] = []
            for opens, closes in pairwise([first, *inside.tolist(), end]):
                for step in range(opens, closes, stretch.longest):
                    if len(runs) == most:
                        yield runs, basis
                        runs = []
                    run = gaps[step - first : min(step + stretch.longest, closes) - first]
                    runs.append(_Run(step, tracker.arrive(step), run))
                    tracker.cross(step, run)
            if end == len(present):
                runs.append(_Run(end, tracker.arrive(end), np.zeros((1, gaps.shape[1]))))
            yield runs, basis


def _on(views: Views, loadings: Matrix) -> Views:
    return replace(views, picks=views.picks @ loadings)


def _root(covariance: Matrix) -> Matrix:
    if (lower := cholesky(covariance)) is None:
        raise not_positive_definite("covariance")
    return np.tril(lower)


def _whitened(risk: Matrix, present: Mask, gaps: Matrix) -> tuple[Matrix, Array]:
    """A root of `risk` whose first directions are those that the present assets' returns show."""
    order: Indices = np.argsort(~present, kind="stable")
    lower, count = _root(risk.take(order, 0).take(order, 1)), int(present.sum())
    shown = gaps[:, order[:count]]
    if count:
        shown = solve_triangular(lower[:count, :count], shown.T, lower=True, check_finite=False).T
    return lower[order.argsort()], shown
