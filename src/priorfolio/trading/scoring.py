"""How good a set of orders is, and what changing one order would do."""

from copy import copy
from dataclasses import dataclass
from typing import Self

import numpy as np

from priorfolio.core.arrays import Array, Indices, Matrix, Vector
from priorfolio.trading.money import fees_on, to_cents
from priorfolio.trading.rows import FEES, GROSS, OUTSIDE, SLACK, SUMS, TRADED, Rank, Rows

# No nearness to the target makes up for a breach, and nothing makes up for an overdraft.
_ANY_BREACH, _OVERDRAFT = 10.0, 1000.0

# A state is the rows' excesses over their bounds, followed by these.
SPREAD, IDLE = -2, -1  # the squared distance from the ideal in assets; cash beyond the target's


@dataclass(frozen=True, eq=False)
class Draft:
    """Orders with their exact score."""

    orders: Vector
    state: Vector  # (rows + 2,)
    slopes: Matrix  # (rows + 2, assets) of the state by weight, leaving out the sums
    on_sums: Matrix  # (rows + 2, sums)
    fees: float
    cost: float
    lawful: bool  # no overdraft, and no breach of a limit that the target meets
    worst: float  # the largest excess of any row


@dataclass(frozen=True, eq=False)
class Moves:
    """Changes to one order each."""

    assets: Indices  # (moves,)
    orders: Vector  # (moves,) the new order
    shifts: Vector  # (moves,) the change in weight
    effects: Matrix  # (rows + 2, moves) on the state, each move taken alone


