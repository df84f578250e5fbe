"""Each prior, risk model and allocation method, through the main job."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import priorfolio as pf
from priorfolio.risk.estimate import METHODS
from tests.worlds import NAMES, world

M = world()
VIEWS = ["AAPL returns 12%", "Energy beats Health by 3%"]
FREE = {"long_only": False, "fully_invested": False}
FACTORS = pd.DataFrame(
    {"Market": M.returns.mean(axis=1), "Oil": M.returns["XOM"] - M.returns["LLY"], "RF": 0.0005}
)
PRIORS = {
    "equal-return": {},
    "equal-sharpe": {},
    "equal-treynor": {},
    "multi-factor": {"risk": "factor", "factor_returns": FACTORS, "factor_sharpe": {"Oil": 0.1}},
    "grand-mean": {"shrinkage": "80%"},
    "bayes-stein": {},
    "assumptions": {"assets": M.assets.assign(expected_return=np.linspace(0.06, 0.1, 8))},
}


def assert_consistent(result):
    """The weights solve the stated utility, and their causes add up."""
    scale = result.risk_aversion
    direct = np.linalg.solve(scale * result.predictive_covariance, result.posterior)
    assert_allclose(result.weights, direct, atol=1e-9)
    assert "unexplained" not in result.attribution
    assert_allclose(result.attribution.sum(axis=1), result.weights - result.current, atol=1e-8)


@pytest.mark.parametrize("prior", PRIORS)
def test_each_prior(prior):
    result = M.allocate(VIEWS, prior=prior, convention="he-litterman", **FREE, **PRIORS[prior])

    assert_consistent(result)
    assert np.allclose(result.prior, M.allocate().prior) == (prior == "equal-treynor")


@pytest.mark.parametrize("risk", METHODS)
def test_each_risk_model(risk):
    more = {"factor_returns": FACTORS} if risk == "factor" else {}

    assert_consistent(M.allocate(VIEWS, risk=risk, convention="he-litterman", **FREE, **more))


@pytest.mark.parametrize(
    ("prior", "objective"),
    [("equal-return", "min-variance"), ("equal-sharpe", "max-diversification")],
)
def test_agnostic_priors_need_no_benchmark(prior, objective):
    tangency = pf.allocate(returns=M.returns, prior=prior, objective="max-sharpe")

    assert_allclose(tangency.weights, M.allocate(objective=objective).weights, atol=1e-7)


def test_daily_factor_returns_are_compounded_to_the_assets_weeks():
    days = pd.bdate_range(FACTORS.index[0] - pd.Timedelta(days=4), FACTORS.index[-1])
    daily = ((1 + FACTORS) ** 0.2 - 1).reindex(days, method="bfill")

    def covariance(factor_returns):
        return M.allocate(risk="factor", factor_returns=factor_returns).covariance.to_frame()

    assert_allclose(covariance(daily), covariance(FACTORS), atol=1e-12)
    for misfit in (FACTORS.shift(-2, freq="D"), FACTORS.iloc[::4]):
        with pytest.raises(pf.InputError, match="factor_returns"):
            covariance(misfit)


def test_past_means_use_what_cash_paid_then():
    rates = pd.Series(np.linspace(0.0, 0.06, 260), M.returns.index)

    dated = M.allocate(prior="grand-mean", cash_rate=rates)

    assert_allclose(dated.prior, M.allocate(prior="grand-mean", cash_rate="3%").prior, atol=6e-4)


@pytest.mark.parametrize("limit", ["each <= 20%", "tracking error <= 2%"])
def test_resampling_is_seeded_and_keeps_the_limits(limit):
    arguments = {"resamples": 20, "limits": [limit]}

    result = M.allocate(VIEWS, **arguments)

    reordered = M.allocate(VIEWS, assets=M.assets[::-1], **arguments)
    assert_allclose(reordered.weights[NAMES], result.weights, atol=1e-8)
    assert not np.allclose(M.allocate(VIEWS, seed=1, **arguments).weights, result.weights)
    assert not result.problem.mandate.breaches(result.vector, result.problem.risk)
    low, high = result.weight_intervals.T.to_numpy()
    assert (high - low).min() > 0.01
    assert_allclose(result.attribution.sum(axis=1), result.weights - M.benchmark, atol=1e-8)


def test_resampling_without_bounds_only_adds_leverage():
    covariance, periods = np.diag([0.04, 0.09, 0.01]), 20
    mean = np.array([0.4, 0.5, 0.2])

    found = pf.resample(mean, covariance, periods=periods, periods_per_year=1, draws=1500, **FREE)

    plug_in = np.linalg.solve(2.5 * covariance, mean)
    assert_allclose(found["weight"], plug_in * (periods - 1) / (periods - 3 - 2), rtol=0.04)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"prior": "multi-factor"}, "needs a factor model"),
        ({"prior": "assumptions"}, "expected_return"),
        ({"prior": "bayes-stein", "covariance": M.returns.cov()}, "needs a history"),
        ({"shrinkage": "20%"}, "does not use"),
        ({"risk": "sample", "covariance": M.returns.cov()}, "no use"),
        ({"resamples": 5, "objective": "target-return", "target_return": 0.05}, "miss the target"),
    ],
)
def test_a_setting_that_cannot_apply_is_refused(arguments, message):
    with pytest.raises(pf.InputError, match=message):
        M.allocate(**arguments)
