"""Labels, units, numerics and the identities of the main job."""

import pickle

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from sklearn.covariance import LedoitWolf

import priorfolio as pf
from tests.worlds import NAMES, world

VIEWS = ["AAPL returns 12%", "Energy beats Health by 3% ± 2%", "LLY > MRK > PFE"]
LIMITS = ["each <= 25%", "each sector within 5% of benchmark", "tracking error <= 3%"]


@given(
    seed=st.integers(0, 1000),
    risk=st.sampled_from(["auto", "sample", "ledoit-wolf", "statistical"]),
)
def test_no_views_gives_the_benchmark(seed, risk):
    market = world(seed)

    result = market.allocate(risk=risk, current=market.benchmark[::-1].to_numpy())

    assert_allclose(result.weights, market.benchmark, atol=1e-10, rtol=0)


def test_no_views_gives_the_benchmark_for_a_singular_covariance():
    market = world()
    covariance = 52 * market.returns.iloc[:4].cov()

    assert_allclose(market.allocate(covariance=covariance).weights, market.benchmark, atol=1e-10)


@given(order=st.permutations(NAMES), other=st.permutations(NAMES), views=st.permutations(VIEWS))
def test_order_changes_nothing(order, other, views):
    market, shared = world(), {"limits": LIMITS, "cost": "10bp"}
    current = pd.Series(1 / 8, NAMES) + np.linspace(-0.02, 0.02, 8)
    expected = market.allocate(VIEWS, current=current, **shared)

    result = pf.allocate(
        returns=market.returns[order].iloc[::-1],
        benchmark=market.caps[other],
        assets=market.assets.loc[order[::-1], ::-1],
        current=current[other[::-1]],
        views=views,
        cash_rate="3%",
        **shared,
    )

    assert_allclose(result.weights[NAMES], expected.weights, atol=1e-10)
    causes = expected.attribution
    assert_allclose(result.attribution.loc[NAMES, causes.columns], causes, atol=1e-9)


def test_inputs_are_not_changed_and_the_answer_repeats():
    market, untouched = world(), world()

    first, second = (market.allocate(VIEWS, limits=LIMITS) for _ in range(2))
    handed_out = first.weights
    handed_out.iloc[0] = 9.0

    assert first.weights.equals(second.weights)
    assert market.returns.equals(untouched.returns)
    assert market.caps.equals(untouched.caps)
    assert market.assets.equals(untouched.assets)


def test_prices_returns_and_their_covariance_agree():
    market = world()
    from_prices = market.allocate(VIEWS, prices=market.prices, risk="sample")
    from_returns = market.allocate(VIEWS, returns=market.returns.iloc[1:], risk="sample")
    assumed = market.allocate(VIEWS, covariance=52 * market.returns.iloc[1:].cov())

    assert_allclose(from_prices.weights, from_returns.weights, atol=1e-10)
    assert_allclose(assumed.weights, from_returns.weights, atol=1e-10)
    assert any("weekly" in notice for notice in from_returns.notices)


def test_ledoit_wolf_is_scikit_learns():
    market = world()

    found = market.allocate(risk="ledoit-wolf").covariance

    assert_allclose(found, 52 * LedoitWolf().fit(market.returns).covariance_, atol=1e-14)


def test_three_ways_to_size_the_prior():
    market = world()
    default = market.allocate()
    volatility = default.volatility

    assert default.expected_return == pytest.approx(0.4 * volatility)
    assert market.allocate(market_premium="5%").expected_return == pytest.approx(0.05)
    assert market.allocate(risk_aversion=3).expected_return == pytest.approx(3 * volatility**2)
    with pytest.raises(pf.InputError, match="each set the size"):
        market.allocate(risk_aversion=3, market_sharpe=0.3)


@pytest.mark.parametrize(
    ("convention", "scale"), [("benchmark", 1 / 1.05), ("he-litterman", 1.0), ("idzorek", 1.0)]
)
def test_conventions_match_the_direct_solve(convention, scale):
    result = world().allocate(VIEWS, convention=convention, long_only=False, fully_invested=False)

    covariance = result.covariance if convention == "idzorek" else result.predictive_covariance
    direct = np.linalg.solve(scale * result.risk_aversion * covariance, result.posterior)
    assert_allclose(result.weights, direct, atol=1e-10)


