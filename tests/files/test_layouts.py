"""One small table of prices, laid out and stored in many ways."""

import datetime as dt
import gzip

import numpy as np
import pandas as pd
import pytest

import priorfolio as pf
from priorfolio.files.market import load_caps, load_fx, load_prices, load_rates, load_returns
from priorfolio.files.options import ReadOptions

PLAIN = "Date,A,B\n2024-01-30,1.5,20\n2024-01-31,1.6,21\n"
EXPECTED = {"A": [1.5, 1.6], "B": [20, 21]}
ROWS = [["Date", "A", "B"], [dt.date(2024, 1, 30), 1.5, 20], [dt.date(2024, 1, 31), 1.6, 21]]
LAYOUTS = {
    "title and footer": f"My fund, daily\n\n{PLAIN}\nSource: vendor, 2024\n",
    "details above": f"Date,2024-02-01\nCurrency,USD\n\n{PLAIN}",
    "dated footer": f"{PLAIN}As of 2024-02-01\n2020-2024,1.2,19\n",
    "comments": f"# one, two\n{PLAIN}# end",
    "totals": f"{PLAIN}Total,3.1,41\nStd dev,0.1,0.7\n",
    "blank rows": PLAIN.replace("\n", "\n,,\n"),
    "groups above": f",Equity,Equity\n{PLAIN}",
    "descriptions below": PLAIN.replace("B\n", "B\n,Alfa Corp,Bravo Inc\n"),
    "units": PLAIN.replace("B\n", "B\n,USD,USD\n"),
    "joined downloads": "Date,A,B\n2024-01-30,1.5,20\nDate,A,B\n2024-01-31,1.6,21\n",
    "pages": "Date,A,B\n2024-01-30,1.5,20\nPage 2\nDate,A,B\n2024-01-31,1.6,21\n",
    "second table": f"{PLAIN}\nVolumes\nDate,A,B\n2024-01-30,9,9\n",
    "told separator": "sep=;\n" + PLAIN.replace(",", ";"),
    "old Mac": PLAIN.replace("\n", "\r"),
    "trailing separator": PLAIN.replace("\n", ",\n"),
    "markdown": "|Date|A|B|\n|---|---|---|\n|2024-01-30|1.5|20|\n|2024-01-31|1.6|21|\n",
    "row numbers": ",Date,A,B\n0,2024-01-30,1.5,20\n1,2024-01-31,1.6,21\n",
    "R row names": PLAIN.removeprefix("Date,"),
    "dates last": "A,B,Date\n1.5,20,2024-01-30\n1.6,21,2024-01-31\n",
    "remarks": "Date,A,Weekday,B,Notes\n2024-01-30,1.5,Tue,20,\n2024-01-31,1.6,Wed,21,\n",
    "dates across": "Ticker,2024-01-30,2024-01-31\nA,1.5,1.6\nB,20,21\n",
    "copied column": "Date,A,B,A\n2024-01-30,1.5,20,1.5\n2024-01-31,1.6,21,1.6\n",
    "ticker over field": "Ticker,A,A,B,B\nPrice,Open,Close,Open,Close\nDate,,,,\n"
    "2024-01-30,9,1.5,9,20\n2024-01-31,9,1.6,9,21\n",
    "merged fields": ",Adj Close,,Close,\n,A,B,A,B\nDate,,,,\n"
    "2024-01-30,1.5,20,9,9\n2024-01-31,1.6,21,9,9\n",
    "merged tickers": ",A,,B,\nDate,Close,Volume,Close,Volume\n"
    "2024-01-30,1.5,9,20,9\n2024-01-31,1.6,9,21,9\n",
    "joined names": "Index,A.Close,A.Adjusted,B.Close,B.Adjusted\n"
    "2024-01-30,9,1.5,9,20\n2024-01-31,9,1.6,9,21\n",
    "side by side": "A,,,B,\nDate,PX_LAST,,Date,PX_LAST\n"
    "2024-01-30,1.5,,2024-01-30,20\n2024-01-31,1.6,,2024-01-31,21\n",
    "long": "symbol,date,volume,adj_close\nA,2024-01-30,9,1.5\nA,2024-01-31,9,1.6\n"
    "B,2024-01-30,9,20\nb,2024-01-31,9,21\n",
    "long, own words": "When,What,How much\n2024-01-30,A,1.5\n2024-01-30,B,20\n"
    "2024-01-31,A,1.6\n2024-01-31,B,21\n",
}
FAULTS = {
    "unquoted thousands": ("Date,A,B\n2024-01-30,1,500.5,20\n2024-01-31,990,21\n", "line 2"),
    "cut off": (PLAIN + "2024-02-01,1.", "line 4: this row has 2 cells"),
    "lost separator": ("Date,A,B\n2024-01-29,1,2\n2024-01-30,2\n2024-01-31,1,2\n", "line 3"),
    "unclosed quote": ('Date,A,B\n2024-01-30,"1.5,20\n2024-01-31,1.6,21\n', "line 2: a quote"),
    "reordered header": (PLAIN + "Date,B,A\n2024-02-01,22,1.7\n", "line 4: the column names"),
    "no header": (PLAIN.partition("\n")[2], "no row of column names"),
    "one name twice": (PLAIN.replace("B", "A"), "several columns"),
    "unnamed column": (PLAIN.replace("A,", ","), "no name"),
    "own dates": ("Date,A,Date,B\n2024-01-29,1,2024-01-30,2\n2024-01-30,1,2024-01-31,2\n", "own"),
    "two currencies": ("Date,A\n2024-01-30,$1.5\n2024-01-31,€1.6\n", "partly in"),
    "unknown notation": ("Date,A,B\n2024-01-30,1.5,20 oz\n2024-01-31,1.6,21 oz\n", "20 oz"),
    "no dates": ("A,B\n2000,2\n2030,3\n2010,4\n", "no row with a date"),
    "months across": (
        "Year,Jan,Feb,Mar,Apr,May,Jun,Jul,Aug,Sep,Oct,Nov,Dec\n2020" + ",1" * 12,
        "months, not assets",
    ),
    "header only": ("Date,A,B\n", "no row with a date"),
    "web page": ("<html><body>Too many requests</body></html>", "no row with a date"),
    "empty": ("", "empty"),
    "broken gzip": (gzip.compress(PLAIN.encode())[:-9], "cannot be read"),
    "broken workbook": (b"PK\x03\x04 and no more", "workbook"),
    "broken parquet": (b"PAR1 and no more", "Parquet"),
}


