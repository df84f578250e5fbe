"""A covariance matrix with names on both sides."""

from pathlib import Path

import pandas as pd

from priorfolio.core.table import Table
from priorfolio.files.options import DEFAULTS, ReadOptions


def load_covariance(path: Path, options: ReadOptions = DEFAULTS) -> Table:
    frame = pd.read_csv(path, index_col=0)
    return Table(frame, path.name, range(2, len(frame) + 2))