def test_a_factor_model_matches_its_dense_form():
    market, random = world(), np.random.default_rng(1)
    loadings = pd.DataFrame(random.normal(0.5, 0.5, (8, 2)), NAMES, ["a", "b"])
    factors = pd.DataFrame([[0.02, 0.004], [0.004, 0.01]], ["b", "a"], ["b", "a"])
    specific = pd.Series(random.uniform(0.02, 0.06, 8), NAMES)
    dense = loadings @ factors.loc[["a", "b"], ["a", "b"]] @ loadings.T + np.diag(specific)

    model = pf.FactorCovariance(loadings[::-1], specific, factors)
    result = market.allocate(VIEWS, covariance=model, limits=LIMITS)

    expected = market.allocate(VIEWS, covariance=dense, limits=LIMITS)
    assert_allclose(result.weights, expected.weights, atol=1e-9)
    assert_allclose(result.covariance.to_frame(), dense, atol=1e-14)


def test_plain_arrays_need_no_names():
    market = world()
    covariance = 52 * market.returns.cov()
    picks = np.eye(8)[:1]

    plain = pf.allocate(
        covariance=covariance.to_numpy(), benchmark=market.caps.to_numpy(), P=picks, q=[0.09]
    )

    assert_allclose(
        plain.weights, market.allocate(["AAPL returns 12%"], covariance=covariance).weights
    )


def test_cash_is_riskless_and_takes_no_view():
    market = world()
    assets = pd.DataFrame({"kind": [None] * 8 + ["cash"]}, [*NAMES, "Cash"])
    caps = pd.concat([market.caps, pd.Series({"Cash": 2.0})])

    calm = market.allocate(assets=assets, benchmark=caps)
    gloomy = market.allocate(["benchmark returns 4%"], assets=assets, benchmark=caps)

    assert_allclose(calm.weights, caps / caps.sum(), atol=1e-10)
    assert not calm.covariance["Cash"].any()
    assert gloomy.posterior["Cash"] == 0
    assert gloomy.weights["Cash"] > 0.3
    assert list(gloomy.attribution.columns[-1:]) == ["rebalancing"]
    with pytest.raises(pf.InputError, match="cash takes no view"):
        market.allocate(["Cash returns 5%"], assets=assets, benchmark=caps)


def test_twins_get_stable_weights():
    market = world()
    covariance = 52 * market.returns.assign(CVX=market.returns["XOM"]).cov()
    caps = market.caps.mask(market.caps.index == "CVX", market.caps["XOM"])

    result = market.allocate(["Energy beats Tech by 4%"], covariance=covariance, benchmark=caps)

    assert result.weights["XOM"] == pytest.approx(result.weights["CVX"], abs=1e-7)
    with pytest.raises(pf.InputError, match="no risk"):
        market.allocate(["XOM beats CVX by 1%"], covariance=covariance)


def test_an_ended_asset_is_never_bought():
    market = world()
    market.returns.iloc[-40:, 0] = np.nan
    held = pd.Series(1 / 8, NAMES)

    assert market.allocate(["AAPL returns 25%"]).weights["AAPL"] == 0
    assert market.allocate(["AAPL returns 25%"], current=held).weights["AAPL"] == 1 / 8


def test_a_view_on_the_level_is_explained():
    notices = world().allocate(["benchmark returns 5%"]).notices

    assert any("low-beta" in notice and "beta between" in notice for notice in notices)


def test_an_impossible_covariance_is_repaired_only_on_request(samples):
    covariance = pd.read_csv(samples / "cov_not_psd.csv", index_col=0)
    caps = pd.Series(1.0, covariance.index)
    smallest = np.linalg.eigvalsh(covariance)[0]

    with pytest.raises(pf.InputError, match=f"eigenvalue of {smallest:.4g}"):
        pf.allocate(covariance=covariance, benchmark=caps)
    repaired = pf.allocate(covariance=covariance, benchmark=caps, repair_covariance=True).covariance
    assert np.linalg.eigvalsh(repaired)[0] > -1e-12
    assert_allclose(np.diag(repaired), np.diag(covariance))


