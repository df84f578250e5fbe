"""The sample files all come from one panel, so each has a known right reading."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import priorfolio as pf
from priorfolio.files.assets import load_assets
from priorfolio.files.covariance import load_covariance
from priorfolio.files.holdings import load_holdings
from priorfolio.files.market import load_prices


def assert_same(frame, expected, atol=0.0):
    assert list(frame.index) == list(expected.index)
    assert_allclose(frame.to_numpy(), expected.to_numpy(), rtol=1e-12, atol=atol)


def notices(frame):
    return "\n".join(frame.attrs["notices"])


def test_a_clean_file_needs_no_notice(samples, clean):
    prices = pf.read_prices(samples / "clean.csv")
    pd.testing.assert_frame_equal(prices, clean, check_names=False, check_index_type=False)
    assert prices.attrs["notices"] == []


@pytest.mark.parametrize(
    "name", ["fred.csv", "excel_de.csv", "descending.csv", "dup_rows.csv", "single"]
)
def test_other_savings_give_the_clean_prices_and_say_how(samples, clean, name):
    prices = pf.read_prices(samples / name)
    assert_same(prices, clean)
    assert list(prices.columns) == list(clean.columns)
    assert notices(prices)


@pytest.mark.parametrize(
    ("asset", "field"),
    [("ALFA", "Adj Close"), ("BRVO", "<CLOSE>"), ("CHRL", "Close/Last"), ("DLTA", "Price")],
)
def test_one_asset_downloads(samples, clean, asset, field):
    prices = pf.read_prices(samples / "single" / f"{asset}.csv")
    assert_same(prices, clean[[asset]])
    assert list(prices.columns) == [asset]
    assert f'"{field}"' in notices(prices)


def test_a_folder_keeps_what_its_files_declare(samples):
    table = load_prices(samples / "single")
    assert table.adjusted == {"ALFA"}
    assert table.currency_signs == {"CHRL": "$"}


def test_yfinance_header_rows(samples, clean):
    prices = pf.read_prices(samples / "yfinance.csv")
    assert_same(prices, clean.iloc[-36:])
    assert list(prices.columns) == list(clean.columns)


def test_bloomberg_preamble_and_missing_marks(samples, clean):
    expected = clean.copy()
    expected.iloc[:2, 3] = np.nan
    prices = pf.read_prices(samples / "bloomberg.csv")
    assert_same(prices, expected)
    assert list(prices.columns) == [f"{name} US Equity" for name in clean.columns]


def test_french_layout_gives_the_first_table_in_decimals(samples, clean_returns):
    expected = clean_returns.copy()
    expected.iloc[:3, 3] = np.nan
    returns = pf.read_returns(samples / "ken_french.csv")
    assert_same(returns, expected, atol=5.001e-5)
    assert "Value Weighted Returns -- Monthly" in notices(returns)
    assert "percent" in notices(returns)


def test_crsp_codes(samples, clean, clean_returns):
    assert_same(pf.read_returns(samples / "crsp.csv"), clean_returns.iloc[-35:], atol=1e-6)
    assert_same(pf.read_prices(samples / "crsp.csv"), clean.iloc[-36:])


def test_names_stay_text(samples, clean):
    prices = pf.read_prices(samples / "long_ticker_na.csv")
    assert_same(prices, clean)
    assert list(prices.columns) == ["NA", "BRK.B", "0700", "TRUE"]


def test_spacing_settles_the_date_order(samples, clean):
    prices = pf.read_prices(samples / "day_first.csv")
    assert_same(prices, clean.set_axis(pd.date_range("2019-01-01", periods=60, freq="MS")))
    assert "day-first" in notices(prices)


@pytest.mark.parametrize("broker", ["fidelity", "schwab"])
def test_broker_exports(samples, broker):
    holdings = load_holdings(samples / f"holdings_{broker}.csv")
    frame = holdings.table.frame
    assert frame["shares"].to_dict() == {"ALFA": 150, "BRVO": 15.5, "DLTA": 2}
    assert frame["price"].tolist() == [90.35, 94.41, 1673.78]
    assert_allclose(frame["value"], [13552.5, 1463.36, 3347.56])
    assert holdings.cash == {"$": 2500}


def test_caps_with_multipliers(samples):
    table = load_assets(samples / "caps.csv")
    weights = table.frame["market_cap"] / table.frame["market_cap"].sum()
    assert weights.to_dict() == pytest.approx(
        {"ALFA": 0.6, "BRVO": 0.25, "CHRL": 0.1, "DLTA": 0.05}
    )
    assert set(table.currency_signs.values()) == {"$"}


def test_a_blank_cap_stays_unknown_and_keeps_its_line(samples):
    table = load_assets(samples / "caps_bad.csv")
    assert table.frame["market_cap"].isna().tolist() == [False, True, False, False]
    assert table.place(1) == "caps_bad.csv, line 3"


def test_covariance_by_name(samples, clean_returns):
    frame = load_covariance(samples / "cov_reordered.csv").frame
    names = clean_returns.columns
    assert_allclose(frame.loc[names, names], 12 * clean_returns.cov(), atol=1e-9)


def test_percent_must_be_declared(samples, clean_returns):
    with pytest.raises(pf.InputError, match="percent"):
        pf.read_returns(samples / "returns_percent.csv")
    returns = pf.read_returns(samples / "returns_percent.csv", percent=True)
    assert_same(returns, clean_returns, atol=1e-6)


@pytest.mark.parametrize(
    ("read", "name", "words"),
    [
        ("read_returns", "clean.csv", ["looks like prices"]),
        ("read_prices", "clean_returns.csv", ["looks like returns"]),
        ("read_returns", "single/ALFA.csv", ["Adj Close", "holds returns"]),
        ("read_prices", "dup_conflict.csv", ["BRVO", "2021-06-30"]),
        ("read_prices", "zero_price.csv", ["CHRL", "2021-02-28"]),
        ("read_prices", "empty_column.csv", ["ECHO", "no data"]),
    ],
)
def test_impossible_files_are_refused(samples, read, name, words):
    with pytest.raises(pf.InputError) as refusal:
        getattr(pf, read)(samples / name)
    assert all(word in str(refusal.value) for word in words)


@pytest.mark.parametrize(
    "name",
    [
        "late_listing",
        "delisted",
        "gap",
        "split",
        "stale",
        "twin",
        "short",
        "mixed_calendar",
        "mixed_frequency",
    ],
)
def test_doubtful_histories_reach_the_checks_unchanged(samples, name):
    path = samples / f"{name}.csv"
    assert_same(load_prices(path).frame, pd.read_csv(path, index_col=0, parse_dates=True))
