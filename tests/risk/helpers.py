"""Synthetic returns, and the door to the risk models."""

import numpy as np

from benchmarks.risk_models import undated
from priorfolio.risk.estimate import RiskOptions, estimate_risk


def draw(periods, assets, seed=0):
    rng = np.random.default_rng(seed)
    common = rng.standard_t(5, (periods, 3)) @ rng.normal(0.5, 0.5, (3, assets))
    return 0.005 + rng.uniform(0.005, 0.03, assets) * (
        common + rng.standard_t(5, (periods, assets))
    )


def estimate(values, method, cash=(), per_year=12, **options):
    count = values.shape[1]
    if method == "factor":
        options.setdefault("factor_returns", draw(len(values), 2, seed=99))
    names = [f"A{asset}" for asset in range(count)]
    cash = np.isin(range(count), cash)
    return estimate_risk(undated(values, per_year), method, cash, names, RiskOptions(**options))
