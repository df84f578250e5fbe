"""The names that a view or a limit may use."""

from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np

from priorfolio.core.arrays import Indices
from priorfolio.core.labels import folded
from priorfolio.core.universe import Universe

# Their text describes an asset; it does not name a set of them.
_NOT_GROUPS = ("kind",)
FACTOR = "the factor"  # stands for the column in a factor's name


class Name(NamedTuple):
    """An asset or, with a `column`, a group or a factor."""

    text: str
    position: int  # among the assets, or among the column's groups
    column: str | None = None


class Vocabulary:
    def __init__(self, universe: Universe, factors: Sequence[str] = ()) -> None:
        self.universe, self.factors = universe, factors
        self.qualifiers = [*universe.columns, *([FACTOR] if factors else [])]  # as in: sector Gold

    @cached_property
    def _assets(self) -> Mapping[str, int]:
        return {str(key): position for position, key in enumerate(self.universe.keys)}

    @cached_property
    def _groups(self) -> dict[str, list[Name]]:
        groups = {text: [Name(text, j, FACTOR)] for j, text in enumerate(self.factors)}
        universe = self.universe
        for column in universe.columns.keys() - universe.numeric_columns:
            for position, text in enumerate(universe.grouping(column).names):
                if column not in _NOT_GROUPS or folded(text) != "cash":
                    groups.setdefault(text, []).append(Name(text, position, column))
        return groups

    @cached_property
    def _loosely(self) -> dict[str, list[Name]]:
        by_folded: dict[str, list[Name]] = {}
        for text in self.spellings:
            by_folded.setdefault(folded(text), []).extend(self.exactly(text))
        return by_folded

    @cached_property
    def spellings(self) -> list[str]:
        return list(dict.fromkeys([*self._assets, *self._groups]))

    def exactly(self, text: str) -> list[Name]:
        asset = [Name(text, self._assets[text])] if text in self._assets else []
        return asset + self._groups.get(text, [])

    def knows(self, text: str) -> bool:
        """Like `exactly`, but without listing the assets, which a plain limit does not need."""
        labels = self.universe.labels
        return text in self._groups or text in (labels if labels.dtype == "str" else self._assets)

    def loosely(self, text: str) -> list[Name]:
        """Ignoring case and spacing, unless the exact spelling is known."""
        return self.exactly(text) or self._loosely.get(folded(text), [])

    def members(self, name: Name) -> Indices:
        """Positions among the assets; factors come after them."""
        if name.column is None:
            return np.array([name.position])
        if name.column == FACTOR:
            return np.array([len(self.universe) + name.position])
        return self.universe.grouping(name.column).members(name.position)
