"""The one way from the inputs, as of a date, to the problem that the optimiser solves."""

import math
from dataclasses import dataclass

import numpy as np
import pandas as pd

from priorfolio.core.arrays import Vector
from priorfolio.core.belief import Belief, Update
from priorfolio.core.errors import InputError, Problems, listed
from priorfolio.core.mandate import AssetLimit, DistanceLimit, Mandate
from priorfolio.core.units import percent
from priorfolio.core.views import Views
from priorfolio.language.limits import LimitParser
from priorfolio.language.names import Vocabulary
from priorfolio.optimizer.objectives import Problem
from priorfolio.pipeline.holdings import Holdings, current_holdings
from priorfolio.pipeline.inputs import Inputs, RawViews
from priorfolio.pipeline.mandate import build_mandate, build_objective
from priorfolio.pipeline.market import Market, observe
from priorfolio.priors.equilibrium import equilibrium, implied_risk_aversion
from priorfolio.views.evidence import from_matrices, from_opinions
from priorfolio.views.ledger import Opinion
from priorfolio.views.warnings import view_warnings

DEFAULT_SHARPE = 0.4
_COVARIANCE_FOR_WEIGHTS = {
    "benchmark": "the predictive covariance Σ + M, at risk aversion δ/(1+τ)",
    "he-litterman": "the predictive covariance Σ + M, at risk aversion δ",
    "idzorek": "the covariance Σ, at risk aversion δ",
}


@dataclass(frozen=True, eq=False, kw_only=True)
class Decision:
    inputs: Inputs
    market: Market
    vocabulary: Vocabulary
    holdings: Holdings
    risk_aversion: float  # δ, which sized the prior
    prior: Belief
    opinions: list[Opinion]  # empty for raw P and q
    views: Views
    update: Update
    problem: Problem
    notices: tuple[str, ...]


def frame_decision(inputs: Inputs, as_of: pd.Timestamp | None) -> Decision:
    settings, market = inputs.settings, observe(inputs, as_of)
    vocabulary, notices = Vocabulary(market.assets.universe), list(market.notices)
    problems = Problems()
    with problems.gather():
        aversion = _risk_aversion(inputs, market, notices)
        prior = equilibrium(market.risk, market.benchmark, aversion, settings.tau)
        opinions, views = _live_views(inputs, market, vocabulary, prior, notices)
        update = prior.condition(views)
    holdings = Holdings()
    with problems.gather():
        cost_rates = market.assets.cost_rates(settings.cost)
        holdings = current_holdings(inputs, market, cost_rates)
    current = market.benchmark if holdings.weights is None else holdings.weights
    with problems.gather():
        parser = LimitParser(vocabulary, market.risk, market.benchmark, current)
        mandate = build_mandate(settings, parser, inputs.place, real_cash=bool(holdings.account))
        # Σ + M is (1+τ)(Σ − root root'), so each convention is a scale and a root.
        scale = 1 + settings.tau if settings.convention == "he-litterman" else 1.0
        if not problems.errors:
            objective = build_objective(settings, scale * aversion, mandate, inputs.place)
    problems.raise_any()

    notices += [*holdings.notices, *parser.notices, *view_warnings(views, prior)]
    trading = any(
        isinstance(x, DistanceLimit | AssetLimit) and x.role == "trading" for x in mandate.limits
    )
    if holdings.weights is None and (trading or cost_rates.any()):
        notices.append("No holdings are given, so costs and trading count from the benchmark.")
    root = None
    if len(views) and settings.convention != "idzorek":
        root = math.sqrt(settings.tau / (1 + settings.tau)) * update.posterior.uncertainty.root
    if len(views) and settings.objective == "utility":
        notices.append(f"The weights use {_COVARIANCE_FOR_WEIGHTS[settings.convention]}.")
    problem = Problem(
        mean=update.posterior.mean,
        risk=market.risk,
        objective=objective,
        mandate=_never_buying_ended(mandate, market, holdings.weights),
        current=current,
        costs=cost_rates / settings.holding_period if cost_rates.any() else None,
        benchmark=market.benchmark,
        root=root,
    )
    return Decision(
        inputs=inputs,
        market=market,
        vocabulary=vocabulary,
        holdings=holdings,
        risk_aversion=aversion,
        prior=prior,
        opinions=opinions,
        views=views,
        update=update,
        problem=problem,
        notices=tuple(notices),
    )


def _risk_aversion(inputs: Inputs, market: Market, notices: list[str]) -> float:
    settings, sizes = inputs.settings, ("market_sharpe", "market_premium", "risk_aversion")
    if len(given := [key for key in sizes if getattr(settings, key) is not None]) > 1:
        raise InputError(
            f"{listed(given)} each set the size of the prior.",
            place=inputs.place(given[-1]),
            hint="Keep one.",
        )
    aversion = settings.risk_aversion or implied_risk_aversion(
        market.risk,
        market.benchmark,
        sharpe=settings.market_sharpe or DEFAULT_SHARPE,
        premium=settings.market_premium,
    )
    variance = market.risk.variance(market.benchmark)
    notices.append(
        f"The prior gives the benchmark a premium of {percent(aversion * variance)} a year over "
        f"cash, at a volatility of {percent(math.sqrt(variance))} (risk aversion {aversion:.3g})."
    )
    return aversion


def _live_views(
    inputs: Inputs, market: Market, vocabulary: Vocabulary, prior: Belief, notices: list[str]
) -> tuple[list[Opinion], Views]:
    given, settings = inputs.views, inputs.settings
    if isinstance(given, RawViews):
        labels = vocabulary.universe.labels
        return [], from_matrices(given.picks, given.targets, given.noise, labels, prior)
    opinions: list[Opinion] = []
    if given is not None:
        opinions, left_out = given.live(market.as_of, settings.half_life, vocabulary)
        notices += left_out
    if muted := [f'"{o.name}"' for o in opinions if o.statement.confidence == 0]:
        notices.append(f"Held with no confidence, so not counted: {listed(muted)}.")
        opinions = [opinion for opinion in opinions if opinion.statement.confidence != 0]
    if (
        opinions
        and "tau" in settings.model_fields_set
        and all(o.statement.sd is None for o in opinions)
    ):
        notices.append("tau cancels out of the posterior mean, since no view has a range.")
    return opinions, from_opinions(opinions, vocabulary, market.benchmark, prior, market.cash_rate)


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
