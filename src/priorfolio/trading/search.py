"""Improving rounded orders one at a time."""

import numpy as np

from priorfolio.core.arrays import Array, Indices, Vector
from priorfolio.trading.grid import Grid
from priorfolio.trading.rows import SLACK
from priorfolio.trading.scoring import IDLE, SPREAD, Draft, Moves, Scorer

_SHORTLIST = 96  # assets looked at in a round


def descend(scorer: Scorer, grid: Grid, draft: Draft, rounds: int = 40) -> Draft:
    """Change single orders for as long as that lowers the cost noticeably."""
    for _ in range(rounds):
        assets = promising(scorer, grid, draft, _SHORTLIST)
        if not len(assets):
            break
        orders = _best_moves(scorer, draft, _single_moves(scorer, grid, draft, assets))
        if orders is None or (trial := scorer.draft(orders)).cost >= draft.cost:
            break
        gain, draft = draft.cost - trial.cost, trial
        if not draft.worst and gain < 0.02 * draft.cost:
            break
    return draft


def wander(scorer: Scorer, grid: Grid, draft: Draft, patience: int) -> Draft:
    """Leave a dead end by breaking other rows for a while; each gets dearer while it is broken.

    Stops after `patience` rounds without a gain.
    """
    best, found, fines = draft, 0, np.ones(len(scorer.fines))
    for turn in range(5 * patience):
        broken = draft.state[:SPREAD] > 0
        fines = fines * np.where(broken, np.where(best.state[:SPREAD] > 0, 3.0, 2.0), 1.0)
        fines = np.maximum(fines / max(fines.max() / 1e3, 1), 1)
        lenient = scorer.lenient(fines)
        draft = descend(lenient, grid, lenient.draft(draft.orders), rounds=2)
        if (trial := scorer.draft(draft.orders)).cost < best.cost:
            best, found = trial, turn
        if not best.worst or turn - found >= patience:
            break
    return descend(scorer, grid, best)


def promising(scorer: Scorer, grid: Grid, draft: Draft, count: int) -> Indices:
    """Up to `count` assets: those that cure breaches cheaply, and those that move cheaply."""
    movable = (grid.lowest < grid.highest).nonzero()[0]
    if len(movable) <= count:
        return movable
    book, orders = scorer.book, draft.orders
    penalties = np.append(scorer.fines * (draft.state[:SPREAD] > 0), [0.0, 0.0])
    pressure, on_sums = penalties @ draft.slopes, penalties @ draft.on_sums
    pull = draft.slopes[SPREAD] - 2 * draft.state[IDLE]
    moved = np.array([grid.below(orders), grid.above(orders)])
    shifts = (moved - orders) * book.per_share
    # Per unit of weight moved, so that small lots and large ones compare.
    price = np.where(shifts == 0, np.inf, np.sign(shifts) * pull + 3 * np.abs(shifts))
    scores = [price]
    if draft.worst:
        cure = -pressure * shifts - scorer.change_in_sums(draft, moved, on_sums)
        cure -= penalties @ scorer.curvature * (book.deviations * shifts) ** 2
        cure = np.minimum(cure, penalties @ draft.state)
        harm = (price - price.min() + 0.1 * abs(price.min())) * np.abs(shifts + (shifts == 0))
        scores.append(np.where(cure > 0, harm / np.where(cure > 0, cure, 1.0), np.inf))
    ranked = np.argsort(np.vstack(scores)[:, movable].astype(np.float32), kind="stable")
    in_turn = ranked[:, :count].T.ravel()
    first_seen = np.sort(np.unique(in_turn, return_index=True)[1])
    return movable[np.sort(in_turn[first_seen[:count]])]


def first_lowest(costs: Array) -> int:
    """Ties, to within rounding, go to the first: the assets are sorted by name."""
    return int((costs <= costs.min() + 1e-12).argmax())


def _single_moves(scorer: Scorer, grid: Grid, draft: Draft, assets: Indices) -> Moves:
    """Down and up: by one lot, by what would cure the worst row, and by what is nearest."""
    book, grid, orders = scorer.book, grid.take(assets), draft.orders[assets]
    idle = draft.state[IDLE]
    nearest = np.abs(draft.slopes[SPREAD, assets] - 2 * idle) / 6
    sizes = [0 * nearest, np.minimum(nearest, 0.9 * abs(idle))]
    if draft.worst:
        row = int(draft.state[:SPREAD].argmax())
        slope = np.abs(scorer.gradients(draft, np.sign(draft.orders))[row, assets])
        cure = draft.worst / np.where(slope > 0.01, slope, 1.0)
        sizes += [cure, 1.5 * cure + 0.01 / book.account.value]
    shares = np.array(sizes) / book.per_share[assets]
    moved = np.vstack([grid.below(orders, shares), grid.above(orders, shares)])
    if draft.state[scorer.rows.outside] > 0:
        inside = scorer.rows.orders_inside(draft.fees, draft.fees, SLACK / 2).take(assets)
        moved = np.vstack([moved, grid.clip(inside.clip(orders))])
    distinct = moved != orders
    distinct[1:] &= moved[1:] != moved[:-1]
    return scorer.moves(draft, assets[distinct.T.nonzero()[0]], moved.T[distinct.T])


def _best_moves(scorer: Scorer, draft: Draft, moves: Moves) -> Vector | None:
    """Take the best move again and again, at most one for each asset."""
    book, orders = scorer.book, draft.orders.copy()
    states, cost = draft.state[:, None] + moves.effects, draft.cost
    state, taken = draft.state, np.zeros(len(moves.assets))
    noticeable = 1e-3 * np.sqrt(abs(state[SPREAD])) + 0.001 / book.account.value
    for _ in moves.assets:
        costs = scorer.cost(states) + taken
        best = first_lowest(costs)
        if costs[best] > cost - noticeable:
            break
        asset = moves.assets[best]
        orders[asset], taken[moves.assets == asset] = moves.orders[best], np.inf
        change, state, cost = states[:, best] - state, states[:, best].copy(), costs[best]
        overlap = 2 * moves.shifts[best] * moves.shifts * book.covariances(asset, moves.assets)
        states += change[:, None] + scorer.curvature[:, None] * overlap
    return orders if taken.any() else None


def cover_overdraft(scorer: Scorer, draft: Draft, grids: list[Grid]) -> Draft:
    """Lower orders, whatever the limits say, until cash suffices. The last grid always does."""
    book, orders = scorer.book, draft.orders.copy()
    for grid in grids:
        while (lacking := -book.spare_cash(orders)) > 0 and (orders > grid.lowest).any():
            assets = (orders > grid.lowest).nonzero()[0]
            share = (2 * lacking / len(assets) + 0.01) / book.prices
            lowered = grid.including(orders).below(orders, share)[assets]
            freed = (orders[assets] - lowered) * book.prices[assets]
            surplus = ((orders - book.ideal) * book.prices)[assets]
            least_missed = np.argsort(freed - 2 * surplus, kind="stable")
            chosen = least_missed[: np.searchsorted(np.cumsum(freed[least_missed]), lacking) + 1]
            orders[assets[chosen]] = lowered[chosen]
    return scorer.draft(orders)
