"""Dated tables: prices, returns, caps, cash rates and exchange rates."""

from pathlib import Path

import pandas as pd

from priorfolio.core.table import Table
from priorfolio.files.options import DEFAULTS, ReadOptions


def load_prices(path: Path, options: ReadOptions = DEFAULTS) -> Table:
    frame = pd.read_csv(path, index_col=0, parse_dates=True).astype(float)
    return Table(frame, path.name, range(2, len(frame) + 2))


load_returns = load_caps = load_rates = load_fx = load_prices


def read_prices(path: str | Path) -> pd.DataFrame:
    return load_prices(Path(path)).frame


read_returns = read_prices
