"""The dense estimators, against their formulas written out and against other libraries."""

from itertools import permutations

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy.integrate import quad

from priorfolio.risk.clipping import clipped_covariance
from priorfolio.risk.exponential import exponential_covariance
from priorfolio.risk.nonlinear import (
    BreakdownError,
    hilbert_transform,
    kernel,
    nonlinear_shrinkage,
)
from priorfolio.risk.shrinkage_targets import constant_correlation, single_factor
from priorfolio.risk.shrunk_correlation import shrunk_correlation
from tests.risk.helpers import draw, estimate

ROOT5 = 5**0.5


def by_pairs(returns, target_name, n):
    x, assets = returns - returns.mean(axis=0), returns.shape[1]
    s, f, pairs = x.T @ x / n, x.mean(axis=1), list(permutations(range(assets), 2))
    errors = (x**2).T @ x**2 / n - s**2
    v, c = f @ f / n, f @ x / n
    b, r = c / v, np.mean([s[i, j] / np.sqrt(s[i, i] * s[j, j]) for i, j in pairs])
    target, rho = s.copy(), errors.trace()
    for i, j in pairs:
        if target_name == "constant":
            target[i, j] = r * np.sqrt(s[i, i] * s[j, j])
            rho += r * np.sqrt(s[j, j] / s[i, i]) * (x[:, i] ** 3 @ x[:, j] / n - s[i, i] * s[i, j])
        else:
            target[i, j] = v * b[i] * b[j]
            rho += 2 * b[j] * (x[:, i] ** 2 * x[:, j] @ f / n - c[i] * s[i, j])
            rho -= b[i] * b[j] * (x[:, i] * x[:, j] @ f**2 / n - v * s[i, j])
    delta = np.clip((errors.sum() - rho) / (n * ((s - target) ** 2).sum()), 0, 1)
    return delta * target + (1 - delta) * s, delta


@pytest.mark.parametrize("shape", [(60, 5), (200, 12), (20, 30)])
@pytest.mark.parametrize(
    ("function", "name"), [(constant_correlation, "constant"), (single_factor, "factor")]
)
def test_linear_shrinkage_matches_the_sums_over_pairs(shape, function, name):
    returns = draw(*shape)
    (found, intensity), (expected, delta) = function(returns), by_pairs(returns, name, shape[0] - 1)
    assert 0 < delta < 1
    assert intensity == pytest.approx(delta, rel=1e-11)
    assert_allclose(found, expected, rtol=1e-10)


def test_the_written_out_single_factor_is_pyportfolioopts_with_its_divisor():
    models, returns = pytest.importorskip("pypfopt.risk_models"), draw(80, 12)
    theirs = models.CovarianceShrinkage(pd.DataFrame(returns), returns_data=True, frequency=1)
    assert_allclose(by_pairs(returns, "factor", 80)[0], theirs.ledoit_wolf("single_factor"))


@pytest.mark.parametrize("function", [constant_correlation, single_factor])
def test_a_target_with_nothing_to_add_leaves_the_variances(function):
    fund = draw(40, 1)
    assert_allclose(function(fund)[0], [[fund.var(ddof=1)]])
    assert_allclose(function(np.hstack([fund, -fund]))[0].diagonal(), fund.var(ddof=1))


@pytest.mark.parametrize("x", [-1.0, 0.3, 2.0, ROOT5, 3.0, -99.0, 101.0, 1e5, -1e7])
def test_hilbert_transform_by_quadrature(x):
    if abs(x) < ROOT5:
        integral = quad(kernel, -ROOT5, ROOT5, weight="cauchy", wvar=x)[0]
    else:
        integral = quad(lambda t: kernel(t) / (t - x), -ROOT5, ROOT5)[0]
    assert hilbert_transform(np.array([x]))[0] == pytest.approx(integral / np.pi, rel=1e-8)


def nonlinear_by_loops(returns):
    n, assets = len(returns) - 1, returns.shape[1]
    values, vectors = np.linalg.eigh(np.cov(returns.T))
    kept, c, h, shrunk = values[-min(assets, n) :], assets / n, n ** (-1 / 3), []
    if assets > n:
        at_zero = hilbert_transform(np.array([-1 / h]))[0] * np.mean(1 / kept) / h
        shrunk += [1 / (np.pi * (c - 1) * at_zero)] * (assets - n)
    for value in kept:
        x = (value - kept) / (h * kept)
        f, big_h = (np.mean(function(x) / (h * kept)) for function in (kernel, hilbert_transform))
        if assets <= n:
            a = np.pi * c * value
            shrunk.append(value / ((a * f) ** 2 + (1 - c - a * big_h) ** 2))
        else:
            shrunk.append(1 / (np.pi**2 * value * (f**2 + big_h**2)))
    return vectors * shrunk @ vectors.T


