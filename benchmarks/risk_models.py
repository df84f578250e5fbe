"""Walk the risk models forward on real panels, and time them and the priors against peers.

    python -m benchmarks.risk_models DATA_FOLDER
    python -m benchmarks.risk_models --speed

PANELS and FACTORS name the files that the folder must hold. docs/risk.md keeps the tables.
"""

import argparse
from dataclasses import dataclass
from functools import partial
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.linalg import solve_triangular
from scipy.optimize import nnls
from sklearn.covariance import ledoit_wolf

from benchmarks.harness import timed
from priorfolio.core.returns import Returns
from priorfolio.priors.bayes_stein import bayes_stein
from priorfolio.priors.grand_mean import grand_mean
from priorfolio.risk.estimate import METHODS, RiskOptions, estimate_risk

FACTORS = "french/factors_daily.csv.gz"
COMPARED = [method for method in METHODS if method != "sample"]  # which refuses the widest panel


@dataclass(frozen=True)
class Panel:
    name: str
    file: str
    prices: bool
    per_year: int
    junk: tuple[str, ...] = ()

    def read(self, folder):
        frame = pd.read_csv(folder / self.file, index_col=0, parse_dates=True)
        return frame.drop(columns=list(self.junk))

    def returns(self, folder):
        values = self.read(folder).to_numpy()
        return values[1:] / values[:-1] - 1 if self.prices else values

    def factor_returns(self, folder):
        """Market, size and value, compounded over the panel's periods."""
        daily = pd.read_csv(folder / FACTORS, index_col=0, parse_dates=True)
        levels = (1 + daily[["Mkt-RF", "SMB", "HML"]]).cumprod()
        dates = self.read(folder).index
        levels = levels.reindex(dates, method="ffill", tolerance=pd.Timedelta(days=7))
        return (levels / levels.shift() - 1).to_numpy()[int(self.prices) :]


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


def undated(values, per_year):
    return Returns(pd.DatetimeIndex(np.full(len(values), "NaT", "M8[s]")), values, per_year)


def estimate(returns, method, factors=None):
    assets = returns.values.shape[1]
    options = RiskOptions(factor_returns=factors if method == "factor" else None)
    return estimate_risk(returns, method, np.zeros(assets, bool), range(assets), options)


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


def walk_forward(returns, per_year, years, models=("auto", "ledoit-wolf"), factors=None):
    """By model: realised volatility long-only and long-short, and the closest pair's forecast
    tracking error over its realised one. Weights are fitted afresh each quarter."""
    window, hold = years * per_year, per_year // 4
    earned, forecast, spread = {m: [] for m in models}, {m: [] for m in models}, []
    for now in range(window, len(returns) - hold + 1, hold):
        complete = ~np.isnan(returns[now - window : now + hold]).any(axis=0)
        if complete.sum() < 4:
            continue
        past, future = returns[now - window : now, complete], returns[now : now + hold, complete]
        pair = closest_pair(past)
        spread.append(future @ pair)
        known = None if factors is None else factors[now - window : now]
        for model in models:
            if model == "ledoit-wolf":
                covariance = ledoit_wolf(past)[0]
            else:
                risk = estimate(undated(past, per_year), model, known).covariance
                covariance = risk.dense() / per_year
            earned[model].append(future @ minimum_variance(covariance))
            forecast[model].append(pair @ covariance @ pair)
    return {
        model: (
            *np.vstack(earned[model]).std(axis=0, ddof=1) * np.sqrt(per_year),
            np.sqrt(np.mean(forecast[model]) / np.concatenate(spread).var(ddof=1)),
        )
        for model in models
    }


def print_table(header, rows):
    for cells in [header, ["---"] * len(header), *rows]:
        print(f"| {' | '.join(cells)} |")
    print()


def report_accuracy(folder, years):
    found = {
        panel.name: walk_forward(
            panel.returns(folder), panel.per_year, years, COMPARED, panel.factor_returns(folder)
        )
        for panel in PANELS
    }
    rows = []
    for name, figures in found.items():
        ours, theirs = figures["auto"], figures["ledoit-wolf"]
        cells = [f"{ours[i]:.2%} | {theirs[i]:.2%} | {ours[i] / theirs[i]:.3f}" for i in (0, 1)]
        rows.append([name, *cells, f"{ours[2]:.2f}", f"{theirs[2]:.2f}"])
    header = ["Panel", "Long-only: auto", "Ledoit-Wolf", "Ratio", "Long-short: auto"]
    print_table([*header, "Ledoit-Wolf", "Ratio", "Closest pair: auto", "Ledoit-Wolf"], rows)
    rows = []
    for model in COMPARED[1:]:
        ratios = [np.divide(figures[model], figures["auto"]) for figures in found.values()]
        pairs = [figures[model][2] for figures in found.values()]
        cells = [f"{ratio[0]:.2f} / {ratio[1]:.2f}" for ratio in ratios]
        rows.append([f"`{model}`", *cells, f"{min(pairs):.1f} to {max(pairs):.1f}"])
    print_table(["`risk`", *(name.split(",")[0] for name in found), "Closest pair"], rows)


