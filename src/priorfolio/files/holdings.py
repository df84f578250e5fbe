"""A broker's export of positions."""

from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from priorfolio.core.table import Table
from priorfolio.files.options import DEFAULTS, ReadOptions


@dataclass(frozen=True)
class Holdings:
    table: Table
    cash: float | None


def load_holdings(path: Path, options: ReadOptions = DEFAULTS) -> Holdings:
    frame = pd.read_csv(path, index_col=0).reindex(columns=["shares", "price", "value"])
    return Holdings(Table(frame.rename_axis("asset"), path.name), None)
