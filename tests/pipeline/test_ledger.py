"""Views that arrive over time."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import priorfolio as pf
from tests.worlds import NAMES, ledger, world

M = world()
BASE = M.allocate()
TODAY, VIEW = "2026-12-25", "XOM beats cash by 12%"


def ago(days):
    return pd.Timestamp(TODAY) - pd.Timedelta(days=days)


def moved(result):
    """The share of a fresh, half-confident VIEW's move that is left."""
    return (result.posterior["XOM"] - BASE.prior["XOM"]) / ((0.12 - BASE.prior["XOM"]) / 2)


def test_views_dated_today_are_plain_black_litterman():
    texts = [VIEW, "Tech beats Health by 2% ± 1%"]

    dated = M.allocate(ledger(*((TODAY, "Ana", text) for text in texts)))

    assert_allclose(dated.weights, M.allocate(texts).weights, atol=1e-12)
    assert dated.attribution.columns[0] == f"Ana: {VIEW}"


@pytest.mark.parametrize(
    ("days", "horizon", "half_life", "left"),
    [
        (100, None, None, 1 - 100 / 365.25),
        (100, "10y", None, 1 - 100 / 3652.5),
        (100, "3m", None, 0.0),
        (365, None, None, 0.25 / 365.25),
        (500, None, "6m", 0.5 ** (1000 / 365.25)),
        (100, "3m", "6m", 0.0),
    ],
)
def test_a_view_fades(days, horizon, half_life, left):
    result = M.allocate(ledger((ago(days), "Ana", VIEW, None, horizon)), half_life=half_life)

    assert moved(result) == pytest.approx(left, abs=1e-12)
    assert any("Past their horizon" in notice for notice in result.notices) == (left == 0)


def test_old_views_match_a_kalman_filter_run_step_by_step():
    rows = [(200, "XOM", 0.12), (90, "CVX", 0.01), (10, "AAPL", 0.09)]
    views = ledger(
        *(
            (ago(d), "Ana", f"{name} beats cash by {q} ± 3%".replace(f"{q}", f"{q:.0%}"))
            for d, name, q in rows
        )
    )
    stationary = 0.05 * BASE.covariance.to_numpy()
    mean, covariance, then = np.zeros(8), stationary, rows[0][0]
    for days, name, target in [*rows, (0, None, None)]:
        decay, then = 0.5 ** ((then - days) / 365.25 / 0.5), days
        mean, covariance = decay * mean, decay**2 * covariance + (1 - decay**2) * stationary
        if name:
            j = NAMES.index(name)
            gain = covariance[j] / (covariance[j, j] + 0.03**2)
            mean = mean + gain * (target - BASE.prior[name] - mean[j])
            covariance = covariance - np.outer(gain, covariance[j])

    result = M.allocate(views, half_life="6m")

    assert_allclose(result.posterior, BASE.prior + mean, atol=1e-12)
    assert_allclose(result.posterior_sd, np.sqrt(np.diag(covariance)), atol=1e-12)
    assert_allclose(result.attribution.sum(axis=1), result.weights - M.benchmark, atol=1e-9)


@pytest.mark.parametrize(
    ("earlier", "why"),
    [
        ((ago(30), "Ana", "XOM returns 1%"), "Replaced"),
        ((ago(30), "ana ", "XOM returns 1%", "high", "10y"), "Replaced"),
        ((TODAY, "Ana", VIEW), "Entered twice"),
    ],
)
def test_an_analyst_has_one_view_on_one_thing(earlier, why):
    result = M.allocate(ledger(earlier, (TODAY, "Ana", VIEW)))

    assert moved(result) == pytest.approx(1)
    assert any(why in notice for notice in result.notices)


def test_another_analyst_replaces_nothing():
    assert moved(M.allocate(ledger((TODAY, "Bo", VIEW), (TODAY, "Ana", VIEW)))) == pytest.approx(
        4 / 3
    )


def test_an_expired_revision_does_not_revive_the_view_before_it():
    views = ledger(
        (ago(300), "Ana", VIEW, None, "10y"), (ago(200), "Ana", "XOM returns 5%", None, "1m")
    )

    assert moved(M.allocate(views)) == pytest.approx(0)


@pytest.mark.parametrize(
    ("view", "withdrawal"),
    [
        (VIEW, "withdraw XOM"),
        (VIEW, f"Withdraw {VIEW}"),
        ("Energy beats Tech by 3%", "withdraw Tech beats Energy"),
        ("LLY > MRK > PFE", "withdraw LLY > MRK > PFE"),
        ("XOM volatility 40%", "withdraw XOM volatility"),
    ],
)
def test_withdrawal(view, withdrawal):
    views = ledger((ago(30), "Ana", view), (ago(5), "Ana", withdrawal))

    assert_allclose(M.allocate(views).weights, M.benchmark, atol=1e-10)
    assert len(M.allocate(views, as_of=ago(6)).views) == 1


