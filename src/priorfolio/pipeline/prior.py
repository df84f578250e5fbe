"""The prior that the settings ask for."""

import math

import numpy as np

from priorfolio.core.belief import Belief
from priorfolio.core.errors import InputError, listed
from priorfolio.core.units import percent
from priorfolio.history.rates import cash_rate_on
from priorfolio.pipeline.inputs import Inputs
from priorfolio.pipeline.market import Market
from priorfolio.priors.agnostic import equal_return, equal_sharpe, equal_treynor
from priorfolio.priors.assumptions import assumptions
from priorfolio.priors.bayes_stein import bayes_stein
from priorfolio.priors.equilibrium import equilibrium, implied_risk_aversion
from priorfolio.priors.grand_mean import grand_mean
from priorfolio.priors.multi_factor import multi_factor
from priorfolio.priors.plausibility import prior_warnings

DEFAULT_SHARPE = 0.4
_AGNOSTIC = {
    "equal-return": equal_return,
    "equal-sharpe": equal_sharpe,
    "equal-treynor": equal_treynor,
}
_RATE_SAMPLES = 60


def risk_aversion(inputs: Inputs, market: Market) -> float:
    settings, sizes = inputs.settings, ("market_sharpe", "market_premium", "risk_aversion")
    if len(given := [key for key in sizes if getattr(settings, key) is not None]) > 1:
        raise InputError(
            f"{listed(given)} each set the size of the prior.",
            place=inputs.place(given[-1]),
            hint="Keep one.",
        )
    return settings.risk_aversion or implied_risk_aversion(
        market.risk,
        market.benchmark,
        sharpe=settings.market_sharpe or DEFAULT_SHARPE,
        premium=settings.market_premium,
    )


def choose_prior(inputs: Inputs, market: Market, aversion: float, notices: list[str]) -> Belief:
    settings, variance = inputs.settings, market.risk.variance(market.benchmark)
    for key, owner in (("shrinkage", "grand-mean"), ("factor_sharpe", "multi-factor")):
        if key in settings.model_fields_set and settings.prior != owner:
            hint = f'Set prior = "{owner}", or remove it.'
            raise InputError("this prior does not use it.", place=inputs.place(key), hint=hint)
    if settings.prior == "equilibrium":
        prior = equilibrium(market.risk, market.benchmark, aversion, settings.tau)
    else:
        prior = _other_prior(inputs, market, aversion * variance)
        notices += prior_warnings(prior.mean, market.risk, market.assets.universe.keys)
    if market.assets.has("expected_return") and settings.prior != "assumptions":
        notices.append('The expected_return column is no part of the prior; "assumptions" uses it.')
    notices.append(
        f"The {settings.prior} prior gives the benchmark a premium of "
        f"{percent(float(market.benchmark @ prior.mean))} a year over cash, at a volatility of "
        f"{percent(math.sqrt(variance))} (risk aversion {aversion:.3g})."
    )
    return prior


def _other_prior(inputs: Inputs, market: Market, premium: float) -> Belief:
    settings, risk, assets = inputs.settings, market.risk, market.assets
    name, tau = settings.prior, settings.tau

    def needs(what: str, hint: str) -> InputError:
        return InputError(f'"{name}" needs {what}.', place=inputs.place("prior"), hint=hint)

    if name in _AGNOSTIC:
        return _AGNOSTIC[name](risk, market.benchmark, premium, tau)
    if name == "assumptions":
        if not assets.has("expected_return"):
            raise needs("your expected returns", "Add a column expected_return to the assets.")
        expected = assets.numbers("expected_return")
        return assumptions(expected, risk, market.cash_rate, tau, assets.universe.keys)
    if name == "multi-factor":
        if market.factors is None:
            raise needs("a factor model", 'Set risk = "factor", or give loadings.')
        if settings.risk == "statistical" and settings.factor_sharpe == "agnostic":
            hint = "Their signs mean nothing. State each ratio in factor_sharpe, or use named ones."
            raise needs("more than statistical factors", hint)
        return multi_factor(market.factors, market.benchmark, premium, tau, settings.factor_sharpe)
    if market.returns is None:
        raise needs("a history", "Give prices or returns.")
    rate = market.cash_rate
    if inputs.cash_rates:  # past returns are measured against what cash paid then
        dates = market.returns.dates[:: 1 + len(market.returns.dates) // _RATE_SAMPLES]
        in_percent = settings.cash_rate_percent
        rate = float(np.mean([cash_rate_on(inputs.cash_rates, d, in_percent)[0] for d in dates]))
    if name == "grand-mean":
        return grand_mean(market.returns, risk, rate, tau, settings.shrinkage)
    return bayes_stein(market.returns, risk, rate, sample=settings.risk == "sample")