M = world()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"views": ["APPL returns 9%"]}, 'Did you mean "AAPL"'),
        ({"views": ["AAPL returns 12"]}, "0.12"),
        ({"views": (np.eye(8)[:1], [12], None)}, "0.12"),
        ({"views": ["AAPL returns 9%"], "cash_rate": None}, "cash_rate"),
        ({"views": 7}, "not a form"),
        ({"limits": ["each <= 12"]}, "0.12"),
        ({"limits": ["Enrgy <= 12%"]}, 'Did you mean "Energy"'),
        ({"limits": ["each country <= 12%"]}, 'no column called "country"'),
        ({"cash_rate": 12}, "0.12"),
        ({"cost": 10}, "10bp"),
        ({"cost": 0.1}, "would mean 10%"),
        ({"market_premium": "-2%"}, "greater than 0"),
        ({"risk_aversio": 2}, 'Did you mean "risk_aversion"'),
        ({"convention": "idzorec"}, 'Did you mean "idzorek"'),
        ({"objective": "target-return"}, "needs a target"),
        ({"target_return": "5%"}, "does not use"),
        ({"returns": M.prices}, "looks like prices"),
        ({"prices": M.returns}, "looks like returns"),
        ({"assets": None, "benchmark": M.caps.drop("XOM")}, "nothing for XOM"),
        ({"benchmark": M.caps.rename({"XOM": "XMO"})}, "XOM.*XMO"),
        ({"benchmark": M.caps.mask(M.caps.index == "XOM")}, "XOM"),
        ({"benchmark": -M.caps}, "negative"),
        ({"benchmark": None}, "no benchmark"),
        ({"current": {"TSLA": 0.1, "AAPL": 0.9}}, "TSLA"),
        ({"current": 100 * M.benchmark}, "12%"),
        ({"current": 1.3 * M.benchmark}, "130%"),
        ({"current": M.benchmark, "cash": 1000}, "value is unknown"),
        ({"covariance": 520_000 * M.returns.cov()}, "in decimals"),
        ({"covariance": M.returns.corr()}, "not correlations"),
        ({"assets": M.assets.assign(share=1)}, 'Did you mean "shares"'),
        ({"as_of": "01/02/2026"}, "year first"),
        ({"views": ["AAPL returns 1" + "0" * 10_000]}, "past the limit of 10,000"),
        ({"views": (np.zeros((5001, 8)), np.zeros(5001), None)}, "past the limit of 5,000"),
    ],
)
def test_bad_input_says_what_to_do(arguments, message):
    with pytest.raises(pf.InputError, match=message):
        M.allocate(**arguments)


def test_every_mistake_is_shown_at_once():
    with pytest.raises(pf.InputError) as raised:
        M.allocate(["APPL returns 9%", "XOM returns 9"], limits=["Enrgy <= 5%"])

    assert len(raised.value.errors) == 3


def test_too_many_assets_are_refused():
    with pytest.raises(pf.InputError, match="limit of 20,000"):
        pf.FactorCovariance(np.ones((20_001, 1)), np.ones(20_001))
    with pytest.raises(pf.InputError, match="limit of 5,000"):
        pf.optimize(np.zeros(5001), np.broadcast_to(0.0, (5001, 5001)))


def test_an_array_is_refused_where_its_order_is_unclear():
    covariance, picks = 52 * M.returns.cov(), np.eye(8)[:1]

    with pytest.raises(pf.InputError, match="different orders"):
        M.allocate(covariance=covariance, assets=M.assets[::-1], P=picks, q=[0.1])
    with pytest.raises(pf.InputError, match="different orders"):
        pf.optimize(M.caps / 50, covariance.to_numpy(), assets=M.assets[::-1])
    result = pf.allocate(covariance=covariance, benchmark=M.caps[::-1], P=picks, q=[0.1], Omega=[0])
    assert result.posterior["AAPL"] == pytest.approx(0.1)


def test_a_result_can_be_pickled():
    result = M.allocate(VIEWS, limits=LIMITS)

    assert pickle.loads(pickle.dumps(result)).attribution.equals(result.attribution)


def test_ties_with_cash_are_settled():
    assets = pd.DataFrame(
        {"benchmark": [*M.caps, 2.0], "kind": [None] * 8 + ["cash"]}, [*NAMES, "Bills"]
    )
    given = {"assets": assets, "benchmark": None}

    tangency = M.allocate(["XOM returns 15%"], objective="max-sharpe", **given)
    active = M.allocate(
        ["XOM returns 25%"],
        objective="max-active-return",
        limits=["tracking error <= 9%"],
        long_only=False,
        fully_invested=False,
        **given,
    )

    assert tangency.weights["Bills"] == 0
    assert "unexplained" not in tangency.attribution
    with_shorts = M.allocate(["XOM returns 15%"], objective="max-sharpe", long_only=False, **given)
    assert "unexplained" not in with_shorts.attribution
    assert active.weights["Bills"] >= 0
