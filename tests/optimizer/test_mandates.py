"""Conflicts, cures, shadow prices and objectives that have no answer."""

import re

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import priorfolio as pf
from tests.optimizer.random_problems import random_case
from tests.worlds import NAMES, world

M = world()
BASE = M.allocate(["AAPL returns 16%", "Energy beats Health by 4%"])
EQUAL = pd.Series(1 / 8, NAMES)
HEAVY = pd.Series([0.30, 0.22, *[0.08] * 6], NAMES)


def optimize(*limits, **more):
    given = {"assets": M.assets, "benchmark": M.caps, "limits": list(limits)}
    return pf.optimize(more.pop("mean", BASE.posterior), BASE.covariance, **given, **more)


def conflict(*limits, **more):
    with pytest.raises(pf.ConflictError) as raised:
        optimize(*limits, **more)
    return raised.value


def test_caps_that_cannot_fill_the_book():
    error = conflict("each <= 10%", "Energy >= 2%", "beta <= 1.5")

    assert set(error.limits) == {"each <= 10%", "fully invested"}
    assert "reach 80% invested" in str(error)
    assert "to 12.5%" in str(error)


def test_the_smallest_of_two_conflicts_is_named():
    error = conflict("Tech >= 40%", "Health >= 40%", "Energy >= 30%", "XOM >= 9%", "XOM <= 5%")

    assert set(error.limits) == {"XOM >= 9%", "XOM <= 5%"}
    assert "another remains" in str(error)


@pytest.mark.parametrize(
    ("others", "template", "level"),
    [
        (["Energy >= 60%"], "tracking error <= {}%", 1),
        (["Energy >= 60%", "each <= 40%"], "each sector within {}% of benchmark", 2),
        ([], "volatility <= {}%", 5),
    ],
)
def test_the_suggested_relaxation_is_the_least_that_works(others, template, level):
    text = template.format(level)
    message = str(conflict(*others, text))
    amount = float(re.search(rf'loosen "{text}" by ([\d.]+)%', message)[1])

    assert optimize(*others, template.format(level + amount)).weights.sum() == pytest.approx(1)
    conflict(*others, template.format(level + amount - 0.02))


def test_a_frozen_position_is_exempt_and_named():
    result = optimize("each <= 20%", "do not trade AAPL", current=HEAVY)

    assert result.weights["AAPL"] == 0.30
    assert result.weights.drop("AAPL").max() <= 0.20
    assert "AAPL is 30%, 10% over 20%" in result.notices[-1]


def test_breaches_are_cured_as_far_as_turnover_allows():
    result = optimize("each <= 15%", "turnover <= 10%", current=HEAVY)

    assert result.turnover == pytest.approx(0.10, abs=1e-8)
    assert (result.weights - 0.15).clip(lower=0).sum() == pytest.approx(0.12, abs=1e-7)
    assert (result.weights[:2] <= HEAVY[:2]).all()
    assert "What remains" in result.notices[-1]


def test_enough_turnover_cures_everything():
    result = optimize("each <= 15%", "turnover <= 25%", current=HEAVY)

    assert result.weights.max() <= 0.15
    assert not result.notices


def test_tracking_error_is_cured_as_far_as_turnover_allows():
    result = optimize("tracking error <= 0.5%", "turnover <= 3%", current=HEAVY)

    least = optimize("turnover <= 3%", current=HEAVY, mean=2.5 * BASE.covariance @ M.benchmark)
    assert result.tracking_error == pytest.approx(least.tracking_error, abs=1e-7)


@pytest.mark.parametrize("seed", range(40))
def test_a_broken_book_always_gets_trades_and_is_never_made_worse(seed):
    case = random_case(seed, whole_book=True, shapes=["factor", "dense"], most_assets=40)
    limits = [text for text in case.keywords["limits"] if "turnover" not in text]

    result = case.solve(limits=[*limits, "turnover <= 1%"])

    assert result.turnover <= 0.01 + 1e-8
    for limit in result.problem.mandate.limits:
        before, after = (
            np.abs(limit.excess(w, result.problem.risk))
            for w in (result.problem.current, result.vector)
        )
        assert (
            after
            <= before
            + 1e-7 * max(1, np.abs(limit.measure(result.vector, result.problem.risk)).max())
        ).all()
        assert after.max() <= 1e-8 or limit.text in " ".join(result.notices)


