"""The main job in PyPortfolioOpt. As a script, it reads a folder and writes peer.txt there."""

import sys
from pathlib import Path

import numpy as np
import pandas as pd
from pypfopt import BlackLittermanModel, CovarianceShrinkage, EfficientFrontier


def weights_by_pypfopt(returns: pd.DataFrame, benchmark: pd.Series, per_year: int) -> np.ndarray:
    covariance = CovarianceShrinkage(returns, returns_data=True, frequency=per_year).ledoit_wolf()
    picks = np.zeros((5, len(benchmark)))
    for view in range(5):
        picks[view, 2 * view : 2 * view + 2] = 1, -1
    prior, targets = 2.5 * covariance @ benchmark, np.arange(1, 6) / 100
    model = BlackLittermanModel(covariance, pi=prior, P=picks, Q=targets)
    frontier = EfficientFrontier(model.bl_returns(), model.bl_cov(), weight_bounds=(0, 0.25))
    frontier.max_quadratic_utility(2.5)
    return frontier.weights


if __name__ == "__main__":
    folder = Path(sys.argv[1])
    history = pd.read_csv(folder / "returns.csv", index_col=0, parse_dates=True)
    weights = pd.read_csv(folder / "assets.csv", index_col=0)["benchmark"]
    np.savetxt(folder / "peer.txt", weights_by_pypfopt(history, weights, 252))
