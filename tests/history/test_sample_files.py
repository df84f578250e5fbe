"""Each faulty sample file has its right outcome."""

import tomllib
from datetime import date

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from priorfolio.core.errors import InputError
from priorfolio.core.table import Table
from priorfolio.history.tidy import tidy_prices, tidy_returns
from priorfolio.risk.estimate import METHODS, estimate_risk
from tests.history.helpers import prepared, said


@pytest.fixture
def read(samples):
    return lambda name: pd.read_csv(samples / f"{name}.csv", index_col=0)


@pytest.fixture
def clean(read):
    return read("clean_returns").to_numpy()


def volatilities(history, method="auto"):
    count = history.returns.values.shape[1]
    risk = estimate_risk(history.returns, method, np.zeros(count, bool), range(count))
    return np.sqrt(risk.covariance.diagonal)


@pytest.mark.parametrize(
    ("name", "notice"),
    [
        ("clean", "59 monthly returns"),
        ("descending", "sorted"),
        ("dup_rows", "dropped 6 repeated rows"),
        ("fred", "dropped 3 empty rows"),
        ("day_first", "59 monthly returns"),
    ],
)
def test_same_as_clean(read, clean, name, notice):
    history = prepared(read(name))
    assert_allclose(history.returns.values, clean, atol=1e-9)
    assert history.returns.periods_per_year == 12
    assert notice in said(history)
    assert_array_equal(tidy_prices(Table(read(name), name)).frame, read("clean"))


@pytest.mark.parametrize(
    ("name", "kind", "message"),
    [
        ("returns_percent", "returns", "(?s)look like percentages.*percent = true"),
        ("clean", "returns", "looks like prices"),
        ("clean_returns", "prices", "looks like returns"),
        ("dup_conflict", "prices", "BRVO on 2021-06-30"),
        ("zero_price", "prices", "CHRL on 2021-02-28"),
        ("empty_column", "prices", "ECHO has no data"),
    ],
)
def test_refused_whatever_the_window(read, name, kind, message):
    with pytest.raises(InputError, match=message):
        prepared(read(name), kind, window=1)
    with pytest.raises(InputError, match=message):
        (tidy_prices if kind == "prices" else tidy_returns)(Table(read(name), name))


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("mixed_frequency", "changes at 2022-05-02"),
        ("short", "3 returns for 4 assets is too short"),
        ("split", "ALFA -77.3% on 2021-08-31"),
    ],
)
def test_refused_for_risk_but_readable(read, name, message):
    assert_array_equal(tidy_prices(Table(read(name), name)).frame, read(name))
    with pytest.raises(InputError, match=message):
        prepared(read(name))


def test_percent_once_declared(read, clean):
    history = prepared(read("returns_percent"), "returns", percent=True)
    assert_allclose(history.returns.values, clean, atol=1e-9)
    assert np.isnan(history.last_prices).all()
    with pytest.raises(InputError, match="decimals already"):
        prepared(read("clean_returns"), "returns", percent=True)
    with pytest.raises(InputError, match="looks like prices"):
        prepared(read("clean"), "returns", percent=True)


def test_yfinance_columns(samples, clean):
    frame = pd.read_csv(samples / "yfinance.csv", header=[0, 1], index_col=0)
    for columns in (frame, frame.swaplevel(axis=1)):
        history = prepared(columns, names=["ALFA", "BRVO", "CHRL", "DLTA"])
        assert_allclose(history.returns.values, clean[-35:], atol=1e-9)


@pytest.mark.parametrize("method", sorted(set(METHODS) - {"factor"}))
def test_late_listing_keeps_its_risk(read, clean, method):
    history = prepared(read("late_listing"))
    assert "CHRL (23 from 2022-02-28)" in said(history)
    assert_allclose(
        volatilities(history, method), volatilities(prepared(read("clean")), method), rtol=0.07
    )


@pytest.mark.parametrize(
    ("name", "asset", "last"), [("delisted", 1, "2022-06-30"), ("stale", 3, "2022-09-30")]
)
def test_ended_asset(read, clean, name, asset, last):
    history = prepared(read(name))
    assert history.ended == {asset: pd.Timestamp(last)}
    assert f"{read(name).columns[asset]} ({last})" in said(history)
    assert history.last_prices[asset] == read("clean").loc[last].iloc[asset]
    assert np.isnan(history.returns.values[history.returns.dates > last, asset]).all()
    true, found = clean.std(axis=0, ddof=1) * 12**0.5, volatilities(history)
    assert_allclose(np.delete(found, asset), np.delete(true, asset), rtol=1e-8)
    assert found[asset] == pytest.approx(true[asset], rel=0.08)


def test_move_across_a_gap_is_no_return(read, clean):
    history = prepared(read("gap"))
    missing = np.isnan(history.returns.values)
    assert list(history.returns.dates[missing[:, 0]].month) == [9, 10, 11]
    assert_allclose(history.returns.values[~missing], clean[~missing], atol=1e-9)
    assert "ALFA from 2020-09-30" in said(history)
    assert not history.ended


def test_split_lines_can_be_pasted(read, clean):
    with pytest.raises(InputError) as caught:
        prepared(read("split"))
    lines = [line for line in caught.value.hint.splitlines() if line.startswith(" ")]
    adjust, confirm, trust = map(tomllib.loads, lines)
    assert_allclose(prepared(read("split"), **adjust).returns.values, clean, atol=1e-9)
    for settings in (confirm, trust):
        assert prepared(read("split"), **settings).returns.values.min() < -0.77


def test_split_is_confirmed_or_out_of_sight(read):
    frame = read("split")
    declared = Table(frame, "prices", adjusted=frozenset({"ALFA"}))
    assert prepared(declared, names=frame.columns).returns.values.min() < -0.77
    assert prepared(frame.pct_change(), "returns").returns.values.min() < -0.77
    assert prepared(frame, window=2).returns.values.min() > -0.3
    assert prepared(frame, as_of="2021-08-30").returns.values.min() > -0.3
    later = prepared(frame, as_of="2021-08-30", splits={"ALFA": {date(2021, 8, 31): 4}})
    assert later.last_prices[0] == frame.ALFA["2021-07-31"]


def test_twins_are_named_and_treated_alike(read):
    frame = read("twin")
    history = prepared(frame)
    assert "ALFA = ALFA2" in said(history)
    risk = estimate_risk(history.returns, "auto", np.zeros(5, bool), frame.columns)
    weights = np.linalg.solve(risk.covariance.dense(), np.ones(5))
    assert weights[0] == pytest.approx(weights[4], rel=1e-6)


def test_mixed_calendar(read, clean):
    frame = read("mixed_calendar")
    history = prepared(frame)
    assert_allclose(history.returns.values[:, :4], clean, atol=1e-9)
    assert_allclose(history.returns.values[:, 4], frame.dropna().COIN.pct_change()[1:])
    assert history.returns.periods_per_year == pytest.approx(365.25 * 5 / 7)
