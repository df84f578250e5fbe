"""Synthetic histories, drawn from the model's exact law."""

from collections.abc import Sequence

import numpy as np

from priorfolio.core.arrays import Matrix, Vector
from priorfolio.core.covariance import square_root
from priorfolio.core.errors import InputError
from priorfolio.drift.checks import positive
from priorfolio.drift.evidence import Expert, ExpertOpinion, Observations
from priorfolio.drift.model import DriftModel


def simulate(
    model: DriftModel,
    years: float,
    periods_per_year: float,
    experts: Sequence[Expert] = (),
    *,
    seed: int | np.random.Generator,
) -> Observations:
    """Returns, opinions, the continuous expert's signal and the true drift; a stationary start."""
    rng = np.random.default_rng(seed)
    periods = round(positive(years, "years") * positive(periods_per_year, "periods_per_year"))
    if not periods:
        raise InputError("this is under one period.", place="years", hint="Simulate for longer.")
    times = np.arange(1, periods + 1) / periods_per_year
    dates = [_dates(expert, times[-1], rng, f"experts[{k}]") for k, expert in enumerate(experts)]
    events = np.unique(np.concatenate([[0.0], times, *dates]))
    drift, integral = _drift(model, events, rng)
    ends = events.searchsorted(np.append(0.0, times))
    earned = np.diff(integral[ends], axis=0)
    opinions = []
    for k, (expert, when) in enumerate(zip(experts, dates, strict=True)):
        form = expert.as_views(model, f"experts[{k}]")
        noise = form.noise if form.noise.ndim == 2 else np.diag(form.noise)
        stated = drift[events.searchsorted(when)] @ form.picks.T - form.targets
        stated += _normal(noise, len(when), rng)
        opinions += [
            ExpertOpinion(t, z, noise, picks=form.picks, bias=-form.targets, expert=expert.name)
            for t, z in zip(when.tolist(), stated, strict=True)
        ]
    returns = earned + _normal(model.covariance / periods_per_year, periods, rng)
    signals = None
    if model.signal_noise is not None:
        signals = earned + _normal(model.signal_noise / periods_per_year, periods, rng)
    opinions.sort(key=lambda opinion: opinion.time)
    return Observations(times, returns, opinions, signals=signals, drift=drift[ends[1:]])


def _dates(expert: Expert, end: float, rng: np.random.Generator, place: str) -> Vector:
    rate = positive(expert.per_year, f"{place}, per_year")
    if expert.poisson:
        return rng.uniform(0.0, end, rng.poisson(rate * end))
    dates = np.arange(1, int(rate * end) + 2) / rate
    return dates[dates <= end]


def _normal(covariance: Matrix, count: int, rng: np.random.Generator) -> Matrix:
    root = square_root(covariance)
    return rng.standard_normal((count, root.shape[1])) @ root.T


def _drift(model: DriftModel, events: Vector, rng: np.random.Generator) -> tuple[Matrix, Matrix]:
    """(events, assets) each: the drift, and its integral since time 0."""
    size = model.size
    path = np.zeros((len(events), 2 * size))
    path[0, :size] = _normal(model.stationary, 1, rng)[0]
    for row, length in enumerate(np.diff(events).tolist()):
        step, now = model.step(length), path[row, :size]
        path[row + 1] = np.append(step.decay @ now, step.loading @ now)
        path[row + 1] += _normal(step.noise, 1, rng)[0]
    return model.mean + path[:, :size], np.outer(events, model.mean) + path[:, size:].cumsum(0)
