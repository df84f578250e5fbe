import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose

from priorfolio.core.errors import InputError
from priorfolio.core.views import Views
from priorfolio.views.factors import condition_on_factors


def case(seed, count=2):
    rng, names = np.random.default_rng(seed), ["first", "second"][:count]
    picks, noise = rng.normal(size=(count, 3)), np.array([0.0, 0.001])[:count]
    model = {
        "loadings": rng.normal(size=(12, 3)),
        "factor_covariance": np.cov(rng.normal(0, 0.1, (3, 20))),
        "specific": rng.uniform(0.01, 0.09, 12),
        "views": Views(picks, rng.normal(0, 0.03, count), noise, names, names),
    }
    return model, {"premia": rng.normal(0.03, 0.01, 3), "benchmark": rng.dirichlet(np.ones(12))}


def weights(found):
    return found.covariance.solver(np.arange(12))(found.mean) / 2.5


@given(st.integers(0, 10**6), st.sampled_from(["premia", "benchmark"]))
def test_factor_views_are_dense_views_on_the_factor_portfolios(seed, anchor):
    model, anchors = case(seed)
    loadings, factor_covariance, specific, views = model.values()
    found = condition_on_factors(**model, **{anchor: anchors[anchor]})

    common = loadings @ factor_covariance @ loadings.T
    uncertainty, picks = 0.05 * common, views.picks @ np.linalg.pinv(loadings)
    prior, unpriced = loadings @ anchors["premia"], np.zeros(12)
    if anchor == "benchmark":
        unpriced = 2.5 * specific * anchors[anchor]
        prior = unpriced + 2.5 * (common + uncertainty) @ anchors[anchor]
    joint = picks @ uncertainty @ picks.T + np.diag(views.noise)
    gain = uncertainty @ picks.T @ np.linalg.inv(joint)

    assert_allclose(found.prior, prior, atol=1e-12)
    assert_allclose(
        found.mean, prior + gain @ (views.targets - picks @ (prior - unpriced)), 0, 1e-10
    )
    predictive = np.diag(specific) + common + uncertainty - gain @ picks @ uncertainty
    assert_allclose(found.covariance.dense(), predictive, atol=1e-12)


def test_no_views_give_back_the_benchmark():
    model, anchors = case(0, count=0)
    found = condition_on_factors(**model, benchmark=anchors["benchmark"])
    assert_allclose(weights(found), anchors["benchmark"], atol=1e-13)


def test_pure_factor_pricing_holds_a_mix_of_one_portfolio_a_factor():
    model, anchors = case(1)
    found = condition_on_factors(**model, premia=anchors["premia"])
    factors, portfolios = found.factors.posterior, model["loadings"] / model["specific"][:, None]
    predictive = model["factor_covariance"] + factors.uncertainty.dense()
    mix = np.linalg.solve(np.eye(3) + predictive @ model["loadings"].T @ portfolios, factors.mean)
    assert_allclose(weights(found), portfolios @ mix / 2.5, atol=1e-12)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"premia": None}, "either premia or a benchmark"),
        ({"benchmark": np.ones(12)}, "either premia or a benchmark"),
        ({"premia": np.ones(4)}, "premia: expected"),
        ({"specific": np.full(12, np.nan)}, "specific: expected"),
        ({"specific": -np.ones(12)}, "negative"),
        ({"factor_covariance": 2 - np.eye(3)}, "not a covariance"),
        ({"tau": 0}, "tau"),
    ],
)
def test_bad_input_is_named(change, message):
    with pytest.raises(InputError, match=message):
        condition_on_factors(**case(0)[0] | {"premia": np.ones(3)} | change)
