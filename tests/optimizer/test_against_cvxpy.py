"""A quick subset. `python -m benchmarks.correctness` runs thousands."""

import numpy as np
import pytest

from tests.optimizer.random_problems import compare, random_case

OTHER_OBJECTIVES = [
    *("min-variance", "max-sharpe", "max-diversification"),
    *("target-return", "target-volatility", "max-active-return"),
]


def assert_no_worse(found):
    assert found.shortfall <= 1e-8
    assert found.breach <= 1e-8


@pytest.mark.parametrize("seed", range(110))
def test_utility_under_bounds_bands_and_costs(seed):
    assert_no_worse(compare(random_case(seed)))


@pytest.mark.parametrize("seed", range(88))
def test_utility_under_every_kind_of_limit(seed):
    assert_no_worse(compare(random_case(seed, whole_book=True)))


@pytest.mark.parametrize("objective", OTHER_OBJECTIVES)
def test_other_objectives(objective):
    cases = (random_case(seed, whole_book=True, most_assets=40) for seed in range(33))
    compared = [found for case in cases if (found := compare(case, objective))]

    assert len(compared) >= 12
    for found in compared:
        assert_no_worse(found)


@pytest.mark.parametrize("seed", range(22))
def test_the_general_solver_gives_the_same_answer(seed, monkeypatch):
    case = random_case(seed, whole_book=True, shapes=["factor", "dense"], most_assets=30)
    fast = case.solve()
    monkeypatch.setattr("priorfolio.optimizer.solve._solve_fast", lambda *_, **__: None)

    general = case.solve()

    assert general.allocation.search.handovers > 0
    np.testing.assert_allclose(general.weights, fast.weights, atol=1e-5)
    assert case.worst_breach(general.weights) <= 1e-8


@pytest.mark.parametrize("seed", range(20))
def test_a_warm_start_changes_nothing(seed):
    case = random_case(seed, whole_book=True, shapes=["factor", "dense"])
    earlier = case.solve(risk_aversion=7.0)

    warm, cold = case.solve(start=earlier), case.solve()

    np.testing.assert_allclose(warm.weights, cold.weights, atol=1e-8)
    assert warm.kkt_residual < 1e-9
