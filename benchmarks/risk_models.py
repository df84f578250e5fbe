"""Walk the risk models forward on real panels, against scikit-learn's Ledoit-Wolf.

    python benchmarks/risk_models.py DATA_FOLDER

PANELS names the files that the folder must hold. docs/risk.md keeps the table.
"""

import argparse
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.linalg import solve_triangular
from scipy.optimize import nnls
from sklearn.covariance import ledoit_wolf

from priorfolio.risk.shrunk_correlation import shrunk_correlation

MODELS = {
    "auto": lambda returns: shrunk_correlation(returns)[0],
    "ledoit-wolf": lambda returns: ledoit_wolf(returns)[0],
}


@dataclass(frozen=True)
class Panel:
    name: str
    file: str
    prices: bool
    per_year: int
    junk: tuple[str, ...] = ()

    def returns(self, folder):
        frame = pd.read_csv(folder / self.file, index_col=0).drop(columns=list(self.junk))
        values = frame.to_numpy()
        return values[1:] / values[:-1] - 1 if self.prices else values


PANELS = [
    Panel("442 stocks, weekly", "stocks/weekly_returns.csv.gz", False, 52),
    Panel("30 industries, monthly", "french/ind30_returns.csv", False, 12),
    Panel("47 country ETFs, daily", "multi/country_etfs.csv.gz", True, 252, ("PAK",)),
    Panel("8 asset classes, monthly", "multi/asset_classes.csv", True, 12),
    Panel("20 stocks, daily", "stocks/us20.csv.gz", True, 252),
    Panel("5 factor ETFs, daily", "stocks/factor_etfs.csv.gz", True, 252),
    Panel("13 hedge fund indices, monthly", "funds/edhec.csv", False, 12),
    Panel("26 trend followers, monthly", "funds/trend.csv", False, 12),
]


def minimum_variance(covariance):
    """(assets, 2) the long-only and the long-short portfolio."""
    lower = np.linalg.cholesky(covariance)
    target = solve_triangular(lower, np.ones(len(lower)), lower=True)
    long_only = nnls(lower.T, target, maxiter=50 * len(lower))[0]
    weights = np.column_stack([long_only, solve_triangular(lower.T, target)])
    return weights / weights.sum(axis=0)


def closest_pair(returns):
    """Long one and short the other of the two most correlated assets."""
    correlation = np.corrcoef(returns.T) - np.eye(returns.shape[1])
    weights = np.zeros(len(correlation))
    weights[list(np.unravel_index(correlation.argmax(), correlation.shape))] = 1, -1
    return weights


def walk_forward(returns, per_year, years):
    """By model: realised volatility long-only and long-short, and the closest pair's forecast
    tracking error over its realised one. Weights are fitted afresh each quarter."""
    window, hold = years * per_year, per_year // 4
    earned, forecast, spread = {m: [] for m in MODELS}, {m: [] for m in MODELS}, []
    for now in range(window, len(returns) - hold + 1, hold):
        complete = ~np.isnan(returns[now - window : now + hold]).any(axis=0)
        if complete.sum() < 4:
            continue
        past, future = returns[now - window : now, complete], returns[now : now + hold, complete]
        pair = closest_pair(past)
        spread.append(future @ pair)
        for model, estimate in MODELS.items():
            covariance = estimate(past)
            earned[model].append(future @ minimum_variance(covariance))
            forecast[model].append(pair @ covariance @ pair)
    return {
        model: (
            *np.vstack(earned[model]).std(axis=0, ddof=1) * np.sqrt(per_year),
            np.sqrt(np.mean(forecast[model]) / np.concatenate(spread).var(ddof=1)),
        )
        for model in MODELS
    }


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--years", type=int, default=5, help="the estimation window")
    arguments = parser.parse_args()
    print(
        "| Panel | Long-only: auto | Ledoit-Wolf | Ratio | Long-short: auto | Ledoit-Wolf | Ratio "
        "| Closest pair: auto | Ledoit-Wolf |\n" + "|---" * 9 + "|"
    )
    for panel in PANELS:
        found = walk_forward(panel.returns(arguments.folder), panel.per_year, arguments.years)
        ours, theirs = found["auto"], found["ledoit-wolf"]
        cells = [f"{ours[i]:.2%} | {theirs[i]:.2%} | {ours[i] / theirs[i]:.3f}" for i in (0, 1)]
        print(f"| {panel.name} | {' | '.join(cells)} | {ours[2]:.2f} | {theirs[2]:.2f} |")


if __name__ == "__main__":
    main()
