"""`filter_drift`, against brute force, the general filter and the main job."""

import tracemalloc

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose

import priorfolio as pf
from priorfolio.core.returns import Returns
from priorfolio.core.table import Table
from priorfolio.core.universe import Universe
from priorfolio.drift import (
    DriftModel,
    ExpertOpinion,
    Observations,
    filter_path,
    learn_from_returns,
)
from priorfolio.language.names import Vocabulary
from priorfolio.views.evidence import Picker
from priorfolio.views.ledger import Ledger
from tests.drift.joint import Joint, prior_of, random_covariance

NAMES = ["A", "B", "C"]
EXTRAS = ["Ana", "Bo", ""], ["", "high"], ["", "3w", "2m"]  # analysts, confidences, horizons
A_OVER_B = [1.0, -1.0, 0.0]


def market(seed=0, periods=8, size=3, freq="ME"):
    rng, names = np.random.default_rng(seed), [chr(65 + k) for k in range(size)]
    dates = pd.date_range("2021-01-31", periods=periods, freq=freq)
    returns = rng.normal(0, {"ME": 0.05, "B": 0.01, "D": 0.01}[freq], (periods, size))
    risk = pd.DataFrame(random_covariance(rng, size), names, names)
    return pd.DataFrame(returns, dates, names), risk, pd.Series(rng.uniform(0, 0.08, size), names)


def table(*rows):
    columns = ["date", "view", "analyst", "confidence", "horizon"]
    return pd.DataFrame([dict(zip(columns, row, strict=False)) for row in rows])


def month_time(returns, date):
    """Years since the opening: months are equal, and a date lies in proportion inside its own."""
    days = (returns.index - returns.index[0]).days
    day = (pd.Timestamp(date) - returns.index[0]).days
    return 1 / 12 + (day / 365.25 if day < 0 else np.interp(day, days, np.arange(len(days))) / 12)


def assert_equals(result, means, covariances):
    assert_allclose(result.mean, means, rtol=0, atol=1e-11)
    assert_allclose(result.sd**2, np.diagonal(covariances, axis1=1, axis2=2), rtol=0, atol=1e-12)


@pytest.mark.parametrize("holes", ["none", "rows", "cells"])
@pytest.mark.parametrize(("tau", "half_life"), [(0.05, 0.5), (40.0, 3.0), (0.5, 0.02)])
@pytest.mark.parametrize("size", [3, 5])
def test_a_ledger_equals_brute_force(size, tau, half_life, holes):
    returns, risk, mean = market(1, periods=7, size=size)
    if holes != "none":
        returns.iloc[3] = np.nan
    if holes == "cells":
        returns.iloc[:2, 0] = returns.iloc[2, 1] = returns.iloc[5:, 2] = np.nan
    lives = [  # the row, its pick on A and B, target, confidence, and the day it ends
        (("2020-06-01", "A beats B by 2%", "Ana"), [1, -1], 0.02, 0.5, "2021-03-10"),
        (("2020-09-01", "B returns 9%", "Bo", "75%"), [0, 1], 0.06, 0.75, None),
        (("2021-03-10", "B beats A by 5%", "Ana", "low"), [-1, 1], 0.05, 0.25, None),
        (("2021-03-20", "A returns 1%", "Cy", None, "2m"), [1, 0], -0.02, 0.5, "2021-05-20"),
        (("2021-04-30", "A beats cash by 7%", "Di", "100%", "6w"), [1, 0], 0.07, 1, "2021-06-11"),
        (("2021-05-31", "A beats B by 2%", "Bo"), [1, -1], 0.02, 0.5, None),
    ]
    times, model = np.arange(1, 8) / 12, DriftModel.from_half_life(mean, risk, tau, half_life)
    joint = Joint(model).add_returns(times, returns.to_numpy() - 0.03 / 12)
    for row, pair, target, confidence, end in lives:
        pick = np.pad(pair, (0, size - 2))
        noise = tau * (pick @ risk @ pick) * (1 / confidence - 1)
        until = month_time(returns, end) if end else np.inf
        joint.add_opinion(month_time(returns, row[0]), pick, target, noise, until=until)
    views = table(*(life[0] for life in lives))
    result = pf.filter_drift(
        returns,
        risk,
        mean,
        views=views,
        tau=f"{100 * tau}%",
        half_life=f"{half_life}y",
        cash_rate="3%",
    )
    assert_equals(result, *joint.solve(times)[:2])


