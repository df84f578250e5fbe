"""Assets, holdings, views and covariances."""

import datetime as dt

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import priorfolio as pf
from priorfolio.files.assets import load_assets
from priorfolio.files.covariance import load_covariance
from priorfolio.files.holdings import load_holdings
from priorfolio.files.options import ReadOptions
from priorfolio.files.views import load_views


def test_assets_have_typed_columns(samples):
    table = load_assets(samples / "assets.csv")
    frame = table.frame
    assert frame.index.name == "asset"
    assert frame["region"].tolist() == ["NA", "Europe", "Europe", "Asia"]
    assert frame["duration"].tolist() == [0, 6.25, 1.5, -0.75]
    assert_array_equal(frame["dividend_yield"], [0.015, 0.005, np.nan, 0.04])
    assert table.notices == ()


@pytest.mark.parametrize(
    ("header", "cells", "column", "values"),
    [
        ("Market Cap ($M)", ["1200", "3bn"], "market_cap", [1.2e9, 3e9]),
        ("Mkt Cap EUR bn", ["1.5", "2"], "market_cap", [1.5e9, 2e9]),
        ("Benchmark Weight", ["60%", "0.4"], "benchmark", [0.6, 0.4]),
        ("Weight (%)", ["60", "40"], "weight", [0.6, 0.4]),
        ("Weight %", ["0.6", "0.4"], "weight", [0.6, 0.4]),
        ("Dividend Yield %", ["0.5", "0.7"], "dividend_yield", [0.005, 0.007]),
        ("Cost (bps)", ["10", "0.25%"], "cost_bps", [10, 25]),
        ("cost_bps", ["7bp", "12"], "cost_bps", [7, 12]),
        ("Quantity", ['"1,200"', '"2,500"'], "shares", [1200, 2500]),
        ("yield", ["4%", "n/a"], "yield", [0.04, np.nan]),
        ("CUSIP", ["594918104", "38259P508"], "CUSIP", ["594918104", "38259P508"]),
        ("tenor", ["3M", "1Y"], "tenor", ["3M", "1Y"]),
        ("Sector", ["ENERGY", "Energy"], "Sector", ["Energy", "Energy"]),
        ("Currency", ["GBp", "GBP"], "currency", ["GBp", "GBP"]),
    ],
)
def test_asset_columns(saved, header, cells, column, values):
    frame = load_assets(saved(f"Symbol,{header}\nNA,{cells[0]}\n0700,{cells[1]}\n")).frame
    assert list(frame.index) == ["NA", "0700"]
    assert frame[column].tolist() == pytest.approx(values, nan_ok=True)


@pytest.mark.parametrize(
    ("text", "names"),
    [
        ("asset,market_cap\nA,1\nB,2\nTotal,3\n", ["A", "B"]),
        ("asset,market_cap\nA,1\nB,2\n,3\n", ["A", "B"]),
        ("asset,market_cap,lot\nA,1,1\nTotal,5,1\nB,2,1\n", ["A", "Total", "B"]),
        ("asset,market_cap\nA,1\nA,2\nECHO\n", ["A", "A", "ECHO"]),
        ("Name,My fund\n\nasset,market_cap\nA,1\n\nFigures are not audited.\n", ["A"]),
        (",market_cap\nA,1\nB,2\n", ["A", "B"]),
        (",ticker,market_cap\n0,A,1\n1,B,2\n", ["A", "B"]),
        ("Name,Ticker,Weight\nAlfa,A,1\n", ["A"]),
        ("asset\nA\nUS large cap equity index\n", ["A", "US large cap equity index"]),
    ],
)
def test_which_rows_are_assets(saved, text, names):
    assert list(load_assets(saved(text)).frame.index) == names


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("asset,market_cap\nA,1\nB,#REF!\n", 'line 3: "#REF!" .market_cap of B'),
        ("asset,duration\nA,1\nB,2\nC,3y\n", 'line 4: "3y"'),
        ("asset,market_cap\nA,1,200\nB,2\n", "line 2.*no name"),
        ("asset,market_cap\nA,1\n,2\nB,4\n", "line 3: this row names no asset"),
        ("asset,weight,Weight\nA,1,2\n", "both mean weight"),
        ("asset;shares\nA;1.200\n", "could be 1.2 or 1200"),
    ],
)
def test_faulty_assets(saved, text, message):
    with pytest.raises(pf.InputError, match=message):
        load_assets(saved(text))


