"""Prices that were carried forward, told from prices that did not move."""

from dataclasses import replace

import numpy as np

from priorfolio.core.arrays import Vector
from priorfolio.core.errors import listed
from priorfolio.history.dates import YEAR
from priorfolio.history.panel import Panel, runs
from priorfolio.history.spacing import LONGEST_CLOSURE

_NEIGHBOURS = 60  # returns around a flat stretch that show how often the asset stands still
# A stretch is stale when chance would produce it less often than this. An asset has one last
# stretch but many inner ones, so those need more evidence.
_CHANCE_AT_THE_END, _CHANCE_INSIDE = 1e-4, 1e-6
# Annual volatility. Bills earn a rounded zero for years when rates are low, and they are
# nearly riskless whether their price is fresh or not.
_CASH_LIKE = 0.01


def without_stale_returns(returns: Panel, periods_per_year: float, notices: list[str]) -> Panel:
    """Blank the zero returns of stale stretches, and the catching-up move after each."""
    flat = returns.values == 0
    shortest = max(int(LONGEST_CLOSURE * periods_per_year / YEAR) + 1, 2)
    lasting = flat
    for _ in range(shortest - 1):
        lasting = lasting[1:] & lasting[:-1]
        if not lasting.any():
            return returns
    suspects = lasting.any(axis=0).nonzero()[0]
    values, found = returns.values.copy(), []
    columns, firsts, lengths = runs(flat[:, suspects])
    long = lengths >= shortest
    for asset, first, length in zip(
        suspects[columns[long]], firsts[long], lengths[long], strict=True
    ):
        if _is_stale(returns.values[:, asset], int(first), int(length), periods_per_year):
            values[first : first + length + 1, asset] = np.nan
            since, until = returns.when(max(first - 1, 0)), returns.when(first + length - 1)
            found.append(f"{returns.names[asset]} from {since} to {until}")
    if found:
        notices.append(
            f"{returns.source}: stale values, which do not change, were treated as missing: "
            f"{listed(found)}."
        )
    return replace(returns, values=values)


def _is_stale(column: Vector, first: int, length: int, periods_per_year: float) -> bool:
    before, after = (part[~np.isnan(part)] for part in (column[:first], column[first + length :]))
    around = np.concatenate([before[-_NEIGHBOURS:], after[:_NEIGHBOURS]])
    if len(around) < 2:
        return False
    # A fall to nothing and then silence is not calm, so the zero is counted in.
    if np.append(around, 0.0).std() * np.sqrt(periods_per_year) < _CASH_LIKE:
        return False
    # Thin trading comes in spells, so a stretch must also outlast the others nearby.
    if length <= 2 * runs(around[:, None] == 0)[2].max(initial=0) and length < _NEIGHBOURS:
        return False
    still = (np.count_nonzero(around == 0) + 0.25) / (len(around) + 1)
    return bool(still**length < (_CHANCE_INSIDE if len(after) else _CHANCE_AT_THE_END))
