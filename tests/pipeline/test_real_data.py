"""The main job on vendors' data, where that is present."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import priorfolio as pf
from priorfolio.cli.app import main


def test_thirty_industries_with_dated_caps(market_data):
    folder = market_data / "french"
    firms, size = (pf.read_prices(folder / f"ind30_{name}.csv") for name in ("nfirms", "size"))
    arguments = {
        "returns": pf.read_returns(folder / "ind30_returns.csv"),
        "benchmark": firms * size,
    }
    limits = ["each within 3% of benchmark", "tracking error <= 1%"]

    neutral = pf.allocate(**arguments)
    result = pf.allocate(views=["Hlth beats Oil by 4%"], limits=limits, **arguments)

    caps = (firms * size).iloc[-1]
    assert_allclose(neutral.weights, caps / caps.sum(), atol=1e-10)
    active = result.weights - neutral.weights
    assert (active.idxmax(), active.idxmin()) == ("Hlth", "Oil")


def test_442_stocks_and_50_views(market_data):
    returns = pf.read_returns(market_data / "stocks" / "weekly_returns.csv.gz")
    caps = pd.read_csv(
        market_data / "stocks" / "weekly_caps.csv", index_col=0, keep_default_na=False
    )
    pairs = np.random.default_rng(0).choice(returns.columns, (50, 2), replace=False)
    limits = ["each <= 6%", "turnover <= 20%", "tracking error <= 2%"]

    result = pf.allocate(
        returns=returns,
        benchmark=caps["market_cap"],
        views=[f'"{winner}" beats "{loser}" by 4%' for winner, loser in pairs],
        limits=limits,
    )

    assert set(limits) <= set(result.shadow_prices.index)
    assert len(result.attribution.columns) == 52
    assert_allclose(result.attribution.sum(axis=1), result.weights - result.current, atol=1e-8)


def test_asset_classes_keep_bills_safe_and_views_in_proportion(market_data):
    prices = pf.read_prices(market_data / "multi" / "asset_classes.csv")
    policy = pd.Series([30, 20, 20, 5, 5, 5, 10, 5], prices.columns)

    result = pf.allocate(prices=prices, benchmark=policy, views=["US Equities beats cash by 6%"])

    assert result.covariance.loc["T-bill", "T-bill"] < 0.003**2
    assert 0.02 < result.benchmark @ result.prior < 0.04
    assert 0.32 < result.weights["US Equities"] < 0.5


@pytest.mark.parametrize("as_of", ["2018-06-29", "2025-06-30"])
def test_analysts_price_targets_as_a_ledger(market_data, tmp_path, as_of):
    closes, stocks = market_data / "forecasts" / "closes.csv", ["ADBE", "INTC", "NVDA", "TSLA"]
    targets = pd.read_csv(market_data / "forecasts" / "targets.csv.gz")
    targets = targets[targets["ticker"].isin(stocks) & (targets["target_after"] > 0)]
    targets["view"] = targets["ticker"] + " reaches " + targets["target_after"].astype(str)
    targets[["date", "analyst", "view"]].to_csv(tmp_path / "views.csv", index=False)
    (tmp_path / "assets.csv").write_text(
        "asset,benchmark\n" + "".join(f"{s},25%\n" for s in stocks)
    )
    (tmp_path / "portfolio.toml").write_text(
        f"[data]\nprices = '{closes}'\nassets = 'assets.csv'\nviews = 'views.csv'\n"
        "[model]\ncash_rate = '3%'\n"
    )

    assert main(["run", str(tmp_path), "--as-of", as_of]) == 0

    result = pf.run(tmp_path, as_of)
    assert len(result.views) > 40
    assert_allclose(result.attribution.sum(axis=1), result.weights - 0.25, atol=1e-8)
    assert "unexplained" not in result.attribution
