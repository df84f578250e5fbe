"""The main job against PyPortfolioOpt: Ledoit-Wolf risk, Black-Litterman, long-only utility."""

import os
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd

import priorfolio as pf
from benchmarks.harness import Row, peak_bytes, timed
from benchmarks.pypfopt_job import weights_by_pypfopt
from benchmarks.synthetic import market

SETTINGS = {"risk": "ledoit-wolf", "risk_aversion": 2.5, "convention": "he-litterman"}


def _views(names: pd.Index) -> list[str]:
    return [f"{names[2 * k]} beats {names[2 * k + 1]} by {k + 1}%" for k in range(5)]


def _compared(size: str, returns: pd.DataFrame, caps: pd.Series, per_year: int) -> Row:
    def peer() -> np.ndarray:
        return weights_by_pypfopt(returns, caps, per_year)

    def ours() -> pd.Series:
        return pf.allocate(
            returns=returns,
            benchmark=caps,
            views=_views(returns.columns),
            limits=["each <= 25%"],
            periods_per_year=per_year,
            window="all",
            **SETTINGS,
        ).weights

    difference = np.abs(ours().to_numpy() - peer()).max()
    assert difference < 1e-3
    times = timed(peer), timed(ours)
    return Row("`allocate`", size, "pyportfolioopt", *times, peak_bytes(ours), difference)


def from_daily_returns(assets: int, seed: int) -> Row:
    world = market(assets, 10, seed)
    return _compared(f"{assets:,}, 5 years daily", world.daily_returns(seed), world.benchmark, 252)


def from_real_stocks(data: Path) -> Row:
    returns = pf.read_returns(data / "stocks" / "weekly_returns.csv.gz").iloc[-260:]
    caps = pd.read_csv(data / "stocks" / "weekly_caps.csv", index_col=0, keep_default_na=False)
    sizes = caps["market_cap"][returns.columns]
    return _compared("442 real stocks, 5 years weekly", returns, sizes / sizes.sum(), 52)


def whole_process(assets: int, seed: int) -> Row:
    """The peer's script checks nothing, and finds neither trades nor their causes."""
    world = market(assets, 10, seed)
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        world.daily_returns(seed).rename_axis("date").to_csv(folder / "returns.csv")
        world.benchmark.rename("benchmark").rename_axis("asset").to_csv(folder / "assets.csv")
        (folder / "views.csv").write_text("\n".join(["view", *_views(world.mean.index)]))
        model = "\n".join(f"{key} = {value!r}" for key, value in SETTINGS.items())
        (folder / "portfolio.toml").write_text(
            "[data]\nreturns = 'returns.csv'\nassets = 'assets.csv'\nviews = 'views.csv'\n"
            f"periods_per_year = 252\n[model]\n{model}\n[mandate]\nlimits = ['each <= 25%']\n"
        )

        def process(*arguments: str) -> None:
            command = [sys.executable, "-m", *arguments, name]
            subprocess.run(command, check=True, capture_output=True, env=os.environ)

        times = (
            timed(lambda: process("benchmarks.pypfopt_job"), 5),
            timed(lambda: process("priorfolio", "run"), 5),
        )
        ours = pd.read_csv(folder / "out" / "weights.csv")["weight"]
        difference = np.abs(ours - np.loadtxt(folder / "peer.txt")).max()
        memory = peak_bytes(lambda: pf.run(folder).attribution)
    return Row(
        "`priorfolio run`, whole process", str(assets), "pyportfolioopt", *times, memory, difference
    )
