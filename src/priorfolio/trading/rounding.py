"""Rounding in stages: the largest lots first, with the other orders making up for them."""

import numpy as np

from priorfolio.core.arrays import Indices, Mask, Matrix, Vector
from priorfolio.trading.grid import Grid
from priorfolio.trading.rows import Rank
from priorfolio.trading.scoring import IDLE, SPREAD, Draft, Scorer

_SMOOTH = 1e-8  # a gap between allowed orders, in weight, that rounding need not plan for
_LEFT_FREE = 0.25  # of the orders still to be rounded, at each stage


def round_in_stages(scorer: Scorer, grid: Grid) -> Draft:
    """Orders on the grid that are near the ideal and break few limits, by little."""
    book = scorer.book
    free = grid.lowest < grid.highest
    orders = _adjust(scorer, grid, grid.clip(book.ideal), free, reach=0.0, rounds=2)
    settled = False
    while True:
        below, above = grid.floor(orders), grid.ceil(orders)
        nearest = np.where(orders - below <= above - orders, below, above)
        gaps = np.maximum(above - below, grid.lots) * book.per_share
        coarse = (free & (gaps > _SMOOTH)).nonzero()[0]
        if not len(coarse):
            if settled or not free.any():
                return scorer.draft(nearest)
            orders, settled = _adjust(scorer, grid, orders, free, reach=0.0, rounds=6), True
            continue
        # Among equal gaps, an order that could go either way is decided last.
        urgency = (gaps - np.abs(nearest - orders) * book.per_share)[coarse].astype(np.float32)
        later = int(_LEFT_FREE * len(coarse)) if len(coarse) >= 12 else 0
        now = coarse[np.argsort(urgency, kind="stable")[later:]]
        errors = ((nearest - orders) * book.per_share)[now]
        turned = now[_against_the_bias(errors, gaps[now], int(free.sum()) - len(now))]
        nearest[turned] = np.where(nearest == below, above, below)[turned]
        orders = orders.copy()
        orders[now], free[now], settled = nearest[now], False, False
        if later:
            orders = _adjust(scorer, grid, orders, free, float(gaps[now].max()), rounds=1)


def _against_the_bias(errors: Vector, gaps: Vector, absorbers: int) -> Indices:
    """Which orders to round the other way, when most errors have the same sign.

    Otherwise cash and the few `absorbers` still to be rounded would take all of their sum.
    """
    bias = errors.sum()
    along: Indices = (errors * bias > 0).nonzero()[0]
    regret = (gaps - 2 * np.abs(errors))[along]
    least_first = np.argsort(regret.astype(np.float32), kind="stable")
    along, regret = along[least_first], regret[least_first]
    left = abs(bias) - np.cumsum(gaps[along]) + gaps[along] / 2
    return along.compress(regret < 2 * left / (absorbers + 1))


def _adjust(
    scorer: Scorer, grid: Grid, orders: Vector, free: Mask, reach: float, rounds: int
) -> Vector:
    """Move the free orders, in any fraction, so that the rows hold and cash is put to work.

    No weight moves by more than `reach` a round; 0 sets it by the size of what is wrong.
    """
    book, ranks = scorer.book, scorer.rows.ranks
    assets = free.nonzero()[0]
    if not len(assets):
        return orders
    per_share = book.per_share[assets]
    softness = np.append(np.where(ranks >= Rank.LIMIT, 1e-5, 0.1 / ranks**2), [1.0, 1.0])
    margin = 1e-10 * np.sqrt(len(assets))  # for the last rounding
    draft = scorer.draft(orders)
    for attempt in range(rounds):
        if not draft.worst and (attempt or abs(draft.state[IDLE]) < _SMOOTH):
            break
        # While no order changes sides, fees and turnover are linear in it.
        orders = draft.orders
        sides = np.where(orders == 0, np.where(grid.highest > 0, 1.0, -1.0), np.sign(orders))
        least = np.where(sides > 0, np.maximum(grid.lowest, 0), grid.lowest) - orders
        most = np.where(sides < 0, np.minimum(grid.highest, 0), grid.highest) - orders
        idle = 0.0 if attempt else float(draft.state[IDLE])
        radius = reach or 20 * draft.worst + abs(idle)
        wrong = draft.state + margin
        wrong[SPREAD], wrong[IDLE] = -np.inf, idle
        step = _shortest_step(
            scorer.gradients(draft, sides)[:, assets],
            wrong,
            softness,
            np.maximum(least[assets] * per_share, -radius),
            np.minimum(most[assets] * per_share, radius),
        )
        for length in (1.0, 0.3):
            moved = orders.copy()
            moved[assets] += length * step / per_share
            if _strain(scorer, trial := scorer.draft(moved)) < _strain(scorer, draft):
                draft = trial
                break
        else:
            break
    return draft.orders


def _strain(scorer: Scorer, draft: Draft) -> float:
    """The cost without its fixed charges, which mean nothing until the orders are rounded."""
    state = draft.state
    distance = np.sqrt(abs(state[SPREAD]) + state[IDLE] ** 2)
    return float(distance + scorer.rows.ranks @ np.maximum(state[:SPREAD], 0.0))


def _shortest_step(
    slopes: Matrix, wrong: Vector, softness: Vector, least: Vector, most: Vector
) -> Vector:
    """Roughly minimise |step|² + sum(max(wrong + slopes @ step, 0)² / softness) within bounds.

    The last row counts on both sides of zero. An entry that reaches its bound stays there.
    """
    step, loose = np.zeros(len(least)), np.ones(len(least), dtype=bool)
    active = wrong > 0
    for _ in range(8):
        active[IDLE] = True
        rows = active.nonzero()[0]
        stuck = step * ~loose
        pushing = slopes[rows]
        left = wrong[rows] + pushing @ stuck
        pushing *= loose
        gram = pushing @ pushing.T
        gram.flat[:: len(rows) + 1] += softness[rows]
        forces = np.linalg.solve(gram, left)
        if (pulling := forces[:IDLE] < 0).any():
            active[rows[:IDLE][pulling]] = False
            continue
        wanted = stuck - forces @ pushing
        step = np.minimum(np.maximum(wanted, least), most)
        newly_wrong = (wrong + slopes @ wanted > 0) & ~active
        if newly_wrong.any():
            active |= newly_wrong
        elif (step == wanted).all():
            break
        loose &= step == wanted
    return step
