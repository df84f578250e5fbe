"""Small accounts whose right orders can be worked out by hand."""

from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_allclose

from priorfolio.core.covariance import LowRankCovariance
from priorfolio.core.errors import InputError
from priorfolio.core.mandate import AssetLimit, DistanceLimit, LinearLimit, Mandate, RiskLimit
from priorfolio.trading.account import Account
from tests.trading.audit import faults
from tests.trading.cases import INF, Case, cash_limit, limit


def case(prices, target, limits=(), *, shares=0, cash=0, lots=1, cost=0, budget=True, **terms):
    ones = np.ones(len(prices))
    account = Account(
        names=[chr(65 + number) for number in range(len(prices))],
        shares=shares * ones,
        prices=prices,
        cash=cash,
        lots=lots * ones,
        cost_rates=cost * ones,
        **terms,
    )
    mandate = Mandate((*limits, *[cash_limit(len(prices))] * budget))
    risk = LowRankCovariance(0.04 * ones, 0.15 * ones[:, None])
    return Case(account, np.array(target, dtype=float), mandate, risk)


def planned(*arguments, **settings):
    built = case(*arguments, **settings)
    plan = built.plan()
    assert faults(built, plan) == []
    return plan


def on_assets(text, assets, lower=-INF, upper=INF, **fields):
    labels = [chr(65 + asset) for asset in assets]
    return limit(AssetLimit, text, labels, lower, upper, assets=np.array(assets), **fields)


def on_group(members, lower=-INF, upper=INF):
    row = np.array([members], dtype=float)
    return limit(LinearLimit, "group", ["group"], lower, upper, coefficients=row)


def turnover(most, current):
    anchor = np.array(current, dtype=float)
    return limit(DistanceLimit, "turnover", ["turnover"], upper=most, anchor=anchor, share=0.5)


@pytest.mark.parametrize(
    ("price", "cash", "cost", "lots", "shares"),
    [
        (100, 10_000, 0, 1, 100),
        (100, 10_000, 0, 0, 100),
        (0.1, 0.3, 0, 1, 3),
        (33.33, 9_999, 0, 1, 300),
        (100, 10_010, 0.001, 1, 100),
    ],
)
def test_all_of_the_cash_can_be_spent(price, cash, cost, lots, shares):
    plan = planned([price], [1], cash=cash, cost=cost, lots=lots)
    assert (plan.shares[0], plan.cash_after) == (shares, 0)


def test_a_cent_too_little_for_the_fee_costs_a_share():
    plan = planned([100], [1], cash=10_009.99, cost=0.001)
    assert (plan.shares[0], plan.costs[0], plan.cash_after) == (99, 9.9, 100.09)


def test_fractions_reach_the_target():
    target = [0.5, 0.3, 0.2]
    plan = planned([123.45, 6.789, 4321], target, cash=10_000, lots=0, cost=0.002)
    assert_allclose(plan.weights, target, atol=3e-6)
    assert plan.cash_after <= 0.03


def test_an_odd_lot_is_sold_only_with_the_whole_position():
    plan = planned([10, 10, 10], [0, 0.001, 0.999], shares=[150.5, 150.5, 0], lots=100)
    assert list(plan.shares) == [-150.5, -100, 200]


def test_a_position_below_the_minimum_trade_stays_and_is_named():
    plan = planned([10, 10], [0, 1], shares=[3, 0], cash=1000, min_trade=50)
    assert list(plan.shares) == [0, 100]
    assert "target of zero, being worth less than the minimum trade of 50.00: A" in plan.notices[0]


def test_cash_is_invested_when_every_ideal_order_is_below_the_minimum():
    plan = planned([10] * 50, [0.02] * 50, shares=100, flow=5000, min_trade=500)
    assert plan.cash_after < 250
    assert plan.shares.min() == 0
    assert plan.shares.max() < 75


def test_orders_that_would_all_round_up_share_the_shortfall():
    plan = planned([100] * 1000, [0.001] * 1000, cash=160_000)
    assert list(np.bincount(plan.shares.astype(int))) == [0, 400, 600]


def test_a_budget_below_one_share_is_said():
    plan = planned([600_000, 700], [0.5, 0.5], cash=500)
    assert not plan.shares.any()
    assert "below the price of one share, so there is no order, for A and B" in plan.notices[0]
    assert plan.notices[1].startswith("100% more of the account stays in cash")
    assert not plan.breaches


def test_fees_make_no_dust_orders():
    target = [0.4 + 1e-7, 0.1 - 1e-7, 0.5]
    plan = planned([10] * 3, target, shares=[40_000, 60_000, 0], lots=0, cost=0.001)
    assert plan.shares[0] == 0


def test_a_withdrawal_is_paid_with_its_fees():
    plan = planned([100, 50], [0.5, 0.5], shares=[50, 100], flow=-4000, cost=0.001)
    assert list(plan.shares) == [-20, -41]
    assert plan.cash_after == 45.95


def test_an_unchanged_position_is_sold_only_if_nothing_else_pays_the_fees():
    plan = planned([100, 100], [1, 0], shares=[60, 40], flow=-4000, cost=0.001)
    assert list(plan.shares) == [-1, -40]
    assert plan.notices[0].endswith("raise the cash: A.")


