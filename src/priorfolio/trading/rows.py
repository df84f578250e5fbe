"""A mandate as inequalities on orders, each with the price of breaking it."""

from dataclasses import dataclass
from enum import IntEnum

import numpy as np

from priorfolio.core.arrays import Matrix, Vector
from priorfolio.core.mandate import (
    TOLERANCE,
    AssetLimit,
    DistanceLimit,
    Limit,
    LinearLimit,
    RiskLimit,
)
from priorfolio.trading.book import SOLVER_NOISE, Book
from priorfolio.trading.grid import Grid

SLACK = 0.9 * TOLERANCE  # the rest absorbs the rounding of whoever checks the result

# Besides weights, a row can count these sums over the assets.
TRADED, GROSS, FEES, SETTLING, OUTSIDE = SUMS = range(5)


class Rank(IntEnum):
    """What a breach costs, against a unit of distance from the target."""

    ALREADY_BROKEN = 3  # by the target: it should get no worse
    BEFORE_FEES = 10
    LIMIT = 100
    CASH = 300


def is_turnover(limit: Limit) -> bool:
    return isinstance(limit, DistanceLimit) and (limit.share < 1 or bool(limit.anchor.any()))


@dataclass(frozen=True, eq=False)
class RiskRow:
    row: int
    benchmark: Vector
    covaried: Vector  # the covariance times the benchmark
    cap: float
    after_fees: bool
    scale: float  # turns a variance into the size of a weight


