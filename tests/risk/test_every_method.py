"""What every risk model must do, on awkward synthetic data and on real data."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose

from benchmarks.risk_models import COMPARED, PANELS
from priorfolio.core.errors import InputError
from priorfolio.risk.estimate import METHODS
from tests.risk.helpers import draw, estimate

KEEP_VARIANCES = [method for method in METHODS if method not in ("ledoit-wolf", "exponential")]


@st.composite
def awkward(choose):
    periods, assets = choose(st.sampled_from([14, 31, 90])), choose(st.sampled_from([1, 2, 7, 30]))
    rng = np.random.default_rng(seed := choose(st.integers(0, 999)))
    returns = draw(periods, assets, seed)
    if choose(st.booleans()):
        returns[:, -1] = returns[:, 0]
    for asset in rng.integers(assets, size=choose(st.integers(0, 3))):
        kept = slice(start := rng.integers(periods - 12), rng.integers(start + 12, periods) + 1)
        returns[np.delete(np.arange(periods), kept), asset] = np.nan
        returns[kept, asset] = draw(periods, assets, seed)[kept, asset]
    return returns, rng


@pytest.mark.parametrize("method", COMPARED[2:])
@settings(max_examples=40)
@given(awkward())
def test_valid_and_blind_to_order(method, case):
    returns, rng = case
    found = estimate(returns, method).covariance.dense()
    sd = np.sqrt(found.diagonal())
    assert np.linalg.eigvalsh(found / np.outer(sd, sd))[0] > -1e-12
    assert_allclose(np.log(sd / np.sqrt(12) / np.nanstd(returns, axis=0)), 0, atol=np.log(3))
    order = rng.permutation(len(sd))
    shuffled = estimate(returns[:, order], method).covariance.dense()
    assert_allclose(shuffled, found[np.ix_(order, order)], atol=1e-7 * found.max())


@pytest.mark.parametrize("method", KEEP_VARIANCES)
def test_bills_keep_their_risk(method):
    returns = draw(60, 8)
    returns[:, 3] /= 1000
    found = estimate(returns, method).covariance.diagonal
    assert_allclose(found, 12 * returns.var(axis=0, ddof=1), rtol=1e-9)


@pytest.mark.parametrize("method", COMPARED)
@pytest.mark.parametrize("assets", [59, 60, 200])
def test_no_portfolio_looks_riskless_with_few_returns(method, assets):
    found = estimate(draw(60, assets), method).covariance
    sd = np.sqrt(found.diagonal)
    assert np.linalg.eigvalsh(found.dense() / np.outer(sd, sd))[0] > 0.005


@pytest.mark.parametrize("method", [method for method in METHODS if method != "ledoit-wolf"])
def test_substitutes_stay_close_or_are_named(method):
    returns = draw(120, 30)
    returns[:, 7] = returns[:, 2] + np.random.default_rng(1).normal(0, 0.001, 120)
    pair, found = np.eye(30)[2] - np.eye(30)[7], estimate(returns, method)
    parted = found.covariance.variance(pair) > 4 * 12 * (returns @ pair).var(ddof=1)
    assert parted == any("A2 against A7" in notice for notice in found.notices)


@pytest.mark.parametrize("method", METHODS)
def test_nothing_but_cash(method):
    assert not estimate(draw(30, 2), method, cash=[0, 1]).covariance.dense().any()


@pytest.mark.parametrize(
    ("method", "options", "message"),
    [
        ("auto", {"half_life": 1.0}, 'Set risk = "exponential"'),
        ("clipped", {"factor_count": 2}, 'Set risk = "statistical"'),
        ("exponential", {"half_life": 0.25}, "at least 5 periods"),
        ("statistical", {"factor_count": 8}, "from 1 to 7"),
        ("statistical", {"factor_count": 0}, "from 1 to 7"),
    ],
)
def test_unusable_options_are_refused(method, options, message):
    with pytest.raises(InputError, match=message):
        estimate(draw(60, 8), method, **options)


@pytest.mark.parametrize("panel", PANELS, ids=lambda panel: panel.name)
def test_real_panels_with_their_late_listings(market_data, panel):
    recent = slice(-10 * panel.per_year, None)
    returns, factors = panel.returns(market_data)[recent], panel.factor_returns(market_data)[recent]
    returns = returns[:, (~np.isnan(returns)).sum(axis=0) >= 24]
    weights = np.full(returns.shape[1], 1 / returns.shape[1])
    whole = estimate(returns, "auto", per_year=panel.per_year).covariance.variance(weights)
    average = pd.DataFrame(returns).mean(axis=1)
    lately = panel.per_year * average.ewm(halflife=panel.per_year).var().iloc[-1]
    for method in COMPARED[2:]:
        found = estimate(returns, method, per_year=panel.per_year, factor_returns=factors)
        expected = lately if method == "exponential" else whole
        assert found.covariance.variance(weights) == pytest.approx(expected, rel=0.2), method
        assert found.covariance.solver(np.arange(len(weights))) is not None, method
