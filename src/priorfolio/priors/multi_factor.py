"""Expected returns as the reward for exposure to factors."""

import math
from collections.abc import Mapping
from typing import TypeAlias

import numpy as np

from priorfolio.core.arrays import Vector
from priorfolio.core.belief import Belief
from priorfolio.core.errors import InputError, did_you_mean
from priorfolio.core.factors import FactorModel
from priorfolio.core.units import percent
from priorfolio.priors.basics import believed, per_asset, require_positive
from priorfolio.risk.naming import named

FactorSharpe: TypeAlias = str | Mapping[str, float]

_PLACE = "factor_sharpe"
_HIGHEST = 5.0  # a stated ratio beyond this is a slip of units
_MOST_LEVERAGE = 5.0  # of the factors' shared ratio over the reference's own


def multi_factor(
    model: FactorModel,
    reference: Vector,
    premium: float,
    tau: float,
    sharpe: FactorSharpe = "agnostic",
) -> Belief:
    """Loadings times `factor_premia`, with uncertainty τΣ. Specific risk earns nothing."""
    premia = factor_premia(model, reference, premium, sharpe)
    return believed(model.loadings @ premia, model.operator, tau)


def factor_premia(
    model: FactorModel, reference: Vector, premium: float, sharpe: FactorSharpe = "agnostic"
) -> Vector:
    """(factors,) annual expected returns: each factor's Sharpe ratio times its volatility.

    `sharpe` is "historical" (the model's means), "agnostic", or ratios by factor name. Factors
    with no stated ratio share the one at which the `reference` weights earn `premium`, so each
    should be signed to make its premium positive.
    """
    if sharpe == "historical":
        if model.means is None:
            raise InputError(
                "this factor model has no history of factor returns.",
                place=_PLACE,
                hint='Use risk = "factor" with factor_returns, or state the ratios.',
            )
        return model.means
    ratios, volatilities = _stated(model, sharpe), np.sqrt(model.covariance.diagonal())
    if (shared := np.isnan(ratios)).any():
        require_positive(premium, "market_premium")
        reference = per_asset(reference, model.operator, "reference")
        exposures = (reference @ model.loadings) * volatilities
        left = premium - float(exposures[~shared] @ ratios[~shared])
        carried = float(exposures[shared].sum())
        volatility = math.sqrt(model.operator.variance(reference))
        if left < 0 or carried <= 0 or left * volatility > _MOST_LEVERAGE * premium * carried:
            raise InputError(
                f"no plausible Sharpe ratio shared by "
                f"{named(shared, model.names)} gives the reference "
                f"portfolio a premium of {percent(premium)}: it needs {percent(left)} from them, "
                f"and a ratio of 1 would give {percent(carried)}.",
                place=_PLACE,
                hint="State a ratio for every factor; 0 is allowed.",
            )
        ratios[shared] = left / carried
    premia: Vector = ratios * volatilities
    return premia


def _stated(model: FactorModel, sharpe: FactorSharpe) -> Vector:
    """(factors,) NaN where no ratio is stated."""
    ratios = np.full(len(model.names), np.nan)
    if sharpe == "agnostic":
        return ratios
    if not isinstance(sharpe, Mapping):
        hint = 'Write "agnostic", "historical", or ratios like { Value = 0.3 }.'
        raise InputError(f'"{sharpe}" is not a choice.', place=_PLACE, hint=hint)
    columns = {name: column for column, name in enumerate(model.names)}
    for name, ratio in sharpe.items():
        if name not in columns:
            hint = did_you_mean(str(name), model.names)
            raise InputError(f'no factor is called "{name}".', place=_PLACE, hint=hint)
        if not (isinstance(ratio, int | float | np.number) and abs(ratio) <= _HIGHEST):
            hint = "Give an annual ratio as a plain number, like 0.3."
            raise InputError(
                f"{name} cannot have a Sharpe ratio of {ratio}.", place=_PLACE, hint=hint
            )
        ratios[columns[name]] = ratio
    return ratios
