"""The half-life, tau, and each expert's bias and noise: the most probable values under priors."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass, fields
from statistics import NormalDist
from typing import Any

import numpy as np

from priorfolio.core.arrays import Matrix, Vector
from priorfolio.core.errors import SolverError
from priorfolio.core.units import percent
from priorfolio.drift.checks import positive
from priorfolio.drift.evidence import Observations
from priorfolio.drift.likelihood import Likelihood
from priorfolio.drift.model import DriftModel

_SDS_90 = NormalDist().inv_cdf(0.95)
_NARROWED = 0.5  # data identify a parameter if they leave at most this share of the prior's sd
_WIDEST = 0.7  # and at most this sd in a logarithm: a 90% interval of a factor of 3 either way
_REACH = 6.0  # the search stays within this many of the priors' standard deviations
_NUDGE = 1e-3


@dataclass(frozen=True)
class FitPriors:
    """Each is log-normal, with a median and the sd of its logarithm; a bias is normal about 0."""

    half_life: float = 0.5  # years
    half_life_spread: float = 1.2
    tau: float = 0.05
    tau_spread: float = 1.2
    noise: float = 0.05  # an opinion's standard error, as an annual rate
    noise_spread: float = 1.0
    bias_sd: float = 0.03
    # The long-run mean may be off by this × covariance, or its error would pass for a bias.
    mean_tau: float = 0.05
    # Errors that persist pass for drift, and their author for a near-perfect expert. Noise under
    # this share of the drift's own standard deviation is therefore not believed.
    noise_floor: float = 0.3

    def __post_init__(self) -> None:
        for field in fields(self):
            positive(getattr(self, field.name), field.name)


@dataclass(frozen=True)
class Estimate:
    """A value with its 90% interval; or None for both, and the reason."""

    value: float | None
    interval: tuple[float, float] | None
    reason: str = ""

    def describe(self, spell: Callable[[float], str]) -> str:
        if self.value is None or self.interval is None:
            return f"not identified: {self.reason}"
        low, high = map(spell, self.interval)
        return f"{spell(self.value)} (90%: {low} to {high})"


@dataclass(frozen=True, eq=False)
class DriftFit:
    half_life: Estimate  # years
    tau: Estimate
    bias: Mapping[str, Estimate]  # by expert
    noise: Mapping[str, Estimate]  # by expert: a standard deviation
    model: DriftModel  # at the fitted values, and at the prior's median for those not identified
    notices: tuple[str, ...]

    def __str__(self) -> str:
        lines = [
            f"half-life: {self.half_life.describe(lambda years: f'{12 * years:.3g} months')}",
            f"tau: {self.tau.describe(lambda tau: f'{tau:.2g}')}",
        ]
        for name in self.bias:
            lines.append(f"bias of {name or 'the expert'}: {self.bias[name].describe(percent)}")
            lines.append(f"noise of {name or 'the expert'}: {self.noise[name].describe(percent)}")
        return "\n".join([*lines, *self.notices])


def fit_drift(
    seen: Observations, covariance: Any, mean: Any, priors: FitPriors | None = None
) -> DriftFit:
    """Fit a drift that varies as tau × covariance about a level near `mean`.

    Each expert has one bias and one noise; those stated on the opinions are not used.
    Intervals come from the curvature at the most probable values.
    """
    priors = priors or FitPriors()
    likelihood = Likelihood(DriftModel.from_half_life(mean, covariance), seen, priors.mean_tau)
    experts, count = likelihood.experts, len(likelihood.experts)
    repeats = [1, 1, count, count]
    centre = np.repeat([*np.log([priors.half_life, priors.tau, priors.noise]), 0.0], repeats)
    spreads = [priors.half_life_spread, priors.tau_spread, priors.noise_spread, priors.bias_sd]
    spread = np.repeat(spreads, repeats)

    def surprise(scores: Vector) -> tuple[float, Vector]:
        """Minus the log posterior, and its slope, in the priors' standard deviations."""
        value, slope = likelihood.with_slope(centre + spread * scores)
        return float(scores @ scores) / 2 - value, scores - spread * slope

    scores = _most_probable(surprise, len(centre))
    values, left = centre + spread * scores, _standard_deviations(surprise, scores)
    noise = np.exp(values[2 : 2 + count])
    drift_sd = np.sqrt(math.exp(values[1]) * likelihood.pick_variances)
    stubborn = noise < priors.noise_floor * drift_sd

    def estimate(k: int) -> Estimate:
        in_logs, sd = k < 2 + count, spread[k] * left[k]
        if stubborn.any() if k < 2 else stubborn[(k - 2) % count]:
            return Estimate(None, None, "a near-perfect expert, or one whose errors persist")
        if abs(scores[k]) > _REACH - _NUDGE:
            return Estimate(None, None, "the data lie far outside the prior, so check the units")
        if left[k] > _NARROWED or (in_logs and sd > _WIDEST):
            return Estimate(None, None, "the data add too little to the prior")
        points = values[k] + _SDS_90 * sd * np.array([0, -1, 1])
        value, low, high = (np.exp(points) if in_logs else points).tolist()
        return Estimate(value, (low, high))

    half_life, tau, *rest = map(estimate, range(len(values)))
    return DriftFit(
        half_life,
        tau,
        dict(zip(experts, rest[count:], strict=True)),
        dict(zip(experts, rest[:count], strict=True)),
        DriftModel.from_half_life(
            mean, covariance, tau.value or priors.tau, half_life.value or priors.half_life
        ),
        tuple(likelihood.notices),
    )


def _most_probable(surprise: Callable[[Vector], tuple[float, Vector]], size: int) -> Vector:
    from scipy.optimize import minimize

    starts = np.zeros((3, size))
    starts[1:, 0] = -1.5, 1.5  # a short and a long half-life can both explain the data
    bounds = [(-_REACH, _REACH)] * size
    found = [minimize(surprise, s, jac=True, method="L-BFGS-B", bounds=bounds) for s in starts]
    best = min(found, key=lambda result: result.fun)
    if not math.isfinite(best.fun):
        raise SolverError("The likelihood could not be computed.")
    return np.asarray(best.x, dtype=float)


def _standard_deviations(surprise: Callable[[Vector], tuple[float, Vector]], at: Vector) -> Vector:
    nudges = _NUDGE * np.eye(len(at))
    rows = [surprise(at + nudge)[1] - surprise(at - nudge)[1] for nudge in nudges]
    curvature: Matrix = np.array(rows) / (2 * _NUDGE)
    values, vectors = np.linalg.eigh((curvature + curvature.T) / 2)
    sd: Vector = np.sqrt(vectors**2 @ (1 / np.maximum(values, 1e-9)))
    return sd
