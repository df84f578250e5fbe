from dataclasses import replace

import cvxpy as cp
import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy import stats

from priorfolio.core.covariance import DenseCovariance, LowRankCovariance, ReducedCovariance
from priorfolio.core.errors import InputError, ViewError
from priorfolio.core.returns import Returns
from priorfolio.views.entropy import mean_view, pool_scenarios, tail_view, volatility_view
from priorfolio.views.scenarios import RiskView, pool_risk_views
from priorfolio.views.tails import kurtosis, standard_scenarios

SEEDS = st.integers(0, 10**6)
A, B, C, D, E = np.eye(5)
MEAN = np.full(5, 0.06)


def model(seed=0):
    rng = np.random.default_rng(seed)
    return LowRankCovariance(rng.uniform(0.12, 0.2, 5) ** 2, rng.normal(0.08, 0.04, (5, 2)))


def view(kind, picks, lower, upper=None, confidence=1.0, **more):
    return RiskView(
        kind=kind,
        picks=np.atleast_2d(picks),
        lower=lower,
        upper=lower if upper is None else upper,
        confidence=confidence,
        name=f"{kind} {lower}",
        place="a line",
        **more,
    )


def fall(pick, lower, upper=None, confidence=1.0, threshold=-0.1, period=1 / 12):
    return view("tail", pick, lower, upper, confidence, threshold=threshold, period=period)


def history(values, per_year=12):
    return Returns(pd.DatetimeIndex([pd.NaT] * len(values)), values, per_year)


def pooled(*views, risk=None, past=None):
    return pool_risk_views(risk or model(), MEAN, past, views)


def figure(covariance, said):
    block = said.picks @ (covariance @ said.picks.T)
    return (
        np.sqrt(block[0, 0]) if len(block) == 1 else block[0, 1] / np.sqrt(block.diagonal().prod())
    )


FAT = history(np.random.default_rng(0).standard_t(4, (60, 5)) * 0.04)
MIXED = [
    view("volatility", A, 0.35),
    view("volatility", (B + C) / 2, -np.inf, 0.12),
    view("correlation", [A, D], -np.inf, 0.0),
    view("volatility", D, 0.2, 0.3, confidence=0.5),
    fall(E, 0.08),
    fall(A, 0.1, confidence=0.6),
]


def test_variances_are_pooled_as_a_conic_solver_would():
    views = [*MIXED[:2], view("volatility", A - B, 0.3, 0.9), view("volatility", E, 0.1, 0.5)]
    prior, found = model().dense(), cp.Variable((5, 5), PSD=True)
    limits = [v.picks[0] @ found @ v.picks[0] <= v.upper**2 for v in views]
    limits += [v.picks[0] @ found @ v.picks[0] >= max(v.lower, 0) ** 2 for v in views]
    cost = cp.trace(np.linalg.inv(prior) @ found) - cp.log_det(found)
    cp.Problem(cp.Minimize(cost), limits).solve(cp.CLARABEL)
    assert_allclose(pooled(*views).covariance.dense(), found.value, atol=2e-5)


@pytest.mark.parametrize("confidence", [1.0, 0.4])
@pytest.mark.parametrize("kind", ["volatility", "tail"])
def test_the_answer_is_that_of_reweighting_normal_draws_of_every_asset(kind, confidence):
    month = np.random.default_rng(0).multivariate_normal(MEAN / 12, model().dense() / 12, 300_000)
    said = view(kind, A, 0.15, confidence=confidence)
    rows = [volatility_view(month[:, 0], *[0.15 / np.sqrt(12)] * 2, mean=0.005)]
    if kind == "tail":
        said = fall(A, 0.1, confidence=confidence)
        rows = [tail_view(month[:, 0], -0.1, 0.1, 0.1), mean_view(month[:, 0], 0.005, 0.005)]
    reweighted, found = pool_scenarios(rows, confidence=confidence), pooled(said)
    expected = 12 * np.cov(month.T, aweights=reweighted.probabilities)
    assert_allclose(found.covariance.dense(), expected, atol=5e-4)
    assert found.effective / found.scenarios == pytest.approx(reweighted.effective / 3e5, abs=0.01)