def test_currency_signs_of_assets(saved):
    table = load_assets(saved("asset,market_cap,price\nA,£3bn,250p\nB,€1bn,\nC,5,5\n"))
    assert table.currency_signs == {"A": "p", "B": "€"}


@pytest.mark.parametrize(
    ("text", "shares", "cash"),
    [
        ("asset,shares\nA,10\nB,(5)\n", {"A": 10, "B": -5}, None),
        ("asset,shares\nA,10\nCash,2500\n", {"A": 10}, 2500),
        ("Symbol,Qty,Price\nCASH,10,$70.00\nVMFXX,300,$1.00\n", {"CASH": 10}, 300),
        ("Symbol,Quantity,Long/Short\nA,10,Short\n", {"A": -10}, None),
        ("Symbol,Price,Value\nA,5,50\n", {"A": 10}, None),
        (
            "Symbol,Description,Quantity\n,Bond 2030,10\nNA,Bank,1\n",
            {"Bond 2030": 10, "NA": 1},
            None,
        ),
        (
            "Symbol,Quantity,Change,Current Value\nA,1,,$5\nPending Activity,,-$9.50,\n",
            {"A": 1},
            -9.5,
        ),
        (
            "Individual 1\nSymbol,Quantity,Market Value\nA,1,$5\nCash & Cash Investments,--,$7\n"
            "Account Total,--,$12\n\nRoth IRA 2\nSymbol,Quantity,Market Value\nA,2,$10\n"
            "Cash & Cash Investments,--,--\nAccount Total,--,$10\n",
            {"A": 3},
            7,
        ),
        (
            "Account,Investment Name,Symbol,Shares,Share Price,Total Value,\n1,Alfa,A,2,5,10,"
            "\n\n\nAccount Number,Trade Date,Transaction Type,Investment Name,Symbol,Shares,Share "
            "Price,Net Amount\n1,2024-01-31,Buy,Alfa,A,2,5,-10\n",
            {"A": 2},
            None,
        ),
        ("Depot 1\nISIN;Stück;Kurs\nDE01;1.200;12,50 €\n", {"DE01": 1200}, None),
    ],
)
def test_holdings(saved, text, shares, cash):
    holdings = load_holdings(saved(text))
    assert holdings.table.frame["shares"].to_dict() == shares
    assert (sum(holdings.cash.values()) if holdings.cash else None) == cash


def test_no_position_is_valued_at_zero_or_a_hundredfold(saved):
    text = "Symbol,Quantity,Price,Value\nA,5,0,0\nB,1,9,9\nB,1,9,--\nBOND,10000,98.5,9850\n"
    frame = load_holdings(saved(text)).table.frame
    assert_array_equal(frame["price"], [np.nan, 9, 0.985])
    assert_array_equal(frame["value"], [np.nan, np.nan, 9850])


@pytest.mark.parametrize(
    "text", ["asset,weight\nA,60%\nB,30%\nCash,10%", "asset,value\nA,6\nB,3\nCash,1"]
)
def test_holdings_without_quantities_are_weights(saved, text):
    holdings = load_holdings(saved(text))
    assert holdings.table.frame.to_dict() == {"weight": {"A": 0.6, "B": 0.3}}
    assert not holdings.cash


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("Symbol,Quantity,Value\nA,1,5\nB,,700\n", "line 3: B has no quantity"),
        ("Symbol,Value\nA,$5\nEUR Cash,7\n", "do not add up"),
        ("Symbol,Sector\nA,Energy\n", "names and amounts"),
    ],
)
def test_faulty_holdings(saved, text, message):
    with pytest.raises(pf.InputError, match=message):
        load_holdings(saved(text))


