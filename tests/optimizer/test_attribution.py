import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import priorfolio as pf
from priorfolio.optimizer.attribution import attribute
from tests.optimizer.random_problems import random_case
from tests.worlds import NAMES, world

M = world()
VIEWS = ["AAPL returns 18%", "Energy beats Health by 6%", "PFE beats Gold Miners by 5%"]
HELD = pd.Series(1 / 8, NAMES)
BINDING = ["each <= 19%", "turnover <= 14%", "tracking error <= 2%"]


def test_the_parts_add_up_with_bounds_turnover_and_tracking_error_binding():
    result = M.allocate(VIEWS, limits=BINDING, current=HELD, cost="10bp")

    assert set(BINDING) <= set(result.shadow_prices.index)
    assert list(result.attribution.columns) == [*VIEWS, "views' effect on risk", "rebalancing"]
    assert_allclose(result.attribution.sum(axis=1), result.weights - HELD, atol=1e-10)
    without = M.allocate(limits=BINDING, current=HELD, cost="10bp")
    assert_allclose(result.attribution["rebalancing"], without.weights - HELD, atol=1e-9)


@pytest.mark.parametrize(
    "goal",
    [
        {"limits": BINDING},
        {"limits": ["each <= 19%", "volatility <= 15.5%"]},
        {"limits": BINDING[:2], "objective": "max-sharpe"},
        {"limits": BINDING, "objective": "max-active-return"},
        {"objective": "target-return", "target_return": 0.068},
    ],
)
def test_each_view_matches_a_fine_grid_of_fresh_solves(goal):
    shared = {"current": HELD, "cost": 0.001, **goal}
    result = M.allocate(VIEWS, convention="idzorek", **shared)
    shares, steps = result.posterior_attribution, 150
    arguments = {"benchmark": M.caps, "risk_aversion": result.risk_aversion, **shared}
    covariance, total, found = result.covariance, 0 * shares, None

    for progress in (np.arange(steps) + 0.5) / steps:
        mean = result.prior + progress * shares.sum(axis=1)
        for view in VIEWS:
            half = shares[view] / steps / 2
            found = pf.optimize(mean + half, covariance, start=found, **arguments)
            total[view] += (
                found.weights
                - pf.optimize(mean - half, covariance, start=found, **arguments).weights
            )

    assert total.abs().max().min() > 0.005
    # The grid's own error, from steps that straddle a kink, is about one step's move.
    assert_allclose(result.attribution[VIEWS], total, atol=total.abs().max().max() / steps)


def test_without_limits_each_part_has_a_closed_form():
    result = M.allocate(VIEWS, convention="idzorek", long_only=False, fully_invested=False)

    direct = np.linalg.solve(result.risk_aversion * result.covariance, result.posterior_attribution)
    assert_allclose(result.attribution[VIEWS], direct, atol=1e-12)


def test_a_view_that_equals_the_prior_gets_nothing():
    neutral = f"LLY beats cash by {M.allocate().prior['LLY']:.15f}"

    result = M.allocate([*VIEWS, neutral], limits=BINDING, current=HELD)

    assert_allclose(result.attribution[neutral], 0, atol=1e-12)
    assert_allclose(result.posterior_attribution.sum(axis=1), result.posterior - result.prior)


@pytest.mark.parametrize("objective", ["utility", "max-sharpe"])
@pytest.mark.parametrize("seed", range(40))
def test_the_parts_add_up_on_random_problems(seed, objective):
    case = random_case(seed, whole_book=True, shapes=["factor", "dense"], most_assets=60)
    picks = np.random.default_rng(seed).normal(size=(len(case.mean), 4))
    shares = case.root.T @ (case.root @ picks)
    best = case.solve(objective=objective)

    parts = attribute(best.allocation, 0.01 * shares / np.abs(shares).max(axis=0), best.problem)

    total = parts.without_views + parts.by_view.sum(axis=1) + parts.through_risk
    assert_allclose(total, best.weights, atol=1e-8)
