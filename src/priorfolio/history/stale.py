"""Prices that were carried forward, told from prices that did not move."""

import numpy as np

from priorfolio.core.arrays import Mask, Vector
from priorfolio.core.errors import listed
from priorfolio.history.dates import YEAR
from priorfolio.history.panel import Panel, runs
from priorfolio.history.spacing import LONGEST_CLOSURE

_NEIGHBOURS = (
    60  # returns on each side of a flat stretch that show how often the asset stands still
)
# A stretch is stale when chance would produce it less often than this. An asset has one last
# stretch but many inner ones, so those need more evidence.
_CHANCE_AT_THE_END, _CHANCE_INSIDE = 1e-4, 1e-6
# However thin the trading, this long is stale. A value that is marked each quarter stays under it.
_SURELY_DAYS, _SURELY_PERIODS = 100, 6
# Annual volatility. Bills earn a rounded zero for years when rates are low, and they are
# nearly riskless whether their price is fresh or not.
_CASH_LIKE = 0.01


def stale_returns(returns: Panel, periods_per_year: float, notices: list[str]) -> Mask | None:
    """(rows, assets) the zero returns that mean no news of the price; None if there are none."""
    shortest = max(int(LONGEST_CLOSURE * periods_per_year / YEAR) + 1, 2)
    lasting = returns.values == 0
    for _ in range(shortest - 1):
        lasting = lasting[1:] & lasting[:-1]
        if not lasting.any():
            return None
    stale, found, calm = np.zeros(returns.values.shape, dtype=bool), [], []
    for asset in lasting.any(axis=0).nonzero()[0].tolist():
        rows = (~np.isnan(returns.values[:, asset])).nonzero()[0]
        column = returns.values[rows, asset]
        if not column.any():
            continue
        if is_like_cash(column, periods_per_year):
            calm += [asset] if not column[-shortest:].any() else []
            continue
        _, firsts, lengths = runs(column[:, None] == 0)
        for first, end in zip(firsts.tolist(), (firsts + lengths).tolist(), strict=True):
            if end - first >= shortest and _is_stale(column, first, end, periods_per_year):
                stale[rows[first:end], asset] = True
                since, until = returns.when(rows[max(first - 1, 0)]), returns.when(rows[end - 1])
                found.append(f"{returns.names[asset]} from {since} to {until}")
    if calm:
        notices.append(
            f"{returns.source}: the latest returns of {returns.named(calm)} are zero. They are "
            "taken as real, since the earlier ones are as calm as a bill's."
        )
    if not found:
        return None
    notices.append(
        f"{returns.source}: stale values, which do not change, were treated as missing: "
        f"{listed(found)}."
    )
    return stale


def is_like_cash(column: Vector, periods_per_year: float) -> bool:
    """Whether an asset has moved, but only ever as calmly as a bill."""
    moves = column[np.abs(column) > 0]
    return len(moves) > 1 and np.append(moves, 0.0).std() * periods_per_year**0.5 < _CASH_LIKE


def _is_stale(column: Vector, first: int, end: int, periods_per_year: float) -> bool:
    length = end - first
    if length >= max(_SURELY_DAYS * periods_per_year / YEAR, _SURELY_PERIODS):
        return True
    still = np.append(column[:first][-_NEIGHBOURS:], column[end:][:_NEIGHBOURS]) == 0
    # Thin trading comes in spells, so a stretch must also outlast the others nearby.
    if length <= 2 * runs(still[:, None])[2].max(initial=0):
        return False
    chance = ((np.count_nonzero(still) + 0.25) / (len(still) + 1)) ** length
    return bool(chance < (_CHANCE_AT_THE_END if end == len(column) else _CHANCE_INSIDE))