def test_views_stay_text(samples):
    table = load_views(samples / "views.csv")
    expected = pd.read_csv(samples / "views.csv", dtype=str, keep_default_na=False)
    for column in ("analyst", "view", "confidence", "horizon"):
        assert table.frame[column].tolist() == expected[column].tolist()
    assert table.frame["date"].iloc[0] == pd.Timestamp("2023-11-02")
    assert table.frame["date"].isna().tolist() == [False] * 5 + [True]
    assert list(table.lines) == [2, 3, 4, 5, 6, 7]


@pytest.mark.parametrize("header", ["", "View\n", "# this month\n"])
def test_one_view_a_line(saved, header):
    views = ["A beats B by 1,5% ± 2%", '"Gold Miners" > "Tech"', "* C returns 4,5%; high"]
    table = load_views(saved(header + "\n\n".join(views), "views.txt"))
    assert table.frame.to_dict("list") == {"view": views}
    assert table.lines[0] == 1 + bool(header)


def test_a_ledger_with_only_a_header(saved):
    frame = load_views(saved("Date;Analyst;View;Desk\n")).frame
    assert list(frame.columns) == ["date", "analyst", "view", "Desk"]
    assert frame.empty
    assert frame["date"].dtype.kind == "M"


def test_view_dates_are_not_settled_by_spacing(saved):
    path = saved("date,view\n01/11/2023,A > B\n01/12/2023,A > C\n01/01/2024,B > C\n")
    with pytest.raises(pf.InputError, match="day-first"):
        load_views(path)
    assert load_views(path, ReadOptions(dates="day-first")).frame["date"][0].month == 11


def test_faulty_views_are_reported_together(saved):
    with pytest.raises(pf.InputError, match=r"(?s)line 3.*no name.*line 2.*soon"):
        load_views(saved("date,view\nsoon,A > B\n,A beats B by 1,5%\n"))


def test_views_in_a_workbook(workbook):
    path = workbook(Data=[["view", "date", "confidence"], ["A > B", dt.date(2024, 1, 2), 0.6]])
    assert load_views(path).frame.iloc[0].tolist() == ["A > B", pd.Timestamp("2024-01-02"), "0.6"]


@pytest.mark.parametrize(
    "text",
    [
        "asset,A,NA\nA,0.04,0.01\nNA,0.01,0.09\n",
        "Annual covariance\n\n;A;NA\nNA;0,01;0,09\nA;0,04;0,01\n\nSource: us\n",
        ",A,NA\nA,0.04\nNA,0.01,0.09\n",
        ",A,NA\nNA,,0.09\nA,0.04,0.01\n",
        "A,NA\nA,0.04,0.01\nNA,0.01,0.09\n",
        "A,NA\n0.04,0.01\n0.01,0.09\n",
    ],
)
def test_covariances(saved, text):
    frame = load_covariance(saved(text)).frame
    assert_allclose(frame.loc[["A", "NA"], ["A", "NA"]], [[0.04, 0.01], [0.01, 0.09]])


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (",A,B\nA,1,0.5\nB,0.5,1\n", "correlations"),
        (",A,B\nA,0.04,\nB,,0.09\n", "line 2: the covariance of A with B is missing"),
        (",A,B\nA,0.04,x\nB,0.01,0.09\n", 'line 2: "x"'),
        (",A,B\nA,0.04,0.01\n", "Only one side has B"),
    ],
)
def test_faulty_covariances(saved, text, message):
    with pytest.raises(pf.InputError, match=message):
        load_covariance(saved(text))
