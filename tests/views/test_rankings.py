from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy import stats

from priorfolio.core.belief import Belief
from priorfolio.core.covariance import DenseCovariance, LowRankCovariance, ReducedCovariance
from priorfolio.core.errors import InputError, ViewError
from priorfolio.core.views import Views
from priorfolio.priors.equilibrium import equilibrium
from priorfolio.views.rankings import Order, order_as_views, together

SEEDS = st.integers(0, 10**6)
ASSETS = np.eye(6)


def belief(mean, risk):
    return Belief(mean, ReducedCovariance(risk, np.empty((len(mean), 0)), 0.05))


def random_belief(seed, assets=6, spread=0.02):
    rng = np.random.default_rng(seed)
    risk = LowRankCovariance(rng.uniform(0.1, 0.3, assets) ** 2, rng.normal(0.1, 0.1, (assets, 2)))
    return belief(rng.normal(0.05, spread, assets), risk)


def ranking(names, confidence=1.0, freshness=1.0, assets=6):
    picks, name = -np.diff(np.eye(assets)[names], axis=0), ">".join(map(str, names))
    return Order(picks, np.zeros(len(picks)), confidence, freshness, name, "a line")


def at_least(pick, floor, confidence=1.0):
    return Order(pick[None], np.array([floor]), confidence, 1.0, f"at least {floor}", "a line")


def stated(pick, target, noise):
    return Views(pick[None], np.array([target]), np.array([noise]), ["stated"], ["a line"])


def posterior(prior, orders, others=None):
    others = others or Views(np.empty((0, len(prior.mean))), np.empty(0), np.empty(0), [], [])
    return prior.condition(together(others, order_as_views(prior, orders, others))).posterior


def assert_like(found, draws, sd_error=0.02):
    assert len(draws) > 10_000
    sds = draws.std(axis=0)
    assert_allclose((found.mean - draws.mean(axis=0)) / sds, 0, atol=0.04)
    assert_allclose(np.sqrt(found.uncertainty.diagonal), sds, rtol=sd_error)


def centred_draws(prior, seed):
    root = np.linalg.cholesky(prior.uncertainty.dense())
    return np.random.default_rng(seed).standard_normal((600_000, len(root))) @ root.T


@pytest.mark.parametrize("cut", [-50, -3, 0, 2, 4.9, 5.1, 20])
def test_one_floor_gives_the_truncated_normal(cut):
    prior = random_belief(0)
    mean, sd = prior.mean[0], np.sqrt(prior.uncertainty.diagonal[0])
    found = posterior(prior, [at_least(ASSETS[0], mean + cut * sd)])
    exact = stats.truncnorm(cut, np.inf, mean, sd)
    assert found.mean[0] == pytest.approx(exact.mean(), abs=1e-10)
    assert found.uncertainty.diagonal[0] == pytest.approx(exact.var(), rel=1e-6)


@pytest.mark.parametrize(
    ("orders", "sd_error"),
    [
        ([ranking([0, 1, 2, 3])], 0.02),
        ([ranking([0, 1, 2]), ranking([0, 3]), ranking([3, 2])], 0.06),
        # A narrow band is the least normal shape, and its spread is overstated.
        ([at_least(ASSETS[0], 0.05), at_least(-ASSETS[0], -0.09), ranking([1, 0])], 0.2),
    ],
)
def test_certain_orders_with_a_view_match_rejection_sampling(orders, sd_error):
    prior, others = random_belief(1), stated(ASSETS[1] - ASSETS[4], 0.03, 0.002)
    viewed = prior.condition(others).posterior
    draws = viewed.mean + centred_draws(viewed, 0)
    kept = np.all([(draws @ o.picks.T >= o.floors).all(axis=1) for o in orders], axis=0)
    assert_like(posterior(prior, orders, others), draws[kept], sd_error)


def test_uncertain_and_faded_orders_match_rejection_sampling_of_their_copies():
    prior, orders = random_belief(2), [ranking([0, 1, 2], 0.7), ranking([2, 0], 0.9, 0.6)]
    draws, kept = centred_draws(prior, 0), True
    for seed, order in enumerate(orders, 1):
        alike = order.confidence * order.freshness
        copy = prior.mean + alike * draws + np.sqrt(1 - alike**2) * centred_draws(prior, seed)
        kept &= (copy @ order.picks.T >= 0).all(axis=1)
    assert_like(posterior(prior, orders), prior.mean + draws[kept])


def test_a_long_ranking_of_like_assets_gives_the_order_statistics():
    prior = belief(np.zeros(200), LowRankCovariance(np.full(200, 20.0), np.empty((200, 0))))
    draws = -np.sort(np.random.default_rng(0).standard_normal((10_001, 200)))
    found = posterior(prior, [ranking(np.arange(200), assets=200)])
    assert_allclose(found.mean, draws.mean(axis=0), atol=0.02)


