"""Changing many orders at once, where no single change helps."""

from dataclasses import dataclass

import numpy as np

from priorfolio.core.arrays import Indices, Matrix
from priorfolio.trading.grid import Grid
from priorfolio.trading.scoring import IDLE, SPREAD, Draft, Moves, Scorer
from priorfolio.trading.search import promising


@dataclass(frozen=True)
class Effort:
    """Counts, not seconds, so that a result does not depend on the machine."""

    assets: int  # changed together
    work: int  # plans scored in all
    caution: float = 10.0  # how much dearer than with fractions a cure in lots is taken to be
    reach: float = 1.0  # the furthest change of an order, in the largest lots


def recombine(scorer: Scorer, grid: Grid, draft: Draft, effort: Effort) -> Draft:
    """The best combination that a beam search finds; `draft` if none is better.

    Assets are decided one after another, largest lot first, and only the most hopeful partial
    plans are kept: as many as the effort allows. With few
    assets that is every plan within reach.
    """
    book = scorer.book
    assets = promising(scorer, grid, draft, effort.assets)
    if not len(assets):
        return draft
    steps = (grid.smallest * book.per_share)[assets]
    assets = assets[np.argsort(-steps, kind="stable")]
    moves = _ladders(scorer, grid, draft, assets, effort)
    starts = np.append(np.flatnonzero(np.diff(moves.assets, prepend=-1)), len(moves.assets))
    width = max(effort.work // len(moves.assets), 4)

    # What the assets still to be decided can do for each row: at most, and per unit of distance.
    best = np.minimum.reduceat(moves.effects[:SPREAD], starts[:-1], axis=1)
    rates = np.minimum(moves.effects[:SPREAD], 0) / np.maximum(np.abs(moves.shifts), 1e-12)
    powers = np.minimum.reduceat(np.maximum(rates, -2.0), starts[:-1], axis=1) ** 2
    cures, powers = _still_to_come(best), _still_to_come(powers) + 1e-9
    ranks = scorer.rows.ranks

    states, shifts = draft.state[:, None], np.zeros((1, len(assets)))
    chosen = np.zeros((1, len(assets)), dtype=np.intp)
    curved = scorer.curvature.nonzero()[0]
    for turn, asset in enumerate(assets):
        options = slice(starts[turn], starts[turn + 1])
        overlap = 2 * np.outer(shifts @ book.covariances(asset, assets), moves.shifts[options])
        grown = states[:, :, None] + moves.effects[:, None, options]
        grown[curved] += scorer.curvature[curved, None, None] * overlap
        states = grown.reshape(len(grown), -1)
        if left := len(assets) - turn - 1:
            excess = np.maximum(states[:SPREAD], 0.0)
            caution = effort.caution * np.minimum(ranks / 100, 1) / (powers[:, turn] + 0.01)
            squared = np.abs(states[SPREAD]) + states[IDLE] ** 2 / (1 + left) + caution @ excess**2
            excess += cures[:, turn, None]
            outlook = np.sqrt(squared) + scorer.penalty(np.maximum(excess, 0.0))
        else:
            outlook, width = scorer.cost(states), 3
        kept = _lowest(outlook, width)
        parents, picks = np.divmod(kept, overlap.shape[1])
        states, shifts, chosen = states[:, kept], shifts[parents], chosen[parents]
        chosen[:, turn] = picks + starts[turn]
        shifts[:, turn] = moves.shifts[chosen[:, turn]]

    finalists = np.tile(draft.orders, (len(chosen), 1))
    finalists[:, assets] = moves.orders[chosen]
    for orders in finalists:
        if (trial := scorer.draft(orders)).cost < draft.cost - 1e-12:
            return trial
    return draft


def _ladders(scorer: Scorer, grid: Grid, draft: Draft, assets: Indices, effort: Effort) -> Moves:
    """For each asset its own order, none, and orders ever further off on both sides."""
    grid, orders = grid.take(assets), draft.orders[assets]
    per_share = scorer.book.per_share[assets]
    need = draft.worst or abs(draft.state[IDLE]) + 1e-9
    largest = float((grid.smallest * per_share).max())
    furthest = min(effort.reach * max(4 * need, largest), 1.0)
    rungs = int(np.clip(effort.work ** (1 / 3) / np.sqrt(len(assets)), 3, 24))
    ladder, down, up = [orders], orders, orders
    for size in np.geomspace(max(min(need, furthest) / 2, furthest / 3**rungs), furthest, rungs):
        down = grid.below(down, down - orders + size / per_share)
        up = grid.above(up, orders - up + size / per_share)
        ladder += [down, up]
    options = np.sort([*ladder, grid.clip(0 * orders)], axis=0).T
    distinct = np.diff(options, prepend=-np.inf) > 0
    return scorer.moves(draft, assets[distinct.nonzero()[0]], options[distinct])


def _still_to_come(by_turn: Matrix) -> Matrix:
    """For each column, the sum of the columns after it."""
    later: Matrix = np.cumsum(by_turn[:, ::-1], axis=1)[:, ::-1] - by_turn
    return later


def _lowest(scores: Matrix, count: int) -> Indices:
    scores = scores.round(11)  # so that rounding errors do not break ties
    if len(scores) <= count:
        return np.argsort(scores, kind="stable")
    few: Indices = (scores <= np.partition(scores, count)[count]).nonzero()[0]
    return few.take(np.argsort(scores[few], kind="stable")[:count])
