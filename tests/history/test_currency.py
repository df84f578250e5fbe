import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

from priorfolio.core.errors import InputError
from priorfolio.core.table import Table
from priorfolio.history.currency import conversion_for
from tests.history.helpers import daily, monthly, prepared, returns_of

NAMES = list("ABC")
DOLLARS = daily(names=["EUR", "GBP", "JPY"], step=0.004, seed=5) * [0.011, 0.013, 0.00007]
EUR, GBP, JPY = (DOLLARS[code] for code in DOLLARS)


def conversion(currencies=("EUR", "GBp", "JPY"), signs=None, base="USD", fx=DOLLARS):
    table = None if fx is None else Table(pd.DataFrame(fx), "fx.csv")
    return conversion_for(NAMES, currencies, signs or {}, base, table)


@pytest.mark.parametrize(
    "fx",
    [
        DOLLARS,
        {"EURUSD": EUR, "usd/gbp": 1 / GBP, "USD/JPY": 1 / JPY},
        {"EURUSD=X": EUR, "GBPUSD Curncy": GBP, "JPY=X": 1 / JPY},
        {"EURUSD": EUR, "EURGBP": EUR / GBP, "GBPJPY": GBP / JPY, "note": "text"},
    ],
)
def test_every_spelling_converts_alike(fx):
    local = daily()
    dollars = local * DOLLARS.to_numpy() * [1, 0.01, 1]
    converter = conversion(fx=fx)
    history = prepared(local, conversion=converter)
    assert_allclose(history.returns.values, returns_of(dollars), atol=1e-14)
    assert_allclose(history.last_prices, dollars.iloc[-1])
    from_returns = prepared(returns_of(local), "returns", conversion=converter)
    assert_allclose(from_returns.returns.values, returns_of(dollars), atol=1e-14)
    assert_allclose(converter.cap_factors(pd.Timestamp("2021-01-10")), DOLLARS.loc["2021-01-08"])


def test_monthly_returns_with_monthly_rates():
    local, rate = monthly(), monthly(step=0.02, seed=3).A / 90
    expected = returns_of(local.assign(A=local.A * rate)).to_numpy(copy=True)
    for first in (0, 1):  # rates that start with the returns cost the first one
        converter = conversion(["EUR", "USD", "USD"], fx={"EUR": rate[first:]})
        expected[:first, 0] = np.nan
        history = prepared(returns_of(local), "returns", conversion=converter)
        assert_allclose(history.returns.values, expected, atol=1e-14)


def test_later_rates_are_not_seen():
    day, spoilt = DOLLARS.index[200], DOLLARS.copy()
    spoilt.iloc[201:] = -1
    found, expected = (
        prepared(daily(), as_of=day, conversion=conversion(fx=fx)) for fx in (spoilt, DOLLARS)
    )
    assert_allclose(found.returns.values, expected.returns.values)


@pytest.mark.parametrize(
    ("currencies", "signs", "base"),
    [
        ([None] * 3, {}, None),
        ([None] * 3, {}, "EUR"),
        (["eur", "EUR", None], {"A": "€"}, None),
        ([None] * 3, {"A": "$", "B": "$", "outside": "€"}, "CAD"),
    ],
)
def test_one_currency_needs_nothing(currencies, signs, base):
    assert conversion(currencies, signs, base, None) is None


def test_pence_need_no_rates():
    converter = conversion(["GBP", "GBX", None], {"C": "p"}, None, None)
    assert_allclose(converter.price_factors(pd.Timestamp("2021-01-04")), [1, 0.01, 0.01])
    assert_allclose(converter.cap_factors(pd.Timestamp("2021-01-04")), 1)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"base": None, "fx": None}, "A in EUR; B in GBP; C in JPY"),
        (
            {"currencies": [None] * 3, "signs": {"A": "$", "B": "€"}, "base": None, "fx": None},
            "several",
        ),
        (
            {"currencies": [None] * 3, "signs": {"A": "$", "B": "C$"}, "base": None, "fx": None},
            "several",
        ),
        ({"fx": None}, "no exchange rate to USD"),
        ({"fx": DOLLARS[["EUR", "GBP"]]}, "C in JPY"),
        ({"base": None}, "needs a base currency"),
        ({"base": "GBp"}, "not a base currency"),
        ({"signs": {"A": "$"}}, 'A is declared EUR but written in "\\$"'),
        ({"currencies": ["GBP"] * 3, "signs": {"A": "GBp"}}, "A is declared GBP"),
        ({"currencies": ["EUR", None, "USD"]}, "currency of B is not clear"),
        ({"currencies": [None] * 3}, "no asset has a currency"),
    ],
)
def test_refused_mixtures(arguments, message):
    with pytest.raises(InputError, match=message):
        conversion(**arguments)


@pytest.mark.parametrize(
    ("fx", "message"),
    [
        (DOLLARS[:250], "no recent rate"),
        (DOLLARS[50:], "no recent rate"),
        (DOLLARS[::5], "no recent rate"),
        (DOLLARS.assign(JPY=1 / JPY), '(?s)upside down.*"USDJPY"'),
    ],
)
def test_refused_rates(fx, message):
    with pytest.raises(InputError, match=message):
        prepared(daily(), conversion=conversion(fx=fx))


def test_a_stale_rate_gives_no_price():
    with pytest.raises(InputError, match="no recent rate on 2023-01-01"):
        conversion().price_factors(pd.Timestamp("2023-01-01"))


def test_exchange_rates_do_not_hide_a_stale_price():
    prices = daily()
    prices.iloc[250:, 0] = prices.iloc[250, 0]
    assert prepared(prices, conversion=conversion()).ended == {0: prices.index[250]}


def test_foreign_cash_has_the_risk_of_its_currency():
    prices = daily().assign(A=1.0)
    with pytest.raises(InputError, match="not riskless in USD: A"):
        prepared(prices, cash="A", conversion=conversion())
    history = prepared(prices, conversion=conversion())
    assert_allclose(history.returns.values[:, 0], returns_of(EUR), atol=1e-14)
