"""The ledger of views."""

from pathlib import Path

import pandas as pd

from priorfolio.core.table import Table
from priorfolio.files.options import DEFAULTS, ReadOptions


def load_views(path: Path, options: ReadOptions = DEFAULTS) -> Table:
    frame = pd.read_csv(path, dtype=str, keep_default_na=False)
    if "date" in frame:
        frame["date"] = pd.to_datetime(frame["date"])
    return Table(frame, path.name, range(2, len(frame) + 2))
