"""Whatever form a Python user's frame has, the numbers are the same, or it is refused."""

from datetime import date

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from priorfolio.core.errors import InputError
from priorfolio.core.table import Table
from priorfolio.history.prepare import column_names, last_date
from priorfolio.history.tidy import tidy_prices, tidy_returns
from tests.history.helpers import daily, monthly, prepared, returns_of

FORMS = {
    "dates": lambda f: f.set_axis(f.index.date),
    "periods": lambda f: f.to_period("M"),
    "zone": lambda f: f.tz_localize("Asia/Tokyo"),
    "closing time": lambda f: f.set_axis(f.index + pd.Timedelta(hours=16)),
    "integers": lambda f: f.set_axis(f.index.strftime("%Y%m%d").astype(int)),
    "integer months": lambda f: f.set_axis(f.index.strftime("%Y%m").astype(int)),
    "column": lambda f: f.rename_axis("Date").reset_index(),
    "unnamed column": lambda f: f.set_axis(f.index.astype(str)).reset_index().iloc[::-1],
    "last column": lambda f: f.reset_index(drop=True).assign(when=f.index),
    "nullable": lambda f: f.astype("Float64"),
    "object": lambda f: f.astype(object),
    "text": lambda f: f.astype(str),
    "two levels": lambda f: pd.concat({"Close": 2 * f, "Adj Close": f, "Volume": 0 * f}, axis=1),
    **{
        spelling: lambda f, spelling=spelling: f.set_axis(f.index.strftime(spelling))
        for spelling in ("%Y-%m", "%d/%m/%Y", "%m/%d/%y", "%b %d, %Y", "%Y-%m-%d 00:00:00-05:00")
    },
}


@pytest.mark.parametrize("form", FORMS)
def test_forms(form):
    prices = monthly()
    table = Table(FORMS[form](prices), "prices")
    tidy = tidy_prices(table).frame
    assert_allclose(tidy, prices, rtol=1e-14)
    assert list(tidy.index) == list(prices.index)
    assert list(column_names(table)) == list(tidy.columns) == list("ABC")
    assert last_date(table) == prices.index[-1]


def test_markets_joined_in_utc_keep_their_own_days():
    prices = daily()
    zones = {"A": "Asia/Tokyo", "B": "Europe/London", "C": "America/New_York"}
    columns = [prices[name].tz_localize(zone).tz_convert("UTC") for name, zone in zones.items()]
    joined = pd.concat(columns, axis=1, sort=True)
    assert_allclose(prepared(joined).returns.values, returns_of(prices))


def test_undated_rows_need_a_frequency():
    prices = monthly().reset_index(drop=True)
    with pytest.raises(InputError, match="periods_per_year"):
        prepared(prices)
    history = prepared(prices, periods_per_year=12, window=2)
    assert_allclose(history.returns.values, returns_of(prices)[-24:])
    assert history.last_date is None
    assert last_date(Table(prices, "prices")) is None
    with pytest.raises(InputError, match="without dates"):
        history.returns.before(pd.Timestamp("2020-01-01"))


def spoilt(frame, value, row=5, column="B"):
    frame = frame.astype(object) if isinstance(value, str) else frame.copy()
    frame.loc[frame.index[row], column] = value
    return frame


@pytest.mark.parametrize(
    ("frame", "message"),
    [
        (monthly().set_axis(list("AAB"), axis=1), "More than one column is called A"),
        (spoilt(monthly(), -3.0), r"B on 2019-06-30 \(-3\)"),
        (spoilt(monthly(), np.inf), r"B on 2019-06-30 \(inf\)"),
        (spoilt(monthly(), "1,234"), 'B on 2019-06-30 \\("1,234"\\)'),
        (monthly().assign(B=True), "not numbers"),
        (monthly(2).set_axis(["01/02/2024", "03/04/2024"]), "day first or month first"),
        (monthly(3).set_axis(["2024-01-31", "2024-02-29", "Total"]), '"Total" is not a date'),
        (monthly(2).set_axis(pd.DatetimeIndex(["2024-01-31", None])), "no date"),
        (monthly().stack().to_frame(), "several levels"),
        (1 + returns_of(monthly()), r"1 \+ a return"),
        (pd.DataFrame(), "no data"),
    ],
)
def test_refused_prices(frame, message):
    with pytest.raises(InputError, match=message):
        tidy_prices(Table(frame, "prices"))


@pytest.mark.parametrize(
    ("frame", "message"),
    [
        (spoilt(returns_of(monthly()), -99.99), r"-100%: B on 2019-07-31 \(-99.99\)"),
        (100 * returns_of(daily(step=0.002)), "percentages"),
        (returns_of(monthly()).assign(B=0.35), "returns of B look like percentages"),
        (1 + returns_of(monthly()), "looks like prices"),
        (monthly() / 400, "looks like prices"),
    ],
)
def test_refused_returns(frame, message):
    with pytest.raises(InputError, match=message):
        tidy_returns(Table(frame, "returns"))


def test_wild_returns_pass_or_can_be_confirmed():
    coins = returns_of(daily(step=0.07))
    assert_array_equal(tidy_returns(Table(coins, "returns")).frame, coins)
    wilder = returns_of(daily(step=0.15))
    assert_array_equal(tidy_returns(Table(wilder, "returns"), percent=False).frame, wilder)


def test_only_the_universe_counts():
    prices = monthly().assign(junk="text", empty=np.nan, zero=0.0, Bills=91.5)
    history = prepared(prices, names=["C", "Cash", "A", "Bills"], cash=["Cash", "Bills"])
    assert_allclose(history.returns.values[:, [0, 2]], returns_of(prices[["C", "A"]]))
    assert not history.returns.values[:, [1, 3]].any()
    assert_allclose(history.last_prices, [prices.C.iloc[-1], np.nan, prices.A.iloc[-1], 91.5])


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"starts": {"Bb": date(2020, 1, 1)}}, 'Did you mean "B"'),
        ({"splits": {"A": {date(2020, 1, 31): 0}}}, "not a positive number"),
        ({"splits": {"A": {date(2020, 1, 31): 4}}}, "a split of 4 would make that"),
        ({"periods_per_year": 252}, "the dates are monthly"),
        ({"as_of": "2001-01-01"}, "no data on or before 2001-01-01"),
        ({"cash": "ABC"}, "Every asset is cash"),
        ({"yields": np.array([2.0, 0, 0])}, r"A \(2\)"),
    ],
)
def test_refused_settings(options, message):
    with pytest.raises(InputError, match=message):
        prepared(monthly(), **options)


def test_dividends_are_spread_over_the_year():
    history = prepared(monthly(), yields=np.array([0.024, np.nan, 0]))
    assert_allclose(history.returns.values, returns_of(monthly()) + np.array([0.002, 0, 0]))
