"""A small synthetic market that many tests share."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

import priorfolio as pf

NAMES = ["AAPL", "BRK-B", "XOM", "CVX", "LLY", "MRK", "PFE", "Gold Miners"]
SECTORS = ["Tech", "Tech", "Energy", "Energy", "Health", "Health", "Health", "Materials"]


@dataclass
class World:
    returns: pd.DataFrame
    caps: pd.Series
    assets: pd.DataFrame

    @property
    def prices(self):
        return 100 * (1 + self.returns).cumprod()

    @property
    def benchmark(self):
        return self.caps / self.caps.sum()

    def allocate(self, views=None, **more):
        given = {"returns": self.returns, "benchmark": self.caps, "assets": self.assets}
        if {"prices", "covariance"} & more.keys():
            del given["returns"]
        return pf.allocate(views=views, **(given | {"cash_rate": "3%"} | more))


def world(seed=0, names=NAMES, sectors=SECTORS):
    random, size = np.random.default_rng(seed), len(names)
    dates = pd.date_range(end="2026-12-25", periods=260, freq="W-FRI")
    market = random.normal(0.0015, 0.02, (len(dates), 1)) * random.uniform(0.6, 1.4, size)
    returns = market + random.normal(0, 1, market.shape) * random.uniform(0.015, 0.035, size)
    table = pd.DataFrame({"sector": sectors, "carbon": random.uniform(20, 400, size)}, names)
    return World(
        pd.DataFrame(returns, dates, names), pd.Series(random.uniform(1, 4, size), names), table
    )


def ledger(*rows):
    """Rows of (date, analyst, view, confidence, horizon); the last two may be left off."""
    padded = [(*row, None, None)[:5] for row in rows]
    return pd.DataFrame(padded, columns=["date", "analyst", "view", "confidence", "horizon"])
