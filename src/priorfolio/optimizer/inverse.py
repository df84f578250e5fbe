"""The inverse of the free assets' covariance, kept up to date as assets join and leave."""

import numpy as np
from scipy.linalg import lapack

from priorfolio.core.arrays import Array, Indices, Mask, Matrix, Vector
from priorfolio.core.covariance import Covariance, DenseCovariance
from priorfolio.optimizer.face import Stalled

_MOST_UPDATES = 64  # then factorise afresh, which also clears rounding
_WEAK = 1e-7  # of an asset's variance: an update that divides by less loses too many digits
_CANCELS = 1e3  # of a typical entry: subtracting more would leave too much rounding behind


class FreeInverse:
    """base + basis' diag(signs) basis, and its products with the rows of `table`.

    inverse @ table[r] is coordinates[r] @ basis, and `gram` is table @ inverse @ table.T.
    Assets that would make the block singular are given extra variance, `stiffness`, and a
    row each at the end of the table, through which the caller takes it out again exactly.
    """

    def __init__(self, risk: Covariance, free: Mask, table: Matrix, curvature: float) -> None:
        self.risk, self._assets, self._curvature = risk, free.nonzero()[0], curvature
        self._ridge = np.zeros(len(free))
        self.weak: Indices = np.empty(0, dtype=int)
        solve = risk.solver(self._assets) if free.any() else lambda right: right
        if solve is None:
            self.weak = _dependent(risk, self._assets)
            variances = risk.diagonal[self.weak]
            self._ridge[self.weak] = np.where(variances > 0, variances, curvature)
            if (solve := risk.solver(self._assets, self._ridge[self._assets])) is None:
                raise Stalled
        self._solve = solve
        self.stiffness = self._ridge[self.weak]
        self.table = np.vstack([table, self.weak[:, None] == np.arange(len(free))])
        self.used = rows = len(self.table)
        self.basis = np.zeros((rows + _MOST_UPDATES, len(free)))
        self.basis[:rows] = self.base_times(self.table.T).T
        self.signs = np.zeros(len(self.basis))
        self.coordinates = np.eye(rows, len(self.basis))
        self.gram = self.table @ self.basis[:rows].T

    def base_times(self, right: Array) -> Array:
        product = np.zeros(right.shape)
        product[self._assets] = self._solve(right[self._assets])
        return product

    def _times(self, right: Vector) -> Vector:
        first, used = len(self.table), self.used
        updates = self.basis[first:used]
        return self.base_times(right) + (self.signs[first:used] * (updates @ right)) @ updates

    def toggle(self, asset: int, free: Mask) -> bool:
        """Follow one asset's change of state, already made in `free`; False if it cannot."""
        if self.used == len(self.basis):
            return False
        if free[asset]:
            column = self.risk.column(asset)
            direction = self._times(column * free * (np.arange(len(free)) != asset))
            direction *= free
            direction[asset] = 0.0
            pivot = column[asset] + self._ridge[asset] - column @ direction
            direction[asset] = -1.0
            if not pivot > _WEAK * column[asset]:
                return False
        else:
            unit = np.zeros(len(free))
            unit[asset] = 1.0
            direction = self._times(unit)
            pivot = -direction[asset]
            direction *= free
            direction[asset] = -pivot
            if not 0 < -pivot * self._curvature < _CANCELS:
                return False
        overlap = self.table @ direction
        self.basis[self.used] = direction
        self.signs[self.used] = 1 / pivot
        self.coordinates[:, self.used] = overlap / pivot
        self.gram += overlap[:, None] * (overlap / pivot)
        self.used += 1
        return True


def _dependent(risk: Covariance, assets: Indices) -> Indices:
    """Assets without which the rest of the block can be solved."""
    if not isinstance(risk, DenseCovariance):
        return assets[risk.specific[assets] <= _WEAK * risk.diagonal[assets]]
    scale = np.sqrt(np.where(risk.diagonal > 0, risk.diagonal, 1.0))[assets]
    correlation = risk.matrix[np.ix_(assets, assets)] / scale / scale[:, None]
    _, order, rank, _ = lapack.dpstrf(correlation, tol=_WEAK)
    return np.sort(assets[order[rank:] - 1])
