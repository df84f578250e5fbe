"""The risk model that the inputs ask for: the user's own, or one estimated from the history."""

from dataclasses import replace

import numpy as np
import pandas as pd

from priorfolio.core.covariance import DenseCovariance
from priorfolio.core.errors import InputError, listed
from priorfolio.core.labelled_covariance import FactorCovariance, as_operator
from priorfolio.core.returns import Returns
from priorfolio.pipeline.assets import Assets
from priorfolio.pipeline.columns import columns_for
from priorfolio.pipeline.factor_data import factor_returns_for
from priorfolio.pipeline.inputs import Inputs
from priorfolio.risk.estimate import RiskEstimate, RiskOptions, estimate_risk


def estimated_risk(
    inputs: Inputs, assets: Assets, returns: Returns, notices: list[str]
) -> RiskEstimate:
    settings, universe = inputs.settings, assets.universe
    options = RiskOptions(half_life=settings.risk_half_life, factor_count=settings.factor_count)
    if inputs.factor_returns:
        values, names = factor_returns_for(inputs.factor_returns, returns, notices)
        options = replace(options, factor_returns=values, factor_names=names)
    return estimate_risk(returns, settings.risk, universe.cash, universe.keys, options)


def assumed_risk(inputs: Inputs, assets: Assets, notices: list[str]) -> RiskEstimate:
    given, source, universe = inputs.covariance, inputs.covariance_source, assets.universe
    settings, factors = inputs.settings, None
    unused = settings.model_fields_set & {"risk_half_life", "factor_count"}
    if unused or inputs.factor_returns or settings.risk != "auto":
        key = min(unused, default="factor_returns" if inputs.factor_returns else "risk")
        hint = "Remove it, or give prices or returns."
        raise InputError(
            f"{source} gives the risk, so this has no use.", place=inputs.place(key), hint=hint
        )
    if isinstance(given, FactorCovariance) and given.labels is not None:
        factors = given.named_model(columns_for(given.labels, source, inputs, assets, notices))
    if isinstance(given, pd.DataFrame) and not given.index.equals(universe.labels):
        rows = columns_for(given.index, source, inputs, assets, notices)
        columns = columns_for(given.columns, source, inputs, assets, [])
        listed_here = (rows >= 0) & (columns >= 0)
        names = universe.labels[listed_here]
        block = given.iloc[rows[listed_here], columns[listed_here]].set_axis(names)
        given = block.set_axis(names, axis=1).reindex(
            index=universe.labels, columns=universe.labels, fill_value=0.0
        )
    repair = settings.repair_covariance
    risk = (
        factors.operator if factors else as_operator(given, universe.labels, source, repair=repair)
    )
    variances = risk.diagonal[risk.diagonal > 0]
    if len(variances) > 1 and (np.median(variances) > 4 or (variances == 1).all()):
        raise InputError(
            f"this would give a typical asset a volatility of {np.median(variances) ** 0.5:.0%}.",
            place=source,
            hint="Give annual covariances in decimals, not correlations or percent: "
            "a volatility of 20% is a variance of 0.04.",
        )
    if (risky_cash := universe.cash & (risk.diagonal > 0)).any():
        if not isinstance(risk, DenseCovariance):
            assets.refuse(risky_cash, "the factor model gives risk to cash:", "Set it to zero.")
        notices.append(f"{listed(universe.labels[risky_cash])}: marked as cash, so riskless.")
        risk = DenseCovariance(risk.dense() * ~universe.cash * ~universe.cash[:, None])
    if repair:
        notices.append(f"{source}: any negative eigenvalues were clipped, keeping the variances.")
    return RiskEstimate(risk, (), factors)
