"""The assets: their names, groups and attributes."""

from collections.abc import Hashable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from priorfolio.core.arrays import Indices, Mask
from priorfolio.core.labels import folded


@dataclass(frozen=True, eq=False)
class Grouping:
    """One column's split of the assets."""

    names: list[str]
    codes: Indices  # (assets,) positions in `names`; −1 for an asset in no group

    def members(self, group: int) -> Indices:
        return np.flatnonzero(self.codes == group)


@dataclass(frozen=True, eq=False)
class Universe:
    labels: pd.Index  # distinct
    # The asset table's columns, in the order of `labels`.
    columns: Mapping[str, "pd.Series[Any]"] = field(default_factory=dict)
    _groupings: dict[str, Grouping] = field(default_factory=dict, init=False, repr=False)

    def __len__(self) -> int:
        return len(self.labels)

    @cached_property
    def keys(self) -> list[Hashable]:
        """The labels as a list, which is far quicker to index than pandas."""
        return self.labels.tolist()

    @cached_property
    def cash(self) -> Mask:
        """(assets,) the riskless ones."""
        if "kind" not in self.columns:
            return np.zeros(len(self), dtype=bool)
        kinds = self.grouping("kind")
        return np.array([folded(name) == "cash" for name in kinds.names] + [False])[kinds.codes]

    @cached_property
    def numeric_columns(self) -> list[str]:
        return [name for name, column in self.columns.items() if column.dtype.kind in "biuf"]

    def grouping(self, column: str) -> Grouping:
        """Values that differ only in case or spacing are one group."""
        if column not in self._groupings:
            codes, values = self.columns[column].array.factorize()
            spelt = [
                f"{v:.15g}" if isinstance(v, float) else str(v).strip() for v in values.tolist()
            ]
            spellings = {folded(name): name for name in sorted(spelt, reverse=True) if name}
            order = {key: position for position, key in enumerate(sorted(spellings))}
            recode = np.array([order.get(folded(name), -1) for name in spelt] + [-1])
            self._groupings[column] = Grouping([spellings[key] for key in order], recode[codes])
        return self._groupings[column]