class Scorer:
    """Cost is the distance from the ideal plus a penalty on each breach.

    The squared distance adds up the errors of the weights and of cash, and the tracking
    variance to the ideal over the assets' mean variance.
    """

    def __init__(self, rows: Rows) -> None:
        self.rows = rows
        self.book = book = rows.book
        self._ideal = book.current + book.ideal * book.per_share
        self._covaried_ideal = book.covary(self._ideal) if rows.risks else self._ideal
        self._per_variance = 1 / (float(np.mean(book.deviations**2)) or 1.0)
        ones = np.ones_like(self._ideal)
        self._on_weights = np.vstack([rows.on_weights, 0 * ones, -ones])
        self._on_sums = np.vstack([rows.on_sums, np.zeros((2, len(SUMS)))])
        cash = 1 - book.target.sum()
        self._on_sums[IDLE, FEES] = cash - 1
        self._bounds = np.append(rows.bounds, [0.0, cash - 1])

        # What the variance of a change adds to each part of the state.
        self.curvature = np.zeros(len(self._bounds))
        self.curvature[SPREAD] = self._per_variance
        for risk in rows.risks:
            self.curvature[risk.row] = risk.scale

        # A breach of any size has a fixed charge too, on the scale of the rounding itself.
        grid = book.grid
        steps = np.minimum(grid.smallest * book.per_share, 0.1)
        self.grain = max(float(np.linalg.norm(steps[grid.lowest < grid.highest])) / 3, 1e-4)
        self._charges = 0.1 * self.grain * rows.ranks + _OVERDRAFT * (rows.ranks == Rank.CASH)
        self._binding = (rows.ranks >= Rank.LIMIT).astype(float)
        self.fines, self._any_breach = rows.ranks, _ANY_BREACH

    def lenient(self, fines: Vector) -> Self:
        """A scorer that fines only the size of a breach, so that a search can pass through."""
        lenient = copy(self)
        lenient.fines, lenient._charges, lenient._any_breach = fines, 0 * fines, 0.0
        return lenient

    def cost(self, states: Array) -> Array:
        """For (rows + 2,) or (rows + 2, any)."""
        distance = np.sqrt(np.abs(states[SPREAD]) + states[IDLE] ** 2)
        cost: Array = distance + self.penalty(np.maximum(states[:SPREAD], 0.0))
        return cost

    def penalty(self, excess: Array) -> Array:
        broken = np.sign(excess)
        sizes = self.fines @ excess + self._charges @ broken
        penalty: Array = sizes + self._any_breach * np.sign(self._binding @ broken)
        return penalty

    def draft(self, orders: Vector) -> Draft:
        book = self.book
        weights = book.current + orders * book.per_share
        parts = self._parts(slice(None), orders, None)
        sums = parts.sum(1)
        fees = float(sums[FEES])
        state = self._on_weights @ weights + self._on_sums @ sums - self._bounds
        slopes, on_sums = self._on_weights.copy(), self._on_sums.copy()

        error = weights - self._ideal
        covaried = book.covary(error)
        pull = error + self._per_variance * covaried
        state[SPREAD], slopes[SPREAD] = error @ pull, 2 * pull
        for risk in self.rows.risks:
            kept = 1 - fees * risk.after_fees
            pull = covaried + self._covaried_ideal - kept * risk.covaried
            variance = (weights - kept * risk.benchmark) @ pull
            state[risk.row] = risk.scale * (variance - (kept * risk.cap) ** 2)
            slopes[risk.row] = 2 * risk.scale * pull
            by_fees = risk.benchmark @ pull + kept * risk.cap**2
            on_sums[risk.row, FEES] = 2 * risk.scale * by_fees * risk.after_fees
        excess = np.maximum(state[:SPREAD], 0.0)
        cost, lawful = float(self.cost(state)), not self._binding @ excess
        return Draft(orders, state, slopes, on_sums, fees, cost, lawful, float(excess.max()))

    def gradients(self, draft: Draft, sides: Vector) -> Matrix:
        """(rows + 2, assets) slopes by weight, for buys where `sides` is 1 and sales where −1."""
        book = self.book
        parts = np.zeros((len(SUMS), len(sides)))
        parts[TRADED], parts[FEES] = sides, sides * book.rates
        parts[GROSS] = np.sign(book.target + (book.target == 0) * book.current)
        gradients: Matrix = draft.slopes + draft.on_sums @ parts
        return gradients

    def moves(self, draft: Draft, assets: Indices, orders: Vector) -> Moves:
        book, before = self.book, draft.orders[assets]
        shifts = (orders - before) * book.per_share[assets]
        parts = self._parts(assets, np.array([before, orders]), draft.fees)
        effects = draft.slopes[:, assets] * shifts + draft.on_sums @ (parts[:, 1] - parts[:, 0])
        effects += self.curvature[:, None] * (book.deviations[assets] * shifts) ** 2
        effects[SPREAD] += shifts**2
        return Moves(assets, orders, shifts, effects)

    def change_in_sums(self, draft: Draft, orders: Matrix, prices: Vector) -> Matrix:
        """(any, assets) the change in `prices` @ sums if each order alone became `orders`."""
        parts = self._parts(slice(None), np.vstack([draft.orders, orders]), draft.fees)
        worth = np.einsum("s,sma->ma", prices, parts)
        change: Matrix = worth[1:] - worth[0]
        return change

    def _parts(self, assets: Indices | slice, orders: Array, total_fees: float | None) -> Array:
        """(sums, *orders.shape) what each order adds to each sum."""
        book, rows, value = self.book, self.rows, self.book.account.value
        values = orders * book.prices[assets]
        traded = values / value
        weights = book.current[assets] + traded
        fees = fees_on(values, book.rates[assets]) / value
        kept = 1 - (fees.sum() if total_fees is None else total_fees)
        beyond = np.maximum(
            kept * rows.lower[assets] - weights, weights - kept * rows.upper[assets]
        )
        parts = np.empty((len(SUMS), *orders.shape))
        parts[:OUTSIDE] = np.abs(traded), np.abs(weights), fees, (to_cents(values) - values) / value
        parts[OUTSIDE] = (beyond > SLACK) * (beyond + 0.1 * self.grain)  # each asset is charged
        return parts
