"""Seeded synthetic accounts, judged by an independent recomputation."""

import tracemalloc
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose

from priorfolio.core.covariance import DenseCovariance, LowRankCovariance
from priorfolio.core.errors import InputError
from priorfolio.core.mandate import AssetLimit, Mandate, RiskLimit
from priorfolio.trading.account import Account
from tests.trading.audit import faults, lawful_orders
from tests.trading.cases import Case, cash_limit, limit, random_case, tiny_case


@pytest.mark.parametrize("seed", range(80))
def test_every_promise_is_kept(seed):
    case = random_case(seed)
    assert faults(case, case.plan()) == []


@pytest.mark.parametrize("seed", range(30))
def test_a_large_account_keeps_every_limit_and_stays_near_its_target(seed):
    case = random_case(seed, size=30, value=5e6, lots=seed % 2)
    case = replace(case, account=replace(case.account, min_trade=0))
    plan = case.plan()
    assert not plan.breaches
    assert_allclose(plan.weights, case.target, atol=0.002)
    assert case.target.sum() - plan.weights.sum() < 0.001


@pytest.mark.parametrize("seed", range(60))
def test_a_breach_is_left_only_where_brute_force_finds_no_cure(seed):
    case = tiny_case(seed)
    assert bool(case.plan().breaches) == (len(lawful_orders(case)) == 0)


def reordered(case, order):
    account, back = case.account, np.argsort(order)
    columns = {f: getattr(account, f)[order] for f in ("shares", "prices", "lots", "cost_rates")}
    account = replace(account, names=[account.names[asset] for asset in order], **columns)
    limits = []
    for rule in case.mandate.limits:
        fields = {f: getattr(rule, f, None) for f in ("coefficients", "anchor", "benchmark")}
        moved = {f: array[..., order] for f, array in fields.items() if array is not None}
        if isinstance(rule, AssetLimit):
            moved["assets"] = back[rule.assets]
        limits.append(replace(rule, **moved))
    risk = DenseCovariance(case.risk.dense()[order][:, order])
    return Case(account, case.target[order], Mandate(tuple(limits)), risk)


@pytest.mark.parametrize("seed", range(30))
def test_the_order_of_the_assets_changes_nothing(seed):
    case = random_case(seed, size=20)
    order = np.random.default_rng(seed).permutation(20)
    plan, other = case.plan(), reordered(case, order).plan()
    assert_allclose(other.shares, plan.shares[order], rtol=0, atol=1e-9)
    assert other.notices == plan.notices


def test_ten_thousand_orders_reconcile_without_a_dense_covariance():
    rng, size = np.random.default_rng(0), 10_000
    account = Account(
        names=range(size),
        shares=np.zeros(size),
        prices=rng.lognormal(3, 1, size).round(7),
        cash=5e7,
        lots=np.ones(size),
        cost_rates=np.full(size, 0.0007),
    )
    risk = LowRankCovariance(np.full(size, 0.09), rng.normal(0.05, 0.05, (size, 5)))
    target, benchmark = rng.dirichlet(np.full(size, 5), 2)
    most = np.sqrt(risk.variance(target - benchmark))
    tracking = limit(RiskLimit, "tracking error", ["it"], upper=most, benchmark=benchmark)
    case = Case(account, target, Mandate((cash_limit(size), tracking)), risk)
    tracemalloc.start()
    plan = case.plan()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 50e6
    assert faults(case, plan) == []
    assert not plan.breaches
    assert plan.cash_after < 100


ASSET = st.tuples(
    st.sampled_from([0, 0, 1, 7, 15.5, 0.001, 250, -3, -120.25]),
    st.sampled_from([0.0037, 0.1, 1, 19.99, 33.333333, 250, 7000]),
    st.sampled_from([0, 0.001, 0.1, 1, 1, 100]),
    st.sampled_from([0, 0.001, 0.05]),
    st.sampled_from([0, 0.001, 0.2, 1, 1, -0.1, None]),  # None keeps the current weight
)


@settings(max_examples=200)
@given(
    st.lists(ASSET, min_size=1, max_size=6),
    st.sampled_from([0, 0.01, 100, 5000.55, 1e6, -50]),
    st.sampled_from([0, 0, 0.5, -0.3, -0.95]),
    st.sampled_from([0, 0, 10, 2000]),
    st.sampled_from([(-1, 2), (-0.1, 0.4), (0.1, 0.3), (0.25, 0.25)]),
)
def test_awkward_accounts_are_planned_soundly_or_refused(assets, cash, flow, min_trade, band):
    shares, prices, lots, rates, wishes = np.array(assets, dtype=float).T
    names, size = range(len(assets)), len(assets)
    terms = {"lots": lots, "cost_rates": rates, "min_trade": min_trade}
    flow = round(flow * (shares @ prices + cash), 2)
    each = limit(AssetLimit, "each", names, *band, assets=np.arange(size))
    risk = LowRankCovariance(np.full(size, 0.04), np.full((size, 1), 0.1))
    refusal = "nothing|short of cash|does not allow borrowing|would take all"
    try:
        account = Account(names=names, shares=shares, prices=prices, cash=cash, flow=flow, **terms)
        kept = np.isnan(wishes)
        room = max(1 - account.weights[kept].sum(), 0) / max(np.nansum(wishes), 0.5)
        target = np.where(kept, account.weights, wishes * room)
        case = Case(account, target, Mandate((each, cash_limit(size))), risk)
        plan = case.plan()
    except InputError as error:
        with pytest.raises(InputError, match=refusal):
            raise error
    else:
        assert faults(case, plan) == []