@settings(max_examples=25)
@given(
    seed=st.integers(0, 10**6),
    size=st.integers(1, 7),
    count=st.integers(0, 6),
    tau=st.sampled_from([1e-4, 0.05, 2.0]),
    half_life=st.sampled_from([0.01, 0.5, 50.0]),
    lost=st.sampled_from([0.0, 0.0, 0.03]),
)
def test_raw_picks_equal_the_general_filter(seed, size, count, tau, half_life, lost):
    returns, risk, mean = market(seed, 70, size, "B")
    rng = np.random.default_rng(seed + 1)
    returns = returns.mask(rng.random(returns.shape) < lost)
    rows, picks = rng.integers(0, 70, count), rng.normal(size=(count, size)) + 0.5
    picks /= np.abs(picks).max(axis=1, keepdims=True)
    targets, noise = rng.normal(0, 0.05, count), rng.uniform(1e-5, 1e-2, count)
    views = pd.DataFrame(picks, returns.index[rows], returns.columns), targets, noise
    result = pf.filter_drift(
        returns, risk, mean, views=views, tau=f"{100 * tau}%", half_life=f"{half_life}y"
    )
    times = np.arange(1, 71) / (365.25 * 5 / 7)
    opinions = [
        ExpertOpinion(times[row], z, variance, picks=pick)
        for row, z, variance, pick in zip(rows, targets, noise, picks, strict=True)
    ]
    model = DriftModel.from_half_life(mean, risk, tau, half_life)
    path = filter_path(model, Observations(times, returns, opinions))
    assert_equals(result, path.mean, path.covariance)


def test_correlated_views_of_one_date():
    returns, risk, mean = market()
    picks, noise = np.eye(3)[:2], np.array([[2e-3, 1e-3], [1e-3, 3e-3]])
    views = pd.DataFrame(picks, ["2021-04-12"] * 2, NAMES), [0.1, 0.0], noise
    times, model = np.arange(1, 9) / 12, DriftModel.from_half_life(mean, risk)
    opinion = ExpertOpinion(month_time(returns, "2021-04-12"), [0.1, 0.0], noise, picks=picks)
    path = filter_path(model, Observations(times, returns, [opinion]))
    assert_equals(pf.filter_drift(returns, risk, mean, views=views), path.mean, path.covariance)


def test_the_worked_example():
    returns = pd.DataFrame({"A": [0.03]}, pd.to_datetime(["2021-01-31"]))
    views = table(("2021-01-31", "A beats cash by 10% ± 5%"))
    result = pf.filter_drift(
        returns, [[0.04]], [0.05], views=views, tau=1 / 16, half_life=np.log(2), periods_per_year=12
    )
    assert result.mean.iloc[0, 0] == pytest.approx(0.07571273, abs=5e-9)
    assert result.sd.iloc[0, 0] ** 2 == pytest.approx(0.00124701, abs=5e-9)


def test_fresh_views_with_no_news_from_returns_are_the_main_jobs_posterior():
    returns, risk, _ = market()
    assets = pd.DataFrame({"benchmark": [0.5, 0.3, 0.2], "sector": ["X", "X", "Y"]}, NAMES)
    said = ["X beats Y by 3% ± 2%", "C returns 9%", "A beats benchmark by 1%"]
    common = {"assets": assets, "cash_rate": 0.02, "views": said}
    main = pf.allocate(covariance=risk, **common)
    expected = returns * 0 + (main.prior + 0.02) / 12
    result = pf.filter_drift(expected, risk, main.prior, half_life=1e-13, **common)
    assert_allclose(result.mean.iloc[-1], main.posterior, rtol=0, atol=1e-12)
    assert_allclose(result.sd.iloc[-1], main.posterior_sd, rtol=0, atol=1e-12)


LEDGER = table(
    ("2021-02-06", "A beats B by 4%", "Ana"),  # a Saturday
    ("2021-03-01", "C beats cash by 9%", "Bo", "high", "1m"),
    ("2021-04-06", "A beats B by -1%", "Ana"),
    ("2021-05-03", "B beats cash by 1%", "Cy", "100%"),
)


@pytest.mark.parametrize("rows", [8, 25, 45, 66])
def test_nothing_later_is_used(rows):
    returns, risk, mean = market(2, 90, freq="B")
    returns.iloc[20:40, 1] = 0.0
    returns.iloc[70:, 2] = np.nan
    whole = pf.filter_drift(returns, risk, mean, views=LEDGER)
    known = LEDGER[pd.to_datetime(LEDGER.date) <= returns.index[rows - 1]]
    early = pf.filter_drift(returns[:rows], risk, mean, views=known)
    assert_allclose(early.mean, whole.mean[:rows], rtol=0, atol=1e-14)
    assert_allclose(early.sd, whole.sd[:rows], rtol=0, atol=1e-8)


def test_repeats_and_order_change_nothing():
    returns, risk, mean = market(3, 90, freq="B")
    once = pf.filter_drift(returns, risk, mean, views=LEDGER).mean
    mirrored = table(("2021-02-06", "B trails A by 4%", " ana"))
    twice = pd.concat([LEDGER[::-1], mirrored, LEDGER])
    again = pf.filter_drift(returns.iloc[::-1, ::-1], risk, mean[::-1], views=twice).mean
    assert_allclose(again[NAMES], once, rtol=0, atol=1e-14)
    assert once.index.equals(returns.index)