def assert_expected(table):
    assert table.frame.to_dict("list") == EXPECTED
    assert table.frame.index.strftime("%Y-%m-%d").tolist() == ["2024-01-30", "2024-01-31"]


@pytest.mark.parametrize("layout", LAYOUTS)
def test_layouts(saved, layout):
    assert_expected(load_prices(saved(LAYOUTS[layout])))


@pytest.mark.parametrize("fault", FAULTS)
def test_faults(saved, fault):
    content, message = FAULTS[fault]
    with pytest.raises(pf.InputError, match=message):
        load_prices(saved(content))


def test_a_missing_file_and_an_empty_folder(tmp_path):
    with pytest.raises(pf.InputError, match="absent.csv: cannot be read"):
        pf.read_prices(tmp_path / "absent.csv")
    with pytest.raises(pf.InputError, match="holds no table"):
        pf.read_prices(tmp_path)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_encodings(saved, encoding):
    table = load_prices(saved("Date;Nestlé;Ørsted\n2024-01-30;€1;£2\n", encoding=encoding))
    assert table.currency_signs == {"Nestlé": "€", "Ørsted": "£"}


@pytest.mark.parametrize(
    "names",
    [
        ["LOW", "OPEN", "A", "B"],
        ["Value", "Growth"],
        ["DAY", "RIC"],
        ["0700", "7203"],
        ["EUR", "GBP"],
        ["BRK (B)", "3M"],
    ],
)
def test_tickers_that_look_like_something_else(saved, names):
    cells = ",".join(["2024.5"] * len(names))
    frame = load_prices(saved(f"Date,{','.join(names)}\n2024-01-30,{cells}\n")).frame
    assert frame.to_dict("list") == {name: [2024.5] for name in names}


@pytest.mark.parametrize("name", ["T", "BP", "COP", "NA", "LOW"])
def test_a_lone_ticker_under_its_fields_is_not_a_unit(saved, name):
    path = saved(f"Price,Close,Open\nTicker,{name},{name}\nDate,,\n2024-01-30,17.5,9\n")
    table = load_prices(path)
    assert table.frame.to_dict("list") == {name: [17.5]}
    assert table.currency_signs == {}


def test_rows_keep_their_order_repeats_and_lines(saved):
    table = load_prices(saved("Title\nDate,A\n2024-01-31,2\n\n2024-01-30,1\n2024-01-30,3\n"))
    assert table.frame["A"].tolist() == [2, 1, 3]
    assert list(table.lines) == [3, 5, 6]


def test_a_conflict_in_a_long_table_is_not_averaged_away(saved):
    path = saved("date,ticker,close\n2024-01-30,A,1\n2024-01-30,B,2\n2024-01-30,B,3\n")
    with pytest.raises(pf.InputError, match="B"):
        pf.read_prices(path)


def test_short_rows_before_a_listing(saved):
    path = saved("Date,A,B\n2024-01-29,1\n2024-01-30,2\n2024-01-31,3,4\n")
    np.testing.assert_array_equal(load_prices(path).frame["B"], [np.nan, np.nan, 4])


def test_folders(saved):
    saved("Date,Kurswert\n2024-01-30,1.5\n2024-01-31,1.6\n", "own/A.csv")
    saved("Date,Kurswert\n2024-01-31,21\n2024-01-30,20\n", "own/B.csv")
    assert_expected(load_prices(saved("notes", "own/README.md").parent))
    saved("Date,A,B\n2024-01-30,1.5,20\n", "years/first.csv")
    assert_expected(load_prices(saved("Date,B,A\n2024-01-31,21,1.6\n", "years/second.csv").parent))


