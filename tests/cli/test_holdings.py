"""What is held, and at which price, from the files to the account."""

import io

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import priorfolio as pf

PLAIN = "asset,benchmark\nA,50%\nB,50%\n"
PENCE = "asset,benchmark,currency\nA,50%,GBp\nB,50%,GBp\n"
GLOBAL = "asset,benchmark,currency\nA,50%,USD\nB,50%,JPY\n"
IN_EUROS = 'base_currency = "EUR"\nfx = "fx.csv"'
HEADER = "Symbol,Quantity,Price,Value\n"


@pytest.fixture
def run(tmp_path):
    """Both assets last cost 200 on 2024-12-31. A euro is 1.25 dollars, or 200 yen."""
    dates = pd.bdate_range(end="2024-12-31", periods=80, name="date")
    walk = np.random.default_rng(0).normal(0, 0.01, (80, 2)).cumsum(axis=0)
    prices = pd.DataFrame(200 * np.exp(walk - walk[-1]), dates, ["A", "B"])
    pd.DataFrame({"EURUSD": 1.25, "EURJPY": 200.0}, dates).to_csv(tmp_path / "fx.csv")

    def call(assets, holdings="", data="", as_of=None, change=lambda frame: frame):
        change(prices).to_csv(tmp_path / "prices.csv")
        (tmp_path / "assets.csv").write_text(assets, encoding="utf-8")
        (tmp_path / "held.csv").write_text(holdings, encoding="utf-8")
        data += '\nholdings = "held.csv"' if holdings else ""
        (tmp_path / "portfolio.toml").write_text(
            f'[data]\nassets = "assets.csv"\nprices = "prices.csv"\n{data}'
        )
        return pf.run(tmp_path, as_of).decision

    return call


@pytest.mark.parametrize(
    "holdings",
    [
        HEADER + "A,100,210,210",
        HEADER + "A,100,210p,£210",
        HEADER + "A,100,£2.10,£210",
        HEADER + "A,100,2.10,£210",
        "Symbol,Quantity,Price (p),Value (£)\nA,100,210,210",
        "Symbol,Quantity,Price,Value,Currency\nA,100,2.10,210,GBP",
        "Symbol,Quantity,Price,Value,Currency\nA,100,210,210,GBP",
        "Symbol,Quantity,Price,Value,Currency\nA,100,210,210,GBX",
        "Symbol,Quantity,Price\nA,100,210",
        "Symbol,Price,Value\nA,210p,£210",
    ],
)
def test_pence_become_pounds_once(run, holdings):
    account = run(PENCE, holdings).holdings.account
    assert_allclose([account.prices, account.shares], [[2.1, 2], [100, 0]])


@pytest.mark.parametrize(
    ("holdings", "price", "cash"),
    [
        ("Symbol,Quantity,Price (EUR)\nA,10,168", 168, 0),
        ("Symbol,Quantity,Price,Value (EUR)\nA,10,210,1680\nUSD Cash,,,7", 168, 7),
        ("Symbol,Price,Value (EUR)\nA,$210,1680", 168, 0),
        ("Symbol,Quantity,Market Value (EUR)\nA,10,1600\nCash,,5", 160, 5),
        ("Symbol,Quantity,Value,Currency\nA,10,2000,USD\nCash,,1000,JPY", 160, 5),
        (HEADER + "A,10,$210,$2100\nCash,,,$100", 168, 80),
        (HEADER + "A,10,210,2100\nEUR Cash,,,10\nCash (JPY),,,1000", 168, 15),
        (HEADER + "A,10,210,2100\nCash,,,100\nMargin balance,,,-500", 168, -400),
        ("Purchase date,Symbol,Quantity\n2020-01-02,A,4\n2021-01-04,A,6", 160, 0),
        ("Date,Symbol,Quantity\n2024-12-31,A,4\n2024-12-31,A,6", 160, 0),
    ],
)
def test_amounts_are_in_the_currency_that_they_state(run, holdings, price, cash):
    account = run(GLOBAL, holdings, IN_EUROS).holdings.account
    assert_allclose([account.prices[0], account.shares[0], account.cash], [price, 10, cash])


@pytest.mark.parametrize(
    ("assets", "holdings", "message"),
    [
        (PENCE, "Symbol,Quantity,Price\nA,100,2.1", r"A \(0.021 against 2\)"),
        (PENCE, "Symbol,Price,Value\nA,210,210", "currency is not stated"),
        (PLAIN, HEADER + "A,1,200,200\nEUR Cash,,,5\nJPY Cash,,,9", "5.00 EUR.*9.00 JPY"),
        (PLAIN, HEADER + "A,1,$200,$200\nEUR Cash,,,5", "5.00 EUR"),
        (PENCE, HEADER + "A,1,200,2\nUSD Cash,,,5", "no exchange rate for USD"),
        (PLAIN, "Date,Symbol,Quantity\n2024-11-29,A,1\n2024-12-31,A,1", "several dates"),
        (PLAIN, HEADER + "A,1,200,200\nMargin loan,,,50", "may be a debt"),
    ],
)
def test_doubtful_holdings_are_refused(run, assets, holdings, message):
    with pytest.raises(pf.InputError, match=message):
        run(assets, holdings)


@pytest.mark.parametrize(
    ("header", "share"), [("Market cap (USD)", 0.5), ("Market cap ($M)", 0.5), ("cap", 160 / 161)]
)
def test_caps_in_a_reporting_currency(run, header, share):
    market = run(f"asset,{header},currency\nA,100,USD\nB,100,JPY", data=IN_EUROS).market
    assert market.benchmark[0] == pytest.approx(share)


@pytest.mark.parametrize(
    "column", ["value", "Market Value (EUR)", "holding", "position", "current"]
)
def test_a_column_of_holdings_is_not_an_attribute(run, column):
    assets = f"asset,benchmark,{column}\nA,50%,30\nB,50%,70"
    with pytest.raises(pf.InputError, match="looks like holdings") as refusal:
        run(assets)
    assert '"currency"' not in str(refusal.value)
    assert run(assets, "asset,shares\nA,1").holdings.account
    assert run(assets.replace(column, "value score")).holdings.account is None


def test_orders_need_recent_prices(run):
    held = "asset,shares\nA,10"
    with pytest.raises(pf.InputError, match="46 days old"):
        run(PLAIN, held, as_of="2025-02-15")
    with pytest.raises(pf.InputError, match="days old on 2024-12-31 for A"):
        run(PLAIN, held, change=lambda prices: prices.assign(A=prices["A"][:30]))
    assert run(PLAIN, held, as_of="2025-02-14").holdings.account
    assert any("ends 46 days" in notice for notice in run(PLAIN, as_of="2025-02-15").notices)
    quoted = run("asset,benchmark,price\nA,50%,210\nB,50%,190", held, as_of="2025-02-15")
    assert_allclose(quoted.holdings.account.prices, [210, 190])


def test_an_asset_not_yet_listed(run):
    with pytest.raises(pf.InputError, match="later as-of date"):
        run(PLAIN, as_of="2024-11-01", change=lambda prices: prices.assign(A=prices["A"][60:]))


@pytest.mark.parametrize("read", [pf.read_prices, pf.read_returns])
def test_readers_take_paths(read):
    with pytest.raises(pf.InputError, match="not StringIO"):
        read(io.StringIO("date,A"))