@pytest.mark.parametrize("shape", [(120, 40), (40, 70)])
def test_nonlinear_matches_its_formulas(shape):
    returns = draw(*shape)
    found = nonlinear_shrinkage(returns, keep_variances=False)
    assert_allclose(found, nonlinear_by_loops(returns), atol=1e-13)
    sd = returns.std(axis=0, ddof=1)
    scores = nonlinear_by_loops(returns / sd)
    scale = sd / np.sqrt(scores.diagonal())
    assert_allclose(nonlinear_shrinkage(returns), scores * np.outer(scale, scale), atol=1e-13)


@pytest.mark.parametrize("shape", [(120, 40), (40, 70)])
def test_nonlinear_is_nonlinshrinks(shape):
    peer, returns = pytest.importorskip("nonlinshrink"), np.random.default_rng(0).normal(size=shape)
    found = nonlinear_shrinkage(returns, keep_variances=False)
    assert_allclose(found, peer.shrink_cov(returns), atol=1e-10)


@pytest.mark.parametrize("periods", [600, 100])
def test_nonlinear_gains_nearly_as_much_as_an_oracle(periods):
    true = np.repeat([1.0, 3.0, 10.0], [40, 80, 80])
    returns = np.random.default_rng(0).normal(size=(periods, 200)) * np.sqrt(true)
    sample = np.cov(returns.T)
    vectors = np.linalg.eigh(sample)[1]
    oracle = vectors * (true @ vectors**2) @ vectors.T
    found = nonlinear_shrinkage(returns, keep_variances=False)
    plain, ours, best = (((m - np.diag(true)) ** 2).sum() for m in (sample, found, oracle))
    assert (plain - ours) / (plain - best) > 0.96


@pytest.mark.parametrize(
    ("returns", "reason"),
    [
        (draw(101, 100), "as many assets"),
        (draw(12, 40), "12 returns or fewer"),
        (draw(90, 5)[:, [0, 1, 2, 3, 4, 0]], "mixtures"),
    ],
)
def test_nonlinear_gives_way_where_it_breaks_down(returns, reason):
    with pytest.raises(BreakdownError, match=reason):
        nonlinear_shrinkage(returns)
    found = estimate(returns, "nonlinear")
    assert reason in found.notices[0]
    assert_allclose(found.covariance.dense(), estimate(returns, "auto").covariance.dense())


@pytest.mark.parametrize("shape", [(300, 40), (40, 70), (41, 40), (40, 40)])
def test_clipping_matches_a_full_decomposition(shape):
    returns = draw(*shape)
    values, vectors = np.linalg.eigh(np.corrcoef(returns.T))
    noise = values <= (1 + np.sqrt(shape[1] / (shape[0] - 1))) ** 2
    cleaned = vectors * np.where(noise, values[noise].mean(), values) @ vectors.T
    scale = returns.std(axis=0, ddof=1) / np.sqrt(cleaned.diagonal())
    found, kept = clipped_covariance(returns)
    assert kept == (~noise).sum() > 0
    assert_allclose(found, cleaned * np.outer(scale, scale), atol=1e-15)


def test_pure_noise_seldom_passes_the_edge():
    rng = np.random.default_rng(0)
    passed = [clipped_covariance(rng.normal(size=(400, 100)))[1] > 0 for _ in range(200)]
    assert 0.01 <= np.mean(passed) <= 0.09


def test_exponential_weights_are_pandas():
    returns = draw(90, 4)
    expected = pd.DataFrame(returns).ewm(halflife=15).cov().to_numpy()[-4:]
    assert_allclose(exponential_covariance(returns, 15, shrink=False)[0], expected)
    shrunk = estimate(returns, "exponential", half_life=1.25).covariance
    assert_allclose(shrunk.diagonal, 12 * expected.diagonal())


def test_an_endless_half_life_is_auto():
    returns = draw(90, 8)
    returns[:30, 2] = np.nan
    found = estimate(returns, "exponential", half_life=1e12).covariance.dense()
    assert_allclose(found, estimate(returns, "auto").covariance.dense())


def test_a_shorter_half_life_shrinks_more():
    returns = draw(500, 20)
    assert exponential_covariance(returns, 20)[1] > 3 * shrunk_correlation(returns)[1]


def test_weighting_brings_no_bias_to_late_listings_or_early_ends():
    true, rng, found = 0.4 + 0.6 * np.eye(5), np.random.default_rng(0), []
    for _ in range(200):
        returns = rng.multivariate_normal(np.zeros(5), true, 400)
        returns[:320, 1] = returns[150:, 2] = returns[:360, 3] = np.nan
        returns[rng.random(400) < 0.05, 4] = np.nan
        found.append(exponential_covariance(returns, 40, shrink=False)[0])
    assert_allclose(np.mean(found, axis=0), true, atol=0.07)
