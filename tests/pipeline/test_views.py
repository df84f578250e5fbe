"""What each kind of view does to the answer."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import priorfolio as pf
from tests.worlds import NAMES, world

M = world()
BASE = M.allocate()
SIGMA = BASE.covariance.to_numpy()


def sure(*views):
    return [f"{view} with 100% confidence" for view in views]


@pytest.mark.parametrize("seed", range(10))
def test_raw_views_match_the_precision_form(seed):
    random = np.random.default_rng(seed)
    picks, targets = random.normal(size=(3, 8)), random.normal(0, 0.03, 3)
    root = random.normal(0, 0.03, (3, 5))
    before, weighted = np.linalg.inv(0.05 * SIGMA), picks.T @ np.linalg.inv(root @ root.T)
    after = np.linalg.inv(before + weighted @ picks)

    result = M.allocate(
        P=pd.DataFrame(picks, columns=NAMES).iloc[:, ::-1], q=targets, Omega=root @ root.T
    )

    assert_allclose(
        result.posterior, after @ (before @ BASE.prior + weighted @ targets), atol=1e-12
    )
    assert_allclose(result.posterior_sd, np.sqrt(np.diag(after)), atol=1e-12)


@pytest.mark.parametrize(
    ("stated", "share"),
    [("0%", 0), ("low", 0.25), ("medium", 0.5), ("high", 0.75), ("60%", 0.6), ("1", 1)],
)
@pytest.mark.parametrize("tau", [0.05, 0.5])
def test_confidence_is_the_share_of_the_way(stated, share, tau):
    result = M.allocate([f"XOM returns 13% with {stated} confidence"], tau=tau)

    prior = BASE.prior["XOM"]
    assert result.posterior["XOM"] == pytest.approx(prior + share * (0.10 - prior), abs=1e-12)


def test_no_confidence_gives_the_benchmark():
    result = M.allocate(
        ["XOM returns 13% with 0% confidence"], long_only=False, fully_invested=False
    )

    assert_allclose(result.weights, M.benchmark, atol=1e-10)


def test_the_reader_is_told_about_tau_and_the_covariance():
    notices = " ".join(M.allocate(["XOM returns 13%"], tau=0.1).notices)

    assert "tau cancels" in notices
    assert "predictive covariance" in notices


@pytest.mark.parametrize(
    ("text", "pick", "target", "sd"),
    [
        ("AAPL beats cash by 4% ± 2%", {"AAPL": 1}, 0.04, 0.02),
        ("AAPL returns 7% +- 200bp", {"AAPL": 1}, 0.04, 0.02),
        (
            "XOM trails BRK-B by 1% to 4%",
            {"BRK-B": 1, "XOM": -1},
            0.025,
            0.015 / 1.6448536269514722,
        ),
        (
            "LLY beats 40% MRK + 60% PFE by -1% ± 1%",
            {"LLY": 1, "MRK": -0.4, "PFE": -0.6},
            -0.01,
            0.01,
        ),
        ("Energy beats cash by 2% ± 1%", M.caps[2:4] / M.caps[2:4].sum(), 0.02, 0.01),
        ("XOM beats benchmark by 2% ± 1%", (M.caps.index == "XOM") - M.benchmark, 0.02, 0.01),
    ],
)
def test_words_match_matrices(text, pick, target, sd):
    raw = M.allocate(P=pd.Series(pick), q=[target], Omega=[sd**2])

    assert_allclose(M.allocate([text]).posterior, raw.posterior, atol=1e-14)


def test_certain_views_may_repeat_and_imply_each_other():
    needed = sure("LLY beats MRK by 1%", "MRK beats PFE by 2%")

    result = M.allocate(needed + sure("LLY beats PFE by 3%", "LLY beats MRK by 1%"))

    assert_allclose(result.posterior, M.allocate(needed).posterior, atol=1e-12)
    assert result.posterior["LLY"] - result.posterior["PFE"] == pytest.approx(0.03)


@pytest.mark.parametrize(
    "clash",
    [
        ["XOM returns 5%", "XOM returns 7%"],
        ["LLY beats MRK by 1%", "MRK beats PFE by 1%", "PFE beats LLY by 1%"],
        ["LLY > MRK", "MRK > PFE", "PFE > LLY"],
    ],
)
def test_certain_views_that_clash_are_named(clash):
    with pytest.raises(pf.InputError) as raised:
        M.allocate(sure("AAPL returns 9%", *clash))

    assert all(view in str(raised.value) for view in clash)
    assert "AAPL" not in str(raised.value)


def test_uncertain_views_that_clash_blend_with_a_warning():
    result = M.allocate(["XOM beats cash by 5%", "XOM beats cash by 7%"])

    assert result.posterior["XOM"] == pytest.approx((BASE.prior["XOM"] + 0.12) / 3)
    assert any("conflict" in notice for notice in result.notices)


def test_only_raw_views_count_twice():
    pick = np.eye(8)[:1]
    twice = M.allocate(P=np.vstack([pick, pick]), q=[0.1, 0.1], Omega=[0.002, 0.002])
    in_words = M.allocate(["XOM beats CVX by 2%", "CVX beats XOM by -2%", "XOM beats CVX by 2%"])

    assert_allclose(twice.posterior, M.allocate(P=pick, q=[0.1], Omega=[0.001]).posterior)
    assert_allclose(in_words.posterior, M.allocate(["XOM beats CVX by 2%"]).posterior)


def test_a_view_far_from_the_prior_is_flagged():
    result = M.allocate(["XOM returns 45%"])

    assert any("Far from the prior" in notice for notice in result.notices)
    assert result.conflict.p_value < 0.001
    assert result.views["surprise"].iloc[0] == pytest.approx(result.conflict.statistic**0.5)


def test_a_certain_ranking_holds_strictly():
    worst_first = BASE.prior.sort_values().index[[0, 3, 7]]

    result = M.allocate(sure(" > ".join(worst_first)))

    assert (np.diff(result.posterior[worst_first]) < -0.005).all()
    assert len(result.attribution.columns) == 3
    assert_allclose(result.posterior_attribution.sum(axis=1), result.posterior - result.prior)


def test_floors_and_ceilings():
    result = M.allocate(sure("XOM returns at least 15%", "AAPL beats LLY by at most -5%"))

    assert result.posterior["XOM"] > 0.12
    assert result.posterior["AAPL"] - result.posterior["LLY"] < -0.05


def test_views_on_risk_move_the_covariance_and_no_mean():
    result = M.allocate(sure("XOM volatility 40%", "correlation of LLY and MRK <= 0"))

    covariance = result.covariance
    assert covariance.loc["XOM", "XOM"] == pytest.approx(0.16, rel=1e-6)
    assert covariance.loc["LLY", "MRK"] == pytest.approx(0, abs=1e-7)
    assert_allclose(result.posterior, BASE.prior)
    assert result.weights["XOM"] < 0.5 * M.benchmark["XOM"]
    assert_allclose(
        result.attribution["views' effect on risk"], result.weights - M.benchmark, atol=1e-9
    )
    assert any("effective scenarios" in notice for notice in result.notices)


def test_a_view_on_a_tail():
    result = M.allocate(sure("chance that XOM falls 10% in a month is 15%"))

    view = result.views.iloc[0]
    assert view["prior"] < 0.1
    assert view["posterior"] == pytest.approx(0.15, abs=1e-6)
    assert result.weights["XOM"] < M.benchmark["XOM"]


def test_student_t_shrinks_weights_when_views_surprise():
    loose = {"long_only": False, "fully_invested": False}
    normal = M.allocate(["XOM returns 30%"], **loose)

    student = M.allocate(["XOM returns 30%"], student_t=5, **loose)

    scale = (5 - 2 + normal.conflict.statistic) / (5 + 1 - 2)
    assert scale > 1.5
    assert_allclose(student.posterior, normal.posterior)
    assert_allclose(student.weights, normal.weights / scale, atol=1e-10)


def test_a_view_on_a_factor_moves_assets_by_their_loadings():
    random = np.random.default_rng(3)
    loadings = pd.DataFrame(
        {"Market": random.uniform(0.7, 1.3, 8), "Value": random.normal(size=8)}, NAMES
    )
    factors = np.diag([0.16, 0.08]) ** 2
    model = pf.FactorCovariance(loadings, np.full(8, 0.04), factors)
    prior = M.allocate(covariance=model)

    result = M.allocate(["Value returns 3%"], covariance=model, cash_rate=None)

    premium = prior.risk_aversion * 0.08**2 * (loadings["Value"] @ M.benchmark)
    assert_allclose(result.posterior - prior.prior, loadings["Value"] * (0.03 - premium) / 2)
    assert_allclose(result.attribution.sum(axis=1), result.weights - M.benchmark, atol=1e-9)