def test_a_weekend_view_counts_from_monday():
    returns, risk, mean = market(3, 20, freq="B")
    saturday, monday = (
        pf.filter_drift(returns, risk, mean, views=table((day, "A beats B by 9%"))).mean
        for day in ("2021-02-06", "2021-02-08")
    )
    assert saturday.equals(monday)
    assert_allclose(saturday[:5], pf.filter_drift(returns, risk, mean).mean[:5], atol=1e-15)


def test_a_revision_with_no_confidence_takes_the_view_out():
    returns, risk, mean = market()
    views = table(("2021-02-28", "A beats B by 9%"), ("2021-05-31", "A beats B by 9%", "", "0%"))
    told, alone = (pf.filter_drift(returns, risk, mean, views=v).mean for v in (views, None))
    assert (told - alone).abs().max(axis=1).gt(1e-12).tolist() == [0, 1, 1, 1, 0, 0, 0, 0]


def test_cash_comes_off_once_and_stays_riskless():
    returns, risk, mean = market()
    total, excess = (table(("2021-03-31", v)) for v in ("A returns 9%", "A beats cash by 5%"))
    assets = pd.DataFrame({"kind": ["", "", "cash", ""]}, ["A", "B", "Bills", "C"])
    with_bills = pf.filter_drift(
        (returns + 0.04 / 12).assign(Other=1.0),
        risk,
        {**mean, "Bills": 0.0},
        views=total,
        cash_rate="4%",
        assets=assets,
    )
    plain = pf.filter_drift(returns, risk, mean, views=excess)
    assert_allclose(with_bills.mean[NAMES], plain.mean, atol=1e-15)
    assert not with_bills.mean.Bills.any()
    assert not with_bills.sd.Bills.any()
    assert "taken as in excess of cash" in " ".join(plain.notices)


def test_absent_months_blank_weekends_and_stale_prices_are_no_zeros():
    returns, risk, mean = market(periods=12)
    blank = returns.mask(returns.index.to_series().dt.month == 5, axis=0)
    expected = pf.filter_drift(blank, risk, mean).mean.drop(returns.index[4])
    assert_allclose(pf.filter_drift(blank.dropna(), risk, mean).mean, expected, atol=1e-15)
    daily = market(periods=60, freq="B")[0]
    padded = pf.filter_drift(daily.asfreq("D"), risk, mean).mean
    assert_allclose(padded, pf.filter_drift(daily, risk, mean).mean, atol=1e-14)
    daily.iloc[10:, 0] = 0.0
    stale = pf.filter_drift(daily, risk, mean).mean
    daily.iloc[19:, 0] = np.nan
    assert_allclose(stale, pf.filter_drift(daily, risk, mean).mean, atol=1e-15)


def test_plain_arrays():
    returns, risk, mean = market()
    bare = pf.filter_drift(returns.to_numpy(), risk.to_numpy(), mean.values, periods_per_year=12)
    assert_allclose(bare.mean, pf.filter_drift(returns, risk, mean).mean, atol=1e-15)


def test_a_factor_model_stays_small_and_equals_its_dense_form():
    rng = np.random.default_rng(4)

    def run(size, dense):
        names = [f"S{k}" for k in range(size)]
        loadings = pd.DataFrame(np.random.default_rng(size).normal(0, 0.1, (size, 3)), names)
        risk = pf.FactorCovariance(loadings, np.full(size, 0.04))
        frame = pd.DataFrame(values[:, :size], market(periods=24)[0].index, names)
        views = table(
            ("2021-05-14", "S1 beats benchmark by 3%"), ("2022-01-31", "S2 beats S3 by 2%")
        )
        risk = risk.to_frame() if dense else risk
        result = pf.filter_drift(frame, risk, 0.05, views=views, benchmark=np.ones(size))
        return np.array([result.mean, result.sd])

    values = rng.normal(0, 0.06, (24, 6000))
    assert_allclose(run(12, False), run(12, True), atol=1e-14)
    tracemalloc.start()
    run(6000, False)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 6000**2  # an eighth of one dense matrix


RETURNS, RISK, MEAN = market(periods=30)
CERTAIN = [("2021-03-31", f"A beats B by {k}%", name, "100%") for k, name in enumerate("XY")]
PICKS = pd.DataFrame([A_OVER_B] * 2, RETURNS.index[:2], NAMES)