def peers(values, factors):
    """By our job, the installed peers' calls that do it."""
    frame = pd.DataFrame(values)

    def pypfopt(module, target):
        shrinkage = module.CovarianceShrinkage(frame, returns_data=True)
        return shrinkage.ledoit_wolf(target)

    def least_squares(module):
        fit = module.LinearRegression().fit(factors, values)
        return (values - fit.predict(factors)).var(axis=0), np.cov(factors.T)

    def shrunk_mean(module, method):
        covariance = module.EmpiricalCovariance(nearest=False)
        return module.ShrunkMu(covariance, True, module.ShrunkMuMethods[method]).fit(values)

    shrink, moments = "pypfopt.risk_models", "skfolio.moments"
    count = len(estimate(undated(values, 252), "statistical").factors.names)
    calls = {
        "sample": ("sklearn.covariance", lambda m: m.empirical_covariance(values)),
        "ledoit-wolf": ("sklearn.covariance", lambda m: m.ledoit_wolf(values)),
        "constant-correlation": (shrink, lambda m: pypfopt(m, "constant_correlation")),
        "single-factor": (shrink, lambda m: pypfopt(m, "single_factor")),
        "nonlinear": ("nonlinshrink", lambda m: m.shrink_cov(values)),
        "clipped": (moments, lambda m: m.DenoiseCovariance(nearest=False).fit(values)),
        "exponential": (moments, lambda m: m.EWCovariance(252, nearest=False).fit(values)),
        "statistical": ("sklearn.decomposition", lambda m: m.PCA(count).fit(values)),
        "factor": ("sklearn.linear_model", least_squares),
        "grand-mean": (moments, lambda m: shrunk_mean(m, "JAMES_STEIN")),
        "bayes-stein": (moments, lambda m: shrunk_mean(m, "BAYES_STEIN")),
    }
    return {
        job: (module.split(".")[0], partial(call, import_module(module)))
        for job, (module, call) in calls.items()
        if find_spec(module.split(".")[0])
    }


def report_speed(sizes):
    """On five years of synthetic daily returns with 10 factors. A prior's time includes `auto`,
    since the peer estimates a covariance too."""
    cells, names = {}, {}
    for assets in sizes:
        rng = np.random.default_rng(assets)
        factors = rng.normal(0, 0.005, (1260, 10))
        values = factors @ rng.normal(0.3, 0.6, (10, assets)) + rng.normal(0, 0.015, (1260, assets))
        returns, others = undated(values, 252), peers(values, factors)

        def prior(function, *more, returns=returns):
            return function(returns, estimate(returns, "auto").covariance, 0.0, *more)

        jobs = {method: partial(estimate, returns, method, factors) for method in METHODS}
        jobs["grand-mean"] = partial(prior, grand_mean, 0.05)
        jobs["bayes-stein"] = partial(prior, bayes_stein)
        for name, job in jobs.items():
            cell = "refused"
            if name != "sample" or assets < len(values):
                ours = timed(job, 0.2)
                cell = f"{1e3 * ours:.3g} ms" if ours < 1 else f"{ours:.2f} s"
                if name in others:
                    names[name], theirs = others[name]
                    cell += f" ({timed(theirs, 0.2) / ours:.1f}×)"
            cells.setdefault(name, []).append(cell)
    rows = [[f"`{name}`", names.get(name, "none"), *row] for name, row in cells.items()]
    print_table(["Job", "Peer", *(f"{assets:,} assets" for assets in sizes)], rows)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, nargs="?")
    parser.add_argument("--years", type=int, default=5, help="the estimation window")
    parser.add_argument("--speed", type=int, nargs="*", metavar="ASSETS")
    arguments = parser.parse_args()
    if arguments.folder:
        report_accuracy(arguments.folder, arguments.years)
    if arguments.speed is not None or not arguments.folder:
        report_speed(arguments.speed or [20, 500, 3000])


if __name__ == "__main__":
    main()