@given(SEEDS, st.floats(1e-4, 1), st.floats(0.01, 1))
def test_a_lone_ranking_moves_the_mean_its_share_of_the_way(seed, confidence, freshness):
    prior, names = random_belief(seed), [3, 0, 5, 1]
    certain = posterior(prior, [ranking(names)]).mean - prior.mean
    move = posterior(prior, [ranking(names, confidence, freshness)]).mean - prior.mean
    assert_allclose(move, confidence * freshness * certain, atol=1e-10)


@given(SEEDS, st.sampled_from([0.0, 0.02, 1.0, 20.0]))
def test_a_certain_ranking_holds_strictly_however_the_prior_objects(seed, spread):
    prior = random_belief(seed, 20, spread)
    order = ranking(np.argsort(prior.mean), assets=20)
    assert (order.picks @ posterior(prior, [order]).mean > 0).all()


@given(SEEDS)
def test_the_order_of_views_and_assets_changes_nothing(seed):
    prior, rng = random_belief(seed), np.random.default_rng(seed)
    truth, shuffle = rng.permutation(6), rng.permutation(6)
    orders = [ranking(truth[np.sort(rng.permutation(6)[:4])]) for _ in range(3)]
    orders += [ranking(rng.permutation(6)[:3], 0.5, 0.8)]
    dense = prior.uncertainty.base.dense()[np.ix_(shuffle, shuffle)]
    shuffled = [replace(order, picks=order.picks[:, shuffle]) for order in orders[::-1]]
    found = posterior(belief(prior.mean[shuffle], DenseCovariance(dense)), shuffled)
    assert_allclose(found.mean, posterior(prior, orders).mean[shuffle], atol=1e-9)


@pytest.mark.parametrize(
    "extra",
    [
        ranking([0, 1, 2]),
        ranking([0, 2]),
        at_least(ASSETS[0] - ASSETS[1], -0.01),
        ranking([2, 0], 0),
    ],
)
def test_what_a_certain_ranking_already_says_adds_nothing(extra):
    prior, order = random_belief(3), ranking([0, 1, 2])
    once, twice = posterior(prior, [order]), posterior(prior, [order, extra])
    assert_allclose(twice.mean, once.mean, atol=1e-10)
    assert_allclose(twice.uncertainty.dense(), once.uncertainty.dense(), atol=1e-12)


def test_an_order_that_a_certain_view_meets_adds_nothing():
    prior, others = random_belief(3), stated(ASSETS[0] - ASSETS[1], 0.02, 0.0)
    assert_allclose(
        posterior(prior, [ranking([0, 1])], others).mean, prior.condition(others).posterior.mean
    )


@pytest.mark.parametrize(
    ("orders", "others", "named"),
    [
        ([ranking([0, 1, 2]), ranking([2, 0])], None, r'"0>1>2" \(a line\) and "2>0"'),
        ([ranking([0, 1, 2, 0], 0.5)], None, '"0>1>2>0" .* circle'),
        ([at_least(ASSETS[0], 0.05), at_least(-ASSETS[0], -0.04)], None, "0.05.*-0.04"),
        ([ranking([0, 1])], stated(ASSETS[1] - ASSETS[0], 0.01, 0), '"stated".*"0>1"'),
        ([ranking([0, 1, 2])], stated(ASSETS[2] - ASSETS[0], 0, 0), '"stated".*"0>1>2"'),
        ([at_least(np.zeros(6), 0.01)], None, "no risk"),
    ],
)
def test_a_contradiction_names_its_views_and_no_others(orders, others, named):
    bystanders = [ranking([4, 5, 0]), ranking([4, 1], 0.5)]
    with pytest.raises(ViewError, match=named) as raised:
        posterior(random_belief(4), [*bystanders, *orders], others)
    assert "4>" not in str(raised.value)


@pytest.mark.parametrize("confidence", [0.5, 0.999])
def test_uncertain_opposites_cancel_and_a_certain_one_wins(confidence):
    prior = random_belief(5, spread=0.0)
    up, down = ranking([0, 1], confidence), ranking([1, 0], confidence)
    assert_allclose(posterior(prior, [up, down]).mean, prior.mean, atol=1e-9)
    assert posterior(prior, [ranking([0, 1]), down]).mean @ up.picks[0] > 0


@pytest.mark.parametrize(
    "change", [{"floors": np.array([np.nan])}, {"confidence": 60}, {"picks": np.ones((1, 2))}]
)
def test_a_malformed_order_is_refused(change):
    with pytest.raises(InputError, match='a line: "0>1"'):
        posterior(random_belief(0), [replace(ranking([0, 1]), **change)])


def test_ranking_hundreds_of_real_stocks_against_their_prior(market_data):
    returns = pd.read_csv(market_data / "stocks/weekly_returns.csv.gz", index_col=0).to_numpy()
    assets = returns.shape[1]
    risk = DenseCovariance(52 * np.cov(returns.T))
    prior = equilibrium(risk, np.full(assets, 1 / assets), 2.5, 0.05)
    order = ranking(np.argsort(prior.mean), assets=assets)
    assert (order.picks @ posterior(prior, [order]).mean > 0).all()
