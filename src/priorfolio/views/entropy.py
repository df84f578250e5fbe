"""Entropy pooling (Meucci): the least change to scenarios' probabilities that meets views."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Protocol

import numpy as np

from priorfolio.core.arrays import Matrix, Vector
from priorfolio.core.errors import InputError, ViewError, listed
from priorfolio.views.tilting import Bounds, Tilt, irreducible, nearest_tilt

_SAMPLE = 4096  # scenarios enough to steer the search; the views are checked on all of them


@dataclass(frozen=True, eq=False)
class ScenarioView:
    """lower <= rows @ probabilities <= upper."""

    rows: Matrix  # (rows, scenarios), or (scenarios,) for one row
    lower: Vector | float  # (rows,) equal to `upper` for an equality; infinite where open
    upper: Vector | float
    name: str
    place: str = ""
    noise: float = 0.0  # if positive the view may be missed, at miss² / (2 noise) nats


@dataclass(frozen=True, eq=False, kw_only=True)
class Pooled:
    probabilities: Vector  # (scenarios,)
    multipliers: Vector  # (rows,) at full confidence: above 0 on a lower bound, 0 if slack
    divergence: float  # KL(probabilities ‖ prior), in nats
    effective: float  # exp(entropy): as many equally likely scenarios would be as varied


class Stated(Protocol):
    @property
    def name(self) -> str: ...
    @property
    def place(self) -> str: ...


def quoted(views: Iterable[Stated]) -> str:
    """Each view once, with its place."""
    said = (f'"{view.name}" ({view.place})' if view.place else f'"{view.name}"' for view in views)
    return listed(dict.fromkeys(said))


def pool_scenarios(
    views: Sequence[ScenarioView],
    prior: Vector | None = None,
    confidence: float = 1.0,
    tolerance: float = 1e-8,
) -> Pooled:
    """Reweight scenarios as little as the views allow.

    Parameters
    ----------
    prior
        (scenarios,) positive probabilities; by default equal.
    confidence
        The share of the way from the prior to the probabilities that meet the views.
    tolerance
        How far a row may miss its bound, in its own standard deviations or, if that is more,
        in the distance that it had to move.

    Raises
    ------
    ViewError
        If no probabilities meet the views. It names a set from which none can be spared.
    """
    if not 0 <= confidence <= 1:
        raise InputError(f"{confidence:g} is not between 0 and 1.", place="confidence")
    prior = _probabilities(prior, views)
    log_prior = np.log(prior)
    if (tilt := _solve(views, log_prior, tolerance)) is None:
        guilty = irreducible(views, lambda some: _solve(some, log_prior, tolerance) is None)
        raise ViewError(
            f"no weighting of the scenarios meets {quoted(guilty)}"
            f"{' together' if len(guilty) > 1 else ''}.",
            hint="Soften a view or remove it, or use scenarios that reach further.",
        )
    pooled = (1 - confidence) * prior + confidence * tilt.distribution
    negative_entropy = float(pooled @ np.log(np.maximum(pooled, 1e-300)))
    return Pooled(
        probabilities=pooled,
        multipliers=tilt.multipliers,
        divergence=max(negative_entropy - float(pooled @ log_prior), 0.0),
        effective=math.exp(-negative_entropy),
    )


def _probabilities(prior: Vector | None, views: Sequence[ScenarioView]) -> Vector:
    scenarios = views[0].rows.shape[-1] if views else 0 if prior is None else len(prior)
    if not scenarios:
        raise InputError("there are no scenarios.", place="views", hint="Give a view or a prior.")
    if prior is None:
        return np.full(scenarios, 1 / scenarios)
    if prior.shape != (scenarios,) or not (prior > 0).all() or abs(prior.sum() - 1) > 1e-6:
        raise InputError(
            f"expected {scenarios:,} positive probabilities that add up to 1.",
            place="prior",
            hint="Drop the scenarios that have none, and divide by the sum.",
        )
    return prior / float(prior.sum())


def _solve(views: Sequence[ScenarioView], log_prior: Vector, tolerance: float) -> Tilt | None:
    blocks = [np.empty((0, len(log_prior))), *(np.atleast_2d(view.rows) for view in views)]
    limits = [_limits(v, rows, len(log_prior)) for v, rows in zip(views, blocks[1:], strict=True)]
    bounds = Bounds(*np.concatenate([np.empty((3, 0)), *limits], axis=1))
    return nearest_tilt(partial(_tilt, np.concatenate(blocks), log_prior), bounds, tolerance)


def _limits(view: ScenarioView, rows: Matrix, scenarios: int) -> Matrix:
    """(3, rows) the lower bounds, upper bounds and noises, checked."""
    place = view.place or view.name
    if rows.shape[1:] != (scenarios,) or not np.isfinite(rows).all():
        raise InputError(f"expected {scenarios:,} finite numbers, one a scenario.", place=place)
    limits = np.empty((3, len(rows)))
    try:
        limits[0], limits[1], limits[2] = view.lower, view.upper, view.noise
    except ValueError:
        raise InputError(f"expected a bound for each of {len(rows)} rows.", place=place) from None
    for lower, upper, noise in limits.T.tolist():
        if not (lower <= upper and lower < math.inf and upper > -math.inf and noise >= 0):
            raise InputError(
                f"no number lies between {lower:g} and {upper:g}, or the noise is negative.",
                place=place,
                hint="Give the lower bound first.",
            )
    return limits


def _tilt(rows: Matrix, log_prior: Vector, multipliers: Vector) -> Tilt:
    weights = multipliers @ rows if multipliers.any() else np.zeros(len(log_prior))
    reach = float(weights.max())
    weights += log_prior
    weights -= (largest := float(weights.max()))
    np.exp(weights, out=weights)
    weights /= (total := float(weights.sum()))
    moments = rows @ weights

    def curvature(exact: bool) -> Matrix:
        centred: Matrix
        if exact or len(weights) < 4 * _SAMPLE:
            centred = rows - moments[:, None]
            centred *= np.sqrt(weights)
        else:
            drawn = weights.cumsum().searchsorted((np.arange(_SAMPLE) + 0.5) / _SAMPLE)
            centred = rows.take(drawn, axis=1)
            centred -= centred.mean(axis=1, keepdims=True)
            centred /= math.sqrt(_SAMPLE)
        return centred @ centred.T

    return Tilt(multipliers, largest + math.log(total), moments, reach, weights, curvature)


def mean_view(returns: Vector, lower: float, upper: float, name: str = "mean") -> ScenarioView:
    """Bounds on the mean of a portfolio's (scenarios,) returns, per period of the scenarios."""
    return ScenarioView(returns, lower, upper, name)


