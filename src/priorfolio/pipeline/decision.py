"""The one way from the inputs, as of a date, to the problem that the optimiser solves."""

import math
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from priorfolio.core.arrays import Matrix, Vector
from priorfolio.core.errors import Problems
from priorfolio.core.mandate import AssetLimit, Mandate
from priorfolio.language.limits import LimitParser
from priorfolio.language.names import Vocabulary
from priorfolio.optimizer.objectives import Problem
from priorfolio.pipeline.forecast import Forecast, make_forecast
from priorfolio.pipeline.holdings import Holdings, current_holdings
from priorfolio.pipeline.inputs import Inputs
from priorfolio.pipeline.mandate import build_mandate, build_objective
from priorfolio.pipeline.market import Market, observe
from priorfolio.priors.bayes_stein import BayesStein

_COVARIANCE_FOR_WEIGHTS = {
    "benchmark": "the predictive covariance Σ + M, at risk aversion δ/(1+τ)",
    "he-litterman": "the predictive covariance Σ + M, at risk aversion δ",
    "idzorek": "the covariance Σ, at risk aversion δ",
}


@dataclass(frozen=True, eq=False, kw_only=True)
class Decision:
    inputs: Inputs
    market: Market
    holdings: Holdings
    forecast: Forecast
    problem: Problem
    mean_only: Problem  # the same, with risk as it would be without views
    notices: tuple[str, ...]


def frame_decision(inputs: Inputs, as_of: pd.Timestamp | None) -> Decision:
    settings, market = inputs.settings, observe(inputs, as_of)
    notices, problems = list(market.notices), Problems()
    risk, holdings = market.risk, Holdings()
    with problems.gather():
        forecast = make_forecast(inputs, market, notices)
        risk = forecast.risk
    with problems.gather():
        cost_rates = market.assets.cost_rates(settings.cost)
        holdings = current_holdings(inputs, market, cost_rates)
    current = market.benchmark if holdings.weights is None else holdings.weights
    with problems.gather():
        parser = LimitParser(Vocabulary(market.assets.universe), risk, market.benchmark, current)
        mandate = build_mandate(settings, parser, inputs.place, real_cash=bool(holdings.account))
        objective = build_objective(settings, math.nan, mandate, inputs.place)
    problems.raise_any()

    notices += [*holdings.notices, *parser.notices]
    trading = any(limit.role == "trading" for limit in mandate.limits)
    if holdings.weights is None and (trading or cost_rates.any()):
        notices.append("No holdings are given, so costs and trading count from the benchmark.")
    if len(forecast.evidence) and settings.objective == "utility":
        notices.append(f"The weights use {_COVARIANCE_FOR_WEIGHTS[settings.convention]}.")

    # Σ + M is (1 + s)(Σ + extra extra' − root root'), where s is τ unless returns were learnt from.
    prior = forecast.prior
    tau = prior.scale if isinstance(prior, BayesStein) else settings.tau
    left = tau if forecast.learnt is prior else forecast.learnt.uncertainty.scale
    predictive = settings.convention != "idzorek"
    aversion = forecast.risk_aversion * (1 + tau if settings.convention == "he-litterman" else 1)
    mean_only = Problem(
        mean=forecast.mean,
        risk=market.risk,
        objective=replace(objective, risk_aversion=aversion),
        mandate=_never_buying_ended(mandate, market, holdings.weights),
        current=current,
        costs=cost_rates / settings.holding_period if cost_rates.any() else None,
        benchmark=market.benchmark,
    )
    problem = replace(mean_only, risk=risk)
    if predictive and settings.objective == "utility":
        uncertainty = forecast.update.posterior.uncertainty
        common = prior.common[:, None] if isinstance(prior, BayesStein) else None
        problem = replace(
            problem,
            objective=replace(objective, risk_aversion=aversion * ((1 + left) / (1 + tau))),
            root=_carried(uncertainty.root, uncertainty.scale / (1 + left), forecast),
            extra=_carried(common, 1 / (1 + left), forecast),
        )
    return Decision(
        inputs=inputs,
        market=market,
        holdings=holdings,
        forecast=forecast,
        problem=problem,
        mean_only=mean_only,
        notices=tuple(notices),
    )


def _carried(root: Matrix | None, scale: float, forecast: Forecast) -> Matrix | None:
    """A root of part of the market's covariance, stretched as the views stretched that."""
    if root is None or not root.shape[1]:
        return None
    root = math.sqrt(scale * forecast.inflation) * root[: len(forecast.mean)]
    return root if forecast.pooled is None else forecast.pooled.carry(root)


def _never_buying_ended(mandate: Mandate, market: Market, held: Vector | None) -> Mandate:
    if not len(ended := market.ended):
        return mandate
    level = np.zeros(len(ended)) if held is None else held[ended]
    ban = AssetLimit(
        text="no new position without a recent price",
        labels=market.assets.universe.labels[ended].tolist(),
        assets=ended,
        lower=np.minimum(level, 0.0),
        upper=np.maximum(level, 0.0),
        role="trading",
    )
    return Mandate((*mandate.limits, ban))
