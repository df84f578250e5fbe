from dataclasses import replace

import cvxpy as cp
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy.optimize import linprog

from priorfolio.core.errors import InputError, ViewError
from priorfolio.views.entropy import (
    ScenarioView,
    correlation_view,
    mean_view,
    pool_scenarios,
    ranking_view,
    tail_view,
    volatility_view,
)

RETURNS = np.random.default_rng(0).standard_t(6, (4, 20_000)) * 0.04
A, B, C, D = RETURNS


def random_views(seed, scenarios, reach):
    rng = np.random.default_rng(seed)
    rows = rng.standard_t(5, (6, scenarios))
    rows[4], rows[5] = rows[0] < -1, rows[1] - rows[2]
    centres = rows.mean(axis=1) + rows.std(axis=1) * rng.normal(0, reach, 6)
    lower, upper = centres - rng.choice([0, 0.1, np.inf], 6), centres + rng.choice([0, 0.1, 9], 6)
    views = [ScenarioView(rows[k], lower[k], upper[k], f"view {k}") for k in range(6)]
    return views, rng.dirichlet(np.full(scenarios, 3.0))


def feasible(views):
    sides = [(s * v.rows, s * b) for v in views for s, b in ((1, v.upper), (-1, v.lower))]
    rows, bounds = zip(*[side for side in sides if np.isfinite(side[1])], strict=True)
    ones = np.ones(len(rows[0]))
    return linprog(0 * ones, rows, bounds, [ones], [1]).success


@pytest.mark.parametrize("seed", range(6))
def test_the_answer_is_the_conic_solvers(seed):
    views, prior = random_views(seed, 150, 0.2)
    views[5] = replace(views[5], noise=0.5)
    found, missed = cp.Variable(150), cp.Variable()
    levels = [view.rows @ found + (missed if view.noise else 0) for view in views]
    limits = [level <= view.upper for level, view in zip(levels, views, strict=True)]
    limits += [x >= v.lower for x, v in zip(levels, views, strict=True) if np.isfinite(v.lower)]
    cost = cp.sum(cp.rel_entr(found, prior))
    cp.Problem(cp.Minimize(cost + missed**2), [*limits, cp.sum(found) == 1]).solve(cp.CLARABEL)

    pooled = pool_scenarios(views, prior)

    assert_allclose(pooled.probabilities, found.value, atol=5e-6)
    assert pooled.divergence == pytest.approx(cost.value, abs=1e-5)


@given(st.integers(0, 10**6), st.sampled_from([0.1, 0.5, 1.5]))
def test_views_are_met_or_an_irreducible_set_is_named(seed, reach):
    views, prior = random_views(seed, 40, reach)
    if feasible(views):
        found = pool_scenarios(views, prior, tolerance=1e-10).probabilities
        assert all(v.lower - 1e-8 <= v.rows @ found <= v.upper + 1e-8 for v in views)
        return
    with pytest.raises(ViewError) as raised:
        pool_scenarios(views, prior)
    named = [view for view in views if view.name in str(raised.value)]
    assert not feasible(named)
    assert len(named) == 1 or all(feasible([v for v in named if v is not x]) for x in named)


def test_divergence_is_the_dual_value_and_sets_the_effective_number():
    pooled = pool_scenarios([mean_view(A, 0.02, 0.02), mean_view(B, -np.inf, 0.01)])
    dual = np.log(np.mean(np.exp(pooled.multipliers[0] * (A - 0.02))))
    assert pooled.multipliers[1] == 0
    assert pooled.divergence == pytest.approx(-dual)
    assert pooled.effective == pytest.approx(len(A) * np.exp(-pooled.divergence))


def test_on_normal_scenarios_a_mean_view_is_certain_black_litterman():
    covariance, pick = np.array([[4.0, 2, 1], [2, 3, 0], [1, 0, 2]]), np.array([1.0, -1, 0])
    draws = np.random.default_rng(0).multivariate_normal(np.zeros(3), covariance, 300_000)
    pooled = pool_scenarios([mean_view(draws @ pick, 1.0, 1.0)])
    assert_allclose(pooled.probabilities @ draws, covariance @ pick / 3, atol=0.015)
    assert_allclose(np.cov(draws.T, aweights=pooled.probabilities), covariance, atol=0.04)
    assert pooled.divergence == pytest.approx(1 / 6, abs=0.004)


def test_each_kind_of_view_is_met():
    views = [
        volatility_view(A, 0.06, 0.06, mean=0.01),
        ranking_view([B, A]),
        tail_view(B, -0.1, 0.05, np.inf),
        correlation_view([C, D], -np.inf, -0.3, means=[0, 0], volatilities=[0.05, 0.045]),
    ]
    found = pool_scenarios(views).probabilities
    covariance = np.cov(RETURNS, aweights=found, ddof=0)
    assert_allclose(RETURNS @ found, [0.01, 0.01, 0, 0], atol=1e-9)
    assert_allclose(np.sqrt(covariance.diagonal()[[0, 2, 3]]), [0.06, 0.05, 0.045])
    assert covariance[2, 3] == pytest.approx(-0.3 * 0.05 * 0.045)
    assert found[B < -0.1].sum() == pytest.approx(0.05)


def test_partial_confidence_goes_part_of_the_way():
    found = pool_scenarios([mean_view(A, 0.02, 0.02)], confidence=0.25).probabilities
    assert found @ A == pytest.approx(0.75 * A.mean() + 0.25 * 0.02)


def test_repeated_constant_and_rescaled_rows_change_nothing():
    views = [mean_view(A, 0.01, 0.01), mean_view(B, 0.02, np.inf)]
    extra = [
        mean_view(1e9 * (A + B), 3e7, np.inf),
        mean_view(1e-9 * A, 1e-11, 1e-11),
        mean_view(A + 100, 100.01, 100.01),
        mean_view(np.full(len(A), 0.3), 0.3, 0.3),
    ]
    alone, repeated = (pool_scenarios(v).probabilities for v in (views, [*extra, *views, *views]))
    assert_allclose(repeated, alone, rtol=1e-6)


def test_views_at_the_edge_of_the_scenarios_are_met():
    assert pool_scenarios([tail_view(A, 0, 0, 0)]).probabilities[A < 0].sum() < 1e-8
    worst = tail_view(A, np.sort(A)[1], 0.5, 0.5)
    assert pool_scenarios([worst]).probabilities.max() == pytest.approx(0.5)
    assert pool_scenarios([mean_view(A, A.max(), np.inf)]).effective == pytest.approx(1, 1e-4)


@pytest.mark.parametrize(
    ("views", "options", "message"),
    [
        ([], {}, "no scenarios"),
        ([mean_view(A, 0, 0), mean_view(B[:9], 0, 0, "short")], {}, "short: expected 20,000"),
        ([mean_view(A * np.nan, 0, 0)], {}, "finite"),
        ([mean_view(A, 1, 0)], {}, "no number lies"),
        ([ScenarioView(RETURNS, np.zeros(3), 1, "wide")], {}, "each of 4 rows"),
        ([mean_view(A, 0, 0)], {"prior": np.ones(len(A))}, "add up to 1"),
        ([mean_view(A, 0, 0)], {"confidence": 50}, "confidence"),
        ([tail_view(A, -9, 0.05, 0.05, "crash")], {}, 'meets "crash"'),
        ([mean_view(A, 0.01, 0.01, "x"), mean_view(A, 0.0101, 1, "y")], {}, '"x" and "y" together'),
    ],
)
def test_bad_input_is_named(views, options, message):
    with pytest.raises(InputError, match=message):
        pool_scenarios(views, **options)
