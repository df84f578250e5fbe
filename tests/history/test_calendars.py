"""Frequency, windows, gaps and calendars."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

from priorfolio.core.errors import InputError
from tests.history.helpers import daily, monthly, prepared, returns_of, said, walk


@pytest.mark.parametrize(
    ("frequency", "per_year"),
    [
        ("D", 365.25),
        ("B", 365.25 * 5 / 7),
        ("W-FRI", 52),
        ("2W", 26),
        ("BME", 12),
        ("QE", 4),
        ("YE", 1),
    ],
)
def test_frequency_comes_from_the_dates(frequency, per_year):
    prices = walk(pd.date_range("1980-01-01", periods=40, freq=frequency))
    history = prepared(prices, window=None)
    assert history.returns.periods_per_year == pytest.approx(per_year, rel=1e-12)
    assert_allclose(history.returns.values, returns_of(prices))


def test_holidays_lower_the_count_and_are_no_gaps():
    prices = daily(1305)
    prices = prices[np.arange(1305) % 29 != 7]
    history = prepared(prices, window=None)
    years = (prices.index[-1] - prices.index[0]).days / 365.25
    assert history.returns.periods_per_year == pytest.approx((len(prices) - 1) / years, abs=0.5)
    assert len(history.notices) == 1
    assert prepared(prices, periods_per_year=252).returns.periods_per_year == 252


@pytest.mark.parametrize("frequency", ["ME", "BME", "MS", "BMS"])
def test_five_years_are_sixty_months(frequency):
    prices = walk(pd.date_range("2010-01-01", periods=120, freq=frequency))
    assert {len(prepared(prices, as_of=day).returns.dates) for day in prices.index[61:]} == {60}


@pytest.mark.parametrize("prices", [daily(), monthly()])
def test_missing_rows_are_not_one_period(prices):
    history = prepared(prices.drop(prices.index[20:35]))
    assert_allclose(history.returns.values, returns_of(prices).drop(prices.index[20:36]))
    assert history.returns.periods_per_year == prepared(prices).returns.periods_per_year
    assert "no asset has data between" in said(history)


def test_an_unfinished_month_gives_the_price_but_no_return():
    prices = monthly()
    prices = prices.rename({prices.index[-1]: prices.index[-2] + pd.Timedelta(days=6)})
    history = prepared(prices)
    assert_allclose(history.returns.values, returns_of(prices)[:-1])
    assert_allclose(history.last_prices, prices.iloc[-1])
    assert history.last_date == prices.index[-1]


def test_weekly_then_daily():
    weeks = pd.date_range("2019-01-04", periods=30, freq="W-FRI")
    prices = walk(weeks.append(pd.bdate_range("2019-07-29", periods=400)))
    with pytest.raises(InputError, match="changes at 2019-07-29"):
        prepared(prices)
    assert prepared(prices, window=1).returns.periods_per_year == pytest.approx(260.9, abs=0.1)


def test_a_monthly_fund_among_daily_prices():
    prices = daily()
    prices.loc[~prices.index.is_month_end, "B"] = np.nan
    with pytest.raises(InputError, match="B come less often"):
        prepared(prices)


def test_national_holidays_are_aligned():
    prices = daily()
    prices.iloc[5::30, 0] = prices.iloc[17::40, 1] = np.nan
    assert_allclose(prepared(prices).returns.values, returns_of(prices.dropna()))


def test_one_lost_price_costs_the_others_nothing():
    prices = daily()
    prices.iloc[50, 0] = np.nan
    assert_allclose(prepared(prices).returns.values, returns_of(prices))


def test_scattered_holes_stay_holes_with_few_notices():
    prices = daily(names=range(200))
    prices = prices.mask(np.random.default_rng(0).random(prices.shape) < 0.02)
    history = prepared(prices)
    assert_allclose(history.returns.values, returns_of(prices))
    assert len(said(history)) < 2000


def test_weekend_returns_are_compounded():
    prices = walk(pd.date_range("2021-01-04", periods=96))
    weekdays = prices[prices.index.day_of_week < 5]
    returns = returns_of(prices).assign(A=returns_of(weekdays).A)
    assert_allclose(prepared(returns, "returns").returns.values, returns_of(weekdays), atol=1e-14)
