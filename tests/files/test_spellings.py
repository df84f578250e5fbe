"""Numbers and dates in each way that they are written, and the ways that are refused."""

import numpy as np
import pandas as pd
import pytest

import priorfolio as pf
from priorfolio.files.market import load_prices, load_returns
from priorfolio.files.options import ReadOptions


def column(saved, cells, separator=";", **options):
    days = pd.date_range("2024-01-01", periods=len(cells)).strftime("%Y-%m-%d")
    rows = [f'{day}{separator}"{cell}"' for day, cell in zip(days, cells, strict=True)]
    path = saved("\n".join([f"Date{separator}A", *rows]))
    return load_returns(path, ReadOptions(**options)).frame["A"].tolist()


def dates(saved, cells, **options):
    path = saved("\n".join(["Date;A", *(f"{cell};1.5" for cell in cells)]))
    return load_prices(path, ReadOptions(**options)).frame.index.strftime("%Y-%m-%d").tolist()


@pytest.mark.parametrize(
    ("cell", "value"),
    [
        ("1,234.5", 1234.5),
        ("1.234,5", 1234.5),
        ("1\u202f234,5", 1234.5),
        ("1'234.50", 1234.5),
        ("1.234.567", 1234567),
        ("0,123", 0.123),
        ("1234.567", 1234.567),
        ("-$1,200.50", -1200.5),
        ("$-3.5", -3.5),
        ("($3.50)", -3.5),
        ("(3.1%)", -0.031),
        ("(3.1)%", -0.031),
        ("−2,5 %", -0.025),
        ("4.5-", -4.5),
        ("+.5", 0.5),
        ("12,50 €", 12.5),
        ("CHF 12.50", 12.5),
        ("250.5p", 250.5),
        ("1,5E-03", 0.0015),
        ("$1.2T", 1.2e12),
        ("3bn", 3e9),
        ("2,5 Mrd. €", 2.5e9),
        ("25bp", 0.0025),
    ],
)
def test_numbers(saved, cell, value):
    assert column(saved, [cell, "7"]) == pytest.approx([value, 7], rel=1e-15)


@pytest.mark.parametrize("cell", ["", "NA", "n/a", "#N/A N/A", "null", "--", ".", "#NV", "#DIV/0!"])
def test_missing_marks(saved, cell):
    assert np.isnan(column(saved, ["1.5", cell, "2"])).tolist() == [False, True, False]


@pytest.mark.parametrize(
    "cell",
    ["about 3", "1.2.3", "12,34.5", "inf", "1e999", "--3", "(3", "48.00²", "1_0", "1,5", "0,123"],
)
def test_an_unreadable_cell_is_named_with_its_line(saved, cell):
    with pytest.raises(pf.InputError) as refusal:
        column(saved, ["1.5", cell, "2.5"])
    assert refusal.value.place == "table.csv, line 3"
    assert cell in refusal.value.problem


def test_every_fault_is_reported_at_once(saved):
    path = saved("Date,A,B\n2024-01-01,1,x1\n2024-13-02,1,2\n2024-01-03,y2,2\n2024-01-04,1,2\n")
    with pytest.raises(pf.InputError) as refusal:
        load_prices(path)
    assert sorted(error.place[-1] for error in refusal.value.errors) == ["2", "3", "4"]


def test_three_digits_after_the_mark_need_evidence_or_a_setting(saved):
    with pytest.raises(
        pf.InputError, match=r'(?s)line 2: "1.234" could be 1.234 or 1234.*decimal ='
    ):
        column(saved, ["1.234", "2.500"])
    with pytest.raises(pf.InputError, match="decimal ="):
        column(saved, ["1,085", "1,091"], separator=",")
    assert column(saved, ["1.234", "2.500"], decimal=",") == [1234, 2500]
    assert column(saved, ["1.234", "2,5"]) == [1234, 2.5]
    assert column(saved, ["1.234", "2.5"]) == [1.234, 2.5]
    assert column(saved, ["1.234", "2.500"], separator=",") == [1.234, 2.5]


@pytest.mark.parametrize(
    "cell",
    [
        *("2024-03-31", "2024/3/31", "2024.03.31", "20240331", "31/03/2024", "3/31/24"),
        *("31.03.24", "31-Mar-24", "31MAR2024", "Mar 31, 2024", "Sunday, March 31st, 2024"),
        *("31. März 2024", "dim. 31 mars 2024", "31 de marzo de 2024", "31 mrt 2024"),
        *("2024-03-31T23:30:00-05:00", "3/31/2024 4:00:00 PM", "2024-03-31 00:00:00.000"),
        *("45382", "1711843200", "1711843200000", "202403", "2024-03", "03/2024", "2024M03"),
        *("Mar-24", "March 2024", "2024Q1", "Q1 2024", "Sun 31/03/2024"),
    ],
)
def test_dates(saved, cell):
    assert dates(saved, [cell]) == ["2024-03-31"]


@pytest.mark.parametrize("cell", ["2024-02-30", "31/31/2024", "31-Jan", "2024-01-3l", ""])
@pytest.mark.parametrize("position", [0, 1, 2])
def test_a_row_with_a_broken_date_is_never_dropped(saved, cell, position):
    cells = ["2024-01-15", "2024-01-16"]
    cells.insert(position, cell)
    with pytest.raises(pf.InputError, match=f"line {position + 2}"):
        dates(saved, cells)


def test_day_or_month_first_needs_evidence_or_a_setting(saved):
    firsts = ["01/02/2024", "01/03/2024", "01/04/2024"]  # three months, or three days
    with pytest.raises(pf.InputError, match=r"(?s)line 2.*1 February or 2 January.*dates ="):
        dates(saved, firsts)
    assert dates(saved, firsts, dates="day-first")[0] == "2024-02-01"
    assert dates(saved, firsts, dates="month-first")[0] == "2024-01-02"
    assert dates(saved, [*firsts, "01/13/2024"])[0] == "2024-01-02"
    assert dates(saved, ["11/01/2023", "12/01/2023", "01/01/2024"])[0] == "2023-11-01"
    assert dates(saved, ["01.02.2024", "01.03.2024"])[0] == "2024-02-01"


def test_contradictory_dates_are_refused(saved):
    with pytest.raises(pf.InputError, match="13/01/2024"):
        dates(saved, ["13/01/2024", "01/14/2024"])
    with pytest.raises(pf.InputError, match="not a day-first date"):
        dates(saved, ["01/14/2024"], dates="day-first")


def test_dates_that_a_spreadsheet_half_converted_are_refused(saved):
    with pytest.raises(pf.InputError, match="swapped"):
        dates(saved, ["2024-11-01", "2024-12-01", "15/01/2024", "16/01/2024"])


def test_two_digit_years(saved):
    assert dates(saved, ["12/31/65", "12/31/99"]) == ["1965-12-31", "1999-12-31"]
    assert dates(saved, ["19-01-31", "19-02-28", "19-03-31"])[-1] == "2019-03-31"


def test_a_mistyped_keyword_is_an_input_error(samples):
    with pytest.raises(pf.InputError, match="day-first"):
        pf.read_prices(samples / "clean.csv", dates="dayfirst")
