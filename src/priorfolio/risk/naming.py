"""Columns as messages name them."""

from collections.abc import Hashable, Sequence

from priorfolio.core.arrays import Mask
from priorfolio.core.errors import listed


def named(chosen: Mask, names: Sequence[Hashable] = ()) -> str:
    """`A, B and C`; by position if there are no names."""
    return listed(names[j] if len(names) else f"column {j}" for j in chosen.nonzero()[0].tolist())
