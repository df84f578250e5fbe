"""Priors from past means, against conjugate updates written out and against simulation."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose

from benchmarks.risk_models import PANELS, undated
from priorfolio.core.covariance import DenseCovariance, LowRankCovariance
from priorfolio.core.errors import InputError
from priorfolio.core.views import Views
from priorfolio.priors.bayes_stein import bayes_stein
from priorfolio.priors.grand_mean import grand_mean
from tests.risk.helpers import draw, estimate


def history(values, method="sample", **options):
    return undated(values, 12), estimate(values, method, **options).covariance


@settings(max_examples=25)
@given(st.integers(0, 999), st.floats(0, 1))
def test_grand_mean_keeps_the_average_and_scales_the_spreads(seed, shrinkage):
    values = draw(40, 6, seed)
    mean = grand_mean(*history(values, cash=[0]), 0.03, 0.05, shrinkage).mean
    past = 12 * values[:, 1:].mean(axis=0) - 0.03
    assert mean[0] == 0
    assert mean[1:].mean() == pytest.approx(past.mean())
    assert_allclose(np.diff(mean[1:]), (1 - shrinkage) * np.diff(past), atol=1e-14)


@pytest.mark.parametrize("seed", range(3))
def test_bayes_stein_is_an_update_from_a_prior_with_an_unknown_level(seed):
    values = draw(120, 6, seed)
    past, inflated = 12 * values.mean(axis=0) - 0.02, 12 * np.cov(values.T) * 119 / 112
    gaps = past - past @ np.linalg.solve(inflated, np.ones(6)) / np.linalg.inv(inflated).sum()
    phi = 8 / (8 + 10 * gaps @ np.linalg.solve(inflated, gaps))
    before = np.linalg.inv(inflated * (1 - phi) / (phi * 10) + 1e5)
    after = np.linalg.inv(before + 10 * np.linalg.inv(inflated))

    returns, risk = history(values)
    found = bayes_stein(returns, risk, 0.02, sample=True)

    assert found.shrinkage == pytest.approx(phi)
    assert_allclose(found.mean, after @ np.linalg.solve(inflated / 10, past), atol=1e-7)
    assert_allclose(found.uncertainty.dense(), after, atol=1e-8)
    parts = found.scale * risk.dense() + np.outer(found.common, found.common)
    assert_allclose(parts, after, atol=1e-8)


def test_bayes_stein_is_skfolios():
    moments, values = pytest.importorskip("skfolio.moments"), draw(120, 6)
    peer = moments.ShrunkMu(vol_weighted_target=True, method=moments.ShrunkMuMethods.BAYES_STEIN)
    assert_allclose(bayes_stein(*history(values), 0.0).mean, 12 * peer.fit(values).mu_)


def test_a_factor_model_stays_one_and_gives_the_dense_answer():
    values = draw(40, 90)
    values[:20, :9] = np.nan
    returns, risk = history(values, "statistical", cash=[50])
    found, dense = (bayes_stein(returns, r, 0.02) for r in (risk, DenseCovariance(risk.dense())))
    assert isinstance(found.uncertainty.base, LowRankCovariance)
    assert_allclose(found.mean, dense.mean)
    assert_allclose(found.uncertainty.dense(), dense.uncertainty.dense())
    assert found.mean[50] == found.uncertainty.diagonal[50] == 0


def test_one_asset_keeps_its_mean_and_takes_a_view():
    values = draw(60, 1)
    found = bayes_stein(*history(values), 0.0)
    assert_allclose(found.mean, 12 * values.mean())
    assert_allclose(found.uncertainty.diagonal, 12 * values.var(ddof=1) / 5)
    view = Views(
        picks=np.ones((1, 1)),
        targets=np.zeros(1),
        noise=found.uncertainty.diagonal,
        names=["flat"],
        places=["here"],
    )
    assert_allclose(found.condition(view).posterior.mean, found.mean / 2)


def test_a_late_listing_gets_the_exact_posterior_mean():
    values = draw(120, 4)
    values[:90, 3] = np.nan
    returns, risk = history(values)
    found, sigma = bayes_stein(returns, risk, 0.0), risk.dense()
    precision = np.linalg.inv(sigma) * 10 * found.shrinkage / (1 - found.shrinkage)
    evidence = precision @ np.full(4, found.target)
    for row in values:
        seen = ~np.isnan(row)
        inverse = np.linalg.inv(sigma[np.ix_(seen, seen)])
        precision[np.ix_(seen, seen)] += inverse / 12
        evidence[seen] += inverse @ row[seen]
    assert_allclose(found.mean, np.linalg.solve(precision, evidence), atol=1e-9)


def test_a_fund_that_missed_the_crash_gets_no_credit_for_it():
    values = draw(120, 2)
    values[:60, 0] -= 0.03
    values[:, 1] = values[:, 0] + draw(120, 1, seed=1)[:, 0] / 100
    values[:60, 1] = np.nan
    mean = grand_mean(*history(values), 0.0, 0.05, shrinkage=0).mean
    assert 12 * np.nanmean(values[:, 1]) > mean[0] + 0.1
    assert mean[1] == pytest.approx(mean[0], abs=0.005)


def test_a_few_lucky_returns_do_not_make_a_prior():
    values = draw(1200, 30) / 3
    values[:-15, 0] = np.nan
    values[:, 0] += 0.01
    returns, risk = undated(values, 252), estimate(values, "auto", per_year=252).covariance
    for belief in (grand_mean(returns, risk, 0.0, 0.05), bayes_stein(returns, risk, 0.0)):
        assert belief.mean[0] < belief.mean[1:].max() + 0.1  # its own sample says over 250%


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda h: bayes_stein(*h, 0.0, sample=True), "more than 20 returns"),
        (lambda h: bayes_stein(*h, None), "cash rate"),
        (lambda h: grand_mean(*h, 4.0, 0.05), "cash rate"),
        (lambda h: grand_mean(*h, 0.0, 0.05, 1.5), "150% is out of range"),
        (lambda h: grand_mean(undated(draw(20, 3), 12), h[1], 0.0, 0.05), "3 assets, but"),
        (lambda h: bayes_stein(undated(np.nan * h[0].values, 12), h[1], 0.0), "has risk, but"),
    ],
)
def test_refusals(call, message):
    with pytest.raises(InputError, match=message):
        call(history(draw(20, 18)))


@pytest.mark.parametrize("panel", PANELS, ids=lambda panel: panel.name)
def test_real_means_are_drawn_together(market_data, panel):
    values = panel.returns(market_data)[-10 * panel.per_year :]
    values = values[:, (~np.isnan(values)).sum(axis=0) >= 24]
    returns, own = undated(values, panel.per_year), panel.per_year * np.nanmean(values, axis=0)
    for method in ("auto", "statistical"):
        risk = estimate(values, method, per_year=panel.per_year).covariance
        for belief in (grand_mean(returns, risk, 0.0, 0.05), bayes_stein(returns, risk, 0.0)):
            assert belief.mean.std() < own.std()
            assert own.min() - 0.05 < belief.mean.mean() < own.max()
