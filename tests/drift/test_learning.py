"""Returns and restated views together must be the filter's posterior."""

import tracemalloc

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose

import priorfolio as pf
from priorfolio.core.covariance import LowRankCovariance
from priorfolio.core.returns import Returns
from priorfolio.core.views import Views
from priorfolio.drift import DriftModel, Observations, filter_path, learn_from_returns
from tests.drift.joint import Joint, prior_of, random_covariance


def views_of(picks, targets, noise):
    names = [str(k) for k in range(len(targets))]
    return Views(np.array(picks, float), np.array(targets), np.array(noise), names, names)


def undated(values, per_year=12.0):
    return Returns(pd.DatetimeIndex([pd.NaT] * len(values)), values, per_year)


def learnt(prior, values, per_year=12.0):
    none = views_of(np.empty((0, len(prior.mean))), [], [])
    return learn_from_returns(prior, undated(values, per_year), 0.0, 0.5, none, np.empty(0), 0.0)[0]


@settings(max_examples=30)
@given(
    seed=st.integers(0, 10**6),
    months=st.lists(st.sampled_from([-7, 0, 0.5, 1, 2.25, 2.75, 3, 5, 5.5]), max_size=4),
    late=st.sampled_from([0.0, 0.5, 1.0]),
    tau=st.sampled_from([0.05, 1.0, 300.0]),
    lost=st.booleans(),
)
def test_equals_brute_force(seed, months, late, tau, lost):
    rng, count = np.random.default_rng(seed), len(months)
    risk, mean, returns = random_covariance(rng, 3), rng.normal(0, 0.05, 3), rng.normal(size=(5, 3))
    returns[1] *= np.nan if lost else 1.0
    today = (5 + late) / 12
    times = np.minimum(np.array(months) / 12, today)
    noise = rng.uniform(0.1, 2, count) * tau / 25
    views = views_of(rng.normal(size=(count, 3)), rng.normal(0, 0.1, count), noise)
    belief, restated = learn_from_returns(
        prior_of(mean, risk, tau), undated(returns / 20), 0.03, 0.4, views, today - times, late / 12
    )
    update = belief.condition(restated)
    joint = Joint(DriftModel.from_half_life(mean, risk, tau, 0.4))
    joint.add_returns(np.arange(1, 6) / 12, returns / 20 - 0.03 / 12)
    for view in zip(times, views.picks, views.targets, views.noise, strict=True):
        joint.add_opinion(*view)
    means, covariances, _ = joint.solve([today])
    assert_allclose(update.posterior.mean, means[0], rtol=0, atol=1e-10)
    assert_allclose(update.posterior.uncertainty.dense(), covariances[0], rtol=0, atol=1e-10)
    assert_allclose(update.shares.sum(axis=1), means[0] - belief.mean, rtol=0, atol=1e-10)


def test_daily_views_keep_their_own_noise_and_match_filter_drift():
    rng, dates = np.random.default_rng(0), pd.bdate_range("2020-01-01", periods=400)
    dates = dates.delete(range(100, 130))
    risk, mean, returns = random_covariance(rng, 3), np.full(3, 0.04), rng.normal(0, 0.01, (370, 3))
    stated = pd.to_datetime(["2019-10-01", "2020-03-07", "2020-06-10", "2021-01-04", dates[-1]])
    views = views_of(rng.normal(size=(5, 3)), rng.normal(0, 0.05, 5), np.full(5, 1e-3))
    ages, history = (dates[-1] - stated).days.to_numpy() / 365.25, Returns(dates, returns, 260.0)
    belief, restated = learn_from_returns(prior_of(mean, risk), history, 0.02, 0.5, views, ages, 0)
    raw = pd.DataFrame(views.picks, stated), views.targets, views.noise
    path = pf.filter_drift(
        pd.DataFrame(returns, dates), risk, mean, views=raw, cash_rate=0.02, periods_per_year=260
    )
    assert_allclose(belief.condition(restated).posterior.mean, path.mean.iloc[-1], atol=1e-13)
    assert restated.noise is views.noise
    assert (np.diff(restated.freshness) > 0).all()
    assert restated.freshness[-1] == 1


