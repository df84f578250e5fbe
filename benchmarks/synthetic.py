"""Seeded synthetic markets for the benchmarks."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

SECTORS = 11


@dataclass(frozen=True)
class Market:
    loadings: pd.DataFrame
    specific: pd.Series
    mean: pd.Series
    benchmark: pd.Series
    current: pd.Series
    assets: pd.DataFrame

    @property
    def covariance(self) -> pd.DataFrame:
        return self.loadings @ self.loadings.T + np.diag(self.specific)

    @property
    def sector_rows(self) -> np.ndarray:
        return pd.get_dummies(self.assets["sector"]).to_numpy(float).T

    def daily_returns(self, seed: int, days: int = 1260) -> pd.DataFrame:
        random, loadings = np.random.default_rng(seed), self.loadings.to_numpy()
        shocks = random.standard_normal((days, loadings.shape[1])) @ loadings.T
        shocks += random.standard_normal(shocks.shape) * np.sqrt(self.specific.to_numpy())
        dates = pd.bdate_range(end="2026-12-31", periods=days)
        return pd.DataFrame(0.0003 + shocks / np.sqrt(252), dates, self.mean.index)


def market(assets: int, factors: int, seed: int) -> Market:
    """Seeds take turns at weak, middling and strong views, which leave more or fewer holdings."""
    random = np.random.default_rng(seed)
    names = pd.Index([f"A{number}" for number in range(assets)])
    loadings = random.normal(0, 0.12 / np.sqrt(factors), (assets, factors))
    loadings[:, 0] = 0.16 * random.normal(1, 0.3, assets)
    specific = random.uniform(0.15, 0.45, assets) ** 2
    benchmark = random.lognormal(0, 1, assets)
    benchmark /= benchmark.sum()
    current = benchmark * random.lognormal(0, 0.3, assets)
    mean = 2.5 * (loadings @ (benchmark @ loadings) + specific * benchmark)
    mean += random.normal(0, (0.002, 0.01, 0.03)[seed % 3], assets)
    sectors = [f"Sector {number}" for number in random.integers(SECTORS, size=assets)]
    return Market(
        pd.DataFrame(loadings, names),
        pd.Series(specific, names),
        pd.Series(mean, names),
        pd.Series(benchmark, names),
        pd.Series(current / current.sum(), names),
        pd.DataFrame({"sector": sectors}, names),
    )