@given(SEEDS)
def test_certain_views_are_met_whatever_the_structure_and_order(seed):
    risk, shuffle = model(seed), np.random.default_rng(seed).permutation(5)
    found = pooled(*MIXED, risk=risk, past=FAT)
    dense = pooled(
        *[replace(said, picks=said.picks[:, shuffle]) for said in MIXED[::-1]],
        risk=DenseCovariance(risk.dense()[np.ix_(shuffle, shuffle)]),
        past=history(FAT.values[:, shuffle]),
    )
    for said, reported in zip(MIXED[:3], found.posterior, strict=False):
        assert figure(found.covariance, said) == pytest.approx(reported, abs=1e-9)
        assert said.lower - 1e-8 <= reported <= said.upper + 1e-8
    assert found.posterior[4] == pytest.approx(0.08)
    assert isinstance(getattr(found.covariance, "base", found.covariance), LowRankCovariance)
    assert np.linalg.eigvalsh(dense.covariance.matrix)[0] > 0
    assert_allclose(
        dense.covariance.matrix, found.covariance.dense()[np.ix_(shuffle, shuffle)], 0, 1e-8
    )
    assert_allclose(dense.posterior[::-1], found.posterior, atol=1e-7)


def test_a_reduced_covariance_is_pooled_like_its_dense_form():
    risk = ReducedCovariance(model(), np.full((5, 1), 0.05), 1.3)
    found, dense = pooled(*MIXED, risk=risk), pooled(*MIXED, risk=DenseCovariance(risk.dense()))
    assert_allclose(found.covariance.dense(), dense.covariance.matrix, atol=1e-9)


def test_carrying_a_root_of_the_model_gives_a_root_of_the_answer():
    found = pooled(*MIXED)
    root = found.carry(np.linalg.cholesky(model().dense()))
    assert_allclose(root @ root.T, found.covariance.dense(), atol=1e-12)


@pytest.mark.parametrize("past", [None, FAT])
def test_views_that_the_model_already_meets_change_nothing(past):
    risk, figures = model(), pooled(*MIXED, past=past).prior
    same = [replace(said, lower=x, upper=x) for said, x in zip(MIXED, figures, strict=True)]
    for views in (same, [], [replace(said, confidence=0) for said in MIXED]):
        found = pooled(*views, risk=risk, past=past)
        assert found.covariance is risk
        assert found.effective == pytest.approx(found.scenarios)


def test_slack_views_do_not_disturb_the_others():
    slack = [view("volatility", C, 0, 0.9), view("correlation", [B, E], -0.9, 1), fall(C, 0, 0.5)]
    alone, joined = (pooled(*v, past=FAT).covariance.dense() for v in (MIXED, MIXED + slack))
    assert_allclose(joined, alone, atol=1e-9)


@given(
    st.floats(0.001, 1), st.sampled_from([MIXED[0], MIXED[1], MIXED[2], fall(E, 0.08), fall(E, 0)])
)
def test_a_lone_view_goes_its_share_of_the_way(confidence, said):
    found, power = pooled(replace(said, confidence=confidence)), 1 + (said.kind == "volatility")
    expected = (1 - confidence) * found.prior**power + confidence * said.upper**power
    assert_allclose(found.posterior**power, expected, atol=2e-6)


def test_a_correlation_view_keeps_both_volatilities():
    found = pooled(view("correlation", [A, B], -0.5)).covariance
    assert_allclose(found.diagonal[:2], model().diagonal[:2])


@pytest.mark.parametrize(
    ("low", "high"),
    [
        (view("volatility", A, 0.1), view("volatility", A, 0.4)),
        (view("correlation", [A, B], -0.3), view("correlation", [B, A], 0.7)),
        (fall(A, 0.01), fall(A, 0.1)),
    ],
)
def test_disagreeing_views_blend_unless_both_are_certain(low, high):
    bystander = view("volatility", E, 0.25)
    blended = pooled(replace(low, confidence=0.999), replace(high, confidence=0.999)).posterior
    assert low.lower < blended[0] == pytest.approx(blended[1])
    assert blended[0] < high.lower
    assert pooled(low, replace(high, confidence=0.9)).posterior[1] == pytest.approx(low.lower)
    with pytest.raises(ViewError, match=f"{low.name}.*{high.name}.*together") as raised:
        pooled(low, bystander, high)
    assert bystander.name not in str(raised.value)


def test_a_certain_volatility_leaves_a_tail_view_only_the_shape():
    found = pooled(
        view("volatility", A, 0.25), fall(A, 0.03), fall(A, 0.2, threshold=-0.3, period=1)
    )
    assert_allclose(found.posterior, [0.25, 0.03, 0.2])
    assert found.covariance.diagonal[0] == pytest.approx(0.25**2)


