"""Priors that need no history, each checked through the portfolio that it favours."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy.optimize import minimize, nnls

from priorfolio.core.covariance import DenseCovariance, LowRankCovariance
from priorfolio.core.errors import InputError
from priorfolio.core.factors import FactorModel
from priorfolio.priors.agnostic import equal_return, equal_sharpe, equal_treynor
from priorfolio.priors.assumptions import assumptions
from priorfolio.priors.equilibrium import equilibrium, implied_risk_aversion
from priorfolio.priors.multi_factor import factor_premia, multi_factor
from priorfolio.priors.plausibility import prior_warnings
from priorfolio.priors.tangency import tangency

SEEDS = st.integers(0, 9999)


def market(seed=0, cash=False):
    rng = np.random.default_rng(seed)
    loadings, specific = rng.normal([1, 0.3, 0.3], 0.4, (8, 3)), rng.uniform(0.01, 0.09, 8)
    if cash:
        loadings[0] = specific[0] = 0
    covariance = np.array([[256, 20, -10], [20, 100, 5], [-10, 5, 64]]) / 1e4
    means = np.array([0.06, 0.03, -0.01])
    model = FactorModel(("Market", "Value", "Size"), loadings, covariance, specific, means)
    return model, model.operator, rng.dirichlet(np.full(8, 5))


def unit(weights):
    return weights / weights.sum()


@given(SEEDS)
def test_equilibrium_gives_back_the_benchmark(seed):
    _, risk, weights = market(seed)
    aversion = implied_risk_aversion(risk, weights, sharpe=0.4, premium=0.05)
    mean, dense = equilibrium(risk, weights, aversion, 0.05).mean, risk.dense()
    assert_allclose(np.linalg.solve(aversion * dense, mean), weights)
    assert_allclose(mean, 0.05 * dense @ weights / (weights @ dense @ weights))
    assert_allclose(equal_treynor(risk, weights, 0.05, 0.05).mean, mean)
    assert_allclose(tangency(mean, risk), weights)


@pytest.mark.parametrize("prior", [equal_return, equal_sharpe, equal_treynor, multi_factor])
@settings(max_examples=15)
@given(SEEDS)
def test_the_reference_earns_the_premium_and_cash_nothing(prior, seed):
    model, risk, weights = market(seed, cash=True)
    belief = prior(model if prior is multi_factor else risk, weights, 0.04, 0.1)
    assert weights @ belief.mean == pytest.approx(0.04)
    assert belief.mean[0] == tangency(belief.mean, risk)[0] == 0
    assert_allclose(belief.uncertainty.dense(), 0.1 * risk.dense())


def test_equal_return_favours_minimum_variance():
    _, risk, weights = market()
    mean = equal_return(risk, weights, 0.04, 0.05).mean
    assert_allclose(tangency(mean, risk), unit(np.linalg.solve(risk.dense(), np.ones(8))))


def test_equal_sharpe_favours_what_is_equally_correlated_with_every_asset():
    _, risk, weights = market()
    best = tangency(equal_sharpe(risk, weights, 0.04, 0.05).mean, risk)
    assert np.ptp(risk @ best / np.sqrt(risk.diagonal)) < 1e-14


@pytest.mark.parametrize("prior", [equal_return, equal_sharpe])
def test_long_only_they_favour_least_variance_and_most_diversification(prior):
    _, risk, weights = market(3)
    lower, sd = np.linalg.cholesky(risk.dense()), np.sqrt(risk.diagonal)
    best = unit(nnls(lower.T, np.linalg.solve(lower, prior(risk, weights, 0.04, 0.05).mean))[0])
    searched = minimize(
        risk.variance if prior is equal_return else lambda w: risk.variance(w) / (w @ sd) ** 2,
        weights,
        bounds=[(0, 1)] * 8,
        constraints={"type": "eq", "fun": lambda w: w.sum() - 1},
        tol=1e-14,
    )
    assert best.min() == 0
    assert_allclose(best, searched.x, atol=1e-5)


def test_equal_treynor_in_a_single_factor_market_weighs_beta_over_specific_risk():
    model, _, weights = market()
    betas = model.loadings[:, 0]
    risk = LowRankCovariance(model.specific, 0.16 * betas[:, None])
    mean = equal_treynor(risk, weights, 0.04, 0.05, betas).mean
    assert_allclose(tangency(mean, risk), unit(betas / model.specific))


@pytest.mark.parametrize(
    "sharpe", ["agnostic", "historical", {"Value": 0.3}, {"Market": 0.4, "Value": 0.3, "Size": 0}]
)
def test_multi_factor(sharpe):
    model, risk, weights = market()
    loadings, mean = model.loadings, multi_factor(model, weights, 0.05, 0.05, sharpe).mean
    premia = np.linalg.lstsq(loadings, mean)[0]
    ratios = premia / [0.16, 0.1, 0.08]
    assert_allclose(factor_premia(model, weights, 0.05, sharpe), premia, atol=1e-15)
    if sharpe == "historical":
        assert_allclose(premia, model.means)
    elif len(sharpe) == 3:
        assert_allclose(ratios, [0.4, 0.3, 0], atol=1e-14)
    else:
        assert_allclose(ratios, [ratios[0], ratios[0] if sharpe == "agnostic" else 0.3, ratios[0]])
        assert weights @ mean == pytest.approx(0.05)
    scaled = loadings / model.specific[:, None]
    inner = np.eye(3) + model.covariance @ loadings.T @ scaled
    assert_allclose(tangency(mean, risk), unit(scaled @ np.linalg.solve(inner, premia)))


def test_assumptions_lose_the_cash_rate_once():
    _, risk, _ = market(cash=True)
    belief = assumptions(np.r_[np.nan, np.full(7, 0.07)], risk, 0.04, 0.05)
    assert_allclose(belief.mean, [0] + [0.03] * 7)


def test_twins_share_the_tangency_weight():
    risk = DenseCovariance(np.array([[4, 4, 0], [4, 4, 0], [0, 0, 4]]) / 100)
    assert_allclose(tangency(np.full(3, 0.05), risk), [0.25, 0.25, 0.5], atol=1e-6)
    with pytest.raises(InputError, match="no risk earns more"):
        tangency(np.array([0.05, 0.06, 0.05]), risk)


def test_bills_with_an_equity_premium_are_named():
    risk, weights = DenseCovariance(np.diag([0.04, 1e-5])), np.full(2, 0.5)
    names = ["Stocks", "Bills"]
    assert (
        "to Bills (4%" in prior_warnings(equal_return(risk, weights, 0.04, 1).mean, risk, names)[0]
    )
    assert not prior_warnings(equal_sharpe(risk, weights, 0.04, 1).mean, risk, names)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda m, r, w: implied_risk_aversion(r, w, sharpe=0.4, premium=-0.01), "not positive"),
        (lambda m, r, w: equilibrium(r, w, 0.0, 0.05), "risk_aversion: 0 is not positive"),
        (lambda m, r, w: tangency(-(r @ w), r), "no more than cash"),
        (lambda m, r, w: tangency(np.zeros(8), r), "no more than cash"),
        (lambda m, r, w: equal_return(r, np.eye(8)[0], 0.04, 0.05), "earns no premium"),
        (lambda m, r, w: equal_sharpe(r, w[1:], 0.04, 0.05), "expected 8 finite"),
        (lambda m, r, w: equal_sharpe(r, w, 0.04, 0), "tau"),
        (lambda m, r, w: multi_factor(m, w, 0.04, 1, {"Valeu": 0.3}), 'Did you mean "Value"'),
        (lambda m, r, w: multi_factor(m, w, 0.04, 1, {"Value": 30}), "cannot have"),
        (lambda m, r, w: multi_factor(m, w, 0.04, 1, {"Market": 0.9}), "shared by Value and Size"),
        (lambda m, r, w: multi_factor(m, w, 0.04, 1, "equal"), "not a choice"),
        (lambda m, r, w: assumptions(np.full(8, 7.0), r, 0.04, 1), "100% a year or more"),
        (lambda m, r, w: assumptions(w * np.nan, r, 0.04, 1, "ABCDEFGH"), "given for B, C"),
        (lambda m, r, w: assumptions(w, r, None, 1), "needs the annual cash rate"),
    ],
)
def test_refusals(call, message):
    with pytest.raises(InputError, match=message):
        call(*market(cash=True))
