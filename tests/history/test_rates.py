import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal

from priorfolio.core.errors import InputError
from priorfolio.core.table import Table
from priorfolio.history.rates import caps_on, cash_rate_on

MAY = pd.Timestamp("2020-05-15")


def table(**columns):
    frame = pd.DataFrame(columns)
    return Table(frame.set_axis(pd.date_range("2020-01-31", periods=len(frame), freq="ME")), "file")


def test_the_rate_known_on_the_date():
    rate, notice = cash_rate_on(table(bills=[0.04, 0.041, 0.042, 0.043, 99]), MAY)
    assert rate == 0.043
    assert "4.3% a year, from 2020-04-30" in notice


@pytest.mark.parametrize(
    "rates", [[4.0, 4.1, 4.2, 4.3], [1.5, 0.3, 0.1, 0.05], [0.03, 0.05, 0.02, 0.04]]
)
def test_percent_is_never_guessed(rates):
    with pytest.raises(InputError, match="look like percentages"):
        cash_rate_on(table(rate=rates), MAY)
    assert cash_rate_on(table(rate=rates), MAY, percent=True)[0] == rates[-1] / 100


def test_high_decimal_rates_can_be_confirmed():
    assert cash_rate_on(table(rate=[0.45] * 4, other=[1] * 4), MAY, percent=False)[0] == 0.45


@pytest.mark.parametrize(
    ("rates", "message"),
    [
        (table(rate=[0.04, 0.04]), "too old"),
        (table(rate=[np.nan] * 4 + [0.04]), "no value on or before"),
        (table(a=[0.04] * 4, b=[0.05] * 4), "which column"),
        (table(RF=[0.003] * 4), "not an annual rate"),
        (Table(pd.DataFrame({"rate": [0.04]}), "file"), "no dates"),
    ],
)
def test_refused_rates(rates, message):
    with pytest.raises(InputError, match=message):
        cash_rate_on(rates, MAY)


def test_caps_known_on_the_date():
    caps, notice = caps_on(
        table(A=[1, 2, 3, 4, -5], B=[6, 7, 8, np.nan, 9], C="junk"), ["B", "A"], MAY
    )
    assert_array_equal(caps, [8, 4])
    assert "B (2020-03-31)" in notice


def test_every_bad_cap_is_named():
    caps = table(A=[1, 2, 3, -4], B=[6, np.nan, np.nan, np.nan], C=np.nan)
    with pytest.raises(InputError, match=r"(?s)for C\..*too old.*B \(6.*negative.*A \(-4"):
        caps_on(caps, ["A", "B", "C"], MAY)
    with pytest.raises(InputError, match="no column for D"):
        caps_on(caps, ["A", "D"], MAY)