@pytest.mark.parametrize(
    ("changes", "words"),
    [
        ({"views": table(CERTAIN[0], ("03/04/2021", "A beats B by 1%"))}, "views, row 2"),
        ({"views": table(("soon", "A beats B by 1%"))}, "views, row 1"),
        ({"views": table(("2021-03-04", "A beats B by 1%", "", "", "-6m"))}, "views, row 1"),
        ({"views": table(("2021-03-04", "Z beats B by 1%"))}, 'called "Z"'),
        ({"views": ["A returns 5%"]}, "cash_rate"),
        ({"views": ["A beats benchmark by 1%"]}, "benchmark="),
        ({"views": table(*CERTAIN)}, "contradict"),
        ({"views": table(CERTAIN[0], (*CERTAIN[1], "3m"))}, "contradict"),
        ({"views": (np.array([A_OVER_B]), [0.01])}, "P: the picks have no dates"),
        ({"views": (PICKS, [0.01, 0.02], [[2e-3, 1e-3], [1e-3, 2e-3]])}, "Omega: views of diff"),
        ({"views": (PICKS, pd.Series([0.01, 0.02], PICKS.index[::-1]))}, "q: the index"),
        ({"covariance": RISK * 0 + 0.04}, "covariance: the matrix is not positive definite"),
        ({"covariance": RISK * 0 + 0.05 - 0.01 * np.eye(3)}, "covariance: the matrix is not"),
        ({"covariance": RISK / 12}, "covariance: the returns vary"),
        ({"covariance": RISK.iloc[:2, :2]}, "covariance: nothing for C"),
        ({"mean": MEAN * 100}, "mean, A"),
        ({"mean": MEAN[:2]}, "mean: nothing for C"),
        ({"returns": RETURNS * 100}, "look like percentages"),
        ({"returns": 100 * (1 + RETURNS).cumprod()}, "looks like prices"),
        ({"returns": RETURNS.assign(B=np.nan)}, "B has no data"),
        ({"returns": RETURNS.reset_index(drop=True)}, "periods_per_year"),
        ({"returns": RETURNS[:1]}, "periods_per_year"),
        ({"returns": RETURNS[:0]}, "no data"),
        ({"half_life": "-6m"}, "half_life"),
        ({"half_life": 126}, "half_life: 126 could be"),
        ({"half_life": None}, "half_life"),
        ({"tau": -1}, "tau"),
    ],
)
def test_bad_input_is_named(changes, words):
    with pytest.raises(pf.InputError, match=words):
        pf.filter_drift(**{"returns": RETURNS, "covariance": RISK, "mean": MEAN, **changes})


def test_real_prices_with_late_listings(market_data):
    prices = pd.read_csv(market_data / "stocks/late_listings.csv.gz", index_col=0, parse_dates=True)
    returns = prices.loc["2009":].pct_change(fill_method=None)
    risk, views = 252 * returns.dropna().cov(), table(("2013-06-03", "AAPL beats GE by 5%"))
    result = pf.filter_drift(returns, risk, 0.06, views=views)
    early = pf.filter_drift(returns[:"2014"], risk, 0.06, views=views)
    assert result.periods_per_year == 252
    assert_allclose(early.mean, result.mean[:"2014"], rtol=0, atol=1e-13)
    times, pick = np.arange(1, len(early.mean) + 1) / 252, 1.0 * (risk.index == "AAPL")
    pick -= risk.index == "GE"
    time = times[returns.index.get_loc("2013-06-03")]
    opinion = ExpertOpinion(time, 0.05, 0.05 * (pick @ risk @ pick), picks=pick)
    model = DriftModel.from_half_life(np.full(20, 0.06), risk)
    path = filter_path(model, Observations(times, returns[:"2014"], [opinion]))
    assert_equals(early, path.mean, path.covariance)


def test_a_ledger_counts_on_each_date_what_the_main_job_counts():
    returns, risk, mean = market(5, 90, freq="B")
    rng, views = np.random.default_rng(5), ["A beats B by {}%", "B beats A by {}%", "C returns {}%"]
    ledger = table(
        *(
            (day, rng.choice(views).format(rng.integers(3)), *map(rng.choice, EXTRAS))
            for day in rng.choice(pd.date_range("2021-01-01", "2021-06-01", freq="5D"), 60)
        )
    )
    path = pf.filter_drift(returns, risk, mean, views=ledger, cash_rate=0.02)
    history = Returns(returns.index, returns.to_numpy(), path.periods_per_year)
    prior, words = prior_of(mean.to_numpy(), risk.to_numpy()), Vocabulary(Universe(risk.index))
    for date in returns.index[::7]:
        live = Ledger.of_table(Table(ledger, "views")).live(date, 0.5, words)[0]
        stated = Picker(words, np.ones(3) / 3, 0.02).views(live, prior)
        ages = np.array([opinion.age for opinion in live])
        belief, restated = learn_from_returns(
            prior, history.before(date), 0.02, 0.5, stated, ages, 0
        )
        assert_allclose(path.mean.loc[date], belief.condition(restated).posterior.mean, atol=1e-13)