def test_a_tail_that_a_volatility_rules_out_names_it_unless_one_is_uncertain():
    calm, crash = view("volatility", A, 0.1), fall(A, 0.2)
    with pytest.raises(ViewError, match=r"volatility 0\.1.*tail 0\.2"):
        pooled(calm, crash)
    assert pooled(calm, replace(crash, confidence=0.9)).posterior[0] == pytest.approx(0.1)
    assert pooled(replace(calm, confidence=0.9), crash).posterior[1] == pytest.approx(0.2)


def test_without_history_the_prior_chance_is_the_normals_and_far_falls_are_reached():
    found, sd = pooled(fall(A, 0.01, threshold=-0.4)), np.sqrt(model().diagonal[0] / 12)
    assert found.prior[0] == pytest.approx(stats.norm.cdf(-0.4, 0.005, sd), rel=1e-9)
    assert found.posterior[0] == pytest.approx(0.01)


@given(st.floats(3, 12))
def test_scenarios_have_the_moments_asked_for(fatness):
    returns, probabilities, _ = standard_scenarios(fatness, np.array([-2.2, 40]))
    assert_allclose([probabilities @ returns**k for k in (0, 1, 2)], [1, 0, 1], atol=1e-12)
    assert probabilities @ returns**4 == pytest.approx(fatness, rel=1e-3)


def test_tails_follow_the_history_and_thin_with_the_period():
    values = FAT.values.copy()
    values[:5, 0] = np.nan
    expected = stats.kurtosis(values[5:, 0])
    assert expected > 0.5
    assert kurtosis(history(values), A, 1 / 12) == pytest.approx(3 + expected)
    assert kurtosis(history(values), A, 1) == pytest.approx(3 + expected / 12)
    assert kurtosis(history(values[:20]), A, 1 / 12) == 3


@pytest.mark.parametrize(
    ("said", "message"),
    [
        (view("volatility", A, 1.5), "too far.*volatility 1.5.*effective scenarios"),
        (view("volatility", A, 40.0), "volatility 40"),
        (view("volatility", A, 40.0, confidence=0.5), "volatility 40"),
        (view("volatility", A, 0.0), "volatility 0.0"),
        (view("correlation", [A, B], 1.0), "correlation 1.0"),
        (view("correlation", [A, A], 0.5), "correlation 0.5"),
        (fall(A, 0.05, threshold=-10), "tail 0.05.*no scenario reaches"),
        (fall(A, 1.0), "tail 1.0"),
        (view("volatility", 0 * A, 0.1), "no risk"),
        (view("volatility", A, -0.1), "out of range"),
        (view("volatility", A, np.nan), "between its bounds"),
        (view("correlation", A, 0.1), "shape"),
        (view("tail", A, 0.1), "period"),
        (view("skew", A, 0.1), "kind"),
    ],
)
def test_a_view_that_cannot_be_used_is_named_alone(said, message):
    with pytest.raises(InputError, match=message) as raised:
        pooled(view("volatility", E, 0.25), said)
    assert "0.25" not in str(raised.value)


def test_impossible_correlations_are_named():
    pairs = {0.9: [A, B], 0.8: [B, C], -0.7: [A, C], 0.1: [A, D]}
    with pytest.raises(ViewError, match=r"0\.9.*0\.8.*-0\.7\S* \(a line\) together"):
        pooled(*[view("correlation", picks, target) for target, picks in pairs.items()])


@pytest.mark.parametrize("end", [60, 180, 300, 405])
def test_ordinary_views_hold_on_sixty_real_months(market_data, end):
    levels = pd.read_csv(market_data / "multi/asset_classes.csv", index_col=0)
    months = levels.pct_change().to_numpy()[end - 59 : end + 1]
    equity, world, bonds, _, _, commodities, _, _ = np.eye(8)
    views = [
        view("volatility", world, 0.3),
        view("correlation", [commodities, equity], -np.inf, 0.0),
        view("correlation", [bonds, equity], 0.4),
        fall(equity, 0.05),
    ]
    risk = DenseCovariance(12 * np.cov(months.T))
    found = pool_risk_views(risk, np.full(8, 0.05), history(months), views)
    assert_allclose(found.posterior[[0, 2, 3]], [0.3, 0.4, 0.05])
    assert figure(found.covariance, views[1]) < 1e-8
    assert np.linalg.eigvalsh(found.covariance.matrix)[0] > 0
