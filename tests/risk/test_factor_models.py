import tracemalloc

import numpy as np
import pytest
from numpy.testing import assert_allclose

from priorfolio.core.errors import InputError
from priorfolio.core.factors import FactorModel
from priorfolio.risk.estimate import STRUCTURED
from priorfolio.risk.regression import regress_on_factors
from priorfolio.risk.statistical import statistical_factors
from tests.risk.helpers import draw, estimate


def economy(periods, assets, count=3, seed=0):
    """Returns, their factors, and the true covariance's loadings and specific variances."""
    rng = np.random.default_rng(seed)
    loadings = rng.normal(0, 0.5 * np.sqrt(3 / count), (assets, count)) + np.eye(count)[0]
    factors, specific = rng.normal(0.1, 1, (periods, count)), rng.uniform(0.5, 1.5, assets)
    returns = factors @ loadings.T + rng.normal(size=(periods, assets)) * np.sqrt(specific)
    return returns / 100, factors / 100, loadings / 100, specific / 1e4


def test_the_operator_is_the_dense_model_even_with_a_repeated_factor():
    loadings, covariance = draw(6, 3), np.cov(draw(9, 2)[:, [0, 1, 1]].T)
    model = FactorModel("abc", loadings, covariance, np.full(6, 1e-6))
    assert_allclose(model.operator.dense(), loadings @ covariance @ loadings.T + 1e-6 * np.eye(6))
    with pytest.raises(InputError, match="loadings: expected"):
        FactorModel("ab", loadings, covariance, np.ones(6))


def test_regression_is_least_squares_on_each_assets_own_periods():
    returns, factors, _, _ = economy(200, 6)
    factors[:, 1] += factors[:, 0]
    for ragged in (False, True):
        if ragged:
            returns[:120, 1] = returns[150:, 2] = returns[::7, 3] = factors[-5:, 0] = np.nan
        model, known = regress_on_factors(returns, factors, 12), ~np.isnan(factors[:, 0])
        for asset, column in enumerate(returns.T):
            rows = known & ~np.isnan(column)
            design = np.column_stack([np.ones(rows.sum()), factors[rows]])
            slopes, squares = np.linalg.lstsq(design, column[rows])[:2]
            assert_allclose(model.loadings[asset], slopes[1:], atol=1e-8)
            assert model.specific[asset] == pytest.approx(12 * squares[0] / (rows.sum() - 1))
        assert_allclose(model.covariance, 12 * np.cov(factors[known].T))
        assert_allclose(model.means, 12 * factors[known].mean(axis=0))


def test_new_listings_with_fewer_returns_than_factors_get_about_their_risk():
    returns, factors, loadings, specific = economy(300, 200, count=20)
    returns[:-15, 100:] = np.nan
    model = regress_on_factors(returns, factors, 1)
    ratios = np.sqrt(model.operator.diagonal / (specific + (loadings**2).sum(axis=1)))[100:]
    assert np.median(ratios) == pytest.approx(1, abs=0.12)
    assert 0.4 < ratios.min() < ratios.max() < 1.8
    assert model.loadings[100:, 0].mean() == pytest.approx(1, abs=0.2)


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda f: f[1:], "shape"),
        (lambda f: f[:, [0, 1, 0]], "Factor 1 and Factor 3 cannot be told apart"),
        (lambda f: f * [1, 0, 1], "on Factor 2 cannot"),
        (lambda f: f * np.nan, "0 periods have"),
        (lambda f: np.vstack([f[:45], np.nan * f[45:]]), "A1 has too few"),
        (lambda f: None, "needs the returns of the factors"),
    ],
)
def test_unusable_factor_returns_are_refused(spoil, message):
    returns, factors, _, _ = economy(60, 4)
    returns[:40, 1] = np.nan
    with pytest.raises(InputError, match=message):
        estimate(returns, "factor", factor_returns=spoil(factors))


@pytest.mark.parametrize("late", [0, 120])
def test_bonds_that_the_factors_miss_do_not_diversify_each_other(late):
    returns, factors, _, _ = economy(200, 30)
    assert estimate(returns, "factor", factor_returns=factors).factors.unnamed is None
    returns[:, 20:] = draw(200, 1) / 5 + draw(200, 10, seed=1) / 50
    bonds = np.repeat([0, 0.1], [20, 10])
    true = 12 * (returns @ bonds).var(ddof=1)
    returns[:late, 25:] = np.nan
    found, plain = (
        estimate(returns, "factor", cash=[0], factor_returns=factors, factor_count=count)
        for count in (None, 0)
    )
    assert found.covariance.variance(bonds) == pytest.approx(true, rel=0.15)
    assert plain.covariance.variance(bonds) < 0.2 * true
    assert_allclose(found.covariance.diagonal, plain.covariance.diagonal)
    assert "were added" in found.notices[1]


@pytest.mark.parametrize("shape", [(200, 12), (80, 150)])
def test_statistical_is_probabilistic_pca_with_the_variances_kept(shape):
    returns = economy(*shape)[0]
    values, vectors = np.linalg.eigh(np.corrcoef(returns.T))
    expected = vectors[:, -3:] * (values[-3:] - values[:-3].mean()) @ vectors[:, -3:].T
    np.fill_diagonal(expected, 1)
    sd = returns.std(axis=0, ddof=1)
    found = statistical_factors(returns, 12, 3).operator.dense() / np.outer(sd, sd) / 12
    assert_allclose(found, expected, atol=2e-3 if shape[1] > 64 else 1e-12)


@pytest.mark.parametrize("count", [1, 3, 6])
def test_the_default_count_finds_the_factors(count):
    assert len(statistical_factors(economy(400, 300, count)[0], 12).names) == count


@pytest.mark.parametrize("method", STRUCTURED)
def test_a_wide_ragged_universe_is_never_assets_by_assets(method):
    returns, factors, loadings, specific = economy(100, 6000)
    true = np.cov(returns.mean(axis=1))
    returns[np.arange(100)[:, None] < np.random.default_rng(0).integers(-150, 85, 6000)] = np.nan
    options = {"factor_returns": factors} if method == "factor" else {}
    tracemalloc.start()
    found = estimate(returns, method, cash=[5], per_year=1, **options)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 10 * returns.nbytes  # a sixth of the dense matrix
    assert found.covariance is found.factors.operator
    assert found.covariance.variance(np.full(6000, 1 / 6000)) == pytest.approx(true, rel=0.05)
    ratios = found.covariance.diagonal / (specific + (loadings**2).sum(axis=1))
    assert np.median(ratios) == pytest.approx(1, abs=0.15)