class Rows:
    """on_weights @ weights + on_sums @ sums + the risk term <= bounds.

    A limit on weights after fees is multiplied by 1 − fees, which makes it linear. Rows are
    scaled so that one unit of weight moves them by about one.
    """

    def __init__(self, book: Book, *, before_fees: bool) -> None:
        self.book = book
        self.fees = book.fees(book.ideal)  # expected; rounding changes them
        steps = np.minimum(book.grid.smallest * book.per_share, 0.1)
        errors = book.rates * (steps + 1e-9) * (book.grid.lowest < book.grid.highest)
        cents = 0.01 * np.sqrt(np.count_nonzero(errors)) / book.account.value
        self.fee_error = 0.02 * self.fees + float(np.sqrt(errors @ errors)) + cents
        self._before_fees = before_fees and self.fee_error > 0
        self.risks: list[RiskRow] = []
        self.lower, self.upper = np.full((2, len(steps)), [[-1e6], [1e6]])  # of single weights
        self._blocks: list[tuple[Matrix, Matrix, Vector, Vector]] = []

        if not book.borrows:
            spendable = book.current.sum() + book.funds / book.account.value
            everything = np.ones((2, len(steps)))
            self._add(everything, {FEES: 1, SETTLING: np.arange(2.0)}, spendable, Rank.CASH)
        self.outside = self._count()  # one row stands for all the bounds on single weights
        self._add_sum({OUTSIDE: 1}, 0.0, Rank.LIMIT)
        for limit in book.mandate.limits:
            if isinstance(limit, AssetLimit):
                self._bound_assets(limit)
            elif isinstance(limit, LinearLimit):
                self._add_linear(limit)
            elif isinstance(limit, DistanceLimit):
                self._add_distance(limit)
            elif isinstance(limit, RiskLimit):
                self._add_risk(limit)
        self._allow_for_lots()
        self.on_weights, self.on_sums, self.bounds, self.ranks = map(
            np.concatenate, zip(*self._blocks, strict=True)
        )

    def within_bounds(self, grid: Grid, least_fees: float, most_fees: float) -> Grid:
        """`grid`, moved inside the bounds on single weights for any fees in a range."""
        inside = self.orders_inside(least_fees, most_fees, 1e-13)
        if (narrow := inside.lowest > inside.highest).any():
            fees = max(most_fees - self.fee_error, least_fees)
            exact = self.orders_inside(fees, fees, SLACK)
            inside = inside.between(
                np.where(narrow, np.minimum(exact.lowest, exact.highest), inside.lowest),
                np.where(narrow, exact.highest, inside.highest),
            )
        return grid.within(inside)

    def orders_inside(self, least_fees: float, most_fees: float, slack: float) -> Grid:
        book, kept = self.book, np.array([[1 - least_fees], [1 - most_fees]])
        lower = (kept * self.lower).max(0) - slack - book.current
        upper = (kept * self.upper).min(0) + slack - book.current
        grid = book.grid
        return grid.between(grid.ceil(lower / book.per_share), grid.floor(upper / book.per_share))

    def _allow_for_lots(self) -> None:
        """Where no order is inside an asset's bounds, widen them to take in the nearest."""
        book, kept = self.book, 1 - self.fees
        inside = self.orders_inside(self.fees, self.fees, SLACK)
        ends = (book.current + np.array([inside.lowest, inside.highest]) * book.per_share) / kept
        misses = np.maximum(self.lower - ends, ends - self.upper)
        nearest = np.where(misses[0] < misses[1], *ends)
        fixed = book.grid.lowest == book.grid.highest
        hopeless = misses.min(0) > TOLERANCE
        room = np.where(fixed, 1e6, np.abs(nearest) * (self.fees + 2 * self.fee_error))
        self.lower = np.where(hopeless | fixed, np.minimum(self.lower, nearest - room), self.lower)
        self.upper = np.where(hopeless | fixed, np.maximum(self.upper, nearest + room), self.upper)

    def _attainable(self, limit: Limit) -> tuple[Vector, Vector]:
        """The limit's bounds, widened to the target's own level where the target breaks them."""
        level = limit.measure(self.book.given_target, self.book.risk).round(13)
        noise = SOLVER_NOISE * np.maximum(np.abs(level), 1)
        return (
            np.where(level < limit.lower - noise, level, limit.lower),
            np.where(level > limit.upper + noise, level, limit.upper),
        )

    def _bound_assets(self, limit: AssetLimit) -> None:
        if limit.role != "trading":  # those are in the grid
            lower, upper = self._attainable(limit)
            assets = self.book.unsort[limit.assets]
            self.lower[assets] = np.maximum(self.lower[assets], lower)
            self.upper[assets] = np.minimum(self.upper[assets], upper)

    def _add_linear(self, limit: LinearLimit) -> None:
        book = self.book
        if limit.role == "budget" and not book.borrows:
            return  # the cash rows hold one side, and leftover cash is no breach of the other
        lower, upper = self._attainable(limit)
        caps, stated = np.append(upper, -lower), np.append(limit.upper, -limit.lower)
        sides = np.isfinite(caps).nonzero()[0]
        members, signs = sides % len(lower), np.where(sides < len(lower), 1.0, -1.0)
        caps, offsets = caps[sides], signs * limit.offset
        ranks = np.where(caps == stated[sides], Rank.LIMIT, Rank.ALREADY_BROKEN)
        rows = signs[:, None] * limit.coefficients[members][:, book.order]
        scale = np.abs(rows).max(1, initial=1e-300)

        # A row that no order can meet, such as a frozen group at its cap, must not pull at fees.
        ends = book.current + np.array([book.grid.lowest, book.grid.highest]) * book.per_share
        least = rows @ ends[0] + np.minimum(rows, 0) @ (ends[1] - ends[0])
        net = caps - offsets
        hopeless = least > net * (1 - self.fees) + SLACK
        on_fees, bounds = np.where(hopeless, 0.0, net), np.where(hopeless, least, net)
        ranks[hopeless] = Rank.ALREADY_BROKEN
        self._add(rows, {FEES: on_fees}, bounds + SLACK, ranks, scale)

        # Weights are smaller before fees, so only a bound that keeps them from zero gets harder.
        room = (upper - lower)[members] > -2 * caps * (self.fees + self.fee_error)
        also = (caps < 0) & room & (ranks == Rank.LIMIT) & self._before_fees
        if also.any():
            on_fees = -offsets[also]
            self._add(rows[also], {FEES: on_fees}, net[also] + SLACK, Rank.BEFORE_FEES, scale[also])

    def _cap(self, limit: Limit) -> tuple[float, Rank]:
        cap = float(self._attainable(limit)[1][0])
        return cap, Rank.LIMIT if cap == limit.upper[0] else Rank.ALREADY_BROKEN

    def _add_distance(self, limit: DistanceLimit) -> None:
        cap, rank = self._cap(limit)
        if cap < np.inf:
            sums = {TRADED: 1.0} if is_turnover(limit) else {GROSS: 1.0, FEES: cap / limit.share}
            self._add_sum(sums, (cap + SLACK) / limit.share, rank)

    def _add_risk(self, limit: RiskLimit) -> None:
        book, (cap, rank) = self.book, self._cap(limit)
        if cap == np.inf or not book.deviations.any():
            return
        benchmark = 0 * book.target if limit.benchmark is None else limit.benchmark[book.order]
        covaried = book.covary(benchmark)
        scale = 1 / (max(cap, 1e-4) * float(book.deviations.mean()))
        ranks = [rank]
        if rank == Rank.LIMIT and benchmark.any() and self._before_fees:
            ranks.append(Rank.BEFORE_FEES)
        for rank in ranks:
            after = rank != Rank.BEFORE_FEES
            self.risks.append(
                RiskRow(self._count(), benchmark, covaried, cap + SLACK, after, scale)
            )
            self._add_sum({}, 0.0, rank)

    def _count(self) -> int:
        return sum(len(block[0]) for block in self._blocks)

    def _add_sum(self, sums: dict[int, float], bound: float, rank: Rank) -> None:
        self._add(np.zeros((1, len(self.lower))), dict(sums), bound, rank)

    def _add(
        self,
        on_weights: Matrix,
        sums: dict[int, Vector | float],
        bounds: Vector | float,
        ranks: Vector | Rank,
        scale: Vector | None = None,
    ) -> None:
        ones = np.ones(len(on_weights))
        inverse = ones if scale is None else 1 / np.where(scale > 1e-300, scale, 1.0)
        on_sums = np.zeros((len(ones), len(SUMS)))
        for column, coefficient in sums.items():
            on_sums[:, column] = coefficient * inverse
        self._blocks.append(
            (on_weights * inverse[:, None], on_sums, bounds * inverse, ones * np.asarray(ranks))
        )
