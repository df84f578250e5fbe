"""The filter and the smoother over a whole history."""

from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, Literal, TypeAlias, get_args

import numpy as np

from priorfolio.core.arrays import Array, Matrix, Vector
from priorfolio.core.belief import Step
from priorfolio.core.errors import InputError, did_you_mean
from priorfolio.core.views import Views
from priorfolio.drift.checks import finite
from priorfolio.drift.evidence import Observations
from priorfolio.drift.gaussian import Gaussian
from priorfolio.drift.model import DriftModel
from priorfolio.drift.online import DriftFilter

# What is seen beside the returns: nothing, dated opinions, a continuous expert, or the drift.
Regime: TypeAlias = Literal["returns", "opinions", "continuous", "full"]


@dataclass(frozen=True, eq=False)
class DriftPath:
    times: Vector  # (periods,)
    mean: Matrix  # (periods, assets) annual drift
    covariance: Array  # (periods, assets, assets) of its error
    log_likelihood: float  # of all that the regime sees

    @property
    def sd(self) -> Matrix:
        return np.sqrt(np.maximum(np.diagonal(self.covariance, axis1=1, axis2=2), 0.0))


def filter_path(
    model: DriftModel, seen: Observations, regime: Regime = "opinions", **start: Any
) -> DriftPath:
    """The drift at the end of each period, given all up to then. `start` is for `DriftFilter`."""
    running = DriftFilter(model, **start)
    rows = [(running.mean, running.covariance) for _ in _feed(running, seen, regime)]
    means, covariances = map(np.array, zip(*rows, strict=True))
    return DriftPath(seen.checked_times(), means, covariances, running.log_likelihood)


def smooth_path(
    model: DriftModel, seen: Observations, regime: Regime = "opinions", **start: Any
) -> DriftPath:
    """The drift at the end of each period, given the whole history: never use it in a backtest."""
    running = _Recorder(model, **start)
    for _ in _feed(running, seen, regime):
        running.mark()
    log_likelihood = running.log_likelihood
    means, covariances = map(np.array, zip(*running.replay(), strict=True))
    return DriftPath(seen.checked_times(), means[::-1], covariances[::-1], log_likelihood)


def _feed(running: DriftFilter, seen: Observations, regime: Regime) -> Iterator[None]:
    """Pauses at the end of each period. On a shared date the return comes first."""
    if regime not in get_args(Regime):
        hint = did_you_mean(str(regime), get_args(Regime))
        raise InputError(f'there is no regime "{regime}".', place="regime", hint=hint)
    model, times = running.model, seen.checked_times()
    returns = seen.table("returns", model)
    signals = seen.table("signals", model) if regime == "continuous" else [None] * len(times)
    drift = seen.table("drift", model) if regime == "full" else None
    opinions = seen.opinions if regime == "opinions" else ()
    waiting = deque(sorted((finite(o.time, f"opinions[{k}]"), k) for k, o in enumerate(opinions)))
    if waiting and waiting[0][0] < running.time:
        hint = "Count time from the first opinion, with NaN for the returns that are not known."
        place = f"opinions[{waiting[0][1]}]"
        raise InputError("this comes before the history begins.", place=place, hint=hint)

    def take_opinions(before: float) -> None:
        while waiting and waiting[0][0] < before:
            k = waiting.popleft()[1]
            running.observe_opinion(opinions[k], f"opinions[{k}]")

    for row, time in enumerate(times.tolist()):
        take_opinions(time)
        running.observe_return(time, returns[row], signals=signals[row], spans_gaps=seen.spans_gaps)
        take_opinions(np.nextafter(time, np.inf))
        if drift is not None:
            running.observe_drift(time, drift[row])
        yield
    take_opinions(np.inf)


class _Recorder(DriftFilter):
    """Smooths by carrying the later evidence's gradient and curvature back through each change.

    A return's noise is correlated with the drift's shock, so the textbook smoother on the drift
    alone is wrong; and the whole state's covariance is singular, so nothing here inverts it.
    """

    def __init__(self, model: DriftModel, **start: Any) -> None:
        super().__init__(model, **start)
        self._changes: list[Gaussian | tuple[Matrix, Matrix, Vector]] = []

    def mark(self) -> None:
        self._changes.append(self._state)

    def _map(self, matrix: Matrix, noise: Matrix | float = 0.0) -> None:
        super()._map(matrix, noise)
        self._changes.append((matrix, matrix[:0], np.empty(0)))

    def _learn(self, views: Views) -> Step:
        update = super()._learn(views)
        rows = update.whiten @ views.picks
        kept = np.eye(rows.shape[1]) - update.root @ rows
        self._changes.append((kept, rows, update.whiten @ update.surprise))
        return update

    def replay(self) -> Iterator[tuple[Vector, Matrix]]:
        """The smoothed drift at each mark, latest first."""
        if self._open:
            self._learn(self._open_views())
        size = self.model.size
        slope, curvature = np.zeros_like(self._state.mean), np.zeros_like(self._state.covariance)
        for change in reversed(self._changes):
            if isinstance(change, Gaussian):
                cross = change.covariance[:size]
                mean = self.model.mean + change.mean[:size] + cross @ slope
                yield mean, cross[:, :size] - cross @ curvature @ cross.T
            else:
                matrix, rows, scores = change
                slope = matrix.T @ slope + rows.T @ scores
                curvature = matrix.T @ curvature @ matrix + rows.T @ rows
