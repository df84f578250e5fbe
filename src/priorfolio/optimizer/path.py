"""Follows the optimum as the program's linear term moves.

While the same assets are free and the same rows bind (a "face"), everything is affine in the
parameters. A face ends when one of its margins, the room left before some change, runs out.
"""

import numpy as np
from scipy.linalg import lapack

from priorfolio.core.arrays import Indices, Matrix, Vector
from priorfolio.optimizer.face import Stalled, face_rows
from priorfolio.optimizer.inverse import FreeInverse
from priorfolio.optimizer.program import Point
from priorfolio.optimizer.solve import Solution

_NOISE = 1e-11  # of the largest rate that a parameter could cause
# The share of a weak asset's stiffness that is kept, to choose among equally good optima.
_LEFT_STIFFNESS, _LEFT_IN_CASH = 1e-9, 1e-12


class Path:
    """The optimum for linear = parameters @ drivers and costs = parameters[0] × `costs`.

    Each array of state has its value in row 0, then its rate of change in each parameter.
    """

    def __init__(
        self, start: Solution, drivers: Matrix, parameters: Vector, costs: Vector | None = None
    ) -> None:
        program, point = start.program, start.point
        self.region, self.risk, self.curvature = program.region, program.risk, program.curvature
        self.drivers, self.parameters, self.costs = drivers, parameters, costs
        region, depth = self.region, 1 + len(drivers)
        self.weights, self.curved, self.pull = np.zeros((3, depth, len(point.weights)))
        self.multipliers, self.rows = np.zeros((2, depth, len(point.multipliers)))
        self.weights[0], self.multipliers[0] = point.weights, point.multipliers
        self.free = ~region.at_knot(point.weights)
        # The sign of weight − anchor just above and just below each weight.
        self._up = [np.where(point.weights >= anchor, 1.0, -1.0) for anchor in region.anchors]
        self._down = [np.where(point.weights > anchor, 1.0, -1.0) for anchor in region.anchors]
        self._low, self._high = region.segment([side > 0 for side in self._up])
        self._equal = region.fixed
        self._side = np.where(self._equal, 1.0, np.sign(point.multipliers))
        self._unit = max(program.steepness, self.curvature)
        self._rate_noise = _NOISE * np.abs(drivers).max(axis=1)[:, None]
        self._factorise()
        self._solve_rates()

    @property
    def point(self) -> Point:
        multipliers = self.multipliers[0] * (self._equal | (self.multipliers[0] * self._side > 0))
        return Point(self.region.clip(self.weights[0]), multipliers)

    def advance(self, parameters: Vector) -> None:
        """Move within this face."""
        change, self.parameters = parameters - self.parameters, parameters
        for state in (self.weights, self.curved, self.pull, self.multipliers, self.rows):
            state[0] += change @ state[1:]

    def margins(self) -> Matrix:
        """(1 + parameters, margins): each asset upward, downward, then each row likewise."""
        region, free, weights = self.region, self.free, self.weights
        to_rise: Matrix = -self.pull
        to_fall: Matrix = self.pull
        for anchor, kink in enumerate(self._kinks()):
            to_rise = to_rise + kink * self._up[anchor]
            to_fall = to_fall - kink * self._down[anchor]
        to_rise, to_fall = (self._denoised(room) / self._unit for room in (to_rise, to_fall))
        up, down = np.where(free, -weights, to_rise), np.where(free, weights, to_fall)
        up[0] += np.where(free, self._high, np.where(weights[0] < region.upper, 0.0, np.inf))
        down[0] -= np.where(free, self._low, np.where(weights[0] > region.lower, 0.0, -np.inf))
        priced = self._denoised(self._side * self.multipliers) / self._unit
        over, under = np.where(self._side, priced, -self.rows), np.where(self._side, 0.0, self.rows)
        over[0] += np.where(self._side, np.where(self._equal, np.inf, 0.0), region.row_upper)
        under[0] -= np.where(self._side, -np.inf, region.row_lower)
        return np.concatenate([up, down, over, under], axis=1)

    def cross(self, margin: int) -> None:
        """Step onto the face beyond a margin that has run out."""
        assets = len(self.free)
        if margin >= 2 * assets:
            downward, row = divmod(margin - 2 * assets, len(self._side))
            self._side[row] = 0.0 if self._side[row] else -1.0 if downward else 1.0
            self.multipliers[0, row] = 0.0
        else:
            downward, asset = divmod(margin, assets)
            (self._rest if self.free[asset] else self._release)(asset, bool(downward))
            if not self.inverse.toggle(asset, self.free):
                self._factorise()
        self._solve_rates()

    def projector(self) -> Matrix:
        """P such that base + basis' P basis maps a change in the linear term to the weights'."""
        coordinates = self.inverse.coordinates[self._binding]
        held_back: Matrix = coordinates.T @ self._solve_rows(coordinates)
        return np.diag(self.inverse.signs) - held_back

    def _rest(self, asset: int, downward: bool) -> None:
        self.weights[0, asset] = weight = (self._low if downward else self._high)[asset]
        self.free[asset] = False
        for anchor, up, down in zip(self.region.anchors, self._up, self._down, strict=True):
            up[asset] = 1.0 if weight >= anchor[asset] else -1.0
            down[asset] = 1.0 if weight > anchor[asset] else -1.0

    def _release(self, asset: int, downward: bool) -> None:
        region, table = self.region, self.inverse.table
        self.free[asset] = True
        low, high = region.lower[asset], region.upper[asset]
        for anchor, up, down in zip(region.anchors, self._up, self._down, strict=True):
            up[asset] = down[asset] = side = down[asset] if downward else up[asset]
            low, high = (
                (max(low, anchor[asset]), high) if side > 0 else (low, min(high, anchor[asset]))
            )
        self._low[asset], self._high[asset] = low, high
        # The products with the inverse did not depend on a resting asset, so they stay true.
        if self.costs is not None:
            table[0, asset] = self.drivers[0, asset] - self.costs[asset] * self._up[0][asset]
        for row, j in enumerate(region.capped, len(self.drivers) + len(region.coefficients)):
            table[row, asset] = self._up[j][asset]

    def _kinks(self) -> list[Matrix]:
        region = self.region
        kinks: list[Matrix] = [np.zeros((len(self.weights), 1)) for _ in region.anchors]
        if self.costs is not None:
            kinks[0][:2, 0] = self.parameters[0], 1.0
            kinks[0] = kinks[0] * self.costs
        for row, anchor in enumerate(region.capped, len(region.coefficients)):
            kinks[anchor] += self.multipliers[:, row : row + 1]
        return kinks

    def _denoised(self, state: Matrix) -> Matrix:
        return np.concatenate([state[:1], state[1:] * (np.abs(state[1:]) > 10 * self._rate_noise)])

    def _factorise(self) -> None:
        region, forces = self.region, self.drivers.copy()
        if self.costs is not None:
            forces[0] -= self.costs * self._up[0]
        rows = face_rows(region, np.arange(len(self.free)), [side > 0 for side in self._up])
        self.inverse = FreeInverse(self.risk, self.free, np.vstack([forces, rows]), self.curvature)
        self._low, self._high = self._low.copy(), self._high.copy()
        self.curved[0] = self.risk @ self.weights[0]
        self.rows[0] = region.row_values(self.weights[0])
        linear = self.parameters @ self.drivers
        self.pull[0] = linear - self.curved[0] - region.row_pull(self.multipliers[0])

    def _solve_rates(self) -> None:
        inverse, count = self.inverse, len(self.drivers)
        active = self._side.nonzero()[0]
        active = active[_independent(inverse.table[count + active] * self.free)]
        weak = np.arange(count + len(self._side), len(inverse.table))
        self._binding = binding = np.concatenate([count + active, weak])
        schur = inverse.gram.take(binding, 0).take(binding, 1)
        if len(weak):
            corner = np.arange(len(active), len(binding))
            left = np.where(self.risk.diagonal[inverse.weak] > 0, _LEFT_STIFFNESS, _LEFT_IN_CASH)
            schur[corner, corner] -= (1 + left) / inverse.stiffness
        if len(schur):
            *self._factors, singular = lapack.dgetrf(schur)
            if singular:
                raise Stalled
        prices = self._solve_rows(inverse.gram[binding, :count]).T
        # (parameters, basis): the rates of the weights, in the inverse's basis
        self.coordinates = inverse.coordinates[:count] - prices @ inverse.coordinates[binding]
        rates = self._in_assets(self.coordinates)
        if len(active) == np.count_nonzero(self.free):  # a corner: the rows leave no freedom
            rates[:] = 0.0
        missed = (inverse.table @ rates.T)[binding]
        missed[len(active) :] = 0.0
        if (np.abs(missed) > 1e-14 * np.abs(rates).sum(axis=1)).any():
            # Rates are differences of terms that are large where some asset has little risk.
            repriced = self._solve_rows(missed).T
            prices += repriced
            rates -= self._in_assets(repriced @ inverse.coordinates[binding])
        sizes = np.abs(rates) * self.curvature
        moving = sizes.max(axis=1, keepdims=True) > 100 * self._rate_noise
        rates *= moving & (sizes > 0.01 * self._rate_noise)
        self.weights[1:] = rates
        self.multipliers[1:] = 0.0
        self.multipliers[1:, active] = prices[:, : len(active)]
        self.curved[1:] = [self.risk @ rate if rate.any() else rate for rate in rates]
        linear = self.region.coefficients
        self.pull[1:] = (
            self.drivers - self.curved[1:] - self.multipliers[1:, : len(linear)] @ linear
        )
        moved = rates @ inverse.table[count : count + len(self._side)].T
        self.rows[1:] = moved * (np.abs(moved) > self._rate_noise / self.curvature)

    def _in_assets(self, coordinates: Matrix) -> Matrix:
        # For so few rows, BLAS is quicker one vector at a time than with a matrix product.
        basis = self.inverse.basis[: self.inverse.used]
        return np.where(self.free, [row[: len(basis)] @ basis for row in coordinates], 0.0)

    def _solve_rows(self, right: Matrix) -> Matrix:
        if not len(right):
            return right
        solved: Matrix = lapack.dgetrs(*self._factors, right)[0]
        return solved


def _independent(rows: Matrix) -> Indices:
    """Rows that imply the others, whose multipliers can therefore stay as they are."""
    gram = rows @ rows.T
    lengths = np.sqrt(gram.diagonal())
    if len(rows) < 2:
        return lengths.nonzero()[0]
    lengths[lengths == 0] = 1.0
    _, order, rank, _ = lapack.dpstrf(gram / lengths / lengths[:, None], tol=1e-12)
    return np.sort(order[:rank] - 1)
