"""Real downloads, against pandas told exactly how each is written."""

import pandas as pd
import pytest
from numpy.testing import assert_allclose

import priorfolio as pf

PRICES = [
    "stocks/us20.csv.gz",
    "stocks/sp500_index.csv.gz",
    "stocks/factor_etfs.csv.gz",
    "stocks/late_listings.csv.gz",
    "multi/asset_classes.csv",
    "multi/country_etfs.csv.gz",
    "forecasts/closes.csv",
    "french/ind30_size.csv",
]
RETURNS = [
    "french/ind30_returns.csv",
    "french/factors_monthly.csv",
    "french/factors_daily.csv.gz",
    "stocks/weekly_returns.csv.gz",
    "funds/edhec.csv",
    "funds/managers.csv",
    "funds/trend.csv",
]


def assert_same(frame, expected):
    expected = expected.dropna(how="all").sort_index()
    assert (frame.index == expected.index).all()
    assert list(frame.columns) == list(expected.columns)
    assert_allclose(frame, expected, rtol=1e-12, atol=1e-15)


@pytest.mark.parametrize("name", PRICES + RETURNS)
def test_plain_tables(market_data, name):
    read = pf.read_prices if name in PRICES else pf.read_returns
    path = market_data / name
    assert_same(read(path), pd.read_csv(path, index_col=0, parse_dates=True))


@pytest.mark.parametrize(
    ("name", "field", "spelling"),
    [
        ("investing_gold", "Price", "%m/%d/%Y"),
        ("nasdaq_spx", "Close/Last", "%m/%d/%Y"),
        ("yahoo_dji", "Adj Close", "%Y-%m-%d"),
        ("adbe", "Close", "%m/%d/%Y"),
    ],
)
def test_saved_downloads(market_data, name, field, spelling):
    path = market_data / "saved" / f"{name}.csv"
    raw = pd.read_csv(path, index_col=0, thousands=",", skipinitialspace=True)
    raw.index = pd.to_datetime(raw.index, format=spelling)
    assert_same(pf.read_prices(path), raw[field].to_frame(name))


def test_french_download(market_data):
    expected = pd.read_csv(market_data / "french/ind30_returns.csv", index_col=0, parse_dates=True)
    assert_same(pf.read_returns(market_data / "french/30_Industry_Portfolios.csv"), expected)


def test_workbook_with_prices_and_two_sheets_of_returns(market_data):
    path = market_data / "saved/etfs.xlsx"
    sheets = pd.read_excel(path, sheet_name=None, index_col=0, engine="openpyxl")
    assert_same(pf.read_prices(path), sheets["prices"])
    assert_same(pf.read_returns(path, sheet="total returns"), sheets["total returns"])
    with pytest.raises(pf.InputError, match="total returns and excess returns"):
        pf.read_returns(path)
