"""The table of assets."""

from pathlib import Path

import pandas as pd

from priorfolio.core.table import Table
from priorfolio.files.options import DEFAULTS, ReadOptions


def load_assets(path: Path, options: ReadOptions = DEFAULTS) -> Table:
    frame = pd.read_csv(path, index_col=0, keep_default_na=False, na_values=[""])
    return Table(frame.rename_axis("asset"), path.name, range(2, len(frame) + 2))
