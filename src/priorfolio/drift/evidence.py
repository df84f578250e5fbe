"""What the filter can be told: returns, dated opinions, and who gives them."""

from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass
from typing import Any

import numpy as np
import pandas as pd

from priorfolio.core.arrays import Matrix, Vector
from priorfolio.core.errors import InputError
from priorfolio.core.labelled_covariance import labels_of
from priorfolio.core.labels import labelled, numbers
from priorfolio.core.views import Views
from priorfolio.drift.checks import finite, positive_definite, vector
from priorfolio.drift.model import DriftModel


@dataclass(frozen=True, eq=False)
class ExpertOpinion:
    """targets = picks @ drift + bias + noise, in annual rates."""

    time: float  # years
    targets: Any  # (views,)
    noise: Any  # a covariance, its diagonal, or one variance for all
    _: KW_ONLY
    picks: Any = None  # (views, assets); by default one view on each asset
    bias: Any = 0.0
    horizon: float = 0.0  # years; above 0, the opinion is of the average drift over that long
    realised: bool = False  # the average that will come about, and not the one expected now
    expert: str = ""

    def as_views(self, model: DriftModel, place: str) -> Views:
        """Checked, and with the bias taken off."""
        finite(self.time, f"{place}, time")
        if finite(self.horizon, f"{place}, horizon") < 0:
            hint = "Give the years that the opinion looks ahead, or 0 for the drift now."
            raise InputError(f"the horizon is negative: {self.horizon:g}.", place=place, hint=hint)
        picks, rows = np.eye(model.size), model.index
        if self.picks is not None:
            picks = np.atleast_2d(model.by_asset(self.picks, f"{place}, picks"))
            named = self.picks if isinstance(self.picks, pd.DataFrame) else None
            labels = labels_of(named, labelled(self.targets))
            rows = pd.RangeIndex(len(picks)) if labels is None else labels
        if picks.shape[:-1] != (len(rows),) or not (np.abs(picks).sum(axis=1) > 0).all():
            hint = "Give a row of weights for each target, with 0 for the other assets."
            raise InputError("a row of picks is missing or empty.", place=place, hint=hint)
        targets = vector(self.targets, rows, f"{place}, targets")
        targets -= vector(self.bias, rows, f"{place}, bias")
        noise = positive_definite(self.noise, rows, f"{place}, noise")
        independent = np.count_nonzero(noise) == len(noise)
        names, places = [str(row) for row in rows], [place] * len(rows)
        return Views(picks, targets, noise.diagonal() if independent else noise, names, places)


@dataclass(frozen=True, eq=False)
class Expert:
    """A source of opinions; the fields are as in `ExpertOpinion`."""

    noise: Any
    per_year: float
    _: KW_ONLY
    picks: Any = None
    bias: Any = 0.0
    poisson: bool = True  # otherwise the dates are evenly spaced
    name: str = ""

    def as_views(self, model: DriftModel, place: str = "expert") -> Views:
        """An opinion of theirs that states 0, so that its targets are minus the bias."""
        silent = ExpertOpinion(0.0, 0.0, self.noise, picks=self.picks, bias=self.bias)
        return silent.as_views(model, place)


@dataclass(frozen=True, eq=False)
class Observations:
    """A history that begins at time 0. The steps need not be equal."""

    times: Any  # (periods,) years, the end of each period
    returns: Any  # (periods, assets) arithmetic; NaN where there is none
    opinions: Sequence[ExpertOpinion] = ()
    _: KW_ONLY
    signals: Any = None  # (periods, assets) the continuous expert's increments dJ
    drift: Any = None  # (periods, assets) the truth at each time, where it is known
    # Whether the return after a NaN covers the whole gap. Otherwise the missing one is lost.
    spans_gaps: bool = False

    def checked_times(self) -> Vector:
        times = numbers(self.times, "times")
        if times.ndim != 1 or not len(times):
            raise InputError("expected one time a period.", place="times", hint="Give years.")
        for row in (~(np.diff(times, prepend=0.0) > 0) | np.isinf(times)).nonzero()[0]:
            raise InputError(
                f"{times[row]:g} does not come after the time before it.",
                place=f"times[{row}]",
                hint="Give the end of each period in years, rising from above 0.",
            )
        return times

    def table(self, name: str, model: DriftModel) -> Matrix:
        """(periods, assets) the returns, the signals or the drift."""
        if (given := getattr(self, name)) is None:
            raise InputError("none is given.", place=name, hint="Add it to the observations.")
        values = numbers(given, name)
        values = model.by_asset(values[:, None] if values.ndim == 1 else given, name)
        if values.shape[:-1] != np.shape(self.times):
            problem = f"{len(values)} rows for {len(self.times)} times."
            raise InputError(problem, place=name, hint="Give one row a period.")
        return values