@pytest.mark.parametrize(("size", "absent"), [(4, 1), (40, 35)])
def test_an_asset_without_returns_learns_exactly_from_the_others(size, absent):
    rng = np.random.default_rng(1)
    risk, mean = random_covariance(rng, size), np.full(size, 0.04)
    returns = rng.normal(0, 0.05, (12, size))
    returns[:, :absent] = np.nan
    seen = Observations(np.arange(1, 13) / 12, returns)
    exact = filter_path(DriftModel.from_half_life(mean, risk), seen)
    belief = learnt(prior_of(mean, risk), returns)
    assert_allclose(belief.mean, exact.mean[-1], atol=1e-12)
    assert np.linalg.eigvalsh(belief.uncertainty.dense() - exact.covariance[-1])[0] > -1e-15


def test_scattered_holes_stay_close_to_the_exact_filter():
    rng = np.random.default_rng(2)
    risk, mean = random_covariance(rng, 5), np.full(5, 0.04)
    returns = rng.multivariate_normal(mean / 52, risk / 52, 150)
    returns[rng.random(returns.shape) < 0.1] = returns[:120, 0] = returns[130:, 1] = np.nan
    seen = Observations(np.arange(1, 151) / 52, returns)
    exact = filter_path(DriftModel.from_half_life(mean, risk), seen)
    belief = learnt(prior_of(mean, risk), returns, 52.0)
    assert (np.abs(belief.mean - exact.mean[-1]) < 0.005 * exact.sd[-1]).all()
    assert_allclose(np.sqrt(belief.uncertainty.diagonal), exact.sd[-1], rtol=0.01)
    assert (np.sqrt(belief.uncertainty.diagonal) >= exact.sd[-1]).all()


@pytest.mark.parametrize("hole", [False, True])
def test_cash_and_twins_gain_no_riskless_return(hole):
    rng = np.random.default_rng(3)
    risk, returns = random_covariance(rng, 2), rng.normal(0, 0.05, (24, 2))
    copies = np.array([[1, 0], [0, 0], [0, 1], [1, 0]], float)  # the second is cash
    wide = returns @ copies.T + np.outer(rng.normal(0, 0.01, 24), [1, 0, 0, -1])
    if hole:
        returns[5, 1] = wide[5, 2] = np.nan
    belief = learnt(prior_of(copies @ [0.04, 0.05], copies @ risk @ copies.T), wide)
    expected = copies @ learnt(prior_of(np.array([0.04, 0.05]), risk), returns).mean
    assert_allclose(belief.mean, expected, rtol=0, atol=1e-9)


def test_a_large_factor_model_is_never_dense():
    rng, size = np.random.default_rng(4), 10_000
    risk = LowRankCovariance(np.full(size, 0.04), rng.normal(0, 0.05, (size, 10)))
    returns = rng.normal(0, 0.05, (24, size))
    returns[:3, :5000] = returns[7, 9] = np.nan
    views, prior = views_of(np.eye(3, size), [0.1] * 3, [1e-3] * 3), prior_of(np.zeros(size), risk)
    tracemalloc.start()
    belief, restated = learn_from_returns(
        prior, undated(returns), 0.0, 0.5, views, np.array([0.0, 0.3, 0.31]), 0.0
    )
    posterior = belief.condition(restated).posterior
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert belief.uncertainty.base is risk
    assert (posterior.mean[:3] > belief.mean[:3]).all()
    assert peak < size**2 / 2


def test_a_prior_that_has_learnt_already_is_refused():
    told = prior_of(np.zeros(2), np.eye(2)).condition(views_of([[1, 0]], [0.1], [0.01])).posterior
    with pytest.raises(pf.InputError, match="not a multiple"):
        learnt(told, np.zeros((12, 2)))