def test_gzip_and_text_with_a_workbook_ending(saved):
    assert_expected(load_prices(saved(gzip.compress(PLAIN.encode()), "prices.csv.gz")))
    assert_expected(load_prices(saved(PLAIN.replace(",", "\t"), "prices.xls")))


@pytest.mark.parametrize("shape", ["wide", "long", "fields"])
def test_parquet(tmp_path, shape):
    pytest.importorskip("pyarrow")
    days = pd.to_datetime(["2024-01-30", "2024-01-31"]).tz_localize("Asia/Tokyo")
    wide = pd.DataFrame(EXPECTED, index=days)
    frame = {
        "wide": wide,
        "long": wide.stack().rename_axis(["date", "ticker"]).rename("close").reset_index(),
        "fields": pd.concat({"Close": wide, "Open": 2 * wide}, axis=1),
    }[shape]
    frame.to_parquet(tmp_path / "prices.parquet")
    assert_expected(load_prices(tmp_path / "prices.parquet"))


def test_the_sheet_that_fits_is_found(workbook):
    losses = [ROWS[0], [dt.date(2024, 1, 31), -0.01, 0.02]]
    path = workbook(Notes=[["Read me"]], One=losses, Two=[[], ["Title"], *ROWS])
    assert_expected(load_prices(path))
    assert load_prices(path).place(0) == "book.xlsx [Two], line 4"
    assert load_returns(path).frame["A"].tolist() == [-0.01]


def test_two_sheets_that_fit_need_a_setting_even_if_one_has_a_typo(workbook):
    path = workbook(Old=ROWS, New=[*ROWS, [dt.date(2024, 2, 1), "1.7o", 22]])
    with pytest.raises(pf.InputError, match="Old and New"):
        load_prices(path)
    with pytest.raises(pf.InputError, match='Did you mean "Old"'):
        load_prices(path, ReadOptions(sheet="Olt"))
    assert_expected(load_prices(path, ReadOptions(sheet="old")))


def test_stored_numbers_ignore_the_decimal_mark_and_stored_names_are_text(workbook):
    path = workbook(Data=[["Date", 7203, True], [dt.date(2024, 1, 30), 1.234, "1.234,5"]])
    assert load_prices(path).frame.to_dict("list") == {"7203": [1.234], "TRUE": [1234.5]}


@pytest.mark.parametrize(
    "text",
    [
        "Date,A\n2024-01-31,2.5%\n",
        "Date,A (%)\n2024-01-31,2.5\n",
        "Date,A\n,%\n2024-01-31,2.5\n",
        "Monthly returns, in percent\nDate,A\n2024-01-31,2.5\n",
        "Returns (%)\nDate,A (%)\n2024-01-31,2.5%\n",
        "date,fund,Return (%)\n2024-01-31,A,2.5\n",
        "Top 10% of funds\nDate,A\n2024-01-31,0.025\n",
    ],
)
def test_percent_is_converted_exactly_once(saved, text):
    assert load_returns(saved(text)).frame.to_dict("list") == {"A": [0.025]}


def test_a_percent_label_over_small_stored_numbers_is_a_coin_toss(workbook):
    with pytest.raises(pf.InputError, match="could be 0.025% or a cell that shows 2.5%"):
        load_returns(workbook(Data=[["Date", "A (%)"], [dt.date(2024, 1, 31), 0.025]]))


def test_caps(saved):
    wide = load_caps(saved("Market caps in USD millions\nDate,A,B\n2024-01-31,1200,3bn\n"))
    long = load_caps(
        saved("date,ticker,price,mkt cap ($M)\n2024-01-31,A,9,1200\n2024-01-31,B,9,3000")
    )
    assert wide.frame.to_dict("list") == long.frame.to_dict("list") == {"A": [1.2e9], "B": [3e9]}
    assert wide.currency_signs == {"A": "USD", "B": "USD"}


def test_rates(saved):
    table = load_rates(saved("observation_date,DGS3MO\n2024-01-12,5.45\n2024-01-15,.\n"))
    np.testing.assert_array_equal(table.frame["DGS3MO"], [5.45, np.nan])
    with pytest.raises(pf.InputError, match="several series: A and B"):
        load_rates(saved(PLAIN))


@pytest.mark.parametrize(
    "text",
    [
        "Date,EUR,GBP/USD,\n2024-01-31,1.08,1.27,\n",
        "date,currency,rate\n2024-01-31,EUR,1.08\n2024-01-31,GBP/USD,1.27\n",
    ],
)
def test_fx(saved, text):
    assert load_fx(saved(text)).frame.to_dict("list") == {"EUR": [1.08], "GBP/USD": [1.27]}


def test_a_currency_column_is_reported(saved):
    path = saved("date,ticker,close,currency\n2024-01-31,A,250,GBp\n2024-01-31,B,2,USD\n")
    assert load_prices(path).currency_signs == {"A": "GBp", "B": "USD"}
