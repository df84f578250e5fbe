"""Seeded synthetic prices for the example fund. No real market data goes into them."""

import numpy as np
import pandas as pd

# Annual volatility from five shocks (equities, rates, credit, the dollar, commodities),
# then each asset's own volatility, its expected total return, and its last price.
_ASSETS = {
    "US Large Cap": (0.155, 0.00, 0.00, 0.00, 0.00, 0.04, 0.095, 512.40),
    "US Small Cap": (0.180, -0.01, 0.04, 0.00, 0.00, 0.09, 0.100, 208.15),
    "Europe": (0.140, 0.00, 0.01, -0.06, 0.00, 0.07, 0.090, 66.80),
    "Japan": (0.110, 0.01, 0.00, -0.05, 0.00, 0.10, 0.080, 71.25),
    "Emerging Markets": (0.140, 0.00, 0.03, -0.07, 0.04, 0.11, 0.095, 44.90),
    "Treasuries": (-0.005, 0.06, 0.00, 0.00, 0.00, 0.01, 0.040, 95.30),
    "Inflation-Linked": (0.005, 0.05, 0.00, 0.00, 0.02, 0.02, 0.042, 107.60),
    "Corporate Bonds": (0.025, 0.06, 0.025, 0.00, 0.00, 0.015, 0.050, 109.10),
    "High Yield": (0.055, 0.02, 0.045, 0.00, 0.01, 0.025, 0.062, 78.45),
    "Real Estate": (0.135, 0.05, 0.02, 0.00, 0.00, 0.11, 0.085, 88.70),
    "Gold": (0.010, 0.04, 0.00, -0.06, 0.03, 0.12, 0.050, 241.30),
    "Commodities": (0.050, -0.02, 0.00, -0.04, 0.14, 0.04, 0.055, 23.55),
}
_DAYS_A_YEAR = 261


def fund_prices(seed: int = 2026) -> pd.DataFrame:
    """Six years of weekday closes."""
    dates = pd.bdate_range("2021-01-01", "2026-12-31", name="date")
    table, random = np.array(list(_ASSETS.values())), np.random.default_rng(seed)
    loadings, own, drift, last = table[:, :5], table[:, 5], table[:, 6], table[:, 7]
    shocks = random.standard_normal((len(dates), 5)) @ loadings.T
    shocks += random.standard_normal((len(dates), len(own))) * own
    growth = np.cumprod(1 + drift / _DAYS_A_YEAR + shocks / np.sqrt(_DAYS_A_YEAR), axis=0)
    return pd.DataFrame(last * growth / growth[-1], dates, list(_ASSETS)).round(4)
