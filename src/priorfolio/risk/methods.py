"""The risk models by name: each gives an annual estimate and says what it did."""

from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TypeAlias

import numpy as np

from priorfolio.core.arrays import Matrix
from priorfolio.core.errors import InputError
from priorfolio.core.factors import FactorModel
from priorfolio.core.returns import FEWEST_RETURNS, has_missing
from priorfolio.core.units import percent
from priorfolio.risk.clipping import clipped_covariance
from priorfolio.risk.distortions import inflated_volatilities
from priorfolio.risk.exponential import decay_weights, exponential_covariance
from priorfolio.risk.ledoit_wolf import ledoit_wolf
from priorfolio.risk.nonlinear import BreakdownError, nonlinear_shrinkage
from priorfolio.risk.ragged import complete_history, without_empty_periods
from priorfolio.risk.regression import regress_on_factors
from priorfolio.risk.sample import effective_periods, sample_covariance
from priorfolio.risk.shrinkage_targets import constant_correlation, single_factor
from priorfolio.risk.shrunk_correlation import shrunk_correlation
from priorfolio.risk.statistical import statistical_factors, with_residual_factors


@dataclass(frozen=True, eq=False)
class RiskOptions:
    half_life: float | None = None  # years, for "exponential"
    factor_count: int | None = None  # for "statistical"; for "factor", those added to the given
    factor_returns: Matrix | None = None  # (periods, factors) on the returns' dates, for "factor"
    factor_names: Sequence[str] = ()


@dataclass(frozen=True, eq=False)
class Sample:
    """The risky assets' history."""

    values: Matrix  # (periods, assets) NaN where there is no return
    names: Sequence[Hashable]
    per_year: float
    options: RiskOptions

    @cached_property
    def ragged(self) -> bool:
        return has_missing(self.values)

    @cached_property
    def complete(self) -> Matrix:
        return complete_history(without_empty_periods(self.values)) if self.ragged else self.values


# A covariance per period, or an annual factor model; and notices.
Fit: TypeAlias = tuple[Matrix | FactorModel, list[str]]
_KEPT = "Risk: each asset keeps its own volatility;"


def _auto(sample: Sample) -> Fit:
    covariance, intensity = shrunk_correlation(sample.complete)
    shrunk = f"weak correlations beyond the market's were shrunk by {percent(intensity, 1)}"
    return covariance, [f"{_KEPT} {shrunk}."]


def _sample(sample: Sample) -> Fit:
    periods, assets = sample.complete.shape
    if periods <= assets:
        raise InputError(
            f"The sample covariance of {assets:,} assets from {periods:,} returns would show some "
            "portfolios as riskless; it takes more returns than assets.",
            place="risk",
            hint='Use risk = "auto", or a longer window.',
        )
    return sample_covariance(sample.complete), ["Risk: the sample covariance, with no shrinkage."]


def _ledoit_wolf(sample: Sample) -> Fit:
    covariance, intensity = ledoit_wolf(sample.complete)
    return covariance, [
        f"Risk: Ledoit-Wolf, shrunk {percent(intensity, 1)} of the way to equal variances.",
        *inflated_volatilities(
            sample.complete, covariance, intensity, sample.names, sample.per_year
        ),
    ]


def _towards(
    target: str, shrink: Callable[[Matrix], tuple[Matrix, float]]
) -> Callable[[Sample], Fit]:
    def fit(sample: Sample) -> Fit:
        covariance, intensity = shrink(sample.complete)
        moved = f"correlations were shrunk {percent(intensity, 1)} of the way to {target}"
        return covariance, [f"{_KEPT} {moved}."]

    return fit


def _nonlinear(sample: Sample) -> Fit:
    try:
        covariance = nonlinear_shrinkage(sample.complete)
    except BreakdownError as error:
        fallback, notices = _auto(sample)
        return fallback, [f'{error.problem} risk = "auto" was used instead.', *notices]
    return covariance, [f"{_KEPT} the correlations' eigenvalues were shrunk nonlinearly."]


def _clipped(sample: Sample) -> Fit:
    covariance, kept = clipped_covariance(sample.complete)
    flat = f"all but {kept:,} of the correlations' {len(covariance):,} eigenvalues were flattened"
    return covariance, [f"{_KEPT} {flat} as noise."]


def _exponential(sample: Sample) -> Fit:
    years = sample.options.half_life
    half_life = max(sample.per_year, FEWEST_RETURNS) if years is None else years * sample.per_year
    covariance, intensity = exponential_covariance(sample.values, half_life)
    worth = effective_periods(decay_weights(len(sample.values), half_life))
    return covariance, [
        f"Risk: a return's weight halves every {12 * half_life / sample.per_year:.3g} months, "
        f"which leaves the worth of {worth:,.0f} returns; weak correlations beyond the market's "
        f"were shrunk by {percent(intensity, 1)}."
    ]


def _statistical(sample: Sample) -> Fit:
    model = statistical_factors(sample.values, sample.per_year, sample.options.factor_count)
    return model, [_described(model, "statistical factor")]


def _factor(sample: Sample) -> Fit:
    factors, labels = sample.options.factor_returns, sample.options.factor_names
    if factors is None:
        raise InputError(
            'risk = "factor" needs the returns of the factors.',
            place="risk",
            hint='Give factor_returns, or use risk = "statistical".',
        )
    model = regress_on_factors(sample.values, factors, sample.per_year, labels, sample.names)
    notices = [_described(model, "given factor")]
    model = with_residual_factors(model, sample.values, factors, sample.options.factor_count)
    if model.unnamed is not None:
        notices.append(
            "The assets also move together in ways that those factors miss, so statistical factors "
            f"({model.unnamed.shape[1]}) were added to the risk. factor_count = 0 leaves them out."
        )
    if lost := np.count_nonzero(np.isnan(factors).any(axis=1)):
        notices.append(f"{lost:,} of {len(factors):,} periods lack a factor and were left out.")
    return model, notices


def _described(model: FactorModel, kind: str) -> str:
    count, share = len(model.names), 1 - float(np.mean(model.specific / model.operator.diagonal))
    factors = f"1 {kind} explains" if count == 1 else f"{count:,} {kind}s explain"
    return f"Risk: {factors} {percent(share, 0)} of the average asset's variance."


FITS: dict[str, Callable[[Sample], Fit]] = {
    "auto": _auto,
    "sample": _sample,
    "ledoit-wolf": _ledoit_wolf,
    "constant-correlation": _towards("their average", constant_correlation),
    "single-factor": _towards("what the market explains", single_factor),
    "nonlinear": _nonlinear,
    "clipped": _clipped,
    "exponential": _exponential,
    "statistical": _statistical,
    "factor": _factor,
}