@pytest.mark.parametrize(
    ("built", "message"),
    [
        (case([10, np.nan], [0.5, 0.5], cash=100), "no price for B"),
        (case([10, 10], [0.7, 0.5], cash=100), "sum to 120%"),
        (case([10, 10], [np.nan, 0.5], cash=100), "target of A"),
        (case([10, 10], [1], cash=100), "2 assets, but a target"),
        (case([10], [-1], shares=1000, flow=-9999, cost=0.01), "Fees of"),
        (
            case([10], [1], [on_assets("", [0], 2, role="trading")], shares=10, flow=-50),
            "50.00 short of cash",
        ),
    ],
)
def test_what_cannot_be_traded_is_refused(built, message):
    with pytest.raises(InputError, match=message):
        built.plan()


def test_an_asset_without_a_price_may_stay_unheld():
    assert list(planned([10, np.nan], [1, 0], cash=100).shares) == [10, 0]


def test_cash_is_borrowed_only_as_far_as_the_limits_allow():
    gross = limit(DistanceLimit, "gross", ["gross"], upper=1.5, anchor=np.zeros(2), share=1)
    plan = planned([70, 30], [1, 0.5], [gross], cash=10_000, cost=0.001, budget=False)
    assert -5000 < plan.cash_after < -4900
    assert not plan.breaches


def test_a_long_short_book_crosses_zero_both_ways():
    plan = planned([10, 10], [-0.3, 1.3], shares=[1200, -200])
    assert list(plan.shares) == [-1500, 1500]


@pytest.mark.parametrize("cap", [on_assets("cap", [0], upper=0.4), on_group([1, 0, 0], upper=0.4)])
def test_the_drift_of_an_unchanged_position_is_no_breach(cap):
    plan = planned([10] * 3, [0.4, 0.1, 0.5], [cap], shares=[400, 600, 0], cost=0.01)
    assert plan.weights[0] > 0.4
    assert plan.shares[0] == 0
    assert_allclose(plan.weights[1:], [0.1, 0.5], atol=0.004)
    assert not plan.breaches


@pytest.mark.parametrize("price", [0.37, 1.11, 3.33, 7.77, 19.99])
def test_nor_is_it_when_the_rest_of_its_group_is_sold_out(price):
    built = case([10, price, 10], [0, 0, 0], shares=[400, 77, 0], cash=999.99, cost=0.01)
    kept = built.account.weights[0]
    mandate = Mandate((on_group([1, 1, 0], upper=kept), *built.mandate.limits))
    plan = replace(built, target=np.array([kept, 0, 1 - kept]), mandate=mandate).plan()
    assert list(plan.shares[:2]) == [0, -77]
    assert not plan.breaches


def test_trading_limits_win_over_the_target():
    limits = [
        on_assets("do not sell A", [0], lower=0.5, role="trading"),
        on_assets("do not buy B", [1], upper=0.25, role="trading"),
    ]
    plan = planned([10] * 3, [0, 0.6, 0.4], limits, shares=[50, 25, 0], cash=250)
    assert list(plan.shares) == [0, 0, 25]


def test_a_floor_holds_before_and_after_fees():
    plan = planned([1, 1], [0.3, 0.7], [on_group([1, 0], lower=0.3)], cash=1e6, cost=0.005)
    assert 0.3 <= plan.values[0] / 1e6 < 0.3001


def test_a_limit_that_no_share_count_meets_is_named_with_its_size():
    band = on_assets("A between 10% and 20%", [0], 0.1, 0.2)
    plan = planned([2500, 10], [0.2, 0.8], [band], cash=10_000)
    assert list(map(str, plan.breaches)) == ['"A between 10% and 20%": A is 25%, 5% over 20%']


def test_cash_wins_over_floors_that_it_cannot_pay_for():
    floors = on_assets("floors", [0, 1, 2], lower=0.3)
    plan = planned([290, 290, 290], [1 / 3] * 3, [floors], cash=1000)
    assert list(plan.shares) == [1, 1, 1]
    assert len(plan.breaches) == 3


@pytest.mark.parametrize("fixed", [on_assets("", [0], 0.25, 0.25), on_group([1, 1, 0], 0.6, 0.6)])
@pytest.mark.parametrize("cash", [5000, 77_777.77, 5e7])
def test_an_exact_weight_is_met_in_fractions_and_nearly_in_shares(fixed, cash):
    arguments = [31.7, 12.9, 8.3], [0.25, 0.35, 0.4], [fixed]
    assert not planned(*arguments, cash=cash, cost=0.001, lots=0).breaches
    whole = planned(*arguments, cash=cash, cost=0.001)
    assert_allclose(whole.weights, arguments[1], atol=150 / cash)


def test_a_breach_in_the_target_is_named_and_does_not_cost_another_limit():
    limits = [on_group([1, 0], upper=0.5), turnover(0.1, [0.8, 0.2])]
    plan = planned([32, 8], [0.7, 0.3], limits, shares=[2500, 2500], cost=0.001)
    assert [breach.limit.text for breach in plan.breaches] == ["group"]
    assert plan.breaches[0].size == pytest.approx(0.2, abs=5e-4)


def test_a_riskless_book_takes_a_risk_limit():
    calm = limit(RiskLimit, "volatility", ["volatility"], upper=0.01, benchmark=None)
    built = case([1, 1], [0.5, 0.5], [calm], cash=100)
    riskless = replace(built, risk=LowRankCovariance(np.zeros(2), np.zeros((2, 1))))
    assert list(riskless.plan().shares) == [50, 50]