def test_a_withdrawal_that_misses_is_named():
    result = M.allocate(ledger((ago(30), "Ana", VIEW), (ago(5), "Bo", "withdraw XOM")))

    assert len(result.views) == 1
    assert any("Withdrawing no earlier view" in notice for notice in result.notices)


def test_nothing_after_the_as_of_date_is_seen():
    past = ledger((ago(100), "Ana", VIEW))
    future = ledger((ago(100), "Ana", VIEW), (ago(3), "Ana", "Nonsense returns 99"))
    spoilt = M.returns.copy()
    spoilt.iloc[-5:] *= -3

    result = M.allocate(future, returns=spoilt, as_of=ago(70))

    expected = M.allocate(past, returns=M.returns.iloc[:-10])
    assert_allclose(result.weights, expected.weights, atol=1e-14, rtol=0)  # layouts round apart


def test_the_as_of_date_follows_the_latest_view():
    assert M.allocate(ledger((ago(-3), "Ana", VIEW))).as_of == ago(-3)
    with pytest.raises(pf.InputError, match="--as-of"):
        M.allocate(ledger((ago(-46), "Ana", VIEW)))


def test_a_price_target_counts_from_the_price_on_its_date():
    target = 1.21 * M.prices.loc[ago(70), "XOM"]
    views = ledger(
        (ago(68), "Ana", f"XOM reaches {target:.12f}", None, "2y"),
        (TODAY, "Bo", "CVX reaches 9999"),
    )

    result = M.allocate(views, prices=M.prices)

    assert result.views["view"].tolist() == pytest.approx([0.10 - 0.03])
    assert any("CVX reaches 9999" in notice and "split" in notice for notice in result.notices)
    with pytest.raises(pf.InputError, match="history of prices"):
        M.allocate(views)


def test_learning_from_returns_matches_the_filter():
    views = ledger((ago(140), "Ana", VIEW), (ago(21), "Bo", "Tech beats Health by 2% ± 1%"))
    arguments = {"views": views, "assets": M.assets, "benchmark": M.caps, "cash_rate": "3%"}
    filtered = pf.filter_drift(M.returns, BASE.covariance, BASE.prior, **arguments)

    result = M.allocate(views, learn_from_returns=True)

    assert_allclose(result.posterior, filtered.mean.iloc[-1], atol=1e-10)
    assert_allclose(result.posterior_sd, filtered.sd.iloc[-1], atol=1e-10)
    assert result.attribution["past returns"].abs().max() > 1e-3
    assert_allclose(result.attribution.sum(axis=1), result.weights - M.benchmark, atol=1e-9)
    free = M.allocate(views, learn_from_returns=True, long_only=False, fully_invested=False)
    direct = np.linalg.solve(free.risk_aversion / 1.05 * free.predictive_covariance, free.posterior)
    assert_allclose(free.weights, direct, atol=1e-10)


@pytest.mark.parametrize(
    ("row", "message"),
    [
        (("01/02/2026", "Ana", VIEW), "row 2.*only one reading"),
        ((ago(400), "Ana", VIEW, None, "-3m"), "row 2.*span of time"),
        ((TODAY, "Ana", VIEW, 60), "row 2.*outside 0 to 1"),
        ((TODAY, "Ana", VIEW, "sure-ish"), "row 2.*not a confidence"),
        ((TODAY, "Ana", f"{VIEW} ± 1%", "high"), "row 2.*both a range and a confidence"),
    ],
)
def test_a_bad_row_is_named(row, message):
    with pytest.raises(pf.InputError, match=message):
        M.allocate(ledger((TODAY, "Bo", VIEW), row))


def test_too_many_live_views_are_refused():
    with pytest.raises(pf.InputError, match="live views is past the limit of 5,000"):
        M.allocate(ledger(*((TODAY, f"analyst {number}", VIEW) for number in range(5001))))


def test_dates_in_the_index_are_not_lost():
    views = pd.Series([VIEW], pd.DatetimeIndex([ago(3)]))

    assert M.allocate(views, as_of=ago(7)).views.empty
    assert M.allocate(views.to_frame("view"), as_of=ago(7)).views.empty
    with pytest.raises(pf.InputError, match="have dates"):
        M.allocate(P=pd.DataFrame({"XOM": 1.0}, views.index), q=[0.1])


def test_another_column_is_a_note_unless_it_may_be_a_missing_one():
    views = pd.DataFrame({"view": [VIEW], "rationale": ["cheap"]})

    assert any("rationale" in notice for notice in M.allocate(views).notices)
    with pytest.raises(pf.InputError, match='Did you mean "confidence"'):
        M.allocate(views.assign(conviction="high"))