def test_a_withdrawal_that_turnover_cannot_pay_is_a_conflict():
    account = M.assets.assign(shares=100, price=100.0)

    with pytest.raises(pf.ConflictError, match="turnover <= 1%"):
        M.allocate(assets=account, withdrawal=20_000, limits=["turnover <= 1%"])


@pytest.mark.parametrize(
    ("template", "level"),
    [
        ("each <= {}", 0.2),
        ("Energy <= {}", 0.2),
        ("each sector within {} of benchmark", 0.02),
        ("turnover <= {}", 0.05),
        ("tracking error <= {}", 0.01),
        ("volatility <= {}", 0.155),
        ("carbon <= {}", 120),
        ("beta <= {}", 0.9),
    ],
)
def test_a_shadow_price_is_the_slope_of_utility(template, level):
    def solve(bound):
        return optimize(template.format(bound), current=EQUAL, cost=0.001, risk_aversion=1.0)

    def utility(found):
        return found.expected_return - found.variance / 2 - 0.002 * found.turnover

    step = 1e-6 * level
    slope = (utility(solve(level + step)) - utility(solve(level - step))) / (2 * step)

    assert slope > 0
    assert solve(level).shadow_prices[template.format(level)] == pytest.approx(slope, rel=1e-4)


def test_a_slack_limit_has_no_price():
    assert "each <= 90%" not in optimize("each <= 90%").shadow_prices


@pytest.mark.parametrize(
    "goal",
    [
        {"objective": "target-return", "target_return": "50%"},
        {"objective": "target-volatility", "target_volatility": "2%"},
        {"objective": "target-volatility", "target_volatility": "90%"},
    ],
)
def test_an_unreachable_target_gives_the_range(goal):
    ends = pf.frontier(BASE.posterior, BASE.covariance).points.iloc[[0, -1]]
    low, high = ends["expected_return" if "target_return" in goal else "volatility"]

    with pytest.raises(
        pf.InputError, match=f"from {round(100 * low, 2):g}% to {round(100 * high, 2):g}%"
    ):
        optimize(**goal)


def test_max_sharpe_with_nothing_above_cash():
    with pytest.raises(pf.InputError, match="min-variance"):
        optimize(mean=-BASE.posterior, objective="max-sharpe")


def test_an_unbounded_problem_asks_for_a_limit():
    twins = np.full((2, 2), 0.04)

    with pytest.raises(pf.InputError, match="gross exposure"):
        pf.optimize([0.05, 0.06], twins, long_only=False)
    with pytest.raises(pf.InputError, match="gross exposure"):
        pf.optimize([-0.05, 0.01], np.diag([0.01, 0.04]), long_only=False, objective="max-sharpe")
    limited = pf.optimize([0.05, 0.06], twins, long_only=False, limits=["gross exposure <= 200%"])
    assert_allclose(limited.weights, [-0.5, 1.5], atol=1e-9)
    assert "gross exposure is 200" in limited.notices[-1]


def test_cash_and_borrowing():
    def invested(*limits, **more):
        return optimize(*limits, risk_aversion=0.5, **more).weights.sum()

    assert invested(fully_invested=False) == pytest.approx(1)
    assert invested("cash >= 3%") == pytest.approx(0.97)
    assert invested("cash >= -20%") == pytest.approx(1.2)
    assert invested("net exposure <= 130%") == pytest.approx(1.3)
    assert optimize(risk_aversion=20, fully_invested=False).weights.sum() < 0.5


def test_a_one_off_cost_is_spread_over_the_holding_period():
    long_held = optimize(current=EQUAL, cost="40bp", holding_period="4y")

    assert_allclose(long_held.weights, optimize(current=EQUAL, cost=0.001).weights, atol=1e-12)


def test_max_sharpe_that_only_approaches_its_best_asks_for_a_limit():
    covariance = np.array([[0.01, 0.005], [0.005, 0.04]])

    with pytest.raises(pf.InputError, match="without end"):
        pf.optimize([-0.02, 0.06], covariance, objective="max-sharpe", long_only=False)