def ranking_view(returns: Sequence[Vector], name: str = "ranking") -> ScenarioView:
    """Each portfolio's mean is at least the next one's. A comparison that binds ends as a tie."""
    return ScenarioView(-np.diff(returns, axis=0), 0.0, math.inf, name)


def volatility_view(
    returns: Vector, lower: float, upper: float, mean: float, name: str = "volatility"
) -> ScenarioView:
    """Bounds on the volatility per period. The mean is held, or it would absorb the change."""
    centred = returns - mean
    least, most = (math.copysign(bound**2, bound) for bound in (lower, upper))
    rows = np.array([centred**2, centred])
    return ScenarioView(rows, np.array([least, 0.0]), np.array([most, 0.0]), name)


def tail_view(
    returns: Vector, threshold: float, lower: float, upper: float, name: str = "tail"
) -> ScenarioView:
    """Bounds on the chance of a return below `threshold`."""
    if math.isnan(threshold) or np.isnan(returns).any():
        raise InputError("a return or the threshold is missing.", place=name)
    return ScenarioView((returns < threshold).astype(float), lower, upper, name)


def correlation_view(
    returns: Sequence[Vector],
    lower: float,
    upper: float,
    means: Sequence[float],
    volatilities: Sequence[float],
    name: str = "correlation",
) -> ScenarioView:
    """Bounds on the correlation of two portfolios, whose means and volatilities are held."""
    if not (len(returns) == len(means) == len(volatilities) == 2 and min(volatilities) > 0):
        raise InputError("expected two portfolios, each with some volatility.", place=name)
    x, y = ((r - m) / v for r, m, v in zip(returns, means, volatilities, strict=True))
    held = [0.0, 0.0, 1.0, 1.0]
    rows = np.array([x * y, x, y, x * x, y * y])
    return ScenarioView(rows, np.array([lower, *held]), np.array([upper, *held]), name)
