"""Finds the universe's assets among the columns of other tables."""

from dataclasses import replace

import numpy as np
import pandas as pd

from priorfolio.core.arrays import Indices
from priorfolio.core.errors import InputError, listed
from priorfolio.core.labels import mismatch, positions
from priorfolio.core.table import Table
from priorfolio.history.prepare import column_names
from priorfolio.pipeline.assets import Assets
from priorfolio.pipeline.inputs import Inputs

_BLOOMBERG_SUFFIX = r"(?: [A-Z]{2})? (?:Equity|Index|Comdty|Curncy)$"


def columns_for(
    offered: pd.Index, source: str, inputs: Inputs, assets: Assets, notices: list[str]
) -> Indices:
    """Where each asset is among a table's names. Only cash may be absent (−1)."""
    universe = assets.universe
    found = positions(universe.labels, offered, source)
    if (found < 0).any() and offered.inferred_type == "string":  # Bloomberg's "AAPL US Equity"
        tickers = offered.str.replace(_BLOOMBERG_SUFFIX, "", regex=True)
        if tickers.is_unique:
            found = np.where(found < 0, positions(universe.labels, tickers, source), found)
    absent = (found < 0) & ~universe.cash
    if len(offered) > np.count_nonzero(found >= 0) or absent.any():
        others = offered.delete(found[found >= 0])
        if absent.any():
            raise _unknown_assets(absent.nonzero()[0], others, source, assets)
        if not inputs.universe_is_stated:
            hint = "Give each a weight (0 is allowed), or drop its column."
            raise mismatch(others, offered[:0], "benchmark", hint)
        notices.append(f"{source}: ignored {listed(others)}, not in {assets.table.source}.")
    return found


def _unknown_assets(rows: Indices, others: pd.Index, source: str, assets: Assets) -> InputError:
    table = assets.table
    place = table.place(int(rows[0])) if table.lines else table.source
    names = assets.universe.labels[rows]
    hint = mismatch(others, names, place, "Add the data, or remove the asset.").hint
    return InputError(f"{source} has nothing for {listed(names)}.", place=place, hint=hint)


def named_as_assets(table: Table, inputs: Inputs, assets: Assets, notices: list[str]) -> Table:
    """The table with its columns spelt as the assets table spells them."""
    offered = column_names(table)
    if offered.equals(assets.universe.labels):
        return table
    offered, keys = offered.unique(), assets.universe.keys
    found = columns_for(offered, table.source, inputs, assets, notices)
    names = offered.tolist()
    renames = {
        names[j]: key for key, j in zip(keys, found, strict=True) if j >= 0 and names[j] != key
    }
    if not renames:
        return table
    adjusted = frozenset(str(renames.get(name, name)) for name in table.adjusted)
    return replace(table, frame=table.frame.rename(columns=renames), adjusted=adjusted)
